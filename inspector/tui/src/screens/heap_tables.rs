//! The rows of each view of the heap screen.

use rookscope_session::heap::{
    self, Analysis, By, LeakGroup, Leaks, Path, Search, Usage, human_bytes,
};
use rookscope_session::{Progress, Result};

use super::Link;
use crate::model::Totals;
use crate::text::grouped;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    By(By),
    Leaks,
    Slack,
    Problems,
    Growth,
    AllMemory,
    /// What a search found. The search is the first step of the trail, and there is no tab for it.
    Find,
}

/// How many rows a view has if each takes work to name.
const MAX_ROWS: usize = 1000;

impl View {
    pub(super) const ALL: [(View, &str); 10] = [
        (View::By(By::Tag), "Tag"),
        (View::By(By::Owner), "Owner"),
        (View::By(By::Type), "Type"),
        (View::By(By::Size), "Size"),
        (View::By(By::Site), "Site"),
        (View::Leaks, "Leaks"),
        (View::Slack, "Slack"),
        (View::Problems, "Problems"),
        (View::Growth, "Growth"),
        (View::AllMemory, "All memory"),
    ];
}

#[derive(Default)]
pub(super) struct Row {
    pub(super) name: String,
    /// `None` for a problem, which has no size.
    pub(super) usage: Option<Usage>,
    pub(super) note: String,
    pub(super) link: Option<Link>,
    pub(super) can_drill: bool,
}

#[derive(Default)]
pub(super) struct Table {
    pub(super) title: String,
    /// Why the rows may be wrong or incomplete.
    pub(super) caveats: Vec<String>,
    pub(super) rows: Vec<Row>,
}

fn amount(usage: Usage, noun: &str) -> String {
    let plural = if usage.blocks == 1 { "" } else { "s" };
    format!("{} in {} {noun}{plural}", human_bytes(usage.bytes), grouped(usage.blocks))
}

/// The link to the value at the end of a path. A row such as `(shared)` has no path.
pub(super) fn link_to(path: Option<&Path>) -> Option<Link> {
    path.map(|path| Link::Expression(path.to_string()))
}

fn heap_row(row: &heap::Row, can_drill: bool) -> Row {
    Row {
        name: row.name.clone(),
        usage: Some(row.usage()),
        note: row.remark(Path::to_string).unwrap_or_default(),
        link: link_to(row.path.as_ref()),
        can_drill,
    }
}

fn of_heap_table(title: String, table: &heap::Table, can_drill: bool) -> Table {
    let row = |row| heap_row(row, can_drill);
    let incomplete = table.completeness.reason().map(|why| format!("incomplete: {why}"));
    let caveats = incomplete.into_iter().chain(table.caveats.clone()).collect();
    let title = match table.left_out.rows {
        0 => title,
        _ => format!("{title}; the largest {} are listed", grouped(table.rows.len() as i64)),
    };
    Table { title, caveats, rows: table.rows.iter().map(row).collect() }
}

/// The table that is reached from `view` by drilling into the rows named in `trail`.
pub(super) fn table(
    heap: &Analysis,
    (baseline, now): (Option<&Totals>, &Totals),
    view: View,
    trail: &[String],
    progress: &Progress,
) -> Result<Table> {
    Ok(match (view, trail) {
        (View::By(By::Owner), [_, ..]) => owners_below(heap, trail, progress)?,
        (View::Find, _) => find(heap, trail.first().map_or("", String::as_str), progress)?,
        (View::By(by), []) => {
            let table = heap.largest(by, 0, MAX_ROWS, progress)?;
            of_heap_table(amount(table.total, "block"), &table, true)
        }
        (View::By(outer), [name, ..]) => {
            let table = heap.usage_within(outer, name, By::Owner)?;
            of_heap_table(format!("{}, by owner", amount(table.total, "block")), &table, false)
        }
        (View::Leaks, _) => leaks(heap)?,
        (View::Slack, _) => {
            let table = heap.slack(MAX_ROWS, progress)?;
            let title = format!("Unused capacity: {}", amount(table.total, "container"));
            of_heap_table(title, &table, false)
        }
        (View::Problems, _) => problems(heap, progress)?,
        (View::Growth, _) => growth(baseline, now),
        (View::AllMemory, _) => all_memory(heap)?,
    })
}

fn owners_below(heap: &Analysis, trail: &[String], progress: &Progress) -> Result<Table> {
    let (mut level, mut retained) = (heap.owners(None, MAX_ROWS, progress)?, Usage::default());
    for name in trail {
        (retained, level) = match level.owners.iter().find(|owner| owner.name == *name) {
            Some(owner) => (owner.retained, heap.owners(Some(owner), MAX_ROWS, progress)?),
            None => Default::default(),
        };
    }
    let owners = level.owners.iter().map(|owner| heap_row(&heap::Row::of_owner(owner), true));
    let mut rows: Vec<_> = owners.collect();
    let rest = retained - level.owners.iter().map(|owner| owner.retained).sum();
    let itself = if rows.is_empty() { ", itself" } else { "" };
    if !rows.is_empty() && rest.blocks > 0 {
        let name = match level.left_out {
            0 => "(itself)".into(),
            count => format!("(itself, and {} smaller parts)", grouped(count as i64)),
        };
        rows.push(Row { name, usage: Some(rest), ..Row::default() });
    }
    let title = format!("Retains {}{itself}", amount(retained, "block"));
    Ok(Table { title, caveats: Vec::new(), rows })
}

