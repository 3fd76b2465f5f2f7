//! Finds the pointers that lie off a word's boundary, and passes over most memory with a few vector
//! instructions.

use super::guess::is_usual;
use crate::allocators::blocks::{BLOCKS_PER_TASK, Block, Blocks};
use crate::searched::{are_zeros, for_each_run};
use rookscope_memory::{Arch, Target};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// How many bytes [`Sought::may_hold_pointer`] judges at once.
const CHUNK: usize = 64;
/// Blocks with less than this between them are read as one range.
const SMALL_GAP: u64 = 256;
const MAX_RULED_OUT: u64 = 64 << 20;

/// What is known of the blocks to which pointers are sought, to rule most bytes out.
#[derive(Clone)]
pub(super) struct Sought {
    pub(super) span: Range<u64>,
    /// Every value of bits 40 to 47 of their addresses, if those are few and none is zero.
    high_bytes: Option<[u8; 4]>,
}

impl Sought {
    /// None if there are no `extents`. They must be in order.
    pub(super) fn new(extents: impl Iterator<Item = Range<u64>>, arch: Arch) -> Option<Self> {
        let (mut span, mut high) = (None::<Range<u64>>, Vec::new());
        for extent in extents {
            span.get_or_insert(extent.start..0).end = extent.end.saturating_add(1);
            for byte in [extent.start >> 40, extent.end >> 40] {
                high.extend(Some(byte).filter(|byte| high.len() < 5 && high.last() != Some(byte)));
            }
        }
        let are_few =
            is_usual(arch) && high.len() <= 4 && high.iter().all(|byte| (1..=0xff).contains(byte));
        let span = span?;
        let high_bytes = are_few.then(|| std::array::from_fn(|at| high[at % high.len()] as u8));
        Some(Self { span, high_bytes })
    }

    /// Whether a pointer with one of these high bytes can start off a word's boundary in the first
    /// [`CHUNK`] of these bytes, which start on one. It has no branches, so that it is vectorised.
    #[inline]
    fn may_hold_pointer(bytes: &[u8; CHUNK + 7], [a, b, c, d]: [u8; 4]) -> bool {
        const IS_UNALIGNED: [bool; CHUNK] = {
            let (mut all, mut at) = ([true; CHUNK], 0);
            while at < CHUNK {
                all[at] = false;
                at += 8;
            }
            all
        };
        let (mut any, mut at) = (false, 0);
        while at < CHUNK {
            let high = bytes[at + 5];
            let is_high = (high == a) | (high == b) | (high == c) | (high == d);
            any |= is_high & (bytes[at + 6] | bytes[at + 7] == 0) & IS_UNALIGNED[at];
            at += 1;
        }
        any
    }

    /// Calls `each` with the address and value of whatever lies in `range` off a word's boundary, and
    /// may point to one of the blocks.
    pub(super) fn for_each_unaligned(
        &self,
        target: &dyn Target,
        range: Range<u64>,
        mut each: impl FnMut(u64, u64),
    ) {
        let arch = target.arch();
        let word = usize::from(arch.pointer_size);
        let mut consider = |at: u64, value: u64| {
            let is_inside = at >= range.start && at.saturating_add(word as u64) <= range.end;
            if is_inside && self.span.contains(&value) {
                each(at, value);
            }
        };
        for_each_run(target, range.start & !(word as u64 - 1)..range.end, |start, run| {
            for chunk in (0..run.len()).step_by(CHUNK) {
                if let Some(bytes) = run[chunk..].first_chunk()
                    && (are_zeros(bytes)
                        || self.high_bytes.is_some_and(|it| !Self::may_hold_pointer(bytes, it)))
                {
                    continue;
                }
                for offset in
                    (chunk..run.len().min(chunk + CHUNK)).filter(|at| at & (word - 1) != 0)
                {
                    let at = start + offset as u64;
                    match run.get(offset..offset + word) {
                        Some(bytes) => consider(at, arch.uint(bytes)),
                        None if range.end - at < word as u64 => break,
                        // In a live process, reading on after zeros would touch a whole reservation.
                        None if run[offset..].iter().all(|&byte| byte == 0) => break,
                        None => consider(at, target.read_pointer(at).unwrap_or(0)),
                    }
                }
            }
        });
    }
}

/// The memory of these blocks, in few ranges.
pub(super) fn extents(blocks: &[Block]) -> impl Iterator<Item = Range<u64>> {
    let near = blocks.chunk_by(|a, b| b.start().wrapping_sub(a.end()) < SMALL_GAP);
    near.map(|near| near[0].payload()..near[near.len() - 1].end())
}

/// Goes through the blocks until it is told to stop, and says for each [`BLOCKS_PER_TASK`] of them
/// whether they hold no unaligned pointer to any block. It is work for a core that would be idle.
pub(super) fn rule_out(target: &dyn Target, blocks: &Blocks, stop: &AtomicBool) -> Vec<bool> {
    let sought = Sought::new(blocks.clusters(), target.arch()).filter(|it| it.high_bytes.is_some());
    let Some(sought) = sought else { return Vec::new() };
    let has_none = |part: &[Block]| {
        extents(part).all(|extent| {
            // One block may be gigabytes long, which would keep the traversal waiting.
            if extent.end - extent.start > MAX_RULED_OUT {
                return false;
            }
            let mut has_none = true;
            sought
                .for_each_unaligned(target, extent, |_, to| has_none &= blocks.find(to).is_none());
            has_none && !stop.load(Relaxed)
        })
    };
    blocks.chunks(BLOCKS_PER_TASK).take_while(|_| !stop.load(Relaxed)).map(has_none).collect()
}

#[cfg(test)]
mod tests {
    use super::rule_out;
    use crate::testing::Sample;

    #[test]
    fn only_blocks_without_an_unaligned_pointer_are_ruled_out() {
        for (offset, has_none) in [(8, true), (9, false)] {
            let mut sample = Sample::default();
            let [holder, held] = [40; 2].map(|size| sample.malloc(size));
            sample.program.memory.write_word(holder + offset, held);
            let heap = sample.analyse("");
            let (target, blocks) = (&**heap.inspector.target(), &heap.inventory.blocks);
            assert_eq!(rule_out(target, blocks, &false.into()), [has_none]);
        }
    }
}
