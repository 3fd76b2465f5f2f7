use super::{BTree, Pair};
use std::{fmt, mem};

/// The place of one key in a [`BTree`]. See [`BTree::entry`].
#[derive(Debug)]
pub enum Entry<'a, K, V, const N: usize = 5> {
    /// The key is there.
    Occupied(OccupiedEntry<'a, K, V, N>),
    /// The key is not there.
    Vacant(VacantEntry<'a, K, V, N>),
}

/// A key that is in a [`BTree`], with its value.
pub struct OccupiedEntry<'a, K, V, const N: usize = 5> {
    tree: &'a mut BTree<K, V, N>,
    position: usize,
}

/// A key that is not in a [`BTree`].
pub struct VacantEntry<'a, K, V, const N: usize = 5> {
    tree: &'a mut BTree<K, V, N>,
    key: K,
}

impl<K: Clone + Ord, V, const N: usize> BTree<K, V, N> {
    /// The place of `key`, to read, fill or empty.
    pub fn entry(&mut self, key: K) -> Entry<'_, K, V, N> {
        let position = self.position(&key);
        if position < self.len() {
            Entry::Occupied(OccupiedEntry { tree: self, position })
        } else {
            Entry::Vacant(VacantEntry { tree: self, key })
        }
    }
}

impl<'a, K: Clone + Ord, V, const N: usize> Entry<'a, K, V, N> {
    /// The value, which becomes `default` if there was none.
    pub fn or_insert(self, default: V) -> &'a mut V {
        self.or_insert_with(|| default)
    }

    /// The value, which `make` gives if there was none.
    pub fn or_insert_with(self, make: impl FnOnce() -> V) -> &'a mut V {
        match self {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(make()),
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

    /// The key.
    pub fn key(&self) -> &K {
        match self {
            Entry::Occupied(entry) => entry.key(),
            Entry::Vacant(entry) => entry.key(),
        }
    }
}

impl<'a, K: Clone + Ord, V, const N: usize> OccupiedEntry<'a, K, V, N> {
    /// The stored key.
    pub fn key(&self) -> &K {
        &self.tree.pairs[self.position].key
    }

    /// The value.
    pub fn get(&self) -> &V {
        &self.tree.pairs[self.position].value
    }

    /// The value, for writing.
    pub fn get_mut(&mut self) -> &mut V {
        &mut self.tree.pairs[self.position].value
    }

    /// The value, for as long as the tree is borrowed.
    pub fn into_mut(self) -> &'a mut V {
        &mut self.tree.pairs[self.position].value
    }

    /// Sets the value, and returns the old one.
    pub fn insert(&mut self, value: V) -> V {
        mem::replace(self.get_mut(), value)
    }

    /// Removes the entry, and returns its value.
    pub fn remove(self) -> V {
        self.remove_entry().1
    }

    /// Removes the entry.
    pub fn remove_entry(self) -> (K, V) {
        let Pair { key, value } = self.tree.remove_at(self.position);
        (key, value)
    }
}

impl<'a, K: Clone + Ord, V, const N: usize> VacantEntry<'a, K, V, N> {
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
        self.tree.add(self.key, value)
    }
}

impl<K: fmt::Debug, V: fmt::Debug, const N: usize> fmt::Debug for OccupiedEntry<'_, K, V, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Pair { key, value } = &self.tree.pairs[self.position];
        f.debug_tuple("OccupiedEntry").field(key).field(value).finish()
    }
}

impl<K: fmt::Debug, V, const N: usize> fmt::Debug for VacantEntry<'_, K, V, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("VacantEntry").field(&self.key).finish()
    }
}
