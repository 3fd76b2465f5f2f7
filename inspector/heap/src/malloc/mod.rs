//! The system allocator's blocks.

mod arenas;
mod chunks;
mod free_lists;
mod glibc;
mod mapped;

use crate::Problem;
use crate::blocks::Block;
use rayon::prelude::*;
use rookscope_symbols::Symbols;
use std::ops::Range;

/// What a system allocator holds.
#[derive(Default)]
pub(crate) struct Malloc {
    /// Those in use, untagged, each as large as the program may use it.
    pub(crate) blocks: Vec<Block>,
    /// All that the allocator manages, its own state included. Outside blocks, none of it is live.
    pub(crate) territory: Vec<Range<u64>>,
    pub(crate) free_bytes: u64,
    pub(crate) problems: Vec<Problem>,
    /// What could not be walked, and why.
    pub(crate) gaps: Vec<String>,
}

impl Malloc {
    fn absorb(&mut self, mut other: Malloc) {
        // Most of the time goes to the first touch of each page.
        self.blocks.par_extend(other.blocks.par_iter().with_min_len(1 << 16));
        self.territory.append(&mut other.territory);
        self.free_bytes += other.free_bytes;
        self.problems.append(&mut other.problems);
        self.gaps.append(&mut other.gaps);
    }
}

/// A system allocator that can be read out of a target.
trait Walker {
    /// `None` if the program does not use this allocator.
    fn walk(&self, symbols: &Symbols) -> Option<Malloc>;
}

/// The blocks of whichever known allocator the program uses.
pub(crate) fn walk(symbols: &Symbols) -> Option<Malloc> {
    let walkers: [&dyn Walker; 1] = [&glibc::Glibc];
    walkers.into_iter().find_map(|walker| walker.walk(symbols))
}
