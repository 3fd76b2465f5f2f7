//! jemalloc's arenas, and the comparison of the extents with their counters.

use super::extents::{ArenaUsage, Usage};
use super::{BASE_ALIGNMENT, Instance, Layout, PAGE};
use crate::allocators::{Coverage, MallocHeap};
use std::collections::BTreeMap;

pub(super) struct Arena {
    address: u64,
    number: u64,
    /// How many threads allocate from it.
    pub(super) threads: u64,
}

/// The arenas that the module's variables point to. Each points at its `base_t`, which comes first
/// in a base block and starts with the arena's number.
pub(super) fn find(instance: &Instance, layout: &Layout) -> Vec<Arena> {
    let memory = instance.memory;
    let arenas = instance.pointers.iter().filter_map(|&(_, address)| {
        let base = memory.word(address, layout.arena.base)?;
        let is_base = instance.metadata.contains(base) && base % BASE_ALIGNMENT < PAGE;
        let number = memory.u32(base, 0).filter(|_| is_base && address != base)?;
        Some((number, Arena { address, number, threads: memory.u32(address, 0)? }))
    });
    arenas.collect::<BTreeMap<_, _>>().into_values().collect()
}

/// Compares each arena's pages with its count of them, and its small blocks too, if jemalloc was
/// built with statistics.
pub(super) fn check(
    instance: &Instance,
    layout: &Layout,
    arenas: &[Arena],
    usage: &Usage,
    heap: &mut MallocHeap,
) {
    if usage.arenas.keys().any(|&number| arenas.iter().all(|arena| arena.number != number)) {
        let reason =
            "the counters of jemalloc were not found: it is damaged, or its version is not known";
        heap.coverage.lower_to(Coverage::Disagrees(reason.into()));
    }
    let counters: Vec<_> =
        arenas.iter().map(|arena| arena.small_blocks(instance, layout)).collect();
    let has_statistics = counters.iter().flatten().any(|&count| count != Some(0));
    let unused = ArenaUsage::default();
    for (arena, counters) in arenas.iter().zip(counters) {
        let found = usage.arenas.get(&arena.number).unwrap_or(&unused);
        let pages = instance.memory.word(arena.address, layout.arena.active_pages);
        heap.check_counter(&format!("pages in arena {}", arena.number), found.pages, pages);
        for (class, counter) in counters.into_iter().enumerate().filter(|_| has_statistics) {
            let size = instance.classes.small[class].size;
            let blocks = found.small_blocks.get(&class).copied().unwrap_or(0);
            let what = format!("blocks of {size} bytes in arena {}", arena.number);
            heap.check_counter(&what, blocks, counter);
        }
    }
}

impl Arena {
    /// For each small class, how many blocks the arena's bins have handed out.
    fn small_blocks(&self, instance: &Instance, layout: &Layout) -> Vec<Option<u64>> {
        let (memory, arena) = (instance.memory, layout.arena);
        let mut next_bin = self.address + arena.bins;
        let counts = (0..).zip(&instance.classes.small).map(|(index, class)| {
            let bins = match layout.is_before_5_3 {
                true => memory.word(self.address, arena.bins + 8 * index)?,
                false => next_bin,
            };
            next_bin += class.shards * arena.bin_size;
            (0..class.shards).try_fold(0u64, |sum, shard| {
                sum.checked_add(memory.word(bins, shard * arena.bin_size + arena.bin_blocks)?)
            })
        });
        counts.collect()
    }
}
