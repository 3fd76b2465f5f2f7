//! Short ways to build and rewrite expressions.

use rookscope_schema::{BinaryOp, CastStyle, Expr, ExprKind, Integer, Span, TypeName, UnaryOp};

pub(crate) fn expr(kind: ExprKind) -> Expr {
    Expr { kind, span: Span::default() }
}

pub(crate) fn name(name: impl Into<String>) -> Expr {
    expr(ExprKind::Name { scope: None, name: name.into() })
}

pub(crate) fn number(value: u64) -> Expr {
    expr(ExprKind::Integer(Integer { value, radix: 10, unsigned: false, longs: 0 }))
}

pub(crate) fn unary(op: UnaryOp, operand: Expr) -> Expr {
    Expr { span: operand.span.clone(), kind: ExprKind::Unary { op, operand: Box::new(operand) } }
}

pub(crate) fn binary(left: Expr, op: BinaryOp, right: Expr) -> Expr {
    let span = left.span.clone();
    Expr { kind: ExprKind::Binary { op, left: Box::new(left), right: Box::new(right) }, span }
}

pub(crate) fn conditional(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    let span = condition.span.clone();
    let [condition, then, otherwise] = [condition, then, otherwise].map(Box::new);
    Expr { kind: ExprKind::Conditional { condition, then, otherwise }, span }
}

pub(crate) fn cast(to: TypeName, operand: Expr) -> Expr {
    let span = operand.span.clone();
    let (to, operand) = (Box::new(to), Box::new(operand));
    Expr { kind: ExprKind::Cast { style: CastStyle::Plain, to, operand }, span }
}

pub(crate) fn member(object: Expr, arrow: bool, name: impl Into<String>) -> Expr {
    let span = object.span.clone();
    let kind = ExprKind::Member { object: Box::new(object), arrow, scope: None, name: name.into() };
    Expr { kind, span }
}

/// The terms joined by `op`, if there are any.
pub(crate) fn join(op: BinaryOp, terms: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    terms.into_iter().reduce(|left, right| binary(left, op, right))
}

/// The value of an integer literal.
pub(crate) fn constant(e: &Expr) -> Option<u64> {
    match e.kind {
        ExprKind::Integer(integer) => Some(integer.value),
        _ => None,
    }
}

/// The name, if the expression is one with no scope.
pub(crate) fn bare_name(e: &Expr) -> Option<&str> {
    match &e.kind {
        ExprKind::Name { scope: None, name } => Some(name),
        _ => None,
    }
}

/// Replaces each node for which `replace` has something, from the top down. It does not look
/// inside the replacements.
pub(crate) fn rewrite(e: &Expr, replace: &mut impl FnMut(&Expr) -> Option<Expr>) -> Expr {
    fn in_place(e: &mut Expr, replace: &mut impl FnMut(&Expr) -> Option<Expr>) {
        match replace(e) {
            Some(replacement) => *e = replacement,
            None => e.parts_mut().0.into_iter().for_each(|part| in_place(part, replace)),
        }
    }
    let mut copy = e.clone();
    in_place(&mut copy, replace);
    copy
}

pub(crate) fn node_count(e: &Expr) -> usize {
    1 + e.parts().0.into_iter().map(node_count).sum::<usize>()
}

/// Calls `visit` for the expression and every node below it.
pub(crate) fn each_node<'a>(e: &'a Expr, visit: &mut impl FnMut(&'a Expr)) {
    visit(e);
    e.parts().0.into_iter().for_each(|part| each_node(part, visit));
}
