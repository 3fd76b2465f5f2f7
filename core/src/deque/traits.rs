use super::Deque;
use crate::storage::out_of_bounds;
use crate::{StableHash, StableHasher};
use std::cmp::Ordering;
use std::fmt::{self, Debug};
use std::hash::{Hash, Hasher};
use std::ops::{Index, IndexMut};

impl<T> Default for Deque<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// A clone has the same block size. It is on the heap, under the current tag.
impl<T: Clone> Clone for Deque<T> {
    fn clone(&self) -> Self {
        let mut deque = Self::with_block_size(self.block_size());
        deque.extend(self.iter().cloned());
        deque
    }
}

impl<T: Debug> Debug for Deque<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self).finish()
    }
}

impl<T> Index<usize> for Deque<T> {
    type Output = T;

    #[inline]
    #[track_caller]
    fn index(&self, index: usize) -> &T {
        let Some(value) = self.get(index) else { out_of_bounds(index, self.len()) };
        value
    }
}

impl<T> IndexMut<usize> for Deque<T> {
    #[inline]
    #[track_caller]
    fn index_mut(&mut self, index: usize) -> &mut T {
        let len = self.len();
        let Some(value) = self.get_mut(index) else { out_of_bounds(index, len) };
        value
    }
}

macro_rules! equal_in_order {
    ($([$($generics:tt)*] $Other:ty),*) => {$(
        impl<T: PartialEq<U>, U, $($generics)*> PartialEq<$Other> for Deque<T> {
            fn eq(&self, other: &$Other) -> bool {
                self.len() == other.len() && self.iter().eq(other.iter())
            }
        }
    )*};
}

equal_in_order!([] Deque<U>, [] Vec<U>, [] &[U], [const N: usize] [U; N]);

impl<T: Eq> Eq for Deque<T> {}

impl<T: PartialOrd> PartialOrd for Deque<T> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        self.iter().partial_cmp(other)
    }
}

impl<T: Ord> Ord for Deque<T> {
    fn cmp(&self, other: &Self) -> Ordering {
        self.iter().cmp(other)
    }
}

impl<T: Hash> Hash for Deque<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.len());
        self.iter().for_each(|value| value.hash(state));
    }
}

impl<T: StableHash> StableHash for Deque<T> {
    fn stable_hash(&self, hasher: &mut StableHasher) {
        hasher.write_u64(self.len() as u64);
        self.iter().for_each(|value| value.stable_hash(hasher));
    }
}

impl<T> Extend<T> for Deque<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        let values = values.into_iter();
        self.reserve(values.size_hint().0);
        values.for_each(|value| self.push_back(value));
    }
}

impl<'a, T: Copy + 'a> Extend<&'a T> for Deque<T> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, values: I) {
        self.extend(values.into_iter().copied());
    }
}

impl<T> FromIterator<T> for Deque<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut deque = Self::new();
        deque.extend(values);
        deque
    }
}

impl<T, const N: usize> From<[T; N]> for Deque<T> {
    fn from(values: [T; N]) -> Self {
        Self::from_iter(values)
    }
}

impl<T> From<Vec<T>> for Deque<T> {
    fn from(values: Vec<T>) -> Self {
        Self::from_iter(values)
    }
}
