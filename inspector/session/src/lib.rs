//! An open target, and every question that a user can ask about it. Internal to rookscope.
//!
//! rookscope has four front ends: the command, the terminal inspector, the HTML report and the Python
//! module. They must give the same answers, so none of them decides anything. A front end parses its
//! arguments, calls this crate, and renders the typed result.
//!
//! ```text
//! Inputs ─▶ Session ─┬─ evaluate, show, export ─▶ values
//!                    ├─ explain                ─▶ Explanation
//!                    ├─ stack                  ─▶ ThreadStack
//!                    ├─ Node::root             ─▶ the tree of threads, frames and variables
//!                    └─ heap ─▶ Analysis       ─▶ Table, Leaks, Verification, Why
//! ```
//!
//! A [`Session`] applies the rules that every answer must follow:
//!
//! - An answer is handed over only if the target has not changed while it was read
//!   ([`Session::check_unchanged`]).
//! - An answer that can be incomplete says so in its type ([`heap::Completeness`], [`heap::Leaks`]).
//! - Warnings from all the crates below are collected in one list ([`Session::warnings`]).
//! - Costly results, such as stacks and the analysis of the heap, are computed once.
//! - Long work takes a [`Progress`], through which another thread can watch and cancel it.
//!
//! [`layouts`], [`generate`] and [`lint`] work on layout files, and need no session.
//!
//! # Adding a command
//!
//! 1. Add a method to [`Session`] or [`heap::Analysis`] that returns a typed result. The result's
//!    `Serialize` is the command's JSON, and also what Python returns.
//! 2. Add a file to `inspector/cli/src/commands` that renders the result as text.
//! 3. Add a method to `python/src/session.rs` and `python/rookscope/_dump.py`.
//! 4. Show it in `inspector/tui` and `inspector/report`, if it has a natural place there.
//! 5. Add the question to `tests/python/test_front_ends_agree.py`.
#![forbid(unsafe_code)]

pub mod draft;
mod error;
mod escape;
pub mod explain;
mod expressions;
pub mod files;
pub mod generate;
pub mod groups;
pub mod heap;
pub mod layouts;
pub mod lint;
mod session;
pub mod source;
pub mod subject;
pub mod tasks;
#[cfg(test)]
mod tests;
pub mod threads;
pub mod tree;
pub mod waits;
mod warnings;
mod watch;

pub use error::{Error, Result};
pub use escape::escape_for_terminal;
pub use expressions::{Evaluated, Scope};
pub use rookscope_heap::Progress;
pub use session::{Inputs, Session, snapshot};
pub use warnings::{Warning, WarningKind};
pub use watch::LayoutWatcher;
