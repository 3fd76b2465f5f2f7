//! `rookscope diff`: what grew between two targets.

use crate::outcome::{Result, Status};
use crate::output::{Output, Style};
use crate::progress_bar::with_progress;
use crate::table::{Columns, Grouping, TableOptions};
use crate::target::{Opened, TargetOptions};
use rookscope_session::heap::human_bytes;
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
    let old = Opened::new(options.inputs(&old))?;
    let earlier = old.analyse()?;
    let new = Opened::new(options.inputs(&new))?;
    let (later, depth) = (new.analyse()?, grouping.depth.unwrap_or(0));
    let growth = with_progress(|progress| later.growth_since(&earlier, by, depth, progress))?;
    if table.json {
        out.json(&growth)?;
    } else {
        table.write(&growth.table, Columns { is_difference: true, ..Columns::blocks(by) }, out)?;
        if let Some(owner) = &growth.explained_by {
            let amount = format!("{} in {:+} blocks", human_bytes(owner.bytes), owner.blocks);
            out.write(Style::Plain, format_args!("Most of the growth, +{amount}, is in "))?;
            out.write(Style::Name, &owner.name)?;
            out.line(owner.place.as_ref().map_or(String::new(), |place| format!("  ({place})")))?;
        }
    }
    Ok(Status::found_if(growth.table.completeness.is_memory_missing()))
}
