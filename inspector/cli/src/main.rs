//! The `rookscope` binary: arguments and output only.
//!
//! Results go to standard output through [`output::Output`], everything else to standard error.
//! A command never prints by itself, so that text from a target cannot reach the terminal unescaped.

mod analysis;
mod commands;
mod files;
mod layouts;
mod outcome;
mod output;
mod overview;
mod stacks;
mod table;
mod target;
mod watch;

use outcome::{Error, Status};
use std::process::ExitCode;

fn main() -> ExitCode {
    let mut out = output::Output::stdout();
    let outcome = commands::Arguments::from_process().and_then(|arguments| arguments.run(&mut out));
    match (outcome, out.finish()) {
        // The reader has seen enough, which is no failure.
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
