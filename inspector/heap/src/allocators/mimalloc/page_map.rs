//! The pages of mimalloc 3, which a map of two levels gives for each slice of the address space.

use super::layout::{ArenaLayout, Layout};
use super::pages::Page;
use super::{Reading, SLICE, arenas};
use crate::allocators::MallocHeap;
use crate::allocators::common::Memory;
use rustc_hash::FxHashSet;
use std::ops::Range;

/// How many slices a table of the second level covers, with a word for each.
const TABLE_ENTRIES: u64 = 1 << 13;
const TABLE_SIZE: u64 = 8 * TABLE_ENTRIES;
/// A page that is abandoned has a number below this in place of its thread's ID.
const FIRST_THREAD_ID: u64 = 8;

pub(super) struct PageMap {
    /// The memory of both levels.
    tables: Vec<Range<u64>>,
    /// The first slice of each page, in order, with the page's descriptor.
    entries: Vec<(u64, u64)>,
}

impl PageMap {
    /// Finds the map through the variable that points at it. After a short header, if any, its
    /// first entry points at the table for the lowest addresses, which follows the first level.
    pub(super) fn find(memory: &Memory, module: usize) -> Option<Self> {
        let mut pointers = memory.variables(module).filter(|&(_, word)| word.is_multiple_of(4096));
        let first_level = pointers.find_map(|(_, map)| {
            let (first, end) = (0..32).find_map(|index| {
                let table = memory.word(map, 8 * index)?;
                // There is an entry for every 512 MiB of an address space of 43 to 48 bits.
                let size = table.wrapping_sub(map).wrapping_sub(if index > 0 { 4096 } else { 0 });
                (size.is_power_of_two() && (1 << 17..=1 << 22).contains(&size))
                    .then_some((map + 8 * index, table))
            })?;
            // Nothing is mapped at the lowest addresses, but an early version has a page for null.
            let lowest = memory.mapped(end, TABLE_SIZE)?;
            let is_tidy = memory.words_in(end + 8..end + 512).next().is_none()
                && memory.words_in(first..end).take(4).all(|(_, table)| table.is_multiple_of(4096));
            is_tidy.then_some(first..lowest.start)
        })?;
        let mut map = Self { tables: vec![first_level.clone()], entries: Vec::new() };
        let mut seen = FxHashSet::default();
        for (at, table) in memory.words_in(first_level.clone()) {
            let base = (at - first_level.start) / 8 * TABLE_ENTRIES * SLICE;
            let is_new = |_: &Range<u64>| table.is_multiple_of(4096) && seen.insert(table);
            // A table that cannot be read shows as pages that the heaps and arenas count in vain.
            let Some(table) = memory.mapped(table, TABLE_SIZE).filter(is_new) else { continue };
            for (at, descriptor) in memory.words_in(table.clone()) {
                let slice = base + (at - table.start) / 8 * SLICE;
                if slice != 0 && map.entries.last().is_none_or(|&(_, last)| last != descriptor) {
                    map.entries.push((slice, descriptor));
                }
            }
            map.tables.push(table);
        }
        Some(map)
    }

    pub(super) fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(super) fn add_to(&self, heap: &mut MallocHeap) {
        heap.managed.extend(self.tables.iter().cloned());
    }

    pub(super) fn read(&self, memory: &Memory, layout: Layout, arena: &ArenaLayout) -> Reading {
        let (mut reading, mut entries) = (Reading::new(layout), self.entries.clone());
        if arena.is_of_first_release() {
            arenas::remove_freed_pages(memory, arena, &mut entries);
        }
        for (slice, descriptor) in entries {
            let page = Page::read(memory, &layout.page, descriptor, None);
            // Version 3.0 enters a page from its descriptor on, which may be a slice before its block.
            let is_here =
                |page: &Page| slice == descriptor || page.blocks.start.wrapping_sub(slice) < SLICE;
            let Some(mut page) = page.filter(is_here) else {
                reading.reject(slice, "mimalloc's descriptor of the page here is overwritten");
                continue;
            };
            // An abandoned page may still name the heap that it came from.
            if memory.word(descriptor, 0).is_none_or(|thread| thread < FIRST_THREAD_ID) {
                page.heap = 0;
            }
            reading.heap.managed.push(descriptor..descriptor + layout.page.size);
            reading.heap.managed.push(page.blocks.start..page.end);
            reading.pages.push(page);
        }
        reading
    }
}
