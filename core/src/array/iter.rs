use super::Array;
use crate::storage::Guard;
use std::ops::Range;
use std::{ptr, slice};

/// The iterator of [`Array::drain`].
pub struct Drain<'a, T> {
    /// While this lives, it counts only the elements before the range.
    array: &'a mut Array<T>,
    remaining: Range<usize>,
    tail: Range<usize>,
}

/// An iterator that owns an [`Array`]'s elements.
pub struct IntoIter<T> {
    /// It counts no elements, and only owns the block.
    array: Array<T>,
    remaining: Range<usize>,
}

impl<'a, T> Drain<'a, T> {
    pub(super) fn new(array: &'a mut Array<T>, range: Range<usize>) -> Self {
        let tail = range.end..array.len();
        array.raw.storage.count = range.start as i32;
        Drain { array, remaining: range, tail }
    }
}

impl<T> IntoIterator for Array<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(mut self) -> IntoIter<T> {
        let remaining = 0..self.len();
        self.raw.storage.count = 0;
        IntoIter { array: self, remaining }
    }
}

macro_rules! moving_iterator {
    ([$($generics:tt)*] $Name:ident) => {
        impl<$($generics)*> $Name<$($generics)*> {
            /// The elements not yet yielded.
            pub fn as_slice(&self) -> &[T] {
                let Range { start, end } = self.remaining;
                // SAFETY: the remaining elements are initialised.
                unsafe { slice::from_raw_parts(self.array.as_ptr().add(start), end - start) }
            }

            fn remaining_elements(&mut self) -> *mut [T] {
                let first = self.array.as_mut_ptr().wrapping_add(self.remaining.start);
                ptr::slice_from_raw_parts_mut(first, self.remaining.len())
            }
        }

        impl<$($generics)*> Iterator for $Name<$($generics)*> {
            type Item = T;

            #[inline]
            fn next(&mut self) -> Option<T> {
                let index = self.remaining.next()?;
                // SAFETY: each index comes once, and the array does not count its element.
                Some(unsafe { self.array.as_mut_ptr().add(index).read() })
            }

            #[inline]
            fn size_hint(&self) -> (usize, Option<usize>) {
                self.remaining.size_hint()
            }
        }

        impl<$($generics)*> DoubleEndedIterator for $Name<$($generics)*> {
            #[inline]
            fn next_back(&mut self) -> Option<T> {
                let index = self.remaining.next_back()?;
                // SAFETY: as in `next`.
                Some(unsafe { self.array.as_mut_ptr().add(index).read() })
            }
        }

        exact_iterator!([$($generics)*] $Name);
    };
}

moving_iterator!(['a, T] Drain);
moving_iterator!([T] IntoIter);

impl<T> Drop for Drain<'_, T> {
    fn drop(&mut self) {
        let remaining = self.remaining_elements();
        let _close = Guard(self, |drain| {
            // SAFETY: the tail is untouched, and not counted.
            unsafe { drain.array.raw.close_gap(drain.tail.start, drain.tail.len()) }
        });
        // SAFETY: the iterator owns what it has not yielded.
        unsafe { remaining.drop_in_place() }
    }
}

impl<T> Drop for IntoIter<T> {
    fn drop(&mut self) {
        // SAFETY: the iterator owns what it has not yielded.
        unsafe { self.remaining_elements().drop_in_place() }
    }
}

impl<T: Clone> Clone for IntoIter<T> {
    fn clone(&self) -> Self {
        Array::from(self.as_slice()).into_iter()
    }
}
