//! Questions about the heap: where the memory is, what has leaked, and what is corrupt.
//!
//! [`Session::heap`] runs the heap crate's analysis once and returns an [`Analysis`]. Each of its
//! methods answers one command. Every answer carries a [`Completeness`], or is a type such as
//! [`Leaks`] whose variants force the caller to handle "this cannot be known".

mod budget;
mod find;
mod leaks;
mod tables;
mod verify;
mod why;

pub use budget::{Budget, BudgetCheck, Overrun};
pub use find::Search;
pub use leaks::{KnownLeaks, Leaks};
pub use rookscope_heap::{
    By, Cycles, LeakGroup, LeftOut, Level, Link, Owner, Path, Problem, Row, Usage, human_bytes,
};
pub use tables::{Allocator, Growth, Table, Unowned};
pub use verify::Verification;
pub use why::{Block, Reachability, Why};

use crate::session::lock;
use crate::{Progress, Result, Session, WarningKind};
use rookscope_heap::{Audit, Coverage, Heap, Report};
use serde::ser::{Serialize, SerializeMap, Serializer};
use std::sync::{Arc, Mutex, OnceLock};

/// A session's heap, analysed. Clones share the same results.
#[derive(Clone)]
pub struct Analysis {
    session: Arc<Session>,
    results: Arc<Results>,
}

struct Results {
    heap: Heap,
    /// The table for each of [`By::ALL`], without the levels below the roots.
    tables: [OnceLock<Report>; By::ALL.len()],
    /// The problems are given their names when they are first asked for.
    audit: Cached<Audit>,
}

/// A session's analysis, once it has been made.
#[derive(Default)]
pub(crate) struct HeapCache(Cached<Arc<Results>>);

/// A result of work that can be cancelled. If it is, the next caller starts the work again.
struct Cached<T> {
    value: OnceLock<T>,
    /// Held during the work, so that a second thread waits for the result and does not repeat it.
    working: Mutex<()>,
}

impl<T> Default for Cached<T> {
    fn default() -> Self {
        Cached { value: OnceLock::new(), working: Mutex::new(()) }
    }
}

impl<T> Cached<T> {
    fn get_or_make(&self, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        let _working = lock(&self.working);
        match self.value.get() {
            Some(value) => Ok(value),
            None => make().map(|value| self.value.get_or_init(|| value)),
        }
    }
}

impl Session {
    /// The analysis of the heap. The first call does the work, which may take seconds.
    pub fn heap(self: &Arc<Self>, progress: &Progress) -> Result<Analysis> {
        let results = self.heap.0.get_or_make(|| {
            let heap = Heap::analyse(self.inspector().clone(), progress)?;
            // The notes would blame the program for what a changed file caused.
            self.check_unchanged()?;
            self.warn(WarningKind::Heap, heap.notes());
            Ok(Arc::new(Results { heap, tables: Default::default(), audit: Cached::default() }))
        })?;
        Ok(Analysis { session: self.clone(), results: results.clone() })
    }
}

impl Analysis {
    pub fn session(&self) -> &Arc<Session> {
        &self.session
    }

    /// Whether the figures cover every block of the program.
    pub fn completeness(&self) -> Completeness {
        Completeness::of(self.heap().coverage())
    }

    pub(crate) fn heap(&self) -> &Heap {
        &self.results.heap
    }

    fn audit(&self, progress: &Progress) -> Result<&Audit> {
        self.results.audit.get_or_make(|| Ok(self.heap().audit(progress)?))
    }
}

/// Whether an answer covers the whole heap. In JSON it is the keys `complete` and `reason`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Completeness {
    Complete,
    /// An allocator is unknown, or the blocks that were found disagree with its own counters.
    BlocksUnknown(String),
    /// The dump lacks part of the memory. Blocks are missing, and so are pointers to the others.
    MemoryMissing(String),
}

impl Completeness {
    fn of(coverage: &Coverage) -> Completeness {
        match (coverage, coverage.reason()) {
            (_, None) => Completeness::Complete,
            (Coverage::Missing(_), Some(reason)) => Completeness::MemoryMissing(reason.into()),
            (_, Some(reason)) => Completeness::BlocksUnknown(reason.into()),
        }
    }

    /// Why the answer is incomplete, as a clause in lower case. `None` if it is complete.
    pub fn reason(&self) -> Option<&str> {
        match self {
            Completeness::Complete => None,
            Completeness::BlocksUnknown(reason) | Completeness::MemoryMissing(reason) => {
                Some(reason)
            }
        }
    }

    pub fn is_memory_missing(&self) -> bool {
        matches!(self, Completeness::MemoryMissing(_))
    }
}

impl Serialize for Completeness {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("complete", &self.reason().is_none())?;
        if let Some(reason) = self.reason() {
            map.serialize_entry("reason", reason)?;
        }
        map.end()
    }
}
