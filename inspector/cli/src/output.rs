//! Writes to standard output and standard error, with colour, and with control characters escaped.

use crate::outcome::Result;
use rookscope_session::escape_for_terminal;
use std::borrow::Cow;
use std::fmt::Display;
use std::io::{self, BufWriter, IsTerminal, Seek, Stdout, Write};
use tempfile::SpooledTempFile;

/// The role of a piece of text, which decides its colour.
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

/// Output that is held back goes to a temporary file once it is longer than this.
const HELD_IN_MEMORY: usize = 64 << 20;

/// Standard output, or what stands in for it while the output is held back.
struct Sink {
    stdout: Stdout,
    held: Option<SpooledTempFile>,
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.held {
            Some(held) => held.write(bytes),
            None => self.stdout.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }
}

/// Buffered standard output.
pub(crate) struct Output {
    writer: BufWriter<Sink>,
    colour: bool,
}

impl Output {
    pub(crate) fn stdout() -> Output {
        let stdout = io::stdout();
        let colour = wants_colour(&stdout);
        Output { colour, writer: BufWriter::with_capacity(1 << 16, Sink { stdout, held: None }) }
    }

    /// Keeps all further output until [`Self::release`], so that no write waits for its reader.
    pub(crate) fn hold_back(&mut self) {
        self.writer.get_mut().held = Some(SpooledTempFile::new(HELD_IN_MEMORY));
    }

    /// As [`Self::flush`], and also shows what was held back.
    pub(crate) fn release(&mut self) -> Result<()> {
        self.flush()?;
        let sink = self.writer.get_mut();
        if let Some(mut held) = sink.held.take() {
            held.rewind()?;
            io::copy(&mut held, sink)?;
        }
        self.flush()
    }

    /// Writes part of a line. Control characters are escaped, line breaks too.
    pub(crate) fn write(&mut self, style: Style, text: impl Display) -> Result<()> {
        let text = text.to_string();
        Ok(self
            .writer
            .write_all(style.paint(&escape_for_terminal(&text), self.colour).as_bytes())?)
    }

    /// Writes plain text, escaped, and ends the line.
    pub(crate) fn line(&mut self, text: impl Display) -> Result<()> {
        self.write(Style::Plain, text)?;
        Ok(self.writer.write_all(b"\n")?)
    }

    /// Writes a whole line in one style.
    pub(crate) fn styled_line(&mut self, style: Style, text: impl Display) -> Result<()> {
        self.write(style, text)?;
        self.line("")
    }

    /// Writes indented JSON and ends the line.
    pub(crate) fn json(&mut self, value: &impl serde::Serialize) -> Result<()> {
        serde_json::to_writer_pretty(&mut self.writer, value).map_err(io::Error::from)?;
        self.line("")
    }

    /// The stream itself, for formats that do their own escaping.
    pub(crate) fn raw(&mut self) -> &mut BufWriter<impl Write + use<>> {
        &mut self.writer
    }

    /// Shows what was written so far, so that a following message on standard error comes after it.
    pub(crate) fn flush(&mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }

    pub(crate) fn finish(mut self) -> Result<()> {
        self.release()
    }
}

fn wants_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").map_or(cfg!(unix), |terminal| terminal != "dumb")
}

pub(crate) fn error(message: impl Display) {
    labelled(format_args!("error: {message}"));
}

pub(crate) fn warn(message: impl Display) {
    labelled(format_args!("warning: {message}"));
}

pub(crate) fn note(message: impl Display) {
    labelled(format_args!("note: {message}"));
}

/// Writes lines to standard error, with colour on an `error:` or `warning:` that starts one.
pub(crate) fn labelled(text: impl Display) {
    let mut stderr = io::stderr().lock();
    let colour = wants_colour(&stderr);
    for line in text.to_string().lines() {
        let line = escape_for_terminal(line);
        let (label, style) = [("error:", Style::Error), ("warning:", Style::Warning)]
            .into_iter()
            .find(|(label, _)| line.starts_with(label))
            .unwrap_or(("", Style::Plain));
        let line = format!("{}{}\n", style.paint(label, colour), &line[label.len()..]);
        // There is nowhere left to report a failure.
        let _ = stderr.write_all(line.as_bytes());
    }
}
