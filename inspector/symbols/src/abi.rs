//! The sizes of C's types and the roles of registers on a target, which debug info does not record.

use rookscope_memory::{Arch, ByteOrder, Machine, Os};

use crate::FloatFormat;

pub(crate) struct Abi {
    pub(crate) pointer_size: u64,
    pub(crate) long_size: u64,
    pub(crate) wchar_size: u64,
    pub(crate) char_is_signed: bool,
    pub(crate) long_double: (FloatFormat, u64),
    pub(crate) is_big_endian: bool,
    pub(crate) registers: Option<&'static RegisterRoles>,
    max_scalar_align: u64,
}

/// What registers are for, by their DWARF numbers.
pub(crate) struct RegisterRoles {
    pub(crate) instruction_pointer: u16,
    pub(crate) stack_pointer: u16,
    pub(crate) frame_pointer: u16,
    /// Where a call leaves the return address, if not on the stack.
    pub(crate) link: Option<u16>,
    /// The callee-saved registers that all operating systems agree on.
    pub(crate) preserved: &'static [u16],
}

const X86_64: RegisterRoles = RegisterRoles {
    instruction_pointer: 16,
    stack_pointer: 7,
    frame_pointer: 6,
    link: None,
    preserved: &[3, 6, 12, 13, 14, 15],
};

const X86: RegisterRoles = RegisterRoles {
    instruction_pointer: 8,
    stack_pointer: 4,
    frame_pointer: 5,
    link: None,
    preserved: &[3, 5, 6, 7],
};

const AARCH64: RegisterRoles = RegisterRoles {
    instruction_pointer: 32,
    stack_pointer: 31,
    frame_pointer: 29,
    link: Some(30),
    preserved: &[19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 72, 73, 74, 75, 76, 77, 78, 79],
};

impl Abi {
    pub(crate) fn of(arch: Arch) -> Abi {
        let pointer_size = u64::from(arch.pointer_size);
        let is_windows = arch.os == Os::Windows;
        Abi {
            pointer_size,
            long_size: if is_windows { 4 } else { pointer_size },
            wchar_size: if is_windows { 2 } else { 4 },
            char_is_signed: arch.os != Os::Linux || arch.machine != Machine::Aarch64,
            long_double: match arch.machine {
                _ if is_windows => (FloatFormat::Ieee, 8),
                Machine::X86_64 => (FloatFormat::X87, 16),
                Machine::X86 => (FloatFormat::X87, 12),
                _ if arch.os == Os::Apple => (FloatFormat::Ieee, 8),
                _ => (FloatFormat::Ieee, 2 * pointer_size),
            },
            is_big_endian: arch.byte_order == ByteOrder::Big,
            registers: match arch.machine {
                Machine::X86_64 => Some(&X86_64),
                Machine::X86 => Some(&X86),
                Machine::Aarch64 => Some(&AARCH64),
                Machine::Other => None,
            },
            max_scalar_align: if arch.machine == Machine::X86 && !is_windows { 4 } else { 16 },
        }
    }

    pub(crate) fn scalar_align(&self, size: u64) -> u64 {
        (1 << size.max(1).trailing_zeros()).min(self.max_scalar_align)
    }

    /// The low `size` bytes of a number, at most 16, in the target's order.
    pub(crate) fn encode(&self, value: u128, size: usize) -> Vec<u8> {
        let mut bytes: Vec<u8> = value.to_le_bytes().into_iter().take(size).collect();
        if self.is_big_endian {
            bytes.reverse();
        }
        bytes
    }
}
