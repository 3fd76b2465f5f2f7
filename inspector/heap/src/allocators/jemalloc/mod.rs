//! jemalloc 5.2 and later.
//!
//! jemalloc cuts its memory into *extents*. One in use is a single large block, or a *slab* of small
//! ones with a bitmap of those that are free. Only a radix tree from pages to extents lists them all.
//!
//! 1. All metadata lies in *base blocks*, which are found by their aligned headers.
//! 2. The module with variables that point into them has the tree: see [`extents`].
//! 3. The blocks in the threads' [`caches`] are free, although their slabs have them in use.
//! 4. The [`arenas`] count their pages and blocks, and the scan has to agree with them.

mod arenas;
mod caches;
mod classes;
mod extents;
mod layout;

use super::common::{Memory, Slots};
use super::{Coverage, Malloc, MallocHeap};
use crate::ranges::Ranges;
use classes::SizeClasses;
use extents::Tree;
use layout::Layout;
use rookscope_symbols::Symbols;
use std::ops::Range;

const NAME: &str = "jemalloc";
const PAGE: u64 = 4096;
/// The address and the size of a base block are multiples of this.
const BASE_ALIGNMENT: u64 = 2 << 20;

pub(super) struct Jemalloc;

/// One copy of jemalloc. A program may have several, such as one in each of two libraries.
struct Instance<'a, 't> {
    memory: &'a Memory<'t>,
    /// The base blocks of all copies.
    metadata: &'a Ranges,
    /// The module's variables that point into the metadata, each after its address.
    pointers: &'a [(u64, u64)],
    tree: Tree,
    classes: SizeClasses,
}

impl Malloc for Jemalloc {
    fn scan(&self, symbols: &Symbols, claimed: &Ranges) -> Option<MallocHeap> {
        let memory = &Memory::new(&**symbols.target())?;
        let candidates = memory.aligned(BASE_ALIGNMENT, claimed).into_iter();
        let metadata = &Ranges::new(candidates.filter_map(|at| base_block(memory, at)).collect());
        metadata.iter().next()?;
        let copies =
            memory.modules().filter_map(|module| scan_module(symbols, memory, metadata, module));
        let all = copies.reduce(|mut all, other| {
            all.absorb(other);
            all
        });
        let mut heap = all.unwrap_or_else(|| MallocHeap::of_unknown_version(NAME, None));
        heap.managed.extend(metadata.iter());
        Some(heap)
    }
}

/// A base block starts with its size, the previous block, and an extent for its unused end.
fn base_block(memory: &Memory, address: u64) -> Option<Range<u64>> {
    let [size, previous, unused, unused_size] = [0, 8, 24, 32].map(|at| memory.word(address, at));
    let is_aligned = (size? | previous?).is_multiple_of(BASE_ALIGNMENT);
    let block = memory.mapped(address, size.filter(|_| is_aligned)?)?;
    (unused? > address && unused?.checked_add(unused_size?)? == block.end).then_some(block)
}

/// Gives `None` if this module has no copy of jemalloc.
fn scan_module(
    symbols: &Symbols,
    memory: &Memory,
    metadata: &Ranges,
    module: usize,
) -> Option<MallocHeap> {
    let pointers: &Vec<_> =
        &memory.variables(module).filter(|&(_, word)| metadata.contains(word)).collect();
    pointers.first()?;
    let layouts = Layout::candidates(symbols, module);
    let tree = Tree::find(memory, metadata, pointers, &layouts[0])?;
    let Some(classes) = SizeClasses::find(memory, module, &layouts[0]) else {
        return Some(MallocHeap::of_unknown_version(NAME, Some(module)));
    };
    let instance = Instance { memory, metadata, pointers, tree, classes };
    let mut readings: Vec<_> = Vec::new();
    // A layout that finds no arenas is tried last, since nothing can confirm it.
    let (likely, others): (Vec<_>, Vec<_>) =
        layouts.iter().partition(|layout| !arenas::find(&instance, layout).is_empty());
    for layout in if likely.is_empty() { others } else { likely } {
        readings.extend(instance.read(layout));
        if readings.last().is_some_and(|(heap, _)| heap.coverage == Coverage::Complete) {
            break;
        }
    }
    let best = readings
        .into_iter()
        .min_by_key(|(heap, _)| (heap.coverage != Coverage::Complete, heap.problems.len()));
    let Some((mut heap, slots)) = best else {
        return Some(MallocHeap::of_unknown_version(NAME, Some(module)));
    };
    slots.finish(memory, &mut heap);
    heap.module = Some(module);
    heap.globals.extend(pointers.iter().map(|&(address, _)| address..address + 8));
    Some(heap)
}

impl Instance<'_, '_> {
    /// Gives `None` if most extents make no sense with this layout.
    fn read(&self, layout: &Layout) -> Option<(MallocHeap, Slots)> {
        let (mut heap, mut slots) = (MallocHeap::named(NAME), Slots::default());
        let usage = extents::read(self, layout, &mut heap, &mut slots)?;
        let arenas = arenas::find(self, layout);
        arenas::check(self, layout, &arenas, &usage, &mut heap);
        let threads = arenas.iter().map(|arena| arena.threads).sum();
        caches::strike(self, layout, threads, &usage.aligned_blocks, &mut heap, &mut slots);
        Some((heap, slots))
    }
}
