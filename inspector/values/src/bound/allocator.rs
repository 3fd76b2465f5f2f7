//! An allocator's statements, bound to a program.

use rookscope_symbols::TypeId;

use crate::bound::{BoundExpr, Code, Conditional, NodeId, Walk};

/// An `allocator`, bound to its header type and, if it is `for` a type, to that type.
pub(crate) struct BoundAllocator {
    pub(crate) header: Option<Header>,
    /// In this code `this` is a header or, in a walk, an instance.
    pub(crate) code: Code,
    pub(crate) checks: Vec<Conditional<(NodeId, String)>>,
    pub(crate) sizes: Vec<Conditional<NodeId>>,
    pub(crate) tags: Vec<Conditional<BoundExpr>>,
    pub(crate) stacks: Vec<Conditional<RecordedStack>>,
    pub(crate) searches: Vec<HeaderSearch>,
    pub(crate) walks: Vec<Conditional<Walk>>,
}

/// A `stack` statement.
pub(crate) struct RecordedStack {
    pub(crate) first: NodeId,
    pub(crate) count: NodeId,
    /// The size of one return address.
    pub(crate) width: u8,
}

/// An `in malloc` statement. Its locals are the block's address and size.
pub(crate) struct HeaderSearch {
    pub(crate) offset: Option<NodeId>,
    pub(crate) until: Option<NodeId>,
    pub(crate) condition: Option<NodeId>,
}

/// The type that precedes each payload.
#[derive(Clone, Copy, Debug)]
pub struct Header {
    pub ty: TypeId,
    pub size: u64,
    pub align: u64,
}
