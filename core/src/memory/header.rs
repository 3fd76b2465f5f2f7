use super::library;
use super::tag::{TAG_BITS, Tag};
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
    /// The tag's index and, above it, the low six bits of the id of the library that counts the block.
    pub(crate) tag: u16,
    pub(crate) align_log2: u8,
    /// The `AllocatorKind` and, above it, the high five bits of that id.
    pub(crate) allocator: u8,
    pub(crate) size: u64,
}

pub(crate) const HEADER_SIZE: usize = size_of::<AllocationHeader>();

/// Every payload is aligned to this at least, which frees the low bits of an `Allocation`.
pub(crate) const MIN_ALIGN: usize = 8;

const KIND_BITS: u32 = 3;
const ID_BITS_IN_TAG: u32 = u16::BITS - TAG_BITS;

impl AllocationHeader {
    /// The first four bytes of a live block's header. Freeing the block clears them.
    pub(crate) const MARK: u32 = 0xB10C_C0DE;

    /// The header of a block that this library counts under `tag`.
    #[inline]
    pub(crate) fn new(payload: Layout, allocator: AllocatorKind, tag: Tag) -> Self {
        let library = library::id();
        Self {
            tag: tag.0 | library << TAG_BITS,
            allocator: allocator as u8 | ((library >> ID_BITS_IN_TAG) as u8) << KIND_BITS,
            ..Self::in_image(payload.size() as u64, payload.align())
        }
    }

    /// The header of a block in an image, which no tag counts.
    #[inline]
    pub(crate) fn in_image(size: u64, align: usize) -> Self {
        let align_log2 = align.max(MIN_ALIGN).trailing_zeros() as u8;
        Self { mark: Self::MARK, tag: 0, align_log2, allocator: AllocatorKind::Image as u8, size }
    }

    /// The block's tag, unless another library counts the block.
    #[inline]
    fn own_tag(&self) -> Option<Tag> {
        let library =
            self.tag >> TAG_BITS | u16::from(self.allocator >> KIND_BITS) << ID_BITS_IN_TAG;
        (library == library::id()).then_some(Tag(self.tag % (1 << TAG_BITS)))
    }

    /// Counts the block as freed, unless another library counts it.
    #[inline]
    pub(crate) fn count_free(&self) {
        if let Some(tag) = self.own_tag() {
            tag.count_free(self.size());
        }
    }

    /// Counts the block's new size, and returns its new header. Another library's block becomes this
    /// one's, since that library would later subtract a size that it never added.
    #[inline]
    pub(crate) fn count_resize(&self, size: usize) -> Self {
        if let Some(tag) = self.own_tag() {
            tag.count_resize(self.size(), size);
            return Self { size: size as u64, ..*self };
        }
        Tag::UNTAGGED.count_allocation(size);
        let adopted = Self::new(Layout::new::<()>(), self.allocator(), Tag::UNTAGGED);
        Self { size: size as u64, align_log2: self.align_log2, ..adopted }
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

    /// The tag that the block is counted under. For a block that another dynamic library made, whose
    /// tags are its own, it is [`Tag::UNTAGGED`].
    #[inline]
    pub fn tag(&self) -> Tag {
        self.own_tag().unwrap_or(Tag::UNTAGGED)
    }

    /// The kind of allocator that made the block.
    pub fn allocator(&self) -> AllocatorKind {
        match self.allocator % (1 << KIND_BITS) {
            0 => AllocatorKind::Heap,
            1 => AllocatorKind::Arena,
            2 => AllocatorKind::Segment,
            3 => AllocatorKind::Custom,
            _ => AllocatorKind::Image,
        }
    }

    /// Clears the mark, so that the inspector does not mistake reused memory for this block.
    ///
    /// # Safety
    /// `header` is valid for writes.
    #[inline]
    pub(crate) unsafe fn unmark(header: *mut Self) {
        // SAFETY: the caller's promise. A plain store just before `free` would be optimised away.
        unsafe { (&raw mut (*header).mark).write_volatile(0) }
    }
}
