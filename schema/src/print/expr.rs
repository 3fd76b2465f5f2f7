use super::{Commas, Escaped, Label};
use crate::parse::is_fundamental;
use crate::{BinaryOp, CastStyle, Expr, ExprKind, Format, Integer, Shown, TypeName, UnaryOp};
use std::fmt::{self, Display};

const LOOSEST: u8 = 0;
const PREFIX: u8 = 11;
const POSTFIX: u8 = 12;

fn precedence(expr: &Expr) -> u8 {
    match &expr.kind {
        ExprKind::Ambiguous { as_type, .. } if matches!(as_type.kind, ExprKind::SizeOfType(_)) => {
            POSTFIX
        }
        ExprKind::Conditional { .. } | ExprKind::Ambiguous { .. } => LOOSEST,
        ExprKind::Binary { op, .. } => op.precedence(),
        ExprKind::Cast { style: CastStyle::Reinterpret, .. } => POSTFIX,
        ExprKind::Unary { .. } | ExprKind::Cast { .. } => PREFIX,
        ExprKind::SizeOfValue(value) if leads_to_tentative_cast(value) => PREFIX,
        _ => POSTFIX,
    }
}

/// Whether a chain of prefix operators ends in a cast that may also be a value, as in `-(a)-1`.
/// Parentheses around that cast would change what it means as a value.
fn leads_to_tentative_cast(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Unary { operand, .. } | ExprKind::SizeOfValue(operand) => {
            starts_tentatively(operand)
        }
        _ => false,
    }
}

fn starts_tentatively(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Cast { style: CastStyle::Tentative, .. } => true,
        ExprKind::Cast { style: CastStyle::Plain, operand, .. } => starts_tentatively(operand),
        _ => leads_to_tentative_cast(expr),
    }
}

/// An operand, in parentheses if it binds less tightly than its place needs.
struct Operand<'a>(&'a Expr, u8);

impl Display for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if precedence(self.0) < self.1 { write!(f, "({})", self.0) } else { self.0.fmt(f) }
    }
}

struct Scope<'a>(&'a Option<Box<TypeName>>);

impl Display for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|scope| write!(f, "{scope}::"))
    }
}

impl Display for Integer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.radix {
            2 => write!(f, "{:#b}", self.value),
            8 => write!(f, "0{:o}", self.value),
            16 => write!(f, "{:#x}", self.value),
            _ => write!(f, "{}", self.value),
        }?;
        write!(f, "{}{}", if self.unsigned { "u" } else { "" }, "l".repeat(self.longs.into()))
    }
}

