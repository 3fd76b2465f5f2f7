//! Runs bound expressions for one object.

mod functions;

use std::cell::Cell;

use rookscope_memory::{ByteOrder, Window};
use rookscope_schema::BinaryOp;
use rookscope_symbols::TypeId;

use crate::body::{Form, Show, Template, TemplatePiece, When};
use crate::code::{CACHE_SLOTS, Code, Conversion, Id, Node, Op, Width};
use crate::failure::Result;
use crate::memory::{is_scratch, wrap};
use crate::prologue::Slots;
use crate::value::Place;
use crate::{Failure, Format, Inspector, Message, Piece, Value, message};

/// An object, and the results about it that no walk can change.
#[derive(Clone)]
pub(crate) struct Frame<'i> {
    pub(crate) inspector: &'i Inspector,
    pub(crate) code: &'i Code,
    pub(crate) this: u64,
    /// How the object is shown. Its number style passes down.
    pub(crate) format: Format,
    window: Window<'i>,
    filled: Cell<u64>,
    cache: Slots,
}

impl<'i> Frame<'i> {
    #[inline]
    pub(crate) fn new(inspector: &'i Inspector, code: &'i Code, this: u64, format: Format) -> Self {
        let (window, (filled, cache)) = (Window::new(&*inspector.target), Default::default());
        Frame { inspector, code, this, format, window, filled, cache }
    }

    /// Runs the code's prologue where it can. Without it, all is computed on demand.
    #[inline]
    pub(crate) fn prepare(&self) {
        let prologue = &self.code.prologue;
        if self.inspector.arch.byte_order == ByteOrder::Little
            && let Some(bytes) = self.window.bytes_at(self.this)
            && prologue.run(self.this, bytes, &self.cache)
        {
            self.filled.set((1 << prologue.slots()) - 1);
        }
    }

