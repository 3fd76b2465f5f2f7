//! [`Map`], its entries and its iterators.

// `Map<K, V>` adds the types to `table::RawTable`, and passes it their hash and equality with each call.
// `traits` has the standard traits, and `reflect` the form in an image.

mod entry;
mod iter;
mod reflect;
mod traits;

pub use entry::{Entry, OccupiedEntry, VacantEntry};
pub use iter::{Drain, IntoIter, IntoKeys, IntoValues, Iter, IterMut, Keys, Values, ValuesMut};

use crate::storage::Elements;
use crate::table::{self, Pair, Query, RawTable, key_hasher};
use crate::{StableHash, stable_hash};
use std::borrow::Borrow;
use std::mem::{self, MaybeUninit};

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

impl<K, V> Map<K, V> {
    /// An empty map. It does not allocate.
    #[inline]
    pub const fn new() -> Self {
        const { Map { raw: RawTable::of::<Pair<K, V>>(), elements: Elements::NEW } }
    }

    size_methods!(raw, Pair<K, V>);

    /// Keeps the entries for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(&K, &mut V) -> bool) {
        store_destructor!(self.raw, Pair<K, V>);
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

/// Converts a value's address, or null, to an `Option` of a reference.
macro_rules! found {
    ($result:expr, $Reference:ty) => {
        // SAFETY: the types are those that the operations are made for, and a value that is found lives for as
        // long as the map is borrowed.
        unsafe { mem::transmute::<*mut u8, Option<$Reference>>($result) }
    };
}

/// The `EntryOperations` for looking up a `$Q`, as a constant.
macro_rules! keys {
    ($Q:ty) => {
        const { &table::EntryOperations::of::<K, V, $Q>() }
    };
}

// The common methods here avoid generic helpers, even `Option`'s, and dereference no pointer: in a
// debug build that code would be there again for every `K` and `V`.
impl<K: StableHash + Eq, V> Map<K, V> {
    capacity_methods!(raw, const { key_hasher::<K>() });
    from_iter_in!((K, V));

    /// The value for `key`, which may be any borrowed form of a `K`.
    #[inline]
    pub fn get<Q>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        found!(self.raw.get(&raw const key as Query, keys!(Q)), &V)
    }

    /// Like [`get`](Self::get), where `hash` is [`stable_hash`] of `key`, computed earlier. With
    /// any other hash the key may not be found.
    #[inline]
    pub fn get_hashed<Q>(&self, hash: u64, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        found!(self.raw.get_hashed(hash, &raw const key as Query, keys!(Q)), &V)
    }

    /// The value for `key`, for writing.
    #[inline]
    pub fn get_mut<Q>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        store_destructor!(self.raw, Pair<K, V>);
        found!(self.raw.get(&raw const key as Query, keys!(Q)), &mut V)
    }

    /// Like [`get_hashed`](Self::get_hashed), for writing.
    #[inline]
    pub fn get_hashed_mut<Q>(&mut self, hash: u64, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        store_destructor!(self.raw, Pair<K, V>);
        found!(self.raw.get_hashed(hash, &raw const key as Query, keys!(Q)), &mut V)
    }

    /// The stored key and the value for `key`.
    #[inline]
    pub fn get_key_value<Q>(&self, key: &Q) -> Option<(&K, &V)>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        let slot = self.slot_of(stable_hash(key), key)?;
        // SAFETY: a slot that is found is full.
        let pair = unsafe { &*self.pair(slot) };
        Some((&pair.key, &pair.value))
    }

    /// Whether there is a value for `key`.
    #[inline]
    pub fn contains_key<Q>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        // SAFETY: the types are those that the operations are made for.
        !unsafe { self.raw.get(&raw const key as Query, keys!(Q)) }.is_null()
    }

    /// Sets the value for `key`, and returns the one that was there. A key that is there is kept.
    #[inline]
    pub fn insert(&mut self, key: K, mut value: V) -> Option<V> {
        store_destructor!(self.raw, Pair<K, V>);
        // SAFETY: the types are those that the operations are made for, and what was moved is forgotten.
        if unsafe { self.raw.insert(&raw const key as _, &raw mut value as _, keys!(K)) } {
            // Drop the key first: if its destructor panicked during the return, the value would leak.
            {
                let _dropped = key;
            }
            return Some(value);
        }
        mem::forget(key);
        mem::forget(value);
        None
    }

    /// Removes the value for `key`.
    #[inline]
    pub fn remove<Q>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        let mut value = const { MaybeUninit::<V>::uninit() };
        // SAFETY: the types are those that the operations are made for; `value` is read only if it was written.
        unsafe {
            if self.raw.remove(&raw const key as Query, keys!(Q), &raw mut value as _) {
                Some(value.assume_init())
            } else {
                None
            }
        }
    }

    /// Removes the stored key and the value for `key`.
    pub fn remove_entry<Q>(&mut self, key: &Q) -> Option<(K, V)>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        let slot = self.slot_of(stable_hash(key), key)?;
        // SAFETY: a slot that is found is full.
        Some(unsafe { self.take(slot) })
    }

    /// The place of `key`, to read, fill or empty with one look-up.
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V> {
        store_destructor!(self.raw, Pair<K, V>);
        let hash = stable_hash(&key);
        match self.slot_of(hash, &key) {
            Some(slot) => Entry::Occupied(OccupiedEntry { map: self, slot }),
            None => Entry::Vacant(VacantEntry {
                map: self,
                hash,
                key,
                rehash: const { key_hasher::<K>() },
            }),
        }
    }

    fn slot_of<Q>(&self, hash: u64, key: &Q) -> Option<usize>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        // SAFETY: the types are those that the operations are made for.
        unsafe { self.raw.find(hash, &raw const key as Query, keys!(Q)) }
    }
}
