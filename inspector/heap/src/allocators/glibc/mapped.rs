//! The large blocks that glibc maps one by one. Nothing lists them, so their headers are searched for.

use super::counters::Counters;
use super::{FLAGS, IS_MAPPED, Memory, PAGE};
use crate::allocators::blocks::Block;
use crate::allocators::{Coverage, MallocHeap};
use crate::ranges::Ranges;
use crate::searched::LONG_SEARCH;

/// From 2.43, this bit of a mapped chunk's first word says that it is in huge pages.
const IN_HUGE_PAGES: u64 = 1;

/// The mapped blocks outside `taken`, checked against malloc's count of them.
pub(super) fn scan(memory: Memory, taken: &Ranges, counters: Option<&Counters>) -> MallocHeap {
    let mut found = MallocHeap::default();
    if counters.is_none_or(|counters| counters.mapped_blocks > 0) {
        search(memory, taken, &mut found);
    }
    let (blocks, bytes) =
        (found.blocks.len() as u64, found.managed.iter().map(|it| it.end - it.start).sum());
    found.coverage = match counters {
        Some(it) if it.agree_with(blocks, bytes) => Coverage::Complete,
        Some(_) => Coverage::Disagrees(
            "the large blocks that were found disagree with glibc malloc's count of them".into(),
        ),
        None => Coverage::Disagrees(
            "the counters of glibc malloc were not found, so its large blocks could not be checked"
                .into(),
        ),
    };
    found
}

fn search(memory: Memory, taken: &Ranges, found: &mut MallocHeap) {
    let target = memory.words.target;
    let mut at = 0;
    for range in memory.anonymous_outside(taken).iter() {
        at = at.max(range.start.saturating_add(PAGE - 1) & !(PAGE - 1));
        while at < range.end {
            if memory.at(at, 0).is_none() {
                // A dump leaves out whole mappings, or their ends.
                let end = target.region_at(at).map_or(range.end, |region| region.range.end);
                at = end.checked_next_multiple_of(PAGE).unwrap_or(u64::MAX);
            } else if let Some((block, end)) = block_in(memory, at) {
                found.blocks.push(block);
                found.managed.push(at..end);
                at = end;
            } else {
                at = at.saturating_add(PAGE);
                if at.is_multiple_of(LONG_SEARCH) && at < range.end {
                    at = target.past_zeros(at..range.end) & !(PAGE - 1);
                }
            }
        }
    }
}

/// If a mapped chunk's mapping starts at `page`, its block and where the mapping ends.
fn block_in(memory: Memory, page: u64) -> Option<(Block, u64)> {
    let header = memory.header();
    // A mapped chunk records how far into its mapping it is, and its size. That is the rest of the
    // mapping or, from 2.43, the rest less a header.
    let read = |chunk: u64| {
        let size = memory.at(chunk, 1).filter(|head| head & FLAGS == IS_MAPPED)? & !FLAGS;
        (memory.at(chunk, 0)? & !IN_HUGE_PAGES == chunk - page && size > header).then_some(())?;
        let end = chunk.checked_add(size)?.checked_next_multiple_of(PAGE)?;
        let usable = match end - chunk - size {
            0 => size - header,
            short if short == header => size - memory.word,
            _ => return None,
        };
        Some((Block::untagged(chunk + header, usable), end))
    };
    let first = memory.chunk_from(page);
    let (block, end) = read(first)?;
    // `memalign` leaves that header behind, and writes another before the aligned address.
    let aligned =
        (4..40).filter_map(|bits| (first + 2 * header).checked_next_multiple_of(1 << bits));
    let moved =
        aligned.take_while(|&address| address < end).find_map(|address| read(address - header));
    Some(moved.unwrap_or((block, end)))
        .filter(|(_, end)| memory.words.target.region_at(end - 1).is_some())
}