impl Display for Expr {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        use ExprKind as Kind;
        match &self.kind {
            Kind::Integer(integer) => integer.fmt(f),
            Kind::Float { value, single } => {
                write!(f, "{value:?}{}", if *single { "f" } else { "" })
            }
            Kind::Char { value, wide } => {
                f.write_str(if *wide { "L" } else { "" })?;
                match char::from_u32(*value) {
                    Some(plain @ ' '..='~') if !"'\\\"".contains(plain) => write!(f, "'{plain}'"),
                    _ => write!(f, "'\\x{value:x}'"),
                }
            }
            Kind::String(text) => write!(f, "\"{}\"", Escaped(text)),
            Kind::WideString { prefix, text } => write!(f, "{prefix}\"{}\"", Escaped(text)),
            Kind::Bool(value) => write!(f, "{value}"),
            Kind::Null => f.write_str("nullptr"),
            Kind::This => f.write_str("this"),
            Kind::Name { scope, name } => write!(f, "{}{name}", Scope(scope)),
            Kind::Capture(name) => write!(f, "${name}"),
            Kind::Local(name) => f.write_str(name),
            Kind::Parameter(index) => write!(f, "parameter{index}"),
            Kind::Member { object, arrow, scope, name } => {
                write!(
                    f,
                    "{}{}{}{name}",
                    before_member(object),
                    if *arrow { "->" } else { "." },
                    Scope(scope)
                )
            }
            Kind::Index { object, index } => write!(f, "{}[{index}]", Operand(object, POSTFIX)),
            Kind::Position { object, index } => write!(f, "{}[#{index}]", Operand(object, POSTFIX)),
            Kind::Call { name, arguments } => write!(f, "{name}({})", Commas(arguments)),
            Kind::Either(alternatives) => write!(f, "either({})", Commas(alternatives)),
            Kind::Overloaded { overloads, .. } => {
                let bodies: Vec<_> = overloads.iter().map(|overload| &overload.body).collect();
                write!(f, "either({})", Commas(&bodies))
            }
            Kind::Method { object, name, arguments } => {
                let (object, access) = match &object.kind {
                    Kind::Unary { op: UnaryOp::Dereference, operand } => (operand, "->"),
                    _ => (object, "."),
                };
                write!(f, "{}{access}{name}({})", before_member(object), Commas(arguments))
            }
            Kind::Unary { op, operand } => {
                let merges = matches!(op, UnaryOp::Negate | UnaryOp::Plus | UnaryOp::AddressOf)
                    && matches!(operand.kind, Kind::Unary { op: inner, .. } if inner == *op);
                if merges && starts_tentatively(operand) {
                    return write!(f, "{} {operand}", op.symbol());
                }
                write!(
                    f,
                    "{}{}",
                    op.symbol(),
                    Operand(operand, if merges { POSTFIX } else { PREFIX })
                )
            }
            Kind::Binary { op, left, right } => {
                write!(f, "{} {} {}", beside(*op, left, 0), op.symbol(), beside(*op, right, 1))
            }
            Kind::Conditional { condition, then, otherwise } => {
                let chained = matches!(condition.kind, Kind::Conditional { .. });
                write!(f, "{} ? {then} : {otherwise}", Operand(condition, chained.into()))
            }
            Kind::Cast { style: CastStyle::Reinterpret, to, operand } => {
                write!(f, "reinterpret_cast<{to}>({operand})")
            }
            Kind::Cast { style, to, operand } => {
                // `(a)-1` would read as ambiguous again, where `(a)(-1)` does not.
                let could_be_value = matches!(&**to, TypeName::Capture(_))
                    || matches!(&**to, TypeName::Named { name, arguments: None, .. } if !is_fundamental(name));
                let doubtful = *style == CastStyle::Plain
                    && could_be_value
                    && matches!(operand.kind, Kind::Unary { op, .. }
                        if !(matches!(op.symbol(), "!" | "~") && starts_tentatively(operand)));
                write!(f, "({to}){}", Operand(operand, if doubtful { POSTFIX } else { PREFIX }))
            }
            Kind::SizeOfType(name) => write!(f, "sizeof({name})"),
            Kind::AlignOf(name) => write!(f, "alignof({name})"),
            Kind::SizeOfValue(value) if leads_to_tentative_cast(value) => {
                write!(f, "sizeof {value}")
            }
            Kind::SizeOfValue(value) => match value.kind {
                Kind::Name { .. } | Kind::Capture(_) | Kind::Index { .. } => {
                    write!(f, "sizeof(({value}))")
                }
                _ => write!(f, "sizeof({value})"),
            },
            Kind::Ambiguous { as_type, .. } => as_type.fmt(f),
        }
    }
}

/// The object of a member or method. A number gets parentheses, or the dot would be part of it.
fn before_member(object: &Expr) -> Operand<'_> {
    let is_number = matches!(object.kind, ExprKind::Integer(_) | ExprKind::Float { .. });
    Operand(object, POSTFIX + u8::from(is_number))
}

/// An operand of `op`, with the parentheses that compilers ask for around `&&` in `||` and around
/// arithmetic in bit operations. A cast that may also be a value gets none, since they would change
/// that reading.
fn beside(op: BinaryOp, operand: &Expr, is_right: u8) -> Operand<'_> {
    use BinaryOp::{And, BitAnd, BitOr, BitXor, Or, ShiftLeft, ShiftRight};
    let unclear = matches!(operand.kind, ExprKind::Binary { op: inner, .. }
        if inner != op && matches!((op, inner), (Or, And) | (BitAnd | BitOr | BitXor | ShiftLeft | ShiftRight, _)));
    let tentative =
        |kind: &ExprKind| matches!(kind, ExprKind::Cast { style: CastStyle::Tentative, .. });
    Operand(
        operand,
        if unclear && !operand.any(&tentative) { PREFIX } else { op.precedence() + is_right },
    )
}

impl Display for Format {
    /// With its leading ` as`, or nothing.
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if *self == Format::default() {
            return Ok(());
        }
        f.write_str(" as")?;
        self.length.iter().try_for_each(|length| write!(f, " [{length}]"))?;
        self.style.iter().try_for_each(|style| write!(f, " {}", style.word()))?;
        let flags = [
            (self.bare, "bare"),
            (self.no_address, "no_address"),
            (self.static_type, "static"),
            (self.raw, "raw"),
        ];
        flags.iter().filter(|(set, _)| *set).try_for_each(|(_, word)| write!(f, " {word}"))?;
        self.view.iter().try_for_each(|view| write!(f, " view({})", Label(view)))?;
        self.hints.iter().try_for_each(|hint| write!(f, " hint({})", Label(hint)))
    }
}

impl Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}", self.value, self.format)
    }
}
