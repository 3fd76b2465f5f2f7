//! What `rookscope TARGET` prints when its output is no terminal.

use rookscope_values::Inspector;

use crate::outcome::Result;
use crate::output::Output;
use crate::stacks::{Listing, describe};

/// How many of the innermost and outermost frames are shown.
const FRAMES: (usize, usize) = (25, 5);
const GLOBALS: usize = 40;

pub(crate) fn write(out: &mut Output, inspector: &Inspector, thread: Option<usize>) -> Result<()> {
    let symbols = inspector.symbols();
    let target = symbols.target();
    let facts = target.facts();
    let pid = facts.pid.map(|pid| format!(", process {pid}")).unwrap_or_default();
    out.line(format_args!("Target:   {}, {}{pid}", facts.kind, facts.arch))?;
    if let Some((program, libraries)) = facts.modules.split_first() {
        let libraries = if libraries.is_empty() {
            String::new()
        } else {
            format!(", with {} libraries", libraries.len())
        };
        out.line(format_args!("Program:  {}{libraries}", program.path.display()))?;
    }
    if let Some(command) = &facts.command_line {
        out.line(format_args!("Command:  {command}"))?;
    }
    if let Some(crash) = &facts.crash {
        out.line(format_args!("Crash:    {crash}"))?;
    }

    let position = thread.unwrap_or(0);
    let thread = facts.threads.get(position);
    if let Some(stack) = thread.map(|thread| symbols.stack(thread)) {
        if let Some((number, frame)) = symbols.own_frame(&stack) {
            out.line(format_args!("In:       #{number} {}", describe(symbols, &frame)))?;
        }
        out.line(format_args!("Threads:  {}", facts.threads.len()))?;
        out.line("")?;
        Listing { symbols, frame: None, locals: None }.write(out, position + 1, &stack, FRAMES)?;
    }

    let globals = symbols.own_globals();
    let mut globals = globals.iter().peekable();
    if globals.peek().is_some() {
        out.line("")?;
        out.line("Globals")?;
    }
    for global in globals.by_ref().take(GLOBALS) {
        out.line(format_args!(
            "  {} = {}",
            global.name,
            inspector.line(&inspector.variable(&symbols.variable(global, thread)))
        ))?;
    }
    match globals.count() {
        0 => {}
        more => out.line(format_args!("  ... and {more} more"))?,
    }
    out.line("")?;
    out.line(
        "`rookscope print TARGET NAME` shows a value; `rookscope --help` lists the other commands.",
    )
}
