//! Where mimalloc's structures keep their members, in each known version. Offsets are in bytes.

use crate::allocators::common::Struct;
use rookscope_symbols::Symbols;

/// What both versions have.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub(super) page: PageLayout,
    pub(super) heap: HeapLayout,
}

/// `mi_page_t`.
#[derive(Clone, Copy)]
pub(super) struct PageLayout {
    pub(super) size: u64,
    /// How many blocks are ready for use, then in the next 16 bits how many there is room for.
    pub(super) capacity: u64,
    pub(super) used: u64,
    /// `free`, `local_free`, and `xthread_free`, whose blocks `used` still counts.
    pub(super) lists: [u64; 3],
    pub(super) block_size: u64,
    pub(super) start: Start,
    pub(super) heap: u64,
    /// Secure and debug builds encode the links of free lists with two keys.
    pub(super) keys: u64,
    pub(super) encoding: Encoding,
}

/// Where a page's first block is.
#[derive(Clone, Copy)]
pub(super) enum Start {
    /// The descriptor has a pointer at this offset.
    Pointer(u64),
    /// The descriptor has its own distance from the first block, in words, at this offset.
    Distance(u64),
    /// Before 2.1.4, it lies as many bytes into the first slice as this gives for a block size.
    /// The block size then has only 32 bits.
    Computed(fn(u64) -> u64),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Encoding {
    Plain,
    /// The pointer, mixed with both keys and rotated.
    Rotated,
    /// Since 3.7: the distance to the next block, below a checksum.
    Relative,
}

/// `mi_heap_t`, which version 3.2 renamed `mi_theap_t`.
#[derive(Clone, Copy)]
pub(super) struct HeapLayout {
    pub(super) page_count: u64,
    pub(super) pending: Pending,
}

/// Where blocks wait that one thread has freed, until they go to another thread's page.
#[derive(Clone, Copy)]
pub(super) enum Pending {
    Nowhere,
    /// In version 2, on a list of the heap that owns the page.
    Delayed {
        list: u64,
        keys: u64,
    },
    /// Since 3.7, in batches in the heap of the thread that freed them.
    Batched(BatchLayout),
}

#[derive(Clone, Copy)]
pub(super) struct BatchLayout {
    /// The batches in a thread's heap, each a page, a head, a tail and a count.
    pub(super) batches: u64,
    pub(super) batch_count: u64,
    /// In a thread's heap: the shared heap that it is part of, and that one's next part.
    pub(super) shared: u64,
    pub(super) next_part: u64,
    /// In the shared heap: its first part, and `mi_subproc_t`.
    pub(super) first_part: u64,
    pub(super) process: u64,
    /// In `mi_subproc_t`: the heap from which mimalloc allocates for itself.
    pub(super) internal_heap: u64,
}

/// `mi_segment_t`, in version 2.
#[derive(Clone, Copy)]
pub(super) struct SegmentLayout {
    pub(super) used: u64,
    pub(super) cookie: u64,
    /// How many slices it has, then in the next word how many of them its header takes.
    pub(super) slice_count: u64,
    pub(super) descriptor_count: u64,
    pub(super) descriptors: u64,
}

/// `mi_arena_t`, in version 3.
#[derive(Clone, Copy)]
pub(super) struct ArenaLayout {
    /// Where a page's descriptor points at its arena.
    pub(super) in_page: u64,
    /// Where the arena points at its memory. Without this, the structure lies at the start.
    pub(super) start: Option<u64>,
    /// How many slices it has, then in the next word how many of them its header takes.
    pub(super) slice_count: u64,
    /// The bitmap of the slices at which a page of the main heap starts.
    pub(super) pages: u64,
}

impl ArenaLayout {
    /// Whether this is version 3.0.1, after which the structure grew.
    pub(super) fn is_of_first_release(&self) -> bool {
        self.pages == KNOWN_3[0].1.pages
    }
}

/// The rules of 2.0.9, of 2.1.0 to 2.1.2, and of 2.0.5 to 2.0.7.
const START_RULES: [fn(u64) -> u64; 3] = [
    |size| if size <= 1024 { 384 } else { 0 },
    |size| match size {
        ..=64 => 3 * size,
        65..=512 => size,
        _ => 0,
    },
    |size| if size <= 1024 { 128 } else { 0 },
];

const PAGE_2_0: PageLayout = PageLayout {
    size: 80,
    capacity: 10,
    used: 24,
    lists: [16, 32, 40],
    block_size: 28,
    start: Start::Computed(START_RULES[0]),
    heap: 48,
    keys: 0,
    encoding: Encoding::Plain,
};
const PAGE_2_1: PageLayout = PageLayout {
    size: 96,
    used: 32,
    lists: [16, 24, 56],
    block_size: 40,
    start: Start::Pointer(48),
    heap: 64,
    ..PAGE_2_0
};
const PAGE_3_0: PageLayout =
    PageLayout { size: 120, capacity: 18, used: 16, lists: [8, 24, 32], ..PAGE_2_1 };
const PAGE_3_2: PageLayout = PageLayout { heap: 56, ..PAGE_3_0 };
const PAGE_3_4: PageLayout = PageLayout { size: 112, start: Start::Distance(48), ..PAGE_3_2 };
const PAGE_3_7: PageLayout = PageLayout {
    size: 128,
    capacity: 56,
    used: 40,
    lists: [16, 24, 64],
    block_size: 32,
    start: Start::Pointer(8),
    heap: 72,
    ..PAGE_2_0
};

const fn segment(
    used: u64,
    slice_count: u64,
    descriptor_count: u64,
    descriptors: u64,
) -> SegmentLayout {
    SegmentLayout { used, cookie: used + 8, slice_count, descriptor_count, descriptors }
}

const fn version_2(page: PageLayout, page_count: u64, list: u64, keys: u64) -> Layout {
    Layout { page, heap: HeapLayout { page_count, pending: Pending::Delayed { list, keys } } }
}

const fn version_3(
    page: PageLayout,
    page_count: u64,
    slice_count: u64,
    pages: u64,
) -> (Layout, ArenaLayout) {
    let arena = ArenaLayout { in_page: page.size - 24, start: None, slice_count, pages };
    (Layout { page, heap: HeapLayout { page_count, pending: Pending::Nowhere } }, arena)
}

const fn version_3_7(page: PageLayout, shift: u64) -> (Layout, ArenaLayout) {
    let batches = BatchLayout {
        batches: 3512 + shift,
        batch_count: 64,
        shared: 1040 + shift,
        next_part: 1504 + shift,
        first_part: 80,
        process: 8,
        internal_heap: 1448,
    };
    let heap = HeapLayout { page_count: 1424 + shift, pending: Pending::Batched(batches) };
    (
        Layout { page, heap },
        ArenaLayout { in_page: 104, start: Some(40), slice_count: 48, pages: 168 },
    )
}

/// A secure build has two keys at `keys`, which move the later members.
const fn secure(mut page: PageLayout, keys: u64) -> PageLayout {
    page.lists[2] += if page.lists[2] >= keys { 16 } else { 0 };
    PageLayout {
        size: page.size + 16,
        heap: page.heap + 16,
        keys,
        encoding: Encoding::Rotated,
        ..page
    }
}

const KNOWN_2: [(Layout, SegmentLayout); 6] = [
    (version_2(PAGE_2_0, 3016, 2840, 2864), segment(312, 328, 360, 368)), // 2.0.5 and 2.0.6
    (version_2(PAGE_2_0, 3024, 2840, 2872), segment(312, 328, 360, 368)), // 2.0.7
    (version_2(PAGE_2_0, 3024, 2840, 2872), segment(208, 224, 248, 264)), // 2.0.9 to 2.1.2
    (version_2(PAGE_2_1, 192, 8, 40), segment(208, 224, 248, 264)),       // 2.1.4 to 2.1.7
    (version_2(PAGE_2_1, 192, 8, 40), segment(216, 248, 272, 288)),       // 2.1.9 to 2.4
    (version_2(secure(PAGE_2_1, 56), 192, 8, 40), segment(216, 248, 272, 288)),
];

const KNOWN_3: [(Layout, ArenaLayout); 8] = [
    version_3(PAGE_3_0, 160, 32, 96),  // 3.0.1
    version_3(PAGE_3_0, 168, 32, 112), // 3.0.3 and 3.1
    version_3(PAGE_3_2, 168, 40, 120),
    version_3(PAGE_3_2, 176, 40, 144), // 3.3
    version_3(secure(PAGE_3_2, 56), 176, 40, 144),
    version_3(PAGE_3_4, 184, 40, 144),
    version_3_7(PAGE_3_7, 0),
    version_3_7(PageLayout { size: 192, keys: 128, encoding: Encoding::Relative, ..PAGE_3_7 }, 8),
];

impl Layout {
    /// The layouts that the module's debug info allows, or else all known ones.
    pub(super) fn of_version_2(symbols: &Symbols, module: usize) -> Vec<(Self, SegmentLayout)> {
        let described = Self::from_debug_info(symbols, module).and_then(|layouts| {
            let segment = Struct::find(symbols, module, &["mi_segment_s"])?;
            let segment = SegmentLayout {
                used: segment.offset("used")?,
                cookie: segment.offset("cookie")?,
                slice_count: segment.offset("segment_slices")?,
                descriptor_count: segment.offset("slice_entries")?,
                descriptors: segment.offset("slices")?,
            };
            Some(layouts.into_iter().map(|layout| (layout, segment)).collect())
        });
        let mut all = Vec::new();
        for (layout, segment) in described.unwrap_or(KNOWN_2.to_vec()) {
            // No structure says which rule a version has.
            let starts = match layout.page.start {
                Start::Computed(_) => START_RULES.map(Start::Computed).to_vec(),
                stored => vec![stored],
            };
            let with =
                |start| (Self { page: PageLayout { start, ..layout.page }, ..layout }, segment);
            all.extend(starts.into_iter().map(with));
        }
        all
    }

