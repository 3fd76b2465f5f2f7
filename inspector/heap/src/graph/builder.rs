//! The first walk: it builds the graph, and finds the blocks that only a walk can find.

use crate::Problem;
use crate::allocators::blocks::{Block, Blocks, Node};
use crate::allocators::inventory::LayoutAllocator;
use crate::graph::roots::Root;
use crate::graph::traversal::{Edge, EdgeKind, Inputs, Visitor};
use crate::ownership::dominators::{Graph, NONE};
use rookscope_memory::Kind;
use rookscope_symbols::TypeId;
use rookscope_values::Allocator;
use rustc_hash::FxHashSet;

/// Who leads to each block, and what it holds.
#[derive(Default)]
pub(crate) struct HeapGraph {
    /// The blocks, then the roots, then one top above the roots.
    pub(crate) graph: Graph,
    /// `void` where it is not known.
    pub(crate) types: Vec<TypeId>,
    /// Whether a block's first link is a guess.
    pub(crate) guessed: Vec<bool>,
    /// The roots that are no variables.
    pub(crate) words: Vec<Root>,
}

pub(crate) struct GraphBuilder<'i> {
    inputs: Inputs<'i>,
    links: HeapGraph,
    /// Those for `in malloc`, which can also describe a block that no malloc lists.
    in_malloc: Vec<LayoutAllocator<'i>>,
    has_pools: bool,
    instances: FxHashSet<(u64, TypeId)>,
    unlisted: Vec<Block>,
}

impl<'i> GraphBuilder<'i> {
    pub(crate) fn new(inputs: Inputs<'i>, allocators: &'i [Allocator<'i>]) -> Self {
        let count = inputs.inventory.blocks.len();
        let graph = Graph { parent: vec![NONE; count], extra: Vec::new() };
        let links = HeapGraph {
            graph,
            types: vec![TypeId::VOID; count],
            guessed: vec![false; count],
            words: Vec::new(),
        };
        let in_malloc = allocators.iter().filter(|allocator| allocator.is_in_malloc());
        let in_malloc = in_malloc
            .map(|it| LayoutAllocator::new(inputs.inspector, it, &inputs.inventory.tags))
            .collect();
        let has_pools = allocators.iter().any(Allocator::is_per_instance);
        Self {
            inputs,
            links,
            in_malloc,
            has_pools,
            instances: FxHashSet::default(),
            unlisted: Vec::new(),
        }
    }

    /// The pointer members of the pools that were met, other than those that lead to more pools.
    pub(crate) fn pool_pointers(&self) -> Vec<u64> {
        let (inspector, symbols) = (self.inputs.inspector, self.inputs.inspector.symbols());
        let is_own = |ty| matches!(symbols.ty(symbols.strip(ty)).kind, rookscope_symbols::Kind::Pointer(target) if !self.watches(target));
        let pointers = |&(address, ty): &(u64, TypeId)| {
            let members = inspector.members_of(ty).iter().filter(|member| is_own(member.ty));
            members.filter_map(move |member| address.checked_add(member.offset()?))
        };
        self.instances.iter().flat_map(pointers).collect()
    }

    /// The blocks that the inventory lacked: those in pools, and those from an allocator that is unknown.
    pub(crate) fn discoveries(&mut self, problems: &mut Vec<Problem>) -> (Vec<Block>, Vec<Block>) {
        let mut pooled = Vec::new();
        let mut instances: Vec<_> = self.instances.drain().collect();
        instances.sort_by_key(|(address, ty)| (ty.index(), *address));
        for of_one_type in instances.chunk_by(|a, b| a.1 == b.1) {
            for allocator in
                self.inputs.inspector.allocators_for(of_one_type[0].1).into_iter().flatten()
            {
                let mut reader = LayoutAllocator::new(
                    self.inputs.inspector,
                    &allocator,
                    &self.inputs.inventory.tags,
                );
                of_one_type
                    .iter()
                    .for_each(|(address, _)| reader.walk(*address, &mut pooled, problems));
            }
        }
        let mut unlisted = std::mem::take(&mut self.unlisted);
        unlisted.sort_unstable_by_key(|block| (block.start(), std::cmp::Reverse(block.end())));
        unlisted.dedup_by(|inner, outer| outer.holds(inner.start()));
        let (pooled, _) = Blocks::new(pooled);
        let is_free = |known: &Blocks, unlisted: &Block| {
            known
                .get(known.first_after(unlisted.start()))
                .is_none_or(|next| next.start() >= unlisted.end())
        };
        unlisted.retain(|unlisted| {
            unlisted.size() > 0
                && is_free(&pooled, unlisted)
                && is_free(&self.inputs.inventory.blocks, unlisted)
        });
        (pooled.into_vec(), unlisted)
    }

    pub(crate) fn finish(self) -> HeapGraph {
        let mut links = self.links;
        let roots = self.inputs.roots.variables.len() + links.words.len();
        let Graph { parent, extra } = &mut links.graph;
        let top = parent.len() + roots;
        parent.reserve_exact(roots + 1);
        parent.resize(top, top as Node);
        parent.push(NONE);
        extra.sort_unstable();
        extra.dedup();
        extra.shrink_to_fit();
        links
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

impl<'i> Visitor<'i> for GraphBuilder<'i> {
    const FAST_PATH: bool = true;

    #[inline(always)]
    fn edge(&mut self, Edge { from, to, by, is_first, is_weak, .. }: Edge) {
        let Graph { parent, extra } = &mut self.links.graph;
        if is_first {
            parent[to as usize] = from;
            // Most blocks are not guessed, and pages that are never written take no memory.
            if by == EdgeKind::Guess {
                self.links.guessed[to as usize] = true;
            }
        } else if !is_weak && parent[to as usize] != from && extra.last() != Some(&(to, from)) {
            add_extra(extra, (to, from));
        }
    }

    fn root(&mut self, root: impl FnOnce() -> Root) {
        self.links.words.push(root());
    }

    fn watches(&self, ty: TypeId) -> bool {
        self.has_pools && self.inputs.inspector.allocators_for(ty).iter().any(Result::is_ok)
    }

    fn instance(&mut self, ty: TypeId, address: u64) {
        self.instances.insert((address, self.inputs.inspector.symbols().strip(ty)));
    }

    #[inline]
    fn typed(&mut self, block: Node, ty: TypeId) {
        let known = &mut self.links.types[block as usize];
        *known = if *known == TypeId::VOID { ty } else { *known };
    }

    fn unlisted(&mut self, address: u64, size: u64, is_owned: bool) {
        // Beside a known malloc, only `owns` is evidence of another allocator.
        let is_claimed =
            self.unlisted.last().is_some_and(|last| last.payload() == address && last.size() == 0);
        if !is_owned && !is_claimed && self.inputs.inventory.knows_malloc
            || self.unlisted.last().is_some_and(|last| last.size() > 0 && last.holds(address))
            || !self.may_be_heap(address)
        {
            return;
        }
        let described = self.in_malloc.iter_mut().find_map(|reader| reader.before(address));
        let room = self
            .inputs
            .inspector
            .target()
            .region_at(address)
            .map_or(size, |region| region.range.end - address);
        self.unlisted.push(described.unwrap_or(Block::untagged(address, size.min(room))));
    }
}

/// Many pointers between the same few blocks must not take memory of their own.
fn add_extra(extra: &mut Vec<(Node, Node)>, edge: (Node, Node)) {
    if extra.len() == extra.capacity() && extra.len() > 1 << 20 {
        extra.sort_unstable();
        extra.dedup();
        extra.reserve(extra.len() / 2);
    }
    extra.push(edge);
}
