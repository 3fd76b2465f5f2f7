//! Finds glibc's arenas and their heaps.
//!
//! An arena is its fast bins, `top`, `last_remainder`, 127 bins of two words, a 16-byte bitmap and
//! five words, of which the first links all arenas in a ring. The last bin is never used, so both
//! its words always point two words before it. That gives the rest away in any version.

use super::{ALIGNMENT, PAGE, Words};
use crate::allocators::MallocHeap;
use std::ops::Range;

const BIN_WORDS: u64 = 254;
const MAX_ARENAS: usize = 1 << 14;

pub(super) struct Arena {
    pub(super) address: u64,
    /// Where the bins start.
    bins: u64,
    is_main: bool,
}

/// A run of chunks.
pub(super) struct ArenaHeap {
    pub(super) chunks: Range<u64>,
    /// The arena's last, free chunk, if it is in this heap.
    pub(super) top: Option<u64>,
    pub(super) is_main: bool,
}

/// The main arena, then the others. `None` if malloc is not glibc's, or was never called.
pub(super) fn find(words: Words) -> Option<Vec<Arena>> {
    let target = words.target;
    let holds_libc = |module: &&rookscope_memory::Module| {
        module.name().starts_with("libc.so") || module.name().starts_with("libc-")
    };
    let modules = target.modules();
    // A static program has its own copy.
    modules
        .iter()
        .filter(holds_libc)
        .chain(modules.iter().filter(|module| module.is_main))
        .find_map(|module| {
            let data = target
                .regions()
                .iter()
                .filter(|it| it.permissions.write && module.contains(it.range.start));
            // The arena has an initial value, so it comes before any large zero-filled data.
            let addresses = data
                .flat_map(|region| region.range.clone().step_by(words.word as usize))
                .take(1 << 22);
            addresses.into_iter().find_map(|address| ring(words, address))
        })
}

fn ring(words: Words, last_bin: u64) -> Option<Vec<Arena>> {
    let empty = last_bin.checked_sub(2 * words.word)?;
    if words.at(last_bin, 0)? != empty || words.at(last_bin, 1)? != empty {
        return None;
    }
    let bins = last_bin.checked_sub((BIN_WORDS - 2) * words.word)?;
    let before_bins = |address: u64| (16..=128).contains(&bins.wrapping_sub(address));
    let next = words.at(last_bin + 16, 2)?;
    // Other arenas are read with the main one's offsets, which only the ring's end reveals.
    let offsets = (16..=128).step_by(words.word as usize);
    offsets.into_iter().filter(|&offset| !before_bins(next) || bins - next == offset).find_map(
        |offset| {
            let mut arenas =
                vec![Arena { address: bins.checked_sub(offset)?, bins, is_main: true }];
            let mut address = next;
            while address != arenas[0].address && arenas.len() < MAX_ARENAS {
                let arena = Arena { address, bins: address.checked_add(offset)?, is_main: false };
                words
                    .at(arena.bins, BIN_WORDS - 1)
                    .filter(|&link| link == arena.bins + (BIN_WORDS - 4) * words.word)?;
                address = words.at(arena.tail(words), 0)?;
                arenas.push(arena);
            }
            let has_memory = words.at(arenas[0].tail(words), 3)? > 0 || arenas.len() > 1;
            (address == arenas[0].address && has_memory).then_some(arenas)
        },
    )
}

impl Arena {
    /// Where `next`, `next_free`, `attached_threads`, `system_mem` and `max_system_mem` are.
    fn tail(&self, words: Words) -> u64 {
        self.bins + BIN_WORDS * words.word + 16
    }

    /// The addresses of the fast bins' heads, which follow three `int`s.
    pub(super) fn fast_bins(&self, words: Words) -> impl Iterator<Item = u64> + use<> {
        (self.address + 12u64.next_multiple_of(words.word)..self.bins - 2 * words.word)
            .step_by(words.word as usize)
    }

