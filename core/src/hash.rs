use std::marker::PhantomData;
use std::num::NonZero;
use std::time::Duration;

/// A hash that is the same on every platform, in every run and with every compiler, so that a table
/// can be stored in a file and iterates in the same order everywhere.
///
/// Values that are equal must hash alike, and so must a key and its borrowed form. A fixed hash is
/// no defence against chosen keys: do not fill a table with keys that an adversary picks.
///
/// ```
/// use rookscope_core::{Set, StableHash};
///
/// #[derive(StableHash, PartialEq, Eq)]
/// struct Cell { x: i32, y: i32 }
///
/// let walls = Set::from([Cell { x: 1, y: 2 }]);
/// assert!(walls.contains(&Cell { x: 1, y: 2 }));
/// ```
pub trait StableHash {
    /// Whether tables may compare values as bytes instead of calling `==`.
    const BYTEWISE: Bytewise<Self> = Bytewise::NO;

    /// Feeds the value to `hasher`.
    fn stable_hash(&self, hasher: &mut StableHasher);

    /// Feeds a slice, with its length.
    #[doc(hidden)]
    #[inline]
    fn stable_hash_slice(values: &[Self], hasher: &mut StableHasher)
    where
        Self: Sized,
    {
        hasher.write_u64(values.len() as u64);
        for value in values {
            value.stable_hash(hasher);
        }
    }
}

/// The hash that a table gives `value`, for [`Map::get_hashed`](crate::Map::get_hashed).
#[inline]
pub fn stable_hash<T: StableHash + ?Sized>(value: &T) -> u64 {
    let mut hasher = StableHasher::START;
    value.stable_hash(&mut hasher);
    hasher.state
}

/// Whether two values of `T` are equal exactly when their bytes are.
#[derive(Debug)]
pub struct Bytewise<T: ?Sized> {
    /// Zero if they are not.
    pub(crate) size: usize,
    about: PhantomData<fn(&T) -> &T>,
}

impl<T: ?Sized> Bytewise<T> {
    /// Values must be compared with `==`.
    pub const NO: Self = Bytewise { size: 0, about: PhantomData };

    /// Whether values may be compared as bytes.
    pub const fn holds(&self) -> bool {
        self.size != 0
    }
}

impl<T> Bytewise<T> {
    /// Values may be compared as bytes if `condition` is true.
    ///
    /// # Safety
    /// If it is, `T` has no padding, no pointer and no interior mutability.
    pub const unsafe fn when(condition: bool) -> Self {
        Bytewise { size: if condition { size_of::<T>() } else { 0 }, about: PhantomData }
    }
}

/// The state of a [`StableHash`]. It is also a [`std::hash::Hasher`], which
/// gives a `u32` or `u64` the same hash.
#[derive(Clone, Debug)]
pub struct StableHasher {
    pub(crate) state: u64,
}

impl StableHasher {
    // The fractions of pi and of the golden ratio.
    pub(crate) const START: Self = StableHasher { state: 0x243F_6A88_85A3_08D3 };
    const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

    /// Feeds an integer.
    #[cfg_attr(not(debug_assertions), inline)]
    pub fn write_u64(&mut self, value: u64) {
        let product = u128::from(self.state ^ value) * u128::from(Self::MULTIPLIER);
        self.state = product as u64 ^ (product >> 64) as u64;
    }

    /// Feeds bytes, with their length.
    pub fn write_bytes(&mut self, bytes: &[u8]) {
        self.write_u64(rapidhash::v3::rapidhash_v3(bytes));
    }

    /// The hash of what was fed.
    #[inline]
    pub fn finish(&self) -> u64 {
        self.state
    }
}

impl Default for StableHasher {
    #[inline]
    fn default() -> Self {
        Self::START
    }
}

impl std::hash::Hasher for StableHasher {
    #[inline]
    fn finish(&self) -> u64 {
        self.state
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.write_bytes(bytes);
    }

    #[inline]
    fn write_u32(&mut self, value: u32) {
        StableHasher::write_u64(self, value.into());
    }

