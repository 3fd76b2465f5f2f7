//! `rookscope leaks`: the blocks that nothing reaches.

use crate::analysis::analyse;
use crate::outcome::{Error, Result, Status};
use crate::output::{self, Output, Style};
use crate::table::{Columns, Listing};
use crate::target::TargetArguments;
use rookscope_heap::{By, Heap, human_bytes};

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    /// Group by tag, type, size, or owner: the block at the head of each leaked structure
    #[arg(long, value_name = "WHAT", default_value = "tag")]
    by: By,
    #[command(flatten)]
    listing: Listing,
    #[command(flatten)]
    target: TargetArguments,
}

pub(crate) fn run(Arguments { by, listing, target }: Arguments, out: &mut Output) -> Result {
    let opened = target.open()?;
    let heap = analyse(&opened)?;
    if heap.has_gaps() {
        return Err(Error::new(
            "part of the program's memory is missing, so what is leaked cannot be told. Use a whole dump",
        ));
    }
    let leaks = heap.leaks(by);
    if !heap.is_complete() {
        output::warn("not every block is known, so there may be leaks that cannot be seen");
    }
    if leaks.rows.is_empty() && !listing.json {
        out.line("No known block is leaked.")?;
    } else {
        listing.write(&leaks, Columns::blocks(by), out)?;
        if !listing.json {
            samples(&heap, &listing, out)?;
        }
    }
    opened.confirm()?;
    Ok(Status::found_if(!leaks.rows.is_empty()))
}

fn samples(heap: &Heap, listing: &Listing, out: &mut Output) -> Result<()> {
    let groups = heap.leak_groups();
    out.line("")?;
    out.write(Style::Heading, format_args!("{:>12} {:>12}  what they are", "bytes", "blocks"))?;
    out.line("")?;
    for group in groups.iter().take(listing.top) {
        out.write(
            Style::Plain,
            format_args!("{:>12} {:>12}  ", human_bytes(group.usage.bytes), group.usage.blocks),
        )?;
        out.write(Style::Name, &group.tag)?;
        group
            .type_name
            .iter()
            .try_for_each(|name| out.write(Style::Name, format_args!(" {name}")))?;
        let (smallest, largest) = group.sizes;
        let sizes = if smallest == largest {
            smallest.to_string()
        } else {
            format!("{smallest} to {largest}")
        };
        out.line(format_args!(", {sizes} bytes each; at {:#x}: {}", group.address, group.sample))?;
    }
    listing.left_out(groups.len(), out)
}
