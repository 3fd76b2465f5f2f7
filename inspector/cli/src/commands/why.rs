//! `rookscope why`: an address's block, who points at it, and the path from a root.

use crate::outcome::{Result, Status};
use crate::output::{Output, Style};
use crate::progress_bar::with_progress;
use crate::target::{ScopeOptions, TargetArguments};
use rookscope_session::heap::{Block, Link, Reachability, Why, human_bytes};

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    #[command(flatten)]
    scope: ScopeOptions,
    /// An address: a number, a pointer such as '&g_world.ids[2]', or any other value in memory
    #[arg(value_name = "EXPR")]
    expression: String,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let session = arguments.target.open()?;
    let address = session.address_of(&arguments.expression, arguments.scope.resolve(&session)?)?;
    let heap = session.analyse()?;
    let why = with_progress(|progress| heap.why(address, progress))?;
    if arguments.json { out.json(&why.to_json()) } else { explain(&why, out) }?;
    Ok(Status::found_if(why.is_unreachable()))
}

fn explain(why: &Why, out: &mut Output) -> Result<()> {
    out.write(Style::Plain, format_args!("{:#x} is ", why.address))?;
    if let Some(path) = &why.path {
        out.write(Style::Name, path)?;
        out.write(Style::Plain, ", ")?;
    }
    match &why.block {
        Some(block) => write_block(why, block, out)?,
        None => out.line(format_args!("in {}", why.region))?,
    }
    if let Some(caveat) = &why.caveat {
        out.styled_line(Style::Warning, format_args!("  {:8} {caveat}", "note"))?;
    }
    write_links("From a root", &why.chain, why.skipped_links, out)?;
    write_links("Pointed at by", &why.referrers, why.more_referrers, out)
}

fn write_block(why: &Why, block: &Block, out: &mut Output) -> Result<()> {
    let Block { address: start, size, retained, .. } = block;
    out.line(match why.address.checked_sub(*start) {
        Some(offset) => format!("{offset} bytes into a block of {size} at {start:#x}"),
        None => format!("in the header of a block of {size} bytes at {start:#x}"),
    })?;
    let mut fact = |name: &str, text: Option<&String>| {
        text.map_or(Ok(()), |text| out.line(format_args!("  {name:8} {text}")))
    };
    fact("tag", Some(&block.tag))?;
    fact("header", block.header.as_ref().map(|(_, line)| line))?;
    let mark = if block.is_inferred { "  (inferred)" } else { "" };
    fact("type", block.type_name.as_ref().map(|name| format!("{name}{mark}")).as_ref())?;
    fact("value", why.value.as_ref())?;
    match &block.reachability {
        Reachability::Reached { .. } => {
            let amount = format!("{} in {} block(s)", human_bytes(retained.bytes), retained.blocks);
            fact("retains", Some(&amount))
        }
        Reachability::Leaked { caveats } => {
            out.styled_line(Style::Warning, "It is leaked: no root reaches it.")?;
            caveats.iter().try_for_each(|caveat| out.line(format_args!("  But {caveat}.")))
        }
        Reachability::Unknown => out.styled_line(
            Style::Warning,
            "No root was seen to reach it, but the memory that the dump lacks may.",
        ),
    }
}

fn write_links(heading: &str, links: &[Link], more: u64, out: &mut Output) -> Result<()> {
    if links.is_empty() {
        return Ok(());
    }
    out.write(Style::Heading, heading)?;
    out.line(if more > 0 { format!(" ({more} more are left out)") } else { String::new() })?;
    for link in links {
        out.write(Style::Plain, if link.is_typed { "  typed    " } else { "  guessed  " })?;
        out.write(Style::Name, &link.from)?;
        if let Some(place) = &link.place {
            out.write(Style::Faint, format_args!("  ({place})"))?;
        }
        out.line("")?;
    }
    Ok(())
}
