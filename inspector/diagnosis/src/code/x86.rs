//! x86 and x86-64 instructions, decoded by `iced_x86`.

use iced_x86::{self as iced, FlowControl, Mnemonic, OpAccess, OpKind};

use super::{Access, Flow, Index, Instruction, Operand, Register, Sum, Width};

/// The interrupt with which a Windows program ends itself at once.
const FAST_FAIL: u8 = 0x29;

pub(super) fn decode(bits: u32, bytes: &[u8], address: u64) -> Option<Instruction> {
    let raw = iced::Decoder::with_ip(bits, bytes, address, iced::DecoderOptions::NONE).decode();
    if raw.is_invalid() {
        return None;
    }
    let decoded = Decoded { raw, bits };
    let mut factory = iced::InstructionInfoFactory::new();
    let info = factory.info(&raw);
    let written = info.used_registers().iter().filter(|used| is_write(used.access()));
    let is_stored = raw.mnemonic() == Mnemonic::Mov && raw.op0_kind() == OpKind::Memory;
    Some(Instruction {
        address,
        end: raw.next_ip(),
        flow: decoded.flow(),
        accesses: info.used_memory().iter().filter_map(|used| decoded.access(used)).collect(),
        writes: written
            .filter_map(|used| decoded.number(used.register()))
            .fold(0, |all, register| all | 1 << register),
        assignments: decoded.assignment().into_iter().collect(),
        stores: Vec::from_iter(
            is_stored.then(|| decoded.address().zip(decoded.operand(1))).flatten(),
        ),
        divisor: matches!(raw.mnemonic(), Mnemonic::Div | Mnemonic::Idiv)
            .then(|| decoded.operand(0))
            .flatten(),
    })
}

fn is_write(access: OpAccess) -> bool {
    use OpAccess::*;
    matches!(access, Write | CondWrite | ReadWrite | ReadCondWrite)
}

struct Decoded {
    raw: iced::Instruction,
    bits: u32,
}

impl Decoded {
    /// The DWARF number of the general register that `register` is a part of.
    fn number(&self, register: iced::Register) -> Option<Register> {
        const FIRST_EIGHT: [Register; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
        let number = register.is_gpr().then(|| register.full_register().number())?;
        Some(*FIRST_EIGHT.get(number).filter(|_| self.bits == 64).unwrap_or(&(number as u16)))
    }

    /// `None` for an address that general registers do not determine, as in thread-local storage.
    fn sum(
        &self,
        [segment, base, index]: [iced::Register; 3],
        scale: u32,
        displacement: u64,
    ) -> Option<Sum> {
        use iced::Register::{EIP, FS, GS, None as Absent, RIP};
        if matches!(segment, FS | GS) {
            return None;
        }
        // The decoder has already added the instruction pointer to the displacement.
        let base = if matches!(base, Absent | RIP | EIP) { None } else { Some(self.number(base)?) };
        let index = match index {
            Absent => None,
            index => Some(Index::new(self.number(index)?, scale.into())),
        };
        let is_relative = self.bits == 32 && base.is_some();
        let offset = if is_relative { Width::signed(4).extend(displacement) } else { displacement };
        Some(Sum { base, index, offset })
    }

    fn address(&self) -> Option<Sum> {
        let raw = &self.raw;
        let registers = [raw.memory_segment(), raw.memory_base(), raw.memory_index()];
        self.sum(registers, raw.memory_index_scale(), raw.memory_displacement64())
    }

    fn access(&self, used: &iced::UsedMemory) -> Option<Access> {
        let registers = [used.segment(), used.base(), used.index()];
        let address = self.sum(registers, used.scale(), used.displacement())?;
        let size = used.memory_size().size() as u64;
        (used.access() != OpAccess::NoMemAccess).then_some(Access {
            address,
            size,
            is_write: is_write(used.access()),
        })
    }

    fn operand(&self, position: u32) -> Option<Operand> {
        use iced::Register::{AH, BH, CH, DH};
        let raw = &self.raw;
        Some(match raw.op_kind(position) {
            OpKind::Register => {
                let register = Some(raw.op_register(position))
                    .filter(|register| !matches!(register, AH | BH | CH | DH))?;
                let width = Width::unsigned(register.size() as u64);
                Operand::Value(Sum::register(self.number(register)?), width)
            }
            OpKind::Memory => {
                Operand::Memory(self.address()?, Width::unsigned(raw.memory_size().size() as u64))
            }
            OpKind::NearBranch32 | OpKind::NearBranch64 => {
                Operand::constant(raw.near_branch_target())
            }
            _ => Operand::constant(raw.try_immediate(position).ok()?),
        })
    }

    fn flow(&self) -> Flow {
        let raw = &self.raw;
        match raw.flow_control() {
            FlowControl::ConditionalBranch => Flow::Branch(raw.near_branch_target()),
            FlowControl::UnconditionalBranch | FlowControl::IndirectBranch => {
                self.operand(0).map_or(Flow::Next, Flow::Jump)
            }
            // A system call counts as a call, and has no operand.
            FlowControl::Call | FlowControl::IndirectCall if raw.op_count() > 0 => {
                Flow::Call(self.operand(0).unwrap_or(Operand::constant(u64::MAX)))
            }
            FlowControl::Return => Flow::Return,
            FlowControl::Exception => Flow::Trap,
            _ if matches!(raw.mnemonic(), Mnemonic::Int3 | Mnemonic::Hlt) => Flow::Trap,
            _ if raw.mnemonic() == Mnemonic::Int && raw.immediate8() == FAST_FAIL => Flow::Trap,
            _ => Flow::Next,
        }
    }

    fn assignment(&self) -> Option<(Register, Operand)> {
        use Mnemonic::*;
        let raw = &self.raw;
        if raw.mnemonic() == Cdqe {
            return Some((0, Operand::Value(Sum::register(0), Width::signed(4))));
        }
        // A write to fewer than four bytes keeps the rest of the register.
        let written = Some(raw.op0_register()).filter(|it| it.is_gpr() && it.size() >= 4)?;
        let (register, width) = (self.number(written)?, Width::unsigned(written.size() as u64));
        let value = |position| match self.operand(position)? {
            Operand::Value(sum, _) => Some(sum),
            Operand::Memory(..) => None,
        };
        let constant = |position| self.operand(position)?.as_constant();
        let scaled = |of, scale| Sum { index: Some(Index::new(of, scale)), ..Sum::default() };
        let sum = match raw.mnemonic() {
            Mov if let Some(constant) = constant(1) => Sum::constant(constant),
            Mov | Movzx => return Some((register, self.operand(1)?)),
            Movsx | Movsxd if width.bytes == 8 => {
                let extended = match self.operand(1)? {
                    Operand::Value(sum, from) => Operand::Value(sum, Width::signed(from.bytes)),
                    Operand::Memory(sum, from) => Operand::Memory(sum, Width::signed(from.bytes)),
                };
                return Some((register, extended));
            }
            Lea => self.address()?,
            Xor if raw.op1_register() == written => Sum::default(),
            Add => {
                let added = value(1)?;
                let index = added.base.map(|added| Index::new(added, 1));
                Sum { base: Some(register), index, offset: added.offset }
            }
            Sub => Sum::register(register).plus(constant(1)?.wrapping_neg()),
            Shl => scaled(register, 1 << (constant(1)? & 63)),
            Imul if raw.op_count() == 3 => scaled(value(1)?.base?, constant(2)?),
            _ => return None,
        };
        Some((register, Operand::Value(sum, width)))
    }
}
