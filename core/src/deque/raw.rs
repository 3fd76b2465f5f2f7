use crate::destructor::Dropper;
use crate::memory::poison::{poison, unpoison};
use crate::storage::{Guard, Storage};
use crate::{AllocError, Allocation, Allocator};
use std::alloc::Layout;
use std::ops::Range;
use std::{mem, ptr, slice};

/// A ring of equal blocks, for any element type. The storage's allocation is the table of blocks.
#[repr(C)]
pub(crate) struct RawDeque {
    pub(crate) storage: Storage,
    /// The first element's position in the ring.
    pub(crate) head: u32,
    /// A block holds `1 << block_log2` elements.
    pub(crate) block_log2: u32,
}

pub(super) const MAX_BLOCK_LOG2: u32 = 24;

impl RawDeque {
    pub(super) const fn of<T>() -> RawDeque {
        // About a kibibyte, and four elements at least.
        let fitting = 1024 / if size_of::<T>() == 0 { 1 } else { size_of::<T>() };
        let block_log2 = if fitting < 4 { 2 } else { fitting.ilog2() };
        RawDeque { storage: Storage::of::<T>(), head: 0, block_log2 }
    }

    #[inline]
    pub(super) fn block_len(&self) -> usize {
        1 << self.block_log2
    }

    #[inline]
    fn blocks(&self) -> &[Allocation] {
        let table = &self.storage.allocation;
        // SAFETY: the table is an array of allocations.
        unsafe { slice::from_raw_parts(table.elements(), table.size() / size_of::<Allocation>()) }
    }

    fn blocks_mut(&mut self) -> &mut [Allocation] {
        // SAFETY: as in `blocks`.
        unsafe {
            slice::from_raw_parts_mut(self.storage.allocation.elements(), self.blocks().len())
        }
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.blocks().len() << self.block_log2
    }

    /// The ring position of element `index`, which is at most the capacity.
    #[inline]
    fn position(&self, index: usize) -> usize {
        let position = self.head as usize + index;
        position.checked_sub(self.capacity()).unwrap_or(position)
    }

    /// Where element `index` is, or would be. Panics if the deque has no such slot.
    #[inline]
    pub(super) fn slot(&self, index: usize) -> *mut u8 {
        let position = self.position(index);
        let block = self.blocks()[position >> self.block_log2].as_ptr();
        block.wrapping_add((position & (self.block_len() - 1)) * self.storage.stride())
    }

    /// Removes from `range` its first run of adjacent slots, and returns the run.
    fn next_run(&self, range: &mut Range<usize>) -> Option<(*mut u8, usize)> {
        let start = range.clone().next()?;
        let count =
            range.len().min(self.block_len() - (self.position(start) & (self.block_len() - 1)));
        range.start += count;
        Some((self.slot(start), count))
    }

    /// Marks exactly the unused slots for AddressSanitizer.
    #[inline(always)]
    fn poison_spare(&self) {
        if cfg!(asan) {
            self.blocks().iter().for_each(|block| poison(block.as_ptr(), block.size()));
            let mut used = 0..self.storage.len();
            while let Some((first, count)) = self.next_run(&mut used) {
                unpoison(first, count * self.storage.stride());
            }
        }
    }

    pub(crate) fn try_reserve(
        &mut self,
        additional: usize,
        allocator: Option<&Allocator>,
    ) -> Result<(), AllocError> {
        let wanted = self.storage.len_with(additional)?.div_ceil(self.block_len());
        if let Some(allocator) = allocator {
            let moved = self.move_to(allocator);
            self.poison_spare();
            moved?;
        }
        let have = self.blocks().len();
        if wanted <= have {
            return Ok(());
        }
        self.rebuild(wanted.max(have + have / 4)).or_else(|_| self.rebuild(wanted))
    }

    fn move_to(&mut self, allocator: &Allocator) -> Result<(), AllocError> {
        if self.storage.allocation.allocator() == *allocator {
            return Ok(());
        }
        let layout = self.storage.layout(0, self.block_len())?;
        self.blocks_mut()
            .iter_mut()
            .try_for_each(|block| block.try_resize_in(layout, allocator))?;
        let table = Layout::for_value(self.blocks());
        self.storage.allocation.try_resize_in(table, allocator)
    }

    pub(crate) fn shrink_to(&mut self, capacity: usize) {
        if self.storage.count == 0 {
            self.head = 0;
        }
        let spanned = (self.head as usize & (self.block_len() - 1)) + self.storage.len();
        let wanted = spanned.max(capacity).div_ceil(self.block_len());
        if wanted < self.blocks().len() {
            // If there is no room for the smaller table, the deque keeps the larger one.
            let _ = self.rebuild(wanted);
        }
        if self.blocks().is_empty() && self.storage.allocation.allocator() == Allocator::HEAP {
            self.storage.allocation = Allocation::empty();
        }
    }

