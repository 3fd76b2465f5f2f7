//! The small languages inside Natvis's elements: expressions, specifiers and display strings.

use super::{ImportResult, Importer, debugger_functions, fail, type_macros};
use crate::build::{binary, number};
use crate::specifiers;
use rookscope_schema::{
    BinaryOp, Expr, ExprKind, Format, Piece, Shown, Span, Template, parse_expression,
};

/// The characters outside quotes, with their positions and the depth of brackets around them.
pub(super) fn unquoted(text: &str) -> Vec<(usize, char, usize)> {
    let mut found = Vec::new();
    let (mut quote, mut escaped, mut depth) = (None, false, 0_usize);
    for (at, c) in text.char_indices() {
        match (quote, c) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(open), _) => quote = (c != open).then_some(open),
            (None, '"' | '\'') => quote = Some(c),
            (None, _) => {
                depth = depth.saturating_sub(usize::from(matches!(c, ')' | ']')));
                found.push((at, c, depth));
                depth += usize::from(matches!(c, '(' | '['));
            }
        }
    }
    found
}

pub(super) fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Drops each context operator, `{,,Module.dll}`.
fn without_contexts(text: &str) -> String {
    let mut parts = text.split("{,,");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.split_once('}').map_or(part, |(_, after)| after));
    [first].into_iter().chain(rest).collect()
}

/// Microsoft's own keywords, and four-character codes such as `'RIFF'`, in standard spelling.
pub(super) fn in_standard_spelling(text: &str) -> String {
    let mut out = String::new();
    for (index, part) in text.split('\'').enumerate() {
        let is_code = (2..=4).contains(&part.len())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ');
        if index % 2 == 0 {
            out += part;
        } else if is_code && !text.contains(['"', '\\']) {
            out += &format!(
                "{:#x}",
                part.bytes().fold(0_u32, |code, byte| code << 8 | u32::from(byte))
            );
        } else {
            out += &format!("'{part}'");
        }
    }
    // An unpaired quote is inside a string or ends `anonymous namespace', so nothing is a code.
    let text = if text.matches('\'').count().is_multiple_of(2) { &out } else { text };
    let standard = |word| match word {
        "__alignof" => "alignof",
        "__int8" => "char",
        "__int16" => "short",
        "__int32" => "int",
        "__int64" => "long long",
        word => word,
    };
    let pieces = text.split_inclusive(|c| !is_word(c));
    let pieces = pieces.map(|piece| piece.split_at(piece.trim_end_matches(|c| !is_word(c)).len()));
    pieces.flat_map(|(word, after)| [standard(word), after]).collect()
}

/// Drops the module of `Module.dll!Type`. Types are found in any.
pub(super) fn without_modules(text: &str) -> String {
    let mut kept = String::new();
    let mut from = 0;
    for (at, c, _) in unquoted(text) {
        let (before, after) = (&text[from.min(at)..at], &text[at + c.len_utf8()..]);
        if c == '!' && before.ends_with(is_word) && after.starts_with(|c| is_word(c) || c == ':') {
            let is_file_name = |c| is_word(c) || c == '.' || c == '-';
            kept += before.trim_end_matches(is_file_name);
            from = at + 1;
        }
    }
    kept + &text[from..]
}

/// Points an expression, parsed on its own, at its place in the file.
pub(super) fn place(e: &mut Expr, span: &Span) {
    e.span = span.clone();
    e.parts_mut().0.into_iter().for_each(|part| place(part, span));
}

