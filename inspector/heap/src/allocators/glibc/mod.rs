//! glibc's malloc, from 2.17 on, found by the shape of its structures and not by debug info.
//!
//! Each of the [`arenas`] has runs of [`chunks`]: the [`main_heap`] for the first, and aligned
//! mappings for the others. A chunk is two words of header and then its block. Blocks in the
//! [`caches`] are free although their headers say otherwise, and large blocks are [`mapped`] one by one.
//!
//! The scan is checked against malloc's own books: each arena's `system_mem`, its [`bins`] of free
//! chunks, the lengths of the threads' caches, and the [`counters`] of mapped blocks.

mod arenas;
mod bins;
mod caches;
mod chunks;
mod counters;
mod main_heap;
mod mapped;
#[cfg(test)]
mod tests;

use super::{Coverage, Malloc, MallocHeap, Words};
use crate::ranges::Ranges;
use chunks::{FreeChunks, Run};
use counters::Counters;
use rayon::prelude::*;
use rookscope_memory::{Os, Region};
use rookscope_symbols::Symbols;
use std::mem::take;

pub(super) struct Glibc;

/// Every size of page is a multiple of this.
const PAGE: u64 = 4096;
/// The flags in the low bits of a chunk's size.
const PREVIOUS_IN_USE: u64 = 1;
const IS_MAPPED: u64 = 2;
const NOT_MAIN_ARENA: u64 = 4;
const FLAGS: u64 = 7;

/// The target, and how this build of malloc aligns its blocks.
#[derive(Clone, Copy)]
struct Memory<'a> {
    words: Words<'a>,
    /// The size of a word.
    word: u64,
    /// Every chunk's size, and every block's address, is a multiple of this.
    alignment: u64,
}

impl Memory<'_> {
    #[inline]
    fn at(self, address: u64, index: u64) -> Option<u64> {
        self.words.at(address, index)
    }

    /// The size of a chunk's header: the size of the chunk before it, if that is free, and its own.
    fn header(self) -> u64 {
        2 * self.word
    }

    /// The first address from `address` on at which a chunk can start.
    fn chunk_from(self, address: u64) -> u64 {
        (address.saturating_add(self.header() + self.alignment - 1) & !(self.alignment - 1))
            .saturating_sub(self.header())
    }

    /// The memory in which malloc may have made mappings that nothing lists, less what is `taken`.
    fn anonymous_outside(self, taken: &Ranges) -> Ranges {
        // Linux names anonymous huge pages as if they were a file.
        let is_anonymous = |region: &&Region| {
            region.file.as_ref().is_none_or(|it| it.to_string_lossy().starts_with("/anon_hugepage"))
        };
        let regions = crate::searched::regions(self.words.target).filter(is_anonymous);
        Ranges::new(regions.flat_map(|region| taken.outside(region.range.clone())).collect())
    }
}

impl Malloc for Glibc {
    fn scan(&self, symbols: &Symbols, claimed: &Ranges) -> Option<MallocHeap> {
        let words = Words::new(&**symbols.target());
        let mut heap = MallocHeap::named("glibc malloc");
        let arenas =
            (words.target.arch().os == Os::Linux).then(|| arenas::find(words, &mut heap))??;
        let main = &arenas[0];
        let memory = Memory { words, word: words.word, alignment: main.alignment(words) };
        heap.module = symbols.module_at(main.address);
        heap.globals.push(main.address..main.end);
        let counters = Counters::find(memory, main);

        let runs: Vec<_> = arenas[1..].iter().map(|arena| arena.runs(memory, &mut heap)).collect();
        let main_top = main.top(memory, &mut heap);
        let contiguous =
            main_heap::contiguous(memory, main, main_top, counters.as_ref(), &mut heap);
        let taken = |heap: &MallocHeap| {
            Ranges::new(
                heap.managed
                    .iter()
                    .cloned()
                    .chain(claimed.iter())
                    .chain(contiguous.clone())
                    .collect(),
            )
        };
        let mut large = mapped::scan(memory, &taken(&heap), counters.as_ref());
        heap.managed.append(&mut large.managed);

        let taken = taken(&heap);
        let scan_main = || {
            main_heap::scan(memory, main, main_top, contiguous.clone(), counters.as_ref(), &taken)
        };
        let count_bins = || arenas.par_iter().map(|it| bins::count(memory, it)).collect::<Vec<_>>();
        let (main_part, bins) = rayon::join(scan_main, count_bins);
        let mut found = vec![FreeChunks::default(); arenas.len()];
        found[0] = main_part.free;
        heap.absorb(main_part.heap);

        let mut runs: Vec<_> = (1..)
            .zip(&runs)
            .flat_map(|(arena, runs)| runs.iter().map(move |it| (arena, it)))
            .collect();
        runs.sort_by_key(|(_, run)| run.chunks.start);
        // Fresh memory is slow to touch, so each thread scans all its runs into one list.
        let mut lists = vec![Vec::new(); rayon::current_num_threads()];
        for runs in runs.chunks(lists.len()) {
            let tasks = runs.par_iter().zip(&mut lists);
            let scan =
                |((_, run), list): (&(usize, &Run), _)| chunks::scan_into(memory, run, take(list));
            let parts: Vec<_> = tasks.map(scan).collect();
            for ((mut part, (arena, _)), list) in parts.into_iter().zip(runs).zip(&mut lists) {
                found[*arena] = found[*arena] + part.free;
                *list = take(&mut part.heap.blocks);
                heap.add_blocks(list);
                heap.absorb(part.heap);
            }
        }
        for ((arena, found), (listed, mut damage)) in arenas.iter().zip(found).zip(bins) {
            if found != listed {
                damage.coverage.lower_to(arena.disagrees(memory, "its lists of free chunks"));
            }
            heap.absorb(damage);
        }

        // The main arena's mappings may lie between those of the others.
        super::blocks::sort(&mut heap.blocks);
        caches::remove_cached(memory, &arenas, &mut heap);
        super::blocks::insert_sorted(&mut heap.blocks, take(&mut large.blocks));
        heap.absorb(large);
        if !heap.problems.is_empty() && !matches!(heap.coverage, Coverage::Missing(_)) {
            heap.coverage =
                Coverage::Disagrees("the structures of glibc malloc are damaged".into());
        }
        Some(heap)
    }
}
