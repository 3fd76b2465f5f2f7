//! Finds the arenas, and the runs of chunks of all but the main one.
//!
//! An arena is a lock, its flags, its fast bins (until 2.42), `top`, `last_remainder`, 127 bins of
//! two words, a bitmap of 16 bytes, and then `next`, which links all arenas in a ring. The last bin
//! is never used, so both its words always point two words before it. That gives the rest away in
//! any version, without a symbol.

use super::chunks::Run;
use super::{Memory, PAGE};
use crate::allocators::{Coverage, MallocHeap, Words};
use crate::searched::for_each_run;
use rookscope_memory::{Machine, Module, Region};
use rustc_hash::FxHashSet;
use std::ops::RangeInclusive;

pub(super) const BINS: u64 = 127;
const BITMAP_SIZE: u64 = 16;
/// How far into an arena its bins can start.
const BINS_OFFSETS: RangeInclusive<u64> = 16..=128;
const MAX_ARENAS: usize = 1 << 14;
/// The main arena has an initial value, so it comes before any large zero-filled data. This much is
/// searched of each mapping of the C library or the program, and then of any other.
const SEARCHED_IN_MODULE: u64 = 32 << 20;
const SEARCHED_ELSEWHERE: u64 = 1 << 20;
/// The flag of a main arena that has gone on in mapped memory.
const NOT_CONTIGUOUS: u64 = 2;

pub(super) struct Arena {
    pub(super) address: u64,
    /// The address of the first bin.
    pub(super) bins: u64,
    pub(super) end: u64,
    /// How much memory the arena has taken from the system, by its own count.
    pub(super) system_mem: u64,
}

/// The main arena, then the others. `None` if malloc is not glibc's, or was never called.
pub(super) fn find(words: Words, heap: &mut MallocHeap) -> Option<Vec<Arena>> {
    let target = words.target;
    let writable = || target.regions().iter().filter(|region| region.permissions.write);
    let mut search = |region: &Region, most: u64| {
        let mut arenas = None;
        let range =
            region.range.start..region.range.end.min(region.range.start.saturating_add(most));
        for_each_run(target, range, |start, run| {
            let values = run.chunks_exact(words.word as usize).map(|it| target.arch().uint(it));
            let mut empty_bins = (start..=u64::MAX)
                .step_by(words.word as usize)
                .zip(values)
                .filter(|(at, value)| value.wrapping_add(2 * words.word) == *at);
            arenas = arenas.take().or_else(|| empty_bins.find_map(|(at, _)| ring(words, at, heap)));
        });
        arenas
    };
    let is_libc =
        |it: &&Module| ["libc.so", "libc-"].iter().any(|name| it.name().starts_with(name));
    let modules = target.modules();
    // A static program has its own copy, and a core from elsewhere may not say what its mappings are.
    let mut likely = modules.iter().filter(is_libc).chain(modules.iter().filter(|it| it.is_main));
    let in_module = likely.find_map(|module| {
        let mut data = writable().filter(|region| module.contains(region.range.start));
        data.find_map(|region| search(region, SEARCHED_IN_MODULE))
    });
    let is_libc_known = modules.iter().any(|module| is_libc(&module) && module.file.is_some());
    let mut elsewhere = writable().filter(|_| !is_libc_known);
    in_module.or_else(|| elsewhere.find_map(|region| search(region, SEARCHED_ELSEWHERE)))
}

/// All the arenas, if the last bin of the main one is at this address.
fn ring(words: Words, last_bin: u64, heap: &mut MallocHeap) -> Option<Vec<Arena>> {
    let to_last_bin = (BINS - 1) * 2 * words.word;
    let has_last_bin = |bins: u64| {
        let last = bins.saturating_add(to_last_bin);
        [0, 1].iter().all(|&index| words.at(last, index) == Some(last - 2 * words.word))
    };
    let next_after = |bins: u64| words.at(bins.checked_add(BITMAP_SIZE)?, 2 * BINS);
    let bins = last_bin.checked_sub(to_last_bin).filter(|&bins| has_last_bin(bins))?;
    let mut next = next_after(bins)?;
    // The next arena is this one, or else one that follows the header of its first mapping.
    let is_first_in_mapping = |arena: u64| words.at(arena & !(PAGE - 1), 0) == Some(arena);
    let offset = match bins.wrapping_sub(next) {
        offset if BINS_OFFSETS.contains(&offset) => offset,
        _ if is_first_in_mapping(next) => BINS_OFFSETS
            .rev()
            .step_by(words.word as usize)
            .find(|&it| has_last_bin(next.saturating_add(it)))?,
        _ => return None,
    };
    let main = bins.checked_sub(offset).filter(|&it| !is_first_in_mapping(it))?;
    let mut arenas = vec![Arena::read(words, main, bins)?];
    let mut seen = FxHashSet::default();
    while next != main {
        let bins = next.saturating_add(offset);
        let is_arena = has_last_bin(bins) && seen.insert(next) && arenas.len() < MAX_ARENAS;
        let Some(arena) = is_arena.then(|| Arena::read(words, next, bins)).flatten() else {
            // An empty bin that is not the last one, or another structure, seldom gets this far.
            (arenas.len() > 1).then_some(())?;
            let reason = "the list of glibc malloc's arenas is broken, so some could not be found";
            heap.coverage.lower_to(Coverage::Missing(reason.into()));
            break;
        };
        arenas.push(arena);
        next = next_after(bins)?;
    }
    Some(arenas)
}

