//! `rookscope diff`: what grew between two targets.

use crate::analysis::analyse;
use crate::outcome::{Result, Status};
use crate::output::Output;
use crate::table::{Columns, Grouping, Listing};
use crate::target::TargetOptions;
use rookscope_heap::Report;
use std::ffi::OsString;

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    /// The earlier target
    old: OsString,
    /// The later target
    new: OsString,
    #[command(flatten)]
    grouping: Grouping,
    #[command(flatten)]
    listing: Listing,
    #[command(flatten)]
    options: TargetOptions,
}

pub(crate) fn run(
    Arguments { old, new, grouping, listing, options }: Arguments,
    out: &mut Output,
) -> Result {
    let by = grouping.by()?;
    let mut has_gaps = false;
    let mut report = |target: &OsString| -> Result<Report> {
        let opened = options.open(target)?;
        let heap = analyse(&opened)?;
        let report = heap.report(by, grouping.depth.unwrap_or(0));
        has_gaps |= heap.has_gaps();
        opened.confirm().map(|()| report)
    };
    let difference = Report::diff(&report(&old)?, &report(&new)?);
    listing.write(&difference, Columns { is_difference: true, ..Columns::blocks(by) }, out)?;
    Ok(Status::found_if(has_gaps))
}
