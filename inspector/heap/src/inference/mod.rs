//! The third stage: types for the blocks that no typed path reaches: leaked ones, and those behind a `void*`.
//!
//! A block is recognised by its vtable pointer, or else by its size and contents ([`evidence`]). Its
//! type then says what the blocks that it points to are. This is done when a query first asks for
//! such a type, and never changes which blocks are reached, so a wrong inference invents no leak.

mod evidence;
#[cfg(test)]
mod tests;

use crate::allocators::blocks::Node;
use crate::graph::contents::{Content, Form};
use crate::graph::edges::{EdgeKind, ExtraEdge, NONE};
use crate::graph::traversal::{Edge, Trail, Traversal, Visitor, for_each_word};
use crate::prefetch::prefetch;
use crate::{Heap, Progress};
use evidence::Recogniser;
use rookscope_memory::Window;
use rookscope_values::Value;
use rustc_hash::{FxHashMap, FxHashSet};

/// What was inferred for the leaked blocks, or for the others.
#[derive(Default)]
pub(crate) struct Inferred {
    contents: FxHashMap<Node, Content>,
    /// For a leaked block that has its type from another, the edge from that one.
    parents: FxHashMap<Node, (Node, EdgeKind)>,
    /// The typed edges between leaked blocks, sorted. A block may own itself.
    pub(crate) edges: Vec<ExtraEdge>,
}

impl Heap {
    /// What a block holds, whether that is known or inferred.
    pub(crate) fn content(&self, block: Node) -> Option<Content> {
        let inferred = || self.inferred(self.is_unreached(block)).contents.get(&block).copied();
        self.graph.contents.get(block).or_else(inferred)
    }

    /// The object that a block holds.
    pub(crate) fn object_in(&self, block: Node) -> Option<Value> {
        let content = self.content(block).filter(|it| it.form == Form::Object)?;
        let payload = self.inventory.blocks[block as usize].payload();
        Some(Value::exactly(content.ty, payload + u64::from(content.offset?)))
    }

    /// The source and kind of the edge that names a block. The source is [`NONE`] if there is none.
    pub(crate) fn best_edge_to(&self, block: Node) -> (Node, EdgeKind) {
        match self.ranked().parent[block as usize] {
            NONE => {
                let parent = self.inferred(true).parents.get(&block).copied();
                parent.unwrap_or((NONE, EdgeKind::Guess))
            }
            parent => (parent, self.ranked().kind(block)),
        }
    }

    pub(crate) fn inferred(&self, is_leaked: bool) -> &Inferred {
        self.inferred[usize::from(is_leaked)].get_or_init(|| self.infer(is_leaked))
    }

    /// Iterates over blocks that lie far apart, and fetches the start of each before it is needed.
    fn reading<'a>(&'a self, blocks: &'a [Node]) -> impl Iterator<Item = Node> {
        let window = Window::new(&**self.inspector.target());
        let ahead = |at: usize| blocks.get(at).map(|&it| &self.inventory.blocks[it as usize]);
        blocks.iter().enumerate().map(move |(at, &block)| {
            prefetch(ahead(at + 8));
            let bytes =
                ahead(at + 4).and_then(|it| window.bytes_at(it.payload())).unwrap_or_default();
            bytes.iter().step_by(64).take(4).for_each(|byte| prefetch(Some(byte)));
            block
        })
    }

    fn infer(&self, is_leaked: bool) -> Inferred {
        let progress = Progress::default();
        let spreader = Spreader { heap: self, is_leaked, found: Inferred::default(), edge: None };
        let blocks: Vec<_> = match is_leaked {
            true => self.unreached().filter(|&it| spreader.is_wanted(it)).collect(),
            false => self.all_blocks().filter(|&it| spreader.is_wanted(it)).collect(),
        };
        let mut traversal = Traversal::partial(self.inputs(), spreader, &progress, &self.graph);

        // A block that nothing here points to comes first, since its type says most about the others.
        let (target, mut held) = (&**self.inspector.target(), FxHashSet::default());
        if is_leaked {
            held.extend(self.leaked_pointers().iter().map(|&(_, to)| to));
        }
        for &block in blocks.iter().filter(|_| !is_leaked) {
            let bytes = self.bytes_of_node(block).unwrap_or_default();
            for_each_word(target, &self.inventory.blocks, bytes, |_, to| {
                held.extend(Some(to).filter(|&to| to != block && traversal.visitor.is_wanted(to)));
            });
        }
        let (mut ordered, others): (Vec<_>, Vec<_>) =
            blocks.iter().partition(|it| !held.contains(it));
        ordered.extend(others);
        let mut recogniser = Recogniser::new(self);
        for by_vtable in [true, false] {
            for block in self.reading(&ordered) {
                if traversal.visitor.found.contents.contains_key(&block) {
                    continue;
                }
                let payload = self.inventory.blocks[block as usize].payload();
                let object = match by_vtable {
                    true => self.inputs().object_by_vtable(block),
                    false => recogniser.record_in(block).map(|ty| Value::exactly(ty, payload)),
                };
                if let Some(object) = object {
                    let content = self.inputs().content_around(block, &object);
                    traversal.visitor.found.contents.insert(block, content);
                    traversal.visit(&object, block, &Trail::default());
                }
            }
        }
        let mut found = traversal.visitor.found;
        for block in self.reading(&blocks) {
            if !found.contents.contains_key(&block) {
                found.contents.extend(recogniser.text_in(block).map(|text| (block, text)));
            }
        }
        found.contents.values_mut().for_each(|content| content.is_inferred = true);
        found.edges.sort_unstable_by_key(|edge| (edge.from, edge.to, edge.kind));
        found.edges.dedup_by_key(|edge| (edge.from, edge.to));
        found
    }
}

/// Takes the types of recognised objects on to the blocks that they lead to.
struct Spreader<'h> {
    heap: &'h Heap,
    is_leaked: bool,
    found: Inferred,
    /// The edge that was met last.
    edge: Option<ExtraEdge>,
}

impl Spreader<'_> {
    fn is_wanted(&self, block: Node) -> bool {
        self.heap.graph.contents.get(block).is_none()
            && self.heap.is_unreached(block) == self.is_leaked
    }
}

impl<'h> Visitor<'h> for Spreader<'h> {
    const FAST_PATH: bool = true;
    const PARTIAL: bool = true;

    fn edge(&mut self, Edge { from, to, by, .. }: Edge) {
        self.edge = Some(ExtraEdge { to, from, kind: by });
        if self.is_leaked && by < EdgeKind::Observer && self.is_wanted(to) {
            self.found.edges.extend(self.edge);
        }
    }

    fn enters(&mut self, _: Node, to: Node) -> bool {
        self.is_wanted(to)
    }

    fn typed(&mut self, block: Node, content: Content) {
        if self.found.contents.contains_key(&block) {
            return;
        }
        // A source that has its type already cannot come to have it from this block, so there is no cycle.
        let edge =
            self.edge.filter(|it| it.to == block && self.found.contents.contains_key(&it.from));
        if let Some(edge) = edge.filter(|_| self.is_leaked) {
            self.found.parents.insert(block, (edge.from, edge.kind));
        }
        self.found.contents.insert(block, content);
    }
}
