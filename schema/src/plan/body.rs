//! Sorts a block's statements. Loops, variables and `yield`s become the steps of walks; every other
//! statement gets a guard and goes into the list for its kind.

use super::allocator::AllocatorParts;
use super::inline::{Binding, Inliner, Scope};
use super::{Body, Check, Child, Guard, Guarded, Step, Walk};
use crate::{BinaryOp, Expr, ExprKind, Statement, StatementKind as Kind, UnaryOp, Views};

/// What a block's statements are added to.
#[derive(Default)]
pub(super) struct BlockOutput {
    pub(super) body: Body,
    /// `Some` in an allocator.
    pub(super) allocator: Option<AllocatorParts>,
    /// The position among the children of the walk that is being built: that of its first `yield`.
    pub(super) walk_position: Option<usize>,
}

/// What the blocks around a statement impose on it.
#[derive(Clone)]
pub(super) struct Enclosing {
    pub(super) guard: Guard,
    /// The statement is directly in a layout, which is the only place for a member function.
    pub(super) is_top: bool,
    pub(super) in_loop: bool,
}

fn belongs_to_walk(statement: &Statement) -> bool {
    matches!(
        statement.kind,
        Kind::Yield { .. }
            | Kind::For { .. }
            | Kind::While { .. }
            | Kind::Var { .. }
            | Kind::Assign { .. }
            | Kind::Break
            | Kind::Block { .. }
    )
}

pub(super) fn uses_variable(expr: &Expr) -> bool {
    expr.any(&|kind| matches!(kind, ExprKind::Local(_)))
}

impl Enclosing {
    /// Adds a statement's prefixes and a further condition.
    pub(super) fn within(&self, statement: &Statement, condition: Option<Expr>) -> Self {
        let Guard { condition: outer, optional, views: Views { only, except }, .. } =
            self.guard.clone();
        let condition = match (outer, condition) {
            (Some(left), Some(right)) => {
                let span = right.span.clone();
                let (left, right) = (Box::new(left), Box::new(right));
                Some(Expr { kind: ExprKind::Binary { op: BinaryOp::And, left, right }, span })
            }
            (outer, inner) => outer.or(inner),
        };
        let own = &statement.views;
        let mut except = [except, own.except.clone()].concat();
        if !own.only.is_empty() {
            except.extend(only.iter().filter(|view| !own.only.contains(view)).cloned());
        }
        let views = Views { only: if only.is_empty() { own.only.clone() } else { only }, except };
        let guard = Guard {
            condition,
            optional: optional || statement.optional,
            views,
            span: statement.span.clone(),
        };
        Self { guard, is_top: false, in_loop: self.in_loop }
    }

    /// What encloses the statements of each branch of an `if`.
    pub(super) fn branches(&self, statement: &Statement, condition: &Expr) -> [Self; 2] {
        let kind = ExprKind::Unary { op: UnaryOp::Not, operand: Box::new(condition.clone()) };
        let negated = Expr { kind, span: condition.span.clone() };
        [condition.clone(), negated].map(|condition| self.within(statement, Some(condition)))
    }
}

impl<'a> Inliner<'a> {
    pub(super) fn body(
        &mut self,
        statements: &'a [Statement],
        names: &Scope<'a>,
        is_top: bool,
    ) -> Body {
        let mut parts = BlockOutput::default();
        self.block(
            statements,
            names,
            &Enclosing { guard: Guard::default(), is_top, in_loop: false },
            &mut parts,
        );
        parts.body
    }

    /// A block that is not inside a walk. With a `var` or a `limit`, all its steps are one walk;
    /// without, each is a walk of its own, and so keeps its random access and its prefixes.
    pub(super) fn block(
        &mut self,
        statements: &'a [Statement],
        names: &Scope<'a>,
        place: &Enclosing,
        parts: &mut BlockOutput,
    ) {
        if statements.iter().any(|it| matches!(it.kind, Kind::Var { .. } | Kind::Limit(_))) {
            let mut limits = Vec::new();
            let steps = self.steps(statements, names, place, parts, Some(&mut limits));
            let position = parts.walk_position.take();
            if let Some(position) = position {
                let item = Child::Walk(Walk { limits, steps });
                parts.body.children.insert(position, Guarded { guard: place.guard.clone(), item });
            } else if let Some(limit) = limits.first() {
                self.mistake(&limit.guard.span, "this block yields nothing to limit");
            }
            return;
        }
        let mut names = names.clone();
        for statement in statements {
            if let Kind::If { condition, then, otherwise } = &statement.kind {
                let [yes, no] = place.branches(statement, &self.expr(condition, &names));
                self.block(then, &names, &yes, parts);
                self.block(otherwise, &names, &no, parts);
            } else if let Kind::Scope(inner) = &statement.kind {
                self.block(inner, &names, &place.within(statement, None), parts);
            } else if belongs_to_walk(statement) {
                let condition = statement.condition.as_ref().map(|it| self.expr(it, &names));
                let place = place.within(statement, condition);
                let steps: Vec<Step> = self.step(statement, &mut names, &place, parts);
                parts.walk_position = None;
                let item = Child::Walk(Walk { limits: Vec::new(), steps });
                parts.body.children.push(Guarded { guard: place.guard, item });
            } else {
                self.declaration(statement, &mut names, place, parts);
            }
        }
    }

