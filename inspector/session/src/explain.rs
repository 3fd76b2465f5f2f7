//! Why the program died or hangs, with the source lines of that place.

use crate::source::SourceLines;
use crate::subject::SessionSubject;
use crate::{Progress, Result, Session};
pub use rookscope_diagnosis::{Cause, Confidence, Finding, Place};
use rookscope_diagnosis::{Diagnosis, diagnose};
use rookscope_memory::Kind;
use rookscope_values::{Message, message};
use serde::{Serialize, Serializer};
use std::sync::Arc;

/// The answer of `explain`. It serializes as `explain --json`.
#[derive(Clone)]
pub struct Explanation {
    pub finding: Finding,
    pub place: Option<Place>,
    pub signature: String,
    /// The lines around the place, if its file was found.
    pub source: Option<SourceLines>,
}

impl Session {
    /// Says why the program died or hangs. It analyses the heap only if the cause needs that.
    pub fn explain(self: &Arc<Self>, progress: &Progress) -> Result<Explanation> {
        let Diagnosis { finding, place, signature } =
            diagnose(&SessionSubject::new(self, progress));
        // A rule that was denied the heap may have given another answer.
        progress.check()?;
        let source = place.as_ref().and_then(|it| self.source_lines(it.id.thread, it.id.frame));
        self.checked(Ok(Explanation { finding, place, signature, source }))
    }

    /// Whether the target is the state of a program that ran, so that it has something to explain.
    pub fn has_run(&self) -> bool {
        matches!(self.facts().kind, Kind::Core | Kind::Minidump | Kind::Process)
    }
}

impl Explanation {
    /// The summary, with a mark if the cause is only likely.
    pub fn headline(&self) -> Message {
        let Finding { cause, confidence, summary, .. } = &self.finding;
        match (cause, confidence) {
            (Cause::None | Cause::Unknown, _) | (_, Confidence::Certain) => summary.clone(),
            (_, Confidence::Likely) => message!("(likely) {}", summary),
        }
    }

    /// `in animate, at animation.cpp:41`
    pub fn location(&self) -> Option<String> {
        let Place { id, function, source, module } = self.place.as_ref()?;
        let line = source.as_ref().map(|source| {
            let name = source.file.rsplit(['/', '\\']).next().unwrap_or_default();
            format!("at {name}:{}", source.line)
        });
        let in_module = || module.as_ref().map(|(name, offset)| format!("{name}+{offset:#x}"));
        let function =
            format!("in {}", function.clone().or_else(in_module).unwrap_or("no module".into()));
        let thread = (id.thread > 0).then(|| format!("in thread {}", id.thread + 1));
        Some([Some(function), line, thread].into_iter().flatten().collect::<Vec<_>>().join(", "))
    }

    /// The program's last words, if the summary has only a part of them.
    pub fn long_message(&self) -> Option<&str> {
        let Finding { message, summary, evidence, .. } = &self.finding;
        let is_said = |text| evidence.iter().chain([summary]).any(|it| it.as_str().contains(text));
        message.as_deref().filter(|&text| !is_said(text))
    }
}

impl Serialize for Explanation {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct PlaceJson<'a> {
            function: Option<&'a str>,
            file: Option<&'a str>,
            line: Option<u64>,
            thread: usize,
            frame: usize,
        }
        #[derive(Serialize)]
        struct Json<'a> {
            cause: Cause,
            confidence: Confidence,
            summary: &'a str,
            message: Option<&'a str>,
            expression: Option<&'a str>,
            place: Option<PlaceJson<'a>>,
            evidence: Vec<&'a str>,
            signature: &'a str,
            source: Option<&'a SourceLines>,
        }
        let finding = &self.finding;
        let json = Json {
            cause: finding.cause,
            confidence: finding.confidence,
            summary: finding.summary.as_str(),
            message: finding.message.as_deref(),
            expression: finding.expression.as_ref().map(Message::as_str),
            place: self.place.as_ref().map(|place| PlaceJson {
                function: place.function.as_deref(),
                file: place.source.as_ref().map(|source| source.file.as_str()),
                line: place.source.as_ref().map(|source| source.line),
                thread: place.id.thread + 1,
                frame: place.id.frame,
            }),
            evidence: finding.evidence.iter().map(Message::as_str).collect(),
            signature: &self.signature,
            source: self.source.as_ref(),
        };
        json.serialize(serializer)
    }
}
