//! `rookscope heap`: where the memory is.

use crate::outcome::{Result, Status};
use crate::output::{self, Output, Style};
use crate::progress_bar::with_progress;
use crate::table::{Columns, Grouping, TableOptions};
use crate::target::TargetArguments;
use rookscope_session::heap::{Allocator, Analysis, Budget, By, Table, human_bytes};

#[derive(clap::Args, Debug)]
pub(crate) struct Arguments {
    #[command(flatten)]
    grouping: Grouping,
    #[command(flatten)]
    table: TableOptions,
    /// Write folded stacks for a flame graph: of owners, or with --by, of those groups and their types
    #[arg(long, conflicts_with = "json")]
    folded: bool,
    /// Exit with status 1 if a tag holds more than this or may do so, as in Render=64MiB; repeatable
    #[arg(long, value_name = "TAG=SIZE")]
    budget: Vec<Budget>,
    #[command(flatten)]
    target: TargetArguments,
}

#[derive(serde::Serialize)]
struct Json {
    #[serde(flatten)]
    table: Table,
    allocators: Vec<Allocator>,
}

pub(crate) fn run(arguments: Arguments, out: &mut Output) -> Result {
    let Arguments { grouping, table, folded, budget: budgets, target } = arguments;
    let by = grouping.by()?;
    let session = target.open()?;
    let heap = session.analyse()?;
    let depth = grouping.depth.unwrap_or(0);
    let usage = || with_progress(|progress| heap.largest(by, depth, table.most(), progress));
    if folded {
        let by = if grouping.is_default() { By::Owner } else { by };
        let lines = with_progress(|_| heap.folded(by, grouping.depth))?;
        lines.into_iter().try_for_each(|line| out.line(line))?;
    } else if table.json {
        out.json(&Json { table: usage()?, allocators: heap.allocators() })?;
    } else {
        table.write(&usage()?, Columns::blocks(by), out)?;
        if by == By::Owner {
            write_unowned(&heap, out)?;
        }
        write_all_memory(&heap, out)?;
    }
    out.flush()?;
    if budgets.is_empty() {
        return Ok(Status::found_if(heap.completeness().is_memory_missing()));
    }
    let check = heap.check_budgets(&budgets)?;
    session.print_warnings();
    check.overruns.iter().for_each(output::error);
    if let Some(why) = check.completeness.reason() {
        output::error(format_args!("the budgets cannot be shown to be kept: {why}"));
    }
    Ok(Status::found_if(!check.has_passed()))
}

fn write_unowned(heap: &Analysis, out: &mut Output) -> Result<()> {
    let unowned = with_progress(|_| heap.unowned());
    let [shared, unreached] = [unowned.shared, unowned.unreached].map(|it| human_bytes(it.bytes));
    out.line(match heap.completeness().is_memory_missing() {
        true => format!(
            "Of that, several roots share {shared}, and the owner of {unreached} is unknown."
        ),
        false => format!("Of that, several roots share {shared}, and none reaches {unreached}."),
    })
}

fn write_all_memory(heap: &Analysis, out: &mut Output) -> Result<()> {
    out.line("")?;
    out.styled_line(Style::Heading, "All memory")?;
    for row in with_progress(|_| heap.all_memory())?.rows {
        out.line(format_args!("{:>12}  {}", human_bytes(row.bytes), row.name))?;
    }
    out.line("")?;
    out.styled_line(Style::Heading, "Allocators")?;
    let allocators = heap.allocators();
    for allocator in &allocators {
        out.write(Style::Name, format_args!("  {}", allocator.name))?;
        out.line(format_args!(": {}", allocator.describe()))?;
    }
    if allocators.is_empty() { out.line("  None was found.") } else { Ok(()) }
}
