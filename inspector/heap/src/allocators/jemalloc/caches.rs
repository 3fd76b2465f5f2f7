//! jemalloc's thread caches: for each size, a stack of pointers to free blocks.
//!
//! A build without statistics keeps no list of its caches, so they are found by their shape. Most
//! are thread-local variables. All the stacks of one cache lie in one block from jemalloc itself.

use super::{Instance, Layout};
use crate::allocators::MallocHeap;
use crate::allocators::common::Slots;
use crate::ranges::Ranges;
use std::collections::BTreeMap;
use std::ops::Range;

/// How far from a thread's pointer its cache is looked for at first.
const NEAR_THREAD: u64 = 32 << 10;
/// Since 5.3, the block of a cache's stacks starts with this word.
const STACKS_MARK: u64 = 0x7a7a_7a7a_7a7a_7a7a;
/// No version has more bins in a cache.
const MAX_BINS: u64 = 236;
/// No version has more words than this in the part of a cache that is not its bins.
const MAX_OTHER_WORDS: u64 = 64;

struct Cache {
    /// The variables that make up the cache.
    state: Range<u64>,
    /// Where its stacks lie.
    stacks: Range<u64>,
    bins: Vec<u64>,
}

/// Strikes out the blocks in every cache. `threads` is how many threads the arenas serve.
pub(super) fn strike(
    instance: &Instance,
    layout: &Layout,
    threads: u64,
    aligned_blocks: &[Range<u64>],
    heap: &mut MallocHeap,
    slots: &mut Slots,
) {
    let memory = instance.memory;
    let search = |ranges: Vec<Range<u64>>| -> BTreeMap<u64, Cache> {
        let words = ranges.into_iter().flat_map(|range| memory.words_in(range));
        let found = words.filter_map(|(address, word)| match layout.is_before_5_3 {
            true => cache_before_5_3(instance, layout, slots, address, word),
            false => cache_at(instance, layout, slots, address, word),
        });
        found.map(|cache| (cache.stacks.start, cache)).collect()
    };
    let near_threads = memory.target.threads().iter().filter_map(|thread| {
        let pointer = thread.thread_pointer? & !7;
        let region = &memory.target.region_at(pointer)?.range;
        let start = pointer.saturating_sub(NEAR_THREAD).max(region.start);
        Some(start..pointer.saturating_add(NEAR_THREAD).min(region.end))
    });
    let mut caches = search(near_threads.collect());
    // The mark may also be left over from an earlier use of a block.
    let mut marked = aligned_blocks.to_vec();
    marked.retain(|it| {
        !caches.contains_key(&it.start) && memory.word(it.start, 0) == Some(STACKS_MARK)
    });
    // A cache that the program made with `tcache.create` follows its own stacks.
    let mut explicit =
        search(marked.iter().map(|it| it.start..it.end.min(it.start + (8 << 20))).collect());
    marked.retain(|it| !explicit.contains_key(&it.start));
    if (caches.len() as u64) < threads && (layout.is_before_5_3 || !marked.is_empty()) {
        // The thread-locals are large, or belong to a library that was loaded late.
        let managed =
            Ranges::new(heap.managed.iter().cloned().chain(instance.metadata.iter()).collect());
        let regions = crate::searched::regions(memory.target);
        caches.append(&mut search(
            regions.flat_map(|it| managed.outside(it.range.clone())).collect(),
        ));
        if (caches.len() as u64) < threads
            && marked.iter().any(|it| !caches.contains_key(&it.start))
        {
            heap.check_counter("threads with a cache", caches.len() as u64, Some(threads));
        }
    }
    caches.append(&mut explicit);
    for cache in caches.into_values() {
        cache.strike(instance, layout, heap, slots);
    }
}

