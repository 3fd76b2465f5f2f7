//! Unwinds x64 frames by undoing their prologues, as the tables of a PE module describe them.

use rookscope_memory::Registers;

use crate::format::{Caller, Step};
use crate::pdb::cursor::Cursor;
use crate::pdb::image::{Function, PeImage};
use crate::stack::Activation;

/// DWARF's numbers for rax, rcx, rdx, rbx, rsp, rbp, rsi and rdi. Those of r8 to r15 are the same.
const DWARF_NUMBERS: [u16; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
const RBP: u16 = 6;
const RSP: u16 = 7;
const RIP: u16 = 16;
const XMM0: u16 = 17;
/// rbx, rsi, rdi, rbp, r12 to r15, and xmm6 to xmm15.
const PRESERVED: [u16; 18] = [3, 4, 5, 6, 12, 13, 14, 15, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32];
const MAX_CHAINED: usize = 32;

fn dwarf_number(register: u8) -> u16 {
    DWARF_NUMBERS.get(usize::from(register)).copied().unwrap_or(register.into())
}

pub(super) fn step(image: PeImage, frame: &Activation) -> Option<Step> {
    let (rva, is_interrupted) = (image.rva(frame.at)?, frame.is_interrupted());
    // Only a function that calls nothing may go without an entry.
    let function = image.function_at(rva).filter(|it| it.is_some() || is_interrupted)?;
    let mut walk = Unwinder {
        image,
        caller: Registers::default(),
        sp: frame.registers.sp,
        was_interrupted: false,
    };
    for (number, value) in frame.registers.iter().filter(|register| PRESERVED.contains(&register.0))
    {
        walk.caller.set(number, value);
    }
    if walk.leave(function, rva, is_interrupted).is_none() {
        // After a scan, the frame pointer is unknown. Another scan can go on from there.
        return frame.registers.get(RBP).map(|_| Step::unknown(super::UNREADABLE));
    }
    let Unwinder { mut caller, sp, .. } = walk;
    caller.sp = sp;
    caller.set(RSP, sp.into());
    caller.set(RIP, caller.pc.into());
    Some(Step { cfa: Some(sp), caller: Caller::At(caller), is_signal: false })
}

struct Unwinder<'a> {
    image: PeImage<'a>,
    caller: Registers,
    sp: u64,
    /// Whether this is a machine frame, which an interrupt or exception pushed. The caller's
    /// registers are then already known.
    was_interrupted: bool,
}

