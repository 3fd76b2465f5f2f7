use rookscope_core::{
    AllocError, Allocate, Allocation, Allocator, AllocatorKind, Array, Deque, Map, Tag,
};
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

fn live(tag: Tag) -> (usize, usize) {
    (tag.usage().blocks, tag.usage().bytes)
}

#[test]
fn a_block_keeps_its_tag_when_it_grows_moves_or_changes_thread() {
    let (first, second) = (Tag::new("first"), Tag::new("second"));
    let arena = Allocator::arena(1 << 16);
    let mut array = first.scope(|| Array::<u32>::with_capacity(10));
    let _scope = second.enter();
    array.reserve_exact(1000);
    assert_eq!((live(first), live(second)), ((1, 4000), (0, 0)));
    array.reserve_in(500, &arena);
    assert_eq!((live(first), first.usage().peak), ((1, 2000), 6000));
    std::thread::spawn(|| drop(array)).join().unwrap();
    assert_eq!(live(first), (0, 0));
}

#[test]
fn scopes_nest_and_names_are_unique() {
    let (outer, inner) = (Tag::new("outer"), Tag::new("inner"));
    outer.scope(|| {
        inner.scope(|| assert_eq!(Tag::current().name(), "inner"));
        assert_eq!(Tag::current(), Tag::new("outer"));
    });
    assert_eq!(Tag::current().name(), "(untagged)");
    assert_eq!(Tag::all().filter(|tag| tag.name() == "outer").count(), 1);
}

#[test]
fn the_global_allocator_counts_std_containers() {
    #[derive(Clone, PartialEq)]
    #[repr(align(256))]
    struct Aligned(u8);

    let tag = Tag::new("std");
    let mut values = tag.scope(|| vec![Aligned(7); 2]);
    values.reserve_exact(998);
    assert!(values.as_ptr().is_aligned() && values == [Aligned(7), Aligned(7)]);
    assert_eq!(live(tag), (1, 256_000));
    drop(values);
    assert_eq!(live(tag), (0, 0));
}

#[test]
fn every_allocator_aligns_and_keeps_bytes() {
    for allocator in [Allocator::HEAP, Allocator::arena(100), Allocator::segment(1 << 20)] {
        for align in (0..13).map(|log2| 1 << log2) {
            let layout = |size| Layout::from_size_align(size, align).unwrap();
            let mut block = Allocation::new_in(layout(3), &allocator);
            // SAFETY: the block has three bytes at least, before and after.
            unsafe {
                block.as_ptr().cast::<[u8; 3]>().write(*b"abc");
                block.try_resize(layout(50_000)).unwrap();
                assert_eq!(block.as_ptr().cast::<[u8; 3]>().read(), *b"abc");
            }
            assert_eq!((block.as_ptr().addr() % align, block.size()), (0, 50_000));
            assert_eq!(block.header().unwrap().allocator(), allocator.kind());
        }
    }
}

#[test]
fn a_full_segment_refuses_and_loses_nothing() {
    let segment = Allocator::segment_in(Box::leak(Box::new_uninit_slice(16 << 10)));
    let mut array = Array::with_capacity_in(0, &segment);
    let mut map = Map::with_capacity_in(0, &segment);
    let mut deque = Deque::with_capacity_in(0, &segment);
    let mut count = 0u64;
    let error = loop {
        match array.try_reserve(1).and(map.try_reserve(1)).and(deque.try_reserve(1)) {
            Ok(()) => (array.push(count), map.insert(count, ()), deque.push_front(count)),
            Err(error) => break error,
        };
        count += 1;
    };
    assert!(matches!(error, AllocError::OutOfMemory { allocator: AllocatorKind::Segment, .. }));
    assert!(count > 100 && array.iter().copied().eq(0..count) && deque.iter().rev().eq(&array));
    assert!(array.iter().all(|key| map.contains_key(key)));
    assert_eq!(array.try_reserve(usize::MAX), Err(AllocError::CapacityOverflow));

    drop((array, map, deque));
    assert!(Array::<u8>::new().try_reserve_in(12 << 10, &segment).is_ok());
    // Leaked on purpose above; this keeps LeakSanitizer from reporting it.
    static KEPT: std::sync::OnceLock<Allocator> = std::sync::OnceLock::new();
    KEPT.get_or_init(|| segment);
}

#[test]
fn an_arena_starts_over_once_it_is_empty() {
    let arena = Allocator::arena(512);
    let frame = || (0..20).map(|_| Array::<u64>::with_capacity_in(9, &arena)).collect::<Vec<_>>();
    let addresses = |arrays: Vec<Array<u64>>| arrays.iter().map(Array::as_ptr).collect::<Vec<_>>();
    assert_eq!(addresses(frame()), addresses(frame()));
}

struct Counting(Arc<AtomicUsize>);

