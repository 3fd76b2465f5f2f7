use rookscope_core::{Buffer, Reflect};
use std::{array, fmt};

const INDEX_LEN: usize = 11;

/// Animation keys: times in one array and values in another. The track itself is one cache line, the
/// rest of which is an index of times, so a search reads only a twelfth of the times and one value.
///
/// ```
/// let track = rookscope_extras::Track::new([(0.0, 10.0), (2.0, 20.0)]);
/// let (from, to, fraction) = track.sample(0.5).unwrap();
/// assert_eq!(from + (to - from) * fraction, 12.5);
/// ```
#[derive(Clone, Reflect)]
#[repr(C, align(64))]
#[reflect(check = Self::is_consistent)]
pub struct Track<V> {
    times: Buffer<f32>,
    values: Buffer<V>,
    count: u32,
    /// The time at which each run but the first starts; NaN past the last key.
    index: [f32; INDEX_LEN],
}

impl<V> Track<V> {
    /// A track of these keys, sorted by time. Panics if a time is not finite.
    pub fn new(keys: impl IntoIterator<Item = (f32, V)>) -> Self {
        let mut keys = Vec::from_iter(keys);
        assert!(keys.iter().all(|(time, _)| time.is_finite()), "a key's time is not finite");
        keys.sort_by(|a, b| (a.0 + 0.0).total_cmp(&(b.0 + 0.0)));
        let times: Buffer<f32> = keys.iter().map(|&(time, _)| time).collect();
        let values = keys.into_iter().map(|(_, value)| value).collect();
        Track { count: times.len() as u32, index: Self::index_of(&times), times, values }
    }

    #[inline]
    fn run_len(count: usize) -> usize {
        count.div_ceil(INDEX_LEN + 1)
    }

    fn index_of(times: &[f32]) -> [f32; INDEX_LEN] {
        array::from_fn(|run| {
            times.get((run + 1) * Self::run_len(times.len())).copied().unwrap_or(f32::NAN)
        })
    }

    fn is_consistent(&self) -> bool {
        [self.times.len(), self.values.len()] == [self.len(); 2]
            && self.times.is_sorted()
            && self.index.map(f32::to_bits) == Self::index_of(&self.times).map(f32::to_bits)
    }

    /// The times and values. Asking a buffer for its length would read its header, a further line.
    #[inline]
    fn keys(&self) -> (&[f32], &[V]) {
        // SAFETY: both have `count` elements, as `new` makes them and as an image is checked.
        unsafe { (self.times.get_unchecked(..self.len()), self.values.get_unchecked(..self.len())) }
    }

    /// How many keys are at or before `time`.
    #[inline]
    fn passed(&self, time: f32) -> usize {
        let (times, run_len) = (self.keys().0, Self::run_len(self.len()));
        let start = run_len * self.index.iter().filter(|&&first| first <= time).count();
        start + times[start..times.len().min(start + run_len)].partition_point(|&key| key <= time)
    }

    /// The last key at or before `time`.
    #[inline]
    pub fn at(&self, time: f32) -> Option<(f32, &V)> {
        let ((times, values), key) = (self.keys(), self.passed(time).checked_sub(1)?);
        Some((times[key], &values[key]))
    }

    /// The values before and after `time`, and how far it is from one to the other, from 0 to 1.
    /// Outside the track, both are the nearest value.
    #[inline]
    pub fn sample(&self, time: f32) -> Option<(&V, &V, f32)> {
        let ((times, values), passed) = (self.keys(), self.passed(time));
        let (from, to) = (passed.saturating_sub(1), passed.min(self.len().checked_sub(1)?));
        let fraction =
            if from == to { 0.0 } else { (time - times[from]) / (times[to] - times[from]) };
        Some((&values[from], &values[to], fraction))
    }

    /// The keys, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (f32, &V)> {
        self.times.iter().copied().zip(&self.values)
    }

    /// The number of keys.
    #[inline]
    pub fn len(&self) -> usize {
        self.count as usize
    }

    /// Whether there are no keys.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }
}

impl<V: fmt::Debug> fmt::Debug for Track<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}
