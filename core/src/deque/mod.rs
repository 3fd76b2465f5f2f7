//! [`Deque`] and its iterators.

// `Deque<T>` adds the element type to `raw::RawDeque`, which manages the ring of blocks by bytes.
// `traits` has the standard traits, and `reflect` the form in an image.

mod iter;
mod raw;
mod reflect;
mod traits;

pub use iter::{Drain, IntoIter, Iter, IterMut};

use crate::destructor::dropper;
use crate::storage::{Elements, out_of_bounds};
use raw::{MAX_BLOCK_LOG2, RawDeque};
use std::cmp::Ordering;

/// A double-ended queue with the API of `VecDeque`, in 32 bytes. It is a ring of equal blocks, so it
/// grows without copying its contents and never needs one large block; for the same reason it gives
/// no slices.
///
/// ```
/// let mut events = rookscope_core::Deque::with_block_size(64);
/// events.push_back(2);
/// events.push_front(1);
/// assert_eq!(events, [1, 2]);
/// ```
#[repr(C)]
pub struct Deque<T> {
    raw: RawDeque,
    elements: Elements<T>,
}

impl<T> Deque<T> {
    /// An empty deque whose blocks will have about a kibibyte. It does not allocate.
    pub const fn new() -> Self {
        const { Deque { raw: RawDeque::of::<T>(), elements: Elements::NEW } }
    }

    /// An empty deque whose blocks will hold `elements` elements, rounded up to a power of two.
    ///
    /// # Panics
    /// Unless `elements` is from 1 to 2²⁴.
    pub const fn with_block_size(elements: usize) -> Self {
        assert!(
            elements >= 1 && elements <= 1 << MAX_BLOCK_LOG2,
            "a block holds 1 to 2^24 elements"
        );
        let mut deque = Self::new();
        deque.raw.block_log2 = elements.next_power_of_two().ilog2();
        deque
    }

    capacity_methods!(raw);
    from_iter_in!(T);
    size_methods!(raw, T);

    /// How many elements a block holds.
    pub fn block_size(&self) -> usize {
        self.raw.block_len()
    }

    #[inline]
    pub(crate) fn element(&self, index: usize) -> Option<*mut T> {
        (index < self.len()).then(|| self.raw.slot(index).cast())
    }

    /// Element `index`, counted from the front.
    #[inline]
    pub fn get(&self, index: usize) -> Option<&T> {
        // SAFETY: a counted slot holds an element.
        Some(unsafe { &*self.element(index)? })
    }

