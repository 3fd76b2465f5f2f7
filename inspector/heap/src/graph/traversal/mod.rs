//! Goes from the roots through everything that they reach, and tells a [`Visitor`] what it meets.
//!
//! An edge has no share in a block that an earlier part reached, so the best evidence comes first:
//!
//! 1. The globals and then the locals, by their types ([`typed`]) and layouts ([`layouts`]). A
//!    container's items come before raw pointers. The commonest types take the [`fast_path`], and
//!    [`helpers`] on other cores take a share of long arrays.
//! 2. Guesses: any aligned word that points into a block ([`guess`]).
//! 3. If blocks are left, pointers that are hidden in text, in numbers or at any alignment ([`hidden`]).
//!
//! Each word is followed once, and iteration has a budget, so the time is bounded by the target's size.
//!
//! Once the graph is built, queries use a *partial* traversal. It starts at any value, and goes only
//! into the blocks that its visitor chooses.

mod fast_path;
mod guess;
mod helpers;
mod hidden;
mod layouts;
mod trail;
mod type_cache;
mod typed;
mod unaligned;
mod visitor;

pub(crate) use guess::{for_each_candidate, for_each_word};
pub(crate) use helpers::Sharing;
pub(crate) use trail::{Step, Trail, literal};
pub(crate) use typed::{fills, readable_count};
pub(crate) use visitor::{Arrival, Edge, Spot, Visitor};

use super::builder::HeapGraph;
use super::contents::Content;
use super::edges::EdgeKind;
use super::roots::{Root, Roots};
use crate::allocators::blocks::Node;
use crate::allocators::inventory::Inventory;
use crate::word_set::WordSet;
use crate::{Cancelled, Progress};
use fast_path::Strategies;
use hidden::PlainData;
use rookscope_memory::{Arch, Kind, Window};
use rookscope_symbols::TypeId;
use rookscope_values::{Inspector, Value};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use type_cache::TypeCache;
use unaligned::Sought;

/// What a traversal goes through.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'i> {
    pub(crate) inspector: &'i Inspector,
    pub(crate) inventory: &'i Inventory,
    pub(crate) roots: &'i Roots,
}

impl Inputs<'_> {
    /// Whether an allocator's layout is `for` this type.
    pub(crate) fn is_pool(&self, ty: TypeId) -> bool {
        let symbols = self.inspector.symbols();
        symbols.ty(symbols.strip(ty)).as_record().is_some()
            && !self.inspector.allocators_for(ty).is_empty()
    }
}

/// The bits of a block's state that say which part of the traversal reached it first; 0 if none has.
const TIER: u8 = 3;
const GLOBALS: u8 = 1;
const LOCALS: u8 = 2;
const GUESSES: u8 = 3;
/// The block needs no scan for guesses, because it has had one or is [`STORAGE`].
const SCANNED: u8 = 4;
/// A container owns the block, and only what its layout shows there is alive.
const STORAGE: u8 = 8;

/// How many items are read again of a container that is known to be corrupt. Its count may be anything.
pub(crate) const ITEMS_OF_CORRUPT: u64 = 1 << 14;

/// Work that is put off: a pointer to follow, or a value too deep for the call stack.
struct Deferred<'i, T> {
    what: T,
    /// The block or root that it is in.
    holder: Node,
    /// Whether problems below it go unreported.
    is_quiet: bool,
    trail: Trail<'i>,
}

/// What a raw pointer points to.
struct Pointee {
    address: u64,
    ty: TypeId,
    /// Whether a layout only reports the pointer, in a field that it computes.
    is_observed: bool,
}

