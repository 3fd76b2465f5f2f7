//! `rookscope diff`: what grew between two targets.

use crate::outcome::{Result, Status};
use crate::output::Output;
use crate::table::{Columns, Grouping, TableOptions};
use crate::target::{Opened, TargetOptions};
use rookscope_session::heap::Table;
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
    table: TableOptions,
    #[command(flatten)]
    options: TargetOptions,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let Arguments { old, new, grouping, table, options } = arguments;
    let by = grouping.by()?;
    // Each target is closed before the next is opened, so only one analysis is in memory.
    let measure = |target: &OsString| -> Result<Table> {
        let session = Opened::new(options.inputs(target))?;
        Ok(session.analyse()?.usage(by, grouping.depth.unwrap_or(0))?)
    };
    let growth = Table::diff(&measure(&old)?, &measure(&new)?);
    table.write(&growth, Columns { is_difference: true, ..Columns::blocks(by) }, out)?;
    Ok(Status::found_if(growth.completeness.is_memory_missing()))
}
