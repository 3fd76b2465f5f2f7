//! Safe programs that once reached undefined behaviour or a wrong count. AddressSanitizer watches them.

#![allow(coherence_leak_check)]

use crate::images::through_image;
use rookscope_core::image::{self, ErrorKind};
use rookscope_core::{
    Allocate, Allocator, Array, Deque, Image, Map, Reflect, Shared, String, Tag, stable_hash,
};
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::RefCell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A type with a supertype whose destructor differs. It notes whether the right one ran.
#[derive(Reflect)]
#[repr(C)]
struct Element<F: Version>(bool, F);

trait Version {
    const IS_NEW: bool;
}

impl Version for PhantomData<for<'a> fn(&'a str)> {
    const IS_NEW: bool = false;
}

impl Version for PhantomData<fn(&'static str)> {
    const IS_NEW: bool = true;
}

type Old = Element<PhantomData<for<'a> fn(&'a str)>>;
type New = Element<PhantomData<fn(&'static str)>>;

thread_local!(static NEW_DROPPED_AS_NEW: RefCell<Vec<bool>> = const { RefCell::new(Vec::new()) });

impl<F: Version> Drop for Element<F> {
    fn drop(&mut self) {
        if self.0 {
            NEW_DROPPED_AS_NEW.with_borrow_mut(|dropped| dropped.push(F::IS_NEW));
        }
    }
}

#[test]
fn a_value_that_enters_a_coerced_container_is_dropped_as_its_own_type() {
    fn old() -> Old {
        Element(false, PhantomData)
    }
    fn new() -> New {
        Element(true, PhantomData)
    }
    fn array() -> Array<New> {
        Array::<Old>::from([old()])
    }
    fn deque() -> Deque<New> {
        Deque::<Old>::from([old()])
    }
    fn map() -> Map<u8, New> {
        Map::<u8, Old>::from([(0, old())])
    }
    fn edited<T: Reflect + Default>(container: T, change: fn(image::Edit<T>)) {
        let mut image = through_image(&T::default());
        image.edit().set(container);
        change(image.edit());
    }
    let ways: &[fn()] = &[
        || array().push(new()),
        || array().insert(0, new()),
        || array()[0] = new(),
        || array().extend([new()]),
        || array().append(&mut [new()].into()),
        || drop(Array::from([new()]).split_off(0)),
        || drop(array().splice(.., [new()])),
        || array().retain_mut(|element| (*element = new(), true).1),
        || deque().push_front(new()),
        || deque()[0] = new(),
        || deque().iter_mut().for_each(|element| *element = new()),
        || drop(map().insert(1, new())),
        || drop(map().insert(0, new())),
        || *map().get_mut(&0).unwrap() = new(),
        || *map().get_hashed_mut(stable_hash(&0u8), &0).unwrap() = new(),
        || _ = map().entry(1).or_insert(new()),
        || map().values_mut().for_each(|element| *element = new()),
        || map().retain(|_, element| (*element = new(), true).1),
        || edited(array(), |array| array.at(0).unwrap().set(new())),
        || edited(deque(), |deque| deque.at(0).unwrap().set(new())),
        || edited(map(), |map| map.value(&0).unwrap().set(new())),
    ];
    for (index, way) in ways.iter().enumerate() {
        way();
        assert_eq!(NEW_DROPPED_AS_NEW.take(), [true], "way {index}");
    }
}

#[test]
fn a_borrow_in_a_container_ends_with_its_last_use() {
    let mut words = vec!["rook".to_owned()];
    let (map, deque) = (Map::from([(&*words[0], 1)]), Deque::from([&words[0]]));
    assert_eq!(map[&**deque[0]], 1);
    words.clear();
}

#[test]
fn a_clone_that_a_check_makes_keeps_the_image_alive() {
    static SEEN: Mutex<Vec<Shared<String>>> = Mutex::new(Vec::new());
    #[derive(Reflect)]
    #[repr(C)]
    #[reflect(check = |asset| { SEEN.lock().unwrap().push(asset.name.clone()); asset.accepted })]
    struct Asset {
        name: Shared<String>,
        accepted: bool,
    }

    let mut bytes =
        image::to_bytes(&Asset { name: String::from("orc").into(), accepted: true }).unwrap();
    let _neighbour = through_image(&1u32);
    assert!(Image::<Asset>::from_bytes(&bytes).is_ok());
    bytes[24] = 0;
    assert!(Image::<Asset>::from_bytes(&bytes).is_err());
    let _reuse = [vec![b'X'; bytes.len()], vec![b'X'; bytes.len()]];
    let seen = std::mem::take(&mut *SEEN.lock().unwrap());
    assert!(seen.len() == 3 && seen.iter().all(|name| **name == "orc"));
}

#[test]
fn a_value_that_fails_its_check_is_not_written() {
    #[derive(Reflect)]
    #[repr(C)]
    #[reflect(check = |sorted| sorted.0.is_sorted())]
    struct Sorted(Array<u32>);
    #[derive(Reflect)]
    #[repr(C)]
    #[reflect(check = |_| false)]
    struct Never;

    let lists = Map::from([(1u8, Deque::from([Sorted([1, 2].into()), Sorted([2, 1].into())]))]);
    let mut out = Vec::new();
    let error = image::write_to(&mut out, &lists).unwrap_err();
    assert_eq!(error.to_string(), "at `root[#0][1]`: a `Sorted` fails its check");
    assert!(error.kind() == ErrorKind::FailedCheck && out.is_empty());
    assert!(image::to_bytes(&Array::from([Never])).is_err());
}

#[test]
fn a_type_named_like_a_primitive_does_not_become_an_enums_tag() {
    #[allow(non_camel_case_types, dead_code)]
    type u16 = u8;
    #[derive(Reflect)]
    #[repr(u16)]
    enum Only {
        Variant,
    }
    let mut bytes = image::to_bytes(&Only::Variant).unwrap();
    bytes[17] = 1;
    assert!(Image::<Only>::from_bytes(&bytes).is_err());
}

#[test]
fn tag_scopes_may_end_in_any_order() {
    let tags = ["scope 0", "scope 1", "scope 2"].map(Tag::new);
    for seed in 0..200u64 {
        let mut open = Vec::new();
        for step in 0..40u64 {
            let random = rookscope_core::stable_hash(&(seed, step)) as usize;
            if random.is_multiple_of(2) || open.is_empty() {
                open.push((tags[random % 3], tags[random % 3].enter()));
            } else {
                drop(open.remove(random / 2 % open.len()));
            }
            assert_eq!(Tag::current(), open.last().map_or(Tag::UNTAGGED, |(tag, _)| *tag));
        }
    }
    assert!(tags.iter().all(|tag| tag.usage().blocks == 0));
}

#[test]
fn an_allocator_that_panics_on_a_free_leaves_containers_whole() {
    static PANIC: AtomicBool = AtomicBool::new(false);
    struct Touchy;
    // SAFETY: it passes everything on to the system.
    unsafe impl Allocate for Touchy {
        fn allocate(&mut self, layout: Layout) -> Option<NonNull<u8>> {
            // SAFETY: the size is never zero.
            NonNull::new(unsafe { System.alloc(layout) })
        }

        unsafe fn deallocate(&mut self, block: NonNull<u8>, layout: Layout) {
            // SAFETY: the caller's promise.
            unsafe { System.dealloc(block.as_ptr(), layout) };
            assert!(!PANIC.swap(false, Relaxed));
        }
    }

    let mut deque = Deque::with_block_size(2);
    deque.reserve_in(20, &Allocator::custom(Touchy));
    deque.extend([1, 2, 3]);
    PANIC.store(true, Relaxed);
    assert!(catch_unwind(AssertUnwindSafe(|| deque.shrink_to_fit())).is_err());
    assert_eq!(deque, [1, 2, 3]);
}
