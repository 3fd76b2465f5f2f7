//! The table of rows that `heap`, `slack`, `leaks` and `diff` all give.

use super::sites::CALLED_BY;
use crate::path::LONG_NAME;
use crate::{Owner, Path};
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

impl std::ops::Sub for Usage {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { blocks: self.blocks - other.blocks, bytes: self.bytes.saturating_sub(other.bytes) }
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
#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub name: String,
    pub blocks: i64,
    pub bytes: i64,
    /// Where an owner lives, if its name does not say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    /// For an owner, how many levels it is below the roots, and the owner directly above it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub parent: Option<Path>,
    /// For a shared object, the owners that lead to it, and how many of those are not listed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub shared_by: Vec<Path>,
    #[serde(skip_serializing_if = "is_default")]
    pub more_owners: u64,
    /// For an object that was searched for, its type and address.
    #[serde(rename = "type", skip_serializing_if = "Option::is_none")]
    pub type_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none", serialize_with = "in_hex")]
    pub address: Option<u64>,
    /// Whether the type of any of its blocks is inferred. For a type, also how many bytes that is.
    #[serde(rename = "inferred", skip_serializing_if = "is_default")]
    pub is_inferred: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub inferred_bytes: i64,
    #[serde(rename = "leaked", skip_serializing_if = "is_default")]
    pub is_leaked: bool,
    /// Whether it is a leaked structure whose blocks keep each other alive.
    #[serde(rename = "cycle", skip_serializing_if = "is_default")]
    pub is_cycle: bool,
    /// The value that the row stands for, whose text is `name`. `None` for a group or a remark.
    #[serde(skip)]
    pub path: Option<Path>,
    /// Whether `name` is a tag that is data of the program, such as a number read from a header.
    #[serde(skip)]
    pub is_data: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

fn in_hex<S: serde::Serializer>(address: &Option<u64>, serializer: S) -> Result<S::Ok, S::Error> {
    address.map(|address| format!("{address:#x}")).serialize(serializer)
}

/// How many of those that share an object a remark names.
const SHARERS_IN_REMARK: usize = 3;

impl Row {
    pub fn of_owner(owner: &Owner) -> Self {
        Self {
            place: owner.place.clone(),
            shared_by: owner.shared_by.clone(),
            more_owners: owner.more_owners,
            path: Some(owner.path.clone()),
            ..Self::new(owner.name.clone(), owner.retained)
        }
    }

    /// What people are told beside the name. `spell` writes each path in it.
    pub fn remark(&self, spell: impl Fn(&Path) -> String) -> Option<String> {
        let mut remarks = Vec::from_iter(self.type_name.iter().chain(&self.place).cloned());
        if !self.shared_by.is_empty() {
            let mut names: Vec<_> =
                self.shared_by.iter().take(SHARERS_IN_REMARK).map(spell).collect();
            while names.len() > 1 && names.iter().map(String::len).sum::<usize>() > LONG_NAME {
                names.pop();
            }
            let more = (self.shared_by.len() - names.len()) as u64 + self.more_owners;
            names.extend((more > 0).then(|| format!("{more} more")));
            let last = names.pop_if(|_| self.shared_by.len() > 1).map(|it| format!(" and {it}"));
            remarks.push(format!("shared by {}{}", names.join(", "), last.unwrap_or_default()));
        }
        remarks.extend(self.is_cycle.then(|| "a cycle".into()));
        remarks.extend(self.is_leaked.then(|| "leaked".into()));
        remarks.extend(self.is_inferred.then(|| match self.inferred_bytes {
            part if part > 0 && part < self.bytes => format!("{} inferred", human_bytes(part)),
            _ => "inferred".into(),
        }));
        (!remarks.is_empty()).then(|| remarks.join("; "))
    }

    pub(crate) fn new(name: impl Into<String>, Usage { blocks, bytes }: Usage) -> Self {
        Self { name: name.into(), blocks, bytes, ..Self::default() }
    }

    /// The row of one value.
    pub(crate) fn of(path: Path, usage: Usage) -> Self {
        Self { path: Some(path.clone()), ..Self::new(path.to_string(), usage) }
    }

