//! The open-addressing table under `Map` and `Set`, for any entry type.
//!
//! Its block holds a control byte for each slot, then the slots. The number of slots is a power of
//! two; below 16, the control bytes are padded with `EMPTY`. A probe visits whole aligned groups in
//! triangular steps, and ends at the first group with an `EMPTY` byte, of which there always is one.
//!
//! `RawTable` knows its entries only as bytes. The typed wrapper passes it `keys::EntryOperations` with
//! each call. `access` finds, inserts and removes by key, `resize` moves to a new block, and `group`
//! compares sixteen control bytes at once.

mod access;
pub(crate) mod group;
mod keys;
mod resize;

pub(crate) use keys::{EntryOperations, HashKey, Pair, Query, key_hasher};

use crate::destructor::Dropper;
use crate::memory::poison::{poison, unpoison};
use crate::storage::{Guard, Storage};
use group::{DELETED, EMPTY, Group, Matches, WIDTH};
use std::ptr::{self, NonNull};

#[repr(C)]
pub(crate) struct RawTable {
    pub(crate) storage: Storage,
    /// The number of slots less one; zero if there is no block.
    pub(crate) mask: u32,
    /// How many `EMPTY` slots may still be filled.
    pub(crate) room: u32,
}

/// How many of `slots` may be full or deleted. The rest stay `EMPTY`, so that every probe ends.
pub(crate) fn usable(slots: usize) -> usize {
    if slots < WIDTH { slots } else { slots - slots / 8 }
}

/// Where the slots start in the block.
#[inline(always)]
pub(crate) fn slots_offset(mask: u32, align: usize) -> usize {
    (mask as usize | (WIDTH - 1) | (align - 1)) + 1
}

#[inline(always)]
fn fingerprint(hash: u64) -> u8 {
    (hash >> 57) as u8
}

/// The groups that a hash visits, each as its first slot.
struct Probe {
    first_slot: usize,
    step: usize,
    mask: usize,
}

impl Probe {
    #[inline(always)]
    fn new(hash: u64, mask: u32) -> Probe {
        let mask = mask as usize & !(WIDTH - 1);
        Probe { first_slot: hash as usize & mask, step: 0, mask }
    }

    #[inline(always)]
    fn advance(&mut self) {
        self.step += WIDTH;
        self.first_slot = (self.first_slot + self.step) & self.mask;
    }
}

/// A position in an iteration over a table's full slots. Slots that it has passed may be freed.
#[derive(Clone)]
pub(crate) struct Cursor {
    next_group: usize,
    matches: Matches,
    pub(crate) remaining: usize,
}

impl Cursor {
    /// # Safety
    /// `table` made this cursor, and has changed since only in slots that it has passed.
    #[inline]
    pub(crate) unsafe fn next(&mut self, table: &RawTable) -> Option<usize> {
        self.remaining = self.remaining.checked_sub(1)?;
        loop {
            if let Some(slot) = self.matches.next() {
                return Some(self.next_group - WIDTH + slot);
            }
            // SAFETY: an entry remains, so a group does.
            self.matches = unsafe { Group::load(table.control().add(self.next_group)) }.full();
            self.next_group += WIDTH;
        }
    }
}

impl RawTable {
    pub(crate) const fn of<Entry>() -> RawTable {
        RawTable { storage: Storage::of::<Entry>(), mask: 0, room: 0 }
    }

    pub(crate) fn slots(&self) -> usize {
        if self.mask == 0 { 0 } else { self.mask as usize + 1 }
    }

    #[inline]
    pub(crate) fn capacity(&self) -> usize {
        self.storage.len() + self.room as usize
    }

    #[inline(always)]
    pub(crate) fn control(&self) -> *mut u8 {
        self.storage.allocation.as_ptr()
    }

    #[inline]
    pub(crate) fn entry(&self, slot: usize) -> *mut u8 {
        let offset = slots_offset(self.mask, self.storage.align()) + slot * self.storage.stride();
        self.control().wrapping_add(offset)
    }

    #[inline]
    pub(crate) fn cursor(&self) -> Cursor {
        Cursor { next_group: 0, matches: Matches::default(), remaining: self.storage.len() }
    }

    /// # Safety
    /// `query` and the entries have the types of `keys`.
    #[inline(always)]
    unsafe fn search(
        &self,
        hash: u64,
        query: Query,
        keys: &EntryOperations,
    ) -> Option<(usize, NonNull<u8>)> {
        let (control, mask) = (self.control(), self.mask);
        if mask == 0 {
            return None;
        }
        let mut probe = Probe::new(hash, mask);
        // SAFETY: the probe stays within the control bytes, and a slot that matches is full.
        unsafe {
            let entries = control.add(slots_offset(mask, keys.align));
            loop {
                let group = Group::load(control.add(probe.first_slot));
                for slot in group.matching(fingerprint(hash)) {
                    let slot = probe.first_slot + slot;
                    let entry = entries.add(slot * keys.stride);
                    if keys.matches(query, entry) {
                        return Some((slot, NonNull::new_unchecked(entry)));
                    }
                    std::hint::cold_path();
                }
                if group.matching(EMPTY).any() {
                    return None;
                }
                std::hint::cold_path();
                probe.advance();
            }
        }
    }

