//! Blocks in the system's allocator.
//!
//! A system block always starts with a header, so that the inspector can recognise it. If the
//! payload is aligned to more than 16 bytes, there are two copies of the header: one at the start of the
//! block, whose alignment field says where the payload is, and one directly before the payload.

use super::header::{AllocationHeader, AllocatorKind, HEADER_SIZE};
use super::tag::Tag;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

/// The system block for a payload. Its alignment is also the payload's offset in it.
#[inline]
fn outer_layout(size: usize, align: usize) -> Option<Layout> {
    let offset = align.max(HEADER_SIZE);
    Layout::from_size_align(size.checked_add(offset)?, offset).ok()
}

/// Writes the headers of a system block, and returns its payload.
///
/// # Safety
/// `block` is a system block that `outer_layout` laid out for the size and alignment in `header`.
#[inline]
unsafe fn write_headers(block: *mut u8, header: AllocationHeader) -> *mut u8 {
    // SAFETY: both headers lie in the block, before the payload.
    unsafe {
        let start = block.add(header.align().max(HEADER_SIZE));
        block.cast::<AllocationHeader>().write(AllocationHeader { ..header });
        AllocationHeader::before(start).write(header);
        start
    }
}

/// Clears the marks of a block, and returns its system block and what its header said.
///
/// # Safety
/// `payload` is that of a live heap block.
#[inline]
unsafe fn take_headers(payload: *mut u8) -> (*mut u8, Layout, AllocationHeader) {
    // SAFETY: the headers are there, and `outer_layout` accepted these numbers when the block was made.
    unsafe {
        let header = AllocationHeader::before(payload).read();
        let layout = outer_layout(header.size(), header.align()).unwrap_unchecked();
        let block = payload.sub(layout.align());
        AllocationHeader::unmark(AllocationHeader::before(payload));
        AllocationHeader::unmark(block.cast());
        (block, layout, header)
    }
}

/// Returns the payload of a new block, or null.
#[inline]
pub(crate) fn allocate(payload: Layout, tag: Tag, zeroed: bool) -> *mut u8 {
    let Some(layout) = outer_layout(payload.size(), payload.align()) else { return null_mut() };
    // SAFETY: the header makes the size non-zero.
    let block = unsafe { if zeroed { System.alloc_zeroed(layout) } else { System.alloc(layout) } };
    if block.is_null() {
        return block;
    }
    tag.count_allocation(payload.size());
    // SAFETY: the block was made for this payload just above.
    unsafe { write_headers(block, AllocationHeader::new(payload, AllocatorKind::Heap, tag)) }
}

/// Returns the payload's new address, or null with the block unchanged.
///
/// # Safety
/// `payload` is that of a live heap block.
pub(crate) unsafe fn resize(payload: *mut u8, size: usize) -> *mut u8 {
    // SAFETY: the block is live, `outer_layout` vouches for the new size, and whichever block is live at
    // the end gets its headers back.
    unsafe {
        let (block, layout, header) = take_headers(payload);
        let moved = match outer_layout(size, header.align()) {
            Some(wanted) => System.realloc(block, layout, wanted.size()),
            None => null_mut(),
        };
        if moved.is_null() {
            write_headers(block, header);
            return moved;
        }
        write_headers(moved, header.count_resize(size))
    }
}

/// # Safety
/// `payload` is that of a live heap block, which is not used again.
#[inline]
pub(crate) unsafe fn free(payload: *mut u8) {
    // SAFETY: the caller's promise.
    unsafe {
        let (block, layout, header) = take_headers(payload);
        header.count_free();
        System.dealloc(block, layout);
    }
}

/// A global allocator that gives `Vec`, `Box` and the rest the same header and [`Tag`]s as the
/// containers here.
///
/// ```
/// use rookscope_core::{Tag, TaggedHeap};
///
/// #[global_allocator]
/// static HEAP: TaggedHeap = TaggedHeap;
///
/// let audio = Tag::new("Audio");
/// let samples = audio.scope(|| vec![0i16; 500]);
/// assert_eq!(audio.usage().bytes, 1000);
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct TaggedHeap;

// SAFETY: each payload has the size and alignment asked for, and nothing here unwinds or uses the
// global allocator.
unsafe impl GlobalAlloc for TaggedHeap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        exposed(allocate(layout, Tag::current(), false))
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        exposed(allocate(layout, Tag::current(), true))
    }

    #[inline]
    unsafe fn realloc(&self, payload: *mut u8, _: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller passes what `alloc` returned.
        exposed(unsafe { resize(whole_block(payload), size) })
    }

    #[inline]
    unsafe fn dealloc(&self, payload: *mut u8, _: Layout) {
        // SAFETY: the caller passes what `alloc` returned.
        unsafe { free(whole_block(payload)) }
    }
}

#[inline]
fn exposed(payload: *mut u8) -> *mut u8 {
    payload.expose_provenance();
    payload
}

/// Gives a pointer the provenance of its whole block. One that comes back from a `Box` may access only
/// the payload, not the header.
#[inline]
fn whole_block(payload: *mut u8) -> *mut u8 {
    std::ptr::with_exposed_provenance_mut(payload.addr())
}
