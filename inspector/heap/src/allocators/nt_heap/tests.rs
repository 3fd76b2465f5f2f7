//! Synthetic heaps, written as Windows 10 writes them.

use super::*;
use rookscope_memory::synthetic::TargetBuilder;
use rookscope_memory::{Arch, Cause, Options};

const THREAD: u64 = 0x1000;
const PROCESS: u64 = 0x3000;
const HEAP: u64 = 0x10_0000;
const KEY: u64 = 0x36df_0cb9_e762;
/// The segment has two pages, three that are not committed, one more, and the rest uncommitted.
const GAP: std::ops::Range<u64> = HEAP + 0x2000..HEAP + 0x5000;
const END: u64 = HEAP + 0x1_0000;

struct Sample {
    memory: TargetBuilder,
    layout: &'static Layout,
    word: u64,
    next: u64,
    previous_size: u64,
    free: Vec<(u64, u64)>,
    /// The address and size of each block in use.
    blocks: Vec<(u64, u64)>,
}

impl Sample {
    /// A heap with blocks of many sizes, on both sides of the gap. `more` adds to it.
    fn new(word: u8, more: impl FnOnce(&mut Self)) -> Self {
        let mut memory =
            TargetBuilder::new(Arch { os: Os::Windows, pointer_size: word, ..Arch::X86_64 });
        for range in [THREAD..PROCESS + 0x1000, HEAP..GAP.start, GAP.end..GAP.end + 0x1000] {
            memory.map(range);
        }
        memory.thread(1, 0, 0).thread_pointer = Some(THREAD);
        let (layout, word, free, blocks) = (Layout::of(word), word.into(), Vec::new(), Vec::new());
        let mut sample = Self { memory, layout, word, next: HEAP, previous_size: 0, free, blocks };
        sample.chunk(0x720, 1, 1);
        for size in [0, 1, 24, 300] {
            sample.allocate(size, 0);
        }
        sample.add_free(64);
        sample.allocate(40, 80);
        sample.end_run(GAP.start, GAP.end);
        sample.allocate(100, 0);
        more(&mut sample);
        sample.end_run(GAP.end + 0x1000, END);
        sample.write_header();
        sample
    }

    /// Gives the payload's address.
    fn chunk(&mut self, size: u64, flags: u64, unused: u64) -> u64 {
        let (unit, address) = (2 * self.word, self.next);
        let (units, before) = (size / unit, self.previous_size / unit);
        let checksum = (units ^ units >> 8 ^ flags) & 0xff;
        let header = units | flags << 16 | checksum << 24 | before << 32 | unused << 56;
        self.memory.write_uint(address + unit - 8, 8, header ^ KEY);
        (self.next, self.previous_size) = (address + size, size);
        address + unit
    }

    fn allocate(&mut self, size: u64, spare: u64) -> u64 {
        let whole = (size + 6 * self.word + spare).next_multiple_of(2 * self.word);
        let payload = self.chunk(whole, 7, (whole - size).min(0x3f));
        self.memory.write(payload + size, &[0xab; 8]);
        self.memory.write_word(self.next + self.word - 8, whole - size);
        self.blocks.push((payload, size));
        payload
    }

    /// A block of the debug runtime.
    fn allocate_for_debugging(&mut self, size: u64, block_use: u64) {
        let length = 4 * self.word + 16;
        let header = self.allocate(length + size + 4, 0);
        self.memory.write_uint(header + 3 * self.word + 4, 4, block_use);
        self.memory.write_word(header + 3 * self.word + 8, size);
        self.memory.write(header + length - 4, &[0xfd; 4]);
        self.memory.write(header + length + size, &[0xfd; 4]);
        self.blocks.pop();
        self.blocks.extend((block_use != 0).then_some((header + length, size)));
    }

    fn add_free(&mut self, size: u64) {
        let links = self.chunk(size, 4, 0);
        self.free.push((links, size));
    }