    /// Gives the ring `count` blocks, starting with the one that holds the head. On an error nothing changes.
    fn rebuild(&mut self, count: usize) -> Result<(), AllocError> {
        let positions = (count as u64) << self.block_log2;
        let table_layout = Layout::array::<Allocation>(count).ok().filter(|_| positions <= 1 << 31);
        let table = self
            .storage
            .allocation
            .try_sibling(table_layout.ok_or(AllocError::CapacityOverflow)?)?;
        // SAFETY: zeros are empty allocations.
        let blocks = unsafe {
            table.as_ptr().write_bytes(0, table.size());
            slice::from_raw_parts_mut(table.elements::<Allocation>(), count)
        };
        // If allocating a block fails, this guard frees those that were allocated before it.
        let blocks = Guard(blocks, |blocks| blocks.fill_with(Allocation::empty));
        let old_count = self.blocks().len();
        for block in blocks.0.iter_mut().skip(old_count) {
            *block = table.try_sibling(self.storage.layout(0, self.block_len())?)?;
        }

        let (head_block, head) =
            (self.head as usize >> self.block_log2, self.head as usize % self.block_len());
        let wrapped =
            (head + self.storage.len()).saturating_sub(self.capacity()) * self.storage.stride();
        self.blocks_mut().rotate_left(head_block);
        blocks.0.iter_mut().zip(self.blocks_mut()).for_each(|(new, old)| mem::swap(new, old));
        if wrapped != 0 {
            // SAFETY: the last elements lay before the head in its block; a new block follows them.
            unsafe {
                ptr::copy_nonoverlapping(
                    blocks.0[0].as_ptr(),
                    blocks.0[old_count].as_ptr(),
                    wrapped,
                )
            };
        }
        mem::forget(blocks);
        // The old table and its surplus blocks go last, since a custom allocator may panic on a free.
        let mut old = RawDeque::of::<()>();
        old.storage.allocation = mem::replace(&mut self.storage.allocation, table);
        self.head = head as u32;
        self.poison_spare();
        drop(old);
        Ok(())
    }

    /// Counts a new slot at `index`, moving the shorter side out of its way, and returns it.
    ///
    /// # Safety
    /// `index` is at most the length, and the slot is filled before anything can panic.
    #[track_caller]
    pub(super) unsafe fn open_gap(&mut self, index: usize) -> *mut u8 {
        let len = self.storage.len();
        if len == self.capacity() || self.storage.count == i32::MAX {
            self.try_reserve(1, None).unwrap_or_else(|error| error.panic());
        }
        self.storage.count += 1;
        if index < len - index {
            self.head = self.position(self.capacity() - 1) as u32;
            unpoison(self.slot(0), self.storage.stride());
            (0..index).for_each(|to| self.move_element(to + 1, to));
        } else {
            unpoison(self.slot(len), self.storage.stride());
            (index..len).rev().for_each(|from| self.move_element(from, from + 1));
        }
        self.slot(index)
    }

    /// Joins the counted elements with `tail`, which follows a gap, by moving the shorter side.
    ///
    /// # Safety
    /// The slots of `tail` hold elements that nothing else owns, and those of the gap hold none.
    pub(super) unsafe fn close_gap(&mut self, tail: Range<usize>) {
        let front = self.storage.len();
        let (gap, len) = (tail.start - front, front + tail.len());
        self.storage.count = len as i32;
        if gap == 0 {
            return;
        }
        let vacate = |deque: &Self, slots: Range<usize>| {
            slots
                .filter(|_| cfg!(asan))
                .for_each(|index| poison(deque.slot(index), deque.storage.stride()));
        };
        if front < tail.len() {
            (0..front).rev().for_each(|from| self.move_element(from, from + gap));
            vacate(self, 0..gap);
            self.head = self.position(gap) as u32;
        } else {
            tail.for_each(|from| self.move_element(from, from - gap));
            vacate(self, len..len + gap);
        }
    }

    fn move_element(&self, from: usize, to: usize) {
        // SAFETY: `slot` gives only slots of this deque; the callers keep each element in one.
        unsafe { ptr::copy(self.slot(from), self.slot(to), self.storage.stride()) }
    }

    /// Drops the elements of `range`; all of them, even if one panics.
    ///
    /// # Safety
    /// The slots hold elements, which are not used again, and `dropper` is that of their type.
    pub(super) unsafe fn drop_range(&self, range: Range<usize>, dropper: Dropper) {
        let Some(drop) = dropper.filter(|_| !range.is_empty()) else { return };
        // SAFETY: the caller's promise; a run leaves the range before it is dropped.
        unsafe {
            let mut rest = Guard(range, |rest| self.drop_range(rest.clone(), dropper));
            while let Some((first, count)) = self.next_run(&mut rest.0) {
                drop(first, count);
            }
        }
    }

    /// # Safety
    /// `dropper` is that of the element type.
    pub(super) unsafe fn truncate(&mut self, len: usize, dropper: Dropper) {
        let old = self.storage.len();
        if len < old {
            self.storage.count = len as i32;
            let deque = Guard(self, |deque| deque.poison_spare());
            // SAFETY: the caller's promise, and these elements are no longer counted.
            unsafe { deque.0.drop_range(len..old, dropper) };
        }
    }

    /// # Safety
    /// `dropper` is that of the element type.
    pub(crate) unsafe fn clear(&mut self, dropper: Dropper) {
        // SAFETY: the caller's promise.
        unsafe { self.truncate(0, dropper) }
    }
}

impl Drop for RawDeque {
    fn drop(&mut self) {
        let dropper = self.storage.destructor.get();
        // SAFETY: the deque owns its elements, and the stored destructor suits them. The table owns the
        // blocks' allocations, and is freed without reading them again.
        unsafe {
            let deque = Guard(self, |deque| ptr::from_mut(deque.blocks_mut()).drop_in_place());
            deque.0.clear(dropper);
        }
    }
}
