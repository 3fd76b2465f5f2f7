//! `rookscope completions`: the script that completes arguments in a shell.

use crate::outcome::{Result, Status};
use crate::output::Output;
use clap::CommandFactory;
use std::io::Write;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The shell that is to load the script
    shell: clap_complete::Shell,
}

pub(crate) fn run(Arguments { shell }: Arguments, out: &mut Output) -> Result {
    // The generator panics if a write fails, as one into a closed pipe does.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut super::Arguments::command(), "rookscope", &mut script);
    out.raw().write_all(&script)?;
    Ok(Status::Fine)
}
