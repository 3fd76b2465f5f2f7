//! A fast path that computes everything that depends only on an object's own bytes, in one pass.
//!
//! A small object, such as a string, spends most of its time on its layout's sizes and checks. A
//! list of steps without branches or recursion does those faster than evaluation on demand. No step
//! can fail, so it does no harm to compute a result that is then not asked for.

use std::cell::Cell;

use rookscope_schema::BinaryOp;

use crate::base::{Width, integer_operation, wrap};
use crate::bound::{CACHE_SLOTS, Code, NodeId, Op};

/// The most cache slots that it takes. The others are left for what is computed on demand.
const MAX_SLOTS: usize = CACHE_SLOTS - 8;
/// Members beyond this offset are read on demand, since few objects are that large.
const MAX_OFFSET: u64 = 1 << 10;
/// The slots that hold zero and the object's address.
const ZERO: u8 = 0;
const THIS: u8 = 1;

pub(crate) type Slots = [Cell<u64>; CACHE_SLOTS];

/// What a slot holds, plus a constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Operand {
    slot: u8,
    plus: u64,
}

impl Operand {
    #[inline(always)]
    pub(crate) fn read(&self, slots: &Slots) -> u64 {
        slots[usize::from(self.slot) % CACHE_SLOTS].get().wrapping_add(self.plus)
    }
}

#[derive(Clone, Copy, Debug)]
enum Action {
    /// The word at an offset in the object.
    Load,
    Add,
    Subtract,
    Equal,
    NotEqual,
    Below,
    /// The left operand if this slot is not zero, and otherwise the right one.
    Select(u8),
    Wrap(Width),
    Integer(BinaryOp, Width),
}

#[derive(Clone, Copy, Debug)]
struct Step {
    action: Action,
    to: u8,
    left: Operand,
    right: Operand,
}

/// The steps that fill the first cache slots of an object.
#[derive(Clone, Debug, Default)]
pub(crate) struct Precomputation {
    steps: Vec<Step>,
    /// How many of the object's bytes the steps read.
    extent: usize,
}

impl Precomputation {
    /// Plans steps for as many of the `wanted` nodes as fit, and gives those nodes their slots.
    pub(crate) fn new(code: &mut Code, wanted: &[NodeId]) -> Self {
        let mut precomputation = Precomputation::default();
        let mut is_seen = vec![false; code.len()];
        let mut waiting: Vec<_> = wanted.iter().rev().copied().collect();
        while let Some(id) = waiting.pop() {
            if !std::mem::replace(&mut is_seen[id.index()], true)
                && code.constant(id).is_none()
                && precomputation.in_slot(code, id, MAX_SLOTS).is_none()
            {
                waiting.extend(code[id].op.operands().into_iter().flatten());
            }
        }
        precomputation
    }

    /// How many slots it fills, from the first.
    pub(crate) fn slots(&self) -> usize {
        self.steps.len() + 2
    }

    /// Where a node's value is once this has run, if it is there.
    pub(crate) fn result(&self, code: &Code, id: NodeId) -> Option<Operand> {
        let slot = code[id].slot().filter(|&slot| usize::from(slot) < self.slots());
        code.constant(id).map(constant).or(slot.map(held))
    }

    fn step_for(&self, operand: Operand) -> Option<&Step> {
        self.steps.iter().find(|step| operand == held(step.to))
    }

    /// If `value` is just a word of the object, and `condition` is that it is not zero, its offset.
    pub(crate) fn word_unless_zero(&self, value: Operand, condition: Operand) -> Option<u64> {
        let is_test = |step: &Step| {
            matches!(step.action, Action::NotEqual)
                && (step.left, step.right) == (value, constant(0))
        };
        let load = self.step_for(value).filter(|step| matches!(step.action, Action::Load))?;
        (condition == value || self.step_for(condition).is_some_and(is_test))
            .then_some(load.left.plus)
    }

    fn in_slot(&mut self, code: &mut Code, id: NodeId, depth: usize) -> Option<u8> {
        let slot = match self.operand(code, id, depth)? {
            Operand { slot, plus: 0 } => slot,
            sum => self.push(Action::Add, sum, constant(0))?,
        };
        code.set_slot(id, slot);
        Some(slot)
    }

