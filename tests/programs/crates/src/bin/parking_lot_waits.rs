//! The scenes of `locks.rs`, with the locks of the crate parking_lot.

#[path = "../../../waits/locks.rs"]
mod locks;

use parking_lot::{Condvar, Mutex, MutexGuard, RwLock};

fn guard<G>(locked: G) -> G {
    locked
}

fn wait<'a, T>(condition: &Condvar, mut guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condition.wait(&mut guard);
    guard
}

fn main() {
    locks::main()
}
