//! A target's values, seen through layouts. Internal to rookscope.
//!
//! - A layout is bound once to each concrete type (`bind`). The result (`body`, `code`) holds
//!   offsets and widths but no names, so an item costs no look-up and no allocation.
//! - A [`Value`] is a type and a place. Nothing is read until its [`Shape`] is asked for.
//! - Memory is untrusted: every walk ends, and a [`Failure`] never looks like data.
#![forbid(unsafe_code)]

mod allocator;
mod bind;
mod body;
pub mod builtin;
mod children;
mod choose;
mod class;
mod code;
mod eval;
mod export;
mod failure;
mod glance;
mod inspector;
mod laid;
mod line;
mod lint;
mod machine;
mod member_pointer;
mod members;
mod memory;
mod message;
mod navigate;
mod outline;
mod prologue;
mod room;
mod search;
mod shape;
mod show;
#[cfg(test)]
mod tests;
mod text;
mod value;
mod visited;
mod warnings;
mod wrapper;

pub use allocator::{Allocator, Block, Blocks, Damage, Header};
pub use children::{Child, Children, Item, Items, Key};
pub use choose::{Outcome, UsedLayout};
pub use export::MAX_DEPTH;
pub use failure::{Failure, FailureKind};
pub use glance::{Content, Glance, Simple};
pub use inspector::{Evaluated, Inspector};
pub use laid::{Laid, Piece};
pub use lint::{Finding, FindingKind, Lint};
pub use members::{Member, Members};
pub use message::Message;
pub use outline::Outline;
pub use shape::{Elements, Integer, Shape};
pub use show::{Ink, Limits, Omitted, Role, Row, Rows, Tree};
pub use text::Text;
pub use value::{Format, Value};
