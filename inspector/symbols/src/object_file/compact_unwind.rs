//! Finds a frame's caller from Apple's `__unwind_info`, which gives each function one 32-bit encoding.
//!
//! An encoding describes the function's body. Where a thread was stopped in a prologue, the
//! instructions decide.

use rookscope_memory::{Arch, Machine};

use crate::Symbols;
use crate::format::Step;
use crate::stack::Activation;

/// DWARF's numbers for the x86-64 registers that an encoding numbers from 1.
const X86_SAVED: [u16; 6] = [3, 12, 13, 14, 15, 6];
/// The first of each pair of AArch64 registers that an encoding can list, with its bit.
const ARM_PAIRS: [(u32, u16); 9] =
    [(0, 19), (1, 21), (2, 23), (3, 25), (4, 27), (8, 72), (9, 74), (10, 76), (11, 78)];
/// The most instructions that an AArch64 prologue is taken to have.
const MAX_PROLOGUE: u64 = 32;

/// `base` is the address of the module's header. None if the table leaves the frame to `__eh_frame`.
pub(super) fn step(symbols: &Symbols, table: &[u8], base: u64, frame: &Activation) -> Option<Step> {
    let (start, encoding) = look_up(table, frame.at.checked_sub(base)?)?;
    let (is_arm, pc) = (symbols.target.arch().machine == Machine::Aarch64, frame.registers.pc);
    let mut caller = symbols.preserved(&frame.registers);
    let unframed = match is_arm {
        _ if !frame.is_interrupted() || encoding >> 24 & 0xf == 0 => None,
        true => arm_prologue(symbols, pc, encoding),
        false => x86_prologue(symbols, pc, encoding),
    };
    let (size, saved) = match unframed {
        Some(size) => (Size::AboveStackPointer(size), Vec::new()),
        None if is_arm => arm(encoding)?,
        None => x86(encoding, |offset| {
            symbols.target.read_uint(base.wrapping_add(start + offset), 4).ok()
        })?,
    };
    let cfa = match size {
        Size::AboveStackPointer(size) => frame.registers.sp.checked_add(size)?,
        Size::ByFramePointer => {
            frame.registers.get(symbols.abi.registers?.frame_pointer)?.checked_add(16)?
        }
    };
    let below = |distance| symbols.read_word(cfa.checked_sub(distance)?);
    for (number, distance) in saved {
        caller.set(number, below(distance)?.into());
    }
    let is_in_register = is_arm && size != Size::ByFramePointer;
    symbols.step_to(caller, if is_in_register { frame.registers.get(30) } else { below(8) }?, cfa)
}

/// Where a frame ends.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Size {
    AboveStackPointer(u64),
    ByFramePointer,
}

/// A frame's size, and each saved register with its distance below the frame's end.
type Frame = (Size, Vec<(u16, u64)>);

/// The start and the encoding of the code at `offset` from the module's header.
fn look_up(table: &[u8], offset: u64) -> Option<(u64, u64)> {
    let field = |at: u64, size| Some(Arch::X86_64.uint(table.get(at as usize..)?.get(..size)?));
    // The last of `count` entries whose start, in `start_size` bytes, is not above `wanted`.
    let search = |first: u64, count: u64, size: usize, start_size: usize, wanted: u64| {
        let (mut low, mut high) = (0, count);
        while low < high {
            let middle = low.midpoint(high);
            let is_before = field(first + middle * size as u64, start_size)? <= wanted;
            if is_before { low = middle + 1 } else { high = middle }
        }
        Some(first + low.checked_sub(1)? * size as u64)
    };
    let entry = search(field(20, 4)?, field(24, 4)?, 12, 4, offset)?;
    // The last entry has no page, and marks the end of the code.
    let (page_start, page) = (field(entry, 4)?, field(entry + 4, 4).filter(|&it| it != 0)?);
    let (first, count) = (page + field(page + 4, 2)?, field(page + 6, 2)?);
    if field(page, 4)? == 2 {
        let entry = search(first, count, 8, 4, offset)?;
        return field(entry, 4).zip(field(entry + 4, 4));
    }
    let entry = search(first, count, 4, 3, offset.checked_sub(page_start)?)?;
    let (index, common) = (field(entry + 3, 1)?, field(8, 4)?);
    let encoding = match index.checked_sub(common) {
        Some(index) => page + field(page + 8, 2)? + 4 * index,
        None => field(4, 4)? + 4 * index,
    };
    Some((page_start + field(entry, 3)?, field(encoding, 4)?))
}

