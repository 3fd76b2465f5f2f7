//! The heap commands' tables, and the options that shape them.

use crate::outcome::{Error, Result};
use crate::output::{Output, Style};
use rookscope_session::heap::{By, LeftOut, Table, human_bytes};

/// How to group blocks.
#[derive(clap::Args, Debug)]
pub(crate) struct Grouping {
    /// Group by tag, owner, type, size or site [default: tag]
    #[arg(long, value_name = "WHAT")]
    by: Option<By>,
    /// List owners down to N levels below the roots; implies --by owner. With --by site, keep N frames
    #[arg(long, value_name = "N")]
    pub(crate) depth: Option<usize>,
}

impl Grouping {
    pub(crate) fn is_default(&self) -> bool {
        self.by.is_none()
    }

    pub(crate) fn by(&self) -> Result<By> {
        match (self.by, self.depth) {
            (None | Some(By::Owner), Some(_)) => Ok(By::Owner),
            (Some(by), Some(depth)) if depth > 0 && by != By::Site => {
                Err(Error::new(format_args!("--depth goes with --by owner or site, not --by {by}")))
            }
            (by, _) => Ok(by.unwrap_or(By::Tag)),
        }
    }
}

/// How to write a table.
#[derive(clap::Args, Debug)]
pub(crate) struct TableOptions {
    /// Write JSON, with every row
    #[arg(long)]
    pub(crate) json: bool,
    /// The most rows of a table
    #[arg(long, value_name = "N", default_value_t = 30)]
    pub(crate) top: usize,
}

/// The headings of a table.
pub(crate) struct Columns<'a> {
    pub(crate) name: &'a str,
    pub(crate) count: &'a str,
    /// Whether the figures are changes, which get a sign and no share of the total.
    pub(crate) is_difference: bool,
}

impl Columns<'_> {
    pub(crate) fn blocks(by: By) -> Self {
        Self { name: by.word(), count: "blocks", is_difference: false }
    }
}

impl TableOptions {
    /// How many rows will be written.
    pub(crate) fn most(&self) -> usize {
        if self.json { usize::MAX } else { self.top }
    }

    pub(crate) fn write(&self, table: &Table, columns: Columns, out: &mut Output) -> Result<()> {
        if self.json {
            return out.json(table);
        }
        self.write_with_total(table, columns, (Some(table.total.blocks), "total"), out)
    }

    /// Writes a table as text. Its last line has this count and label.
    pub(crate) fn write_with_total(
        &self,
        table: &Table,
        columns: Columns,
        (total_count, label): (Option<i64>, &str),
        out: &mut Output,
    ) -> Result<()> {
        let figures = |bytes: i64, count: Option<i64>| match columns.is_difference {
            true => format!(
                "{:>12} {:>+12}  ",
                format!("{}{}", if bytes > 0 { "+" } else { "" }, human_bytes(bytes)),
                count.unwrap_or(0)
            ),
            false => format!(
                "{:>12} {:>12} {:>6.1}%  ",
                human_bytes(bytes),
                count.map_or(String::new(), |count| count.to_string()),
                100.0 * bytes as f64 / table.total.bytes.max(1) as f64
            ),
        };
        let share = if columns.is_difference { "" } else { "   share" };
        out.write(
            Style::Heading,
            format_args!("{:>12} {:>12}{share}  {}", "bytes", columns.count, columns.name),
        )?;
        out.line("")?;
        for row in table.rows.iter().take(self.top) {
            out.write(Style::Plain, figures(row.bytes, Some(row.blocks)))?;
            out.write(Style::Name, &row.name)?;
            row.remark(ToString::to_string)
                .iter()
                .try_for_each(|place| out.write(Style::Faint, format_args!("  ({place})")))?;
            out.line("")?;
        }
        self.left_out(table.rows.len(), table.left_out, out)?;
        out.write(Style::Heading, figures(table.total.bytes, total_count) + label)?;
        out.line("")?;
        match table.completeness.reason() {
            Some(why) => out.styled_line(Style::Warning, format_args!("This is incomplete: {why}")),
            None => Ok(()),
        }
    }

    /// Says how many rows a table did not show: those of `count` past the top, and those never listed.
    pub(crate) fn left_out(&self, count: usize, unlisted: LeftOut, out: &mut Output) -> Result<()> {
        let more = count.saturating_sub(self.top) + unlisted.rows;
        if more > 0 {
            let at_least = if unlisted.may_be_more { "at least " } else { "" };
            out.write(
                Style::Faint,
                format_args!("… {at_least}{more} more rows; --top N or --json lists them"),
            )?;
            out.line("")?;
        }
        Ok(())
    }
}
