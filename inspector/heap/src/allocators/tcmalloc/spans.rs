//! tcmalloc's page map, the spans in it, and their comparison with its counters.

use super::Instance;
use super::pools::{self, Pool};
use crate::allocators::common::{Run, Slots};
use crate::allocators::{Coverage, MallocHeap};
use rustc_hash::{FxHashMap, FxHashSet};
use std::ops::Range;

/// The states of a span.
const IN_USE: u64 = 0;
const FREE: u64 = 1;
const UNMAPPED: u64 = 2;
/// tcmalloc takes this many records from the pool of spans when it starts, and never uses them.
const UNUSED_RECORDS: u64 = 2;

struct Span {
    record: u64,
    memory: Range<u64>,
    handed_out: u64,
    class: u64,
    state: u64,
    /// Whether it holds one block, of any size, that the heap profiler chose.
    is_sampled: bool,
}

/// The map has an entry for the first and the last page of every span. Those between may be stale.
struct PageMap<'a, 'i, 't> {
    instance: &'a Instance<'i, 't>,
    root: u64,
}

impl<'a, 'i, 't> PageMap<'a, 'i, 't> {
    /// Finds the variable that points at the leaf with an entry for a span of a central list.
    fn find(instance: &'a Instance<'i, 't>) -> Option<Self> {
        let (memory, layout) = (instance.memory, &instance.layout);
        let heads = (1..instance.classes.count()).flat_map(|class| {
            layout.central.span_lists.map(|list| instance.central_list(class) + list)
        });
        let spans = heads
            .filter_map(|head| memory.word(head, layout.span.next).filter(|&span| span != head));
        spans.take(4).find_map(|span| {
            let page = memory.word(span, layout.span.first_page)?;
            let entry = page % (1 << layout.leaf_bits) * 8;
            let (at, _) = memory
                .variables(instance.module)
                .find(|&(_, leaf)| memory.word(leaf, entry) == Some(span))?;
            Some(Self { instance, root: at.checked_sub((page >> layout.leaf_bits) * 8)? })
        })
    }

    fn record_at(&self, page: u64) -> Option<u64> {
        let (memory, bits) = (self.instance.memory, self.instance.layout.leaf_bits);
        memory.word(memory.word(self.root, (page >> bits) * 8)?, page % (1 << bits) * 8)
    }

    /// Gives `None` unless the record agrees with the map on its first and last page.
    fn span_at(&self, page: u64, record: u64) -> Option<Span> {
        let Instance { memory, layout, classes, .. } = self.instance;
        memory.word(record, layout.span.first_page).filter(|&first| first == page)?;
        let pages = memory.word(record, layout.span.pages)?;
        let range =
            memory.mapped(page << classes.page_bits, pages.checked_mul(1 << classes.page_bits)?)?;
        self.record_at(page + pages - 1).filter(|&last| last == record)?;
        let bits = memory.u32(record, layout.span.bits)?;
        let (class, state) = (bits >> 16 & 0xff, bits >> 24 & 3);
        let fits = class == 0 || classes.get(class)?.pages_in_span == pages && state == IN_USE;
        (fits && state <= UNMAPPED).then_some(Span {
            record,
            memory: range,
            handed_out: bits & 0xffff,
            class,
            state,
            is_sampled: bits >> 26 & 1 != 0,
        })
    }

    /// All spans in order, and how many stretches of pages between them make no sense.
    fn spans(&self, heap: &mut MallocHeap) -> (Vec<Span>, usize) {
        let Instance { memory, layout, classes, .. } = self.instance;
        let (mut spans, mut damaged, mut is_lost) = (Vec::<Span>::new(), 0, false);
        let root = self.root..self.root + (8 << layout.root_bits);
        heap.globals.push(root.clone());
        let mut seen = FxHashSet::default();
        for (at, leaf) in memory.words_in(root) {
            let size = 8 << layout.leaf_bits;
            // Leaves do not overlap, which bounds the work that a damaged root can cause.
            let Some(leaf) = memory.mapped(leaf, size).filter(|_| seen.insert(leaf / size)) else {
                heap.add_overwritten(at, "this entry of tcmalloc's page map", leaf);
                heap.mark_broken();
                continue;
            };
            if memory.lacks(leaf.clone()) {
                heap.coverage.lower_to(Coverage::Missing(
                    "part of tcmalloc's page map is not in the dump".into(),
                ));
            }
            for (entry, record) in memory.words_in(leaf.clone()) {
                let page = (((at - self.root) / 8) << layout.leaf_bits) + (entry - leaf.start) / 8;
                let address = page << classes.page_bits;
                if spans.last().is_some_and(|last| address < last.memory.end) {
                    continue;
                }
                let span = self.span_at(page, record);
                if !std::mem::replace(&mut is_lost, span.is_none()) && is_lost {
                    heap.add_broken(address, "tcmalloc's record of the span here is overwritten");
                    damaged += 1;
                }
                spans.extend(span);
            }
            heap.managed.push(leaf);
        }
        (spans, damaged)
    }
}

