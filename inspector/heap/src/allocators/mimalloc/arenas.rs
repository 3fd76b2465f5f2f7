//! mimalloc's arenas: the large mappings from which it takes segments or pages.
//!
//! The part of an arena that is not in use may still hold old pointers, which keep nothing alive.

use super::layout::ArenaLayout;
use super::{Reading, SLICE, segments};
use crate::allocators::common::Memory;
use crate::ranges::Ranges;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Where an arena of version 3 points at its `mi_subproc_t`, which lists all arenas in its first words.
const PROCESS: u64 = 24;
const PROCESS_WORDS: u64 = 164;
/// Where the bits of an `mi_bitmap_t` start. It begins with their number, in chunks of 512.
const BITMAP_BITS: u64 = 128;

/// The arenas that a module's variables point to. Among its first words, each has its start, how
/// many segments it has room for, and how many words a bitmap of those takes.
pub(super) fn of_version_2(memory: &Memory, module: usize) -> Vec<Range<u64>> {
    let pointers = memory.variables(module).filter(|&(_, word)| word.is_multiple_of(8));
    let arenas = pointers.filter_map(|(_, arena)| {
        memory.word(arena, 0)?;
        (1..8).find_map(|index| {
            let start = memory
                .word(arena, 8 * index)
                .filter(|it| it.is_multiple_of(segments::ALIGNMENT))?;
            let count = memory.word(arena, 8 * index + 8)?;
            memory.word(arena, 8 * index + 16).filter(|&words| words == count.div_ceil(64))?;
            memory.mapped(start, count.checked_mul(segments::ALIGNMENT)?)
        })
    });
    arenas.collect()
}

/// Adds the arenas to a reading of version 3, and compares its pages with their bitmaps of pages.
/// Nothing else counts the abandoned ones.
pub(super) fn check_version_3(memory: &Memory, layout: &ArenaLayout, reading: &mut Reading) {
    let mut page_counts = BTreeMap::<u64, u64>::new();
    for page in &reading.pages {
        *page_counts
            .entry(memory.word(page.descriptor, layout.in_page).unwrap_or(0))
            .or_default() += 1;
    }
    let listed =
        |process: u64| (1..PROCESS_WORDS).filter_map(move |index| memory.word(process, 8 * index));
    // A page that is in no arena has some other pointer in that place.
    let processes: BTreeSet<_> = page_counts
        .keys()
        .filter_map(|&arena| {
            memory.word(arena, PROCESS).filter(|&it| listed(it).any(|it| it == arena))
        })
        .collect();
    let arenas: BTreeSet<_> = processes
        .into_iter()
        .flat_map(|process| {
            listed(process).filter(move |&it| memory.word(it, PROCESS) == Some(process))
        })
        .collect();
    let in_use = reading.pages.iter().flat_map(|page| {
        [
            page.descriptor..page.descriptor + 1,
            page.heap..page.heap.saturating_add(1),
            page.blocks.start..page.end,
        ]
    });
    let whole_slices =
        |it: Range<u64>| it.start / SLICE * SLICE..it.end.div_ceil(SLICE).saturating_mul(SLICE);
    let in_use = Ranges::new(in_use.map(whole_slices).collect());
    for arena in arenas {
        let Some((range, header, marked)) = read(memory, layout, arena) else {
            reading.heap.add_broken(arena, "the header of this arena of mimalloc is overwritten");
            continue;
        };
        // Only the pages of the main heap are marked, so there may be more.
        let found = page_counts.get(&arena).copied().unwrap_or(0);
        reading.heap.check_counter("pages in an arena", found, Some(marked.max(found)));
        reading.heap.freed.extend(in_use.outside(range.start + header..range.end));
        reading.heap.managed.push(range);
    }
}

/// An arena's memory, the size of its header, and how many pages its bitmap marks.
fn read(memory: &Memory, layout: &ArenaLayout, arena: u64) -> Option<(Range<u64>, u64, u64)> {
    let start = layout.start.map_or(Some(arena / SLICE * SLICE), |at| memory.word(arena, at))?;
    let slices = memory.word(arena, layout.slice_count)?;
    let header =
        memory.word(arena, layout.slice_count + 8).filter(|header| (1..slices).contains(header))?;
    let range = memory.mapped(start, slices.checked_mul(SLICE)?)?;
    let bitmap = memory
        .word(arena, layout.pages)
        .filter(|at| (start..start + header * SLICE).contains(at))?;
    let chunks = memory.word(bitmap, 0).filter(|&chunks| chunks <= slices.div_ceil(512))?;
    let bits = memory.words_in(bitmap + BITMAP_BITS..bitmap + BITMAP_BITS + 64 * chunks);
    Some((range, header * SLICE, bits.map(|(_, word)| u64::from(word.count_ones())).sum()))
}