// SAFETY: it passes everything on to the system.
unsafe impl Allocate for Counting {
    fn allocate(&mut self, layout: Layout) -> Option<NonNull<u8>> {
        self.0.fetch_add(layout.size(), Relaxed);
        // SAFETY: the size is never zero.
        NonNull::new(unsafe { System.alloc(layout) })
    }

    unsafe fn deallocate(&mut self, block: NonNull<u8>, layout: Layout) {
        self.0.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block.as_ptr(), layout) }
    }
}

#[test]
fn a_custom_allocator_lives_as_long_as_its_blocks() {
    let taken = Arc::new(AtomicUsize::new(0));
    let mut array = Array::with_capacity_in(0, &Allocator::custom(Counting(taken.clone())));
    array.extend(0..1000u32);
    assert!(taken.load(Relaxed) >= 4000 && Arc::strong_count(&taken) == 2);
    drop(array);
    assert_eq!((taken.load(Relaxed), Arc::strong_count(&taken)), (0, 1));
}

/// Each case runs in a child process, which AddressSanitizer must stop.
#[cfg(asan)]
#[test]
fn a_read_of_unused_capacity_is_caught() {
    const NAME: &str = "memory::a_read_of_unused_capacity_is_caught";
    if let Ok(case) = std::env::var("READ_UNUSED") {
        let mut array = Array::with_capacity_in(8, &Allocator::arena(999));
        let (mut deque, mut map) = (Deque::from([1u64, 2]), Map::from([(1u64, 2u64)]));
        array.extend([1u64, 2]);
        let unused: *const u64 = match case.as_str() {
            "spare" => array.as_ptr().wrapping_add(2),
            "popped" => (&raw const array[1], array.pop()).0,
            "deque" => (&raw const deque[0], deque.pop_front()).0,
            "map" => (&raw const map[&1], map.remove(&1)).0,
            _ => &raw const array[1],
        };
        // SAFETY: the address lies in a live block.
        std::hint::black_box(unsafe { unused.read_volatile() });
        return;
    }
    for case in ["spare", "popped", "deque", "map", "used"] {
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        child.args(["--exact", NAME]).env("READ_UNUSED", case).env("ASAN_OPTIONS", "symbolize=0");
        let report = String::from_utf8(child.output().unwrap().stderr).unwrap();
        assert_eq!(report.contains("use-after-poison"), case != "used", "{case}: {report}");
    }
}

#[test]
fn an_arena_tells_its_size_and_which_block_keeps_it_from_starting_over() {
    let (arena, hud) = (Allocator::arena(1000), Tag::new("hud"));
    assert_eq!((arena.reserved_bytes(), arena.live_blocks()), (Some(0), Some(vec![])));
    let frame = || drop([0, 1].map(|_| Array::<u8>::with_capacity_in(900, &arena)));
    let kept = hud.scope(|| Array::from_iter_in([7u8], &arena));
    (0..10).for_each(|_| frame());
    let grown = arena.reserved_bytes().unwrap();
    assert!(grown >= 10_000);

    let newer = Array::<u8>::with_capacity_in(5, &arena);
    let blocks = arena.live_blocks().unwrap();
    let blocks = Vec::from_iter(blocks.iter().map(|block| (block.address, block.size, block.tag)));
    assert_eq!(blocks, [(kept.as_ptr().addr(), 1, hud), (newer.as_ptr().addr(), 5, Tag::UNTAGGED)]);
    drop((kept, newer));
    (0..10).for_each(|_| frame());
    assert_eq!(arena.reserved_bytes(), Some(grown));

    assert_eq!(Allocator::segment(4096).reserved_bytes(), Some(4096));
    assert_eq!((Allocator::HEAP.reserved_bytes(), Allocator::HEAP.live_blocks()), (None, None));
}

#[test]
fn containers_are_made_and_grow_in_an_allocator() {
    use rookscope_core::{Buffer, Set, String};
    let arena = Allocator::arena(1000);
    macro_rules! check {
        ($($Container:ident $(<$($T:ty),*>)? = $items:expr),*) => {$(
            // The filter hides the length, so the container has to grow.
            let collected = $Container::from_iter_in($items.filter(|_| true), &arena);
            let mut extended = $Container$(::<$($T),*>)?::new_in(&arena);
            extended.extend($items);
            let expected: $Container$(<$($T),*>)? = $items.collect();
            assert!(collected == expected && extended == expected);
            assert!([collected, extended].iter().all(|made| made.allocation().allocator() == arena));
        )*};
    }
    check!(Array<u8> = 0..99, Deque<u8> = 0..99, Set<u8> = 0..99, String = 'a'..='z');
    check!(Map<u8, u8> = (0..99).zip(1..));
    let buffer = Buffer::from_iter_in((0..9).filter(|n| n % 4 == 0), &arena);
    assert!(*buffer == [0, 4, 8] && buffer.allocation().allocator() == arena);
}