impl Arena {
    fn read(words: Words, address: u64, bins: u64) -> Option<Self> {
        // After `next` and `next_free` come `attached_threads`, which 2.23 added and some older
        // builds were given, then `system_mem` and `max_system_mem`.
        let counts = bins.checked_add((2 * BINS + 2) * words.word + BITMAP_SIZE)?;
        let most_threads = PAGE.max(words.target.threads().len() as u64 + 2);
        let skipped = u64::from(words.at(counts, 0)? < most_threads);
        let end = counts.checked_add((skipped + 2) * words.word)?;
        Some(Self { address, bins, end, system_mem: words.at(counts, skipped)? })
    }

    /// How blocks are aligned. On 32-bit x86 that grew to 16 in 2.26, which added a fast bin.
    pub(super) fn alignment(&self, words: Words) -> u64 {
        const OFFSET_WITH_TEN_FAST_BINS: u64 = 56;
        match words.target.arch().machine {
            Machine::X86 if self.bins - self.address != OFFSET_WITH_TEN_FAST_BINS => 16,
            _ => 2 * words.word,
        }
    }

    /// The addresses of the heads of the fast bins, which end where `top` starts.
    pub(super) fn fast_bins(&self, memory: Memory) -> impl Iterator<Item = u64> + use<> {
        let end = self.bins - 2 * memory.word;
        let count = if memory.alignment > memory.header() { 11 } else { 10 };
        let start = end.checked_sub(count * memory.word).filter(|&start| start > self.address);
        (start.unwrap_or(end)..end).step_by(memory.word as usize)
    }

    pub(super) fn is_contiguous(&self, memory: Memory) -> bool {
        memory.words.target.read_uint(self.address + 4, 4).is_ok_and(|it| it & NOT_CONTIGUOUS == 0)
    }

    /// The coverage of an arena whose chunks disagree with `what`.
    pub(super) fn disagrees(&self, memory: Memory, what: &str) -> Coverage {
        let is_locked = memory.words.target.read_uint(self.address, 4).is_ok_and(|lock| lock != 0);
        Coverage::Disagrees(format!(
            "the chunks of glibc malloc's arena at {:#x} disagree with {what}{}",
            self.address,
            if is_locked { ", perhaps because a thread was inside malloc" } else { "" }
        ))
    }

    /// Checks that runs of `found` bytes in all are what the arena says that it has.
    pub(super) fn check_size(&self, memory: Memory, found: u64, heap: &mut MallocHeap) {
        if found < self.system_mem {
            let reason =
                format!("part of glibc malloc's arena at {:#x} could not be found", self.address);
            heap.coverage.lower_to(Coverage::Missing(reason));
        } else if found > self.system_mem {
            heap.coverage.lower_to(self.disagrees(memory, "its count of memory"));
        }
    }

    /// The address of the top chunk, which is the free one at the arena's end.
    pub(super) fn top(&self, memory: Memory, heap: &mut MallocHeap) -> u64 {
        let stated = memory.at(self.bins - 2 * memory.word, 0).unwrap_or(0);
        // The scan counts on whole steps from each chunk to the top one.
        let top = memory.chunk_from(stated.saturating_sub(memory.alignment - 1));
        if self.system_mem > 0 && (top != stated || memory.words.target.region_at(top).is_none()) {
            heap.add_overwritten(self.address, "this arena's pointer to its top chunk", stated);
        }
        top
    }

    /// The runs of an arena other than the main one, newest first. They are added to `heap.managed`.
    ///
    /// Each is a mapping that is aligned to its largest size, which depends on the size of huge pages.
    /// It starts with its arena, the mapping before it, its size, and the largest size it has had.
    pub(super) fn runs(&self, memory: Memory, heap: &mut MallocHeap) -> Vec<Run> {
        const MAX_SIZE_BITS: u32 = 32;
        let (top, first) = (self.top(memory, heap), self.address & !(PAGE - 1));
        let is_own = |start: u64| memory.at(start, 0) == Some(self.address);
        let mut starts = (20..=MAX_SIZE_BITS).rev().map(|bits| top >> bits << bits);
        let mut next =
            starts.find(|&start| is_own(start) && memory.at(start, 2) > Some(top - start));
        let (mut runs, mut seen, mut found) = (Vec::new(), FxHashSet::default(), 0);
        while let Some(start) = next.filter(|&start| start != 0) {
            let size_at = |index| {
                let is_mapped = |size: u64| {
                    start
                        .checked_add(size - 1)
                        .is_some_and(|it| memory.words.target.region_at(it).is_some())
                };
                memory
                    .at(start, index)
                    .filter(|&it| (PAGE..=1 << MAX_SIZE_BITS).contains(&it) && is_mapped(it))
            };
            let Some(size) = size_at(2).filter(|_| is_own(start) && seen.insert(start)) else {
                let is_mapped = memory.words.target.region_at(start).is_some();
                let address = if is_mapped { start } else { self.address };
                heap.add_damage(address, "the header of one of malloc's heaps is overwritten");
                break;
            };
            let header_end =
                if start == first { self.end } else { start.saturating_add(self.address - first) };
            let end = start.saturating_add(size);
            // A mapping that shrank keeps its old pages, with stale pointers in them.
            let largest = start.saturating_add(size_at(3).unwrap_or(0));
            heap.managed.push(start..end.max(largest));
            heap.freed.push(end..largest);
            let top = runs.is_empty().then_some(top..end);
            runs.push(Run {
                chunks: memory.chunk_from(header_end).min(end)..end,
                top,
                is_main: false,
            });
            found += size;
            next = memory.at(start, 1);
        }
        self.check_size(memory, found, heap);
        runs
    }
}
