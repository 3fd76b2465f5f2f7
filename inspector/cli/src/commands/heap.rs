//! `rookscope heap`: where the memory is.

use crate::analysis::analyse;
use crate::outcome::{Result, Status};
use crate::output::{self, Output, Style};
use crate::table::{Columns, Grouping, Listing};
use crate::target::TargetArguments;
use rookscope_heap::{By, Heap, human_bytes};

/// How deep a flame graph goes unless told.
const FOLDED_DEPTH: usize = 3;

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    #[command(flatten)]
    grouping: Grouping,
    #[command(flatten)]
    listing: Listing,
    /// Write folded stacks for a flame graph: of owners, or with --by, of those groups and their types
    #[arg(long, conflicts_with = "json")]
    folded: bool,
    /// Exit with status 1 if a tag holds more than this, as in Render=64MiB; repeatable
    #[arg(long, value_name = "TAG=SIZE", value_parser = budget)]
    budget: Vec<(String, i64)>,
    #[command(flatten)]
    target: TargetArguments,
}

fn budget(text: &str) -> std::result::Result<(String, i64), String> {
    let (tag, size) = text.rsplit_once('=').ok_or("write a tag and a size, as in Render=64MiB")?;
    let size = size.trim().to_ascii_lowercase();
    let (number, unit) =
        size.split_at(size.find(|c: char| c.is_ascii_alphabetic()).unwrap_or(size.len()));
    let scale = |(power, prefix): (i32, &str)| match unit.strip_prefix(prefix)? {
        "" | "ib" => Some(1024f64.powi(power)),
        "b" => Some(1000f64.powi(power)),
        _ => None,
    };
    match (number.trim().parse::<f64>(), (0..).zip(["", "k", "m", "g", "t"]).find_map(scale)) {
        (Ok(number), Some(scale)) if number >= 0.0 => {
            Ok((tag.trim().to_owned(), (number * scale) as i64))
        }
        _ => {
            Err("write the size in bytes, KiB, MiB, GiB or TiB (or kB, MB, GB or TB, in thousands)"
                .into())
        }
    }
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let Arguments { grouping, listing, .. } = &arguments;
    let by = grouping.by()?;
    let opened = arguments.target.open()?;
    let heap = analyse(&opened)?;
    if arguments.folded {
        folded(&heap, if grouping.is_default() { By::Owner } else { by }, grouping.depth, out)?;
    } else {
        listing.write(&heap.report(by, grouping.depth.unwrap_or(0)), Columns::blocks(by), out)?;
    }
    if !arguments.folded && !listing.json {
        if by == By::Owner {
            let (shared, leaked) = heap.unowned();
            let [shared, leaked] = [shared, leaked].map(|usage| human_bytes(usage.bytes));
            out.line(format_args!(
                "Of that, several roots share {shared}, and none reaches {leaked}."
            ))?;
        }
        out.line("")?;
        out.write(Style::Heading, "All memory")?;
        out.line("")?;
        heap.overview().iter().try_for_each(|row| {
            out.line(format_args!("{:>12}  {}", human_bytes(row.bytes), row.name))
        })?;
    }
    out.flush()?;
    let is_over = !arguments.budget.is_empty() && is_over_budget(&heap, &arguments.budget);
    opened.confirm()?;
    Ok(Status::found_if(is_over || heap.has_gaps()))
}

fn folded(heap: &Heap, by: By, depth: Option<usize>, out: &mut Output) -> Result<()> {
    let lines = match by {
        By::Owner => heap.folded(depth.unwrap_or(FOLDED_DEPTH)),
        _ => heap.folded_by(by),
    };
    lines.into_iter().try_for_each(|(frames, bytes)| {
        let frames: Vec<_> = frames.iter().map(|frame| frame.replace(';', ",")).collect();
        out.line(format_args!("{} {bytes}", frames.join(";")))
    })
}

fn is_over_budget(heap: &Heap, budgets: &[(String, i64)]) -> bool {
    let tags = heap.report(By::Tag, 0).rows;
    let is_over = |(tag, budget): &&(String, i64)| {
        let Some(row) = tags.iter().find(|row| row.name == *tag) else {
            let near = rookscope_schema::near_miss(tag, tags.iter().map(|row| &row.name));
            let near = near.map(|near| format!("; did you mean '{near}'?")).unwrap_or_default();
            output::warn(format_args!("no block has the tag '{tag}'{near}"));
            return false;
        };
        if row.bytes > *budget {
            let [held, allowed, over] = [row.bytes, *budget, row.bytes - budget].map(human_bytes);
            output::error(format_args!(
                "{tag} holds {held}, which is {over} over its budget of {allowed}"
            ));
        }
        row.bytes > *budget
    };
    budgets.iter().filter(is_over).count() > 0
}
