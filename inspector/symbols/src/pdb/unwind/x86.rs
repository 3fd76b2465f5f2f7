//! Unwinds 32-bit x86 frames, by the frame data in a PDB.
//!
//! A record covers a range of code, and has a program in postfix notation that computes the
//! caller's registers: `$T0 $ebp = $eip $T0 4 + ^ =`. Older records have only the frame's sizes.

use std::borrow::Cow;

use foldhash::HashMap;

use crate::Symbols;
use crate::format::Step;
use crate::pdb::cursor::Cursor;
use crate::pdb::file::Pdb;
use crate::pdb::info::PdbInfo;
use crate::ranges::RangeMap;
use crate::stack::Activation;

const REGISTERS: [(&str, u16); 5] =
    [("$ebx", 3), ("$esp", 4), ("$ebp", 5), ("$esi", 6), ("$edi", 7)];
const EBP_FRAME: &str = "$T0 $ebp = $eip $T0 4 + ^ = $ebp $T0 ^ = $esp $T0 8 + =";
const NO_FRAME: &str = "$T0 .raSearch = $eip $T0 ^ = $esp $T0 4 + =";
/// How many words of arguments a function may have pushed beyond those of its last call.
const MAX_PUSHED: u64 = 256;

#[derive(Clone, Copy)]
enum Program {
    /// At this offset in the PDB's strings.
    Listed(u32),
    Standard(&'static str),
}

/// Sizes are in bytes.
#[derive(Clone, Copy)]
pub(in crate::pdb) struct FrameData {
    program: Program,
    locals: u64,
    saved_registers: u64,
    pub(in crate::pdb) parameters: u64,
}

/// Reads the records of the newer and the older form.
pub(in crate::pdb) fn read(newer: &[u8], older: &[u8]) -> RangeMap<FrameData> {
    let range = |record: &mut Cursor| {
        let start = u64::from(record.u32()?);
        Some(start..start + u64::from(record.u32()?))
    };
    let newer = newer[newer.len() % 32..].chunks_exact(32).map(Cursor).filter_map(|mut record| {
        let (range, locals, parameters) = (range(&mut record)?, record.u32()?, record.u32()?);
        let program = Program::Listed(record.skip(4)?.u32()?);
        let saved_registers = record.skip(2)?.u16()?.into();
        let (locals, parameters) = (locals.into(), parameters.into());
        Some((range, FrameData { program, locals, saved_registers, parameters }))
    });
    let older = older.chunks_exact(16).map(Cursor).filter_map(|mut record| {
        const HAS_FRAME_POINTER: u16 = 3;
        let (range, locals, parameters) = (range(&mut record)?, record.u32()?, record.u16()?);
        let flags = record.u16()?;
        let program = if flags >> 14 == HAS_FRAME_POINTER { EBP_FRAME } else { NO_FRAME };
        let data = FrameData {
            program: Program::Standard(program),
            locals: 4 * u64::from(locals),
            saved_registers: 4 * u64::from(flags >> 8 & 7),
            parameters: 4 * u64::from(parameters),
        };
        Some((range, data))
    });
    newer.chain(older).collect()
}

/// A function without a record keeps a frame pointer, once its first two instructions have run.
fn frame_data(info: &PdbInfo, address: u64) -> Option<FrameData> {
    let rva = info.rva(address)?;
    info.pdb.frame_data().get(rva.into()).or_else(|| {
        let (program, saved_registers) =
            match rva.checked_sub(info.function_around(rva)?.1.start)? {
                0 => (NO_FRAME, 0),
                1 => (NO_FRAME, 4),
                _ => (EBP_FRAME, 0),
            };
        let program = Program::Standard(program);
        Some(FrameData { program, locals: 0, saved_registers, parameters: 0 })
    })
}

impl FrameData {
    fn text(self, pdb: &Pdb) -> Option<Cow<'_, str>> {
        match self.program {
            Program::Listed(offset) => pdb.string(offset),
            Program::Standard(text) => Some(text.into()),
        }
    }

    /// The variables after the program has run. `slot` is where the return address is.
    fn run<'a>(
        self,
        text: &'a str,
        symbols: &Symbols,
        frame: &Activation,
        slot: Option<u64>,
    ) -> HashMap<&'a str, Option<u64>> {
        let registers = REGISTERS.map(|(name, number)| (name, frame.registers.get(number)));
        let sizes = [
            (".cbLocals", Some(self.locals)),
            (".cbSavedRegs", Some(self.saved_registers)),
            (".cbParams", Some(self.parameters)),
            (".raSearch", slot),
            (".raSearchStart", slot),
        ];
        let mut variables = registers.into_iter().chain(sizes).collect();
        evaluate(text, &mut variables, |address| symbols.read_word(address));
        variables
    }
}