    /// As [`Inspector::run_at`].
    #[inline(always)]
    pub(crate) fn run_at(&self, address: u64) -> Result<&'i [u8]> {
        self.window.bytes_at(address).map_or_else(|| self.inspector.scratch_at(address), Ok)
    }

    #[inline(always)]
    pub(crate) fn read_integer(&self, address: u64, size: u8, signed: bool) -> Result<u64> {
        Ok(wrap(self.inspector.word_in(self.run_at(address)?, address, size)?, size * 8, signed))
    }

    #[inline(always)]
    pub(crate) fn eval(&self, id: Id, locals: &[u64]) -> Result<u64> {
        let node = &self.code[id];
        match node.slot_in(self.filled.get()) {
            Some(slot) => Ok(self.cache[slot].get()),
            None => self.compute(node, locals),
        }
    }

    /// As [`Self::eval`], for what is likely to use a walk's variables.
    #[inline(always)]
    pub(crate) fn operand(&self, id: Id, locals: &[u64]) -> Result<u64> {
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
        let (inspector, eval) = (self.inspector, |id| self.eval(id, locals));
        match op {
            Op::LoadBits { address, field, signed } => {
                inspector.read_bits(eval(address)?, field, signed)
            }
            Op::LoadFloat { address, format, size } => {
                inspector.read_float(eval(address)?, format, size).map(f64::to_bits)
            }
            Op::WrapAddress(address) => {
                eval(address).map(|it| if is_scratch(it) { it } else { wrap(it, 32, false) })
            }
            Op::Float { op, left, right } => {
                float_operation(op, f64::from_bits(eval(left)?), f64::from_bits(eval(right)?))
            }
            Op::VirtualBase(object, base) => inspector.virtual_base(base, eval(object)?),
            Op::Convert(value, conversion) => eval(value).map(|word| convert(word, conversion)),
            Op::Call(function, [a, b, c]) => inspector.call(function, eval(a)?, eval(b)?, eval(c)?),
            _ => unreachable!("the common operations are computed by the callers"),
        }
    }

    #[inline(always)]
    pub(crate) fn applies<T>(&self, statement: &When<T>) -> Result<bool> {
        let Some(condition) = statement.condition else { return Ok(true) };
        Ok(self.eval(condition, &[])? != 0)
    }

    /// The first of the statements that applies.
    #[inline(always)]
    pub(crate) fn first<T>(&self, statements: &'i [When<T>]) -> Result<Option<&'i T>> {
        for statement in statements {
            if self.applies(statement)? {
                return Ok(Some(&statement.item));
            }
        }
        Ok(None)
    }

    /// The number that the first statement to apply gives.
    #[inline(always)]
    pub(crate) fn amount(
        &self,
        statements: &'i [When<Id>],
        what: &'static str,
    ) -> Result<Option<u64>> {
        let Some(&id) = self.first(statements)? else { return Ok(None) };
        non_negative(self.eval(id, &[])?, what).map(Some)
    }

    #[inline]
    pub(crate) fn check(&self, checks: &[When<(Id, String)>]) -> Result<()> {
        for check in checks {
            if self.applies(check)? && self.eval(check.item.0, &[])? == 0 {
                return Err(Failure::corrupt(Message::own(&check.item.1)));
            }
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn format_of(&self, show: &Show) -> Format {
        let mut format = show.format;
        if format.style.is_none() && self.format.style.is_some() {
            let passed = self.format.of_part();
            (format.style, format.bare) = (passed.style, format.bare || passed.bare);
        }
        format
    }

    #[inline]
    pub(crate) fn show(&self, show: &Show, locals: &[u64]) -> Value {
        let (mut ty, format) = (show.ty, self.format_of(show));
        let place = self.operand(show.node, locals).and_then(|word| {
            Ok(match show.form {
                Form::Stored => Place::Memory(word),
                Form::Computed => Place::Word(word),
                Form::Run(count) => {
                    let count = non_negative(self.eval(count, locals)?, "length")?;
                    Place::Run { address: word, count }
                }
                Form::Dynamic(vtable) => {
                    ty = self.behind_vtable(self.eval(vtable, locals)?)?;
                    Place::Memory(word)
                }
            })
        });
        Value::new(ty, format, place)
    }

    fn behind_vtable(&self, vtable: u64) -> Result<TypeId> {
        let unknown = || Failure::error(message!("no known type has the vtable at {vtable:#x}"));
        self.inspector.symbols.rust_vtable_type(vtable).ok_or_else(unknown)
    }

    pub(crate) fn pieces(&self, template: &'i Template, locals: &[u64]) -> Vec<Piece<'i>> {
        let piece = |piece: &'i TemplatePiece| match piece {
            TemplatePiece::Text(text) => Piece::Text(text),
            TemplatePiece::Value(show) => Piece::Value(self.show(show, locals)),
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

/// None for a division by zero.
#[inline(always)]
pub(crate) fn integer_operation(op: BinaryOp, width: Width, a: u64, b: u64) -> Option<u64> {
    let Width { bits, signed } = width;
    let less = |a: u64, b: u64| if signed { (a as i64) < b as i64 } else { a < b };
    let word = match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Subtract => a.wrapping_sub(b),
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::Divide | BinaryOp::Remainder if b == 0 => return None,
        BinaryOp::Divide if signed => (a as i64).wrapping_div(b as i64) as u64,
        BinaryOp::Divide => a / b,
        BinaryOp::Remainder if signed => (a as i64).wrapping_rem(b as i64) as u64,
        BinaryOp::Remainder => a % b,
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        BinaryOp::BitXor => a ^ b,
        BinaryOp::ShiftRight if signed => (a as i64 >> b.min(63)) as u64,
        BinaryOp::ShiftLeft | BinaryOp::ShiftRight if b >= bits.into() => 0,
        BinaryOp::ShiftLeft => a << b,
        BinaryOp::ShiftRight => a >> b,
        BinaryOp::Equal => (a == b).into(),
        BinaryOp::NotEqual => (a != b).into(),
        BinaryOp::Less => less(a, b).into(),
        BinaryOp::Greater => less(b, a).into(),
        BinaryOp::LessEqual => (!less(b, a)).into(),
        BinaryOp::GreaterEqual => (!less(a, b)).into(),
        BinaryOp::And => (a != 0 && b != 0).into(),
        BinaryOp::Or => (a != 0 || b != 0).into(),
    };
    Some(wrap(word, bits, signed))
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
