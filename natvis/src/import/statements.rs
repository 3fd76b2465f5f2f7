//! Building and visiting the statements of a layout.

use crate::build::{bare_name, each_node};
use crate::parts::{in_item, in_shown, in_source, in_template};
use rookscope_schema::{Expr, Span, Statement, StatementKind, Views};

pub(super) fn statement(kind: StatementKind, span: &Span) -> Statement {
    let (comments, views, span) = (Vec::new(), Views::default(), span.clone());
    Statement { comments, optional: false, views, kind, condition: None, span }
}

/// The statements as one, so that it can take a prefix.
pub(super) fn as_one(mut body: Vec<Statement>, span: &Span) -> Statement {
    let is_declaration =
        |s: &Statement| matches!(s.kind, StatementKind::Let { .. } | StatementKind::Var { .. });
    match &body[..] {
        [only] if !is_declaration(only) => body.remove(0),
        _ => statement(StatementKind::Scope(body), span),
    }
}

/// Makes a statement depend on a condition, by a trailing `if` where it can have one.
pub(super) fn only_if(mut inner: Statement, condition: Option<Expr>) -> Statement {
    let Some(condition) = condition else { return inner };
    if blocks(&mut inner.kind).is_empty() && inner.condition.is_none() {
        return Statement { condition: Some(condition), ..inner };
    }
    let span = inner.span.clone();
    let then = match inner.kind {
        StatementKind::Scope(body) => body,
        _ => vec![inner],
    };
    statement(StatementKind::If { condition, then, otherwise: Vec::new() }, &span)
}

/// `if … else if … else`, up to the first case that has no condition.
pub(super) fn first_of(cases: Vec<(Option<Expr>, Vec<Statement>)>, span: &Span) -> Vec<Statement> {
    cases.into_iter().rev().fold(Vec::new(), |otherwise, (condition, then)| match condition {
        Some(condition) => vec![statement(StatementKind::If { condition, then, otherwise }, span)],
        None => then,
    })
}

/// Removes the braces around a body's only walk. They are needed only to keep its `limit` and its
/// variables apart from another walk's.
pub(super) fn unwrap_only_walk(body: &mut Vec<Statement>) {
    let Some((last, others)) = body.split_last_mut() else { return };
    let mut has_rival = false;
    each_statement(others, &mut |other| {
        has_rival |= matches!(other.kind, StatementKind::Yield { .. } | StatementKind::Var { .. });
    });
    if let StatementKind::Scope(inner) = &mut last.kind
        && !(has_rival || last.optional || inner.is_empty())
        && last.views == Views::default()
    {
        inner[0].comments.splice(..0, last.comments.drain(..));
        let inner = std::mem::take(inner);
        body.pop();
        body.extend(inner);
    }
}

/// A name for a new variable that hides nothing in these expressions.
pub(super) fn unused_name<'a>(
    stem: &str,
    expressions: impl IntoIterator<Item = &'a Expr>,
) -> String {
    let mut used = Vec::new();
    for e in expressions {
        each_node(e, &mut |e| used.extend(bare_name(e)));
    }
    let mut name = stem.to_owned();
    while used.contains(&name.as_str()) {
        name.push('_');
    }
    name
}

pub(super) fn blocks(kind: &mut StatementKind) -> Vec<&mut Vec<Statement>> {
    use StatementKind::*;
    match kind {
        Group { body, .. } | For { body, .. } | While { body, .. } | Scope(body) => vec![body],
        If { then, otherwise, .. } => vec![then, otherwise],
        _ => Vec::new(),
    }
}

/// Calls `visit` for each statement, at any depth.
pub(super) fn each_statement(body: &mut [Statement], visit: &mut impl FnMut(&mut Statement)) {
    for statement in body {
        visit(statement);
        blocks(&mut statement.kind).into_iter().for_each(|block| each_statement(block, visit));
    }
}

/// The expressions of one statement, of the kinds that the importer makes.
pub(super) fn expressions(statement: &mut Statement) -> Vec<&mut Expr> {
    use StatementKind::*;
    let mut found = match &mut statement.kind {
        Let { value, .. }
        | Var { value, .. }
        | Assign { value, .. }
        | Limit(value)
        | Pointer(value) => vec![value],
        While { condition, .. } | If { condition, .. } => vec![condition],
        Fn(function) => vec![&mut function.body],
        Summary(template) => in_template(template),
        Text(value) | Expand(value) | Field { value, .. } => in_shown(value),
        Yield { key, value } => in_item(key, value),
        For { source, .. } => in_source(source),
        _ => Vec::new(),
    };
    found.extend(&mut statement.condition);
    found
}
