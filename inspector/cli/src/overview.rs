//! What `rookscope TARGET` prints when its output is not a terminal.

use crate::commands::explain;
use crate::outcome::Result;
use crate::output::Output;
use crate::progress_bar::with_progress;
use crate::stacks;
use rookscope_session::tree::Node;
use rookscope_session::{Scope, Session};
use std::sync::Arc;

/// How many of the innermost and outermost frames are shown.
const SHOWN_FRAMES: (usize, usize) = (25, 5);
const SHOWN_GLOBALS: usize = 40;

pub(crate) fn write(session: &Arc<Session>, scope: Scope, out: &mut Output) -> Result<()> {
    if session.has_run() {
        explain::write_opening(&with_progress(|progress| session.explain(progress))?, out)?;
        out.line("")?;
    }
    let facts = session.facts();
    let pid = facts.pid.map(|pid| format!(", process {pid}")).unwrap_or_default();
    out.line(format_args!("Target:   {}, {}{pid}", facts.kind, facts.arch))?;
    if let Some((program, libraries)) = facts.modules.split_first() {
        let libraries = match libraries.len() {
            0 => String::new(),
            count => format!(", with {count} libraries"),
        };
        out.line(format_args!("Program:  {}{libraries}", program.path.display()))?;
    }
    if let Some(command) = &facts.command_line {
        out.line(format_args!("Command:  {command}"))?;
    }
    if let Some(crash) = &facts.crash {
        out.line(format_args!("Crash:    {crash}"))?;
    }

    if !facts.threads.is_empty() {
        if let Some(frame) = session.own_frame(scope.thread) {
            out.line(format_args!("In:       #{} {}", frame.number, frame.describe()))?;
        }
        out.line(format_args!("Threads:  {}", facts.threads.len()))?;
        out.line("")?;
        let frames = stacks::ends(session, scope.thread, SHOWN_FRAMES);
        stacks::write(session, &session.stack(scope.thread, frames, false)?, out)?;
    }

    let count = session.globals().len();
    if count > 0 {
        out.line("")?;
        out.line("Globals")?;
    }
    for global in Node::globals(session, scope).children(0).take(SHOWN_GLOBALS) {
        out.line(format_args!("  {} = {}", global.name, global.summary))?;
    }
    if count > SHOWN_GLOBALS {
        out.line(format_args!("  ... and {} more", count - SHOWN_GLOBALS))?;
    }
    out.line("")?;
    out.line(
        "`rookscope print TARGET NAME` shows a value; `rookscope --help` lists the other commands.",
    )
}
