//! A frame as the processor sees it: its registers, its extent and its code.

use rookscope_memory::Registers;

use super::{Activation, FrameKind, Stack};
use crate::{Checksum, Symbols};

impl Stack {
    fn activation(&self, frame: usize) -> Option<&Activation> {
        self.activations.get(self.slots.get(frame)?.activation)
    }
}

impl Symbols {
    /// The registers whose values in a frame are known. An inlined frame has those of its host.
    pub fn registers<'a>(&self, stack: &'a Stack, frame: usize) -> Option<&'a Registers> {
        Some(&stack.activation(frame)?.registers)
    }

    /// The stack pointer before the call that made a frame, if the unwind tables give it.
    pub fn frame_base(&self, stack: &Stack, frame: usize) -> Option<u64> {
        stack.activation(frame)?.cfa
    }

    /// An address inside the instruction that a frame is executing. In a caller, that is the call.
    pub fn code_address(&self, stack: &Stack, frame: usize) -> Option<u64> {
        Some(stack.activation(frame)?.at)
    }

    /// The numbers of the frames through which the kernel called a signal handler, innermost first.
    pub fn signal_frames(&self, stack: &Stack) -> Vec<usize> {
        let is_signal =
            |&frame: &usize| stack.activation(frame).is_some_and(|it| it.kind == FrameKind::Signal);
        (0..stack.len()).filter(is_signal).collect()
    }

    /// The checksum of a file that the code at `address` was compiled from, if one is recorded.
    pub fn source_checksum(&self, address: u64, file: &str) -> Option<Checksum> {
        self.debug_info_at(address)?.source_checksum(address, file)
    }

    /// A frame as it would be at another instruction of its function, `registers.pc`, with the
    /// functions that are inlined there and without its callers.
    pub fn frame_elsewhere(&self, stack: &Stack, frame: usize, registers: Registers) -> Stack {
        let (at, cfa) = (registers.pc, self.frame_base(stack, frame));
        let moved = Activation { registers, at, cfa, kind: FrameKind::Call, is_guessed: false };
        self.stack_of(&stack.thread, (vec![moved], None), &|_| true)
    }
}
