//! `rookscope verify`: every reachable container and header that is corrupt.

use crate::analysis::{analyse, with_progress};
use crate::outcome::{Result, Status};
use crate::output::{Output, Style};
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
    let opened = arguments.target.open()?;
    let heap = analyse(&opened)?;
    let problems = with_progress(|progress| heap.survey(progress))?.problems;
    if arguments.json {
        out.json(&serde_json::json!({ "problems": problems }))?;
    } else if problems.is_empty() {
        out.line("No corruption was found.")?;
    } else {
        for problem in &problems {
            out.write(Style::Name, &problem.path)?;
            out.line(format_args!(": {}", problem.message))?;
        }
    }
    opened.confirm()?;
    Ok(Status::found_if(!problems.is_empty() || heap.has_gaps()))
}
