//! The first screen: what died and why, its stack, memory by tag, globals and warnings.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use rookscope_heap::human_bytes;

use super::Link;
use crate::keys::{Command, Cursor, Motion};
use crate::model::Model;
use crate::session::{Scope, Session};
use crate::task::Derived;
use crate::text::{self, BAD, BAR, BOLD, FAINT, NAME, PLAIN, left, right, span};
use crate::tree::{GLOBALS, Item, Source, THREADS, describe};

/// More of each than any screen shows here.
const MOST: usize = 40;

/// The frames from the innermost of the program's own.
struct Frames {
    first: usize,
    total: usize,
    described: Vec<(String, String)>,
}

#[derive(Default)]
pub(crate) struct OverviewScreen {
    frames: Derived<u64, Option<Frames>>,
    globals: Derived<u64, (Vec<Item>, usize)>,
    lines: Vec<(Line<'static>, Option<Link>)>,
    cursor: Cursor,
    has_moved: bool,
}

fn frames(session: &Session, thread: usize) -> Option<Frames> {
    let (stack, symbols) = (session.stack(thread)?, session.symbols());
    let (first, _) = symbols.own_frame(stack)?;
    let mut described = Vec::new();
    for frame in (first..first + MOST).map_while(|number| symbols.frame(stack, number)) {
        described.push(describe(session, &frame));
        if frame.function.as_deref() == Some("main") {
            break;
        }
    }
    Some(Frames { first, total: stack.len(), described })
}

fn globals(session: &Arc<Session>, scope: Scope) -> (Vec<Item>, usize) {
    let group = Item { source: Source::Globals, ..Item::root(session, scope, Arc::new([])) };
    (group.children(0).take(MOST).collect(), session.globals().len())
}

/// A live process needs room for sparklines too.
fn bar_width(model: &Model, width: usize) -> usize {
    width.saturating_sub(if model.is_live() { 59 } else { 44 }).min(50)
}

impl OverviewScreen {
    pub(crate) fn apply(&mut self, command: Command) -> Option<Link> {
        let count = self.lines.len() as u64;
        let opens = match command {
            Command::Move(motion) => {
                let before = self.cursor.at;
                self.cursor.apply(motion, count);
                // Blank lines are passed over.
                if self.lines.get(self.cursor.at as usize).is_some_and(|line| line.0.width() == 0) {
                    self.cursor
                        .apply(Motion::Lines(if self.cursor.at < before { -1 } else { 1 }), count);
                }
                false
            }
            Command::Click { row, .. } => self.cursor.click(Some(row), count),
            Command::Enter | Command::Right | Command::ShowValue => true,
            _ => return None,
        };
        self.has_moved = true;
        self.lines.get(self.cursor.at as usize).filter(|_| opens)?.1.clone()
    }

    pub(crate) fn update(&mut self, model: &Model, area: Rect) {
        let (session, scope) = (&model.session, model.scope);
        self.frames.update(session.id, || {
            let session = session.clone();
            move |_| frames(&session, scope.thread)
        });
        self.globals.update(session.id, || {
            let session = session.clone();
            move |_| globals(&session, scope)
        });
        let width = usize::from(area.width);
        self.lines.clear();
        self.add_facts(model, width);
        let first_frame = self.lines.len() + 2;
        // Three sections, each with a blank line and a heading, share what is left.
        let room = usize::from(area.height).saturating_sub(self.lines.len() + 6).max(9);
        let before = self.lines.len();
        self.add_stack(scope.thread, room / 3 + 1, width);
        self.add_tags(model, (room + 1) / 3 + 1, width);
        self.add_owners(model, room / 3, width);
        self.add_globals((room + 6).saturating_sub(self.lines.len() - before + 2).max(3), width);
        if !self.has_moved {
            let first_link = self.lines.iter().skip(first_frame).position(|line| line.1.is_some());
            self.cursor.at = (first_frame + first_link.unwrap_or(0)) as u64;
        }
        self.cursor.fit(self.lines.len() as u64, area.height);
    }

    fn heading(&mut self, title: &str, remark: String, link: Link) {
        self.lines.push((Line::default(), None));
        self.lines.push((
            vec![span(format!(" {title}  "), BOLD), span(remark, FAINT)].into(),
            Some(link),
        ));
    }

    fn note(&mut self, text: &str) {
        self.lines.push((span(format!("   {text}"), FAINT).into(), None));
    }

