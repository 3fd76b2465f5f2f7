//! Sets of addresses.

use rustc_hash::FxHashMap;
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

const PAGE_BITS: u32 = 15;

#[inline(always)]
fn group_in_page(word: u64) -> usize {
    (word as usize & ((1 << PAGE_BITS) - 1)) / 64
}

/// A bit for each word of the target, in pages that are made when first set.
pub(crate) struct WordSet {
    word_bits: u32,
    positions: FxHashMap<u64, usize>,
    bits: Vec<u64>,
    /// The number and position of the page last used.
    recent: (u64, usize),
}

impl WordSet {
    pub(crate) fn new(word_size: u64) -> Self {
        Self {
            word_bits: word_size.ilog2(),
            positions: FxHashMap::default(),
            bits: Vec::new(),
            recent: (u64::MAX, 0),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.positions.clear();
        self.bits.clear();
        self.recent = (u64::MAX, 0);
    }

    /// The position in `bits` of a word's bit, if its page exists.
    #[inline]
    fn find(&mut self, word: u64) -> Option<usize> {
        if self.recent.0 != word >> PAGE_BITS {
            self.recent = (word >> PAGE_BITS, *self.positions.get(&(word >> PAGE_BITS))?);
        }
        Some(self.recent.1 + group_in_page(word))
    }

    #[inline(always)]
    fn group(&mut self, word: u64) -> &mut u64 {
        if self.recent.0 != word >> PAGE_BITS {
            self.turn_to(word >> PAGE_BITS);
        }
        &mut self.bits[self.recent.1 + group_in_page(word)]
    }

    #[inline(never)]
    fn turn_to(&mut self, page: u64) {
        let position = *self.positions.entry(page).or_insert_with(|| {
            self.bits.resize(self.bits.len() + (1 << PAGE_BITS) / 64, 0);
            self.bits.len() - (1 << PAGE_BITS) / 64
        });
        self.recent = (page, position);
    }

    #[inline]
    pub(crate) fn contains(&mut self, address: u64) -> bool {
        let word = address >> self.word_bits;
        self.find(word).is_some_and(|position| self.bits[position] >> (word % 64) & 1 != 0)
    }

    /// As [`Self::contains`], for threads that share the set. It is slower.
    pub(crate) fn get(&self, address: u64) -> bool {
        let word = address >> self.word_bits;
        let position = self.positions.get(&(word >> PAGE_BITS));
        position.is_some_and(|at| self.bits[at + group_in_page(word)] >> (word % 64) & 1 != 0)
    }

    /// The numbers of the pages that exist, in order.
    pub(crate) fn pages(&self) -> Vec<u64> {
        let mut pages: Vec<_> = self.positions.keys().copied().collect();
        pages.sort_unstable();
        pages
    }

    /// Calls `each` with the address of every word of the set that is in one of its [`Self::pages`].
    #[inline]
    pub(crate) fn for_each_in(&self, page: u64, mut each: impl FnMut(u64)) {
        let groups = &self.bits[self.positions[&page]..][..(1 << PAGE_BITS) / 64];
        for (first, mut bits) in (page << PAGE_BITS..).step_by(64).zip(groups.iter().copied()) {
            while bits != 0 {
                each((first + u64::from(bits.trailing_zeros())) << self.word_bits);
                bits &= bits - 1;
            }
        }
    }

    /// A bit for each of the `count` words from `address`, which must be from 1 to 64.
    #[inline]
    pub(crate) fn bits_from(&mut self, address: u64, count: u64) -> u64 {
        let word = address >> self.word_bits;
        let mut group = |word| self.find(word).map_or(0, |position| self.bits[position]);
        let (low, shift) = (group(word), word % 64);
        let high = if shift + count > 64 { group(word + 64) << (64 - shift) } else { 0 };
        (low >> shift | high) & u64::MAX >> (64 - count)
    }

    /// Whether the word is new.
    #[inline]
    pub(crate) fn insert(&mut self, address: u64) -> bool {
        let word = address >> self.word_bits;
        let group = self.group(word);
        std::mem::replace(group, *group | 1 << (word % 64)) >> (word % 64) & 1 == 0
    }

    #[inline]
    pub(crate) fn insert_all(&mut self, range: Range<u64>) {
        let (mut word, end) = (range.start >> self.word_bits, range.end >> self.word_bits);
        while word < end {
            let count = (64 - word % 64).min(end - word);
            *self.group(word) |= u64::MAX >> (64 - count) << (word % 64);
            word += count;
        }
    }
}
