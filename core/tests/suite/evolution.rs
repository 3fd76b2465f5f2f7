//! `image::read` on chosen changes of type. `tests/test_core_evolution.py` tries random ones.

use crate::images::{Level, level};
use rookscope_core::image::{self, ErrorKind};
use rookscope_core::{
    Array, Image, Map, Optional, Reflect, Set, Shared, StableHash, StableHasher, String, Tag,
};
use std::cell::OnceCell;
use std::fmt::Debug;
use std::num::NonZero;
use std::rc::Rc;
use std::time::Duration;

fn convert<New: Reflect>(old: &impl Reflect) -> Result<New, image::Error> {
    image::from_bytes(&image::to_bytes(old).unwrap())
}

#[track_caller]
fn refused<New: Reflect + Debug>(old: &impl Reflect, kind: ErrorKind, expected: &str) {
    let error = convert::<New>(old).unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(expected), "{error:?}");
}

macro_rules! records {
    ($($(#[$attribute:meta])* $Name:ident $(<$T:ident>)? { $($fields:tt)* })*) => {$(
        #[derive(Reflect, Debug, PartialEq, Eq, Clone)]
        #[repr(C)]
        $(#[$attribute])*
        struct $Name $(<$T>)? { $($fields)* }
    )*};
}

#[test]
fn an_unchanged_type_is_read_as_an_ordinary_value() {
    let (bytes, tag) = (image::to_bytes(&level()).unwrap(), Tag::new("read"));
    let misaligned = [&[0], &bytes[..]].concat();
    let read: Level = tag.scope(|| image::from_bytes(&misaligned[1..])).unwrap();
    assert!(level() == read && !read.tiles.allocation().is_relative());
    drop(read);
    assert_eq!(tag.usage().blocks, 0);
}

#[test]
fn damage_gives_an_error_or_the_value_that_validation_accepts() {
    let mut bytes = image::to_bytes(&level()).unwrap();
    let type_table = u64::from_ne_bytes(*bytes.last_chunk().unwrap()) as usize;
    let (mut accepted, mut refused) = (0, 0);
    let (in_values, in_types) = if cfg!(debug_assertions) { (61, 499) } else { (1, 7) };
    let chosen =
        |bit: &usize| bit.is_multiple_of(if bit / 8 < type_table { in_values } else { in_types });
    for bit in (0..8 * bytes.len()).filter(chosen) {
        bytes[bit / 8] ^= 1 << (bit % 8);
        match (image::from_bytes::<Level>(&bytes), Image::<Level>::from_bytes(&bytes)) {
            (Ok(read), loaded) => {
                accepted += 1;
                assert!(loaded.is_err() || loaded.unwrap().root().tiles == read.tiles);
                Image::<Level>::from_bytes(&image::to_bytes(&read).unwrap()).unwrap();
            }
            (Err(error), loaded) => {
                refused += 1;
                // Validation does not compare keys, and does not read what the type table repeats.
                let is_expected = error.kind() != ErrorKind::Corrupt || bit / 8 >= type_table;
                assert!(loaded.is_err() || is_expected, "bit {bit}: {error}");
            }
        }
        bytes[bit / 8] ^= 1 << (bit % 8);
    }
    assert!(accepted > 30 && refused > 30, "{accepted} accepted, {refused} refused");
}

#[test]
fn the_strict_ways_to_open_point_to_read() {
    let error = Image::<u16>::from_bytes(&image::to_bytes(&1u8).unwrap()).unwrap_err();
    assert!(error.to_string().contains("`image::read`"), "{error}");
}

#[test]
fn keys_are_hashed_again_whatever_their_type() {
    records! {
        #[derive(StableHash)] Old<T> { a: T, b: u8 }
        #[derive(StableHash)] New<T> { b: u8, a: T }
    }
    #[derive(Reflect)]
    #[repr(C)]
    struct Index<K> {
        by_key: Map<K, u8>,
    }
    let old = (0..50).map(|n| (Old { a: [Optional::Some(n)], b: 1 }, n)).collect();
    let new: Index<New<[Optional<i64>; 1]>> = convert(&Index { by_key: old }).unwrap();
    assert!((0..50).all(|n| new.by_key[&New { a: [Optional::Some(n.into())], b: 1 }] == n));

    // Bytes hash in another way than wider numbers do.
    let sets: Set<Array<u16>> = convert(&Set::from([Array::from([1u8, 2]), [].into()])).unwrap();
    assert!(sets.contains(&[1, 2][..]) && sets.contains(&[][..]));
}

#[test]
fn a_key_whose_hash_cannot_be_known_is_refused() {
    records!(Wrapped<T> { inner: T });
    impl<T: StableHash> StableHash for Wrapped<T> {
        fn stable_hash(&self, hasher: &mut StableHasher) {
            (1u8, &self.inner).stable_hash(hasher);
        }
    }
    let set = Set::from([Wrapped { inner: 1u8 }]);
    refused::<Set<Wrapped<u8>>>(&set, ErrorKind::WrongType, "cannot be hashed again");
}

#[test]
fn nothing_but_a_removed_field_is_dropped() {
    records! {
        #[derive(StableHash)] Both { hp: u8, health: u8 }
        #[derive(StableHash)] One { hp: u8 }
        Renamed { #[reflect(alias = "hp")] health: u8 }
    }
    let (first, second) = (Both { hp: 1, health: 2 }, Both { hp: 1, health: 3 });
    refused::<Renamed>(&first, ErrorKind::WrongType, "both `root.hp` and `root.health`");
    refused::<Set<One>>(&Set::from([first, second]), ErrorKind::WrongType, "`root[#1]`: its key");
}

#[test]
fn a_converted_value_that_fails_its_check_is_never_dropped_as_its_type() {
    records! {
        Old { name: String }
        #[reflect(check = |new| new.count > 0)] New { name: String, #[reflect(default)] count: u8 }
    }
    impl Drop for New {
        fn drop(&mut self) {
            panic!("it relies on its check");
        }
    }
    let (old, tag) = (Array::from([Old { name: "orc".into() }]), Tag::new("failed check"));
    tag.scope(|| refused::<Array<New>>(&old, ErrorKind::FailedCheck, "`root[0]`: a `New` fails"));
    assert_eq!(tag.usage().blocks, 0);
}

#[test]
fn shared_values_stay_shared_even_if_read_as_two_types() {
    type Numbers<T> = Shared<Array<T>>;
    records! {
        Old { a: Numbers<u8>, b: Numbers<u8>, c: Numbers<u8> }
        New { c: Numbers<u8>, b: Numbers<u32>, a: Numbers<u8> }
    }
    let a = Shared::new(Array::from([7]));
    let new: New = convert(&Old { b: a.clone(), c: a.clone(), a }).unwrap();
    assert!(Shared::ptr_eq(&new.a, &new.c) && Shared::strong_count(&new.a) == 2);
    assert!(*new.a == [7] && *new.b == [7]);
}

#[test]
fn a_small_file_cannot_ask_for_a_huge_value() {
    records! {
        Empty {}
        Large { #[reflect(default)] numbers: [u64; 32] }
    }
    let mut many = Array::<Empty>::new();
    // SAFETY: the elements have no bytes.
    unsafe { many.set_len(i32::MAX as usize) };
    assert_eq!(convert::<Array<Empty>>(&many).unwrap().len(), many.len());
    refused::<Array<Large>>(&many, ErrorKind::Limit, "far larger than its image");
}

#[test]
fn a_cycle_is_refused() {
    records!(Node { children: Array<Node> });
    let leaf = || Node { children: Array::new() };
    let mut bytes =
        image::to_bytes(&Node { children: [Node { children: [leaf()].into() }].into() });
    let bytes = bytes.as_mut().unwrap();
    // The first child is at 56, and its allocation at 72.
    bytes[72..80].copy_from_slice(&((56i64 - 72) | 1).to_ne_bytes());
    let error = image::from_bytes::<Node>(bytes).unwrap_err().to_string();
    assert!(error.contains("`root.children[0].children` (offset 72): a block overlaps"), "{error}");
}

#[test]
fn a_skipped_field_starts_as_its_default_however_the_image_is_opened() {
    records!(Mesh {
        #[reflect(skip)]
        cache: OnceCell<Rc<str>>,
        name: String,
        #[reflect(skip, default = || usize::MAX)]
        handle: usize,
    });
    let mesh = |handle| Mesh { cache: OnceCell::new(), name: "orc".into(), handle };
    let used = Mesh { cache: Rc::<str>::from("secret").into(), ..mesh(5) };
    let bytes = image::to_bytes(&Array::from([used])).unwrap();
    assert_eq!(bytes, image::to_bytes(&Array::from([mesh(6)])).unwrap());
    assert_eq!(image::from_bytes::<Array<Mesh>>(&bytes).unwrap(), [mesh(usize::MAX)]);

    let tag = Tag::new("skipped");
    tag.scope(|| {
        let mut image = Image::<Array<Mesh>>::from_bytes(&bytes).unwrap();
        assert_eq!(*image.root(), [mesh(usize::MAX)]);
        image.root()[0].cache.get_or_init(|| "filled".into());
        image.edit().at(0).unwrap().field(|mesh| &mesh.name).make_mut().push('s');
        assert_eq!(image.root()[0].name, "orcs");
    });
    assert!(tag.usage().blocks <= 1, "only the list of open images may remain");
}

#[test]
fn optional_values_non_zero_numbers_and_durations_are_validated() {
    records!(Timer { period: Duration, id: NonZero<u16>, owner: Optional<u8> });
    let timer = Timer { period: Duration::MAX, id: NonZero::<u16>::MIN, owner: Some(4).into() };
    let bytes = image::to_bytes(&timer).unwrap();
    assert_eq!(*Image::<Timer>::from_bytes(&bytes).unwrap().root(), timer);
    let id = 16 + size_of::<Duration>();
    for (offset, byte, expected) in
        [(27, 0x7F, "nanoseconds"), (id, 0, "is zero"), (id + 2, 2, "no such variant")]
    {
        let mut bytes = bytes.clone();
        bytes[offset] = byte;
        let errors =
            [Image::<Timer>::from_bytes(&bytes).err(), image::from_bytes::<Timer>(&bytes).err()];
        assert!(errors.iter().all(|error| format!("{error:?}").contains(expected)), "{errors:?}");
    }
}