    fn add_facts(&mut self, model: &Model, width: usize) {
        let facts = model.session.inspector.target().facts();
        let program = facts.modules.first().map(|program| program.name());
        let program = program
            .or_else(|| Some(facts.path.as_ref()?.file_name()?.to_string_lossy().into()))
            .unwrap_or_default();
        let mut first = vec![span(format!(" {program}"), BOLD)];
        first.extend(
            facts
                .crash
                .iter()
                .flat_map(|crash| [span(" died of ", PLAIN), span(crash.to_string(), BAD)]),
        );
        let own = self.frames.value.iter().flatten().filter_map(|frames| frames.described.first());
        for place in own.map(|(function, place)| span(format!(" in {function}, {place}"), PLAIN)) {
            if first.iter().map(|part| part.width()).sum::<usize>() + place.width() > width {
                self.lines.push((std::mem::take(&mut first).into(), None));
            }
            first.push(place);
        }
        self.lines.push((first.into(), None));

        let threads = match facts.threads.len() {
            0 => None,
            1 => Some("1 thread".into()),
            count => Some(format!("{count} threads")),
        };
        let parts = [
            Some(facts.kind.to_string()),
            Some(facts.arch.to_string()),
            facts.pid.map(|pid| format!("process {pid}")),
            threads,
        ];
        self.lines.push((
            span(
                format!(" {}", parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")),
                FAINT,
            )
            .into(),
            None,
        ));

        let notes = model.analysis.iter().flat_map(|analysis| analysis.heap.notes());
        for warning in model.warnings.iter().chain(notes) {
            let first_line = warning.lines().next().unwrap_or_default();
            for (line, mark) in text::wrap(first_line, width.saturating_sub(4))
                .into_iter()
                .zip([" ! "].into_iter().chain(std::iter::repeat("   ")))
            {
                self.lines.push((vec![span(mark, BAD), span(line, PLAIN)].into(), None));
            }
        }
    }

    fn add_stack(&mut self, thread: usize, room: usize, width: usize) {
        let Some(Some(Frames { first, total, described })) = &self.frames.value else { return };
        let row = THREADS + thread as u64;
        let name_width = described
            .iter()
            .take(room)
            .map(|frame| frame.0.len())
            .max()
            .unwrap_or(0)
            .max(22)
            .min(width * 3 / 5);
        let line = |((function, place), number): (&(String, String), usize)| {
            let spans = vec![
                left(&format!("   #{number}"), 8, FAINT),
                left(function, name_width, NAME),
                span(format!("  {place}"), PLAIN),
            ];
            (spans.into(), Some(Link::Row(vec![row, number as u64])))
        };
        let lines: Vec<_> = described.iter().zip(*first..).take(room).map(line).collect();
        self.heading(
            "Stack",
            format!("thread {}, {} of {total} frames", thread + 1, lines.len()),
            Link::Row(vec![row]),
        );
        self.lines.extend(lines);
    }

    fn add_tags(&mut self, model: &Model, room: usize, width: usize) {
        let Some(tags) = model.analysis.as_ref().map(|analysis| analysis.tags()) else {
            self.heading("Memory by tag", String::new(), Link::Tag(None));
            return self.note(if model.is_analysing() {
                "being analysed…"
            } else {
                "not analysed: press c"
            });
        };
        let more = tags
            .rows
            .len()
            .checked_sub(room)
            .filter(|&more| more > 0)
            .map(|more| format!(", {more} more tags"));
        let total = format!(
            "{} in {} blocks{}",
            human_bytes(tags.total.bytes),
            text::grouped(tags.total.blocks),
            more.unwrap_or_default()
        );
        self.heading("Memory by tag", total, Link::Tag(None));
        let bar_width = bar_width(model, width);
        for row in tags.rows.iter().take(room) {
            let history = model
                .history
                .get(&row.name)
                .map(|readings| text::sparkline(readings, 14))
                .unwrap_or_default();
            let spans = vec![
                left(&format!("   {}", row.name), 30, NAME),
                right(&human_bytes(row.bytes), 11, PLAIN),
                left(
                    &format!(" {}", text::bar(row.bytes, tags.total.bytes, bar_width)),
                    bar_width + 2,
                    BAR,
                ),
                span(history, NAME),
            ];
            self.lines.push((spans.into(), Some(Link::Tag(Some(row.name.clone())))));
        }
    }

    /// Without tags, it is the owners that say where the memory is.
    fn add_owners(&mut self, model: &Model, room: usize, width: usize) {
        let Some(analysis) =
            model.analysis.as_ref().filter(|analysis| analysis.tags().rows.len() == 1)
        else {
            return;
        };
        let (owners, bar_width) = (analysis.owners(), bar_width(model, width));
        for row in owners.rows.iter().take(room) {
            let spans = vec![
                left(&format!("     {}", row.name), 30, NAME),
                right(&human_bytes(row.bytes), 11, PLAIN),
                span(format!(" {}", text::bar(row.bytes, owners.total.bytes, bar_width)), BAR),
            ];
            self.lines.push((spans.into(), super::heap_tables::expression(&row.name)));
        }
    }

    fn add_globals(&mut self, room: usize, width: usize) {
        let Some((items, total)) = &self.globals.value else { return };
        let line = |(item, position): (&Item, u64)| {
            let value = left(
                &item.summary,
                width.saturating_sub(33),
                if item.has_failed { BAD } else { PLAIN },
            );
            (
                vec![left(&format!("   {}", item.name), 30, NAME), span("  ", PLAIN), value].into(),
                Some(Link::Row(vec![GLOBALS, position])),
            )
        };
        let lines: Vec<_> = items.iter().zip(0..).take(room).map(line).collect();
        self.heading("Globals", format!("{} of {total}", lines.len()), Link::Row(vec![GLOBALS]));
        self.lines.extend(lines);
    }

    pub(crate) fn draw(&self, buffer: &mut Buffer, area: Rect) {
        let lines = self.lines.iter().skip(self.cursor.top as usize).map(|line| line.0.clone());
        text::draw(buffer, area, lines, Some(self.cursor.at - self.cursor.top));
    }
}