    /// As [`Self::of_version_2`].
    pub(super) fn of_version_3(symbols: &Symbols, module: usize) -> Vec<(Self, ArenaLayout)> {
        let described = Self::from_debug_info(symbols, module).and_then(|layouts| {
            let arena = Struct::find(symbols, module, &["mi_arena_s"])?;
            let arena = ArenaLayout {
                in_page: Struct::find(symbols, module, &["mi_page_s"])?.offset("memid")?,
                start: arena.offset("start"),
                slice_count: arena.offset("slice_count")?,
                pages: arena.offset("pages_main.pages").or(arena.offset("pages"))?,
            };
            Some(layouts.into_iter().map(|layout| (layout, arena)).collect())
        });
        described.unwrap_or(KNOWN_3.to_vec())
    }

    /// One layout for each encoding that the build may have, since debug info does not say which.
    fn from_debug_info(symbols: &Symbols, module: usize) -> Option<Vec<Self>> {
        let find = |name| Struct::find(symbols, module, &[name]);
        let (page, heap) = (find("mi_page_s")?, find("mi_theap_s").or_else(|| find("mi_heap_s"))?);
        let any = |names: &[&str]| names.iter().find_map(|name| page.offset(name));
        let start = page.offset("page_start").map(Start::Pointer);
        let start = start.or(page.offset("page_woffset").map(Start::Distance));
        let start = start.or(page.offset("xblock_size").map(|_| Start::Computed(START_RULES[0])));
        let plain = PageLayout {
            size: page.size()?,
            capacity: page.offset("capacity")?,
            used: any(&["used", "xused"])?,
            lists: [page.offset("free")?, page.offset("local_free")?, page.offset("xthread_free")?],
            block_size: any(&["block_size", "xblock_size"])?,
            start: start?,
            heap: any(&["theap", "xheap", "heap"])?,
            keys: page.offset("keys").unwrap_or(0),
            encoding: Encoding::Plain,
        };
        let pending = if let Some(list) = heap.offset("thread_delayed_free") {
            Pending::Delayed { list, keys: heap.offset("keys")? }
        } else if let Some(batches) = heap.offset("free_batch.entries") {
            let (shared, all) = (find("mi_heap_s")?, find("mi_free_batch_s")?);
            Pending::Batched(BatchLayout {
                batches,
                batch_count: all.size()?.checked_sub(all.offset("entries")?)? / 32,
                shared: heap.offset("heap")?,
                next_part: heap.offset("hnext")?,
                first_part: shared.offset("theaps")?,
                process: shared.offset("subproc")?,
                internal_heap: find("mi_subproc_s")?.offset("theap_meta")?,
            })
        } else {
            Pending::Nowhere
        };
        let heap = HeapLayout { page_count: heap.offset("page_count")?, pending };
        let encodings: &[_] = match page.offset("keys") {
            Some(_) => &[Encoding::Rotated, Encoding::Relative, Encoding::Plain],
            None => &[Encoding::Plain],
        };
        Some(
            encodings
                .iter()
                .map(|&encoding| Self { page: PageLayout { encoding, ..plain }, heap })
                .collect(),
        )
    }
}
