//! Tells this copy of the crate from the others in the process.
//!
//! Each program or dynamic library that links the crate has its own table of tags. A block's header
//! therefore records which library counted it, so that no other subtracts it from a tag of its own.

use std::sync::Once;
use std::sync::atomic::{AtomicU16, Ordering::Relaxed};

/// How many bits a header has for a library's id.
const ID_BITS: u32 = 11;
const UNASSIGNED: u16 = u16::MAX;

/// The inspector reads this too, to learn which blocks the tags in `TAGS` apply to.
#[used]
static LIBRARY_ID: AtomicU16 = AtomicU16::new(UNASSIGNED);

/// This library's id, which is assigned on first use.
#[inline]
pub(super) fn id() -> u16 {
    match LIBRARY_ID.load(Relaxed) {
        UNASSIGNED => assign_id(),
        id => id,
    }
}

#[cold]
fn assign_id() -> u16 {
    static ASSIGNED: Once = Once::new();
    ASSIGNED.call_once(|| LIBRARY_ID.store((unique_number() % (1 << ID_BITS)) as u16, Relaxed));
    LIBRARY_ID.load(Relaxed)
}

/// A small number that no other caller in the process gets, not even this library loaded again at the
/// same address. A thread-local storage key that is never freed is one. Past the system's last key,
/// it is `u32::MAX`.
#[cfg(unix)]
fn unique_number() -> u32 {
    let mut key = 0;
    // SAFETY: `key` is valid for writes.
    if unsafe { libc::pthread_key_create(&mut key, None) } == 0 { key as _ } else { u32::MAX }
}

#[cfg(windows)]
fn unique_number() -> u32 {
    #[link(name = "kernel32")]
    unsafe extern "system" {
        safe fn TlsAlloc() -> u32;
    }
    TlsAlloc()
}

/// Other targets load no libraries.
#[cfg(not(any(unix, windows)))]
fn unique_number() -> u32 {
    0
}
