//! Finds a caller without unwind tables.

use rookscope_memory::{Machine, Os, Registers};

use crate::Symbols;
use crate::format::{Caller, Step};

/// `mov $15, %rax; syscall` and `mov x8, #139; svc #0`, which call `rt_sigreturn`.
const X86_64_SIGRETURN: &[u8] = &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
const AARCH64_SIGRETURN: &[u8] = &[0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4];

impl Symbols {
    /// Reads the registers that Linux saved, if `registers` are at the code to which a handler returns.
    pub(super) fn leave_signal_handler(&self, registers: &Registers) -> Option<Step> {
        let arch = self.target.arch();
        // Where the saved registers start, and their order. The instruction pointer is last.
        let (code, offset, order): (_, _, &[u16]) = match (arch.os, arch.machine) {
            (Os::Linux, Machine::X86_64) => {
                (X86_64_SIGRETURN, 40, &[8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16])
            }
            (Os::Linux, Machine::Aarch64) => {
                (AARCH64_SIGRETURN, 312, &std::array::from_fn::<_, 33, _>(|n| n as u16))
            }
            _ => return None,
        };
        self.target.bytes_at(registers.pc).filter(|found| found.starts_with(code))?;
        let mut saved = Registers::default();
        for (&number, slot) in order.iter().zip(0..) {
            saved.pc = self.read_word(registers.sp.wrapping_add(offset + 8 * slot))?;
            saved.set(number, saved.pc.into());
        }
        saved.sp = saved.get(self.abi.registers?.stack_pointer)?;
        Some(Step { cfa: None, caller: Caller::At(saved), is_signal: true })
    }

    /// After a call to a wild address the return address is still in place. Otherwise, there may
    /// be a frame pointer.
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
