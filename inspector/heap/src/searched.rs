//! Which memory is searched for pointers and headers, and the limits that its size sets.
//!
//! A small core can name terabytes, so nothing may simply read every mapping.

use rookscope_memory::{Kind, Permissions, Region, Target};
use std::ops::Range;

/// The most that is read of a mapping that the dump does not hold.
const MAX_BORROWED: u64 = 256 << 20;

/// Beyond this many bytes, it pays to ask the target where its zeros end.
pub(crate) const LONG_SEARCH: u64 = 1 << 20;

/// The mappings that are searched: the writable ones, less those that are huge and not in the dump.
pub(crate) fn regions(target: &dyn Target) -> impl Iterator<Item = &Region> {
    writable(target).filter(|region| !is_left_out(target, region))
}

/// The mappings that may hold pointers to blocks: [`regions`], and those that were made read-only
/// after they were written. Such are anonymous memory, and the part of a file just before its data.
pub(crate) fn root_regions(target: &dyn Target) -> impl Iterator<Item = &Region> {
    let all = target.regions();
    let may_hold_pointers = move |(index, region): &(usize, &Region)| {
        let Permissions { read, write, execute } = region.permissions;
        let is_before_data = all.get(index + 1).is_some_and(|next| {
            next.permissions.write
                && next.range.start == region.range.end
                && next.file == region.file
        });
        write || read && !execute && region.dumped && (region.file.is_none() || is_before_data)
    };
    let regions = all.iter().enumerate().filter(may_hold_pointers).map(|(_, region)| region);
    regions.filter(|region| !is_left_out(target, region))
}

/// A note for each mapped file that is left out.
pub(crate) fn notes(target: &dyn Target) -> impl Iterator<Item = String> {
    writable(target).filter(|region| is_left_out(target, region)).filter_map(|region| {
        Some(format!(
            "{}, mapped at {:#x}, is too large to be searched for pointers: a block that only it \
             points to looks leaked",
            region.file.as_ref()?.display(),
            region.range.start
        ))
    })
}

/// Calls `each` with the address and bytes of each readable part of `range`, but for long runs of zeros.
///
/// If `range` starts on a word's boundary, so does each part.
#[inline]
pub(crate) fn for_each_run(
    target: &dyn Target,
    range: Range<u64>,
    mut each: impl FnMut(u64, &[u8]),
) {
    const WORD: u64 = 8;
    let mut at = range.start;
    while at < range.end {
        if range.end - at > LONG_SEARCH {
            at = at.max(target.past_zeros(at..range.end) & !(WORD - 1));
        }
        let Some(run) = target.bytes_at(at) else {
            // A dump leaves out whole mappings, or their ends.
            at = target.region_at(at).map_or(u64::MAX, |region| region.range.end);
            continue;
        };
        let length = (run.len() as u64).min(range.end - at).min(LONG_SEARCH);
        each(at, &run[..length as usize]);
        at += length;
    }
}

/// Whether these bytes are all zero. It has no branches, so that it is vectorised.
#[inline(always)]
pub(crate) fn are_zeros(bytes: &[u8]) -> bool {
    bytes.iter().fold(0, |any, byte| any | byte) == 0
}

/// How many of the `size` bytes from `start` can be read without a gap.
pub(crate) fn readable_length(target: &dyn Target, start: u64, size: u64) -> u64 {
    let mut length = 0;
    while length < size
        && let Some(run) = start.checked_add(length).and_then(|at| target.bytes_at(at))
    {
        length = length.saturating_add(run.len() as u64);
    }
    length.min(size)
}

/// The size of the target: the bytes of its mappings that can be read.
pub(crate) fn size(target: &dyn Target) -> u64 {
    size_of(target, target.regions().iter().filter(|region| region.permissions.read))
}

/// More blocks than the allocators of this target can have handed out.
pub(crate) fn max_blocks(target: &dyn Target) -> u64 {
    match size_of(target, writable(target)) {
        0 => size(target),
        writable => writable,
    }
}

fn size_of<'a>(target: &dyn Target, regions: impl Iterator<Item = &'a Region>) -> u64 {
    let present = regions.filter(|region| target.bytes_at(region.range.start).is_some());
    present.map(|region| region.range.end - region.range.start).fold(0, u64::saturating_add)
}

fn writable(target: &dyn Target) -> impl Iterator<Item = &Region> {
    target.regions().iter().filter(|region| region.permissions.write)
}

fn is_left_out(target: &dyn Target, region: &Region) -> bool {
    region.range.end - region.range.start > MAX_BORROWED
        && match region.file {
            Some(_) => !region.dumped || target.kind() == Kind::Process,
            // Memory that was never touched, and is all zeros. What a dump holds in part lacks its end.
            None => !region.dumped && target.bytes_at(region.range.end - 1).is_some(),
        }
}
