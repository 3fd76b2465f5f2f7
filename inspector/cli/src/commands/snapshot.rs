//! `rookscope snapshot`: writes a core of a live process.

use crate::outcome::{Error, Result, Status};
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
    let Some(pid) = rookscope_memory::process_id(&arguments.process)? else {
        let given = arguments.process.display();
        return Err(Error::new(format_args!(
            "`{given}` is not a live process. Name one as pid:1234"
        )));
    };
    rookscope_memory::snapshot(pid, &arguments.output)?.iter().for_each(output::warn);
    Ok(Status::Fine)
}
