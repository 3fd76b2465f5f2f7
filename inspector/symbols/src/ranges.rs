//! [`RangeMap`]: finds the function or unit whose range of addresses holds a given one.

use std::ops::Range;

pub(crate) struct RangeMap<T> {
    /// In order of start, each with the highest end up to it.
    entries: Vec<(Range<u64>, u64, T)>,
}

impl<T> FromIterator<(Range<u64>, T)> for RangeMap<T> {
    /// If several ranges have the same start, the first is kept, as a linker keeps the first copy
    /// of a function.
    fn from_iter<I: IntoIterator<Item = (Range<u64>, T)>>(ranges: I) -> Self {
        let ranges = ranges.into_iter().filter(|(range, _)| !range.is_empty());
        let mut entries: Vec<_> = ranges.map(|(range, value)| (range, 0, value)).collect();
        entries.sort_by_key(|entry| entry.0.start);
        entries.dedup_by(|later, earlier| {
            later.0.start == earlier.0.start && later.0.end <= earlier.0.end
        });
        let mut reach = 0;
        for entry in &mut entries {
            reach = entry.0.end.max(reach);
            entry.1 = reach;
        }
        RangeMap { entries }
    }
}

impl<T: Copy> RangeMap<T> {
    /// The value of the innermost range that holds `address`.
    pub(crate) fn get(&self, address: u64) -> Option<T> {
        let before =
            &self.entries[..self.entries.partition_point(|entry| entry.0.start <= address)];
        let reaching = before.iter().rev().take_while(|entry| entry.1 > address);
        reaching.filter(|entry| entry.0.contains(&address)).map(|entry| entry.2).next()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_innermost_and_then_the_first_range_wins() {
        let map: RangeMap<_> =
            [(30..40, 'c'), (10..100, 'a'), (30..40, 'd'), (20..25, 'b')].into_iter().collect();
        let found = [9, 10, 24, 25, 39, 99, 100].map(|address| map.get(address));
        assert_eq!(found, [None, Some('a'), Some('b'), Some('a'), Some('c'), Some('a'), None]);
    }
}
