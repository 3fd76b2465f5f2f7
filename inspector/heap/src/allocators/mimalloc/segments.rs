//! The pages of mimalloc 2, which lie in aligned segments.
//!
//! A segment's header has a descriptor for each slice. The descriptor of the first slice of a page,
//! or of a free stretch, starts with the number of slices in it.

use super::layout::{Layout, SegmentLayout, Start};
use super::pages::Page;
use super::{Reading, SLICE};
use crate::allocators::common::Memory;
use std::ops::Range;

pub(super) const ALIGNMENT: u64 = 32 << 20;

struct Segment {
    memory: Range<u64>,
    header_slices: u64,
    descriptor_count: u64,
    /// How many pages it has. A segment that mimalloc has freed keeps its header, with none.
    used: u64,
}

impl Segment {
    fn read(memory: &Memory, layout: &SegmentLayout, address: u64) -> Option<Self> {
        let slices = memory.word(address, layout.slice_count)?;
        let header_slices =
            memory.word(address, layout.slice_count + 8).filter(|it| (1..=4).contains(it))?;
        // Versions before 2.0.9 have 1024 descriptors. A secure build leaves the last slice out.
        let is_enough =
            |count: &u64| (slices.min(512).saturating_sub(1)..=slices.min(1024)).contains(count);
        let descriptor_count = memory.word(address, layout.descriptor_count).filter(is_enough)?;
        memory.u32(address, layout.descriptors).filter(|&first| first == header_slices)?;
        let used = memory.word(address, layout.used).filter(|&used| used <= descriptor_count)?;
        let range = memory.mapped(address, slices.checked_mul(SLICE)?)?;
        Some(Self { memory: range, header_slices, descriptor_count, used })
    }
}

/// Reads the segments at any of `addresses`, which are in order.
pub(super) fn read(
    memory: &Memory,
    layout: Layout,
    segment_layout: &SegmentLayout,
    addresses: &[u64],
) -> Reading {
    let mut reading = Reading::new(layout);
    // Every header has its own address mixed with one secret.
    let secret = |address: u64| Some(memory.word(address, segment_layout.cookie)? ^ address);
    let (mut secrets, mut others, mut end) = (Vec::new(), Vec::new(), 0);
    for &address in addresses {
        if address < end {
            continue;
        }
        match Segment::read(memory, segment_layout, address) {
            // Newer segments may lie within a freed one that was larger.
            Some(segment) if segment.used == 0 => {
                let first = address..segment.memory.end.min(address + ALIGNMENT);
                reading.heap.managed.push(first.clone());
                reading.heap.freed.push(first);
            }
            Some(segment) => {
                end = segment.memory.end;
                secrets.extend(secret(address).filter(|it| !secrets.contains(it)));
                read_pages(memory, segment_layout, &segment, &mut reading);
                reading.segments.push(segment.memory.clone());
                reading.heap.managed.push(segment.memory);
            }
            None => others.push(address),
        }
    }
    for address in others {
        let has_secret = secret(address).is_some_and(|it| secrets.contains(&it));
        if has_secret && memory.word(address, segment_layout.used) != Some(0) {
            reading.reject_segment(address);
        }
    }
    reading
}

fn read_pages(
    memory: &Memory,
    segment_layout: &SegmentLayout,
    segment: &Segment,
    reading: &mut Reading,
) {
    let (layout, start) = (reading.layout.page, segment.memory.start);
    let (mut index, mut found) = (segment.header_slices, 0);
    while index < segment.descriptor_count {
        let descriptor = start + segment_layout.descriptors + index * layout.size;
        let count = memory.u32(descriptor, 0).unwrap_or(0);
        let slices = start + index * SLICE..start + (index + count) * SLICE;
        if count == 0 || slices.end > segment.memory.end {
            let message = "mimalloc's descriptor of the page here is overwritten, which hides the later pages of its segment";
            return reading.reject(slices.start, message);
        }
        index += count;
        let block_size = match layout.start {
            Start::Computed(_) => memory.u32(descriptor, layout.block_size),
            _ => memory.word(descriptor, layout.block_size),
        };
        if block_size == Some(0) {
            reading.heap.freed.push(slices);
            continue;
        }
        found += 1;
        match Page::read(memory, &layout, descriptor, Some(&slices)) {
            Some(page) => reading.pages.push(page),
            None => reading
                .reject(slices.start, "mimalloc's descriptor of the page here is overwritten"),
        }
    }
    reading.heap.check_counter("pages in a segment", found, Some(segment.used));
}
