//! The sizes and functions that the untyped table needs for its entries. The typed wrapper passes them
//! to each call as a constant, so that a table in an image needs no pointer to code.

use crate::destructor::{Dropper, dropper};
use crate::{Reflect, StableHash, StableHasher};
use std::borrow::Borrow;
use std::mem::{offset_of, transmute};
use std::slice;

/// A pointer to a `&Q`, which is thin even where `Q` is `str`.
pub(crate) type Query = *const ();

/// Hashes the key of a query.
pub(crate) type HashKey = unsafe fn(Query) -> u64;

type Equals = unsafe fn(Query, entry: *const u8) -> bool;

/// What a slot holds.
#[derive(Clone)]
#[repr(C)]
pub(crate) struct Pair<K, V> {
    pub(crate) key: K,
    pub(crate) value: V,
}

/// How to look for a `Q` among `Pair<K, V>`s, and how to take one apart.
pub(crate) struct EntryOperations {
    pub(crate) hash: HashKey,
    /// `None` if keys are compared as bytes.
    equals: Option<Equals>,
    pub(super) key_size: usize,
    pub(super) value_offset: usize,
    pub(super) value_size: usize,
    pub(super) stride: usize,
    pub(super) align: usize,
    pub(super) drop_key: Dropper,
    pub(super) drop_value: Dropper,
}

impl EntryOperations {
    pub(crate) const fn of<K: StableHash + Borrow<Q>, V, Q: StableHash + Eq + ?Sized>()
    -> EntryOperations {
        let bytewise = K::BYTEWISE.holds() && K::BYTEWISE.size == Q::BYTEWISE.size;
        EntryOperations::new::<K, V>(
            key_hasher::<Q>(),
            if bytewise { None } else { Some(key_equality::<K, Q>()) },
        )
    }

    /// For looking for a `K` that is known only to be `Reflect`, and that `reflect_hash` can hash.
    pub(crate) const fn reflected<K: Reflect, V>() -> EntryOperations {
        let hash: fn(&&K) -> u64 = |query| {
            let mut hasher = StableHasher::START;
            K::reflect_hash(query, &mut hasher);
            hasher.state
        };
        let equals: fn(&&K, &K) -> bool = |query, key| K::reflect_eq(query, key);
        // SAFETY: a function that takes references to sized types may be called with pointers.
        unsafe {
            EntryOperations::new::<K, V>(
                transmute::<fn(&&K) -> u64, HashKey>(hash),
                Some(transmute::<fn(&&K, &K) -> bool, Equals>(equals)),
            )
        }
    }

    const fn new<K, V>(hash: HashKey, equals: Option<Equals>) -> EntryOperations {
        EntryOperations {
            hash,
            equals,
            key_size: size_of::<K>(),
            value_offset: offset_of!(Pair<K, V>, value),
            value_size: size_of::<V>(),
            stride: size_of::<Pair<K, V>>(),
            align: align_of::<Pair<K, V>>(),
            drop_key: dropper::<K>(),
            drop_value: dropper::<V>(),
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
            match self.key_size {
                4 => *query.cast::<[u8; 4]>() == *entry.cast::<[u8; 4]>(),
                8 => *query.cast::<[u8; 8]>() == *entry.cast::<[u8; 8]>(),
                size => slice::from_raw_parts(query, size) == slice::from_raw_parts(entry, size),
            }
        }
    }
}

// These two take references because a debug build adds checks, for every key type, wherever a raw
// pointer is dereferenced.

#[inline]
fn equals<K: Borrow<Q>, Q: Eq + ?Sized>(query: &&Q, key: &K) -> bool {
    **query == *key.borrow()
}

#[inline]
fn hash<Q: StableHash + ?Sized>(query: &&Q) -> u64 {
    let mut hasher = StableHasher::START;
    Q::stable_hash(*query, &mut hasher);
    hasher.state
}

const fn key_equality<K: Borrow<Q>, Q: Eq + ?Sized>() -> Equals {
    // SAFETY: a function that takes references to sized types may be called with pointers.
    unsafe { transmute::<fn(&&Q, &K) -> bool, Equals>(equals::<K, Q>) }
}

pub(crate) const fn key_hasher<Q: StableHash + ?Sized>() -> HashKey {
    // SAFETY: a function that takes references to sized types may be called with pointers.
    unsafe { transmute::<fn(&&Q) -> u64, HashKey>(hash::<Q>) }
}
