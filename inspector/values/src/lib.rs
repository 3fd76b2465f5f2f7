//! Shows a target's values through layouts. Internal to rookscope.
//!
//! [`Inspector`] is the entry point, and its file lists everything that the crate can do. Give it
//! an expression or a variable to get a [`Value`], then ask for the value's [`Shape`], its one-line
//! form, a [`Tree`] of its children, or its JSON.
//!
//! Three constraints shape the code:
//!
//! - **A layout is bound once for each concrete type.** The result holds offsets and widths but no
//!   names, so reading an item costs no look-up and no allocation.
//! - **Values are lazy.** A [`Value`] is a type and a place. Nothing is read until it is asked for.
//! - **Memory is untrusted.** Every iteration ends within the size of the target, and a [`Failure`]
//!   never looks like data.
//!
//! Each folder imports only from those below it in this table, which a test enforces.
//!
//! | Folder | Its job | Main types |
//! |---|---|---|
//! | `command` | Evaluates a command's expression, which looks through layouts | `Navigation` |
//! | `render` | Writes a value on one line, as a tree, or as JSON | [`Rows`], [`Tree`] |
//! | `value` | Reads a value far enough to say what it is, and gives its children | [`Shape`], [`LayoutView`] |
//! | `layouts` | Chooses and remembers each type's layout; lints layouts; finds allocators | `Layouts`, [`Allocator`] |
//! | `eval` | Runs bound expressions and walks for one object | `Evaluator`, [`FastReader`] |
//! | `bind` | Turns a layout's names into offsets, for one type | `Binder` |
//! | `catalog` | Holds the user's and the built-in layouts, and matches them to types | `Catalog` |
//! | `bound` | Defines what binding produces | `BoundLayout`, `BoundExpr` |
//! | `memory` | Reads integers, floats and text from the target | `Memory` |
//! | `types` | Describes types and their members, and finds types by name | `Types`, `TypeInfo` |
//! | `base` | Defines what every layer passes around | [`Value`], [`Failure`], [`Message`] |
#![forbid(unsafe_code)]

mod base;
mod bind;
mod bound;
mod catalog;
mod command;
mod eval;
mod inspector;
mod layouts;
mod memory;
mod render;
#[cfg(test)]
mod tests;
mod types;
mod value;

pub use base::{Elements, Failure, FailureKind, Format, Message, Piece, Text, Value};
pub use bind::Evaluated;
pub use bound::Header;
pub use catalog::{Superseded, builtin};
pub use command::{Condition, ConditionError};
pub use eval::{FastContent, FastRead, FastReader, OwningPointer};
pub use inspector::Inspector;
pub use layouts::FiberLayout;
pub use layouts::{
    Allocator, AllocatorBlock, AllocatorBlocks, AllocatorId, BindOutcome, BlockDamage, Finding,
    FindingKind, Lint, Outline, UsedLayout,
};
pub use render::{Highlight, Limits, MAX_DEPTH, Omitted, Role, Row, Rows, Tree};
pub use types::Member;
pub use value::{Child, Children, Integer, Item, Items, Key, LayoutView, Members, Shape};
