//! Numbers, characters, strings and the templates of summaries.

use super::cursor::{Parsed, Parser};
use crate::{ExprKind, Integer, Piece, Template};

impl Parser<'_> {
    pub(super) fn sees_number(&self) -> bool {
        let rest = self.rest();
        rest.strip_prefix('.').unwrap_or(rest).starts_with(|c: char| c.is_ascii_digit())
    }

    pub(super) fn number(&mut self) -> Parsed<ExprKind> {
        let (start, rest) = (self.next_start(), self.rest());
        let bytes = rest.as_bytes();
        let hex = rest.starts_with("0x") || rest.starts_with("0X");
        let part_of_number = |at: usize| match bytes[at] {
            b'.' => !hex && bytes.get(at + 1) != Some(&b'.'),
            b'+' | b'-' => !hex && at > 0 && matches!(bytes[at - 1], b'e' | b'E'),
            b'\'' => bytes.get(at + 1).is_some_and(u8::is_ascii_hexdigit),
            byte => byte.is_ascii_alphanumeric() || byte == b'_',
        };
        let length = (0..bytes.len()).find(|&at| !part_of_number(at)).unwrap_or(bytes.len());
        self.advance(length);
        let digits = rest[..length].replace(['\'', '_'], "").to_ascii_lowercase();
        let parsed =
            if !hex && digits.contains(['.', 'e']) { float(&digits) } else { integer(&digits) };
        parsed.ok_or_else(|| {
            self.mistake_from(
                start,
                format!("'{}' is not a number that fits 64 bits", &rest[..length]),
            )
        })
    }

    /// The length of the `L`, `u`, `U` or `u8` before `quote`, if such a literal comes next.
    pub(super) fn sees_quote(&self, quote: char) -> Option<usize> {
        let prefix = self.word();
        let known = matches!(prefix, "" | "L" | "u" | "U" | "u8");
        (known && self.rest()[prefix.len()..].starts_with(quote)).then_some(prefix.len())
    }

    pub(super) fn character(&mut self, prefix: usize) -> Parsed<ExprKind> {
        let start = self.next_start();
        self.advance(prefix + 1);
        let escaped = self.text[self.at..].starts_with('\\');
        let value = self.quoted_character(start)?;
        if !self.eat_raw("'") {
            return Err(self.mistake_from(start, "a character literal holds one character"));
        }
        let wide = prefix == 1 || value > if escaped { 0xff } else { 0x7f };
        Ok(ExprKind::Char { value, wide })
    }

    fn open_quote(&mut self) -> Parsed<usize> {
        let start = self.next_start();
        let prefix =
            self.sees_quote('"').ok_or_else(|| self.expected("a string in double quotes"))?;
        self.advance(prefix + 1);
        Ok(start)
    }

    pub(super) fn string(&mut self) -> Parsed<String> {
        let start = self.open_quote()?;
        let mut text = String::new();
        while !self.eat_raw("\"") {
            text.push(self.text_character(start)?);
        }
        Ok(text)
    }

    pub(super) fn template(&mut self) -> Parsed<Template> {
        let start = self.open_quote()?;
        let mut pieces = Vec::new();
        while !self.eat_raw("\"") {
            let character = if self.eat_raw("{{") {
                '{'
            } else if self.eat_raw("}}") {
                '}'
            } else if self.eat_raw("}") {
                return Err(self.mistake_from(self.at - 1, "a lone '}'; write '}}' for a brace"));
            } else if self.eat_raw("{") {
                pieces.push(Piece::Value(self.shown()?));
                self.expect("}")?;
                continue;
            } else {
                self.text_character(start)?
            };
            match pieces.last_mut() {
                Some(Piece::Text(text)) => text.push(character),
                _ => pieces.push(Piece::Text(character.into())),
            }
        }
        Ok(pieces)
    }

    fn eat_raw(&mut self, token: &str) -> bool {
        let seen = self.text[self.at..].starts_with(token);
        self.at += if seen { token.len() } else { 0 };
        seen
    }

    fn text_character(&mut self, literal: usize) -> Parsed<char> {
        let start = self.at;
        char::from_u32(self.quoted_character(literal)?)
            .ok_or_else(|| self.mistake_from(start, "this escape is not a Unicode character"))
    }

    fn quoted_character(&mut self, literal: usize) -> Parsed<u32> {
        let start = self.at;
        let character = match self.raw_character(literal)? {
            '\\' => self.raw_character(literal)?,
            plain => return Ok(plain.into()),
        };
        if let Some(index) = "abtnvfr".find(character) {
            return Ok(7 + index as u32);
        }
        let value = match character {
            '\\' | '"' | '\'' | '?' => Some(character.into()),
            '0'..='7' => {
                self.at -= 1;
                // g++ writes a negative `char` with all 32 bits: '\37777777777'.
                self.escape_digits(8, if self.in_debug_name { 11 } else { 3 })
            }
            'x' | 'U' => self.escape_digits(16, 8),
            'u' if self.eat_raw("{") => self.escape_digits(16, 8).filter(|_| self.eat_raw("}")),
            'u' => self.escape_digits(16, 4),
            _ => None,
        };
        value
            .ok_or_else(|| self.mistake_from(start, "unknown escape; write '\\\\' for a backslash"))
    }

    fn raw_character(&mut self, literal: usize) -> Parsed<char> {
        match self.text[self.at..].chars().next() {
            None | Some('\n' | '\r') => {
                Err(self.mistake_from(literal, "this quote is never closed"))
            }
            Some(character) => {
                self.at += character.len_utf8();
                Ok(character)
            }
        }
    }

    fn escape_digits(&mut self, radix: u32, most: usize) -> Option<u32> {
        let rest = &self.text[self.at..];
        let length = rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        self.at += length;
        u32::from_str_radix(&rest[..length], radix).ok()
    }
}

fn float(text: &str) -> Option<ExprKind> {
    let value = text.trim_end_matches(['f', 'l']).parse().ok().filter(|v: &f64| v.is_finite())?;
    Some(ExprKind::Float { value, single: text.ends_with('f') })
}

fn integer(text: &str) -> Option<ExprKind> {
    // Microsoft's `i64` suffix is `ll`.
    let text = text.replace("i64", "ll");
    let digits = text.trim_end_matches(['u', 'l']);
    let suffix = &text[digits.len()..];
    if !["", "u", "l", "ul", "lu", "ll", "ull", "llu"].contains(&suffix) {
        return None;
    }
    let (radix, digits) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, &digits[2..]),
        [b'0', b'b', ..] => (2, &digits[2..]),
        [b'0', _, ..] => (8, &digits[1..]),
        _ => (10, digits),
    };
    let value = u64::from_str_radix(digits, radix.into()).ok()?;
    let longs = suffix.matches('l').count() as u8;
    Some(ExprKind::Integer(Integer { value, radix, unsigned: suffix.contains('u'), longs }))
}
