//! The runs of chunks of the main arena.
//!
//! It grows with `sbrk`, so it is usually one run. If something else calls `sbrk`, malloc closes its
//! run with fenceposts and starts another after that memory. If `sbrk` fails, or huge pages are
//! asked for, it goes on in mappings that nothing lists, which have to be searched for.

use super::arenas::Arena;
use super::chunks::{self, Run, Scanned};
use super::counters::Counters;
use super::{FLAGS, Memory, PAGE};
use crate::allocators::{Coverage, MallocHeap};
use crate::ranges::Ranges;
use std::ops::Range;

/// Where the top chunk ends by its own header, if that can be right.
fn stated_end(memory: Memory, arena: &Arena, top: u64) -> Option<u64> {
    let end = top.checked_add(memory.at(top, 1)? & !FLAGS)?;
    is_possible_end(memory, arena, top, end).then_some(end)
}

fn is_possible_end(memory: Memory, arena: &Arena, top: u64, end: u64) -> bool {
    end > top
        && end.is_multiple_of(PAGE)
        && end - top <= arena.system_mem
        && memory.words.target.region_at(end - 1).is_some()
}

/// If the arena has only grown with `sbrk`, all from its first chunk to the end of its top one.
pub(super) fn contiguous(
    memory: Memory,
    arena: &Arena,
    top: u64,
    counters: Option<&Counters>,
    heap: &mut MallocHeap,
) -> Option<Range<u64>> {
    let target = memory.words.target;
    let region =
        target.region_at(top).filter(|_| arena.system_mem > 0 && arena.is_contiguous(memory))?;
    let first = counters.map(|it| it.first_memory).filter(|&first| first <= top);
    // An overflow into the top chunk is the commonest damage of all, so the counters are trusted first.
    let counted_end = first.and_then(|first| first.checked_add(arena.system_mem));
    let end = counted_end
        .filter(|&end| is_possible_end(memory, arena, top, end))
        .or_else(|| stated_end(memory, arena, top))
        .unwrap_or(region.range.end);
    let wanted = first.unwrap_or(end.saturating_sub(arena.system_mem));
    let mut start = region.range.start;
    while start > wanted
        && let Some(before) = target.region_at(start - 1).filter(|it| it.file.is_none())
    {
        start = before.range.start;
    }
    let extent = start.max(wanted)..end;
    arena.check_size(memory, extent.end.saturating_sub(extent.start), heap);
    Some(extent)
}

/// Scans every run. `extent` is what [`contiguous`] gave, and no run lies in `taken` but for that.
pub(super) fn scan(
    memory: Memory,
    arena: &Arena,
    top: u64,
    extent: Option<Range<u64>>,
    counters: Option<&Counters>,
    taken: &Ranges,
) -> Scanned {
    let mut all = Scanned::default();
    if let Some(extent) = extent {
        scan_from(memory, extent.clone(), &(top..extent.end), &mut all);
    } else if arena.system_mem > 0 {
        let found = scan_scattered(memory, arena, top, counters, taken, &mut all);
        // What others took with `sbrk` is counted only while the arena was contiguous.
        let found = arena.system_mem.clamp(found.start, found.end);
        arena.check_size(memory, found, &mut all.heap);
    }
    if arena.system_mem > 0 && !all.has_top {
        let reason = "the end of glibc malloc's main arena could not be found";
        all.heap.coverage.lower_to(Coverage::Missing(reason.into()));
    }
    all
}

/// Scans the run at the start of `range`, and those that follow it after others' memory. Returns
/// where the last one ends.
fn scan_from(memory: Memory, range: Range<u64>, top: &Range<u64>, all: &mut Scanned) -> u64 {
    let mut end = range.start;
    let mut next = Some(range.start);
    while let Some(start) = next {
        end = scan_run(memory, start..range.end, top, all);
        let rest = run(memory, end..range.end, top);
        next = (end != top.end)
            .then(|| chunks::first_start(memory, &rest, memory.alignment))
            .flatten();
    }
    end
}

/// Scans the one run at the start of `range`, and returns where it ends.
fn scan_run(memory: Memory, range: Range<u64>, top: &Range<u64>, all: &mut Scanned) -> u64 {
    let mut scanned = chunks::scan(memory, &run(memory, range.clone(), top));
    let end = scanned.end.max(range.start.saturating_add(memory.alignment));
    scanned.heap.managed.push(range.start..end);
    all.absorb(scanned);
    end
}

fn run(memory: Memory, range: Range<u64>, top: &Range<u64>) -> Run {
    let chunks = memory.chunk_from(range.start).min(range.end)..range.end;
    Run { top: chunks.contains(&top.start).then(|| top.clone()), chunks, is_main: true }
}

/// Searches anonymous memory for runs. Returns the least and the most that `system_mem` can then be.
fn scan_scattered(
    memory: Memory,
    arena: &Arena,
    top: u64,
    counters: Option<&Counters>,
    taken: &Ranges,
    all: &mut Scanned,
) -> Range<u64> {
    let region_end = memory.words.target.region_at(top).map_or(top, |region| region.range.end);
    let top = top..stated_end(memory, arena, top).unwrap_or(region_end);
    let space = memory.anonymous_outside(taken);
    let first = counters.map_or(0, |counters| counters.first_memory);
    let first_runs = match space.iter().find(|range| range.contains(&first)) {
        Some(range) => first..scan_from(memory, first..range.end, &top, all),
        None => 0..0,
    };
    let size = |all: &Scanned| all.heap.managed.iter().map(|it| it.end - it.start).sum::<u64>();
    let between = first_runs.end - first_runs.start - size(all);
    let first_runs = Ranges::new(Vec::from_iter(Some(first_runs)));
    for range in space.iter().flat_map(|range| first_runs.outside(range)) {
        let mut at = range.start;
        while let Some(page) = at.checked_next_multiple_of(PAGE).filter(|&page| page < range.end)
            && let Some(chunk) =
                chunks::first_start(memory, &run(memory, page..range.end, &top), PAGE)
        {
            at = scan_run(memory, chunk & !(PAGE - 1)..range.end, &top, all);
        }
    }
    size(all)..size(all) + between
}
