use rookscope_core::{Array, Reflect, Unique};
use std::fmt;
use std::ops::Range;

/// A side-scroller's objects, in order of `x`. Each entry has its position and an enabled flag
/// beside a pointer to the object, so that searching, sorting and skipping touch no object.
///
/// An index is a position in that order: it holds until the next `insert`, `remove` or `resort`.
#[derive(Clone, Reflect)]
#[repr(C)]
pub struct Strip<T> {
    entries: Array<Entry<T>>,
}

#[derive(Clone, Debug, Reflect)]
#[repr(C)]
struct Entry<T> {
    x: f32,
    enabled: bool,
    object: Unique<T>,
}

impl<T> Strip<T> {
    /// An empty strip. It does not allocate.
    pub const fn new() -> Self {
        Strip { entries: Array::new() }
    }

    /// Adds an enabled object after any others at `x`, and returns its index. Panics if `x` is NaN.
    #[track_caller]
    pub fn insert(&mut self, x: f32, object: T) -> usize {
        assert!(!x.is_nan(), "a position is NaN");
        let index = self.entries.partition_point(|entry| entry.x <= x);
        self.entries.insert(index, Entry { x, enabled: true, object: Unique::new(object) });
        index
    }

    /// Removes object `index`. Panics if there is none.
    #[track_caller]
    pub fn remove(&mut self, index: usize) -> T {
        Unique::into_inner(self.entries.remove(index).object)
    }

    /// Enables or disables object `index`. Panics if there is none.
    #[track_caller]
    pub fn set_enabled(&mut self, index: usize, enabled: bool) {
        self.entries[index].enabled = enabled;
    }

    /// Lets `update` change each enabled object and give its new position, and restores the order.
    /// That takes linear time if few objects pass each other. Panics if a position is NaN.
    pub fn resort(&mut self, mut update: impl FnMut(&mut T) -> f32) {
        let entries = &mut *self.entries;
        let mut budget = 8 * entries.len();
        for index in 0..entries.len() {
            let entry = &mut entries[index];
            if entry.enabled {
                let x = update(&mut entry.object);
                assert!(!x.is_nan(), "a position is NaN");
                entry.x = x;
            }
            let mut place = index;
            while budget > 0 && place > 0 && entries[place - 1].x > entries[place].x {
                entries.swap(place - 1, place);
                (place, budget) = (place - 1, budget - 1);
            }
        }
        // After a teleport or a shuffle, insertion would take quadratic time.
        if budget == 0 {
            entries.sort_by(|a, b| (a.x + 0.0).total_cmp(&(b.x + 0.0)));
        }
    }

    fn indices(&self, span: Range<f32>) -> Range<usize> {
        let first_at = |x| self.entries.partition_point(|entry| entry.x < x);
        let start = first_at(span.start);
        start..first_at(span.end).max(start)
    }

    fn enabled(&self, indices: Range<usize>) -> impl Iterator<Item = (usize, &T)> {
        let entries = indices.clone().zip(&self.entries[indices]);
        entries.filter(|(_, entry)| entry.enabled).map(|(index, entry)| (index, &*entry.object))
    }

    /// The enabled objects in a span of `x`, in order, with their indices.
    pub fn range(&self, span: Range<f32>) -> impl Iterator<Item = (usize, &T)> {
        self.enabled(self.indices(span))
    }

    /// Like [`range`](Self::range), for writing.
    pub fn range_mut(&mut self, span: Range<f32>) -> impl Iterator<Item = (usize, &mut T)> {
        let indices = self.indices(span);
        let entries = indices.clone().zip(&mut self.entries[indices]);
        entries.filter(|(_, entry)| entry.enabled).map(|(index, entry)| (index, &mut *entry.object))
    }

    /// Cuts the axis into segments of `width`, and gives each one that has entries: its number,
    /// which is `x / width` rounded down, and its enabled objects.
    pub fn segments(
        &self,
        width: f32,
    ) -> impl Iterator<Item = (i64, impl Iterator<Item = (usize, &T)>)> {
        let number = move |entry: &Entry<T>| (entry.x / width).floor() as i64;
        let mut end = 0;
        self.entries.chunk_by(move |a, b| number(a) == number(b)).map(move |segment| {
            end += segment.len();
            (number(&segment[0]), self.enabled(end - segment.len()..end))
        })
    }

    /// Every entry in order: its position, whether it is enabled, and its object.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (f32, bool, &T)> {
        self.entries.iter().map(|entry| (entry.x, entry.enabled, &*entry.object))
    }

    /// The number of objects, disabled ones included.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no objects.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }
}

impl<T> Default for Strip<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for Strip<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries.fmt(f)
    }
}
