//! One file to a command. Each has its `Arguments`, and `run(Arguments, &mut Output) -> Result`.

mod inspect;
mod snapshot;
mod threads;

use crate::outcome::Result;
use crate::output::Output;
use crate::target::{TargetArguments, TargetOptions};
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
    #[command(flatten)]
    options: TargetOptions,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Stacks, with source lines and, on request, locals
    Threads(threads::Arguments),
    /// Write a core of a live process, which GDB and LLDB also open
    Snapshot(snapshot::Arguments),
}

impl Arguments {
    pub(crate) fn run(self, out: &mut Output) -> Result {
        let Some(command) = self.command else {
            let target = self.target.unwrap_or_default();
            return inspect::run(TargetArguments { target, options: self.options }, out);
        };
        match command {
            Command::Threads(arguments) => threads::run(arguments, out),
            Command::Snapshot(arguments) => snapshot::run(arguments, out),
        }
    }
}
