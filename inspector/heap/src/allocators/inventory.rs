//! Every block, with its size and tag.

use super::{AllocatorSummary, Coverage, MALLOCS, MAX_PROBLEMS, MallocHeap};
use crate::allocators::blocks::{self, Block, Blocks, Tag};
use crate::ranges::Ranges;
use crate::{Cancelled, Problem, Progress};
use rayon::prelude::*;
use rookscope_memory::{Cause, Kind, Os};
use rookscope_values::{Allocator, Failure, FailureKind, Inspector, Shape, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use std::sync::Mutex;

pub(crate) struct Inventory {
    pub(crate) blocks: Blocks,
    pub(crate) tags: Tags,
    /// Whether the system allocator was walked. If not, there are only the blocks that are reached.
    pub(crate) knows_malloc: bool,
    /// Whether all of it could be read.
    pub(crate) is_whole: bool,
    /// What malloc manages. Outside blocks, it is free.
    pub(crate) managed: Ranges,
    /// The mallocs' own variables, which keep no block alive.
    pub(crate) malloc_globals: Ranges,
    pub(crate) allocators: Vec<AllocatorSummary>,
    /// The blocks that hold other blocks, and so are not counted.
    pub(crate) arenas: Ranges,
    /// The blocks that are known only because a walk reached them, and so cannot be leaks.
    pub(crate) unlisted: Ranges,
    /// The addresses of the pointer members of each instance that an allocator applies to.
    pub(crate) pool_pointers: FxHashSet<u64>,
    pub(crate) free_bytes: u64,
    /// The sizes of the headers that were found at the start of malloc blocks.
    pub(crate) header_sizes: Vec<u64>,
    pub(crate) problems: Vec<Problem>,
    pub(crate) notes: Vec<String>,
}

/// The names of tags, each with its number.
pub(crate) struct Tags(Mutex<(Vec<String>, FxHashMap<String, Tag>)>);

impl Tags {
    pub(crate) fn name(&self, tag: Tag) -> String {
        self.0.lock().map(|tags| tags.0[tag as usize].clone()).unwrap_or_default()
    }

    fn number(&self, name: String) -> Tag {
        let Ok(mut tags) = self.0.lock() else { return 0 };
        let (names, numbers) = &mut *tags;
        let is_full = names.len() >= Tag::MAX as usize && !numbers.contains_key(&name);
        *numbers.entry(if is_full { "(other tags)".into() } else { name }).or_insert_with_key(
            |name| {
                names.push(name.clone());
                (names.len() - 1) as Tag
            },
        )
    }
}

/// Turns one allocator's blocks into ours. It remembers tags by their bits, to name each once.
pub(crate) struct LayoutAllocator<'a> {
    inspector: &'a Inspector,
    pub(crate) allocator: &'a Allocator<'a>,
    tags: &'a Tags,
    known: FxHashMap<Option<(usize, u128)>, Tag>,
}

impl<'a> LayoutAllocator<'a> {
    pub(crate) fn new(
        inspector: &'a Inspector,
        allocator: &'a Allocator<'a>,
        tags: &'a Tags,
    ) -> Self {
        Self { inspector, allocator, tags, known: FxHashMap::default() }
    }

    fn tag(&mut self, tag: Option<Value>) -> Tag {
        let Some(mut tag) = tag else {
            return *self
                .known
                .entry(None)
                .or_insert_with(|| self.tags.number(self.allocator.name.into()));
        };
        tag.format.bare = true;
        let name = || self.tags.number(self.inspector.line(&tag));
        let bits = match self.inspector.shape(&tag) {
            Shape::Integer(number) | Shape::Enum { number, .. } => number.bits,
            Shape::Text(text) if text.address != 0 => {
                u128::from(text.address) << 64 | u128::from(text.units)
            }
            _ => return name(),
        };
        *self.known.entry(Some((tag.ty.index(), bits))).or_insert_with(name)
    }

    /// The block whose header is in this malloc block, and what is wrong with that header.
    fn in_malloc(&mut self, outer: Block) -> Option<(Block, Option<String>)> {
        let header = self.allocator.header_in(outer.start(), outer.size())?;
        Some(match self.allocator.block_at(header) {
            Ok(found) => {
                let room = outer.end().saturating_sub(found.address);
                let fault = (found.size > room)
                    .then(|| format!("it claims {} bytes, where malloc gave {room}", found.size));
                (
                    Block::new(
                        outer.start(),
                        found.address,
                        found.size.min(room),
                        self.tag(found.tag),
                    ),
                    fault,
                )
            }
            Err(failure) => (outer, Some(failure.to_string())),
        })
    }

