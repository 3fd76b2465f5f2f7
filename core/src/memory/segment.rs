use super::allocator::Allocate;
use super::arena::Chunk;
use rlsf::Tlsf;
use std::alloc::Layout;
use std::mem::MaybeUninit;
use std::ptr::NonNull;

/// A fixed range of memory under a two-level segregated-fit allocator.
pub(super) struct Segment {
    free_lists: Tlsf<'static, u32, u32, 28, 32>,
    pub(super) size: usize,
    _memory: Option<Chunk>,
}

impl Segment {
    pub(super) fn new(size: usize) -> Segment {
        let Some(chunk) = Chunk::new(size) else {
            panic!("out of memory for a segment of {size} bytes")
        };
        let mut free_lists = Tlsf::new();
        // SAFETY: the segment owns the chunk for as long as it has the lists.
        unsafe {
            free_lists.insert_free_block_ptr(NonNull::slice_from_raw_parts(chunk.start, size))
        };
        Segment { free_lists, size, _memory: Some(chunk) }
    }

    pub(super) fn over(memory: &'static mut [MaybeUninit<u8>]) -> Segment {
        let (mut free_lists, size) = (Tlsf::new(), memory.len());
        free_lists.insert_free_block(memory);
        Segment { free_lists, size, _memory: None }
    }
}

// SAFETY: `Tlsf` hands out disjoint blocks of memory that lives as long as the segment.
unsafe impl Allocate for Segment {
    fn allocate(&mut self, layout: Layout) -> Option<NonNull<u8>> {
        self.free_lists.allocate(layout)
    }

    unsafe fn deallocate(&mut self, block: NonNull<u8>, layout: Layout) {
        // SAFETY: the caller passes a block of this allocator, with its alignment.
        unsafe { self.free_lists.deallocate(block, layout.align()) }
    }
}
