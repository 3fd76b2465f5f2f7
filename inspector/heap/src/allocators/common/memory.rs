//! Reading and searching the memory of a 64-bit, little-endian target.

use crate::ranges::Ranges;
use crate::searched::{self, LONG_SEARCH};
use rookscope_memory::{ByteOrder, Os, Target, Window};
use std::ops::Range;

/// Reads give `None` where the target has no memory. Adding an offset to a wild pointer is safe.
pub(crate) struct Memory<'a> {
    pub(crate) target: &'a dyn Target,
    window: Window<'a>,
}

impl<'a> Memory<'a> {
    /// Gives `None` unless the target is 64-bit, little-endian Linux.
    pub(crate) fn new(target: &'a dyn Target) -> Option<Self> {
        let arch = target.arch();
        (arch.os == Os::Linux && arch.pointer_size == 8 && arch.byte_order == ByteOrder::Little)
            .then(|| Self { target, window: Window::new(target) })
    }

    #[inline]
    fn bytes<const N: usize>(&self, base: u64, offset: u64) -> Option<[u8; N]> {
        let address = base.checked_add(offset)?;
        if let Some(bytes) = self.window.bytes_at(address)?.first_chunk() {
            return Some(*bytes);
        }
        let mut bytes = [0; N];
        self.target.read(address, &mut bytes).ok().map(|()| bytes)
    }

    #[inline]
    pub(crate) fn word(&self, base: u64, offset: u64) -> Option<u64> {
        self.bytes(base, offset).map(u64::from_le_bytes)
    }

    #[inline]
    pub(crate) fn u32(&self, base: u64, offset: u64) -> Option<u64> {
        self.bytes(base, offset).map(|bytes| u32::from_le_bytes(bytes).into())
    }

    #[inline]
    pub(crate) fn u16(&self, base: u64, offset: u64) -> Option<u64> {
        self.bytes(base, offset).map(|bytes| u16::from_le_bytes(bytes).into())
    }

    /// The words in `range` that are not zero, each after its address. `range` starts on a word.
    pub(crate) fn words_in(&self, range: Range<u64>) -> impl Iterator<Item = (u64, u64)> + use<'a> {
        let (target, mut at) = (self.target, range.start);
        let pieces = std::iter::from_fn(move || {
            while at < range.end {
                if range.end - at > LONG_SEARCH {
                    at = at.max(target.past_zeros(at..range.end) & !7);
                }
                let wanted = range.end.saturating_sub(at).min(LONG_SEARCH) as usize;
                match target.bytes_at(at).map(|run| &run[..run.len().min(wanted) & !7]) {
                    Some(piece) if !piece.is_empty() => {
                        at += piece.len() as u64;
                        return Some((at - piece.len() as u64, piece));
                    }
                    _ => at = target.region_at(at)?.range.end,
                }
            }
            None
        });
        pieces.flat_map(|(start, piece)| {
            piece.chunks_exact(8).enumerate().filter_map(move |(index, bytes)| {
                let word = u64::from_le_bytes(*bytes.first_chunk()?);
                (word != 0).then_some((start + 8 * index as u64, word))
            })
        })
    }

    /// The words of a module's variables that are not zero, each after its address. This includes
    /// the variables that were made read-only once they were set.
    pub(crate) fn variables(&self, module: usize) -> impl Iterator<Item = (u64, u64)> {
        let (module, regions) = (&self.target.modules()[module], self.target.regions());
        let end = module.base.saturating_add(module.size);
        let regions = &regions[regions.partition_point(|it| it.range.end <= module.base)..];
        let regions = &regions[..regions.partition_point(|it| it.range.start < end)];
        let first = regions.iter().position(|it| it.permissions.write);
        regions[first.map_or(regions.len(), |first| first.saturating_sub(1))..]
            .iter()
            .filter(|it| it.dumped && (it.permissions.write || !it.permissions.execute))
            .flat_map(move |it| self.words_in(it.range.start..it.range.end.min(end)))
    }

    pub(crate) fn modules(&self) -> Range<usize> {
        0..self.target.modules().len()
    }

    /// The multiples of `alignment` in writable memory outside `skipped`, where there may be data.
    pub(crate) fn aligned(&self, alignment: u64, skipped: &Ranges) -> Vec<u64> {
        let mut found = Vec::new();
        for range in
            searched::regions(self.target).flat_map(|region| skipped.outside(region.range.clone()))
        {
            let mut next = range.start.checked_next_multiple_of(alignment);
            while let Some(at) = next.filter(|&at| at < range.end) {
                let data = self.target.past_zeros(at..range.end.min(at.saturating_add(1 << 30)));
                if data == at {
                    if self.target.bytes_at(at).is_none() {
                        break;
                    }
                    found.push(at);
                }
                next = data.max(at + 1).checked_next_multiple_of(alignment);
            }
        }
        found
    }

    /// The `size` bytes from `start`, if the program had the first and the last of them.
    pub(crate) fn mapped(&self, start: u64, size: u64) -> Option<Range<u64>> {
        let end = start.checked_add(size).filter(|&end| size > 0 && end < 1 << 57)?;
        let is_mapped =
            |at| self.window.bytes_at(at).is_some() || self.target.region_at(at).is_some();
        (is_mapped(start) && is_mapped(end - 1)).then_some(start..end)
    }

    /// Whether the target lacks any part of `range` that the program could write to.
    ///
    /// A dump holds the start of a mapping if it holds any of it, so the last byte in each decides.
    pub(crate) fn lacks(&self, range: Range<u64>) -> bool {
        let mut at = range.start;
        while at < range.end {
            let Some(region) = self.target.region_at(at) else { return true };
            at = region.range.end.min(range.end);
            if region.permissions.write && self.window.bytes_at(at - 1).is_none() {
                return true;
            }
        }
        false
    }
}
