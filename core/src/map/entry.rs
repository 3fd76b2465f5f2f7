use super::{Map, Pair};
use crate::table::HashKey;
use std::fmt::{self, Debug};

/// The place of one key in a [`Map`]. See [`Map::entry`].
#[derive(Debug)]
pub enum Entry<'a, K, V> {
    /// The key is there.
    Occupied(OccupiedEntry<'a, K, V>),
    /// The key is not there.
    Vacant(VacantEntry<'a, K, V>),
}

/// A key that is in a [`Map`], with its value.
pub struct OccupiedEntry<'a, K, V> {
    pub(super) map: &'a mut Map<K, V>,
    pub(super) slot: usize,
}

/// A key that is not in a [`Map`].
pub struct VacantEntry<'a, K, V> {
    pub(super) map: &'a mut Map<K, V>,
    pub(super) hash: u64,
    pub(super) key: K,
    pub(super) rehash: HashKey,
}

impl<'a, K, V> Entry<'a, K, V> {
    /// The value, which becomes `default` if there was none.
    pub fn or_insert(self, default: V) -> &'a mut V {
        match self {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(default),
        }
    }

    /// The value, which `make` gives if there was none.
    pub fn or_insert_with(self, make: impl FnOnce() -> V) -> &'a mut V {
        self.or_insert_with_key(|_| make())
    }

    /// The value, which `make` gives from the key if there was none.
    pub fn or_insert_with_key(self, make: impl FnOnce(&K) -> V) -> &'a mut V {
        match self {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let value = make(&entry.key);
                entry.insert(value)
            }
        }
    }

    /// The value, which becomes the default if there was none.
    pub fn or_default(self) -> &'a mut V
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }

    /// Calls `change` on the value, if there is one.
    pub fn and_modify(mut self, change: impl FnOnce(&mut V)) -> Self {
        if let Entry::Occupied(entry) = &mut self {
            change(entry.get_mut());
        }
        self
    }

    /// Sets the value, whether or not there was one.
    pub fn insert_entry(self, value: V) -> OccupiedEntry<'a, K, V> {
        match self {
            Entry::Occupied(mut entry) => {
                entry.insert(value);
                entry
            }
            Entry::Vacant(entry) => entry.insert_entry(value),
        }
    }

    /// The key.
    pub fn key(&self) -> &K {
        match self {
            Entry::Occupied(entry) => entry.key(),
            Entry::Vacant(entry) => entry.key(),
        }
    }
}

impl<'a, K, V> OccupiedEntry<'a, K, V> {
    /// The stored key.
    pub fn key(&self) -> &K {
        // SAFETY: the slot is full while the entry lives.
        unsafe { &(*self.map.pair(self.slot)).key }
    }

    /// The value.
    pub fn get(&self) -> &V {
        // SAFETY: the slot is full while the entry lives.
        unsafe { &(*self.map.pair(self.slot)).value }
    }

    /// The value, for writing.
    pub fn get_mut(&mut self) -> &mut V {
        OccupiedEntry { map: self.map, slot: self.slot }.into_mut()
    }

    /// The value, for as long as the map is borrowed.
    pub fn into_mut(self) -> &'a mut V {
        // SAFETY: the slot is full, and the map is borrowed exclusively.
        unsafe { &mut (*self.map.pair(self.slot)).value }
    }

    /// Sets the value, and returns the old one.
    pub fn insert(&mut self, value: V) -> V {
        std::mem::replace(self.get_mut(), value)
    }

    /// Removes the entry, and returns its value.
    pub fn remove(self) -> V {
        let (key, value) = self.remove_entry();
        drop(key);
        value
    }

    /// Removes the entry.
    pub fn remove_entry(self) -> (K, V) {
        // SAFETY: the slot is full.
        unsafe { self.map.take(self.slot) }
    }
}

impl<'a, K, V> VacantEntry<'a, K, V> {
    /// The key.
    pub fn key(&self) -> &K {
        &self.key
    }

    /// Gives the key back.
    pub fn into_key(self) -> K {
        self.key
    }

    /// Adds the key with `value`.
    pub fn insert(self, value: V) -> &'a mut V {
        self.insert_entry(value).into_mut()
    }

    /// Adds the key with `value`, and returns its entry.
    pub fn insert_entry(self, value: V) -> OccupiedEntry<'a, K, V> {
        // SAFETY: `rehash` was made for `K`, and the slot is written at once.
        unsafe {
            let (slot, entry) = self.map.raw.claim(self.hash, self.rehash);
            entry.cast::<Pair<K, V>>().write(Pair { key: self.key, value });
            OccupiedEntry { map: self.map, slot }
        }
    }
}

impl<K: Debug, V: Debug> Debug for OccupiedEntry<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("OccupiedEntry").field(self.key()).field(self.get()).finish()
    }
}

impl<K: Debug, V> Debug for VacantEntry<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VacantEntry").field(self.key()).finish()
    }
}
