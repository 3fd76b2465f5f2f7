//! The dominator tree, laid out so that each node is followed by all that it retains.

use super::dominators::Dominators;
use crate::allocators::blocks::Node;
use crate::graph::edges::NONE;
use crate::{Heap, Usage};
use std::ops::Range;
use std::sync::OnceLock;

/// A position in the tree's order. The top node has place 0.
pub(crate) type Place = u32;

/// A running total is kept at every so many places, so that any range is summed in constant time.
const TOTAL_EVERY: usize = 16;

pub(crate) struct Tree {
    nodes: Vec<Node>,
    /// For each node, its place; [`NONE`] if it is not reached.
    places: Vec<Place>,
    /// For each place, the end of what the node there retains.
    ends: Vec<Place>,
    /// The bytes before every [`TOTAL_EVERY`]th place.
    totals: Vec<u64>,
    /// The places of the nodes that only the top dominates: the roots, and what they share.
    pub(crate) highest: Vec<Place>,
    /// See [`Heap::sibling_edges`].
    pub(super) sibling_edges: OnceLock<Vec<(Place, Place)>>,
}

impl Tree {
    fn new(Dominators { order, above }: Dominators, heap: &Heap) -> Self {
        let mut sizes = vec![1u32; order.len()];
        (1..order.len()).rev().for_each(|at| sizes[above[at] as usize] += sizes[at]);
        let mut places = vec![NONE; heap.graph.edges.parent.len()];
        // Once a node has its place, its entry in `sizes` becomes the place of its next child.
        let mut ends = vec![order.len() as u32; order.len()];
        let mut highest = Vec::new();
        (places[order[0] as usize], sizes[0]) = (0, 1);
        for at in 1..order.len() {
            let (place, size) = (sizes[above[at] as usize], sizes[at]);
            sizes[above[at] as usize] += size;
            (places[order[at] as usize], ends[place as usize], sizes[at]) =
                (place, place + size, place + 1);
            highest.extend((above[at] == 0).then_some(place));
        }
        let mut nodes = above;
        order.into_iter().for_each(|node| nodes[places[node as usize] as usize] = node);
        highest.sort_unstable();
        let mut totals = vec![0u64];
        for chunk in nodes.chunks_exact(TOTAL_EVERY) {
            totals.push(totals[totals.len() - 1].wrapping_add(heap.bytes_of(chunk)));
        }
        Self { nodes, places, ends, totals, highest, sibling_edges: OnceLock::new() }
    }

    pub(crate) fn node(&self, place: Place) -> Node {
        self.nodes[place as usize]
    }

    pub(crate) fn place(&self, node: Node) -> Option<Place> {
        self.places.get(node as usize).copied().filter(|&place| place != NONE)
    }

    /// A place, and those of all that the node there retains.
    pub(crate) fn range(&self, place: Place) -> Range<Place> {
        place..self.ends[place as usize]
    }

    /// Of `tops`, which are in order and do not overlap, the position of the one that retains `node`.
    #[inline]
    pub(crate) fn top_of(&self, tops: &[Place], node: Node) -> Option<usize> {
        let place = self.place(node)?;
        let at = tops.partition_point(|&top| top <= place).checked_sub(1)?;
        (place < self.ends[tops[at] as usize]).then_some(at)
    }
}

impl Heap {
    pub(crate) fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| {
            let graph = self.ranked();
            Tree::new(graph.dominators(graph.top()), self)
        })
    }

    fn bytes_of(&self, nodes: &[Node]) -> u64 {
        let blocks = nodes.iter().filter_map(|&node| self.inventory.blocks.get(node as usize));
        blocks.fold(0, |sum, block| sum.wrapping_add(block.size()))
    }

    /// What the root or block at a place retains, itself included.
    pub(crate) fn retained_at(&self, place: Place) -> Usage {
        let tree = self.tree();
        let before = |end: usize| {
            let rest = &tree.nodes[end - end % TOTAL_EVERY..end];
            tree.totals[end / TOTAL_EVERY].wrapping_add(self.bytes_of(rest))
        };
        let (start, end) = (place as usize, tree.ends[place as usize] as usize);
        let bytes = match end - start {
            ..=TOTAL_EVERY => self.bytes_of(&tree.nodes[start..end]),
            _ => before(end).wrapping_sub(before(start)),
        };
        let blocks = end - start - usize::from(!self.is_block(tree.node(place)));
        Usage { blocks: blocks as i64, ..Usage::block(bytes) }
    }

    /// What a root or block retains. For a block that is not reached, that is only itself.
    pub(crate) fn retained(&self, node: Node) -> Usage {
        self.tree().place(node).map_or(self.usage(node), |place| self.retained_at(place))
    }

    /// The root that alone retains a block.
    pub(crate) fn owner_of(&self, block: Node) -> Option<Node> {
        let tree = self.tree();
        let top = tree.node(tree.highest[tree.top_of(&tree.highest, block)?]);
        (!self.is_block(top)).then_some(top)
    }
}
