//! The classes of small blocks, from the arrays of tcmalloc's `SizeMap`.

use crate::allocators::common::Memory;

const LARGEST_SMALL: u64 = 256 << 10;
/// The length of each array.
const MAX_CLASSES: u64 = 128;

#[derive(Clone, Copy)]
pub(super) struct SizeClass {
    pub(super) size: u64,
    pub(super) pages_in_span: u64,
    /// How many blocks move between a thread and the central list at once.
    pub(super) batch: u64,
}

pub(super) struct SizeClasses {
    /// Class 0 stands for large blocks, so this starts with class 1.
    small: Vec<SizeClass>,
    pub(super) page_bits: u32,
}

impl SizeClasses {
    /// Finds the array of 32-bit sizes, which starts with 0, 8 and 16.
    pub(super) fn find(memory: &Memory, module: usize) -> Option<Self> {
        memory.variables(module).find_map(|(address, word)| match word {
            0x10_0000_0008 => Self::read(memory, address.checked_sub(4)?),
            0x8_0000_0000 => Self::read(memory, address),
            _ => None,
        })
    }

    /// The batches come before the sizes, and the pages after them.
    fn read(memory: &Memory, sizes: u64) -> Option<Self> {
        let batches = sizes.checked_sub(4 * MAX_CLASSES)?;
        let pages = sizes.checked_add(4 * MAX_CLASSES + 4)? & !7;
        let mut small: Vec<SizeClass> = Vec::new();
        for class in 1..MAX_CLASSES {
            let previous = small.last().map_or(0, |last| last.size);
            let size =
                memory.u32(sizes, 4 * class).filter(|&size| size > previous && size % 8 == 0)?;
            let pages_in_span =
                memory.word(pages, 8 * class).filter(|it| (1..=256).contains(it))?;
            let batch = memory.u32(batches, 4 * class).filter(|&batch| batch > 0)?;
            small.push(SizeClass { size, pages_in_span, batch });
            if size == LARGEST_SMALL {
                // A span of the largest class holds one block.
                let page_bits = (size / pages_in_span).ilog2();
                return (12..=18).contains(&page_bits).then_some(Self { small, page_bits });
            }
        }
        None
    }

    /// How many classes there are, with class 0.
    pub(super) fn count(&self) -> u64 {
        self.small.len() as u64 + 1
    }

    pub(super) fn get(&self, class: u64) -> Option<SizeClass> {
        self.small.get(class.checked_sub(1)? as usize).copied()
    }

    /// Each small class, after its number.
    pub(super) fn iter(&self) -> impl Iterator<Item = (u64, SizeClass)> {
        (1..).zip(self.small.iter().copied())
    }
}
