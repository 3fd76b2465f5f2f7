//! The large blocks that glibc maps one by one. Nothing lists them, so their headers are searched for.

use super::{ALIGNMENT, IS_MAPPED, PAGE, Words};
use crate::allocators::MallocHeap;
use crate::allocators::blocks::Block;
use crate::ranges::Ranges;
use crate::searched::LONG_SEARCH;

pub(super) fn add(words: Words, malloc: &mut MallocHeap) {
    let arenas = Ranges::new(malloc.managed.clone());
    let anonymous = crate::searched::regions(words.target).filter(|it| it.file.is_none());
    let mut at = 0;
    for range in anonymous.flat_map(|region| arenas.outside(region.range.clone())) {
        at = at.max(range.start.saturating_add(PAGE - 1) & !(PAGE - 1));
        while at < range.end && words.at(at, 0).is_some() {
            let Some((address, end)) = block_in(words, at) else {
                at = at.saturating_add(PAGE);
                if at.is_multiple_of(LONG_SEARCH) && at < range.end {
                    at = words.target.past_zeros(at..range.end) & !(PAGE - 1);
                }
                continue;
            };
            malloc.blocks.push(Block::untagged(address, end - address));
            malloc.managed.push(at..end);
            at = end;
        }
    }
}

/// The block's address and end, if a mapped chunk starts at `page`.
fn block_in(words: Words, page: u64) -> Option<(u64, u64)> {
    // A mapped chunk records how far into its mapping it is, and how much is left.
    let end_of = |chunk: u64| {
        let head = words.at(chunk, 1).filter(|head| head & 7 == IS_MAPPED)?;
        let end = chunk
            .checked_add(head & !7)
            .filter(|&end| end > chunk + ALIGNMENT && end.is_multiple_of(PAGE))?;
        (words.at(chunk, 0)? == chunk - page).then_some(end)
    };
    let first = words.chunk_from(page);
    let end = end_of(first)
        .filter(|end| words.target.region_at(end - 1).is_some_and(|it| it.file.is_none()))?;
    // `memalign` leaves that header behind and writes another before the aligned address.
    let header = 2 * words.word;
    let aligned =
        (5..40).filter_map(|bits| (first + 2 * header).checked_next_multiple_of(1 << bits));
    let moved = aligned
        .take_while(|&address| address < end)
        .find(|address| end_of(address - header) == Some(end));
    Some((moved.unwrap_or(first + header), end))
}
