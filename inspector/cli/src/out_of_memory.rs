//! Ends the command with a message and status 2 when memory runs out, where Rust would abort.

use std::alloc::{GlobalAlloc, Layout, System};
use std::io::Write;

/// The system's allocator, but for what happens when that fails.
pub(crate) struct ExitWhenExhausted;

#[inline]
fn checked(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() { exhausted(size) } else { block }
}

#[cold]
fn exhausted(size: usize) -> ! {
    // Nothing here may allocate, or wait for a lock that the failing code holds.
    let mut message = std::io::Cursor::new([0; 256]);
    let _ = writeln!(
        message,
        "error: out of memory: {size} more bytes were needed. Analysing a heap takes about 70 bytes \
         for each block. Raise the limit on memory, or copy the dump to a larger machine"
    );
    // SAFETY: The pointer and length are those of the message. Neither call touches Rust's state, and
    // the kernel lets a traced process go on when this one ends.
    unsafe {
        libc::write(2, message.get_ref().as_ptr().cast(), message.position() as _);
        libc::_exit(2)
    }
}

// SAFETY: Each method passes its arguments on to the system's allocator, and returns its result or not at all.
unsafe impl GlobalAlloc for ExitWhenExhausted {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller keeps the same contract.
        checked(unsafe { System.alloc(layout) }, layout.size())
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: The caller keeps the same contract.
        checked(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: The caller keeps the same contract.
        checked(unsafe { System.realloc(block, layout, size) }, size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: The caller keeps the same contract.
        unsafe { System.dealloc(block, layout) }
    }
}
