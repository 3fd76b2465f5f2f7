//! The `Reflect` trait, and what its implementations are written with.

pub(crate) use super::convert::Block;
pub use super::convert::{Reader, Source};
pub(crate) use super::describe::Description;
pub use super::describe::{FieldCursor, TypeTableBuilder};
pub(crate) use super::invalid::Checked;
pub use super::invalid::Invalid;
pub use super::types::{Argument, TypeIndex};
pub use super::validator::Validator;
pub use super::writer::Writer;

use crate::StableHasher;
use std::any::TypeId;

/// A type that can be stored in an [`Image`](crate::Image): the integers of fixed width, floats,
/// `bool`, `char`, `NonZero`, `Duration`, arrays, this crate's containers,
/// [`Optional`](crate::Optional), and what derives it.
///
/// A struct needs `#[repr(C)]` or `#[repr(transparent)]`. An enum needs `#[repr(C)]`, an integer
/// `repr`, or both.
///
/// | `#[reflect(...)]` | On | Meaning |
/// |---|---|---|
/// | `check = FUNCTION` | A type | A value for which the function returns false is neither written nor read, and an edit replaces it whole |
/// | `default`, `default = FUNCTION` | A field | What [`read`](crate::image::read) gives it if the image lacks it |
/// | `alias = "old"` | A field or variant | Another name under which `read` finds it |
/// | `skip` | A field | It is not stored, and starts as its default. An image with such a type is copied when it is opened |
/// | `exact(K)` | A generic type | `read` refuses an image in which `K` has changed, because the contents depend on its hash, order or bytes |
///
/// ```
/// use rookscope_core::{Array, Reflect};
///
/// #[derive(Reflect)]
/// #[repr(C)]
/// #[reflect(check = Self::is_sorted)]
/// struct Sorted {
///     #[reflect(alias = "numbers")]
///     values: Array<u32>,
///     #[reflect(default = || 1.0)]
///     scale: f32,
/// }
///
/// impl Sorted {
///     fn is_sorted(&self) -> bool { self.values.is_sorted() }
/// }
/// ```
///
/// # Safety
/// Implement it only by deriving it: its items are hidden, and exempt from compatibility.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be stored in an image",
    note = "use integers of fixed width, `Optional`, the containers of `rookscope_core`, and types that derive `Reflect`"
)]
pub unsafe trait Reflect: Sized + 'static {
    /// Whether the type has no padding, and any bytes are a value of it.
    #[doc(hidden)]
    const PLAIN: bool = false;

    /// Adds the type to a type table.
    #[doc(hidden)]
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex;

    /// Writes the value at offset `at`, over zeros, and appends the blocks that it owns.
    #[doc(hidden)]
    fn store(&self, writer: &mut Writer, at: usize) -> Result<(), Invalid>;

    /// Succeeds only if the bytes at `this` are a valid value.
    ///
    /// # Safety
    /// `this` is aligned, and lies with all its bytes in the validator's image.
    #[doc(hidden)]
    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Result<(), Invalid>;

    /// Whether a value of type `ty` at `offset` may be replaced without regard to the rest.
    #[doc(hidden)]
    fn has_replaceable_field(_offset: usize, _ty: TypeId) -> bool {
        false
    }

    // The prefix of the names below keeps them from clashing with those of the user's traits.

    /// Whether the value passes its `#[reflect(check)]`.
    #[doc(hidden)]
    fn reflect_check(_value: &Self) -> bool {
        true
    }

    /// Builds a value from a stored one, whose type the reader has matched with this one.
    #[doc(hidden)]
    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid>;

    /// Does what `StableHash::stable_hash` does, or returns `None` if that is not known. Reading a
    /// `Map` needs it, and cannot ask for that trait: `Map<K, V>` is `Reflect` for any `K` that is.
    #[doc(hidden)]
    fn reflect_hash(_key: &Self, _hasher: &mut StableHasher) -> Option<()> {
        None
    }

    /// The same for `StableHash::stable_hash_slice`.
    #[doc(hidden)]
    fn reflect_hash_slice(keys: &[Self], hasher: &mut StableHasher) -> Option<()> {
        hasher.write_u64(keys.len() as u64);
        keys.iter().try_for_each(|key| Self::reflect_hash(key, hasher))
    }

    /// Whether two keys are equal. It is called only for those that `reflect_hash` can hash.
    #[doc(hidden)]
    fn reflect_eq(_left: &Self, _right: &Self) -> bool {
        true
    }
}

/// Whether a field of type `T` at `start` is, or has as a replaceable field, a `ty` at `offset`.
pub fn is_replaceable<T: Reflect>(start: usize, offset: usize, ty: TypeId) -> bool {
    offset.checked_sub(start).is_some_and(|offset| {
        (offset == 0 && ty == TypeId::of::<T>()) || T::has_replaceable_field(offset, ty)
    })
}
