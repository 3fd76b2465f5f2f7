//! The member functions that a layout's statements imply: `size()`, `empty()`, `capacity()` and
//! indexing. They let one layout build on another without knowing its members.

use super::{Body, Child, Guard, Guarded, LayoutPlan, Method};
use crate::{BinaryOp, CastStyle, Expr, ExprKind, Integer, Span, TypeName};

/// The name under which `value[index]` is looked up.
pub const INDEX_METHOD: &str = "[]";

/// Each implied function's name and number of arguments.
pub const IMPLIED_METHODS: [(&str, usize); 4] =
    [("size", 0), ("empty", 0), ("capacity", 0), (INDEX_METHOD, 1)];

/// Each optional statement doubles the expression, so only this many statements are combined.
const MAX_STATEMENTS: usize = 4;
/// Parts of a layout are copied many times over, so none may have more terms than this.
const MAX_TERMS: usize = 2000;
/// The start of a range is copied for each use of its variable.
const MAX_START_TERMS: usize = 100;

impl LayoutPlan {
    /// The implied function of this name, in the default view, if the statements decide it.
    /// Readers use it only where no layout of the value defines such a function itself.
    pub fn implied_method(&self, name: &str, arity: usize) -> Option<Method> {
        if !self.views.admit(None) || !IMPLIED_METHODS.contains(&(name, arity)) {
            return None;
        }
        let body = &self.body;
        let own = match name {
            "size" => size(body),
            "empty" => size(body).map(|size| binary(size, BinaryOp::Equal, zero())),
            "capacity" => first_that_applies(&in_default_view(&body.capacities), None),
            _ => item(body),
        };
        let body = own.or_else(|| of_expansion(body, name))?;
        Some(Method { name: name.to_owned(), arity, body })
    }
}

fn size(body: &Body) -> Option<Expr> {
    let counted = ranges(body).and_then(|ranges| {
        ranges.into_iter().map(|range| range.count).reduce(|a, b| binary(a, BinaryOp::Add, b))
    });
    first_that_applies(&in_default_view(&body.sizes), counted)
}

/// A walk with random access.
struct Range {
    /// Zero where the walk does not apply.
    count: Expr,
    start: Expr,
    variable: String,
    item: Expr,
    has_keys: bool,
}

/// `None` if some walk has no random access, or may be dropped when the layout is bound.
fn ranges(body: &Body) -> Option<Vec<Range>> {
    let mut ranges = Vec::new();
    for Guarded { guard, item } in in_default_view(&body.children) {
        let Child::Walk(walk) = item else { continue };
        let indexed = walk.as_indexed().filter(|_| !guard.optional)?;
        if terms(indexed.start) > MAX_START_TERMS
            || terms(indexed.end) + terms(&indexed.value.value) > MAX_TERMS
        {
            return None;
        }
        let start = signed(indexed.start.clone());
        let mut count = binary(signed(indexed.end.clone()), BinaryOp::Subtract, start.clone());
        count = conditional(binary(count.clone(), BinaryOp::Greater, zero()), count, zero());
        if !walk.limits.is_empty() {
            let limit = first_that_applies(&in_default_view(&walk.limits), Some(count.clone()))?;
            let is_less = binary(signed(limit.clone()), BinaryOp::Less, count.clone());
            count = conditional(is_less, signed(limit), count);
        }
        ranges.push(Range {
            count: guarded(guard, count, Some(zero()))?,
            start,
            variable: indexed.variable.to_owned(),
            item: indexed.value.value.clone(),
            has_keys: indexed.key.is_some(),
        });
    }
    (ranges.len() <= MAX_STATEMENTS).then_some(ranges)
}

/// The item, or the character, at a position. As in C++, the position is not checked.
fn item(body: &Body) -> Option<Expr> {
    let position = signed(node(ExprKind::Parameter(0)));
    let ranges = ranges(body)?;
    if let ([], [text]) = (&ranges[..], &in_default_view(&body.texts)[..]) {
        let object = Box::new(guarded(&text.guard, text.item.value.clone(), None)?);
        return Some(node(ExprKind::Index { object, index: Box::new(position) }));
    }
    item_among(&ranges, position)
}

