//! `$T1` in text and in string literals, where Visual Studio puts the name of the argument.

use crate::build::expr;
use rookscope_schema::{Expr, ExprKind, Format, Piece, Shown, Span, Template};

/// The text before the first macro, the macro without its `$`, and the text after it.
fn split(text: &str) -> Option<(&str, &str, &str)> {
    text.match_indices("$T").find_map(|(at, _)| {
        let digits = text[at + 2..].bytes().take_while(u8::is_ascii_digit).count();
        let end = at + 2 + digits;
        (digits > 0).then(|| (&text[..at], &text[at + 1..end], &text[end..]))
    })
}

pub(super) fn has_macro(text: &str) -> bool {
    split(text).is_some()
}

fn name_of(capture: &str, span: &Span) -> Expr {
    let at = |kind| Expr { span: span.clone(), ..expr(kind) };
    at(ExprKind::Call {
        name: "nameof".into(),
        arguments: vec![at(ExprKind::Capture(capture.into()))],
    })
}

/// Appends text to a template, with a value for each macro in it.
pub(super) fn push_text(pieces: &mut Template, mut text: &str, span: &Span) {
    let push = |pieces: &mut Template, text: &str| match pieces.last_mut() {
        Some(Piece::Text(last)) => *last += text,
        _ if text.is_empty() => {}
        _ => pieces.push(Piece::Text(text.into())),
    };
    while let Some((before, capture, after)) = split(text) {
        push(pieces, before);
        let format = Format { bare: true, ..Format::default() };
        pieces.push(Piece::Value(Shown { value: name_of(capture, span), format }));
        text = after;
    }
    push(pieces, text);
}

/// Replaces each literal that is just one macro. Returns whether some other literal holds one.
pub(super) fn replace_literals(e: &mut Expr) -> bool {
    let (ExprKind::String(text) | ExprKind::WideString { text, .. }) = &e.kind else {
        return e.parts_mut().0.into_iter().fold(false, |any, part| replace_literals(part) | any);
    };
    match split(text) {
        Some(("", capture, "")) if matches!(e.kind, ExprKind::String(_)) => {
            *e = name_of(capture, &e.span);
            false
        }
        other => other.is_some(),
    }
}
