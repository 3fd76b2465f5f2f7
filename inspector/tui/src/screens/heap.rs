//! The fourth screen, which shows where the memory is: tables with bars, and drilling down into their rows.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use rookscope_session::heap::{By, human_bytes};

use super::Link;
use super::heap_tables::{Row, Table, View, table};
use crate::keys::{Command, Cursor};
use crate::model::Model;
use crate::task::Derived;
use crate::text::{self, BAD, BAR, BOLD, FAINT, NAME, PLAIN, left, right, span};

/// Above the rows are the views' tabs, a title and the columns' names. Below them are a rule and the
/// selected row in full.
const HEAD: u16 = 3;
const FOOT: u16 = 2;

pub(crate) struct HeapScreen {
    view: View,
    /// The rows that were drilled into, and where the cursor was.
    trail: Vec<(String, Cursor)>,
    /// Its key is the ID of the session and the version of the baseline.
    table: Derived<(u64, Option<u64>), Table>,
    /// The table's caveats, wrapped to the width of the screen.
    caveats: Vec<Line<'static>>,
    cursor: Cursor,
}

impl HeapScreen {
    pub(crate) fn new(view: View) -> Self {
        let (trail, table, caveats, cursor) = Default::default();
        HeapScreen { view, trail, table, caveats, cursor }
    }

    /// How many lines are above the rows.
    fn head(&self) -> u16 {
        HEAD + self.caveats.len() as u16
    }

    fn counts_blocks(&self) -> bool {
        !matches!(self.view, View::Slack | View::AllMemory)
    }

    fn rows(&self) -> &[Row] {
        self.table.value.as_ref().map_or(&[], |table| &table.rows)
    }

    pub(crate) fn drill(&mut self, name: String) {
        self.trail.push((name, std::mem::take(&mut self.cursor)));
        self.table = Derived::default();
    }

    /// Undoes the last drilling down. Returns false if there was none.
    pub(crate) fn go_back(&mut self) -> bool {
        if self.view == View::Find {
            *self = Self::new(View::By(By::Type));
            return false;
        }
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
                    View::ALL[crate::window::tab_at(View::ALL.map(|view| view.1), column)?].0,
                );
            }
            Command::Click { row, .. }
                if self.cursor.click(row.checked_sub(self.head()), count) =>
            {
                return self.apply(Command::Enter);
            }
            Command::Left if self.view == View::Find => _ = self.go_back(),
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
        let (Some(analysis), Some(totals)) = (&model.analysis, &model.totals) else {
            return self.table = Derived::default();
        };
        let baseline = model.baseline.as_ref();
        self.table.update((analysis.session().id(), baseline.map(|it| it.version)), || {
            let (analysis, view, now) = (analysis.clone(), self.view, totals.clone());
            let old = baseline.map(|it| it.totals.clone());
            let trail: Vec<_> = self.trail.iter().map(|step| step.0.clone()).collect();
            move |progress| {
                let table = table(&analysis, (old.as_deref(), &now), view, &trail, progress);
                table.unwrap_or_else(|error| Table { title: error.one_line(), ..Table::default() })
            }
        });
        if let Some(table) = &self.table.value {
            let room = usize::from(area.width).saturating_sub(4);
            let caveats =
                table.caveats.iter().flat_map(|caveat| text::wrap_with_mark(caveat, room));
            self.caveats = caveats.take(usize::from(area.height) / 3).collect();
            let height = area.height.saturating_sub(self.head() + FOOT);
            self.cursor.fit(self.rows().len() as u64, height);
        }
    }

    pub(crate) fn draw(&self, model: &Model, buffer: &mut Buffer, mut area: Rect) {
        let width = usize::from(area.width);
        let tabs = crate::window::tabs(
            View::ALL.map(|(view, name)| (name.into(), view == self.view)),
            BOLD.underlined(),
        );
        text::draw(buffer, text::take_top(&mut area, 1), [tabs], None);
        let Some(table) = &self.table.value else {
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
        let counted = if self.counts_blocks() { "     BLOCKS" } else { "" };
        let names = format!("{:>11} {:bar$}{counted}  NAME", "BYTES", "");
        let names = if is_list || table.rows.is_empty() {
            Line::default()
        } else {
            span(names, FAINT).into()
        };
        let head = [title].into_iter().chain(self.caveats.iter().cloned()).chain([names]);
        text::draw(buffer, text::take_top(&mut area, self.head() - 1), head, None);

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
        let blocks_width = if self.counts_blocks() { 11 } else { 0 };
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
