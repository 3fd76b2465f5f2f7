//! Iteration. Forwards it follows the list of leaves. That has no links back, so backwards it keeps
//! the path from the root.

use super::{BTree, NONE, Node, Pair};
use std::ops::{Bound, RangeBounds};

/// An inner node has two children at least, and there are fewer than 2³² nodes.
const MAX_HEIGHT: usize = 32;

/// A slot of a node.
#[derive(Clone, Copy, Default, PartialEq)]
struct Place {
    node: u32,
    slot: u32,
}

struct Iter<'a, K, V, const N: usize> {
    tree: &'a BTree<K, V, N>,
    /// The first and the last pair that are left, by their places in leaves; `None` once none is.
    ends: Option<(Place, Place)>,
    /// The inner nodes above the last pair, each with the slot that leads to it, from the root down.
    path: [Place; MAX_HEIGHT],
}

impl<K, V, const N: usize> BTree<K, V, N> {
    /// The pairs, in order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &V)> {
        Iter::new(self, Place::default(), |_| true)
    }

    /// The pairs whose keys are in `range`, in order.
    pub fn range(&self, range: impl RangeBounds<K>) -> impl DoubleEndedIterator<Item = (&K, &V)>
    where
        K: Ord,
    {
        let mut first = Place::default();
        if let Bound::Included(start) | Bound::Excluded(start) = range.start_bound()
            && !self.is_empty()
        {
            let leaf = self.leaf_for(start);
            let is_before = |key: &K| !(range.start_bound(), Bound::Unbounded).contains(key);
            first = Place { node: leaf as u32, slot: self.nodes[leaf].count(0, is_before) as u32 };
        }
        Iter::new(self, first, |key| (Bound::Unbounded, range.end_bound()).contains(key))
    }
}

impl<'a, K, V, const N: usize> Iter<'a, K, V, N> {
    /// From the first pair at or after `first`, up to the last whose key is `before_end`.
    fn new(tree: &'a BTree<K, V, N>, first: Place, before_end: impl Fn(&K) -> bool) -> Self {
        let mut iter = Iter { tree, ends: None, path: [Place::default(); MAX_HEIGHT] };
        if let Some(first) = iter.at_or_after(first).filter(|&first| before_end(iter.pair(first).0))
        {
            let end = iter.descend(tree.root, 0, &before_end);
            iter.ends = Some(first).zip(iter.before(end));
        }
        iter
    }

    fn node(&self, index: u32) -> &'a Node<K, N> {
        &self.tree.nodes[index as usize]
    }

    fn pair(&self, place: Place) -> (&'a K, &'a V) {
        let position = self.node(place.node).links[place.slot as usize];
        let Pair { key, value } = &self.tree.pairs[position as usize];
        (key, value)
    }

    /// The first used slot from `place` on.
    fn at_or_after(&self, mut place: Place) -> Option<Place> {
        loop {
            let leaf = self.tree.nodes.get(place.node as usize)?;
            if leaf.links.get(place.slot as usize).is_some_and(|&link| link != NONE) {
                return Some(place);
            }
            place = Place { node: leaf.next, slot: 0 };
        }
    }

    /// Fills the path from `node` at `level` down, and returns the place just after the last key that
    /// is `before_end`.
    fn descend(&mut self, mut node: u32, level: usize, before_end: impl Fn(&K) -> bool) -> Place {
        for level in level..self.tree.height as usize {
            let slot = self.node(node).count(1, &before_end);
            self.path[level] = Place { node, slot: slot as u32 };
            node = self.node(node).links[slot];
        }
        Place { node, slot: self.node(node).count(0, before_end) as u32 }
    }

    /// The last used slot before `place`, which the path leads to. The path then leads to the result.
    fn before(&mut self, mut place: Place) -> Option<Place> {
        while place.slot == 0 {
            let level =
                self.path[..self.tree.height as usize].iter().rposition(|up| up.slot != 0)?;
            self.path[level].slot -= 1;
            let Place { node, slot } = self.path[level];
            place = self.descend(self.node(node).links[slot as usize], level + 1, |_| true);
        }
        Some(Place { slot: place.slot - 1, ..place })
    }
}

impl<'a, K, V, const N: usize> Iterator for Iter<'a, K, V, N> {
    type Item = (&'a K, &'a V);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (first, last) = self.ends.take()?;
        if first != last {
            self.ends = self.at_or_after(Place { slot: first.slot + 1, ..first }).zip(Some(last));
        }
        Some(self.pair(first))
    }
}

impl<K, V, const N: usize> DoubleEndedIterator for Iter<'_, K, V, N> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        let (first, last) = self.ends.take()?;
        if first != last {
            self.ends = Some(first).zip(self.before(last));
        }
        Some(self.pair(last))
    }
}
