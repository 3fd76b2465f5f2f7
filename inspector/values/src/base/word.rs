//! Arithmetic on 64-bit words as integer types of any width see it.
//!
//! The binder folds constants with the same functions that the evaluator runs.

use rookscope_schema::BinaryOp;

/// The width and signedness of an integer type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Width {
    pub(crate) bits: u8,
    pub(crate) signed: bool,
}

impl Width {
    pub(crate) const U64: Width = Width { bits: 64, signed: false };
}

/// Where a bit field lies: `shift` counts bits from the start of its first byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BitField {
    pub(crate) shift: u8,
    pub(crate) width: u8,
}

/// Keeps the low `bits` of a word, and extends them with the sign or with zeros.
#[inline]
pub(crate) fn wrap(word: u64, bits: u8, signed: bool) -> u64 {
    let unused = 64 - u32::from(bits.clamp(1, 64));
    if signed { ((word << unused) as i64 >> unused) as u64 } else { word << unused >> unused }
}

pub(crate) fn is_comparison(op: BinaryOp) -> bool {
    use BinaryOp::{Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual};
    matches!(op, Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual)
}

/// Applies an operator as C++ does to integers of this width. None for a division by zero.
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
