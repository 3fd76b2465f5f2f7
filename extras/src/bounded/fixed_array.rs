use rookscope_core::{Buffer, Reflect, StableHash};
use std::fmt;
use std::ops::Deref;

/// A type with one value to spare, which marks an unused slot. It must have no padding and derive
/// [`StableHash`], because debuggers know the sentinel by its bytes.
pub trait Sentinel: Copy + Eq + StableHash {
    /// The value that is never stored.
    const UNUSED: Self;
}

macro_rules! largest_is_unused {
    ($($Type:ty),*) => {$(
        impl Sentinel for $Type {
            const UNUSED: Self = Self::MAX;
        }
    )*};
}

largest_is_unused!(u8, u16, u32, u64, usize, i8, i16, i32, i64, isize);

/// At most `N` elements in eight bytes: it keeps no count, since unused slots hold a [`Sentinel`].
/// It allocates once, on the first push, and reads as a slice.
#[derive(Clone, Reflect)]
#[repr(C)]
#[reflect(check = |array| array.slots.is_empty() || array.slots.len() == N + 1, exact(T))]
pub struct FixedArray<T, const N: usize> {
    /// The used slots come first. One more slot always holds the sentinel, for debuggers.
    slots: Buffer<T>,
}

impl<T: Sentinel, const N: usize> FixedArray<T, N> {
    /// An empty array. It does not allocate.
    pub const fn new() -> Self {
        const { assert!(T::BYTEWISE.holds(), "a `Sentinel` type must compare as bytes") };
        FixedArray { slots: Buffer::new() }
    }

    /// Appends a value, or gives it back if the array is full. Panics if it is the sentinel.
    #[track_caller]
    pub fn push(&mut self, value: T) -> Result<(), T> {
        assert!(value != T::UNUSED, "the sentinel cannot be stored");
        let len = self.len();
        if len == N {
            return Err(value);
        }
        if self.slots.is_empty() {
            self.slots = Buffer::from_fn(N + 1, |_| T::UNUSED);
        }
        self.slots[len] = value;
        Ok(())
    }

    /// Removes the last element.
    pub fn pop(&mut self) -> Option<T> {
        Some(self.remove(self.len().checked_sub(1)?))
    }

    /// Removes element `index`, moving the later ones down. Panics if there is none.
    #[track_caller]
    pub fn remove(&mut self, index: usize) -> T {
        let (value, len) = (self[index], self.len());
        self.slots.copy_within(index + 1..=len, index);
        value
    }

    /// Removes all elements.
    pub fn clear(&mut self) {
        self.slots.fill(T::UNUSED);
    }
}

impl<T: Sentinel, const N: usize> Deref for FixedArray<T, N> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        let slots = self.slots.get(..N).unwrap_or_default();
        &slots[..slots.partition_point(|slot| *slot != T::UNUSED)]
    }
}

impl<T: Sentinel, const N: usize> Default for FixedArray<T, N> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Sentinel + fmt::Debug, const N: usize> fmt::Debug for FixedArray<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
