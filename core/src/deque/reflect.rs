//! In an image a deque starts at its first block, and its last block ends with its last element.

use super::Deque;
use super::raw::{MAX_BLOCK_LOG2, RawDeque};
use crate::image::internals::Describe;
use crate::image::reflect::{
    Argument, Checked, Invalid, Reader, Source, TypeIndex, TypeTableBuilder, Validator, Writer,
};
use crate::storage::Storage;
use crate::{Allocation, Reflect, StableHasher};
use std::mem::offset_of;

const ENTRY_SIZE: usize = size_of::<Allocation>();
const OUT_OF_RANGE: &str = "a deque's head or block size is out of range";

/// `image::read` keeps a block size above this only if the elements fill half a block. A damaged file
/// could otherwise ask for a huge block for each deque.
const LARGE_BLOCK_LEN: usize = 4096;

impl Describe for RawDeque {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        types.structure::<Self>("rookscope_core::deque::raw::RawDeque", vec![], |types| {
            vec![
                field!(types, Self, storage),
                field!(types, Self, head),
                field!(types, Self, block_log2),
            ]
        })
    }
}

// SAFETY: validation finds a block for every position below the count, and an element at each.
unsafe impl<T: Reflect> Reflect for Deque<T> {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = vec![Argument::Type(T::describe(types))];
        types.structure::<Self>("rookscope_core::deque::Deque", arguments, |types| {
            vec![field!(types, Self, raw), field!(types, Self, elements)]
        })
    }

    fn store(&self, writer: &mut Writer, at: usize) -> Checked {
        let owner = self.raw.storage.store(writer, at);
        self.raw.block_log2.store(writer, at + offset_of!(RawDeque, block_log2))?;
        if self.is_empty() {
            return Ok(());
        }
        let blocks = self.len().div_ceil(self.block_size());
        writer.block(owner, blocks * ENTRY_SIZE, ENTRY_SIZE, |writer, table| {
            for (block, start) in (0..self.len()).step_by(self.block_size()).enumerate() {
                let values = self.range(start..self.len().min(start + self.block_size()));
                let size = values.len() * size_of::<T>();
                writer.block(
                    table + block * ENTRY_SIZE,
                    size,
                    align_of::<T>(),
                    |writer, first| {
                        values.enumerate().try_for_each(|(index, value)| {
                            let stored = value.store(writer, first + index * size_of::<T>());
                            stored.map_err(|invalid| invalid.in_element(start + index))
                        })
                    },
                )?;
            }
            Ok(())
        })
    }

    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
        // SAFETY: the caller's promise covers the deque, and `block` vouches for what it passes on.
        unsafe {
            let (count, owner) = Storage::validate::<T>(this.cast(), validator)?;
            let (head, block_log2) = ((*this).raw.head, (*this).raw.block_log2);
            if head != 0 || block_log2 > MAX_BLOCK_LOG2 {
                return Err(validator.invalid(this, OUT_OF_RANGE));
            }
            if count == 0 {
                return validator.no_block(owner);
            }
            let block_len = 1 << block_log2;
            validator.block::<Allocation>(owner, count.div_ceil(block_len), |validator, table| {
                for (block, start) in (0..count).step_by(block_len).enumerate() {
                    let len = block_len.min(count - start);
                    validator.block::<T>(table.add(block), len, |validator, first| {
                        validator.elements(first, len, start)
                    })?;
                }
                Ok(())
            })
        }
    }

    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid> {
        let stride = reader.stride(source);
        let (count, owner) = Storage::read(reader, source.at, stride)?;
        let word =
            |offset: usize| reader.bytes_at(source.at + offset as u64).map(u32::from_ne_bytes);
        let block_log2 = word(offset_of!(RawDeque, block_log2))?;
        if word(offset_of!(RawDeque, head))? != 0 || block_log2 > MAX_BLOCK_LOG2 {
            return Err(Invalid::corrupt(source.at, OUT_OF_RANGE));
        }
        let block_len: usize = 1 << block_log2;
        let mut deque = Deque::with_block_size(block_len.min(count.max(LARGE_BLOCK_LEN)));
        if count == 0 {
            return reader.no_block(owner).map(|()| deque);
        }
        reader.count_empty_elements::<T>(source, count)?;
        let table_size = count.div_ceil(block_len) as u64 * ENTRY_SIZE as u64;
        reader.block(
            owner,
            |table| table.size == table_size,
            |reader, table| {
                for owner in (table.at..table.at + table.size).step_by(ENTRY_SIZE) {
                    let len = block_len.min(count - deque.len());
                    reader.block(
                        owner,
                        |block| block.size == len as u64 * stride,
                        |reader, block| {
                            deque.try_reserve(len)?;
                            let first = reader.elements_at(source, block.at);
                            for index in 0..len {
                                let element = T::reflect_read(reader, reader.nth(first, index));
                                deque.push_back(
                                    element.map_err(|invalid| invalid.in_element(deque.len()))?,
                                );
                            }
                            Ok(())
                        },
                    )?;
                }
                Ok(deque)
            },
        )
    }

    fn reflect_hash(key: &Self, hasher: &mut StableHasher) -> Option<()> {
        hasher.write_u64(key.len() as u64);
        key.iter().try_for_each(|element| T::reflect_hash(element, hasher))
    }

    fn reflect_eq(left: &Self, right: &Self) -> bool {
        left.len() == right.len() && left.iter().zip(right).all(|(a, b)| T::reflect_eq(a, b))
    }
}
