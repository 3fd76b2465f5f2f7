//! Limits on how much memory a tag may hold, for a CI job to enforce.

use super::{Analysis, By, Completeness, human_bytes};
use crate::{Result, WarningKind};
use serde::Serialize;
use std::fmt;
use std::str::FromStr;

/// The most bytes that the blocks of one tag may hold. It parses from `Render=64MiB`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Budget {
    pub tag: String,
    pub bytes: i64,
}

/// A tag that holds more than its budget.
#[derive(Debug, Serialize)]
pub struct Overrun {
    pub name: String,
    pub bytes: i64,
    pub budget: i64,
}

/// The result of holding tags to their budgets.
#[derive(Serialize)]
pub struct BudgetCheck {
    pub overruns: Vec<Overrun>,
    /// If blocks are missing from the count, a tag that seems to keep its budget may not.
    #[serde(flatten)]
    pub completeness: Completeness,
}

impl BudgetCheck {
    /// Whether every budget is known to be kept.
    pub fn has_passed(&self) -> bool {
        self.overruns.is_empty() && self.completeness == Completeness::Complete
    }
}

impl Analysis {
    /// A budget for a tag that no block has gives a warning, since the tag may be misspelled.
    pub fn check_budgets(&self, budgets: &[Budget]) -> Result<BudgetCheck> {
        let (table, mut overruns) = (self.usage(By::Tag, 0)?, Vec::new());
        for Budget { tag, bytes: budget } in budgets {
            match table.rows.iter().find(|row| row.name == *tag) {
                Some(row) if row.bytes > *budget => {
                    overruns.push(Overrun { name: tag.clone(), bytes: row.bytes, budget: *budget })
                }
                Some(_) => {}
                None => {
                    let near =
                        rookscope_schema::near_miss(tag, table.rows.iter().map(|it| &it.name));
                    let near = near.map(|near| format!("; did you mean '{near}'?"));
                    let text = format!("no block has the tag '{tag}'{}", near.unwrap_or_default());
                    self.session.warn(WarningKind::Heap, [text]);
                }
            }
        }
        Ok(BudgetCheck { overruns, completeness: table.completeness })
    }
}

impl fmt::Display for Overrun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [held, allowed, over] =
            [self.bytes, self.budget, self.bytes - self.budget].map(human_bytes);
        write!(f, "{} holds {held}, which is {over} over its budget of {allowed}", self.name)
    }
}

impl FromStr for Budget {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Budget, Self::Err> {
        let (tag, size) =
            text.rsplit_once('=').ok_or("write a tag and a size, as in Render=64MiB")?;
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
                Ok(Budget { tag: tag.trim().to_owned(), bytes: (number * scale) as i64 })
            }
            _ => Err(
                "write the size in bytes, KiB, MiB, GiB or TiB (or kB, MB, GB or TB, in thousands)",
            ),
        }
    }
}
