use super::allocator::Allocate;
use super::poison::{poison, unpoison};
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;

/// Memory taken straight from the system, so that no tag counts it on top of the blocks in it.
pub(super) struct Chunk {
    pub(super) start: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a chunk owns its memory.
unsafe impl Send for Chunk {}

impl Chunk {
    pub(super) fn new(size: usize) -> Option<Chunk> {
        let layout = Layout::from_size_align(size.max(1), 16).ok()?;
        // SAFETY: the size is not zero.
        Some(Chunk { start: NonNull::new(unsafe { System.alloc(layout) })?, layout })
    }

    /// Where a block would start if `used` bytes are taken, if it fits.
    fn fit(&self, used: usize, block: Layout) -> Option<usize> {
        let base = self.start.addr().get();
        let offset = (base + used).checked_next_multiple_of(block.align())? - base;
        (offset.checked_add(block.size())? <= self.layout.size()).then_some(offset)
    }
}

impl Drop for Chunk {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { System.dealloc(self.start.as_ptr(), self.layout) }
    }
}

pub(super) struct Arena {
    chunk_size: usize,
    chunks: Vec<Chunk>,
    /// The chunk being filled, and how much of it is taken.
    current: usize,
    used: usize,
    live_blocks: usize,
}

impl Arena {
    pub(super) fn new(chunk_size: usize) -> Arena {
        Arena { chunk_size, chunks: Vec::new(), current: 0, used: 0, live_blocks: 0 }
    }

    /// The bytes of all its chunks.
    pub(super) fn size(&self) -> usize {
        self.chunks.iter().map(|chunk| chunk.layout.size()).sum()
    }

    /// Moves on to a chunk with room for `block`, and returns the block's offset in it.
    fn advance(&mut self, block: Layout) -> Option<usize> {
        let next = (self.current + 1).min(self.chunks.len());
        let spare = self.chunks[next..].iter().position(|chunk| chunk.fit(0, block).is_some());
        if let Some(spare) = spare {
            self.chunks.swap(next, next + spare);
        } else {
            let chunk = Chunk::new(self.chunk_size.max(block.size().checked_add(block.align())?))?;
            poison(chunk.start.as_ptr(), chunk.layout.size());
            // Replace an unused chunk that is too small, or ever larger blocks would pile up chunks.
            match self.chunks.get_mut(next) {
                Some(too_small) => *too_small = chunk,
                None => self.chunks.push(chunk),
            }
        }
        self.current = next;
        self.chunks[next].fit(0, block)
    }

    /// The offset of `block` in the current chunk, if nothing follows it.
    fn offset_if_newest(&self, block: NonNull<u8>, size: usize) -> Option<usize> {
        let offset =
            block.addr().get().checked_sub(self.chunks[self.current].start.addr().get())?;
        (offset + size == self.used).then_some(offset)
    }
}

// SAFETY: space below `used` is handed out again only once the blocks in it are deallocated.
unsafe impl Allocate for Arena {
    fn allocate(&mut self, layout: Layout) -> Option<NonNull<u8>> {
        let fitting = self.chunks.get(self.current).and_then(|chunk| chunk.fit(self.used, layout));
        let offset = fitting.or_else(|| self.advance(layout))?;
        self.used = offset + layout.size();
        self.live_blocks += 1;
        // SAFETY: `fit` found the block to lie in the chunk.
        let block = unsafe { self.chunks[self.current].start.add(offset) };
        unpoison(block.as_ptr(), layout.size());
        Some(block)
    }

    unsafe fn deallocate(&mut self, block: NonNull<u8>, layout: Layout) {
        poison(block.as_ptr(), layout.size());
        self.live_blocks -= 1;
        if self.live_blocks == 0 {
            (self.current, self.used) = (0, 0);
        } else if let Some(offset) = self.offset_if_newest(block, layout.size()) {
            self.used = offset;
        }
    }

    unsafe fn resize_in_place(&mut self, block: NonNull<u8>, layout: Layout, size: usize) -> bool {
        match self.offset_if_newest(block, layout.size()) {
            Some(offset) if size <= self.chunks[self.current].layout.size() - offset => {
                self.used = offset + size;
                unpoison(block.as_ptr(), size);
                true
            }
            _ => size <= layout.size(),
        }
    }
}