/// A `tcache_t` is a pointer to its `tcache_slow_t` and then its bins. That one points at its
/// arena while it is in use, and ends with pointers to the stacks and back to the `tcache_t`.
#[inline]
fn cache_at(
    instance: &Instance,
    layout: &Layout,
    slots: &Slots,
    address: u64,
    slow: u64,
) -> Option<Cache> {
    if slow.abs_diff(address) > 8192 || slow == address || !slow.is_multiple_of(8) {
        return None;
    }
    let memory = instance.memory;
    let word = |index: u64| memory.word(slow, 8 * index).unwrap_or(0);
    let back = (8..MAX_OTHER_WORDS).find(|&index| word(index) == address)?;
    (0..8).find(|&index| instance.metadata.contains(word(index)))?;
    let first = word(back - 1);
    // With the option `metadata_thp`, the stacks lie in a base block.
    let in_metadata = || instance.metadata.contains(first).then(|| first..first + (MAX_BINS << 16));
    let stacks = slots.in_use_at(first).filter(|it| it.start == first).or_else(in_metadata)?;
    memory.word(first, 0).filter(|&mark| mark == STACKS_MARK)?;
    let bin = layout.cache_bin;
    let bins: Vec<_> = (0..MAX_BINS)
        .map(|index| address + 8 + index * bin.size)
        .take_while(|&at| at != slow && memory.word(at, bin.stack).is_some_and(|top| top != 0))
        .collect();
    let end = (bins.last()? + bin.size).max(slow + 8 * back + 8);
    Some(Cache { state: address.min(slow)..end, stacks, bins })
}

/// Before 5.3, each bin points at the end of its stack, so these pointers rise through one block.
/// The bins of small blocks come first, then other members with the arena, then the other bins.
#[inline]
fn cache_before_5_3(
    instance: &Instance,
    layout: &Layout,
    slots: &Slots,
    address: u64,
    first: u64,
) -> Option<Cache> {
    let (memory, bin) = (instance.memory, layout.cache_bin);
    memory
        .word(address, bin.size)
        .filter(|next| (1..1 << 16).contains(&next.wrapping_sub(first)))?;
    let stacks = slots.in_use_at(first)?;
    let mut previous = stacks.start;
    let mut rises = |at: &u64| {
        let end = memory.word(*at, 0).filter(|&end| end > previous && end <= stacks.end);
        end.map(|end| previous = end).is_some()
    };
    let from = |start: u64| (0..MAX_BINS).map(move |index| start + index * bin.size);
    let mut ends: Vec<_> = from(address).take_while(&mut rises).collect();
    if ends.len() != instance.classes.small.len() {
        return None;
    }
    let mut others = (1..MAX_OTHER_WORDS).map(|index| ends[ends.len() - 1] + 8 * index);
    others.find(|&at| memory.word(at, 0).is_some_and(|arena| instance.metadata.contains(arena)))?;
    if let Some(large) = others.find(&mut rises) {
        ends.push(large);
        ends.extend(from(large + bin.size).take_while(&mut rises));
    }
    let bins: Vec<_> = ends.iter().map(|end| end.saturating_sub(bin.stack)).collect();
    Some(Cache { state: bins[0]..bins[bins.len() - 1] + bin.size, stacks, bins })
}

impl Cache {
    fn strike(
        self,
        instance: &Instance,
        layout: &Layout,
        heap: &mut MallocHeap,
        slots: &mut Slots,
    ) {
        let memory = instance.memory;
        for &bin in &self.bins {
            let is_inside = |it: &Range<u64>| {
                it.is_empty() || self.stacks.start <= it.start && it.end <= self.stacks.end
            };
            let Some(stack) = Self::stack(instance, layout, bin).filter(is_inside) else {
                heap.add_broken(bin, "this bin of a thread cache of jemalloc is overwritten");
                break;
            };
            for link in stack.step_by(8) {
                if !slots.strike(heap, None, link, memory.word(link, 0).unwrap_or(0)) {
                    break;
                }
            }
        }
        slots.set_internal(self.stacks.start);
        heap.globals.push(self.state);
    }

    /// The part of a bin's stack that holds blocks.
    fn stack(instance: &Instance, layout: &Layout, bin: u64) -> Option<Range<u64>> {
        let (memory, members) = (instance.memory, layout.cache_bin);
        let pointer = memory.word(bin, members.stack)?;
        if layout.is_before_5_3 {
            return Some(pointer.checked_sub(8 * memory.u32(bin, members.extent)?)?..pointer);
        }
        let size = memory.u16(bin, members.extent)?.wrapping_sub(pointer) & 0xffff;
        Some(pointer..pointer.checked_add(size)?)
    }
}