/// `immediate` reads the number that lies this far into the function's code.
fn x86(encoding: u64, immediate: impl Fn(u64) -> Option<u64>) -> Option<Frame> {
    let operand = encoding >> 16 & 0xff;
    let size = match encoding >> 24 & 0xf {
        1 => {
            let listed = (0..5).filter_map(|slot| {
                let number =
                    X86_SAVED.get((encoding as usize >> (3 * slot) & 7).checked_sub(1)?)?;
                Some((*number, 16 + 8 * operand.checked_sub(slot)?))
            });
            return Some((Size::ByFramePointer, listed.chain([(6, 16)]).collect()));
        }
        2 => 8 * operand,
        3 => immediate(operand)? + 8 * (encoding >> 13 & 7),
        _ => return None,
    };
    // The order of the pushes is one number, whose digits choose among the registers that are left.
    let (count, mut order, mut left) = (encoding >> 10 & 7, encoding & 0x3ff, X86_SAVED.to_vec());
    let saved = (0..count).map(|slot| {
        let weight: u64 = (slot + 1..count).map(|later| 6u64.saturating_sub(later)).product();
        let digit = order.checked_div(weight).filter(|&digit| digit < left.len() as u64)?;
        order %= weight;
        Some((left.remove(digit as usize), 8 + 8 * (count - slot)))
    });
    Some((Size::AboveStackPointer(size), saved.collect::<Option<_>>()?))
}

fn arm(encoding: u64) -> Option<Frame> {
    let (size, mut saved, mut distance) = match encoding >> 24 & 0xf {
        2 => (Size::AboveStackPointer(16 * (encoding >> 12 & 0xfff)), Vec::new(), 0),
        4 => (Size::ByFramePointer, vec![(29, 16)], 16),
        _ => return None,
    };
    for (_, first) in ARM_PAIRS.into_iter().filter(|(bit, _)| encoding >> bit & 1 == 1) {
        saved.extend([(first, distance + 8), (first + 1, distance + 16)]);
        distance += 16;
    }
    Some((size, saved))
}

/// The size of the frame so far, if `pc` is in the prologue.
fn x86_prologue(symbols: &Symbols, pc: u64, encoding: u64) -> Option<u64> {
    let code = symbols.target.read_uint(pc.checked_sub(1)?, 8).ok()?.to_le_bytes();
    match code {
        [_, 0x55, 0x48, 0x89, 0xe5, ..] => return Some(8),
        [0x55, 0x48, 0x89, 0xe5, ..] => return Some(16),
        _ if encoding >> 24 & 0xf == 1 => return None,
        _ => {}
    }
    // Without a frame pointer, a prologue pushes registers and then lowers the stack pointer.
    let (mut at, mut size) = (symbols.symbol_at(pc)?.address, 8);
    while at < pc {
        at += match symbols.target.read_uint(at, 2).ok()?.to_le_bytes() {
            [0x50..=0x57, ..] if size < 64 => 1,
            [0x41, 0x50..=0x57, ..] if size < 64 => 2,
            _ => return None,
        };
        size += 8;
    }
    Some(size)
}

fn arm_prologue(symbols: &Symbols, pc: u64, encoding: u64) -> Option<u64> {
    let instruction = |at| symbols.target.read_uint(at, 4).ok();
    let start =
        symbols.symbol_at(pc).map(|it| it.address).filter(|it| pc - it < 4 * MAX_PROLOGUE)?;
    let mut size = 0;
    for at in (start..pc).step_by(4) {
        match instruction(at)? {
            // `add x29, sp, #n` completes a frame.
            code if code & 0xffc0_03ff == 0x9100_03fd => return None,
            // `sub sp, sp, #n`
            code if code & 0xff80_03ff == 0xd100_03ff => {
                size += (code >> 10 & 0xfff) << (12 * (code >> 22 & 1));
            }
            // `stp a, b, [sp, #-n]!`
            code if matches!(code & 0xffe0_03e0, 0xa9a0_03e0 | 0x6da0_03e0) => {
                size += 8 * (128 - (code >> 15 & 0x7f));
            }
            _ => {}
        }
    }
    Some(size).filter(|&size| arm(encoding).is_some_and(|it| it.0 != Size::AboveStackPointer(size)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pushes_of_a_frameless_function_are_decoded_in_order() {
        // What clang writes for: push rbp, r15, r14, r13, r12, rbx, rax.
        let (size, saved) = x86(0x0208_1800, |_| None).unwrap();
        assert_eq!(size, Size::AboveStackPointer(64));
        assert_eq!(saved, [(3, 56), (12, 48), (13, 40), (14, 32), (15, 24), (6, 16)]);
        // And for: push r15, r14, rbx.
        assert_eq!(x86(0x0204_0c0a, |_| None).unwrap().1, [(3, 32), (14, 24), (15, 16)]);
    }
}
