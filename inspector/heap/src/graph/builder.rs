//! Builds the graph from a traversal, and finds the blocks that only a traversal can find.
//!
//! A pool's blocks are known only once the pool itself has been reached, and those of an unknown
//! allocator only once a container points to them. When a traversal finds such blocks, they are
//! added to the inventory and the traversal starts again.

use super::checks::{Checks, USUAL_SLACK_ROWS};
use super::contents::{Content, Contents};
use super::edges::{EdgeKind, Graph};
use super::roots::Roots;
use super::traversal::{Arrival, Edge, Inputs, Sharing, Spot, Trail, Traversal, Visitor};
use super::untyped_roots::{UntypedRoots, Word};
use crate::allocators::blocks::{Block, Blocks, Node};
use crate::allocators::described::{Findings, LayoutAllocator, Outer, read_headers};
use crate::allocators::inventory::Inventory;
use crate::problem::ProblemKind;
use crate::{Cancelled, Coverage, Progress, searched};
use rookscope_memory::Kind;
use rookscope_symbols::TypeId;
use rookscope_values::{Allocator, Inspector, Message};
use rustc_hash::{FxHashMap, FxHashSet};

/// Pools may hold further pools, and each level takes a traversal.
const MAX_TRAVERSALS: usize = 4;

/// The result of the second stage: what leads to each block, and what each holds.
#[derive(Default)]
pub(crate) struct HeapGraph {
    /// Each node's parent is the source of the first edge to it, which may not be the best.
    pub(crate) edges: Graph,
    pub(crate) contents: Contents,
    /// Their nodes follow those of the variables.
    pub(crate) untyped_roots: UntypedRoots,
    /// For each object outside all blocks that a pointer leads to, the first holder of such a pointer.
    pub(crate) outside: FxHashMap<u64, Node>,
    /// The addresses of the values whose layout failed.
    pub(crate) corrupt: FxHashSet<u64>,
    pub(crate) checks: Checks,
    /// Whether some long container was not followed to its end.
    is_cut_short: bool,
    /// The record types that were met and have no layout.
    pub(crate) records_without_layout: Vec<TypeId>,
}

/// Traverses the heap until it finds no new blocks, and adds those that it finds to `inventory`.
pub(crate) fn build(
    inspector: &Inspector,
    allocators: &[Allocator],
    inventory: &mut Inventory,
    roots: &Roots,
    progress: &Progress,
) -> Result<HeapGraph, Cancelled> {
    let (mut traversals, mut has_unlisted) = (0, false);
    loop {
        let inputs = Inputs { inspector, inventory, roots };
        let builder = GraphBuilder::<true>::new(inputs, allocators);
        let traversal =
            Traversal::new(inputs, builder, progress).shared(Sharing::for_this_machine());
        let mut builder = traversal.run("Following pointers")?;
        traversals += 1;
        let pool_pointers = builder.pool_pointers();
        let mut findings = Findings::default();
        let pooled = builder.pooled_blocks(allocators, &mut findings);
        let unlisted = builder.unlisted_blocks(&pooled);
        let (known, mut pooled) = (&inventory.blocks, pooled.into_vec());
        pooled.retain(|new| {
            known.find(new.payload()).is_none_or(|old| known[old as usize].size() != new.size())
        });
        has_unlisted |= !unlisted.is_empty();
        let is_final = pooled.is_empty()
            && unlisted.is_empty()
            && pool_pointers.iter().all(|slot| inventory.pool_pointers.contains(slot));
        if is_final || traversals == MAX_TRAVERSALS {
            let graph = builder.finish();
            inventory.add_findings(findings);
            if graph.is_cut_short {
                let reason = "the containers have more items than the target has bits, so some were not followed to their end";
                inventory.lower_coverage(Coverage::Disagrees(reason.into()));
            }
            if has_unlisted && inventory.knows_malloc {
                inventory.add_unknown_allocator("some containers own memory from an allocator that is unknown: of that, only what the layouts reach is counted".into());
            }
            return Ok(graph);
        }
        drop(builder);
        inventory.add_blocks(pooled, unlisted);
        inventory.pool_pointers.extend(pool_pointers);
    }
}

