//! The first screen: what died and why, its stack, memory by tag, globals and warnings.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use rookscope_session::explain::{Cause, Explanation};
use rookscope_session::heap::human_bytes;
use rookscope_session::tree::{GLOBALS, Node, THREADS};
use rookscope_session::{Scope, Session};

use super::Link;
use crate::keys::{Command, Cursor, Motion};
use crate::model::Model;
use crate::task::Derived;
use crate::text::{self, BAD, BAR, BOLD, FAINT, NAME, PLAIN, left, right, span};

/// How many frames and globals are read, which is more than fit on any screen.
const MAX_ROWS: usize = 40;

/// On a screen with this many lines, the cause has its evidence and the lines around its own.
const TALL: u16 = 34;
/// How many screen lines one sentence of the cause may take.
const MAX_WRAPPED: usize = 3;

/// The frames from the program's own innermost one outwards, each as its function and place.
struct Frames {
    first: usize,
    total: usize,
    described: Vec<(String, String)>,
}

#[derive(Default)]
pub(crate) struct OverviewScreen {
    explanation: Derived<u64, Option<Explanation>>,
    frames: Derived<u64, Option<Frames>>,
    globals: Derived<u64, (Vec<Node>, usize)>,
    lines: Vec<(Line<'static>, Option<Link>)>,
    cursor: Cursor,
    has_moved: bool,
}

fn frames(session: &Session, thread: usize) -> Option<Frames> {
    let first = session.own_frame(thread)?.number;
    let mut described = Vec::new();
    for frame in (first..first + MAX_ROWS).map_while(|number| session.frame(thread, number)) {
        described.push((frame.function(), frame.short_place()));
        if frame.frame.function.as_deref() == Some("main") {
            break;
        }
    }
    Some(Frames { first, total: session.unwound(thread)?.len(), described })
}

/// The first globals, and how many there are in all.
fn globals(session: &Arc<Session>, scope: Scope) -> (Vec<Node>, usize) {
    (Node::globals(session, scope).children(0).take(MAX_ROWS).collect(), session.globals().len())
}

/// The width of the bars. For a live process they leave room for a sparkline.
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
        self.explanation.update(session.id(), || {
            let session = session.clone();
            move |progress| session.has_run().then(|| session.explain(progress).ok()).flatten()
        });
        self.frames.update(session.id(), || {
            let session = session.clone();
            move |_| frames(&session, scope.thread)
        });
        self.globals.update(session.id(), || {
            let session = session.clone();
            move |_| globals(&session, scope)
        });
        let width = usize::from(area.width);
        self.lines.clear();
        self.add_cause(width, area.height >= TALL);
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

    /// Adds why the program died or hangs, once that is known. Enter on it opens its frame.
    fn add_cause(&mut self, width: usize, is_tall: bool) {
        let known = self.explanation.value.iter().flatten();
        let Some(explanation) = known.into_iter().find(|it| it.finding.cause != Cause::None) else {
            return;
        };
        let place = explanation.place.as_ref();
        let link =
            place.map(|it| Link::Row(vec![THREADS + it.id.thread as u64, it.id.frame as u64]));
        let wrapped =
            |text: &str| text::wrap(text, width.saturating_sub(4)).into_iter().take(MAX_WRAPPED);
        let mut add =
            |text: String, style| self.lines.push((span(text, style).into(), link.clone()));
        wrapped(explanation.headline().as_str()).for_each(|line| add(format!(" {line}"), BAD));
        for (text, line) in explanation.source.iter().flat_map(|source| source.numbered()) {
            if line.is_current || is_tall {
                add(format!(" {text}"), if line.is_current { PLAIN } else { FAINT });
            }
        }
        let evidence = explanation.finding.evidence.iter().take(if is_tall { 4 } else { 0 });
        evidence
            .flat_map(|it| wrapped(it.as_str()))
            .for_each(|line| add(format!("   {line}"), PLAIN));
    }

    fn add_facts(&mut self, model: &Model, width: usize) {
        let facts = model.session.facts();
        let mut first = vec![span(format!(" {}", model.session.program_name()), BOLD)];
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

        for warning in &model.warnings {
            let lines = text::wrap_with_mark(warning, width.saturating_sub(4));
            self.lines.extend(lines.map(|line| (line, None)));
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
        let Some(tags) = model.totals.as_ref().map(|totals| &totals.tags) else {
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
        let incomplete = if tags.completeness.reason().is_some() { ", incomplete" } else { "" };
        let total = format!(
            "{} in {} blocks{incomplete}{}",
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

    /// Lists the owners if the program has no tags, since one untagged row says nothing.
    fn add_owners(&mut self, model: &Model, room: usize, width: usize) {
        let Some(totals) = model.totals.as_ref().filter(|totals| totals.tags.rows.len() == 1)
        else {
            return;
        };
        let (owners, bar_width) = (&totals.owners, bar_width(model, width));
        for row in owners.rows.iter().take(room) {
            let spans = vec![
                left(&format!("     {}", row.name), 30, NAME),
                right(&human_bytes(row.bytes), 11, PLAIN),
                span(format!(" {}", text::bar(row.bytes, owners.total.bytes, bar_width)), BAR),
            ];
            self.lines.push((spans.into(), super::heap_tables::link_to(row.path.as_ref())));
        }
    }

    fn add_globals(&mut self, room: usize, width: usize) {
        let Some((nodes, total)) = &self.globals.value else { return };
        let line = |(node, position): (&Node, u64)| {
            let value = left(
                &node.summary,
                width.saturating_sub(33),
                if node.has_failed { BAD } else { PLAIN },
            );
            (
                vec![left(&format!("   {}", node.name), 30, NAME), span("  ", PLAIN), value].into(),
                Some(Link::Row(vec![GLOBALS, position])),
            )
        };
        let lines: Vec<_> = nodes.iter().zip(0..).take(room).map(line).collect();
        self.heading("Globals", format!("{} of {total}", lines.len()), Link::Row(vec![GLOBALS]));
        self.lines.extend(lines);
    }

    pub(crate) fn draw(&self, buffer: &mut Buffer, area: Rect) {
        let lines = self.lines.iter().skip(self.cursor.top as usize).map(|line| line.0.clone());
        text::draw(buffer, area, lines, Some(self.cursor.at - self.cursor.top));
    }
}
