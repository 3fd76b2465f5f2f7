//! Bound expressions: operations on 64-bit words, with equal subexpressions shared.
//!
//! An integer is always extended to 64 bits as its type demands; a float is the bits of an `f64`.

use foldhash::HashMap;
use rookscope_schema::BinaryOp;
use rookscope_symbols::{FloatFormat, VirtualBase};

use crate::base::{BitField, Width, integer_operation, is_comparison, wrap};
use crate::bound::Precomputation;

/// How many results of subexpressions the evaluator keeps for one object.
pub(crate) const CACHE_SLOTS: usize = 32;
/// A slot that is never filled.
const NO_SLOT: u8 = 63;

/// An operation, with what is known about it before it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct NodeId(u32);

impl NodeId {
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// An operation, whose operands are earlier nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Const(u64),
    This,
    Local(u16),
    Load {
        address: NodeId,
        offset: u64,
        size: u8,
        signed: bool,
    },
    LoadBits {
        address: NodeId,
        field: BitField,
        signed: bool,
    },
    LoadFloat {
        address: NodeId,
        format: FloatFormat,
        size: u8,
    },
    Offset(NodeId, u64),
    /// `base + index * stride`
    Scaled {
        base: NodeId,
        index: NodeId,
        stride: u64,
    },
    Wrap(NodeId, Width),
    /// Truncates an address to 32 bits, unless it is in scratch memory.
    WrapAddress(NodeId),
    Integer {
        op: BinaryOp,
        width: Width,
        left: NodeId,
        right: NodeId,
    },
    Float {
        op: BinaryOp,
        left: NodeId,
        right: NodeId,
    },
    Select {
        condition: NodeId,
        then: NodeId,
        otherwise: NodeId,
    },
    VirtualBase(NodeId, VirtualBase),
    Convert(NodeId, Conversion),
    Call(Function, [NodeId; 3]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Conversion {
    ToFloat { signed: bool, single: bool },
    ToSingle,
    ToInteger,
    Log2,
}

/// A built-in function that reads memory. Its last argument is the most elements to look at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Function {
    Length { unit_size: u8 },
    Compare { unit_size: u8, ignores_case: bool },
    FindUnit { unit_size: u8, ends_at_nul: bool },
    FindText { unit_size: u8 },
    FindNonNull { size: u8 },
}

impl Op {
    fn is_comparison(self) -> bool {
        matches!(self, Op::Integer { op, .. } if is_comparison(op))
    }

    pub(crate) fn operands(self) -> [Option<NodeId>; 3] {
        match self {
            Op::Const(_) | Op::This | Op::Local(_) => [None; 3],
            Op::Load { address: only, .. }
            | Op::LoadBits { address: only, .. }
            | Op::LoadFloat { address: only, .. }
            | Op::Offset(only, _)
            | Op::Wrap(only, _)
            | Op::WrapAddress(only)
            | Op::VirtualBase(only, _)
            | Op::Convert(only, _) => [Some(only), None, None],
            Op::Scaled { base: left, index: right, .. }
            | Op::Integer { left, right, .. }
            | Op::Float { left, right, .. } => [Some(left), Some(right), None],
            Op::Select { condition, then, otherwise } => [condition, then, otherwise].map(Some),
            Op::Call(_, arguments) => arguments.map(Some),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) op: Op,
    /// The cache slot in which the evaluator keeps its result, or `NO_SLOT`.
    slot: u8,
    /// It depends on nothing but the object's own bytes, and cannot fail once those are read.
    pub(crate) needs_only_object: bool,
    /// It uses a variable of a walk.
    varies: bool,
    /// It reads memory at an address that varies.
    loads_per_item: bool,
    /// An estimate of the work that caching its result saves.
    worth: u32,
}

impl Node {
    #[inline]
    pub(crate) fn slot(&self) -> Option<u8> {
        (self.slot != NO_SLOT).then_some(self.slot)
    }