    fn end_run(&mut self, end: u64, resumes_at: u64) {
        self.add_free(end - 8 * self.word - self.next);
        let descriptor = self.chunk(8 * self.word, 1, 3);
        self.memory.write_words(descriptor + 4 * self.word, &[end, resumes_at - end]);
        (self.next, self.previous_size) = (resumes_at, 0);
    }

    fn link(&mut self, head: u64, members: impl Iterator<Item = u64>) {
        let ring: Vec<_> = [head].into_iter().chain(members).chain([head]).collect();
        for pair in ring.windows(2) {
            self.memory.write_word(pair[0], pair[1]);
            self.memory.write_word(pair[1] + self.word, pair[0]);
        }
    }

    fn write_header(&mut self) {
        let (layout, unit, memory) = (self.layout, 2 * self.word, &mut self.memory);
        memory.write_word(THREAD + layout.process, PROCESS);
        memory.write_uint(PROCESS + layout.heap_count, 4, 1);
        memory.write_word(PROCESS + layout.heap_list, PROCESS + 0x800);
        memory.write_word(PROCESS + 0x800, HEAP);
        memory.write_word(HEAP + layout.segment_owner, HEAP);
        memory.write_word(HEAP + layout.segment_end, END);
        memory.write_uint(HEAP + layout.key, 8, KEY);
        let free: u64 = self.free.iter().map(|it| it.1).sum();
        memory.write_word(HEAP + layout.free_units, free / unit);
        for (offset, value) in [
            (unit, SEGMENT_SIGNATURE),
            (layout.uncommitted_pages, 13),
            (layout.flags, CHECKS_TAILS),
            (layout.encoding_mask, 0x10_0000),
            (layout.signature, HEAP_SIGNATURE),
        ] {
            memory.write_uint(HEAP + offset, 4, value);
        }
        self.link(HEAP + layout.large_blocks, [].into_iter());
        self.link(HEAP + layout.segments, [HEAP + layout.segment_links].into_iter());
        self.link(HEAP + layout.free_list, self.free.clone().into_iter().map(|it| it.0));
    }

    fn scan(&self) -> Option<MallocHeap> {
        NtHeap.scan(&Symbols::new(self.memory.build(), &Options::default()), &Ranges::default())
    }

    fn is_listed_exactly(&self, heap: &MallocHeap) -> bool {
        heap.blocks.iter().map(|it| (it.payload(), it.size())).eq(self.blocks.iter().copied())
    }
}

#[test]
fn every_block_has_the_size_that_was_asked_for() {
    for word in [4, 8] {
        let sample = Sample::new(word, |sample| {
            sample.allocate_for_debugging(50, 1);
            sample.allocate_for_debugging(20, 0);
        });
        let heap = sample.scan().unwrap();
        assert_eq!((&heap.coverage, heap.problems.len()), (&Coverage::Complete, 0));
        assert!(sample.is_listed_exactly(&heap));
        assert!(sample.free.iter().all(|it| Ranges::new(heap.freed.clone()).contains(it.0)));
    }
}

#[test]
fn a_block_behind_encoded_pointers_is_held() {
    const MODULE: u64 = 0x40_0000;
    const COOKIE: u64 = 0x34ac_668f_1103;
    let mut sample = Sample::new(8, |_| {});
    let ((table, size), memory) = (sample.blocks[2], &mut sample.memory);
    memory.map(MODULE..MODULE + 0x1000);
    memory.module("game.exe", MODULE..MODULE + 0x1000);
    memory.write_uint(MODULE + 0x3c, 4, 0x80);
    memory.write_uint(MODULE + 0x158, 4, 0x400);
    memory.write_word(MODULE + 0x458, MODULE + 0x800);
    memory.write_word(MODULE + 0x800, COOKIE);
    let pointers = [table, table + 8, table + size].map(|it| it.rotate_left(3) ^ COOKIE);
    memory.write_words(MODULE + 0x900, &pointers);
    assert_eq!(sample.scan().unwrap().held, Vec::from_iter(Some(table..table + size)));
}

