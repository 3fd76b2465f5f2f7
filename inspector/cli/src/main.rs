//! The `rookscope` command. It parses arguments and prints results, and decides nothing itself.
//!
//! Each command is one file in [`commands`]. It opens a session ([`target`]), asks the session crate
//! one question, and renders the typed answer as text or as JSON. To add a command, first add its
//! question to the session crate, whose introduction lists the steps.
//!
//! Results go to standard output through [`output::Output`], and everything else to standard error.
//! No command prints by any other means, so text from a target cannot reach the terminal unescaped.

mod commands;
mod out_of_memory;
mod outcome;
mod output;
mod overview;
mod progress_bar;
mod stacks;
mod table;
mod target;

use outcome::{Error, Status};
use std::process::ExitCode;

#[global_allocator]
static ALLOCATOR: out_of_memory::ExitWhenExhausted = out_of_memory::ExitWhenExhausted;

fn main() -> ExitCode {
    let mut out = output::Output::stdout();
    let outcome = commands::Arguments::from_process().and_then(|arguments| arguments.run(&mut out));
    match (outcome, out.finish()) {
        // A reader such as `head` closes the pipe when it has seen enough. That is not a failure.
        (Err(Error::PipeClosed), _) | (Ok(Status::Fine), Ok(()) | Err(Error::PipeClosed)) => {
            ExitCode::SUCCESS
        }
        (Ok(Status::Found), Ok(()) | Err(Error::PipeClosed)) => ExitCode::from(1),
        (Err(error), _) | (_, Err(error)) => {
            error.report();
            ExitCode::from(2)
        }
    }
}
