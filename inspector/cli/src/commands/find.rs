//! `rookscope find`: objects by their type and members, and strings by their text.

use crate::outcome::{Result, Status};
use crate::output::{self, Output};
use crate::progress_bar::with_progress;
use crate::table::{Columns, TableOptions};
use crate::target::TargetArguments;
use rookscope_session::heap::Search;

#[derive(clap::Args, Debug)]
#[command(group = clap::ArgGroup::new("what").required(true).args(["pattern", "text"]))]
pub(crate) struct Arguments {
    /// Objects of this type or of one derived from it; a layout's pattern, such as 'Array<*>'
    #[arg(long = "type", value_name = "PATTERN")]
    pattern: Option<String>,
    /// Only those for which this holds; names are the object's members
    #[arg(
        long = "where",
        value_name = "EXPR",
        conflicts_with = "text",
        allow_hyphen_values = true
    )]
    condition: Option<String>,
    /// Strings and buffers that hold this
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    text: Option<String>,
    #[command(flatten)]
    table: TableOptions,
    #[command(flatten)]
    target: TargetArguments,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let Arguments { pattern, condition, text, table, target } = arguments;
    let search = match pattern {
        Some(pattern) => Search::Objects { pattern, condition },
        None => Search::Text(text.unwrap_or_default()),
    };
    let session = target.open()?;
    let heap = session.analyse()?;
    let found = with_progress(|progress| heap.find(&search, table.most(), progress))?;
    let columns = Columns { name: "object", count: "blocks", is_difference: false };
    if table.json {
        out.json(&found)?;
    } else {
        let label = format!("retained by the {} found", found.total.blocks);
        table.write_with_total(&found, columns, (None, &label), out)?;
    }
    out.flush()?;
    found.caveats.iter().for_each(output::note);
    Ok(Status::found_if(found.completeness.is_memory_missing()))
}
