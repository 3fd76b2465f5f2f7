//! Visiting and rewriting the expressions of a plan.

use crate::build::rewrite;
use crate::parts::{in_item, in_shown, in_source, in_template};
use rookscope_schema::plan::{Body, Child, Guard, Step};
use rookscope_schema::{Expr, ExprKind};

pub(super) fn is_local(kind: &ExprKind, variable: &str) -> bool {
    matches!(kind, ExprKind::Local(name) if name == variable)
}

pub(super) fn uses(e: &Expr, variable: &str) -> bool {
    e.any(&|kind| is_local(kind, variable))
}

pub(super) fn substitute(e: &Expr, variable: &str, value: &Expr) -> Expr {
    rewrite(e, &mut |e| is_local(&e.kind, variable).then(|| value.clone()))
}

/// Every expression of the steps, at any depth.
pub(super) fn in_steps(steps: &mut [Step]) -> Vec<&mut Expr> {
    let mut found = Vec::new();
    for step in steps {
        match step {
            Step::Var { value, .. } | Step::Assign { value, .. } => found.push(value),
            Step::If { condition, then, otherwise } => {
                found.push(condition);
                found.extend(in_steps(then).into_iter().chain(in_steps(otherwise)));
            }
            Step::While { condition, body } => {
                found.push(condition);
                found.extend(in_steps(body));
            }
            Step::For { source, body, .. } => {
                found.extend(in_source(source));
                found.extend(in_steps(body));
            }
            Step::Yield { key, value } => found.extend(in_item(key, value)),
            Step::Break | Step::Block { .. } => {}
        }
    }
    found
}

/// Every expression of a body that reaches the Natvis.
pub(super) fn in_body(body: &mut Body) -> Vec<&mut Expr> {
    fn with<'a>(
        guard: &'a mut Guard,
        own: Vec<&'a mut Expr>,
    ) -> impl Iterator<Item = &'a mut Expr> {
        own.into_iter().chain(&mut guard.condition)
    }
    let mut found = Vec::new();
    for check in &mut body.checks {
        found.extend(with(&mut check.guard, vec![&mut check.item.holds]));
    }
    for summary in &mut body.summaries {
        found.extend(with(&mut summary.guard, in_template(&mut summary.item)));
    }
    for text in &mut body.texts {
        found.extend(with(&mut text.guard, in_shown(&mut text.item)));
    }
    for count in body.sizes.iter_mut().chain(&mut body.capacities).chain(&mut body.pointers) {
        found.extend(with(&mut count.guard, vec![&mut count.item]));
    }
    for child in &mut body.children {
        let own = match &mut child.item {
            Child::Field { value, .. } | Child::Expand(value) => in_shown(value),
            Child::Group { body, .. } => in_body(body),
            Child::Walk(walk) => {
                let limits = walk.limits.iter_mut();
                let limits = limits.flat_map(|limit| with(&mut limit.guard, vec![&mut limit.item]));
                limits.chain(in_steps(&mut walk.steps)).collect()
            }
        };
        found.extend(with(&mut child.guard, own));
    }
    found
}

/// The steps and all those nested in them.
pub(super) fn flatten(steps: &[Step]) -> Vec<&Step> {
    let mut found = Vec::new();
    for step in steps {
        found.push(step);
        match step {
            Step::If { then, otherwise, .. } => {
                found.extend(flatten(then).into_iter().chain(flatten(otherwise)));
            }
            Step::While { body, .. } | Step::For { body, .. } => found.extend(flatten(body)),
            _ => {}
        }
    }
    found
}
