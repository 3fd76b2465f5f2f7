//! What a target's C compilers take for granted.

use rookscope_memory::{Arch, ByteOrder, Machine, Os};

use crate::FloatFormat;

pub(crate) struct Abi {
    pub(crate) pointer_size: u64,
    pub(crate) long_size: u64,
    pub(crate) wchar_size: u64,
    pub(crate) char_is_signed: bool,
    pub(crate) long_double: (FloatFormat, u64),
    pub(crate) is_big_endian: bool,
    max_scalar_align: u64,
}

impl Abi {
    pub(crate) fn of(arch: Arch) -> Abi {
        let pointer_size = u64::from(arch.pointer_size);
        let is_windows = arch.os == Os::Windows;
        Abi {
            pointer_size,
            long_size: if is_windows { 4 } else { pointer_size },
            wchar_size: if is_windows { 2 } else { 4 },
            char_is_signed: is_windows || arch.machine != Machine::Aarch64,
            long_double: match arch.machine {
                _ if is_windows => (FloatFormat::Ieee, 8),
                Machine::X86_64 => (FloatFormat::X87, 16),
                Machine::X86 => (FloatFormat::X87, 12),
                _ => (FloatFormat::Ieee, 2 * pointer_size),
            },
            is_big_endian: arch.byte_order == ByteOrder::Big,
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
