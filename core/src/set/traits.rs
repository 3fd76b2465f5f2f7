use super::{Drain, IntoIter, Iter, Set};
use crate::image::reflect::{
    Argument, Checked, Invalid, Reader, Source, TypeIndex, TypeTableBuilder, Validator, Writer,
};
use crate::{Map, Reflect, StableHash};
use std::fmt::{self, Debug};
use std::ops::{BitAnd, BitOr, BitXor, Sub};

mapped_iterator!(['a, T] Iter, &'a T, |(value, _)| value);
mapped_iterator!(['a, T] Drain, T, |(value, ())| value);
mapped_iterator!([T] IntoIter, T, |(value, ())| value);
iterate_by_reference!([T] Set<T>, Iter<'a, T>);

impl<T> Clone for Iter<'_, T> {
    fn clone(&self) -> Self {
        Iter(self.0.clone())
    }
}

impl<T> IntoIterator for Set<T> {
    type Item = T;
    type IntoIter = IntoIter<T>;

    fn into_iter(self) -> IntoIter<T> {
        IntoIter(self.map.into_iter())
    }
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Debug> Debug for Set<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self).finish()
    }
}

impl<T: StableHash + Eq> PartialEq for Set<T> {
    fn eq(&self, other: &Self) -> bool {
        self.map == other.map
    }
}

impl<T: StableHash + Eq> Eq for Set<T> {}

impl<T: StableHash + Eq> Extend<T> for Set<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, values: I) {
        self.map.extend(values.into_iter().map(|value| (value, ())));
    }
}

impl<'a, T: StableHash + Eq + Copy> Extend<&'a T> for Set<T> {
    fn extend<I: IntoIterator<Item = &'a T>>(&mut self, values: I) {
        self.extend(values.into_iter().copied());
    }
}

impl<T: StableHash + Eq> FromIterator<T> for Set<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Set { map: values.into_iter().map(|value| (value, ())).collect() }
    }
}

impl<T: StableHash + Eq, const N: usize> From<[T; N]> for Set<T> {
    fn from(values: [T; N]) -> Self {
        Self::from_iter(values)
    }
}

macro_rules! set_operators {
    ($($Trait:ident $method:ident $operation:ident),*) => {$(
        impl<T: StableHash + Eq + Clone> $Trait<&Set<T>> for &Set<T> {
            type Output = Set<T>;

            fn $method(self, other: &Set<T>) -> Set<T> {
                self.$operation(other).cloned().collect()
            }
        }
    )*};
}

set_operators!(BitOr bitor union, BitAnd bitand intersection, BitXor bitxor symmetric_difference, Sub sub difference);

// SAFETY: a set is its map and nothing else.
unsafe impl<T: Reflect> Reflect for Set<T> {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = vec![Argument::Type(T::describe(types))];
        types.structure::<Self>("rookscope_core::set::Set", arguments, |types| {
            vec![field!(types, Self, map)]
        })
    }

    fn store(&self, writer: &mut Writer, at: usize) -> Checked {
        self.map.store(writer, at)
    }

    #[inline]
    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
        // SAFETY: the caller's promise.
        unsafe { Map::<T, ()>::validate(this.cast(), validator) }
    }

    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid> {
        Map::reflect_read(reader, source).map(|map| Set { map })
    }
}
