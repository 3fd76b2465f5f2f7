//! In an image a table keeps every entry in its slot, so that opening it hashes nothing. `image::read`
//! builds a new table instead, since the keys may have changed.

use super::{Map, Pair};
use crate::image::ErrorKind;
use crate::image::internals::Describe;
use crate::image::reflect::{
    Argument, Block, Checked, Invalid, Reader, Source, TypeIndex, TypeTableBuilder, Validator,
    Writer,
};
use crate::storage::Storage;
use crate::table::group::{DELETED, EMPTY, WIDTH};
use crate::table::{EntryOperations, Query, RawTable, slots_offset, usable};
use crate::{Reflect, StableHasher};
use std::mem::offset_of;
use std::slice;

impl Describe for RawTable {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        types.structure::<Self>("rookscope_core::table::RawTable", vec![], |types| {
            vec![field!(types, Self, storage), field!(types, Self, mask), field!(types, Self, room)]
        })
    }
}

fn arguments<K: Reflect, V: Reflect>(types: &mut TypeTableBuilder) -> Vec<Argument> {
    vec![Argument::Type(K::describe(types)), Argument::Type(V::describe(types))]
}

impl<K: Reflect, V: Reflect> Describe for Pair<K, V> {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = arguments::<K, V>(types);
        types.structure::<Self>("rookscope_core::table::keys::Pair", arguments, |types| {
            vec![field!(types, Self, key), field!(types, Self, value)]
        })
    }
}

fn check_mask(mask: u32) -> Result<(), &'static str> {
    let is_possible = (3..1 << 31).contains(&mask) && (mask + 1).is_power_of_two();
    is_possible.then_some(()).ok_or("a table's number of slots is impossible")
}

/// Checks what the table's unsafe code counts on: above all, that every probe ends.
fn check_control(control: &[u8], mask: u32, count: usize, room: u32) -> Result<(), &'static str> {
    let (slots, padding) = control.split_at(mask as usize + 1);
    let (mut full, mut empty, mut deleted) = (0u32, 0u32, 0u32);
    for &byte in slots {
        full += u32::from(byte < DELETED);
        empty += u32::from(byte == EMPTY);
        deleted += u32::from(byte == DELETED);
    }
    if (full + empty + deleted) as usize != slots.len() || padding.iter().any(|&byte| byte != EMPTY)
    {
        Err("a table has a control byte that means nothing")
    } else if full as usize != count {
        Err("a table's count differs from its full slots")
    } else if usable(slots.len()).checked_sub((full + deleted) as usize) != Some(room as usize) {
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

    fn store(&self, writer: &mut Writer, at: usize) -> Checked {
        let table = &self.raw;
        let owner = table.storage.store(writer, at);
        if self.is_empty() {
            return Ok(());
        }
        table.mask.store(writer, at + offset_of!(RawTable, mask))?;
        table.room.store(writer, at + offset_of!(RawTable, room))?;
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
                    (pair.key.store(writer, at))
                        .and_then(|()| pair.value.store(writer, at + offset_of!(Pair<K, V>, value)))
                        .map_err(|invalid| invalid.in_entry(self.len() - cursor.remaining - 1))?;
                }
            }
            Ok(())
        })
    }

    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
        // SAFETY: the caller's promise covers the table, and `sized_block` vouches for its block.
        // The cursor runs only once the count is known to match the control bytes.
        unsafe {
            let (count, owner) = Storage::validate::<Pair<K, V>>(this.cast(), validator)?;
            let table = &(*this).raw;
            if count == 0 && table.mask == 0 && table.room == 0 {
                return validator.no_block(owner);
            }
            check_mask(table.mask).map_err(|problem| validator.invalid(this, problem))?;
            let (stride, align) = (size_of::<Pair<K, V>>(), align_of::<Pair<K, V>>());
            let offset = slots_offset(table.mask, align);
            let size = offset as u64 + table.slots() as u64 * stride as u64;
            validator.sized_block(owner, size, align.max(WIDTH), |validator, start| {
                let control = slice::from_raw_parts(start, table.slots().max(WIDTH));
                check_control(control, table.mask, count, table.room)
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

    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid> {
        let stride = reader.stride(source);
        let (count, owner) = Storage::read(reader, source.at, stride)?;
        let word =
            |offset: usize| reader.bytes_at(source.at + offset as u64).map(u32::from_ne_bytes);
        let (mask, room) = (word(offset_of!(RawTable, mask))?, word(offset_of!(RawTable, room))?);
        if (count, mask, room) == (0, 0, 0) {
            return reader.no_block(owner).map(|()| Map::new());
        }
        check_mask(mask).map_err(|problem| Invalid::corrupt(source.at, problem))?;
        let slots = u64::from(mask) + 1;
        // A block's alignment is that of its slots, wherever that moves them.
        let first_slot = |block: Block| slots_offset(mask, block.align as usize) as u64;
        let fits = |block| first_slot(block) + slots * stride == block.size;
        reader.block(owner, fits, |reader, block| {
            let control = reader.slice_at(block.at, slots.max(WIDTH as u64))?;
            check_control(control, mask, count, room)
                .map_err(|problem| Invalid::corrupt(block.at, problem))?;
            let mut map = Map::new();
            map.raw.try_reserve(count, None, Self::REFLECTED_KEYS.hash)?;
            for (slot, _) in (0..).zip(control).filter(|&(_, &byte)| byte < DELETED) {
                let (key, value) =
                    reader.entry_at(source, block.at + first_slot(block) + slot * stride);
                K::reflect_read(reader, key)
                    .and_then(|key| map.insert_converted(key, V::reflect_read(reader, value)?))
                    .map_err(|invalid| invalid.in_entry(map.len()))?;
            }
            Ok(map)
        })
    }
}

impl<K: Reflect, V: Reflect> Map<K, V> {
    const REFLECTED_KEYS: &EntryOperations = &EntryOperations::reflected::<K, V>();

    /// Adds an entry that `image::read` has built, unless its key is there already.
    fn insert_converted(&mut self, key: K, value: V) -> Checked {
        store_destructor!(self.raw, Pair<K, V>);
        let refuse =
            |message: std::string::String| Err(Invalid::new(ErrorKind::WrongType, message));
        let (mut hasher, query) = (StableHasher::default(), &key);
        if K::reflect_hash(&key, &mut hasher).is_none() {
            return refuse(format!(
                "a `{}` cannot be hashed again: derive `StableHash` for it, or declare the type with \
                 the bounds that its `StableHash` needs",
                std::any::type_name::<K>()
            ));
        }
        // SAFETY: the types are those that the `EntryOperations` are made for, and the slot is written at once.
        unsafe {
            if self
                .raw
                .find(hasher.finish(), &raw const query as Query, Self::REFLECTED_KEYS)
                .is_some()
            {
                return refuse("its key has become equal to another, so one would be lost".into());
            }
            let (_, entry) = self.raw.claim(hasher.finish(), Self::REFLECTED_KEYS.hash);
            entry.cast::<Pair<K, V>>().write(Pair { key, value });
        }
        Ok(())
    }
}