    #[inline]
    fn write_u64(&mut self, value: u64) {
        StableHasher::write_u64(self, value);
    }
}

macro_rules! hash_scalars {
    ($($Type:ty $({ $($extra:tt)* })?),*) => {$(
        impl StableHash for $Type {
            // SAFETY: every byte of a scalar is part of its value.
            const BYTEWISE: Bytewise<Self> = unsafe { Bytewise::when(true) };

            #[cfg_attr(not(debug_assertions), inline)]
            fn stable_hash(&self, hasher: &mut StableHasher) {
                hasher.write_u64(*self as u64);
                if size_of::<Self>() > 8 {
                    hasher.write_u64((*self as u128 >> 64) as u64);
                }
            }

            $($($extra)*)?
        }
    )*};
}

hash_scalars!(u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, bool, char, u8 {
    #[inline]
    fn stable_hash_slice(values: &[u8], hasher: &mut StableHasher) {
        hasher.write_bytes(values);
    }
});

macro_rules! hash_non_zero {
    ($($Type:ty)*) => {$(
        impl StableHash for NonZero<$Type> {
            // SAFETY: it has the bytes of its integer.
            const BYTEWISE: Bytewise<Self> = unsafe { Bytewise::when(true) };

            #[inline]
            fn stable_hash(&self, hasher: &mut StableHasher) {
                self.get().stable_hash(hasher);
            }
        }
    )*};
}

hash_non_zero!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);

impl StableHash for Duration {
    #[inline]
    fn stable_hash(&self, hasher: &mut StableHasher) {
        (self.as_secs(), self.subsec_nanos()).stable_hash(hasher);
    }
}

impl StableHash for str {
    #[inline]
    fn stable_hash(&self, hasher: &mut StableHasher) {
        hasher.write_bytes(self.as_bytes());
    }
}

impl<T: StableHash> StableHash for [T] {
    #[inline]
    fn stable_hash(&self, hasher: &mut StableHasher) {
        T::stable_hash_slice(self, hasher);
    }
}

impl<T: StableHash, const N: usize> StableHash for [T; N] {
    // SAFETY: an array adds no padding to its elements.
    const BYTEWISE: Bytewise<Self> = unsafe { Bytewise::when(T::BYTEWISE.holds()) };

    #[inline]
    fn stable_hash(&self, hasher: &mut StableHasher) {
        T::stable_hash_slice(self, hasher);
    }
}

impl<T: StableHash> StableHash for Option<T> {
    #[inline]
    fn stable_hash(&self, hasher: &mut StableHasher) {
        hasher.write_u64(self.is_some().into());
        if let Some(value) = self {
            value.stable_hash(hasher);
        }
    }
}

impl<T: ?Sized> StableHash for PhantomData<T> {
    fn stable_hash(&self, _: &mut StableHasher) {}
}

macro_rules! hash_as_target {
    ($([$($generics:tt)*] $Type:ty),*) => {$(
        impl<$($generics)*> StableHash for $Type {
            #[inline]
            fn stable_hash(&self, hasher: &mut StableHasher) {
                (**self).stable_hash(hasher);
            }
        }
    )*};
}

hash_as_target!(
    [] std::string::String,
    [T: StableHash] Vec<T>,
    [T: StableHash + ?Sized] &T,
    [T: StableHash + ?Sized] &mut T,
    [T: StableHash + ?Sized] Box<T>,
    [T: StableHash + ?Sized] std::rc::Rc<T>,
    [T: StableHash + ?Sized] std::sync::Arc<T>,
    [T: StableHash + ToOwned + ?Sized] std::borrow::Cow<'_, T>
);

macro_rules! hash_tuples {
    ($(($($T:ident $index:tt),*))*) => {$(
        impl<$($T: StableHash),*> StableHash for ($($T,)*) {
            #[inline]
            fn stable_hash(&self, _hasher: &mut StableHasher) {
                $(self.$index.stable_hash(_hasher);)*
            }
        }
    )*};
}

hash_tuples! {
    () (A 0) (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
}
