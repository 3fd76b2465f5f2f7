//! A 32-bit program in a dump that a 64-bit tool wrote, such as Task Manager.
//!
//! Such a dump describes the 64-bit layer that runs the program. This turns it into the program's own view.

use super::context;
use crate::{Facts, Machine, Registers, Target, Thread, pe};

/// The code segment in which 32-bit code runs.
const CS_32_BIT: u64 = 0x23;
/// Where a 64-bit thread environment block points to the saved 32-bit registers.
const SAVED_CONTEXT: u64 = 0x1488;

/// Rewrites the machine and the threads of `facts`, if its program is a 32-bit one.
pub(super) fn narrow(facts: &mut Facts, memory: &dyn Target) {
    let has_layer = facts.modules.iter().any(|it| it.name().eq_ignore_ascii_case("wow64.dll"));
    if facts.arch.pointer_size == 4 || !has_layer {
        return;
    }
    facts.arch = pe::arch(Machine::X86);
    for thread in &mut facts.threads {
        thread.registers = registers(thread, memory).unwrap_or_default();
        // The 64-bit environment block starts with the address of the 32-bit one.
        thread.thread_pointer = thread.thread_pointer.and_then(|it| memory.read_uint(it, 4).ok());
    }
    if facts.threads.iter().any(|thread| thread.registers.is_empty()) {
        let warning = "this is a 64-bit dump of a 32-bit program, and it lacks the 32-bit registers of some \
                       threads. Write a full dump, or use a 32-bit tool.";
        facts.warnings.push(warning.to_owned());
    }
}

fn registers(thread: &Thread, memory: &dyn Target) -> Option<Registers> {
    let wide = &thread.registers;
    if memory.arch().machine == Machine::X86_64 && wide.get(context::CS) == Some(CS_32_BIT) {
        let mut narrow = Registers::default();
        for (number, wide_number) in (0..).zip([0, 2, 1, 3, 7, 6, 4, 5, 16]) {
            narrow.set(number, (wide.get(wide_number)? as u32).into());
        }
        for number in 0..8 {
            wide.wide(17 + number).into_iter().for_each(|value| narrow.set(21 + number, value));
        }
        narrow.find_pc_and_sp(Machine::X86);
        return Some(narrow);
    }
    // The thread is in a system call, or in the layer, which saved its registers after four bytes of flags.
    let saved = memory.read_pointer(thread.thread_pointer?.checked_add(SAVED_CONTEXT)?).ok()?;
    let mut bytes = [0; context::X86_SIZE];
    memory.read(saved.checked_add(4)?, &mut bytes).ok()?;
    // The flags of an x86 `CONTEXT` have this bit. Another machine's would be misread.
    context::x86(&bytes).filter(|_| bytes[2] & 1 != 0)
}