/// Runs a program up to any mistake in it. A value that cannot be computed is `None`.
fn evaluate<'a>(
    text: &'a str,
    variables: &mut HashMap<&'a str, Option<u64>>,
    read: impl Fn(u64) -> Option<u64>,
) -> Option<()> {
    // Each entry has the word that put it there, since `=` needs the name.
    let mut stack: Vec<(&str, Option<u64>)> = Vec::new();
    for word in text.split_whitespace() {
        // Some compilers leave out the space after `=`.
        let (assigns, word) = word.strip_prefix('=').map_or((false, word), |rest| (true, rest));
        if assigns {
            let (value, name) = (stack.pop()?.1, stack.pop()?.0);
            variables.insert(name, value);
        }
        let value = match word {
            "" => continue,
            "^" => stack.pop()?.1.and_then(&read),
            "+" | "-" | "*" | "@" => {
                let (right, left) = (stack.pop()?.1, stack.pop()?.1);
                left.zip(right).and_then(|(left, right)| match word {
                    "+" => Some(left.wrapping_add(right)),
                    "-" => Some(left.wrapping_sub(right)),
                    "*" => Some(left.wrapping_mul(right)),
                    _ => Some(left - left.checked_rem(right)?),
                })
            }
            _ => match word.parse::<i64>() {
                Ok(number) => Some(number as u64),
                Err(_) => variables.get(word).copied().flatten(),
            },
        };
        stack.push((word, value.map(|value| value & 0xffff_ffff)));
    }
    Some(())
}

pub(super) fn step(
    symbols: &Symbols,
    info: &PdbInfo,
    frame: &Activation,
    callee: Option<&Activation>,
) -> Option<Step> {
    let data = frame_data(info, frame.at)?;
    let text = data.text(&info.pdb)?;
    // The sizes leave out the arguments that the function has pushed. Those of its callee are
    // known if that has a PDB. The rest are passed over, by searching for the return address.
    let arguments = callee.and_then(|callee| {
        symbols.binary(symbols.module_at(callee.at)?)?.stack_arguments(symbols, callee.at)
    });
    let lowest = frame.registers.sp + data.locals + data.saved_registers + arguments.unwrap_or(0);
    let is_return_address =
        |&slot: &u64| symbols.read_word(slot).is_some_and(|it| symbols.may_return_to(it, frame.at));
    let search = || (lowest..).step_by(4).take(MAX_PUSHED as usize).find(is_return_address);
    let slot = text.contains(".raSearch").then(search).flatten();
    let variables = data.run(&text, symbols, frame, slot);
    let mut caller = rookscope_memory::Registers::default();
    // An older record does not say where it saved which register, so those are lost.
    let is_lost = matches!(data.program, Program::Standard(_));
    for (name, number) in REGISTERS.into_iter().filter(|it| !is_lost || it.0 == "$ebp") {
        variables[name].into_iter().for_each(|value| caller.set(number, value.into()));
    }
    let (pc, sp) = ((*variables.get("$eip")?)?, variables["$esp"]?);
    (sp > frame.registers.sp && (pc == 0 || symbols.is_code(pc))).then_some(())?;
    symbols.step_to(caller, pc, sp)
}

/// The base that optimised code gives its variables' offsets from, which its program calls `$T0`.
pub(in crate::pdb) fn virtual_frame(
    symbols: &Symbols,
    info: &PdbInfo,
    frame: &Activation,
) -> Option<u64> {
    let data = frame_data(info, frame.at)?;
    let slot = frame.cfa.and_then(|cfa| cfa.checked_sub(4));
    *data.run(&data.text(&info.pdb)?, symbols, frame, slot).get("$T0")?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_program_aligns_and_reads_and_keeps_what_is_unknown_apart() {
        let mut variables = [("$ebp", Some(0x1234)), ("$ebx", None)].into_iter().collect();
        let text = "$T1 $ebp 4 + =$T0 $T1 8 - 16 @ = $eip $T1 ^ = $esi $ebx ^ = $edi 1 0 @ = +";
        assert_eq!(evaluate(text, &mut variables, |address| Some(address + 1)), None);
        let values = ["$T0", "$eip", "$esi", "$edi"].map(|name| variables[name]);
        assert_eq!(values, [Some(0x1230), Some(0x1239), None, None]);
    }
}
