//! Writes JSON's scalars into a buffer that is flushed between values.

use std::io::{self, Write};

use crate::Integer;

const FLUSH_AT: usize = 1 << 16;

pub(super) struct Json<'o> {
    out: &'o mut dyn Write,
    pub(super) buffer: Vec<u8>,
    flushed: u64,
}

impl<'o> Json<'o> {
    pub(super) fn new(out: &'o mut dyn Write) -> Self {
        Json { out, buffer: Vec::with_capacity(2 * FLUSH_AT), flushed: 0 }
    }

    /// How many bytes there have been.
    pub(super) fn position(&self) -> u64 {
        self.flushed + self.buffer.len() as u64
    }

    #[inline]
    pub(super) fn flush_if_full(&mut self) -> io::Result<()> {
        if self.buffer.len() >= FLUSH_AT { self.flush() } else { Ok(()) }
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.out.write_all(&self.buffer)?;
        self.flushed = self.position();
        self.buffer.clear();
        Ok(())
    }

    #[inline]
    pub(super) fn raw(&mut self, text: &str) {
        self.buffer.extend_from_slice(text.as_bytes());
    }

    #[inline]
    pub(super) fn word(&mut self, word: u64, signed: bool) {
        let mut digits = itoa::Buffer::new();
        self.raw(if signed { digits.format(word as i64) } else { digits.format(word) });
    }

    pub(super) fn integer(&mut self, number: Integer) {
        if number.size > 8 {
            self.raw(&number.to_string());
        } else {
            self.word(number.bits as u64, number.signed);
        }
    }

    #[inline]
    pub(super) fn float(&mut self, value: f64, single: bool) {
        let mut digits = ryu::Buffer::new();
        self.raw(match value {
            f64::INFINITY => "\"Infinity\"",
            f64::NEG_INFINITY => "\"-Infinity\"",
            _ if value.is_nan() => "\"NaN\"",
            _ if single => digits.format_finite(value as f32),
            _ => digits.format_finite(value),
        });
    }

    pub(super) fn string(&mut self, text: &str) {
        self.raw("\"");
        self.escaped(text);
        self.raw("\"");
    }

    /// Also escapes the control characters that JSON allows, since a terminal may obey them.
    pub(super) fn escaped(&mut self, text: &str) {
        if is_plain(text.as_bytes()) {
            return self.raw(text);
        }
        for character in text.chars() {
            match character {
                '"' => self.raw("\\\""),
                '\\' => self.raw("\\\\"),
                '\n' => self.raw("\\n"),
                '\t' => self.raw("\\t"),
                '\r' => self.raw("\\r"),
                _ if character.is_control() => {
                    self.raw(&format!("\\u{:04x}", u32::from(character)))
                }
                _ => self.raw(character.encode_utf8(&mut [0; 4])),
            }
        }
    }
}

/// Whether bytes are ASCII that needs no escape. It does not stop early, so that it is vectorised.
#[inline]
pub(super) fn is_plain(bytes: &[u8]) -> bool {
    let is_plain = |byte: u8| (0x20..0x7F).contains(&byte) & (byte != b'"') & (byte != b'\\');
    bytes.iter().fold(true, |all, &byte| all & is_plain(byte))
}
