//! The terminal inspector. Internal to rookscope.
//!
//! - Keys become commands, commands change state, and drawing only reads.
//! - Whatever reads the target is a [`task`]: a key never waits more than a moment for one.
//! - A screen costs what is on it, however large the container.

mod app;
mod frame;
mod keys;
mod memory;
mod model;
mod prompt;
mod screens;
mod session;
mod task;
mod terminal;
mod text;
mod tree;

use std::sync::Arc;
use std::time::SystemTime;

use rookscope_symbols::Symbols;
use rookscope_values::Inspector;
pub use terminal::run;

/// What the inspector needs of the command line that started it. Errors are messages for the user.
pub trait Host: Send + Sync {
    /// Reads the target again. A live process is copied, and runs on.
    fn reopen(&self) -> Result<Inspector, String>;

    /// Reads the layout files again, for the same target.
    fn relayout(&self, symbols: Arc<Symbols>) -> Result<Inspector, String>;

    /// When each layout file was last written.
    fn layout_times(&self) -> Vec<SystemTime>;
}

/// What the inspector opens with.
pub struct Start {
    pub host: Arc<dyn Host>,
    pub inspector: Arc<Inspector>,
    /// An earlier state of the program, to show what grew since.
    pub baseline: Option<Arc<Inspector>>,
    /// The position of the thread to show first.
    pub thread: usize,
    /// The frame in which expressions are evaluated.
    pub frame: Option<usize>,
}
