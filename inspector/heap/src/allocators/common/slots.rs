//! Runs of equal blocks, and which of them are free.

use super::Memory;
use crate::allocators::blocks::Block;
use crate::allocators::{Coverage, MallocHeap};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// Blocks of one size, side by side: a slab, a page or a span. A large block is a run of one.
///
/// Its memory is mapped, so no sum of its members overflows.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    pub(crate) start: u64,
    pub(crate) size: u64,
    pub(crate) count: u64,
}

impl Run {
    pub(crate) fn end(self) -> u64 {
        self.start + self.size * self.count
    }
}

/// The runs of one malloc in order of address. A slot is in use until it is struck out.
#[derive(Default)]
pub(crate) struct Slots {
    /// Each with the position of its first word in `free`.
    runs: Vec<(Run, usize)>,
    /// A bit for each slot.
    free: Vec<u64>,
    /// The blocks in which the malloc keeps its own state. They are neither in use nor free.
    internal: FxHashSet<u64>,
    /// How many blocks were found to be freed twice.
    pub(crate) double_frees: usize,
}

impl Slots {
    /// Gives the run's position, or `None` if it does not come after the previous run.
    pub(crate) fn add(&mut self, run: Run) -> Option<usize> {
        if run.size == 0 || self.runs.last().is_some_and(|(last, _)| last.end() > run.start) {
            return None;
        }
        self.runs.push((run, self.free.len()));
        self.free.resize(self.free.len() + run.count.div_ceil(64) as usize, 0);
        Some(self.runs.len() - 1)
    }

    /// The position of the run that holds `address`.
    fn run_at(&self, address: u64) -> Option<usize> {
        let position = self.runs.partition_point(|(run, _)| run.start <= address).checked_sub(1)?;
        (address < self.runs[position].0.end()).then_some(position)
    }

    /// The block that holds `address`, if it is in use.
    pub(crate) fn in_use_at(&self, address: u64) -> Option<Range<u64>> {
        let (run, first) = self.runs[self.run_at(address)?];
        let slot = (address - run.start) / run.size;
        let start = run.start + slot * run.size;
        (self.free[first + slot as usize / 64] >> (slot % 64) & 1 == 0)
            .then_some(start..start + run.size)
    }

    /// The bits of a run's slots, which are set for the free ones.
    pub(crate) fn free_bits(&mut self, position: usize) -> &mut [u64] {
        let (run, first) = self.runs[position];
        &mut self.free[first..][..run.count.div_ceil(64) as usize]
    }

    pub(crate) fn set_internal(&mut self, block: u64) {
        self.internal.insert(block);
    }

    /// Strikes out the block that the word at `link` points to, which must lie in the run at
    /// `within` if that is given. Reports a pointer that is no block in use, and gives `false`.
    #[inline]
    pub(crate) fn strike(
        &mut self,
        heap: &mut MallocHeap,
        within: Option<usize>,
        link: u64,
        block: u64,
    ) -> bool {
        let slot = within.or_else(|| self.run_at(block)).and_then(|position| {
            let (run, first) = self.runs[position];
            let offset = block.wrapping_sub(run.start);
            let slot = offset / run.size;
            (slot < run.count && slot * run.size == offset).then_some((first, slot))
        });
        let Some((first, slot)) = slot else {
            heap.add_overwritten(
                link,
                &format!("this link to a free block of {}", heap.name),
                block,
            );
            heap.mark_broken();
            return false;
        };
        let (bits, bit) = (&mut self.free[first + slot as usize / 64], 1 << (slot % 64));
        if *bits & bit != 0 {
            self.double_frees += 1;
            heap.add_broken(block, format!("{} lists this block as free twice", heap.name));
            return false;
        }
        *bits |= bit;
        true
    }

    /// Strikes out the list that starts with `head`, which was read at `link`. `next` gives the block
    /// after a block, or 0. Gives the list's length, or `None` if it is broken.
    pub(crate) fn strike_list(
        &mut self,
        heap: &mut MallocHeap,
        within: Option<usize>,
        (mut link, head): (u64, u64),
        next: impl Fn(u64) -> Option<u64>,
    ) -> Option<u64> {
        let (mut block, mut length) = (head, 0);
        // No block is struck twice, so a loop in the list ends this.
        while block != 0 {
            self.strike(heap, within, link, block).then_some(())?;
            (link, block, length) = (block, next(block)?, length + 1);
        }
        Some(length)
    }

    /// Adds the blocks in use and the free ranges to `heap`.
    pub(crate) fn finish(self, memory: &Memory, heap: &mut MallocHeap) {
        let slots: u64 = self.runs.iter().map(|(run, _)| run.count).sum();
        let free: u64 = self.free.iter().map(|bits| u64::from(bits.count_ones())).sum();
        let mut internal: Vec<_> = self.internal.into_iter().collect();
        internal.sort_unstable();
        // Growing step by step would take up to twice the memory. It remains the fallback.
        heap.blocks.try_reserve(slots.saturating_sub(free) as usize).ok();
        for (run, first) in self.runs {
            if memory.lacks(run.start..run.end()) {
                let reason = format!("some blocks of {} are not in the dump", heap.name);
                heap.coverage.lower_to(Coverage::Missing(reason));
                continue;
            }
            let internal = &internal[internal.partition_point(|&block| block < run.start)..];
            let internal = &internal[..internal.partition_point(|&block| block < run.end())];
            for slot in 0..run.count {
                let start = run.start + slot * run.size;
                if self.free[first + slot as usize / 64] >> (slot % 64) & 1 != 0 {
                    heap.add_freed(start..start + run.size);
                } else if internal.binary_search(&start).is_err() {
                    heap.blocks.push(Block::untagged(start, run.size));
                }
            }
        }
    }
}
