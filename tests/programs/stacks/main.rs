//! Panics under closures, iterators and a trait object, and aborts.

use std::cell::Cell;
use std::hint::black_box;
use std::sync::atomic::{AtomicU32, Ordering};

mod tally {
    pub static VISITS: super::AtomicU32 = super::AtomicU32::new(0);
}

thread_local! {
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

trait Job {
    fn run(&self, input: &[u32]) -> u32;
}

struct Pick {
    position: usize,
}

impl Job for Pick {
    #[inline(never)]
    fn run(&self, input: &[u32]) -> u32 {
        tally::VISITS.fetch_add(1, Ordering::Relaxed);
        DEPTH.set(black_box(DEPTH.get()) + 1);
        input[self.position] // The failing line.
    }
}

#[inline(never)]
fn total(jobs: &[Box<dyn Job>], input: &[u32]) -> u32 {
    jobs.iter().map(|job| job.run(input)).sum()
}

fn main() {
    black_box(&tally::VISITS);
    let jobs = [1, 7].map(|position| Box::new(Pick { position }) as Box<dyn Job>);
    let input = [10u32, 20, 30];
    black_box(total(black_box(&jobs), black_box(&input)));
}
