//! The one-line form of a value. It is bounded, however large or tangled the value is.

use rookscope_schema::Style;

use crate::base::{Failure, Format, Message, Piece, Result, Text, Value};
use crate::value::{Child, Integer, LayoutView, Members, Reader, Shape};

const MAX_VALUES: usize = 256;
const MAX_DEPTH: usize = 16;
const MAX_ELEMENTS: usize = 32;
const MAX_UNITS: u64 = 4096;
/// How many items are counted in a container that has no `size`.
const MAX_COUNTED: u64 = 100_000;
/// How many items of a container with a `size` are iterated, to find damage.
const MAX_PROBED: usize = 128;

/// A one-line form, and what was found while it was written.
pub(crate) struct Line<'i> {
    reader: &'i Reader,
    pub(crate) text: String,
    max_units: u64,
    shows_walk_failures: bool,
    /// What `export` writes is released, so there a value that no statement describes stays `{}`.
    is_exported: bool,
    pub(crate) has_cut_text: bool,
    values: usize,
    path: Vec<(u64, u32)>,
    depth: usize,
    /// The first failure that it shows. A harmless one counts only if there is no other.
    pub(crate) failure: Option<Failure>,
    /// The first text that is shown with U+FFFD. The caller warns, since it knows the value's name.
    pub(crate) invalid_text: Option<Text>,
}

/// A value on one line.
pub(crate) fn line(reader: &Reader, value: &Value) -> String {
    join(reader, &[Piece::Value(value.clone())], None)
}

/// A summary or a label as text. A warning about it uses `name`, if there is one.
pub(crate) fn join(reader: &Reader, pieces: &[Piece], name: Option<&str>) -> String {
    let line = Line::new(reader, pieces);
    if let Some(text) = &line.invalid_text {
        reader.warnings.add_invalid_text(text, name.map(Message::own));
    }
    line.text
}

impl<'i> Line<'i> {
    pub(crate) fn new(reader: &'i Reader, pieces: &[Piece]) -> Self {
        Line::with_limit(reader, pieces, MAX_UNITS, true)
    }

    /// Shows at most `max_units` of each string.
    pub(crate) fn with_limit(
        reader: &'i Reader,
        pieces: &[Piece],
        max_units: u64,
        shows_walk_failures: bool,
    ) -> Self {
        let mut line = Line::empty(reader, max_units, shows_walk_failures);
        line.pieces(pieces);
        line
    }

    /// A summary or a label, for JSON.
    pub(crate) fn for_export(reader: &'i Reader, pieces: &[Piece]) -> Self {
        let mut line = Line { is_exported: true, ..Line::empty(reader, MAX_UNITS, true) };
        line.pieces(pieces);
        line
    }

    fn empty(reader: &'i Reader, max_units: u64, shows_walk_failures: bool) -> Self {
        Line {
            reader,
            text: String::new(),
            max_units,
            shows_walk_failures,
            is_exported: false,
            has_cut_text: false,
            values: 0,
            path: Vec::new(),
            depth: 0,
            failure: None,
            invalid_text: None,
        }
    }

    fn pieces(&mut self, pieces: &[Piece]) {
        for piece in pieces {
            match piece {
                Piece::Text(text) => self.text += text,
                Piece::Value(value) => self.value(value),
            }
        }
    }

    fn value(&mut self, value: &Value) {
        self.values += 1;
        if self.values > MAX_VALUES || self.depth >= MAX_DEPTH {
            return self.text.push_str("...");
        }
        self.depth += 1;
        let shape = self.reader.shape(value);
        let written = match self.reader.identity(value, &shape) {
            Some(identity) if self.path.contains(&identity) => Err(Failure::cycle()),
            Some(identity) => {
                self.path.push(identity);
                let written = self.shape(shape, value.format);
                self.path.pop();
                written
            }
            None => self.shape(shape, value.format),
        };
        if let Err(failure) = written {
            self.text += &format!("<{failure}>");
            if self.failure.as_ref().is_none_or(Failure::is_harmless) {
                self.failure = Some(failure);
            }
        }
        self.depth -= 1;
    }

