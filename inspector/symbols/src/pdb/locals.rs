//! A frame's parameters and local variables, and where their values are.

use std::ops::Range;

use rookscope_memory::Machine;

use super::cursor::{Cursor, RawRecord};
use super::homes;
use super::info::Context;
use super::scopes::Scope;
use super::symbol::{self, DataKind, SectionOffset};
use super::type_stream;
use super::unwind::x86;
use crate::stack::{Activation, MachineFrame};
use crate::types::MAX_DEPTH;
use crate::variable::MAX_GATHERED;
use crate::{BaseOffset, Kind, Local, Location, TypeId, Variable};

const IN_REGISTER: u16 = 0x1106;
const FRAME_RELATIVE: u16 = 0x110b;
const REGISTER_RELATIVE: u16 = 0x1111;
/// The variable is behind a pointer, as a structured binding or a coroutine's local is.
const REGISTER_RELATIVE_INDIRECT: u16 = 0x1171;
/// Followed by its ranges.
const LOCAL: u16 = 0x113e;
const RANGE_IN_REGISTER: u16 = 0x1141;
const RANGE_FRAME_RELATIVE: u16 = 0x1142;
const RANGE_PART_IN_REGISTER: u16 = 0x1143;
const ALWAYS_FRAME_RELATIVE: u16 = 0x1144;
const RANGE_REGISTER_RELATIVE: u16 = 0x1145;
const RANGES: Range<u16> = 0x113f..0x1146;
const RANGE_REGISTER_RELATIVE_INDIRECT: u16 = 0x1177;

// CodeView's numbers for the registers that frames are based on.
const EBX: u16 = 20;
const EBP: u16 = 22;
const RBP: u16 = 334;
const RSP: u16 = 335;
const R13: u16 = 341;
const X19: u16 = 69;
const ARM_FP: u16 = 79;
const ARM_SP: u16 = 81;
/// The base of the locals. On x86 the frame data computes it.
const VIRTUAL_FRAME: u16 = 30006;

#[derive(Clone, Copy)]
enum VariableLocation {
    Register(u16),
    /// At an offset from a register's value.
    Memory(u16, i32),
    /// At the second offset from the pointer that lies there.
    Indirect(u16, i32, i32),
}

/// A variable, or the member at `offset` in it, for the current instruction.
struct Piece {
    offset: Option<u64>,
    home: VariableLocation,
}

struct LocalsReader<'a> {
    context: Context<'a>,
    activation: &'a Activation,
    rva: u32,
    /// Where the function starts.
    start: u32,
    /// The registers that locals and parameters are based on.
    frame_bases: [u16; 2],
    /// In the prologue and epilogue, a place that is given for the whole function does not hold.
    is_set_up: bool,
}

