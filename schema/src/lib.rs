//! The rookscope layout language: parse, check and print descriptions of containers.
//!
//! This crate does no I/O and knows no types: whether a name is a member, a global or a type is
//! decided when a layout is bound to a program. No input makes it panic, and nesting is bounded.
//!
//! [`parse`] turns the text of one file into a [`File`], a syntax tree that keeps its comments and
//! prints back as source. A [`Schema`] joins the files that are used together, and
//! [`Schema::check`] finds their mistakes. Each [`Diagnostic`] has the [`Span`] that it is about.
//!
//! ```
//! let file = rookscope_schema::parse("list.layout", "layout List<*> { size count_; }")?;
//! assert_eq!(file.layouts[0].patterns[0].name.to_string(), "List<*>");
//! rookscope_schema::Schema::new(vec![file]).check()?;
//! # Ok::<(), rookscope_schema::Diagnostics>(())
//! ```
#![deny(missing_docs)]
#![forbid(unsafe_code)]
#![cfg_attr(not(feature = "internal"), allow(dead_code, unreachable_pub, unused_imports))]

mod diagnostic;
mod parse;
mod print;
mod tree;

#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod pattern;
#[cfg(not(feature = "internal"))]
mod pattern;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub mod plan;
#[cfg(not(feature = "internal"))]
mod plan;

pub use diagnostic::{Diagnostic, Diagnostics, Span};
#[cfg(feature = "internal")]
#[doc(hidden)]
pub use diagnostic::{SourceFile, near_miss};
pub use parse::parse;
#[cfg(feature = "internal")]
#[doc(hidden)]
pub use parse::{MAX_FILE_SIZE, MAX_NESTING, parse_command, parse_expression, parse_leniently};
pub use tree::*;

impl Schema {
    /// Finds every mistake that can be found without a program's types.
    pub fn check(&self) -> Result<(), Diagnostics> {
        plan::lower(self).map(drop)
    }
}
