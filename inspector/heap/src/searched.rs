//! Which mappings are searched for pointers and headers. A small core can name terabytes.

use rookscope_memory::{Kind, Region, Target};

/// The most that is read of a mapping that the dump does not hold.
const MAX_BORROWED: u64 = 256 << 20;

/// Beyond this many bytes, it pays to ask the target where its zeros end.
pub(crate) const LONG_SEARCH: u64 = 1 << 20;

pub(crate) fn regions(target: &dyn Target) -> impl Iterator<Item = &Region> {
    writable(target).filter(|region| !is_left_out(target, region))
}

/// One for each mapped file that is left out.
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
