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
    /// Keep the process stopped while the core is written, and take no memory for a copy
    #[arg(long)]
    keep_stopped: bool,
}

pub(crate) fn run(arguments: Arguments, _out: &mut Output) -> Result {
    let Arguments { process, output: core, keep_stopped } = arguments;
    let snapshot = rookscope_session::snapshot(&process, &core, keep_stopped)?;
    snapshot.warnings.iter().for_each(output::warn);
    crate::target::print_pause(snapshot.paused);
    Ok(Status::Fine)
}
