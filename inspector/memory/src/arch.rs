//! What kind of machine a target ran on.

use std::fmt;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Machine {
    /// 64-bit x86.
    X86_64,
    /// 32-bit x86.
    X86,
    /// 64-bit Arm.
    Aarch64,
    /// Any other: memory can be read, registers cannot.
    Other,
}

/// The order of an integer's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// Least significant first.
    Little,
    /// Most significant first.
    Big,
}

/// An operating system, and with it an ABI and a format for programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Os {
    /// ELF and DWARF.
    Linux,
    /// PE and PDB.
    Windows,
    /// macOS and iOS: Mach-O and DWARF.
    Apple,
}

/// The machine and system that a target ran on, which decide how its bytes are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Arch {
    /// The instruction set.
    pub machine: Machine,
    /// The width of a pointer in bytes: 4 or 8.
    pub pointer_size: u8,
    /// The byte order.
    pub byte_order: ByteOrder,
    /// The operating system.
    pub os: Os,
}

impl Arch {
    /// Linux on x86-64.
    pub const X86_64: Arch = Arch {
        machine: Machine::X86_64,
        pointer_size: 8,
        byte_order: ByteOrder::Little,
        os: Os::Linux,
    };

    /// Whether the processor ignores the top byte of an address, so that a pointer may carry a tag there.
    #[inline]
    pub fn has_tags(self) -> bool {
        self.machine == Machine::Aarch64 && self.os != Os::Windows
    }

    /// The address that the processor uses for `pointer`.
    #[inline]
    pub fn untagged(self, pointer: u64) -> u64 {
        if self.has_tags() { pointer & (u64::MAX >> 8) } else { pointer }
    }

    /// Decodes an unsigned integer of up to eight bytes.
    #[inline]
    pub fn uint(self, bytes: &[u8]) -> u64 {
        let push = |value: u64, byte: &u8| value << 8 | u64::from(*byte);
        match (self.byte_order, <[u8; 8]>::try_from(bytes)) {
            (ByteOrder::Little, Ok(word)) => u64::from_le_bytes(word),
            (ByteOrder::Little, Err(_)) => bytes.iter().rev().fold(0, push),
            (ByteOrder::Big, _) => bytes.iter().fold(0, push),
        }
    }

    /// The integer of `size` bytes at `offset`, if `bytes` is long enough.
    pub(crate) fn uint_at(self, bytes: &[u8], offset: usize, size: usize) -> Option<u64> {
        Some(self.uint(bytes.get(offset..)?.get(..size)?))
    }

    /// Reads `bytes` as pairs of pointer-sized words.
    pub(crate) fn word_pairs(self, bytes: &[u8]) -> impl Iterator<Item = (u64, u64)> {
        let word = self.word();
        bytes
            .chunks_exact(2 * word)
            .map(move |pair| (self.uint(&pair[..word]), self.uint(&pair[word..])))
    }

    #[inline]
    pub(crate) fn word(self) -> usize {
        usize::from(self.pointer_size)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.machine {
            Machine::X86_64 => write!(f, "x86-64 {:?}", self.os),
            Machine::X86 => write!(f, "32-bit x86 {:?}", self.os),
            Machine::Aarch64 => write!(f, "AArch64 {:?}", self.os),
            Machine::Other => write!(f, "{}-bit {:?}", self.word() * 8, self.os),
        }
    }
}