    /// The block with this payload, if a header of this allocator comes before it.
    pub(crate) fn before(&mut self, payload: u64) -> Option<Block> {
        let header = payload.checked_sub(self.allocator.header.as_ref()?.size)?;
        self.allocator.header_in(header, payload - header).filter(|&found| found == header)?;
        let found = self.allocator.block_at(header).ok()?;
        self.is_mapped(found.address, found.size)
            .then(|| Block::new(header, payload, found.size, self.tag(found.tag)))
    }

    fn is_mapped(&self, address: u64, size: u64) -> bool {
        let last = address
            .checked_add(size.saturating_sub(1))
            .map(|last| self.inspector.target().run_at(last));
        size == 0
            || last
                .is_some_and(|last| !matches!(last, Err(fault) if fault.cause == Cause::Unmapped))
    }

    /// Adds the blocks of this allocator's walk.
    pub(crate) fn walk(
        &mut self,
        instance: u64,
        blocks: &mut Vec<Block>,
        problems: &mut Vec<Problem>,
    ) {
        let name = self.allocator.name;
        let mut before = None;
        for found in self.allocator.blocks(instance) {
            let (address, cause) = match found {
                Ok(found) if self.is_mapped(found.address, found.size) => {
                    blocks.push(Block::new(
                        found.address,
                        found.address,
                        found.size,
                        self.tag(found.tag),
                    ));
                    before = Some(found.address);
                    continue;
                }
                Ok(found) => (
                    found.header.unwrap_or(found.address),
                    format!("it claims {} bytes, more than is there", found.size),
                ),
                Err(damage) if !is_damage(&damage.failure) => continue,
                Err(damage) => {
                    (damage.header.or(before).unwrap_or(instance), damage.failure.to_string())
                }
            };
            if problems.len() >= MAX_PROBLEMS {
                return;
            }
            let before = before
                .map(|before| format!("; the block before it is at {before:#x}"))
                .unwrap_or_default();
            problems.push(Problem::at(
                address,
                format!("a header of allocator '{name}' is damaged: {cause}{before}"),
            ));
        }
    }
}

/// Whether a failure is the program's fault, rather than something that the dump or the compiler left out.
pub(crate) fn is_damage(failure: &Failure) -> bool {
    match failure.kind() {
        FailureKind::Unreadable(fault) => fault.cause == Cause::Unmapped,
        FailureKind::OptimizedOut => false,
        _ => true,
    }
}

/// The blocks on either side of the one at `index`, for a message about it.
pub(crate) fn neighbours(blocks: &[Block], index: usize, tags: &Tags) -> String {
    let sides = [("before", index.checked_sub(1)), ("after", Some(index + 1))].into_iter();
    let describe = |(side, index): (&str, Option<usize>)| {
        let block = blocks.get(index?)?;
        Some(format!(
            "; the block {side} it is at {:#x} ({} bytes, {})",
            block.payload(),
            block.size(),
            tags.name(block.tag())
        ))
    };
    sides.filter_map(describe).collect()
}

