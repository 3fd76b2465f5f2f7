//! [`Array`] and its iterators.

// `Array<T>` adds the element type to `raw::RawArray`, which grows, inserts and removes by bytes.
// `traits` has the standard traits, and `reflect` the form in an image.

mod iter;
mod raw;
mod reflect;
mod traits;

pub use iter::{Drain, IntoIter};

use crate::destructor::dropper;
use crate::storage::{Elements, Guard, Storage, resolve_range};
use raw::RawArray;
use std::mem::MaybeUninit;
use std::ops::RangeBounds;
use std::{ptr, slice};

/// A growable array with the API of `Vec`, in 24 bytes. It holds up to `i32::MAX` elements of up to
/// 65,535 bytes each.
///
/// ```
/// let mut tiles = rookscope_core::Array::from([3, 1]);
/// tiles.push(2);
/// tiles.sort();
/// assert_eq!(tiles, [1, 2, 3]);
/// ```
#[repr(C)]
pub struct Array<T> {
    pub(crate) raw: RawArray,
    elements: Elements<T>,
}

impl<T> Array<T> {
    /// An empty array. It does not allocate.
    #[inline]
    pub const fn new() -> Self {
        const { Array { raw: RawArray { storage: Storage::of::<T>() }, elements: Elements::NEW } }
    }

    capacity_methods!(raw);
    from_iter_in!(T);
    size_methods!(raw, T);

    /// Makes room for `additional` more elements, and no more.
    #[track_caller]
    pub fn reserve_exact(&mut self, additional: usize) {
        self.reserve_in(additional, &self.allocation().allocator());
    }

    /// The first element's address; dangling if nothing is allocated.
    #[inline]
    pub fn as_ptr(&self) -> *const T {
        self.raw.storage.allocation.elements()
    }

    /// The first element's address, for writing.
    #[inline]
    pub fn as_mut_ptr(&mut self) -> *mut T {
        store_destructor!(self.raw, T);
        let allocation = &self.raw.storage.allocation;
        if allocation.is_empty() { ptr::dangling_mut() } else { allocation.absolute().cast() }
    }

    /// All elements.
    #[inline]
    pub fn as_slice(&self) -> &[T] {
        // SAFETY: the first `len` elements are initialised.
        unsafe { slice::from_raw_parts(self.as_ptr(), self.len()) }
    }

