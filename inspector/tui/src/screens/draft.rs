//! A drafted layout, shown over the current screen until the user closes it.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use rookscope_session::draft::{Draft, Outcome};

use crate::keys::{Cursor, Motion};
use crate::text::{self, BAD, FAINT, PLAIN, span};

pub(crate) struct DraftView {
    pub(crate) draft: Draft,
    /// The text, broken to the terminal's width.
    lines: Vec<Line<'static>>,
    cursor: Cursor,
}

impl DraftView {
    pub(crate) fn new(draft: Draft) -> Self {
        DraftView { draft, lines: Vec::new(), cursor: Cursor::default() }
    }

    /// The keys that the bottom line lists.
    pub(crate) fn hints(&self) -> &'static [(&'static str, &'static str)] {
        match self.draft.layout() {
            Some(_) => &[("Esc", "close"), ("x", "save"), ("y", "copy")],
            None => &[("Esc", "close")],
        }
    }

    pub(crate) fn scroll(&mut self, motion: Motion) {
        self.cursor.apply(motion, self.lines.len() as u64);
    }

    pub(crate) fn update(&mut self, area: Rect) {
        let whole = match &self.draft.outcome {
            Outcome::Sure { layout } | Outcome::Unsure { layout, .. } => layout.clone(),
            Outcome::Declined { reason } => format!("No layout for this value: {reason}."),
        };
        let width = usize::from(area.width).saturating_sub(2);
        let broken = whole.lines().flat_map(|line| {
            let style = match line.strip_prefix("//") {
                Some(comment) if comment.starts_with(" UNSURE") => BAD,
                Some(_) => FAINT,
                None => PLAIN,
            };
            text::wrap(line, width).into_iter().map(move |it| span(format!(" {it}"), style).into())
        });
        self.lines = broken.collect();
        self.cursor.fit(self.lines.len() as u64, area.height);
    }

    pub(crate) fn draw(&self, buffer: &mut Buffer, area: Rect) {
        let shown = self.lines.iter().skip(self.cursor.top as usize).cloned();
        text::draw(buffer, area, shown, Some(self.cursor.at - self.cursor.top));
    }
}
