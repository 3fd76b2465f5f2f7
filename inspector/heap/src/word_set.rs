//! A set with a bit for each word of the target.

use rustc_hash::FxHashMap;
use std::ops::Range;

/// A page has the bits of two to this power of words.
const PAGE_BITS: u32 = 15;
const GROUPS_PER_PAGE: usize = (1 << PAGE_BITS) / 64;
const RECENT_PAGES: usize = 16;

#[inline(always)]
fn group_in_page(word: u64) -> usize {
    (word as usize & ((1 << PAGE_BITS) - 1)) / 64
}

/// The numbers and positions of the pages that were used last, by the low bits of the number.
struct Recent([(u64, usize); RECENT_PAGES]);

impl Default for Recent {
    fn default() -> Self {
        Self([(u64::MAX, 0); RECENT_PAGES])
    }
}

impl Recent {
    /// The position of the group that has a word's bit, if its page exists.
    #[inline(always)]
    fn find(&mut self, positions: &FxHashMap<u64, usize>, word: u64) -> Option<usize> {
        let page = word >> PAGE_BITS;
        let recent = &mut self.0[page as usize % RECENT_PAGES];
        if recent.0 != page {
            *recent = (page, *positions.get(&page)?);
        }
        Some(recent.1 + group_in_page(word))
    }
}

/// The bits are in groups of 64, and those in pages that are made when first set.
pub(crate) struct WordSet {
    word_bits: u32,
    positions: FxHashMap<u64, usize>,
    groups: Vec<u64>,
    recent: Recent,
}

/// Reads a set that several threads share, as fast as its owner does.
pub(crate) struct WordSetReader<'s> {
    set: &'s WordSet,
    recent: Recent,
}

impl WordSetReader<'_> {
    /// A bit for each of the `count` words from `address`, which must be from 1 to 64.
    #[inline]
    pub(crate) fn bits_from(&mut self, address: u64, count: u64) -> u64 {
        let WordSet { word_bits, positions, groups, .. } = self.set;
        let word = address >> word_bits;
        let mut group = |word| self.recent.find(positions, word).map_or(0, |at| groups[at]);
        let (low, shift) = (group(word), word % 64);
        let high = if shift + count > 64 { group(word + 64) << (64 - shift) } else { 0 };
        (low >> shift | high) & u64::MAX >> (64 - count)
    }
}

impl WordSet {
    pub(crate) fn new(word_size: u64) -> Self {
        Self {
            word_bits: word_size.ilog2(),
            positions: FxHashMap::default(),
            groups: Vec::new(),
            recent: Recent::default(),
        }
    }

    pub(crate) fn clear(&mut self) {
        self.positions.clear();
        self.groups.clear();
        self.recent = Recent::default();
    }

    pub(crate) fn reader(&self) -> WordSetReader<'_> {
        WordSetReader { set: self, recent: Recent::default() }
    }

    #[inline(always)]
    fn group(&mut self, word: u64) -> &mut u64 {
        let page = word >> PAGE_BITS;
        if self.recent.0[page as usize % RECENT_PAGES].0 != page {
            self.turn_to(page);
        }
        &mut self.groups[self.recent.0[page as usize % RECENT_PAGES].1 + group_in_page(word)]
    }

    #[inline(never)]
    fn turn_to(&mut self, page: u64) {
        let position = *self.positions.entry(page).or_insert_with(|| {
            self.groups.resize(self.groups.len() + GROUPS_PER_PAGE, 0);
            self.groups.len() - GROUPS_PER_PAGE
        });
        self.recent.0[page as usize % RECENT_PAGES] = (page, position);
    }

    #[inline(always)]
    pub(crate) fn contains(&mut self, address: u64) -> bool {
        let word = address >> self.word_bits;
        let position = self.recent.find(&self.positions, word);
        position.is_some_and(|at| self.groups[at] >> (word % 64) & 1 != 0)
    }

    /// As [`Self::contains`], for threads that share the set. It is slower.
    pub(crate) fn get(&self, address: u64) -> bool {
        let word = address >> self.word_bits;
        let position = self.positions.get(&(word >> PAGE_BITS));
        position.is_some_and(|at| self.groups[at + group_in_page(word)] >> (word % 64) & 1 != 0)
    }

    /// The numbers of the pages that exist, in order.
    pub(crate) fn pages(&self) -> Vec<u64> {
        let mut pages: Vec<_> = self.positions.keys().copied().collect();
        pages.sort_unstable();
        pages
    }

    /// For one of the [`Self::pages`], the address and bits of each group of 64 words that has any.
    pub(crate) fn groups_in(&self, page: u64) -> impl Iterator<Item = (u64, u64)> {
        let groups = self.groups[self.positions[&page]..][..GROUPS_PER_PAGE].iter().copied();
        let addresses = (page << PAGE_BITS..).step_by(64).map(|word| word << self.word_bits);
        addresses.zip(groups).filter(|&(_, bits)| bits != 0)
    }

    /// Whether the word is new.
    #[inline]
    pub(crate) fn insert(&mut self, address: u64) -> bool {
        let word = address >> self.word_bits;
        let group = self.group(word);
        std::mem::replace(group, *group | 1 << (word % 64)) >> (word % 64) & 1 == 0
    }

    #[inline(always)]
    pub(crate) fn insert_all(&mut self, range: Range<u64>) {
        let (word, end) = (range.start >> self.word_bits, range.end >> self.word_bits);
        match end.wrapping_sub(word) {
            count @ 1..=64 if word % 64 + count <= 64 => {
                *self.group(word) |= u64::MAX >> (64 - count) << (word % 64)
            }
            _ => self.insert_across_groups(word, end),
        }
    }

    #[inline(never)]
    fn insert_across_groups(&mut self, mut word: u64, end: u64) {
        while word < end {
            let count = (64 - word % 64).min(end - word);
            *self.group(word) |= u64::MAX >> (64 - count) << (word % 64);
            word += count;
        }
    }
}

/// The positions of the bits that are set.
#[inline(always)]
pub(crate) fn ones(mut bits: u64) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros().into());
        bits &= bits.wrapping_sub(1);
        lowest
    })
}
