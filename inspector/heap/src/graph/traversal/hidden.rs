//! The last search for pointers, before a block is called leaked.
//!
//! Command buffers and packed messages hold pointers where no type declares one: at any alignment,
//! and in strings and arrays of numbers. Reading all of that is only worth it when some block is
//! still not reached, and only pointers to such blocks are of interest. So this search comes last,
//! and runs on all cores.

use super::guess::is_usual;
use super::unaligned::{Sought, extents};
use super::{STORAGE, TIER, Traversal, Visitor};
use crate::allocators::blocks::{BLOCKS_PER_TASK, Blocks, Node};
use crate::graph::untyped_roots::Word;
use crate::ranges::Ranges;
use crate::searched::for_each_run;
use crate::word_set::{WordSet, ones};
use rayon::prelude::*;
use rookscope_memory::{Arch, Target, Window};
use std::ops::Range;

/// Data of more than this many bytes is kept as a range, and not as a bit for each word.
const LONG_DATA: u64 = 1 << 16;

/// The memory that is in use as text, bytes or numbers.
pub(super) struct PlainData {
    words: WordSet,
    long: Vec<Range<u64>>,
}

impl PlainData {
    pub(super) fn new(word: u64) -> Self {
        Self { words: WordSet::new(word), long: Vec::new() }
    }

    /// Adds the words that end in these bytes, which are those in which a pointer can start.
    #[inline]
    pub(super) fn insert(&mut self, start: u64, size: u64) {
        let range = start..start.saturating_add(size);
        if size <= LONG_DATA { self.words.insert_all(range) } else { self.long.push(range) }
    }

    fn contains(&self, address: u64) -> bool {
        self.words.get(address) || self.long.iter().any(|range| range.contains(&address))
    }
}

/// The part of a traversal that the threads of the search share.
struct Search<'a> {
    target: &'a dyn Target,
    arch: Arch,
    blocks: &'a Blocks,
    state: &'a [u8],
    covered: &'a WordSet,
    data: &'a PlainData,
    unreached: &'a Sought,
}

/// The address of a pointer, and the block that it points to.
type Found = Vec<(u64, Node)>;

