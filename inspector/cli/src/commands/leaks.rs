//! `rookscope leaks`: the blocks that nothing reaches.

use crate::outcome::{Error, Result, Status};
use crate::output::{self, Output, Style};
use crate::table::{Columns, TableOptions};
use crate::target::TargetArguments;
use rookscope_session::heap::{By, LeakGroup, Leaks, human_bytes};

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    /// Group by tag, type, size, site, or owner: the block at the head of each leaked structure
    #[arg(long, value_name = "WHAT", default_value = "tag")]
    by: By,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    target: TargetArguments,
}

pub(crate) fn run(Arguments { by, table, target }: Arguments, out: &mut Output) -> Result {
    let session = target.open()?;
    let heap = session.analyse()?;
    let leaks = match heap.leaks()? {
        Leaks::Known(leaks) => leaks,
        Leaks::Unknowable(why) => {
            return Err(Error::new(format_args!("leaks cannot be known: {why}")));
        }
    };
    let found = leaks.table(by)?;
    if table.json {
        out.json(&found)?;
    } else if found.rows.is_empty() {
        out.line("No known block is leaked.")?;
    } else {
        table.write(&found, Columns::blocks(by), out)?;
        write_groups(&leaks.groups()?, &table, out)?;
    }
    out.flush()?;
    leaks.caveats().iter().for_each(output::warn);
    Ok(Status::found_if(!found.rows.is_empty() || found.completeness.reason().is_some()))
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
        }
        let sizes = match group.sizes {
            (smallest, largest) if smallest == largest => smallest.to_string(),
            (smallest, largest) => format!("{smallest} to {largest}"),
        };
        out.line(format_args!(", {sizes} bytes each; at {:#x}: {}", group.address, group.sample))?;
    }
    table.left_out(groups.len(), out)
}
