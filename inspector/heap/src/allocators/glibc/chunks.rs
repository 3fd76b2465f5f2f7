//! Goes through one run of chunks, and finds the next sound one after a header that was overwritten.

use super::{FLAGS, IS_MAPPED, Memory, NOT_MAIN_ARENA, PAGE, PREVIOUS_IN_USE};
use crate::allocators::blocks::Block;
use crate::allocators::{Coverage, MallocHeap};
use crate::searched::LONG_SEARCH;
use rookscope_memory::Window;
use rookscope_values::{Message, message};
use std::ops::Range;

/// How many sound chunks in a row show that an address is that of a chunk.
const PROOF: usize = 6;
const MAX_RESERVED_BLOCKS: u64 = 1 << 21;

/// Chunks that follow each other without a gap.
pub(super) struct Run {
    /// From the first chunk to the run's end or, in the main arena, to as far as it could go.
    pub(super) chunks: Range<u64>,
    /// The arena's top chunk, if it is in that range.
    pub(super) top: Option<Range<u64>>,
    pub(super) is_main: bool,
}

/// A sum of free chunks, of the kind that an arena keeps in its bins.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct FreeChunks {
    pub(super) count: u64,
    pub(super) bytes: u64,
}

impl std::ops::Add for FreeChunks {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { count: self.count + other.count, bytes: self.bytes.wrapping_add(other.bytes) }
    }
}

/// What one or more runs hold.
#[derive(Default)]
pub(super) struct Scanned {
    pub(super) heap: MallocHeap,
    pub(super) free: FreeChunks,
    /// Where the last run ends.
    pub(super) end: u64,
    /// Whether the scan came to the top chunk.
    pub(super) has_top: bool,
}

impl Scanned {
    pub(super) fn absorb(&mut self, later: Scanned) {
        self.heap.absorb(later.heap);
        self.free = self.free + later.free;
        self.end = later.end;
        self.has_top |= later.has_top;
    }
}

struct Chunks<'a> {
    memory: Memory<'a>,
    run: &'a Run,
    /// No block's chunk starts at or after this: the top chunk, or the marks that end a full mapping.
    end: u64,
}

pub(super) fn scan(memory: Memory, run: &Run) -> Scanned {
    scan_into(memory, run, Vec::new())
}

/// As [`scan`], with a list for the blocks whose memory is used again.
pub(super) fn scan_into(memory: Memory, run: &Run, mut blocks: Vec<Block>) -> Scanned {
    blocks.clear();
    let (word, chunks) = (memory.word, Chunks::new(memory, run));
    let (mut found, mut free) =
        (MallocHeap { blocks, ..MallocHeap::default() }, FreeChunks::default());
    let (mut at, mut before) = (run.chunks.start, None);
    let (window, arch) = (Window::new(memory.words.target), memory.words.target.arch());
    let read = |chunk: u64, index: u64| window.pointer_at(chunk.checked_add(index * word)?, arch);
    // One large reservation goes back to the system when it is freed; a vector that grew may not.
    let dumped =
        window.bytes_at(at).map_or(0, |run| run.len() as u64).min(chunks.end.saturating_sub(at));
    found.blocks.reserve((dumped / (4 * word)).min(MAX_RESERVED_BLOCKS) as usize);
    let mut head = read(at, 1);
    while at < chunks.end {
        let Some(own) = head else {
            let reason = format!("part of glibc malloc's heap, from {at:#x}, is not in the dump");
            found.coverage = Coverage::Missing(reason);
            break;
        };
        let Some(size) = chunks.size(at, own) else {
            if let Some(end) = chunks.end_after_fenceposts(at) {
                return Scanned { heap: found, free, end, has_top: false };
            }
            let next = chunks.resume(at);
            chunks.report(&mut found, at, own, before, (next < chunks.end).then_some(next));
            // Whatever lies between may be in use, and may hold the only pointer to other blocks.
            found.blocks.push(Block::untagged(at + 2 * word, next - at - word));
            (before, at, head) = (Some(at), next, read(next, 1));
            continue;
        };
        // Whether a chunk is free is recorded in the header of the next.
        head = read(at + size, 1);
        let next_says_free = head.filter(|next| next & PREVIOUS_IN_USE == 0);
        if next_says_free.is_some() && read(at + size, 0) == Some(size) {
            found.add_freed(at..at + size);
            free = free + FreeChunks { count: 1, bytes: size };
        } else {
            found.blocks.push(Block::untagged(at + 2 * word, size - word));
            if let Some(next) = next_says_free.filter(|&it| chunks.size(at + size, it).is_some()) {
                chunks.report(&mut found, at + size, next, Some(at), None);
            }
        }
        (before, at) = (Some(at), at + size);
    }
    if let Some(top) = &run.top {
        found.add_freed(top.clone());
        let is_wrong =
            |head: &u64| (head & !FLAGS).abs_diff(top.end - top.start) >= memory.alignment;
        if let Some(head) = read(top.start, 1).filter(is_wrong) {
            chunks.report(&mut found, top.start, head, before, None);
        }
    }
    let end = run.top.as_ref().map_or(run.chunks.end, |top| top.end);
    Scanned { heap: found, free, end, has_top: run.top.is_some() }
}

