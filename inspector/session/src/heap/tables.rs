//! Where the memory is: blocks by tag, owner, type or size, unused capacity, and what grew.

use super::{Analysis, By, Completeness, LeftOut, Level, Owner, Row, Usage};
use crate::{Progress, Result};
use rookscope_heap::Report;
use rookscope_values::Value;
use serde::Serialize;

/// How many levels of owners a flame graph has, unless the user says.
const FOLDED_DEPTH: usize = 3;

/// Amounts of memory, largest first. It serializes as the JSON of `heap`, `slack`, `leaks` and `diff`.
#[derive(Clone, Debug, Serialize)]
pub struct Table {
    pub total: Usage,
    pub rows: Vec<Row>,
    /// The rows beyond those that were asked for.
    #[serde(skip)]
    pub left_out: LeftOut,
    #[serde(flatten)]
    pub completeness: Completeness,
    /// What was not looked at, each as a clause in lower case. A front end must show these with the rows.
    #[serde(skip)]
    pub caveats: Vec<String>,
}

impl Table {
    pub(super) fn new(
        Report { total, rows, left_out }: Report,
        completeness: Completeness,
    ) -> Table {
        Table { total, rows, left_out, completeness, caveats: Vec::new() }
    }

    /// Merges the rows of a table by site whose innermost `frames` frames are the same. With 0, all count.
    pub fn by_innermost(self, frames: usize) -> Table {
        if frames == 0 {
            return self;
        }
        let report = Report { total: self.total, rows: self.rows, left_out: self.left_out };
        Table { rows: report.by_innermost(frames).rows, ..self }
    }

    /// What grew from `old` to `new`, and then what shrank. It is complete only if both are.
    pub fn diff(old: &Table, new: &Table) -> Table {
        let report = |table: &Table| Report {
            total: table.total,
            rows: table.rows.clone(),
            left_out: table.left_out,
        };
        let sides = [("earlier", &old.completeness), ("later", &new.completeness)];
        let reasons = sides
            .iter()
            .filter_map(|(side, it)| Some(format!("in the {side} target, {}", it.reason()?)));
        let reason = reasons.collect::<Vec<_>>().join("; ");
        let completeness = if reason.is_empty() {
            Completeness::Complete
        } else if sides.iter().any(|(_, it)| it.is_memory_missing()) {
            Completeness::MemoryMissing(reason)
        } else {
            Completeness::BlocksUnknown(reason)
        };
        Table::new(Report::diff(&report(old), &report(new)), completeness)
    }
}

/// What grew between two targets. It serializes as the JSON of `diff`.
#[derive(Serialize)]
pub struct Growth {
    #[serde(flatten)]
    pub table: Table,
    /// The deepest owner that holds over half of the growth, with what it gained.
    pub explained_by: Option<Row>,
}

/// The blocks that no one root retains.
pub struct Unowned {
    /// Several roots reach these.
    pub shared: Usage,
    /// No root that was seen reaches these.
    pub unreached: Usage,
    /// What to call the unreached blocks. They are `leaked` only if no memory is missing.
    pub unreached_name: &'static str,
}

/// An allocator that was found in the target.
#[derive(Clone, Debug, Serialize)]
pub struct Allocator {
    pub name: String,
    /// Its blocks in use.
    #[serde(flatten)]
    pub in_use: Usage,
    /// The free memory that it keeps from the system, if it says.
    pub free_bytes: Option<u64>,
    #[serde(flatten)]
    pub completeness: Completeness,
}

impl Allocator {
    /// `1.5 MiB in use, 20.0 KiB kept free`, and the reason if that is incomplete.
    pub fn describe(&self) -> String {
        // An allocator that could not be read may well have blocks in use.
        if let Some(reason) = self.completeness.reason().filter(|_| self.in_use.blocks == 0) {
            return format!("not counted: {reason}");
        }
        let size = |bytes: u64| super::human_bytes(i64::try_from(bytes).unwrap_or(i64::MAX));
        let free = self.free_bytes.map(|bytes| format!(", {} kept free", size(bytes)));
        let reason = self.completeness.reason().map(|reason| format!("; incomplete: {reason}"));
        let in_use = super::human_bytes(self.in_use.bytes);
        format!("{in_use} in use{}{}", free.unwrap_or_default(), reason.unwrap_or_default())
    }
}

