//! Walks from a thread's registers to those of each caller.

use foldhash::HashSet;
use rookscope_memory::{Module, Os, Thread};

use super::{Activation, FrameKind};
use crate::Symbols;
use crate::format::{Caller, Step};

/// An overflowed stack of 8 MB has half as many.
const MAX_CALLS: usize = 1_000_000;
/// The most frames of one stack that are found by scanning it.
const MAX_SCANS: usize = 256;

impl Symbols {
    /// The activations, and why they end early if they do.
    pub(super) fn unwind(&self, thread: &Thread) -> (Vec<Activation>, Option<String>) {
        if thread.registers.is_empty() {
            return (Vec::new(), Some("the target records no registers for this thread".into()));
        }
        let mut activations = Vec::new();
        let (mut registers, mut is_guessed) = (thread.registers.clone(), false);
        // Whether the frame was stopped at any instruction, rather than in a call.
        let mut is_interrupted = true;
        let (mut seen, mut scans) = (HashSet::default(), 0);
        // Apple's systems record the instruction pointer with its signature.
        if self.target.arch().os == Os::Apple {
            registers.pc = self.unsigned(registers.pc);
        }
        let cut_short = loop {
            let (pc, sp) = (registers.pc, registers.sp);
            let at = if is_interrupted { pc } else { pc.wrapping_sub(1) };
            let mut activation =
                Activation { registers, at, cfa: None, kind: FrameKind::Call, is_guessed };
            let from_tables =
                || self.binary(self.module_at(at)?)?.unwind(self, &activation, activations.last());
            let from_code = || self.leave_epilogue(&activation);
            // Only DWARF's tables are sure to describe a function's epilogue.
            let known = match self.target.arch().os {
                Os::Linux => self
                    .leave_signal_handler(&activation.registers)
                    .or_else(from_tables)
                    .or_else(from_code),
                _ => from_code().or_else(from_tables),
            };
            let is_guess = known.is_none();
            // Linux's libraries mostly have no frame pointers, so one that a scan recovered belongs
            // to a frame further up, and following it would skip that frame.
            let has_frame_pointer = scans == 0 || self.target.arch().os != Os::Linux;
            let guess = || has_frame_pointer.then(|| self.guess_caller(&activation))?;
            let step = known.or_else(guess).or_else(|| {
                scans += 1;
                (scans <= MAX_SCANS).then(|| self.scan_for_caller(&activation))?
            });
            let Some(Step { cfa, caller, is_signal }) = step else {
                activations.push(activation);
                break Some(self.why_no_tables(at));
            };
            activation.cfa = cfa;
            if is_signal {
                activation.kind = FrameKind::Signal;
            }
            activations.push(activation);
            registers = match caller {
                Caller::None => break None,
                Caller::Unknown(why) => break Some(why),
                // A call through a null pointer is a frame; a return to one ends the stack.
                Caller::At(caller) if caller.pc == 0 && !is_signal => {
                    break (activations.len() == 1).then(|| "the return address is 0".into());
                }
                Caller::At(caller) => caller,
            };
            // Stacks grow down. Only where one stack is left for another may the pointer fall.
            if registers.sp <= sp && !seen.insert((registers.pc, registers.sp)) {
                break Some("the frames repeat: the stack is corrupt".into());
            }
            if activations.len() == MAX_CALLS {
                break Some(format!("there are more than {MAX_CALLS} calls"));
            }
            // A scan may have taken a stale return address, so all that follows one is in doubt.
            (is_interrupted, is_guessed) = (is_signal, is_guess || scans > 0);
        };
        (activations, cut_short)
    }

    fn lacks_windows_tables(&self, module: &Module) -> bool {
        let has_tables = || match self.abi.pointer_size {
            4 => self.debug_info_at(module.base).is_some(),
            _ => self.target.is_readable(module.base, 1),
        };
        self.target.arch().os == Os::Windows && !has_tables()
    }

    fn why_no_tables(&self, address: u64) -> String {
        match self.module_at(address).map(|module| &self.modules()[module]) {
            Some(module) if self.lacks_windows_tables(module) => format!(
                "the dump lacks the unwind tables of {}. Pass a folder with {} as --symbols",
                module.name(),
                if self.abi.pointer_size == 4 { "its PDB" } else { "that file" }
            ),
            Some(module) if module.file.is_none() && module.path.is_absolute() => {
                format!(
                    "{} was not found, and with it its unwind tables. Pass {}",
                    module.path.display(),
                    if module.is_main { "--exe" } else { "--sysroot" }
                )
            }
            Some(module) => format!("{} has no unwind table for the last frame", module.name()),
            None => {
                "the last frame is in no module: the stack is corrupt, or the code was generated"
                    .into()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rookscope_memory::{Arch, Cause, Facts, Fault, Kind, Options, Permissions, Region, Target};
    use std::sync::Arc;

    const CODE: u64 = 8;
    const RBP: u16 = 6;

    /// From address 0, records of a saved frame pointer and a return address.
    struct Chain(Facts, Vec<u8>);

    impl Target for Chain {
        fn facts(&self) -> &Facts {
            &self.0
        }

        fn run_at(&self, address: u64) -> Result<&[u8], Fault> {
            let run = self.1.get(address as usize..).filter(|run| !run.is_empty());
            run.ok_or(Fault { address, cause: Cause::Unmapped })
        }
    }

    #[test]
    fn calls_are_followed_up_to_the_limit_and_no_further() {
        let mut facts = Facts::new(Kind::Core, Arch::X86_64);
        let permissions = Permissions { execute: true, ..Permissions::default() };
        let range = CODE..CODE + 1;
        facts.regions.push(Region { range, permissions, file: None, file_offset: 0, dumped: true });
        let records =
            (1..=MAX_CALLS as u64).map(|next| u128::from(CODE) << 64 | u128::from(16 * next));
        let chain =
            Chain(facts, records.map(u128::to_le_bytes).collect::<Vec<_>>().into_flattened());
        let symbols = Symbols::new(Arc::new(chain), &Options::default());
        // The thread's own registers are one call, and each record from `start` on is another.
        let unwound = |start: u128| {
            let mut thread = Thread::default();
            thread.registers.pc = CODE;
            thread.registers.set(RBP, start);
            let (calls, why) = symbols.unwind(&thread);
            (calls.len(), why.unwrap().contains("more than"))
        };
        assert_eq!(unwound(16), (MAX_CALLS, false));
        assert_eq!(unwound(0), (MAX_CALLS, true));
    }
}
