//! Finds the caller of a frame in a Windows program.
//!
//! On x64 and ARM64 the module's own tables describe each prologue. On x86 the rules are in the PDB.

mod arm64;
mod x64;
pub(super) mod x86;

use rookscope_memory::Machine;

use super::Pe;
use crate::Symbols;
use crate::format::Step;
use crate::stack::Activation;

const UNREADABLE: &str = "the stack is unreadable from here, or its unwind table is damaged";

/// None if the tables cannot be read, or do not cover the frame.
pub(super) fn step(
    pe: &Pe,
    symbols: &Symbols,
    frame: &Activation,
    callee: Option<&Activation>,
) -> Option<Step> {
    match symbols.target.arch().machine {
        Machine::X86_64 => x64::step(pe.image(symbols), frame),
        Machine::Aarch64 => arm64::step(symbols, pe.image(symbols), frame),
        Machine::X86 => x86::step(symbols, pe.info(symbols)?, frame, callee),
        Machine::Other => None,
    }
}
