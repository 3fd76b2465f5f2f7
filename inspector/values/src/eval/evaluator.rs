//! Runs bound expressions for one object.

use std::cell::Cell;

use rookscope_memory::{ByteOrder, Window};
use rookscope_schema::BinaryOp;

use crate::base::{
    Failure, Format, Message, Piece, Place, Result, Room, Value, integer_operation, is_scratch,
    wrap,
};
use crate::bound::{
    BoundExpr, CACHE_SLOTS, Code, Conditional, Conversion, Form, Node, NodeId, Op, Slots, Template,
    TemplatePiece,
};
use crate::memory::Memory;
use crate::message;
use crate::types::Types;

/// Evaluates a bound layout's expressions for one object, and caches the results that no walk can
/// change.
#[derive(Clone)]
pub(crate) struct Evaluator<'i> {
    pub(crate) types: &'i Types,
    pub(crate) memory: &'i Memory,
    pub(crate) code: &'i Code,
    pub(crate) this: u64,
    /// How the object is shown. Its number style passes down.
    pub(crate) format: Format,
    window: Window<'i>,
    /// A bit for each slot of `cache` that holds a result.
    filled: Cell<u64>,
    cache: Slots,
}

impl<'i> Evaluator<'i> {
    #[inline]
    pub(crate) fn new(
        types: &'i Types,
        memory: &'i Memory,
        code: &'i Code,
        this: u64,
        format: Format,
    ) -> Self {
        let (window, (filled, cache)) = (Window::new(&*memory.target), Default::default());
        Evaluator { types, memory, code, this, format, window, filled, cache }
    }

    /// Runs the code's precomputation if it can. Without it, everything is computed on demand.
    #[inline]
    pub(crate) fn prepare(&self) {
        let precomputation = &self.code.precomputation;
        if self.memory.arch.byte_order == ByteOrder::Little
            && let Some(bytes) = self.window.bytes_at(self.this)
            && precomputation.run(self.this, bytes, &self.cache)
        {
            self.filled.set((1 << precomputation.slots()) - 1);
        }
    }

