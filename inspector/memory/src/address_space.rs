//! The memory of a dump: for each range of addresses, the file or buffer that holds its
//! bytes, or why they are missing.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::{Cause, Fault, MappedFile};

/// Reads of memory that is known to be zero borrow their bytes from here.
static ZEROS: [u8; 1 << 14] = [0; 1 << 14];

/// Where the bytes of a range come from. The number is the offset of the range's first byte.
#[derive(Clone)]
pub(crate) enum Backing {
    File(Arc<MappedFile>, u64),
    Buffer(Arc<[u8]>, u64),
    /// The copy of a live process.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    Memory(Arc<memmap2::MmapMut>, u64),
    /// Memory that is known to be zero, such as `.bss` before the program starts.
    Zeros,
    Missing(Cause),
}

impl Backing {
    fn advanced(&self, by: u64) -> Backing {
        match self {
            Backing::File(file, offset) => Backing::File(file.clone(), offset + by),
            Backing::Buffer(buffer, offset) => Backing::Buffer(buffer.clone(), offset + by),
            Backing::Memory(memory, offset) => Backing::Memory(memory.clone(), offset + by),
            other => other.clone(),
        }
    }

    fn available(&self) -> u64 {
        match self {
            Backing::File(file, offset) => (file.len() as u64).saturating_sub(*offset),
            Backing::Buffer(buffer, offset) => (buffer.len() as u64).saturating_sub(*offset),
            Backing::Memory(memory, offset) => (memory.len() as u64).saturating_sub(*offset),
            Backing::Zeros | Backing::Missing(_) => u64::MAX,
        }
    }
}

#[derive(Clone)]
struct Extent {
    range: Range<u64>,
    source: Backing,
}

impl Extent {
    fn is_continued_by(&self, next: &Extent) -> bool {
        self.range.end == next.range.start
            && matches!((&self.source, &next.source), (Backing::File(a, at), Backing::File(b, next_at))
                if Arc::ptr_eq(a, b) && at + (self.range.end - self.range.start) == *next_at)
    }
}

/// A set of addresses, stored as disjoint ranges: the key is a range's start, and the value its
/// end.
#[derive(Clone, Default)]
pub(crate) struct RangeSet(BTreeMap<u64, u64>);

impl RangeSet {
    pub(crate) fn contains(&self, address: u64) -> bool {
        self.0.range(..=address).next_back().is_some_and(|(_, end)| address < *end)
    }

    /// Adds `range` to the set, and returns the parts of it that were not in the set before.
    pub(crate) fn insert(&mut self, range: Range<u64>) -> Vec<Range<u64>> {
        if range.is_empty() {
            return Vec::new();
        }
        // Ranges that touch are merged, so that many overlapping ones cost no more than disjoint
        // ones.
        let first =
            self.0.range(..=range.start).next_back().filter(|(_, end)| **end >= range.start);
        let start = first.map_or(range.start, |(start, _)| *start);
        let (mut free, mut at) = (Vec::new(), range.start);
        while let Some((&taken, &end)) = self.0.range(start..=range.end).next() {
            free.extend((at < taken).then_some(at..taken));
            at = at.max(end);
            self.0.remove(&taken);
        }
        free.extend((at < range.end).then_some(at..range.end));
        self.0.insert(start, at.max(range.end));
        free
    }
}

/// Collects the extents of an address space. Where two overlap, the one that was added first wins,
/// so add the most trusted source first.
#[derive(Clone, Default)]
pub(crate) struct AddressSpaceBuilder {
    covered: RangeSet,
    extents: Vec<Extent>,
}

impl AddressSpaceBuilder {
    /// Adds as much of `range` as `source` has bytes for. Returns whether any of that was new.
    pub(crate) fn add(&mut self, range: Range<u64>, source: Backing) -> bool {
        let end = range.end.min(range.start.saturating_add(source.available()));
        let before = self.extents.len();
        for free in self.covered.insert(range.start..end) {
            self.extents
                .push(Extent { source: source.advanced(free.start - range.start), range: free });
        }
        self.extents.len() > before
    }

    /// The address space as it is so far. A read outside every extent fails with `default_cause`.
    pub(crate) fn build(&self, default_cause: Cause) -> AddressSpace {
        let mut extents = self.extents.clone();
        extents.sort_unstable_by_key(|extent| extent.range.start);
        extents.dedup_by(|next, extent| {
            let joins = extent.is_continued_by(next);
            if joins {
                extent.range.end = next.range.end;
            }
            joins
        });
        AddressSpace {
            ends: extents.iter().map(|extent| extent.range.end).collect(),
            extents,
            default_cause,
        }
    }
}

/// Maps addresses to the bytes at them, or to the reason why those are missing.
pub(crate) struct AddressSpace {
    /// The end of each extent, in a list of its own so that the binary search stays in the cache.
    ends: Vec<u64>,
    extents: Vec<Extent>,
    default_cause: Cause,
}