/// The first chunk in `within` that starts a run of the main arena, of those that are `step` bytes apart.
pub(super) fn first_start(memory: Memory, within: &Run, step: u64) -> Option<u64> {
    let (chunks, target) = (Chunks::new(memory, within), memory.words.target);
    let mut at = within.chunks.start;
    while at < chunks.end {
        // Fresh memory is zeros, and malloc never writes the first word of a run.
        let is_first = memory.at(at, 0) == Some(0)
            && memory.at(at, 1).is_some_and(|it| it & PREVIOUS_IN_USE != 0);
        if is_first && chunks.size(at, memory.at(at, 1)?).is_some() && chunks.is_sound(at) {
            return Some(at);
        }
        at = at.checked_add(step)?;
        if at % LONG_SEARCH < step && at < chunks.end {
            at += target.past_zeros(at..chunks.end).saturating_sub(at) / step * step;
        }
    }
    within.top.as_ref().map(|top| top.start)
}

impl<'a> Chunks<'a> {
    fn new(memory: Memory<'a>, run: &'a Run) -> Self {
        let marks = if run.is_main { 0 } else { 2 * memory.header() + memory.alignment };
        let end = run.top.as_ref().map_or(run.chunks.end.saturating_sub(marks), |top| top.start);
        Self { memory, run, end }
    }

    /// The size in a chunk's header, if the header can be right.
    #[inline]
    fn size(&self, at: u64, head: u64) -> Option<u64> {
        let size = head & !FLAGS;
        let impossible = IS_MAPPED | if self.run.is_main { NOT_MAIN_ARENA } else { 0 };
        let room =
            self.run.top.as_ref().map_or(self.run.chunks.end, |top| top.start).checked_sub(at)?;
        let fits = size >= 4 * self.memory.word && size <= room;
        (fits && size & (self.memory.alignment - 1) == 0 && head & impossible == 0).then_some(size)
    }

    /// If a run of the main arena is closed here, by chunks that are only a header, the end of its last page.
    fn end_after_fenceposts(&self, at: u64) -> Option<u64> {
        let (memory, header) = (self.memory, self.memory.header());
        let is_fencepost =
            |at: u64| memory.at(at, 1).is_some_and(|it| it & !PREVIOUS_IN_USE == header);
        let end = at.checked_add(2 * header)?.checked_next_multiple_of(PAGE)?;
        let is_last = end - at <= 2 * header + memory.alignment && end <= self.run.chunks.end;
        (self.run.is_main && is_last && is_fencepost(at) && is_fencepost(at + header))
            .then_some(end)
    }

    /// Whether sound chunks follow each other from here, for a while or to the run's end.
    fn is_sound(&self, mut at: u64) -> bool {
        for _ in 0..PROOF {
            if at >= self.end {
                // A run of the main arena ends only with the top chunk or with fenceposts.
                return !self.run.is_main || self.run.top.is_some();
            }
            let Some(size) = self.memory.at(at, 1).and_then(|head| self.size(at, head)) else {
                return self.end_after_fenceposts(at).is_some();
            };
            at += size;
            let is_in_use = self.memory.at(at, 1).is_some_and(|head| head & PREVIOUS_IN_USE != 0);
            if !is_in_use && self.memory.at(at, 0) != Some(size) {
                return false;
            }
        }
        true
    }

    /// The next address after `damaged` at which there is a sound chunk, or no more of the dump.
    fn resume(&self, damaged: u64) -> u64 {
        let first = damaged.saturating_add(self.memory.alignment);
        let mut candidates = (first..self.end).step_by(self.memory.alignment as usize);
        let found = candidates.find(|&at| self.memory.at(at, 1).is_none() || self.is_sound(at));
        found.unwrap_or(self.end).max(first)
    }

    /// Reports the overwritten header of the chunk `at`, with the chunks before and after it.
    #[cold]
    fn report(
        &self,
        heap: &mut MallocHeap,
        at: u64,
        head: u64,
        before: Option<u64>,
        after: Option<u64>,
    ) {
        let block = |chunk: u64| Message::address(chunk + self.memory.header());
        let mut message = message!(
            "the malloc header of the block at {} is overwritten with {head:#x}",
            block(at)
        );
        if let Some(before) = before {
            let size = Message::own(at - before - self.memory.word);
            message.push(message!(
                "; the block before it is at {} ({} bytes)",
                block(before),
                size
            ));
        }
        if let Some(after) = after {
            message.push(message!("; the next sound one is at {}", block(after)));
        }
        heap.add_problem(at + self.memory.header(), message);
    }
}
