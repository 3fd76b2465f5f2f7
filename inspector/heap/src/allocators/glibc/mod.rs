//! glibc's malloc, 2.31 and later, found by its shape rather than by debug info.

mod arenas;
mod chunks;
mod free_lists;
mod mapped;

use super::{Malloc, MallocHeap, Words};
use crate::ranges::Ranges;
use rayon::prelude::*;
use rookscope_memory::Os;
use rookscope_symbols::Symbols;

pub(super) struct Glibc;

/// Every chunk's size, and every block's address, is a multiple of this.
const ALIGNMENT: u64 = 16;
const PAGE: u64 = 4096;
/// The flags in the low bits of a chunk's size.
const PREVIOUS_IN_USE: u64 = 1;
const IS_MAPPED: u64 = 2;
const NOT_MAIN_ARENA: u64 = 4;

impl Words<'_> {
    /// The first chunk at or after `address` whose block is aligned.
    fn chunk_from(self, address: u64) -> u64 {
        (address.saturating_add(2 * self.word + ALIGNMENT - 1) & !(ALIGNMENT - 1)) - 2 * self.word
    }
}

impl Malloc for Glibc {
    fn scan(&self, symbols: &Symbols, _: &Ranges) -> Option<MallocHeap> {
        let target = &**symbols.target();
        let words = Words::new(target);
        let arenas = (target.arch().os == Os::Linux).then(|| arenas::find(words))??;
        let mut malloc = MallocHeap::named("glibc malloc");
        malloc.module = symbols.module_at(arenas[0].address);
        let mut heaps: Vec<_> =
            arenas.iter().flat_map(|arena| arena.heaps(words, &mut malloc)).collect();
        heaps.sort_by_key(|heap| heap.chunks.start);
        let walked: Vec<_> = heaps.par_iter().map(|heap| chunks::walk(words, heap)).collect();
        malloc.blocks.reserve(walked.iter().map(|part| part.blocks.len()).sum());
        walked.into_iter().for_each(|part| malloc.absorb(part));
        free_lists::remove_cached(words, &arenas, &mut malloc);
        mapped::add(words, &mut malloc);
        Some(malloc)
    }
}
