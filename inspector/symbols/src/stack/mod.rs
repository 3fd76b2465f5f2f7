//! Call stacks: their frames, and the variables in them.
//!
//! `unwind` goes from a thread's registers to each caller's, by the modules' unwind tables or else by
//! `epilogue`, `fallback` and `scan`. That gives one `Activation` for each physical frame. `tail_calls` adds the functions
//! that left no frame, and this file splits activations into the [`Frame`]s of inlined functions.
//! `locals` then finds the variables of a frame.

mod epilogue;
mod fallback;
mod locals;
mod machine;
mod recorded;
mod scan;
mod short_names;
mod tail_calls;
mod unwind;

use std::sync::Arc;

use foldhash::HashMap;
pub use locals::Local;
use rookscope_memory::{Registers, Thread};

use crate::format::{DebugInfo, Token};
use crate::{Source, Symbols};

/// How many frames are searched for the program's own code.
const MAX_FOREIGN_FRAMES: usize = 200;
const SYSTEM_FOLDERS: [&str; 6] =
    ["/lib", "/lib32", "/lib64", "/usr/lib", "/usr/lib32", "/usr/lib64"];

/// A thread's frames, innermost first, numbered as GDB numbers them.
pub struct Stack {
    thread: Thread,
    activations: Vec<Activation>,
    slots: Vec<FrameSlot>,
    cut_short: Option<String>,
}

impl Stack {
    /// How many frames there are.
    pub fn len(&self) -> usize {
        self.slots.len()
    }

    /// Whether there are none, because the target records no registers.
    pub fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Whose stack it is.
    pub fn thread(&self) -> &Thread {
        &self.thread
    }

    /// Why the frames end before the thread's first function, if they do.
    pub fn cut_short(&self) -> Option<&str> {
        self.cut_short.as_deref()
    }

    fn machine_frame(&self, slot: &FrameSlot) -> MachineFrame<'_> {
        MachineFrame { thread: &self.thread, outwards: &self.activations[slot.activation..] }
    }
}

/// How a frame came to be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameKind {
    Call,
    /// The compiler put the function's code into that of the next frame.
    Inlined,
    /// The function ended by jumping to another, and is known only from the debug info.
    TailCall,
    /// The kernel called the frame before this one to handle a signal.
    Signal,
}

/// What a frame was doing.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The next instruction to run.
    pub pc: u64,
    pub kind: FrameKind,
    /// The function's qualified name, without parameters.
    pub function: Option<String>,
    pub source: Option<Source>,
    /// A position in [`Symbols::modules`].
    pub module: Option<usize>,
    /// It was reached without unwind tables, so it may be wrong, or frames before it missing.
    pub is_guessed: bool,
}

/// One physical stack frame. It is shown as several frames if functions were inlined into it.
pub(crate) struct Activation {
    /// Only those whose values at this point are known.
    pub(crate) registers: Registers,
    /// An address inside the instruction that is being executed. In a caller, that is the call
    /// instruction.
    pub(crate) at: u64,
    /// The stack pointer before the call that made it.
    pub(crate) cfa: Option<u64>,
    pub(crate) kind: FrameKind,
    is_guessed: bool,
}

impl Activation {
    /// Whether it was stopped at any instruction, rather than in a call.
    pub(crate) fn is_interrupted(&self) -> bool {
        self.at == self.registers.pc
    }
}

/// An activation with those that called it.
#[derive(Clone, Copy)]
pub(crate) struct MachineFrame<'a> {
    pub(crate) thread: &'a Thread,
    /// The activation itself, and then its callers. It is never empty.
    outwards: &'a [Activation],
}

impl<'a> MachineFrame<'a> {
    pub(crate) fn activation(&self) -> &'a Activation {
        &self.outwards[0]
    }

    /// The same frame without its callers.
    pub(crate) fn alone(&self) -> MachineFrame<'a> {
        MachineFrame { outwards: &self.outwards[..1], ..*self }
    }

    pub(crate) fn caller(&self) -> Option<MachineFrame<'a>> {
        (self.outwards.len() > 1).then(|| MachineFrame { outwards: &self.outwards[1..], ..*self })
    }
}