    /// Its slot, if that is among those with a bit in `filled`.
    #[inline(always)]
    pub(crate) fn slot_in(&self, filled: u64) -> Option<usize> {
        (filled >> (self.slot % 64) & 1 == 1).then_some(usize::from(self.slot) % CACHE_SLOTS)
    }
}

/// All the expressions of one bound layout, as a graph in which each node comes after its operands.
#[derive(Clone, Debug, Default)]
pub(crate) struct Code {
    nodes: Vec<Node>,
    pub(crate) precomputation: Precomputation,
}

impl std::ops::Index<NodeId> for Code {
    type Output = Node;

    #[inline]
    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.index()]
    }
}

impl Code {
    pub(crate) fn len(&self) -> usize {
        self.nodes.len()
    }

    pub(crate) fn set_slot(&mut self, id: NodeId, slot: u8) {
        self.nodes[id.index()].slot = slot;
    }

    pub(crate) fn constant(&self, id: NodeId) -> Option<u64> {
        match self[id].op {
            Op::Const(word) => Some(word),
            _ => None,
        }
    }

    pub(crate) fn loads_per_item(&self, id: NodeId) -> bool {
        self[id].loads_per_item
    }

    /// What `id` grows by with each step of a walk's only variable, if that is constant.
    pub(crate) fn item_stride(&self, id: NodeId) -> Option<u64> {
        Some(match self[id].op {
            _ if !self[id].varies => 0,
            Op::Local(_) => 1,
            Op::Offset(inner, _) | Op::WrapAddress(inner) => self.item_stride(inner)?,
            Op::Scaled { base, index, stride } => {
                self.item_stride(base)?.wrapping_add(self.item_stride(index)?.wrapping_mul(stride))
            }
            Op::Integer { op, width: Width { bits: 64, .. }, left, right } => match op {
                BinaryOp::Add => self.item_stride(left)?.wrapping_add(self.item_stride(right)?),
                BinaryOp::Subtract => {
                    self.item_stride(left)?.wrapping_sub(self.item_stride(right)?)
                }
                BinaryOp::Multiply => self.item_stride(left)?.wrapping_mul(self.constant(right)?),
                _ => return None,
            },
            _ => return None,
        })
    }
}

/// Builds code, folding what is constant.
#[derive(Default)]
pub(crate) struct Builder {
    pub(crate) code: Code,
    known: HashMap<Op, NodeId>,
}

impl Builder {
    pub(crate) fn add(&mut self, op: Op) -> NodeId {
        let op = match self.simplified(op) {
            Ok(op) => op,
            Err(existing) => return existing,
        };
        if let Some(&id) = self.known.get(&op) {
            self.code.nodes[id.index()].worth += 1;
            return id;
        }
        let operands = op.operands().into_iter().flatten();
        let varies = matches!(op, Op::Local(_)) || operands.clone().any(|it| self.code[it].varies);
        let reads = matches!(
            op,
            Op::Load { .. } | Op::LoadBits { .. } | Op::LoadFloat { .. } | Op::VirtualBase(..)
        );
        let loads_per_item =
            varies && reads || operands.clone().any(|it| self.code[it].loads_per_item);
        let needs_only_object = match op {
            Op::Load { address, .. } => self.code[address].op == Op::This,
            Op::Integer { op: BinaryOp::Divide | BinaryOp::Remainder, left, right, .. } => {
                self.code[left].needs_only_object
                    && self.code.constant(right).is_some_and(|it| it != 0)
            }
            Op::Const(_) | Op::This => true,
            Op::Offset(..) | Op::Wrap(..) | Op::Integer { .. } | Op::Select { .. } => {
                operands.clone().all(|it| self.code[it].needs_only_object)
            }
            _ => false,
        };
        for operand in operands.filter(|_| varies) {
            self.code.nodes[operand.index()].worth += 1000;
        }
        let id = NodeId(self.code.len() as u32);
        self.code.nodes.push(Node {
            op,
            slot: NO_SLOT,
            needs_only_object,
            varies,
            loads_per_item,
            worth: 0,
        });
        self.known.insert(op, id);
        id
    }

    pub(crate) fn constant(&mut self, word: u64) -> NodeId {
        self.add(Op::Const(word))
    }

