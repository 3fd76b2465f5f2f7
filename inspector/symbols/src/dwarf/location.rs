//! Evaluates a variable's location: memory, registers, constants, and pieces of them.

use gimli::{
    AttributeValue, EvaluationResult, Expression, Operation, Reader as _, Value, ValueType,
};
use rookscope_memory::Thread;

use super::die::{Die, DieRef, constant_bits};
use super::units::Unit;
use super::{Context, Reader};
use crate::format::Argument;
use crate::variable::MAX_GATHERED;
use crate::{Location, TypeId};

const MAX_STEPS: u32 = 10_000;

/// Why there is no value.
pub(super) enum NoValue {
    OptimizedOut,
    Unavailable(String),
}

impl From<gimli::Error> for NoValue {
    fn from(error: gimli::Error) -> NoValue {
        NoValue::Unavailable(format!("its location cannot be worked out: {error}"))
    }
}

impl From<rookscope_memory::Fault> for NoValue {
    fn from(fault: rookscope_memory::Fault) -> NoValue {
        NoValue::Unavailable(fault.to_string())
    }
}

/// What an expression may ask of the thread and frame in which it is evaluated.
pub(super) trait Environment {
    fn thread(&self) -> Option<&Thread>;

    /// The address in the file by which to choose from a location list.
    fn pc(&self) -> Option<u64> {
        None
    }

    fn register(&self, _number: u16) -> Option<u128> {
        None
    }

    fn frame_base(&self) -> Result<u64, NoValue> {
        Err(NoValue::OptimizedOut)
    }

    fn cfa(&self) -> Option<u64> {
        None
    }

    /// What the function was called with.
    fn entry_value(&self, _argument: Argument) -> Option<u64> {
        None
    }
}

impl Environment for Option<&Thread> {
    fn thread(&self) -> Option<&Thread> {
        *self
    }
}

pub(super) struct Evaluator<'a> {
    pub(super) context: &'a Context<'a>,
    pub(super) unit: &'a Unit,
    pub(super) environment: &'a dyn Environment,
}

impl Context<'_> {
    /// The type and location of a variable or parameter.
    pub(super) fn locate(
        &self,
        die: &Die<'_>,
        environment: &dyn Environment,
    ) -> (TypeId, Location) {
        let ty =
            die.first_with(gimli::DW_AT_type).map_or(TypeId::UNKNOWN, |typed| self.type_of(&typed));
        let size = || {
            self.symbols.ty(ty).size.filter(|&size| size <= MAX_GATHERED).map(|size| size as usize)
        };
        let located = die
            .with_origins()
            .find(|die| die.has(gimli::DW_AT_location) || die.has(gimli::DW_AT_const_value));
        let location = located.ok_or(NoValue::OptimizedOut).and_then(|die| {
            match die.value(gimli::DW_AT_location) {
                Some(_) if self.is_discarded_thread_local(&die) => Err(NoValue::OptimizedOut),
                Some(value) => {
                    Evaluator { context: self, unit: die.unit, environment }.location(value, size)
                }
                None => {
                    size().and_then(|size| self.constant(&die, size)).ok_or(NoValue::OptimizedOut)
                }
            }
        });
        match location {
            Ok(location) => (ty, location),
            Err(NoValue::OptimizedOut) => (ty, Location::OptimizedOut),
            Err(NoValue::Unavailable(why)) => (ty, Location::Unavailable(why)),
        }
    }

    pub(super) fn constant(&self, die: &Die<'_>, size: usize) -> Option<Location> {
        let value = die.value(gimli::DW_AT_const_value)?;
        let mut bytes = match (value, die.unit.string(value)) {
            (AttributeValue::Block(block), _) => block.slice().to_vec(),
            (_, Some(text)) => [text, &vec![0; size.saturating_sub(text.len())]].concat(),
            _ => self.symbols.abi.encode(constant_bits(value)?, size),
        };
        let missing = (bytes.len() < size).then_some(bytes.len()..size).into_iter().collect();
        bytes.resize(size, 0);
        Some(Location::Bytes { bytes, missing })
    }
}

/// A stretch of a value, and the expression that says where it is.
struct Piece {
    expression: Expression<Reader>,
    /// None for the whole value.
    bits: Option<u64>,
    skip: u64,
}

