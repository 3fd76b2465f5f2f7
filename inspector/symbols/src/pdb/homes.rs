//! Whether an x64 function stored a parameter in its home, the slot above the return address.
//!
//! Microsoft's compiler lists the home as a parameter's place in optimised code too, where it
//! often holds something else. Only the prologue tells.

use rookscope_memory::Target;

/// The stores come first, each of at most six bytes, among those that save other registers.
const SEARCHED_BYTES: usize = 48;

/// Which of the four parameters CodeView's `register` passes, and how an instruction encodes it:
/// the low three bits of its number, and whether it needs a prefix for the fourth.
fn passing(register: u16) -> Option<(u8, u8, bool)> {
    Some(match register {
        2 | 10 | 18 | 330 => (0, 1, false),
        3 | 11 | 19 | 331 => (1, 2, false),
        336 | 344 | 352 | 360 => (2, 0, true),
        337 | 345 | 353 | 361 => (3, 1, true),
        154..=157 => ((register - 154) as u8, (register - 154) as u8, false),
        _ => return None,
    })
}

/// Whether the function at `start` may have left the home of the parameter in `register` unwritten.
pub(super) fn is_unwritten(target: &dyn Target, start: u64, register: u16) -> bool {
    let Some(passed) = passing(register) else { return false };
    let mut code = [0; SEARCHED_BYTES];
    target.read(start, &mut code).is_err() || !has_store(&code, passed)
}

/// Looks for `mov [base + 8 * (position + 1)], register`. The base is `rsp` or a copy of it.
fn has_store(code: &[u8], (position, bits, is_extended): (u8, u8, bool)) -> bool {
    code.windows(5).any(|bytes| {
        let &[prefix, opcode, form, next, last] = bytes else { return false };
        let offset = if form & 7 == 4 { last } else { next };
        matches!(opcode, 0x88 | 0x89 | 0x11)
            && (prefix & 0xf4 == 0x44) == is_extended
            && form >> 3 == 8 | bits
            && offset == 8 * (position + 1)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_home_that_saves_another_register_does_not_hold_its_parameter() {
        // mov [rsp+8], rbx; mov [rsp+16], rdx; mov [rax+24], r8; mov [rsp+32], rcx
        let code = b"\x48\x89\x5c\x24\x08\x48\x89\x54\x24\x10\x4c\x89\x40\x18\x48\x89\x4c\x24\x20";
        let stored = [330, 331, 336, 337].map(|it| has_store(code, passing(it).unwrap()));
        assert_eq!(stored, [false, true, true, false]);
    }
}
