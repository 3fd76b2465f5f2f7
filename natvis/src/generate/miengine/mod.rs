//! Writes the entry that VS Code uses on Linux and macOS.
//!
//! Its engine, MIEngine, passes each expression to GDB or LLDB as text, and knows only a subset of
//! Natvis. It ignores views and priorities and takes the first entry that matches. So an entry that
//! comes first, in a view that nobody asks for, is used by MIEngine and never by Visual Studio.
//!
//! MIEngine does not try another entry when an expression fails; it shows the error. But it takes a
//! condition that fails for false. So the alternatives of an `either` are merged into one entry,
//! each with a condition that fails unless the alternative binds.

mod children;
mod summary;

use super::Translated;
use super::entry::{Dialect, EntryWriter};
use super::names::EntryName;
use super::xml::Element;
use crate::build::{bare_name, binary, cast, constant, each_node, expr, name, number, unary};
use rookscope_schema::plan::{Body, Guard, LayoutPlan, Plan};
use rookscope_schema::{
    BinaryOp, Expr, ExprKind, Format, Pattern, Shown, Style, TypeName, UnaryOp,
};

/// The view of the entries for MIEngine.
pub(crate) const VIEW: &str = "MIEngine";

/// An element whose `Condition` has not been written yet.
#[derive(Clone, PartialEq)]
struct Part {
    element: Element,
    when: Vec<Expr>,
    /// The expressions that have to bind for the element to show no error.
    reads: Vec<Expr>,
    optional: bool,
}

impl Part {
    fn new(element: Element, reads: impl IntoIterator<Item = Expr>) -> Self {
        Self { element, when: Vec::new(), reads: reads.into_iter().collect(), optional: false }
    }

    /// A child that says what MIEngine cannot show. The words are in its name, because GDB would
    /// have to allocate memory in the program for a string.
    fn note(what: &str) -> Self {
        let label = format!("[{what}: load the GDB or LLDB script]");
        Self::new(Element::leaf("Item", false).with("Name", label), [])
    }

    fn when(mut self, terms: impl IntoIterator<Item = Expr>) -> Self {
        self.when.extend(terms);
        self
    }

    fn finish(self) -> Element {
        let mut terms = Vec::new();
        if self.optional {
            let members = self.reads.iter().chain(&self.when).flat_map(member_names);
            // MIEngine puts a member's path in parentheses, and leaves any other name to GDB, which
            // may find a local or a global. This cast parses only with those parentheses.
            let members = members.map(|member| name(format!("(static_cast<void> {member}, 1)")));
            let values = self.reads.iter().filter(|e| constant(e).is_none());
            let values = values.filter(|e| bare_name(e).is_none_or(may_be_global));
            let values = values.map(|e| expr(ExprKind::SizeOfValue(Box::new(e.clone()))));
            terms.extend(members.chain(values));
        }
        self.element.when(terms.into_iter().chain(self.when))
    }
}

/// Whether a name is written like `g_count`, `kLimit` or `LIMIT`.
fn may_be_global(name: &str) -> bool {
    let is_constant =
        name.strip_prefix('k').is_some_and(|rest| rest.starts_with(char::is_uppercase));
    name.starts_with("g_") || is_constant || !name.contains(char::is_lowercase)
}

/// The plain names in `e` that are presumably members.
fn member_names(e: &Expr) -> Vec<&str> {
    let mut names = Vec::new();
    each_node(e, &mut |e| names.extend(bare_name(e)));
    let is_identifier = |name: &str| name.chars().all(|c| c.is_alphanumeric() || c == '_');
    names.retain(|name| is_identifier(name) && *name != "nullptr" && !may_be_global(name));
    names
}

/// The contents of the entry for one pattern of a layout.
pub(super) fn contents(
    plan: &Plan,
    layout: &LayoutPlan,
    entry_name: &EntryName,
    pattern: &Pattern,
) -> Vec<Element> {
    // An entry that shows nothing leaves the value raw. One with no elements crashes MIEngine.
    let raw = || vec![Element::new("DisplayString").with("Condition", false)];
    if !layout.views.admit(None) {
        return raw();
    }
    let mut writer = EntryWriter::new(plan, entry_name, pattern.span.clone());
    writer.dialect = Dialect::MiEngine;
    let write = |writer: &mut EntryWriter| writer.miengine_parts(&layout.body);
    let versions = writer.each_combination(write).or_else(|_| {
        writer.replace_unsupported_fields = true;
        writer.each_combination(write)
    });
    let Ok(versions) = versions else {
        return vec![Element::new("Expand").holding([Part::note("no layout").finish()])];
    };
    let (summaries, children): (Vec<_>, Vec<_>) =
        versions.into_iter().map(|(_, parts)| parts).unzip();
    let keeps_raw_members = layout.body.children.is_empty() && layout.body.texts.is_empty();
    let expand = (!keeps_raw_members).then(|| Element::new("Expand").holding(merge(&children)));
    let elements: Vec<_> = merge(&summaries).into_iter().chain(expand).collect();
    if elements.is_empty() { raw() } else { elements }
}

