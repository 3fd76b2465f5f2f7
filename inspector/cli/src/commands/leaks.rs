//! `rookscope leaks`: the blocks that nothing reaches.

use crate::outcome::{Error, Result, Status};
use crate::output::{self, Output, Style};
use crate::progress_bar::with_progress;
use crate::table::{Columns, TableOptions};
use crate::target::TargetArguments;
use rookscope_session::heap::{By, Cycles, LeakGroup, Leaks, LeftOut, Table, human_bytes};

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    /// Group by tag, type, size, site, or owner: the block at the head of each leaked structure
    #[arg(long, value_name = "WHAT", default_value = "tag")]
    by: By,
    /// With --by site, group by the innermost N frames
    #[arg(long, value_name = "N")]
    depth: Option<usize>,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    target: TargetArguments,
}

#[derive(serde::Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    table: &'a Table,
    cycles: Vec<Cycles>,
}

pub(crate) fn run(Arguments { by, depth, table, target }: Arguments, out: &mut Output) -> Result {
    if depth.is_some() && by != By::Site {
        return Err(Error::new(format_args!("--depth goes with --by site, not --by {by}")));
    }
    let session = target.open()?;
    let heap = session.analyse()?;
    let leaks = match heap.leaks()? {
        Leaks::Known(leaks) => leaks,
        Leaks::Unknowable(why) => {
            return Err(Error::new(format_args!("leaks cannot be known: {why}")));
        }
    };
    let (found, cycles, groups) = with_progress(|_| -> Result<_> {
        let groups = if table.json { Vec::new() } else { leaks.groups()? };
        Ok((leaks.table(by)?.by_innermost(depth.unwrap_or(0)), leaks.cycles()?, groups))
    })?;
    if table.json {
        out.json(&Json { table: &found, cycles })?;
    } else if found.rows.is_empty() {
        let is_complete = found.completeness.reason().is_none();
        out.line(if is_complete { "No block is leaked." } else { "No known block is leaked." })?;
    } else {
        table.write(&found, Columns::blocks(by), out)?;
        write_cycles(&cycles, &table, out)?;
        write_groups(&groups, &table, out)?;
    }
    out.flush()?;
    leaks.caveats().iter().for_each(output::warn);
    Ok(Status::found_if(!found.rows.is_empty() || found.completeness.reason().is_some()))
}

fn write_cycles(all: &[Cycles], table: &TableOptions, out: &mut Output) -> Result<()> {
    if all.is_empty() {
        return Ok(());
    }
    out.line("")?;
    out.styled_line(
        Style::Heading,
        format_args!("{:>12} {:>12}  cycles that keep themselves alive", "bytes", "blocks"),
    )?;
    for cycles in all.iter().take(table.top) {
        let (bytes, blocks) = (human_bytes(cycles.usage.bytes), cycles.usage.blocks);
        out.write(Style::Plain, format_args!("{bytes:>12} {blocks:>12}  {cycles}; one is "))?;
        out.styled_line(Style::Name, &cycles.example)?;
    }
    table.left_out(all.len(), LeftOut::default(), out)
}

fn write_groups(groups: &[LeakGroup], table: &TableOptions, out: &mut Output) -> Result<()> {
    out.line("")?;
    out.styled_line(
        Style::Heading,
        format_args!("{:>12} {:>12}  what they are", "bytes", "blocks"),
    )?;
    for group in groups.iter().take(table.top) {
        let (bytes, blocks) = (human_bytes(group.usage.bytes), group.usage.blocks);
        out.write(Style::Plain, format_args!("{bytes:>12} {blocks:>12}  "))?;
        out.write(Style::Name, &group.tag)?;
        if let Some(name) = &group.type_name {
            out.write(Style::Name, format_args!(" {name}"))?;
            out.write(Style::Faint, " (inferred)")?;
        }
        let sizes = match group.sizes {
            (smallest, largest) if smallest == largest => smallest.to_string(),
            (smallest, largest) => format!("{smallest} to {largest}"),
        };
        let one =
            group.object.as_ref().map_or(format!("at {:#x}", group.address), ToString::to_string);
        out.line(format_args!(", {sizes} bytes each; {one}: {}", group.sample))?;
    }
    table.left_out(groups.len(), LeftOut::default(), out)
}
