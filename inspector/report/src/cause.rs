//! Why the program died or hangs, which opens the page.

use crate::privacy::Privacy;
use rookscope_session::source::SourceLine;
use rookscope_session::{Progress, Result, Session};
use serde::Serialize;
use std::sync::Arc;

#[derive(Serialize)]
pub(crate) struct Cause {
    headline: String,
    location: Option<String>,
    source: Vec<SourceLine>,
    /// The program's last words, if the headline has only a part of them.
    message: Option<String>,
    evidence: Vec<String>,
    signature: String,
}

impl Cause {
    /// `None` for a target that is no dump of a running program.
    pub(crate) fn gather(
        session: &Arc<Session>,
        privacy: &Privacy,
        progress: &Progress,
    ) -> Result<Option<Cause>> {
        if !session.has_run() {
            return Ok(None);
        }
        let explanation = session.explain(progress)?;
        // The source is left out with the values, because it may spell out the message.
        let source = privacy.data(explanation.source.clone()).flatten();
        Ok(Some(Cause {
            headline: privacy.message(&explanation.headline()),
            location: explanation.location(),
            source: source.map(|source| source.lines).unwrap_or_default(),
            message: privacy.data(explanation.long_message().map(str::to_owned)).flatten(),
            evidence: explanation.finding.evidence.iter().map(|it| privacy.message(it)).collect(),
            signature: explanation.signature,
        }))
    }
}