impl Context<'_> {
    pub(super) fn locals(
        &self,
        scope: Scope,
        frame: MachineFrame,
        wanted: Option<&str>,
    ) -> Option<Vec<Local>> {
        let (info, activation) = (self.info, frame.activation());
        let (rva, outermost) = (info.rva(activation.at)?, info.outermost(scope)?);
        let function = symbol::function(outermost.record)?;
        let offset = rva.wrapping_sub(info.start_of(scope)?);
        let layout =
            info.contents(outermost, 0).into_iter().find(|record| record.kind == symbol::FRAME);
        let flags = layout.and_then(|record| Cursor::at(record.body.0, 22).u32()).unwrap_or(0);
        let bases = match self.symbols.target.arch().machine {
            Machine::X86 => [0, VIRTUAL_FRAME, EBP, EBX],
            Machine::Aarch64 => [0, ARM_SP, ARM_FP, X19],
            _ => [0, RSP, RBP, R13],
        };
        let in_epilogue = function.body.1 > function.body.0
            && (function.body.1 + 1..function.size).contains(&offset);
        let reader = LocalsReader {
            context: *self,
            activation,
            rva,
            start: info.start_of(scope)?,
            frame_bases: [14, 16].map(|shift| bases[(flags >> shift & 3) as usize]),
            // A function that is making a call is past its prologue, so its frame is set up.
            is_set_up: !activation.is_interrupted() || (offset >= function.body.0 && !in_epilogue),
        };

        let (language, records) = (info.pdb.language_at(rva), info.contents(scope, rva));
        // Unoptimised code does not mark its parameters, but lists them first.
        let mut unmarked_parameters =
            if scope.site().is_none() { self.parameter_count(function.ty).unwrap_or(0) } else { 0 };
        let mut locals: Vec<Local> = Vec::new();
        for (position, &record) in records.iter().enumerate() {
            if let Some(data_symbol) = symbol::data_symbol(record)
                .filter(|it| it.kind != DataKind::Typedef && !it.name.is_empty())
            {
                let variable = self.variable(data_symbol, Some(frame.thread));
                locals.extend(variable.map(|variable| Local { variable, is_parameter: false }));
                continue;
            }
            let Some((ty, is_parameter, name, mut pieces)) =
                reader.read(record, &records[position + 1..])
            else {
                continue;
            };
            // Optimised code lists a parameter again, with a home on the stack that it may not have been put in.
            let is_repeat = record.kind != LOCAL
                && records.iter().any(|it| {
                    it.kind == LOCAL && Cursor::at(it.body.0, 6).text().as_deref() == Some(&name)
                });
            if is_repeat {
                continue;
            }
            let is_parameter = is_parameter.unwrap_or(unmarked_parameters > 0);
            unmarked_parameters = unmarked_parameters.saturating_sub(is_parameter.into());
            // A parameter that the optimiser removed is listed at offset 0, where none can be.
            if is_parameter && record.kind != LOCAL {
                pieces.retain(|it| {
                    !matches!(it.home, VariableLocation::Memory(RSP | EBP | VIRTUAL_FRAME, 0))
                });
            }
            if !name.is_empty() && wanted.is_none_or(|wanted| wanted == name) {
                let ty = self.type_id(ty, language);
                locals.push(Local {
                    variable: Variable { name, ty, location: reader.locate(ty, &pieces) },
                    is_parameter,
                });
            }
        }
        locals.retain(|local| wanted.is_none_or(|wanted| wanted == local.variable.name));
        locals.sort_by_key(|local| !local.is_parameter);
        Some(locals)
    }

    fn parameter_count(&self, function_type: u32) -> Option<u32> {
        let RawRecord { kind, mut body, .. } = self.info.pdb.types().get(function_type)?;
        let has_this = kind == type_stream::METHOD && body.skip(8)?.u32()? != 0;
        Some(
            u32::from(body.skip(if kind == type_stream::METHOD { 2 } else { 6 })?.u16()?)
                + u32::from(has_this),
        )
    }
}

