//! A session as the diagnosis crate sees it.

use crate::heap::Analysis;
use crate::{Progress, Session};
use rookscope_diagnosis::Subject;
use rookscope_heap::Heap;
use rookscope_symbols::Stack;
use rookscope_values::Inspector;
use std::cell::OnceCell;
use std::sync::Arc;

/// Lends a session's stacks and heap to a diagnosis. The heap is analysed only if it is asked for.
pub struct SessionSubject<'a> {
    session: &'a Arc<Session>,
    progress: &'a Progress,
    analysis: OnceCell<Option<Analysis>>,
}

impl<'a> SessionSubject<'a> {
    pub fn new(session: &'a Arc<Session>, progress: &'a Progress) -> Self {
        SessionSubject { session, progress, analysis: OnceCell::new() }
    }
}

impl Subject for SessionSubject<'_> {
    fn inspector(&self) -> &Inspector {
        self.session.inspector()
    }

    fn stack(&self, thread: usize) -> Option<&Stack> {
        self.session.unwound(thread)
    }

    fn heap(&self) -> Option<&Heap> {
        let analyse = || self.session.heap(self.progress).ok();
        self.analysis.get_or_init(analyse).as_ref().map(Analysis::heap)
    }
}
