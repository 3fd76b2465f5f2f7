//! The blocks that nothing reaches.

use super::{Analysis, By, Cycles, LeakGroup, Table, Usage};
use crate::Result;

/// What has leaked, if that can be known.
pub enum Leaks<'a> {
    Known(KnownLeaks<'a>),
    /// Any list would mislead. The text says why, as a clause in lower case.
    Unknowable(String),
}

/// The blocks that nothing reaches. If there are none, every block was checked and none has leaked.
pub struct KnownLeaks<'a> {
    analysis: &'a Analysis,
    leaks: rookscope_heap::KnownLeaks<'a>,
}

impl Analysis {
    pub fn leaks(&self) -> Result<Leaks<'_>> {
        self.session.checked(Ok(match self.heap().find_leaks() {
            rookscope_heap::Leaks::Known(leaks) => {
                Leaks::Known(KnownLeaks { analysis: self, leaks })
            }
            rookscope_heap::Leaks::Unknowable(reason) => Leaks::Unknowable(reason),
        }))
    }

    /// Adds the caveat that only the session knows of to those that the analysis found.
    pub(super) fn leak_caveats(&self, mut found: Vec<String>) -> Vec<String> {
        if self.session.inputs().layouts.is_empty() {
            found.push(
                "no layouts were given, so a block looks leaked if a container of the program's own \
                 holds it by an offset or a packed pointer. Pass them with --layout"
                    .into(),
            );
        }
        found
    }
}

impl KnownLeaks<'_> {
    pub fn total(&self) -> Usage {
        self.leaks.total()
    }

    /// By owner, each row is the block at the head of a leaked structure, with all that it points to.
    pub fn table(&self, by: By) -> Result<Table> {
        let table = Table::new(self.leaks.report(by), self.analysis.completeness());
        self.analysis.session.checked(Ok(table))
    }

    /// The blocks in groups of one tag, type and size class, each with a sample of its contents.
    pub fn groups(&self) -> Result<Vec<LeakGroup>> {
        self.analysis.session.checked(Ok(self.leaks.groups()))
    }

    /// The leaked structures whose blocks keep each other alive, in groups of like ones.
    pub fn cycles(&self) -> Result<Vec<Cycles>> {
        self.analysis.session.checked(Ok(self.leaks.cycles()))
    }

    /// Why a listed block may not be leaked after all, or why the list may lack some. Each is a
    /// clause in lower case. A front end must show them with the list.
    pub fn caveats(&self) -> Vec<String> {
        match self.total().blocks {
            0 => Vec::new(),
            _ => self.analysis.leak_caveats(self.leaks.caveats().to_vec()),
        }
    }
}