    /// Counts a free slot for `hash` as full, growing if need be, and returns it with its entry.
    ///
    /// # Safety
    /// `rehash` suits the keys, and the slot is filled before anything can panic.
    #[inline(always)]
    pub(crate) unsafe fn claim(&mut self, hash: u64, rehash: HashKey) -> (usize, *mut u8) {
        if self.room == 0 {
            self.grow_one(rehash);
        }
        // SAFETY: a table with room has a block.
        unsafe {
            let control = self.storage.allocation.absolute();
            let slot = free_slot(control, self.mask, hash);
            let entry = self.entry(slot);
            self.room -= u32::from(*control.add(slot) == EMPTY);
            self.storage.count += 1;
            *control.add(slot) = fingerprint(hash);
            unpoison(entry, self.storage.stride());
            (slot, entry)
        }
    }

    /// Frees a slot, and moves its entry to `out`.
    ///
    /// # Safety
    /// The slot is full, and `out` has room for an entry.
    pub(crate) unsafe fn take(&mut self, slot: usize, out: *mut u8) {
        // SAFETY: the caller's promise.
        unsafe {
            copy_entry(self.entry(slot), out, self.storage.stride());
            self.vacate(slot);
        }
    }

    /// # Safety
    /// The slot is full, and its entry has been moved or dropped.
    unsafe fn vacate(&mut self, slot: usize) {
        // SAFETY: the slot's control byte and its group lie in the block.
        unsafe {
            poison(self.entry(slot), self.storage.stride());
            // No probe has gone past a group that has an `EMPTY` byte.
            let ends_probes =
                Group::load(self.control().add(slot & !(WIDTH - 1))).matching(EMPTY).any();
            *self.control().add(slot) = if ends_probes { EMPTY } else { DELETED };
            self.room += u32::from(ends_probes);
        }
        self.storage.count -= 1;
    }

    /// # Safety
    /// `dropper` is that of the entry type.
    pub(crate) unsafe fn clear(&mut self, dropper: Dropper) {
        let table = Guard(self, |table| table.forget_entries());
        // SAFETY: the caller's promise, and the guard forgets the entries.
        unsafe { table.0.drop_entries(&mut table.0.cursor(), dropper) };
    }

    /// Drops the entries from `cursor` on; all of them, even if one panics. They stay counted.
    ///
    /// # Safety
    /// `cursor` is this table's, `dropper` suits the entries, and they are not used again.
    unsafe fn drop_entries(&self, cursor: &mut Cursor, dropper: Dropper) {
        let Some(drop) = dropper.filter(|_| cursor.remaining != 0) else { return };
        // SAFETY: the caller's promise, and the cursor gives each full slot once.
        unsafe {
            let rest = Guard(cursor, |cursor| self.drop_entries(cursor, dropper));
            while let Some(slot) = rest.0.next(self) {
                drop(self.entry(slot), 1);
            }
        }
    }

    /// Marks every slot `EMPTY`.
    fn forget_entries(&mut self) {
        let slots = self.slots();
        self.storage.count = 0;
        self.room = usable(slots) as u32;
        if slots != 0 {
            // SAFETY: the block starts with this many control bytes.
            unsafe { self.control().write_bytes(EMPTY, slots.max(WIDTH)) };
            poison(self.entry(0), slots * self.storage.stride());
        }
    }
}

impl Drop for RawTable {
    fn drop(&mut self) {
        // SAFETY: the table owns its entries, and the stored destructor suits them.
        unsafe { self.drop_entries(&mut self.cursor(), self.storage.destructor.get()) }
    }
}

/// The first free slot on the probe of `hash`. In a table of less than a group it is a real slot,
/// not padding, since the lowest is taken.
///
/// # Safety
/// `control` and `mask` are those of a table with room.
#[inline(always)]
unsafe fn free_slot(control: *const u8, mask: u32, hash: u64) -> usize {
    let mut probe = Probe::new(hash, mask);
    loop {
        // SAFETY: the probe stays within the control bytes.
        if let Some(slot) = unsafe { Group::load(control.add(probe.first_slot)) }.free().next() {
            return probe.first_slot + slot;
        }
        probe.advance();
    }
}

/// `copy_nonoverlapping` without a call for the common sizes.
///
/// # Safety
/// As for `copy_nonoverlapping`.
#[inline(always)]
unsafe fn copy_entry(from: *const u8, to: *mut u8, size: usize) {
    // SAFETY: the caller's promise. Each pair of copies covers the entry from both ends.
    unsafe {
        let both_ends = |part: usize| {
            ptr::copy_nonoverlapping(from, to, part);
            ptr::copy_nonoverlapping(from.add(size - part), to.add(size - part), part);
        };
        match size {
            8..=16 => both_ends(8),
            17..=32 => both_ends(16),
            4..8 => both_ends(4),
            _ => ptr::copy_nonoverlapping(from, to, size),
        }
    }
}
