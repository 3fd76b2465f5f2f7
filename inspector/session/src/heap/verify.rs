//! The containers and headers that are corrupt.

use super::{Analysis, Completeness, Problem};
use crate::{Progress, Result};
use serde::Serialize;

/// What `verify` found, and how much it looked at. It serializes as that command's JSON.
#[derive(Serialize)]
pub struct Verification<'a> {
    pub problems: &'a [Problem],
    #[serde(flatten)]
    pub completeness: Completeness,
    /// How many containers were checked against their layouts.
    #[serde(skip)]
    pub containers: u64,
    /// Whether the user gave any layouts.
    #[serde(skip)]
    has_layouts: bool,
}

impl Analysis {
    pub fn verify(&self, progress: &Progress) -> Result<Verification<'_>> {
        let audit = self.audit(progress)?;
        self.session.checked(Ok(Verification {
            problems: &audit.problems,
            completeness: self.completeness(),
            containers: audit.checked,
            has_layouts: !self.session.inputs().layouts.is_empty(),
        }))
    }
}

impl Verification<'_> {
    /// What was not checked, each as a clause in lower case. Without any, and without problems, the
    /// target is as sound as its layouts can tell.
    pub fn caveats(&self) -> Vec<String> {
        let without_layouts = (!self.has_layouts).then(|| {
            "no layouts were given, so containers and allocators of the program's own were not \
             checked. Pass them with --layout"
                .to_owned()
        });
        let incomplete =
            self.completeness.reason().map(|why| format!("not all of the heap was checked: {why}"));
        without_layouts.into_iter().chain(incomplete).collect()
    }

    /// The sentence for a result without problems. It claims no more than what was checked.
    pub fn nothing_found(&self) -> String {
        match self.containers {
            0 => "No corruption was found, but no container was checked.".into(),
            1 => "No corruption was found in the 1 container that was checked.".into(),
            count => {
                format!("No corruption was found in the {count} containers that were checked.")
            }
        }
    }
}
