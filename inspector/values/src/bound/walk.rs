//! A walk, which is the program that yields a layout's items or an allocator's blocks.

use crate::bound::{BoundExpr, Conditional, NodeId, Template};

/// A compiled walk. One with a `range` has random access, and is iterated without running its
/// program.
#[derive(Default)]
pub(crate) struct Walk {
    /// The `limit` statements, of which the first that applies bounds the number of items.
    pub(crate) limits: Vec<Conditional<NodeId>>,
    pub(crate) program: Vec<Instruction>,
    pub(crate) outputs: Vec<Output>,
    /// How many slots its variables need.
    pub(crate) locals: usize,
    /// How many `list` and `tree` loops it has.
    pub(crate) traversals: usize,
    /// The bounds of its one range, if it has random access. The variable is local 0.
    pub(crate) range: Option<(NodeId, NodeId)>,
    /// With random access, the bytes from each item to the next, if that is constant.
    pub(crate) item_stride: Option<u64>,
    /// If each item starts where the one before it ends, the address of the first.
    pub(crate) first_packed: Option<NodeId>,
}

/// A `yield` or a `block`.
pub(crate) struct Output {
    pub(crate) key: Option<BoundKey>,
    /// The item or, for a block, its address.
    pub(crate) value: BoundExpr,
    /// A block's size. Its tag is the key.
    pub(crate) block_size: Option<NodeId>,
}

/// What names an item: a key, or a label.
pub(crate) enum BoundKey {
    Value(BoundExpr),
    Label(Template),
}

/// One step of a walk. A `slot` holds a variable; `to` and `exit` are positions in the program.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Instruction {
    Set {
        slot: u16,
        value: NodeId,
    },
    JumpUnless {
        condition: NodeId,
        to: usize,
    },
    Jump {
        to: usize,
    },
    /// Jumps back to the start of a loop, and counts against the step budget.
    Repeat {
        to: usize,
        is_while: bool,
    },
    /// Jumps to `exit` unless the variable in `slot` is below the range's end, which is in the next
    /// slot.
    InRange {
        slot: u16,
        exit: usize,
    },
    Increment {
        slot: u16,
    },
    /// Clears the record of visited nodes before a `list` or `tree` loop starts.
    Forget {
        traversal: usize,
    },
    /// Jumps to `exit` if a list's variable is its end. Otherwise records the node as visited.
    Visit {
        node: Link,
        exit: usize,
    },
    /// Sets a tree's variable to the next node in order, or jumps to `exit` if there is none. The
    /// subtree to enter first is in the second slot after the variable.
    Descend {
        node: Link,
        left: NodeId,
        exit: usize,
    },
    /// Gives an item. Inside a `while`, the first `watched` slots are compared with their earlier
    /// values to detect a cycle.
    Yield {
        output: usize,
        watched: Option<u16>,
    },
}

/// The variable of a list or tree. The next slot holds the end node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub(crate) slot: u16,
    pub(crate) traversal: usize,
    /// Whether nodes are pointers, so that 0 ends the loop. They may also be indices, where 0 is
    /// valid.
    pub(crate) is_pointer: bool,
}
