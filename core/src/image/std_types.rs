//! `Reflect` for the types of the language and of the standard library.

use super::reflect::{
    Argument, Checked, Invalid, Reader, Source, TypeIndex, TypeTableBuilder, Validator, Writer,
    is_replaceable,
};
use super::types::Kind;
use crate::Reflect;
use std::any::TypeId;
use std::marker::PhantomData;
use std::num::NonZero;
use std::time::Duration;
use std::{array, mem};

macro_rules! reflect_numbers {
    ($Kind:ident: $($Type:ident)*, |$reader:ident, $source:ident| $read:expr, $key_methods:tt) => {$(
        // SAFETY: the bytes are the value, and any bytes are one.
        unsafe impl Reflect for $Type {
            const PLAIN: bool = true;

            fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
                types.scalar::<Self>(stringify!($Type), Kind::$Kind)
            }

            #[inline]
            fn store(&self, writer: &mut Writer, at: usize) -> Checked {
                writer.bytes(at, &self.to_ne_bytes());
                Ok(())
            }

            #[inline]
            unsafe fn validate(_: *const Self, _: &mut Validator) -> Checked {
                Ok(())
            }

            #[inline]
            fn reflect_read($reader: &mut Reader<'_>, $source: Source) -> Result<Self, Invalid> {
                Ok($read)
            }

            reflect_numbers!(@items $key_methods);
        }
    )*};
    (@items { $($items:tt)* }) => { $($items)* };
}

reflect_numbers!(Unsigned: u8 u16 u32 u64 u128, |reader, source| reader.integer(source)? as Self, {
    key_by_own_traits!();
});
reflect_numbers!(Signed: i8 i16 i32 i64 i128, |reader, source| reader.integer(source)? as Self, {
    key_by_own_traits!();
});
reflect_numbers!(Float: f32 f64, |reader, source| match reader.stored_size(source) {
    4 => f32::from_bits(reader.integer(source)? as u32) as Self,
    _ => f64::from_bits(reader.integer(source)? as u64) as Self,
}, {
    fn reflect_eq(left: &Self, right: &Self) -> bool {
        left.to_bits() == right.to_bits()
    }
});

/// For a type that is stored as the integer `$Bits`, of which `$from_bits` accepts only some values.
macro_rules! reflect_restricted {
    ($Type:ty, $Bits:ty, $from_bits:expr, $message:literal, |$types:ident| $describe:expr,
        |$reader:ident, $source:ident| $read_bits:expr) => {
        // SAFETY: the bytes are the value, and those that are none are refused.
        unsafe impl Reflect for $Type {
            fn describe($types: &mut TypeTableBuilder) -> TypeIndex {
                $describe
            }

            #[inline]
            fn store(&self, writer: &mut Writer, at: usize) -> Checked {
                <$Bits>::from(*self).store(writer, at)
            }

            #[inline]
            unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
                // SAFETY: the caller's promise; any bytes are an integer.
                let value: Option<Self> = $from_bits(unsafe { *this.cast::<$Bits>() });
                value.map(drop).ok_or_else(|| validator.invalid(this, $message))
            }

            #[inline]
            fn reflect_read($reader: &mut Reader<'_>, $source: Source) -> Result<Self, Invalid> {
                $from_bits($read_bits).ok_or_else(|| Invalid::corrupt($source.at, $message))
            }

            key_by_own_traits!();
        }
    };
}

fn bool_from_bits(bits: u8) -> Option<bool> {
    (bits <= 1).then_some(bits == 1)
}

reflect_restricted!(
    bool,
    u8,
    bool_from_bits,
    "not a `bool`",
    |types| types.scalar::<Self>("bool", Kind::Bool),
    |reader, source| reader.integer(source)? as u8
);
reflect_restricted!(
    char,
    u32,
    char::from_u32,
    "not a `char`",
    |types| types.scalar::<Self>("char", Kind::Char),
    |reader, source| reader.integer(source)? as u32
);

macro_rules! reflect_non_zero {
    ($($Bits:ty)*) => {$(
        reflect_restricted!(
            NonZero<$Bits>, $Bits, NonZero::new, "a `NonZero` is zero",
            |types| {
                let arguments = vec![Argument::Type(<$Bits>::describe(types))];
                types.structure::<Self>("core::num::nonzero::NonZero", arguments, |types| {
                    vec![types.field::<$Bits>("__0", 0)]
                })
            },
            |reader, source| reader.field::<$Bits>(source, 0, "__0")?
        );
    )*};
}

