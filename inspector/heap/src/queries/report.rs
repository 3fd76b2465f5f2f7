//! The table of rows that `heap`, `slack`, `leaks` and `diff` all give.

use crate::Path;
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::{fmt, str::FromStr};

/// An amount of memory. It is negative only in a difference.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Usage {
    pub blocks: i64,
    pub bytes: i64,
}

impl Usage {
    pub(crate) fn block(bytes: u64) -> Self {
        Self { blocks: 1, bytes: i64::try_from(bytes).unwrap_or(i64::MAX) }
    }
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Self) {
        self.blocks += other.blocks;
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

impl std::iter::Sum for Usage {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let mut total = Self::default();
        all.for_each(|one| total += one);
        total
    }
}

/// One group, owner or container in a [`Report`].
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    pub name: String,
    pub blocks: i64,
    pub bytes: i64,
    /// Where an owner lives, if its name does not say.
    #[serde(skip)]
    pub place: Option<String>,
    /// The value that the row stands for, whose text is `name`. `None` for a group or a remark.
    #[serde(skip)]
    pub path: Option<Path>,
    /// Whether `name` is a tag that is data of the program, such as a number read from a header.
    #[serde(skip)]
    pub is_data: bool,
}

impl Row {
    pub(crate) fn new(name: impl Into<String>, Usage { blocks, bytes }: Usage) -> Self {
        Self { name: name.into(), blocks, bytes, place: None, path: None, is_data: false }
    }

    /// The row of one value.
    pub(crate) fn of(path: Path, usage: Usage) -> Self {
        Self { path: Some(path.clone()), ..Self::new(path.to_string(), usage) }
    }

    pub fn usage(&self) -> Usage {
        Usage { blocks: self.blocks, bytes: self.bytes }
    }
}

/// Rows, largest first. Owners can overlap and leave blocks out, so they need not add up.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub total: Usage,
    pub rows: Vec<Row>,
}

impl Report {
    pub(crate) fn new(total: Usage, mut rows: Vec<Row>) -> Self {
        rows.sort_by(|a, b| (b.bytes, b.blocks, &a.name).cmp(&(a.bytes, a.blocks, &b.name)));
        Self { total, rows }
    }

    /// What grew, largest first, then what shrank. Rows that did not change are left out.
    pub fn diff(old: &Report, new: &Report) -> Report {
        let negated = |usage: Usage| Usage { blocks: -usage.blocks, bytes: -usage.bytes };
        let mut changes = FxHashMap::<&str, (&Row, Usage)>::default();
        let olds = old.rows.iter().map(|row| (row, negated(row.usage())));
        for (row, change) in olds.chain(new.rows.iter().map(|row| (row, row.usage()))) {
            changes.entry(&row.name).or_insert((row, Usage::default())).1 += change;
        }
        let changed = changes.into_values().filter(|(_, change)| *change != Usage::default());
        let rows = changed
            .map(|(row, Usage { blocks, bytes })| Row { blocks, bytes, place: None, ..row.clone() })
            .collect();
        Report::new([new.total, negated(old.total)].into_iter().sum(), rows)
    }
}

/// What blocks are grouped by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum By {
    Tag,
    Owner,
    Type,
    Size,
    /// The call stack that a block's header records.
    Site,
}

impl By {
    pub const ALL: [By; 5] = [By::Tag, By::Owner, By::Type, By::Size, By::Site];

    pub fn word(self) -> &'static str {
        ["tag", "owner", "type", "size", "site"][self as usize]
    }
}

impl fmt::Display for By {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.word())
    }
}

impl FromStr for By {
    type Err = String;
    fn from_str(word: &str) -> Result<Self, String> {
        let found = Self::ALL.into_iter().find(|by| by.word() == word);
        found.ok_or_else(|| {
            format!("cannot group by '{word}': choose tag, owner, type, size or site")
        })
    }
}

/// Writes a size for people, as in `812 B` or `4.0 MiB`.
pub fn human_bytes(bytes: i64) -> String {
    match bytes.unsigned_abs().checked_ilog2().unwrap_or(0) / 10 {
        0 => format!("{bytes} B"),
        power => {
            let unit = ["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"][power as usize - 1];
            format!("{:.1} {unit}", bytes as f64 / 1024f64.powi(power as i32))
        }
    }
}
