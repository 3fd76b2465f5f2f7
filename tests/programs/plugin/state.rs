//! What the host and the plugin pass between them.

use rookscope_core::{Array, Deque, Map};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Counts its drops.
pub struct Counted(pub &'static AtomicUsize);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.fetch_add(1, Relaxed);
    }
}

#[derive(Default)]
pub struct State {
    pub array: Array<Counted>,
    pub deque: Deque<Counted>,
    pub map: Map<u8, Counted>,
}
