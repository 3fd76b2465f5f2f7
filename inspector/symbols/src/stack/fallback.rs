//! Finds a caller without unwind tables.

use rookscope_memory::{Kind, Machine, Os, Region, Registers};

use super::Activation;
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

    /// Guesses the caller of a frame that has no unwind table, from where a call leaves the return
    /// address or else from the frame pointer.
    pub(super) fn guess_caller(&self, frame: &Activation) -> Option<Step> {
        let step = self.leave_frameless(frame).or_else(|| self.follow_frame_pointer(frame))?;
        Some(Step { cfa: None, ..step })
    }

    /// A call to an invalid address makes no frame, and nor does the stub of a system call.
    fn leave_frameless(&self, frame: &Activation) -> Option<Step> {
        let (roles, registers) = (self.abi.registers?, &frame.registers);
        let (pc, sp) = match roles.link {
            _ if !frame.is_interrupted() => return None,
            Some(link) => (self.unsigned(registers.get(link)?), registers.sp),
            None => {
                (self.read_word(registers.sp)?, registers.sp.checked_add(self.abi.pointer_size)?)
            }
        };
        // A function that has made a frame has the same address in it.
        let is_in_frame = || {
            let record = registers.get(roles.frame_pointer)?;
            Some(self.unsigned(self.read_word(record.checked_add(self.abi.pointer_size)?)?) == pc)
        };
        let is_from_another_module = || {
            self.module_at(pc) != self.module_at(frame.at)
                && self.may_return_to(pc, frame.at)
                && is_in_frame() != Some(true)
        };
        (self.is_code(pc) && (!self.is_code(registers.pc) || is_from_another_module()))
            .then(|| self.step_to(self.preserved(registers), pc, sp))?
    }

    fn follow_frame_pointer(&self, frame: &Activation) -> Option<Step> {
        let (roles, word) = (self.abi.registers?, self.abi.pointer_size);
        let record = frame.registers.get(roles.frame_pointer).filter(|&at| {
            self.has_frame_records() && at >= frame.registers.sp && at.is_multiple_of(word)
        })?;
        let mut caller = Registers::default();
        caller.set(roles.frame_pointer, self.read_word(record)?.into());
        let pc = self.unsigned(self.read_word(record.checked_add(word)?)?);
        let sp = record.checked_add(2 * word)?;
        // The first function of a thread has a record that leads nowhere.
        let os = self.target.arch().os;
        if os != Os::Linux && caller.get(roles.frame_pointer) == Some(0) && !self.is_code(pc) {
            return Some(Step { cfa: None, caller: Caller::None, is_signal: false });
        }
        self.is_code(pc).then_some(())?;
        // On Arm, except on Apple's, the record may lie anywhere in the frame, so this is only a bound.
        if roles.link.is_some() && os != Os::Apple {
            (caller.pc, caller.sp) = (pc, sp);
            return Some(Step { cfa: None, caller: Caller::At(caller), is_signal: false });
        }
        self.step_to(caller, pc, sp)
    }

    /// Whether a frame pointer points at the saved one and the return address. On x64 Windows it
    /// may point anywhere in the frame.
    pub(super) fn has_frame_records(&self) -> bool {
        let arch = self.target.arch();
        (arch.os, arch.machine) != (Os::Windows, Machine::X86_64)
    }

    /// Those of a frame's registers that a function must leave as its caller had them.
    pub(crate) fn preserved(&self, registers: &Registers) -> Registers {
        let mut kept = Registers::default();
        for &number in self.abi.registers.map_or(&[][..], |roles| roles.preserved) {
            registers.get(number).into_iter().for_each(|value| kept.set(number, value.into()));
        }
        kept
    }

    /// The step to a caller with these registers, which goes on at `pc` with the stack pointer `sp`.
    pub(crate) fn step_to(&self, mut caller: Registers, pc: u64, sp: u64) -> Option<Step> {
        (caller.pc, caller.sp) = (self.unsigned(pc), sp);
        caller.set(self.abi.registers?.stack_pointer, sp.into());
        Some(Step { cfa: Some(sp), caller: Caller::At(caller), is_signal: false })
    }

    /// Whether the dump says where the code of the module around `address` is.
    fn has_known_code(&self, address: u64) -> bool {
        let Some(module) = self.module_at(address).map(|it| &self.modules()[it]) else {
            return false;
        };
        let regions = self.target.regions();
        let from = &regions[regions.partition_point(|it| it.range.end <= module.base)..];
        let mut own = from.iter().take_while(|it| module.contains(it.range.start));
        // `gcore` leaves out the permissions of only some of a module's mappings.
        (self.target.kind(), self.target.arch().os) != (Kind::Core, Os::Linux)
            && own.any(|it| it.permissions.execute)
    }

    pub(crate) fn is_code(&self, address: u64) -> bool {
        // A dump may not say what the program could do with the pages that it leaves out.
        let is_code = |region: &Region| {
            let is_unknown = || {
                !region.dumped
                    && region.file.is_some()
                    && !region.permissions.write
                    && !self.has_known_code(address)
            };
            region.permissions.execute || is_unknown()
        };
        self.target.region_at(address).map_or_else(|| self.module_at(address).is_some(), is_code)
    }
}
