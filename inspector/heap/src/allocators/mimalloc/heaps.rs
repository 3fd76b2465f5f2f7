//! The heaps of mimalloc's threads: their counts of pages, and the freed blocks that wait in them.

use super::Reading;
use super::layout::{BatchLayout, Pending};
use super::pages::Links;
use crate::allocators::common::{Memory, Slots};
use std::collections::{BTreeMap, BTreeSet};

/// How many queues of pages come before the one for blocks of 80 bytes.
const SMALLER_QUEUES: u64 = 9;
/// How many queues from there on have the same block size in every version.
const COMMON_QUEUES: u64 = 48;

/// A heap's array of queues, with one for each block size. Every version has one among its
/// variables, so it gives away mimalloc even where nothing else is known.
pub(super) struct Queues {
    /// Where the first queue has its block size.
    first_size: u64,
    stride: u64,
}

pub(super) fn find_queues(memory: &Memory, module: usize) -> Vec<Queues> {
    // From 80 bytes on, there are four sizes to each doubling.
    let size = |index: u64| (5 + index % 4) << (4 + index / 4);
    let candidates = memory.variables(module).filter_map(|(address, word)| match word {
        80 => Some(address),
        _ => (word >> 32 == 80).then_some(address + 4),
    });
    let found = candidates.filter_map(|at| {
        let fits = |stride: &u64| {
            (0..COMMON_QUEUES).all(|index| memory.u32(at, index * stride) == Some(size(index)))
        };
        let stride = [24, 32].into_iter().find(fits)?;
        Some(Queues { first_size: at.checked_sub(SMALLER_QUEUES * stride)?, stride })
    });
    found.collect()
}

impl Queues {
    /// Whether these are queues of version 1 or 2, and hold no page.
    pub(super) fn are_unused(&self, memory: &Memory) -> bool {
        let is_empty =
            |index: u64| memory.word(self.first_size.wrapping_sub(16), index * 24) == Some(0);
        self.stride == 24 && self.first_size.is_multiple_of(8) && (0..75).all(is_empty)
    }
}

/// How many pages each heap owns.
fn owners(reading: &Reading) -> BTreeMap<u64, u64> {
    let mut counts = BTreeMap::new();
    for page in reading.pages.iter().filter(|page| page.heap != 0) {
        *counts.entry(page.heap).or_default() += 1;
    }
    counts
}

/// Compares the pages that name a heap with that heap's count of its pages.
pub(super) fn check(memory: &Memory, reading: &mut Reading) {
    for (owner, pages) in owners(reading) {
        let counter = memory.word(owner, reading.layout.heap.page_count);
        reading.heap.check_counter("pages in a thread's heap", pages, counter);
    }
}

/// Strikes out the blocks that are freed, but are not on a list of their page yet.
pub(super) fn strike_pending_blocks(memory: &Memory, reading: &mut Reading, slots: &mut Slots) {
    match reading.layout.heap.pending {
        Pending::Nowhere => {}
        Pending::Delayed { list, keys } => {
            for owner in owners(reading).into_keys() {
                let links = Links::new(memory, reading.layout.page.encoding, owner, keys);
                let head = (owner.wrapping_add(list), memory.word(owner, list).unwrap_or(0));
                slots.strike_list(&mut reading.heap, None, head, |block| links.next(block));
            }
        }
        Pending::Batched(layout) => strike_batches(memory, &layout, reading, slots),
    }
}

fn strike_batches(memory: &Memory, layout: &BatchLayout, reading: &mut Reading, slots: &mut Slots) {
    let owners = owners(reading).into_keys();
    let shared: BTreeSet<_> =
        owners.filter_map(|owner| memory.word(owner, layout.shared)).collect();
    // A thread that only frees has a heap that no page names.
    let mut parts = BTreeSet::new();
    for &heap in &shared {
        let mut next = memory.word(heap, layout.first_part);
        while let Some(part) = next.filter(|&part| part != 0) {
            if memory.word(part, layout.shared) != Some(heap) || !parts.insert(part) {
                reading
                    .heap
                    .add_broken(heap, "the list of the threads of this heap of mimalloc is broken");
                break;
            }
            next = memory.word(part, layout.next_part);
        }
    }
    let page_layout = reading.layout.page;
    for part in parts {
        for batch in (0..layout.batch_count).map(|index| part + layout.batches + 32 * index) {
            let [page, head, count] = [0, 8, 24].map(|at| memory.word(batch, at).unwrap_or(0));
            let links = Links::new(memory, page_layout.encoding, page, page_layout.keys);
            let length =
                slots.strike_list(&mut reading.heap, None, (batch + 8, head), |it| links.next(it));
            if let Some(length) = length {
                reading.heap.check_counter("freed blocks in a batch", length, Some(count));
            }
        }
    }
    let internal: BTreeSet<_> = shared
        .iter()
        .filter_map(|&heap| memory.word(memory.word(heap, layout.process)?, layout.internal_heap))
        .collect();
    for page in reading.pages.iter().filter(|page| page.heap != 0 && internal.contains(&page.heap))
    {
        (0..page.blocks.count)
            .for_each(|slot| slots.set_internal(page.blocks.start + slot * page.blocks.size));
    }
}
