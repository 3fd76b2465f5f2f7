//! The blocks of all allocators in one list, and how complete that list is.

use super::blocks::{self, Block, Blocks};
use super::described::{Findings, LayoutAllocator, Outer, read_headers};
use super::tags::Tags;
use super::{AllocatorSummary, Coverage, MALLOCS, MallocHeap, unknown};
use crate::problem::Problem;
use crate::ranges::Ranges;
use crate::{Cancelled, Progress, Usage, searched};
use rookscope_memory::{Cause, Target, Thread};
use rookscope_symbols::Symbols;
use rookscope_values::{Allocator, Inspector};
use rustc_hash::FxHashSet;

/// The result of the first stage.
#[derive(Default)]
pub(crate) struct Inventory {
    pub(crate) blocks: Blocks,
    pub(crate) tags: Tags,
    /// The mallocs, then the allocators that layouts describe.
    pub(crate) allocators: Vec<AllocatorSummary>,
    /// The worst coverage of any allocator, or of the dump itself.
    pub(crate) coverage: Coverage,
    /// Whether any malloc was read. If not, there are only the blocks that layouts reach or describe.
    pub(crate) knows_malloc: bool,
    /// What the mallocs manage. Outside blocks, nothing in it is alive.
    pub(crate) managed: Ranges,
    /// What the mallocs have free.
    pub(crate) freed: Ranges,
    /// The mallocs' own variables, which keep no block alive.
    pub(crate) malloc_globals: Ranges,
    /// The blocks that hold other blocks, and so are not counted themselves.
    pub(crate) arenas: Ranges,
    /// The blocks that are never leaks: those that no allocator lists, which are known only because
    /// they are reached, and those that a malloc knows to be held.
    pub(crate) unlisted: Ranges,
    /// The addresses of the pointer members of each pool: an instance that an allocator's layout is `for`.
    pub(crate) pool_pointers: FxHashSet<u64>,
    /// The size of each kind of `in malloc` header that was found.
    pub(crate) header_sizes: Vec<u64>,
    /// The size of the target in bytes, which bounds the work of the later stages.
    pub(crate) target_size: u64,
    pub(crate) problems: Vec<Problem>,
    /// What the figures leave out, and why.
    pub(crate) notes: Vec<String>,
}

impl Inventory {
    /// Lists the blocks of the mallocs, and of the layouts' allocators that need no instance.
    pub(crate) fn take(
        inspector: &Inspector,
        allocators: &[Allocator],
        progress: &Progress,
    ) -> Result<Self, Cancelled> {
        let target = &**inspector.target();
        let mut inventory = Self { target_size: searched::size(target), ..Self::default() };
        if is_truncated(target) {
            let reason = "the dump is truncated, so blocks and the pointers to them may be missing";
            inventory.lower_coverage(Coverage::Missing(reason.into()));
        }
        if let Some(index) = target.threads().iter().position(|it| has_blank_stack(target, it)) {
            let reason = format!(
                "the stack of thread {} is only zeros in this dump, so the pointers on it are missing",
                index + 1
            );
            inventory.lower_coverage(Coverage::Missing(reason));
        }
        progress.begin("Walking malloc", 0)?;
        let mut blocks = inventory.scan_mallocs(inspector.symbols());
        blocks::sort(&mut blocks);

        progress.begin("Reading headers", 0)?;
        let (tags, mut findings) = (&inventory.tags, Findings::default());
        read_headers(inspector, allocators, tags, (Outer::Malloc, &mut blocks), &mut findings);

        progress.begin("Walking arenas", 0)?;
        let (mut listed, mut budget) = (Vec::new(), searched::max_blocks(target));
        for allocator in allocators.iter().filter(|it| it.has_walk() && !it.is_per_instance()) {
            let mut reader = LayoutAllocator::new(inspector, allocator, tags);
            reader.list(0, &mut listed, &mut findings, &mut budget);
        }
        let outer = (Outer::LayoutAllocator, &mut listed[..]);
        read_headers(inspector, allocators, tags, outer, &mut findings);
        blocks.append(&mut listed);

        let (blocks, arenas) = Blocks::new(blocks);
        (inventory.blocks, inventory.arenas) = (blocks, Ranges::new(arenas));
        inventory.add_findings(findings);
        Ok(inventory)
    }

