//! Linux's register sets, which cores and `ptrace` share, renumbered as DWARF has them.

use super::notes::{ARM_TLS, FPREGSET, I386_TLS, PRXFPREG};
use crate::{Arch, ByteOrder, Machine, Thread};

/// A slot of the kernel's that DWARF has no number for.
const NONE: u16 = u16::MAX;
const X86_64_FS_BASE: u16 = 58;
const X86_GS: u16 = 45;

#[rustfmt::skip]
const X86_64: [u16; 27] = [
    15, 14, 13, 12, 6, 3, 11, 10, 9, 8, 0, 2, 1, 4, 5, NONE, 16, 51, 49, 7, 52, X86_64_FS_BASE, 59, 53, 50, 54, 55,
];
const X86: [u16; 17] = [3, 1, 2, 6, 7, 5, 0, 43, 40, 44, X86_GS, NONE, 8, 41, 9, 4, 42];

/// Reads `user_regs_struct`.
pub(crate) fn read_general(arch: Arch, bytes: &[u8], thread: &mut Thread) {
    let numbers = match arch.machine {
        Machine::X86_64 => X86_64.to_vec(),
        Machine::X86 => X86.to_vec(),
        Machine::Aarch64 => (0..=32).collect(),
        Machine::Other => return,
    };
    for (number, value) in
        numbers.into_iter().zip(bytes.chunks_exact(arch.word())).filter(|slot| slot.0 != NONE)
    {
        thread.registers.set(number, arch.uint(value).into());
    }
    thread.registers.find_pc_and_sp(arch.machine);
    if arch.machine == Machine::X86_64 {
        thread.thread_pointer = thread.registers.get(X86_64_FS_BASE).filter(|&base| base != 0);
    }
}

/// Reads the vector registers or the thread pointer, if the register set `kind` has them.
pub(crate) fn read_extra(arch: Arch, kind: u32, bytes: &[u8], thread: &mut Thread) {
    const FXSAVE_XMM: usize = 160;
    let (offset, numbers) = match (arch.machine, kind) {
        (Machine::X86_64, FPREGSET) => (FXSAVE_XMM, 17..33),
        (Machine::X86, PRXFPREG) => (FXSAVE_XMM, 21..29),
        (Machine::Aarch64, FPREGSET) => (0, 64..96),
        (Machine::Aarch64, ARM_TLS) => return thread.thread_pointer = arch.uint_at(bytes, 0, 8),
        (Machine::X86, I386_TLS) => {
            // Segment descriptors, each starting with its index and its base. `gs` selects one.
            let selected = thread.registers.get(X86_GS).map(|selector| selector >> 3);
            let descriptor = bytes
                .chunks_exact(16)
                .find(|descriptor| arch.uint_at(descriptor, 0, 4) == selected);
            return thread.thread_pointer =
                descriptor.and_then(|descriptor| arch.uint_at(descriptor, 4, 4));
        }
        _ => return,
    };
    for (number, value) in numbers.zip(bytes.get(offset..).unwrap_or_default().as_chunks::<16>().0)
    {
        let decode = if arch.byte_order == ByteOrder::Little {
            u128::from_le_bytes
        } else {
            u128::from_be_bytes
        };
        thread.registers.set(number, decode(*value));
    }
}
