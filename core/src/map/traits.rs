use super::{Map, Pair};
use crate::StableHash;
use std::borrow::Borrow;
use std::fmt::{self, Debug};
use std::ops::Index;

impl<K, V> Default for Map<K, V> {
    fn default() -> Self {
        Self::new()
    }
}

/// A clone has the same order. It is on the heap, under the current tag, wherever the original is.
impl<K: Clone, V: Clone> Clone for Map<K, V> {
    fn clone(&self) -> Self {
        /// # Safety
        /// `from` points to a `T`, and `to` to room for one.
        unsafe fn clone_entry<T: Clone>(from: *const u8, to: *mut u8) {
            // SAFETY: the caller's promise.
            unsafe { to.cast::<T>().write((*from.cast::<T>()).clone()) }
        }

        let mut map = Self::new();
        store_destructor!(map.raw, Pair<K, V>);
        // SAFETY: both tables hold `Pair<K, V>`s.
        unsafe { map.raw.clone_entries(&self.raw, clone_entry::<Pair<K, V>>) };
        map
    }
}

impl<K: Debug, V: Debug> Debug for Map<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl<K: StableHash + Eq, V: PartialEq> PartialEq for Map<K, V> {
    fn eq(&self, other: &Self) -> bool {
        self.len() == other.len() && self.iter().all(|(key, value)| other.get(key) == Some(value))
    }
}

impl<K: StableHash + Eq, V: Eq> Eq for Map<K, V> {}

impl<K, V, Q> Index<&Q> for Map<K, V>
where
    K: StableHash + Eq + Borrow<Q>,
    Q: StableHash + Eq + ?Sized,
{
    type Output = V;

    #[inline]
    #[track_caller]
    fn index(&self, key: &Q) -> &V {
        self.get(key).expect("no entry found for key")
    }
}

impl<K: StableHash + Eq, V> Extend<(K, V)> for Map<K, V> {
    fn extend<I: IntoIterator<Item = (K, V)>>(&mut self, entries: I) {
        let entries = entries.into_iter();
        // Some of the keys may be there already.
        let expected = entries.size_hint().0;
        self.reserve(if self.is_empty() { expected } else { expected.div_ceil(2) });
        for (key, value) in entries {
            self.insert(key, value);
        }
    }
}

impl<'a, K: StableHash + Eq + Copy, V: Copy> Extend<(&'a K, &'a V)> for Map<K, V> {
    fn extend<I: IntoIterator<Item = (&'a K, &'a V)>>(&mut self, entries: I) {
        self.extend(entries.into_iter().map(|(&key, &value)| (key, value)));
    }
}

impl<K: StableHash + Eq, V> FromIterator<(K, V)> for Map<K, V> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(entries: I) -> Self {
        let mut map = Self::new();
        map.extend(entries);
        map
    }
}

impl<K: StableHash + Eq, V, const N: usize> From<[(K, V); N]> for Map<K, V> {
    fn from(entries: [(K, V); N]) -> Self {
        Self::from_iter(entries)
    }
}
