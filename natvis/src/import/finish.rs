//! The last stage of an import, which needs to know all the entries: it tells casts from calls,
//! orders the layouts as Visual Studio would try them, and leaves out what does not pass the checks.

use super::statements::{blocks, each_statement, expressions};
use super::stl::StlFunctions;
use super::{ImportError, Importer};
use crate::build::cast;
use rookscope_schema::{
    Expr, ExprKind, File, Layout, Schema, Span, Statement, StatementKind, TypeName, plan,
};
use std::collections::BTreeSet;

impl Importer<'_> {
    pub(super) fn finish(&mut self, file: &mut File) {
        let methods: BTreeSet<_> = file.layouts.iter().flat_map(own_functions).collect();
        let mut portable = StlFunctions::default();
        for function in &mut file.functions {
            portable.rewrite(&mut function.body, &function.parameters);
        }
        for layout in &mut file.layouts {
            let is_known = |name: &str| methods.contains(name) || self.is_global_function(name);
            // An entry for a `std::` class describes Microsoft's library alone, so its paths stay.
            let is_portable = !layout.patterns[0].name.to_string().starts_with("std::");
            let variables = variables(&mut layout.body);
            each_statement(&mut layout.body, &mut |statement| {
                for e in expressions(statement) {
                    find_casts(e, &is_known);
                    if is_portable {
                        portable.rewrite(e, &variables);
                    }
                }
            });
        }
        file.functions.splice(..0, portable.functions());
        put_views_first(&mut file.layouts);
        self.drop_what_fails(file);
    }

    /// For each error that checking finds, removes the optional element or else the entry that has it.
    fn drop_what_fails(&mut self, file: &mut File) {
        while let Err(errors) = plan::lower(&Schema::new(vec![file.clone()])) {
            let mut dropped_any = false;
            for error in errors.iter().filter(|error| error.is_error) {
                if let Some(what) = drop_at(file, &error.span) {
                    let failure =
                        ImportError { span: error.span.clone(), reason: error.message.clone() };
                    self.leave_out(&what, failure);
                    dropped_any = true;
                }
            }
            if !dropped_any {
                return;
            }
        }
    }
}

fn own_functions(layout: &Layout) -> impl Iterator<Item = String> {
    layout.body.iter().filter_map(|statement| match &statement.kind {
        StatementKind::Fn(function) => Some(function.name.clone()),
        _ => None,
    })
}

fn variables(body: &mut [Statement]) -> Vec<String> {
    let mut names = Vec::new();
    each_statement(body, &mut |statement| match &statement.kind {
        StatementKind::Var { name, .. } => names.push(name.clone()),
        StatementKind::Fn(function) => names.extend(function.parameters.iter().cloned()),
        _ => {}
    });
    names
}

/// `Kind(x)` is a cast, if no intrinsic has that name.
fn find_casts(e: &mut Expr, is_known: &impl Fn(&str) -> bool) {
    e.parts_mut().0.into_iter().for_each(|part| find_casts(part, is_known));
    if let ExprKind::Call { name, arguments } = &e.kind
        && let [operand] = &arguments[..]
        && !is_known(name)
        && looks_like_type(name)
    {
        *e = cast(TypeName::plain(name), operand.clone());
    }
}

fn looks_like_type(name: &str) -> bool {
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
    let endings = ["_t", "_type", "int", "intptr", "char", "short", "long", "byte", "real"];
    name.starts_with(char::is_uppercase) || endings.iter().any(|ending| stem.ends_with(ending))
}

/// In Visual Studio an entry for a view beats one for all views, whatever their priorities.
fn put_views_first(layouts: &mut [Layout]) {
    for index in 0..layouts.len() {
        if layouts[index].views.only.is_empty() {
            continue;
        }
        let mut patterns = layouts[index].patterns.clone();
        let mut first = index;
        for (at, rival) in layouts.iter().enumerate().filter(|(_, l)| l.views.only.is_empty()) {
            for pattern in &mut patterns {
                for same in rival.patterns.iter().filter(|other| other.name == pattern.name) {
                    pattern.priority = pattern.priority.max(same.priority);
                    first = first.min(at);
                }
            }
        }
        layouts[index].patterns = patterns;
        layouts[first..=index].rotate_right(1);
    }
}

fn holds(outer: &Span, inner: &Span) -> bool {
    outer.range().contains(&inner.range().start)
}

/// Removes the optional statement, the layout or the function that holds this place, and names it.
fn drop_at(file: &mut File, place: &Span) -> Option<String> {
    for index in 0..file.layouts.len() {
        let layout = &mut file.layouts[index];
        if drop_optional(&mut layout.body, place) {
            return Some("this optional element".into());
        }
        let patterns = layout.patterns.iter().map(|pattern| &pattern.span);
        if patterns.chain(layout.body.iter().map(|s| &s.span)).any(|span| holds(span, place)) {
            return Some(format!(
                "the entry for `{}`",
                file.layouts.remove(index).patterns[0].name
            ));
        }
    }
    let index = file.functions.iter().position(|function| holds(&function.span, place))?;
    Some(format!("`{}`", file.functions.remove(index).name))
}

fn drop_optional(body: &mut Vec<Statement>, place: &Span) -> bool {
    let Some(index) = body.iter().position(|statement| holds(&statement.span, place)) else {
        return false;
    };
    let statement = &mut body[index];
    if blocks(&mut statement.kind).into_iter().any(|block| drop_optional(block, place)) {
        return true;
    }
    let optional = statement.optional;
    if optional {
        body.remove(index);
    }
    optional
}
