use super::Array;
use std::io;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::slice::{self, SliceIndex};

impl<T> Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        self.as_slice()
    }
}

impl<T> DerefMut for Array<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        self.as_mut_slice()
    }
}

delegate_to_target!([T] Array<T>, [T]);
delegate_mut_to_target!([T] Array<T>, [T]);
iterate_by_reference!([T] Array<T>, slice::Iter<'a, T>, slice::IterMut<'a, T>);

impl<T, I: SliceIndex<[T]>> Index<I> for Array<T> {
    type Output = I::Output;

    #[inline]
    fn index(&self, index: I) -> &I::Output {
        &self.as_slice()[index]
    }
}

impl<T, I: SliceIndex<[T]>> IndexMut<I> for Array<T> {
    #[inline]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        &mut self.as_mut_slice()[index]
    }
}

impl<T> Default for Array<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// A clone is on the heap, under the current tag, wherever the original is.
impl<T: Clone> Clone for Array<T> {
    fn clone(&self) -> Self {
        Self::from(self.as_slice())
    }

    fn clone_from(&mut self, source: &Self) {
        self.clear();
        self.extend_from_slice(source);
    }
}

impl<T> Extend<T> for Array<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        let mut values = values.into_iter().fuse();
        let expected = values.size_hint().0;
        self.reserve(expected);
        self.fill_spare(&mut values, expected);
        values.for_each(|value| self.push(value));
    }
}

impl<'a, T: Copy + 'a> Extend<&'a T> for Array<T> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, values: I) {
        self.extend(values.into_iter().copied());
    }
}

impl<T> FromIterator<T> for Array<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let values = values.into_iter();
        let mut array = Self::with_capacity(values.size_hint().0);
        array.extend(values);
        array
    }
}

impl<T: Clone> From<&[T]> for Array<T> {
    fn from(values: &[T]) -> Self {
        let mut array = Self::with_capacity(values.len());
        array.extend_from_slice(values);
        array
    }
}

impl<T, const N: usize> From<[T; N]> for Array<T> {
    fn from(values: [T; N]) -> Self {
        Self::from_iter(values)
    }
}

impl<T> From<Vec<T>> for Array<T> {
    fn from(values: Vec<T>) -> Self {
        Self::from_iter(values)
    }
}

impl<T> From<Array<T>> for Vec<T> {
    fn from(values: Array<T>) -> Self {
        Self::from_iter(values)
    }
}

macro_rules! equal_as_slices {
    ($([$($generics:tt)*] $Left:ty, $Right:ty;)*) => {$(
        impl<T: PartialEq<U>, U, $($generics)*> PartialEq<$Right> for $Left {
            #[inline]
            fn eq(&self, other: &$Right) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}

equal_as_slices! {
    [] Array<T>, Array<U>;
    [] Array<T>, Vec<U>;
    [] Array<T>, [U];
    [] Array<T>, &[U];
    [const N: usize] Array<T>, [U; N];
    [const N: usize] Array<T>, &[U; N];
    [] Vec<T>, Array<U>;
    [] [T], Array<U>;
    [] &[T], Array<U>;
}

impl io::Write for Array<u8> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.try_reserve(bytes.len())
            .map_err(|error| io::Error::new(io::ErrorKind::OutOfMemory, error))?;
        self.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
