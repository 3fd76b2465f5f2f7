//! The last resort for finding a caller: searching the stack for a return address.
//!
//! A stack is full of stale return addresses, so each candidate is held to what its code shows.

use rookscope_memory::{Machine, Registers};

use super::Activation;
use crate::Symbols;
use crate::format::Step;

/// How far above a frame's stack pointer its return address is looked for.
const MAX_WORDS: usize = 4096;
/// No code lies in a module's headers.
const HEADER_SIZE: u64 = 0x400;

/// The instruction before an address.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Before {
    /// A call of this address.
    Call(u64),
    IndirectCall,
    Other,
}

impl Symbols {
    pub(super) fn scan_for_caller(&self, frame: &Activation) -> Option<Step> {
        let (roles, word) = (self.abi.registers?, self.abi.pointer_size);
        let sp = frame.registers.sp;
        let end = self.target.region_at(sp)?.range.end;
        let size = self
            .module_at(frame.at)
            .and_then(|it| self.binary(it)?.least_frame_size(self, frame.at));
        // On x86-64 the stack is aligned to 16 bytes before a call.
        let is_x86_64 = self.target.arch().machine == Machine::X86_64;
        let slots =
            (sp.checked_add(size.unwrap_or(0))?..end).step_by(word as usize).take(MAX_WORDS);
        let mut words = slots.map_while(|slot| Some((slot, self.unsigned(self.read_word(slot)?))));
        let (slot, pc) = words.find(|&(slot, pc)| {
            (!is_x86_64 || slot % 16 == 8) && self.may_return_to(pc, frame.at)
        })?;
        // The caller's frame pointer was left as it was, or saved somewhere in the frame.
        let saved =
            (sp..slot).step_by(word as usize).take(MAX_WORDS).filter_map(|at| self.read_word(at));
        let is_record = |&at: &u64| {
            let above = || self.read_word(at.checked_add(word)?);
            (slot..end).contains(&at)
                && above().is_some_and(|it| self.is_after_call(self.unsigned(it)))
        };
        let nearest = saved.chain(frame.registers.get(roles.frame_pointer)).filter(is_record).min();
        let mut caller = Registers::default();
        if let Some(record) = nearest.filter(|_| self.has_frame_records()) {
            caller.set(roles.frame_pointer, record.into());
        }
        Some(Step { cfa: None, ..self.step_to(caller, pc, slot.checked_add(word)?)? })
    }

    fn is_after_call(&self, address: u64) -> bool {
        self.is_code(address) && self.instruction_before(address) != Some(Before::Other)
    }

    /// Whether the function around `callee` may have been called from just before `address`.
    pub(crate) fn may_return_to(&self, address: u64, callee: u64) -> bool {
        let Some(module) = self.module_at(address).filter(|_| self.is_code(address)) else {
            return false;
        };
        match self.instruction_before(address) {
            Some(Before::Other) => false,
            Some(Before::IndirectCall) => true,
            // A call that stays in its module cannot have led to another, except through a jump.
            Some(Before::Call(target)) => {
                self.module_at(target) == Some(module)
                    && (self.module_at(callee) == Some(module) || self.jumps_away(target))
            }
            // Without the code, debug info can still tell a function's inside from its start or data.
            None if self.has_debug_info(module) => {
                self.symbol_at(address).is_some_and(|symbol| symbol.address != address)
                    && self.debug_info(module).is_some_and(|it| it.line_at(address - 1).is_some())
            }
            // An aligned address is far more often that of a function or a table.
            None => {
                address - self.modules()[module].base >= HEADER_SIZE && !address.is_multiple_of(16)
            }
        }
    }

    /// None if the code cannot be read.
    fn instruction_before(&self, address: u64) -> Option<Before> {
        let bytes = self.target.read_uint(address.checked_sub(8)?, 8).ok()?.to_le_bytes();
        Some(match self.target.arch().machine {
            Machine::Aarch64 => arm_call(&bytes, address),
            _ => x86_call(&bytes, address),
        })
    }

