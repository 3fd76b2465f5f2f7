//! `Storage`, the untyped start of every growable container, and the helpers that containers share.

use crate::destructor::Destructor;
use crate::{AllocError, Allocation};
use std::alloc::Layout;
use std::marker::PhantomData;
use std::ops::{Bound, Range, RangeBounds};
use std::panic::{RefUnwindSafe, UnwindSafe};

/// The most elements that a container holds.
pub(crate) const MAX_COUNT: usize = i32::MAX as usize;

/// The size and alignment of an element type, in four bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub(crate) struct TypeSummary {
    pub(crate) size: u16,
    pub(crate) align_log2: u8,
    /// Always zero. The image format has this field.
    pub(crate) traits: u8,
}

impl TypeSummary {
    pub(crate) const fn of<T>() -> TypeSummary {
        assert!(
            size_of::<T>() <= u16::MAX as usize,
            "an element may have at most 65,535 bytes: keep a larger one in a `Unique`"
        );
        TypeSummary {
            size: size_of::<T>() as u16,
            align_log2: align_of::<T>().trailing_zeros() as u8,
            traits: 0,
        }
    }
}

/// The 24 bytes that `Array`, `Deque` and the table start with.
#[repr(C)]
pub(crate) struct Storage {
    pub(crate) destructor: Destructor,
    pub(crate) summary: TypeSummary,
    pub(crate) count: i32,
    pub(crate) allocation: Allocation,
}

impl Storage {
    /// Empty storage for `T`s. Call it in a `const` block, so that no code is generated for each `T`.
    pub(crate) const fn of<T>() -> Storage {
        Storage {
            destructor: Destructor::NONE,
            summary: TypeSummary::of::<T>(),
            count: 0,
            allocation: Allocation::empty(),
        }
    }

    #[inline(always)]
    pub(crate) const fn len(&self) -> usize {
        self.count as u32 as usize
    }

    #[inline(always)]
    pub(crate) const fn stride(&self) -> usize {
        self.summary.size as usize
    }

    #[inline(always)]
    pub(crate) const fn align(&self) -> usize {
        1 << self.summary.align_log2
    }

    /// The count after `additional` more elements.
    pub(crate) fn len_with(&self, additional: usize) -> Result<usize, AllocError> {
        let len = self.len().checked_add(additional).filter(|&len| len <= MAX_COUNT);
        len.ok_or(AllocError::CapacityOverflow)
    }

    /// The layout of `prefix` bytes followed by `count` elements.
    pub(crate) fn layout(&self, prefix: usize, count: usize) -> Result<Layout, AllocError> {
        count
            .checked_mul(self.stride())
            .and_then(|size| Layout::from_size_align(size.checked_add(prefix)?, self.align()).ok())
            .ok_or(AllocError::CapacityOverflow)
    }
}

/// Makes a container own `T`s as far as variance, drop checking and auto traits go.
#[repr(C, align(8))]
pub(crate) struct Elements<T> {
    /// This makes a PDB describe `T`, which it does only if some member refers to that type.
    pointers: [*const T; 0],
    owned: PhantomData<T>,
}

impl<T> Elements<T> {
    pub(crate) const NEW: Self = Elements { pointers: [], owned: PhantomData };
}

// SAFETY: it stands for owned values of `T`.
unsafe impl<T: Send> Send for Elements<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Elements<T> {}
impl<T> Unpin for Elements<T> {}
impl<T: UnwindSafe> UnwindSafe for Elements<T> {}
impl<T: RefUnwindSafe> RefUnwindSafe for Elements<T> {}

/// Runs a function on a value when dropped, so also when a panic unwinds.
pub(crate) struct Guard<T, F: FnMut(&mut T)>(pub(crate) T, pub(crate) F);

impl<T, F: FnMut(&mut T)> Drop for Guard<T, F> {
    #[inline]
    fn drop(&mut self) {
        (self.1)(&mut self.0);
    }
}

/// `range` as indices into `len` elements; panics as slicing does.
#[track_caller]
pub(crate) fn resolve_range(range: impl RangeBounds<usize>, len: usize) -> Range<usize> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start,
        Bound::Excluded(&start) => start.saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end.saturating_add(1),
        Bound::Excluded(&end) => end,
        Bound::Unbounded => len,
    };
    assert!(start <= end && end <= len, "range {start}..{end} is out of bounds for length {len}");
    start..end
}

#[cold]
#[track_caller]
pub(crate) fn out_of_bounds(index: usize, len: usize) -> ! {
    panic!("index {index} is out of bounds for length {len}")
}
