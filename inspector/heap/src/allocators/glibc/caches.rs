//! The freed blocks whose headers still say that they are in use: those in fast bins and in each
//! thread's cache.

use super::Memory;
use super::arenas::Arena;
use crate::allocators::blocks::{BLOCKS_PER_TASK, Block};
use crate::allocators::{Coverage, MallocHeap};
use crate::prefetch::prefetch;
use crate::word_set::ones;
use rayon::prelude::*;
use rookscope_memory::Window;
use rustc_hash::FxHashSet;

/// A thread's cache is itself a block: a count for each bin, and then the head of each bin's list.
#[derive(Clone, Copy)]
struct CacheLayout {
    bins: u64,
    count_size: u64,
    /// Whether a count is of the room that is left, and not of the blocks on the list.
    counts_room: bool,
}

/// From 2.26, from 2.30 and from 2.42. Each is larger than the one before.
const CACHE_LAYOUTS: [CacheLayout; 3] = [
    CacheLayout { bins: 64, count_size: 1, counts_room: false },
    CacheLayout { bins: 64, count_size: 2, counts_room: false },
    CacheLayout { bins: 76, count_size: 2, counts_room: true },
];
/// Each of the first bins has blocks of one size. Those after them have large blocks of several.
const SMALL_BINS: u64 = 64;
/// How far from its thread pointer a thread's copy of malloc's thread-locals is looked for.
const THREAD_LOCAL_REACH: u64 = 1 << 16;
/// How far apart the pointers to a thread's arena and to its cache can be.
const LIBC_THREAD_LOCALS: u64 = 256;
const LISTS_AT_ONCE: usize = 16;

struct Lists<'a> {
    memory: Memory<'a>,
    blocks: &'a [Block],
}

/// Blocks that are free, by their positions, and the addresses at which their lists are broken.
#[derive(Default)]
struct Freed {
    blocks: Vec<usize>,
    broken: Vec<u64>,
}

/// What a block would hold if it were a thread's cache.
struct Cache {
    freed: Freed,
    /// Whether the length of every list agrees with its count.
    counts_agree: bool,
    layout: CacheLayout,
}

/// Moves the cached blocks, and the caches themselves, out of `heap.blocks`, which must be sorted.
pub(super) fn remove_cached(memory: Memory, arenas: &[Arena], heap: &mut MallocHeap) {
    let mut blocks = std::mem::take(&mut heap.blocks);
    let lists = Lists { memory, blocks: &blocks };
    let mut is_free = vec![0u64; blocks.len().div_ceil(64)];
    let mut free = |freed: Freed, heap: &mut MallocHeap| {
        freed.blocks.into_iter().for_each(|index| is_free[index / 64] |= 1 << (index % 64));
        for address in freed.broken {
            heap.add_damage(address, "this freed block's link is overwritten, or it was freed twice; the rest of its list counts as in use");
        }
    };
    let bins = arenas.iter().flat_map(|arena| arena.fast_bins(memory));
    let heads: Vec<_> =
        bins.filter_map(|bin| Some((bin, memory.at(bin, 0).filter(|&it| it != 0)?))).collect();
    // In batches, since damaged lists may all share one long tail.
    for heads in heads.chunks(LISTS_AT_ONCE) {
        let follow = |&(bin, chunk): &(u64, u64)| match lists
            .position(chunk.wrapping_add(memory.header()))
        {
            Some(first) => lists.follow(first, memory.header(), usize::MAX),
            None => Freed { blocks: Vec::new(), broken: vec![bin] },
        };
        heads
            .par_iter()
            .with_max_len(1)
            .map(follow)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|it| free(it, heap));
    }
    let caches = lists.caches(arenas, heap);
    let own: FxHashSet<_> = caches.iter().map(|(index, _)| blocks[*index].start()).collect();
    for (index, mut cache) in caches {
        if !cache.counts_agree {
            let reason = "a thread's cache in glibc malloc disagrees with its own counts";
            heap.coverage.lower_to(Coverage::Disagrees(reason.into()));
        }
        cache.freed.blocks.push(index);
        free(cache.freed, heap);
    }
    let (mut kept, mut next) = (0, 0);
    let groups = (0..).step_by(64).zip(is_free);
    for index in groups.flat_map(|(first, bits)| ones(bits).map(move |bit| first + bit as usize)) {
        let block = blocks[index];
        if !own.contains(&block.start()) {
            heap.add_freed(block.start() - memory.word..block.end());
        }
        blocks.copy_within(next..index, kept);
        (kept, next) = (kept + index - next, index + 1);
    }
    blocks.drain(kept..next);
    heap.blocks = blocks;
}

