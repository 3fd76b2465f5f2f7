//! In an image a table keeps every entry in its slot, so that it is not hashed again.

use super::{Map, Pair};
use crate::Reflect;
use crate::image::parts::Part;
use crate::image::reflect::{Argument, Invalid, TypeIndex, TypeTableBuilder, Validator, Writer};
use crate::storage::Storage;
use crate::table::group::{DELETED, EMPTY, WIDTH};
use crate::table::{RawTable, slots_offset, usable};
use std::mem::offset_of;
use std::slice;

impl Part for RawTable {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        types.structure::<Self>("rookscope_core::table::RawTable", vec![], |types| {
            vec![field!(types, Self, storage), field!(types, Self, mask), field!(types, Self, room)]
        })
    }
}

fn arguments<K: Reflect, V: Reflect>(types: &mut TypeTableBuilder) -> Vec<Argument> {
    vec![Argument::Type(K::describe(types)), Argument::Type(V::describe(types))]
}

impl<K: Reflect, V: Reflect> Part for Pair<K, V> {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = arguments::<K, V>(types);
        types.structure::<Self>("rookscope_core::table::keys::Pair", arguments, |types| {
            vec![field!(types, Self, key), field!(types, Self, value)]
        })
    }
}

/// Checks what the table's unsafe code counts on: above all, that every probe ends.
fn check_control(control: &[u8], table: &RawTable) -> Result<(), &'static str> {
    let (slots, padding) = control.split_at(table.slots());
    let (mut full, mut empty, mut deleted) = (0u32, 0u32, 0u32);
    for &byte in slots {
        full += u32::from(byte < DELETED);
        empty += u32::from(byte == EMPTY);
        deleted += u32::from(byte == DELETED);
    }
    if (full + empty + deleted) as usize != slots.len() || padding.iter().any(|&byte| byte != EMPTY)
    {
        Err("a table has a control byte that means nothing")
    } else if full as usize != table.storage.len() {
        Err("a table's count differs from its full slots")
    } else if usable(slots.len()).checked_sub((full + deleted) as usize)
        != Some(table.room as usize)
    {
        Err("a table has too few empty slots for its probes to end, or the wrong room")
    } else {
        Ok(())
    }
}

// SAFETY: validation checks the block's size, the control bytes, and the entry in each full slot.
// A key in the wrong slot is only a key that look-ups miss.
unsafe impl<K: Reflect, V: Reflect> Reflect for Map<K, V> {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = arguments::<K, V>(types);
        types.structure::<Self>("rookscope_core::map::Map", arguments, |types| {
            vec![field!(types, Self, raw), field!(types, Self, elements)]
        })
    }

    fn store(&self, writer: &mut Writer, at: usize) {
        let table = &self.raw;
        let owner = table.storage.store(writer, at);
        if self.is_empty() {
            return;
        }
        table.mask.store(writer, at + offset_of!(RawTable, mask));
        table.room.store(writer, at + offset_of!(RawTable, room));
        let (stride, align) = (size_of::<Pair<K, V>>(), align_of::<Pair<K, V>>());
        let offset = slots_offset(table.mask, align);
        writer.block(owner, offset + table.slots() * stride, align.max(WIDTH), |writer, start| {
            let mut cursor = table.cursor();
            // SAFETY: the block starts with the control bytes, and the cursor gives full slots.
            unsafe {
                writer
                    .bytes(start, slice::from_raw_parts(table.control(), table.slots().max(WIDTH)));
                while let Some(slot) = cursor.next(table) {
                    let (pair, at) = (&*self.pair(slot), start + offset + slot * stride);
                    pair.key.store(writer, at);
                    pair.value.store(writer, at + offset_of!(Pair<K, V>, value));
                }
            }
        });
    }

    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Result<(), Invalid> {
        // SAFETY: the caller's promise covers the table, and `sized_block` vouches for its block.
        // The cursor runs only once the count is known to match the control bytes.
        unsafe {
            let (count, owner) = Storage::validate::<Pair<K, V>>(this.cast(), validator)?;
            let table = &(*this).raw;
            if count == 0 && table.mask == 0 && table.room == 0 {
                return validator.no_block(owner);
            }
            if !(3..1 << 31).contains(&table.mask) || !(table.mask + 1).is_power_of_two() {
                return Err(validator.invalid(this, "a table's number of slots is impossible"));
            }
            let (stride, align) = (size_of::<Pair<K, V>>(), align_of::<Pair<K, V>>());
            let offset = slots_offset(table.mask, align);
            let size = offset as u64 + table.slots() as u64 * stride as u64;
            validator.sized_block(owner, size, align.max(WIDTH), |validator, start| {
                check_control(slice::from_raw_parts(start, table.slots().max(WIDTH)), table)
                    .map_err(|problem| validator.invalid(start, problem))?;
                if K::PLAIN && V::PLAIN {
                    return Ok(());
                }
                let (pairs, mut cursor) = (start.add(offset).cast::<Pair<K, V>>(), table.cursor());
                while let Some(slot) = cursor.next(table) {
                    let (pair, index) = (pairs.add(slot), count - cursor.remaining - 1);
                    K::validate(&raw const (*pair).key, validator)
                        .and_then(|()| V::validate(&raw const (*pair).value, validator))
                        .map_err(|invalid| invalid.in_entry(index))?;
                }
                Ok(())
            })
        }
    }
}
