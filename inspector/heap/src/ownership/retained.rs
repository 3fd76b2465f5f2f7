//! What any one value retains, whether or not it is a row of a table.

use super::parts::Targets;
use super::tree::Place;
use crate::allocators::blocks::Node;
use crate::graph::contents::Form;
use crate::graph::traversal::for_each_word;
use crate::{Heap, Progress, Usage};
use rookscope_values::Value;
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// Measures values. It is faster if those in one holder come together.
pub(crate) struct Measurer<'h> {
    heap: &'h Heap,
    targets: Targets<'h>,
    /// For one holder and each block that several of its values lead to, the span of the pointers.
    repeats: Option<(Node, FxHashMap<Node, Range<u64>>)>,
}

impl Heap {
    /// What would be unreachable without a value. If it is the object of a block, that block counts.
    pub fn retained_by(&self, value: &Value) -> Usage {
        let Some(holder) = value.address().and_then(|address| self.holder_at(address)) else {
            return Usage::default();
        };
        let progress = Progress::default();
        let tops = Measurer::new(self, &progress).subtrees(value, holder);
        tops.into_iter().map(|top| self.retained_at(top)).sum()
    }

    /// Whether a value is the object that a block was allocated for, or all of its bytes.
    pub(crate) fn is_whole_block(&self, value: &Value, holder: Node) -> bool {
        if !self.is_block(holder) {
            return false;
        }
        let (symbols, value) = (self.inspector.symbols(), self.inspector.resolve(value));
        match self.object_in(holder) {
            Some(object) => {
                object.address() == value.address()
                    && symbols.is_same(symbols.strip(object.ty), symbols.strip(value.ty))
            }
            None => {
                self.content(holder).is_none_or(|content| content.form != Form::Items)
                    && self.bytes_of_value(&value) == self.bytes_of_node(holder)
            }
        }
    }

    /// For each edge between two children of one node of the dominator tree, or from below the one to
    /// the other, the places of those children. It is sorted.
    fn sibling_edges(&self) -> &[(Place, Place)] {
        let (tree, graph) = (self.tree(), self.ranked());
        tree.sibling_edges.get_or_init(|| {
            let mut edges = Vec::new();
            for same in graph.extra.chunk_by(|a, b| a.to == b.to) {
                let (to, parent) = (same[0].to, graph.parent[same[0].to as usize]);
                let sources = same.iter().map(|edge| edge.from).chain([parent]);
                edges.extend(sources.filter_map(|from| tree.place(from).zip(tree.place(to))));
            }
            edges.sort_unstable();
            // The dominators of the latest source, from the top down.
            let (mut above, mut next) = (Vec::<Place>::new(), 0);
            edges.retain_mut(|(from, to)| {
                while next <= *from {
                    while above.pop_if(|it| !tree.range(*it).contains(&next)).is_some() {}
                    above.push(next);
                    next += 1;
                }
                let common = above.partition_point(|&it| it != *to && tree.range(it).contains(to));
                above.get(common).is_some_and(|&sibling| {
                    *from = sibling;
                    sibling != *to
                })
            });
            edges.sort_unstable();
            edges.dedup();
            edges
        })
    }
}

impl<'h> Measurer<'h> {
    pub(crate) fn new(heap: &'h Heap, progress: &'h Progress) -> Self {
        Self { heap, targets: Targets::new(heap, progress), repeats: None }
    }

    /// The subtrees of the dominator tree that a value in `holder` retains.
    pub(crate) fn subtrees(&mut self, value: &Value, holder: Node) -> Vec<Place> {
        match self.heap.is_whole_block(value, holder) {
            true => Vec::from_iter(self.heap.tree().place(holder)),
            false => self.subtrees_below(value, holder),
        }
    }

    /// As [`Self::subtrees`], for a value that does not have its holder to itself.
    pub(crate) fn subtrees_below(&mut self, value: &Value, holder: Node) -> Vec<Place> {
        let (tree, graph) = (self.heap.tree(), self.heap.ranked());
        let Some(place) = tree.place(holder) else { return Vec::new() };
        let below = place + 1..tree.range(place).end;
        self.targets.forget();
        let mut direct = self.targets.of(value, holder).to_vec();
        direct.retain(|&to| {
            tree.place(to).is_some_and(|place| below.contains(&place))
                && !(graph.may_repeat(holder, to) && self.is_held_beside(value, holder, to))
        });
        let mut dying: Vec<_> = direct.iter().filter_map(|&to| tree.place(to)).collect();
        dying.sort_unstable();
        dying.dedup();
        if graph.extra.is_empty() { dying } else { self.with_siblings(dying, holder) }
    }

    /// Adds the children of `holder` that only `direct` lead to, and removes those that others do.
    fn with_siblings(&self, direct: Vec<Place>, holder: Node) -> Vec<Place> {
        let (tree, graph, edges) =
            (self.heap.tree(), self.heap.ranked(), self.heap.sibling_edges());
        let after = |from: Place| {
            let rest = &edges[edges.partition_point(|edge| edge.0 < from)..];
            rest.iter().take_while(move |edge| edge.0 == from).map(|edge| edge.1)
        };
        let (mut seen, mut all, mut at) = (FxHashSet::from_iter(direct.clone()), direct, 0);
        while let Some(&from) = all.get(at) {
            let is_new = |&to: &Place| !graph.has_edge(holder, tree.node(to)) && seen.insert(to);
            all.extend(after(from).filter(is_new));
            at += 1;
        }
        all.sort_unstable();
        let is_held = |&place: &Place| {
            let mut sources = graph.predecessors(tree.node(place));
            sources.any(|from| from != holder && tree.top_of(&all, from).is_none())
        };
        let mut alive: Vec<_> = all.iter().copied().filter(is_held).collect();
        while let Some(place) = alive.pop() {
            if seen.remove(&place) {
                alive.extend(after(place));
            }
        }
        all.retain(|place| seen.contains(place));
        all
    }

    /// Whether `holder` has a pointer to `block` outside `value`.
    fn is_held_beside(&mut self, value: &Value, holder: Node, block: Node) -> bool {
        let heap = self.heap;
        let (Some(own), Some(whole)) = (heap.bytes_of_value(value), heap.bytes_of_node(holder))
        else {
            return false;
        };
        self.repeats.take_if(|(known, _)| *known != holder);
        let (_, spans) = self.repeats.get_or_insert_with(|| {
            let mut spans = FxHashMap::<Node, Range<u64>>::default();
            for_each_word(&**heap.inspector.target(), &heap.inventory.blocks, whole, |at, to| {
                if heap.ranked().may_repeat(holder, to) {
                    spans.entry(to).or_insert(at..at).end = at + 1;
                }
            });
            (holder, spans)
        });
        spans.get(&block).is_some_and(|span| span.start < own.start || span.end > own.end)
    }
}
