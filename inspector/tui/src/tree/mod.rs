//! A lazy tree. It knows how many rows each open branch has, and reads them a page at a time.

mod source;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use source::Matches;
pub(crate) use source::{EXPRESSIONS, Expressions, GLOBALS, Item, Source, THREADS, describe};

use crate::session::Analysis;
use crate::task::Derived;

const PAGE: u64 = 64;
/// Pages further than this from the one being read are forgotten, so that scrolling does not grow.
const KEPT_PAGES: u64 = 4;

/// What rows are read from: a session's id, and the version of the list of expressions.
pub(crate) type Version = (u64, usize);

#[derive(Default)]
struct Page {
    items: Derived<Version, Vec<Item>>,
    /// Each row's value at the reading before, by name.
    before: HashMap<String, String>,
    retained: Derived<Version, Vec<Option<i64>>>,
}

/// The rows below an open row.
#[derive(Default)]
pub(crate) struct Branch {
    pub(crate) is_raw: bool,
    pub(crate) filter: Option<String>,
    /// How many rows there seem to be; with a filter, the rows themselves.
    census: Derived<Version, (u64, Option<Matches>)>,
    count: u64,
    pages: HashMap<u64, Page>,
    open: BTreeMap<u64, Branch>,
}

/// A row as it is drawn.
pub(crate) struct Shown<'a> {
    pub(crate) item: &'a Item,
    pub(crate) has_changed: bool,
    pub(crate) retained: Option<i64>,
}

impl Branch {
    pub(crate) fn new(is_raw: bool, filter: Option<String>) -> Branch {
        Branch { is_raw, filter, ..Branch::default() }
    }

    pub(crate) fn count(&self) -> u64 {
        self.count
    }

    /// Whether its filter stopped before the last match.
    pub(crate) fn has_more_matches(&self) -> bool {
        matches!(&self.census.value, Some((_, Some(matches))) if matches.has_more)
    }

    pub(crate) fn is_counted(&self) -> bool {
        self.census.value.is_some() && !self.census.is_pending()
    }

    /// How many lines it takes, with all that is open in it.
    pub(crate) fn lines(&self) -> u64 {
        self.open
            .range(..self.count)
            .fold(self.count, |lines, (_, open)| lines.saturating_add(open.lines()))
    }

    /// The positions that lead to a line.
    pub(crate) fn path_of(&self, mut line: u64) -> Vec<u64> {
        for (&position, open) in self.open.range(..self.count) {
            let Some(inside) = line.checked_sub(position + 1) else { break };
            if inside < open.lines() {
                return [vec![position], open.path_of(inside)].concat();
            }
            line -= open.lines();
        }
        vec![line]
    }

    /// The line of a row, or of the nearest that there is.
    pub(crate) fn line_of(&self, path: &[u64]) -> u64 {
        let Some((&wanted, rest)) = path.split_first() else { return 0 };
        let position = wanted.min(self.count.saturating_sub(1));
        let line = self
            .open
            .range(..position)
            .fold(position, |line, (_, open)| line.saturating_add(open.lines()));
        match self
            .open
            .get(&position)
            .filter(|open| position == wanted && open.count > 0 && !rest.is_empty())
        {
            Some(open) => line.saturating_add(1 + open.line_of(rest)),
            None => line,
        }
    }

    pub(crate) fn branch(&self, path: &[u64]) -> Option<&Branch> {
        path.iter().try_fold(self, |branch, position| branch.open.get(position))
    }

    /// Opens every row along `path`.
    pub(crate) fn open(&mut self, path: &[u64]) -> &mut Branch {
        path.iter().fold(self, |branch, &position| branch.open.entry(position).or_default())
    }

    pub(crate) fn close(&mut self, path: &[u64]) {
        if let Some((last, parent)) = path.split_last() {
            self.open(parent).open.remove(last);
        }
    }