/// The parts of all versions as one list that keeps the order of each. A part that some version
/// lacks is shown only if it binds.
fn merge(versions: &[Vec<Part>]) -> Vec<Element> {
    let mut merged: Vec<&Part> = Vec::new();
    for version in versions {
        let mut before = merged.len();
        for part in version.iter().rev() {
            match merged.iter().position(|known| *known == part) {
                Some(position) => before = position,
                None => merged.insert(before, part),
            }
        }
    }
    let finish = |part: &Part| {
        let optional = part.optional || versions.iter().any(|version| !version.contains(part));
        Part { optional, ..part.clone() }.finish()
    };
    merged.into_iter().map(finish).collect()
}

impl EntryWriter<'_> {
    /// The `DisplayString`s and the children, for the current choices.
    fn miengine_parts(&mut self, body: &Body) -> Translated<(Vec<Part>, Vec<Part>)> {
        // An optional check that does not bind must not hide the children, so they ignore it.
        let mut required = body.clone();
        required.checks.retain(|check| !check.guard.optional);
        let shared = self.shared_terms(&required)?;
        Ok((self.miengine_summaries(body, &shared)?, self.miengine_children(body, &shared)?))
    }

    /// The parts of one statement with its condition, or none if it is only for some view.
    fn miengine_statement(
        &mut self,
        guard: &Guard,
        write: impl FnOnce(&mut Self) -> Translated<Vec<Part>>,
    ) -> Translated<Vec<Part>> {
        if !guard.views.admit(None) {
            return Ok(Vec::new());
        }
        let condition = self.translate_optional(guard.condition.as_ref())?;
        let guarded = |mut part: Part| {
            part.when.splice(..0, condition.clone());
            Part { optional: guard.optional, ..part }
        };
        Ok(write(self)?.into_iter().map(guarded).collect())
    }
}

/// The value with only its style. MIEngine drops a length, and passes on any specifier that it does
/// not know as a part of the expression.
fn with_style_only(shown: &Shown) -> Shown {
    let style = shown.format.style;
    let bare = shown.format.bare && style.is_some();
    Shown { value: shown.value.clone(), format: Format { style, bare, ..Format::default() } }
}

/// For a string with a length, the condition that a NUL follows it. Only then is it shown exactly.
fn is_terminated(shown: &Shown) -> Option<Expr> {
    let unit = match shown.format.style? {
        Style::Ansi | Style::Utf8 => "char*",
        Style::Utf16 => "unsigned short*",
        Style::Utf32 => "unsigned int*",
        _ => return None,
    };
    let object = Box::new(cast(TypeName::plain(unit), shown.value.clone()));
    let after = expr(ExprKind::Index { object, index: shown.format.length.clone()? });
    Some(binary(after, BinaryOp::Equal, number(0)))
}

/// For a value in UTF-16: the same in UTF-32, and the condition to use that. On Linux and macOS a
/// `wchar_t` has 32 bits, and a layout means the wide string.
fn as_utf32(shown: &Shown) -> Option<(Shown, Expr)> {
    let character = Box::new(unary(UnaryOp::Dereference, shown.value.clone()));
    let format = Format { style: Some(Style::Utf32), ..shown.format.clone() };
    let wide = Shown { value: shown.value.clone(), format };
    (shown.format.style == Some(Style::Utf16))
        .then(|| (wide, binary(expr(ExprKind::SizeOfValue(character)), BinaryOp::Equal, number(4))))
}

/// Whether this shows the object itself in another form. MIEngine would ignore the form and apply
/// the same entry again, without end.
fn is_own_object(shown: &Shown) -> bool {
    match &shown.value.kind {
        ExprKind::Unary { operand, .. } => operand.kind == ExprKind::This,
        kind => *kind == ExprKind::This,
    }
}
