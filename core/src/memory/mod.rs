//! Blocks, their headers, the allocators that make them and the tags that count them.
//!
//! A container owns its block through an `Allocation`. That asks an `Allocator`, which is either the
//! `heap` or a pool: an `arena`, a `segment` or the user's own allocator, behind a lock. Both put an
//! `AllocationHeader` before the payload, and add its size to the `Tag` of the thread's current `scope`.
//! Growing and freeing need only that header, which is why a container's type names no allocator.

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