/// Enters every span in `heap` and `slots`. Gives `None` if the page map is not found, or if most
/// spans make no sense.
pub(super) fn read(instance: &Instance, heap: &mut MallocHeap, slots: &mut Slots) -> Option<()> {
    let Instance { memory, layout, classes, .. } = instance;
    let map = PageMap::find(instance)?;
    let (spans, mut damaged) = map.spans(heap);
    let (mut bytes, mut span_counts) = ([0; 3], FxHashMap::<u64, u64>::default());
    for span in &spans {
        let (start, size) = (span.memory.start, span.memory.end - span.memory.start);
        heap.managed.push(span.memory.clone());
        bytes[span.state as usize] += size;
        match (span.state, classes.get(span.class)) {
            (FREE, _) => heap.add_freed(span.memory.clone()),
            (UNMAPPED, _) => heap.freed.push(span.memory.clone()),
            (_, None) => {
                let size = sampled_size(instance, span).unwrap_or(size).min(size);
                slots.add(Run { start, size, count: 1 });
            }
            (_, Some(class)) => {
                *span_counts.entry(span.class).or_default() += 1;
                let run = Run { start, size: class.size, count: size / class.size };
                damaged += usize::from(!strike_free_list(instance, span, run, heap, slots));
                if class.size <= 16 {
                    set_aside_extensions(instance, run, slots);
                }
            }
        }
    }
    let counter = |index: u64| memory.word(map.root, layout.counters + 8 * index);
    heap.check_counter("bytes in spans", bytes.iter().sum(), counter(0));
    heap.check_counter("bytes in free spans", bytes[FREE as usize], counter(1));
    heap.check_counter("bytes in unmapped spans", bytes[UNMAPPED as usize], counter(2));
    for (number, class) in classes.iter() {
        let counter = memory.word(instance.central_list(number), layout.central.span_count);
        let found = span_counts.get(&number).copied().unwrap_or(0);
        heap.check_counter(&format!("spans with blocks of {} bytes", class.size), found, counter);
    }
    add_metadata(instance, &spans, heap);
    (2 * damaged < spans.len()).then_some(())
}

/// The class size of a small block that was sampled. In place of a free list, its span points at a
/// record that starts with the size that was asked for.
fn sampled_size(instance: &Instance, span: &Span) -> Option<u64> {
    let record = instance.memory.word(span.record, instance.layout.span.free_list);
    let asked = instance.memory.word(record.filter(|_| span.is_sampled)?, 0)?;
    instance.classes.iter().map(|(_, class)| class.size).find(|&size| size >= asked)
}

/// Marks the rest of tcmalloc's records as its own, since stale pointers in them would hide leaks.
fn add_metadata(instance: &Instance, spans: &[Span], heap: &mut MallocHeap) {
    let mut records: Vec<_> = spans.iter().map(|span| span.record).collect();
    records.sort_unstable();
    heap.managed.extend(pools::latest_area(instance, &records));
    // Of earlier areas, only single records can be found.
    let (size, in_use) = (instance.layout.span.size, spans.len() as u64 + UNUSED_RECORDS);
    if let Some(pool) = Pool::candidates(instance, size).iter().find(|pool| pool.in_use == in_use) {
        records.extend(pool.freed_records(instance));
    }
    heap.managed.extend(records.into_iter().filter_map(|it| instance.memory.mapped(it, size)));
}

/// As it starts, tcmalloc allocates two small objects for its extension interface, and loses one of
/// them. They are not the program's. Each is among the first blocks, and its vtable names its class.
fn set_aside_extensions(instance: &Instance, run: Run, slots: &mut Slots) {
    const CLASSES: [&[u8]; 2] = [b"15MallocExtension", b"22TCMallocImplementation"];
    let memory = instance.memory;
    let code = &memory.target.modules()[instance.module];
    for block in (run.start..run.end()).step_by(run.size as usize).take(32) {
        let vtable = memory.word(block, 0).filter(|&vtable| code.contains(vtable));
        let name = vtable.and_then(|it| memory.word(memory.word(it.wrapping_sub(8), 0)?, 8));
        let name = name.and_then(|at| memory.target.read_c_string(at, 32).ok());
        if name.is_some_and(|name| CLASSES.contains(&&name[..])) {
            slots.set_internal(block);
        }
    }
}

/// Gives whether the list agrees with the span's count of the blocks that it has handed out.
fn strike_free_list(
    instance: &Instance,
    span: &Span,
    run: Run,
    heap: &mut MallocHeap,
    slots: &mut Slots,
) -> bool {
    let (memory, link) = (instance.memory, span.record + instance.layout.span.free_list);
    let (position, head) = (slots.add(run), (link, memory.word(link, 0).unwrap_or(0)));
    let Some(free) = slots.strike_list(heap, position, head, |block| memory.word(block, 0)) else {
        return memory.lacks(span.memory.clone());
    };
    if free + span.handed_out != run.count {
        heap.add_broken(
            run.start,
            "the free list of this span of tcmalloc disagrees with its count of used blocks",
        );
    }
    free + span.handed_out == run.count
}
