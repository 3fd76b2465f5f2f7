//! The edges of the graph, and the evidence for each.

use crate::allocators::blocks::{Node, filled};

/// Stands for no node, and for no place.
pub(crate) const NONE: Node = Node::MAX;

/// What the evidence for an edge is, from the best to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum EdgeKind {
    /// A layout that `owns` memory has its text, items or object in the block.
    Owned,
    /// A layout that owns nothing has a child in the block.
    Shown,
    /// A pointer or reference to the object that fills the block.
    Pointer,
    /// A pointer to a part of the block, or to no known type.
    Interior,
    /// A layout that only reports on the block, as a weak pointer does.
    Observer,
    /// A word that only looks like a pointer.
    Guess,
}

impl EdgeKind {
    pub(crate) const ALL: [Self; 6] =
        [Self::Owned, Self::Shown, Self::Pointer, Self::Interior, Self::Observer, Self::Guess];

    /// Edges of equal standing share a block. One with a higher number only borrows it.
    #[inline]
    pub(crate) fn standing(self) -> u8 {
        match self {
            Self::Owned => 0,
            Self::Shown | Self::Pointer | Self::Interior => 1,
            Self::Observer => 2,
            Self::Guess => 3,
        }
    }
}

/// An edge that is not in the spanning tree. They sort by target, and then by source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ExtraEdge {
    pub(crate) to: Node,
    pub(crate) from: Node,
    pub(crate) kind: EdgeKind,
}

/// The bits of an entry in [`Graph::kinds`] that hold the kind.
const KIND: u8 = 7;
/// More than one value in the parent leads to the node.
const REPEATED: u8 = 8;

/// A graph as a spanning tree and its other edges, which in a heap are few.
///
/// Its nodes are the blocks, then the roots, then one top node above the roots.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Graph {
    /// [`NONE`] for the top and for what cannot be reached.
    pub(crate) parent: Vec<Node>,
    /// The kind of the edge from each node's parent. Most are zero, and so take no memory.
    kinds: Vec<u8>,
    /// Sorted once the graph is finished. It has no two edges between the same nodes.
    pub(crate) extra: Vec<ExtraEdge>,
}

/// A number for each edge that leaves a node.
pub(crate) struct Successors {
    ends: Vec<u32>,
    labels: Vec<u32>,
}

impl Successors {
    pub(crate) fn of(&self, node: Node) -> &[u32] {
        let start = node.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.labels[start as usize..self.ends[node as usize] as usize]
    }
}

impl Graph {
    /// A graph of this many nodes, and no edges.
    pub(crate) fn new(nodes: usize) -> Self {
        Self { parent: filled(NONE, nodes), kinds: vec![0; nodes], extra: Vec::new() }
    }

    pub(crate) fn top(&self) -> Node {
        self.parent.len() as Node - 1
    }

    /// Makes this the edge by which the spanning tree reaches `to`.
    #[inline(always)]
    pub(crate) fn set_parent(&mut self, from: Node, to: Node, kind: EdgeKind) {
        self.parent[to as usize] = from;
        if kind != EdgeKind::Owned {
            self.kinds[to as usize] = kind as u8;
        }
    }

    /// Adds an edge to a node that has its parent.
    #[inline]
    pub(crate) fn add(&mut self, from: Node, to: Node, kind: EdgeKind) {
        if self.parent[to as usize] == from {
            let old = self.kind(to);
            match kind.standing().cmp(&old.standing()) {
                std::cmp::Ordering::Less => self.kinds[to as usize] = kind as u8,
                std::cmp::Ordering::Equal => {
                    self.kinds[to as usize] = kind.min(old) as u8 | REPEATED;
                }
                std::cmp::Ordering::Greater => {}
            }
            return;
        }
        if let Some(last) = self.extra.last_mut().filter(|it| (it.to, it.from) == (to, from)) {
            return last.kind = last.kind.min(kind);
        }
        // Duplicates go as the list grows, so that many pointers between few blocks take little memory.
        if self.extra.len() == self.extra.capacity() && self.extra.len() > 1 << 20 {
            self.sort_extra();
            self.extra.reserve(self.extra.len() / 2);
        }
        self.extra.push(ExtraEdge { to, from, kind });
    }

