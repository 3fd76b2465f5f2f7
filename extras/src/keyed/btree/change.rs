//! Insertion and removal.

use super::{BTree, Entry, NONE, Node, Pair};
use std::borrow::Borrow;
use std::{array, mem};

impl<K: Clone, const N: usize> Node<K, N> {
    fn empty(filler: &K) -> Self {
        Node { keys: array::from_fn(|_| filler.clone()), links: [NONE; N], next: NONE }
    }

    /// Inserts into a node that is not full.
    fn insert(&mut self, slot: usize, key: K, link: u32) {
        (self.keys[N - 1], self.links[N - 1]) = (key, link);
        for from in (slot..N - 1).rev() {
            self.keys.swap(from, from + 1);
            self.links.swap(from, from + 1);
        }
    }

    /// Removes a link. Its key stays behind, in the unused last slot.
    fn remove(&mut self, slot: usize) {
        self.links[slot] = NONE;
        for to in slot..N - 1 {
            self.keys.swap(to, to + 1);
            self.links.swap(to, to + 1);
        }
    }

    /// Moves links between this node and the next, until this one has `len`.
    fn rebalance(&mut self, right: &mut Self, len: usize) {
        for last in (len..self.len()).rev() {
            let link = mem::replace(&mut self.links[last], NONE);
            right.insert(0, self.keys[last].clone(), link);
        }
        for end in self.len()..len {
            mem::swap(&mut self.keys[end], &mut right.keys[0]);
            self.links[end] = right.links[0];
            right.remove(0);
        }
    }
}

/// A key and a link that are yet to be put in a slot of a node.
struct Pending<K> {
    slot: usize,
    key: K,
    link: u32,
}

