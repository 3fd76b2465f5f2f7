//! A dynamic library with its own copy of the core crate. `host.rs` loads and unloads it.

mod state;

use rookscope_core::{Allocator, Array, Image, Shared, String, Tag};
use state::{Counted, State};
use std::sync::atomic::AtomicUsize;

#[unsafe(no_mangle)]
pub fn fill(state: &mut State, drops: &'static AtomicUsize) {
    let _scope = Tag::new("Game").enter();
    state.array.push(Counted(drops));
    state.deque.push_back(Counted(drops));
    state.map.insert(1, Counted(drops));
}

/// Grows one of the host's blocks, and frees another. Returns what this library's first tag counts.
#[unsafe(no_mangle)]
pub fn grow_and_free(grown: &mut Array<u8>, freed: Array<u8>) -> (usize, usize) {
    grown.reserve_exact(5000);
    drop(freed);
    let usage = Tag::new("Game").usage();
    (usage.blocks, usage.bytes)
}

#[unsafe(no_mangle)]
pub fn drop_host_things(_: Allocator, _: Image<Shared<String>>, _: Shared<String>) {}

#[unsafe(no_mangle)]
pub fn can_clone(shared: &Shared<String>) -> bool {
    std::panic::catch_unwind(|| shared.clone()).is_ok()
}
