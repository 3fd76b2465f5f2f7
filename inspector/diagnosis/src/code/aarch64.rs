//! AArch64 instructions, decoded by `yaxpeax_arm`.

use yaxpeax_arch::{Decoder, U8Reader};
use yaxpeax_arm::armv8::a64::{self, Opcode, Operand as Raw, SIMDSizeCode, ShiftStyle, SizeCode};

use super::{Access, Flow, Index, Instruction, Operand, Register, Sum, Width};

/// Depending on the operand, this number is the stack pointer or a register that is always zero.
const ZERO: Register = 31;

pub(super) fn decode(bytes: &[u8], address: u64) -> Option<Instruction> {
    let raw = a64::InstDecoder::default().decode(&mut U8Reader::new(bytes)).ok()?;
    let mut instruction = Instruction {
        address,
        end: address.wrapping_add(4),
        flow: flow(&raw, address),
        ..Instruction::default()
    };
    if let Some(position) = raw.operands.iter().position(|it| memory(it).is_some()) {
        add_transfer(&mut instruction, &raw, position);
    } else if let Some((register, width)) = general(&raw.operands[0])
        && instruction.flow == Flow::Next
        && !matches!(raw.opcode, Opcode::CCMP | Opcode::CCMN)
    {
        instruction.writes = 1 << register;
        instruction.assignments.extend(assigned(&raw, address, width).map(|it| (register, it)));
    }
    Some(instruction)
}

fn width(size: SizeCode) -> Width {
    Width::unsigned(if size == SizeCode::X { 8 } else { 4 })
}

/// A general register other than the zero register.
fn general(operand: &Raw) -> Option<(Register, Width)> {
    match *operand {
        Raw::Register(_, ZERO) => None,
        Raw::Register(size, number) | Raw::RegisterOrSP(size, number) => {
            Some((number, width(size)))
        }
        _ => None,
    }
}

fn index(register: Register, size: SizeCode, style: ShiftStyle, shift: u8) -> Option<Sum> {
    let width = match style {
        ShiftStyle::LSL | ShiftStyle::UXTX | ShiftStyle::SXTX => width(size),
        ShiftStyle::UXTW => Width::unsigned(4),
        ShiftStyle::SXTW => Width::signed(4),
        _ => return None,
    };
    let index = Index { register, scale: 1 << (shift & 63), width };
    Some(Sum { index: (register != ZERO).then_some(index), ..Sum::default() })
}

fn value(operand: &Raw, address: u64) -> Option<Sum> {
    Some(match *operand {
        Raw::Register(_, ZERO) => Sum::default(),
        Raw::Register(_, number) | Raw::RegisterOrSP(_, number) => Sum::register(number),
        Raw::RegShift(ShiftStyle::LSL, 0, size, number) => {
            value(&Raw::Register(size, number), address)?
        }
        Raw::RegShift(style, shift, size, number) => index(number, size, style, shift)?,
        Raw::Immediate(value) => Sum::constant(value.into()),
        Raw::Imm16(value) => Sum::constant(value.into()),
        Raw::Imm64(value) => Sum::constant(value),
        Raw::ImmShift(value, shift) => Sum::constant(u64::from(value) << (shift & 63)),
        Raw::PCOffset(offset) => Sum::constant(address.wrapping_add_signed(offset)),
        _ => return None,
    })
}

/// The address that an operand accesses, and whether its base register is then changed.
fn memory(operand: &Raw) -> Option<(Sum, bool)> {
    Some(match *operand {
        Raw::RegPreIndex(base, offset, changes) => {
            (Sum::register(base).plus(i64::from(offset) as u64), changes)
        }
        Raw::RegPostIndex(base, offset) => (Sum::register(base), offset != 0),
        Raw::RegPostIndexReg(base, _) => (Sum::register(base), true),
        Raw::RegRegOffset(base, register, size, style, shift) => {
            (Sum { base: Some(base), ..index(register, size, style, shift)? }, false)
        }
        _ => return None,
    })
}

fn flow(raw: &a64::Instruction, address: u64) -> Flow {
    use Opcode::*;
    let operand = |operand| value(operand, address).unwrap_or_default();
    let destination = Operand::Value(operand(&raw.operands[0]), Width::WHOLE);
    match raw.opcode {
        B | BR | BRAA | BRAAZ | BRAB | BRABZ => Flow::Jump(destination),
        BL | BLR | BLRAA | BLRAAZ | BLRAB | BLRABZ => Flow::Call(destination),
        RET | RETAA | RETAB => Flow::Return,
        BRK | UDF | HLT => Flow::Trap,
        Bcc(_) | CBZ | CBNZ | TBZ | TBNZ => {
            let label = raw.operands.iter().find(|it| matches!(it, Raw::PCOffset(_)));
            label.map_or(Flow::Next, |label| Flow::Branch(operand(label).offset))
        }
        _ => Flow::Next,
    }
}

