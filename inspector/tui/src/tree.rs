//! Which rows of the session's tree are open, and a cache of the rows near the screen.
//!
//! A [`Branch`] knows how many rows it has without reading them, which is enough to turn a line of the
//! screen into a path and back. The rows themselves are read a page at a time, in the background.

use std::collections::{BTreeMap, HashMap};

use rookscope_session::heap::Analysis;
use rookscope_session::tree::{Matches, Node};

use crate::task::Derived;

const PAGE: u64 = 64;
/// Pages further than this from the one being read are forgotten, so that scrolling does not use
/// ever more memory.
const KEPT_PAGES: u64 = 4;

/// Rows are read again when this changes: the session's ID, and the number of the user's expressions.
pub(crate) type Version = (u64, usize);

#[derive(Default)]
struct Page {
    nodes: Derived<Version, Vec<Node>>,
    /// Each row's value at the reading before, by name.
    before: HashMap<String, String>,
    heap_facts: Derived<Version, Vec<HeapFacts>>,
}

/// What the analysis of the heap says about a row's value.
#[derive(Clone, Copy, Default)]
pub(crate) struct HeapFacts {
    /// The bytes that only this value keeps alive.
    pub(crate) retained: i64,
    /// Whether it refers to freed memory.
    pub(crate) is_dangling: bool,
}

/// The rows below an open row.
#[derive(Default)]
pub(crate) struct Branch {
    pub(crate) is_raw: bool,
    pub(crate) filter: Option<String>,
    /// The number of rows that the container states, or with a filter the rows that match.
    counted: Derived<Version, (u64, Option<Matches>)>,
    count: u64,
    pages: HashMap<u64, Page>,
    open: BTreeMap<u64, Branch>,
}

/// A row as it is drawn.
pub(crate) struct Shown<'a> {
    pub(crate) node: &'a Node,
    pub(crate) has_changed: bool,
    pub(crate) heap: HeapFacts,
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
        matches!(&self.counted.value, Some((_, Some(matches))) if matches.has_more)
    }

    pub(crate) fn is_counted(&self) -> bool {
        self.counted.value.is_some() && !self.counted.is_pending()
    }

    /// How many lines it takes, with all that is open in it.
    pub(crate) fn lines(&self) -> u64 {
        self.open
            .range(..self.count)
            .fold(self.count, |lines, (_, open)| lines.saturating_add(open.lines()))
    }

    /// The path of the row on a line: its position at each level.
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
        let node = page.nodes.value.as_ref()?.get(index)?;
        let has_changed = node.value().is_some()
            && page.before.get(&node.name).is_some_and(|before| *before != node.summary);
        Some(Shown {
            node,
            has_changed,
            heap: page
                .heap_facts
                .value
                .as_ref()
                .and_then(|all| all.get(index).copied())
                .unwrap_or_default(),
        })
    }

    /// Reads, or starts reading, what is needed to show the row at `path` below `owner`, and to
    /// count what is open below that row.
    pub(crate) fn load(
        &mut self,
        owner: &Node,
        path: &[u64],
        version: Version,
        analysis: Option<&Analysis>,
    ) {
        let parent = || if self.is_raw { owner.clone().raw() } else { owner.clone() };
        let is_newly_counted = self.counted.update(version, || {
            let (parent, filter) = (parent(), self.filter.clone());
            move |progress| match filter.map(|words| parent.matches(&words, progress)) {
                Some(matches) => (matches.nodes.len() as u64, Some(matches)),
                None => (parent.count(progress), None),
            }
        });
        let Some((count, matches)) =
            self.counted.value.as_ref().filter(|_| !self.counted.is_pending())
        else {
            return;
        };
        if is_newly_counted {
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
            page.nodes
                .value
                .iter()
                .flatten()
                .map(|node| (node.name.clone(), node.summary.clone()))
                .collect()
        };
        let old =
            page.nodes.value.as_ref().and_then(|nodes| nodes.first()).map(|node| node.session.id());
        let before = old.is_some_and(|old| old != version.0).then(|| summaries(page));
        // One row more than a page is read, to find out whether the stated count was right.
        let is_new = page.nodes.update(version, || {
            let (parent, matches) = (parent(), matches.clone());
            move |_| match matches {
                Some(matches) => matches
                    .nodes
                    .iter()
                    .skip(start as usize)
                    .take(PAGE as usize + 1)
                    .cloned()
                    .collect(),
                None => parent.children(start).take(PAGE as usize + 1).collect(),
            }
        });
        let Some(nodes) = page.nodes.value.as_ref().filter(|_| !page.nodes.is_pending()) else {
            return;
        };
        if is_new {
            // A damaged container has more or fewer rows than its size says.
            let end = start + nodes.len() as u64;
            self.count = if nodes.len() as u64 > PAGE { self.count.max(end) } else { end };
            page.before = before.unwrap_or_else(|| std::mem::take(&mut page.before));
            page.heap_facts = Derived::default();
        }
        if let Some(analysis) = analysis {
            page.heap_facts.update(version, || {
                let (nodes, analysis) = (nodes.clone(), analysis.clone());
                move |progress| {
                    let facts = |node: &Node| {
                        node.value().map_or(HeapFacts::default(), |value| HeapFacts {
                            retained: analysis.retained_by(value).bytes,
                            is_dangling: analysis.is_dangling(value),
                        })
                    };
                    nodes.iter().take_while(|_| !progress.is_cancelled()).map(facts).collect()
                }
            });
        }
        if let (Some(node), Some(open)) =
            (nodes.get((position - start) as usize), self.open.get_mut(&position))
        {
            open.load(node, rest, version, analysis);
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
