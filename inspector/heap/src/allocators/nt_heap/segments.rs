//! The chunks of one segment.
//!
//! Each header has its chunk's size, a checksum, and the size of the chunk before it. A run of
//! committed pages ends with a chunk that describes the uncommitted ones after it.

use super::debug_runtime::{self, Contents};
use super::{Header, SEGMENT_SIGNATURE, Scan};
use crate::allocators::blocks::Block;

const PAGE: u64 = 4096;
/// A chunk's flags.
const BUSY: u8 = 1;
const FILLED: u8 = 4;
const INTERNAL: u8 = 8;
/// Values of the count of unused bytes that mark a chunk of the heap's own.
const BOOKKEEPING: u8 = 1;
const BEFORE_UNCOMMITTED: u8 = 3;
/// A count of unused bytes from here on does not fit in the header, and is in the word before
/// the next one's 8 bytes.
const MANY_UNUSED: u8 = 0x3f;
const TAIL_FILLER: u64 = 0xabab_abab_abab_abab;
/// What a chunk has among its first words if the front end has cut it into blocks.
const FRONT_END_SIGNATURE: u64 = 0xf0e0_d0c0;

struct Chunk {
    address: u64,
    end: u64,
    flags: u8,
    /// Its size less what the program asked for.
    unused: u8,
}

impl Scan<'_> {
    /// Lists a segment's blocks. Gives whether it could be read to its end.
    pub(super) fn read_segment(&mut self, heap: &mut Header, start: u64) -> bool {
        let is_segment = self.signature(start) == Some(SEGMENT_SIGNATURE)
            && self.word(start, self.layout.segment_owner) == Some(heap.address);
        let is_end = |&end: &u64| is_segment && start < end && end < 1 << 57;
        let Some(end) = self.word(start, self.layout.segment_end).filter(is_end) else {
            let message = "the header of this segment of the Windows heap is overwritten".into();
            self.add_unreadable_or_broken(start, start, message);
            return false;
        };
        let (mut at, mut previous, mut uncommitted) = (start, None::<u64>, 0);
        while at < end {
            if !self.take_step() {
                return false;
            }
            let chunk = self.chunk(heap, at, previous).filter(|chunk| chunk.end <= end);
            let gap = chunk.as_ref().and_then(|chunk| self.uncommitted_after(chunk, end));
            let (Some(chunk), Some(gap)) = (chunk, gap) else {
                let before =
                    previous.map(|it| format!(". The one before it is at {:#x}", it + self.unit()));
                let message = format!(
                    "the Windows heap's header of this block is overwritten, which hides the later \
                     blocks of its segment{}",
                    before.unwrap_or_default()
                );
                self.add_unreadable_or_broken(at, at + self.unit(), message);
                return false;
            };
            if self.add_chunk(heap, &chunk, at == start) {
                match self.heap.managed.last_mut() {
                    Some(last) if last.end == at => last.end = chunk.end,
                    _ => self.heap.managed.push(at..chunk.end),
                }
            } else {
                self.front_end_bytes += chunk.end - at;
            }
            (previous, uncommitted) = ((gap == 0).then_some(at), uncommitted + gap);
            at = chunk.end + gap;
        }
        let counted = self.u32(start, self.layout.uncommitted_pages);
        self.heap.check_counter("uncommitted pages", uncommitted / PAGE, counted);
        true
    }

    /// The chunk at `address`, if its header is sound and agrees with the chunk before it.
    fn chunk(&self, heap: &Header, address: u64, previous: Option<u64>) -> Option<Chunk> {
        // With 64-bit pointers, the first half of a header belongs to the block before it.
        let stored = self.words.target.read_uint(address + self.unit() - 8, 8).ok()?;
        let [low, high, flags, checksum, before @ .., _, unused] =
            (stored ^ heap.key).to_le_bytes();
        let size = u64::from(u16::from_le_bytes([low, high])) * self.unit();
        let before = u64::from(u16::from_le_bytes(before)) * self.unit();
        let is_sound = size > 0
            && low ^ high ^ flags == checksum
            && previous.is_none_or(|previous| address - previous == before);
        is_sound.then_some(Chunk { address, end: address + size, flags, unused })
    }

    /// How many uncommitted bytes follow a chunk, or `None` if what it says of them makes no sense.
    fn uncommitted_after(&self, chunk: &Chunk, end: u64) -> Option<u64> {
        if chunk.flags & BUSY == 0 || chunk.unused != BEFORE_UNCOMMITTED || chunk.end == end {
            return Some(0);
        }
        // After the header come two pairs of links, an address and a size.
        self.words.at(chunk.address, 6).filter(|&address| address == chunk.end)?;
        self.words.at(chunk.address, 7).filter(|&size| size <= end - chunk.end)
    }

    /// Records what a chunk is. Gives `false` if it holds blocks that are not listed.
    fn add_chunk(&mut self, heap: &mut Header, chunk: &Chunk, is_first: bool) -> bool {
        let payload = chunk.address + self.unit();
        if chunk.flags & BUSY == 0 {
            heap.free_links.insert(payload);
            heap.free_bytes += chunk.end - chunk.address;
            self.heap.add_freed(payload..chunk.end);
            return true;
        }
        if is_first || chunk.unused == BEFORE_UNCOMMITTED {
            return true;
        }
        if self.u32(payload, 2 * self.words.word + 4) == Some(FRONT_END_SIGNATURE) {
            return false;
        }
        if chunk.flags & INTERNAL != 0 || chunk.unused == BOOKKEEPING {
            // A table that the heap's header points to holds no blocks.
            let words = self.layout.free_list..self.layout.pointers_end;
            let mut pointers = words.step_by(self.words.word as usize);
            return chunk.unused == BOOKKEEPING
                && chunk.end - payload <= 2 * PAGE
                && pointers.any(|offset| self.word(heap.address, offset) == Some(payload));
        }
        self.add_block(heap, chunk, payload);
        true
    }

    fn add_block(&mut self, heap: &Header, chunk: &Chunk, payload: u64) {
        let unused = match chunk.unused {
            MANY_UNUSED => self.words.at(chunk.end + self.unit() - 8 - self.words.word, 0),
            unused => Some(u64::from(unused)).filter(|_| unused < MANY_UNUSED),
        };
        let size =
            unused.filter(|&it| it >= 8).and_then(|it| (chunk.end - chunk.address).checked_sub(it));
        let Some(size) = size else {
            // Windows's own debugging tools write other marks there.
            let message = "the Windows heap's record of this block's size is overwritten, or of an unknown form";
            self.heap.add_broken(payload, message);
            return self.heap.blocks.push(Block::untagged(payload, chunk.end - payload));
        };
        let target = self.words.target;
        let has_tail = heap.checks_tails && chunk.flags & FILLED != 0;
        let is_overrun =
            has_tail && target.read_uint(payload + size, 8).is_ok_and(|it| it != TAIL_FILLER);
        let (block, is_overrun) = match debug_runtime::contents(self.words, payload, size) {
            None => (payload..payload + size, is_overrun),
            Some(Contents { data, is_freed: true, .. }) => return self.heap.add_freed(data),
            Some(contents) => (contents.data, is_overrun || contents.is_overrun),
        };
        if is_overrun {
            self.heap.add_damage(block.start, "the marks after this block are overwritten");
        }
        self.heap.blocks.push(Block::untagged(block.start, block.end - block.start));
    }
}