/// The visitor that records the graph. Only tests turn the fast path off, to compare the two.
pub(crate) struct GraphBuilder<'i, const FAST_PATH: bool> {
    inputs: Inputs<'i>,
    graph: HeapGraph,
    /// The allocators with a header `in malloc`, which can also describe a block that no malloc lists.
    with_headers: Vec<LayoutAllocator<'i>>,
    /// The addresses and types of the pools that were met: the instances that an allocator is `for`.
    pools: FxHashSet<(u64, TypeId)>,
    unlisted: Vec<Block>,
}

impl<'i, const FAST_PATH: bool> GraphBuilder<'i, FAST_PATH> {
    pub(crate) fn new(inputs: Inputs<'i>, allocators: &'i [Allocator<'i>]) -> Self {
        let count = inputs.inventory.blocks.len();
        let graph = HeapGraph {
            edges: Graph::new(count),
            contents: Contents::new(count),
            checks: Checks::keeping(USUAL_SLACK_ROWS),
            ..HeapGraph::default()
        };
        let with_headers = allocators
            .iter()
            .filter(|allocator| allocator.is_in_malloc())
            .map(|it| LayoutAllocator::new(inputs.inspector, it, &inputs.inventory.tags))
            .collect();
        Self { inputs, graph, with_headers, pools: FxHashSet::default(), unlisted: Vec::new() }
    }

    /// Keeps this many of the containers with most slack.
    pub(crate) fn keeping_slack(mut self, rows: usize) -> Self {
        self.graph.checks = Checks::keeping(rows);
        self
    }

    /// The addresses of the pools' pointer members, other than those that lead to more pools.
    fn pool_pointers(&self) -> Vec<u64> {
        let (inspector, symbols) = (self.inputs.inspector, self.inputs.inspector.symbols());
        let is_own = |ty| match symbols.ty(symbols.strip(ty)).kind {
            rookscope_symbols::Kind::Pointer(target) => !self.watches(target),
            _ => false,
        };
        let mut slots = Vec::new();
        for pools in self.pools_by_type().chunk_by(|a, b| a.1 == b.1) {
            let members = inspector.members_of(pools[0].1).iter().filter(|it| is_own(it.ty));
            for offset in members.filter_map(|member| member.offset()) {
                slots.extend(pools.iter().filter_map(|(address, _)| address.checked_add(offset)));
            }
        }
        slots
    }

    fn pools_by_type(&self) -> Vec<(u64, TypeId)> {
        let mut pools: Vec<_> = self.pools.iter().copied().collect();
        pools.sort_by_key(|(address, ty)| (ty.index(), *address));
        pools
    }

    /// The blocks of the pools that were met.
    fn pooled_blocks(&self, allocators: &[Allocator], findings: &mut Findings) -> Blocks {
        let (inspector, tags) = (self.inputs.inspector, &self.inputs.inventory.tags);
        let (mut blocks, mut budget) = (Vec::new(), searched::max_blocks(&**inspector.target()));
        for pools in self.pools_by_type().chunk_by(|a, b| a.1 == b.1) {
            for allocator in inspector.allocators_for(pools[0].1) {
                let Ok(allocator) = allocator.inspect_err(|cause| findings.add_unbound(cause))
                else {
                    continue;
                };
                let mut reader = LayoutAllocator::new(inspector, &allocator, tags);
                for (address, _) in pools {
                    reader.list(*address, &mut blocks, findings, &mut budget);
                }
            }
        }
        let mut blocks = Blocks::new(blocks).0.into_vec();
        read_headers(inspector, allocators, tags, (Outer::LayoutAllocator, &mut blocks), findings);
        Blocks::new(blocks).0
    }

    /// What was reached in memory that neither the inventory nor `pooled` lists.
    fn unlisted_blocks(&mut self, pooled: &Blocks) -> Vec<Block> {
        let mut unlisted = std::mem::take(&mut self.unlisted);
        unlisted.sort_unstable_by_key(|block| (block.start(), std::cmp::Reverse(block.end())));
        unlisted.dedup_by(|inner, outer| outer.holds(inner.start()));
        let is_apart = |known: &Blocks, block: &Block| {
            known.get(known.first_after(block.start())).is_none_or(|it| it.start() >= block.end())
        };
        let known = &self.inputs.inventory.blocks;
        unlisted.retain(|it| it.size() > 0 && is_apart(pooled, it) && is_apart(known, it));
        unlisted
    }

    /// Adds the roots and the top node.
    pub(crate) fn finish(self) -> HeapGraph {
        let mut graph = self.graph;
        graph.edges.finish(self.inputs.roots.variables.len() + graph.untyped_roots.all.len());
        graph.checks.trim_slack();
        graph
    }

    /// Whether memory that is in no known block can be on some heap.
    fn may_be_heap(&self, address: u64) -> bool {
        let Inputs { inspector, inventory, roots } = self.inputs;
        let target = inspector.target();
        matches!(target.kind(), Kind::Image | Kind::Raw)
            || target
                .region_at(address)
                .is_some_and(|region| region.file.is_none() && region.permissions.write)
                && !inventory.managed.contains(address)
                && inspector.symbols().module_at(address).is_none()
                && roots.thread_of(address).is_none()
    }
}

impl<'i, const FAST_PATH: bool> Visitor<'i> for GraphBuilder<'i, FAST_PATH> {
    const FAST_PATH: bool = FAST_PATH;
    const LATE_EDGES: bool = false;
    const HIDDEN_POINTERS: bool = true;

