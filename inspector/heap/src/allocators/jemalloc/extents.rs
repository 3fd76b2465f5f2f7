//! The radix tree from pages to extents, and the blocks in those extents.

use super::{Instance, Layout, PAGE};
use crate::allocators::common::{Memory, Run, Slots};
use crate::allocators::{Coverage, MallocHeap};
use crate::ranges::Ranges;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::ops::Range;

/// The root and each leaf have this many entries of one word.
const ENTRIES: u64 = 1 << 18;
/// An entry of a leaf keeps flags above and below the pointer to its extent.
const EXTENT_POINTER: u64 = 0xffff_ffff_ffc0;
const ACTIVE: u64 = 0;
/// The state of a free extent whose pages were given back to the system.
const RETAINED: u64 = 3;

/// The tree's leaves by their position in the root. A leaf has an entry for the first and the last
/// page of every extent.
pub(super) struct Tree(BTreeMap<u64, u64>);

impl Tree {
    /// Finds the root from any one of its entries: a variable that points at a leaf, in which an
    /// entry leads to an extent that starts at that entry's page.
    pub(super) fn find(
        memory: &Memory,
        metadata: &Ranges,
        pointers: &[(u64, u64)],
        layout: &Layout,
    ) -> Option<Self> {
        let is_leaf =
            |leaf: u64| leaf.is_multiple_of(64) && metadata.contains(leaf + 8 * ENTRIES - 1);
        let leaves = pointers.iter().copied().filter(|&(_, leaf)| is_leaf(leaf));
        let root = leaves.clone().find_map(|(address, leaf)| {
            memory.words_in(leaf..leaf + 8 * ENTRIES).take(64).find_map(|(at, entry)| {
                let extent = Some(entry & EXTENT_POINTER).filter(|&it| metadata.contains(it))?;
                let page = memory.word(extent, layout.extent.address)? / PAGE;
                memory.target.region_at(page * PAGE)?;
                (page % ENTRIES == (at - leaf) / 8)
                    .then(|| address.checked_sub(page / ENTRIES * 8))?
            })
        })?;
        let room =
            metadata.iter().map(|block| (block.end - block.start) / (8 * ENTRIES)).sum::<u64>();
        let leaves = leaves.map(|(address, leaf)| (address.wrapping_sub(root) / 8, leaf));
        Some(Self(leaves.filter(|&(index, _)| index < ENTRIES).take(room as usize).collect()))
    }

    fn extent_at(&self, memory: &Memory, address: u64) -> Option<u64> {
        let leaf = self.0.get(&(address / PAGE / ENTRIES))?;
        Some(memory.word(*leaf, address / PAGE % ENTRIES * 8)? & EXTENT_POINTER)
    }

    /// Each page that has an entry, in order, with the address of its extent's record.
    fn entries<'a>(&'a self, memory: &'a Memory) -> impl Iterator<Item = (u64, u64)> + 'a {
        let all = self.0.iter().flat_map(|(&index, &leaf)| {
            memory.words_in(leaf..leaf + 8 * ENTRIES).map(move |(at, entry)| {
                ((index * ENTRIES + (at - leaf) / 8) * PAGE, entry & EXTENT_POINTER)
            })
        });
        all.filter(|&(_, record)| record != 0)
    }
}

struct Extent {
    record: u64,
    pages: Range<u64>,
    /// A large block starts a random number of cache lines into its first page.
    address: u64,
    arena: u64,
    state: u64,
    is_slab: bool,
    class: usize,
    free_blocks: u64,
}

impl Extent {
    /// Gives `None` unless the record agrees with the tree on its first and last page.
    fn read(instance: &Instance, layout: &Layout, record: u64, page: u64) -> Option<Self> {
        let memory = instance.memory;
        let address =
            memory.word(record, layout.extent.address).filter(|at| at & !(PAGE - 1) == page)?;
        let size = memory.word(record, layout.extent.size)? & !(PAGE - 1);
        let last = page.checked_add(size.checked_sub(1)?)?;
        instance.tree.extent_at(memory, last).filter(|&found| found == record)?;
        let bits = memory.word(record, layout.extent.bits)?;
        let (state, rest) = match layout.is_before_5_3 {
            true => (bits >> 16 & 3, bits >> 18),
            false => (bits >> 17 & 7, bits >> 20),
        };
        Some(Self {
            record,
            pages: page..last + 1,
            address,
            arena: bits & 0xfff,
            state,
            is_slab: bits >> 12 & 1 != 0,
            class: (rest & 0xff) as usize,
            free_blocks: rest >> 8 & 0x3ff,
        })
    }

    fn size(&self) -> u64 {
        self.pages.end - self.pages.start
    }
}

/// What the extents of one arena add up to. Blocks in thread caches are in use here.
#[derive(Default)]
pub(super) struct ArenaUsage {
    pub(super) pages: u64,
    /// By class.
    pub(super) small_blocks: FxHashMap<usize, u64>,
}