/// `typed` is text in double quotes, or a type's pattern with or without `where` and a condition.
fn find(heap: &Analysis, typed: &str, progress: &Progress) -> Result<Table> {
    let search = match (typed.strip_prefix('"'), typed.split_once(" where ")) {
        (Some(text), _) => Search::Text(text.strip_suffix('"').unwrap_or(text).into()),
        (None, Some((pattern, condition))) => {
            Search::Objects { pattern: pattern.into(), condition: Some(condition.into()) }
        }
        (None, None) => Search::Objects { pattern: typed.into(), condition: None },
    };
    let found = heap.find(&search, MAX_ROWS, progress)?;
    let (count, bytes) = (grouped(found.total.blocks), human_bytes(found.total.bytes));
    Ok(of_heap_table(format!("{count} found, retaining {bytes}"), &found, false))
}

fn leaks(heap: &Analysis) -> Result<Table> {
    let leaks = match heap.leaks()? {
        Leaks::Known(leaks) => leaks,
        Leaks::Unknowable(why) => {
            let title = "Leaks cannot be known".into();
            return Ok(Table { title, caveats: vec![why], rows: Vec::new() });
        }
    };
    let row = |group: LeakGroup| {
        let sizes = match group.sizes {
            (low, high) if low == high => format!("{low} bytes each"),
            (low, high) => format!("{low}-{high} bytes each"),
        };
        let name: Vec<_> =
            [Some(group.tag), group.type_name.map(|name| name + " (inferred)"), Some(sizes)]
                .into_iter()
                .flatten()
                .collect();
        Row {
            name: name.join(", "),
            usage: Some(group.usage),
            note: group.sample,
            link: link_to(group.object.as_ref()).or(Some(Link::Address(group.address))),
            can_drill: false,
        }
    };
    let cycle = |cycles: &heap::Cycles| Row {
        name: format!("Of those, {cycles}"),
        usage: Some(cycles.usage),
        link: link_to(Some(&cycles.example)),
        ..Row::default()
    };
    let title = match leaks.total() {
        Usage { blocks: 0, .. } => "Nothing has leaked".into(),
        total => format!("Nothing reaches {}", amount(total, "block")),
    };
    Ok(Table {
        title,
        caveats: leaks.caveats(),
        rows: leaks
            .groups()?
            .into_iter()
            .map(row)
            .chain(leaks.cycles()?.iter().map(cycle))
            .collect(),
    })
}

fn problems(heap: &Analysis, progress: &Progress) -> Result<Table> {
    let found = heap.verify(progress)?;
    let row = |problem: &heap::Problem| Row {
        name: problem.path.to_string(),
        note: problem.message.to_string(),
        link: link_to(Some(&problem.path)),
        ..Row::default()
    };
    let title = match found.problems.len() {
        0 => found.nothing_found(),
        count => format!("{count} corrupt or unreadable"),
    };
    Ok(Table { title, caveats: found.caveats, rows: found.problems.iter().map(row).collect() })
}

fn growth(baseline: Option<&Totals>, now: &Totals) -> Table {
    let Some(old) = baseline else {
        let title = "No baseline. Start with --baseline OLDER, or press m and later R".into();
        return Table { title, ..Table::default() };
    };
    let tags = heap::Table::diff(&old.tags, &now.tags);
    let title =
        format!("Since the baseline: {}, by tag, owner and type", amount(tags.total, "block"));
    let mut all = Table { rows: Vec::new(), ..of_heap_table(title, &tags, false) };
    let owners = heap::Table::diff(&old.owners, &now.owners);
    let types = heap::Table::diff(&old.types, &now.types);
    for (by, changes) in [(By::Tag, tags), (By::Owner, owners), (By::Type, types)] {
        let rows = of_heap_table(String::new(), &changes, false).rows;
        all.rows.extend(rows.into_iter().map(|row| Row { note: by.word().into(), ..row }));
    }
    all
}

fn all_memory(heap: &Analysis) -> Result<Table> {
    let kinds = heap.all_memory()?;
    let title = format!("{} by kind, and then each allocator", human_bytes(kinds.total.bytes));
    let mut table = of_heap_table(title, &kinds, false);
    table.rows.extend(heap.allocators().into_iter().map(|allocator| Row {
        note: allocator.describe(),
        name: allocator.name,
        usage: Some(allocator.in_use),
        ..Row::default()
    }));
    Ok(table)
}
