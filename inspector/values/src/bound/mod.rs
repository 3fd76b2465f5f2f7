//! What binding produces: a layout or an allocator for one concrete type, with no names left.
//!
//! A [`BoundLayout`] holds the statements. Each of their expressions is a node in the layout's
//! [`Code`], a graph of operations on 64-bit words, and a [`BoundExpr`] adds the type and format
//! with which a node is shown. A [`Walk`] is a list of instructions that yields items. The `bind`
//! folder builds all of these, and `eval` runs them.

mod allocator;
mod code;
mod layout;
mod precompute;
mod walk;

pub use allocator::Header;
pub(crate) use allocator::{BoundAllocator, HeaderSearch, RecordedStack};
pub(crate) use code::{Builder, CACHE_SLOTS, Code, Conversion, Function, Node, NodeId, Op};
pub(crate) use layout::{
    BoundChild, BoundExpr, BoundLayout, Conditional, Form, Template, TemplatePiece,
};
pub(crate) use precompute::{Operand, Precomputation, Slots, constant};
pub(crate) use walk::{BoundKey, Instruction, Link, Output, Walk};
