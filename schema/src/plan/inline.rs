//! Resolves `let`s, parameters and variables in expressions.

use super::lower::Functions;
use crate::{
    Diagnostic, Expr, ExprKind, Function, Key, Pattern, Piece, Shown, Span, Template, TypeName,
    pattern,
};
use std::collections::HashSet;
use std::rc::Rc;

/// The most nodes of one layout, and of a whole schema, once functions are inlined.
const MAX_NODES: usize = 200_000;
const MAX_SCHEMA_NODES: usize = 5_000_000;
const MAX_DEPTH: usize = 160;
/// The most names in scope at once; look-up is linear in them.
pub(super) const MAX_NAMES: usize = 1000;

#[derive(Clone)]
pub(super) enum Binding<'a> {
    /// An expression as written, with the names that it sees.
    Let(&'a Expr, Scope<'a>),
    /// An argument that is already inlined.
    Argument(Rc<Expr>),
    Variable {
        unique: String,
        assignable: bool,
    },
}

/// The names in scope, innermost first, and their number.
#[derive(Clone, Default)]
pub(super) struct Scope<'a>(Option<Rc<(&'a str, Binding<'a>, Scope<'a>)>>, usize);

impl<'a> Scope<'a> {
    /// Past [`MAX_NAMES`] it adds nothing, and [`Inliner::declare`] reports that.
    pub(super) fn with(&self, name: &'a str, meaning: Binding<'a>) -> Self {
        match self.1 < MAX_NAMES {
            true => Self(Some(Rc::new((name, meaning, self.clone()))), self.1 + 1),
            false => self.clone(),
        }
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&'a str, &Binding<'a>)> {
        std::iter::successors(self.0.as_deref(), |entry| entry.2.0.as_deref())
            .map(|it| (it.0, &it.1))
    }

    pub(super) fn without_variables(&self) -> Self {
        let kept: Vec<_> = self.iter().filter(|(_, it)| matches!(it, Binding::Let(..))).collect();
        kept.into_iter()
            .rev()
            .fold(Self::default(), |names, (name, it)| names.with(name, it.clone()))
    }

    pub(super) fn get(&self, wanted: &str) -> Option<&Binding<'a>> {
        self.iter().find(|(name, _)| *name == wanted).map(|(_, meaning)| meaning)
    }
}

#[derive(Clone)]
pub(super) struct Definition<'a> {
    pub(super) function: &'a Function,
    pub(super) file: usize,
    pub(super) optional: bool,
    pub(super) names: Scope<'a>,
}

pub(super) struct Inliner<'a> {
    pub(super) functions: &'a Functions<'a>,
    pub(super) mistakes: Vec<Diagnostic>,
    pub(super) file: usize,
    /// The current layout's member functions.
    pub(super) members: Vec<Definition<'a>>,
    /// `None` in a free function that is checked alone, where any capture may be meant.
    patterns: Option<&'a [Pattern]>,
    variables: HashSet<String>,
    pub(super) variable_uses: usize,
    /// The functions that are being written out, to catch recursion.
    pub(super) calling: Vec<&'a Function>,
    nodes: usize,
    earlier_nodes: usize,
    depth: usize,
}

impl<'a> Inliner<'a> {
    pub(super) fn new(functions: &'a Functions<'a>) -> Self {
        Self {
            functions,
            mistakes: Vec::new(),
            file: 0,
            members: Vec::new(),
            patterns: None,
            variables: HashSet::new(),
            variable_uses: 0,
            calling: Vec::new(),
            nodes: 0,
            earlier_nodes: 0,
            depth: 0,
        }
    }

    pub(super) fn begin(&mut self, file: usize, patterns: Option<&'a [Pattern]>) {
        (self.file, self.patterns) = (file, patterns);
        self.earlier_nodes += std::mem::take(&mut self.nodes);
        self.members.clear();
        self.variables.clear();
    }

    pub(super) fn mistake(&mut self, span: &Span, message: impl Into<String>) {
        self.report(Diagnostic::error(span.clone(), message));
    }

    pub(super) fn report(&mut self, mistake: Diagnostic) {
        let repeats = |other: &Diagnostic| {
            other.message == mistake.message && other.span.position() == mistake.span.position()
        };
        if self.mistakes.len() < 500 && !self.mistakes.iter().any(repeats) {
            self.mistakes.push(mistake);
        }
    }

    pub(super) fn declare(
        &mut self,
        names: &mut Scope<'a>,
        name: &'a str,
        meaning: Binding<'a>,
        span: &Span,
    ) {
        if names.1 >= MAX_NAMES {
            self.mistake(span, format!("more than {MAX_NAMES} names are in scope"));
        }
        *names = names.with(name, meaning);
    }

    /// Declares a variable and returns its name in the plan.
    pub(super) fn variable(
        &mut self,
        names: &mut Scope<'a>,
        name: &'a str,
        assignable: bool,
        span: &Span,
    ) -> String {
        let mut unique = name.to_owned();
        while !self.variables.insert(unique.clone()) {
            unique = format!("{unique}{}", self.variables.len());
        }
        self.declare_local(names, name, unique.clone(), assignable, span);
        unique
    }

    pub(super) fn declare_local(
        &mut self,
        names: &mut Scope<'a>,
        name: &'a str,
        unique: String,
        assignable: bool,
        span: &Span,
    ) {
        self.declare(names, name, Binding::Variable { unique, assignable }, span);
    }

