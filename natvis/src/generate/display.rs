//! One-line forms: `DisplayString` and `StringView`.

use super::Outcome;
use super::body::Facts;
use super::entry::Entry;
use super::logic::{not, not_negative};
use super::spell::string_literal;
use super::xml::Element;
use crate::build::{binary, expr, number, unary};
use crate::specifiers;
use rookscope_schema::plan::{Body, Child, Guard};
use rookscope_schema::{BinaryOp, Expr, ExprKind, Piece, Shown, Style, UnaryOp};

/// `value,specifiers`
pub(super) fn shown(shown: &Shown) -> String {
    match specifiers::write(&shown.format) {
        specifiers if specifiers.is_empty() => shown.value.to_string(),
        specifiers => format!("{},{specifiers}", shown.value),
    }
}

/// Text in the syntax of a `DisplayString`.
pub(super) fn template(pieces: &[Piece]) -> String {
    let piece = |piece: &Piece| match piece {
        Piece::Text(text) => literal(text),
        Piece::Value(value) => format!("{{{}}}", shown(value)),
    };
    pieces.iter().map(piece).collect()
}

/// A child's value that is only a message.
pub(super) fn failure(kind: &str, message: &str) -> String {
    format!("{},sb", string_literal(&format!("<{kind}: {message}>")))
}

fn literal(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn line(text: impl std::fmt::Display) -> Element {
    Element::leaf("DisplayString", text)
}

pub(super) fn always(guard: &Guard) -> bool {
    guard.condition.is_none() && !guard.optional && guard.views == Default::default()
}

impl Entry<'_> {
    /// The `DisplayString`s, in the order in which they are tried.
    pub(super) fn display_strings(&mut self, body: &Body, facts: &Facts) -> Outcome<Vec<Element>> {
        let mut lines = Vec::new();
        for (holds, message) in &facts.checks {
            lines.push(line(format!("<corrupt: {}>", literal(message))).when([not(holds.clone())]));
        }
        for summary in &body.summaries {
            lines.extend(self.guarded(&summary.guard, &[], |entry, when| {
                Ok(vec![line(template(&entry.spell_template(&summary.item)?)).when(when)])
            })?);
            if always(&summary.guard) {
                return Ok(lines);
            }
        }
        for text in &body.texts {
            lines.extend(self.guarded(&text.guard, &[], |entry, when| {
                let text = entry.spell_shown(&text.item)?;
                let negative = text.format.length.as_deref().and_then(not_negative).map(|holds| {
                    line("<corrupt: negative length>")
                        .when(when.iter().cloned().chain([not(holds)]))
                });
                let forms = text_forms(&text, &when, |form| line(format!("{{{form}}}")));
                Ok(negative.into_iter().chain(forms).collect())
            })?);
            if always(&text.guard) {
                return Ok(lines);
            }
        }
        if let Some(size) = facts.size.as_ref().or(facts.count.as_ref()) {
            let text = format!("size={{{}}}", size.value);
            if let Some(capacity) = &facts.capacity {
                let when = size.when.iter().chain(&capacity.when).cloned();
                lines.push(line(format!("{text} capacity={{{}}}", capacity.value)).when(when));
            }
            if facts.capacity.as_ref().is_none_or(|capacity| capacity.when.is_some()) {
                lines.push(line(text).when(size.when.clone()));
            }
            if size.when.is_none() {
                return Ok(lines);
            }
        }
        lines.extend(self.lines_from_children(body)?);
        Ok(lines)
    }

    /// With no line at all, the debugger lists the first children, which suits all other cases.
    fn lines_from_children(&mut self, body: &Body) -> Outcome<Vec<Element>> {
        let mut lines = Vec::new();
        let mut fields = Vec::new();
        for child in &body.children {
            match &child.item {
                Child::Expand(value) => {
                    lines.extend(self.guarded(&child.guard, &[], |entry, when| {
                        Ok(vec![
                            line(format!("{{{}}}", shown(&entry.spell_shown(value)?))).when(when),
                        ])
                    })?)
                }
                Child::Field { name, value } if always(&child.guard) && !self.spare_fields => {
                    let value = shown(&self.spell_shown(value)?);
                    fields.push(format!("{} = {{{value}}}", literal(name)));
                }
                _ => {}
            }
        }
        if !fields.is_empty() && fields.len() == body.children.len() {
            lines.push(line(format!("{{{{{}}}}}", fields.join(", "))));
        }
        Ok(lines)
    }

    pub(super) fn string_views(&mut self, body: &Body, facts: &Facts) -> Outcome<Vec<Element>> {
        let mut views = Vec::new();
        for text in &body.texts {
            views.extend(self.guarded(&text.guard, &facts.sound(), |entry, mut when| {
                let text = entry.spell_shown(&text.item)?;
                when.extend(text.format.length.as_deref().and_then(not_negative));
                Ok(text_forms(&text, &when, |form| Element::leaf("StringView", form)))
            })?);
        }
        Ok(views)
    }
}

/// The elements that show a `text`. A specifier names the encoding, which the layout leaves to the
/// width of the characters.
fn text_forms(text: &Shown, when: &[Expr], element: impl Fn(String) -> Element) -> Vec<Element> {
    let form = |style: Option<Style>, extra: Option<Expr>| {
        let mut text = text.clone();
        text.format.style = style;
        element(shown(&text)).when(when.iter().cloned().chain(extra))
    };
    if let Some(style) = text.format.style.or_else(|| evident_encoding(&text.value)) {
        return vec![form(Some(style), None)];
    }
    let width = |bytes| {
        let character = Box::new(unary(UnaryOp::Dereference, text.value.clone()));
        Some(binary(expr(ExprKind::SizeOfValue(character)), BinaryOp::Equal, number(bytes)))
    };
    let narrow = [form(Some(Style::Utf8), width(1)), form(Some(Style::Utf16), width(2))];
    if text.format.length.is_some() {
        return narrow.into_iter().chain([form(Some(Style::Utf32), None)]).collect();
    }
    // Without a length it may be another string class, which cannot be dereferenced.
    let pointers = narrow.into_iter().chain([form(Some(Style::Utf32), width(4))]);
    pointers.map(Element::optional).chain([form(None, None)]).collect()
}

fn evident_encoding(pointer: &Expr) -> Option<Style> {
    match &pointer.kind {
        ExprKind::Cast { to, .. } => match to.as_plain()?.replace(" const", "").as_str() {
            "char*" | "unsigned char*" | "signed char*" | "char8_t*" => Some(Style::Utf8),
            "char16_t*" | "unsigned short*" => Some(Style::Utf16),
            "char32_t*" | "unsigned int*" => Some(Style::Utf32),
            _ => None,
        },
        ExprKind::Conditional { then, otherwise, .. } => {
            evident_encoding(then).or_else(|| evident_encoding(otherwise))
        }
        ExprKind::Binary { op: BinaryOp::Add, left, .. } => evident_encoding(left),
        _ => None,
    }
}