impl Unwinder<'_> {
    fn leave(&mut self, function: Option<Function>, rva: u32, may_be_leaving: bool) -> Option<()> {
        if let Some(function) = function {
            match may_be_leaving.then(|| self.epilogue(&function, rva)).flatten() {
                Some(pops) => pops.into_iter().try_for_each(|register| self.pop(register))?,
                None => self.undo_prologues(function, rva)?,
            }
        }
        if !self.was_interrupted {
            self.caller.pc = self.word(self.sp, 0)?;
            self.sp = self.sp.checked_add(8)?;
        }
        Some(())
    }

    fn word(&self, base: u64, offset: u64) -> Option<u64> {
        self.image.target.read_pointer(base.checked_add(offset)?).ok()
    }

    fn pop(&mut self, register: u8) -> Option<()> {
        let value = self.word(self.sp, 0)?;
        if PRESERVED.contains(&dwarf_number(register)) {
            self.caller.set(dwarf_number(register), value.into());
        }
        self.sp = self.sp.checked_add(8)?;
        Some(())
    }

    /// The registers still to be popped, if nothing else lies between `rva` and the function's exit.
    fn epilogue(&self, function: &Function, mut rva: u32) -> Option<Vec<u8>> {
        let mut pops = Vec::new();
        while pops.len() <= 16 {
            let byte = |offset| self.image.field(rva, offset, 1).map(|byte| byte as u8);
            let (register, len) = match (byte(0)?, byte(1).unwrap_or(0)) {
                (pop @ 0x58..=0x5f, _) => (pop - 0x58, 1),
                (0x41, pop @ 0x58..=0x5f) => (pop - 0x50, 2),
                (0xc2 | 0xc3, _) | (0xf3, 0xc3) | (0xff, 0x25) => return Some(pops),
                (0x48 | 0x49, 0xff) if byte(2)? >> 3 & 7 == 4 => return Some(pops),
                // A jump to the start of another function, not to a part of this one that was moved away.
                (0xe9, _) => {
                    let target = rva.wrapping_add(5).wrapping_add(self.image.field(rva, 1, 4)?);
                    let is_entry = |it: Function| {
                        it.range.start == target
                            && self
                                .image
                                .field(it.unwind_info, 0, 1)
                                .is_some_and(|it| it & 0x20 == 0)
                    };
                    return (!function.range.contains(&target)
                        && self.image.function_at(target)?.is_none_or(is_entry))
                    .then_some(pops);
                }
                _ => return None,
            };
            pops.push(register);
            rva = rva.checked_add(len)?;
        }
        None
    }

    /// A part of a function may have a prologue of its own, and be chained to the one before it.
    fn undo_prologues(&mut self, mut function: Function, rva: u32) -> Option<()> {
        const CHAINED: u8 = 4 << 3;
        let mut reached = rva - function.range.start;
        for _ in 0..MAX_CHAINED {
            if function.unwind_info & 1 != 0 {
                function = self.image.function(function.unwind_info - 1)?;
            } else {
                let [flags, prologue_size, count, frame] =
                    self.image.field(function.unwind_info, 0, 4)?.to_le_bytes();
                let mut codes = vec![0; 2 * usize::from(count)];
                self.image
                    .target
                    .read(self.image.address(function.unwind_info.checked_add(4)?), &mut codes)
                    .ok()?;
                self.undo(
                    Cursor(&codes),
                    if reached < prologue_size.into() { reached } else { u32::MAX },
                    frame,
                )?;
                if flags & CHAINED == 0 {
                    return Some(());
                }
                function = self.image.function(
                    function.unwind_info.checked_add(4 + 4 * u32::from(count).div_ceil(2))?,
                )?;
            }
            reached = u32::MAX;
        }
        None
    }

    /// Undoes the steps that end at or before the offset `reached`. They are listed last first.
    fn undo(&mut self, mut codes: Cursor, reached: u32, frame: u8) -> Option<()> {
        const SET_FRAME_REGISTER: u8 = 3;
        let mut steps = Vec::new();
        while let Some([offset, code]) = codes.array() {
            let (operation, detail) = (code & 0xf, code >> 4);
            let operand = match (operation, detail) {
                (1, 0) | (4, _) => 8 * u64::from(codes.u16()?),
                (8, _) => 16 * u64::from(codes.u16()?),
                (1 | 5 | 7 | 9, _) => codes.u32()?.into(),
                (2, _) => 8 * u64::from(detail) + 8,
                _ => 0,
            };
            steps.extend((u32::from(offset) <= reached).then_some((operation, detail, operand)));
        }
        // Registers are saved relative to the stack pointer as it was before any `alloca`.
        let has_frame = frame & 0xf != 0
            && (reached == u32::MAX || steps.iter().any(|step| step.0 == SET_FRAME_REGISTER));
        let base = match has_frame {
            true => {
                self.caller.get(dwarf_number(frame & 0xf))?.checked_sub((frame & 0xf0).into())?
            }
            false => self.sp,
        };
        for (operation, detail, operand) in steps {
            match operation {
                0 => self.pop(detail)?,
                1 | 2 => self.sp = self.sp.checked_add(operand)?,
                SET_FRAME_REGISTER => self.sp = base,
                4 | 5 => self.caller.set(dwarf_number(detail), self.word(base, operand)?.into()),
                8 | 9 => {
                    let value = u128::from(self.word(base, operand + 8)?) << 64
                        | u128::from(self.word(base, operand)?);
                    self.caller.set(XMM0 + u16::from(detail), value);
                }
                10 => {
                    let error_code = 8 * u64::from(detail);
                    (self.caller.pc, self.sp) =
                        (self.word(self.sp, error_code)?, self.word(self.sp, error_code + 24)?);
                    self.was_interrupted = true;
                }
                // These describe epilogues.
                6 | 7 => {}
                _ => return None,
            }
        }
        Some(())
    }
}
