//! The `DisplayString`s of an entry for MIEngine.

use super::{Part, as_utf32, is_own_object, is_terminated, with_style_only};
use crate::build::{binary, number};
use crate::generate::Translated;
use crate::generate::body::SharedTerms;
use crate::generate::conditions::{not, not_negative, to_i64};
use crate::generate::display::{encodings, is_unconditional, template};
use crate::generate::entry::EntryWriter;
use crate::generate::xml::Element;
use rookscope_schema::plan::{Body, Child};
use rookscope_schema::{BinaryOp, Expr, Format, Piece, Shown, Style};

impl EntryWriter<'_> {
    /// In the order in which they are tried.
    pub(super) fn miengine_summaries(
        &mut self,
        body: &Body,
        shared: &SharedTerms,
    ) -> Translated<Vec<Part>> {
        let mut parts = Vec::new();
        for check in body.checks.iter().filter(|check| check.guard.optional) {
            parts.extend(self.miengine_statement(&check.guard, |writer| {
                Ok(vec![corrupt(&check.item.message, writer.translate(&check.item.holds)?)])
            })?);
        }
        parts.extend(shared.checks.iter().map(|(holds, message)| corrupt(message, holds.clone())));
        for summary in &body.summaries {
            let written = self.miengine_statement(&summary.guard, |writer| {
                Ok(lines(&writer.translate_template(&summary.item)?))
            });
            match written {
                // A later line could be wrong where this one applies.
                Err(_) if self.replace_unsupported_fields => parts.push(line(&[words("{...}")])),
                written => parts.extend(written?),
            }
        }
        for text in &body.texts {
            parts.extend(self.miengine_statement(&text.guard, |writer| {
                Ok(text_lines(&writer.translate_shown(&text.item)?))
            })?);
        }
        if let Some(size) = shared.size.as_ref().or(shared.count.as_ref()) {
            // The cast keeps a `uint8_t` from being shown as a character.
            let sized = [words("size="), plain(to_i64(size.value.clone()))];
            if let Some(capacity) = &shared.capacity {
                let rest = [words(" capacity="), plain(to_i64(capacity.value.clone()))];
                let when = size.when.iter().chain(&capacity.when).cloned();
                parts.push(line(&[sized.clone(), rest].concat()).when(when));
            }
            parts.push(line(&sized).when(size.when.clone()));
        }
        if !self.replace_unsupported_fields {
            parts.extend(self.summaries_from_children(body)?);
        }
        let is_last = |part: &Part| part.when.is_empty() && !part.optional;
        parts.truncate(parts.iter().position(is_last).map_or(usize::MAX, |last| last + 1));
        Ok(parts)
    }

    /// What the first `expand` that applies shows, or else the fields.
    fn summaries_from_children(&mut self, body: &Body) -> Translated<Vec<Part>> {
        let mut parts = Vec::new();
        let mut fields = Vec::new();
        for child in &body.children {
            match &child.item {
                Child::Expand(value) => {
                    parts.extend(self.miengine_statement(&child.guard, |writer| {
                        Ok(lines(&[Piece::Value(writer.translate_shown(value)?)]))
                    })?);
                }
                Child::Field { name, value } if is_unconditional(&child.guard) => {
                    let opening = if fields.is_empty() { "{" } else { ", " };
                    let value = Piece::Value(self.translate_shown(value)?);
                    fields.push([words(&format!("{opening}{name} = ")), value]);
                }
                _ => {}
            }
        }
        if !fields.is_empty() && fields.len() == body.children.len() {
            parts.extend(lines(&[fields.concat(), vec![words("}")]].concat()));
        }
        Ok(parts)
    }
}

fn words(text: &str) -> Piece {
    Piece::Text(text.to_owned())
}

fn plain(value: Expr) -> Piece {
    Piece::Value(Shown { value, format: Format::default() })
}

fn corrupt(message: &str, holds: Expr) -> Part {
    line(&[words(&format!("<corrupt: {message}>"))]).when([not(holds)])
}

fn values(pieces: &[Piece]) -> impl Iterator<Item = &Shown> {
    pieces.iter().filter_map(|piece| match piece {
        Piece::Value(shown) => Some(shown),
        Piece::Text(_) => None,
    })
}

fn line(pieces: &[Piece]) -> Part {
    let supported = |piece: &Piece| match piece {
        Piece::Value(shown) if is_own_object(shown) && shown.format != Format::default() => {
            words("{...}")
        }
        Piece::Value(shown) => Piece::Value(with_style_only(shown)),
        Piece::Text(_) => piece.clone(),
    };
    let pieces: Vec<_> = pieces.iter().map(supported).collect();
    let reads = values(&pieces).map(|shown| shown.value.clone());
    Part::new(Element::leaf("DisplayString", template(&pieces)), reads)
}

fn lines(pieces: &[Piece]) -> Vec<Part> {
    let (mut wide_pieces, mut are_wide) = (pieces.to_vec(), Vec::new());
    for piece in &mut wide_pieces {
        if let Piece::Value(shown) = piece
            && let Some((wide, is_wide)) = as_utf32(shown)
        {
            *shown = wide;
            are_wide.push(is_wide);
        }
    }
    let wide = if are_wide.is_empty() { Vec::new() } else { lines_with_lengths(&wide_pieces) };
    let wide = wide.into_iter().map(|part| part.when(are_wide.clone()));
    wide.chain(lines_with_lengths(pieces)).collect()
}

/// One line, or two if a value has a length: MIEngine would show more than that length, so the
/// second line says how much counts. The first is for strings that do end there.
fn lines_with_lengths(pieces: &[Piece]) -> Vec<Part> {
    let counted: Vec<_> = values(pieces).filter(|shown| shown.format.length.is_some()).collect();
    if counted.is_empty() {
        return vec![line(pieces)];
    }
    let terminated: Option<Vec<_>> = counted.into_iter().map(is_terminated).collect();
    let mut explained = Vec::new();
    for piece in pieces {
        if let Piece::Value(shown) = piece
            && let Some(length) = &shown.format.length
        {
            let is_narrow = matches!(shown.format.style, Some(Style::Ansi | Style::Utf8));
            let unit = if is_narrow { " bytes of " } else { " elements of " };
            explained.extend([words("first "), plain(to_i64((**length).clone())), words(unit)]);
        }
        explained.push(piece.clone());
    }
    let exact = terminated.map(|terms| line(pieces).when(terms));
    exact.into_iter().chain([line(&explained)]).collect()
}

fn text_lines(text: &Shown) -> Vec<Part> {
    let mut parts = Vec::new();
    if let Some(length) = text.format.length.as_deref() {
        parts.extend(not_negative(length).map(|holds| corrupt("negative length", holds)));
        // An empty string's pointer may be null.
        let is_empty = binary(length.clone(), BinaryOp::Equal, number(0));
        parts.push(line(&[words("\"\"")]).when([is_empty]));
    }
    for encoding in encodings(text) {
        let pieces = [Piece::Value(encoding.text)];
        let forms =
            if encoding.when.is_some() { lines_with_lengths(&pieces) } else { lines(&pieces) };
        let forms = forms.into_iter();
        parts.extend(forms.map(|part| part.when(encoding.when.clone())));
    }
    parts
}
