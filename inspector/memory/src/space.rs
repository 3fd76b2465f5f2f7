//! An address space pieced together from files and buffers.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use crate::{Cause, Fault, MappedFile};

/// What zero-filled memory is borrowed from.
static ZEROS: [u8; 1 << 14] = [0; 1 << 14];

/// Where the bytes of a range come from. The number is the offset of the range's first byte.
#[derive(Clone)]
pub(crate) enum Source {
    File(Arc<MappedFile>, u64),
    Buffer(Arc<[u8]>, u64),
    /// Memory that is known to be zero, such as `.bss` before the program starts.
    Zeros,
    Missing(Cause),
}

impl Source {
    fn advanced(&self, by: u64) -> Source {
        match self {
            Source::File(file, offset) => Source::File(file.clone(), offset + by),
            Source::Buffer(buffer, offset) => Source::Buffer(buffer.clone(), offset + by),
            other => other.clone(),
        }
    }

    fn available(&self) -> u64 {
        match self {
            Source::File(file, offset) => (file.len() as u64).saturating_sub(*offset),
            Source::Buffer(buffer, offset) => (buffer.len() as u64).saturating_sub(*offset),
            Source::Zeros | Source::Missing(_) => u64::MAX,
        }
    }
}

#[derive(Clone)]
struct Piece {
    range: Range<u64>,
    source: Source,
}

impl Piece {
    fn is_continued_by(&self, next: &Piece) -> bool {
        self.range.end == next.range.start
            && matches!((&self.source, &next.source), (Source::File(a, at), Source::File(b, next_at))
                if Arc::ptr_eq(a, b) && at + (self.range.end - self.range.start) == *next_at)
    }
}

/// Disjoint ranges of addresses.
#[derive(Clone, Default)]
pub(crate) struct Claims(BTreeMap<u64, u64>);

impl Claims {
    pub(crate) fn contains(&self, address: u64) -> bool {
        self.0.range(..=address).next_back().is_some_and(|(_, end)| address < *end)
    }

