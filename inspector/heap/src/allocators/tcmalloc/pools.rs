//! The pools from which tcmalloc takes its own records, such as spans and thread caches.

use super::Instance;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// A pool grows by this many bytes.
const CHUNK: u64 = 128 << 10;
/// The pools and the page map take their memory from areas of this many bytes.
const AREA: u64 = 8 << 20;

/// The latest area, which two neighbouring variables give as the address and size of its unused
/// end. It must hold one of `records`, which are in order.
pub(super) fn latest_area(instance: &Instance, records: &[u64]) -> Option<Range<u64>> {
    let memory = instance.memory;
    memory.variables(instance.module).find_map(|(at, unused)| {
        [at.wrapping_sub(8), at + 8].into_iter().find_map(|beside| {
            // The unused end of a pool is given in the same way, but is smaller.
            let size = memory.word(beside, 0).filter(|size| (CHUNK..AREA).contains(size))?;
            let end = unused.checked_add(size).filter(|end| end.is_multiple_of(4096))?;
            let area = memory.mapped(end.checked_sub(AREA)?, AREA)?;
            let first = records.get(records.partition_point(|&record| record < area.start))?;
            (*first < unused).then_some(area)
        })
    })
}

/// A `PageHeapAllocator`: the unused end of its last chunk and the size of that, a list of freed
/// records, and how many are in use.
pub(super) struct Pool {
    free_list: u64,
    pub(super) in_use: u64,
    /// The record before the unused end.
    pub(super) newest: u64,
}

impl Pool {
    /// The variables that have the shape of a pool of records of `size` bytes.
    pub(super) fn candidates(instance: &Instance, size: u64) -> Vec<Self> {
        let memory = instance.memory;
        let pools = memory.variables(instance.module).filter_map(|(pool, unused)| {
            let taken = CHUNK
                .checked_sub(memory.word(pool, 8)?)
                .filter(|it| *it > 0 && it.is_multiple_of(size))?;
            memory.mapped(unused.checked_sub(taken)?, CHUNK)?;
            Some(Self {
                free_list: memory.word(pool, 16)?,
                in_use: memory.u32(pool, 24)?,
                newest: unused - size,
            })
        });
        pools.collect()
    }

    pub(super) fn freed_records(&self, instance: &Instance) -> FxHashSet<u64> {
        let (mut records, mut record) = (FxHashSet::default(), self.free_list);
        while let Some(next) = instance.memory.word(record, 0).filter(|_| records.insert(record)) {
            record = next;
        }
        records
    }
}