    #[inline(always)]
    fn edge(&mut self, Edge { from, to, by, arrival, .. }: Edge) {
        let (edges, Inputs { inventory, roots, .. }) = (&mut self.graph.edges, self.inputs);
        // A callee only borrows its caller's shared pointer, but another thread or task has its own.
        let is_other_owner = |first: Node| {
            let [first, this] =
                [first, from].map(|it| (it as usize).checked_sub(inventory.blocks.len()));
            by == EdgeKind::Owned
                && first.zip(this).is_some_and(|(a, b)| roots.are_on_different_stacks(a, b))
        };
        match arrival {
            Arrival::First => edges.set_parent(from, to, by),
            Arrival::Equal => edges.add(from, to, by),
            Arrival::Borrow
                if edges.parent[to as usize] == from
                    || by.standing() < edges.kind(to).standing()
                    || is_other_owner(edges.parent[to as usize]) =>
            {
                edges.add(from, to, by)
            }
            Arrival::Borrow | Arrival::Late => {}
        }
    }

    fn untyped_root(&mut self, word: Word, block: Node) -> Node {
        let Inputs { inspector, inventory, roots } = self.inputs;
        let position = self.graph.untyped_roots.add(inspector, roots, word, block);
        (inventory.blocks.len() + roots.variables.len() + position) as Node
    }

    fn watches(&self, ty: TypeId) -> bool {
        self.inputs.is_pool(ty)
    }

    fn instance(&mut self, spot: Spot, _: &Trail) {
        self.pools.insert((spot.address, self.inputs.inspector.symbols().strip(spot.ty)));
    }

    #[inline(always)]
    fn typed(&mut self, block: Node, content: Content) {
        self.graph.contents.offer(block, content);
    }

    #[inline(always)]
    fn sound(&mut self, spot: Spot, unused: u64, _: &Trail) {
        self.graph.checks.add_sound(spot, unused);
    }

    fn outside(&mut self, address: u64, holder: Node) {
        self.graph.outside.entry(address).or_insert(holder);
    }

    fn unlisted(&mut self, address: u64, size: u64, is_owned: bool) {
        // Beside a known malloc, only `owns` is evidence of another allocator. A container that
        // owns storage of an unknown size gives that size with its items, which come next.
        let last = self.unlisted.last();
        let gives_size = last.is_some_and(|last| last.payload() == address && last.size() == 0);
        if !is_owned && !gives_size && self.inputs.inventory.knows_malloc
            || last.is_some_and(|last| last.size() > 0 && last.holds(address))
            || !self.may_be_heap(address)
        {
            return;
        }
        let described = self.with_headers.iter_mut().find_map(|it| it.block_with_payload(address));
        let region = self.inputs.inspector.target().region_at(address);
        let room = region.map_or(size, |region| region.range.end - address);
        self.unlisted.push(described.unwrap_or(Block::untagged(address, size.min(room))));
    }

    fn failed(&mut self, address: u64) {
        self.graph.corrupt.insert(address);
    }

    fn problem(
        &mut self,
        kind: ProblemKind,
        spot: Spot,
        address: Option<u64>,
        message: impl FnOnce() -> Message,
        _: &Trail,
    ) {
        self.graph.checks.add_problem(kind, spot, address, message);
    }

    fn gave_up(&mut self) {
        self.graph.is_cut_short = true;
    }

    fn finished(&mut self, records_without_layout: &[TypeId]) {
        self.graph.records_without_layout = records_without_layout.to_vec();
    }
}
