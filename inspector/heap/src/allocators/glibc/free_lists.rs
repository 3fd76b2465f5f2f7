//! The freed blocks that still look used: those in fast bins and in each thread's cache.

use super::arenas::Arena;
use super::{ALIGNMENT, Words};
use crate::allocators::MallocHeap;
use crate::allocators::blocks::Block;
use crate::problem::{Problem, ProblemKind};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

/// A thread's cache is a 16-bit count and a head for each bin: 64 of them, or 76 since 2.42.
const CACHE_BINS: [u64; 2] = [64, 76];
/// How far from its thread pointer a thread's pointer to its cache is looked for.
const THREAD_LOCAL_REACH: u64 = 1 << 16;
const LISTS_AT_ONCE: usize = 16;

struct Lists<'a> {
    words: Words<'a>,
    blocks: &'a [Block],
}

pub(super) fn remove_cached(words: Words, arenas: &[Arena], malloc: &mut MallocHeap) {
    let lists = Lists { words, blocks: &malloc.blocks };
    let mut freed = vec![false; malloc.blocks.len()];
    let mut free = |(entries, damage): (Vec<usize>, Option<u64>)| {
        entries.into_iter().for_each(|entry| freed[entry] = true);
        let message = "this freed block's link is overwritten, or it was freed twice; the rest of its list counts as in use";
        malloc.problems.extend(
            damage.map(|address| Problem::at(ProblemKind::DamagedMalloc, address, message.into())),
        );
    };
    let bins = arenas.iter().flat_map(|arena| arena.fast_bins(words));
    let heads: Vec<_> = bins.filter_map(|bin| words.at(bin, 0).filter(|&it| it != 0)).collect();
    // In batches, since damaged lists may all share one long tail.
    for heads in heads.chunks(LISTS_AT_ONCE) {
        let followed = heads.par_iter().map(|&chunk| lists.follow(chunk, 2 * words.word));
        followed.collect::<Vec<_>>().into_iter().for_each(&mut free);
    }
    let mut thread_locals = None;
    let word = words.word;
    let sizes =
        CACHE_BINS.map(|bins| (bins * (2 + word) + word).next_multiple_of(ALIGNMENT) - word);
    for (index, block) in malloc.blocks.iter().enumerate() {
        let Some(kind) = sizes.iter().position(|&size| size == block.size()) else { continue };
        let Some(heads) = lists.cache_heads(*block, CACHE_BINS[kind]) else { continue };
        if !heads.is_empty()
            || thread_locals
                .get_or_insert_with(|| lists.near_thread_pointers())
                .contains(&block.start())
        {
            heads.into_iter().for_each(|head| free(lists.follow(head, 0)));
            // The cache is malloc's own, not the program's.
            free((vec![index], None));
        }
    }
    let mut freed = freed.into_iter();
    malloc.blocks.retain(|block| {
        let is_free = freed.next() == Some(true);
        malloc.free_bytes += if is_free { block.size() + words.word } else { 0 };
        malloc.freed.extend(is_free.then(|| block.start()..block.end()));
        !is_free
    });
}

impl Lists<'_> {
    fn position(&self, address: u64) -> Option<usize> {
        self.blocks.binary_search_by_key(&address, |block| block.start()).ok()
    }

    /// Blocks that are freed one after another mostly lie close together.
    fn position_near(&self, address: u64, near: usize) -> Option<usize> {
        const REACH: usize = 64;
        let first = near.saturating_sub(REACH);
        let around = &self.blocks[first..self.blocks.len().min(near + REACH)];
        if !(around.first()?.start()..=around.last()?.start()).contains(&address) {
            return self.position(address);
        }
        Some(first + around.binary_search_by_key(&address, |block| block.start()).ok()?)
    }

    /// The blocks of a list whose links point `lead` bytes before them, and where it is damaged.
    fn follow(&self, head: u64, lead: u64) -> (Vec<usize>, Option<u64>) {
        let mut entries = Vec::new();
        let mut next = self.position(head.wrapping_add(lead));
        // The entry last seen at a power of two finds any cycle.
        let mut landmark = None;
        while let Some(index) = next {
            let block = self.blocks[index];
            if entries.len().is_power_of_two() {
                landmark = Some(index);
            }
            entries.push(index);
            let stored = self.words.at(block.start(), 0).unwrap_or(0);
            // Since 2.32, safe-linking mixes a link with its own address.
            let links = [stored ^ (block.start() >> 12), stored];
            if links.contains(&0) {
                break;
            }
            let fits =
                |&other: &usize| self.blocks[other].size() == block.size() || block.size() > 1040;
            next = links
                .into_iter()
                .filter_map(|link| self.position_near(link.wrapping_add(lead), index))
                .find(fits);
            if next.is_none() || next == landmark {
                return (entries, Some(block.start()));
            }
        }
        (entries, None)
    }

    /// The heads of the bins that hold something, if this block has the shape of a cache of so many.
    fn cache_heads(&self, block: Block, bins: u64) -> Option<Vec<u64>> {
        let word = self.words.word;
        let mut heads = Vec::new();
        for bin in 0..bins {
            let head = self.words.at(block.start() + 2 * bins, bin)?;
            let count = self.words.target.read_uint(block.start() + 2 * bin, 2).ok()?;
            // With 76 bins, the counts are of the room that is left.
            if bins == 64 && (count == 0) != (head == 0) {
                return None;
            }
            if head != 0 {
                let size = self.blocks[self.position(head)?].size();
                (bin >= 64 || size == 3 * word + bin * ALIGNMENT).then(|| heads.push(head))?;
            }
        }
        Some(heads)
    }

    fn near_thread_pointers(&self) -> FxHashSet<u64> {
        let pointers =
            self.words.target.threads().iter().filter_map(|thread| thread.thread_pointer);
        let near = |pointer: u64| {
            pointer.saturating_sub(THREAD_LOCAL_REACH)..pointer.saturating_add(THREAD_LOCAL_REACH)
        };
        let addresses =
            pointers.flat_map(|pointer| near(pointer).step_by(self.words.word as usize));
        addresses
            .filter_map(|address| self.words.at(address, 0))
            .filter(|&word| word != 0)
            .collect()
    }
}
