use super::Pair;
use rookscope_core::{Array, Reflect};
use std::ops::{Bound, RangeBounds};
use std::{fmt, iter, mem};

/// An ordered map whose nodes are whole cache lines, each with up to `N` keys. One line holds five
/// 8-byte keys, which is the default, or seven 4-byte keys. Values lie apart, in one array.
#[derive(Clone, Reflect)]
#[repr(C)]
#[reflect(check = Self::is_a_tree)]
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

#[derive(Clone, Copy, Reflect)]
#[repr(C, align(64))]
struct Node<K, const N: usize> {
    /// In an inner node, key `i` divides child `i` from the one before; key 0 means nothing.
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
}

impl<K: Copy + Ord, const N: usize> Node<K, N> {
    fn empty(filler: K) -> Self {
        Node { keys: [filler; N], links: [NONE; N], next: NONE }
    }

    /// How many keys from `first` on pass `test`. Counting all avoids branches that mispredict.
    #[inline]
    fn count(&self, first: usize, test: impl Fn(&K) -> bool) -> usize {
        (first..N).filter(|&i| (self.links[i] != NONE) & test(&self.keys[i])).count()
    }

    #[inline]
    fn child_for(&self, key: &K) -> usize {
        self.count(1, |divider| divider <= key)
    }

    /// Where `key` is in a leaf, or where it would go.
    #[inline]
    fn slot_for(&self, key: &K) -> Result<usize, usize> {
        let slot = self.count(0, |other| other < key);
        if slot < N && self.links[slot] != NONE && self.keys[slot] == *key {
            Ok(slot)
        } else {
            Err(slot)
        }
    }

    fn insert(&mut self, slot: usize, (key, link): (K, u32)) {
        self.keys.copy_within(slot..N - 1, slot + 1);
        self.links.copy_within(slot..N - 1, slot + 1);
        (self.keys[slot], self.links[slot]) = (key, link);
    }

    fn remove(&mut self, slot: usize) -> (K, u32) {
        let removed = (self.keys[slot], self.links[slot]);
        self.keys.copy_within(slot + 1.., slot);
        self.links.copy_within(slot + 1.., slot);
        self.links[N - 1] = NONE;
        removed
    }

    /// Moves entries between this node and the next, until this one has `len`.
    fn trade(&mut self, right: &mut Self, len: usize) {
        while self.len() > len {
            right.insert(0, self.remove(self.len() - 1));
        }
        while self.len() < len {
            self.insert(self.len(), right.remove(0));
        }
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

    /// The pairs, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.pairs_from(0, 0)
    }

    fn pairs_from(&self, leaf: u32, slot: usize) -> impl Iterator<Item = (&K, &V)> {
        let leaves = iter::successors(self.nodes.get(leaf as usize), |leaf| {
            self.nodes.get(leaf.next as usize)
        });
        let links = leaves.flat_map(|leaf| &leaf.links[..leaf.len()]).skip(slot);
        links.map(|&link| &self.pairs[link as usize]).map(|pair| (&pair.key, &pair.value))
    }

    /// Whether every link leads somewhere, and every walk ends.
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
        let chain = iter::successors(Some(0), |&leaf| {
            Some(self.nodes.get(leaf as usize)?.next).filter(|&next| next != NONE)
        });
        let mut pairs = level.iter().filter_map(links).flatten();
        chain.eq(level.iter().copied())
            && level.iter().all(|leaf| links(leaf).is_some())
            && pairs.clone().count() == self.pairs.len()
            && pairs.all(|&pair| (pair as usize) < self.pairs.len())
    }
}

impl<K: Copy + Ord, V, const N: usize> BTree<K, V, N> {
    #[inline]
    fn leaf_for(&self, key: &K) -> usize {
        let nodes = &*self.nodes;
        (0..self.height).fold(self.root as usize, |node, _| {
            nodes[node].links[nodes[node].child_for(key)] as usize
        })
    }

    #[inline]
    fn position(&self, key: &K) -> Option<usize> {
        let leaf = self.nodes.get(self.leaf_for(key))?;
        Some(leaf.links[leaf.slot_for(key).ok()?] as usize)
    }

