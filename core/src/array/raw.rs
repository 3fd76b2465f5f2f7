use crate::destructor::Dropper;
use crate::memory::header::AllocationHeader;
use crate::memory::poison::{poison, unpoison};
use crate::storage::{Guard, MAX_COUNT, Storage, out_of_bounds};
use crate::{AllocError, Allocation, Allocator};
use std::ptr;

/// An array of any element type. It is compiled once, however many `Array<T>`s there are.
#[repr(C)]
pub(crate) struct RawArray {
    pub(crate) storage: Storage,
}

impl RawArray {
    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.storage.allocation.size().checked_div(self.storage.stride()).unwrap_or(MAX_COUNT)
    }

    /// Whether `additional` more elements fit. A caller that knows `stride` saves a load.
    #[inline(always)]
    pub(crate) fn has_room(&mut self, additional: usize, stride: usize) -> bool {
        let wanted = self.storage.len() as u64 + additional.min(MAX_COUNT + 1) as u64;
        if stride == 0 {
            return wanted <= MAX_COUNT as u64;
        }
        let allocation = &self.storage.allocation;
        // SAFETY: a header precedes every payload.
        let size = || unsafe { (*AllocationHeader::before(allocation.absolute())).size };
        !allocation.is_empty() && wanted * stride as u64 <= size()
    }

    /// Where element `index` is, or would be.
    #[inline]
    fn slot(&mut self, index: usize) -> *mut u8 {
        let first = self.storage.allocation.absolute();
        let first =
            if first.is_null() { ptr::without_provenance_mut(self.storage.align()) } else { first };
        first.wrapping_add(index * self.storage.stride())
    }

    #[inline]
    pub(crate) fn try_reserve(
        &mut self,
        additional: usize,
        allocator: Option<&Allocator>,
    ) -> Result<(), AllocError> {
        match allocator {
            Some(allocator) => self.reserve_exact(additional, allocator),
            None if self.has_room(additional, self.storage.stride()) => Ok(()),
            None => self.grow(additional),
        }
    }

    pub(crate) fn reserve_exact(
        &mut self,
        additional: usize,
        allocator: &Allocator,
    ) -> Result<(), AllocError> {
        let wanted = self.storage.len_with(additional)?;
        if wanted <= self.capacity() && self.storage.allocation.allocator() == *allocator {
            return Ok(());
        }
        self.set_capacity(wanted, allocator)
    }

    #[cold]
    fn grow(&mut self, additional: usize) -> Result<(), AllocError> {
        let (wanted, capacity) = (self.storage.len_with(additional)?, self.capacity());
        if wanted <= capacity {
            return Ok(());
        }
        let smallest = match self.storage.stride() {
            1 => 8,
            2..=1024 => 4,
            _ => 1,
        };
        let doubled = (capacity * 2).clamp(smallest, MAX_COUNT).max(wanted);
        let allocator = self.storage.allocation.allocator();
        // A segment may have room for what is needed, though not for double.
        self.set_capacity(doubled, &allocator).or_else(|_| self.set_capacity(wanted, &allocator))
    }

    #[cold]
    #[track_caller]
    pub(crate) fn grow_one(&mut self) {
        self.grow(1).unwrap_or_else(|error| error.panic());
    }

    fn set_capacity(&mut self, capacity: usize, allocator: &Allocator) -> Result<(), AllocError> {
        let layout = self.storage.layout(0, capacity)?;
        // Outside the heap an empty block is kept, because the block records the allocator.
        if layout.size() == 0 && *allocator == Allocator::HEAP {
            self.storage.allocation = Allocation::empty();
            return Ok(());
        }
        let resized = self.storage.allocation.try_resize_in(layout, allocator);
        self.poison_spare();
        resized
    }

    pub(crate) fn shrink_to(&mut self, capacity: usize) {
        let capacity = capacity.max(self.storage.len());
        if capacity < self.capacity() {
            // If there is no room for the smaller block, the array keeps the larger one.
            let _ = self.set_capacity(capacity, &self.storage.allocation.allocator());
        }
    }

    /// Marks exactly the unused capacity for AddressSanitizer.
    #[inline(always)]
    pub(crate) fn poison_spare(&mut self) {
        if cfg!(asan) {
            let used = self.storage.len() * self.storage.stride();
            let first = self.storage.allocation.absolute();
            unpoison(first, used);
            poison(first.wrapping_add(used), self.storage.allocation.size() - used);
        }
    }

    /// Changes the count, and what AddressSanitizer allows with it.
    ///
    /// # Safety
    /// `len` is within the capacity, and that many elements are initialised before the next use.
    #[inline(always)]
    pub(crate) unsafe fn set_len(&mut self, len: usize) {
        if cfg!(asan) {
            let (old, stride) = (self.storage.len(), self.storage.stride());
            unpoison(self.slot(old), len.saturating_sub(old) * stride);
            poison(self.slot(len), old.saturating_sub(len) * stride);
        }
        self.storage.count = len as i32;
    }

    /// Opens a gap of `count` elements at `index`, and returns it.
    ///
    /// # Safety
    /// The caller fills the gap before anything can panic.
    #[track_caller]
    pub(crate) unsafe fn open_gap(&mut self, index: usize, count: usize) -> *mut u8 {
        let len = self.storage.len();
        if index > len {
            out_of_bounds(index, len);
        }
        self.try_reserve(count, None).unwrap_or_else(|error| error.panic());
        // SAFETY: there is room for `len + count` elements.
        unsafe {
            self.set_len(len + count);
            self.shift(index, index + count, len - index);
        }
        self.slot(index)
    }

    /// Moves element `index` to `out`, and closes the gap with all that follows or with the last.
    ///
    /// # Safety
    /// `out` has room for an element.
    #[track_caller]
    pub(crate) unsafe fn remove(&mut self, index: usize, keep_order: bool, out: *mut u8) {
        let len = self.storage.len();
        if index >= len {
            out_of_bounds(index, len);
        }
        // SAFETY: all indices are below `len`, and each element is left in one place.
        unsafe {
            ptr::copy_nonoverlapping(self.slot(index), out, self.storage.stride());
            if keep_order {
                self.shift(index + 1, index, len - index - 1);
            } else {
                self.shift(len - 1, index, 1);
            }
            self.set_len(len - 1);
        }
    }

    /// # Safety
    /// Both runs of `count` slots lie within the capacity.
    unsafe fn shift(&mut self, from: usize, to: usize, count: usize) {
        // SAFETY: the caller's promise.
        unsafe { ptr::copy(self.slot(from), self.slot(to), count * self.storage.stride()) }
    }

    /// Appends the `count` elements at `from`, which lie past the end.
    ///
    /// # Safety
    /// They are initialised, and nothing else owns them.
    pub(crate) unsafe fn close_gap(&mut self, from: usize, count: usize) {
        let len = self.storage.len();
        // SAFETY: the caller's promise; the destination is no further than the source.
        unsafe { self.shift(from, len, count) };
        self.storage.count = (len + count) as i32;
        self.poison_spare();
    }

    /// Moves the elements of `other` from `start` on to the end of this array.
    ///
    /// # Safety
    /// Both have the same element type.
    #[track_caller]
    pub(crate) unsafe fn take_tail(&mut self, other: &mut RawArray, start: usize) {
        let len = other.storage.len();
        let Some(count) = len.checked_sub(start) else { out_of_bounds(start, len) };
        // SAFETY: the gap is filled at once, and `other` forgets what was moved.
        unsafe {
            let gap = self.open_gap(self.storage.len(), count);
            ptr::copy_nonoverlapping(other.slot(start), gap, count * self.storage.stride());
            other.set_len(start);
        }
    }

    /// # Safety
    /// `dropper` is that of the element type.
    pub(crate) unsafe fn truncate(&mut self, len: usize, dropper: Dropper) {
        let Some(excess) = self.storage.len().checked_sub(len) else { return };
        let first = self.slot(len);
        self.storage.count = len as i32;
        let _poison = Guard(self, |array| array.poison_spare());
        if let Some(drop) = dropper {
            // SAFETY: these elements are no longer counted, so a panic cannot drop them twice.
            unsafe { drop(first, excess) };
        }
    }

    /// # Safety
    /// `dropper` is that of the element type.
    pub(crate) unsafe fn clear(&mut self, dropper: Dropper) {
        // SAFETY: the caller's promise.
        unsafe { self.truncate(0, dropper) }
    }
}

impl Drop for RawArray {
    fn drop(&mut self) {
        if let Some(drop) = self.storage.destructor.get() {
            // SAFETY: the array owns its elements, and the stored destructor suits them.
            unsafe { drop(self.slot(0), self.storage.len()) }
        }
    }
}
