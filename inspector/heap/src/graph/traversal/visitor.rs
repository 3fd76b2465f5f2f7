//! What a traversal tells the code that makes use of it.

use super::Trail;
use crate::allocators::blocks::Node;
use crate::graph::contents::Content;
use crate::graph::edges::{EdgeKind, NONE};
use crate::graph::untyped_roots::Word;
use crate::problem::ProblemKind;
use rookscope_symbols::TypeId;
use rookscope_values::{Elements, Message, Value};
use std::ops::Range;

/// One way in which a block or a root leads to a block.
pub(crate) struct Edge<'a, 'i> {
    pub(crate) from: Node,
    pub(crate) to: Node,
    pub(crate) by: EdgeKind,
    pub(crate) arrival: Arrival,
    pub(crate) trail: &'a Trail<'i>,
}

/// How an edge stands to the earlier ones to its block.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrival {
    First,
    /// It may have a share in the block.
    Equal,
    /// It is from a local or an untyped root, and another of those came first.
    Borrow,
    /// An earlier part of the traversal reached the block, so it has no share.
    Late,
}

/// A value that a traversal met, in enough detail to find it again and name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Spot {
    /// The block or root that it is in.
    pub(crate) holder: Node,
    pub(crate) ty: TypeId,
    /// 0 if it is not in memory.
    pub(crate) address: u64,
}

impl Spot {
    #[inline]
    pub(crate) fn of(value: &Value, holder: Node) -> Self {
        Self { holder, ty: value.ty, address: value.address().unwrap_or(0) }
    }

    pub(crate) fn value(self) -> Value {
        Value::exactly(self.ty, self.address)
    }
}

/// Receives what a traversal meets. The constants let the compiler remove the work that is not wanted.
#[allow(unused_variables)]
pub(crate) trait Visitor<'i> {
    /// Whether trails are kept. Without them, a traversal allocates nothing for an item.
    const NAMED: bool = false;
    /// Whether the fast path may be taken. It reports only edges, types and sound values.
    const FAST_PATH: bool = false;
    /// Whether the traversal covers only a part of a graph that is already built. It then keeps no
    /// state for each block, so that it costs only what it touches.
    const PARTIAL: bool = false;
    /// Whether a pointer back into the block or variable that holds it is followed.
    const REENTERS: bool = true;
    /// Whether it has to hear of every edge whose arrival is [`Arrival::Late`].
    const LATE_EDGES: bool = true;
    /// Whether pointers are looked for in text, in numbers and at any alignment.
    const HIDDEN_POINTERS: bool = false;

    fn edge(&mut self, edge: Edge<'_, 'i>) {}
    /// Whether a partial traversal goes on into a block.
    fn enters(&mut self, from: Node, to: Node) -> bool {
        false
    }
    /// Whether a partial traversal passes over the element of a long array that has these bytes.
    fn skips(&mut self, bytes: Range<u64>) -> bool {
        false
    }
    /// A word without a type is the first to lead to `block`. Returns the node of its root.
    fn untyped_root(&mut self, word: Word, block: Node) -> Node {
        NONE
    }
    /// Called for each root, and for what a pointer or a layout leads to, but not for their raw members.
    fn object(&mut self, value: &Value, trail: &Trail<'i>) {}
    /// The last edge leads to this object in `block`, or to the items of this container.
    fn entered(&mut self, block: Node, value: &Value, trail: &Trail<'i>) {}
    /// Called for each array, and for the items of a container if they lie side by side.
    fn elements(&mut self, elements: &Elements, trail: &Trail<'i>) {}
    /// Whether [`Self::instance`] is wanted for values of this type.
    fn watches(&self, ty: TypeId) -> bool {
        false
    }
    fn instance(&mut self, spot: Spot, trail: &Trail<'i>) {}
    /// A value's layout was followed to its end. It has `unused` bytes of capacity.
    fn sound(&mut self, spot: Spot, unused: u64, trail: &Trail<'i>) {}
    /// The layout of the value at this address failed, whether or not that is reported as a problem.
    fn failed(&mut self, address: u64) {}
    fn typed(&mut self, block: Node, content: Content) {}
    /// A container owns this block, and only what its layout shows there is alive.
    fn storage(&mut self, block: Node) {}
    /// These words were followed, or a layout accounts for them.
    fn covered(&mut self, words: Range<u64>) {}
    /// These bytes are text or numbers in use.
    fn plain_data(&mut self, start: u64, size: u64) {}
    /// Something that is in no known block was reached. It may be on a heap that is not known.
    fn unlisted(&mut self, address: u64, size: u64, is_owned: bool) {}
    /// A pointer in `holder` leads to an object outside all blocks, whose edges count as the holder's.
    fn outside(&mut self, address: u64, holder: Node) {}
    fn problem(
        &mut self,
        kind: ProblemKind,
        spot: Spot,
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
