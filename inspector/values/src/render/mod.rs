//! Writes values for people and for programs.
//!
//! `line` gives the one-line form. [`Rows`] lists a value's children under the names that people
//! see. A [`Tree`] uses both to read as much of a value as its [`Limits`] allow, and `tree_text`
//! lays that out in lines. `export` streams all of a value as JSON.

mod export;
mod line;
mod rows;
mod tree;
mod tree_text;

pub(crate) use export::export;
pub(crate) use line::{Line, join, line};
pub(crate) use rows::has_rows;
pub use rows::{Role, Row, Rows};
pub use tree::{Limits, Omitted, Tree};
pub use tree_text::Highlight;

use crate::base::{Failure, Message};
use crate::message;

/// How deep values may nest.
pub const MAX_DEPTH: usize = 500;

pub(crate) fn too_deep() -> Failure {
    Failure::error(message!("values nest more than {} deep", Message::own(MAX_DEPTH)))
}
