//! Finds a caller without unwind tables.

use rookscope_memory::{Machine, Os, Registers};

use crate::Symbols;
use crate::format::{Caller, Step};

/// The code to which a signal handler returns, and where it then finds the saved registers.
struct Trampoline {
    machine: Machine,
    code: &'static [u8],
    /// From the stack pointer to the first register.
    offset: u64,
    /// The registers' numbers. The instruction pointer is last.
    order: &'static [u16],
}

/// A saved word that is no general register.
const OTHER: u16 = u16::MAX;
const X86_ORDER: &[u16] = &[7, 6, 5, 4, 3, 2, 1, 0, OTHER, OTHER, 8];

const TRAMPOLINES: [Trampoline; 4] = [
    // mov $15, %rax; syscall
    Trampoline {
        machine: Machine::X86_64,
        code: &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05],
        offset: 40,
        order: &[8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16],
    },
    // pop %eax; mov $119, %eax; int $0x80
    Trampoline {
        machine: Machine::X86,
        code: &[0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80],
        offset: 20,
        order: X86_ORDER,
    },
    // mov $173, %eax; int $0x80
    Trampoline {
        machine: Machine::X86,
        code: &[0xb8, 0xad, 0, 0, 0, 0xcd, 0x80],
        offset: 176,
        order: X86_ORDER,
    },
    // mov x8, #139; svc #0
    Trampoline {
        machine: Machine::Aarch64,
        code: &[0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4],
        offset: 312,
        order: &[
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23,
            24, 25, 26, 27, 28, 29, 30, 31, 32,
        ],
    },
];

impl Symbols {
    /// Reads the registers that Linux saved, if `registers` are at the code to which a handler returns.
    pub(super) fn leave_signal_handler(&self, registers: &Registers) -> Option<Step> {
        let arch = self.target.arch();
        let code = self.target.bytes_at(registers.pc).filter(|_| arch.os == Os::Linux)?;
        let Trampoline { offset, order, .. } = TRAMPOLINES
            .iter()
            .find(|known| known.machine == arch.machine && code.starts_with(known.code))?;
        let mut saved = Registers::default();
        for (&number, slot) in order.iter().zip(0..).filter(|(number, _)| **number != OTHER) {
            saved.pc =
                self.read_word(registers.sp.wrapping_add(offset + self.abi.pointer_size * slot))?;
            saved.set(number, saved.pc.into());
        }
        saved.sp = saved.get(self.abi.registers?.stack_pointer)?;
        Some(Step { cfa: None, caller: Caller::At(saved), is_signal: true })
    }

    /// Guesses the caller of a frame that has no unwind table. After a call to an invalid address,
    /// the return address is still where the call put it. Otherwise the frame pointer is tried.
    pub(super) fn guess_caller(&self, registers: &Registers, is_interrupted: bool) -> Option<Step> {
        let (roles, word) = (self.abi.registers?, self.abi.pointer_size);
        let mut caller = Registers::default();
        if is_interrupted && !self.is_code(registers.pc) {
            for &number in roles.preserved {
                registers
                    .get(number)
                    .into_iter()
                    .for_each(|value| caller.set(number, value.into()));
            }
            (caller.pc, caller.sp) = match roles.link {
                Some(link) => (registers.get(link)?, registers.sp),
                None => (self.read_word(registers.sp)?, registers.sp.checked_add(word)?),
            };
        } else {
            let record = registers
                .get(roles.frame_pointer)
                .filter(|&at| at >= registers.sp && at.is_multiple_of(word))?;
            caller.set(roles.frame_pointer, self.read_word(record)?.into());
            (caller.pc, caller.sp) =
                (self.read_word(record.checked_add(word)?)?, record.checked_add(2 * word)?);
            // On Arm the record may lie anywhere in the frame, so this is only a bound.
            if roles.link.is_some() {
                caller.pc &= roles.code_mask;
                return self.is_code(caller.pc).then_some(Step {
                    cfa: None,
                    caller: Caller::At(caller),
                    is_signal: false,
                });
            }
        }
        caller.set(roles.stack_pointer, caller.sp.into());
        self.is_code(caller.pc).then_some(Step {
            cfa: None,
            caller: Caller::At(caller),
            is_signal: false,
        })
    }

    fn is_code(&self, address: u64) -> bool {
        // A dump may not say what the program could do with the pages that it leaves out.
        let is_code = |region: &rookscope_memory::Region| {
            region.permissions.execute || (!region.dumped && region.file.is_some())
        };
        self.target.region_at(address).map_or_else(|| self.module_at(address).is_some(), is_code)
    }
}
