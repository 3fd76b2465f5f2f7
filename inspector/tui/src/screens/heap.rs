//! Where the memory is: tables with bars, and drilling down into their rows.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use rookscope_heap::{By, human_bytes};

use super::Link;
use super::heap_tables::{Row, Table, View, table};
use crate::keys::{Command, Cursor};
use crate::model::Model;
use crate::task::Derived;
use crate::text::{self, BAD, BAR, BOLD, FAINT, NAME, PLAIN, left, right, span};

/// The views, a title and the columns' names are above the rows; the selected row in full, below.
const HEAD: u16 = 3;
const FOOT: u16 = 2;

pub(crate) struct HeapScreen {
    view: View,
    /// The rows that were drilled into, and where the cursor was.
    trail: Vec<(String, Cursor)>,
    /// For the analysis of a session and a baseline.
    table: Derived<(u64, Option<u64>), Option<Table>>,
    cursor: Cursor,
}

impl HeapScreen {
    pub(crate) fn new(view: View) -> Self {
        HeapScreen { view, trail: Vec::new(), table: Derived::default(), cursor: Cursor::default() }
    }

    fn rows(&self) -> &[Row] {
        self.table.value.as_ref().and_then(Option::as_ref).map_or(&[], |table| &table.rows)
    }

    pub(crate) fn drill(&mut self, name: String) {
        self.trail.push((name, std::mem::take(&mut self.cursor)));
        self.table = Derived::default();
    }

    /// False if it is at the top of a view.
    pub(crate) fn go_back(&mut self) -> bool {
        self.trail
            .pop()
            .map(|(_, cursor)| (self.cursor, self.table) = (cursor, Derived::default()))
            .is_some()
    }

    pub(crate) fn apply(&mut self, command: Command) -> Option<Link> {
        let count = self.rows().len() as u64;
        let position = View::ALL.iter().position(|view| view.0 == self.view).unwrap_or(0);
        match command {
            Command::Move(motion) => self.cursor.apply(motion, count),
            Command::NextView(step) => {
                *self = Self::new(
                    View::ALL
                        [(position as isize + step).rem_euclid(View::ALL.len() as isize) as usize]
                        .0,
                );
            }
            Command::Click { column, row: 0 } => {
                *self = Self::new(
                    View::ALL[crate::frame::tab_at(View::ALL.map(|view| view.1), column)?].0,
                );
            }
            Command::Click { row, .. } if self.cursor.click(row.checked_sub(HEAD), count) => {
                return self.apply(Command::Enter);
            }
            Command::Left if !self.go_back() => return self.apply(Command::NextView(-1)),
            Command::Enter | Command::Right | Command::ShowValue => {
                let row = self.rows().get(self.cursor.at as usize)?;
                if command == Command::ShowValue || !row.can_drill {
                    return row.link.clone();
                }
                self.drill(row.name.clone());
            }
            _ => {}
        }
        None
    }

    pub(crate) fn update(&mut self, model: &Model, area: Rect) {
        let Some(analysis) = &model.analysis else { return self.table = Derived::default() };
        let (version, baseline) = model.baseline.clone().unzip();
        self.table.update((analysis.session.id, version), || {
            let (analysis, view) = (analysis.clone(), self.view);
            let trail: Vec<_> = self.trail.iter().map(|step| step.0.clone()).collect();
            move |control| table(&analysis, baseline.as_deref(), view, &trail, control)
        });
        if self.table.value.is_some() {
            self.cursor.fit(self.rows().len() as u64, area.height.saturating_sub(HEAD + FOOT));
        }
    }

    pub(crate) fn draw(&self, model: &Model, buffer: &mut Buffer, mut area: Rect) {
        let width = usize::from(area.width);
        let tabs = crate::frame::tabs(
            View::ALL.map(|(view, name)| (name.into(), view == self.view)),
            BOLD.underlined(),
        );
        text::draw(buffer, text::take_top(&mut area, 1), [tabs], None);
        let Some(Some(table)) = &self.table.value else {
            let state = match (model.activity(), self.table.activity()) {
                (Some(activity), _) => format!(" Analysing the heap: {activity}. Press c to stop."),
                (None, Some(activity)) => format!(" Working: {activity}. Change the view to stop."),
                (None, None) => " The heap has not been analysed. Press c to do so.".into(),
            };
            return text::draw(buffer, area, [Line::default(), span(state, FAINT).into()], None);
        };
        let place = self
            .trail
            .last()
            .map(|step| format!(" {} ▸", text::cut(&step.0, width / 2)))
            .unwrap_or_default();
        let title = vec![span(place, BOLD), span(format!(" {}", table.title), PLAIN)].into();
        let is_list = self.view == View::Problems;
        let bar = if is_list { 0 } else { (width / 5).min(40) };
        let counted = if self.view == View::Slack { "" } else { "     BLOCKS" };
        let names = format!("{:>11} {:bar$}{counted}  NAME", "BYTES", "");
        let names = if is_list || table.rows.is_empty() {
            Line::default()
        } else {
            span(names, FAINT).into()
        };
        text::draw(buffer, text::take_top(&mut area, HEAD - 1), [title, names], None);

        let largest =
            table.rows.iter().filter_map(|row| Some(row.usage?.bytes.abs())).max().unwrap_or(0);
        let shown = self
            .cursor
            .shown(table.rows.len() as u64)
            .map(|at| self.row(model, &table.rows[at as usize], largest, bar, width));
        let selected = (!table.rows.is_empty()).then(|| self.cursor.at - self.cursor.top);
        text::draw(buffer, text::take_top(&mut area, self.cursor.height as u16), shown, selected);
        if let Some(row) = table.rows.get(self.cursor.at as usize) {
            let details = vec![span(format!(" {}  ", row.name), BOLD), span(&row.note, PLAIN)];
            text::draw(buffer, area, [span("─".repeat(width), FAINT).into(), details.into()], None);
        }
    }

    fn row(
        &self,
        model: &Model,
        row: &Row,
        largest: i64,
        bar: usize,
        width: usize,
    ) -> Line<'static> {
        let Some(usage) = row.usage else {
            return vec![
                left(&format!(" {}", row.name), width / 3, NAME),
                span(" ", PLAIN),
                left(&row.note, width - width / 3, BAD),
            ]
            .into();
        };
        let sign = |number: i64| if self.view == View::Growth && number > 0 { "+" } else { "" };
        let blocks = format!("{}{}", sign(usage.blocks), text::grouped(usage.blocks));
        let blocks_width = if self.view == View::Slack { 0 } else { 11 };
        let history = model
            .history
            .get(&row.name)
            .filter(|_| self.view == View::By(By::Tag) && self.trail.is_empty());
        let note =
            history.map_or_else(|| row.note.clone(), |readings| text::sparkline(readings, 24));
        let room = width.saturating_sub(bar + blocks_width + 14);
        let name = if note.is_empty() {
            span(text::cut(&row.name, room), NAME)
        } else {
            left(&row.name, row.name.len().max(14).min(room), NAME)
        };
        let note = text::cut(&note, room.saturating_sub(name.width() + 2));
        Line::from(vec![
            right(&format!("{}{}", sign(usage.bytes), human_bytes(usage.bytes)), 11, PLAIN),
            left(
                &format!(" {}", text::bar(usage.bytes, largest, bar)),
                bar + 1,
                if usage.bytes < 0 { FAINT } else { BAR },
            ),
            right(&blocks, blocks_width, FAINT),
            span("  ", PLAIN),
            name,
            span(format!("  {note}"), if history.is_some() { NAME } else { FAINT }),
        ])
    }
}
