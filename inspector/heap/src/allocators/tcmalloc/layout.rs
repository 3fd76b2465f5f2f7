//! Where tcmalloc's structures keep their members. Offsets are in bytes.

use crate::allocators::common::Struct;
use rookscope_symbols::Symbols;

pub(super) struct Layout {
    pub(super) span: SpanLayout,
    pub(super) central: CentralLayout,
    pub(super) thread: ThreadLayout,
    /// How many bits of a page's number index a leaf of the page map, and how many its root.
    pub(super) leaf_bits: u32,
    pub(super) root_bits: u32,
    /// From the page map's root to the counts of all, free and unmapped bytes.
    pub(super) counters: u64,
}

/// `Span`.
#[derive(Clone, Copy)]
pub(super) struct SpanLayout {
    pub(super) size: u64,
    pub(super) first_page: u64,
    pub(super) pages: u64,
    pub(super) next: u64,
    pub(super) free_list: u64,
    /// 16 bits for the number of blocks handed out, 8 for the class, 2 for the state, 1 for a sample.
    pub(super) bits: u64,
}

/// `CentralFreeList`.
#[derive(Clone, Copy)]
pub(super) struct CentralLayout {
    pub(super) size: u64,
    pub(super) class: u64,
    /// The heads of the lists of spans without free blocks and with some.
    pub(super) span_lists: [u64; 2],
    pub(super) span_count: u64,
    /// The transfer cache: the head and the tail of each batch, and how many batches it holds.
    pub(super) batches: u64,
    pub(super) batch_count: u64,
}

/// `ThreadCache`, and its `FreeList` for each class.
pub(super) struct ThreadLayout {
    pub(super) size: u64,
    /// Where it may point at the next one.
    pub(super) next: Vec<u64>,
    pub(super) lists: u64,
    pub(super) list_size: u64,
    pub(super) list_head: u64,
    pub(super) list_length: u64,
    pub(super) list_block_size: u64,
}

impl Layout {
    /// The layout that the module's debug info gives, or else that of versions 2.9 to 2.18.
    pub(super) fn new(symbols: &Symbols, module: usize, page_bits: u32) -> Self {
        let known = Self::known(page_bits);
        Self::from_debug_info(symbols, module, &known).unwrap_or(known)
    }

    fn known(page_bits: u32) -> Self {
        let leaf_bits = (48 - page_bits).div_ceil(2);
        let root_bits = 48 - page_bits - leaf_bits;
        Self {
            span: SpanLayout {
                size: 48,
                first_page: 0,
                pages: 8,
                next: 16,
                free_list: 32,
                bits: 40,
            },
            central: CentralLayout {
                size: 1216,
                class: 8,
                span_lists: [16, 64],
                span_count: 112,
                batches: 128,
                batch_count: 1152,
            },
            thread: ThreadLayout {
                size: 4160,
                // Version 2.16 dropped two members before it.
                next: vec![4144, 4128],
                lists: 0,
                list_size: 32,
                list_head: 0,
                list_length: 8,
                list_block_size: 24,
            },
            leaf_bits,
            root_bits,
            // In between lie a pointer, two sets, and two lists for each size of span up to 1 MiB.
            counters: (8 << root_bits) + 104 + (96 << (20 - page_bits)),
        }
    }

    fn from_debug_info(symbols: &Symbols, module: usize, known: &Self) -> Option<Self> {
        let find = |name| Struct::find(symbols, module, &["tcmalloc", name]);
        let (span, central) = (find("Span")?, find("CentralFreeList")?);
        let (thread, page_heap) = (find("ThreadCache")?, find("PageHeap")?);
        let list = Struct::find(symbols, module, &["tcmalloc", "ThreadCache", "FreeList"])?;
        Some(Self {
            span: SpanLayout {
                size: span.size()?,
                first_page: span.offset("start")?,
                pages: span.offset("length")?,
                next: span.offset("next")?,
                free_list: span.offset("objects")?,
                bits: span.offset("refcount")?,
            },
            central: CentralLayout {
                // Each is padded to whole cache lines.
                size: central.size()?.next_multiple_of(64),
                class: central.offset("size_class_")?,
                span_lists: [central.offset("empty_")?, central.offset("nonempty_")?],
                span_count: central.offset("num_spans_")?,
                batches: central.offset("tc_slots_")?,
                batch_count: central.offset("used_slots_")?,
            },
            thread: ThreadLayout {
                size: thread.size()?,
                next: vec![thread.offset("next_")?],
                lists: thread.offset("list_")?,
                list_size: list.size()?,
                list_head: list.offset("list_")?,
                list_length: list.offset("length_")?,
                list_block_size: list.offset("size_")?,
            },
            counters: page_heap
                .offset("stats_")?
                .checked_sub(page_heap.offset("pagemap_.root_")?)?,
            ..*known
        })
    }
}
