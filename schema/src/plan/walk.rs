//! Turns loops, variables and `yield`s into the steps of a walk.

use super::body::{BlockOutput, Enclosing, uses_variable};
use super::inline::{Binding, Inliner, Scope};
use super::{Guard, Guarded, Step};
use crate::{Diagnostic, Expr, ExprKind, Source, Statement, StatementKind as Kind, Views};

impl<'a> Inliner<'a> {
    /// A block inside a walk. Its declarations go to `parts`; only the walk's own block has `limits`.
    pub(super) fn steps(
        &mut self,
        statements: &'a [Statement],
        names: &Scope<'a>,
        place: &Enclosing,
        parts: &mut BlockOutput,
        mut limits: Option<&mut Vec<Guarded<Expr>>>,
    ) -> Vec<Step> {
        let mut names = names.clone();
        let mut steps = Vec::new();
        for statement in statements {
            let own = match (&statement.kind, &mut limits) {
                (Kind::Limit(value), Some(limits)) => {
                    let own = Enclosing { guard: Guard::default(), ..place.clone() };
                    let limit = Guarded {
                        guard: self.guard(statement, &names, &own),
                        item: self.expr(value, &names),
                    };
                    if limit.guard.condition.iter().chain([&limit.item]).any(uses_variable) {
                        self.mistake(&statement.span, "a limit cannot depend on a 'var'");
                    }
                    limits.push(limit);
                    continue;
                }
                _ => self.step(statement, &mut names, place, parts),
            };
            if own.is_empty() {
                continue;
            }
            if statement.optional || statement.views != Views::default() {
                self.mistake(
                    &statement.span,
                    "a prefix goes on a whole walk: put it before a block that holds the walk",
                );
            }
            match &statement.condition {
                None => steps.extend(own),
                Some(condition) => {
                    steps.push(Step::If {
                        condition: self.expr(condition, &names),
                        then: own,
                        otherwise: Vec::new(),
                    });
                }
            }
        }
        steps
    }

    /// One statement without its trailing `if`.
    pub(super) fn step(
        &mut self,
        statement: &'a Statement,
        names: &mut Scope<'a>,
        place: &Enclosing,
        parts: &mut BlockOutput,
    ) -> Vec<Step> {
        let span = &statement.span;
        let looping = Enclosing { in_loop: true, is_top: false, guard: Guard::default() };
        if matches!(statement.kind, Kind::Yield { .. } | Kind::Block { .. }) {
            parts.walk_position.get_or_insert(parts.body.children.len());
            self.check_yield(statement, parts);
        }
        vec![match &statement.kind {
            Kind::Scope(inner) => {
                return self.steps(inner, names, &place.within(statement, None), parts, None);
            }
            Kind::If { condition, then, otherwise } => {
                let condition = self.expr(condition, names);
                let [yes, no] = place.branches(statement, &condition);
                let then = self.steps(then, names, &yes, parts, None);
                let otherwise = self.steps(otherwise, names, &no, parts, None);
                if then.is_empty() && otherwise.is_empty() {
                    return Vec::new();
                }
                Step::If { condition, then, otherwise }
            }
            Kind::While { condition, body } => Step::While {
                condition: self.expr(condition, names),
                body: self.steps(body, names, &looping, parts, None),
            },
            Kind::For { variable, source, body } => {
                let mut inner = names.clone();
                let variable = self.variable(&mut inner, variable, false, span);
                let source = self.source(source, names, &inner);
                Step::For {
                    variable,
                    source,
                    body: self.steps(body, &inner, &looping, parts, None),
                }
            }
            Kind::Var { name, value } => {
                let value = self.expr(value, names);
                Step::Var { name: self.variable(names, name, true, span), value }
            }
            Kind::Assign { name, op, value } => {
                let name = self.assigned(name, names, statement);
                let mut value = self.expr(value, names);
                if let Some(op) = *op {
                    let left =
                        Box::new(Expr { kind: ExprKind::Local(name.clone()), span: span.clone() });
                    value = Expr {
                        kind: ExprKind::Binary { op, left, right: Box::new(value) },
                        span: span.clone(),
                    };
                }
                Step::Assign { name, value }
            }
            Kind::Break => {
                if !place.in_loop {
                    self.mistake(span, "'break' is outside any loop");
                }
                Step::Break
            }
            Kind::Yield { key, value } => Step::Yield {
                key: key.as_ref().map(|key| self.key(key, names)),
                value: self.shown(value, names),
            },
            Kind::Block { address, size, tag } => Step::Block {
                address: self.expr(address, names),
                size: self.expr(size, names),
                tag: tag.as_ref().map(|tag| self.shown(tag, names)),
            },
            Kind::Limit(_) => {
                self.mistake(
                    span,
                    "a limit goes in the outermost block of its walk, beside the 'var's",
                );
                return Vec::new();
            }
            _ => {
                self.declaration(statement, names, place, parts);
                return Vec::new();
            }
        }]
    }

    fn source(&mut self, source: &Source, outer: &Scope<'a>, inner: &Scope<'a>) -> Source {
        match source {
            Source::Range { start, end } => {
                Source::Range { start: self.expr(start, outer), end: self.expr(end, outer) }
            }
            Source::List { head, next, end } => Source::List {
                head: self.expr(head, outer),
                next: self.expr(next, inner),
                end: end.as_ref().map(|end| self.expr(end, outer)),
            },
            Source::Tree { root, left, right, nil } => Source::Tree {
                root: self.expr(root, outer),
                left: self.expr(left, inner),
                right: self.expr(right, inner),
                nil: nil.as_ref().map(|nil| self.expr(nil, outer)),
            },
        }
    }

    fn assigned(&mut self, name: &str, names: &Scope<'a>, statement: &Statement) -> String {
        let message = match names.get(name) {
            Some(Binding::Variable { unique, assignable: true }) => return unique.clone(),
            Some(Binding::Variable { .. }) => {
                format!("'{name}' is a loop variable, which only its loop changes")
            }
            Some(_) => format!("'{name}' is a 'let'; only a 'var' can be assigned to"),
            None => format!("no variable '{name}'"),
        };
        let variables =
            names.iter().filter(|(_, it)| matches!(it, Binding::Variable { assignable: true, .. }));
        let mistake = Diagnostic::error(statement.span.clone(), message)
            .suggesting(name, variables.map(|it| it.0));
        self.report(
            mistake.with_help("only a 'var' can change: the program's memory is never written to"),
        );
        name.to_owned()
    }
}
