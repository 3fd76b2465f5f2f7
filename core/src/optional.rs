use crate::{Reflect, StableHash};

/// An `Option` that can be stored in an image. `Option` itself cannot, since the compiler is free to
/// choose its layout. Match on it, or convert it with `into`, [`as_ref`](Self::as_ref) and
/// [`as_mut`](Self::as_mut) to use the methods of `Option`.
///
/// ```
/// use rookscope_core::Optional;
///
/// let mut target: Optional<u32> = Some(7).into();
/// assert_eq!(target.as_ref().map(|id| id + 1), Some(8));
/// assert_eq!((target.take(), target), (Some(7), Optional::None));
/// ```
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, StableHash, Reflect,
)]
#[repr(u8)]
pub enum Optional<T> {
    /// No value.
    #[default]
    None,
    /// A value.
    Some(T),
}

impl<T> Optional<T> {
    /// Whether there is a value.
    pub const fn is_some(&self) -> bool {
        matches!(self, Optional::Some(_))
    }

    /// Whether there is no value.
    pub const fn is_none(&self) -> bool {
        !self.is_some()
    }

    /// The value, if there is one.
    pub const fn as_ref(&self) -> Option<&T> {
        match self {
            Optional::Some(value) => Some(value),
            Optional::None => None,
        }
    }

    /// The value for writing, if there is one.
    pub const fn as_mut(&mut self) -> Option<&mut T> {
        match self {
            Optional::Some(value) => Some(value),
            Optional::None => None,
        }
    }

    /// Moves the value out, and leaves `None`.
    pub fn take(&mut self) -> Option<T> {
        std::mem::take(self).into_option()
    }

    /// The same as `into`, without the need to name the type.
    pub fn into_option(self) -> Option<T> {
        match self {
            Optional::Some(value) => Some(value),
            Optional::None => None,
        }
    }
}

impl<T> From<Option<T>> for Optional<T> {
    fn from(option: Option<T>) -> Self {
        option.map_or(Optional::None, Optional::Some)
    }
}

impl<T> From<Optional<T>> for Option<T> {
    fn from(optional: Optional<T>) -> Self {
        optional.into_option()
    }
}
