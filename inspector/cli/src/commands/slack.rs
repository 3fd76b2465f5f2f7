//! `rookscope slack`: unused capacity, by container.

use crate::outcome::{Result, Status};
use crate::output::{self, Output};
use crate::progress_bar::with_progress;
use crate::table::{Columns, TableOptions};
use crate::target::TargetArguments;

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    target: TargetArguments,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let session = arguments.target.open()?;
    let heap = session.analyse()?;
    let slack = with_progress(|progress| heap.slack(arguments.table.most(), progress))?;
    let columns = Columns { name: "container", count: "containers", is_difference: false };
    arguments.table.write(&slack, columns, out)?;
    out.flush()?;
    slack.caveats.iter().for_each(output::note);
    Ok(Status::found_if(slack.completeness.is_memory_missing()))
}
