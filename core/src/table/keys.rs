//! What the typed wrapper tells the table about keys. It comes with each call, so that a table in
//! an image needs no pointer to code.

use crate::{StableHash, stable_hash};
use std::borrow::Borrow;
use std::slice;

/// A pointer to a `&Q`, which is thin even where `Q` is `str`.
pub(crate) type Query = *const ();

pub(crate) struct Keys {
    /// How many bytes to compare, where there is no `equals`.
    size: usize,
    equals: Option<unsafe fn(Query, entry: *const u8) -> bool>,
}

/// Hashes the key that an entry starts with.
pub(crate) type HashEntry = unsafe fn(entry: *const u8) -> u64;

impl Keys {
    /// Compares a `Q` with the `K` that an entry starts with.
    pub(crate) const fn of<K: StableHash + Borrow<Q>, Q: StableHash + Eq + ?Sized>() -> Keys {
        if K::BYTEWISE.holds() && K::BYTEWISE.size == Q::BYTEWISE.size {
            Keys { size: K::BYTEWISE.size, equals: None }
        } else {
            Keys { size: 0, equals: Some(equals::<K, Q>) }
        }
    }

    /// # Safety
    /// `query` and `entry` have the types that `of` was given.
    #[inline(always)]
    pub(super) unsafe fn matches(&self, query: Query, entry: *const u8) -> bool {
        // SAFETY: the caller's promise. A bytewise `Q` is sized and has no padding.
        unsafe {
            if let Some(equals) = self.equals {
                return equals(query, entry);
            }
            let query = *query.cast::<*const u8>();
            match self.size {
                4 => *query.cast::<[u8; 4]>() == *entry.cast::<[u8; 4]>(),
                8 => *query.cast::<[u8; 8]>() == *entry.cast::<[u8; 8]>(),
                size => slice::from_raw_parts(query, size) == slice::from_raw_parts(entry, size),
            }
        }
    }
}

/// # Safety
/// `query` points to a `&Q`, and `entry` to a `K`.
#[inline]
unsafe fn equals<K: Borrow<Q>, Q: Eq + ?Sized>(query: Query, entry: *const u8) -> bool {
    // SAFETY: the caller's promise.
    unsafe { **(query as *const &Q) == *(*(entry as *const K)).borrow() }
}

/// # Safety
/// `entry` points to a `K`.
pub(crate) unsafe fn hash_entry<K: StableHash>(entry: *const u8) -> u64 {
    // SAFETY: the caller's promise.
    stable_hash(unsafe { &*(entry as *const K) })
}