    /// Whether the code at `address` is a stub that jumps on, as those of imported functions do.
    fn jumps_away(&self, address: u64) -> bool {
        let Ok(code) = self.target.read_uint(address, 8) else { return true };
        match (self.target.arch().machine, code.to_le_bytes()) {
            // `adrp x16`, `bti c` or `b`.
            (Machine::Aarch64, _) => {
                code & 0x9f00_001f == 0x9000_0010
                    || code as u32 == 0xd503_245f
                    || code as u32 >> 26 == 0b101
            }
            (_, [0xff, 0x25 | 0xa3, ..] | [0xf3, 0x0f, 0x1e, _, 0xf2 | 0xff, ..]) => true,
            // Incremental linking puts one more jump before every function.
            (_, [0xe9, ..]) => {
                let next = address.wrapping_add(5).wrapping_add_signed(((code >> 8) as i32).into());
                self.target.read_uint(next, 2).is_ok_and(|code| code == 0x25ff)
            }
            _ => false,
        }
    }
}

fn arm_call(bytes: &[u8; 8], end: u64) -> Before {
    match (u64::from_le_bytes(*bytes) >> 32) as u32 {
        _ if !end.is_multiple_of(4) => Before::Other,
        code if code >> 26 == 0b10_0101 => {
            Before::Call((end - 4).wrapping_add_signed(((code << 6) as i32 >> 4).into()))
        }
        // `blr`, and its forms that authenticate.
        code if code & 0xfeff_f000 == 0xd63f_0000 => Before::IndirectCall,
        _ => Before::Other,
    }
}

/// x86 cannot be decoded backwards, so this tries each length that a call can have.
fn x86_call(bytes: &[u8; 8], end: u64) -> Before {
    let is_indirect_call = |length: usize| {
        let (opcode, form) = (bytes[8 - length], bytes[9 - length]);
        let has_index = form & 7 == 4 && form >> 6 != 3;
        let base = if has_index { bytes.get(10 - length).map_or(0, |it| it & 7) } else { form & 7 };
        let displacement = match (form >> 6, base) {
            (0, 5) | (2, _) => 4,
            (1, _) => 1,
            _ => 0,
        };
        opcode == 0xff && form >> 3 & 7 == 2 && length == 2 + usize::from(has_index) + displacement
    };
    match *bytes {
        _ if (2..=7).any(is_indirect_call) => Before::IndirectCall,
        [_, _, _, 0xe8, distance @ ..] => {
            Before::Call(end.wrapping_add_signed(i32::from_le_bytes(distance).into()))
        }
        _ => Before::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ending_with(code: &[u8]) -> [u8; 8] {
        *[&[0x90; 8], code].concat().last_chunk().unwrap()
    }

    #[test]
    fn every_form_of_x86_call_is_known_and_a_jump_is_not() {
        let indirect: [&[u8]; 6] = [
            &[0xff, 0xd0],
            &[0xff, 0x50, 8],
            &[0xff, 0x54, 0x24, 8],
            &[0xff, 0x15, 1, 2, 3, 4],
            &[0xff, 0x14, 0x85, 1, 2, 3, 4],
            &[0xff, 0x94, 0x24, 1, 2, 3, 4],
        ];
        for code in indirect {
            assert_eq!(x86_call(&ending_with(code), 100), Before::IndirectCall, "{code:x?}");
        }
        assert_eq!(x86_call(&ending_with(&[0xe8, 0xf6, 0xff, 0xff, 0xff]), 100), Before::Call(90));
        assert_eq!(x86_call(&ending_with(&[0xff, 0x25, 1, 2, 3, 4]), 100), Before::Other);
    }

    #[test]
    fn an_arm_call_gives_its_target() {
        let before = |code: u32| arm_call(&ending_with(&code.to_le_bytes()), 100);
        assert_eq!(before(0x97ff_fffe), Before::Call(88));
        assert_eq!(before(0xd63f_0100), Before::IndirectCall);
        assert_eq!(before(0xd61f_0100), Before::Other);
    }
}
