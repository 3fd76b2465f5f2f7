//! Prepares a walk's variables for `CustomListItems`, which declares them all at the top.

use super::expressions::prefer_arrow;
use super::steps::{flatten, in_steps, is_local, substitute};
use crate::build::{bare_name, cast, conditional, each_node, expr, name, number, rewrite, unary};
use rookscope_schema::plan::Step;
use rookscope_schema::{Expr, ExprKind, UnaryOp};
use std::collections::BTreeSet;

const KEYWORDS: &str = "alignof auto bool break case catch char class const continue default delete \
    do double else enum export extern float for friend goto if inline int long namespace new \
    operator private protected public register return short signed sizeof static struct switch \
    template throw try typedef typename union unsigned using virtual void volatile while";

/// Hands out names that hide nothing.
pub(super) struct Names(BTreeSet<String>);

impl Names {
    pub(super) fn avoiding<'a>(expressions: impl IntoIterator<Item = &'a Expr>) -> Self {
        let mut taken: BTreeSet<_> = KEYWORDS.split_whitespace().map(String::from).collect();
        for e in expressions {
            each_node(e, &mut |e| {
                let type_name = e.parts().1.and_then(|name| name.as_plain());
                let words = bare_name(e).or(type_name).unwrap_or_default();
                taken.extend(words.split(|c| !is_ascii_word(c)).map(String::from));
            });
        }
        Self(taken)
    }

    pub(super) fn fresh(&mut self, wanted: &str) -> String {
        let stem = wanted.split(|c| !is_ascii_word(c)).next().filter(|stem| !stem.is_empty());
        let stem = stem.unwrap_or("v");
        let mut candidate = stem.to_owned();
        for suffix in 2.. {
            if self.0.insert(candidate.clone()) {
                break;
            }
            candidate = format!("{stem}{suffix}");
        }
        candidate
    }
}

fn is_ascii_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

/// A value of the type of `e` that does not evaluate it: where the variables are declared, a
/// pointer in `e` may still be null.
pub(super) fn placeholder(e: &Expr) -> Expr {
    match &e.kind {
        ExprKind::Integer(_) | ExprKind::Bool(_) | ExprKind::Float { .. } => e.clone(),
        ExprKind::Cast { to, .. } => cast((**to).clone(), number(0)),
        _ => conditional(name("false"), e.clone(), number(0)),
    }
}

/// A Natvis variable holds only a number or a pointer, and a `var` may hold a class. One that never
/// changes is pasted in; one whose members are used holds the address.
pub(super) fn simplify(steps: &mut Vec<Step>) {
    let assigned: BTreeSet<_> = (flatten(steps).into_iter())
        .filter_map(|step| match step {
            Step::Assign { name, .. } => Some(name.clone()),
            _ => None,
        })
        .collect();
    simplify_block(steps, &assigned);
}

fn simplify_block(steps: &mut Vec<Step>, assigned: &BTreeSet<String>) {
    let mut at = 0;
    while at < steps.len() {
        match &mut steps[at] {
            Step::Var { name, value } => {
                let (variable, value) = (name.clone(), value.clone());
                let changes = assigned.contains(&variable)
                    || value
                        .any(&|kind| matches!(kind, ExprKind::Local(n) if assigned.contains(n)));
                if !changes && is_lvalue(&value) && is_small(&value) {
                    steps.remove(at);
                    for e in in_steps(&mut steps[at..]) {
                        *e = substitute(e, &variable, &value);
                    }
                    continue;
                }
                if has_member_access(&mut steps[at..], &variable) {
                    hold_address(&mut steps[at..], &variable);
                }
            }
            Step::If { then, otherwise, .. } => {
                simplify_block(then, assigned);
                simplify_block(otherwise, assigned);
            }
            Step::While { body, .. } | Step::For { body, .. } => simplify_block(body, assigned),
            _ => {}
        }
        at += 1;
    }
}

fn is_lvalue(e: &Expr) -> bool {
    matches!(
        e.kind,
        ExprKind::Name { .. }
            | ExprKind::Member { .. }
            | ExprKind::Index { .. }
            | ExprKind::Unary { op: UnaryOp::Dereference, .. }
    )
}

/// Pasting one variable into the next could otherwise double the size each time.
fn is_small(e: &Expr) -> bool {
    let mut nodes = 0;
    each_node(e, &mut |_| nodes += 1);
    nodes < 200
}

fn has_member_access(steps: &mut [Step], variable: &str) -> bool {
    in_steps(steps).iter().any(|e| {
        e.any(&|kind| {
            matches!(kind, ExprKind::Member { object, arrow: false, .. }
                if is_local(&object.kind, variable))
        })
    })
}

fn hold_address(steps: &mut [Step], variable: &str) {
    fn through_pointer(e: &Expr, variable: &str) -> Expr {
        let pointee = unary(UnaryOp::Dereference, expr(ExprKind::Local(variable.to_owned())));
        rewrite(e, &mut |e| match &e.kind {
            ExprKind::Member { object, arrow: false, .. } if is_local(&object.kind, variable) => {
                let mut access = substitute(e, variable, &pointee);
                prefer_arrow(&mut access);
                Some(access)
            }
            kind => is_local(kind, variable).then(|| pointee.clone()),
        })
    }
    fn take_addresses(steps: &mut [Step], variable: &str) {
        for step in steps {
            match step {
                Step::Var { name, value } | Step::Assign { name, value } if name == variable => {
                    *value = unary(UnaryOp::AddressOf, value.clone());
                }
                Step::If { then, otherwise, .. } => {
                    take_addresses(then, variable);
                    take_addresses(otherwise, variable);
                }
                Step::While { body, .. } | Step::For { body, .. } => take_addresses(body, variable),
                _ => {}
            }
        }
    }
    in_steps(steps).into_iter().for_each(|e| *e = through_pointer(e, variable));
    take_addresses(steps, variable);
}
