use super::tag::Tag;
use std::alloc::Layout;

/// Where a block came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
#[non_exhaustive]
pub enum AllocatorKind {
    /// The system's allocator.
    Heap = 0,
    /// [`Allocator::arena`](crate::Allocator::arena).
    Arena = 1,
    /// [`Allocator::segment`](crate::Allocator::segment).
    Segment = 2,
    /// [`Allocator::custom`](crate::Allocator::custom).
    Custom = 3,
    /// Part of an [`Image`](crate::Image).
    Image = 4,
}

/// The 16 bytes before every payload.
#[derive(Debug)]
#[repr(C, align(8))]
pub struct AllocationHeader {
    pub(crate) mark: u32,
    pub(crate) tag: u16,
    pub(crate) align_log2: u8,
    pub(crate) allocator: u8,
    pub(crate) size: u64,
}

pub(crate) const HEADER_SIZE: usize = size_of::<AllocationHeader>();

/// Every payload is aligned to this at least, which frees the low bits of an `Allocation`.
pub(crate) const MIN_ALIGN: usize = 8;

impl AllocationHeader {
    /// The first four bytes of a live block's header. Freeing the block clears them.
    pub(crate) const MARK: u32 = 0xB10C_C0DE;

    #[inline]
    pub(crate) fn new(payload: Layout, allocator: AllocatorKind, tag: Tag) -> Self {
        Self {
            mark: Self::MARK,
            tag: tag.0,
            align_log2: payload.align().max(MIN_ALIGN).trailing_zeros() as u8,
            allocator: allocator as u8,
            size: payload.size() as u64,
        }
    }

    /// The header of the block whose payload starts at `payload`.
    #[inline(always)]
    pub(crate) fn before(payload: *mut u8) -> *mut Self {
        payload.wrapping_sub(HEADER_SIZE).cast()
    }

    /// The payload's size in bytes.
    #[inline]
    pub fn size(&self) -> usize {
        self.size as usize
    }

    /// The payload's alignment in bytes.
    #[inline]
    pub fn align(&self) -> usize {
        1 << self.align_log2
    }

    /// The tag that the block is counted under.
    #[inline]
    pub fn tag(&self) -> Tag {
        Tag(self.tag)
    }

    /// The kind of allocator that made the block.
    pub fn allocator(&self) -> AllocatorKind {
        match self.allocator {
            0 => AllocatorKind::Heap,
            1 => AllocatorKind::Arena,
            2 => AllocatorKind::Segment,
            3 => AllocatorKind::Custom,
            _ => AllocatorKind::Image,
        }
    }

    /// Keeps the inspector from taking the memory's next user for this block.
    ///
    /// # Safety
    /// `header` is valid for writes.
    #[inline]
    pub(crate) unsafe fn unmark(header: *mut Self) {
        // SAFETY: the caller's promise. A plain store just before `free` would be optimised away.
        unsafe { (&raw mut (*header).mark).write_volatile(0) }
    }
}
