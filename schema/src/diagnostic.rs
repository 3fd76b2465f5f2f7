//! Places in source text, and messages about them.

use annotate_snippets::{AnnotationKind, Level, Renderer, Snippet};
use std::{fmt, ops::Range, sync::Arc};

/// The text that spans point into.
#[derive(Debug)]
pub struct SourceFile {
    name: String,
    text: String,
    line_starts: Vec<usize>,
}

impl SourceFile {
    /// `name` is what messages call it.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        let text = text.into();
        let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
        Arc::new(Self { name: name.into(), line_starts: line_starts.collect(), text })
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        &self.text
    }
}

/// Where something was written. All spans are equal, so that trees compare by content.
#[derive(Clone, Default)]
pub struct Span {
    file: Option<Arc<SourceFile>>,
    start: u32,
    end: u32,
}

impl PartialEq for Span {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}..{}", self.start, self.end)
    }
}

impl Span {
    #[doc(hidden)]
    pub fn new(file: &Arc<SourceFile>, range: Range<usize>) -> Self {
        let start = file.text.floor_char_boundary(range.start);
        let end = file.text.floor_char_boundary(range.end).max(start);
        Self { file: Some(file.clone()), start: start as u32, end: end as u32 }
    }

    #[doc(hidden)]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// The file's name, and the line and column counted from 1.
    pub fn position(&self) -> Option<(&str, usize, usize)> {
        let file = self.file.as_ref()?;
        let start = self.start as usize;
        let line = file.line_starts.partition_point(|&at| at <= start);
        let column = file.text[file.line_starts[line - 1]..start].chars().count() + 1;
        Some((&file.name, line, column))
    }

    /// `file:line:column`, or nothing for a node that was not parsed.
    pub fn location(&self) -> String {
        self.position().map(|(name, line, col)| format!("{name}:{line}:{col}")).unwrap_or_default()
    }

    /// From the start of this span to the end of `last`.
    pub(crate) fn to(&self, last: &Span) -> Span {
        Span { file: self.file.clone(), start: self.start, end: last.end.max(self.start) }
    }
}

/// A mistake or a warning. Its `Display` shows the line.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Diagnostic {
    /// Whether it is an error rather than a warning.
    pub is_error: bool,
    /// The place in the file that it is about.
    pub span: Span,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    pub help: Option<String>,
}

#[doc(hidden)]
impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self { is_error: true, span, message: message.into(), help: None }
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self { is_error: false, ..Self::error(span, message) }
    }

    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// Adds "did you mean" if one of `candidates` is close to `word`.
    pub fn suggesting<S: AsRef<str>>(
        mut self,
        word: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        if let Some(near) = near_miss(word, candidates) {
            self.message += &format!("; did you mean '{}'?", near.as_ref());
        }
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let level = if self.is_error { Level::ERROR } else { Level::WARNING };
        let message = without_controls(&self.message);
        let mut group = annotate_snippets::Group::with_title(level.primary_title(message));
        if let (Some(file), Some((name, line, _))) = (&self.span.file, self.span.position()) {
            let line_start = file.line_starts[line - 1];
            let text = file.text[line_start..].lines().next().unwrap_or("");
            let within = |at: u32| (at as usize - line_start).min(text.len());
            let marked = within(self.span.start)..within(self.span.end);
            let snippet = Snippet::source(text).path(name).line_start(line);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(marked)));
        }
        if let Some(help) = &self.help {
            group = group.element(Level::HELP.message(without_controls(help)));
        }
        let rendered = Renderer::plain().render(&[group]);
        let lines: Vec<_> = rendered.lines().map(without_controls).collect();
        f.write_str(&lines.join("\n"))
    }
}

fn without_controls(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

impl std::error::Error for Diagnostic {}

/// All the mistakes that were found; never empty.
#[derive(Clone, Debug)]
pub struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// `Ok` if there is no mistake. A mistake that was found twice is kept once.
    #[doc(hidden)]
    pub fn result(mut all: Vec<Diagnostic>) -> Result<(), Self> {
        let mut seen = std::collections::HashSet::new();
        all.retain(|one| seen.insert((one.span.location(), one.message.clone())));
        if all.is_empty() { Ok(()) } else { Err(Self(all)) }
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(one: Diagnostic) -> Self {
        Self(vec![one])
    }
}

impl std::ops::Deref for Diagnostics {
    type Target = [Diagnostic];
    fn deref(&self) -> &[Diagnostic] {
        &self.0
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let all: Vec<_> = self.0.iter().map(Diagnostic::to_string).collect();
        f.write_str(&all.join("\n\n"))
    }
}

impl std::error::Error for Diagnostics {}

/// The candidate that `word` is most likely a misspelling of.
pub fn near_miss<S: AsRef<str>>(word: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    let allowed = word.len().div_ceil(3).min(4);
    let lower = word.to_lowercase();
    candidates
        .into_iter()
        .filter(|other| {
            let other = other.as_ref();
            other != word && other.len() < 200 && other.len().abs_diff(word.len()) <= allowed
        })
        .map(|other| (strsim::osa_distance(&lower, &other.as_ref().to_lowercase()), other))
        .filter(|(distance, _)| *distance <= allowed && *distance < word.len())
        .min_by(|a, b| (a.0, a.1.as_ref()).cmp(&(b.0, b.1.as_ref())))
        .map(|(_, other)| other)
}
