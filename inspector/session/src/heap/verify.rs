//! The containers and headers that are corrupt.

use super::{Analysis, Completeness, Problem};
use crate::{Progress, Result, WarningKind};
use serde::Serialize;

/// What `verify` found, and how much it looked at. It serializes as that command's JSON.
#[derive(Serialize)]
pub struct Verification<'a> {
    pub problems: &'a [Problem],
    #[serde(flatten)]
    pub completeness: Completeness,
    /// How many containers were checked against their layouts.
    pub containers: u64,
    /// What was not checked, each as a clause in lower case. A front end must show these with the result.
    #[serde(skip)]
    pub caveats: Vec<String>,
}

impl Analysis {
    pub fn verify(&self, progress: &Progress) -> Result<Verification<'_>> {
        let audit = self.audit(progress)?;
        self.session.checked(Ok(Verification {
            problems: &audit.problems,
            completeness: self.completeness(),
            containers: audit.checked,
            caveats: self.unchecked(),
        }))
    }

    fn unchecked(&self) -> Vec<String> {
        let completeness = self.completeness();
        let heap =
            completeness.reason().map(|why| format!("not all of the heap was checked: {why}"));
        self.unread_containers("checked").into_iter().chain(heap).collect()
    }

    /// Says which containers were not `treated`, such as `checked`, because no layout reads them.
    pub(super) fn unread_containers(&self, treated: &str) -> Option<String> {
        let session = &self.session;
        let has_unbound_types = session.warnings().iter().any(|it| it.kind == WarningKind::Binding);
        if !session.symbols().has_debug_info(0) {
            Some("the program has no debug info, so its containers could not be found".into())
        } else if session.inputs().layouts.is_empty() {
            Some(format!(
                "no layouts were given, so only the containers of the standard libraries and of \
                 rookscope's own crates were {treated}. Pass yours with --layout"
            ))
        } else {
            has_unbound_types.then(|| {
                format!(
                    "some types could not be read through a layout and were not {treated}; the \
                     warnings name them"
                )
            })
        }
    }
}

impl Verification<'_> {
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