    fn shape(&mut self, shape: Shape, format: Format) -> Result<()> {
        match shape {
            Shape::Failed(failure) => return Err(failure),
            Shape::Bool(flag) if is_numeric(format) => {
                let number = Integer { bits: flag.into(), signed: false, size: 1, character: None };
                self.text += &integer(number, format);
            }
            Shape::Bool(flag) => self.text += if flag { "true" } else { "false" },
            Shape::Enum { name: Some(name), .. }
                if matches!(format.style, None | Some(Style::Enum)) =>
            {
                self.text += name;
            }
            Shape::Integer(number) | Shape::Enum { number, .. } => {
                self.text += &integer(number, format)
            }
            Shape::Float { value, single } => self.text += &float(value, single, format.style),
            Shape::Pointer { address, .. } if is_numeric(format) => {
                let number =
                    Integer { bits: address.into(), signed: false, size: 8, character: None };
                self.text += &integer(number, format);
            }
            Shape::Pointer { address, .. } if format.bare => self.text += &format!("{address:x}"),
            Shape::Pointer { address, .. } => self.text += &format!("{address:#x}"),
            Shape::MemberPointer(member) => self.text += member.as_deref().unwrap_or("nullptr"),
            Shape::Text(text) => self.string(&text, format)?,
            Shape::Array(elements) => {
                self.list("{}", (0..elements.len()).map(|index| (None, elements.get(index))));
            }
            Shape::Record(members) => self.members(members),
            Shape::Variant { name, fields, .. } => {
                self.text += name;
                if fields.len() > 0 {
                    self.text += if fields.is_tuple() { "" } else { " " };
                    self.members(fields);
                }
            }
            Shape::Inherits { base, .. } => self.value(&base),
            Shape::Layout(view) => self.layout_view(&view, format)?,
        }
        Ok(())
    }

    fn layout_view(&mut self, view: &LayoutView, format: Format) -> Result<()> {
        if let Some(summary) = view.summary()? {
            self.pieces(&summary);
        } else if let Some(text) = view.text()? {
            self.string(&text, format)?;
        } else if view.size.is_some() || view.has_items() {
            self.size(view)?;
        } else if let Some(mut inner) = view.expansions().next() {
            inner.format.bare |= format.bare;
            self.value(&inner);
        } else if view.keeps_members() {
            self.members(view.members());
        } else if !self.is_exported && view.layout.has_cases() && view.fields().next().is_none() {
            self.text += "<no case of its layout applies>";
        } else {
            let fields = view.fields().filter_map(|child| match child {
                Child::Field { name, value } => Some((Some(name), value)),
                _ => None,
            });
            self.list("{}", fields);
        }
        Ok(())
    }

    /// The count, and any damage that the start of the walk shows.
    fn size(&mut self, view: &LayoutView) -> Result<()> {
        let first_failure = |most| {
            let mut items = view.items().take(most).enumerate();
            items.find_map(|(found, item)| Some((found, item.err()?)))
        };
        let (text, failure) = match view.count(MAX_COUNTED + 1) {
            Ok(count) if view.size.is_none() && count == MAX_COUNTED + 1 => {
                (format!("size>{MAX_COUNTED}"), None)
            }
            Ok(count) => {
                let is_probed = self.shows_walk_failures && view.size.is_some();
                (format!("size={count}"), is_probed.then(|| first_failure(MAX_PROBED)).flatten())
            }
            Err(failure) => match first_failure(MAX_COUNTED as usize + 1) {
                Some((found @ 1.., _)) => (format!("size>={found}"), Some((found, failure))),
                _ => return Err(failure),
            },
        };
        self.text += &text;
        self.text.extend(view.capacity()?.map(|capacity| format!(" capacity={capacity}")));
        match failure.filter(|_| self.shows_walk_failures) {
            Some((_, failure)) => {
                self.text.push(' ');
                Err(failure)
            }
            None => Ok(()),
        }
    }

    fn members(&mut self, members: Members) {
        let is_tuple = members.is_tuple();
        let named = members.map(|(member, value)| ((!is_tuple).then_some(&member.name[..]), value));
        self.list(if is_tuple { "()" } else { "{}" }, named);
    }

    fn list<'n>(
        &mut self,
        brackets: &str,
        entries: impl Iterator<Item = (Option<&'n str>, Value)>,
    ) {
        self.text += &brackets[..1];
        for (at, (name, value)) in entries.enumerate() {
            self.text += if at > 0 { ", " } else { "" };
            if at == MAX_ELEMENTS || self.values >= MAX_VALUES {
                self.text.push_str("...");
                break;
            }
            self.text.extend(name.map(|name| format!("{name} = ")));
            self.value(&value);
        }
        self.text += &brackets[1..];
    }