    pub(super) fn guard(
        &mut self,
        statement: &Statement,
        names: &Scope<'a>,
        place: &Enclosing,
    ) -> Guard {
        let condition = statement.condition.as_ref().map(|it| self.expr(it, names));
        place.within(statement, condition).guard
    }

    /// Adds a statement that is neither a block nor a part of a walk.
    pub(super) fn declaration(
        &mut self,
        statement: &'a Statement,
        names: &mut Scope<'a>,
        place: &Enclosing,
        parts: &mut BlockOutput,
    ) {
        let span = &statement.span;
        match &statement.kind {
            Kind::Let { name, value } => {
                self.expr(value, names);
                return self.declare(names, name, Binding::Let(value, names.clone()), span);
            }
            Kind::Fn(_) if place.is_top => return,
            Kind::Fn(_) => {
                return self.mistake(span, "a function goes directly in a layout, or outside any");
            }
            _ if place.in_loop => {
                return self.mistake(
                    span,
                    "this cannot be inside a loop; 'yield \"name\" => value;' names an item",
                );
            }
            _ => {}
        }
        let guard = self.guard(statement, names, place);
        if guard.condition.as_ref().is_some_and(uses_variable) {
            return self.mistake(span, "only the steps of a walk can depend on a 'var'");
        }
        if parts.allocator.is_some()
            && !matches!(statement.kind, Kind::Size(_) | Kind::Check { .. })
        {
            return self.allocator_statement(statement, names, guard, parts);
        }
        let before = self.variable_uses;
        self.layout_statement(statement, names, guard, &mut parts.body);
        if self.variable_uses != before && !matches!(statement.kind, Kind::Group { .. }) {
            self.mistake(span, "only the steps of a walk can depend on a 'var'");
        }
    }

    fn layout_statement(
        &mut self,
        statement: &'a Statement,
        names: &Scope<'a>,
        guard: Guard,
        body: &mut Body,
    ) {
        fn add<T>(list: &mut Vec<Guarded<T>>, guard: Guard, item: T) {
            list.push(Guarded { guard, item });
        }
        match &statement.kind {
            Kind::Summary(pieces) => add(&mut body.summaries, guard, self.template(pieces, names)),
            Kind::Text(text) => add(&mut body.texts, guard, self.shown(text, names)),
            Kind::Size(value) => add(&mut body.sizes, guard, self.expr(value, names)),
            Kind::Capacity(value) => add(&mut body.capacities, guard, self.expr(value, names)),
            Kind::Stride(value) => add(&mut body.strides, guard, self.expr(value, names)),
            Kind::Pointer(value) => add(&mut body.pointers, guard, self.expr(value, names)),
            Kind::Owns(value) => add(&mut body.owns, guard, self.expr(value, names)),
            Kind::Ignore(path) => add(&mut body.ignores, guard, path.clone()),
            Kind::Check { holds, message } => {
                add(
                    &mut body.checks,
                    guard,
                    Check { holds: self.expr(holds, names), message: message.clone() },
                );
            }
            Kind::Field { name, value } => {
                add(
                    &mut body.children,
                    guard,
                    Child::Field { name: name.clone(), value: self.shown(value, names) },
                );
            }
            Kind::Expand(value) => {
                add(&mut body.children, guard, Child::Expand(self.shown(value, names)))
            }
            Kind::Group { name, body: inner } => {
                let inner = self.body(inner, &names.without_variables(), false);
                add(&mut body.children, guard, Child::Group { name: name.clone(), body: inner });
            }
            _ => self.mistake(&statement.span, "this belongs in an allocator, not in a layout"),
        }
    }
}
