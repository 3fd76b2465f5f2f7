//! Windows's `CONTEXT` structures for x64 and x86, as registers.

use crate::{Machine, Registers};

/// DWARF's number for x64's code segment register.
pub(super) const CS: u16 = 51;
pub(super) const X86_64_SIZE: usize = 0x4d0;
pub(super) const X86_SIZE: usize = 0x2cc;

/// Reads an x64 `CONTEXT`. The `minidump` crate refuses the shorter one that LLDB writes.
pub(super) fn x86_64(context: &[u8]) -> Option<Registers> {
    const HAS_VECTORS: u8 = 8;
    let mut registers = Registers::default();
    let numbers = [0, 2, 1, 3, 7, 6, 4, 5].into_iter().chain(8..=16);
    for (number, bytes) in numbers.zip(context.get(120..256)?.as_chunks().0) {
        registers.set(number, u64::from_le_bytes(*bytes).into());
    }
    registers.set(CS, context[56].into());
    let vectors =
        context.get(416..).filter(|_| context.len() >= 768 && context[48] & HAS_VECTORS != 0);
    finish(registers, Machine::X86_64, (17..33).zip(vectors.unwrap_or_default().as_chunks().0))
}

pub(super) fn x86(context: &[u8]) -> Option<Registers> {
    const HAS_VECTORS: u8 = 0x20;
    const OFFSETS: [usize; 9] = [176, 172, 168, 164, 196, 180, 160, 156, 184];
    let mut registers = Registers::default();
    for (number, offset) in (0..).zip(OFFSETS) {
        registers.set(number, u32::from_le_bytes(*context.get(offset..)?.first_chunk()?).into());
    }
    let vectors = context.get(364..).filter(|_| context[0] & HAS_VECTORS != 0);
    finish(registers, Machine::X86, (21..29).zip(vectors.unwrap_or_default().as_chunks().0))
}

fn finish<'a>(
    mut registers: Registers,
    machine: Machine,
    vectors: impl Iterator<Item = (u16, &'a [u8; 16])>,
) -> Option<Registers> {
    vectors.for_each(|(number, bytes)| registers.set(number, u128::from_le_bytes(*bytes)));
    registers.find_pc_and_sp(machine);
    Some(registers).filter(|registers| registers.sp != 0 || registers.pc != 0)
}
