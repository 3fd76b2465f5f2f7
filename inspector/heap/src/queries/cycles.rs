//! Divides the leaked blocks into structures, and finds those that are cycles.

use crate::allocators::blocks::Node;
use crate::graph::contents::Form;
use crate::graph::edges::{EdgeKind, ExtraEdge};
use crate::graph::traversal::{Edge, Trail, Traversal, Visitor};
use crate::{Heap, Path, Progress, Usage};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Serialize;
use std::collections::BTreeSet;

/// Of a longer cycle, only this many blocks are looked at for its types and members.
const MAX_DESCRIBED: usize = 64;

/// Leaked cycles that have the same types, and are closed by the same members.
#[derive(Clone, Debug, Serialize)]
pub struct Cycles {
    /// The types of the objects in each, where they can be inferred.
    pub types: Vec<String>,
    /// The members that lead from each object to the next, as `Type::member`.
    pub members: Vec<String>,
    /// How many such cycles there are.
    #[serde(rename = "cycles")]
    pub count: u64,
    /// Their blocks, and the leaked blocks that those lead to.
    #[serde(flatten)]
    pub usage: Usage,
    /// An expression for an object in one of them.
    pub example: Path,
}

/// Reads as in "100 cycles of Quest, closed by Quest::next".
impl std::fmt::Display for Cycles {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{} cycle{} of ", self.count, if self.count == 1 { "" } else { "s" })?;
        match &self.types[..] {
            [] => f.write_str("blocks of an unknown type")?,
            types => f.write_str(&types.join(" and "))?,
        }
        match &self.members[..] {
            [] => Ok(()),
            members => write!(f, ", closed by {}", members.join(" and ")),
        }
    }
}

/// A leaked block that no other structure points to, with all that it leads to.
pub(super) struct Structure {
    pub(super) head: Node,
    pub(super) usage: Usage,
    /// If the head is on a cycle, the blocks of that, in order.
    pub(super) cycle: Vec<Node>,
}

/// The edges that leave `from`, of some that are sorted by their source.
fn leaving(edges: &[ExtraEdge], from: Node) -> impl Iterator<Item = &ExtraEdge> + Clone {
    let rest = &edges[edges.partition_point(|edge| edge.from < from)..];
    rest.iter().take_while(move |edge| edge.from == from)
}

/// Searches depth first from each of `starts`. Returns the blocks in the order in which they were
/// finished, and the first cycle that was met.
fn search<'a, E: Iterator<Item = &'a ExtraEdge>>(
    starts: impl Iterator<Item = Node>,
    edges: impl Fn(Node) -> E,
) -> (Vec<Node>, Vec<Node>) {
    let (mut is_open, mut finished, mut cycle) = (FxHashMap::default(), Vec::new(), Vec::new());
    for start in starts {
        let mut path =
            Vec::from_iter((!is_open.contains_key(&start)).then(|| (start, edges(start))));
        is_open.entry(start).or_insert(true);
        while let Some((block, rest)) = path.last_mut() {
            let Some(&ExtraEdge { to, .. }) = rest.next() else {
                is_open.insert(*block, false);
                finished.extend(path.pop().map(|it| it.0));
                continue;
            };
            match is_open.get(&to) {
                None => {
                    is_open.insert(to, true);
                    path.push((to, edges(to)));
                }
                Some(true) if cycle.is_empty() => {
                    cycle.extend(path.iter().map(|it| it.0).skip_while(|&it| it != to));
                }
                Some(_) => {}
            }
        }
    }
    (finished, cycle)
}

impl Heap {
    /// Every leaked block is in one of these.
    pub(super) fn leaked_structures(&self) -> Vec<Structure> {
        let typed = &self.inferred(true).edges;
        let mut edges = typed.clone();
        let guess = |&(from, to)| ExtraEdge { from, to, kind: EdgeKind::Guess };
        edges.extend(self.leaked_pointers().iter().map(guess));
        edges.sort_unstable_by_key(|edge| (edge.from, edge.to, edge.kind));
        edges.dedup_by_key(|edge| (edge.from, edge.to));
        let held: FxHashSet<_> = edges.iter().map(|edge| edge.to).collect();

        let mut taken = FxHashSet::default();
        let mut take = |head: Node| {
            let mut blocks = vec![head];
            if held.contains(&head) && !taken.insert(head) {
                return Vec::new();
            }
            let mut at = 0;
            while let Some(&block) = blocks.get(at) {
                blocks
                    .extend(leaving(&edges, block).map(|it| it.to).filter(|&to| taken.insert(to)));
                at += 1;
            }
            blocks
        };
        let sum = |blocks: &[Node]| blocks.iter().map(|&block| self.usage(block)).sum();
        let mut structures = Vec::new();
        for head in self.unreached().filter(|block| !held.contains(block)) {
            structures.push(Structure { head, usage: sum(&take(head)), cycle: Vec::new() });
        }
        // Of what is left, the block that a search finishes last is one that only its own cycle leads to.
        let starts = self.unreached().filter(|block| held.contains(block));
        for head in search(starts, |block| leaving(&edges, block)).0.into_iter().rev() {
            let blocks = take(head);
            if !blocks.is_empty() {
                let (head, cycle) = self.cause(&blocks, &edges);
                structures.push(Structure { head, usage: sum(&blocks), cycle });
            }
        }
        structures
    }

