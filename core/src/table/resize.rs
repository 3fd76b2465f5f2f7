//! Everything that gives a table a new block.

use super::group::WIDTH;
use super::{HashKey, RawTable, copy_entry, fingerprint, free_slot, slots_offset, usable};
use crate::memory::poison::unpoison;
use crate::{AllocError, Allocation, Allocator};
use std::{mem, ptr};

/// The fewest slots that hold `capacity` entries.
fn slots_for(capacity: usize) -> Result<usize, AllocError> {
    let mut sizes = (2..32).map(|log2| 1 << log2);
    sizes.find(|&slots| usable(slots) >= capacity).ok_or(AllocError::CapacityOverflow)
}

impl RawTable {
    pub(crate) fn try_reserve(
        &mut self,
        additional: usize,
        allocator: Option<&Allocator>,
        rehash: HashKey,
    ) -> Result<(), AllocError> {
        let here = || self.storage.allocation.allocator();
        if let Some(elsewhere) = allocator.filter(|&allocator| *allocator != here()) {
            return self.rebuild(slots_for(self.storage.len_with(additional)?)?, elsewhere, rehash);
        }
        if additional <= self.room as usize {
            return Ok(());
        }
        // If deleted slots took most of the room, rebuilding at the same size frees them.
        let (wanted, full) = (self.storage.len_with(additional)?, usable(self.slots()));
        let slots =
            if wanted <= full / 2 { self.slots() } else { slots_for(wanted.max(full + 1))? };
        self.rebuild(slots, &here(), rehash)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn grow_one(&mut self, rehash: HashKey) {
        self.try_reserve(1, None, rehash).unwrap_or_else(|error| error.panic());
    }

    pub(crate) fn shrink_to(&mut self, capacity: usize, rehash: HashKey) {
        let capacity = capacity.max(self.storage.len());
        let allocator = self.storage.allocation.allocator();
        if capacity == 0 && allocator == Allocator::HEAP {
            (self.mask, self.room, self.storage.allocation) = (0, 0, Allocation::empty());
        } else if let Some(slots) = slots_for(capacity).ok().filter(|&slots| slots < self.slots()) {
            // If there is no room for the smaller block, the table keeps the larger one.
            let _ = self.rebuild(slots, &allocator, rehash);
        }
    }

    /// A block for `slots` slots, with this table's tag.
    fn new_block(&self, slots: usize, allocator: &Allocator) -> Result<Allocation, AllocError> {
        let offset = slots_offset(slots as u32 - 1, self.storage.align());
        let layout = self.storage.layout(offset, slots)?;
        // An aligned group never straddles two cache lines.
        let layout = layout.align_to(WIDTH).map_err(|_| AllocError::CapacityOverflow)?;
        self.storage.allocation.try_sibling_in(layout, allocator)
    }

    /// Moves the entries to a new block. If `rehash` panics, the table stays as it was.
    fn rebuild(
        &mut self,
        slots: usize,
        allocator: &Allocator,
        rehash: HashKey,
    ) -> Result<(), AllocError> {
        let block = self.new_block(slots, allocator)?;
        let (mask, stride) = (slots as u32 - 1, self.storage.stride());
        let control = block.absolute();
        let mut cursor = self.cursor();
        // SAFETY: the new block has room for every entry, and owns none until it replaces the old.
        unsafe {
            let entries = control.add(slots_offset(mask, self.storage.align()));
            let old_entries = self.entry(0);
            control.write_bytes(super::EMPTY, slots.max(WIDTH));
            super::poison(entries, slots * stride);
            while let Some(old_slot) = cursor.next(self) {
                let entry = old_entries.add(old_slot * stride);
                let hash = rehash((&raw const entry).cast());
                let slot = free_slot(control, mask, hash);
                *control.add(slot) = fingerprint(hash);
                unpoison(entries.add(slot * stride), stride);
                copy_entry(entry, entries.add(slot * stride), stride);
            }
        }
        (self.mask, self.room) = (mask, (usable(slots) - self.storage.len()) as u32);
        drop(mem::replace(&mut self.storage.allocation, block));
        Ok(())
    }

    /// Fills a new table with clones of the entries of `source`, each in the same slot.
    ///
    /// # Safety
    /// `self` is new, both have the same entry type, and `clone` writes a clone of one to `to`.
    pub(crate) unsafe fn clone_entries(
        &mut self,
        source: &RawTable,
        clone: unsafe fn(from: *const u8, to: *mut u8),
    ) {
        if source.storage.count == 0 {
            return;
        }
        let block = self.new_block(source.slots(), &Allocator::HEAP);
        (self.storage.allocation, self.mask) =
            (block.unwrap_or_else(|error| error.panic()), source.mask);
        self.forget_entries();
        let mut cursor = source.cursor();
        // SAFETY: both have the same slots. Each is counted once it is filled, so if `clone` panics
        // this table can be dropped.
        unsafe {
            while let Some(slot) = cursor.next(source) {
                unpoison(self.entry(slot), self.storage.stride());
                clone(source.entry(slot), self.entry(slot));
                *self.control().add(slot) = *source.control().add(slot);
                self.storage.count += 1;
            }
            ptr::copy_nonoverlapping(source.control(), self.control(), source.slots());
        }
        self.room = source.room;
    }
}
