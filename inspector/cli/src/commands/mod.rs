//! The commands, one in each file.
//!
//! A file has the command's `Arguments`, whose doc comments are its `--help`, and a function
//! `run(Arguments, &mut Output) -> Result`. A new command also needs a variant of [`Command`] and a
//! line in [`Arguments::run`]. The man page and the completions follow by themselves.

mod completions;
mod diff;
mod draft;
pub(crate) mod explain;
mod export;
mod find;
mod generate;
mod heap;
mod import;
mod inspect;
mod leaks;
mod lint;
mod man;
mod print;
mod report;
mod schema;
mod slack;
mod snapshot;
mod threads;
mod verify;
mod why;

use crate::outcome::{Error, Result};
use crate::output::Output;
use crate::target::{ScopeOptions, TargetArguments, TargetOptions};
use clap::{CommandFactory, Parser, Subcommand};
use rookscope_schema::near_miss;
use std::ffi::OsString;

/// Describe a container once; see it in Visual Studio, LLDB, GDB and a core dump.
#[derive(clap::Parser)]
#[command(
    name = "rookscope",
    version,
    args_conflicts_with_subcommands = true,
    subcommand_negates_reqs = true,
    arg_required_else_help = true,
    after_help = "Exit status: 0 fine, 1 it ran and found something, 2 it could not run."
)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    /// A core, minidump, image, executable or pid:N to explore; into a pipe, an overview
    #[arg(required = true)]
    target: Option<OsString>,
    /// An earlier dump of the same program, to see what grew since
    #[arg(long, value_name = "TARGET")]
    baseline: Option<OsString>,
    #[command(flatten)]
    options: TargetOptions,
    #[command(flatten)]
    scope: ScopeOptions,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Write a Natvis file, a GDB script and an LLDB script from layouts
    Gen(generate::Arguments),
    /// Check layouts; with --exe, against each instantiation in a program
    Lint(lint::Arguments),
    /// Print layouts as JSON
    Schema(schema::Arguments),
    /// Print a Natvis file as a layout
    Import(import::Arguments),
    /// Say why the program died or hangs
    Explain(explain::Arguments),
    /// Write a layout for a value's type, from its instances in the target
    Draft(draft::Arguments),
    /// Show values, for people
    #[command(after_help = "Example: rookscope print core 'g_world.players[0]'")]
    Print(print::Arguments),
    /// Write one value, whole, as JSON
    Export(export::Arguments),
    /// Stacks, with source lines and, on request, locals
    Threads(threads::Arguments),
    /// Write a core of a live process, which GDB and LLDB also open
    Snapshot(snapshot::Arguments),
    /// Where the memory is, by tag, owner, type, size or site
    #[command(after_help = "Example: rookscope heap core --by owner --depth 2")]
    Heap(heap::Arguments),
    /// Unused capacity, by container
    #[command(after_help = "Example: rookscope slack -l engine.layout core")]
    Slack(slack::Arguments),
    /// Blocks that nothing reaches
    #[command(after_help = "Example: rookscope leaks core --by type")]
    Leaks(leaks::Arguments),
    /// For an address: its block, who points at it, and the path from a root
    #[command(after_help = "Example: rookscope why core '&g_world.players[0]'")]
    Why(why::Arguments),
    /// Find objects by type and condition, or strings by their text
    #[command(after_help = "Example: rookscope find core --type Client --where 'ping > 300'")]
    Find(find::Arguments),
    /// What grew between two targets
    #[command(after_help = "Example: rookscope diff old.core new.core --depth 2")]
    Diff(diff::Arguments),
    /// Every reachable container and header that is corrupt
    Verify(verify::Arguments),
    /// Write the crash and the heap as one HTML file
    Report(report::Arguments),
    /// Print the script that completes rookscope's arguments in a shell
    Completions(completions::Arguments),
    /// Print the man page
    Man,
}

impl Arguments {
    /// Parses the process's arguments, or exits with a message.
    pub(crate) fn from_process() -> Result<Arguments> {
        // Any first word could be a target, so clap suggests no command by itself.
        if let Some(word) = std::env::args_os().nth(1).and_then(|word| word.into_string().ok())
            && word.bytes().all(|byte| byte.is_ascii_alphabetic())
            && !std::path::Path::new(&word).exists()
            && !Command::has_subcommand(&word)
            && word != "help"
            && let command = Arguments::command()
            && let Some(near) = near_miss(&word, command.get_subcommands().map(|it| it.get_name()))
        {
            let message =
                format!("'{word}' is neither a command nor a file; did you mean '{near}'?");
            return Err(Error::new(message));
        }
        Ok(Arguments::parse())
    }

    pub(crate) fn run(self, out: &mut Output) -> Result {
        let Some(command) = self.command else {
            let target = self.target.unwrap_or_default();
            return inspect::run(
                TargetArguments { target, options: self.options },
                self.scope,
                self.baseline,
                out,
            );
        };
        match command {
            Command::Gen(arguments) => generate::run(arguments, out),
            Command::Import(arguments) => import::run(arguments, out),
            Command::Draft(arguments) => draft::run(arguments, out),
            Command::Lint(arguments) => lint::run(arguments, out),
            Command::Explain(arguments) => explain::run(arguments, out),
            Command::Print(arguments) => print::run(arguments, out),
            Command::Export(arguments) => export::run(arguments, out),
            Command::Schema(arguments) => schema::run(arguments, out),
            Command::Threads(arguments) => threads::run(arguments, out),
            Command::Snapshot(arguments) => snapshot::run(arguments, out),
            Command::Heap(arguments) => heap::run(arguments, out),
            Command::Slack(arguments) => slack::run(arguments, out),
            Command::Leaks(arguments) => leaks::run(arguments, out),
            Command::Why(arguments) => why::run(arguments, out),
            Command::Find(arguments) => find::run(arguments, out),
            Command::Diff(arguments) => diff::run(arguments, out),
            Command::Report(arguments) => report::run(arguments, out),
            Command::Completions(arguments) => completions::run(arguments, out),
            Command::Man => man::run(out),
            Command::Verify(arguments) => verify::run(arguments, out),
        }
    }
}
