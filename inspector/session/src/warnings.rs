//! What a user should know about a session's answers, collected from all the crates below.

use std::collections::HashSet;
use std::fmt;

/// Something that limits the answers, such as missing debug info or a truncated dump.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    pub kind: WarningKind,
    pub text: String,
}

/// What a warning is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WarningKind {
    /// A layout file. The text starts with `warning:`, and quotes the file on further lines.
    LayoutFile,
    /// The dump, or its debug info.
    Target,
    /// A layout that does not fit the program's types.
    Binding,
    /// One value that was read. The text names it, and the name may contain a container's keys.
    Value,
    /// What the figures for the heap leave out.
    Heap,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// A session's warnings, in the order in which they arose. Each appears once.
#[derive(Default)]
pub(crate) struct WarningLog {
    all: Vec<Warning>,
    seen: HashSet<String>,
    /// How many of `all` have been returned by `take_new`.
    taken: usize,
}

impl WarningLog {
    pub(crate) fn add(&mut self, kind: WarningKind, texts: impl IntoIterator<Item: ToString>) {
        for warning in texts.into_iter().map(|text| Warning { kind, text: text.to_string() }) {
            if self.seen.insert(warning.text.clone()) {
                self.all.push(warning);
            }
        }
    }

    pub(crate) fn all(&self) -> Vec<Warning> {
        self.all.clone()
    }

    pub(crate) fn take_new(&mut self) -> Vec<Warning> {
        self.all[std::mem::replace(&mut self.taken, self.all.len())..].to_vec()
    }
}
