use super::allocator::{Allocator, Pool};
use super::header::{AllocationHeader, AllocatorKind};
use super::heap;
use super::poison::unpoison;
use super::tag::Tag;
use std::alloc::Layout;
use std::{fmt, ptr};

/// Why memory could not be had.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum AllocError {
    /// More than `i32::MAX` elements or `isize::MAX` bytes were asked for.
    CapacityOverflow,
    /// The allocator has no room.
    #[non_exhaustive]
    OutOfMemory {
        /// The bytes asked for.
        size: usize,
        /// The allocator that refused.
        allocator: AllocatorKind,
    },
}

impl AllocError {
    /// Reports the error for a method that cannot return it.
    #[cold]
    #[track_caller]
    pub(crate) fn panic(self) -> ! {
        panic!("{self}")
    }
}

impl fmt::Display for AllocError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CapacityOverflow => f.write_str("capacity overflow"),
            Self::OutOfMemory { size, allocator } => {
                write!(f, "out of memory: the {allocator:?} allocator has no room for {size} bytes")
            }
        }
    }
}

impl std::error::Error for AllocError {}

/// Eight bytes that own one block of uninitialised memory, or none. Every container stands on this,
/// and yours can too. Dropping it frees the block and runs no destructor.
///
/// Bit 0 says that the rest is an offset from the `Allocation` itself, as in an image; such a value
/// is only ever seen by `&`. Bits 1 and 2 are the [`AllocatorKind`]. The rest is the address.
#[derive(Default)]
#[repr(C, align(8))]
pub struct Allocation {
    pub(crate) bits: u64,
}

pub(crate) const RELATIVE: u64 = 1;
pub(crate) const FLAGS: u64 = 7;

impl Allocation {
    /// No block.
    pub const fn empty() -> Allocation {
        Allocation { bits: 0 }
    }

    /// A block on the heap, under the current tag. Its size may be zero.
    ///
    /// # Panics
    /// If there is no room.
    pub fn new(layout: Layout) -> Allocation {
        Self::new_in(layout, &Allocator::HEAP)
    }

    /// A block in `allocator`, under the current tag.
    ///
    /// # Panics
    /// If there is no room.
    pub fn new_in(layout: Layout, allocator: &Allocator) -> Allocation {
        Self::try_new_in(layout, allocator).unwrap_or_else(|error| error.panic())
    }

    /// Like [`Allocation::new_in`], but returns the error.
    pub fn try_new_in(layout: Layout, allocator: &Allocator) -> Result<Allocation, AllocError> {
        Allocation::empty().try_sibling_in(layout, allocator)
    }

    /// Another block with this one's allocator and tag; if this is empty, as [`Allocation::new`].
    pub fn try_sibling(&self, layout: Layout) -> Result<Allocation, AllocError> {
        self.try_sibling_in(layout, &self.allocator())
    }

    pub(crate) fn try_sibling_in(
        &self,
        layout: Layout,
        allocator: &Allocator,
    ) -> Result<Allocation, AllocError> {
        let tag = self.header().map_or_else(Tag::current, AllocationHeader::tag);
        let bits = encode(allocator.allocate(layout, tag), layout.size(), allocator.kind())?;
        Ok(Allocation { bits })
    }

    /// Gives the block a new layout, keeping its allocator, its tag and the bytes that still fit.
    /// On an error nothing changes.
    pub fn try_resize(&mut self, layout: Layout) -> Result<(), AllocError> {
        if let Some(header) = self.header().filter(|header| header.align() >= layout.align()) {
            let payload = self.absolute();
            unpoison(payload, header.size());
            if !self.is_pooled() {
                // SAFETY: this owns a live heap block.
                let moved = unsafe { heap::resize(payload, layout.size()) };
                self.bits = encode(moved, layout.size(), AllocatorKind::Heap)?;
                return Ok(());
            }
            // SAFETY: this owns a live block in a pool.
            if unsafe { Pool::resize_in_place(payload, layout.size()) } {
                return Ok(());
            }
        }
        self.move_to(layout, &self.allocator())
    }

