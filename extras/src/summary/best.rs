use rookscope_core::{Array, Reflect};

/// The greatest few of a changing set that lives elsewhere. It also keeps the next few as spares,
/// so that a removal seldom makes it look at the whole set again.
///
/// ```
/// let mut scores = vec![5, 9, 7];
/// let mut top = rookscope_extras::Best::new(2, 4);
/// scores.iter().for_each(|&score| top.insert(score));
///
/// top.remove(&scores.remove(1));
/// assert_eq!(top.get(|| scores.iter().copied()), [7, 5]);
/// ```
#[derive(Clone, Debug, Reflect)]
#[repr(C)]
#[reflect(exact(T))]
pub struct Best<T> {
    /// The greatest values of the set, in descending order. Removals may leave fewer than `wanted`.
    ranked: Array<T>,
    wanted: u32,
    spares: u32,
    /// Whether `ranked` is the whole set.
    complete: bool,
}

impl<T: Ord> Best<T> {
    /// Follows the `wanted` greatest of a set that is now empty.
    pub const fn new(wanted: u32, spares: u32) -> Self {
        Best { ranked: Array::new(), wanted, spares, complete: true }
    }

    /// Notes that `value` joined the set.
    pub fn insert(&mut self, value: T) {
        // A value below the last ranked one is ignored, since discarded values may be greater than it.
        if self.complete || self.ranked.last().is_some_and(|last| value > *last) {
            self.ranked.insert(self.ranked.partition_point(|other| *other >= value), value);
            if self.ranked.len() as u64 > u64::from(self.wanted) + u64::from(self.spares) {
                self.ranked.pop();
                self.complete = false;
            }
        }
    }

    /// Notes that `value` left the set.
    pub fn remove(&mut self, value: &T) {
        if let Ok(index) = self.ranked.binary_search_by(|other| value.cmp(other)) {
            self.ranked.remove(index);
        }
    }

    /// The greatest values, greatest first, unless removals have used up the spares.
    pub fn known(&self) -> Option<&[T]> {
        self.ranked.get(..self.wanted as usize).or(self.complete.then_some(&self.ranked))
    }

    /// The greatest values, greatest first. Only if they are not known, it reads the `whole_set`.
    pub fn get<I: IntoIterator<Item = T>>(&mut self, whole_set: impl FnOnce() -> I) -> &[T] {
        if self.known().is_none() {
            let mut fresh = Self::new(self.wanted, self.spares);
            whole_set().into_iter().for_each(|value| fresh.insert(value));
            *self = fresh;
        }
        self.known().unwrap_or_default()
    }
}