    /// The value for `key`.
    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        Some(&self.pairs.get(self.position(key)?)?.value)
    }

    /// The value for `key`, for writing.
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        let position = self.position(key)?;
        Some(&mut self.pairs.get_mut(position)?.value)
    }

    /// The pairs whose keys are in `range`, in order.
    pub fn range(&self, range: impl RangeBounds<K>) -> impl Iterator<Item = (&K, &V)> {
        let (leaf, slot) = match range.start_bound() {
            Bound::Included(start) | Bound::Excluded(start) if !self.nodes.is_empty() => {
                let leaf = self.leaf_for(start);
                (
                    leaf,
                    self.nodes[leaf]
                        .count(0, |key| !(range.start_bound(), Bound::Unbounded).contains(key)),
                )
            }
            _ => (0, 0),
        };
        self.pairs_from(leaf as u32, slot).take_while(move |(key, _)| range.contains(key))
    }

    /// Sets the value for `key`, and returns the one that was there.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        if let Some(old) = self.get_mut(&key) {
            return Some(mem::replace(old, value));
        }
        // Room for a split at every level, so that running out of memory changes nothing.
        self.nodes.reserve(self.height as usize + 2);
        self.pairs.push(Pair { key, value });
        if self.nodes.is_empty() {
            self.nodes.push(Node::empty(key));
        }
        if let Some(split) = self.insert_below(self.root as usize, self.height, key) {
            let mut root = Node::empty(key);
            root.links[0] = self.root;
            root.insert(1, split);
            self.root = self.add_node(root);
            self.height += 1;
        }
        None
    }

    /// Links the last pair. If the node splits, returns the new one's first key and index.
    fn insert_below(&mut self, index: usize, height: u32, key: K) -> Option<(K, u32)> {
        let mut node = self.nodes[index];
        let (slot, entry) = if height == 0 {
            (node.count(0, |other| *other < key), (key, self.pairs.len() as u32 - 1))
        } else {
            let child = node.child_for(&key);
            (child + 1, self.insert_below(node.links[child] as usize, height - 1, key)?)
        };
        if node.len() < N {
            self.nodes[index].insert(slot, entry);
            return None;
        }
        let (mut right, half) = (Node { next: node.next, ..Node::empty(key) }, N / 2);
        node.trade(&mut right, half);
        if slot <= half {
            node.insert(slot, entry)
        } else {
            right.insert(slot - half, entry)
        }
        node.next = self.add_node(right);
        self.nodes[index] = node;
        Some((right.keys[0], node.next))
    }

    /// Removes the value for `key`.
    pub fn remove(&mut self, key: &K) -> Option<V> {
        let position = self.position(key)?;
        let moved = self.pairs.last()?.key;
        let leaf = self.leaf_for(&moved);
        let slot = self.nodes[leaf].slot_for(&moved).ok()?;
        self.nodes[leaf].links[slot] = position as u32;

        self.remove_below(self.root as usize, self.height, key);
        let root = self.nodes[self.root as usize];
        if self.height > 0 && root.len() == 1 {
            self.free_node(self.root);
            (self.root, self.height) = (root.links[0], self.height - 1);
        }
        Some(self.pairs.swap_remove(position).value)
    }

    fn remove_below(&mut self, index: usize, height: u32, key: &K) {
        let mut node = self.nodes[index];
        if height == 0 {
            self.nodes[index].remove(node.count(0, |other| other < key));
            return;
        }
        let child = node.child_for(key);
        self.remove_below(node.links[child] as usize, height - 1, key);
        if self.nodes[node.links[child] as usize].len() >= N / 2 {
            return;
        }
        // The child is too small: merge it with a neighbour, or share evenly with it.
        let divider = child.max(1);
        let (left_index, right_index) = (node.links[divider - 1], node.links[divider]);
        let (mut left, mut right) =
            (self.nodes[left_index as usize], self.nodes[right_index as usize]);
        if height > 1 {
            right.keys[0] = node.keys[divider];
        }
        let total = left.len() + right.len();
        left.trade(&mut right, if total <= N { total } else { total / 2 });
        self.nodes[right_index as usize] = right;
        node.keys[divider] = right.keys[0];
        if total <= N {
            left.next = right.next;
            node.remove(divider);
            self.free_node(right_index);
        }
        (self.nodes[left_index as usize], self.nodes[index]) = (left, node);
    }

    fn add_node(&mut self, node: Node<K, N>) -> u32 {
        let Some(free) = self.nodes.get_mut(self.free as usize) else {
            self.nodes.push(node);
            return self.nodes.len() as u32 - 1;
        };
        mem::replace(&mut self.free, mem::replace(free, node).next)
    }

    fn free_node(&mut self, index: u32) {
        self.nodes[index as usize].next = mem::replace(&mut self.free, index);
    }
}

impl<K, V, const N: usize> Default for BTree<K, V, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: Copy + Ord, V, const N: usize> FromIterator<(K, V)> for BTree<K, V, N> {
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
