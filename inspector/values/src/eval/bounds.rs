//! Bounds every walk by the size of the target.
//!
//! A damaged count need not lead to unreadable memory: a ring buffer whose tail is overwritten
//! yields the same few slots for ever. But no container has more items than the target has bytes,
//! or bits if it packs them, so a count above that is corrupt.

use foldhash::HashSet;
use rookscope_schema::BinaryOp;

use crate::base::{Failure, Message, Result};
use crate::bound::{Code, Form, NodeId, Op, Output, Walk};
use crate::eval::Evaluator;
use crate::message;

impl Evaluator<'_> {
    /// Fails if `count`, which a walk with random access states, proves the object corrupt.
    #[inline]
    pub(crate) fn check_stated_count(&self, walk: &Walk, count: u64) -> Result<()> {
        if count > self.memory.size.bytes && count > self.most_items(walk) && self.needs_room(walk)
        {
            return Err(Failure::corrupt(message!(
                "{count} items are more than the target has room for"
            )));
        }
        Ok(())
    }

    /// Fails unless a walk that has given `given` items may give another. Returns the most that it
    /// may give.
    #[cold]
    pub(crate) fn check_given_count(&self, walk: &Walk, given: u64) -> Result<u64> {
        let most = self.most_items(walk);
        if given < most {
            Ok(most)
        } else if self.needs_room(walk) {
            Err(Failure::corrupt("it has more items than the target has room for"))
        } else {
            Err(Failure::error(message!(
                "a walk stops after {} items in a target of this size",
                Message::own(most)
            )))
        }
    }

    /// One item for each byte or, where several items may share a byte, for each bit.
    #[cold]
    fn most_items(&self, walk: &Walk) -> u64 {
        let is_unpacked = |output: &Output| {
            output.value.form == Form::Stored
                && self.is_from_memory(walk, output)
                && !divides(self.code, output.value.node)
        };
        let size = self.memory.size;
        if walk.range.is_some() && walk.outputs.iter().all(is_unpacked) {
            size.bytes
        } else {
            size.bits()
        }
    }

    /// Whether too many items prove damage. A range of numbers, or items of no size, take no room.
    #[cold]
    fn needs_room(&self, walk: &Walk) -> bool {
        self.memory.size.is_complete
            && walk.outputs.iter().all(|output| self.is_from_memory(walk, output))
    }

    /// Whether each item is read from a place of its own.
    fn is_from_memory(&self, walk: &Walk, output: &Output) -> bool {
        let item = &output.value;
        match item.form {
            Form::Computed => self.code.loads_per_item(item.node),
            _ => self.types.info(item.ty).size != Some(0) && walk.item_stride != Some(0),
        }
    }
}

/// Whether an expression divides or shifts right, as one does that indexes packed bits.
fn divides(code: &Code, root: NodeId) -> bool {
    let (mut pending, mut seen) = (vec![root], HashSet::default());
    while let Some(id) = pending.pop() {
        let op = code[id].op;
        if matches!(op, Op::Integer { op: BinaryOp::Divide | BinaryOp::ShiftRight, .. }) {
            return true;
        }
        pending.extend(op.operands().into_iter().flatten().filter(|&it| seen.insert(it)));
    }
    false
}
