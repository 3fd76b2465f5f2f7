//! What the traversal finds out about containers on its way: which are corrupt, and which have
//! unused capacity. They are kept without names, which a query adds to those that it shows.

use super::traversal::Spot;
use crate::problem::ProblemKind;
use rookscope_values::Message;
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

/// More problems than a person or a script can use.
const MAX_PROBLEMS: usize = 10_000;
/// How many of the containers with most slack are kept at first. To list more takes a traversal.
pub(crate) const USUAL_SLACK_ROWS: usize = 1000;

/// A problem whose value has no name yet.
pub(crate) struct Finding {
    pub(crate) kind: ProblemKind,
    pub(crate) spot: Spot,
    pub(crate) address: Option<u64>,
    pub(crate) message: Message,
}

#[derive(Default)]
pub(crate) struct Checks {
    /// How many values with a layout were checked, corrupt ones included.
    pub(crate) checked: u64,
    /// How many values are corrupt, or own freed memory.
    pub(crate) corrupt_count: usize,
    pub(crate) findings: Vec<Finding>,
    pub(crate) has_more_findings: bool,
    damaged_headers: FxHashSet<Option<u64>>,
    /// The containers with most unused bytes. See [`Self::trim_slack`].
    pub(crate) slack: Vec<(u64, Spot)>,
    /// How many containers have unused capacity, and how many bytes that is.
    pub(crate) slack_count: u64,
    pub(crate) slack_bytes: u64,
    slack_rows: usize,
    /// A container with no more unused bytes than this cannot be among the largest.
    slack_floor: u64,
    last_measured: Option<u64>,
}

impl Checks {
    pub(crate) fn keeping(slack_rows: usize) -> Self {
        Self { slack_rows, ..Self::default() }
    }

    #[inline(always)]
    pub(crate) fn add_sound(&mut self, spot: Spot, unused: u64) {
        self.checked += 1;
        // A wrapper may report the capacity of the container at its start again.
        if unused == 0 || spot.address != 0 && self.last_measured == Some(spot.address) {
            return;
        }
        self.last_measured = Some(spot.address);
        self.slack_count += 1;
        self.slack_bytes = self.slack_bytes.saturating_add(unused);
        if unused > self.slack_floor {
            self.slack.push((unused, spot));
            if self.slack.len() / 2 > self.slack_rows {
                self.trim_slack();
            }
        }
    }

    /// Sorts `slack`, largest first, and keeps as many as were asked for.
    #[cold]
    pub(crate) fn trim_slack(&mut self) {
        self.slack.sort_by_key(|entry| Reverse(entry.0));
        if self.slack.len() > self.slack_rows {
            self.slack_floor = self.slack[self.slack_rows].0;
            self.slack.truncate(self.slack_rows);
        }
    }

    pub(crate) fn add_problem(
        &mut self,
        kind: ProblemKind,
        spot: Spot,
        address: Option<u64>,
        message: impl FnOnce() -> Message,
    ) {
        if kind == ProblemKind::DamagedHeader && !self.damaged_headers.insert(address) {
            return;
        }
        self.corrupt_count += usize::from(kind != ProblemKind::DamagedHeader);
        self.checked += u64::from(kind == ProblemKind::CorruptValue);
        self.has_more_findings |= self.findings.len() >= MAX_PROBLEMS;
        if !self.has_more_findings {
            self.findings.push(Finding { kind, spot, address, message: message() });
        }
    }
}
