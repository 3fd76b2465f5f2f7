//! Where the NT heap's structures keep their members, as in Windows 10. Offsets are in bytes.

pub(super) struct Layout {
    /// In a thread's environment block: the process's.
    pub(super) process: u64,
    /// In the process's environment block: how many heaps it has, and their array.
    pub(super) heap_count: u64,
    pub(super) heap_list: u64,

    /// In a segment: its links, and its heap. A heap starts with its first segment.
    pub(super) segment_links: u64,
    pub(super) segment_owner: u64,
    /// The end of its addresses, and how many of its pages are not committed.
    pub(super) segment_end: u64,
    pub(super) uncommitted_pages: u64,

    /// In a heap.
    pub(super) flags: u64,
    pub(super) encoding_mask: u64,
    /// The 8 bytes with which each chunk's header is mixed.
    pub(super) key: u64,
    pub(super) signature: u64,
    /// The size of all free chunks, in units of a header's size.
    pub(super) free_units: u64,
    /// The heads of three lists.
    pub(super) large_blocks: u64,
    pub(super) segments: u64,
    pub(super) free_list: u64,
    /// No version has a pointer to one of the heap's own tables past this.
    pub(super) pointers_end: u64,
}

impl Layout {
    pub(super) fn of(pointer_size: u8) -> &'static Self {
        if pointer_size == 8 { &WIDE } else { &NARROW }
    }
}

const WIDE: Layout = Layout {
    process: 0x60,
    heap_count: 0xe8,
    heap_list: 0xf0,
    segment_links: 0x18,
    segment_owner: 0x28,
    segment_end: 0x48,
    uncommitted_pages: 0x50,
    flags: 0x70,
    encoding_mask: 0x7c,
    key: 0x88,
    signature: 0x98,
    free_units: 0xc0,
    large_blocks: 0x110,
    segments: 0x120,
    free_list: 0x150,
    pointers_end: 0x1c0,
};

const NARROW: Layout = Layout {
    process: 0x30,
    heap_count: 0x88,
    heap_list: 0x90,
    segment_links: 0x10,
    segment_owner: 0x18,
    segment_end: 0x28,
    uncommitted_pages: 0x2c,
    flags: 0x40,
    encoding_mask: 0x4c,
    key: 0x50,
    signature: 0x60,
    free_units: 0x74,
    large_blocks: 0x9c,
    segments: 0xa4,
    free_list: 0xc0,
    pointers_end: 0x100,
};
