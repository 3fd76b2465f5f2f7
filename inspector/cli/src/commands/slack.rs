//! `rookscope slack`: unused capacity, by container.

use crate::analysis::{analyse, with_progress};
use crate::outcome::{Result, Status};
use crate::output::Output;
use crate::table::{Columns, Listing};
use crate::target::TargetArguments;

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    #[command(flatten)]
    listing: Listing,
    #[command(flatten)]
    target: TargetArguments,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let opened = arguments.target.open()?;
    let heap = analyse(&opened)?;
    let slack = with_progress(|progress| heap.survey(progress))?.slack;
    arguments.listing.write(
        &slack,
        Columns { name: "container", count: "containers", is_difference: false },
        out,
    )?;
    opened.confirm()?;
    Ok(Status::found_if(heap.has_gaps()))
}