    fn sort_extra(&mut self) {
        use rayon::slice::ParallelSliceMut;
        self.extra.par_sort_unstable_by_key(|it| u64::from(it.to) << 32 | u64::from(it.from));
        self.extra.dedup_by(|later, earlier| {
            let is_same = (later.to, later.from) == (earlier.to, earlier.from);
            earlier.kind = if is_same { earlier.kind.min(later.kind) } else { earlier.kind };
            is_same
        });
    }

    /// Adds this many roots and the top node, and sorts the edges.
    pub(crate) fn finish(&mut self, roots: usize) {
        let top = self.parent.len() + roots;
        self.parent.reserve_exact(roots + 1);
        self.parent.resize(top, top as Node);
        self.parent.push(NONE);
        self.sort_extra();
        self.extra.shrink_to_fit();
    }

    /// Puts the edge at this position of `extra` into the spanning tree, in place of the one there.
    /// Call [`Self::drop_borrows`] afterwards.
    pub(crate) fn swap_with_parent(&mut self, at: usize) {
        let ExtraEdge { to, from, kind } = self.extra[at];
        self.extra[at] = ExtraEdge { to, from: self.parent[to as usize], kind: self.kind(to) };
        (self.parent[to as usize], self.kinds[to as usize]) = (from, kind as u8 | REPEATED);
    }

    /// Drops the edges that have a worse standing than the one from their target's parent.
    pub(crate) fn drop_borrows(&mut self) {
        let mut extra = std::mem::take(&mut self.extra);
        extra.retain(|edge| edge.kind.standing() <= self.kind(edge.to).standing());
        extra.chunk_by_mut(|a, b| a.to == b.to).for_each(<[_]>::sort_unstable);
        extra.shrink_to_fit();
        self.extra = extra;
    }

    /// The kind of the edge from a node's parent.
    #[inline]
    pub(crate) fn kind(&self, node: Node) -> EdgeKind {
        EdgeKind::ALL[usize::from(self.kinds.get(node as usize).map_or(0, |bits| bits & KIND))]
    }

    /// Whether `from` may hold more than one value that leads to `to`.
    pub(crate) fn may_repeat(&self, from: Node, to: Node) -> bool {
        self.parent[to as usize] != from || self.kinds[to as usize] & REPEATED != 0
    }

    /// The edges to a node, other than the one from its parent.
    #[inline]
    pub(crate) fn extra_to(&self, to: Node) -> &[ExtraEdge] {
        let rest = &self.extra[self.extra.partition_point(|edge| edge.to < to)..];
        // Most nodes have few, so the search for their end starts nearby.
        let mut bound = 1;
        while rest.get(bound - 1).is_some_and(|edge| edge.to == to) {
            bound *= 2;
        }
        &rest[..rest[..bound.min(rest.len())].partition_point(|edge| edge.to == to)]
    }

    /// The sources of all the edges to a node that can be reached.
    pub(crate) fn predecessors(&self, to: Node) -> impl Iterator<Item = Node> {
        let others = self.extra_to(to).iter().map(|edge| edge.from);
        std::iter::once(self.parent[to as usize]).chain(others)
    }

    pub(crate) fn has_edge(&self, from: Node, to: Node) -> bool {
        self.parent[to as usize] == from
            || self.extra.binary_search_by_key(&(to, from), |it| (it.to, it.from)).is_ok()
    }

    /// Lists the edges by their source. One of the tree is labelled with its target, and any other
    /// with what `label` gives for its position in `extra`.
    pub(crate) fn successors(&self, label: impl Fn(usize) -> u32) -> Successors {
        let tree = || (0..).zip(self.parent.iter().copied()).filter(|edge| edge.1 != NONE);
        let others = || self.extra.iter().enumerate().map(|(at, edge)| (label(at), edge.from));
        let mut ends = vec![0u32; self.parent.len()];
        tree().chain(others()).for_each(|(_, from)| ends[from as usize] += 1);
        let mut total = 0;
        ends.iter_mut().for_each(|count| total += std::mem::replace(count, total));
        let mut labels = vec![0; total as usize];
        tree().chain(others()).for_each(|(label, from)| {
            labels[ends[from as usize] as usize] = label;
            ends[from as usize] += 1;
        });
        Successors { ends, labels }
    }
}
