//! `rookscope report`: the crash and the heap as one HTML file.

use crate::outcome::{Result, Status};
use crate::output::Output;
use crate::progress_bar::with_progress;
use crate::target::TargetArguments;
use std::path::PathBuf;

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    /// The HTML file to write
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Leave out all of the program's data: values, keys, damaged bytes and the command line
    #[arg(long)]
    no_values: bool,
    /// The thread to show first, by its number in `threads` or its ID [default: the crashed or main one]
    #[arg(long, value_name = "N")]
    thread: Option<u64>,
    #[command(flatten)]
    target: TargetArguments,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let Arguments { output, no_values, thread, target } = arguments;
    let session = target.open()?;
    let options = rookscope_report::Options { with_values: !no_values, thread };
    with_progress(|progress| rookscope_report::write(&session, &output, options, progress))?;
    let caution = if no_values { "" } else { "; it holds parts of the program's memory" };
    out.line(format_args!("Wrote {}{caution}", output.display()))?;
    Ok(Status::Fine)
}
