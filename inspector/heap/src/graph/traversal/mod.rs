//! The walk from the roots over everything that they reach. An [`Visitor`] makes use of it.
//!
//! Items come before raw pointers, and all that has a type before any guess, so the best path to a
//! block is the first. Each word is followed once.

mod type_cache;

mod fast_path;
mod guess;
mod layouts;
mod path;
mod typed;

pub(crate) use guess::for_each_word;
pub(crate) use path::{Path, Step};

use crate::allocators::blocks::Node;
use crate::allocators::inventory::Inventory;
use crate::graph::roots::{Root, Roots};
use crate::ranges::WordSet;
use crate::{Cancelled, Progress};
use fast_path::Strategies;
use rookscope_memory::{Arch, Window};
use rookscope_symbols::TypeId;
use rookscope_values::{Elements, Inspector, Laid, Value};
use rustc_hash::FxHashSet;
use std::collections::VecDeque;
use type_cache::TypeCache;

/// What a walk goes over.
#[derive(Clone, Copy)]
pub(crate) struct Inputs<'i> {
    pub(crate) inspector: &'i Inspector,
    pub(crate) inventory: &'i Inventory,
    pub(crate) roots: &'i Roots,
}

/// What makes an edge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EdgeKind {
    Layout,
    Pointer,
    Guess,
}

/// A way in which one node leads to a block.
pub(crate) struct Edge<'a, 'i> {
    pub(crate) from: Node,
    pub(crate) to: Node,
    pub(crate) by: EdgeKind,
    /// The first edge to this block.
    pub(crate) is_first: bool,
    /// A stale copy, a borrow or a guess beside a better edge: it has no share in the block.
    pub(crate) is_weak: bool,
    pub(crate) path: &'a Path<'i>,
}