impl LocalsReader<'_> {
    /// A variable's type, whether it is a parameter if that is marked, its name, and its pieces.
    fn read(
        &self,
        RawRecord { kind, mut body, .. }: RawRecord,
        following: &[RawRecord],
    ) -> Option<(u32, Option<bool>, String, Vec<Piece>)> {
        let (ty, home) = match kind {
            LOCAL => {
                let (ty, is_parameter) = (body.u32()?, body.u16()? & 1 != 0);
                let ranges = following.iter().take_while(|range| {
                    RANGES.contains(&range.kind) || range.kind == RANGE_REGISTER_RELATIVE_INDIRECT
                });
                let is_homeless =
                    is_parameter && ranges.clone().any(|it| self.lacks_home(*it) == Some(true));
                let ranges = ranges.filter(|it| !(is_homeless && it.kind == ALWAYS_FRAME_RELATIVE));
                let pieces = ranges.filter_map(|range| self.piece(*range, is_parameter)).collect();
                return Some((ty, Some(is_parameter), body.text()?.into(), pieces));
            }
            IN_REGISTER => (body.u32()?, VariableLocation::Register(body.u16()?)),
            FRAME_RELATIVE | REGISTER_RELATIVE => {
                let (offset, ty) = (body.i32()?, body.u32()?);
                let frame = if self.frame_bases[0] == VIRTUAL_FRAME { VIRTUAL_FRAME } else { EBP };
                let base = if kind == FRAME_RELATIVE { frame } else { body.u16()? };
                (ty, VariableLocation::Memory(base, offset))
            }
            REGISTER_RELATIVE_INDIRECT => {
                let (offset, ty, inside) = (body.i32()?, body.u32()?, body.i32()?);
                (ty, VariableLocation::Indirect(body.u16()?, offset, inside))
            }
            _ => return None,
        };
        Some((
            ty,
            None,
            body.text()?.into(),
            self.is_set_up.then_some(Piece { offset: None, home }).into_iter().collect(),
        ))
    }

    /// Whether this range has a parameter arrive in a register that the function does not store in its home.
    fn lacks_home(&self, RawRecord { kind, mut body, .. }: RawRecord) -> Option<bool> {
        let Context { symbols, info } = self.context;
        (kind == RANGE_IN_REGISTER && symbols.target.arch().machine == Machine::X86_64)
            .then_some(())?;
        let (register, from) = (body.u32()? as u16, info.pdb.rva(SectionOffset::read(&mut body)?)?);
        Some(
            from == self.start
                && homes::is_unwritten(&*symbols.target, info.address(from)?, register),
        )
    }

    /// None unless the range covers the current instruction.
    fn piece(
        &self,
        RawRecord { kind, mut body, .. }: RawRecord,
        is_parameter: bool,
    ) -> Option<Piece> {
        let base = self.frame_bases[usize::from(is_parameter)];
        let piece = match kind {
            RANGE_IN_REGISTER => {
                Piece { offset: None, home: VariableLocation::Register(body.u32()? as u16) }
            }
            RANGE_PART_IN_REGISTER => Piece {
                home: VariableLocation::Register(body.u32()? as u16),
                offset: Some((body.u32()? & 0xfff).into()),
            },
            RANGE_FRAME_RELATIVE | ALWAYS_FRAME_RELATIVE => {
                Piece { offset: None, home: VariableLocation::Memory(base, body.i32()?) }
            }
            RANGE_REGISTER_RELATIVE | RANGE_REGISTER_RELATIVE_INDIRECT => {
                let (register, flags) = (body.u16()?, body.u16()?);
                Piece {
                    offset: (flags & 1 != 0).then_some((flags >> 4).into()),
                    home: match kind {
                        RANGE_REGISTER_RELATIVE => VariableLocation::Memory(register, body.i32()?),
                        _ => VariableLocation::Indirect(register, body.i32()?, body.i32()?),
                    },
                }
            }
            _ => return None,
        };
        if kind == ALWAYS_FRAME_RELATIVE {
            return self.is_set_up.then_some(piece);
        }
        let offset =
            self.rva.checked_sub(self.context.info.pdb.rva(SectionOffset::read(&mut body)?)?)?;
        let is_inside = offset < body.u16()?.into();
        let mut gaps =
            std::iter::from_fn(|| Some((u32::from(body.u16()?), u32::from(body.u16()?))));
        (is_inside && !gaps.any(|(start, len)| (start..start + len).contains(&offset)))
            .then_some(piece)
    }

    fn address(&self, home: VariableLocation) -> Option<u64> {
        let (base, offset) = match home {
            VariableLocation::Register(_) => return None,
            VariableLocation::Memory(register, offset) => {
                (self.register(register)?.0 as u64, offset)
            }
            VariableLocation::Indirect(register, offset, inside) => {
                let pointer = self.address(VariableLocation::Memory(register, offset))?;
                (self.context.symbols.read_word(pointer)?, inside)
            }
        };
        Some(base.wrapping_add_signed(offset.into()))
    }

    fn locate(&self, ty: TypeId, pieces: &[Piece]) -> Location {
        let symbols = self.context.symbols;
        let in_memory = |piece: &Piece| self.address(piece.home).filter(|_| piece.offset.is_none());
        if let Some(address) = pieces.iter().find_map(in_memory) {
            return Location::Address(address);
        }
        let Some(size @ ..=MAX_GATHERED) = symbols.ty(symbols.strip(ty)).size else {
            return Location::OptimizedOut;
        };
        let mut bytes = vec![None; size as usize];
        for piece in pieces {
            let start = piece.offset.unwrap_or(0);
            let len = if piece.offset.is_some() {
                self.scalar_size(ty, start, 0).unwrap_or(0)
            } else {
                size
            };
            let found = match piece.home {
                VariableLocation::Register(register) => self
                    .register(register)
                    .map(|(value, width)| value.to_le_bytes()[..width].to_vec()),
                home => self.address(home).and_then(|address| {
                    let mut found = vec![0; len as usize];
                    symbols.target.read(address, &mut found).ok().map(|()| found)
                }),
            };
            let slots = bytes.iter_mut().skip(start as usize).take(len as usize);
            slots.zip(found.into_iter().flatten()).for_each(|(slot, byte)| *slot = Some(byte));
        }
        if bytes.iter().all(Option::is_none) && size > 0 {
            return Location::OptimizedOut;
        }
        let (mut missing, mut at) = (Vec::new(), 0);
        for run in bytes.chunk_by(|a, b| a.is_some() == b.is_some()) {
            missing.extend(run[0].is_none().then_some(at..at + run.len()));
            at += run.len();
        }
        Location::Bytes {
            bytes: bytes.into_iter().map(Option::unwrap_or_default).collect(),
            missing,
        }
    }

    /// The size of the number or pointer at `offset` in a type. A piece does not record its own.
    fn scalar_size(&self, ty: TypeId, offset: u64, depth: usize) -> Option<u64> {
        let symbols = self.context.symbols;
        let ty = symbols.ty(symbols.strip(ty));
        (offset < ty.size? && depth < MAX_DEPTH).then_some(())?;
        match &ty.kind {
            Kind::Array { element, .. } => self.scalar_size(
                *element,
                offset.checked_rem(symbols.ty(symbols.strip(*element)).size?)?,
                depth + 1,
            ),
            Kind::Record(record) => {
                let bases = record.bases.iter().filter_map(|base| match base.offset {
                    BaseOffset::Fixed(at) => Some((base.ty, at)),
                    BaseOffset::Virtual(_) => None,
                });
                let members = record
                    .members
                    .iter()
                    .chain(record.variants.iter().flat_map(|it| &it.discriminant));
                let variants =
                    record.variants.iter().flat_map(|it| &it.variants).map(|it| (it.ty, it.offset));
                let parts =
                    members.map(|it| (it.ty, it.bit_offset / 8)).chain(bases).chain(variants);
                let holds = |&(ty, at): &(TypeId, u64)| {
                    at <= offset && Some(offset - at) < symbols.ty(symbols.strip(ty)).size
                };
                parts
                    .filter(holds)
                    .take(8)
                    .find_map(|(ty, at)| self.scalar_size(ty, offset - at, depth + 8))
            }
            _ => ty.size.filter(|_| offset == 0),
        }
    }

    /// The value and width of one of CodeView's registers, if the frame still has it.
    fn register(&self, register: u16) -> Option<(u128, usize)> {
        // The DWARF numbers of ax, cx, dx, bx, sp, bp, si and di, and of the first vector register.
        let (classic, vectors) = match self.context.symbols.target.arch().machine {
            Machine::X86_64 => ([0, 2, 1, 3, 7, 6, 4, 5], 17),
            Machine::X86 if register == VIRTUAL_FRAME => {
                let Context { symbols, info } = self.context;
                return Some((x86::virtual_frame(symbols, info, self.activation)?.into(), 4));
            }
            _ if register == VIRTUAL_FRAME => return self.register(self.frame_bases[0]),
            Machine::Aarch64 => return self.arm_register(register),
            Machine::X86 => ([0, 1, 2, 3, 4, 5, 6, 7], 21),
            _ => return None,
        };
        let from = |first: u16| usize::from(register - first);
        let (number, width) = match register {
            1..=8 => (classic[from(1) % 4], 1),
            9..=16 => (classic[from(9)], 2),
            17..=24 => (classic[from(17)], 4),
            154..=161 => (vectors + register - 154, 16),
            252..=259 => (vectors + register - 244, 16),
            324..=327 => (register - 320, 1),
            328..=335 => ([0, 3, 2, 1, 4, 5, 6, 7][from(328)], 8),
            336..=367 => (8 + register % 8, [8, 1, 2, 4][from(336) / 8]),
            _ => return None,
        };
        let high_byte = if (5..=8).contains(&register) { 8 } else { 0 };
        Some((self.activation.registers.wide(number)? >> high_byte, width))
    }

    fn arm_register(&self, register: u16) -> Option<(u128, usize)> {
        let (number, width) = match register {
            10..=40 => (register - 10, 4),
            50..=81 => (register - 50, 8),
            100..=131 => (register - 100 + 64, 4),
            140..=171 => (register - 140 + 64, 8),
            180..=211 => (register - 180 + 64, 16),
            _ => return None,
        };
        Some((self.activation.registers.wide(number)?, width))
    }
}
