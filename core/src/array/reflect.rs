//! In an image an array has no unused capacity.

use super::Array;
use super::raw::RawArray;
use crate::Reflect;
use crate::image::internals::Describe;
use crate::image::reflect::{
    Argument, Checked, Invalid, Reader, Source, TypeIndex, TypeTableBuilder, Validator, Writer,
};
use crate::storage::Storage;

impl Describe for RawArray {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        types.structure::<Self>("rookscope_core::array::raw::RawArray", vec![], |types| {
            vec![field!(types, Self, storage)]
        })
    }
}

// SAFETY: validation finds a block of exactly the counted elements, and checks each.
unsafe impl<T: Reflect> Reflect for Array<T> {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = vec![Argument::Type(T::describe(types))];
        types.structure::<Self>("rookscope_core::array::Array", arguments, |types| {
            vec![field!(types, Self, raw), field!(types, Self, elements)]
        })
    }

    fn store(&self, writer: &mut Writer, at: usize) -> Checked {
        let owner = self.raw.storage.store(writer, at);
        writer.slice(owner, self)
    }

    #[inline]
    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
        // SAFETY: the caller's promise.
        unsafe {
            let (count, owner) = Storage::validate::<T>(this.cast(), validator)?;
            validator.slice::<T>(owner, count)
        }
    }

    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid> {
        let (count, owner) = Storage::read(reader, source.at, reader.stride(source))?;
        reader.slice(source, owner, count)
    }

    key_as_slice!();
}
