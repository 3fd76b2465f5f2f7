//! Finds the segments of mimalloc 2 whose headers are overwritten.
//!
//! No heap counts the pages of a thread that has exited, so nothing else would miss such a segment.
//! But mimalloc also keeps a bit for each segment: up to 2.1.7 in a map of the address space, and
//! for a segment in an arena, in that arena.

use super::Reading;
use super::arenas::ArenaOfVersion2;
use super::layout::Start;
use super::segments::ALIGNMENT;
use crate::allocators::common::Memory;
use crate::ranges::Ranges;

/// Every version's map covers the addresses below this.
const MAP_LIMIT: u64 = 20 << 40;
/// How many places are tried as the map, so that damaged memory cannot make the search long.
const MAX_MAPS: usize = 1024;

pub(super) fn check(
    memory: &Memory,
    module: usize,
    arenas: &[ArenaOfVersion2],
    reading: &mut Reading,
) {
    // Before 2.0.9, a segment has twice the size.
    let by_map = [ALIGNMENT, 2 * ALIGNMENT]
        .into_iter()
        .find_map(|size| lost_by_map(memory, module, size, reading));
    let mut lost = by_map.unwrap_or_default();
    // Early versions keep freed segments in a cache, and those still count as in use in their arena.
    if !matches!(reading.layout.page.start, Start::Computed(_)) {
        let found = Ranges::new(reading.segments.clone());
        let in_use = arenas.iter().flat_map(|arena| {
            let bits = arena.in_use.clone().map(|bitmap| set_bits(memory, bitmap));
            let starts = bits.into_iter().flatten().map(|bit| arena.memory.start + bit * ALIGNMENT);
            starts.take_while(|start| arena.memory.contains(start))
        });
        lost.extend(in_use.filter(|&start| !found.contains(start)));
    }
    lost.sort_unstable();
    lost.dedup();
    // A huge segment takes several of an arena's bits, and only the first stands for a header.
    for run in lost.chunk_by(|first, second| second - first == ALIGNMENT) {
        if memory.lacks(run[0]..run[0] + 8) {
            let reason = "some segments of mimalloc are not in the dump".into();
            reading.heap.coverage.lower_to(crate::Coverage::Missing(reason));
        } else if !reading.broken_segments.contains(&run[0]) {
            reading.reject_segment(run[0]);
        }
    }
}

/// The segments that the map has beside those that were found, or `None` if there is no map. The
/// map is the array of variables that has a bit for each segment found, and none for unmapped memory.
fn lost_by_map(memory: &Memory, module: usize, size: u64, reading: &Reading) -> Option<Vec<u64>> {
    let starts = reading.segments.iter().map(|segment| segment.start);
    let known: Vec<_> = starts.filter(|&start| start < MAP_LIMIT).collect();
    let first = known.first()? / size;
    let covered = Ranges::new(reading.segments.clone());
    let is_known = |start: &u64| known.binary_search(start).is_ok();
    let may_be_segment = |start: &u64| {
        is_known(start) || !covered.contains(*start) && memory.mapped(*start, size / 2).is_some()
    };
    let fits = |word: u64| {
        word >> (first % 64) & 1 != 0
            && bits_of(word).all(|bit| may_be_segment(&((first / 64 * 64 + bit) * size)))
    };
    let maps = memory.variables(module).filter(|&(_, word)| fits(word)).take(MAX_MAPS);
    let readings = maps.filter_map(|(at, _)| {
        let map = memory.mapped(at.checked_sub(first / 64 * 8)?, MAP_LIMIT / size / 8)?;
        let starts = set_bits(memory, map).map(|bit| Some(bit * size).filter(may_be_segment));
        let (found, lost): (Vec<_>, Vec<_>) =
            starts.collect::<Option<Vec<_>>>()?.into_iter().partition(is_known);
        (found == known).then_some(lost)
    });
    readings.min_by_key(Vec::len)
}

/// The positions of the bits that are set in this memory, in order.
fn set_bits(memory: &Memory, bitmap: std::ops::Range<u64>) -> impl Iterator<Item = u64> {
    let start = bitmap.start;
    let words = memory.words_in(bitmap);
    words.flat_map(move |(at, word)| bits_of(word).map(move |bit| (at - start) * 8 + bit))
}

fn bits_of(word: u64) -> impl Iterator<Item = u64> {
    (0..64).filter(move |bit| word >> bit & 1 != 0)
}