#[allow(unused_variables)]
pub(crate) trait Visitor<'i> {
    /// Whether paths are kept. Without them a walk allocates nothing for an item.
    const NAMED: bool = false;
    /// Whether the walk may take a [`fast_path`], which tells only of edges and types.
    const FAST_PATH: bool = false;

    fn edge(&mut self, edge: Edge<'_, 'i>) {}
    /// A word without a type became the next root.
    fn root(&mut self, root: impl FnOnce() -> Root) {}
    /// A root, or what a pointer or a layout leads to; not their raw members.
    fn object(&mut self, value: &Value, path: &Path<'i>) {}
    fn elements(&mut self, elements: &Elements, path: &Path<'i>) {}
    /// Any record, laid out or not, of a type that [`Visitor::watches`].
    fn instance(&mut self, ty: TypeId, address: u64) {}
    fn watches(&self, ty: TypeId) -> bool {
        false
    }
    /// A value whose layout was walked to its end.
    fn sound(&mut self, laid: &Laid<'i>, count: u64, path: &Path<'i>) {}
    /// The block holds an object, or the items of a container, of this type.
    fn typed(&mut self, block: Node, ty: TypeId) {}
    fn owned(&mut self, block: Node, address: u64, path: &Path<'i>) {}
    /// Something in no known block that may be on a heap.
    fn unlisted(&mut self, address: u64, size: u64, is_owned: bool) {}
    fn problem(&mut self, message: impl FnOnce() -> String, path: &Path<'i>) {}
}

/// Which part of the walk first reached a block; 0 if none has.
const TIER: u8 = 3;
const GLOBALS: u8 = 1;
const LOCALS: u8 = 2;
const GUESSES: u8 = 3;
/// A container has said what in this block is alive, or it was scanned.
const SCANNED: u8 = 4;

/// Work that is put off: a pointer to follow, or a value too deep for the stack.
struct Pending<'i, T> {
    what: T,
    holder: Node,
    is_quiet: bool,
    path: Path<'i>,
}

pub(crate) struct Traversal<'i, V> {
    inputs: Inputs<'i>,
    pub(crate) visitor: V,
    progress: &'i Progress,
    types: TypeCache,
    strategies: Strategies<'i>,
    window: Window<'i>,
    arch: Arch,
    word: u64,
    /// For each block. A shallow walk has none, so that it costs only what it touches.
    state: Vec<u8>,
    tier: u8,
    reached: usize,
    next_root: Node,
    /// The words that were followed, or that a layout accounts for.
    covered: WordSet,
    /// Long runs that were walked, since many views may share one.
    runs: FxHashSet<(u64, u64, TypeId)>,
    /// The corrupt values that are smaller than a word, and so may be met again.
    reported: FxHashSet<(u64, TypeId)>,
    /// The laid-out values being walked.
    active: Vec<(u64, TypeId)>,
    deep: Vec<Pending<'i, Value>>,
    pointers: VecDeque<Pending<'i, (u64, TypeId)>>,
    guesses: Vec<Pending<'i, Node>>,
    unscanned: Vec<Node>,
    /// Notes where pointers lead, and follows none.
    is_shallow: bool,
    is_cancelled: bool,
    steps: usize,
    /// The block found last, which is most often the one wanted next.
    latest: Node,
    /// How often a layout led into freed memory.
    freed_seen: u64,
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    pub(crate) fn new(inputs: Inputs<'i>, visitor: V, progress: &'i Progress) -> Self {
        let arch = inputs.inspector.target().arch();
        let word = arch.pointer_size.into();
        let blocks = inputs.inventory.blocks.len();
        Self {
            inputs,
            visitor,
            progress,
            types: TypeCache::default(),
            strategies: Strategies::default(),
            window: Window::new(&**inputs.inspector.target()),
            arch,
            word,
            state: Vec::new(),
            tier: GLOBALS,
            reached: 0,
            next_root: (blocks + inputs.roots.variables.len()) as Node,
            covered: WordSet::new(word),
            runs: FxHashSet::default(),
            reported: FxHashSet::default(),
            active: Vec::new(),
            deep: Vec::new(),
            pointers: VecDeque::new(),
            guesses: Vec::new(),
            unscanned: Vec::new(),
            is_shallow: false,
            is_cancelled: false,
            steps: 0,
            latest: 0,
            freed_seen: 0,
        }
    }

    /// Walks all that the roots reach.
    pub(crate) fn run(mut self, stage: &'static str) -> Result<V, Cancelled> {
        let Inputs { inventory, roots, .. } = self.inputs;
        self.state = vec![0; inventory.blocks.len()];
        self.progress.begin(stage, inventory.blocks.len())?;
        for (tier, range) in
            [(GLOBALS, 0..roots.first_local), (LOCALS, roots.first_local..roots.variables.len())]
        {
            self.tier = tier;
            for index in range {
                let Root { name, value: Some(value), .. } = &roots.variables[index] else {
                    continue;
                };
                if value.address().is_some_and(|at| inventory.is_mallocs_own(at)) {
                    continue;
                }
                let path = Path::default().then::<V>(|| Step::Root(name));
                self.object(value, (inventory.blocks.len() + index) as Node, false, &path);
            }
            self.drain();
        }
        self.tier = GUESSES;
        self.guess_everywhere();
        if self.is_cancelled { Err(Cancelled) } else { Ok(self.visitor) }
    }

    /// Walks one value and its items, but nothing that its raw pointers lead to.
    pub(crate) fn shallow(&mut self, value: &Value, holder: Node) {
        self.is_shallow = true;
        self.object(value, holder, true, &Path::default());
        self.drain();
    }

    /// Whether to go on. Now and then, reports progress.
    #[inline]
    fn step(&mut self) -> bool {
        self.steps += 1;
        if self.steps.is_multiple_of(4096) {
            self.is_cancelled = self.progress.reach(self.reached).is_err();
        }
        !self.is_cancelled
    }

    #[inline]
    fn block_at(&mut self, address: u64) -> Option<Node> {
        // Blocks that were allocated together are walked together.
        self.latest = self.inputs.inventory.blocks.find_near(address, self.latest)?;
        Some(self.latest)
    }

    #[inline(always)]
    fn link(
        &mut self,
        from: Node,
        to: Node,
        by: EdgeKind,
        is_borrow: bool,
        path: &Path<'i>,
    ) -> bool {
        // Of several locals, the first to reach a block owns it, and the others borrow it.
        let is_borrow = is_borrow || self.tier == LOCALS && from as usize >= self.state.len();
        let mut unseen = 0;
        let state = self.state.get_mut(to as usize).unwrap_or(&mut unseen);
        let is_first = *state & TIER == 0;
        let is_weak = !is_first && (*state & TIER < self.tier || is_borrow);
        if is_first {
            *state |= self.tier;
            self.reached += 1;
            if self.tier == GUESSES {
                self.unscanned.push(to);
            }
        }
        if from != to {
            self.visitor.edge(Edge { from, to, by, is_first, is_weak, path });
        }
        is_first
    }
}