    /// Element `index`, for writing.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        store_destructor!(self.raw, T);
        // SAFETY: a counted slot holds an element.
        Some(unsafe { &mut *self.element(index)? })
    }

    /// The first element.
    pub fn front(&self) -> Option<&T> {
        self.get(0)
    }

    /// The first element, for writing.
    pub fn front_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    /// The last element.
    pub fn back(&self) -> Option<&T> {
        self.get(self.len().checked_sub(1)?)
    }

    /// The last element, for writing.
    pub fn back_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len().checked_sub(1)?)
    }

    /// Adds an element at the front.
    #[track_caller]
    pub fn push_front(&mut self, value: T) {
        self.insert(0, value);
    }

    /// Adds an element at the back.
    #[track_caller]
    pub fn push_back(&mut self, value: T) {
        self.insert(self.len(), value);
    }

    /// Removes the first element.
    pub fn pop_front(&mut self) -> Option<T> {
        self.remove(0)
    }

    /// Removes the last element.
    pub fn pop_back(&mut self) -> Option<T> {
        self.remove(self.len().checked_sub(1)?)
    }

    /// Inserts an element at `index`, moving the shorter side. Panics if `index > len`.
    #[inline]
    #[track_caller]
    pub fn insert(&mut self, index: usize, value: T) {
        store_destructor!(self.raw, T);
        if index > self.len() {
            out_of_bounds(index, self.len());
        }
        // SAFETY: the index is in range, and the slot is filled at once.
        unsafe { self.raw.open_gap(index).cast::<T>().write(value) }
    }

    /// Removes element `index`, moving the shorter side.
    #[inline]
    pub fn remove(&mut self, index: usize) -> Option<T> {
        let (element, len) = (self.element(index)?, self.len());
        self.raw.storage.count = index as i32;
        // SAFETY: the element is moved out, which leaves a gap of one.
        unsafe {
            let value = element.read();
            self.raw.close_gap(index + 1..len);
            Some(value)
        }
    }

    /// Removes element `index`, and puts the first one in its place.
    pub fn swap_remove_front(&mut self, index: usize) -> Option<T> {
        self.get(index)?;
        self.swap(index, 0);
        self.pop_front()
    }

    /// Removes element `index`, and puts the last one in its place.
    pub fn swap_remove_back(&mut self, index: usize) -> Option<T> {
        self.get(index)?;
        self.swap(index, self.len() - 1);
        self.pop_back()
    }

    /// Exchanges two elements. Panics if either is out of bounds.
    #[track_caller]
    pub fn swap(&mut self, a: usize, b: usize) {
        let (Some(first), Some(second)) = (self.element(a), self.element(b)) else {
            out_of_bounds(a.max(b), self.len())
        };
        // SAFETY: both are elements of this deque.
        unsafe { first.swap(second) }
    }

    /// Drops all but the first `len` elements.
    pub fn truncate(&mut self, len: usize) {
        // SAFETY: the elements are `T`s.
        unsafe { self.raw.truncate(len, const { dropper::<T>() }) }
    }

    /// Keeps, in order, the elements for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        self.retain_mut(|value| keep(value));
    }

    /// Like [`retain`](Self::retain), and `keep` may change the elements.
    pub fn retain_mut(&mut self, mut keep: impl FnMut(&mut T) -> bool) {
        let mut kept = 0;
        for index in 0..self.len() {
            if keep(&mut self[index]) {
                self.swap(kept, index);
                kept += 1;
            }
        }
        self.truncate(kept);
    }

    /// Moves all elements of `other` to the back.
    pub fn append(&mut self, other: &mut Self) {
        self.reserve(other.len());
        self.extend(other.drain(..));
    }

    /// Moves the elements from `at` on to a new deque on the heap. Panics if `at > len`.
    #[track_caller]
    #[must_use = "use `truncate` to drop the tail"]
    pub fn split_off(&mut self, at: usize) -> Self {
        let mut tail = Self::with_block_size(self.block_size());
        tail.extend(self.drain(at..));
        tail
    }

    /// Sets the length, filling new slots at the back with what `make` returns.
    pub fn resize_with(&mut self, len: usize, make: impl FnMut() -> T) {
        self.truncate(len);
        self.extend(std::iter::repeat_with(make).take(len - self.len()));
    }

    /// Sets the length, filling new slots at the back with clones of `value`.
    pub fn resize(&mut self, len: usize, value: T)
    where
        T: Clone,
    {
        self.truncate(len);
        self.extend(std::iter::repeat_n(value, len - self.len()));
    }

    /// Moves the first `count` elements to the back. Panics if `count > len`.
    #[track_caller]
    pub fn rotate_left(&mut self, count: usize) {
        let Some(rest) = self.len().checked_sub(count) else { out_of_bounds(count, self.len()) };
        for _ in 0..count.min(rest) {
            let (from, to) = if count <= rest { (0, self.len() - 1) } else { (self.len() - 1, 0) };
            if let Some(value) = self.remove(from) {
                self.insert(to, value);
            }
        }
    }

    /// Moves the last `count` elements to the front. Panics if `count > len`.
    #[track_caller]
    pub fn rotate_right(&mut self, count: usize) {
        let Some(rest) = self.len().checked_sub(count) else { out_of_bounds(count, self.len()) };
        self.rotate_left(rest);
    }

    /// Whether an element equals `value`.
    pub fn contains(&self, value: &T) -> bool
    where
        T: PartialEq,
    {
        self.iter().any(|element| element == value)
    }

    /// The index of the first element for which `before` is false, in a deque partitioned by it.
    pub fn partition_point(&self, mut before: impl FnMut(&T) -> bool) -> usize {
        let (mut low, mut high) = (0, self.len());
        while low < high {
            let middle = low + (high - low) / 2;
            if before(&self[middle]) { low = middle + 1 } else { high = middle }
        }
        low
    }

    /// In a sorted deque, the index of a match, or else the index at which one would go.
    pub fn binary_search_by(
        &self,
        mut compare: impl FnMut(&T) -> Ordering,
    ) -> Result<usize, usize> {
        let index = self.partition_point(|value| compare(value).is_lt());
        if self.get(index).is_some_and(|value| compare(value).is_eq()) {
            Ok(index)
        } else {
            Err(index)
        }
    }

    /// Like [`binary_search_by`](Self::binary_search_by), for an element with this key.
    pub fn binary_search_by_key<K: Ord>(
        &self,
        key: &K,
        mut key_of: impl FnMut(&T) -> K,
    ) -> Result<usize, usize> {
        self.binary_search_by(|value| key_of(value).cmp(key))
    }

    /// Like [`binary_search_by`](Self::binary_search_by), for an element that equals `value`.
    pub fn binary_search(&self, value: &T) -> Result<usize, usize>
    where
        T: Ord,
    {
        self.binary_search_by(|element| element.cmp(value))
    }
}
