//! What all screens show: the current session and its heap, kept up to date in the background.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use rookscope_memory::Kind;
use rookscope_session::heap::{Analysis, By, Table};
use rookscope_session::{Error, LayoutWatcher, Progress, Result, Scope, Session, WarningKind};

use crate::Start;
use crate::task::{Task, finished};

/// How often the layout files are checked for changes.
const LAYOUT_POLL: Duration = Duration::from_millis(400);
/// How many readings a sparkline keeps.
const HISTORY: usize = 60;

/// The heap's main tables at one reading. Two of these give what grew.
pub(crate) struct Totals {
    pub(crate) tags: Table,
    pub(crate) owners: Table,
    pub(crate) types: Table,
}

fn measure(session: &Arc<Session>, progress: &Progress) -> Result<(Analysis, Arc<Totals>)> {
    let heap = session.heap(progress)?;
    let [tags, owners, types] = [By::Tag, By::Owner, By::Type].map(|by| heap.usage(by, 0));
    Ok((heap, Arc::new(Totals { tags: tags?, owners: owners?, types: types? })))
}

/// The reading that growth is measured from.
#[derive(Clone)]
pub(crate) struct Baseline {
    /// Counts up each time the baseline is moved.
    pub(crate) version: u64,
    pub(crate) totals: Arc<Totals>,
}

type Measuring = Task<Result<(Analysis, Arc<Totals>)>>;

pub(crate) struct Model {
    pub(crate) session: Arc<Session>,
    pub(crate) scope: Scope,
    /// This and `totals` may be of an earlier session, while the current one is being analysed.
    pub(crate) analysis: Option<Analysis>,
    pub(crate) totals: Option<Arc<Totals>>,
    analysing: Option<Measuring>,
    pub(crate) baseline: Option<Baseline>,
    measuring_baseline: Option<Measuring>,
    /// Each tag's bytes at each reading.
    pub(crate) history: HashMap<String, Vec<i64>>,
    /// How often the target is read again, if the user asked for that.
    pub(crate) interval: Option<Duration>,
    pub(crate) warnings: Vec<String>,
    /// Why the target or the layouts could not be read again. What was read before is still shown.
    pub(crate) error: Option<String>,
    opening: Option<Task<Result<Arc<Session>>>>,
    read_at: Instant,
    watcher: LayoutWatcher,
    layouts_checked_at: Instant,
}

impl Model {
    pub(crate) fn new(Start { session, baseline, scope, watcher }: Start) -> Model {
        let mut model = Model {
            session,
            scope,
            analysis: None,
            totals: None,
            analysing: None,
            baseline: None,
            measuring_baseline: baseline.map(|old| Task::spawn(move |it| measure(&old, it))),
            history: HashMap::new(),
            interval: None,
            warnings: Vec::new(),
            error: None,
            opening: None,
            read_at: Instant::now(),
            watcher,
            layouts_checked_at: Instant::now(),
        };
        model.analyse();
        model
    }

    pub(crate) fn is_live(&self) -> bool {
        self.session.facts().kind == Kind::Process
    }

    /// The analysis, unless it is of an earlier session.
    pub(crate) fn current_analysis(&self) -> Option<&Analysis> {
        self.analysis.as_ref().filter(|analysis| analysis.session().id() == self.session.id())
    }

    fn analyse(&mut self) {
        let session = self.session.clone();
        self.analysing = Some(Task::spawn(move |progress| measure(&session, progress)));
    }

    /// Cancels the analysis, or starts one that was cancelled.
    pub(crate) fn toggle_analysis(&mut self) {
        if self.analysing.take().is_some() {
            (self.interval, self.analysis, self.totals) = (None, None, None);
        } else if self.current_analysis().is_none() {
            self.analyse();
        }
    }

    pub(crate) fn is_analysing(&self) -> bool {
        self.analysing.is_some()
    }

    /// The stage and progress of the analysis that is running, if one is.
    pub(crate) fn activity(&self) -> Option<String> {
        Some(self.analysing.as_ref().or(self.measuring_baseline.as_ref())?.activity())
    }

    /// Starts to read the target again.
    pub(crate) fn refresh(&mut self) {
        let session = self.session.clone();
        self.opening.get_or_insert_with(|| Task::spawn(move |_| session.reopen()));
    }

    /// Makes the current reading the baseline. Returns false if its heap has not been analysed yet.
    pub(crate) fn move_baseline(&mut self) -> bool {
        let totals = self.current_analysis().and(self.totals.clone());
        totals.map(|totals| self.set_baseline(totals)).is_some()
    }

    fn set_baseline(&mut self, totals: Arc<Totals>) {
        let version = self.baseline.as_ref().map_or(0, |old| old.version + 1);
        self.baseline = Some(Baseline { version, totals });
    }

    /// Takes in the work that has finished, and starts the work that is due.
    pub(crate) fn update(&mut self) {
        if let Err(error) = self.take_finished().and(self.session.check_unchanged()) {
            (self.error, self.interval) = (Some(error.to_string()), None);
        }
        // A layout file's warnings were printed at the start, and a value shows its own faults.
        let warnings = self.session.warnings().into_iter();
        let shown =
            warnings.filter(|it| !matches!(it.kind, WarningKind::LayoutFile | WarningKind::Value));
        self.warnings = shown.map(|warning| warning.text).collect();

        if self.opening.is_some() {
            return;
        }
        let is_due = self.interval.is_some_and(|interval| self.read_at.elapsed() >= interval);
        if is_due && self.analysing.is_none() {
            self.refresh();
        } else if self.layouts_checked_at.elapsed() >= LAYOUT_POLL {
            self.layouts_checked_at = Instant::now();
            if self.watcher.has_changed() {
                let session = self.session.clone();
                self.opening = Some(Task::spawn(move |_| session.reload_layouts()));
            }
        }
    }

    fn take_finished(&mut self) -> std::result::Result<(), Error> {
        if let Some(session) = finished(&mut self.opening).transpose()? {
            (self.session, self.error, self.read_at) = (session, None, Instant::now());
            self.analyse();
        }
        if let Some((_, totals)) = finished(&mut self.measuring_baseline).transpose()? {
            self.set_baseline(totals);
        }
        if let Some((analysis, totals)) = finished(&mut self.analysing).transpose()? {
            self.add_to_history(&totals.tags);
            (self.analysis, self.totals) = (Some(analysis), Some(totals));
            if self.is_live() && self.baseline.is_none() && self.measuring_baseline.is_none() {
                self.move_baseline();
            }
        }
        Ok(())
    }

    fn add_to_history(&mut self, tags: &Table) {
        if !self.is_live() {
            return;
        }
        let readings = self.history.values().map(Vec::len).max().unwrap_or(0);
        for row in &tags.rows {
            self.history.entry(row.name.clone()).or_insert_with(|| vec![0; readings]);
        }
        for (tag, bytes) in &mut self.history {
            bytes.push(tags.rows.iter().find(|row| row.name == *tag).map_or(0, |row| row.bytes));
            bytes.drain(..bytes.len().saturating_sub(HISTORY));
        }
    }
}
