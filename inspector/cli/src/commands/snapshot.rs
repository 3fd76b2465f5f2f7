//! `rookscope snapshot`: writes a core of a live process.

use crate::outcome::{Result, Status};
use crate::output::{self, Output};
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The process, which runs on afterwards
    #[arg(value_name = "pid:N")]
    process: OsString,
    /// The core to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub(crate) fn run(arguments: Arguments, _out: &mut Output) -> Result {
    rookscope_session::snapshot(&arguments.process, &arguments.output)?
        .iter()
        .for_each(output::warn);
    Ok(Status::Fine)
}
