//! The sizes of blocks. The small ones depend on how jemalloc was built and started.

use super::{Layout, PAGE};
use crate::allocators::common::Memory;
use std::ops::RangeInclusive;

const LARGEST_SMALL: u64 = 14336;
const LARGE_CLASSES: usize = 196;

/// A class of blocks that lie in slabs.
#[derive(Clone, Copy)]
pub(super) struct SmallClass {
    pub(super) size: u64,
    pub(super) slab_size: u64,
    pub(super) blocks_in_slab: u64,
    /// How many bins each arena has for this class.
    pub(super) shards: u64,
}

/// An extent names its class by a number: first the small classes, then the large ones.
pub(super) struct SizeClasses {
    pub(super) small: Vec<SmallClass>,
}

impl SizeClasses {
    /// Finds the array `bin_infos`, which starts with the class of 8 bytes.
    pub(super) fn find(memory: &Memory, module: usize, layout: &Layout) -> Option<Self> {
        memory.variables(module).filter(|&(_, word)| word == 8).find_map(|(array, _)| {
            let mut small: Vec<SmallClass> = Vec::new();
            while small.last().is_none_or(|last| last.size < LARGEST_SMALL) {
                let class =
                    SmallClass::read(memory, array + small.len() as u64 * layout.class_size)?;
                small
                    .last()
                    .is_none_or(|last| last.size < class.size)
                    .then(|| small.push(class))?;
            }
            Some(Self { small })
        })
    }

    /// The sizes that round up to a large class, or `None` if `class` is not one.
    pub(super) fn large(&self, class: usize) -> Option<RangeInclusive<u64>> {
        let index = class.checked_sub(self.small.len()).filter(|&index| index < LARGE_CLASSES)?;
        // There are four classes to each doubling.
        let size = |index: usize| (4 + index as u64 % 4) << (11 + index / 4);
        Some(size(index + 3) + 1..=size(index + 4))
    }
}

impl SmallClass {
    fn read(memory: &Memory, address: u64) -> Option<Self> {
        let class = Self {
            size: memory.word(address, 0).filter(|size| (8..=LARGEST_SMALL).contains(size))?,
            slab_size: memory.word(address, 8).filter(|size| size.is_multiple_of(PAGE))?,
            blocks_in_slab: memory.u32(address, 16).filter(|count| (1..=512).contains(count))?,
            shards: memory.u32(address, 20).filter(|count| (1..=64).contains(count))?,
        };
        (class.slab_size / class.size == class.blocks_in_slab).then_some(class)
    }
}
