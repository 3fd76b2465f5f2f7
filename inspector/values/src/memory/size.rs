//! How large the target is, which bounds every iteration over it.

use rookscope_memory::{Cause, Target};

use crate::base::Failure;

/// A tiny target, such as an image, counts as this large, so that it can have computed items.
const MIN_BYTES: u64 = 1 << 20;

/// How much memory the program had, including what the dump leaves out.
#[derive(Clone, Copy)]
pub(crate) struct TargetSize {
    pub(crate) bytes: u64,
    /// Whether the target lists every mapping. A small minidump does not, so a count that exceeds
    /// `bytes` may be right there.
    pub(crate) is_complete: bool,
}

impl TargetSize {
    pub(crate) fn of(target: &dyn Target) -> TargetSize {
        let ranges =
            || target.regions().iter().filter(|it| it.permissions.read).map(|it| &it.range);
        let bytes = ranges().fold(0u64, |sum, range| sum.saturating_add(range.end - range.start));
        // What the target says of an address between its mappings shows whether it knows them all.
        let gap = ranges().map(|range| range.end).find(|&end| target.region_at(end).is_none());
        let is_complete =
            gap.is_some_and(|gap| target.run_at(gap).is_err_and(|it| it.cause == Cause::Unmapped));
        TargetSize { bytes: bytes.max(MIN_BYTES), is_complete }
    }

    /// The most items that any iteration may give.
    pub(crate) fn bits(self) -> u64 {
        self.bytes.saturating_mul(8)
    }

    /// Why an allocator's walk is stopped once it has given a block for each byte.
    pub(crate) fn too_many_blocks(self) -> Failure {
        match self.is_complete {
            true => Failure::corrupt("it has more blocks than the target has room for"),
            false => Failure::error("it has more blocks than the dump has bytes"),
        }
    }
}
