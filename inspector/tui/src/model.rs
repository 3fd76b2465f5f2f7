//! What all screens show: the current session and its heap, kept up to date in the background.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rookscope_heap::{Cancelled, Report};
use rookscope_memory::Kind;
use rookscope_values::Inspector;

use crate::session::{Analysis, Scope, Session};
use crate::task::{Task, finished};
use crate::{Host, Start};

const LAYOUT_POLL: Duration = Duration::from_millis(400);
/// How many readings a sparkline keeps.
const HISTORY: usize = 60;

pub(crate) struct Model {
    host: Arc<dyn Host>,
    pub(crate) session: Arc<Session>,
    pub(crate) scope: Scope,
    /// May be of an earlier session, while that of this one is under way.
    pub(crate) analysis: Option<Arc<Analysis>>,
    analysing: Option<Task<Result<Arc<Analysis>, Cancelled>>>,
    /// Counts up when the baseline changes.
    pub(crate) baseline: Option<(u64, Arc<[Report; 3]>)>,
    measuring_baseline: Option<Task<Option<[Report; 3]>>>,
    /// Each tag's bytes at each reading.
    pub(crate) history: HashMap<String, Vec<i64>>,
    pub(crate) interval: Option<Duration>,
    pub(crate) warnings: Vec<String>,
    /// Why the target or the layouts could not be read again. What was read before is still shown.
    pub(crate) trouble: Option<String>,
    opening: Option<Task<Result<Inspector, String>>>,
    read_at: Instant,
    layouts: (Instant, Vec<SystemTime>),
}

impl Model {
    pub(crate) fn new(start: Start) -> Model {
        let measure = |old| {
            Task::spawn(|control| {
                Some(Analysis::new(Session::new(old), &control.progress).ok()?.reports.clone())
            })
        };
        let mut model = Model {
            warnings: start.inspector.target().warnings().to_vec(),
            session: Session::new(start.inspector),
            scope: Scope { thread: start.thread, frame: start.frame },
            analysis: None,
            analysing: None,
            baseline: None,
            measuring_baseline: start.baseline.map(measure),
            history: HashMap::new(),
            interval: None,
            trouble: None,
            opening: None,
            read_at: Instant::now(),
            layouts: (Instant::now(), start.host.layout_times()),
            host: start.host,
        };
        model.analyse();
        model
    }

    pub(crate) fn is_live(&self) -> bool {
        self.session.inspector.target().kind() == Kind::Process
    }

    /// The analysis, if it is of what the screens show.
    pub(crate) fn current_analysis(&self) -> Option<&Arc<Analysis>> {
        self.analysis.as_ref().filter(|analysis| analysis.session.id == self.session.id)
    }

    fn analyse(&mut self) {
        let session = self.session.clone();
        self.analysing = Some(Task::spawn(|control| Analysis::new(session, &control.progress)));
    }

    /// Cancels the analysis, or starts one that was cancelled.
    pub(crate) fn toggle_analysis(&mut self) {
        if self.analysing.take().is_some() {
            (self.interval, self.analysis) = (None, None);
        } else if self.current_analysis().is_none() {
            self.analyse();
        }
    }

    pub(crate) fn is_analysing(&self) -> bool {
        self.analysing.is_some()
    }

    /// What is going on in the background.
    pub(crate) fn activity(&self) -> Option<String> {
        let analysis = self.analysing.as_ref().map(|task| &task.control);
        Some(analysis.or(self.measuring_baseline.as_ref().map(|task| &task.control))?.activity())
    }

    pub(crate) fn refresh(&mut self) {
        let host = self.host.clone();
        self.opening.get_or_insert_with(|| Task::spawn(move |_| host.reopen()));
    }

    /// Takes the present as the baseline. False if it is not known yet.
    pub(crate) fn mark(&mut self) -> bool {
        let reports = self.current_analysis().map(|analysis| analysis.reports.clone());
        reports.map(|reports| self.set_baseline(reports)).is_some()
    }

    fn set_baseline(&mut self, reports: [Report; 3]) {
        self.baseline =
            Some((self.baseline.as_ref().map_or(0, |old| old.0 + 1), Arc::new(reports)));
    }

    /// Takes in what the background has finished, and starts what is due.
    pub(crate) fn update(&mut self) {
        match finished(&mut self.opening) {
            Some(Ok(inspector)) => {
                self.warnings = inspector.target().warnings().to_vec();
                (self.session, self.trouble, self.read_at) =
                    (Session::new(Arc::new(inspector)), None, Instant::now());
                self.analyse();
            }
            Some(Err(trouble)) => (self.trouble, self.interval) = (Some(trouble), None),
            None => {}
        }
        if let Some(Some(reports)) = finished(&mut self.measuring_baseline) {
            self.set_baseline(reports);
        }
        if let Some(Ok(analysis)) = finished(&mut self.analysing) {
            self.record(&analysis);
            self.analysis = Some(analysis);
            if self.is_live() && self.baseline.is_none() && self.measuring_baseline.is_none() {
                self.mark();
            }
        }
        let shrunk = rookscope_memory::shrunk_file();
        if let Some(path) = shrunk {
            self.trouble = Some(format!(
                "{} shrank while it was being read, so values may be wrong. Start again",
                path.display()
            ));
        }
        // On a screen, the replacement character speaks for itself.
        let warnings = self.session.inspector.take_warnings();
        self.warnings.extend(warnings.into_iter().filter(|warning| !warning.contains("U+FFFD")));

        if self.opening.is_some() {
            return;
        }
        if self.analysing.is_none()
            && self.interval.is_some_and(|interval| self.read_at.elapsed() >= interval)
        {
            self.refresh();
        } else if self.layouts.0.elapsed() >= LAYOUT_POLL {
            let (_, before) =
                std::mem::replace(&mut self.layouts, (Instant::now(), self.host.layout_times()));
            if before != self.layouts.1 {
                let (host, symbols) = (self.host.clone(), self.session.inspector.shared_symbols());
                self.opening = Some(Task::spawn(move |_| host.relayout(symbols)));
            }
        }
    }

    fn record(&mut self, analysis: &Analysis) {
        if !self.is_live() {
            return;
        }
        let readings = self.history.values().map(Vec::len).max().unwrap_or(0);
        let rows = &analysis.tags().rows;
        for row in rows {
            self.history.entry(row.name.clone()).or_insert_with(|| vec![0; readings]);
        }
        for (tag, bytes) in &mut self.history {
            bytes.push(rows.iter().find(|row| row.name == *tag).map_or(0, |row| row.bytes));
            bytes.drain(..bytes.len().saturating_sub(HISTORY));
        }
    }
}