    /// Also records the arena's managed in `malloc`, and what cannot be walked.
    pub(super) fn heaps(&self, words: Words, malloc: &mut MallocHeap) -> Vec<ArenaHeap> {
        let end = self.tail(words) + 5 * words.word;
        let stated = words.at(self.bins - 2 * words.word, 0).unwrap_or(0);
        let size = words.at(self.tail(words), 3).unwrap_or(0);
        // The walk counts on whole steps from each chunk to the top one.
        let top = words.chunk_from(stated.saturating_sub(ALIGNMENT - 1));
        if top != stated && size > 0 {
            malloc.add_overwritten(self.address, "this arena's pointer to its top chunk", stated);
        }
        let heaps = if self.is_main {
            malloc.managed.push(self.address..end);
            main_heap(words, top, size)
                .inspect(|heap| malloc.managed.push(heap.chunks.clone()))
                .into_iter()
                .collect()
        } else {
            self.mapped_heaps(words, top, end, malloc)
        };
        let found: u64 =
            heaps.iter().map(|heap: &ArenaHeap| heap.chunks.end - heap.chunks.start + PAGE).sum();
        if found < size {
            let missing = crate::human_bytes((size - found).min(i64::MAX as u64) as i64);
            malloc.coverage.lower_to(crate::Coverage::Missing(format!(
                "{missing} of malloc's arena at {:#x} could not be found",
                self.address
            )));
        }
        heaps
    }

    /// Each is aligned to its largest size, and starts with its arena, the previous heap and its size.
    fn mapped_heaps(
        &self,
        words: Words,
        top: u64,
        arena_end: u64,
        malloc: &mut MallocHeap,
    ) -> Vec<ArenaHeap> {
        let largest: u64 = if words.word == 8 { 64 << 20 } else { 1 << 20 };
        let first = self.address & !(PAGE - 1);
        let mut starts =
            (20..=32).map(|bits| top >> bits << bits).chain([top & !(largest - 1)]).rev();
        let mut next = starts.find(|&start| {
            words.at(start, 0) == Some(self.address) && words.at(start, 2) > Some(top - start)
        });
        let mut heaps = Vec::new();
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(start) = next.filter(|&start| start != 0) {
            let size = words.at(start, 2).filter(|size| (PAGE..=1 << 32).contains(size));
            let (Some(size), true) =
                (size, words.at(start, 0) == Some(self.address) && seen.insert(start))
            else {
                malloc.add_damage(start, "the header of one of malloc's heaps is overwritten");
                break;
            };
            let chunks = words.chunk_from(if start == first {
                arena_end
            } else {
                start + (self.address - first)
            });
            let end = start.saturating_add(size);
            // A heap that shrank keeps its old pages, with stale pointers in them.
            malloc.managed.push(start..end.max(start.saturating_add(largest)));
            heaps.push(ArenaHeap {
                chunks: chunks.min(end)..end,
                top: heaps.is_empty().then_some(top),
                is_main: false,
            });
            next = words.at(start, 1);
        }
        heaps
    }
}

/// The `size` bytes that end with the top chunk, as far as they are one stretch of memory.
fn main_heap(words: Words, top: u64, size: u64) -> Option<ArenaHeap> {
    let target = words.target;
    let region = target.region_at(top).filter(|_| size > 0)?;
    let stated = words.at(top, 1).and_then(|head| top.checked_add(head & !7));
    // An overflow into the top chunk is the commonest damage of all.
    let believable = |end: &u64| {
        *end > top
            && end.is_multiple_of(PAGE)
            && end - top <= size
            && target.region_at(end - 1).is_some()
    };
    let end = stated.filter(believable).unwrap_or(region.range.end);
    let wanted = end.saturating_sub(size);
    let mut start = region.range.start;
    while start > wanted
        && let Some(before) = target.region_at(start - 1).filter(|it| it.permissions.write)
    {
        start = before.range.start;
    }
    Some(ArenaHeap {
        chunks: words.chunk_from(start.max(wanted)).min(top)..end,
        top: Some(top),
        is_main: true,
    })
}
