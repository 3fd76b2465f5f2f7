//! The terminal inspector. Internal to rookscope.
//!
//! It renders a [`Session`], and decides nothing about the target itself. The main loop is in
//! [`terminal`], and each turn of it goes through these steps:
//!
//! 1. [`keys`] turns a key or a click into a command.
//! 2. [`app`] applies the command to its own state, or passes it to one of the four [`screens`].
//! 3. The [`model`] and the visible screen start the work that they need, and take in finished work.
//! 4. [`window`] draws the state. Drawing changes nothing.
//!
//! Whatever reads the target runs as a [`task`] on another thread, so a key never waits for it. Only
//! the rows on the screen are read ([`tree`]), however large a container is.

mod app;
mod bytes;
mod keys;
mod model;
mod prompt;
mod screens;
mod task;
mod terminal;
mod text;
mod tree;
mod window;

use std::sync::Arc;

use rookscope_session::{LayoutWatcher, Scope, Session};
pub use terminal::run;

/// What the inspector opens with.
pub struct Start {
    pub session: Arc<Session>,
    /// An earlier state of the program, to show what grew since.
    pub baseline: Option<Arc<Session>>,
    /// The thread to show first, and the frame in which expressions are evaluated.
    pub scope: Scope,
    /// Watches the session's layout files, since before they were loaded.
    pub watcher: LayoutWatcher,
}
