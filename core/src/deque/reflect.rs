//! In an image a deque starts at its first block, and its last block ends with its last element.

use super::Deque;
use super::raw::{MAX_BLOCK_LOG2, RawDeque};
use crate::image::parts::Part;
use crate::image::reflect::{Argument, Invalid, TypeIndex, TypeTableBuilder, Validator, Writer};
use crate::storage::Storage;
use crate::{Allocation, Reflect};
use std::mem::offset_of;

const ENTRY_SIZE: usize = size_of::<Allocation>();

impl Part for RawDeque {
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

    fn store(&self, writer: &mut Writer, at: usize) {
        let owner = self.raw.storage.store(writer, at);
        self.raw.block_log2.store(writer, at + offset_of!(RawDeque, block_log2));
        if self.is_empty() {
            return;
        }
        let blocks = self.len().div_ceil(self.block_size());
        writer.block(owner, blocks * ENTRY_SIZE, ENTRY_SIZE, |writer, table| {
            for (block, start) in (0..self.len()).step_by(self.block_size()).enumerate() {
                let values = self.range(start..self.len().min(start + self.block_size()));
                let size = values.len() * size_of::<T>();
                writer.block(table + block * ENTRY_SIZE, size, align_of::<T>(), |writer, first| {
                    for (index, value) in values.enumerate() {
                        value.store(writer, first + index * size_of::<T>());
                    }
                });
            }
        });
    }

    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Result<(), Invalid> {
        // SAFETY: the caller's promise covers the deque, and `block` vouches for what it passes on.
        unsafe {
            let (count, owner) = Storage::validate::<T>(this.cast(), validator)?;
            let (head, block_log2) = ((*this).raw.head, (*this).raw.block_log2);
            if head != 0 || block_log2 > MAX_BLOCK_LOG2 {
                return Err(validator.invalid(this, "a deque's head or block size is out of range"));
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
}