    /// As [`Memory::run_at`].
    #[inline(always)]
    pub(crate) fn run_at(&self, address: u64) -> Result<&'i [u8]> {
        self.window.bytes_at(address).map_or_else(|| self.memory.scratch_at(address), Ok)
    }

    #[inline(always)]
    pub(crate) fn read_integer(&self, address: u64, size: u8, signed: bool) -> Result<u64> {
        Ok(wrap(self.memory.word_in(self.run_at(address)?, address, size)?, size * 8, signed))
    }

    /// Computes a node. `locals` holds the variables of the walk that it belongs to, if any.
    #[inline(always)]
    pub(crate) fn eval(&self, id: NodeId, locals: &[u64]) -> Result<u64> {
        let node = &self.code[id];
        match node.slot_in(self.filled.get()) {
            Some(slot) => Ok(self.cache[slot].get()),
            None => self.compute(node, locals),
        }
    }

    /// As [`Self::eval`], but faster for a node that is likely to be a constant or a walk's
    /// variable.
    #[inline(always)]
    pub(crate) fn operand(&self, id: NodeId, locals: &[u64]) -> Result<u64> {
        match self.code[id].op {
            Op::Const(word) => Ok(word),
            Op::Local(slot) => Ok(locals[usize::from(slot)]),
            Op::Offset(base, by) if let Op::Local(slot) = self.code[base].op => {
                Ok(locals[usize::from(slot)].wrapping_add(by))
            }
            _ => self.eval(id, locals),
        }
    }

    fn compute(&self, node: &Node, locals: &[u64]) -> Result<u64> {
        let word = match node.op {
            Op::Const(word) => word,
            Op::This => self.this,
            Op::Local(slot) => locals[usize::from(slot)],
            Op::Load { address, offset, size, signed } => {
                let address = self.operand(address, locals)?.wrapping_add(offset);
                self.read_integer(address, size, signed)?
            }
            Op::Offset(base, by) => self.operand(base, locals)?.wrapping_add(by),
            Op::Scaled { base, index, stride } => {
                let base = self.operand(base, locals)?;
                base.wrapping_add(self.operand(index, locals)?.wrapping_mul(stride))
            }
            Op::Integer { op, width, left, right } => {
                let (left, right) = (self.operand(left, locals)?, self.operand(right, locals)?);
                integer_operation(op, width, left, right).ok_or_else(division_by_zero)?
            }
            Op::Select { condition, then, otherwise } => self.operand(
                if self.operand(condition, locals)? != 0 { then } else { otherwise },
                locals,
            )?,
            Op::Wrap(value, width) => wrap(self.operand(value, locals)?, width.bits, width.signed),
            op => self.compute_rare(op, locals)?,
        };
        if let Some(slot) = node.slot() {
            self.cache[usize::from(slot) % CACHE_SLOTS].set(word);
            self.filled.set(self.filled.get() | 1 << slot);
        }
        Ok(word)
    }

    #[inline(never)]
    fn compute_rare(&self, op: Op, locals: &[u64]) -> Result<u64> {
        let (memory, eval) = (self.memory, |id| self.eval(id, locals));
        match op {
            Op::LoadBits { address, field, signed } => {
                memory.read_bits(eval(address)?, field, signed)
            }
            Op::LoadFloat { address, format, size } => {
                memory.read_float(eval(address)?, format, size).map(f64::to_bits)
            }
            Op::WrapAddress(address) => {
                eval(address).map(|it| if is_scratch(it) { it } else { wrap(it, 32, false) })
            }
            Op::Float { op, left, right } => {
                float_operation(op, f64::from_bits(eval(left)?), f64::from_bits(eval(right)?))
            }
            Op::VirtualBase(object, base) => memory.virtual_base(base, eval(object)?),
            Op::Convert(value, conversion) => eval(value).map(|word| convert(word, conversion)),
            Op::Call(function, [a, b, c]) => self.call(function, eval(a)?, eval(b)?, eval(c)?),
            _ => unreachable!("the common operations are computed by the callers"),
        }
    }

    #[inline(always)]
    pub(crate) fn applies<T>(&self, statement: &Conditional<T>) -> Result<bool> {
        let Some(condition) = statement.condition else { return Ok(true) };
        Ok(self.eval(condition, &[])? != 0)
    }

    /// The first of the statements that applies.
    #[inline(always)]
    pub(crate) fn first<T>(&self, statements: &'i [Conditional<T>]) -> Result<Option<&'i T>> {
        for statement in statements {
            if self.applies(statement)? {
                return Ok(Some(&statement.item));
            }
        }
        Ok(None)
    }

    /// The number that the first statement to apply gives. A negative one is corrupt; `what` names
    /// it.
    #[inline(always)]
    pub(crate) fn amount(
        &self,
        statements: &'i [Conditional<NodeId>],
        what: &'static str,
    ) -> Result<Option<u64>> {
        let Some(&id) = self.first(statements)? else { return Ok(None) };
        non_negative(self.eval(id, &[])?, what).map(Some)
    }

    #[inline]
    pub(crate) fn check(&self, checks: &[Conditional<(NodeId, String)>]) -> Result<()> {
        for check in checks {
            if self.applies(check)? && self.eval(check.item.0, &[])? == 0 {
                return Err(Failure::corrupt(Message::own(&check.item.1)));
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn format_of(&self, expr: &BoundExpr) -> Format {
        let mut format = expr.format;
        if format.style.is_none() && self.format.style.is_some() {
            let passed = self.format.of_part();
            (format.style, format.bare) = (passed.style, format.bare || passed.bare);
        }
        // Binding could not know whether this object has room after it.
        if format.room == Room::Tail {
            format.room = self.format.room.of_member(true);
        }
        format
    }

    /// Evaluates an expression to a [`Value`], which holds the failure if there is one.
    #[inline]
    pub(crate) fn value(&self, expr: &BoundExpr, locals: &[u64]) -> Value {
        let (mut ty, format) = (expr.ty, self.format_of(expr));
        let place = self.operand(expr.node, locals).and_then(|word| {
            Ok(match expr.form {
                Form::Stored => Place::Memory(word),
                Form::Computed => Place::Word(word),
                Form::Run(count) => {
                    let count = non_negative(self.eval(count, locals)?, "length")?;
                    Place::Run { address: word, count }
                }
                Form::Dynamic(clue, source) => {
                    ty = self.types.dynamic_type(source, self.eval(clue, locals)?)?;
                    Place::Memory(word)
                }
                Form::TypeName(clue, source) => {
                    let named = self.types.dynamic_type(source, self.eval(clue, locals)?)?;
                    ty = self.types.symbols.primitive("char").unwrap_or(ty);
                    let (address, count) = self.memory.type_name(named);
                    Place::Run { address, count }
                }
            })
        });
        Value::new(ty, format, place)
    }

    pub(crate) fn pieces(&self, template: &'i Template, locals: &[u64]) -> Vec<Piece<'i>> {
        let piece = |piece: &'i TemplatePiece| match piece {
            TemplatePiece::Text(text) => Piece::Text(text),
            TemplatePiece::Value(expr) => Piece::Value(self.value(expr, locals)),
        };
        template.iter().map(piece).collect()
    }
}

#[inline]
pub(crate) fn non_negative(word: u64, what: &'static str) -> Result<u64> {
    if word as i64 >= 0 { Ok(word) } else { Err(negative(word as i64, what)) }
}

#[cold]
fn negative(number: i64, what: &'static str) -> Failure {
    Failure::corrupt(message!("negative {} {number}", what))
}

fn division_by_zero() -> Failure {
    Failure::error("division by zero")
}

fn float_operation(op: BinaryOp, a: f64, b: f64) -> Result<u64> {
    Ok(match op {
        BinaryOp::Add => (a + b).to_bits(),
        BinaryOp::Subtract => (a - b).to_bits(),
        BinaryOp::Multiply => (a * b).to_bits(),
        BinaryOp::Divide if b == 0.0 => return Err(division_by_zero()),
        BinaryOp::Divide => (a / b).to_bits(),
        BinaryOp::Equal => (a == b).into(),
        BinaryOp::NotEqual => (a != b).into(),
        BinaryOp::Less => (a < b).into(),
        BinaryOp::Greater => (a > b).into(),
        BinaryOp::LessEqual => (a <= b).into(),
        BinaryOp::GreaterEqual => (a >= b).into(),
        _ => return Err(Failure::error(message!("'{}' needs integers", op.symbol()))),
    })
}

fn convert(word: u64, conversion: Conversion) -> u64 {
    let float = f64::from_bits(word);
    match conversion {
        Conversion::ToFloat { signed, single } => {
            let integer = if signed { i128::from(word as i64) } else { word.into() };
            if single { f64::from(integer as f32) } else { integer as f64 }.to_bits()
        }
        Conversion::ToSingle => f64::from(float as f32).to_bits(),
        Conversion::ToInteger => float as i128 as u64,
        Conversion::Log2 => word.checked_ilog2().map_or(u64::MAX, u64::from),
    }
}
