//! The blocks of a heap in order of address, and the block that holds an address.

use crate::Usage;
use rayon::prelude::*;

/// A position in [`Blocks`]. In the ownership graph, roots follow the blocks.
pub(crate) type Node = u32;

/// A number from [`Tags`](super::tags::Tags). 0 is for blocks that no layout describes.
pub(crate) type Tag = u16;

/// Work on all blocks is shared among threads in parts of this many.
pub(crate) const BLOCKS_PER_TASK: usize = 1 << 14;

/// One block, in 18 bytes.
#[derive(Clone, Copy)]
#[repr(C, packed(2))]
pub(crate) struct Block {
    start: u64,
    /// The payload's size in the high bits, and in the low ones the distance from `start` to the payload.
    extent: u64,
    tag: Tag,
}

impl Block {
    const LEAD_BITS: u32 = 22;

    /// The payload is what the program was given. Any pointer from `start` on counts as one to this
    /// block, so `start` is that of the malloc block around it if there is one, or else the payload.
    pub(crate) fn new(start: u64, payload: u64, size: u64, tag: Tag) -> Self {
        let lead = payload.saturating_sub(start).min((1 << Self::LEAD_BITS) - 1);
        let size = size.min(u64::MAX >> Self::LEAD_BITS).min(u64::MAX - payload);
        Self { start: payload - lead, extent: size << Self::LEAD_BITS | lead, tag }
    }

    pub(crate) fn untagged(address: u64, size: u64) -> Self {
        Self::new(address, address, size, 0)
    }

    pub(crate) fn start(self) -> u64 {
        self.start
    }

    pub(crate) fn payload(self) -> u64 {
        self.start + (self.extent & ((1 << Self::LEAD_BITS) - 1))
    }

    pub(crate) fn size(self) -> u64 {
        self.extent >> Self::LEAD_BITS
    }

    pub(crate) fn end(self) -> u64 {
        self.payload() + self.size()
    }

    pub(crate) fn tag(self) -> Tag {
        self.tag
    }

    /// Whether a pointer with this value keeps the block alive. An empty block holds its own address.
    pub(crate) fn holds(self, address: u64) -> bool {
        address >= self.start && address < self.payload().saturating_add(self.size().max(1))
    }
}

/// A list with an entry for each block. Most of the time goes to the first touch of each page, which
/// threads can share.
pub(crate) fn filled<T: Copy + Send + Sync>(entry: T, blocks: usize) -> Vec<T> {
    (0..blocks).into_par_iter().with_min_len(BLOCKS_PER_TASK).map(|_| entry).collect()
}

pub(crate) fn total(blocks: &[Block]) -> Usage {
    let sum = |blocks: &[Block]| blocks.iter().map(|it| Usage::block(it.size())).sum::<Usage>();
    blocks.par_chunks(BLOCKS_PER_TASK).map(sum).sum()
}

/// Adds a few blocks to many that are sorted by address, and keeps that order.
pub(crate) fn insert_sorted(blocks: &mut Vec<Block>, mut few: Vec<Block>) {
    sort(&mut few);
    let mut end = blocks.len();
    blocks.extend(&few);
    for (before, &block) in few.iter().enumerate().rev() {
        let at = blocks[..end].partition_point(|it| it.start() < block.start());
        blocks.copy_within(at..end, at + before + 1);
        (blocks[at + before], end) = (block, at);
    }
}

/// Sorts by address, with a block before those inside it. The blocks come in a few sorted runs,
/// which a stable sort merges.
pub(crate) fn sort(blocks: &mut [Block]) {
    // Most often they are in order already, which all cores can check.
    if blocks
        .par_windows(2)
        .with_min_len(BLOCKS_PER_TASK)
        .all(|pair| pair[0].start() < pair[1].start())
    {
        return;
    }
    let ties = |block: &Block| (std::cmp::Reverse(block.end()), block.tag());
    blocks.sort_by(|a, b| a.start().cmp(&b.start()).then_with(|| ties(a).cmp(&ties(b))));
}

/// Blocks that lie close together, with a table from an address's high bits to its block.
struct Cluster {
    start: u64,
    end: u64,
    shift: u32,
    /// For each step of `1 << shift` bytes, and one more, the first block that starts in or after it.
    first: Vec<Node>,
}

impl Cluster {
    /// A block that starts this far after the one before it starts a new cluster.
    const GAP: u64 = 1 << 24;

    /// How many of these blocks are in the cluster of the first.
    fn length(blocks: &[Block]) -> usize {
        let mut length = 1;
        loop {
            let last = blocks[length - 1].start();
            match blocks[length..].partition_point(|block| block.start() - last < Self::GAP) {
                0 => return length,
                near => length += near,
            }
        }
    }

    /// `offset` is the position of the first of these blocks among all.
    fn new(blocks: &[Block], offset: Node) -> Self {
        let (start, last) = (blocks[0].start(), blocks[blocks.len() - 1]);
        let span = last.start() - start;
        let shift = (2 * span / blocks.len() as u64).max(1).ilog2() + 1;
        let step_of = |block: &Block| ((block.start() - start) >> shift) as usize;
        let mut first = vec![0; (span >> shift) as usize + 2];
        first.par_chunks_mut(BLOCKS_PER_TASK).enumerate().for_each(|(task, first)| {
            let steps = task * BLOCKS_PER_TASK..;
            let mut at = blocks.partition_point(|block| step_of(block) < steps.start);
            for (first, step) in first.iter_mut().zip(steps) {
                at += blocks[at..].iter().take_while(|block| step_of(block) < step).count();
                *first = offset + at as Node;
            }
        });
        Self { start, end: last.end(), shift, first }
    }
}

