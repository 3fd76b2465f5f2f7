//! The private structs inside containers, as an image holds them. The type table describes them as
//! debug info does, so that one layout reads both.

use super::reflect::{Argument, Invalid, Reader, TypeIndex, TypeTableBuilder, Validator, Writer};
use super::types::Field;
use crate::storage::{Elements, Storage, TypeSummary};
use crate::{Allocation, Reflect};
use std::mem::offset_of;

/// A type that can be added to a type table: any `Reflect` type, and the containers' private structs.
pub(crate) trait Describe: 'static {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex;
}

impl<T: Reflect> Describe for T {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        <T as Reflect>::describe(types)
    }
}

/// The function behind `field!`. The closure is never called, and serves only to infer `T`.
pub(crate) fn field<Owner, T: Describe>(
    types: &mut TypeTableBuilder,
    name: &str,
    offset: usize,
    _: fn(&Owner) -> &T,
) -> Field {
    Field { name: name.into(), offset: offset as u64, ty: T::describe(types) }
}

impl Describe for Allocation {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        types.structure::<Self>("rookscope_core::memory::allocation::Allocation", vec![], |types| {
            vec![field!(types, Self, bits)]
        })
    }
}

impl Describe for TypeSummary {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        types.structure::<Self>("rookscope_core::storage::TypeSummary", vec![], |types| {
            vec![
                field!(types, Self, size),
                field!(types, Self, align_log2),
                field!(types, Self, traits),
            ]
        })
    }
}

impl Describe for Storage {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        types.structure::<Self>("rookscope_core::storage::Storage", vec![], |types| {
            vec![
                field!(types, Self, summary),
                field!(types, Self, count),
                field!(types, Self, allocation),
            ]
        })
    }
}

impl<T: Describe> Describe for Elements<T> {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = vec![Argument::Type(T::describe(types))];
        types.structure::<Self>("rookscope_core::storage::Elements", arguments, |_| vec![])
    }
}

impl TypeSummary {
    /// The summary as an image stores it. The alignment is raised to 8, which every block has, so
    /// that targets which align a type differently write the same bytes.
    const fn in_image(self) -> TypeSummary {
        let align_log2 = if self.align_log2 < 3 { 3 } else { self.align_log2 };
        TypeSummary { align_log2, ..self }
    }
}

impl Storage {
    /// Writes all but the allocation, and returns where that goes.
    pub(crate) fn store(&self, writer: &mut Writer, at: usize) -> usize {
        let (stored, summary) = (self.summary.in_image(), at + offset_of!(Storage, summary));
        writer.bytes(summary + offset_of!(TypeSummary, size), &stored.size.to_ne_bytes());
        writer.bytes(summary + offset_of!(TypeSummary, align_log2), &[stored.align_log2]);
        writer.bytes(at + offset_of!(Storage, count), &self.count.to_ne_bytes());
        at + offset_of!(Storage, allocation)
    }

    /// Checks all but the allocation, and returns the count and the allocation.
    ///
    /// # Safety
    /// As for `Reflect::validate`.
    #[inline]
    pub(crate) unsafe fn validate<T>(
        this: *const Storage,
        validator: &Validator,
    ) -> Result<(usize, *const Allocation), Invalid> {
        // SAFETY: the caller's promise; any bytes are integers.
        let (destructor, summary, count, allocation) = unsafe {
            (*this.cast::<u64>(), (*this).summary, (*this).count, &raw const (*this).allocation)
        };
        if destructor != 0 || summary != const { TypeSummary::of::<T>().in_image() } {
            return Err(validator.invalid(this, "a container's element type is not its own"));
        }
        let count =
            usize::try_from(count).map_err(|_| validator.invalid(this, "a count is negative"))?;
        Ok((count, allocation))
    }

    /// Like `validate`, for stored elements of `stride` bytes. It returns the count and the offset of
    /// the allocation.
    pub(crate) fn read(reader: &Reader<'_>, at: u64, stride: u64) -> Result<(usize, u64), Invalid> {
        let size = reader.bytes_at(at + offset_of!(Storage, summary) as u64)?;
        if reader.bytes_at(at)? != [0; 8] || u64::from(u16::from_ne_bytes(size)) != stride {
            return Err(Invalid::corrupt(at, "a container's element type is not its own"));
        }
        let count = i32::from_ne_bytes(reader.bytes_at(at + offset_of!(Storage, count) as u64)?);
        let count =
            usize::try_from(count).map_err(|_| Invalid::corrupt(at, "a count is negative"))?;
        Ok((count, at + offset_of!(Storage, allocation) as u64))
    }
}
