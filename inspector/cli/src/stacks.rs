//! Writes a thread or a task, and its stack, as text.

use crate::outcome::Result;
use crate::output::{Output, Style};
use rookscope_session::Session;
use rookscope_session::groups::numbers;
use rookscope_session::tasks::TaskStack;
use rookscope_session::threads::{Frames, StackFrame, ThreadStack};

/// Chooses the innermost and outermost frames of a deep stack.
pub(crate) fn ends(session: &Session, thread: usize, (inner, outer): (usize, usize)) -> Frames {
    // A single frame is never left out, since the line that says so would take as much room.
    let is_deep = session.unwound(thread).is_some_and(|stack| stack.len() > inner + outer + 1);
    if is_deep { Frames::Ends { inner, outer } } else { Frames::All }
}

pub(crate) fn write(session: &Session, stack: &ThreadStack, out: &mut Output) -> Result<()> {
    write_group(session, stack, &[stack.number - 1], out)
}

/// Writes the stack that the threads at these positions have in common.
pub(crate) fn write_group(
    session: &Session,
    stack: &ThreadStack,
    threads: &[usize],
    out: &mut Output,
) -> Result<()> {
    match threads.len() {
        1 => out.write(Style::Heading, stack.title())?,
        count => {
            out.write(Style::Heading, format_args!("{count} threads: {}", numbers(threads)))?
        }
    }
    if let Some(crash) = session.crash_in(stack.number - 1) {
        out.write(Style::Error, format_args!(": {crash}"))?;
    }
    out.line("")?;
    if stack.wait.is_some() {
        write_waits(session, threads, out)?;
    }
    for frame in &stack.frames {
        if frame.number == stack.left_out.end && !stack.left_out.is_empty() {
            let count = stack.left_out.len();
            out.line(format_args!("  ... {count} frames left out; `threads --json` has them all"))?;
        }
        write_frame(session, frame, out)?;
    }
    let shows_the_end = stack.frames.last().is_none_or(|last| last.number + 1 == stack.depth);
    write_cut_short(stack.cut_short.as_deref().filter(|_| shows_the_end), out)
}

/// Threads with one stack may still wait for different things.
fn write_waits(session: &Session, threads: &[usize], out: &mut Output) -> Result<()> {
    for (wait, alike) in session.waits_among(threads) {
        let who = match alike.len() {
            _ if threads.len() == 1 => "It".into(),
            count if count == threads.len() => "Each".into(),
            1 => format!("Thread {}", numbers(&alike)),
            _ => format!("Each of threads {}", numbers(&alike)),
        };
        let style = if wait.deadlocked { Style::Error } else { Style::Name };
        out.write(style, format_args!("  {who} {}", wait.describe()))?;
        out.line("")?;
    }
    Ok(())
}

/// Writes the frames that the tasks at these positions have in common, with the first one's locals.
pub(crate) fn write_task(
    session: &Session,
    task: &TaskStack,
    tasks: &[usize],
    out: &mut Output,
) -> Result<()> {
    let (number, kind) = (task.number, task.kind_name());
    let title = match tasks.len() {
        1 => format!("Task {number}: {}", task.summary),
        count => format!(
            "{count} tasks, each a {kind}: {} (with the locals of task {number})",
            numbers(tasks)
        ),
    };
    out.write(Style::Heading, title)?;
    out.line("")?;
    if let Some(awaited) = &task.awaits {
        out.write(Style::Name, format_args!("  It awaits {awaited}"))?;
        out.line("")?;
    }
    task.frames.iter().try_for_each(|frame| write_frame(session, frame, out))?;
    write_cut_short(task.cut_short.as_deref(), out)
}

fn write_frame(session: &Session, frame: &StackFrame, out: &mut Output) -> Result<()> {
    let width = if session.target().arch().pointer_size == 4 { 10 } else { 14 };
    out.write(Style::Faint, format_args!("  #{:<3} ", frame.number))?;
    if frame.has_address() {
        out.write(Style::Faint, format_args!("{:#0width$x}  ", frame.frame.pc))?;
    }
    out.line(frame.describe())?;
    for local in frame.locals.iter().flatten() {
        out.write(Style::Name, format_args!("         {}", local.name))?;
        out.line(format_args!(" = {}", local.value))?;
    }
    Ok(())
}

fn write_cut_short(why: Option<&str>, out: &mut Output) -> Result<()> {
    why.map_or(Ok(()), |why| out.line(format_args!("  The stack is cut short: {why}")))
}