    /// Like [`Allocation::try_resize`], and moves the block to `allocator` if it is elsewhere.
    pub fn try_resize_in(
        &mut self,
        layout: Layout,
        allocator: &Allocator,
    ) -> Result<(), AllocError> {
        if self.allocator() == *allocator {
            self.try_resize(layout)
        } else {
            self.move_to(layout, allocator)
        }
    }

    fn move_to(&mut self, layout: Layout, allocator: &Allocator) -> Result<(), AllocError> {
        let moved = self.try_sibling_in(layout, allocator)?;
        let kept = self.size().min(layout.size());
        unpoison(self.absolute(), kept);
        // SAFETY: two distinct blocks of at least `kept` bytes.
        unsafe { ptr::copy_nonoverlapping(self.absolute(), moved.absolute(), kept) };
        *self = moved;
        Ok(())
    }

    /// The payload, or null if there is no block.
    #[inline]
    pub fn as_ptr(&self) -> *mut u8 {
        // A pointer derived from `self` may reach only these eight bytes, so the address is worked
        // out as an integer, and picks up the provenance that the block or the image exposed.
        let origin = ptr::from_ref(self).addr() & ((self.bits & RELATIVE) as usize).wrapping_neg();
        ptr::with_exposed_provenance_mut(origin.wrapping_add((self.bits & !FLAGS) as usize))
    }

    /// `as_ptr` for a value that is owned or held by `&mut`, and so cannot be relative.
    #[inline(always)]
    pub(crate) fn absolute(&self) -> *mut u8 {
        ptr::with_exposed_provenance_mut((self.bits & !FLAGS) as usize)
    }

    /// The payload as elements. Without a block it is dangling, but fit for an empty slice.
    #[inline]
    pub(crate) fn elements<T>(&self) -> *mut T {
        if self.is_empty() { ptr::dangling_mut() } else { self.as_ptr().cast() }
    }

    /// Whether there is no block. A block of zero bytes is still a block.
    #[inline]
    pub const fn is_empty(&self) -> bool {
        self.bits == 0
    }

    /// Whether this lies in an image and holds an offset.
    #[inline]
    pub const fn is_relative(&self) -> bool {
        self.bits & RELATIVE != 0
    }

    #[inline]
    fn is_pooled(&self) -> bool {
        self.bits & FLAGS & !RELATIVE != 0
    }

    /// The payload's size in bytes, or zero if there is no block.
    #[inline]
    pub fn size(&self) -> usize {
        self.header().map_or(0, AllocationHeader::size)
    }

    /// The block's header.
    #[inline]
    pub fn header(&self) -> Option<&AllocationHeader> {
        // SAFETY: a header precedes every payload, and changes only through `&mut self`.
        (!self.is_empty()).then(|| unsafe { &*AllocationHeader::before(self.as_ptr()) })
    }

    /// The block's allocator; the heap if there is no block, or if it is part of an image.
    pub fn allocator(&self) -> Allocator {
        if self.is_pooled() {
            // SAFETY: the kind bits say that the block is in a pool.
            unsafe { Allocator::of_pooled(self.absolute()) }
        } else {
            Allocator::HEAP
        }
    }

    fn free(&mut self) {
        debug_assert!(!self.is_relative(), "a value in an image was moved or dropped");
        let payload = self.absolute();
        unpoison(payload, if cfg!(asan) { self.size() } else { 0 });
        // SAFETY: this owns the block, and the kind bits say where it came from.
        unsafe { if self.is_pooled() { Pool::free(payload) } else { heap::free(payload) } }
    }
}

fn encode(payload: *mut u8, size: usize, allocator: AllocatorKind) -> Result<u64, AllocError> {
    if payload.is_null() {
        return Err(AllocError::OutOfMemory { size, allocator });
    }
    Ok(payload.expose_provenance() as u64 | (allocator as u64) << 1)
}

impl Drop for Allocation {
    #[inline(never)]
    fn drop(&mut self) {
        if !self.is_empty() {
            self.free();
        }
    }
}

impl fmt::Debug for Allocation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Allocation")
            .field("address", &self.as_ptr())
            .field("header", &self.header())
            .finish()
    }
}