    fn string(&mut self, text: &Text, format: Format) -> Result<()> {
        let (decoded, is_valid) = self.reader.memory.decode(text, self.max_units)?;
        self.invalid_text = self.invalid_text.or((!is_valid).then_some(*text));
        self.text += &if format.bare { decoded } else { quoted(&decoded, '"') };
        if text.units > self.max_units {
            self.text += &format!("... (length {})", text.units);
            self.has_cut_text = true;
        }
        Ok(())
    }
}

fn quoted(text: &str, quote: char) -> String {
    let mut quoted = String::from(quote);
    for character in text.chars() {
        match character {
            _ if character == quote || character == '\\' => quoted.extend(['\\', character]),
            '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            _ if character.is_ascii_control() => quoted += &format!("\\x{:02x}", character as u8),
            _ if character.is_control() => quoted.extend(character.escape_debug()),
            _ => quoted.push(character),
        }
    }
    quoted.push(quote);
    quoted
}

fn is_numeric(format: Format) -> bool {
    matches!(
        format.style,
        Some(Style::Dec | Style::Oct | Style::Hex | Style::UpperHex | Style::Bin)
    )
}

fn integer(number: Integer, format: Format) -> String {
    let bits = number.bits & u128::MAX >> (128 - 8 * u32::from(number.size.clamp(1, 16)));
    let (prefix, digits) = match format.style {
        Some(Style::Hex) => ("0x", format!("{bits:x}")),
        Some(Style::UpperHex) => ("0x", format!("{bits:X}")),
        Some(Style::Oct) if bits > 0 => ("0", format!("{bits:o}")),
        Some(Style::Bin) => ("0b", format!("{bits:b}")),
        style if style == Some(Style::Char) || style.is_none() && number.character.is_some() => {
            let is_whole = number.size > 1 || bits < 0x80;
            let character = u32::try_from(bits).ok().and_then(char::from_u32).filter(|_| is_whole);
            return match character.map(String::from) {
                None if number.size == 1 && !format.bare => format!("'\\x{bits:02x}'"),
                None => number.to_string(),
                Some(text) if format.bare => text,
                Some(text) => quoted(&text, '\''),
            };
        }
        _ => return number.to_string(),
    };
    if format.bare { digits } else { format!("{prefix}{digits}") }
}

/// As the debuggers' scripts write it: the fewest digits that read back, or C's `%e` and `%g`.
fn float(value: f64, single: bool, style: Option<Style>) -> String {
    let with_exponent = |text: &str| {
        let (digits, exponent) = text.split_once('e').unwrap_or((text, "0"));
        (digits.to_owned(), exponent.parse::<i32>().unwrap_or(0))
    };
    let trimmed = |digits: String| {
        let kept = if digits.contains('.') { digits.trim_end_matches('0') } else { &digits };
        kept.trim_end_matches('.').to_owned()
    };
    let (digits, exponent) = match style {
        _ if !value.is_finite() => return value.to_string().to_lowercase(),
        Some(Style::Scientific) => with_exponent(&format!("{value:.6e}")),
        Some(Style::General) => match with_exponent(&format!("{value:.5e}")) {
            (_, exponent @ -4..6) => {
                return trimmed(format!("{value:.*}", (5 - exponent) as usize));
            }
            (digits, exponent) => (trimmed(digits), exponent),
        },
        _ => {
            let shortest =
                if single { format!("{:e}", value as f32) } else { format!("{value:e}") };
            match with_exponent(&shortest) {
                (_, -4..16) if single => return (value as f32).to_string(),
                (_, -4..16) => return value.to_string(),
                parts => parts,
            }
        }
    };
    format!("{digits}e{exponent:+03}")
}

#[cfg(test)]
mod tests {
    use super::{Style, float};

    #[test]
    fn floats_are_written_as_in_c() {
        let general = |value| float(value, false, Some(Style::General));
        assert_eq!(
            [1500.0, 0.0, 1234567.0, 0.00001].map(general),
            ["1500", "0", "1.23457e+06", "1e-05"]
        );
        assert_eq!(float(-1500.0, false, Some(Style::Scientific)), "-1.500000e+03");
        assert_eq!(float(f64::from(0.1f32), true, None), "0.1");
        assert_eq!(float(1e100, false, None), "1e+100");
    }
}
