//! Values for people: named children, and a bounded tree of them. For one line, see [`Inspector::line`].
//!
//! [`Inspector::line`]: crate::Inspector::line

mod rows;
#[cfg(test)]
mod tests;
mod text;
mod tree;

pub use rows::{Role, Row, Rows};
pub use text::Ink;
pub use tree::{Limits, Omitted, Tree};