    /// All elements, for writing.
    #[inline]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        // SAFETY: the first `len` elements are initialised.
        unsafe { slice::from_raw_parts_mut(self.as_mut_ptr(), self.len()) }
    }

    /// The unused capacity, to be filled before [`set_len`](Self::set_len).
    pub fn spare_capacity_mut(&mut self) -> &mut [MaybeUninit<T>] {
        let spare = self.capacity() - self.len();
        let first = self.as_mut_ptr().wrapping_add(self.len());
        crate::memory::poison::unpoison(first.cast(), spare * size_of::<T>());
        // SAFETY: the slots lie in the block and hold no element.
        unsafe { slice::from_raw_parts_mut(first.cast(), spare) }
    }

    /// Sets the length without dropping or initialising anything.
    ///
    /// # Safety
    /// `len` is within the capacity, and that many elements are initialised.
    #[inline]
    pub unsafe fn set_len(&mut self, len: usize) {
        store_destructor!(self.raw, T);
        // SAFETY: the caller's promise.
        unsafe { self.raw.set_len(len) }
    }

    /// Appends an element.
    #[inline]
    #[track_caller]
    pub fn push(&mut self, value: T) {
        store_destructor!(self.raw, T);
        let len = self.len();
        if !self.raw.has_room(1, size_of::<T>()) {
            self.raw.grow_one();
        }
        let first = match size_of::<T>() {
            0 => ptr::dangling_mut(),
            _ => self.raw.storage.allocation.absolute().cast::<T>(),
        };
        // SAFETY: there is room for one more.
        unsafe {
            if cfg!(asan) {
                self.raw.set_len(len + 1);
            }
            first.add(len).write(value);
        }
        // Written last, so that a loop of pushes can keep the count in a register.
        self.raw.storage.count = len as i32 + 1;
    }

    /// Removes the last element.
    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        let last = self.len().checked_sub(1)?;
        // SAFETY: the element is initialised, and no longer counted once read.
        unsafe {
            let value = self.as_mut_ptr().add(last).read();
            self.raw.set_len(last);
            Some(value)
        }
    }

    /// Removes the last element if `predicate` holds for it.
    pub fn pop_if(&mut self, predicate: impl FnOnce(&mut T) -> bool) -> Option<T> {
        if predicate(self.last_mut()?) { self.pop() } else { None }
    }

    /// Inserts an element at `index`, moving the later ones up. Panics if `index > len`.
    #[track_caller]
    pub fn insert(&mut self, index: usize, value: T) {
        store_destructor!(self.raw, T);
        // SAFETY: the gap is filled at once.
        unsafe { self.raw.open_gap(index, 1).cast::<T>().write(value) }
    }

    /// Removes element `index`, moving the later ones down. Panics if there is none.
    #[track_caller]
    pub fn remove(&mut self, index: usize) -> T {
        self.take(index, true)
    }

    /// Removes element `index`, and puts the last one in its place. Panics if there is none.
    #[track_caller]
    pub fn swap_remove(&mut self, index: usize) -> T {
        self.take(index, false)
    }

    #[track_caller]
    fn take(&mut self, index: usize, keep_order: bool) -> T {
        let mut value = MaybeUninit::<T>::uninit();
        // SAFETY: `remove` moves an element into `value`, or panics.
        unsafe {
            self.raw.remove(index, keep_order, value.as_mut_ptr().cast());
            value.assume_init()
        }
    }

    /// Drops all but the first `len` elements.
    pub fn truncate(&mut self, len: usize) {
        // SAFETY: the elements are `T`s.
        unsafe { self.raw.truncate(len, const { dropper::<T>() }) }
    }

    /// Moves all elements of `other` to the end.
    #[track_caller]
    pub fn append(&mut self, other: &mut Self) {
        store_destructor!(self.raw, T);
        // SAFETY: both hold `T`s.
        unsafe { self.raw.take_tail(&mut other.raw, 0) }
    }

    /// Moves the elements from `at` on to a new array on the heap. Panics if `at > len`.
    #[track_caller]
    #[must_use = "use `truncate` to drop the tail"]
    pub fn split_off(&mut self, at: usize) -> Self {
        let mut tail = Self::new();
        store_destructor!(tail.raw, T);
        // SAFETY: both hold `T`s.
        unsafe { tail.raw.take_tail(&mut self.raw, at) };
        tail
    }

    /// Sets the length, filling new slots with what `make` returns.
    pub fn resize_with(&mut self, len: usize, make: impl FnMut() -> T) {
        self.truncate(len);
        self.extend(std::iter::repeat_with(make).take(len - self.len()));
    }

    /// Keeps, in order, the elements for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(&T) -> bool) {
        self.retain_with_previous(|value, _| keep(value));
    }

    /// Like [`retain`](Self::retain), and `keep` may change the elements.
    pub fn retain_mut(&mut self, mut keep: impl FnMut(&mut T) -> bool) {
        self.retain_with_previous(|value, _| keep(value));
    }

    /// Drops each element for which `same(element, the last one kept)` holds.
    pub fn dedup_by(&mut self, mut same: impl FnMut(&mut T, &mut T) -> bool) {
        self.retain_with_previous(|value, previous| {
            !previous.is_some_and(|previous| same(value, previous))
        });
    }

    /// Drops each element whose key equals that of the one before.
    pub fn dedup_by_key<K: PartialEq>(&mut self, mut key: impl FnMut(&mut T) -> K) {
        self.dedup_by(|a, b| key(a) == key(b));
    }

    /// Drops each element that equals the one before.
    pub fn dedup(&mut self)
    where
        T: PartialEq,
    {
        self.dedup_by(|a, b| a == b);
    }

    /// Keeps the elements for which `keep(element, the last one kept)` holds.
    fn retain_with_previous(&mut self, mut keep: impl FnMut(&mut T, Option<&mut T>) -> bool) {
        let (first, len) = (self.as_mut_ptr(), self.len());
        self.raw.storage.count = 0;
        let mut guard = Guard((&mut self.raw, 0), |(raw, seen): &mut (&mut RawArray, usize)| {
            // SAFETY: the elements not yet seen are untouched, and not counted.
            unsafe { raw.close_gap(*seen, len - *seen) }
        });
        let (raw, seen) = &mut guard.0;
        while *seen < len {
            let kept = raw.storage.len();
            // SAFETY: `kept <= seen < len`; an element counts as seen before it is moved or dropped.
            unsafe {
                let value = first.add(*seen);
                let wanted =
                    keep(&mut *value, kept.checked_sub(1).map(|last| &mut *first.add(last)));
                *seen += 1;
                if wanted {
                    ptr::copy(value, first.add(kept), 1);
                    raw.storage.count += 1;
                } else {
                    value.drop_in_place();
                }
            }
        }
    }

    /// Removes a range and yields its elements. Those not taken are dropped with the iterator.
    #[track_caller]
    pub fn drain(&mut self, range: impl RangeBounds<usize>) -> Drain<'_, T> {
        let range = resolve_range(range, self.len());
        Drain::new(self, range)
    }

    /// Replaces a range at once, and yields the elements that were there.
    #[track_caller]
    pub fn splice(
        &mut self,
        range: impl RangeBounds<usize>,
        replacement: impl IntoIterator<Item = T>,
    ) -> IntoIter<T> {
        let range = resolve_range(range, self.len());
        let mut replacement = Self::from_iter(replacement);
        let added = replacement.len();
        self.reserve(added.saturating_sub(range.len()));
        let removed = Self::from_iter(self.drain(range.clone()));
        self.append(&mut replacement);
        self[range.start..].rotate_right(added);
        removed.into_iter()
    }
}

impl<T: Clone> Array<T> {
    /// Sets the length, filling new slots with clones of `value`.
    pub fn resize(&mut self, len: usize, value: T) {
        self.truncate(len);
        self.extend(std::iter::repeat_n(value, len - self.len()));
    }

    /// Appends clones of `values`.
    #[track_caller]
    pub fn extend_from_slice(&mut self, values: &[T]) {
        self.reserve(values.len());
        self.fill_spare(&mut values.iter().cloned(), values.len());
    }

    /// Appends clones of a range of the array's own elements.
    #[track_caller]
    pub fn extend_from_within(&mut self, range: impl RangeBounds<usize>) {
        let range = resolve_range(range, self.len());
        self.reserve(range.len());
        for index in range {
            self.push(self[index].clone());
        }
    }
}

impl<T> Array<T> {
    /// Appends up to `count` values, for which room was reserved, in a loop that can be vectorised.
    #[inline]
    fn fill_spare(&mut self, values: &mut impl Iterator<Item = T>, count: usize) {
        let (first, len) = (self.as_mut_ptr(), self.len());
        crate::memory::poison::unpoison(first.wrapping_add(len).cast(), count * size_of::<T>());
        let mut guard = Guard(len, |len: &mut usize| self.raw.storage.count = *len as i32);
        for value in values.take(count) {
            // SAFETY: the callers reserved `count` slots.
            unsafe { first.add(guard.0).write(value) };
            guard.0 += 1;
        }
    }
}