/// Blocks that do not overlap, in order of address.
#[derive(Default)]
pub(crate) struct Blocks {
    all: Vec<Block>,
    clusters: Vec<Cluster>,
}

impl Blocks {
    /// A block that holds another is an arena. Arenas are left out, and their ranges are returned.
    pub(crate) fn new(mut all: Vec<Block>) -> (Self, Vec<std::ops::Range<u64>>) {
        let mut arenas = Vec::new();
        let are_apart =
            |pair: &[Block]| pair[0].start() < pair[1].start() && !pair[0].holds(pair[1].start());
        if !all.par_windows(2).with_min_len(BLOCKS_PER_TASK).all(are_apart) {
            sort(&mut all);
            all.dedup_by(|inner, outer| {
                let nested = outer.holds(inner.start());
                if nested {
                    arenas.push(outer.start()..outer.end());
                    *outer = *inner;
                }
                nested
            });
        }
        all.truncate(1 << 31);
        all.shrink_to_fit();
        let (mut clusters, mut offset) = (Vec::new(), 0);
        while offset < all.len() {
            let length = Cluster::length(&all[offset..]);
            clusters.push(Cluster::new(&all[offset..][..length], offset as Node));
            offset += length;
        }
        (Self { all, clusters }, arenas)
    }

    pub(crate) fn into_vec(self) -> Vec<Block> {
        self.all
    }

    /// The extents of the groups of blocks that lie close together, in order.
    pub(crate) fn clusters(&self) -> impl Iterator<Item = std::ops::Range<u64>> {
        self.clusters.iter().map(|cluster| cluster.start..cluster.end)
    }

    /// The positions for which `is_wanted` holds, found on all cores.
    pub(crate) fn matching(&self, is_wanted: impl Fn(Node) -> bool + Sync) -> Vec<Node> {
        let firsts = (0..self.len()).into_par_iter().step_by(BLOCKS_PER_TASK);
        let in_task = |first: usize| {
            let positions = first as Node..self.len().min(first + BLOCKS_PER_TASK) as Node;
            positions.filter(|&at| is_wanted(at)).collect::<Vec<_>>()
        };
        firsts.flat_map_iter(in_task).collect()
    }

    /// No block holds an address outside this.
    #[inline]
    pub(crate) fn span(&self) -> std::ops::RangeInclusive<u64> {
        let ends = self.clusters.first().zip(self.clusters.last());
        ends.map_or(u64::MAX..=u64::MAX, |(first, last)| first.start..=last.end)
    }

    /// The block that holds `address`.
    #[inline(never)]
    pub(crate) fn find(&self, address: u64) -> Option<Node> {
        if address < self.clusters.first()?.start || address > self.clusters.last()?.end {
            return None;
        }
        let cluster = &self.clusters[self.clusters.partition_point(|it| it.start <= address) - 1];
        let step = ((address - cluster.start) >> cluster.shift).min(cluster.first.len() as u64 - 2)
            as usize;
        let (low, high) = (cluster.first[step] as usize, cluster.first[step + 1] as usize);
        let index = low + self.all[low..high].partition_point(|block| block.start() <= address) - 1;
        self.all[index].holds(address).then_some(index as Node)
    }

    /// As [`Self::find`], and faster if the block is among the few around `near`.
    #[inline(always)]
    pub(crate) fn find_near(&self, address: u64, near: Node) -> Option<Node> {
        let mut at = near as usize;
        for _ in 0..6 {
            let Some(block) = self.all.get(at) else { break };
            if address < block.start() {
                at = at.wrapping_sub(1);
            } else if address < block.end() {
                return Some(at as Node);
            } else {
                at += 1;
            }
        }
        self.find(address)
    }

    /// The position of the first block that ends after `address`.
    pub(crate) fn first_after(&self, address: u64) -> usize {
        self.all.partition_point(|block| block.end() <= address)
    }
}

impl std::ops::Deref for Blocks {
    type Target = [Block];
    fn deref(&self) -> &[Block] {
        &self.all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_inserted_in_order() {
        let at = |addresses: &[u64]| addresses.iter().map(|&it| Block::untagged(it, 1)).collect();
        let mut blocks: Vec<_> = at(&[2, 3, 6, 7]);
        insert_sorted(&mut blocks, at(&[8, 1, 5, 4]));
        assert!(blocks.iter().map(|block| block.start()).eq(1..=8));
    }

    #[test]
    fn finds_what_a_scan_finds() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut at = 4096;
        let mut all = Vec::new();
        for _ in 0..2000 {
            let scale = [40, 40, 5000, 1 << 26][random.usize(..4)];
            all.push(Block::new(at, at + 16, random.u64(..scale), 0));
            at = all[all.len() - 1].end() + 1 + random.u64(..scale);
        }
        let (blocks, arenas) = Blocks::new(all.clone());
        assert!(arenas.is_empty());
        for address in
            all.iter().flat_map(|it| [it.start() - 1, it.start(), it.end() - 1, it.end()])
        {
            let scanned = all.iter().position(|block| block.holds(address));
            assert_eq!(blocks.find(address).map(|node| node as usize), scanned);
            let near = (blocks.first_after(address) + random.usize(..16)).saturating_sub(8);
            assert_eq!(blocks.find_near(address, near as Node), blocks.find(address));
        }
    }
}
