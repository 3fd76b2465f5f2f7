//! The Windows NT heap, on which Microsoft's `malloc` and `new` and Rust's default allocator rest.
//!
//! A process has several heaps. Each is a list of [`segments`], and a segment is a row of chunks
//! whose headers are mixed with the heap's key. The [`debug_runtime`] adds a header of its own,
//! and the runtime holds a few blocks by [`encoded`] pointers.
//!
//! Only what could be checked against real dumps is read. The low-fragmentation front end, blocks
//! with a mapping of their own and the segment heap are recognised, and make the result incomplete.
//! Their memory is not listed as managed, so that the pointers in it still keep blocks alive.

mod debug_runtime;
mod encoded;
mod layout;
mod segments;
#[cfg(test)]
mod tests;

use super::{Coverage, Malloc, MallocHeap, Words};
use crate::ranges::Ranges;
use crate::searched;
use layout::Layout;
use rookscope_memory::Os;
use rookscope_symbols::Symbols;
use rustc_hash::FxHashSet;
use std::collections::BTreeSet;

const NAME: &str = "the Windows NT heap";
/// What follows the first chunk header of a segment, and what stands there in a segment heap.
const SEGMENT_SIGNATURE: u64 = 0xffee_ffee;
const SEGMENT_HEAP_SIGNATURE: u64 = 0xddee_ddee;
const HEAP_SIGNATURE: u64 = 0xeeff_eeff;
/// Windows reserves memory in multiples of this, so every heap starts at one.
const HEAP_ALIGNMENT: u64 = 64 << 10;
/// Where a 64-bit thread's environment block has the distance to its 32-bit one, if there is one.
const NARROW_THREAD: u64 = 0x180c;
const MAX_LISTED_HEAPS: u64 = 1 << 16;
/// The heap's flag that says that a known filler follows each block, as under a debugger.
const CHECKS_TAILS: u64 = 0x20;

pub(super) struct NtHeap;

/// The state of a scan of all the heaps of a process.
struct Scan<'a> {
    words: Words<'a>,
    layout: &'static Layout,
    heap: MallocHeap,
    /// How many more chunks and links may be read. Only damage can use it up.
    budget: u64,
    /// The bytes of the chunks that hold the front end's blocks.
    front_end_bytes: u64,
    has_large_blocks: bool,
}

/// One heap, as far as it has been scanned.
struct Header {
    address: u64,
    key: u64,
    checks_tails: bool,
    /// The addresses of the free chunks' links, and the sum of those chunks' sizes.
    free_links: FxHashSet<u64>,
    free_bytes: u64,
}

impl Malloc for NtHeap {
    fn scan(&self, symbols: &Symbols, _: &Ranges) -> Option<MallocHeap> {
        let target = &**symbols.target();
        if target.arch().os != Os::Windows {
            return None;
        }
        let mut scan = Scan {
            words: Words::new(target),
            layout: Layout::of(target.arch().pointer_size),
            heap: MallocHeap::named(NAME),
            budget: searched::size(target) / 4,
            front_end_bytes: 0,
            has_large_blocks: false,
        };
        let (mut read, mut segment_heaps, mut others) = (0, 0, 0);
        for address in scan.find_heaps() {
            match (scan.signature(address), scan.u32(address, scan.layout.signature)) {
                (Some(SEGMENT_SIGNATURE), Some(HEAP_SIGNATURE)) => {
                    read += 1;
                    scan.read_heap(address);
                }
                (Some(SEGMENT_HEAP_SIGNATURE), _) => segment_heaps += 1,
                _ => others += 1,
            }
        }
        // A small dump has no heap, and Wine has one of its own.
        if read + segment_heaps == 0 {
            return None;
        }
        scan.heap.held = encoded::held_blocks(scan.words, &scan.heap.blocks);
        let unread = [
            (segment_heaps > 0, "the segment heap".into()),
            (
                scan.front_end_bytes > 0,
                format!(
                    "the low-fragmentation front end, which holds {}",
                    crate::human_bytes(crate::Usage::block(scan.front_end_bytes).bytes)
                ),
            ),
            (scan.has_large_blocks, "blocks so large that each has a mapping of its own".into()),
            (scan.is_of_other_width(), "the heaps of the 32-bit program in this process".into()),
            (others > 0, "a heap that is damaged, of another version or not in the dump".into()),
        ];
        let unread: Vec<String> = unread.into_iter().filter(|it| it.0).map(|it| it.1).collect();
        if !unread.is_empty() {
            scan.heap.coverage.lower_to(Coverage::Unknown(format!(
                "these parts of the Windows heap are not walked, so their blocks are unknown: {}",
                unread.join("; ")
            )));
        }
        Some(scan.heap)
    }
}