#[derive(Default)]
pub(super) struct Usage {
    /// By the arena's number.
    pub(super) arenas: BTreeMap<u64, ArenaUsage>,
    /// The large blocks of arena 0 that start on a page, as the stacks of a thread cache do.
    pub(super) aligned_blocks: Vec<Range<u64>>,
}

/// Enters every extent in `heap` and `slots`. Gives `None` if most of them make no sense.
pub(super) fn read(
    instance: &Instance,
    layout: &Layout,
    heap: &mut MallocHeap,
    slots: &mut Slots,
) -> Option<Usage> {
    let memory = instance.memory;
    if instance.metadata.iter().any(|block| memory.lacks(block)) {
        heap.coverage
            .lower_to(Coverage::Missing("part of jemalloc's metadata is not in the dump".into()));
    }
    let (mut extents, mut damaged) = (Vec::<Extent>::new(), 0);
    let mut last_damaged = 0;
    for (page, record) in instance.tree.entries(memory) {
        if extents.last().is_some_and(|last| page < last.pages.end) || record == last_damaged {
            continue;
        }
        match Extent::read(instance, layout, record, page) {
            Some(extent) => extents.push(extent),
            None => {
                heap.add_broken(page, "jemalloc's record of the extent here is overwritten");
                (last_damaged, damaged) = (record, damaged + 1);
            }
        }
    }
    let padding = large_padding(instance, &extents);
    let (mut usage, mut sound) = (Usage::default(), 0);
    for extent in &extents {
        heap.managed.push(extent.pages.clone());
        if extent.state == RETAINED {
            heap.freed.push(extent.pages.clone());
        } else if extent.state != ACTIVE || !instance.is_class(extent.class) {
            // An extent in the cache of the huge page allocator is active, but has no class.
            heap.add_freed(extent.pages.clone());
        } else {
            let arena = usage.arenas.entry(extent.arena).or_default();
            arena.pages += extent.size() / PAGE;
            let added = match extent.is_slab {
                true => add_slab(instance, layout, extent, arena, slots),
                false => add_large(instance, extent, padding, slots),
            };
            if added.is_none() {
                let message = "jemalloc's record of the extent here contradicts itself";
                heap.add_broken(extent.pages.start, message);
                damaged += 1;
                continue;
            }
            sound += 1;
            if !extent.is_slab && extent.arena == 0 && extent.address == extent.pages.start {
                usage.aligned_blocks.push(extent.pages.clone());
            }
        }
    }
    (sound > damaged).then_some(usage)
}

impl Instance<'_, '_> {
    fn is_class(&self, class: usize) -> bool {
        class < self.classes.small.len() || self.classes.large(class).is_some()
    }
}

/// A large extent has a page more than its block, unless the option `cache_oblivious` is off.
fn large_padding(instance: &Instance, extents: &[Extent]) -> u64 {
    let fitting = |padding: u64| {
        let large = extents.iter().filter(|it| it.state == ACTIVE && !it.is_slab);
        let fits = |it: &&Extent| {
            instance
                .classes
                .large(it.class)
                .is_some_and(|sizes| sizes.contains(&(it.size() - padding)))
        };
        large.filter(fits).count()
    };
    if fitting(PAGE) >= fitting(0) { PAGE } else { 0 }
}

fn add_large(instance: &Instance, extent: &Extent, padding: u64, slots: &mut Slots) -> Option<()> {
    let size = match instance.classes.large(extent.class) {
        Some(sizes) => Some(extent.size() - padding).filter(|size| sizes.contains(size))?,
        // A small block that the profiler sampled has an extent of its own.
        None => instance.classes.small.get(extent.class)?.size,
    };
    instance.memory.mapped(extent.address, size).filter(|block| block.end <= extent.pages.end)?;
    slots.add(Run { start: extent.address, size, count: 1 }).map(drop)
}

fn add_slab(
    instance: &Instance,
    layout: &Layout,
    extent: &Extent,
    arena: &mut ArenaUsage,
    slots: &mut Slots,
) -> Option<()> {
    let class =
        instance.classes.small.get(extent.class).filter(|it| it.slab_size == extent.size())?;
    let (start, count) = (extent.pages.start, class.blocks_in_slab);
    instance.memory.mapped(start, class.slab_size)?;
    let position = slots.add(Run { start, size: class.size, count })?;
    let mut free = 0;
    for (index, bits) in (0..).zip(slots.free_bits(position)) {
        let mask = u64::MAX >> (64 - (count - 64 * index).min(64));
        *bits = instance.memory.word(extent.record, layout.extent.bitmap + 8 * index)? & mask;
        free += u64::from(bits.count_ones());
    }
    *arena.small_blocks.entry(extent.class).or_default() += count - free;
    (free == extent.free_blocks).then_some(())
}
