//! Look-up, insertion and removal by key.
//!
//! An optimised build inlines the small functions here, with their constant `EntryOperations`, so that hashing
//! and copying are specialised. A debug build calls one copy of each, which keeps the user's crate
//! small, and is fast if this crate is optimised.
//!
//! Every function needs `query`, `keys` and the table to agree on their types.

use super::{EntryOperations, Query, RawTable};
use crate::storage::Guard;
use std::ptr;

impl RawTable {
    /// The value for `query`, or null.
    ///
    /// # Safety
    /// The types agree, as the top of this file says.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn get(&self, query: Query, keys: &EntryOperations) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe { self.get_hashed((keys.hash)(query), query, keys) }
    }

    /// # Safety
    /// The types agree, as the top of this file says.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn get_hashed(
        &self,
        hash: u64,
        query: Query,
        keys: &EntryOperations,
    ) -> *mut u8 {
        // SAFETY: the caller's promise.
        unsafe {
            self.search(hash, query, keys)
                .map_or(ptr::null_mut(), |(_, entry)| entry.add(keys.value_offset).as_ptr())
        }
    }

    /// If the key is there, exchanges its value with `value` and returns true. If not, moves the key
    /// and the value into the table.
    ///
    /// # Safety
    /// The types agree, as the top of this file says. After `false`, the caller forgets both.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub(crate) unsafe fn insert(
        &mut self,
        key: *const u8,
        value: *mut u8,
        keys: &EntryOperations,
    ) -> bool {
        let query = (&raw const key).cast();
        // SAFETY: the caller's promise, and a claimed slot is filled at once.
        unsafe {
            let (entry, found) = self.find_or_claim((keys.hash)(query), query, keys);
            if found {
                ptr::swap_nonoverlapping(entry.add(keys.value_offset), value, keys.value_size);
            } else {
                ptr::copy_nonoverlapping(key, entry, keys.key_size);
                ptr::copy_nonoverlapping(value, entry.add(keys.value_offset), keys.value_size);
            }
            found
        }
    }

    /// # Safety
    /// The types agree, as the top of this file says. After `false`, the caller fills the entry before anything can panic.
    #[inline(never)]
    unsafe fn find_or_claim(
        &mut self,
        hash: u64,
        query: Query,
        keys: &EntryOperations,
    ) -> (*mut u8, bool) {
        // SAFETY: the caller's promise.
        unsafe {
            match self.search(hash, query, keys) {
                Some((_, entry)) => (entry.as_ptr(), true),
                None => (self.claim(hash, keys.hash).1, false),
            }
        }
    }

    /// The slot that matches `query`.
    ///
    /// # Safety
    /// The types agree, as the top of this file says.
    pub(crate) unsafe fn find(
        &self,
        hash: u64,
        query: Query,
        keys: &EntryOperations,
    ) -> Option<usize> {
        // SAFETY: the caller's promise.
        Some(unsafe { self.search(hash, query, keys) }?.0)
    }

    /// If the key is there, drops it, moves its value to `out` and returns true.
    ///
    /// # Safety
    /// The types agree, as the top of this file says, and `out` has room for a value.
    pub(crate) unsafe fn remove(
        &mut self,
        query: Query,
        keys: &EntryOperations,
        out: *mut u8,
    ) -> bool {
        // SAFETY: the caller's promise. The slot is freed, and the value gets an owner or is dropped,
        // whether or not the key's destructor panics.
        unsafe {
            let Some((slot, entry)) = self.search((keys.hash)(query), query, keys) else {
                return false;
            };
            ptr::copy_nonoverlapping(entry.as_ptr().add(keys.value_offset), out, keys.value_size);
            let mut finish = Guard(keys.drop_value, |drop_value| {
                self.vacate(slot);
                drop_value.inspect(|drop| drop(out, 1));
            });
            keys.drop_key.inspect(|drop| drop(entry.as_ptr(), 1));
            finish.0 = None;
        }
        true
    }
}
