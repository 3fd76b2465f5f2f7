//! Finds the caller of a function that was stopped on its way out, by following its last instructions.
//!
//! Apple's compact tables and x86 frame data describe only a function's prologue and body.

use rookscope_memory::{Machine, Registers};

use super::Activation;
use crate::Symbols;
use crate::format::{Caller, Step};

const MAX_INSTRUCTIONS: usize = 16;
const LR: u16 = 30;

impl Symbols {
    /// None unless the frame only restores registers from here on, and then returns.
    pub(super) fn leave_epilogue(&self, frame: &Activation) -> Option<Step> {
        let registers = Some(&frame.registers).filter(|_| frame.is_interrupted())?;
        let step = match self.target.arch().machine {
            Machine::Aarch64 => self.arm_epilogue(registers),
            _ => self.x86_epilogue(registers),
        };
        // A thread that dumps its own process has moved on since its registers were recorded.
        step.filter(|step| matches!(&step.caller, Caller::At(caller) if self.is_code(caller.pc)))
    }

    fn x86_epilogue(&self, registers: &Registers) -> Option<Step> {
        let word = self.abi.pointer_size;
        let numbers = if word == 8 { [0, 2, 1, 3, 7, 6, 4, 5] } else { [0, 1, 2, 3, 4, 5, 6, 7] };
        let (mut caller, mut pc, mut sp) = (registers.clone(), registers.pc, registers.sp);
        for _ in 0..MAX_INSTRUCTIONS {
            let (number, length) = match self.target.read_uint(pc, 2).ok()?.to_le_bytes() {
                [0xc2 | 0xc3, ..] => {
                    let caller = self.preserved(&caller);
                    return self.step_to(caller, self.read_word(sp)?, sp.checked_add(word)?);
                }
                [pop @ (0x58..=0x5b | 0x5d..=0x5f), ..] => (numbers[usize::from(pop - 0x58)], 1),
                [0x41, pop @ 0x58..=0x5f, ..] if word == 8 => (u16::from(pop - 0x50), 2),
                _ => return None,
            };
            caller.set(number, self.read_word(sp)?.into());
            (pc, sp) = (pc.checked_add(length)?, sp.checked_add(word)?);
        }
        None
    }

    fn arm_epilogue(&self, registers: &Registers) -> Option<Step> {
        let (mut caller, mut sp) = (registers.clone(), registers.sp);
        for pc in (registers.pc..u64::MAX).step_by(4).take(MAX_INSTRUCTIONS) {
            let code = self.target.read_uint(pc, 4).ok()?;
            let (written, base) = ((code & 0x1f) as u16, code >> 5 & 0x1f);
            match code >> 22 {
                // `ret`, and its forms that authenticate.
                _ if matches!(code, 0xd65f_03c0 | 0xd65f_0bff | 0xd65f_0fff) => {
                    return self.step_to(self.preserved(&caller), caller.get(LR)?, sp);
                }
                // `ldp` of general or vector registers, from `[sp, #n]` or from `[sp], #n`.
                kind @ (0x2a5 | 0x2a3 | 0x1b5 | 0x1b3) if base == 31 => {
                    let (amount, bank) =
                        (8 * (code >> 15 & 0x3f), if kind < 0x200 { 64 } else { 0 });
                    let at = sp.checked_add(if kind & 4 != 0 { amount } else { 0 })?;
                    let second = (code >> 10 & 0x1f) as u16;
                    caller.set(bank + written, self.read_word(at)?.into());
                    caller.set(bank + second, self.read_word(at.checked_add(8)?)?.into());
                    sp = sp.checked_add(if kind & 4 != 0 { 0 } else { amount })?;
                }
                // `add sp, sp, #n`
                kind @ (0x244 | 0x245) if base == 31 && written == 31 => {
                    sp = sp.checked_add((code >> 10 & 0xfff) << (12 * (kind & 1)))?;
                }
                // `autiasp` and `autibsp`
                _ if matches!(code, 0xd503_23bf | 0xd503_23ff) => {}
                // Arithmetic on the result may be mixed in.
                _ if (code >> 26 & 7 == 4 || code >> 25 & 7 == 5) && written < 19 => {}
                _ => return None,
            }
        }
        None
    }
}
