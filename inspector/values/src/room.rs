//! Bounds every iteration by the size of the target.
//!
//! A damaged count need not lead to unreadable memory: a ring buffer whose tail is overwritten
//! yields the same few slots for ever. But no container has more items than the target has bytes,
//! or bits if it packs them, so a count above that is corrupt.

use foldhash::HashSet;
use rookscope_memory::{Cause, Target};
use rookscope_schema::BinaryOp;

use crate::body::{Form, Output, Walk};
use crate::code::{Code, Id, Op};
use crate::eval::Frame;
use crate::failure::Result;
use crate::{Failure, Message, message};

/// A tiny target, such as an image, counts as this large, so that it can have computed items.
const MIN_BYTES: u64 = 1 << 20;

/// How much memory the program had, including what the dump leaves out.
#[derive(Clone, Copy)]
pub(crate) struct Room {
    pub(crate) bytes: u64,
    /// Whether the target lists every mapping. A small minidump does not, so a count that exceeds
    /// `bytes` may be right there.
    is_complete: bool,
}

impl Room {
    pub(crate) fn of(target: &dyn Target) -> Room {
        let ranges =
            || target.regions().iter().filter(|it| it.permissions.read).map(|it| &it.range);
        let bytes = ranges().fold(0u64, |sum, range| sum.saturating_add(range.end - range.start));
        // What the target says of an address between its mappings shows whether it knows them all.
        let gap = ranges().map(|range| range.end).find(|&end| target.region_at(end).is_none());
        let is_complete =
            gap.is_some_and(|gap| target.run_at(gap).is_err_and(|it| it.cause == Cause::Unmapped));
        Room { bytes: bytes.max(MIN_BYTES), is_complete }
    }

    /// The most items that any iteration may give.
    pub(crate) fn bits(self) -> u64 {
        self.bytes.saturating_mul(8)
    }

    /// Why an allocator's walk is stopped once it has given a block for each byte.
    pub(crate) fn too_many_blocks(self) -> Failure {
        match self.is_complete {
            true => Failure::corrupt("it has more blocks than the target has room for"),
            false => Failure::error("it has more blocks than the dump has bytes"),
        }
    }
}

impl Frame<'_> {
    /// Fails if `count`, which a walk with random access states, proves the object corrupt.
    #[inline]
    pub(crate) fn check_stated_count(&self, walk: &Walk, count: u64) -> Result<()> {
        if count > self.inspector.room.bytes
            && count > self.most_items(walk)
            && self.needs_room(walk)
        {
            return Err(Failure::corrupt(message!(
                "{count} items are more than the target has room for"
            )));
        }
        Ok(())
    }

    /// Called when a walk has given `given` items, at least one for each byte of the target, and
    /// has another. Returns after how many items to call again.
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
        let room = self.inspector.room;
        if walk.range.is_some() && walk.outputs.iter().all(is_unpacked) {
            room.bytes
        } else {
            room.bits()
        }
    }

    /// Whether too many items prove damage. A range of numbers, or items of no size, take no room.
    #[cold]
    fn needs_room(&self, walk: &Walk) -> bool {
        self.inspector.room.is_complete
            && walk.outputs.iter().all(|output| self.is_from_memory(walk, output))
    }

    /// Whether each item is read from a place of its own.
    fn is_from_memory(&self, walk: &Walk, output: &Output) -> bool {
        let item = &output.value;
        match item.form {
            Form::Computed => self.code.chases(item.node),
            _ => self.inspector.class(item.ty).size != Some(0) && walk.slope != Some(0),
        }
    }
}

/// Whether an expression divides or shifts right, as one does that indexes packed bits.
fn divides(code: &Code, root: Id) -> bool {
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