#[test]
fn a_heap_that_the_process_does_not_list_is_found() {
    let mut sample = Sample::new(8, |_| {});
    sample.memory.write_uint(PROCESS + sample.layout.heap_count, 4, 0);
    assert!(sample.is_listed_exactly(&sample.scan().unwrap()));
}

#[test]
fn what_is_not_read_is_named_and_stays_a_root() {
    let mut front_end = 0;
    let mut sample = Sample::new(8, |sample| front_end = sample.chunk(1024, 9, 16));
    sample.link(HEAP + sample.layout.large_blocks, [PROCESS + 0x900].into_iter());
    sample.memory.map(END..END + 0x1000);
    sample.memory.write_uint(END + 16, 4, SEGMENT_HEAP_SIGNATURE);
    let heap = sample.scan().unwrap();
    let Coverage::Unknown(reason) = &heap.coverage else { panic!("{:?}", heap.coverage) };
    for part in ["segment heap", "front end, which holds 1.0 KiB", "mapping of its own"] {
        assert!(reason.contains(part), "{reason}");
    }
    assert!(sample.is_listed_exactly(&heap));
    assert!(!Ranges::new(heap.managed).contains(front_end));
}

#[test]
fn each_kind_of_damage_is_named() {
    for word in [4, 8] {
        let new = || Sample::new(word, |sample| sample.allocate_for_debugging(50, 1));
        let Sample { blocks, free, .. } = new();
        let ((block, size), (debugged, _)) = (blocks[2], blocks[6]);
        for (overwritten, blamed, said) in [
            (block + size, block, "marks after"),
            (debugged + 50, debugged, "marks after"),
            (block - 8, block, "header of this block"),
            (block - 4, block, "header of this block"),
            (free[0].0, free[0].0, "list of free blocks"),
        ] {
            let mut sample = new();
            sample.memory.write(overwritten, b"x");
            let problems = sample.scan().unwrap().problems;
            assert_eq!(problems.len(), 1, "{said}");
            assert_eq!(problems[0].address, Some(blamed), "{said}");
            assert!(problems[0].message.to_string().contains(said), "{said}");
        }
    }
}

#[test]
fn the_heaps_counters_must_agree() {
    let layout = Layout::of(8);
    for counter in [layout.free_units, layout.uncommitted_pages] {
        let mut sample = Sample::new(8, |_| {});
        sample.memory.write(HEAP + counter, &[1]);
        assert!(matches!(sample.scan().unwrap().coverage, Coverage::Disagrees(_)));
    }
    let mut sample = Sample::new(8, |_| {});
    sample.link(HEAP + layout.free_list, [sample.free[0].0].into_iter());
    assert!(matches!(sample.scan().unwrap().coverage, Coverage::Disagrees(_)));
}

#[test]
fn memory_that_the_dump_lacks_is_no_damage() {
    let mut sample = Sample::new(8, |_| {});
    sample.memory.omit(GAP.end..GAP.end + 0x1000, Cause::NotDumped);
    let heap = sample.scan().unwrap();
    assert!(matches!(heap.coverage, Coverage::Missing(_)) && heap.problems.is_empty());
}

#[test]
fn random_damage_never_hides_a_block_silently() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..2000 {
        let mut sample = Sample::new([4, 8][round % 2], |_| {});
        for _ in 0..random.usize(1..4) {
            let at = HEAP + random.u64(..[0x160, 0xb00][round / 2 % 2]) / sample.word * sample.word;
            let near = HEAP + random.u64(..0x6000);
            let value = [random.u64(..), near, at, u64::MAX, 0][random.usize(..5)];
            sample.memory.write_word(at, value);
        }
        let Some(heap) = sample.scan() else { continue };
        if heap.coverage == Coverage::Complete {
            assert_eq!(heap.blocks.len(), sample.blocks.len(), "round {round}");
        }
    }
}
