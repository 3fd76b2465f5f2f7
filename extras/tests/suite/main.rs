//! Each container against a naive model, with seeded random steps.

mod bounded;
mod images;
mod keyed;
mod space;
mod summary;

/// The queue's own source, on loom's atomics.
#[path = "."]
mod modelled {
    mod sync {
        pub(super) use loom::{cell::UnsafeCell, sync::atomic::AtomicUsize};
    }

    #[allow(dead_code, unreachable_pub)]
    #[path = "../../src/bounded/queue.rs"]
    pub(crate) mod queue;
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u32) -> u32 {
        self.0 += 1;
        (rookscope_core::stable_hash(&[self.0; 2]) % u64::from(limit)) as u32
    }
}

/// Runs `test` with several seeds, and checks that its blocks were counted and freed.
fn for_seeds(tag: &str, test: impl Fn(&mut Random)) {
    let tag = rookscope_core::Tag::new(tag);
    for seed in 0..12 {
        println!("seed {seed}");
        tag.scope(|| test(&mut Random(seed << 32)));
    }
    assert!(tag.usage().peak > 0 && tag.usage().blocks == 0, "{:?}", tag.usage());
}
