//! Standard output and standard error: colour, and text that stays text.

use crate::outcome::Result;
use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Stdout, Write};

/// What a piece of text is, and so its colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Style {
    Plain,
    Heading,
    Name,
    Faint,
    Warning,
    Error,
}

impl Style {
    fn paint(self, text: &str, colour: bool) -> Cow<'_, str> {
        let code = match self {
            Style::Heading if colour => "1",
            Style::Name if colour => "36",
            Style::Faint if colour => "2",
            Style::Warning if colour => "1;33",
            Style::Error if colour => "1;31",
            _ => return text.into(),
        };
        format!("\x1b[{code}m{text}\x1b[0m").into()
    }
}

/// Buffered standard output.
pub(crate) struct Output {
    writer: BufWriter<Stdout>,
    colour: bool,
}

impl Output {
    pub(crate) fn stdout() -> Output {
        let stdout = io::stdout();
        Output { colour: wants_colour(&stdout), writer: BufWriter::with_capacity(1 << 16, stdout) }
    }

    /// Writes part of a line. Control characters are escaped, line breaks too.
    pub(crate) fn write(&mut self, style: Style, text: impl Display) -> Result<()> {
        let text = text.to_string();
        Ok(self.writer.write_all(style.paint(&escape(&text), self.colour).as_bytes())?)
    }

    /// Writes plain text, escaped, and ends the line.
    pub(crate) fn line(&mut self, text: impl Display) -> Result<()> {
        self.write(Style::Plain, text)?;
        Ok(self.writer.write_all(b"\n")?)
    }

    /// Writes indented JSON and ends the line.
    pub(crate) fn json(&mut self, value: &impl serde::Serialize) -> Result<()> {
        serde_json::to_writer_pretty(&mut self.writer, value).map_err(io::Error::from)?;
        self.line("")
    }

    /// For formats that do their own escaping.
    pub(crate) fn raw(&mut self) -> &mut BufWriter<Stdout> {
        &mut self.writer
    }

    /// Shows what was written so far, so that a following message on standard error comes after it.
    pub(crate) fn flush(&mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.flush()
    }
}

fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").map_or(cfg!(unix), |terminal| terminal != "dumb")
}

/// `text` with whatever could move the cursor or reorder the line spelled out.
pub(crate) fn escape(text: &str) -> Cow<'_, str> {
    let is_active =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(is_active) {
        return text.into();
    }
    let spell = |c: char| match c {
        _ if !is_active(c) => c.to_string(),
        '\n' | '\r' | '\t' => c.escape_default().to_string(),
        '\0'..='\x7f' => format!("\\x{:02x}", c as u32),
        _ => c.escape_unicode().to_string(),
    };
    text.chars().map(spell).collect::<String>().into()
}

pub(crate) fn error(message: impl Display) {
    rendered(format_args!("error: {message}"));
}

pub(crate) fn warn(message: impl Display) {
    rendered(format_args!("warning: {message}"));
}

pub(crate) fn note(message: impl Display) {
    rendered(format_args!("note: {message}"));
}

/// Writes lines to standard error, with colour on an `error:` or `warning:` that starts one.
pub(crate) fn rendered(text: impl Display) {
    let mut stderr = io::stderr().lock();
    let colour = wants_colour(&stderr);
    for line in text.to_string().lines() {
        let line = escape(line);
        let (label, style) = [("error:", Style::Error), ("warning:", Style::Warning)]
            .into_iter()
            .find(|(label, _)| line.starts_with(label))
            .unwrap_or(("", Style::Plain));
        let line = format!("{}{}\n", style.paint(label, colour), &line[label.len()..]);
        // There is nowhere left to report a failure.
        let _ = stderr.write_all(line.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn text_cannot_steer_the_terminal() {
        assert_eq!(escape("a\x1b[2J\n\u{9b}\u{202e}é"), r"a\x1b[2J\n\u{9b}\u{202e}é");
    }
}
