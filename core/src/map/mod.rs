//! [`Map`], its entries and its iterators.

mod entry;
mod iter;
mod reflect;
mod traits;

pub use entry::{Entry, OccupiedEntry, VacantEntry};
pub use iter::{Drain, IntoIter, IntoKeys, IntoValues, Iter, IterMut, Keys, Values, ValuesMut};

use crate::storage::Elements;
use crate::table::{self, Query, RawTable, hash_entry};
use crate::{StableHash, stable_hash};
use std::borrow::Borrow;
use std::mem::MaybeUninit;

/// A hash map with the API of `HashMap`, in 32 bytes. Its iteration order depends only on the
/// sequence of operations. A key and its value may have up to 65,535 bytes together.
///
/// ```
/// use rookscope_core::{Map, String};
///
/// let mut scores: Map<String, u32> = Map::new();
/// *scores.entry("rook".into()).or_default() += 5;
/// assert_eq!(scores["rook"], 5);
/// ```
#[repr(C)]
pub struct Map<K, V> {
    pub(crate) raw: RawTable,
    elements: Elements<Pair<K, V>>,
}

/// What a slot holds. The table counts on the key coming first.
#[derive(Clone)]
#[repr(C)]
pub(crate) struct Pair<K, V> {
    pub(crate) key: K,
    pub(crate) value: V,
}

impl<K, V> Map<K, V> {
    /// An empty map. It does not allocate.
    #[inline]
    pub const fn new() -> Self {
        const { Map { raw: RawTable::of::<Pair<K, V>>(), elements: Elements::NEW } }
    }

    size_methods!(raw);

    /// Keeps the entries for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        let mut cursor = self.raw.cursor();
        // SAFETY: the cursor gives full slots, and only those that it has passed are freed.
        unsafe {
            while let Some(slot) = cursor.next(&self.raw) {
                let pair = &mut *self.pair(slot);
                if !keep(&pair.key, &mut pair.value) {
                    self.take(slot);
                }
            }
        }
    }

    #[inline]
    fn pair(&self, slot: usize) -> *mut Pair<K, V> {
        let offset = table::slots_offset(self.raw.mask, align_of::<Pair<K, V>>());
        self.raw.control().wrapping_add(offset).cast::<Pair<K, V>>().wrapping_add(slot)
    }

    /// # Safety
    /// The slot is full.
    unsafe fn take(&mut self, slot: usize) -> (K, V) {
        let mut pair = MaybeUninit::<Pair<K, V>>::uninit();
        // SAFETY: `take` moves the slot's entry into `pair`.
        let Pair { key, value } = unsafe {
            self.raw.take(slot, pair.as_mut_ptr().cast());
            pair.assume_init()
        };
        (key, value)
    }
}

// The bodies below use casts and `match` rather than `Option`'s and pointers' methods, each of
// which would be one more function for every `K` and `V` in a debug build.
#[allow(clippy::manual_map)]
impl<K: StableHash + Eq, V> Map<K, V> {
    capacity_methods!(raw, hash_entry::<K>);

    /// The pair for `key`, or null.
    #[inline]
    pub(crate) fn find<Q>(&self, hash: u64, key: &Q) -> *mut Pair<K, V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        // SAFETY: the types are those that `Keys` is made for.
        let found = unsafe {
            self.raw.get(
                hash,
                &raw const key as Query,
                const { &table::Keys::of::<K, Q>() },
                const { size_of::<Pair<K, V>>() },
                const { align_of::<Pair<K, V>>() },
            )
        };
        match found {
            Some(pair) => pair.as_ptr() as *mut Pair<K, V>,
            None => const { std::ptr::null_mut() },
        }
    }

    /// The value for `key`, which may be any borrowed form of a `K`.
    #[inline]
    pub fn get<Q>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        self.get_hashed(stable_hash(key), key)
    }

    /// Like [`get`](Self::get), where `hash` is [`stable_hash`] of `key`, computed earlier. With
    /// any other hash the key may not be found.
    #[inline]
    pub fn get_hashed<Q>(&self, hash: u64, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        let pair = self.find(hash, key);
        // SAFETY: a pair that was found lives as long as the map is borrowed.
        if (pair as *mut u8).is_null() { None } else { Some(unsafe { &(*pair).value }) }
    }

    /// The value for `key`, for writing.
    #[inline]
    pub fn get_mut<Q>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        self.get_hashed_mut(stable_hash(key), key)
    }

    /// Like [`get_hashed`](Self::get_hashed), for writing.
    #[inline]
    pub fn get_hashed_mut<Q>(&mut self, hash: u64, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        let pair = self.find(hash, key);
        // SAFETY: as in `get_hashed`, and the borrow is exclusive.
        if (pair as *mut u8).is_null() { None } else { Some(unsafe { &mut (*pair).value }) }
    }

    /// The stored key and the value for `key`.
    #[inline]
    pub fn get_key_value<Q>(&self, key: &Q) -> Option<(&K, &V)>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        // SAFETY: as in `get_hashed`.
        let pair = unsafe { self.find(stable_hash(key), key).as_ref() }?;
        Some((&pair.key, &pair.value))
    }

    /// Whether there is a value for `key`.
    #[inline]
    pub fn contains_key<Q>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        !(self.find(stable_hash(key), key) as *mut u8).is_null()
    }

    /// Sets the value for `key`, and returns the one that was there. A key that is there is kept.
    #[inline]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        let query = &key;
        // SAFETY: the types are those that `Keys` is made for, and the slot is written at once.
        unsafe {
            let (pair, found) = self.raw.find_or_claim(
                stable_hash(query),
                &raw const query as Query,
                const { &table::Keys::of::<K, K>() },
                hash_entry::<K>,
            );
            let pair = pair as *mut Pair<K, V>;
            if found {
                // Were the key dropped after the old value is returned, its panic would leak that.
                drop(key);
                return Some(std::mem::replace(&mut (*pair).value, value));
            }
            std::ptr::write(pair, Pair { key, value });
            None
        }
    }

    /// Removes the value for `key`.
    #[inline]
    pub fn remove<Q>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        match self.remove_entry(key) {
            Some((key, value)) => {
                drop(key);
                Some(value)
            }
            None => None,
        }
    }

    /// Removes the stored key and the value for `key`.
    #[inline]
    pub fn remove_entry<Q>(&mut self, key: &Q) -> Option<(K, V)>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        let mut pair = const { MaybeUninit::<Pair<K, V>>::uninit() };
        let keys = const { &table::Keys::of::<K, Q>() };
        // SAFETY: the types are those that `Keys` is made for; `pair` is read only if it was written.
        unsafe {
            if !self.raw.remove(
                stable_hash(key),
                &raw const key as Query,
                keys,
                &raw mut pair as *mut u8,
            ) {
                return None;
            }
            let Pair { key, value } = pair.assume_init();
            Some((key, value))
        }
    }

    /// The place of `key`, to read, fill or empty with one look-up.
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        let hash = stable_hash(&key);
        match self.slot_of(hash, &key) {
            Some(slot) => Entry::Occupied(OccupiedEntry { map: self, slot }),
            None => Entry::Vacant(VacantEntry { map: self, hash, key, rehash: hash_entry::<K> }),
        }
    }

    fn slot_of(&self, hash: u64, key: &K) -> Option<usize> {
        // SAFETY: the types are those that `Keys` is made for.
        unsafe {
            self.raw.find(hash, &raw const key as Query, const { &table::Keys::of::<K, K>() })
        }
    }
}
