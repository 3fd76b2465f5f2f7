//! Each limit of the containers and of images, at it and one past it. A program of its own,
//! because it uses up the process's tags.

use rookscope_core::image::{self, ErrorKind};
use rookscope_core::{AllocError, Allocator, Array, Deque, Image, Map, Reflect, Set, String, Tag};
use std::panic::catch_unwind;

/// A request within the limit gets as far as the allocator, which is too small for it.
#[track_caller]
fn holds_at_most(most: usize, reserve: impl Fn(usize, &Allocator) -> Result<(), AllocError>) {
    let small = Allocator::segment(4096);
    assert!(matches!(reserve(most, &small), Err(AllocError::OutOfMemory { .. })));
    assert_eq!(reserve(most + 1, &small), Err(AllocError::CapacityOverflow));
}

#[test]
fn elements_in_a_container() {
    let (most, in_a_table) = (2_147_483_647, 1_879_048_192);
    holds_at_most(most, |count, small| Array::<u8>::new().try_reserve_in(count, small));
    holds_at_most(most, |count, small| String::new().try_reserve_in(count, small));
    holds_at_most(most, |count, small| Deque::<u8>::new().try_reserve_in(count, small));
    holds_at_most(in_a_table, |count, small| Set::<u8>::new().try_reserve_in(count, small));
    holds_at_most(in_a_table, |count, small| Map::<u8, u8>::new().try_reserve_in(count, small));

    let mut array = Array::new();
    // SAFETY: `()` needs no memory and no initialising.
    unsafe { array.set_len(most - 1) };
    array.push(());
    assert_eq!(array.len(), most);
    assert!(catch_unwind(move || array.push(())).is_err());
}

/// One byte more does not compile: see `tests/test_core_rejected.py`.
#[test]
fn size_of_an_element() {
    let (mut array, mut map) = (Array::new(), Map::new());
    for byte in [1u8, 2] {
        array.push([byte; 65_535]);
        map.insert(byte, [byte; 65_534]);
    }
    assert_eq!((array[0][65_534], array[1][0]), (1, 2));
    assert_eq!((map[&1][65_533], map[&2][0]), (1, 2));
}

#[test]
fn elements_in_a_deques_block() {
    let mut deque = Deque::with_block_size(16_777_216);
    deque.extend([1u8, 2]);
    let loaded = Image::<Deque<u8>>::from_bytes(&image::to_bytes(&deque).unwrap()).unwrap();
    assert_eq!((loaded.root(), loaded.root().block_size()), (&deque, 16_777_216));
    assert!(catch_unwind(|| Deque::<u8>::with_block_size(16_777_217)).is_err());
}

#[test]
fn tags_and_their_names() {
    assert!(catch_unwind(|| Tag::new(&"a".repeat(104))).is_err());
    for number in 0..1023 {
        let name = format!("{number:103}");
        assert_eq!(Tag::new(&name).name(), name);
    }
    assert!(catch_unwind(|| Tag::new("one more")).is_err());
    assert_eq!(Tag::new(&format!("{:103}", 0)).name().trim(), "0");
}

#[derive(Debug, Default, PartialEq, Reflect)]
#[repr(C)]
struct Doll {
    in_array: Array<Doll>,
    in_deque: Deque<Doll>,
}

fn dolls(arrays: usize, deques: usize) -> Doll {
    let in_array = |inner, _| Doll { in_array: [inner].into(), ..Doll::default() };
    let in_deque = |inner, _| Doll { in_deque: [inner].into(), ..Doll::default() };
    (0..deques).fold((0..arrays).fold(Doll::default(), in_array), in_deque)
}

#[test]
fn blocks_on_one_path_when_writing() {
    for (arrays, deques) in [(500, 0), (0, 250)] {
        let deepest = dolls(arrays, deques);
        let loaded = Image::<Doll>::from_bytes(&image::to_bytes(&deepest).unwrap()).unwrap();
        assert!(*loaded.root() == deepest);
        let refusal = image::to_bytes(&dolls(arrays + 1, deques)).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::Limit);
    }
}

#[test]
fn blocks_on_one_path_when_loading() {
    // Links are relative, so a copy of the first doll and its block's header adds a level.
    let deepened = |arrays| {
        let mut bytes = image::to_bytes(&dolls(arrays, 0)).unwrap();
        let level = bytes[16..][..size_of::<Doll>() + 16].to_vec();
        bytes.splice(16..16, level.iter().copied());
        for size_or_table in [8, bytes.len() - 8] {
            let word = bytes[size_or_table..].first_chunk_mut().unwrap();
            *word = (u64::from_ne_bytes(*word) + level.len() as u64).to_ne_bytes();
        }
        Image::<Doll>::from_bytes(&bytes)
    };
    assert!(*deepened(499).unwrap().root() == dolls(500, 0));
    assert!(deepened(500).err().unwrap().to_string().contains("nested too deeply"));
}

#[test]
fn alignment_in_an_image() {
    #[derive(Reflect)]
    #[repr(C, align(4096))]
    struct Page(u8);
    #[derive(Reflect)]
    #[repr(C, align(8192))]
    struct TwoPages(u8);

    let bytes = image::to_bytes(&Array::from([Page(7)])).unwrap();
    let loaded = Image::<Array<Page>>::from_bytes(&bytes).unwrap();
    assert_eq!((loaded.root()[0].0, loaded.root().as_ptr().addr() % 4096), (7, 0));
    let refusal = image::to_bytes(&Array::from([TwoPages(7)])).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Limit);
}
