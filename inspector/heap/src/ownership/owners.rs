//! What each root and block retains, and how an owner's share divides among its members and items.

use crate::allocators::blocks::Node;
use crate::graph::traversal::{
    Edge, ITEMS_OF_CORRUPT, Step, Trail, Traversal, Visitor, readable_count,
};
use crate::ownership::dominators::{Dominators, NONE, Successors};
use crate::{Heap, Path, Progress, Usage};
use rookscope_symbols::Kind;
use rookscope_values::{Child, Key, Members, Shape, Value};
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

/// The dominator tree, laid out so that each node is followed by all that it retains.
pub(crate) struct Retention {
    nodes: Vec<Node>,
    /// For each node, its place in `nodes`; [`NONE`] if it is leaked.
    places: Vec<u32>,
    /// For each place, the end of what the node there retains.
    ends: Vec<u32>,
    /// The places of the nodes that only the top dominates.
    highest: Vec<u32>,
    successors: OnceLock<Successors>,
    /// A mark for each block, which [`Heap::below`] keeps between calls, since those may be millions.
    /// Between calls, every mark is [`OUTSIDE`].
    marks: Mutex<Vec<u32>>,
}

/// A root, or a member or item of one, with the blocks that nothing else reaches.
#[derive(Clone)]
pub struct Owner {
    /// The text of `path`.
    pub name: String,
    pub path: Path,
    /// Where it lives, such as a function and a thread, if its name does not say.
    pub place: Option<String>,
    pub value: Option<Value>,
    pub retained: Usage,
    blocks: Retained,
}

/// An owner's blocks: a range of [`Retention::nodes`] for a root, and a list for a part of one.
#[derive(Clone)]
enum Retained {
    Places(Range<usize>),
    Listed(Arc<[Node]>),
}

impl Retention {
    fn new(Dominators { order, above }: Dominators, count: usize) -> Self {
        let mut sizes = vec![1u32; order.len()];
        (1..order.len()).rev().for_each(|at| sizes[above[at] as usize] += sizes[at]);
        let mut places = vec![NONE; count];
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
        Self { nodes, places, ends, highest, successors: OnceLock::new(), marks: Mutex::default() }
    }

    /// The places of a node and of all that it retains.
    fn range(&self, node: Node) -> Range<usize> {
        match self.places[node as usize] {
            NONE => 0..0,
            place => place as usize..self.ends[place as usize] as usize,
        }
    }
}

/// Collects the blocks that a value leads to directly.
#[derive(Default)]
struct Direct(Vec<Node>);

impl Visitor<'_> for Direct {
    fn edge(&mut self, edge: Edge) {
        self.0.extend((self.0.last() != Some(&edge.to)).then_some(edge.to));
    }
}

/// What [`Heap::below`] marks each block with; any higher mark is that of one part.
const OUTSIDE: u32 = 0;
const UNCLAIMED: u32 = 1;
const SHARED: u32 = 2;
const FIRST_PART: u32 = 3;

impl Heap {
    fn retention(&self) -> &Retention {
        let count = self.graph.edges.parent.len();
        self.retention
            .get_or_init(|| Retention::new(self.graph.edges.dominators(count as Node - 1), count))
    }

    fn sum(&self, nodes: &[Node]) -> Usage {
        nodes.iter().map(|&node| self.usage(node)).sum()
    }

    pub(crate) fn retained(&self, node: Node) -> Usage {
        let retention = self.retention();
        if retention.range(node).is_empty() {
            self.usage(node)
        } else {
            self.sum(&retention.nodes[retention.range(node)])
        }
    }

    /// The root that alone retains a block.
    pub(crate) fn owner_of(&self, block: Node) -> Option<Node> {
        let Retention { nodes, places, highest, .. } = self.retention();
        let place = Some(places[block as usize]).filter(|&place| place != NONE)?;
        let node = nodes[highest[highest.partition_point(|&start| start <= place) - 1] as usize];
        self.root(node).map(|_| node)
    }