/// Describes a load, a store or an atomic operation, whose operand at `position` is the address.
fn add_transfer(instruction: &mut Instruction, raw: &a64::Instruction, position: usize) {
    use Opcode::*;
    let Some((address, changes_base)) = memory(&raw.operands[position]) else { return };
    if matches!(raw.opcode, PRFM | PRFUM) {
        return;
    }
    let each = transferred(raw, &raw.operands[position.saturating_sub(1)]);
    let count = if matches!(raw.opcode, LDP | LDPSW | LDNP | STP | STNP) { 2 } else { 1 };
    let is_load = matches!(
        raw.opcode,
        LDR | LDRB
            | LDRH
            | LDRSB
            | LDRSH
            | LDRSW
            | LDUR
            | LDURB
            | LDURH
            | LDURSB
            | LDURSH
            | LDURSW
            | LDP
            | LDPSW
            | LDNP
            | LDAR
            | LDARB
            | LDARH
            | LDAPR
            | LDAPRB
            | LDAPRH
            | LDXR
            | LDXRB
            | LDXRH
            | LDXP
            | LDAXR
            | LDAXRB
            | LDAXRH
            | LDAXP
            | LD1
            | LD2
            | LD3
            | LD4
            | LD1R
            | LD2R
            | LD3R
            | LD4R
    );
    let is_store = matches!(
        raw.opcode,
        STR | STRB | STRH | STUR | STURB | STURH | STP | STNP | STLR | STLRB | STLRH
    );
    instruction.accesses.push(Access { address, size: each.bytes * count, is_write: !is_load });
    instruction.writes = address.base.filter(|_| changes_base).map_or(0, |base| 1 << base);
    if let Raw::RegPreIndex(base, step, true) | Raw::RegPostIndex(base, step) =
        raw.operands[position]
    {
        let moved = Sum::register(base).plus(i64::from(step) as u64);
        instruction.assignments.push((base, Operand::Value(moved, Width::WHOLE)));
    }
    for (operand, nth) in raw.operands[..position].iter().zip(0..) {
        let slot = address.plus(nth * each.bytes);
        if is_store {
            let stored = value(operand, 0).map(|sum| (slot, Operand::Value(sum, each)));
            instruction.stores.extend(stored);
        } else if let Some((register, _)) = general(operand) {
            instruction.writes |= 1 << register;
            instruction
                .assignments
                .extend(is_load.then_some((register, Operand::Memory(slot, each))));
        }
    }
}

/// How much is moved to or from one register.
fn transferred(raw: &a64::Instruction, register: &Raw) -> Width {
    use Opcode::*;
    match (raw.opcode, *register) {
        (
            LDRB | LDURB | LDARB | LDAPRB | LDXRB | LDAXRB | STRB | STURB | STLRB | STXRB | STLXRB,
            _,
        ) => Width::unsigned(1),
        (
            LDRH | LDURH | LDARH | LDAPRH | LDXRH | LDAXRH | STRH | STURH | STLRH | STXRH | STLXRH,
            _,
        ) => Width::unsigned(2),
        (LDRSB | LDURSB, _) => Width::signed(1),
        (LDRSH | LDURSH, _) => Width::signed(2),
        (LDRSW | LDURSW | LDPSW, _) => Width::signed(4),
        (_, Raw::Register(size, _)) => width(size),
        (_, Raw::SIMDRegister(size, _)) => Width::unsigned(match size {
            SIMDSizeCode::B => 1,
            SIMDSizeCode::H => 2,
            SIMDSizeCode::S => 4,
            SIMDSizeCode::D => 8,
            SIMDSizeCode::Q => 16,
        }),
        _ => Width::unsigned(0),
    }
}

/// The value that an instruction without a memory operand gives to its first operand.
fn assigned(raw: &a64::Instruction, address: u64, width: Width) -> Option<Operand> {
    let operand = |position: usize| value(&raw.operands[position], address);
    let constant = |position| Operand::Value(operand(position)?, width).as_constant();
    let sum = match raw.opcode {
        Opcode::ADR | Opcode::MOVZ => operand(1)?,
        Opcode::ADRP => Sum::constant(constant(1)? & !0xfff),
        Opcode::MOVN => Sum::constant(!constant(1)?),
        Opcode::ORR if constant(1) == Some(0) => operand(2)?,
        Opcode::ADD => {
            let added = operand(2)?;
            let index = added.index.or(added.base.map(|register| Index::new(register, 1)));
            Sum { base: operand(1)?.base, index, offset: added.offset }
        }
        Opcode::SUB => operand(1)?.plus(constant(2)?.wrapping_neg()),
        // These are `sxtw` and `lsl`.
        Opcode::SBFM if (constant(2)?, constant(3)?) == (0, 31) => {
            return Some(Operand::Value(operand(1)?, Width::signed(4)));
        }
        Opcode::UBFM if constant(2)? == constant(3)? + 1 => {
            let scale = 1 << ((8 * width.bytes).checked_sub(constant(2)?)? & 63);
            Sum { index: Some(Index::new(operand(1)?.base?, scale)), ..Sum::default() }
        }
        _ => return None,
    };
    Some(Operand::Value(sum, width))
}
