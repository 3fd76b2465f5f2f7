//! Finds expressions for blocks and values.
//!
//! The graph holds no names. To name some blocks, a partial traversal goes down their best paths and
//! into no other block. One such pass names any number of them, so callers ask for all at once.

use crate::allocators::blocks::Node;
use crate::graph::edges::{EdgeKind, NONE};
use crate::graph::traversal::{Edge, Spot, Step, Trail, Traversal, Visitor};
use crate::graph::untyped_roots::Word;
use crate::path::LONG_NAME;
use crate::problem::ProblemKind;
use crate::searched::for_each_run;
use crate::{Cancelled, Heap, Path, Progress};
use rookscope_memory::Window;
use rookscope_symbols::TypeId;
use rookscope_values::{Elements, Message, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// A path starts again from an address before it is this many blocks long, so no more are visited.
const MAX_CHAIN: usize = 64;
/// With more blocks than this to look for, it no longer pays to check an item before visiting it.
const MAX_FILTERED: usize = 1 << 12;

/// What leads to a block.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Link {
    /// An expression that `print` accepts.
    pub from: Path,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// Whether a type or a layout says so. If not, it is a word that only looks like a pointer.
    #[serde(rename = "typed")]
    pub is_typed: bool,
}

/// On which occasion a traversal reported the spots of a request.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Occasion {
    #[default]
    Sound,
    Problem,
    Instance,
}

/// What is to be named.
#[derive(Default)]
pub(crate) struct Request {
    pub(crate) blocks: Vec<Node>,
    pub(crate) spots: Vec<Spot>,
    pub(crate) occasion: Occasion,
    /// The values that hold these are wanted.
    pub(crate) addresses: Vec<u64>,
    /// A block, and the holders whose edges to it are wanted.
    pub(crate) edges_to: Option<(Node, Vec<Node>)>,
}

