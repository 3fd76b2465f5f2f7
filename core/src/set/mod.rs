//! [`Set`] and its iterators.

// A `Set<T>` is a `Map<T, ()>`. `traits` has the standard traits, and the form in an image.

mod traits;

use crate::table::{Pair, key_hasher};
use crate::{Map, StableHash, map};
use std::borrow::Borrow;

/// A hash set with the API of `HashSet`, in 32 bytes. Its iteration order depends only on the
/// sequence of operations.
///
/// ```
/// let mut seen = rookscope_core::Set::from([1, 2]);
/// assert!(seen.insert(3) && !seen.insert(1));
/// ```
#[derive(Clone)]
#[repr(C)]
pub struct Set<T> {
    map: Map<T, ()>,
}

/// The iterator of [`Set::iter`].
pub struct Iter<'a, T>(map::Iter<'a, T, ()>);
/// The iterator of [`Set::drain`].
pub struct Drain<'a, T>(map::Drain<'a, T, ()>);
/// An iterator that owns a [`Set`]'s elements.
pub struct IntoIter<T>(map::IntoIter<T, ()>);

impl<T> Set<T> {
    /// An empty set. It does not allocate.
    #[inline]
    pub const fn new() -> Self {
        Set { map: Map::new() }
    }

    size_methods!(map.raw, Pair<T, ()>);

    /// The elements.
    pub fn iter(&self) -> Iter<'_, T> {
        Iter(self.map.iter())
    }

    /// Removes and yields all elements. Those not taken are dropped with the iterator.
    pub fn drain(&mut self) -> Drain<'_, T> {
        Drain(self.map.drain())
    }

    /// Keeps the elements for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        self.map.retain(|value, ()| keep(value));
    }
}

impl<T: StableHash + Eq> Set<T> {
    capacity_methods!(map.raw, const { key_hasher::<T>() });
    from_iter_in!(T);

    /// Whether the set holds `value`, which may be any borrowed form of a `T`.
    #[inline]
    pub fn contains<Q>(&self, value: &Q) -> bool
    where
        T: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        self.map.contains_key(value)
    }

    /// Like [`contains`](Self::contains), where `hash` is [`stable_hash`](crate::stable_hash) of `value`.
    #[inline]
    pub fn contains_hashed<Q>(&self, hash: u64, value: &Q) -> bool
    where
        T: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        self.map.get_hashed(hash, value).is_some()
    }

    /// The element that equals `value`.
    pub fn get<Q>(&self, value: &Q) -> Option<&T>
    where
        T: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        Some(self.map.get_key_value(value)?.0)
    }

    /// Adds `value` unless an equal element is there, and says whether it did.
    #[inline]
    pub fn insert(&mut self, value: T) -> bool {
        self.map.insert(value, ()).is_none()
    }

    /// Adds `value`, and returns the equal element that was there.
    pub fn replace(&mut self, value: T) -> Option<T> {
        let old = self.take(&value);
        self.insert(value);
        old
    }

    /// Drops the element that equals `value`, and says whether there was one.
    pub fn remove<Q>(&mut self, value: &Q) -> bool
    where
        T: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        self.map.remove(value).is_some()
    }

    /// Removes the element that equals `value`.
    pub fn take<Q>(&mut self, value: &Q) -> Option<T>
    where
        T: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        Some(self.map.remove_entry(value)?.0)
    }

    /// The elements that are not in `other`.
    pub fn difference<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a T> + Clone {
        self.iter().filter(|&value| !other.contains(value))
    }

    /// The elements that are in both sets.
    pub fn intersection<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a T> + Clone {
        let (small, large) = if self.len() <= other.len() { (self, other) } else { (other, self) };
        small.iter().filter(|&value| large.contains(value))
    }

    /// The elements that are in either set, each once.
    pub fn union<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a T> + Clone {
        self.iter().chain(other.difference(self))
    }

    /// The elements that are in exactly one of the sets.
    pub fn symmetric_difference<'a>(
        &'a self,
        other: &'a Self,
    ) -> impl Iterator<Item = &'a T> + Clone {
        self.difference(other).chain(other.difference(self))
    }

    /// Whether no element is in both sets.
    pub fn is_disjoint(&self, other: &Self) -> bool {
        self.intersection(other).next().is_none()
    }

    /// Whether every element is in `other`.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.len() <= other.len() && self.difference(other).next().is_none()
    }

    /// Whether every element of `other` is in this set.
    pub fn is_superset(&self, other: &Self) -> bool {
        other.is_subset(self)
    }
}
