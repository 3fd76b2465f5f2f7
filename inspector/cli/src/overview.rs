//! What `rookscope TARGET` prints when its output is no terminal.

use rookscope_memory::Kind;
use rookscope_symbols::{Frame, Global, Stack, Symbols, Variable};

use crate::outcome::Result;
use crate::output::Output;
use crate::stacks::{Listing, describe};

/// How many of the innermost and outermost frames are shown.
const FRAMES: (usize, usize) = (25, 5);
const GLOBALS: usize = 40;
/// How many frames are searched for the program's own code.
const SEARCHED: usize = 200;

/// `summarize` gives a variable's value on one line.
pub(crate) fn write(
    out: &mut Output,
    symbols: &Symbols,
    thread: Option<usize>,
    summarize: &dyn Fn(&Variable) -> String,
) -> Result<()> {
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
        if let Some((number, frame)) = own_frame(symbols, &stack) {
            out.line(format_args!("In:       #{number} {}", describe(symbols, &frame)))?;
        }
        out.line(format_args!("Threads:  {}", facts.threads.len()))?;
        out.line("")?;
        Listing { symbols, frame: None, summarize: None }.write(
            out,
            position + 1,
            &stack,
            FRAMES,
        )?;
    }

    let is_own = |global: &Global| {
        !symbols.declared_at(global).is_some_and(|source| source.is_third_party())
    };
    // A raw file's program gives it types, but its globals are not in it.
    let globals = if facts.kind == Kind::Raw { Vec::new() } else { symbols.globals(0) };
    let mut globals = globals.iter().filter(|global| is_own(global)).peekable();
    if globals.peek().is_some() {
        out.line("")?;
        out.line("Globals")?;
    }
    for global in globals.by_ref().take(GLOBALS) {
        out.line(format_args!(
            "  {} = {}",
            global.name,
            summarize(&symbols.variable(global, thread))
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

/// The innermost frame with a line that the program's authors wrote, or else the innermost of all.
fn own_frame(symbols: &Symbols, stack: &Stack) -> Option<(usize, Frame)> {
    let frames = || (0..SEARCHED).map_while(|number| Some((number, symbols.frame(stack, number)?)));
    let is_own = |frame: &Frame| {
        let module = frame.module.map(|module| &symbols.modules()[module]);
        let is_system = |module: &rookscope_memory::Module| {
            !module.is_main
                && ["/lib", "/lib32", "/lib64", "/usr/lib", "/usr/lib32", "/usr/lib64"]
                    .iter()
                    .any(|folder| module.path.starts_with(folder))
        };
        frame.source.as_ref().is_some_and(|source| !source.is_third_party())
            && !module.is_some_and(is_system)
    };
    frames().find(|(_, frame)| is_own(frame)).or_else(|| frames().next())
}