    /// The roots that retain something, largest first.
    pub fn owners(&self) -> Vec<Owner> {
        let retention = self.retention();
        let owner = |node: Node| {
            let (mut root, range) = (self.root(node)?.clone(), retention.range(node));
            if !root.is_expression {
                let first = self.inventory.blocks[retention.nodes[range.start + 1] as usize];
                root.place = Some(format!("{} in {}", root.path, root.place.unwrap_or_default()));
                (root.path, root.value) = (Path::pointer("void", first.payload()), None);
            }
            let blocks = Retained::Places(range.start + 1..range.end);
            Some(Owner {
                name: root.path.to_string(),
                path: root.path,
                place: root.place,
                value: root.value,
                retained: self.retained(node),
                blocks,
            })
        };
        let nodes = retention.highest.iter().map(|&place| retention.nodes[place as usize]);
        largest_first(
            nodes.filter(|&node| retention.range(node).len() > 1).filter_map(owner).collect(),
        )
    }

    /// What a value retains: the blocks that it leads to and that its own block or root dominates.
    /// A block that it shares with a neighbour counts for both; [`Heap::below`] tells those apart.
    pub fn retained_by(&self, value: &Value) -> Usage {
        let (retention, blocks) = (self.retention(), &self.inventory.blocks);
        let variable = |address| Some((blocks.len() + self.roots.variable_at(address)?) as Node);
        let holder =
            value.address().and_then(|address| blocks.find(address).or_else(|| variable(address)));
        let allowed = holder.map_or(0..retention.nodes.len(), |holder| retention.range(holder));
        let progress = Progress::default();
        let mut traversal =
            Traversal::shallow(self.inputs(), Direct::default(), &progress, &self.graph.corrupt);
        traversal.visit_shallow(value, holder.unwrap_or(NONE));
        let mut ranges: Vec<_> =
            traversal.visitor.0.iter().map(|&block| retention.range(block)).collect();
        ranges.retain(|range| range.start > allowed.start && range.start < allowed.end);
        ranges.sort_unstable_by_key(|range| range.start);
        ranges.dedup_by(|inner, outer| inner.start < outer.end);
        ranges.into_iter().map(|range| self.sum(&retention.nodes[range])).sum()
    }

    /// The members, items and fields of an owner that retain something, largest first. Each claims
    /// what it reaches of the owner's blocks; what two claim stays with the owner.
    pub fn below(&self, owner: &Owner) -> Vec<Owner> {
        let (retention, blocks) = (self.retention(), &self.inventory.blocks);
        let successors = retention.successors.get_or_init(|| self.graph.edges.successors());
        let Some(value) = &owner.value else { return Vec::new() };
        let retained = match &owner.blocks {
            Retained::Places(range) => &retention.nodes[range.clone()],
            Retained::Listed(blocks) => blocks,
        };
        let mut marks =
            retention.marks.lock().map(|mut marks| std::mem::take(&mut *marks)).unwrap_or_default();
        marks.resize(blocks.len(), OUTSIDE);
        retained.iter().for_each(|&block| marks[block as usize] = UNCLAIMED);
        let root = Trail::default().with(Step::Root(&owner.path));
        // The blocks that hold the parts lead to all of them, so no claim passes through those.
        let holder = |part: &Value| blocks.find(part.address()?);
        self.parts(value, &root, 0, &mut |part, _| {
            holder(&part).into_iter().for_each(|it| marks[it as usize] = OUTSIDE)
        });
        let progress = Progress::default();
        let mut traversal =
            Traversal::shallow(self.inputs(), Direct::default(), &progress, &self.graph.corrupt);
        let mut claimants = Vec::new();
        self.parts(value, &root, 0, &mut |part, trail| {
            traversal.visit_shallow(&part, holder(&part).unwrap_or(NONE));
            let (mark, waiting) = (FIRST_PART + claimants.len() as u32, &mut traversal.visitor.0);
            let mut claims = false;
            while let Some(block) = waiting.pop() {
                let old = marks[block as usize];
                if ![OUTSIDE, SHARED, mark].contains(&old) {
                    marks[block as usize] = if old == UNCLAIMED { mark } else { SHARED };
                    claims |= old == UNCLAIMED;
                    waiting.extend(successors.of(block));
                }
            }
            if claims {
                claimants.push((part, trail().path(&self.inspector)));
            }
        });
        let mut claimed: Vec<_> =
            retained.iter().copied().filter(|&block| marks[block as usize] >= FIRST_PART).collect();
        claimed.sort_by_key(|&block| marks[block as usize]);
        let part = |own: &[Node]| {
            let (value, path) = claimants[(marks[own[0] as usize] - FIRST_PART) as usize].clone();
            Owner {
                name: path.to_string(),
                path,
                place: None,
                value: Some(value),
                retained: self.sum(own),
                blocks: Retained::Listed(own.into()),
            }
        };
        let parts =
            claimed.chunk_by(|a, b| marks[*a as usize] == marks[*b as usize]).map(part).collect();
        retained.iter().for_each(|&block| marks[block as usize] = OUTSIDE);
        if let Ok(mut scratch) = retention.marks.lock() {
            *scratch = marks;
        }
        largest_first(parts)
    }

