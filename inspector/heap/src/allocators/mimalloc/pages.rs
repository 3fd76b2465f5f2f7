//! A page's descriptor, and its lists of free blocks.

use super::Reading;
use super::layout::{Encoding, PageLayout, Start};
use crate::allocators::common::{Memory, Run, Slots};
use std::ops::Range;

/// A 32-bit block size of this or more stands for the whole page.
const HUGE_BLOCK: u64 = 1 << 31;

pub(super) struct Page {
    pub(super) descriptor: u64,
    /// The blocks that are ready for use. mimalloc readies more of them as it needs to.
    pub(super) blocks: Run,
    /// The end of the last block that there is room for.
    pub(super) end: u64,
    used: u64,
    /// The heap of the thread that owns it, or 0 if it is abandoned.
    pub(super) heap: u64,
}

impl Page {
    /// Gives `None` if the descriptor makes no sense. In version 2, `slices` is the page's memory.
    pub(super) fn read(
        memory: &Memory,
        layout: &PageLayout,
        descriptor: u64,
        slices: Option<&Range<u64>>,
    ) -> Option<Self> {
        let stored_size = || memory.word(descriptor, layout.block_size);
        let (start, size) = match layout.start {
            Start::Pointer(at) => (memory.word(descriptor, at)?, stored_size()?),
            Start::Distance(at) => {
                (descriptor.checked_add(8 * memory.u32(descriptor, at)?)?, stored_size()?)
            }
            Start::Computed(lead) => match (memory.u32(descriptor, layout.block_size)?, slices?) {
                (HUGE_BLOCK.., slices) => (slices.start, slices.end - slices.start),
                (size, slices) => (slices.start + lead(size), size),
            },
        };
        let count = memory.u16(descriptor, layout.capacity)?;
        let room = memory.u16(descriptor, layout.capacity + 2).filter(|&room| room >= count)?;
        // Freeing a page's last block twice takes this below zero.
        let used = memory.u16(descriptor, layout.used).filter(|&it| it <= count || it >= 0xff00)?;
        let area =
            memory.mapped(start, size.checked_mul(room).filter(|_| size.is_multiple_of(8))?)?;
        if slices.is_some_and(|slices| area.start < slices.start || area.end > slices.end) {
            return None;
        }
        let heap = memory.word(descriptor, layout.heap)?;
        Some(Self { descriptor, blocks: Run { start, size, count }, end: area.end, used, heap })
    }
}

/// Reads the links of one free list.
pub(super) struct Links<'a, 't> {
    memory: &'a Memory<'t>,
    encoding: Encoding,
    /// The page or heap that has the list. Its address stands for the end of a rotated list.
    owner: u64,
    keys: [u64; 2],
}

impl<'a, 't> Links<'a, 't> {
    /// `keys` is their offset in `owner`.
    pub(super) fn new(memory: &'a Memory<'t>, encoding: Encoding, owner: u64, keys: u64) -> Self {
        let keys = [keys, keys + 8].map(|at| memory.word(owner, at).unwrap_or(0));
        Self { memory, encoding, owner, keys }
    }

    /// The block after `block`, or 0.
    #[inline]
    pub(super) fn next(&self, block: u64) -> Option<u64> {
        let (link, [first, second]) = (self.memory.word(block, 0)?, self.keys);
        Some(match self.encoding {
            Encoding::Plain => link,
            Encoding::Rotated => {
                let next = link.wrapping_sub(first).rotate_right(first as u32 % 64) ^ second;
                if next == self.owner { 0 } else { next }
            }
            Encoding::Relative => match (link ^ first.rotate_left(32)) as i32 {
                -1 => 0,
                distance => block.wrapping_add_signed(distance.into()),
            },
        })
    }
}

/// Enters the pages in `slots` and strikes out their free lists. Gives how many pages agree with
/// their own count of used blocks.
pub(super) fn strike_free_blocks(
    memory: &Memory,
    reading: &mut Reading,
    slots: &mut Slots,
) -> usize {
    let Reading { layout, heap, pages, .. } = reading;
    let mut sound = 0;
    for page in pages.iter() {
        let Some(position) = slots.add(page.blocks) else {
            heap.add_broken(page.blocks.start, "this page of mimalloc overlaps the one before it");
            continue;
        };
        heap.freed.push(page.blocks.end()..page.end);
        let links = Links::new(memory, layout.page.encoding, page.descriptor, layout.page.keys);
        let double_frees = slots.double_frees;
        let lengths = layout.page.lists.map(|list| {
            // The head of the list for other threads keeps flags in its two low bits.
            let head = (page.descriptor + list, memory.word(page.descriptor, list)? & !3);
            slots.strike_list(heap, Some(position), head, |block| links.next(block))
        });
        match lengths {
            [Some(free), Some(local), Some(_)] if free + local + page.used == page.blocks.count => {
                sound += 1
            }
            [Some(_), Some(_), Some(_)] => heap.add_broken(
                page.blocks.start,
                "the free lists of this page of mimalloc disagree with its count of used blocks",
            ),
            // A list that leads from block to block and back confirms the layout.
            _ if slots.double_frees > double_frees => sound += 1,
            // A broken list is reported already. One that is not in the dump says nothing of the layout.
            _ => sound += usize::from(memory.lacks(page.blocks.start..page.blocks.end())),
        }
    }
    sound
}
