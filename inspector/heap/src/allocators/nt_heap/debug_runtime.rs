//! The header that Microsoft's debug runtime puts before each block of `malloc` and `new`.
//!
//! Those headers link all blocks to each other. If they counted as part of the blocks, none would
//! ever look leaked.

use crate::allocators::Words;
use std::ops::Range;

/// The four bytes on either side of the program's data.
const GUARD: u64 = 0xfdfd_fdfd;
/// The use of a block that is freed, but held back to catch later writes.
const FREED: u64 = 0;
const MAX_USE: u64 = 4;

pub(super) struct Contents {
    pub(super) data: Range<u64>,
    pub(super) is_freed: bool,
    pub(super) is_overrun: bool,
}

/// What the `size` bytes at `block` hold, if they start with such a header.
pub(super) fn contents(words: Words, block: u64, size: u64) -> Option<Contents> {
    // Three pointers, a line, the use, the size, a serial number and the guard.
    let data = block + 4 * words.word + 16;
    let end = (block + size).checked_sub(4).filter(|&end| end >= data)?;
    let u32_at = |address: u64| words.target.read_uint(address, 4).ok();
    u32_at(data - 4).filter(|&guard| guard == GUARD)?;
    let (use_at, size_at) = (block + 3 * words.word + 4, block + 3 * words.word + 8);
    // Before the Universal runtime, 32-bit programs had the size before the use.
    let orders = [(use_at, size_at), (size_at, use_at)];
    let block_use =
        orders[..if words.word == 4 { 2 } else { 1 }].iter().find_map(|&(kind, size)| {
            words.at(size, 0).filter(|&size| size == end - data)?;
            Some(u32_at(kind)? & 0xffff).filter(|&kind| kind <= MAX_USE)
        })?;
    let is_overrun = u32_at(end).is_some_and(|guard| guard != GUARD);
    Some(Contents { data: data..end, is_freed: block_use == FREED, is_overrun })
}
