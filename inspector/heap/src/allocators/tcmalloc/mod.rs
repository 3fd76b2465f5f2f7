//! The tcmalloc of gperftools.
//!
//! Its memory is cut into *spans* of pages. A span is free, or is one large block, or holds small
//! blocks of one class and heads a list of the free ones. A map from pages to spans lists them all.
//!
//! 1. The table of size [`classes`] gives away the module, and the central lists are found with it.
//! 2. A span on one of those lists leads to the page map, and so to all [`spans`].
//! 3. The blocks in the [`caches`] are free, although their spans count them as handed out.

mod caches;
mod classes;
mod layout;
mod pools;
mod spans;

use super::common::{Memory, Slots};
use super::{Malloc, MallocHeap};
use crate::ranges::Ranges;
use classes::SizeClasses;
use layout::Layout;
use rookscope_symbols::Symbols;

const NAME: &str = "tcmalloc";

pub(super) struct Tcmalloc;

/// One copy of tcmalloc.
struct Instance<'a, 't> {
    memory: &'a Memory<'t>,
    module: usize,
    layout: Layout,
    classes: SizeClasses,
    /// The array of `CentralFreeList`, which has one for each class.
    central_lists: u64,
}

impl Malloc for Tcmalloc {
    fn scan(&self, symbols: &Symbols, _claimed: &Ranges) -> Option<MallocHeap> {
        let memory = &Memory::new(&**symbols.target())?;
        let copies = memory.modules().filter_map(|module| {
            let classes = SizeClasses::find(memory, module)?;
            let layout = Layout::new(symbols, module, classes.page_bits);
            let heap = Instance::find(memory, module, layout, classes).and_then(|it| it.read());
            Some(heap.unwrap_or_else(|| MallocHeap::of_unknown_version(NAME, Some(module))))
        });
        copies.reduce(|mut all, other| {
            all.absorb(other);
            all
        })
    }
}

impl<'a, 't> Instance<'a, 't> {
    /// Finds the central lists, each of which has the number of its class.
    fn find(
        memory: &'a Memory<'t>,
        module: usize,
        layout: Layout,
        classes: SizeClasses,
    ) -> Option<Self> {
        let central = layout.central;
        let ones = memory.variables(module).filter(|&(_, word)| word == 1);
        let central_lists = ones
            .filter_map(|(at, _)| at.checked_sub(central.size + central.class))
            .find(|&array| {
                let has_number = |class: &u64| {
                    memory.word(array, class * central.size + central.class) == Some(*class)
                };
                // A few may be overwritten.
                has_number(&2)
                    && (1..classes.count()).filter(has_number).count() as u64 > classes.count() / 2
            })?;
        Some(Self { memory, module, layout, classes, central_lists })
    }

    fn central_list(&self, class: u64) -> u64 {
        self.central_lists + class * self.layout.central.size
    }

    /// Gives `None` if the page map is not found, or most spans make no sense.
    fn read(&self) -> Option<MallocHeap> {
        let (mut heap, mut slots) = (MallocHeap::named(NAME), Slots::default());
        heap.module = Some(self.module);
        spans::read(self, &mut heap, &mut slots)?;
        caches::strike_transfer_caches(self, &mut heap, &mut slots);
        caches::strike_thread_caches(self, &mut heap, &mut slots);
        // A transfer cache keeps stale pointers to the blocks that it has handed on.
        heap.globals.push(self.central_lists..self.central_list(self.classes.count()));
        slots.finish(self.memory, &mut heap);
        Some(heap)
    }
}
