//! Sets of addresses, as ranges.

use std::ops::Range;

/// A set of addresses, as ranges that are sorted and merged.
#[derive(Default)]
pub(crate) struct Ranges(Vec<Range<u64>>);

impl Ranges {
    pub(crate) fn new(mut ranges: Vec<Range<u64>>) -> Self {
        ranges.retain(|range| !range.is_empty());
        // They come in a few sorted runs, which a stable sort merges.
        ranges.sort_by_key(|range| range.start);
        ranges.dedup_by(|later, earlier| {
            let touches = later.start <= earlier.end;
            earlier.end = if touches { earlier.end.max(later.end) } else { earlier.end };
            touches
        });
        Self(ranges)
    }

    fn from(&self, address: u64) -> &[Range<u64>] {
        &self.0[self.0.partition_point(|range| range.end <= address)..]
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Range<u64>> {
        self.0.iter().cloned()
    }

    pub(crate) fn contains(&self, address: u64) -> bool {
        self.from(address).first().is_some_and(|range| range.start <= address)
    }

    /// The range that holds `address`.
    pub(crate) fn around(&self, address: u64) -> Option<Range<u64>> {
        self.from(address).first().filter(|range| range.start <= address).cloned()
    }

    /// The parts of `whole` that are not in this set.
    pub(crate) fn outside(&self, whole: Range<u64>) -> Vec<Range<u64>> {
        gaps(whole.clone(), self.from(whole.start).iter().cloned())
    }
}

/// The parts of `whole` between `taken`, which are in order.
pub(crate) fn gaps(whole: Range<u64>, taken: impl Iterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let mut parts = Vec::new();
    let mut at = whole.start;
    for range in taken
        .take_while(|range| range.start < whole.end)
        .chain(std::iter::once(whole.end..whole.end))
    {
        parts.extend((at < range.start).then_some(at..range.start));
        at = at.max(range.end);
    }
    parts
}