    /// Copies a node that has an [item stride](Code::item_stride), with `value` in place of its
    /// variable.
    pub(crate) fn substitute(&mut self, id: NodeId, value: NodeId) -> NodeId {
        let Node { op, varies, .. } = self.code[id];
        let mut at = |inner| self.substitute(inner, value);
        let op = match op {
            _ if !varies => return id,
            Op::Offset(inner, by) => Op::Offset(at(inner), by),
            Op::WrapAddress(inner) => Op::WrapAddress(at(inner)),
            Op::Scaled { base, index, stride } => {
                Op::Scaled { base: at(base), index: at(index), stride }
            }
            Op::Integer { op, width, left, right } => {
                Op::Integer { op, width, left: at(left), right: at(right) }
            }
            _ => return value,
        };
        self.add(op)
    }

    /// A simpler operation or, as the error, a node that has the same value.
    fn simplified(&self, op: Op) -> Result<Op, NodeId> {
        let of = |id: NodeId| self.code[id].op;
        let constant = |id| self.code.constant(id);
        match op {
            Op::Offset(base, 0) => Err(base),
            Op::Offset(base, by) => match of(base) {
                Op::Const(word) => Ok(Op::Const(word.wrapping_add(by))),
                Op::Offset(inner, more) => {
                    self.simplified(Op::Offset(inner, by.wrapping_add(more)))
                }
                _ => Ok(op),
            },
            Op::Load { address, offset, size, signed } => Ok(match of(address) {
                Op::Offset(address, more) => {
                    Op::Load { address, offset: offset.wrapping_add(more), size, signed }
                }
                _ => op,
            }),
            Op::Scaled { base, index, stride } => match constant(index) {
                Some(index) => self.simplified(Op::Offset(base, index.wrapping_mul(stride))),
                None => Ok(op),
            },
            Op::Wrap(value, Width { bits: 64, .. }) => Err(value),
            Op::Wrap(value, Width { bits, signed }) => {
                Ok(constant(value).map_or(op, |word| Op::Const(wrap(word, bits, signed))))
            }
            Op::Integer { op: which, width, left, right } => {
                let is_word = width.bits == 64;
                match (which, constant(left), constant(right)) {
                    (_, Some(a), Some(b)) => {
                        Ok(integer_operation(which, width, a, b).map_or(op, Op::Const))
                    }
                    (BinaryOp::Add, _, Some(by)) if is_word => {
                        self.simplified(Op::Offset(left, by))
                    }
                    (BinaryOp::Multiply | BinaryOp::Divide, _, Some(1)) if is_word => Err(left),
                    (BinaryOp::NotEqual, _, Some(0)) if of(left).is_comparison() => Err(left),
                    (BinaryOp::Add, ..)
                        if is_word
                            && self.code[right].varies
                            && let Op::Integer {
                                op: BinaryOp::Multiply,
                                width,
                                left: index,
                                right,
                            } = of(right)
                            && let (64, Some(stride)) = (width.bits, constant(right)) =>
                    {
                        Ok(Op::Scaled { base: left, index, stride })
                    }
                    _ => Ok(op),
                }
            }
            Op::Select { condition, then, otherwise } => match constant(condition) {
                Some(0) => Err(otherwise),
                Some(_) => Err(then),
                None => Ok(op),
            },
            _ => Ok(op),
        }
    }

    /// Gives cache slots first to the `wanted` nodes that can be precomputed, and then to the nodes
    /// that are used most and stay the same through a walk.
    pub(crate) fn finish(self, wanted: &[NodeId]) -> Code {
        let mut code = self.code;
        code.precomputation = Precomputation::new(&mut code, wanted);
        let is_cheap = |op| matches!(op, Op::Const(_) | Op::This | Op::Offset(..));
        let free = code.nodes.iter_mut().filter(|node| node.slot().is_none());
        let mut best: Vec<_> =
            free.filter(|node| !node.varies && node.worth > 0 && !is_cheap(node.op)).collect();
        best.sort_by_key(|node| std::cmp::Reverse(node.worth));
        for (slot, node) in (code.precomputation.slots()..CACHE_SLOTS).zip(best) {
            node.slot = slot as u8;
        }
        code
    }
}
