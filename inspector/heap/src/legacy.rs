//! The results as plain text, for the front ends that do not yet use [`Audit`](crate::Audit) and [`Leaks`](crate::Leaks).

use crate::{By, Cancelled, Heap, LeakGroup, Progress, Report};

#[derive(Clone, Debug, serde::Serialize)]
pub struct Problem {
    pub path: String,
    pub message: String,
}

pub struct Survey {
    pub slack: Report,
    pub problems: Vec<Problem>,
}

impl Heap {
    pub fn survey(&self, progress: &Progress) -> Result<Survey, Cancelled> {
        let audit = self.audit(progress)?;
        let problems = audit.problems.into_iter();
        let problems = problems
            .map(|it| Problem { path: it.path.to_string(), message: it.message.to_string() });
        Ok(Survey { slack: audit.slack, problems: problems.collect() })
    }

    pub fn leaks(&self, by: By) -> Report {
        self.leak_report(by)
    }

    pub fn leak_groups(&self) -> Vec<LeakGroup> {
        self.group_leaks()
    }

    pub fn is_complete(&self) -> bool {
        self.coverage().reason().is_none()
    }
}
