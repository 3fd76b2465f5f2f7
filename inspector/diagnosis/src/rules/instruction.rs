//! An instruction that the processor refused for a reason other than an address.

use rookscope_memory::CrashRecord;
use rookscope_values::message;

use crate::code::{Flow, Instruction};
use crate::event::Kind;
use crate::scene::Scene;
use crate::{Cause, Confidence, Finding};

/// What the codes of Windows and of Linux's `siginfo` are for an integer division that failed.
const WINDOWS_DIVISION: u32 = 0xc000_0094;
const LINUX_DIVISION: i32 = 1;
/// The same for a division of floating-point numbers by zero, where that traps.
const WINDOWS_FLOAT_DIVISION: u32 = 0xc000_008e;
const LINUX_FLOAT_DIVISION: i32 = 3;

pub(super) fn division(scene: &Scene) -> Option<Finding> {
    (scene.event.kind == Kind::Arithmetic).then_some(())?;
    let site = scene.site(scene.event.at.frame);
    let Some(divisor) = site.and_then(|site| Some(site.operand(site.instruction().divisor?)))
    else {
        let crash = scene.target.crash()?;
        let confidence = match (&crash.record, crash.code) {
            (CrashRecord::Signal { code: LINUX_DIVISION, .. }, _) => Confidence::Likely,
            (CrashRecord::Signal { code: LINUX_FLOAT_DIVISION, .. }, _) => Confidence::Certain,
            (_, WINDOWS_DIVISION | WINDOWS_FLOAT_DIVISION) => Confidence::Certain,
            _ => return None,
        };
        return Some(scene.finding(Cause::DivisionByZero, confidence, "Division by zero."));
    };
    // x86 raises the same fault for a quotient that does not fit.
    if divisor.value.is_some_and(|value| value != 0) {
        let summary = "Arithmetic overflow: a quotient does not fit its type, as when the most negative integer is divided by -1.";
        return Some(scene.finding(Cause::Signal, Confidence::Certain, summary));
    }
    let expression = scene.namer(scene.event.at.frame).integer(&divisor);
    let summary = match &expression {
        Some(expression) if divisor.value.is_none() => {
            message!("Division by zero: the divisor is {}, which the dump lacks.", expression)
        }
        Some(expression) => message!("Division by zero: {} is 0.", expression),
        None => "Division by zero.".into(),
    };
    let confidence = if divisor.value.is_some() { Confidence::Certain } else { Confidence::Likely };
    Some(Finding { expression, ..scene.finding(Cause::DivisionByZero, confidence, summary) })
}

pub(super) fn illegal_instruction(scene: &Scene) -> Option<Finding> {
    (scene.event.kind == Kind::Illegal).then_some(())?;
    let instruction = scene.registers().and_then(|it| Instruction::at(scene.target, it.pc));
    let is_trap = instruction.as_ref().is_some_and(|it| it.flow == Flow::Trap);
    let name =
        scene.target.crash().map(|crash| crash.name.as_str()).filter(|_| !scene.event.was_handled);
    // A debugger's breakpoint or step is no fault of the program. A trap on x86 is longer than one byte.
    let is_breakpoint = name.is_some_and(|name| name == "SIGTRAP" || name.contains("BREAKPOINT"));
    if is_breakpoint && !(is_trap && instruction.as_ref().is_some_and(|it| it.end - it.address > 1))
    {
        return None;
    }
    let summary = match instruction {
        Some(_) if is_trap => {
            "Illegal instruction: the program reached a trap, which a compiler emits for \
             __builtin_trap(), for a failed check, and where it thinks that no code can run."
        }
        Some(_) => {
            "Illegal instruction: the processor refused a valid instruction. The program may be built for a newer processor."
        }
        None => "Illegal instruction: the processor could not run the code at this address.",
    };
    Some(scene.finding(Cause::IllegalInstruction, Confidence::Certain, summary))
}