impl Analysis {
    /// The blocks in use, grouped. By owner, the rows are the roots and what lies up to `depth`
    /// levels below them. By site, a `depth` keeps only so many of the innermost frames.
    pub fn usage(&self, by: By, depth: usize) -> Result<Table> {
        if by == By::Site && !self.has_sites() {
            let advice = "no block has a call stack. If its header records one, say so with \
                `stack POINTER, COUNT;` in the allocator's layout";
            self.session.warn(crate::WarningKind::Heap, [advice]);
        }
        let make = || self.heap().report(by, depth);
        let cache =
            By::ALL.iter().zip(&self.results.tables).find(|(it, _)| **it == by && depth == 0);
        let table =
            self.table(cache.map_or_else(make, |(_, cache)| cache.get_or_init(make).clone()))?;
        Ok(if by == By::Site { table.by_innermost(depth) } else { table })
    }

    /// As [`Self::usage`], but rows past the `most` largest may be left out, which saves naming them.
    pub fn largest(&self, by: By, depth: usize, most: usize, progress: &Progress) -> Result<Table> {
        match by {
            By::Owner => self.table(self.heap().owner_table(depth, most, progress)?),
            _ => self.usage(by, depth),
        }
    }

    /// What grew since `earlier`, and the owner that explains it.
    pub fn growth_since(
        &self,
        earlier: &Analysis,
        by: By,
        depth: usize,
        progress: &Progress,
    ) -> Result<Growth> {
        let [old, new] = [earlier, self].map(|it| it.largest(by, depth, usize::MAX, progress));
        let table = Table::diff(&old?, &new?);
        let explained_by = self.heap().explain_growth(earlier.heap(), progress)?;
        earlier.session.check_unchanged()?;
        self.session.checked(Ok(Growth { table, explained_by }))
    }

    /// Whether the header of any block records a call stack.
    pub fn has_sites(&self) -> bool {
        self.heap().has_sites()
    }

    /// The blocks in the row `name` of the table by `outer`, grouped another way.
    pub fn usage_within(&self, outer: By, name: &str, by: By) -> Result<Table> {
        self.table(self.heap().within(outer, name, by))
    }

    /// The `most` containers with most unused capacity. In this table, `blocks` counts containers.
    pub fn slack(&self, most: usize, progress: &Progress) -> Result<Table> {
        let slack = self.heap().slack(most, progress)?;
        let used = self.session.inspector().layouts_used();
        if used.iter().any(|layout| layout.file.to_ascii_lowercase().ends_with(".natvis")) {
            let unmeasured = "Natvis gives no capacities, so the containers that it describes are \
                left out of the slack. To measure them, import the file and add `capacity`";
            self.session.warn(crate::WarningKind::Heap, [unmeasured]);
        }
        let caveats = Vec::from_iter(self.unread_containers("measured"));
        Ok(Table { caveats, ..self.table(slack)? })
    }

    /// All the target's memory by kind, such as heap, stacks and mapped files.
    pub fn all_memory(&self) -> Result<Table> {
        let rows = self.heap().overview();
        self.table(Report {
            total: rows.iter().map(Row::usage).sum(),
            rows,
            left_out: LeftOut::default(),
        })
    }

    pub fn allocators(&self) -> Vec<Allocator> {
        let found = self.heap().allocators().iter().map(|found| Allocator {
            name: found.name.clone(),
            in_use: found.in_use,
            free_bytes: found.free_bytes,
            completeness: Completeness::of(&found.coverage),
        });
        found.collect()
    }

    /// The `most` largest owners directly below `parent`, or among the roots.
    pub fn owners(
        &self,
        parent: Option<&Owner>,
        most: usize,
        progress: &Progress,
    ) -> Result<Level> {
        self.session.checked(Ok(self.heap().level(parent, most, progress)?))
    }

    pub fn unowned(&self) -> Unowned {
        let (shared, unreached) = self.heap().unowned();
        let unreached_name = if self.heap().has_gaps() { "not reached" } else { "leaked" };
        Unowned { shared, unreached, unreached_name }
    }

    /// The heap memory that only this value keeps alive.
    pub fn retained_by(&self, value: &Value) -> Usage {
        self.heap().retained_by(value)
    }

    /// The lines of a flame graph. Each has its frames, outermost first, and its own bytes.
    pub fn folded(&self, by: By, depth: Option<usize>) -> Result<Vec<String>> {
        let stacks = match by {
            By::Owner => self.heap().folded(depth.unwrap_or(FOLDED_DEPTH), &Progress::default())?,
            _ => self.heap().folded_by(by, depth.filter(|&it| it > 0).unwrap_or(usize::MAX)),
        };
        let lines = stacks.into_iter().map(|(frames, bytes)| {
            let frames: Vec<_> = frames.iter().map(|frame| frame.replace(';', ",")).collect();
            format!("{} {bytes}", frames.join(";"))
        });
        self.session.checked(Ok(lines.collect()))
    }

    pub(super) fn table(&self, report: Report) -> Result<Table> {
        self.session.checked(Ok(Table::new(report, self.completeness())))
    }
}
