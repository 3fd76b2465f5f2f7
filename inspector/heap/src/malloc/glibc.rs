//! glibc's malloc, 2.31 and later, found by its shape rather than by debug info.

use super::{Malloc, Walker, arenas, chunks, free_lists, mapped};
use rayon::prelude::*;
use rookscope_memory::{Os, Target};
use rookscope_symbols::Symbols;

pub(super) struct Glibc;

/// Every chunk's size, and every block's address, is a multiple of this.
pub(super) const ALIGNMENT: u64 = 16;
pub(super) const PAGE: u64 = 4096;
/// The flags in the low bits of a chunk's size.
pub(super) const PREVIOUS_IN_USE: u64 = 1;
pub(super) const IS_MAPPED: u64 = 2;
pub(super) const NOT_MAIN_ARENA: u64 = 4;

/// The target, read in words. A chunk is the previous chunk's size, its own, and then its block.
#[derive(Clone, Copy)]
pub(super) struct Words<'a> {
    pub(super) target: &'a dyn Target,
    pub(super) word: u64,
}

impl Words<'_> {
    /// Word number `index` from `address`.
    pub(super) fn at(self, address: u64, index: u64) -> Option<u64> {
        let address = address.checked_add(index * self.word)?;
        match self.target.bytes_at(address)?.get(..self.word as usize) {
            Some(bytes) => Some(self.target.arch().uint(bytes)),
            None => self.target.read_pointer(address).ok(),
        }
    }

    /// The first chunk at or after `address` whose block is aligned.
    pub(super) fn chunk_from(self, address: u64) -> u64 {
        (address.saturating_add(2 * self.word + ALIGNMENT - 1) & !(ALIGNMENT - 1)) - 2 * self.word
    }
}

impl Walker for Glibc {
    fn walk(&self, symbols: &Symbols) -> Option<Malloc> {
        let target = &**symbols.target();
        let words = Words { target, word: target.arch().pointer_size.into() };
        let arenas = (target.arch().os == Os::Linux).then(|| arenas::find(words))??;
        let mut malloc = Malloc::default();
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
