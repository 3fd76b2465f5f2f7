//! A group of slots, and the block in each slot.
//!
//! A block may start some way into its slot. The four bytes before it are a zero, the slot's number
//! below three bits that give the block's size, and its distance from the group's first slot.

use crate::allocators::MallocHeap;
use crate::allocators::blocks::Block;
use crate::allocators::common::Memory;
use std::ops::Range;

/// Sizes and distances are multiples of this. It is also the size of a group's header.
const UNIT: u64 = 16;
/// The size of a block's header, which lies at the end of the slot before.
const HEADER: u64 = 4;
/// The class of a block that has a mapping of its own.
const MAPPED: usize = 63;
/// In place of a size, the three bits say that the slot holds a group, or that the block starts later.
const HOLDS_GROUP: u64 = 6;
const STARTS_LATER: u64 = 7;

/// The size of a slot in each class, in units.
pub(super) const CLASSES: [u64; 48] = [
    1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 15, 18, 20, 25, 31, 36, 42, 50, 63, 72, 84, 102, 127, 146,
    170, 204, 255, 292, 340, 409, 511, 584, 682, 818, 1023, 1169, 1364, 1637, 2047, 2340, 2730,
    3276, 4095, 4680, 5460, 6552, 8191,
];

pub(super) struct Group {
    record: u64,
    pub(super) memory: Range<u64>,
    slot_size: u64,
    slots: u64,
    /// A bit for each slot that is free.
    free: u64,
    class: usize,
    /// Whether its memory is a gap that the dynamic linker gave to malloc.
    is_donated: bool,
}

impl Group {
    /// A record that is not in use has no group, and is on a circular list.
    pub(super) fn is_freed(memory: &Memory, record: u64) -> bool {
        let previous_of_next = || memory.word(memory.word(record, 8)?, 0);
        memory.word(record, 16) == Some(0) && previous_of_next() == Some(record)
    }

    /// Reads a `struct meta`: two links, the group, two masks, and a word of bit fields.
    pub(super) fn read(memory: &Memory, record: u64) -> Option<Self> {
        let start = memory.word(record, 16).filter(|start| start.is_multiple_of(UNIT))?;
        let free = memory.u32(record, 24)? | memory.u32(record, 28)?;
        let bits = memory.word(record, 32)?;
        let (slots, class, mapped) = ((bits & 31) + 1, (bits >> 6 & 63) as usize, bits >> 12 << 12);
        let slot_size = match CLASSES.get(class) {
            _ if slots == 1 && mapped > 0 && (class < CLASSES.len() || class == MAPPED) => {
                mapped - UNIT
            }
            units => units? * UNIT,
        };
        let size = UNIT + slot_size * slots;
        if free >> slots != 0 || (1..size).contains(&mapped) {
            return None;
        }
        let range = memory.mapped(start, size.max(mapped))?;
        Some(Self {
            record,
            memory: range,
            slot_size,
            slots,
            free,
            class,
            is_donated: bits & 32 == 0,
        })
    }

    /// The class and the number of slots that malloc's counters have for this group, if any.
    pub(super) fn counted_slots(&self) -> Option<(usize, u64)> {
        (self.class != MAPPED && !self.is_donated).then_some((self.class, self.slots))
    }

    pub(super) fn used_slots(&self) -> usize {
        self.slots as usize - self.free.count_ones() as usize
    }

    /// `is_group` says whether a group starts at an address.
    pub(super) fn add_blocks(
        &self,
        memory: &Memory,
        is_group: impl Fn(u64) -> bool,
        heap: &mut MallocHeap,
    ) {
        if memory.word(self.memory.start, 0) != Some(self.record) {
            return heap.add_broken(
                self.memory.start,
                "the header of this group of musl malloc is overwritten",
            );
        }
        for index in 0..self.slots {
            let start = self.memory.start + UNIT + index * self.slot_size;
            let slot = start..start + self.slot_size - HEADER;
            if self.free >> index & 1 != 0 {
                heap.add_freed(start..start + self.slot_size);
                continue;
            }
            let block = match self.block_in(memory, index, &slot) {
                Some((block, HOLDS_GROUP)) if is_group(block) => continue,
                Some((block, unused)) => {
                    block_end(memory, block..slot.end, unused).map(|end| block..end)
                }
                None if is_group(start) => continue,
                None => {
                    heap.add_damage(start, "musl malloc's header of this block is overwritten");
                    Some(slot.clone())
                }
            };
            let block = block.unwrap_or_else(|| {
                heap.add_damage(start, "musl malloc's marks after this block are overwritten");
                slot
            });
            heap.blocks.push(Block::untagged(block.start, block.end - block.start));
        }
    }

    /// Where the block in a slot starts, and the three bits of its header.
    fn block_in(&self, memory: &Memory, index: u64, slot: &Range<u64>) -> Option<(u64, u64)> {
        let header_at = |block: u64| {
            let header = memory.u32(block - HEADER, 0)?;
            // A distance too long for 16 bits comes before the header, which then starts with 1.
            let distance =
                if header & 0xff == 0 { header >> 16 } else { memory.u32(block - 8, 0)? };
            let is_right =
                header >> 8 & 31 == index && self.memory.start + UNIT + distance * UNIT == block;
            is_right.then_some((block, header >> 13 & 7))
        };
        let first = memory.u32(slot.start - HEADER, 0)?;
        if first >> 13 & 7 != STARTS_LATER {
            return header_at(slot.start);
        }
        // This has only the low 16 bits of the distance, which is too few for a huge alignment.
        let nearest = slot.start + (first >> 16) * UNIT;
        let mut places = (nearest..=slot.end).step_by((UNIT << 16) as usize).take(1 << 15);
        places.find_map(|block| header_at(block).filter(|&(_, bits)| bits != STARTS_LATER))
    }
}

/// Where a block ends that has `room`. `unused` is how many bytes of that it leaves, or 5 if that
/// number is in the last four of them. musl puts a zero after the block, which an overrun changes.
fn block_end(memory: &Memory, room: Range<u64>, unused: u64) -> Option<u64> {
    let unused = match unused {
        ..5 => unused,
        5 => memory.u32(room.end - 4, 0).filter(|&unused| unused >= 5)?,
        _ => return None,
    };
    let end = room.end.checked_sub(unused).filter(|&end| end >= room.start)?;
    (memory.u16(end, 0)? & 0xff == 0).then_some(end)
}
