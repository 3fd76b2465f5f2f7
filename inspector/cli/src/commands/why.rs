//! `rookscope why`: an address's block, who points at it, and the path from a root.

use crate::analysis::{analyse, with_progress};
use crate::outcome::{Error, Result, Status};
use crate::output::{Output, Style};
use crate::target::{Opened, TargetArguments, Viewpoint};
use rookscope_heap::{Link, Why, human_bytes};
use rookscope_values::Shape;

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    #[command(flatten)]
    target: TargetArguments,
    #[command(flatten)]
    viewpoint: Viewpoint,
    /// An address: a number, a pointer such as '&g_world.ids[2]', or any other value in memory
    #[arg(value_name = "EXPR")]
    expression: String,
    /// Write JSON
    #[arg(long)]
    json: bool,
}

fn address(opened: &Opened, expression: &str) -> Result<u64> {
    let (value, _) = opened.evaluate(expression)?;
    let symbols = &opened.symbols;
    let is_pointer =
        matches!(symbols.ty(symbols.strip(value.ty)).kind, rookscope_symbols::Kind::Pointer(_));
    match (opened.inspector.raw_shape(&value), value.address()) {
        (Shape::Pointer { address, .. }, _) => Ok(address),
        (Shape::Text(text), _) if is_pointer => Ok(text.address),
        (Shape::Integer(number), None) => Ok(number.bits as u64),
        (Shape::Failed(failure), None) => {
            Err(Error::new(format_args!("'{expression}' is <{failure}>")))
        }
        (_, Some(address)) => Ok(address),
        (_, None) => Err(Error::new(format_args!(
            "'{expression}' is not in memory. Give an address, or a value that has one"
        ))),
    }
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let opened = arguments.target.open()?.seen_from(arguments.viewpoint)?;
    let address = address(&opened, &arguments.expression)?;
    let heap = analyse(&opened)?;
    let why = with_progress(|progress| heap.why(address, progress))?;
    let header = why
        .block
        .as_ref()
        .and_then(|block| block.header.as_ref())
        .map(|header| opened.inspector.line(header));
    if arguments.json { out.json(&json(&why, header)) } else { explain(&why, header, out) }?;
    opened.confirm()?;
    let is_wild =
        opened.target.region_at(address).is_none() && opened.target.bytes_at(address).is_none();
    Ok(Status::found_if(is_wild || why.block.is_some_and(|block| block.is_leaked)))
}

fn json(why: &Why, header: Option<String>) -> serde_json::Value {
    let block = why.block.as_ref().map(|block| {
        serde_json::json!({
            "address": format!("{:#x}", block.address), "bytes": block.size, "tag": block.tag, "header": header,
            "type": block.type_name, "leaked": block.is_leaked, "guessed": block.is_guessed, "retained": block.retained,
        })
    });
    serde_json::json!({
        "address": format!("{:#x}", why.address), "path": why.path, "region": why.region, "block": block,
        "chain": why.chain, "skipped_links": why.skipped_links, "referrers": why.referrers, "more_referrers": why.more_referrers,
    })
}

fn explain(why: &Why, header: Option<String>, out: &mut Output) -> Result<()> {
    out.write(Style::Plain, format_args!("{:#x} is ", why.address))?;
    if let Some(path) = &why.path {
        out.write(Style::Name, path)?;
        out.write(Style::Plain, ", ")?;
    }
    let Some(block) = &why.block else { return out.line(format_args!("in {}", why.region)) };
    match why.address.checked_sub(block.address) {
        Some(offset) => out.line(format_args!(
            "{offset} bytes into a block of {} at {:#x}",
            block.size, block.address
        )),
        None => out.line(format_args!(
            "in the header of a block of {} bytes at {:#x}",
            block.size, block.address
        )),
    }?;
    let retained = (!block.is_leaked).then(|| {
        format!("{} in {} block(s)", human_bytes(block.retained.bytes), block.retained.blocks)
    });
    for (name, fact) in [
        ("tag", Some(block.tag.clone())),
        ("header", header),
        ("type", block.type_name.clone()),
        ("retains", retained),
    ] {
        fact.into_iter().try_for_each(|fact| out.line(format_args!("  {name:8} {fact}")))?;
    }
    if block.is_leaked {
        out.write(Style::Warning, "It is leaked: no root reaches it.")?;
        out.line("")?;
    }
    links("From a root", &why.chain, why.skipped_links, out)?;
    links("Pointed at by", &why.referrers, why.more_referrers, out)
}

fn links(heading: &str, links: &[Link], more: u64, out: &mut Output) -> Result<()> {
    if links.is_empty() {
        return Ok(());
    }
    out.write(Style::Heading, heading)?;
    out.line(if more > 0 { format!(" ({more} more are left out)") } else { String::new() })?;
    for link in links {
        out.write(Style::Plain, if link.is_typed { "  typed    " } else { "  guessed  " })?;
        out.write(Style::Name, &link.from)?;
        link.place
            .iter()
            .try_for_each(|place| out.write(Style::Faint, format_args!("  ({place})")))?;
        out.line("")?;
    }
    Ok(())
}
