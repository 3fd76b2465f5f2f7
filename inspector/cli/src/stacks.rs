//! Writes threads and their stacks, for people and as JSON.

use rookscope_front::threads::{self, ThreadJson};
use rookscope_symbols::{Frame, FrameKind, Stack, Symbols};
use rookscope_values::Inspector;

use crate::outcome::Result;
use crate::output::{Output, Style};

/// Which frames to write, and how.
pub(crate) struct Listing<'a> {
    pub(crate) symbols: &'a Symbols,
    /// Only this frame.
    pub(crate) frame: Option<usize>,
    /// For the values of locals. None to leave them out.
    pub(crate) locals: Option<&'a Inspector>,
}

impl Listing<'_> {
    fn frames(&self, stack: &Stack) -> std::ops::Range<usize> {
        self.frame.map_or(0..stack.len(), |frame| frame..frame.saturating_add(1).min(stack.len()))
    }

    /// Writes a thread. Of a deep stack, only so many of the innermost and outermost frames.
    pub(crate) fn write(
        &self,
        out: &mut Output,
        number: usize,
        stack: &Stack,
        (inner, outer): (usize, usize),
    ) -> Result<()> {
        let thread = stack.thread();
        let name = thread.name.as_ref().map(|name| format!(" \"{name}\"")).unwrap_or_default();
        out.write(Style::Heading, format_args!("Thread {number}{name} (ID {})", thread.id))?;
        if let Some(crash) =
            self.symbols.target().crash().filter(|_| threads::has_crashed(self.symbols, thread))
        {
            out.write(Style::Error, format_args!(": {crash}"))?;
        }
        out.line("")?;
        let frames = self.frames(stack);
        let gap = if frames.len() > inner + outer + 1 {
            inner..frames.end - outer
        } else {
            frames.end..frames.end
        };
        for frame in frames.start..gap.start {
            self.write_frame(out, stack, frame)?;
        }
        if !gap.is_empty() {
            out.line(format_args!(
                "  ... {} frames left out; `threads --json` has them all",
                gap.len()
            ))?;
        }
        for frame in gap.end..frames.end {
            self.write_frame(out, stack, frame)?;
        }
        match stack.cut_short().filter(|_| frames.end == stack.len()) {
            Some(why) => out.line(format_args!("  The stack is cut short: {why}")),
            None => Ok(()),
        }
    }

    fn write_frame(&self, out: &mut Output, stack: &Stack, number: usize) -> Result<()> {
        let Some(frame) = self.symbols.frame(stack, number) else { return Ok(()) };
        let width = if self.symbols.target().arch().pointer_size == 4 { 10 } else { 14 };
        out.write(Style::Faint, format_args!("  #{number:<3} {:#0width$x}  ", frame.pc))?;
        out.line(describe(self.symbols, &frame))?;
        for local in self.locals.iter().flat_map(|it| threads::locals(it, stack, number)) {
            out.write(Style::Name, format_args!("         {}", local.name))?;
            out.line(format_args!(" = {}", local.value))?;
        }
        Ok(())
    }

    pub(crate) fn json(&self, number: usize, stack: &Stack) -> ThreadJson {
        ThreadJson::new(self.symbols, number, stack, self.frames(stack), self.locals)
    }
}

/// A frame's function and line.
pub(crate) fn describe(symbols: &Symbols, frame: &Frame) -> String {
    let function = frame.short_name().unwrap_or_else(|| "??".into());
    let kind = match frame.kind {
        FrameKind::Signal => return "<signal handler called>".into(),
        FrameKind::Call => "",
        FrameKind::Inlined => " (inlined)",
        FrameKind::TailCall => " (tail call)",
    };
    let guessed = if frame.is_guessed { " (guessed)" } else { "" };
    let place = match (&frame.source, frame.module.map(|module| &symbols.modules()[module])) {
        (Some(source), _) => format!(" at {source}"),
        (None, Some(module)) => {
            format!(" in {}+{:#x}", module.name(), frame.pc.wrapping_sub(module.base))
        }
        (None, None) => String::new(),
    };
    format!("{function}{kind}{guessed}{place}")
}