impl Importer<'_> {
    fn parse(&self, text: &str, span: &Span) -> ImportResult<Expr> {
        let text = in_standard_spelling(&without_modules(text));
        // `--n` would parse, as two negations.
        let changes = |&(at, c, _): &(usize, char, usize)| {
            matches!(c, '+' | '-') && text[at + 1..].starts_with(c)
        };
        if unquoted(&text).iter().any(changes) {
            return fail(span, "`++` and `--` can only be in an `Exec` or in the `Item` of a loop");
        }
        match parse_expression(&text) {
            Ok(mut e) => {
                place(&mut e, span);
                debugger_functions::translate(&mut e, &|it| self.declared_functions.contains(it))?;
                Ok(e)
            }
            Err(errors) => {
                let reason =
                    errors.iter().next().map(|error| error.message.as_str()).unwrap_or_default();
                let text: String = text.trim().chars().take(80).collect();
                fail(span, format!("{reason}, in `{}`", one_line(&text)))
            }
        }
    }

    /// An expression whose value is not shown. Visual Studio ignores specifiers there.
    pub(super) fn expression(&mut self, text: &str, span: &Span) -> ImportResult<Expr> {
        // `(void)member, true` asks only whether the member is there.
        if let Some((probe, rest)) =
            text.trim().strip_prefix("(void)").and_then(|rest| rest.rsplit_once(','))
            && rest.trim() == "true"
        {
            let kind = ExprKind::SizeOfValue(Box::new(self.parse(probe, span)?));
            return Ok(binary(Expr { kind, span: span.clone() }, BinaryOp::Greater, number(0)));
        }
        Ok(self.shown(text, span)?.value)
    }

    /// `expression,specifiers`
    pub(super) fn shown(&mut self, text: &str, span: &Span) -> ImportResult<Shown> {
        self.shown_as_written(text, span).map(|shown| self.with_macros(shown))
    }

    fn with_macros(&mut self, mut shown: Shown) -> Shown {
        if type_macros::replace_literals(&mut shown.value) {
            self.warn_of_macro(&shown.value.span);
        }
        shown
    }

    pub(super) fn warn_of_macro(&mut self, span: &Span) {
        self.warn(span, "`$T` stays as written here; Visual Studio shows the argument's name");
    }

    fn shown_as_written(&mut self, text: &str, span: &Span) -> ImportResult<Shown> {
        let text = &without_contexts(text);
        let commas = unquoted(text).into_iter().filter(|&(_, c, depth)| c == ',' && depth == 0);
        let commas: Vec<_> = commas.map(|(at, ..)| at).rev().take(8).collect();
        for &at in commas.iter().rev() {
            if let Some((mut format, length)) = specifiers::read(&text[at + 1..]) {
                let value = self.parse(&text[..at], span)?;
                format.length = length.map(|e| self.parse(e, span)).transpose()?.map(Box::new);
                return Ok(Shown { value, format });
            }
        }
        let value = self.parse(text, span).or_else(|error| {
            let Some(&at) = commas.first() else { return Err(error) };
            let value = self.parse(&text[..at], span).map_err(|_| error)?;
            let specifier = text[at + 1..].trim();
            self.warn(span, format!("the format specifier `{specifier}` is ignored"));
            Ok(value)
        })?;
        Ok(Shown { value, format: Format::default() })
    }

    /// Text with `{expressions}` in it. A brace without a partner stands for itself.
    pub(super) fn template(&mut self, text: &str, span: &Span) -> ImportResult<Template> {
        let text = one_line(&without_contexts(&self.localized(text)));
        let mut pieces = Vec::new();
        let mut literal = String::new();
        let mut rest = text.as_str();
        while let Some(c) = rest.chars().next() {
            rest = &rest[c.len_utf8()..];
            if matches!(c, '{' | '}') && rest.starts_with(c) {
                rest = &rest[1..];
            } else if c == '{'
                && let Some(end) = closing_brace(rest)
            {
                type_macros::push_text(&mut pieces, &std::mem::take(&mut literal), span);
                let shown = self.shown_as_written(&rest[..end], span)?;
                match &shown.value.kind {
                    ExprKind::String(text) | ExprKind::WideString { text, .. }
                        if type_macros::has_macro(text) =>
                    {
                        let quote = if shown.format.bare { "" } else { "\"" };
                        type_macros::push_text(&mut pieces, &format!("{quote}{text}{quote}"), span);
                    }
                    _ => pieces.push(Piece::Value(self.with_macros(shown))),
                }
                rest = &rest[end + 1..];
                continue;
            }
            literal.push(c);
        }
        type_macros::push_text(&mut pieces, &literal, span);
        Ok(pieces)
    }

    /// Replaces each `@1001;` with that `LocalizedString`.
    pub(super) fn localized(&self, text: &str) -> String {
        let mut parts = text.split('@');
        let mut out = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            match part.split_once(';').and_then(|(id, rest)| Some((self.strings.get(id)?, rest))) {
                Some((string, rest)) => out += &format!("{string}{rest}"),
                None => out += &format!("@{part}"),
            }
        }
        out
    }
}

fn closing_brace(text: &str) -> Option<usize> {
    let first = text.find(['{', '}'])?;
    let end = if text[..first].contains(['"', '\'']) {
        unquoted(text).into_iter().find(|(_, c, _)| matches!(c, '{' | '}'))?.0
    } else {
        first
    };
    (text[end..].starts_with('}') && !text[..end].trim().is_empty()).then_some(end)
}

/// Line breaks and the indentation around them belong to the XML, not to the text.
fn one_line(text: &str) -> String {
    if !text.contains('\n') {
        return text.to_owned();
    }
    let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
    lines.collect::<Vec<_>>().join(" ")
}
