//! Conditions and counts, in the forms that both of Microsoft's engines take.

use crate::build::{binary, cast, conditional, constant, join, number, unary};
use rookscope_schema::{BinaryOp, Expr, ExprKind, TypeName, UnaryOp};

const I64: &str = "long long";

/// `e` as a signed 64-bit integer, the type of all counts and indices.
pub(super) fn to_i64(e: Expr) -> Expr {
    match &e.kind {
        ExprKind::Integer(integer) if !integer.unsigned && integer.radix == 10 => e,
        ExprKind::Cast { to, .. } if to.as_plain() == Some(I64) => e,
        _ => cast(TypeName::plain(I64), e),
    }
}

/// A constant of that type. A variable takes the type of its initial value, so this has a cast.
pub(super) fn i64_literal(value: u64) -> Expr {
    cast(TypeName::plain(I64), number(value))
}

/// The condition `e >= 0`, or `None` if `e` is a constant.
pub(super) fn not_negative(e: &Expr) -> Option<Expr> {
    constant(e).is_none().then(|| binary(to_i64(e.clone()), BinaryOp::GreaterEqual, number(0)))
}

/// Clamps a count at zero, since a range that ends before it starts is empty.
pub(super) fn at_least_zero(count: Expr) -> Expr {
    match not_negative(&count) {
        Some(holds) => conditional(holds, to_i64(count), number(0)),
        None => count,
    }
}

/// A condition that all the terms hold, without repeats. `None` if there are no terms.
pub(super) fn all(terms: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    fn add(term: Expr, found: &mut Vec<Expr>) {
        match term.kind {
            ExprKind::Binary { op: BinaryOp::And, left, right } => {
                add(*left, found);
                add(*right, found);
            }
            _ if found.contains(&term) => {}
            _ => found.push(term),
        }
    }
    let mut found = Vec::new();
    terms.into_iter().for_each(|term| add(boolean(term), &mut found));
    join(BinaryOp::And, found)
}

/// MIEngine takes a bare pointer or number for false, so every condition is a comparison.
pub(super) fn boolean(e: Expr) -> Expr {
    match e.kind {
        ExprKind::Unary { op: UnaryOp::Not, operand } => not(*operand),
        ExprKind::Binary { op: op @ (BinaryOp::And | BinaryOp::Or), left, right } => {
            binary(boolean(*left), op, boolean(*right))
        }
        _ if is_boolean(&e) => e,
        _ => binary(e, BinaryOp::NotEqual, number(0)),
    }
}

pub(super) fn not(e: Expr) -> Expr {
    match e.kind {
        ExprKind::Unary { op: UnaryOp::Not, operand } => boolean(*operand),
        ExprKind::Binary { op: BinaryOp::Equal, left, right } => {
            binary(*left, BinaryOp::NotEqual, *right)
        }
        ExprKind::Binary { op: BinaryOp::NotEqual, left, right } => {
            binary(*left, BinaryOp::Equal, *right)
        }
        _ if is_boolean(&e) => unary(UnaryOp::Not, boolean(e)),
        _ => binary(e, BinaryOp::Equal, number(0)),
    }
}

fn is_boolean(e: &Expr) -> bool {
    use BinaryOp::*;
    matches!(
        e.kind,
        ExprKind::Bool(_)
            | ExprKind::Binary {
                op: And | Or | Equal | NotEqual | Less | LessEqual | Greater | GreaterEqual,
                ..
            }
    )
}
