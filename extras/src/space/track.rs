use rookscope_core::{Buffer, Reflect};
use std::{array, fmt};

const INDEX_LEN: usize = 11;

/// A run of up to this many times is compared whole; a longer one takes a binary search.
const WINDOW_LEN: usize = 12;

/// Starts loading the cache line at `address`, on x86-64. Stable Rust has no portable way.
#[inline]
fn prefetch<T>(_address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: x86-64 has SSE, and a prefetch of any address has no effect that a program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(_address.cast());
    }
}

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
    /// The keys are cut into twelve runs. This is the time at which each but the first starts, or NaN if
    /// it is empty.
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

    /// The times and values. A buffer's own length is in its header, which would be another cache miss.
    #[inline]
    fn keys(&self) -> (&[f32], &[V]) {
        // SAFETY: both have `count` elements, as `new` makes them and as an image is checked.
        unsafe { (self.times.get_unchecked(..self.len()), self.values.get_unchecked(..self.len())) }
    }

    /// How many keys are at or before `time`.
    #[inline]
    fn count_up_to(&self, time: f32) -> usize {
        // Comparing a fixed number of times takes a few vector instructions, and no branch.
        let count =
            |times: &[f32]| times.iter().map(|&key| u32::from(key <= time)).sum::<u32>() as usize;
        let ((times, values), run_len) = (self.keys(), Self::run_len(self.len()));
        let start = run_len * count(&self.index);
        // The value is in this run, so its page is looked up while the times are on their way.
        prefetch(values.as_ptr().wrapping_add(start + run_len / 2));
        if run_len <= WINDOW_LEN && times.len() >= WINDOW_LEN {
            let start = start.min(times.len() - WINDOW_LEN);
            return start + count(&times[start..][..WINDOW_LEN]);
        }
        start + times[start..times.len().min(start + run_len)].partition_point(|&key| key <= time)
    }

    /// The last key at or before `time`.
    #[inline]
    pub fn at(&self, time: f32) -> Option<(f32, &V)> {
        let ((times, values), key) = (self.keys(), self.count_up_to(time).checked_sub(1)?);
        Some((times[key], &values[key]))
    }

    /// The values before and after `time`, and how far it is from one to the other, from 0 to 1.
    /// Outside the track, both are the nearest value.
    #[inline]
    pub fn sample(&self, time: f32) -> Option<(&V, &V, f32)> {
        let ((times, values), passed) = (self.keys(), self.count_up_to(time));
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
