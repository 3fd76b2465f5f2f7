//! mimalloc 2 and 3.
//!
//! A *page* holds blocks of one size, and its descriptor heads three lists of the free ones. A page
//! belongs to one thread's *heap*, or is abandoned. The two versions differ in how pages are found.
//!
//! 1. Version 2 keeps the descriptors in its [`segments`], and version 3 has a [`page_map`].
//! 2. [`pages`] strikes out the free lists, and compares them with each page's count of used blocks.
//! 3. [`heaps`] strikes out what other threads have freed but not yet returned to a page, and
//!    compares the pages with each heap's count of them.
//! 4. [`segment_census`] and [`arenas`] compare what was found with mimalloc's bitmaps.

mod arenas;
mod heaps;
mod layout;
mod page_map;
mod pages;
mod segment_census;
mod segments;

use super::common::{Memory, Slots};
use super::{Coverage, Malloc, MallocHeap};
use crate::ranges::Ranges;
use layout::Layout;
use page_map::PageMap;
use pages::Page;
use rookscope_symbols::Symbols;
use std::ops::Range;

const NAME: &str = "mimalloc";
/// Pages are made of slices of this many bytes.
const SLICE: u64 = 64 << 10;

pub(super) struct Mimalloc;

/// The heap as one layout reads it.
struct Reading {
    layout: Layout,
    heap: MallocHeap,
    pages: Vec<Page>,
    /// In version 2, the segments that have pages, in order, and those whose headers are overwritten.
    segments: Vec<Range<u64>>,
    broken_segments: Vec<u64>,
    /// How many descriptors made no sense.
    rejected: usize,
}

impl Malloc for Mimalloc {
    fn scan(&self, symbols: &Symbols, claimed: &Ranges) -> Option<MallocHeap> {
        let memory = &Memory::new(&**symbols.target())?;
        let mut is_segmented = false;
        let copies = memory.modules().filter_map(|module| {
            let queues = heaps::find_queues(memory, module);
            // Without either queues or pages, what looks like a page map is something else.
            let map =
                PageMap::find(memory, module).filter(|it| !it.is_empty() || !queues.is_empty());
            let heap = match &map {
                Some(map) => scan_version_3(symbols, memory, module, map),
                None if queues.is_empty() => return None,
                // Nothing says which copy a segment belongs to, so the first copy has them all.
                None if is_segmented => Some(MallocHeap::named(NAME)),
                None => {
                    let heap = scan_version_2(symbols, memory, module, claimed);
                    is_segmented = heap.is_some();
                    heap
                }
            };
            let is_unused = map.is_none() && queues.iter().all(|it| it.are_unused(memory));
            let mut heap = heap.unwrap_or_else(|| match is_unused {
                true => MallocHeap::named(NAME),
                false => MallocHeap::of_unknown_version(NAME, None),
            });
            heap.module = Some(module);
            Some(heap)
        });
        copies.reduce(|mut all, other| {
            all.absorb(other);
            all
        })
    }
}

fn scan_version_2(
    symbols: &Symbols,
    memory: &Memory,
    module: usize,
    claimed: &Ranges,
) -> Option<MallocHeap> {
    let addresses = memory.aligned(segments::ALIGNMENT, claimed);
    let layouts = Layout::of_version_2(symbols, module).into_iter();
    let readings = layouts.map(|(layout, segment)| {
        let mut reading = segments::read(memory, layout, &segment, &addresses);
        heaps::check(memory, &mut reading);
        reading
    });
    let mut reading = best(memory, readings.collect())?;
    let arenas = arenas::of_version_2(memory, module);
    segment_census::check(memory, module, &arenas, &mut reading);
    reading.heap.managed.extend(arenas.into_iter().map(|arena| arena.memory));
    Some(reading.heap)
}

fn scan_version_3(
    symbols: &Symbols,
    memory: &Memory,
    module: usize,
    map: &PageMap,
) -> Option<MallocHeap> {
    let mut heap = if map.is_empty() {
        MallocHeap::named(NAME)
    } else {
        let layouts = Layout::of_version_3(symbols, module).into_iter();
        let mut readings = Vec::new();
        for (layout, arena) in layouts {
            let mut reading = map.read(memory, layout, &arena);
            arenas::check_version_3(memory, &arena, &mut reading);
            heaps::check(memory, &mut reading);
            // A later layout would count this version's freed pages, and so seem to fit better.
            if arena.is_of_first_release() && reading.is_complete() && !reading.pages.is_empty() {
                readings = vec![reading];
                break;
            }
            readings.push(reading);
        }
        best(memory, readings)?.heap
    };
    map.add_to(&mut heap);
    Some(heap)
}

impl Reading {
    fn new(layout: Layout) -> Self {
        let (pages, segments, broken_segments) = Default::default();
        Self {
            layout,
            heap: MallocHeap::named(NAME),
            pages,
            segments,
            broken_segments,
            rejected: 0,
        }
    }

    fn reject_segment(&mut self, address: u64) {
        self.broken_segments.push(address);
        self.reject(address, "the header of this segment of mimalloc is overwritten");
    }

    fn reject(&mut self, address: u64, message: &str) {
        self.heap.add_broken(address, message);
        self.rejected += 1;
    }

    fn is_complete(&self) -> bool {
        self.heap.coverage == Coverage::Complete
    }
}

/// Finishes the first reading that agrees with every counter, or else the one with the most sound
/// pages. Gives `None` if in each of them most pages make no sense.
fn best(memory: &Memory, mut readings: Vec<Reading>) -> Option<Reading> {
    readings.retain(|reading| reading.pages.len() > reading.rejected);
    // Following the free lists is what takes time, so the likely readings go first.
    readings
        .sort_by_key(|reading| (std::cmp::Reverse(reading.pages.len()), !reading.is_complete()));
    let mut best: Option<(usize, Reading, Slots)> = None;
    for mut reading in readings {
        if best.as_ref().is_some_and(|&(sound, ..)| sound >= reading.pages.len()) {
            break;
        }
        let mut slots = Slots::default();
        let sound = pages::strike_free_blocks(memory, &mut reading, &mut slots);
        if best.as_ref().is_none_or(|&(most, ..)| sound > most) {
            best = Some((sound, reading, slots));
        }
    }
    let (sound, mut reading, mut slots) = best?;
    if 2 * sound <= reading.pages.len() + reading.rejected {
        return None;
    }
    heaps::strike_pending_blocks(memory, &mut reading, &mut slots);
    slots.finish(memory, &mut reading.heap);
    Some(reading)
}
