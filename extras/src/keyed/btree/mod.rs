//! [`BTree`] and its entries.

// The tree and its nodes stay in this module, whose path is part of their names in images. `change`
// inserts and removes, `iter` iterates in both directions, and `entry` is the entry API.
mod change;
mod entry;
mod iter;

pub use entry::{Entry, OccupiedEntry, VacantEntry};

use super::Pair;
use rookscope_core::{Array, Reflect};
use std::borrow::Borrow;
use std::fmt;
use std::hint::select_unpredictable;
use std::iter::successors;

/// An ordered map whose nodes are whole cache lines, each with up to `N` keys. One line holds five
/// 8-byte keys, which is the default, or seven 4-byte keys. Values lie apart, in one array.
///
/// The nodes hold clones of the keys, and may keep one after its key is removed. Keys that are cheap to
/// clone suit it best, such as numbers or a `Shared<String>`.
///
/// ```
/// use rookscope_core::String;
///
/// let mut scores = rookscope_extras::BTree::<String, u32>::new();
/// for name in ["orc", "elf", "orc"] {
///     *scores.entry(name.into()).or_default() += 1;
/// }
/// assert_eq!(scores.get_by("elf"), Some(&1));
/// assert_eq!(scores.iter().next_back(), Some((&"orc".into(), &2)));
/// ```
#[derive(Clone, Reflect)]
#[repr(C)]
#[reflect(check = Self::is_a_tree, exact(K))]
pub struct BTree<K, V, const N: usize = 5> {
    /// Node 0 is always the first leaf.
    nodes: Array<Node<K, N>>,
    pairs: Array<Pair<K, V>>,
    root: u32,
    /// The levels above the leaves.
    height: u32,
    /// A list of unused nodes, through `next`.
    free: u32,
}

const NONE: u32 = u32::MAX;

#[derive(Clone, Reflect)]
#[repr(C, align(64))]
struct Node<K, const N: usize> {
    /// In an inner node, key `i` divides child `i` from the one before, and key 0 means nothing. The
    /// keys of unused links mean nothing either.
    keys: [K; N],
    /// Children, or in a leaf the positions of pairs. The unused ones come last, and are `NONE`.
    links: [u32; N],
    /// The next leaf.
    next: u32,
}

impl<K, const N: usize> Node<K, N> {
    #[inline]
    fn len(&self) -> usize {
        self.links.iter().filter(|&&link| link != NONE).count()
    }

    /// How many keys from `first` on pass `test`, which holds for a prefix of them.
    #[inline]
    fn count(&self, first: usize, test: impl Fn(&K) -> bool) -> usize {
        if std::mem::needs_drop::<K>() {
            // Comparing such a key probably follows a pointer, so compare as few as possible.
            return self.keys[first..self.len().max(first)].partition_point(test);
        }
        // Comparing all keys avoids branches that mispredict.
        (first..N).filter(|&i| (self.links[i] != NONE) & test(&self.keys[i])).count()
    }

    /// The slot of the child that `key` belongs in.
    #[inline]
    fn child_slot<Q: Ord + ?Sized>(&self, key: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        self.count(1, |divider| divider.borrow() <= key)
    }

    /// The child that `key` belongs in.
    #[inline]
    fn child<Q: Ord + ?Sized>(&self, key: &Q) -> u32
    where
        K: Borrow<Q>,
    {
        if std::mem::needs_drop::<K>() {
            return self.links[self.child_slot(key)];
        }
        (1..N).fold(self.links[0], |child, i| {
            let link = select_unpredictable(self.links[i] != NONE, self.links[i], child);
            select_unpredictable(self.keys[i].borrow() <= key, link, child)
        })
    }

