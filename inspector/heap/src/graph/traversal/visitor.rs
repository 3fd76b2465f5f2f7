//! What a traversal tells the code that makes use of it.

use super::Trail;
use crate::allocators::blocks::Node;
use crate::graph::roots::Root;
use crate::problem::ProblemKind;
use rookscope_symbols::TypeId;
use rookscope_values::{Elements, LayoutView, Message, Value};

/// What the evidence for an edge is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EdgeKind {
    /// A layout owns the block, or has a child in it.
    Layout,
    /// A pointer or reference, by its type.
    Pointer,
    /// A word that only looks like a pointer.
    Guess,
}

/// One way in which a block or a root leads to a block.
pub(crate) struct Edge<'a, 'i> {
    pub(crate) from: Node,
    pub(crate) to: Node,
    pub(crate) by: EdgeKind,
    /// Whether this is the first edge to the block.
    pub(crate) is_first: bool,
    /// Whether it is a borrow, or a guess beside a better edge. If so, it has no share in the block.
    pub(crate) is_weak: bool,
    pub(crate) trail: &'a Trail<'i>,
}

/// Receives what a traversal meets. The constants let the compiler remove the work that is not wanted.
#[allow(unused_variables)]
pub(crate) trait Visitor<'i> {
    /// Whether trails are kept. Without them, a traversal allocates nothing for an item.
    const NAMED: bool = false;
    /// Whether the fast path may be taken. It reports only edges and types.
    const FAST_PATH: bool = false;
    /// Whether pointers are looked for in text, in numbers and at any alignment.
    const HIDDEN_POINTERS: bool = true;

    fn edge(&mut self, edge: Edge<'_, 'i>) {}
    /// A word without a type has become the next root.
    fn root(&mut self, root: impl FnOnce() -> Root) {}
    /// Called for each root, and for what a pointer or a layout leads to, but not for their raw members.
    fn object(&mut self, value: &Value, trail: &Trail<'i>) {}
    /// Called for each array, and for the items of a container if they lie side by side.
    fn elements(&mut self, elements: &Elements, trail: &Trail<'i>) {}
    /// Whether [`Self::instance`] is wanted for records of this type.
    fn watches(&self, ty: TypeId) -> bool {
        false
    }
    fn instance(&mut self, ty: TypeId, address: u64) {}
    /// A value's layout was followed to its end, and gave `count` items.
    fn sound(&mut self, view: &LayoutView<'i>, count: u64, trail: &Trail<'i>) {}
    /// The layout of the value at this address failed, whether or not that is reported as a problem.
    fn failed(&mut self, address: u64) {}
    /// The block holds an object of this type, or the items of a container of this type.
    fn typed(&mut self, block: Node, ty: TypeId) {}
    /// A layout `owns` this address in this block.
    fn owned(&mut self, block: Node, address: u64, trail: &Trail<'i>) {}
    /// Something that is in no known block was reached. It may be on a heap that is not known.
    fn unlisted(&mut self, address: u64, size: u64, is_owned: bool) {}
    fn problem(
        &mut self,
        kind: ProblemKind,
        address: Option<u64>,
        message: impl FnOnce() -> Message,
        trail: &Trail<'i>,
    ) {
    }
    /// The budget ran out, so a long container or array was not followed to its end.
    fn gave_up(&mut self) {}
    /// The traversal is over. These are the record types that it met and that have no layout.
    fn finished(&mut self, records_without_layout: &[TypeId]) {}
}