impl Scan<'_> {
    fn word(&self, base: u64, offset: u64) -> Option<u64> {
        self.words.at(base.checked_add(offset)?, 0)
    }

    fn u32(&self, base: u64, offset: u64) -> Option<u64> {
        self.words.target.read_uint(base.checked_add(offset)?, 4).ok()
    }

    /// The size of a chunk's header, and the unit in which sizes are counted.
    fn unit(&self) -> u64 {
        2 * self.words.word
    }

    fn signature(&self, address: u64) -> Option<u64> {
        self.u32(address, self.unit())
    }

    /// Whether this is the 64-bit side of a 32-bit program.
    fn is_of_other_width(&self) -> bool {
        let has_narrow_side = |block| self.u32(block, NARROW_THREAD).is_some_and(|it| it != 0);
        let mut blocks = self.words.target.threads().iter().filter_map(|it| it.thread_pointer);
        self.words.word == 8 && blocks.any(has_narrow_side)
    }

    /// The heaps that the process lists, and any others that are known by their first bytes, so that
    /// none is missed where the list is incomplete.
    fn find_heaps(&self) -> BTreeSet<u64> {
        let (target, layout) = (self.words.target, self.layout);
        let threads = target.threads().iter();
        let mut processes = threads.filter_map(|it| self.word(it.thread_pointer?, layout.process));
        let listed = processes.next().and_then(|process| {
            let count = self.u32(process, layout.heap_count)?.min(MAX_LISTED_HEAPS);
            let list = self.word(process, layout.heap_list)?;
            Some((0..count).map_while(move |index| self.words.at(list, index)))
        });
        let aligned = searched::regions(target).filter(|it| it.dumped).flat_map(|region| {
            let first = region.range.start.checked_next_multiple_of(HEAP_ALIGNMENT);
            (first.unwrap_or(u64::MAX)..region.range.end).step_by(HEAP_ALIGNMENT as usize)
        });
        let is_heap = |&address: &u64| match self.signature(address) {
            Some(SEGMENT_SIGNATURE) => {
                self.word(address, layout.segment_owner) == Some(address)
                    && self.u32(address, layout.signature) == Some(HEAP_SIGNATURE)
            }
            signature => signature == Some(SEGMENT_HEAP_SIGNATURE),
        };
        listed.into_iter().flatten().chain(aligned.filter(is_heap)).collect()
    }

    fn read_heap(&mut self, address: u64) {
        let layout = self.layout;
        let is_encoded = self.u32(address, layout.encoding_mask).is_some_and(|mask| mask != 0);
        let key = self.words.target.read_uint(address + layout.key, 8).ok().filter(|_| is_encoded);
        let mut header = Header {
            address,
            key: key.unwrap_or(0),
            checks_tails: self.u32(address, layout.flags).is_some_and(|it| it & CHECKS_TAILS != 0),
            free_links: FxHashSet::default(),
            free_bytes: 0,
        };
        let large = address.wrapping_add(layout.large_blocks);
        self.has_large_blocks |= self.word(large, 0) != Some(large);

        let (segments, mut is_whole) = self.list(address, layout.segments, "segments");
        for links in segments {
            is_whole &= self.read_segment(&mut header, links.wrapping_sub(layout.segment_links));
        }
        // After a break, the counters would only repeat what has been reported.
        if !is_whole {
            return;
        }
        let units = self.word(address, layout.free_units);
        let counted = units.map(|units| units.wrapping_mul(self.unit()));
        self.heap.check_counter("free bytes", header.free_bytes, counted);
        let (listed, is_whole) = self.list(address, layout.free_list, "free blocks");
        if is_whole {
            let known = listed.iter().filter(|links| header.free_links.contains(links)).count();
            let counted = (known == listed.len()).then_some(known as u64);
            self.heap.check_counter("free blocks", header.free_links.len() as u64, counted);
        }
    }

    /// The links on the doubly linked list whose head is at `offset` in a heap, and whether they
    /// lead back to the head. A list that breaks off is reported.
    fn list(&mut self, heap: u64, offset: u64, what: &str) -> (Vec<u64>, bool) {
        let head = heap.wrapping_add(offset);
        let (mut all, mut at) = (Vec::new(), head);
        // Each link points back at the one before it, so a loop can only close at the head.
        while self.take_step() {
            let next = self.words.at(at, 0);
            match next.filter(|&next| self.words.at(next, 1) == Some(at)) {
                Some(next) if next == head => return (all, true),
                Some(next) => at = next,
                None => {
                    let message = format!("the Windows heap's list of {what} is broken after this");
                    self.add_unreadable_or_broken(next.unwrap_or(at), at, message);
                    break;
                }
            }
            all.push(at);
        }
        (all, false)
    }

    fn take_step(&mut self) -> bool {
        self.budget = self.budget.saturating_sub(1);
        if self.budget == 0 {
            self.heap.mark_broken();
        }
        self.budget > 0
    }

    /// Reports damage at `blamed`, unless the cause is that the dump leaves out `needed`.
    fn add_unreadable_or_broken(&mut self, needed: u64, blamed: u64, message: String) {
        let target = self.words.target;
        if target.region_at(needed).is_some() && !target.is_readable(needed, self.unit()) {
            let reason = "part of the Windows heap is not in the dump".into();
            self.heap.coverage.lower_to(Coverage::Missing(reason));
        } else {
            self.heap.add_broken(blamed, message);
        }
    }
}
