//! Writes a thread and its stack as text.

use crate::outcome::Result;
use crate::output::{Output, Style};
use rookscope_session::Session;
use rookscope_session::threads::{Frames, ThreadStack};

/// Chooses the innermost and outermost frames of a deep stack.
pub(crate) fn ends(session: &Session, thread: usize, (inner, outer): (usize, usize)) -> Frames {
    // A single frame is never left out, since the line that says so would take as much room.
    let is_deep = session.unwound(thread).is_some_and(|stack| stack.len() > inner + outer + 1);
    if is_deep { Frames::Ends { inner, outer } } else { Frames::All }
}

pub(crate) fn write(session: &Session, stack: &ThreadStack, out: &mut Output) -> Result<()> {
    out.write(Style::Heading, stack.title())?;
    if let Some(crash) = session.crash_in(stack.number - 1) {
        out.write(Style::Error, format_args!(": {crash}"))?;
    }
    out.line("")?;
    let width = if session.target().arch().pointer_size == 4 { 10 } else { 14 };
    for frame in &stack.frames {
        if frame.number == stack.left_out.end && !stack.left_out.is_empty() {
            let count = stack.left_out.len();
            out.line(format_args!("  ... {count} frames left out; `threads --json` has them all"))?;
        }
        out.write(
            Style::Faint,
            format_args!("  #{:<3} {:#0width$x}  ", frame.number, frame.frame.pc),
        )?;
        out.line(frame.describe())?;
        for local in frame.locals.iter().flatten() {
            out.write(Style::Name, format_args!("         {}", local.name))?;
            out.line(format_args!(" = {}", local.value))?;
        }
    }
    let shows_the_end = stack.frames.last().is_none_or(|last| last.number + 1 == stack.depth);
    match &stack.cut_short {
        Some(why) if shows_the_end => out.line(format_args!("  The stack is cut short: {why}")),
        _ => Ok(()),
    }
}