    /// Checks a function by itself, so that its mistakes are found even if nothing calls it.
    pub(super) fn check_unused(&mut self, definition: Definition<'a>) {
        let Function { parameters, span, .. } = definition.function;
        let arguments = (0..parameters.len())
            .map(|index| Expr { kind: ExprKind::Parameter(index), span: span.clone() });
        self.expand(&definition, &arguments.map(Rc::new).collect::<Vec<_>>(), span);
    }

    pub(super) fn shown(&mut self, shown: &Shown, names: &Scope<'a>) -> Shown {
        let mut format = shown.format.clone();
        format.length = format.length.map(|length| Box::new(self.expr(&length, names)));
        Shown { value: self.expr(&shown.value, names), format }
    }

    pub(super) fn template(&mut self, pieces: &[Piece], names: &Scope<'a>) -> Template {
        let piece = |piece: &Piece| match piece {
            Piece::Value(value) => Piece::Value(self.shown(value, names)),
            Piece::Text(_) => piece.clone(),
        };
        pieces.iter().map(piece).collect()
    }

    pub(super) fn key(&mut self, key: &Key, names: &Scope<'a>) -> Key {
        match key {
            Key::Value(value) => Key::Value(self.shown(value, names)),
            Key::Label(label) => Key::Label(self.template(label, names)),
        }
    }

    pub(super) fn expr(&mut self, expr: &Expr, names: &Scope<'a>) -> Expr {
        let mut copy = expr.clone();
        self.resolve(&mut copy, names);
        copy
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.nodes > MAX_NODES || self.earlier_nodes + self.nodes > MAX_SCHEMA_NODES
    }

    fn resolve(&mut self, expr: &mut Expr, names: &Scope<'a>) {
        let was_too_large = self.is_too_large();
        self.nodes += 1;
        if self.is_too_large() || self.depth >= MAX_DEPTH {
            if !was_too_large {
                self.mistake(
                    &expr.span,
                    "this grows too large once its functions and 'let's are written out",
                );
                self.nodes = self.nodes.max(MAX_NODES + 1);
            }
            expr.kind = ExprKind::Null;
            return;
        }
        self.depth += 1;
        self.resolve_node(expr, names);
        self.depth -= 1;
    }

    fn resolve_node(&mut self, expr: &mut Expr, names: &Scope<'a>) {
        if let ExprKind::Ambiguous { name, as_value, .. } = &mut expr.kind
            && name.as_plain().is_some_and(|name| names.get(name).is_some())
        {
            expr.kind = std::mem::replace(&mut as_value.kind, ExprKind::Null);
            return self.resolve_node(expr, names);
        }
        let span = expr.span.clone();
        let (operands, type_name) = expr.parts_mut();
        operands.into_iter().for_each(|operand| self.resolve(operand, names));
        if let Some(type_name) = type_name {
            self.resolve_type(type_name, names, &span);
        }
        match &mut expr.kind {
            ExprKind::Capture(name) => self.check_capture(name, &span),
            ExprKind::Name { scope: None, name } => match names.get(name) {
                Some(Binding::Let(value, seen)) => *expr = self.expr(value, seen),
                // Resolved again only so that each copy counts against the limits.
                Some(Binding::Argument(value)) => *expr = self.expr(value, &Scope::default()),
                Some(Binding::Variable { unique, .. }) => {
                    self.variable_uses += 1;
                    expr.kind = ExprKind::Local(unique.clone());
                }
                None => {}
            },
            ExprKind::Call { name, arguments } => {
                *expr = self.call(name, std::mem::take(arguments), &span)
            }
            _ => {}
        }
    }

    pub(super) fn resolve_type(&mut self, name: &mut TypeName, names: &Scope<'a>, span: &Span) {
        self.nodes += 1;
        match name {
            TypeName::Capture(name) => self.check_capture(name, span),
            TypeName::Decltype(value) => self.resolve(value, names),
            TypeName::Wildcard => {
                self.mistake(span, "'*' matches types only in a pattern; capture it as '$T'")
            }
            _ => name.parts_mut().into_iter().for_each(|part| self.resolve_type(part, names, span)),
        }
    }

    fn check_capture(&mut self, name: &str, span: &Span) {
        fn collect(pattern: &TypeName, found: &mut Vec<String>) {
            if let TypeName::Capture(name) = pattern {
                found.push(format!("${name}"));
            }
            pattern.parts().into_iter().for_each(|part| collect(part, found));
        }
        let Some(patterns) = self.patterns else { return };
        let written = format!("${name}");
        if patterns.is_empty() {
            return self.mistake(span, format!("no pattern captures '{written}'"));
        }
        for Pattern { name: pattern, .. } in patterns {
            let mut captures = Vec::new();
            collect(pattern, &mut captures);
            // `$T2` may be one of "all the rest", which only binding can tell.
            if !captures.contains(&written) && pattern::position(name).is_none() {
                let message = format!("'{pattern}' does not capture '{written}'");
                let only = captures.first().filter(|_| captures.len() == 1).cloned();
                let mistake =
                    Diagnostic::error(span.clone(), message).suggesting(&written, captures);
                self.report(match only {
                    Some(only) if !mistake.message.contains('?') => {
                        mistake.with_help(format!("it captures '{only}'"))
                    }
                    _ => mistake,
                });
            }
        }
    }
}
