//! One-line forms: `DisplayString` and `StringView`.

use super::Translated;
use super::body::SharedTerms;
use super::conditions::{not, not_negative};
use super::entry::EntryWriter;
use super::expressions::string_literal;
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

/// An expression that shows `<kind: message>`, for a child that has no value.
pub(super) fn failure(kind: &str, message: &str) -> String {
    format!("{},sb", string_literal(&format!("<{kind}: {message}>")))
}

fn literal(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}")
}

fn display_string(text: impl std::fmt::Display) -> Element {
    Element::leaf("DisplayString", text)
}

pub(super) fn is_unconditional(guard: &Guard) -> bool {
    guard.condition.is_none() && !guard.optional && guard.views == Default::default()
}

impl EntryWriter<'_> {
    /// The `DisplayString`s, in the order in which they are tried.
    pub(super) fn display_strings(
        &mut self,
        body: &Body,
        shared: &SharedTerms,
    ) -> Translated<Vec<Element>> {
        let mut lines = Vec::new();
        for (holds, message) in &shared.checks {
            lines.push(
                display_string(format!("<corrupt: {}>", literal(message)))
                    .when([not(holds.clone())]),
            );
        }
        for summary in &body.summaries {
            lines.extend(self.guarded(&summary.guard, &[], |writer, when| {
                Ok(vec![
                    display_string(template(&writer.translate_template(&summary.item)?)).when(when),
                ])
            })?);
            if is_unconditional(&summary.guard) {
                return Ok(lines);
            }
        }
        for text in &body.texts {
            lines.extend(self.guarded(&text.guard, &[], |writer, when| {
                let text = writer.translate_shown(&text.item)?;
                let negative = text.format.length.as_deref().and_then(not_negative).map(|holds| {
                    display_string("<corrupt: negative length>")
                        .when(when.iter().cloned().chain([not(holds)]))
                });
                let forms = text_forms(&text, &when, |form| display_string(format!("{{{form}}}")));
                Ok(negative.into_iter().chain(forms).collect())
            })?);
            if is_unconditional(&text.guard) {
                return Ok(lines);
            }
        }
        if let Some(size) = shared.size.as_ref().or(shared.count.as_ref()) {
            let text = format!("size={{{}}}", size.value);
            if let Some(capacity) = &shared.capacity {
                let when = size.when.iter().chain(&capacity.when).cloned();
                lines.push(
                    display_string(format!("{text} capacity={{{}}}", capacity.value)).when(when),
                );
            }
            if shared.capacity.as_ref().is_none_or(|capacity| capacity.when.is_some()) {
                lines.push(display_string(text).when(size.when.clone()));
            }
            if size.when.is_none() {
                return Ok(lines);
            }
        }
        lines.extend(self.lines_from_children(body)?);
        Ok(lines)
    }

    /// The default one-line form of a layout with `expand` or only fields. In other cases none is
    /// written, and the debugger lists the first children.
    fn lines_from_children(&mut self, body: &Body) -> Translated<Vec<Element>> {
        let mut lines = Vec::new();
        let mut fields = Vec::new();
        for child in &body.children {
            match &child.item {
                Child::Expand(value) => {
                    lines.extend(self.guarded(&child.guard, &[], |writer, when| {
                        Ok(vec![
                            display_string(format!(
                                "{{{}}}",
                                shown(&writer.translate_shown(value)?)
                            ))
                            .when(when),
                        ])
                    })?)
                }
                Child::Field { name, value }
                    if is_unconditional(&child.guard) && !self.replace_unsupported_fields =>
                {
                    let value = shown(&self.translate_shown(value)?);
                    fields.push(format!("{} = {{{value}}}", literal(name)));
                }
                _ => {}
            }
        }
        if !fields.is_empty() && fields.len() == body.children.len() {
            lines.push(display_string(format!("{{{{{}}}}}", fields.join(", "))));
        }
        Ok(lines)
    }

    pub(super) fn string_views(
        &mut self,
        body: &Body,
        shared: &SharedTerms,
    ) -> Translated<Vec<Element>> {
        let mut views = Vec::new();
        for text in &body.texts {
            views.extend(self.guarded(
                &text.guard,
                &shared.checks_pass(),
                |writer, mut when| {
                    let text = writer.translate_shown(&text.item)?;
                    when.extend(text.format.length.as_deref().and_then(not_negative));
                    Ok(text_forms(&text, &when, |form| Element::leaf("StringView", form)))
                },
            )?);
        }
        Ok(views)
    }
}

/// The elements that show a `text`.
fn text_forms(text: &Shown, when: &[Expr], element: impl Fn(String) -> Element) -> Vec<Element> {
    let form = |encoding: Encoding| {
        let form = element(shown(&encoding.text)).when(when.iter().cloned().chain(encoding.when));
        if encoding.optional { form.optional() } else { form }
    };
    encodings(text).into_iter().map(form).collect()
}

/// A `text` with the specifier of one encoding, and the condition that this is the right one.
pub(super) struct Encoding {
    pub(super) text: Shown,
    pub(super) when: Option<Expr>,
    /// Whether the condition may fail to parse.
    optional: bool,
}

/// The encodings to try, in order. Natvis needs a specifier, where the layout goes by the width of
/// the characters.
pub(super) fn encodings(text: &Shown) -> Vec<Encoding> {
    // Without a length it may be another string class, which cannot be dereferenced.
    let is_pointer = text.format.length.is_some();
    let encoding = |style: Option<Style>, width: Option<u64>| {
        let character = Box::new(unary(UnaryOp::Dereference, text.value.clone()));
        let size = expr(ExprKind::SizeOfValue(character));
        let mut text = text.clone();
        text.format.style = style;
        let when = width.map(|bytes| binary(size, BinaryOp::Equal, number(bytes)));
        Encoding { text, optional: when.is_some() && !is_pointer, when }
    };
    if let Some(style) = text.format.style.or_else(|| evident_encoding(&text.value)) {
        return vec![encoding(Some(style), None)];
    }
    let mut all = vec![encoding(Some(Style::Utf8), Some(1)), encoding(Some(Style::Utf16), Some(2))];
    all.push(encoding(Some(Style::Utf32), (!is_pointer).then_some(4)));
    all.extend((!is_pointer).then(|| encoding(None, None)));
    all
}

/// The encoding of a pointer's characters, if a cast in the expression shows it.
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