impl<K: Clone + Ord, V, const N: usize> BTree<K, V, N> {
    /// Sets the value for `key`, and returns the one that was there. A key that is there is kept.
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.entry(key) {
            Entry::Occupied(mut entry) => Some(entry.insert(value)),
            Entry::Vacant(entry) => {
                entry.insert(value);
                None
            }
        }
    }

    /// Adds a key that is not there.
    pub(super) fn add(&mut self, key: K, value: V) -> &mut V {
        // Room for a split at every level, so that running out of memory changes nothing.
        self.nodes.reserve(self.height as usize + 2);
        self.pairs.reserve(1);
        if self.nodes.is_empty() {
            self.nodes.push(Node::empty(&key));
        }
        if let Some(pending) = self.add_below(self.root, self.height, &key) {
            let (key, link) = self.split(self.root, pending);
            let mut root = Node::empty(&key);
            (root.links[0], root.links[1]) = (self.root, link);
            self.root = self.add_node(root);
            self.height += 1;
        }
        self.pairs.push(Pair { key, value });
        &mut self.pairs.last_mut().expect("a pair was just pushed").value
    }

    /// Links the pair that is about to be pushed. If this node is full, returns what it could not take.
    fn add_below(&mut self, index: u32, height: u32, key: &K) -> Option<Pending<K>> {
        let node = &self.nodes[index as usize];
        let pending = if height == 0 {
            let slot = node.count(0, |other| other < key);
            Pending { slot, key: key.clone(), link: self.pairs.len() as u32 }
        } else {
            let slot = node.child_slot(key);
            let child = node.links[slot];
            let overflow = self.add_below(child, height - 1, key)?;
            let overflow = self.spill_to_neighbour(index, slot, height, overflow)?;
            let (key, link) = self.split(child, overflow);
            Pending { slot: slot + 1, key, link }
        };
        let node = &mut self.nodes[index as usize];
        if node.len() == N {
            return Some(pending);
        }
        node.insert(pending.slot, pending.key, pending.link);
        None
    }

    /// Makes room for `pending` in a full child by moving links to a neighbour, or returns it if both
    /// neighbours are full too. Fuller nodes make a lower tree, and so fewer cache misses.
    fn spill_to_neighbour(
        &mut self,
        parent: u32,
        child_slot: usize,
        height: u32,
        pending: Pending<K>,
    ) -> Option<Pending<K>> {
        let links = &self.nodes[parent as usize].links;
        let has_room = |&slot: &usize| {
            let neighbour = links.get(slot).and_then(|&link| self.nodes.get(link as usize));
            neighbour.is_some_and(|neighbour| neighbour.len() < N)
        };
        let Some(neighbour) =
            [child_slot.wrapping_sub(1), child_slot + 1].into_iter().find(has_room)
        else {
            return Some(pending);
        };
        let divider = child_slot.max(neighbour);
        let [parent, left, right] = self.family(parent, divider, height);
        let before = if neighbour < child_slot { left.len() } else { 0 };
        Self::share(left, right, Pending { slot: before + pending.slot, ..pending });
        parent.keys[divider] = right.keys[0].clone();
        None
    }

    /// Spreads the links of two neighbours evenly, with `pending` among them. Its slot counts from the
    /// start of `left`.
    fn share(
        left: &mut Node<K, N>,
        right: &mut Node<K, N>,
        Pending { slot, key, link }: Pending<K>,
    ) {
        let left_len = (left.len() + right.len()).div_ceil(2);
        if slot < left_len {
            left.rebalance(right, left_len - 1);
            left.insert(slot, key, link);
        } else {
            left.rebalance(right, left_len);
            right.insert(slot - left_len, key, link);
        }
    }

    /// Splits a full node to make room for `pending`. Returns the new node's first key and its index.
    fn split(&mut self, index: u32, pending: Pending<K>) -> (K, u32) {
        let left = &mut self.nodes[index as usize];
        let mut right = Node { next: left.next, ..Node::empty(&pending.key) };
        Self::share(left, &mut right, pending);
        let (key, link) = (right.keys[0].clone(), self.add_node(right));
        self.nodes[index as usize].next = link;
        (key, link)
    }

    /// A node at `height`, and its two children on either side of key `divider`. The right one's first
    /// key is made meaningful, so that links can move between the two.
    fn family(&mut self, parent: u32, divider: usize, height: u32) -> [&mut Node<K, N>; 3] {
        let links = &self.nodes[parent as usize].links;
        let indices = [parent, links[divider - 1], links[divider]].map(|index| index as usize);
        let [parent, left, right] =
            self.nodes.get_disjoint_mut(indices).expect("the nodes form a tree");
        if height > 1 {
            right.keys[0].clone_from(&parent.keys[divider]);
        }
        [parent, left, right]
    }

    /// Removes the value for `key`.
    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.remove_by(key)
    }

    /// Like [`remove`](Self::remove), by any borrowed form of a key.
    pub fn remove_by<Q: Ord + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        let position = self.position(key);
        (position < self.len()).then(|| self.remove_at(position).value)
    }

    /// Removes the pair at `position`, and moves the last pair there.
    pub(super) fn remove_at(&mut self, position: usize) -> Pair<K, V> {
        let last = self.pairs.len() - 1;
        let leaf = self.leaf_for(&self.pairs[last].key);
        let links = self.nodes[leaf].links.iter_mut();
        links.filter(|link| **link == last as u32).for_each(|link| *link = position as u32);

        let pair = self.pairs.swap_remove(position);
        self.remove_below(self.root, self.height, &pair.key);
        let root = &self.nodes[self.root as usize];
        if self.height > 0 && root.len() == 1 {
            let old_root = mem::replace(&mut self.root, root.links[0]);
            self.height -= 1;
            self.free_node(old_root);
        }
        pair
    }

    fn remove_below(&mut self, index: u32, height: u32, key: &K) {
        let node = &mut self.nodes[index as usize];
        if height == 0 {
            return node.remove(node.count(0, |other| other < key));
        }
        let slot = node.child_slot(key);
        let child = node.links[slot];
        self.remove_below(child, height - 1, key);
        if self.nodes[child as usize].len() >= N / 2 {
            return;
        }
        // The child is too small: merge it with a neighbour, or share evenly with it.
        let divider = slot.max(1);
        let [parent, left, right] = self.family(index, divider, height);
        let total = left.len() + right.len();
        if total > N {
            left.rebalance(right, total / 2);
            parent.keys[divider].clone_from(&right.keys[0]);
            return;
        }
        left.rebalance(right, total);
        left.next = right.next;
        let emptied = parent.links[divider];
        parent.remove(divider);
        self.free_node(emptied);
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
