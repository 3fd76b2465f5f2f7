pub use super::types::{Argument, TypeIndex};
pub use super::validator::{Invalid, Validator};
pub use super::writer::Writer;

use super::types::{Field, Kind, Type, TypeTable};
use std::any::TypeId;
use std::collections::BTreeMap;
use std::marker::PhantomData;

/// A type that can be stored in an [`Image`](crate::Image): the integers of fixed width, floats,
/// `bool`, `char`, arrays, this crate's containers, and what derives it.
///
/// A struct needs `#[repr(C)]` or `#[repr(transparent)]`. An enum needs `#[repr(C)]`, an integer
/// `repr`, or both. A type whose fields must agree with each other names a function that says
/// whether they do; an image in which they do not is refused, and edits replace such a value whole.
///
/// ```
/// use rookscope_core::{Array, Reflect};
///
/// #[derive(Reflect)]
/// #[repr(C)]
/// #[reflect(check = Self::is_sorted)]
/// struct Sorted { values: Array<u32> }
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
    note = "use integers of fixed width, the containers of `rookscope_core`, and types that derive `Reflect`"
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
    fn store(&self, writer: &mut Writer, at: usize);

    /// Succeeds only if the bytes at `this` are a valid value.
    ///
    /// # Safety
    /// `this` is aligned, and lies with all its bytes in the validator's image.
    #[doc(hidden)]
    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Result<(), Invalid>;

    /// Whether a value of type `ty` at `offset` may be replaced without regard to the rest.
    #[doc(hidden)]
    fn has_free_field(_offset: usize, _ty: TypeId) -> bool {
        false
    }
}

/// Collects the types that a root refers to, each once.
#[derive(Debug)]
pub struct TypeTableBuilder {
    types: Vec<Type>,
    known: BTreeMap<TypeId, TypeIndex>,
}

impl TypeTable {
    pub(super) fn of<T: Reflect>() -> TypeTable {
        let mut builder = TypeTableBuilder { types: Vec::new(), known: BTreeMap::new() };
        TypeTable { root: T::describe(&mut builder), types: builder.types }
    }
}

impl TypeTableBuilder {
    /// Adds `T`, unless it is there. `kind` runs once it has its index, so it may refer to itself.
    pub fn add<T: 'static>(
        &mut self,
        name: &str,
        arguments: Vec<Argument>,
        kind: impl FnOnce(&mut Self) -> Kind,
    ) -> TypeIndex {
        let next = TypeIndex(self.types.len() as u32);
        let index = *self.known.entry(TypeId::of::<T>()).or_insert(next);
        if index == next {
            let (size, align) = (size_of::<T>() as u64, align_of::<T>() as u32);
            self.types.push(Type { name: name.into(), arguments, size, align, kind: Kind::Bool });
            self.types[index.0 as usize].kind = kind(self);
        }
        index
    }

    /// [`add`](Self::add) for a struct.
    pub fn structure<T: 'static>(
        &mut self,
        name: &str,
        arguments: Vec<Argument>,
        fields: impl FnOnce(&mut Self) -> Vec<Field>,
    ) -> TypeIndex {
        self.add::<T>(name, arguments, |types| Kind::Struct(fields(types)))
    }

    /// A field of type `T`.
    pub fn field<T: Reflect>(&mut self, name: &str, offset: usize) -> Field {
        Field { name: name.into(), offset: offset as u64, ty: T::describe(self) }
    }
}

/// Lays out the fields of an enum's variant, for which there is no `offset_of!`, as C does.
#[derive(Debug)]
pub struct FieldCursor(usize);

impl FieldCursor {
    /// Starts after the tag, at an offset that has all of the alignments.
    #[inline]
    pub fn after<Tag>(alignments: &[usize]) -> FieldCursor {
        FieldCursor(
            size_of::<Tag>().next_multiple_of(alignments.iter().copied().fold(1, usize::max)),
        )
    }

    /// The offset of the next field.
    #[inline]
    pub fn place<T>(&mut self) -> usize {
        let offset = self.0.next_multiple_of(align_of::<T>());
        self.0 = offset + size_of::<T>();
        offset
    }
}

macro_rules! reflect_scalars {
    ($($Type:ident $Kind:ident $(if |$bits:ident: $Bits:ty| $valid:expr)?),*) => {$(
        // SAFETY: the bytes are the value, and those that are none are refused.
        unsafe impl Reflect for $Type {
            const PLAIN: bool = !matches!(Kind::$Kind, Kind::Bool | Kind::Char);

            fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
                let index = types.add::<Self>(stringify!($Type), vec![], |_| Kind::$Kind);
                // The same on every target; where it matters, offsets tell them apart.
                types.types[index.0 as usize].align = size_of::<Self>() as u32;
                index
            }

            #[inline]
            fn store(&self, writer: &mut Writer, at: usize) {
                writer.bytes(at, &(*self $(as $Bits)?).to_ne_bytes());
            }

            #[inline]
            unsafe fn validate(_this: *const Self, _validator: &mut Validator) -> Result<(), Invalid> {
                $(
                    // SAFETY: the caller's promise; any bytes are an integer.
                    let $bits = unsafe { *_this.cast::<$Bits>() };
                    if !$valid {
                        return Err(_validator.invalid(_this, concat!("not a `", stringify!($Type), "`")));
                    }
                )?
                Ok(())
            }
        }
    )*};
}

reflect_scalars!(
    u8 Unsigned, u16 Unsigned, u32 Unsigned, u64 Unsigned, u128 Unsigned,
    i8 Signed, i16 Signed, i32 Signed, i64 Signed, i128 Signed, f32 Float, f64 Float,
    bool Bool if |bits: u8| bits <= 1,
    char Char if |bits: u32| char::from_u32(bits).is_some()
);

macro_rules! reflect_nothing {
    ($([$($generics:tt)*] $Type:ty, $name:literal;)*) => {$(
        // SAFETY: it has no bytes.
        unsafe impl<$($generics)*> Reflect for $Type {
            const PLAIN: bool = true;

            fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
                types.structure::<Self>($name, vec![], |_| vec![])
            }

            fn store(&self, _: &mut Writer, _: usize) {}

            #[inline]
            unsafe fn validate(_: *const Self, _: &mut Validator) -> Result<(), Invalid> {
                Ok(())
            }
        }
    )*};
}

reflect_nothing! {
    [] (), "()";
    [T: ?Sized + 'static] PhantomData<T>, "core::marker::PhantomData";
}

// SAFETY: an array is its elements, without padding.
unsafe impl<T: Reflect, const N: usize> Reflect for [T; N] {
    const PLAIN: bool = T::PLAIN;

    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = vec![Argument::Type(T::describe(types)), Argument::Value(N as i64)];
        types.add::<Self>("", arguments, |_| Kind::Array)
    }

    fn store(&self, writer: &mut Writer, at: usize) {
        writer.elements(at, self);
    }

    #[inline]
    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Result<(), Invalid> {
        // SAFETY: the caller's promise.
        unsafe { validator.elements(this.cast::<T>(), N, 0) }
    }

    fn has_free_field(offset: usize, ty: TypeId) -> bool {
        offset < size_of::<Self>() && is_free_field::<T>(0, offset % size_of::<T>(), ty)
    }
}

/// Whether a field of type `T` at `start` is, or has as a free field, a `ty` at `offset`.
pub fn is_free_field<T: Reflect>(start: usize, offset: usize, ty: TypeId) -> bool {
    offset.checked_sub(start).is_some_and(|offset| {
        (offset == 0 && ty == TypeId::of::<T>()) || T::has_free_field(offset, ty)
    })
}
