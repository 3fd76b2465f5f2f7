//! `rookscope verify`: every reachable container and header that is corrupt.

use crate::outcome::{Result, Status};
use crate::output::{self, Output, Style};
use crate::progress_bar::with_progress;
use crate::target::TargetArguments;

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    /// Write JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    target: TargetArguments,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let session = arguments.target.open()?;
    let heap = session.analyse()?;
    let found = with_progress(|progress| heap.verify(progress))?;
    if arguments.json {
        out.json(&found)?;
    } else {
        for problem in found.problems {
            out.write(Style::Name, &problem.path)?;
            out.line(format_args!(": {}", problem.message))?;
        }
        if found.problems.is_empty() {
            out.line(found.nothing_found())?;
        }
    }
    out.flush()?;
    found.caveats.iter().for_each(output::note);
    Ok(Status::found_if(!found.problems.is_empty() || found.completeness.is_memory_missing()))
}
