//! Names the return addresses that a program recorded itself, as in the header of a block.

use super::{Activation, Frame, FrameKind};
use crate::Symbols;
use rookscope_memory::{Registers, Thread};

impl Symbols {
    /// The function that made the call which returns to `address`, after those that were inlined
    /// into it at that place. There is always at least one frame.
    pub fn frames_returning_to(&self, address: u64) -> Vec<Frame> {
        let mut registers = Registers::default();
        registers.pc = address;
        let (at, kind) = (address.saturating_sub(1), FrameKind::Call);
        let call = Activation { registers, at, cfa: None, kind, is_guessed: false };
        let stack = self.stack_of(&Thread::default(), (vec![call], None), &|_| true);
        (0..stack.len()).filter_map(|index| self.frame(&stack, index)).collect()
    }
}