struct FrameSlot {
    activation: usize,
    /// The activation's functions, innermost first, and which of them this frame is.
    functions: Arc<[Token]>,
    depth: usize,
}

impl Symbols {
    /// Unwinds a thread's stack. Names, lines and variables are read when they are asked for.
    pub fn stack(&self, thread: &Thread) -> Stack {
        let (activations, cut_short) = self.unwind(thread);
        self.stack_of(thread, (self.with_tail_calls(thread, activations), cut_short), &|_| true)
    }

    /// Splits activations into frames. Code at addresses that are not `is_read` gets no functions.
    fn stack_of(
        &self,
        thread: &Thread,
        (activations, cut_short): (Vec<Activation>, Option<String>),
        is_read: &dyn Fn(u64) -> bool,
    ) -> Stack {
        let mut known = HashMap::<u64, Arc<[Token]>>::default();
        let mut slots = Vec::with_capacity(activations.len());
        for (activation, &Activation { at, kind, .. }) in activations.iter().enumerate() {
            let functions = known.entry(at).or_insert_with(|| {
                let info = (kind != FrameKind::Signal && is_read(at))
                    .then(|| self.debug_info_at(at))
                    .flatten();
                info.map(|info| info.functions_at(at)).unwrap_or_default().into()
            });
            // As in GDB, a tail call is one frame, whatever was inlined around the jump.
            let count = if kind == FrameKind::TailCall { 1 } else { functions.len().max(1) };
            slots.extend((0..count).map(|depth| FrameSlot {
                activation,
                functions: functions.clone(),
                depth,
            }));
        }
        Stack { thread: thread.clone(), activations, slots, cut_short }
    }

    /// Frame number `frame`, if there is one.
    pub fn frame(&self, stack: &Stack, frame: usize) -> Option<Frame> {
        let FrameSlot { activation, functions, depth } = stack.slots.get(frame)?;
        let &Activation { at, kind, is_guessed, ref registers, .. } =
            &stack.activations[*activation];
        let mut frame = Frame {
            pc: registers.pc,
            kind,
            function: None,
            source: None,
            module: self.module_at(at),
            is_guessed,
        };
        if kind == FrameKind::Signal {
            return Some(frame);
        }
        if kind == FrameKind::Call && depth + 1 < functions.len() {
            frame.kind = FrameKind::Inlined;
        }
        if let Some(info) = self.debug_info_at(at) {
            frame.function =
                functions.get(*depth).and_then(|&function| info.function_name(self, function));
            frame.source = match depth.checked_sub(1) {
                Some(inner) => info.inlined_at(functions[inner]),
                None => info.line_at(at),
            };
        }
        frame.function = frame.function.or_else(|| Some(self.symbol_at(at)?.name));
        Some(frame)
    }

    /// The innermost frame with a line that the program's authors wrote, or else the innermost of all.
    pub fn own_frame(&self, stack: &Stack) -> Option<(usize, Frame)> {
        let frames = || {
            (0..MAX_FOREIGN_FRAMES).map_while(|number| Some((number, self.frame(stack, number)?)))
        };
        frames().find(|(_, frame)| self.is_own_code(frame)).or_else(|| frames().next())
    }

    /// Whether a frame is at a line that the program's authors wrote.
    pub fn is_own_code(&self, frame: &Frame) -> bool {
        let is_system = |module: usize| {
            let path = &self.modules()[module].path;
            module != 0 && SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
        };
        frame.source.as_ref().is_some_and(|source| !source.is_third_party())
            && !frame.module.is_some_and(is_system)
    }

    pub(crate) fn debug_info_at(&self, address: u64) -> Option<&dyn DebugInfo> {
        self.debug_info(self.module_at(address)?)
    }
}
