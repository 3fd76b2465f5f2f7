//! One reading of the target, through one version of the layouts.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use rookscope_heap::{By, Cancelled, Heap, Progress, Report, Survey};
use rookscope_symbols::{Global, Stack, Symbols};
use rookscope_values::{Inspector, Value};

/// Where an expression's names are looked up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scope {
    pub(crate) thread: usize,
    pub(crate) frame: Option<usize>,
}

pub(crate) struct Session {
    /// Differs from that of every other session.
    pub(crate) id: u64,
    pub(crate) inspector: Arc<Inspector>,
    globals: OnceLock<Vec<Global>>,
    stacks: Vec<OnceLock<Stack>>,
}

impl Session {
    pub(crate) fn new(inspector: Arc<Inspector>) -> Arc<Session> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let stacks = inspector.target().threads().iter().map(|_| OnceLock::new()).collect();
        Arc::new(Session {
            id: NEXT.fetch_add(1, Relaxed),
            inspector,
            globals: OnceLock::new(),
            stacks,
        })
    }

    pub(crate) fn symbols(&self) -> &Symbols {
        self.inspector.symbols()
    }

    pub(crate) fn globals(&self) -> &[Global] {
        self.globals.get_or_init(|| self.symbols().own_globals())
    }

    pub(crate) fn stack(&self, thread: usize) -> Option<&Stack> {
        let unwind = || self.symbols().stack(&self.inspector.target().threads()[thread]);
        Some(self.stacks.get(thread)?.get_or_init(unwind))
    }

    /// The error is one line.
    pub(crate) fn evaluate(&self, text: &str, scope: Scope) -> Result<Value, String> {
        let thread = self.inspector.target().threads().get(scope.thread);
        self.inspector.evaluate(text, thread, scope.frame).map(|found| found.value).map_err(
            |mistakes| {
                let words = mistakes
                    .iter()
                    .take(1)
                    .flat_map(|first| [Some(first.message.as_str()), first.help.as_deref()]);
                words.flatten().collect::<Vec<_>>().join("; ")
            },
        )
    }
}

/// The groupings that growth is shown by.
pub(crate) const GROWTH: [By; 3] = [By::Tag, By::Owner, By::Type];

/// What is known of a session's heap.
pub(crate) struct Analysis {
    pub(crate) session: Arc<Session>,
    pub(crate) heap: Heap,
    /// By each of [`GROWTH`].
    pub(crate) reports: [Report; 3],
    survey: OnceLock<Survey>,
}

impl Analysis {
    pub(crate) fn new(
        session: Arc<Session>,
        progress: &Progress,
    ) -> Result<Arc<Analysis>, Cancelled> {
        let heap = Heap::analyse(session.inspector.clone(), progress)?;
        let reports = GROWTH.map(|by| heap.report(by, 0));
        Ok(Arc::new(Analysis { session, heap, reports, survey: OnceLock::new() }))
    }

    pub(crate) fn tags(&self) -> &Report {
        &self.reports[0]
    }

    pub(crate) fn owners(&self) -> &Report {
        &self.reports[1]
    }

    /// Slack and problems take a second walk, which is made when they are first asked for.
    pub(crate) fn survey(&self, progress: &Progress) -> Result<&Survey, Cancelled> {
        match self.survey.get() {
            Some(survey) => Ok(survey),
            None => self.heap.survey(progress).map(|survey| self.survey.get_or_init(|| survey)),
        }
    }
}
