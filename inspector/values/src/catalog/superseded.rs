//! Recognises Microsoft's `STL.natvis`, which the built-in layouts supersede.
//!
//! People pass it out of habit, or with a whole folder. It is written for Visual Studio's windows: it
//! makes a map's keys labels, gives no capacities, and lets ownership follow a vector's end. So unlike
//! any other file that the user gives, it serves only the types that no built-in layout fits.

use rookscope_schema::{Pattern, Span, pattern};

/// Private classes of the library that every version of the file describes.
const MARKS: [&str; 3] = ["_Ref_count_obj", "_Tree_iterator", "_Vb_reference"];

/// The names of the layout files that are copies of `STL.natvis`.
#[derive(Default)]
pub struct Superseded(Vec<String>);

fn file_of(span: &Span) -> Option<&str> {
    span.position().map(|(file, ..)| file)
}

impl Superseded {
    /// Finds them among the files that these patterns are in.
    pub fn among<'a>(patterns: impl Iterator<Item = &'a Pattern>) -> Superseded {
        let marks = patterns.filter_map(|it| {
            let stem = pattern::stem(&it.name).filter(|stem| MARKS.contains(stem))?;
            Some((file_of(&it.span)?, stem))
        });
        let marks: std::collections::BTreeSet<_> = marks.collect();
        let marks = Vec::from_iter(marks);
        let files = marks.chunk_by(|a, b| a.0 == b.0).filter(|it| it.len() == MARKS.len());
        Superseded(files.map(|it| it[0].0.to_owned()).collect())
    }

    /// Whether this place is in one of them.
    pub fn contains(&self, span: &Span) -> bool {
        !self.0.is_empty() && file_of(span).is_some_and(|file| self.0.iter().any(|it| it == file))
    }
}

/// Whether a pattern is for a part of a container, which the built-in layouts need to stay raw.
pub(crate) fn is_for_part(pattern: &Pattern) -> bool {
    let stem = pattern::stem(&pattern.name).unwrap_or_default();
    stem == "_Compressed_pair" || stem.starts_with("_Ref_count")
}
