//! How far an analysis has come, and a way to stop it.

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Shared between an analysis and whoever watches it.
#[derive(Default)]
pub struct Progress {
    stage: Mutex<(&'static str, u64)>,
    done: AtomicU64,
    cancelled: AtomicBool,
}

/// The analysis was told to stop.
#[derive(Clone, Copy, Debug)]
pub struct Cancelled;

impl fmt::Display for Cancelled {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("the analysis was cancelled")
    }
}

impl std::error::Error for Cancelled {}

impl Progress {
    /// What is being done.
    pub fn stage(&self) -> &'static str {
        self.stage.lock().map_or("", |stage| stage.0)
    }

    /// How much of this stage is done, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        let total = self.stage.lock().map_or(0, |stage| stage.1);
        (self.done.load(Relaxed) as f64 / total.max(1) as f64).min(1.0)
    }

    /// Makes the analysis return [`Cancelled`] soon.
    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Fails if the work was cancelled.
    pub fn check(&self) -> Result<(), Cancelled> {
        if self.is_cancelled() { Err(Cancelled) } else { Ok(()) }
    }

    pub(crate) fn begin(&self, stage: &'static str, total: usize) -> Result<(), Cancelled> {
        if let Ok(mut current) = self.stage.lock() {
            *current = (stage, total as u64);
        }
        self.reach(0)
    }

    pub(crate) fn reach(&self, done: usize) -> Result<(), Cancelled> {
        self.done.store(done as u64, Relaxed);
        self.check()
    }
}