    /// A row, if it has been read.
    pub(crate) fn row(&self, path: &[u64]) -> Option<Shown<'_>> {
        let (position, parent) = path.split_last()?;
        let (page, index) =
            (self.branch(parent)?.pages.get(&(position / PAGE))?, (position % PAGE) as usize);
        let item = page.items.value.as_ref()?.get(index)?;
        let has_changed = item.value().is_some()
            && page.before.get(&item.name).is_some_and(|before| *before != item.summary);
        Some(Shown {
            item,
            has_changed,
            retained: page.retained.value.as_ref().and_then(|all| *all.get(index)?),
        })
    }

    /// Reads, or starts reading, what is needed to show the row at `path` below `owner`, and to
    /// count what is open below that row.
    pub(crate) fn load(
        &mut self,
        owner: &Item,
        path: &[u64],
        version: Version,
        analysis: Option<&Arc<Analysis>>,
    ) {
        let source = || if self.is_raw { owner.clone().raw() } else { owner.clone() };
        let has_census = self.census.update(version, || {
            let (source, filter) = (source(), self.filter.clone());
            move |control| match filter.map(|words| source.matches(&words, control)) {
                Some(matches) => (matches.rows.len() as u64, Some(matches)),
                None => (source.count(control), None),
            }
        });
        let Some((count, matches)) =
            self.census.value.as_ref().filter(|_| !self.census.is_pending())
        else {
            return;
        };
        if has_census {
            self.count = *count;
        }
        let Some((&position, rest)) =
            path.split_first().filter(|(position, _)| **position < self.count)
        else {
            return;
        };

        let (number, start) = (position / PAGE, position / PAGE * PAGE);
        if self.pages.len() as u64 > 4 * KEPT_PAGES {
            let holds_open =
                |page: u64| self.open.range(page * PAGE..(page + 1) * PAGE).next().is_some();
            self.pages.retain(|&page, _| page.abs_diff(number) <= KEPT_PAGES || holds_open(page));
        }
        let page = self.pages.entry(number).or_default();
        let summaries = |page: &Page| {
            page.items
                .value
                .iter()
                .flatten()
                .map(|item| (item.name.clone(), item.summary.clone()))
                .collect()
        };
        let old =
            page.items.value.as_ref().and_then(|items| items.first()).map(|item| item.session.id);
        let before = old.is_some_and(|old| old != version.0).then(|| summaries(page));
        // One more than a page, which tells whether the count was right.
        let is_new = page.items.update(version, || {
            let (source, matches) = (source(), matches.clone());
            move |_| match matches {
                Some(matches) => matches
                    .rows
                    .iter()
                    .skip(start as usize)
                    .take(PAGE as usize + 1)
                    .cloned()
                    .collect(),
                None => source.children(start).take(PAGE as usize + 1).collect(),
            }
        });
        let Some(items) = page.items.value.as_ref().filter(|_| !page.items.is_pending()) else {
            return;
        };
        if is_new {
            // A damaged container has more or fewer rows than its size says.
            let end = start + items.len() as u64;
            self.count = if items.len() as u64 > PAGE { self.count.max(end) } else { end };
            page.before = before.unwrap_or_else(|| std::mem::take(&mut page.before));
            page.retained = Derived::default();
        }
        if let Some(analysis) = analysis {
            page.retained.update(version, || {
                let (items, analysis) = (items.clone(), analysis.clone());
                move |control| {
                    let retained = |item: &Item| {
                        Some(
                            analysis
                                .heap
                                .retained_by(item.value().filter(|_| !control.is_cancelled())?)
                                .bytes,
                        )
                    };
                    items.iter().map(retained).collect()
                }
            });
        }
        if let (Some(item), Some(open)) =
            (items.get((position - start) as usize), self.open.get_mut(&position))
        {
            open.load(item, rest, version, analysis);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_and_paths_agree() {
        let mut tree = Branch { count: 4, ..Branch::default() };
        tree.open(&[1]).count = 10_000_000;
        tree.open(&[1, 7]).count = 2;
        tree.open(&[2]).count = 0;
        tree.open(&[9]).count = 5;
        assert_eq!(tree.lines(), 10_000_006);
        let expected: [(u64, &[u64]); 6] = [
            (1, &[1]),
            (9, &[1, 7]),
            (11, &[1, 7, 1]),
            (12, &[1, 8]),
            (10_000_003, &[1, 9_999_999]),
            (10_000_005, &[3]),
        ];
        for (line, path) in expected {
            assert_eq!((tree.line_of(path), tree.path_of(line).as_slice()), (line, path));
        }
        assert_eq!(tree.line_of(&[2, 5]), tree.line_of(&[2]));
    }
}
