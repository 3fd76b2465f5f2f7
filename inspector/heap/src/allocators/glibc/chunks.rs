//! Walks the chunks of one heap, and finds its way again after a header that was overwritten.

use super::arenas::ArenaHeap;
use super::{ALIGNMENT, IS_MAPPED, NOT_MAIN_ARENA, PREVIOUS_IN_USE, Words};
use crate::allocators::blocks::Block;
use crate::allocators::{MAX_PROBLEMS, MallocHeap};
use crate::problem::{Problem, ProblemKind};
use rookscope_memory::Window;
use rookscope_values::{Message, message};

/// How many sound chunks in a row show that the walk is back on its way.
const PROOF: usize = 6;
const MAX_RESERVED: u64 = 1 << 21;

struct Chunks<'a> {
    words: Words<'a>,
    heap: &'a ArenaHeap,
    /// Where the chunks end: at the top chunk, or at the fence posts of a heap that is full.
    end: u64,
}

pub(super) fn walk(words: Words, heap: &ArenaHeap) -> MallocHeap {
    let word = words.word;
    let end = heap.top.unwrap_or(heap.chunks.end.saturating_sub(4 * word + ALIGNMENT));
    let chunks = Chunks { words, heap, end };
    let mut found = MallocHeap::default();
    let mut at = heap.chunks.start;
    let mut before: Option<u64> = None;
    let (window, arch) = (Window::new(words.target), words.target.arch());
    let read = |chunk: u64, index: u64| window.pointer_at(chunk.checked_add(index * word)?, arch);
    // One large reservation goes back to the system when it is freed; a vector that grew may not.
    let dumped = window.bytes_at(at).map_or(0, |run| run.len() as u64).min(end.saturating_sub(at));
    found.blocks.reserve((dumped / (4 * word)).min(MAX_RESERVED) as usize);
    let mut head = read(at, 1);
    while at < end {
        let Some(own) = head else {
            let missing = crate::human_bytes((end - at) as i64);
            found.coverage = crate::Coverage::Missing(format!(
                "{missing} of malloc's heap, from {at:#x}, is not in the dump"
            ));
            return found;
        };
        let Some(size) = chunks.size(at, own) else {
            let next = chunks.resume(at);
            // Two smallest chunks fence off memory that something else took with `sbrk`.
            if own & !7 != 2 * word && found.problems.len() < MAX_PROBLEMS {
                let after = (next < end).then_some(next);
                found.problems.push(chunks.overwritten(at, own, before, after));
            }
            // Whatever lies between may be in use, and may hold the only pointer to other blocks.
            found.blocks.push(Block::untagged(at + 2 * word, next - at - word));
            (before, at, head) = (Some(at), next, words.at(next, 1));
            continue;
        };
        head = read(at + size, 1);
        let is_free = head.is_some_and(|next| next & PREVIOUS_IN_USE == 0)
            && read(at + size, 0) == Some(size);
        if is_free {
            found.add_freed(at..at + size);
        } else {
            found.blocks.push(Block::untagged(at + 2 * word, size - word));
            if let Some(next) = head.filter(|&next| {
                next & PREVIOUS_IN_USE == 0 && chunks.size(at + size, next).is_some()
            }) && found.problems.len() < MAX_PROBLEMS
            {
                found.problems.push(chunks.overwritten(at + size, next, Some(at), None));
            }
        }
        (before, at) = (Some(at), at + size);
    }
    if let Some(top) = heap.top {
        let size = heap.chunks.end - top;
        found.add_freed(top..top + size);
        if let Some(head) = words.at(top, 1).filter(|head| (head & !7).abs_diff(size) >= ALIGNMENT)
        {
            found.problems.push(chunks.overwritten(top, head, before, None));
        }
    }
    found
}

impl Chunks<'_> {
    /// The size in a chunk's header, if the header can be right.
    fn size(&self, at: u64, head: u64) -> Option<u64> {
        let size = head & !7;
        let impossible = IS_MAPPED | if self.heap.is_main { NOT_MAIN_ARENA } else { 0 };
        let room = self.heap.top.unwrap_or(self.heap.chunks.end).checked_sub(at)?;
        let fits = size >= 4 * self.words.word && size <= room;
        (fits && size.is_multiple_of(ALIGNMENT) && head & impossible == 0).then_some(size)
    }

    /// The next address after `damaged` from which chunks follow each other soundly.
    fn resume(&self, damaged: u64) -> u64 {
        let is_sound = |mut at: u64| {
            (0..PROOF).all(|_| {
                let size = || self.size(at, self.words.at(at, 1)?);
                let agrees = |size: &u64| {
                    let next = at + size;
                    self.words.at(next, 1).is_some_and(|head| head & PREVIOUS_IN_USE != 0)
                        || self.words.at(next, 0) == Some(*size)
                };
                at >= self.end || size().filter(agrees).map(|size| at += size).is_some()
            })
        };
        let mut candidates = (damaged + ALIGNMENT..self.end).step_by(ALIGNMENT as usize);
        candidates
            .find(|&at| self.words.at(at, 1).is_none() || is_sound(at))
            .unwrap_or(self.end)
            .max(damaged + ALIGNMENT)
    }

    fn overwritten(&self, at: u64, head: u64, before: Option<u64>, after: Option<u64>) -> Problem {
        let block = |chunk: u64| chunk + 2 * self.words.word;
        let mut message = message!(
            "the malloc header of the block at {} is overwritten with {head:#x}",
            Message::address(block(at))
        );
        if let Some(before) = before {
            let (address, size) = (block(before), at - before - self.words.word);
            message.push(Message::own(format!(
                "; the block before it is at {address:#x} ({size} bytes)"
            )));
        }
        if let Some(after) = after {
            message.push(message!("; the next sound one is at {}", Message::address(block(after))));
        }
        Problem::at(ProblemKind::DamagedMalloc, block(at), message)
    }
}
