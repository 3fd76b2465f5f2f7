//! Finds the global counters that glibc keeps in `mp_`.
//!
//! Members were added before and after them over the years, but they have kept their order: four
//! `int`s (`n_mmaps`, `n_mmaps_max`, `max_n_mmaps`, `no_dyn_threshold`), then `mmapped_mem`,
//! `max_mmapped_mem` and `sbrk_base`. Until 2.23 an unused word comes before the last.

use super::arenas::Arena;
use super::{Memory, PAGE};

/// How far from the main arena they are looked for. The two are defined in one source file.
const REACH: u64 = 8192;
const DEFAULT_MAX_MAPPED: u64 = 65536;

pub(super) struct Counters {
    /// How many blocks are mapped one by one.
    pub(super) mapped_blocks: u64,
    /// The size of their mappings.
    mapped_bytes: u64,
    /// By how much each `realloc` of a mapped block leaves `mapped_bytes` too high. That began in
    /// 2.43, the first version without fast bins.
    drift: u64,
    /// Where the main arena's first memory starts, or 0 if it has none.
    pub(super) first_memory: u64,
}

impl Counters {
    pub(super) fn find(memory: Memory, main: &Arena) -> Option<Self> {
        let distances = (0..REACH).step_by(memory.word as usize);
        let near =
            distances.flat_map(|it| [main.address.saturating_sub(it), main.end.saturating_add(it)]);
        let paddings = || (0..memory.word).step_by(4);
        // The default limit is the surest sign. A program that sets any other also fixes the threshold.
        [true, false].into_iter().find_map(|has_default_limit| {
            let mut places =
                near.clone().flat_map(|at| paddings().map(move |padding| (at, padding)));
            places
                .find_map(|(at, padding)| Self::read(memory, main, at, padding, has_default_limit))
        })
    }

    /// Whether malloc has this many mapped blocks, in mappings of this many bytes.
    pub(super) fn agree_with(&self, blocks: u64, bytes: u64) -> bool {
        let excess = self.mapped_bytes.checked_sub(bytes);
        blocks == self.mapped_blocks
            && excess.is_some_and(|excess| excess.is_multiple_of(self.drift))
    }

    /// The counters, if `mmapped_mem` is at this address, `padding` bytes after the `int`s.
    fn read(
        memory: Memory,
        main: &Arena,
        at: u64,
        padding: u64,
        has_default_limit: bool,
    ) -> Option<Self> {
        let target = memory.words.target;
        let ints = at.checked_sub(16 + padding)?;
        let int = |index: u64| target.read_uint(ints + 4 * index, 4).ok();
        (if has_default_limit { int(1)? == DEFAULT_MAX_MAPPED } else { int(3)? == 1 })
            .then_some(())?;
        let (blocks, most_blocks, is_threshold_fixed) = (int(0)?, int(2)?, int(3)?);
        let (bytes, most_bytes) = (memory.at(at, 0)?, memory.at(at, 1)?);
        let drift = if main.fast_bins(memory).next().is_none() { memory.header() } else { 0 };
        let agree = |blocks: u64, bytes: u64| {
            let is_exact = bytes.is_multiple_of(PAGE) && (blocks == 0) == (bytes == 0);
            bytes / PAGE >= blocks && (is_exact || drift > 0 && bytes.is_multiple_of(drift))
        };
        let first_memory = match memory.at(at, 2)? {
            0 if main.system_mem > 0 => memory.at(at, 3)?,
            address => address,
        };
        let is_heap = target
            .region_at(first_memory)
            .is_some_and(|it| it.permissions.write || it.file.is_none())
            && first_memory.abs_diff(main.address) > REACH;
        let is_sound = agree(blocks, bytes)
            && agree(most_blocks, most_bytes)
            && blocks <= most_blocks
            && bytes <= most_bytes
            && is_threshold_fixed <= 1
            && if main.system_mem > 0 { is_heap } else { first_memory == 0 };
        is_sound.then_some(Self { mapped_blocks: blocks, mapped_bytes: bytes, drift, first_memory })
    }
}