    /// Plans the steps for a node. None if it needs more than the object's bytes, or if no slot is
    /// left.
    fn operand(&mut self, code: &mut Code, id: NodeId, depth: usize) -> Option<Operand> {
        if let Some(slot) = code[id].slot() {
            return Some(held(slot));
        }
        let depth = depth.checked_sub(1).filter(|_| code[id].needs_only_object)?;
        let slot = match code[id].op {
            Op::Const(word) => return Some(constant(word)),
            Op::This => THIS,
            Op::Offset(base, by) => {
                let base = self.operand(code, base, depth)?;
                return Some(Operand { plus: base.plus.wrapping_add(by), ..base });
            }
            Op::Load { offset, size, signed, .. } if offset < MAX_OFFSET => {
                let word = self.push(Action::Load, constant(offset), constant(0))?;
                self.extent = self.extent.max(offset as usize + 8);
                self.wrapped(held(word), Width { bits: size * 8, signed })?
            }
            Op::Wrap(value, width) => {
                let value = self.operand(code, value, depth)?;
                self.wrapped(value, width)?
            }
            Op::Integer { op, width, left, right } => {
                let (left, right) =
                    (self.operand(code, left, depth)?, self.operand(code, right, depth)?);
                match (op, width) {
                    (BinaryOp::Add, Width { bits: 64, .. }) => self.push(Action::Add, left, right),
                    (BinaryOp::Subtract, Width { bits: 64, .. }) => {
                        self.push(Action::Subtract, left, right)
                    }
                    (BinaryOp::Equal, _) => self.push(Action::Equal, left, right),
                    (BinaryOp::NotEqual, _) => self.push(Action::NotEqual, left, right),
                    (BinaryOp::Less, Width::U64) => self.push(Action::Below, left, right),
                    _ => self.push(Action::Integer(op, width), left, right),
                }?
            }
            Op::Select { condition, then, otherwise } => {
                let condition = self.in_slot(code, condition, depth)?;
                let (then, otherwise) =
                    (self.operand(code, then, depth)?, self.operand(code, otherwise, depth)?);
                self.push(Action::Select(condition), then, otherwise)?
            }
            _ => return None,
        };
        code.set_slot(id, slot);
        Some(held(slot))
    }

    fn wrapped(&mut self, value: Operand, width: Width) -> Option<u8> {
        match (value.plus, width.bits) {
            (0, 64) => Some(value.slot),
            _ => self.push(Action::Wrap(width), value, constant(0)),
        }
    }

    fn push(&mut self, action: Action, left: Operand, right: Operand) -> Option<u8> {
        let to = Some(self.slots()).filter(|&slot| slot < MAX_SLOTS)? as u8;
        self.steps.push(Step { action, to, left, right });
        Some(to)
    }

    /// Fills `slots` from the little-endian `bytes` at `this`. The first slot must hold zero.
    /// Returns false if the bytes end too soon.
    #[inline]
    pub(crate) fn run(&self, this: u64, bytes: &[u8], slots: &Slots) -> bool {
        if bytes.len() < self.extent {
            return false;
        }
        let slot = |slot: u8| &slots[usize::from(slot) % CACHE_SLOTS];
        let read = |operand: &Operand| operand.read(slots);
        slot(THIS).set(this);
        for Step { action, to, left, right } in &self.steps {
            slot(*to).set(match *action {
                Action::Load => {
                    let word = bytes[left.plus as usize..].first_chunk();
                    word.map_or(0, |&word| u64::from_le_bytes(word))
                }
                Action::Add => read(left).wrapping_add(read(right)),
                Action::Subtract => read(left).wrapping_sub(read(right)),
                Action::Equal => (read(left) == read(right)).into(),
                Action::NotEqual => (read(left) != read(right)).into(),
                Action::Below => (read(left) < read(right)).into(),
                Action::Select(condition) => {
                    read(if slot(condition).get() != 0 { left } else { right })
                }
                Action::Wrap(Width { bits, signed }) => wrap(read(left), bits, signed),
                Action::Integer(op, width) => {
                    integer_operation(op, width, read(left), read(right)).unwrap_or(0)
                }
            });
        }
        true
    }
}

pub(crate) fn constant(word: u64) -> Operand {
    Operand { slot: ZERO, plus: word }
}

fn held(slot: u8) -> Operand {
    Operand { slot, plus: 0 }
}