reflect_non_zero!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128);

/// The layout that `Duration` has, though the standard library does not promise it.
#[repr(C)]
struct DurationFields {
    secs: u64,
    nanos: u32,
}

const _: () = {
    // SAFETY: the compiler evaluates this, and refuses to go on if it makes an invalid value.
    let probe: Duration = unsafe { mem::transmute(DurationFields { secs: !0 - 1, nanos: 7 }) };
    assert!(probe.as_secs() == !0 - 1 && probe.subsec_nanos() == 7);
    assert!(align_of::<Duration>() == align_of::<DurationFields>());
};

const NANOS_OFFSET: usize = mem::offset_of!(DurationFields, nanos);
const NANOS_PER_SECOND: u32 = 1_000_000_000;
const TOO_MANY_NANOS: &str = "a `Duration` has a second or more of nanoseconds";

// SAFETY: the constant above proves the layout, and validation checks the range of the nanoseconds.
unsafe impl Reflect for Duration {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        types.structure::<Self>("core::time::Duration", vec![], |types| {
            vec![types.field::<u64>("secs", 0), types.field::<u32>("nanos", NANOS_OFFSET)]
        })
    }

    fn store(&self, writer: &mut Writer, at: usize) -> Checked {
        self.as_secs().store(writer, at)?;
        self.subsec_nanos().store(writer, at + NANOS_OFFSET)
    }

    #[inline]
    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
        // SAFETY: the caller's promise; any bytes are an integer.
        match unsafe { (*this.cast::<DurationFields>()).nanos } {
            ..NANOS_PER_SECOND => Ok(()),
            _ => Err(validator.invalid(this, TOO_MANY_NANOS)),
        }
    }

    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid> {
        match (reader.field(source, 0, "secs")?, reader.field(source, 1, "nanos")?) {
            (secs, nanos @ ..NANOS_PER_SECOND) => Ok(Duration::new(secs, nanos)),
            _ => Err(Invalid::corrupt(source.at, TOO_MANY_NANOS)),
        }
    }

    key_by_own_traits!();
}

macro_rules! reflect_zero_sized {
    ($([$($generics:tt)*] $Type:ty, $name:literal, $value:expr;)*) => {$(
        // SAFETY: it has no bytes.
        unsafe impl<$($generics)*> Reflect for $Type {
            const PLAIN: bool = true;

            fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
                types.structure::<Self>($name, vec![], |_| vec![])
            }

            fn store(&self, _: &mut Writer, _: usize) -> Checked {
                Ok(())
            }

            #[inline]
            unsafe fn validate(_: *const Self, _: &mut Validator) -> Checked {
                Ok(())
            }

            fn reflect_read(_: &mut Reader<'_>, _: Source) -> Result<Self, Invalid> {
                Ok($value)
            }

            key_by_own_traits!();
        }
    )*};
}

reflect_zero_sized! {
    [] (), "()", ();
    [T: ?Sized + 'static] PhantomData<T>, "core::marker::PhantomData", PhantomData;
}

// SAFETY: an array is its elements, without padding.
unsafe impl<T: Reflect, const N: usize> Reflect for [T; N] {
    const PLAIN: bool = T::PLAIN;

    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = vec![Argument::Type(T::describe(types)), Argument::Value(N as i64)];
        types.add::<Self>("", arguments, |_| Kind::Array)
    }

    fn store(&self, writer: &mut Writer, at: usize) -> Checked {
        writer.elements(at, self)
    }

    #[inline]
    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
        // SAFETY: the caller's promise.
        unsafe { validator.elements(this.cast::<T>(), N, 0) }
    }

    fn has_replaceable_field(offset: usize, ty: TypeId) -> bool {
        offset < size_of::<Self>() && is_replaceable::<T>(0, offset % size_of::<T>(), ty)
    }

    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid> {
        if let Some(bytes) = reader.unchanged_bytes::<Self>(source, 1) {
            // SAFETY: these are as many bytes as the type has, and any are a value of it.
            return Ok(unsafe { bytes.as_ptr().cast::<Self>().read_unaligned() });
        }
        let (first, mut failure) = (reader.elements_at(source, source.at), None);
        let elements: [Option<T>; N] = array::from_fn(|index| match failure {
            Some(_) => None,
            None => T::reflect_read(reader, reader.nth(first, index))
                .map_err(|invalid| failure = Some(invalid.in_element(index)))
                .ok(),
        });
        failure.map_or_else(|| Ok(elements.map(Option::unwrap)), Err)
    }

    key_as_slice!();
}
