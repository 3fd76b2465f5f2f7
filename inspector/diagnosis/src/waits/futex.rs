//! Reads the `futex` system call that a Linux thread is in, from its registers.

use rookscope_memory::{Machine, Os, Registers, Target};

const PRIVATE: u64 = 128;
const REALTIME_CLOCK: u64 = 256;
pub(super) const WAIT: u64 = 0;
pub(super) const WAIT_BITSET: u64 = 9;
/// The two operations that lock a mutex with priority inheritance.
pub(super) const LOCK_PI: [u64; 2] = [6, 13];

/// The arguments of a call that puts a thread to sleep on a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Futex {
    pub(super) address: u64,
    pub(super) operation: u64,
    /// The value that the word had when the thread went to sleep.
    pub(super) expected: u32,
    pub(super) has_timeout: bool,
    /// Whether only threads of this process can wake it.
    pub(super) is_private: bool,
}

impl Futex {
    /// `None` unless the registers are at a system call whose arguments fit. The call's number is
    /// gone by then on x86, so the caller needs more evidence unless the futex is private.
    pub(super) fn at(target: &dyn Target, registers: &Registers) -> Option<Futex> {
        let arch = target.arch();
        let (instruction, arguments): (&[u8], _) = match arch.machine {
            _ if arch.os != Os::Linux => return None,
            Machine::X86_64 => (&[0x0f, 0x05], [5, 4, 1, 10]),
            Machine::X86 => (&[0xcd, 0x80], [3, 1, 2, 6]),
            Machine::Aarch64 if registers.get(8) == Some(98) => (&[1, 0, 0, 0xd4], [0, 1, 2, 3]),
            _ => return None,
        };
        // For a call that will be restarted, the kernel steps back to its instruction.
        let is_call = |at| target.bytes_at(at).is_some_and(|code| code.starts_with(instruction));
        let is_past = is_call(registers.pc.wrapping_sub(instruction.len() as u64));
        // Where the C library's file is missing, the result shows a call that was interrupted.
        let is_interrupted = || {
            target.bytes_at(registers.pc).is_none()
                && registers.get(0).is_some_and(|it| matches!(it as i32, -516..=-512 | -4))
        };
        // A thread that was woken, or timed out, may not have left the kernel yet.
        let has_ended =
            is_past && registers.get(0).is_some_and(|it| matches!(it as i32, 0 | -11 | -110));
        if has_ended || !is_past && !is_call(registers.pc) && !is_interrupted() {
            return None;
        }
        let [address, flags, expected, timeout] = arguments.map(|number| registers.get(number));
        let (address, flags) = (address?, u64::from(flags? as u32));
        let operation = flags & !(PRIVATE | REALTIME_CLOCK);
        let sleeps = [WAIT, WAIT_BITSET].contains(&operation) || LOCK_PI.contains(&operation);
        let is_word = address.is_multiple_of(4) && address >= 4096;
        (sleeps && is_word).then_some(Futex {
            address,
            operation,
            expected: expected? as u32,
            has_timeout: timeout? != 0,
            is_private: flags & PRIVATE != 0,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rookscope_memory::{Arch, Cause, Facts, Fault, Kind};

    /// Only a `syscall` instruction, at address 0.
    struct Code(Facts);

    impl Target for Code {
        fn facts(&self) -> &Facts {
            &self.0
        }

        fn run_at(&self, address: u64) -> Result<&[u8], Fault> {
            let run = [0x0f, 0x05, 0xc3].get(address as usize..).filter(|run| !run.is_empty());
            run.ok_or(Fault { address, cause: Cause::Unmapped })
        }
    }

    #[test]
    fn a_thread_that_was_woken_waits_no_longer() {
        let after = |result: i64| {
            let mut registers = Registers::with_pc_and_sp(Machine::X86_64, 2, 0);
            let values = [(0, result as u64), (5, 0x5000), (4, PRIVATE), (1, 2), (10, 0)];
            values.into_iter().for_each(|(number, value)| registers.set(number, value.into()));
            Futex::at(&Code(Facts::new(Kind::Core, Arch::X86_64)), &registers).map(|it| it.address)
        };
        assert_eq!([after(-512), after(0), after(-110)], [Some(0x5000), None, None]);
    }
}
