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

pub(super) struct ArenaOfVersion2 {
    pub(super) memory: Range<u64>,
    /// The bitmap of the parts that segments take, if it was found.
    pub(super) in_use: Option<Range<u64>>,
}

/// The arenas that a module's variables point to. Among its first words, each has its start, how
/// many segments it has room for, and how many words a bitmap of those takes.
pub(super) fn of_version_2(memory: &Memory, module: usize) -> Vec<ArenaOfVersion2> {
    let pointers = memory.variables(module).filter(|&(_, word)| word.is_multiple_of(8));
    let arenas = pointers.filter_map(|(_, arena)| {
        memory.word(arena, 0)?;
        (1..8).find_map(|index| {
            let start = memory
                .word(arena, 8 * index)
                .filter(|it| it.is_multiple_of(segments::ALIGNMENT))?;
            let count = memory.word(arena, 8 * index + 8)?;
            let words =
                memory.word(arena, 8 * index + 16).filter(|&words| words == count.div_ceil(64))?;
            let range = memory.mapped(start, count.checked_mul(segments::ALIGNMENT)?)?;
            // The bitmap ends the structure, and the first of the last members points just past it.
            let in_use = (index + 3..32).find_map(|index| {
                let first = memory.word(arena, 8 * index)?.checked_sub(8 * words)?;
                let distance = first.checked_sub(arena)?.checked_sub(8 * index)?;
                [16, 24, 32].contains(&distance).then_some(first..first + 8 * words)
            });
            Some(ArenaOfVersion2 { memory: range, in_use })
        })
    });
    arenas.collect()
}

/// All arenas, given what some descriptors have in the place of their arena.
fn of_version_3(memory: &Memory, named: impl Iterator<Item = u64>) -> BTreeSet<u64> {
    let listed =
        |process: u64| (1..PROCESS_WORDS).filter_map(move |index| memory.word(process, 8 * index));
    // A page that is in no arena has some other pointer in that place.
    let processes: BTreeSet<_> = named
        .filter_map(|arena| {
            memory.word(arena, PROCESS).filter(|&it| listed(it).any(|it| it == arena))
        })
        .collect();
    let arenas = processes.into_iter().flat_map(|process| {
        listed(process).filter(move |&it| memory.word(it, PROCESS) == Some(process))
    });
    arenas.collect()
}

/// Version 3.0.1 never takes a freed page out of its page map. Removes such pages from `entries`,
/// which are slices and their descriptors. In that version a page starts with its descriptor.
pub(super) fn remove_freed_pages(
    memory: &Memory,
    layout: &ArenaLayout,
    entries: &mut Vec<(u64, u64)>,
) {
    entries.retain(|&(slice, descriptor)| slice == descriptor && memory.mapped(slice, 8).is_some());
    let named: BTreeSet<_> =
        entries.iter().filter_map(|&(page, _)| memory.word(page, layout.in_page)).collect();
    for arena in of_version_3(memory, named.into_iter()) {
        let Some(Arena { range, bits, .. }) = Arena::read(memory, layout, arena) else { continue };
        entries.retain(|(page, _)| {
            let is_marked = |slice: u64| {
                memory
                    .word(bits.start, slice / 64 * 8)
                    .is_some_and(|it| it >> (slice % 64) & 1 != 0)
            };
            !range.contains(page) || is_marked((page - range.start) / SLICE)
        });
    }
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
    let arenas = of_version_3(memory, page_counts.keys().copied());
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
        let Some(Arena { range, header, bits }) = Arena::read(memory, layout, arena) else {
            reading.heap.add_broken(arena, "the header of this arena of mimalloc is overwritten");
            continue;
        };
        let marked: u64 = memory.words_in(bits).map(|(_, word)| u64::from(word.count_ones())).sum();
        // Only the pages of the main heap are marked, so there may be more.
        let found = page_counts.get(&arena).copied().unwrap_or(0);
        reading.heap.check_counter("pages in an arena", found, Some(marked.max(found)));
        reading.heap.freed.extend(in_use.outside(range.start + header..range.end));
        reading.heap.managed.push(range);
    }
}

/// An arena of version 3.
struct Arena {
    range: Range<u64>,
    /// The size of its header.
    header: u64,
    /// Its bitmap of the slices at which a page starts.
    bits: Range<u64>,
}

impl Arena {
    fn read(memory: &Memory, layout: &ArenaLayout, arena: u64) -> Option<Self> {
        let start =
            layout.start.map_or(Some(arena / SLICE * SLICE), |at| memory.word(arena, at))?;
        let slices = memory.word(arena, layout.slice_count)?;
        let header = memory
            .word(arena, layout.slice_count + 8)
            .filter(|header| (1..slices).contains(header))?;
        let range = memory.mapped(start, slices.checked_mul(SLICE)?)?;
        let bitmap = memory
            .word(arena, layout.pages)
            .filter(|at| (start..start + header * SLICE).contains(at))?;
        let chunks = memory.word(bitmap, 0).filter(|&chunks| chunks <= slices.div_ceil(512))?;
        let bits = bitmap + BITMAP_BITS..bitmap + BITMAP_BITS + 64 * chunks;
        Some(Self { range, header: header * SLICE, bits })
    }
}