impl AddressSpace {
    #[inline]
    fn extent_at(&self, address: u64) -> Option<&Extent> {
        thread_local! {
        /// The position of the extent that this thread found last. The next read is usually in it
        /// too.
        static LATEST: Cell<usize> = const { Cell::new(0) };
        }
        let holds = |extent: &&Extent| extent.range.contains(&address);
        self.extents.get(LATEST.get()).filter(holds).or_else(|| {
            LATEST.set(self.ends.partition_point(|&end| end <= address));
            self.extents.get(LATEST.get()).filter(holds)
        })
    }

    #[inline]
    pub(crate) fn run_at(&self, address: u64) -> Result<&[u8], Fault> {
        let extent = self.extent_at(address).ok_or(Fault { address, cause: self.default_cause })?;
        extent.run_at(address)
    }

    #[inline]
    pub(crate) fn read(&self, mut address: u64, mut buffer: &mut [u8]) -> Result<(), Fault> {
        while !buffer.is_empty() {
            let extent =
                self.extent_at(address).ok_or(Fault { address, cause: self.default_cause })?;
            let run = extent.run_at(address)?;
            let (head, rest) = buffer.split_at_mut(run.len().min(buffer.len()));
            head.copy_from_slice(&run[..head.len()]);
            // The copy may be the first access past the new end of a file that shrank.
            if matches!(&extent.source, Backing::File(file, _) if file.has_shrunk()) {
                return Err(Fault { address, cause: Cause::FileShrank });
            }
            address += head.len() as u64;
            buffer = rest;
        }
        Ok(())
    }

    /// As [`Target::past_zeros`](crate::Target::past_zeros).
    pub(crate) fn past_zeros(&self, range: Range<u64>) -> u64 {
        let Some(extent) = self.extent_at(range.start) else { return range.start };
        let zeros = match &extent.source {
            Backing::File(file, offset) => {
                let at = offset + (range.start - extent.range.start);
                file.past_hole(at) - at
            }
            Backing::Zeros => u64::MAX,
            Backing::Buffer(..) | Backing::Memory(..) | Backing::Missing(_) => 0,
        };
        range.start + zeros.min(extent.range.end.min(range.end).saturating_sub(range.start))
    }

    /// Whether all of `range` comes from `file`.
    pub(crate) fn is_from(&self, file: &Arc<MappedFile>, mut range: Range<u64>) -> bool {
        while !range.is_empty() {
            match self.extent_at(range.start) {
                Some(Extent { range: stopped, source: Backing::File(it, _) })
                    if Arc::ptr_eq(it, file) =>
                {
                    range.start = stopped.end
                }
                _ => return false,
            }
        }
        true
    }

    pub(crate) fn is_readable(&self, mut address: u64, len: u64) -> bool {
        let Some(end) = address.checked_add(len) else { return false };
        while address < end {
            match self.extent_at(address) {
                Some(extent) if extent.run_at(address).is_ok() => address = extent.range.end,
                _ => return false,
            }
        }
        true
    }
}

impl Extent {
    #[inline(always)]
    fn run_at(&self, address: u64) -> Result<&[u8], Fault> {
        let (skip, len) = (address - self.range.start, self.range.end - address);
        match &self.source {
            Backing::File(file, _) if file.has_shrunk() => {
                Err(Fault { address, cause: Cause::FileShrank })
            }
            Backing::File(file, offset) => Ok(&file[(offset + skip) as usize..][..len as usize]),
            Backing::Buffer(buffer, offset) => {
                Ok(&buffer[(offset + skip) as usize..][..len as usize])
            }
            Backing::Memory(memory, offset) => {
                Ok(&memory[(offset + skip) as usize..][..len as usize])
            }
            Backing::Zeros => Ok(&ZEROS[..len.min(ZEROS.len() as u64) as usize]),
            Backing::Missing(cause) => Err(Fault { address, cause: *cause }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earlier_piece_stands_and_a_read_names_the_first_missing_byte() {
        let bytes = |value, len| Backing::Buffer(vec![value; len].into(), 0);
        let mut builder = AddressSpaceBuilder::default();
        builder.add(12..14, bytes(1, 2));
        builder.add(16..99, bytes(2, 1));
        builder.add(10..18, Backing::Buffer((10..18).collect(), 0));
        builder.add(0..20, Backing::Missing(Cause::Truncated));
        let (space, mut buffer) = (builder.build(Cause::Unmapped), [0; 9]);
        assert_eq!(
            space.read(10, &mut buffer),
            Err(Fault { address: 18, cause: Cause::Truncated })
        );
        assert_eq!(buffer[..8], [10, 11, 1, 1, 14, 15, 2, 17]);
        assert!(
            space.is_readable(10, 8)
                && !space.is_readable(10, 9)
                && !space.is_readable(10, u64::MAX)
        );
        assert_eq!(space.run_at(20), Err(Fault { address: 20, cause: Cause::Unmapped }));
    }
}