    /// Calls `each` with what a value shows as its children, seen through pointers and `expand`.
    fn parts<'a>(
        &'a self,
        value: &Value,
        trail: &Trail<'a>,
        depth: u32,
        each: &mut dyn FnMut(Value, &dyn Fn() -> Trail<'a>),
    ) {
        let members = |members: Members<'a>,
                       trail: &Trail<'a>,
                       each: &mut dyn FnMut(Value, &dyn Fn() -> Trail<'a>)| {
            members
                .filter(|(member, _)| !member.in_union)
                .for_each(|(it, value)| each(value, &|| trail.with(Step::Member(&it.name))));
        };
        // Plain numbers lead nowhere, however many they are.
        let is_plain = |ty| {
            let ty = self.inspector.symbols().ty(self.inspector.symbols().strip(ty));
            matches!(ty.kind, Kind::Integer { .. } | Kind::Float(_) | Kind::Bool)
        };
        match self.inspector.shape(value) {
            _ if depth > 8 => {}
            Shape::Pointer { target: Some(target), .. } => {
                self.parts(&target, &trail.with(Step::Dereference), depth + 1, each)
            }
            Shape::Record(all) => members(all, trail, each),
            Shape::Variant { name, fields, .. } => {
                members(fields, &trail.with(Step::Member(name)), each)
            }
            ref shape @ Shape::Inherits { members: ref own, .. } => {
                members(own.clone(), trail, each);
                shape
                    .wrapped()
                    .into_iter()
                    .for_each(|base| self.parts(&base, trail, depth + 1, each));
            }
            Shape::Array(elements) if !is_plain(elements.element) => {
                (0..readable_count(&self.inspector, &elements)).for_each(|index| {
                    each(elements.get(index), &|| trail.with(Step::Index(index)))
                });
            }
            Shape::Layout(view) if view.keeps_members() => members(view.members(), trail, each),
            // A container's fields describe its storage, which stays with the container, so only items count.
            Shape::Layout(view) if view.has_items() => {
                let mut previous = None;
                let is_corrupt = self.graph.corrupt.contains(&view.address());
                let most = if is_corrupt { ITEMS_OF_CORRUPT as usize } else { usize::MAX };
                let items = view.items().map_while(Result::ok).take(most);
                for item in items.take_while(|item| !is_plain(item.value.ty) || item.key.is_some())
                {
                    each(item.value.clone(), &|| {
                        trail.with(Trail::item(&item, &mut previous.clone()))
                    });
                    previous = if let Some(Key::Value(key)) = item.key { Some(key) } else { None };
                }
            }
            Shape::Layout(view) => view.fields().for_each(|child| match child {
                Child::Field { name, value } => {
                    each(value.clone(), &|| trail.with(Trail::field(name, &value)))
                }
                Child::Expand(value) => self.parts(&value, trail, depth + 1, each),
                _ => {}
            }),
            _ => {}
        }
    }
}

fn largest_first(mut owners: Vec<Owner>) -> Vec<Owner> {
    owners.sort_by_key(|owner| -owner.retained.bytes);
    owners
}
