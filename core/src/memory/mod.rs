//! Blocks, their headers, the allocators that make them and the tags that count them.

pub(crate) mod allocation;
pub(crate) mod allocator;
mod arena;
pub(crate) mod header;
pub(crate) mod heap;
mod library;
pub(crate) mod poison;
pub(crate) mod scope;
mod segment;
mod source;
pub(crate) mod tag;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex whose data stays consistent even if a holder panicked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