    /// The position of the pair with `key`, if this leaf has it, or `NONE`.
    #[inline]
    fn pair<Q: Ord + ?Sized>(&self, key: &Q) -> u32
    where
        K: Borrow<Q>,
    {
        if std::mem::needs_drop::<K>() {
            let found = self.keys[..self.len()].binary_search_by(|other| other.borrow().cmp(key));
            return found.map_or(NONE, |slot| self.links[slot]);
        }
        // The first match counts, since an unused slot may repeat a key.
        (0..N).rev().fold(NONE, |found, i| {
            select_unpredictable(self.keys[i].borrow() == key, self.links[i], found)
        })
    }
}

impl<K, V, const N: usize> BTree<K, V, N> {
    /// An empty map. It does not allocate.
    pub const fn new() -> Self {
        const { assert!(N >= 4, "a node holds four keys at least") };
        BTree { nodes: Array::new(), pairs: Array::new(), root: 0, height: 0, free: NONE }
    }

    /// The number of pairs.
    pub fn len(&self) -> usize {
        self.pairs.len()
    }

    /// Whether there are no pairs.
    pub fn is_empty(&self) -> bool {
        self.pairs.is_empty()
    }

    /// Whether every link leads somewhere, and every list ends.
    fn is_a_tree(&self) -> bool {
        let links =
            |index: &u32| self.nodes.get(*index as usize).map(|node| &node.links[..node.len()]);
        if self.nodes.is_empty() {
            return self.pairs.is_empty() && (self.root, self.height, self.free) == (0, 0, NONE);
        }
        let mut level = vec![self.root];
        for _ in 0..self.height {
            let children = level.iter().map(|index| links(index).filter(|links| links.len() >= 2));
            match children.collect::<Option<Vec<_>>>().map(|children| children.concat()) {
                Some(children) if children.len() <= self.nodes.len() => level = children,
                _ => return false,
            }
        }
        let chain = successors(Some(0), |&leaf| {
            Some(self.nodes.get(leaf as usize)?.next).filter(|&next| next != NONE)
        });
        let mut pairs = level.iter().filter_map(links).flatten();
        chain.eq(level.iter().copied())
            && level.iter().all(|leaf| links(leaf).is_some())
            && pairs.clone().count() == self.pairs.len()
            && pairs.all(|&pair| (pair as usize) < self.pairs.len())
    }
}

impl<K: Ord, V, const N: usize> BTree<K, V, N> {
    /// The leaf that `key` belongs in; 0 if there is none yet.
    #[inline]
    fn leaf_for<Q: Ord + ?Sized>(&self, key: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        let nodes = &*self.nodes;
        (0..self.height).fold(self.root, |node, _| nodes[node as usize].child(key)) as usize
    }

    /// The position in `pairs` of the pair with `key`, or one that is out of range.
    #[inline]
    fn position<Q: Ord + ?Sized>(&self, key: &Q) -> usize
    where
        K: Borrow<Q>,
    {
        self.nodes.get(self.leaf_for(key)).map_or(NONE, |leaf| leaf.pair(key)) as usize
    }

    /// The value for `key`.
    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.get_by(key)
    }

    /// The value for `key`, for writing.
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.get_mut_by(key)
    }

    /// Like [`get`](Self::get), by any borrowed form of a key, such as a `str` for a `String`.
    #[inline]
    pub fn get_by<Q: Ord + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        Some(&self.pairs.get(self.position(key))?.value)
    }

    /// Like [`get_mut`](Self::get_mut), by any borrowed form of a key.
    pub fn get_mut_by<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<&mut V>
    where
        K: Borrow<Q>,
    {
        let position = self.position(key);
        Some(&mut self.pairs.get_mut(position)?.value)
    }
}

impl<K, V, const N: usize> Default for BTree<K, V, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Clone + Ord, V, const N: usize> FromIterator<(K, V)> for BTree<K, V, N> {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut map = Self::new();
        pairs.into_iter().for_each(|(key, value)| drop(map.insert(key, value)));
        map
    }
}

impl<K: fmt::Debug, V: fmt::Debug, const N: usize> fmt::Debug for BTree<K, V, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
