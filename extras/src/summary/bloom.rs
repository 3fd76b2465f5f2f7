use crate::reduce;
use rookscope_core::{Buffer, Reflect, StableHash, stable_hash};
use std::f64::consts::LN_2;
use std::fmt;

/// A Bloom filter: a set that may say yes to a value that it was never given, but never says no to
/// one that it was. Values are known by their [`StableHash`], so one filter takes any types.
#[derive(Clone, Reflect)]
#[repr(C)]
#[reflect(check = Self::is_consistent)]
pub struct Bloom {
    words: Buffer<u64>,
    /// How many bits are set.
    ones: u64,
    /// How many bits stand for a value.
    probes: u32,
}

const MAX_PROBES: u32 = 31;

/// How many probes a look-up makes before it branches. One bit is set as often as not, which no
/// branch predictor can guess, but three together rule out seven absent values in eight.
const PROBES_PER_BRANCH: u32 = 3;

impl Bloom {
    /// A filter that is wrong at about this `rate` once it holds `expected` values.
    ///
    /// # Panics
    /// Unless the rate is at least 10⁻⁹, and below 1.
    #[track_caller]
    pub fn new(expected: usize, rate: f64) -> Bloom {
        assert!((1e-9..1.0).contains(&rate), "a false-positive rate of {rate} is out of range");
        // Doubling finds the number of probes without `ln`, whose last digit differs by platform.
        let (mut probes, mut scaled) = (0, rate);
        while scaled < 1.0 {
            (probes, scaled) = (probes + 1, scaled * 2.0);
        }
        // With half the bits set, each probe halves the rate.
        let bits = expected.max(1) as f64 * f64::from(probes) / LN_2;
        Bloom { words: Buffer::from_fn((bits / 64.0).ceil() as usize, |_| 0), ones: 0, probes }
    }

    fn is_consistent(&self) -> bool {
        let ones: u64 = self.words.iter().map(|word| u64::from(word.count_ones())).sum();
        !self.words.is_empty() && (1..=MAX_PROBES).contains(&self.probes) && ones == self.ones
    }

    /// Moves `hash` on to the next probe, and returns that probe's word and its bit in the word.
    #[inline]
    fn next_probe(hash: &mut u64, word_count: usize) -> (usize, u32) {
        *hash = stable_hash(hash);
        let bit = reduce(*hash, word_count as u64 * 64);
        ((bit / 64) as usize, (bit % 64) as u32)
    }

    /// Adds a value.
    #[inline]
    pub fn insert<T: StableHash + ?Sized>(&mut self, value: &T) {
        let (words, mut hash) = (&mut *self.words, stable_hash(value));
        for _ in 0..self.probes {
            let (word, bit) = Self::next_probe(&mut hash, words.len());
            self.ones += !words[word] >> bit & 1;
            words[word] |= 1 << bit;
        }
    }

    /// Whether `value` may have been added.
    #[inline]
    pub fn may_contain<T: StableHash + ?Sized>(&self, value: &T) -> bool {
        let (words, mut hash) = (&*self.words, stable_hash(value));
        let mut all_set = |probes: u32| {
            let and_next = |all: u64, _| {
                let (word, bit) = Self::next_probe(&mut hash, words.len());
                // SAFETY: a filter has a word at least, as `new` makes it and as an image is checked, and
                // `next_probe` picks one of its words.
                all & unsafe { *words.get_unchecked(word) } >> bit
            };
            (0..probes).fold(1, and_next) != 0
        };
        // Constant counts unroll. The second case is for rates of about 3% and more.
        match self.probes.checked_sub(2 * PROBES_PER_BRANCH) {
            Some(rest) => all_set(PROBES_PER_BRANCH) && all_set(PROBES_PER_BRANCH) && all_set(rest),
            None => all_set(self.probes),
        }
    }

    /// Forgets all values.
    pub fn clear(&mut self) {
        self.words.fill(0);
        self.ones = 0;
    }

    /// The share of its bits that are set. It is about half at the expected number of values.
    pub fn fill(&self) -> f64 {
        self.ones as f64 / (self.words.len() as f64 * 64.0)
    }

    /// How often it now says yes to a value that it was not given.
    pub fn estimated_rate(&self) -> f64 {
        self.fill().powi(self.probes as i32)
    }
}

impl fmt::Debug for Bloom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bloom")
            .field("fill", &self.fill())
            .field("estimated_rate", &self.estimated_rate())
            .finish()
    }
}
