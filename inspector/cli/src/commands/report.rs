//! `rookscope report`: the crash and the heap as one HTML file.

use crate::analysis::{analyse, with_progress};
use crate::outcome::{Error, Result, Status};
use crate::output::{self, Output};
use crate::stacks::describe;
use crate::target::{Opened, TargetArguments, Viewpoint};
use crate::{files, layouts};
use rookscope_report::{Frame, Memory, Page, Thread, Variable};
use rookscope_symbols::Stack;
use std::path::{Path, PathBuf};

/// How many of a deep stack's innermost and outermost frames are shown.
const FRAMES: (usize, usize) = (150, 50);
/// How many of the first thread's frames show their locals.
const FRAMES_WITH_LOCALS: usize = 32;
const GLOBALS: usize = 500;

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    /// The HTML file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Leave out variables' values, keys, samples of leaked blocks and the command line
    #[arg(long)]
    no_values: bool,
    /// The thread to show first, by its number in `threads` or its ID [default: the crashed or main one]
    #[arg(long, value_name = "N")]
    thread: Option<u64>,
    #[command(flatten)]
    target: TargetArguments,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let viewpoint = Viewpoint { thread: arguments.thread, frame: None };
    let opened = arguments.target.open()?.seen_from(viewpoint)?;
    let mut inputs = layouts::expand(&arguments.target.options.layouts)?;
    inputs.push(Path::new(&arguments.target.target).into());
    inputs.extend(opened.target.facts().modules.iter().map(|module| module.path.clone()));
    if let Some(input) = inputs.iter().find(|input| files::is_same_file(input, &arguments.output)) {
        return Err(Error::new(format_args!(
            "the report would overwrite {}, which it is made from. Give -o another name",
            input.display()
        )));
    }
    let page = page(&opened, !arguments.no_values)?;
    opened.confirm()?;
    files::write(&[(arguments.output.clone(), page.to_html())])?;
    let caution = if page.has_values { "; it holds parts of the program's memory" } else { "" };
    out.line(format_args!("Wrote {}{caution}", arguments.output.display()))?;
    Ok(Status::Fine)
}

fn page(opened: &Opened, has_values: bool) -> Result<Page> {
    let (symbols, facts) = (&*opened.symbols, opened.target.facts());
    let heap = analyse(opened)?;
    let memory = with_progress(|progress| Memory::gather(&heap, has_values, progress))?;

    let first = opened.thread.unwrap_or(0);
    let order = std::iter::once(first).chain((0..facts.threads.len()).filter(|&at| at != first));
    let mut place = None;
    let threads = order.filter_map(|at| {
        let stack = symbols.stack(facts.threads.get(at)?);
        if at == 0 {
            place = symbols.own_frame(&stack).map(|(_, frame)| describe(symbols, &frame));
        }
        Some(thread(opened, at + 1, &stack, has_values && at == first))
    });
    let threads = threads.collect();

    let globals = if has_values { symbols.own_globals() } else { Vec::new() };
    let shown = globals.iter().take(GLOBALS);
    let shown = shown.map(|global| symbols.variable(global, facts.threads.get(first)));
    let shown = shown.map(|global| variable(opened, &global)).collect();

    let mut warnings = opened.inspector.take_warnings();
    warnings.iter().for_each(output::warn);
    warnings.splice(0..0, opened.target.warnings().iter().map(ToString::to_string));

    let program = facts.modules.first().map(|module| &module.path);
    let known = [
        ("Program", program.map(|path| path.display().to_string())),
        ("Command", facts.command_line.clone().filter(|_| has_values)),
        ("Target", Some(format!("{}, {}", facts.kind, facts.arch))),
        ("Process", facts.pid.map(|pid| pid.to_string())),
        ("Written by", Some(format!("rookscope {}", env!("CARGO_PKG_VERSION")))),
    ];
    let name = program.and_then(|path| path.file_name());
    Ok(Page {
        program: name.map_or_else(|| facts.kind.to_string(), |name| name.display().to_string()),
        crash: facts.crash.as_ref().map(|crash| match place {
            Some(place) => format!("{crash} in {place}"),
            None => crash.to_string(),
        }),
        facts: known.into_iter().filter_map(|(name, fact)| Some((name, fact?))).collect(),
        warnings,
        has_values,
        threads,
        globals: shown,
        globals_left_out: globals.len().saturating_sub(GLOBALS),
        memory,
    })
}

fn thread(opened: &Opened, number: usize, stack: &Stack, with_locals: bool) -> Thread {
    let symbols = &*opened.symbols;
    let left_out = stack.len().saturating_sub(FRAMES.0 + FRAMES.1);
    let shown = (0..stack.len().min(FRAMES.0)).chain(FRAMES.0 + left_out..stack.len());
    let frames = shown.filter_map(|number| {
        let frame = symbols.frame(stack, number)?;
        let wanted = with_locals && number < FRAMES_WITH_LOCALS;
        let locals = if wanted { symbols.locals(stack, number) } else { Vec::new() };
        Some(Frame {
            number,
            address: format!("{:#x}", frame.pc),
            text: describe(symbols, &frame),
            locals: locals.iter().map(|local| variable(opened, &local.variable)).collect(),
        })
    });
    let name = stack.thread().name.as_ref().map(|name| format!(" \"{name}\"")).unwrap_or_default();
    let notes = [
        (left_out > 0).then(|| format!("{left_out} frames from #{} on are left out.", FRAMES.0)),
        stack.cut_short().map(|why| format!("The stack is cut short: {why}")),
    ];
    Thread {
        title: format!("Thread {number}{name} (ID {})", stack.thread().id),
        frames: frames.collect(),
        notes: notes.into_iter().flatten().collect(),
    }
}

fn variable(opened: &Opened, variable: &rookscope_symbols::Variable) -> Variable {
    Variable {
        name: variable.name.clone(),
        type_name: opened.symbols.type_name(variable.ty).into(),
        value: opened.inspector.line(&opened.inspector.variable(variable)),
    }
}
