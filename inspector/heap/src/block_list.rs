//! [`BlockList`]: where the blocks are, for a caller that does not ask who holds them.

use crate::allocators::inventory::Inventory;
use crate::{Cancelled, Progress};
use rookscope_values::Inspector;
use std::ops::Range;

/// The blocks that the allocators themselves list. It costs much less than a [`Heap`](crate::Heap),
/// and no size in it is derived from a container's layout.
pub struct BlockList(Inventory);

impl BlockList {
    /// Scans the mallocs, and the layouts' allocators that need no instance.
    pub fn take(inspector: &Inspector, progress: &Progress) -> Result<BlockList, Cancelled> {
        let allocators: Vec<_> = inspector.allocators().into_iter().flatten().collect();
        Inventory::take(inspector, &allocators, progress).map(BlockList)
    }

    /// The payload of the block that holds `address`.
    pub fn payload_at(&self, address: u64) -> Option<Range<u64>> {
        let block = self.0.blocks[self.0.blocks.find(address)? as usize];
        Some(block.payload()..block.end()).filter(|payload| payload.contains(&address))
    }

    /// Whether `address` is in memory that malloc has free.
    pub fn is_freed(&self, address: u64) -> bool {
        self.0.is_freed(address)
    }
}