    /// Scans every known malloc, records all but the blocks, and returns those.
    fn scan_mallocs(&mut self, symbols: &Symbols) -> Vec<Block> {
        let (mut all, mut found) = (MallocHeap::default(), Vec::new());
        for malloc in MALLOCS {
            let claimed = Ranges::new(all.managed.clone());
            let Some(mut heap) = malloc.scan(symbols, &claimed) else { continue };
            self.knows_malloc |= !matches!(heap.coverage, Coverage::Unknown(_));
            found.push((heap.module, !heap.blocks.is_empty()));
            self.add_allocator(AllocatorSummary {
                name: heap.name.clone(),
                in_use: blocks::total(&heap.blocks),
                free_bytes: Some(heap.free_bytes),
                coverage: heap.coverage.clone(),
            });
            // The longer list stays where it is, and only the shorter is copied.
            if all.blocks.len() < heap.blocks.len() {
                std::mem::swap(&mut all.blocks, &mut heap.blocks);
            }
            all.absorb(heap);
        }
        if let Some(reason) = unknown::malloc(symbols, &found) {
            self.knows_malloc = false;
            self.add_unknown_allocator(reason);
        }
        self.managed = Ranges::new(all.managed);
        self.freed = Ranges::new(all.freed);
        self.malloc_globals = Ranges::new(all.globals);
        self.unlisted = Ranges::new(all.held);
        self.problems = all.problems;
        all.blocks
    }

    pub(crate) fn lower_coverage(&mut self, coverage: Coverage) {
        self.notes.extend(coverage.reason().map(String::from));
        self.coverage.lower_to(coverage);
    }

    fn add_allocator(&mut self, summary: AllocatorSummary) {
        self.lower_coverage(summary.coverage.clone());
        self.allocators.push(summary);
    }

    pub(crate) fn add_unknown_allocator(&mut self, reason: String) {
        self.add_allocator(AllocatorSummary {
            name: "an unknown allocator".into(),
            in_use: Usage::default(),
            free_bytes: None,
            coverage: Coverage::Unknown(reason),
        });
    }

    pub(crate) fn add_findings(&mut self, mut findings: Findings) {
        for summary in findings.summaries {
            match self.allocators.iter_mut().find(|known| known.name == summary.name) {
                Some(known) => {
                    known.in_use += summary.in_use;
                    if known.coverage == Coverage::Complete {
                        known.coverage = summary.coverage.clone();
                        self.lower_coverage(summary.coverage);
                    }
                }
                None => self.add_allocator(summary),
            }
        }
        self.problems.append(&mut findings.problems);
        self.header_sizes.append(&mut findings.header_sizes);
    }

    /// Adds the blocks that a traversal found: those of pools, and those that no allocator lists.
    pub(crate) fn add_blocks(&mut self, pooled: Vec<Block>, unlisted: Vec<Block>) {
        let extents = unlisted.iter().map(|block| block.start()..block.end());
        self.unlisted = Ranges::new(extents.chain(self.unlisted.iter()).collect());
        let mut all = std::mem::take(&mut self.blocks).into_vec();
        all.extend(pooled.into_iter().chain(unlisted));
        let (blocks, mut arenas) = Blocks::new(all);
        self.blocks = blocks;
        arenas.extend(self.arenas.iter());
        self.arenas = Ranges::new(arenas);
    }

    /// Whether a variable at `address` is part of a malloc's own state.
    pub(crate) fn is_mallocs_own(&self, address: u64) -> bool {
        self.malloc_globals.contains(address)
            || self.managed.contains(address)
                && !self.arenas.contains(address)
                && self.blocks.find(address).is_none()
    }

    /// Whether `address` is in memory that a malloc has free.
    pub(crate) fn is_freed(&self, address: u64) -> bool {
        self.freed.contains(address) && self.blocks.find(address).is_none()
    }
}

/// Whether the dump has zeros in place of a thread's stack and of the descriptor at its top.
///
/// From glibc 2.42, a stack's guard page is part of its mapping. An older GDB cannot read that page,
/// and then writes none of the mapping's bytes.
fn has_blank_stack(target: &dyn Target, thread: &Thread) -> bool {
    let is_blank = |address: u64| {
        let mut bytes = [0; 256];
        target.read(address, &mut bytes).is_ok() && bytes == [0; 256]
    };
    thread.thread_pointer.is_some_and(is_blank) && is_blank(thread.registers.sp)
}

fn is_truncated(target: &dyn Target) -> bool {
    let is_cut = |at| matches!(target.run_at(at), Err(fault) if fault.cause == Cause::Truncated);
    target.regions().iter().any(|region| region.permissions.write && is_cut(region.range.end - 1))
}