    /// Claims `range`, and returns the parts of it that were free.
    pub(crate) fn claim(&mut self, range: Range<u64>) -> Vec<Range<u64>> {
        if range.is_empty() {
            return Vec::new();
        }
        // Claims that touch are merged, so that many overlapping ones cost no more than disjoint ones.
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

/// Collects pieces in order of trust: where two overlap, the earlier stands.
#[derive(Clone, Default)]
pub(crate) struct SpaceBuilder {
    claims: Claims,
    pieces: Vec<Piece>,
}

impl SpaceBuilder {
    /// Adds as much of `range` as `source` has bytes for. Returns whether any of that was new.
    pub(crate) fn add(&mut self, range: Range<u64>, source: Source) -> bool {
        let end = range.end.min(range.start.saturating_add(source.available()));
        let before = self.pieces.len();
        for free in self.claims.claim(range.start..end) {
            self.pieces
                .push(Piece { source: source.advanced(free.start - range.start), range: free });
        }
        self.pieces.len() > before
    }

    /// The space so far. Reading outside every piece fails with `elsewhere`.
    pub(crate) fn build(&self, elsewhere: Cause) -> Space {
        let mut pieces = self.pieces.clone();
        pieces.sort_unstable_by_key(|piece| piece.range.start);
        pieces.dedup_by(|next, piece| {
            let joins = piece.is_continued_by(next);
            if joins {
                piece.range.end = next.range.end;
            }
            joins
        });
        Space { ends: pieces.iter().map(|piece| piece.range.end).collect(), pieces, elsewhere }
    }
}

/// Addresses to bytes.
pub(crate) struct Space {
    /// The end of each piece, packed together for the search.
    ends: Vec<u64>,
    pieces: Vec<Piece>,
    elsewhere: Cause,
}

impl Space {
    #[inline]
    fn piece_at(&self, address: u64) -> Option<&Piece> {
        thread_local! {
        /// The position of the piece that this thread found last. Most reads are in it again.
        static LATEST: Cell<usize> = const { Cell::new(0) };
        }
        let holds = |piece: &&Piece| piece.range.contains(&address);
        self.pieces.get(LATEST.get()).filter(holds).or_else(|| {
            LATEST.set(self.ends.partition_point(|&end| end <= address));
            self.pieces.get(LATEST.get()).filter(holds)
        })
    }

    #[inline]
    pub(crate) fn run_at(&self, address: u64) -> Result<&[u8], Fault> {
        let piece = self.piece_at(address).ok_or(Fault { address, cause: self.elsewhere })?;
        piece.run_at(address)
    }

    #[inline]
    pub(crate) fn read(&self, mut address: u64, mut buffer: &mut [u8]) -> Result<(), Fault> {
        while !buffer.is_empty() {
            let piece = self.piece_at(address).ok_or(Fault { address, cause: self.elsewhere })?;
            let run = piece.run_at(address)?;
            let (head, rest) = buffer.split_at_mut(run.len().min(buffer.len()));
            head.copy_from_slice(&run[..head.len()]);
            // The copy itself may have been what found the file short.
            if matches!(&piece.source, Source::File(file, _) if file.has_shrunk()) {
                return Err(Fault { address, cause: Cause::FileShrank });
            }
            address += head.len() as u64;
            buffer = rest;
        }
        Ok(())
    }

    /// As [`Target::past_zeros`](crate::Target::past_zeros).
    pub(crate) fn past_zeros(&self, range: Range<u64>) -> u64 {
        let Some(piece) = self.piece_at(range.start) else { return range.start };
        let zeros = match &piece.source {
            Source::File(file, offset) => {
                let at = offset + (range.start - piece.range.start);
                file.past_hole(at) - at
            }
            Source::Zeros => u64::MAX,
            Source::Buffer(..) | Source::Missing(_) => 0,
        };
        range.start + zeros.min(piece.range.end.min(range.end).saturating_sub(range.start))
    }

    /// Whether all of `range` comes from `file`.
    pub(crate) fn is_from(&self, file: &Arc<MappedFile>, mut range: Range<u64>) -> bool {
        while !range.is_empty() {
            match self.piece_at(range.start) {
                Some(Piece { range: held, source: Source::File(it, _) })
                    if Arc::ptr_eq(it, file) =>
                {
                    range.start = held.end
                }
                _ => return false,
            }
        }
        true
    }

    pub(crate) fn is_readable(&self, mut address: u64, len: u64) -> bool {
        let Some(end) = address.checked_add(len) else { return false };
        while address < end {
            match self.piece_at(address) {
                Some(piece) if piece.run_at(address).is_ok() => address = piece.range.end,
                _ => return false,
            }
        }
        true
    }
}

impl Piece {
    #[inline(always)]
    fn run_at(&self, address: u64) -> Result<&[u8], Fault> {
        let (skip, len) = (address - self.range.start, self.range.end - address);
        match &self.source {
            Source::File(file, _) if file.has_shrunk() => {
                Err(Fault { address, cause: Cause::FileShrank })
            }
            Source::File(file, offset) => Ok(&file[(offset + skip) as usize..][..len as usize]),
            Source::Buffer(buffer, offset) => {
                Ok(&buffer[(offset + skip) as usize..][..len as usize])
            }
            Source::Zeros => Ok(&ZEROS[..len.min(ZEROS.len() as u64) as usize]),
            Source::Missing(cause) => Err(Fault { address, cause: *cause }),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_earlier_piece_stands_and_a_read_names_the_first_missing_byte() {
        let bytes = |value, len| Source::Buffer(vec![value; len].into(), 0);
        let mut builder = SpaceBuilder::default();
        builder.add(12..14, bytes(1, 2));
        builder.add(16..99, bytes(2, 1));
        builder.add(10..18, Source::Buffer((10..18).collect(), 0));
        builder.add(0..20, Source::Missing(Cause::Truncated));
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