impl Lists<'_> {
    fn position(&self, address: u64) -> Option<usize> {
        self.blocks.binary_search_by_key(&address, |block| block.start()).ok()
    }

    /// As [`Self::position`], but faster near an expected one. Blocks that are freed one after another
    /// mostly lie close together, and often at equal distances.
    fn position_near(&self, address: u64, near: usize) -> Option<usize> {
        for reach in [0, 3, 64] {
            let first = near.saturating_sub(reach).min(self.blocks.len() - 1);
            let around = &self.blocks[first..self.blocks.len().min(near + reach + 1)];
            if (around.first()?.start()..=around.last()?.start()).contains(&address) {
                return Some(first + around.binary_search_by_key(&address, |it| it.start()).ok()?);
            }
        }
        self.position(address)
    }

    /// The size of the blocks in a small bin of a cache.
    fn size_in(&self, bin: u64) -> u64 {
        3 * self.memory.word + bin * self.memory.alignment
    }

    /// Up to `most` blocks of the list that starts at `first`. Its links point `lead` bytes before blocks.
    fn follow(&self, first: usize, lead: u64, most: usize) -> Freed {
        let target = self.memory.words.target;
        let (window, arch) = (Window::new(target), target.arch());
        let mut freed = Freed::default();
        let (mut index, mut previous) = (first, first);
        // Remembering the entry at each power of two finds any cycle.
        let mut landmark = first;
        loop {
            let block = self.blocks[index];
            if freed.blocks.len().is_power_of_two() {
                landmark = index;
            }
            freed.blocks.push(index);
            // Each step would miss the cache twice. Objects freed in a loop show where later ones lie.
            if let [.., earlier, _, _] = freed.blocks[..] {
                let ahead =
                    |by: usize| self.blocks.get(((by + 1) * index).wrapping_sub(by * earlier));
                prefetch(ahead(8));
                prefetch(ahead(4).and_then(|it| window.bytes_at(it.start())?.first()));
            }
            let stored = window.pointer_at(block.start(), arch).unwrap_or(0);
            // From 2.32, a link is mixed with its own address.
            let links = [stored ^ (block.start() >> 12), stored];
            if links.contains(&0) {
                return freed;
            }
            let is_large = block.size() >= self.size_in(SMALL_BINS);
            let fits = |&other: &usize| is_large || self.blocks[other].size() == block.size();
            let targets = links.into_iter().map(|link| link.wrapping_add(lead));
            let expected = (2 * index).saturating_sub(previous);
            match targets.filter_map(|target| self.position_near(target, expected)).find(fits) {
                Some(next) if next != landmark && freed.blocks.len() < most => {
                    (previous, index) = (index, next)
                }
                _ => {
                    freed.broken.push(block.start());
                    return freed;
                }
            }
        }
    }

    /// The threads' caches, each with the position of its block.
    fn caches(&self, arenas: &[Arena], heap: &mut MallocHeap) -> Vec<(usize, Cache)> {
        let Memory { word, alignment, .. } = self.memory;
        // malloc hands out a whole free chunk if the rest would be too small to stand alone.
        let sizes = CACHE_LAYOUTS.map(|layout| {
            let least = (layout.bins * (layout.count_size + word) + word)
                .next_multiple_of(alignment)
                - word;
            least..least + 4 * word
        });
        let read = |index: usize| {
            let kind = sizes.iter().position(|it| it.contains(&self.blocks[index].size()))?;
            Some((index, self.read_cache(self.blocks[index], CACHE_LAYOUTS[kind])?))
        };
        // Lists that fit their counts prove a cache, also that of a thread that a fork left behind.
        let is_proven = |cache: &Cache| {
            !cache.freed.blocks.is_empty() && (cache.counts_agree || !cache.layout.counts_room)
        };
        let (least, most) = (sizes[0].start, sizes[sizes.len() - 1].end);
        let all =
            self.blocks.par_chunks(BLOCKS_PER_TASK).enumerate().flat_map_iter(|(task, blocks)| {
                let positions = (task * BLOCKS_PER_TASK..).zip(blocks);
                positions.filter(|it| (least..most).contains(&it.1.size())).map(|it| it.0)
            });
        let mut caches: Vec<_> = all.filter_map(read).filter(|it| is_proven(&it.1)).collect();
        let mut known: FxHashSet<_> = caches.iter().map(|it| it.0).collect();
        // An empty or damaged one is known by the pointer that its thread has to it.
        let addresses = arenas.iter().map(|arena| arena.address).collect();
        for pointer in self.memory.words.target.threads().iter().filter_map(|it| it.thread_pointer)
        {
            let candidates = self.beside_thread_arena(pointer, &addresses);
            if candidates.iter().any(|index| known.contains(index)) {
                continue;
            }
            if let Some((index, cache)) = candidates.iter().copied().find_map(read) {
                known.insert(index);
                caches.push((index, cache));
            } else if candidates.iter().any(|&index| self.holds_cached_blocks(index, &arenas[0])) {
                let reason = "a thread's cache in glibc malloc is damaged or of an unknown version, so freed blocks may count as in use";
                heap.coverage.lower_to(Coverage::Disagrees(reason.into()));
            }
        }
        caches
    }

    /// What a block holds, if it has the shape of a cache with this layout.
    fn read_cache(&self, block: Block, layout: CacheLayout) -> Option<Cache> {
        let heads = block.start() + layout.bins * layout.count_size;
        let mut cache = Cache { freed: Freed::default(), counts_agree: true, layout };
        let mut room = None;
        for bin in 0..layout.bins {
            let (at, size) = (block.start() + layout.count_size * bin, layout.count_size as usize);
            let (count, head) =
                (self.memory.words.target.read_uint(at, size).ok()?, self.memory.at(heads, bin)?);
            if !layout.counts_room && (count == 0) != (head == 0) {
                return None;
            }
            let mut length = 0;
            if head != 0 {
                let first = self.position(head)?;
                let size = self.blocks[first].size();
                (size == self.size_in(bin)
                    || bin >= SMALL_BINS && size >= self.size_in(SMALL_BINS))
                .then_some(())?;
                let mut list = self.follow(first, 0, usize::from(u16::MAX));
                length = list.blocks.len() as u64;
                cache.freed.blocks.append(&mut list.blocks);
                cache.freed.broken.append(&mut list.broken);
            }
            cache.counts_agree &= match layout.counts_room {
                true => *room.get_or_insert(count + length) == count + length,
                false => count == length,
            };
        }
        // A cache with no room at all is never made.
        (room != Some(0)).then_some(cache)
    }

    /// The positions of the blocks that a thread's pointers lead to, of those that lie near its
    /// pointer to its arena. malloc keeps that pointer and the one to the cache side by side.
    fn beside_thread_arena(&self, thread_pointer: u64, arenas: &FxHashSet<u64>) -> Vec<usize> {
        let around = |center: u64, reach: u64| {
            let distances = (0..reach).step_by(self.memory.word as usize);
            let addresses =
                distances.flat_map(move |it| [center.wrapping_sub(it), center.wrapping_add(it)]);
            addresses.filter_map(|at| Some((at, self.memory.at(at, 0)?)))
        };
        let slot =
            around(thread_pointer, THREAD_LOCAL_REACH).find(|(_, value)| arenas.contains(value));
        let near = slot.into_iter().flat_map(|(slot, _)| around(slot, LIBC_THREAD_LOCALS));
        near.filter_map(|(_, value)| self.position(value)).collect()
    }

    /// Whether a block points to one that malloc has marked as cached. The mark is its second word:
    /// the address of the cache or, from 2.34, a random key that is among the C library's data.
    fn holds_cached_blocks(&self, index: usize, main: &Arena) -> bool {
        const MAX_WORDS: u64 = 1024;
        const KEY_REACH: u64 = 1 << 16;
        let (memory, block) = (self.memory, self.blocks[index]);
        let is_key = |mark: u64| {
            let mut data = (0..KEY_REACH / memory.word).map(|at| memory.at(main.address, at));
            mark >> 48 != 0
                && (16..=48).contains(&mark.count_ones())
                && data.any(|it| it == Some(mark))
        };
        let words = (0..MAX_WORDS.min(block.size() / memory.word))
            .filter_map(|at| memory.at(block.start(), at));
        let mut marks =
            words.filter(|&it| self.position(it).is_some()).filter_map(|it| memory.at(it, 1));
        block.size() >= SMALL_BINS * memory.word
            && marks.any(|mark| mark == block.start() || is_key(mark))
    }
}