    /// The head and the cycle of a structure whose first block is on a cycle of some kind of edge.
    ///
    /// A container's nodes point back at it, and children at their parent. So if the blocks have
    /// owners, only a cycle of owners counts, and without one the head is the block that nothing owns.
    fn cause(&self, blocks: &[Node], edges: &[ExtraEdge]) -> (Node, Vec<Node>) {
        let own: FxHashSet<_> = blocks.iter().copied().collect();
        let up_to = |worst: EdgeKind| {
            let own = &own;
            move |block| {
                leaving(edges, block).filter(move |it| it.kind <= worst && own.contains(&it.to))
            }
        };
        let (finished, cycle) = search(blocks.iter().copied(), up_to(EdgeKind::Shown));
        if let Some(head) = self.first_object(&cycle) {
            return (head, cycle);
        }
        let top = finished[finished.len() - 1];
        let below = search([top].into_iter(), up_to(EdgeKind::Shown)).0;
        if below.iter().any(|&it| it != top && leaving(edges, it).any(|edge| edge.to == top)) {
            return (top, Vec::new());
        }
        let cycles = [EdgeKind::Interior, EdgeKind::Guess].into_iter();
        let mut cycles = cycles.map(|worst| search(blocks.iter().copied(), up_to(worst)).1);
        let cycle = cycles.find(|cycle| !cycle.is_empty()).unwrap_or_default();
        (self.first_object(&cycle).unwrap_or(blocks[0]), cycle)
    }

    fn first_object(&self, blocks: &[Node]) -> Option<Node> {
        let object = blocks.iter().find(|&&block| self.object_in(block).is_some());
        object.or(blocks.first()).copied()
    }

    /// The leaked cycles, largest group first.
    pub(super) fn leaked_cycles(&self) -> Vec<Cycles> {
        let progress = Progress::default();
        let closer = Closer { heap: self, cycle: Vec::new(), member: None };
        let mut traversal = Traversal::partial(self.inputs(), closer, &progress, &self.graph);
        let mut groups = FxHashMap::<_, (u64, Usage, Node)>::default();
        for Structure { head, usage, mut cycle } in self.leaked_structures() {
            if cycle.is_empty() {
                continue;
            }
            let count = cycle.len().min(MAX_DESCRIBED);
            cycle.truncate(MAX_DESCRIBED + 1);
            traversal.forget();
            traversal.visitor.cycle.clone_from(&cycle);
            let (mut types, mut members) = (BTreeSet::new(), BTreeSet::new());
            for &block in &cycle[..count] {
                let Some(object) = self.object_in(block) else { continue };
                traversal.visit(&object, block, &Trail::default());
                let name = self.type_name(object.ty);
                members.extend(traversal.visitor.member.take().map(|it| format!("{name}::{it}")));
                types.insert(name);
            }
            let group = groups.entry((types, members)).or_insert((0, Usage::default(), head));
            group.0 += 1;
            group.1 += usage;
        }
        let mut groups: Vec<_> = groups.into_iter().collect();
        groups.sort_by_key(|(_, (_, usage, head))| (-usage.bytes, *head));
        let cycles = groups.into_iter().map(|((types, members), (count, usage, head))| Cycles {
            types: Vec::from_iter(types),
            members: Vec::from_iter(members),
            count,
            usage,
            example: self.expression_for(head),
        });
        cycles.collect()
    }
}

/// Finds the member by which an object leads to the next block of a cycle.
struct Closer<'h> {
    heap: &'h Heap,
    cycle: Vec<Node>,
    member: Option<&'h str>,
}

impl<'h> Visitor<'h> for Closer<'h> {
    const NAMED: bool = true;
    const PARTIAL: bool = true;

    fn edge(&mut self, Edge { from, to, by, trail, .. }: Edge<'_, 'h>) {
        let at = self.cycle.iter().position(|&block| block == from);
        let is_next = at.is_some_and(|at| self.cycle[(at + 1) % self.cycle.len()] == to);
        if is_next && by != EdgeKind::Observer && self.member.is_none() {
            self.member = trail.first_member();
        }
    }

    fn enters(&mut self, _: Node, to: Node) -> bool {
        self.cycle.contains(&to) && self.heap.content(to).is_some_and(|it| it.form == Form::Items)
    }
}