fn item_among(ranges: &[Range], position: Expr) -> Option<Expr> {
    // With keys, `value[k]` would read as a look-up by key.
    let (first, rest) = ranges.split_first().filter(|(first, _)| !first.has_keys)?;
    let mut item = first.item.clone();
    let index = binary(first.start.clone(), BinaryOp::Add, position.clone());
    replace_variable(&mut item, &first.variable, &index);
    if rest.is_empty() {
        return Some(item);
    }
    let later =
        item_among(rest, binary(position.clone(), BinaryOp::Subtract, first.count.clone()))?;
    Some(conditional(binary(position, BinaryOp::Less, first.count.clone()), item, later))
}

/// The same function of the one value that a wrapper expands to.
fn of_expansion(body: &Body, name: &str) -> Option<Expr> {
    let mut others = in_default_view(&body.children);
    others.retain(|child| matches!(child.item, Child::Expand(_) | Child::Walk(_)));
    let [Guarded { guard, item: Child::Expand(inner) }] = others[..] else { return None };
    let object = Box::new(guarded(guard, inner.value.clone(), None)?);
    Some(node(match name {
        INDEX_METHOD => ExprKind::Index { object, index: Box::new(node(ExprKind::Parameter(0))) },
        _ => ExprKind::Method { object, name: name.to_owned(), arguments: Vec::new() },
    }))
}

fn in_default_view<T>(statements: &[Guarded<T>]) -> Vec<&Guarded<T>> {
    statements.iter().filter(|statement| statement.guard.views.admit(None)).collect()
}

/// `None` if it can happen that no statement applies and there is no `otherwise`.
fn first_that_applies(statements: &[&Guarded<Expr>], otherwise: Option<Expr>) -> Option<Expr> {
    if statements.len() > MAX_STATEMENTS {
        return None;
    }
    let mut result = otherwise;
    for Guarded { guard, item } in statements.iter().rev() {
        let value = guarded(guard, item.clone(), result.clone());
        result = match (value, result) {
            (Some(value), Some(rest)) if guard.optional => {
                Some(node(ExprKind::Either(vec![value, rest])))
            }
            (value, _) => value,
        };
    }
    result
}

fn guarded(guard: &Guard, value: Expr, otherwise: Option<Expr>) -> Option<Expr> {
    match &guard.condition {
        Some(condition) => Some(conditional(condition.clone(), value, otherwise?)),
        None => Some(value),
    }
    .filter(|result| terms(result) <= MAX_TERMS)
}

fn terms(expr: &Expr) -> usize {
    1 + expr.parts().0.into_iter().map(terms).sum::<usize>()
}

fn replace_variable(expr: &mut Expr, variable: &str, value: &Expr) {
    if matches!(&expr.kind, ExprKind::Local(name) if name == variable) {
        *expr = value.clone();
    } else {
        expr.parts_mut().0.into_iter().for_each(|part| replace_variable(part, variable, value));
    }
}

fn node(kind: ExprKind) -> Expr {
    Expr { kind, span: Span::default() }
}

fn zero() -> Expr {
    node(ExprKind::Integer(Integer { value: 0, radix: 10, unsigned: false, longs: 0 }))
}

/// As the variable of a range is.
fn signed(value: Expr) -> Expr {
    let (span, to) = (value.span.clone(), Box::new(TypeName::plain("long long")));
    Expr { kind: ExprKind::Cast { style: CastStyle::Plain, to, operand: Box::new(value) }, span }
}

fn binary(left: Expr, op: BinaryOp, right: Expr) -> Expr {
    node(ExprKind::Binary { op, left: Box::new(left), right: Box::new(right) })
}

fn conditional(condition: Expr, then: Expr, otherwise: Expr) -> Expr {
    let [condition, then, otherwise] = [condition, then, otherwise].map(Box::new);
    node(ExprKind::Conditional { condition, then, otherwise })
}
