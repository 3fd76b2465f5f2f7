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

    /// The word and the bit of each probe.
    #[inline]
    fn bits(&self, mut hash: u64) -> impl Iterator<Item = (usize, u64)> + use<> {
        let len = self.words.len() as u64 * 64;
        (0..self.probes).map(move |_| {
            hash = stable_hash(&hash);
            let bit = reduce(hash, len);
            ((bit / 64) as usize, 1 << (bit % 64))
        })
    }

    /// Adds a value.
    #[inline]
    pub fn insert<T: StableHash + ?Sized>(&mut self, value: &T) {
        for (word, bit) in self.bits(stable_hash(value)) {
            self.ones += u64::from(self.words[word] & bit == 0);
            self.words[word] |= bit;
        }
    }

    /// Whether `value` may have been added.
    #[inline]
    pub fn may_contain<T: StableHash + ?Sized>(&self, value: &T) -> bool {
        let words = &*self.words;
        let mut bits = self.bits(stable_hash(value)).map(|(word, bit)| words[word] & bit != 0);
        // One bit is a coin toss for the branch predictor; four together mostly say no.
        bits.by_ref().take(4).fold(true, |all, set| all & set) && bits.all(|set| set)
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