impl Search<'_> {
    /// The block that is not reached and that `value` points to.
    #[inline]
    fn pointee(&self, value: u64) -> Option<Node> {
        let index = self.unreached.span.contains(&value).then(|| self.blocks.find(value))??;
        let block = self.blocks[index as usize];
        // Ordinary numbers often look like low addresses, so there only a block's own address counts.
        let is_convincing = value >> 32 != 0 || value == block.payload();
        (self.state[index as usize] & TIER == 0 && is_convincing).then_some(index)
    }

    /// Whether a pointer at this address would keep a block alive.
    fn is_alive(&self, address: u64) -> bool {
        let state = self.blocks.find(address).map(|holder| self.state[holder as usize]);
        let is_storage = state.is_some_and(|state| state & STORAGE != 0);
        state.is_none_or(|state| state & TIER != 0)
            && (!is_storage && !self.covered.get(address) || self.data.contains(address))
    }

    /// Whether it is quick to see that no word that `bits` chooses points to a block that is not reached.
    #[inline]
    fn rules_out(&self, bytes: &[u8], bits: u64) -> bool {
        let words = bytes.as_chunks::<8>().0.first_chunk::<64>();
        let is_outside = |word: [u8; 8]| !self.unreached.span.contains(&u64::from_le_bytes(word));
        is_usual(self.arch)
            && words.is_some_and(|words| ones(bits).all(|at| is_outside(words[at as usize % 64])))
    }

    /// Adds the live pointers that lie in `range` off a word's boundary.
    fn unaligned(&self, range: Range<u64>, found: &mut Found) {
        self.unreached.for_each_unaligned(self.target, range, |at, value| {
            found.extend(self.pointee(value).filter(|_| self.is_alive(at)).map(|to| (at, to)));
        });
    }

    /// Adds the live pointers that lie in `range` on a word's boundary.
    fn aligned(&self, range: Range<u64>, found: &mut Found) {
        let word = usize::from(self.arch.pointer_size);
        let start = range.start.saturating_add(word as u64 - 1) & !(word as u64 - 1);
        for_each_run(self.target, start..range.end, |start, run| {
            for (index, bytes) in run.chunks_exact(word).enumerate() {
                let at = start + (index * word) as u64;
                let pointee = self.pointee(self.arch.uint(bytes));
                found.extend(pointee.filter(|_| self.is_alive(at)).map(|to| (at, to)));
            }
        });
    }

    /// Every live pointer to a block that is not reached, in the blocks and in the `roots`.
    /// `ruled_out` is from [`rule_out`](super::unaligned::rule_out).
    fn everywhere(&self, roots: &[Range<u64>], ruled_out: &[bool]) -> Found {
        let word = u64::from(self.arch.pointer_size);
        let tasks = self.blocks.par_chunks(BLOCKS_PER_TASK).enumerate();
        let in_blocks = tasks.flat_map_iter(|(task, blocks)| {
            let mut found = Found::new();
            if ruled_out.get(task) != Some(&true) {
                extents(blocks).for_each(|extent| self.unaligned(extent, &mut found));
            }
            found
        });
        let in_short_data = self.data.words.pages().into_par_iter().flat_map_iter(|page| {
            let (window, mut found) = (Window::new(self.target), Found::new());
            for (start, bits) in self.data.words.groups_in(page) {
                if window.bytes_at(start).is_some_and(|bytes| self.rules_out(bytes, bits)) {
                    continue;
                }
                for at in ones(bits).map(|index| start + index * word) {
                    let pointee = window.pointer_at(at, self.arch).and_then(|it| self.pointee(it));
                    found.extend(pointee.filter(|_| self.is_alive(at)).map(|to| (at, to)));
                }
            }
            found
        });
        let mut found: Found = in_blocks.chain(in_short_data).collect();
        let long = Ranges::new(self.data.long.clone());
        long.iter().for_each(|range| self.aligned(range, &mut found));
        // What lies between blocks, or in data that was freed, is not alive.
        let live = Ranges::new(roots.to_vec());
        found.retain(|&(at, _)| self.blocks.find(at).is_some() || live.contains(at));
        roots.iter().for_each(|range| self.unaligned(range.clone(), &mut found));
        found
    }
}

impl<'i, V: Visitor<'i>> Traversal<'i, V> {
    fn search<'a>(&'a self, unreached: &'a Sought) -> Search<'a> {
        Search {
            target: &**self.inputs.inspector.target(),
            arch: self.arch,
            blocks: &self.inputs.inventory.blocks,
            state: &self.state,
            covered: &self.covered,
            data: &self.data,
            unreached,
        }
    }

    /// Links each block that only a hidden pointer leads to. `roots` is the live memory outside blocks.
    pub(super) fn follow_hidden_pointers(&mut self, roots: &[Range<u64>]) {
        let blocks = &self.inputs.inventory.blocks;
        let state = &self.state;
        let extents =
            blocks.matching(|index| state[index as usize] & TIER == 0).into_iter().map(|index| {
                let block = blocks[index as usize];
                block.start()..block.end()
            });
        let Some(unreached) = Sought::new(extents, self.arch) else { return };
        let found = self.search(&unreached).everywhere(roots, &self.ruled_out);
        // From here on, each block that is reached is searched as it is scanned.
        self.unreached = Some(unreached);
        for (address, to) in found {
            if self.state[to as usize] & TIER != 0 {
                continue;
            }
            match blocks.find(address) {
                Some(holder) => {
                    self.guesses.push((holder, to));
                    self.scan();
                }
                None => self.guess_from_root(Word::At(address), to),
            }
        }
    }

    /// Searches a block that was reached after the search of all others.
    #[cold]
    pub(super) fn search_late_block(&mut self, index: Node, unreached: &Sought) {
        let (block, mut found) = (self.inputs.inventory.blocks[index as usize], Found::new());
        let search = self.search(unreached);
        search.unaligned(block.payload()..block.end(), &mut found);
        search.aligned(block.payload()..block.end(), &mut found);
        self.guesses.extend(found.into_iter().map(|(_, to)| (index, to)));
    }
}
