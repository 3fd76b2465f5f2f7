//! Element types that count themselves and panic on demand, and the loop that drives a container
//! beside its model.

use rookscope_core::{Allocator, StableHash, StableHasher, Tag};
use std::cell::{Cell, RefCell};
use std::fmt::Debug;
use std::ops::Range;
use std::panic::{self, AssertUnwindSafe};

/// SplitMix64.
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((bits ^ bits >> 31) % limit as u64) as usize
    }

    pub(crate) fn range(&mut self, len: usize) -> Range<usize> {
        let start = self.below(len + 1);
        start..start + self.below((len - start).min(12) + 1)
    }

    pub(crate) fn allocator(&mut self) -> Allocator {
        match self.below(3) {
            0 => Allocator::HEAP,
            1 => Allocator::arena(2048),
            _ => Allocator::segment(1 << 20),
        }
    }
}

thread_local! {
    static LIVE: Cell<isize> = const { Cell::new(0) };
    /// Whether each `Tracked` so far is alive.
    static ALIVE: RefCell<Vec<bool>> = RefCell::new(Vec::with_capacity(1 << 20));
    /// How many more element operations succeed before one panics.
    static FUSE: Cell<Option<usize>> = const { Cell::new(None) };
}

struct Blown;

fn burn_fuse() {
    match FUSE.take() {
        // This skips the panic hook, and so prints nothing.
        Some(0) => panic::resume_unwind(Box::new(Blown)),
        left => FUSE.set(left.map(|left| left - 1)),
    }
}

/// Passes `value` on, or panics as an element operation would.
pub(crate) fn burning(value: u32) -> u32 {
    burn_fuse();
    value
}

/// Runs `work` with no element operation panicking.
pub(crate) fn calmly<R>(work: impl FnOnce() -> R) -> R {
    let fuse = FUSE.take();
    let result = work();
    FUSE.set(fuse);
    result
}

pub(crate) trait Element: Clone + Debug + Eq + StableHash {
    /// Whether `LIVE` counts it.
    const COUNTED: bool = true;

    fn new(value: u32) -> Self;
    fn value(&self) -> u32;

    /// A value that this type can hold.
    fn pick(random: &mut Random) -> u32 {
        random.below(300) as u32
    }
}

impl Element for u32 {
    const COUNTED: bool = false;

    fn new(value: u32) -> u32 {
        value
    }

    fn value(&self) -> u32 {
        *self
    }
}

/// Over-aligned. It knows when it is used after its drop, and its hash is so poor that probes are long.
#[derive(Debug)]
#[repr(align(64))]
pub(crate) struct Tracked {
    serial: usize,
    value: u32,
}

impl Element for Tracked {
    fn new(value: u32) -> Tracked {
        LIVE.set(LIVE.get() + 1);
        ALIVE.with_borrow_mut(|alive| {
            alive.push(true);
            Tracked { serial: alive.len() - 1, value }
        })
    }

    fn value(&self) -> u32 {
        assert!(std::hint::black_box(std::ptr::from_ref(self)).is_aligned());
        assert!(ALIVE.with_borrow(|alive| alive[self.serial]), "used after its drop");
        self.value
    }
}

impl Drop for Tracked {
    fn drop(&mut self) {
        self.value();
        ALIVE.with_borrow_mut(|alive| alive[self.serial] = false);
        LIVE.set(LIVE.get() - 1);
        burn_fuse();
    }
}

/// Zero-sized and over-aligned, with a destructor.
#[derive(Debug)]
#[repr(align(32))]
pub(crate) struct Nothing;

impl Element for Nothing {
    fn new(_: u32) -> Nothing {
        LIVE.set(LIVE.get() + 1);
        Nothing
    }

    fn value(&self) -> u32 {
        assert!(std::hint::black_box(std::ptr::from_ref(self)).is_aligned());
        0
    }

    fn pick(_: &mut Random) -> u32 {
        0
    }
}

impl Drop for Nothing {
    fn drop(&mut self) {
        LIVE.set(LIVE.get() - 1);
        burn_fuse();
    }
}

macro_rules! panicking_operations {
    ($($Type:ident),*) => {$(
        impl Clone for $Type {
            fn clone(&self) -> Self {
                burn_fuse();
                Self::new(self.value())
            }
        }

        impl PartialEq for $Type {
            fn eq(&self, other: &Self) -> bool {
                burn_fuse();
                self.value() == other.value()
            }
        }

        impl Eq for $Type {}

        impl StableHash for $Type {
            fn stable_hash(&self, hasher: &mut StableHasher) {
                burn_fuse();
                hasher.write_u64((self.value() % 7).into());
            }
        }
    )*};
}

panicking_operations!(Tracked, Nothing);

pub(crate) fn values<'a, E: Element + 'a>(elements: impl IntoIterator<Item = &'a E>) -> Vec<u32> {
    elements.into_iter().map(E::value).collect()
}

pub(crate) fn owned<E: Element>(element: E) -> u32 {
    element.value()
}

/// A container beside its `std` counterpart.
pub(crate) trait Modelled: Default {
    /// Does one random thing to both, and compares what they return.
    fn step(&mut self, random: &mut Random);
    /// Makes the model follow the container, whose contents a panic leaves unspecified.
    fn resynchronise(&mut self);
    /// Compares the contents, and returns how many counted elements the container holds.
    fn compare(&self) -> usize;
}

/// Every other seed makes element operations panic. No element or block may leak even then.
pub(crate) fn run<M: Modelled>() {
    let name = std::any::type_name::<M>();
    let tag = Tag::new(&name[name.len().saturating_sub(100)..]);
    ALIVE.with_borrow_mut(Vec::clear);
    for seed in 0..if cfg!(debug_assertions) { 16 } else { 100 } {
        let _scope = tag.enter();
        let (mut subject, mut random) = (M::default(), Random(seed));
        for step in 0..400 {
            FUSE.set((seed % 2 == 1 && random.below(4) == 0).then(|| random.below(12)));
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| subject.step(&mut random)));
            FUSE.set(None);
            match outcome {
                Ok(()) => {}
                Err(panic) if panic.is::<Blown>() => subject.resynchronise(),
                Err(_) => panic!("seed {seed}, step {step}"),
            }
            assert_eq!(subject.compare() as isize, LIVE.get(), "seed {seed}, step {step}");
        }
        FUSE.set((seed % 2 == 1).then_some(1));
        drop(panic::catch_unwind(AssertUnwindSafe(|| drop(subject))));
        FUSE.set(None);
        assert_eq!((LIVE.get(), tag.usage().blocks, tag.usage().bytes), (0, 0, 0), "seed {seed}");
        ALIVE.with_borrow_mut(Vec::clear);
    }
    assert!(tag.usage().peak > 0);
}
