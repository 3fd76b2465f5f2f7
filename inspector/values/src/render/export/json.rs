//! Writes JSON's scalars into a buffer that is flushed between values.

use std::io::{self, Write};

use crate::value::Integer;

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

    #[inline(always)]
    pub(super) fn word(&mut self, word: u64, signed: bool) {
        let is_negative = signed && (word as i64) < 0;
        if is_negative {
            self.buffer.push(b'-');
        }
        let magnitude = if is_negative { word.wrapping_neg() } else { word };
        if magnitude >= 100_000_000 {
            return self.raw(itoa::Buffer::new().format(magnitude));
        }
        // A copy of fixed length, cut back afterwards, is several times faster than one of the
        // right length.
        let digits = eight_digits(magnitude);
        let zeros = (digits.trailing_zeros() / 8).min(7);
        self.buffer.extend_from_slice(
            &(digits >> (8 * zeros) | u64::from_ne_bytes([b'0'; 8])).to_le_bytes(),
        );
        self.buffer.truncate(self.buffer.len() - zeros as usize);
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

/// The decimal digits of a number below 10⁸, one to a byte, the first in the lowest. Each step
/// halves all lanes at once, dividing by multiplication.
#[inline]
fn eight_digits(number: u64) -> u64 {
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x7F_0000_007F;
    let twos = hundreds | ((fours - hundreds * 100) << 16);
    let tens = ((twos * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | ((twos - tens * 10) << 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_written_as_the_standard_library_does() {
        let mut sink = io::sink();
        let mut json = Json::new(&mut sink);
        let halves = (0..10_001).flat_map(|half| [half, half * 10_000, half * 10_001, -half]);
        for number in halves.chain([i64::MIN, i64::MAX]) {
            json.buffer.clear();
            json.word(number as u64, true);
            json.word(number as u64, false);
            assert_eq!(json.buffer, format!("{number}{}", number as u64).as_bytes());
        }
    }
}