/// One pass over the heap. Nodes number the blocks first, and then the roots.
pub(crate) struct Traversal<'i, V> {
    inputs: Inputs<'i>,
    pub(crate) visitor: V,
    progress: &'i Progress,
    types: TypeCache,
    strategies: Strategies<'i>,
    sharing: Sharing,
    window: Window<'i>,
    arch: Arch,
    /// The size of a pointer.
    word: u64,
    /// The state of each block. A partial traversal has none.
    state: Vec<u8>,
    tier: u8,
    /// How many blocks have been reached.
    reached: usize,
    /// The words that were followed, or that a layout accounts for.
    covered: WordSet,
    /// The words that a partial traversal has guessed from.
    guessed: FxHashSet<u64>,
    data: PlainData,
    /// Set once the search for hidden pointers has been through the blocks reached before it.
    unreached: Option<Sought>,
    /// For each group of blocks, whether [`unaligned::rule_out`] found it free of unaligned pointers.
    ruled_out: Vec<bool>,
    /// The long arrays that were visited, by start, length and element, since many views may share one.
    arrays: FxHashSet<(u64, u64, TypeId)>,
    /// The corrupt values that are smaller than a word, and so may be met again.
    reported: FxHashSet<(u64, TypeId)>,
    /// The values whose layouts are being followed, outermost first.
    active: Vec<(u64, TypeId)>,
    deep: Vec<Deferred<'i, Value>>,
    pointers: VecDeque<Deferred<'i, Pointee>>,
    /// The edges that are guessed and not yet followed, each from a holder to a block.
    guesses: Vec<(Node, Node)>,
    unscanned: Vec<Node>,
    /// For a partial traversal, what the whole one found.
    graph: Option<&'i HeapGraph>,
    /// No capacity can be larger than this many bytes.
    max_capacity: u64,
    /// How many more items and elements may be visited in long containers and arrays.
    budget: u64,
    is_cancelled: bool,
    steps: usize,
    /// The block found last, which is most often near the one wanted next.
    latest: Node,
    /// How often a layout led into freed memory.
    freed_seen: u64,
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    pub(crate) fn new(inputs: Inputs<'i>, visitor: V, progress: &'i Progress) -> Self {
        let target = &**inputs.inspector.target();
        let (arch, word) = (target.arch(), target.arch().pointer_size.into());
        Self {
            inputs,
            visitor,
            progress,
            types: TypeCache::default(),
            strategies: Strategies::default(),
            sharing: Sharing::NONE,
            window: Window::new(target),
            arch,
            word,
            state: Vec::new(),
            tier: GLOBALS,
            reached: 0,
            covered: WordSet::new(word),
            guessed: FxHashSet::default(),
            data: PlainData::new(word),
            unreached: None,
            ruled_out: Vec::new(),
            arrays: FxHashSet::default(),
            reported: FxHashSet::default(),
            active: Vec::new(),
            deep: Vec::new(),
            pointers: VecDeque::new(),
            guesses: Vec::new(),
            unscanned: Vec::new(),
            graph: None,
            max_capacity: match target.kind() {
                Kind::Core | Kind::Process => {
                    let sizes = target.regions().iter().map(|it| it.range.end - it.range.start);
                    sizes.fold(0, u64::saturating_add)
                }
                // Other targets do not list all the memory that the program had.
                _ => u64::MAX,
            },
            // The densest container has an item for each bit.
            budget: inputs.inventory.target_size.saturating_mul(8),
            is_cancelled: false,
            steps: 0,
            latest: 0,
            freed_seen: 0,
        }
    }

    /// A traversal of a part of `graph`, for a visitor that is [`Visitor::PARTIAL`].
    pub(crate) fn partial(
        inputs: Inputs<'i>,
        visitor: V,
        progress: &'i Progress,
        graph: &'i HeapGraph,
    ) -> Self {
        Self { graph: Some(graph), ..Self::new(inputs, visitor, progress) }
    }

    /// Lets other threads help. The visitor then hears only what builds the graph.
    pub(crate) fn shared(self, sharing: Sharing) -> Self {
        Self { sharing, ..self }
    }

    /// Visits all that the roots reach. `stage` is what the progress shows meanwhile.
    pub(crate) fn run(mut self, stage: &'static str) -> Result<V, Cancelled> {
        let (target, blocks) = (&**self.inputs.inspector.target(), &self.inputs.inventory.blocks);
        let stop = AtomicBool::new(false);
        std::thread::scope(|scope| {
            let rule_out = || unaligned::rule_out(target, blocks, &stop);
            let ahead = (V::HIDDEN_POINTERS && self.sharing.helpers > 0)
                .then(|| std::thread::Builder::new().spawn_scoped(scope, rule_out).ok());
            let visited = self.visit_variables(stage);
            stop.store(true, Relaxed);
            self.ruled_out = ahead.flatten().and_then(|it| it.join().ok()).unwrap_or_default();
            visited
        })?;
        self.guess_everywhere();
        self.visitor.finished(self.types.records_without_layout());
        self.finish()
    }

    /// Visits all that the variables reach by their types.
    pub(crate) fn visit_variables(&mut self, stage: &'static str) -> Result<(), Cancelled> {
        let Inputs { inventory, roots, .. } = self.inputs;
        self.state = vec![0; inventory.blocks.len()];
        self.progress.begin(stage, inventory.blocks.len())?;
        for (tier, range) in
            [(GLOBALS, 0..roots.first_local), (LOCALS, roots.first_local..roots.variables.len())]
        {
            self.tier = tier;
            for index in range {
                let Root { path, value: Some(value), .. } = &roots.variables[index] else {
                    continue;
                };
                if value.address().is_some_and(|at| inventory.is_mallocs_own(at)) {
                    continue;
                }
                let trail = Trail::default().then::<V>(|| Step::Root(path.clone()));
                self.object(value, (inventory.blocks.len() + index) as Node, false, &trail);
            }
            self.drain();
        }
        self.tier = GUESSES;
        Ok(())
    }

    /// Visits one value, and what it leads to.
    pub(crate) fn visit(&mut self, value: &Value, holder: Node, trail: &Trail<'i>) {
        self.object(value, holder, false, trail);
        self.drain();
    }

    /// Lets a partial traversal visit again what it has visited.
    pub(crate) fn forget(&mut self) {
        self.covered.clear();
        self.arrays.clear();
        self.guessed.clear();
        self.budget = self.inputs.inventory.target_size.saturating_mul(8);
    }

    /// Whether the word at this address was followed, or a layout accounts for it.
    pub(crate) fn has_covered(&self, address: u64) -> bool {
        self.covered.get(address) || self.guessed.contains(&address)
    }

    pub(crate) fn finish(self) -> Result<V, Cancelled> {
        if self.is_cancelled { Err(Cancelled) } else { Ok(self.visitor) }
    }

    fn is_root(&self, node: Node) -> bool {
        node as usize >= self.inputs.inventory.blocks.len()
    }

    /// Whether the traversal goes on from `from` into `to`.
    #[inline(always)]
    fn enters(&mut self, from: Node, to: Node) -> bool {
        !V::PARTIAL || if from == to { V::REENTERS } else { self.visitor.enters(from, to) }
    }

    #[inline(always)]
    fn typed(&mut self, block: Node, content: Content) {
        self.visitor.typed(block, Content { is_inferred: self.tier == GUESSES, ..content });
    }

    /// Whether to go on. Now and then, it reports progress.
    #[inline]
    fn step(&mut self) -> bool {
        self.steps += 1;
        if self.steps.is_multiple_of(4096) { self.report_progress() } else { !self.is_cancelled }
    }

    /// Reports progress, and returns false if the work was cancelled.
    fn report_progress(&mut self) -> bool {
        let checked =
            if V::PARTIAL { self.progress.check() } else { self.progress.reach(self.reached) };
        self.is_cancelled = checked.is_err();
        !self.is_cancelled
    }

    /// Takes `items` out of the budget. If they are more than is left, the visitor is told.
    ///
    /// Each container is bounded by the target's size, but many damaged ones could share the same memory.
    #[inline]
    fn spend(&mut self, items: u64) -> bool {
        let Some(left) = self.budget.checked_sub(items) else {
            self.visitor.gave_up();
            return false;
        };
        self.budget = left;
        true
    }

    #[inline(always)]
    fn block_at(&mut self, address: u64) -> Option<Node> {
        // Blocks that were allocated together are mostly visited together.
        self.latest = self.inputs.inventory.blocks.find_near(address, self.latest)?;
        Some(self.latest)
    }

    /// Records an edge, and returns whether it is the first to that block.
    #[inline(always)]
    fn link(
        &mut self,
        from: Node,
        to: Node,
        by: EdgeKind,
        is_borrow: bool,
        trail: &Trail<'i>,
    ) -> bool {
        // Of several locals, the first to reach a block owns it, and the others borrow it.
        let is_borrow = is_borrow || self.tier == LOCALS && self.is_root(from);
        let mut unseen = 0;
        let state = self.state.get_mut(to as usize).unwrap_or(&mut unseen);
        let is_first = *state & TIER == 0;
        let arrival = match () {
            () if is_first => Arrival::First,
            () if *state & TIER < self.tier => Arrival::Late,
            () if is_borrow => Arrival::Borrow,
            () => Arrival::Equal,
        };
        if is_first {
            *state |= self.tier;
            self.reached += 1;
            if self.tier == GUESSES {
                self.unscanned.push(to);
            }
        }
        if from != to {
            self.visitor.edge(Edge { from, to, by, arrival, trail });
        }
        is_first
    }
}