impl Inventory {
    pub(crate) fn take(
        inspector: &Inspector,
        allocators: &[Allocator],
        progress: &Progress,
    ) -> Result<Self, Cancelled> {
        progress.begin("Walking malloc", 0)?;
        let (mut all, mut summaries) = (MallocHeap::default(), Vec::new());
        for malloc in MALLOCS {
            let claimed = Ranges::new(all.managed.clone());
            let Some(mut heap) = malloc.scan(inspector.symbols(), &claimed) else { continue };
            summaries.push(AllocatorSummary {
                name: heap.name.clone(),
                in_use: heap.blocks.iter().map(|block| crate::Usage::block(block.size())).sum(),
                free_bytes: Some(heap.free_bytes),
                coverage: heap.coverage.clone(),
            });
            if all.blocks.len() < heap.blocks.len() {
                std::mem::swap(&mut all.blocks, &mut heap.blocks);
            }
            all.absorb(heap);
        }
        let knows_malloc = summaries.iter().any(|it| !matches!(it.coverage, Coverage::Unknown(_)));
        let mut notes: Vec<_> =
            summaries.iter().filter_map(|it| it.coverage.reason().map(String::from)).collect();
        let MallocHeap { mut blocks, managed, free_bytes, mut problems, globals, .. } = all;
        let target = inspector.target();
        let is_cut = |end: u64| matches!(target.run_at(end - 1), Err(fault) if fault.cause == Cause::Truncated);
        if target
            .regions()
            .iter()
            .any(|region| region.permissions.write && is_cut(region.range.end))
        {
            notes.push(
                "the dump is truncated, so blocks and the pointers to them may be missing".into(),
            );
        }
        let is_whole = notes.is_empty();
        notes.extend((!knows_malloc).then(|| unknown_allocator(inspector)).flatten());
        blocks::sort(&mut blocks);
        let tags = Tags(Mutex::new((vec!["(untagged)".into()], FxHashMap::default())));
        let mut header_sizes = Vec::new();
        for allocator in allocators.iter().filter(|allocator| allocator.is_in_malloc()) {
            progress.begin("Reading headers", 0)?;
            let mut found = false;
            for (index, fault) in read_headers(inspector, allocator, &tags, &mut blocks, &mut found)
            {
                let message =
                    format!("a header of allocator '{}' is damaged: {fault}", allocator.name);
                problems.push(Problem::at(
                    blocks[index].payload(),
                    message + &neighbours(&blocks, index, &tags),
                ));
            }
            header_sizes
                .extend(allocator.header.as_ref().filter(|_| found).map(|header| header.size));
        }
        for allocator in allocators.iter().filter(|it| it.has_walk() && !it.is_per_instance()) {
            progress.begin("Walking arenas", 0)?;
            LayoutAllocator::new(inspector, allocator, &tags).walk(0, &mut blocks, &mut problems);
        }
        let (blocks, arenas) = Blocks::new(blocks);
        let managed = Ranges::new(managed);
        Ok(Self {
            blocks,
            tags,
            knows_malloc,
            is_whole,
            managed,
            malloc_globals: Ranges::new(globals),
            allocators: summaries,
            arenas: Ranges::new(arenas),
            unlisted: Ranges::default(),
            pool_pointers: FxHashSet::default(),
            free_bytes,
            header_sizes,
            problems,
            notes,
        })
    }

    /// Whether a variable at `address` is part of a malloc's own state.
    pub(crate) fn is_mallocs_own(&self, address: u64) -> bool {
        self.malloc_globals.contains(address)
            || self.managed.contains(address)
                && !self.arenas.contains(address)
                && self.blocks.find(address).is_none()
    }

    pub(crate) fn add(&mut self, pooled: Vec<Block>, unlisted: Vec<Block>) {
        let extents = unlisted.iter().map(|block| block.start()..block.end());
        self.unlisted = Ranges::new(extents.chain(self.unlisted.iter()).collect());
        let mut all = std::mem::take(&mut self.blocks).into_vec();
        all.extend(pooled.into_iter().chain(unlisted));
        let (blocks, mut arenas) = Blocks::new(all);
        self.blocks = blocks;
        arenas.extend(self.arenas.iter());
        self.arenas = Ranges::new(arenas);
    }
}

/// Tags the malloc blocks that have this allocator's header, and lists those where it is damaged.
fn read_headers(
    inspector: &Inspector,
    allocator: &Allocator,
    tags: &Tags,
    blocks: &mut [Block],
    any: &mut bool,
) -> Vec<(usize, String)> {
    const BATCH: usize = 1 << 14;
    let batches = blocks.par_chunks_mut(BATCH).enumerate().map(|(batch, blocks)| {
        let mut reader = LayoutAllocator::new(inspector, allocator, tags);
        let (mut any, mut faults) = (false, Vec::new());
        for (index, block) in blocks.iter_mut().enumerate().filter(|(_, block)| block.tag() == 0) {
            let Some((described, fault)) = reader.in_malloc(*block) else { continue };
            (*block, any) = (described, true);
            faults.extend(
                fault
                    .filter(|_| faults.len() < MAX_PROBLEMS)
                    .map(|fault| (batch * BATCH + index, fault)),
            );
        }
        (any, faults)
    });
    let batches: Vec<_> = batches.collect();
    *any = batches.iter().any(|batch| batch.0);
    batches.into_iter().flat_map(|batch| batch.1).take(MAX_PROBLEMS).collect()
}

fn unknown_allocator(inspector: &Inspector) -> Option<String> {
    let target = inspector.target();
    let cause = match target.kind() {
        Kind::Image | Kind::Raw => return None,
        Kind::Program => "a program file has no heap",
        _ if target.arch().os == Os::Windows => "the Windows heap is not walked",
        _ => "glibc's malloc is not in use or not in the dump, so the allocator is unknown",
    };
    Some(format!("{cause}: these are only the blocks that the layouts reach or describe"))
}