    /// One row for owners that have the same key, in an earlier heap and in a later. It does not go by
    /// the name of any one of them, which would be blamed for what they all did.
    pub(crate) fn of_several([old, new]: [&[&Row]; 2], change: Usage) -> Self {
        let all = if new.is_empty() { old } else { new };
        let Some(largest) = all.iter().rev().max_by_key(|row| row.bytes) else {
            return Self::default();
        };
        let pattern =
            |row: &Row| row.path.as_ref().map_or(row.name.clone(), Path::without_addresses);
        let mut name = pattern(largest);
        if all.iter().any(|row| pattern(row) != name) {
            name += " and the like";
        }
        let mut place = format!("{} such owners, {} before", new.len(), old.len());
        if let Some(common) = &largest.place
            && all.iter().all(|row| row.place == largest.place)
        {
            place = format!("{place}, {common}");
        }
        if name != largest.name {
            place = format!("{place}; one is {}", largest.name);
        }
        Self {
            place: Some(place),
            depth: all.iter().filter_map(|row| row.depth).min(),
            parent: largest
                .parent
                .clone()
                .filter(|_| all.iter().all(|it| it.parent == largest.parent)),
            ..Self::new(name, change)
        }
    }

    pub fn usage(&self) -> Usage {
        Usage { blocks: self.blocks, bytes: self.bytes }
    }
}

/// The rows that were too small to be listed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct LeftOut {
    pub rows: usize,
    /// Whether some of those are owners that were not opened, and may have rows below them.
    pub may_be_more: bool,
}

impl LeftOut {
    pub fn exactly(rows: usize) -> Self {
        Self { rows, may_be_more: false }
    }
}

/// Rows, largest first. An owner's row includes those below it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Report {
    pub total: Usage,
    pub rows: Vec<Row>,
    #[serde(skip)]
    pub left_out: LeftOut,
}

impl Report {
    pub(crate) fn new(total: Usage, mut rows: Vec<Row>) -> Self {
        rows.sort_by(|a, b| {
            (b.bytes, b.blocks, a.depth, &a.name).cmp(&(a.bytes, a.blocks, b.depth, &b.name))
        });
        Self { total, rows, left_out: LeftOut::default() }
    }

    /// What grew, largest first, then what shrank. Rows that did not change are left out.
    ///
    /// Owners are matched by keys without addresses, and go by their names in `new`. Those that have
    /// one key cannot be told apart, and so make one row.
    pub fn diff(old: &Report, new: &Report) -> Report {
        let mut matched = FxHashMap::<_, [Vec<&Row>; 2]>::default();
        for (side, report) in [old, new].into_iter().enumerate() {
            for row in &report.rows {
                let key = row.path.as_ref().map_or_else(|| row.name.clone(), Path::key);
                // A key that starts with a cast has lost its address, so all the links of a list have
                // it. Each retains the next, which would be counted twice if they made one row.
                let depth = row.depth.filter(|_| key.starts_with('('));
                matched.entry((key, depth)).or_default()[side].push(row);
            }
        }
        let row = |[old, new]: [Vec<&Row>; 2]| {
            let sum = |rows: &[&Row]| rows.iter().map(|row| row.usage()).sum::<Usage>();
            let change = Some(sum(&new) - sum(&old)).filter(|&it| it != Usage::default())?;
            let Usage { blocks, bytes } = change;
            Some(match (&old[..], &new[..]) {
                ([] | [_], &[row]) | (&[row], []) => {
                    Row { blocks, bytes, inferred_bytes: 0, ..row.clone() }
                }
                _ => Row::of_several([&old, &new], change),
            })
        };
        Report::new(new.total - old.total, matched.into_values().filter_map(row).collect())
    }

    /// Merges the rows of a table by site whose innermost `frames` frames are the same.
    pub fn by_innermost(self, frames: usize) -> Report {
        let mut merged = FxHashMap::<String, Row>::default();
        for row in self.rows {
            let name = row.name.split(CALLED_BY).take(frames).collect::<Vec<_>>().join(CALLED_BY);
            let sum = merged.entry(name).or_insert_with_key(|it| Row::new(it, Usage::default()));
            Usage { blocks: sum.blocks, bytes: sum.bytes } =
                [sum.usage(), row.usage()].into_iter().sum();
            sum.is_data |= row.is_data;
        }
        Report::new(self.total, merged.into_values().collect())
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
