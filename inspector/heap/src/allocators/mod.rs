//! The first stage: which blocks are in use, which memory is freed, and how complete that is.
//!
//! Each known malloc has a folder here, implements [`Malloc`], and is listed in [`MALLOCS`]. Its
//! scan gives a [`MallocHeap`]. The [`inventory`] merges those with the blocks of the allocators
//! that layouts describe, into one sorted list of [`blocks`] for the later stages.

pub(crate) mod blocks;
mod coverage;
pub(crate) mod described;
pub(crate) mod inventory;
mod malloc;
pub(crate) mod tags;
mod unknown;
mod words;

mod common;
mod glibc;
mod jemalloc;
mod mimalloc;
mod musl;
mod nt_heap;
mod tcmalloc;

pub use coverage::{AllocatorSummary, Coverage};
pub(crate) use malloc::{MAX_PROBLEMS, Malloc, MallocHeap};
pub(crate) use words::Words;

/// The mallocs that can be read, in the order in which they are scanned.
const MALLOCS: &[&dyn Malloc] = &[
    &glibc::Glibc,
    &jemalloc::Jemalloc,
    &mimalloc::Mimalloc,
    &tcmalloc::Tcmalloc,
    &musl::Musl,
    &nt_heap::NtHeap,
];