impl Evaluator<'_> {
    /// The expression that holds at the frame's address.
    pub(super) fn choose(
        &self,
        value: AttributeValue<Reader>,
    ) -> Result<Expression<Reader>, NoValue> {
        if let Some(expression) = value.exprloc_value() {
            return Ok(expression);
        }
        let pc = self.environment.pc().ok_or(NoValue::OptimizedOut)?;
        let mut list = self
            .unit
            .part
            .all()
            .attr_locations(&self.unit.raw, value)?
            .ok_or(NoValue::OptimizedOut)?;
        while let Some(entry) = list.next()? {
            if (entry.range.begin..entry.range.end).contains(&pc) {
                return Ok(entry.data);
            }
        }
        Err(NoValue::OptimizedOut)
    }

    fn location(
        &self,
        value: AttributeValue<Reader>,
        size: impl Fn() -> Option<usize>,
    ) -> Result<Location, NoValue> {
        let pieces = self.pieces(self.choose(value)?)?;
        if let [Piece { expression, bits: None, .. }] = pieces.as_slice()
            && let gimli::Location::Address { address } = self.run(*expression)?
        {
            return Ok(Location::Address(address));
        }
        let size = size().ok_or(NoValue::OptimizedOut)?;
        let (mut bytes, mut known) = (vec![0u8; size], vec![0u8; size]);
        let (mut position, total) = (0, 8 * size as u64);
        for piece in pieces {
            let bits = piece.bits.unwrap_or(total).min(total - position);
            let skip = piece.skip.min(8 * MAX_GATHERED);
            // If one piece is unavailable, the others are still shown.
            let source = self
                .fetch(piece.expression, (skip + bits).div_ceil(8) as usize)
                .unwrap_or_default();
            for bit in 0..bits.min((8 * source.len() as u64).saturating_sub(skip)) {
                let (from, to) = ((skip + bit) as usize, (position + bit) as usize);
                bytes[to / 8] |= (source[from / 8] >> (from % 8) & 1) << (to % 8);
                known[to / 8] |= 1 << (to % 8);
            }
            position += bits;
        }
        let mut missing = Vec::<std::ops::Range<usize>>::new();
        for byte in (0..size).filter(|&byte| known[byte] != 0xff) {
            match missing.last_mut() {
                Some(run) if run.end == byte => run.end += 1,
                _ => missing.push(byte..byte + 1),
            }
        }
        if missing.first() == Some(&(0..size)) {
            Err(NoValue::OptimizedOut)
        } else {
            Ok(Location::Bytes { bytes, missing })
        }
    }

    fn pieces(&self, expression: Expression<Reader>) -> Result<Vec<Piece>, NoValue> {
        let mut operations = expression.operations(self.unit.raw.encoding());
        let (mut pieces, mut start, mut end) = (Vec::new(), 0, 0);
        while let Some(operation) = operations.next()? {
            let after = operations.offset_from(&expression);
            match operation {
                Operation::Piece { size_in_bits, bit_offset } => {
                    let expression = Expression(expression.0.range(start..end));
                    pieces.push(Piece {
                        expression,
                        bits: Some(size_in_bits),
                        skip: bit_offset.unwrap_or(0),
                    });
                    start = after;
                }
                // GCC's note that the value is not yet initialised is no part of the place.
                Operation::Uninitialized => continue,
                _ => {}
            }
            end = after;
        }
        if pieces.is_empty() {
            pieces.push(Piece {
                expression: Expression(expression.0.range(0..end)),
                bits: None,
                skip: 0,
            });
        }
        Ok(pieces)
    }

    /// Up to `size` bytes from the place that an expression gives.
    fn fetch(&self, expression: Expression<Reader>, size: usize) -> Option<Vec<u8>> {
        let symbols = self.context.symbols;
        Some(match self.run(expression).ok()? {
            gimli::Location::Address { address } => {
                let mut bytes = vec![0; size];
                symbols.target.read(address, &mut bytes).ok()?;
                bytes
            }
            gimli::Location::Register { register } => {
                symbols.abi.encode(self.environment.register(register.0)?, size)
            }
            gimli::Location::Value { value } => {
                symbols.abi.encode(bits_of(value).into(), size.min(8))
            }
            gimli::Location::Bytes { value } => value.slice().to_vec(),
            gimli::Location::Empty | gimli::Location::ImplicitPointer { .. } => return None,
        })
    }

    /// The number that an expression computes, or that the register which it names holds.
    pub(super) fn number(&self, expression: Expression<Reader>) -> Result<u64, NoValue> {
        match self.run(expression)? {
            gimli::Location::Address { address } => Ok(address),
            gimli::Location::Value { value } => Ok(bits_of(value)),
            gimli::Location::Register { register } => self.register(register),
            _ => Err(NoValue::OptimizedOut),
        }
    }

    fn register(&self, register: gimli::Register) -> Result<u64, NoValue> {
        self.environment.register(register.0).map(|bits| bits as u64).ok_or(NoValue::OptimizedOut)
    }

    fn run(&self, expression: Expression<Reader>) -> Result<gimli::Location<Reader>, NoValue> {
        if expression.0.is_empty() {
            return Err(NoValue::OptimizedOut);
        }
        let Context { symbols, info, .. } = self.context;
        let encoding = self.unit.raw.encoding();
        let mut evaluation = expression.evaluation(encoding);
        evaluation.set_max_iterations(MAX_STEPS);
        // A thread-local's offset may be written as an address, and is not moved with the module.
        let is_thread_local =
            expression.operations(encoding).map_while(Result::ok).any(|op| op == Operation::TLS);
        let relocate = |address: u64| match self.unit.is_discarded(address) {
            _ if is_thread_local => Ok(address),
            true => Err(NoValue::OptimizedOut),
            false => Ok(address.wrapping_add(info.bias)),
        };
        let mut state = evaluation.evaluate()?;
        loop {
            state = match state {
                EvaluationResult::Complete => break,
                EvaluationResult::RequiresMemory { address, size, base_type, .. } => {
                    let bits = symbols.target.read_uint(address, size.into())?;
                    evaluation.resume_with_memory(typed(self.value_type(base_type)?, bits)?)?
                }
                EvaluationResult::RequiresRegister { register, base_type } => evaluation
                    .resume_with_register(typed(
                        self.value_type(base_type)?,
                        self.register(register)?,
                    )?)?,
                EvaluationResult::RequiresFrameBase => {
                    evaluation.resume_with_frame_base(self.environment.frame_base()?)?
                }
                EvaluationResult::RequiresCallFrameCfa => evaluation.resume_with_call_frame_cfa(
                    self.environment.cfa().ok_or(NoValue::OptimizedOut)?,
                )?,
                EvaluationResult::RequiresTls(offset) => {
                    evaluation.resume_with_tls(self.thread_local(offset)?)?
                }
                EvaluationResult::RequiresRelocatedAddress(address) => {
                    evaluation.resume_with_relocated_address(relocate(address)?)?
                }
                EvaluationResult::RequiresIndexedAddress { index, relocate: is_address } => {
                    let value = self.unit.part.types.address(&self.unit.raw, index)?;
                    evaluation.resume_with_indexed_address(if is_address {
                        relocate(value)?
                    } else {
                        value
                    })?
                }
                EvaluationResult::RequiresParameterRef(offset) => {
                    let parameter = DieRef { unit: self.unit.index, offset: offset.0 as u32 };
                    let value = self.environment.entry_value(Argument::Parameter(parameter.into()));
                    evaluation.resume_with_parameter_ref(value.ok_or(NoValue::OptimizedOut)?)?
                }
                EvaluationResult::RequiresBaseType(offset) => {
                    evaluation.resume_with_base_type(self.value_type(offset)?)?
                }
                EvaluationResult::RequiresEntryValue(inner) => {
                    evaluation.resume_with_entry_value(self.entry_value(inner)?)?
                }
                _ => return Err(NoValue::OptimizedOut),
            };
        }
        evaluation.result().pop().map(|piece| piece.location).ok_or(NoValue::OptimizedOut)
    }

    fn entry_value(&self, expression: Expression<Reader>) -> Result<Value, NoValue> {
        let mut operations = expression.operations(self.unit.raw.encoding());
        let (register, value_type) = match (operations.next()?, operations.next()?) {
            (Some(Operation::Register { register }), None) => (register, ValueType::Generic),
            (Some(Operation::RegisterOffset { register, offset: 0, base_type }), None) => {
                (register, self.value_type(base_type)?)
            }
            _ => return Err(NoValue::OptimizedOut),
        };
        typed(
            value_type,
            self.environment
                .entry_value(Argument::Register(register.0))
                .ok_or(NoValue::OptimizedOut)?,
        )
    }

    fn thread_local(&self, mut offset: u64) -> Result<u64, NoValue> {
        let Context { symbols, info } = self.context;
        // In split DWARF, GCC gives the address of the initial value in place of the offset.
        let producer = || info.units.root(self.unit.index)?.string(gimli::DW_AT_producer);
        if self.unit.skeleton.is_some() && producer().is_some_and(|name| name.starts_with(b"GNU")) {
            offset = symbols
                .binary(info.module)
                .and_then(|binary| binary.thread_local_at(offset))
                .unwrap_or(offset);
        }
        symbols
            .thread_local(info.module, offset, self.environment.thread())
            .map_err(|why| NoValue::Unavailable(why.into()))
    }

    fn value_type(&self, offset: gimli::UnitOffset) -> Result<ValueType, NoValue> {
        if offset.0 == 0 {
            return Ok(ValueType::Generic);
        }
        let entry = self.unit.raw.entry(offset)?;
        ValueType::from_entry(&entry).ok().flatten().ok_or(NoValue::OptimizedOut)
    }
}

fn typed(value_type: ValueType, bits: u64) -> Result<Value, NoValue> {
    Ok(match value_type {
        ValueType::F32 => Value::F32(f32::from_bits(bits as u32)),
        ValueType::F64 => Value::F64(f64::from_bits(bits)),
        integer => Value::from_u64(integer, bits)?,
    })
}

fn bits_of(value: Value) -> u64 {
    match value {
        Value::F32(float) => float.to_bits().into(),
        Value::F64(float) => float.to_bits(),
        integer => integer.to_u64(u64::MAX).unwrap_or(0),
    }
}
