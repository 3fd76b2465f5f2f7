use super::Deque;
use crate::destructor::dropper;
use crate::storage::{Guard, resolve_range};
use std::ops::{Range, RangeBounds};

/// The iterator of [`Deque::iter`].
pub struct Iter<'a, T> {
    deque: &'a Deque<T>,
    remaining: Range<usize>,
}

/// The iterator of [`Deque::iter_mut`].
pub struct IterMut<'a, T> {
    deque: &'a mut Deque<T>,
    remaining: Range<usize>,
}

/// The iterator of [`Deque::drain`].
pub struct Drain<'a, T> {
    /// While this lives, it counts only the elements before the range.
    deque: &'a mut Deque<T>,
    remaining: Range<usize>,
    tail: Range<usize>,
}

/// An iterator that owns a [`Deque`]'s elements.
#[derive(Clone)]
pub struct IntoIter<T>(Deque<T>);

impl<T> Deque<T> {
    /// The elements, front to back.
    pub fn iter(&self) -> Iter<'_, T> {
        self.range(..)
    }

    /// The elements, for writing.
    pub fn iter_mut(&mut self) -> IterMut<'_, T> {
        self.range_mut(..)
    }

    /// The elements of a range.
    #[track_caller]
    pub fn range(&self, range: impl RangeBounds<usize>) -> Iter<'_, T> {
        Iter { remaining: resolve_range(range, self.len()), deque: self }
    }

    /// The elements of a range, for writing.
    #[track_caller]
    pub fn range_mut(&mut self, range: impl RangeBounds<usize>) -> IterMut<'_, T> {
        store_destructor!(self.raw, T);
        IterMut { remaining: resolve_range(range, self.len()), deque: self }
    }

    /// Removes a range and yields its elements. Those not taken are dropped with the iterator.
    #[track_caller]
    pub fn drain(&mut self, range: impl RangeBounds<usize>) -> Drain<'_, T> {
        let remaining = resolve_range(range, self.len());
        let tail = remaining.end..self.len();
        self.raw.storage.count = remaining.start as i32;
        Drain { deque: self, remaining, tail }
    }
}

macro_rules! index_iterator {
    ($Name:ident, $Item:ty, |$element:ident| $item:expr) => {
        impl<'a, T> $Name<'a, T> {
            #[inline]
            fn item(&self, index: usize) -> $Item {
                let $element = self.deque.raw.slot(index).cast::<T>();
                // SAFETY: each index comes once, and the deque is borrowed as the item needs.
                unsafe { $item }
            }
        }

        impl<'a, T> Iterator for $Name<'a, T> {
            type Item = $Item;

            #[inline]
            fn next(&mut self) -> Option<$Item> {
                self.remaining.next().map(|index| self.item(index))
            }

            fn size_hint(&self) -> (usize, Option<usize>) {
                self.remaining.size_hint()
            }
        }

        impl<'a, T> DoubleEndedIterator for $Name<'a, T> {
            #[inline]
            fn next_back(&mut self) -> Option<$Item> {
                self.remaining.next_back().map(|index| self.item(index))
            }
        }

        exact_iterator!(['a, T] $Name);
    };
}

index_iterator!(Iter, &'a T, |element| &*element);
index_iterator!(IterMut, &'a mut T, |element| &mut *element);
index_iterator!(Drain, T, |element| element.read());
iterate_by_reference!([T] Deque<T>, Iter<'a, T>, IterMut<'a, T>);

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Iter { deque: self.deque, remaining: self.remaining.clone() }
    }
}

impl<T> Drop for Drain<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the iterator owns what it has not yielded, and the tail is untouched.
        unsafe {
            let drain = Guard(self, |drain| drain.deque.raw.close_gap(drain.tail.clone()));
            drain.0.deque.raw.drop_range(drain.0.remaining.clone(), const { dropper::<T>() });
        }
    }
}

impl<T> IntoIterator for Deque<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(mut self) -> IntoIter<T> {
        store_destructor!(self.raw, T);
        IntoIter(self)
    }
}

impl<T> Iterator for IntoIter<T> {
    type Item = T;

    fn next(&mut self) -> Option<T> {
        self.0.pop_front()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.0.len(), Some(self.0.len()))
    }
}

impl<T> DoubleEndedIterator for IntoIter<T> {
    fn next_back(&mut self) -> Option<T> {
        self.0.pop_back()
    }
}

exact_iterator!([T] IntoIter);
