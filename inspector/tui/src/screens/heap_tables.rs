//! The rows of each view of the heap.

use rookscope_heap::{By, Owner, Report, Usage, human_bytes};

use super::Link;
use crate::session::{Analysis, GROWTH};
use crate::task::Control;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum View {
    By(By),
    Leaks,
    Slack,
    Problems,
    Growth,
}

impl View {
    pub(super) const ALL: [(View, &str); 8] = [
        (View::By(By::Tag), "Tag"),
        (View::By(By::Owner), "Owner"),
        (View::By(By::Type), "Type"),
        (View::By(By::Size), "Size"),
        (View::Leaks, "Leaks"),
        (View::Slack, "Slack"),
        (View::Problems, "Problems"),
        (View::Growth, "Growth"),
    ];
}

pub(super) struct Row {
    pub(super) name: String,
    pub(super) usage: Option<Usage>,
    pub(super) note: String,
    pub(super) link: Option<Link>,
    pub(super) can_drill: bool,
}

pub(super) struct Table {
    pub(super) title: String,
    pub(super) rows: Vec<Row>,
}

fn total(usage: Usage, noun: &str) -> String {
    format!(
        "{} in {} {noun}{}",
        human_bytes(usage.bytes),
        crate::text::grouped(usage.blocks),
        if usage.blocks == 1 { "" } else { "s" }
    )
}

/// Rows such as `(leaked)` are named for people; the others by owner are expressions.
pub(super) fn expression(name: &str) -> Option<Link> {
    let is_remark = name.starts_with('(') && name.ends_with(')') && !name.contains('*');
    (!is_remark).then(|| Link::Expression(name.into()))
}

fn rows(report: &Report, are_expressions: bool, can_drill: bool) -> Vec<Row> {
    let row = |row: &rookscope_heap::Row| Row {
        name: row.name.clone(),
        usage: Some(row.usage()),
        note: row.place.clone().unwrap_or_default(),
        link: expression(&row.name).filter(|_| are_expressions),
        can_drill,
    };
    report.rows.iter().map(row).collect()
}

/// The table that is reached from `view` through the rows named in `trail`.
pub(super) fn table(
    analysis: &Analysis,
    baseline: Option<&[Report; 3]>,
    view: View,
    trail: &[String],
    control: &Control,
) -> Option<Table> {
    let heap = &analysis.heap;
    let (title, rows) = match (view, trail) {
        (View::By(By::Owner), [_, ..]) => return Some(below(analysis, trail)),
        (View::By(by), []) => {
            let report = heap.report(by, 0);
            (total(report.total, "block"), rows(&report, by == By::Owner, true))
        }
        (View::By(outer), [name, ..]) => {
            let report = heap.within(outer, name, By::Owner);
            (format!("{}, by owner", total(report.total, "block")), rows(&report, true, false))
        }
        (View::Leaks, _) => leaks(analysis),
        (View::Slack, _) => {
            let slack = &analysis.survey(&control.progress).ok()?.slack;
            (
                format!("Unused capacity: {}", total(slack.total, "container")),
                rows(slack, true, false),
            )
        }
        (View::Problems, _) => {
            let problems = &analysis.survey(&control.progress).ok()?.problems;
            let row = |problem: &rookscope_heap::Problem| Row {
                name: problem.path.clone(),
                usage: None,
                note: problem.message.clone(),
                link: expression(&problem.path),
                can_drill: false,
            };
            let title = if problems.is_empty() {
                "No container or header is corrupt".into()
            } else {
                format!("{} corrupt or unreadable", problems.len())
            };
            (title, problems.iter().map(row).collect())
        }
        (View::Growth, _) => growth(analysis, baseline),
    };
    Some(Table { title, rows })
}

fn below(analysis: &Analysis, trail: &[String]) -> Table {
    let (mut owners, mut retained) = (analysis.heap.owners(), Usage::default());
    for name in trail {
        let owner = owners.iter().find(|owner| owner.name == *name);
        (retained, owners) =
            owner.map(|owner| (owner.retained, analysis.heap.below(owner))).unwrap_or_default();
    }
    let row = |owner: Owner| Row {
        link: expression(&owner.name),
        name: owner.name,
        usage: Some(owner.retained),
        note: owner.place.unwrap_or_default(),
        can_drill: true,
    };
    let title = format!(
        "Retains {}{}",
        total(retained, "block"),
        if owners.is_empty() { ", itself" } else { "" }
    );
    Table { title, rows: owners.into_iter().map(row).collect() }
}

fn leaks(analysis: &Analysis) -> (String, Vec<Row>) {
    let groups = analysis.heap.leak_groups();
    let sum = |part: fn(Usage) -> i64| groups.iter().map(|group| part(group.usage)).sum();
    let title = match () {
        () if !groups.is_empty() => format!(
            "Nothing reaches {}",
            total(Usage { blocks: sum(|u| u.blocks), bytes: sum(|u| u.bytes) }, "block")
        ),
        () if analysis.heap.is_complete() => "Nothing has leaked".into(),
        () => "Leaks cannot be known: not every block of this target can be found".into(),
    };
    let row = |group: rookscope_heap::LeakGroup| {
        let (low, high) = group.sizes;
        let sizes = if low == high { format!("{low}") } else { format!("{low}-{high}") };
        let name = [Some(group.tag), group.type_name, Some(format!("{sizes} bytes each"))]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>();
        Row {
            name: name.join(", "),
            usage: Some(group.usage),
            note: group.sample,
            link: Some(Link::Address(group.address)),
            can_drill: false,
        }
    };
    (title, groups.into_iter().map(row).collect())
}

fn growth(analysis: &Analysis, baseline: Option<&[Report; 3]>) -> (String, Vec<Row>) {
    let Some(baseline) = baseline else {
        return (
            "No baseline. Start with --baseline OLDER, or press m and later R".into(),
            Vec::new(),
        );
    };
    let changes = [0, 1, 2].map(|by| Report::diff(&baseline[by], &analysis.reports[by]));
    let mut all = Vec::new();
    for (change, by) in changes.iter().zip(GROWTH) {
        all.extend(
            rows(change, by == By::Owner, false)
                .into_iter()
                .map(|row| Row { note: by.word().into(), ..row }),
        );
    }
    (
        format!("Since the baseline: {}, by tag, owner and type", total(changes[0].total, "block")),
        all,
    )
}