/// One block on the way to what is wanted.
struct Stop<'h> {
    parent: Node,
    kind: EdgeKind,
    /// Whether the pass starts here, since the root is too far away.
    is_start: bool,
    is_done: bool,
    link: Option<(EdgeKind, Trail<'h>)>,
    object: Option<(Value, Trail<'h>)>,
}

/// The visitor of one pass, and its results.
struct Namer<'h> {
    heap: &'h Heap,
    window: Window<'h>,
    occasion: Occasion,
    stops: FxHashMap<Node, Stop<'h>>,
    spots: FxHashMap<Spot, Vec<Trail<'h>>>,
    watched: FxHashSet<TypeId>,
    addresses: Vec<(u64, Option<(Value, Trail<'h>)>)>,
    edges_to: Option<(Node, FxHashSet<Node>)>,
    edges: Vec<(Node, EdgeKind, Trail<'h>)>,
    storage: FxHashSet<Node>,
    /// If items are checked before they are visited: the wanted blocks' bytes, and the wanted addresses.
    filter: Option<(Vec<Range<u64>>, Vec<u64>)>,
    has_skipped: bool,
}

/// The answer to a [`Request`].
pub(crate) struct Names<'h>(Traversal<'h, Namer<'h>>);

impl Heap {
    pub(crate) fn names<'h>(
        &'h self,
        request: &Request,
        progress: &'h Progress,
    ) -> Result<Names<'h>, Cancelled> {
        // An item that leads to a wanted block mostly has a pointer to it, so the others are passed over.
        // A relative pointer, or one through a container's nodes, takes a second pass.
        let quick = self.pass(request, true, progress);
        let names = match quick.0.visitor.has_skipped && quick.0.visitor.has_missed() {
            true => self.pass(request, false, progress),
            false => quick,
        };
        progress.check().map(|()| names)
    }

    fn pass<'h>(&'h self, request: &Request, is_quick: bool, progress: &'h Progress) -> Names<'h> {
        let mut namer = Namer::new(self, request);
        let mut holders = request.blocks.clone();
        holders.extend(request.spots.iter().map(|spot| spot.holder));
        holders.extend(request.addresses.iter().filter_map(|&address| self.holder_at(address)));
        holders.extend(request.edges_to.iter().flat_map(|(_, holders)| holders));
        let mut roots: Vec<_> = holders.iter().filter_map(|&it| namer.add_stops(it)).collect();
        roots.sort_unstable();
        roots.dedup();
        if is_quick && namer.stops.len() <= MAX_FILTERED {
            namer.set_filter(request);
        }

        let mut traversal = Traversal::partial(self.inputs(), namer, progress, &self.graph);
        for root in roots {
            if let Some(variable) = self.variable(root)
                && let Some(value) = &variable.value
            {
                traversal.visit(value, root, &Trail::from(variable.path.clone()));
            }
        }
        // A block that no type led into is visited by the type that it is known to have.
        let mut waiting = Vec::new();
        for holder in holders {
            let mut node = holder;
            while let Some(stop) = traversal.visitor.stops.get_mut(&node).filter(|it| !it.is_done) {
                stop.is_done = true;
                waiting.push(node);
                node = stop.parent;
            }
            while let Some(block) = waiting.pop() {
                let stop = &traversal.visitor.stops[&block];
                let is_partly = stop.link.as_ref().is_none_or(|it| it.0 >= EdgeKind::Interior);
                if is_partly && let Some(object) = self.object_in(block) {
                    let trail = Trail::default().with(Step::At(object.clone()));
                    traversal.visitor.entered(block, &object, &trail);
                    traversal.visit(&object, block, &trail);
                }
            }
        }
        Names(traversal)
    }

    /// The link from a holder, given the trail to the value that leads on.
    pub(crate) fn link(&self, holder: Node, kind: EdgeKind, trail: &Trail) -> Link {
        let place = match (trail.start(), self.inventory.blocks.get(holder as usize)) {
            (Some(Step::Word(_)), Some(block)) => {
                Some(format!("in the block at {:#x}", block.payload()))
            }
            (Some(&Step::Word(address)), None) => Some(match self.roots.variable_at(address) {
                Some(index) => format!("in {}", self.roots.variables[index].path),
                None => self.roots.describe(&self.inspector, address),
            }),
            _ => self.variable(holder).and_then(|root| root.place.clone()),
        };
        // A member of a type that was only inferred from the block's bytes is a guess too.
        let is_inferred = matches!(trail.start(), Some(Step::At(_)))
            && self.is_block(holder)
            && self.graph.contents.get(holder).is_none();
        let is_typed = kind != EdgeKind::Guess && !is_inferred;
        Link { from: trail.path(&self.inspector), place, is_typed }
    }

    pub(crate) fn link_from_word(&self, holder: Node, word: Word) -> Link {
        match word {
            Word::At(address) => {
                self.link(holder, EdgeKind::Guess, &Trail::default().with(Step::Word(address)))
            }
            Word::Register { .. } => {
                let place = Some(word.place(&self.inspector, &self.roots));
                Link { from: word.path(), place, is_typed: false }
            }
        }
    }

    /// For each of these blocks, the address of a pointer to it in `holder`, aligned if there is one.
    fn pointers_in(&self, holder: Node, blocks: &FxHashSet<Node>) -> FxHashMap<Node, u64> {
        let (target, all) = (&**self.inspector.target(), &self.inventory.blocks);
        let mut found = FxHashMap::default();
        let Some(bytes) = self.bytes_of_node(holder) else { return found };
        crate::graph::traversal::for_each_word(target, all, bytes.clone(), |at, to| {
            if blocks.contains(&to) {
                found.entry(to).or_insert(at);
            }
        });
        if found.len() < blocks.len() {
            let arch = target.arch();
            for_each_run(target, bytes, |start, run| {
                for (at, word) in (start..).zip(run.windows(arch.pointer_size.into())) {
                    if let Some(to) = all.find(arch.uint(word)).filter(|to| blocks.contains(to)) {
                        found.entry(to).or_insert(at);
                    }
                }
            });
        }
        found
    }
}

/// What a block is called.
pub(crate) struct BlockName {
    pub(crate) link: Link,
    /// The object in it or the container of its items, and an expression for that.
    pub(crate) object: Option<(Value, Path)>,
    /// Whether that expression continues the link's.
    pub(crate) is_typed_path: bool,
}

impl<'h> Names<'h> {
    /// The names of these blocks, which must have been asked for.
    pub(crate) fn blocks(&self, blocks: &[Node]) -> FxHashMap<Node, BlockName> {
        let Namer { heap, stops, .. } = &self.0.visitor;
        let mut unlinked = FxHashMap::<Node, FxHashSet<Node>>::default();
        for block in blocks.iter().filter(|block| stops[block].link.is_none()) {
            unlinked.entry(stops[block].parent).or_default().insert(*block);
        }
        let pointers: FxHashMap<_, _> = unlinked
            .iter()
            .flat_map(|(&holder, blocks)| heap.pointers_in(holder, blocks))
            .collect();
        let name = |&block: &Node| {
            let stop = &stops[&block];
            let word = heap.graph.untyped_roots.words.get(&block).copied();
            let word = word.filter(|_| !heap.is_block(stop.parent));
            let link = match (&stop.link, word.or(pointers.get(&block).map(|&at| Word::At(at)))) {
                (Some((_, trail)), _) => heap.link(stop.parent, stop.kind, trail),
                (None, Some(word)) => heap.link_from_word(stop.parent, word),
                (None, None) => {
                    let from =
                        Path::pointer("void", heap.inventory.blocks[block as usize].payload());
                    Link { from, place: None, is_typed: false }
                }
            };
            let link = Link { is_typed: stop.kind != EdgeKind::Guess, ..link };
            let object = stop.object.as_ref();
            let is_typed_path =
                stop.link.is_some() && object.is_some_and(|(_, trail)| !trail.is_only_an_address());
            let object = object.map(|(it, trail)| (it.clone(), trail.object_path(&heap.inspector)));
            (block, BlockName { link, object, is_typed_path })
        };
        blocks.iter().map(name).collect()
    }

    /// For the blocks that go by a bare word in another block: that block, and the typed link to it.
    pub(crate) fn holders_of_words(
        &self,
        names: &FxHashMap<Node, BlockName>,
    ) -> FxHashMap<Node, Path> {
        let stops = &self.0.visitor.stops;
        let words = names.iter().filter(|(_, name)| name.link.from.is_word());
        let holders: FxHashSet<_> = words.map(|(block, _)| stops[block].parent).collect();
        let link = |holder: Node| {
            let stop = stops.get(&holder).filter(|stop| stop.kind != EdgeKind::Guess)?;
            Some((holder, stop.link.as_ref()?.1.path(&self.0.visitor.heap.inspector)))
        };
        // A long path goes down a list, and is not the same in another dump.
        holders
            .into_iter()
            .filter_map(link)
            .filter(|it| it.1.to_string().len() <= LONG_NAME)
            .collect()
    }

    /// The path of a spot. If it was reported more than once, `nth` says which time.
    pub(crate) fn spot(&self, spot: Spot, nth: usize) -> Path {
        let namer = &self.0.visitor;
        let inspector = &namer.heap.inspector;
        match namer.spots.get(&namer.key(spot)).and_then(|all| all.get(nth).or(all.first())) {
            Some(trail) if namer.occasion == Occasion::Instance => trail.object_path(inspector),
            Some(trail) => trail.path(inspector),
            None => Path::object(inspector, &spot.value()).unwrap_or(Path::word(spot.address)),
        }
    }

    /// The outermost value that was met and that holds `address`.
    pub(crate) fn value_at(&self, address: u64) -> Option<(Value, Trail<'h>)> {
        let addresses = &self.0.visitor.addresses;
        addresses[addresses.binary_search_by_key(&address, |it| it.0).ok()?].1.clone()
    }

    /// The edges that were asked for, each with its holder.
    pub(crate) fn edges(&self) -> &[(Node, EdgeKind, Trail<'h>)] {
        &self.0.visitor.edges
    }

    /// Whether a type accounts for a word of a holder that was visited, or it is in unused capacity.
    pub(crate) fn accounts_for(&self, holder: Node, address: u64) -> bool {
        self.0.has_covered(address) || self.is_storage(holder)
    }

    pub(crate) fn is_storage(&self, holder: Node) -> bool {
        self.0.visitor.storage.contains(&holder)
    }
}

impl<'h> Namer<'h> {
    fn new(heap: &'h Heap, request: &Request) -> Self {
        let mut addresses: Vec<_> = request.addresses.iter().map(|&at| (at, None)).collect();
        addresses.sort_by_key(|it| it.0);
        addresses.dedup_by_key(|it| it.0);
        let edges_to = request.edges_to.as_ref();
        let mut namer = Self {
            heap,
            window: Window::new(&**heap.inspector.target()),
            occasion: request.occasion,
            stops: FxHashMap::default(),
            spots: FxHashMap::default(),
            watched: FxHashSet::default(),
            addresses,
            edges_to: edges_to.map(|(to, holders)| (*to, holders.iter().copied().collect())),
            edges: Vec::new(),
            storage: FxHashSet::default(),
            filter: None,
            has_skipped: false,
        };
        namer.spots = request.spots.iter().map(|&spot| (namer.key(spot), Vec::new())).collect();
        if request.occasion == Occasion::Instance {
            namer.watched = namer.spots.keys().map(|spot| spot.ty).collect();
        }
        namer
    }

    /// Another path to a value may give its type another spelling, and a variable another holder.
    fn key(&self, spot: Spot) -> Spot {
        let holder = if spot.address == 0 { spot.holder } else { NONE };
        Spot { holder, ty: self.heap.inspector.symbols().strip(spot.ty), ..spot }
    }

    /// Adds the blocks on the best path to a holder. Returns the root, unless the path ends sooner.
    fn add_stops(&mut self, mut node: Node) -> Option<Node> {
        let heap = self.heap;
        for steps in 0.. {
            if !heap.is_block(node) {
                break;
            }
            let is_start = steps >= MAX_CHAIN && heap.object_in(node).is_some();
            if let Some(known) = self.stops.get_mut(&node) {
                if !known.is_start || is_start {
                    return None;
                }
                (known.is_start, node) = (false, known.parent);
                continue;
            }
            let (parent, kind) = heap.best_edge_to(node);
            let stop = Stop { parent, kind, is_start, is_done: false, link: None, object: None };
            self.stops.insert(node, stop);
            node = if is_start { NONE } else { parent };
        }
        Some(node).filter(|&node| node != NONE)
    }

    fn set_filter(&mut self, request: &Request) {
        let blocks = self.stops.keys().chain(self.edges_to.as_ref().map(|it| &it.0));
        let blocks = blocks.map(|&block| self.heap.inventory.blocks[block as usize]);
        let mut ranges: Vec<_> =
            blocks.map(|it| it.start()..it.end().max(it.start() + 1)).collect();
        ranges.sort_unstable_by_key(|range| range.start);
        let mut addresses = request.addresses.clone();
        addresses.extend(request.spots.iter().map(|spot| spot.address));
        addresses.sort_unstable();
        self.filter = Some((ranges, addresses));
    }

    fn has_missed(&self) -> bool {
        let is_missed = |stop: &Stop| {
            let is_typed = stop.kind != EdgeKind::Guess && stop.parent != NONE && !stop.is_start;
            is_typed && stop.link.as_ref().is_none_or(|link| link.0 > stop.kind)
        };
        let is_listed = |holder: &Node| self.edges.iter().any(|edge| edge.0 == *holder);
        self.stops.values().any(is_missed)
            || self.spots.values().any(Vec::is_empty)
            || self.edges_to.as_ref().is_some_and(|(to, holders)| {
                holders.iter().any(|it| self.heap.graph.edges.has_edge(*it, *to) && !is_listed(it))
            })
    }

    fn note(&mut self, occasion: Occasion, spot: Spot, trail: &Trail<'h>) {
        if occasion == self.occasion
            && !self.spots.is_empty()
            && let key = self.key(spot)
            && let Some(trails) = self.spots.get_mut(&key)
            && (trails.is_empty() || occasion == Occasion::Problem)
        {
            trails.push(trail.clone());
        }
    }

    /// The wanted addresses in these bytes that no value has been found for.
    fn unplaced(
        &mut self,
        bytes: Range<u64>,
    ) -> impl Iterator<Item = &mut (u64, Option<(Value, Trail<'h>)>)> {
        let first = self.addresses.partition_point(|it| it.0 < bytes.start);
        let inside = self.addresses[first..].iter_mut().take_while(move |it| it.0 < bytes.end);
        inside.filter(|it| it.1.is_none())
    }
}

impl<'h> Visitor<'h> for Namer<'h> {
    const NAMED: bool = true;
    const PARTIAL: bool = true;

    fn edge(&mut self, Edge { from, to, by, trail, .. }: Edge<'_, 'h>) {
        if let Some(stop) = self.stops.get_mut(&to)
            && stop.parent == from
            && stop.link.as_ref().is_none_or(|(kind, _)| by < *kind)
        {
            (stop.link, stop.object) = (Some((by, trail.clone())), None);
        }
        if from != to && self.edges_to.as_ref().is_some_and(|it| it.0 == to && it.1.contains(&from))
        {
            self.edges.push((from, by, trail.clone()));
        }
    }

    fn enters(&mut self, from: Node, to: Node) -> bool {
        self.stops.get(&to).is_some_and(|stop| stop.parent == from)
    }

    fn skips(&mut self, bytes: Range<u64>) -> bool {
        let Some((ranges, addresses)) = &self.filter else { return false };
        let arch = self.heap.inspector.target().arch();
        let is_wanted = |value: u64| {
            ranges
                .get(ranges.partition_point(|it| it.end <= value))
                .is_some_and(|it| it.start <= value)
        };
        let next = addresses.get(addresses.partition_point(|&at| at < bytes.start));
        let mut words = bytes.clone().step_by(arch.pointer_size.into());
        let skips = next.is_none_or(|&at| at >= bytes.end)
            && !words.any(|at| self.window.pointer_at(at, arch).is_some_and(is_wanted));
        self.has_skipped |= skips;
        skips
    }

    fn entered(&mut self, block: Node, value: &Value, trail: &Trail<'h>) {
        if let Some(stop) = self.stops.get_mut(&block) {
            stop.object.get_or_insert_with(|| (value.clone(), trail.clone()));
        }
    }

    fn object(&mut self, value: &Value, trail: &Trail<'h>) {
        if !self.addresses.is_empty()
            && let Some(bytes) = self.heap.bytes_of_value(value)
        {
            self.unplaced(bytes).for_each(|it| it.1 = Some((value.clone(), trail.clone())));
        }
    }

    fn elements(&mut self, elements: &Elements, trail: &Trail<'h>) {
        if !self.addresses.is_empty()
            && let Some(Range { start, end }) = self.heap.bytes_of_value(&elements.get(0))
        {
            let size = end - start;
            let bytes = start..start.saturating_add(size.saturating_mul(elements.len()));
            for (address, found) in self.unplaced(bytes) {
                let index = (*address - start) / size;
                *found = Some((elements.get(index), trail.with(Step::Index(index))));
            }
        }
    }

    fn watches(&self, ty: TypeId) -> bool {
        !self.watched.is_empty() && self.watched.contains(&self.heap.inspector.symbols().strip(ty))
    }

    fn instance(&mut self, spot: Spot, trail: &Trail<'h>) {
        self.note(Occasion::Instance, spot, trail);
    }

    fn sound(&mut self, spot: Spot, unused: u64, trail: &Trail<'h>) {
        if unused > 0 {
            self.note(Occasion::Sound, spot, trail);
        }
    }

    fn storage(&mut self, block: Node) {
        if self.stops.contains_key(&block) {
            self.storage.insert(block);
        }
    }

    fn problem(
        &mut self,
        _: ProblemKind,
        spot: Spot,
        _: Option<u64>,
        _: impl FnOnce() -> Message,
        trail: &Trail<'h>,
    ) {
        self.note(Occasion::Problem, spot, trail);
    }
}
