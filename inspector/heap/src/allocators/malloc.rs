//! The trait that every malloc implements, and what a scan of one gives.

use super::blocks::{BLOCKS_PER_TASK, Block};
use crate::Coverage;
use crate::problem::{Problem, ProblemKind};
use crate::ranges::Ranges;
use rayon::prelude::*;
use rookscope_symbols::Symbols;
use rookscope_values::{Message, message};
use std::ops::Range;

/// One allocator reports at most this many problems, since one overrun can damage millions of blocks.
pub(crate) const MAX_PROBLEMS: usize = 1000;

/// A malloc whose structures can be read out of a target.
///
/// Every malloc is tried on every target, and several may be present at once. So a scan must find
/// out cheaply that its malloc is absent. The target's memory may be damaged in any way: a scan
/// never panics, and its time and memory are bounded by the size of the target.
pub(crate) trait Malloc: Sync {
    /// Lists this malloc's memory, or returns `None` if the program does not have this malloc.
    ///
    /// A malloc that is present but cannot be read, such as an unknown version, gives a heap whose
    /// coverage says so. `claimed` is the memory that the mallocs scanned earlier manage, which a
    /// search for this one's structures can skip.
    fn scan(&self, symbols: &Symbols, claimed: &Ranges) -> Option<MallocHeap>;
}

/// What one malloc holds. No list needs to be sorted, but long sorted runs are faster.
#[derive(Default)]
pub(crate) struct MallocHeap {
    /// What users call this malloc, such as `jemalloc 5.3`.
    pub(crate) name: String,
    /// The position of the module that has this malloc's code, if that is known. A module that
    /// defines `malloc` and that no scan names here has an unknown allocator.
    pub(crate) module: Option<usize>,
    /// The blocks in use, untagged, each as large as the program may use it.
    pub(crate) blocks: Vec<Block>,
    /// The memory that is free to be handed out, whichever list or cache it is on.
    pub(crate) freed: Vec<Range<u64>>,
    /// All the memory that this malloc took from the system, its metadata included. Outside
    /// `blocks`, nothing in it keeps a block alive.
    pub(crate) managed: Vec<Range<u64>>,
    /// This malloc's own global and thread-local variables. They keep no block alive, and are no owners.
    pub(crate) globals: Vec<Range<u64>>,
    /// The blocks that are known to be in use, though no plain pointer to them need exist.
    pub(crate) held: Vec<Range<u64>>,
    /// How many free bytes it keeps from the system.
    pub(crate) free_bytes: u64,
    /// The damage that the scan found.
    pub(crate) problems: Vec<Problem>,
    /// Whether the scan agrees with this malloc's own counters, and if not, why.
    pub(crate) coverage: Coverage,
}

impl MallocHeap {
    pub(crate) fn named(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Adds `range` to `freed`, joined to the last range if they touch, and to `free_bytes`.
    #[inline]
    pub(crate) fn add_freed(&mut self, range: Range<u64>) {
        self.free_bytes = self.free_bytes.saturating_add(range.end.saturating_sub(range.start));
        match self.freed.last_mut() {
            Some(last) if last.end == range.start => last.end = range.end,
            _ => self.freed.push(range),
        }
    }

    /// Reports damage to this malloc's structures. The message may hold addresses of blocks and
    /// metadata, but no word read from damaged memory, which could be the program's data.
    pub(crate) fn add_damage(&mut self, address: u64, message: impl Into<String>) {
        self.add_problem(address, Message::own(message.into()));
    }

    /// Reports "`what` is overwritten with `found`". A report without values leaves `found` out.
    pub(crate) fn add_overwritten(&mut self, address: u64, what: &str, found: u64) {
        self.add_problem(
            address,
            message!("{} is overwritten with {found:#x}", Message::own(what)),
        );
    }

    /// Reports damage, with a message that keeps the program's data apart from our words.
    pub(crate) fn add_problem(&mut self, address: u64, message: Message) {
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(Problem::at(ProblemKind::DamagedMalloc, address, message));
        }
    }

    pub(crate) fn add_blocks(&mut self, blocks: &[Block]) {
        // Most of the time goes to the first touch of each page, which threads can share.
        self.blocks.par_extend(blocks.par_iter().with_min_len(BLOCKS_PER_TASK));
    }

    /// Adds a part of the same malloc that was scanned separately, such as on another thread.
    pub(crate) fn absorb(&mut self, mut other: MallocHeap) {
        if self.blocks.is_empty() {
            self.blocks = other.blocks;
        } else {
            self.add_blocks(&other.blocks);
        }
        self.freed.append(&mut other.freed);
        self.managed.append(&mut other.managed);
        self.globals.append(&mut other.globals);
        self.held.append(&mut other.held);
        self.free_bytes = self.free_bytes.saturating_add(other.free_bytes);
        self.problems.append(&mut other.problems);
        self.problems.truncate(MAX_PROBLEMS);
        self.coverage.lower_to(other.coverage);
    }
}
