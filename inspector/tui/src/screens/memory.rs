//! The third screen: the bytes of the selected value, coloured by what they are.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::{Line, Span};
use rookscope_session::tree::Node;

use crate::bytes::{self, ByteKind, ByteMap};
use crate::keys::{Command, Cursor};
use crate::model::Model;
use crate::task::Derived;
use crate::text::{self, BAD, BAR, BOLD, FAINT, NAME, PLAIN, SELECTED, left, span};

const ROW: u64 = 16;
/// The columns before the first byte.
const MARGIN: u16 = 14;

/// What is shown: a session's ID, whether its heap is analysed, and a value's expression or an address.
type Subject = (u64, bool, String, Option<u64>);

#[derive(Default)]
pub(crate) struct MemoryScreen {
    /// The addresses that were followed. With none, the selected value is shown.
    trail: Vec<u64>,
    subject: Option<Subject>,
    maps: Derived<Subject, Vec<ByteMap>>,
    /// The position in `maps` of the one that is shown.
    which: usize,
    cursor: Cursor,
    column: u64,
    /// The cursor has yet to be put at the start of the payload.
    is_new: bool,
}

fn style(kind: Option<ByteKind>) -> Style {
    match kind {
        Some(ByteKind::Field(number)) if number % 2 == 0 => NAME,
        Some(ByteKind::Field(_)) => PLAIN.fg(Color::Magenta).underlined(),
        Some(ByteKind::Item(number)) if number % 2 == 0 => BAR,
        Some(ByteKind::Item(_)) => BAR.underlined(),
        Some(ByteKind::Header) => BOLD.fg(Color::Blue),
        Some(ByteKind::Padding) => FAINT.fg(Color::Red).italic(),
        Some(ByteKind::Slack) => FAINT,
        Some(ByteKind::Other) | None => PLAIN,
    }
}

impl MemoryScreen {
    fn map(&self) -> Option<&ByteMap> {
        self.maps.value.as_ref()?.get(self.which)
    }

    /// The address of the first row, and how many rows there are.
    fn rows(&self) -> (u64, u64) {
        self.map().map_or((0, 0), |map| {
            let first = map.range.start / ROW * ROW;
            (first, (map.range.end - first).div_ceil(ROW))
        })
    }

    fn address(&self) -> u64 {
        let at = self.rows().0.saturating_add(self.cursor.at * ROW + self.column);
        self.map().map_or(at, |map| at.min(map.range.end.saturating_sub(1)).max(map.range.start))
    }

    fn put_cursor(&mut self, address: u64) {
        let offset = address.saturating_sub(self.rows().0);
        (self.cursor.at, self.column) = (offset / ROW, offset % ROW);
    }

    pub(crate) fn show_selection(&mut self) {
        self.trail.clear();
    }

    pub(crate) fn show_address(&mut self, address: u64) {
        self.trail = vec![address];
    }

    /// False if there is no earlier address.
    pub(crate) fn go_back(&mut self, has_come_by_link: bool) -> bool {
        self.trail.len() > usize::from(has_come_by_link) && self.trail.pop().is_some()
    }

    pub(crate) fn apply(&mut self, command: Command) {
        let Some(map) = self.map() else { return };
        let (address, count) = (self.address(), self.rows().1);
        match command {
            Command::Move(motion) => self.cursor.apply(motion, count),
            Command::Left => self.put_cursor(address.saturating_sub(1)),
            Command::Right => self.put_cursor(address.saturating_add(1)),
            Command::Click { column, row } => {
                self.cursor.click(row.checked_sub(1), count);
                self.column = u64::from(column.saturating_sub(MARGIN) / 3).min(ROW - 1);
            }
            Command::Enter => {
                self.which = (self.which + 1) % self.maps.value.as_ref().map_or(1, Vec::len);
                self.is_new = true;
            }
            Command::Follow => {
                let target = map.session.target();
                let word = u64::from(target.arch().pointer_size);
                let to = target
                    .read_pointer(address / word * word)
                    .ok()
                    .filter(|&to| target.is_readable(to, 1));
                self.trail.extend(to);
            }
            _ => {}
        }
    }

    pub(crate) fn update(&mut self, model: &Model, selection: Option<&Node>, area: Rect) {
        let address = self.trail.last().copied();
        let item = selection.filter(|_| address.is_none());
        let session = item.map_or(&model.session, |item| &item.session);
        let analysis =
            model.analysis.as_ref().filter(|analysis| analysis.session().id() == session.id());
        let subject = (
            session.id(),
            analysis.is_some(),
            item.map(|item| item.expression.clone()).unwrap_or_default(),
            address,
        );
        if self
            .subject
            .replace(subject.clone())
            .is_none_or(|old| (old.2, old.3) != (subject.2.clone(), address))
        {
            (self.maps, self.which, self.is_new) = (Derived::default(), 0, true);
        }
        self.maps.update(subject, || {
            let (session, analysis, item) = (session.clone(), analysis.cloned(), item.cloned());
            move |_| match (
                address,
                item.as_ref().and_then(|item| Some((&item.expression, item.value()?))),
            ) {
                (Some(address), _) => {
                    vec![bytes::of_address(&session, analysis.as_ref(), address)]
                }
                (None, Some((name, value))) => {
                    bytes::of_value(&session, analysis.as_ref(), name, value)
                }
                (None, None) => Vec::new(),
            }
        });
        self.which =
            self.which.min(self.maps.value.as_ref().map_or(0, |all| all.len().saturating_sub(1)));
        if let Some(origin) = self.map().map(|map| map.origin).filter(|_| self.is_new) {
            self.put_cursor(address.unwrap_or(origin));
            (self.is_new, self.cursor.top) = (false, 0);
        }
        let rows = self.rows().1;
        self.cursor.fit(rows, (area.height.saturating_sub(3) / 2).min(rows.min(999) as u16));
    }

    pub(crate) fn draw(&self, buffer: &mut Buffer, mut area: Rect) {
        let Some(map) = self.map() else {
            let state = if self.maps.is_pending() {
                " Reading…"
            } else {
                " Select a value that is in memory, on screen 2."
            };
            return text::draw(buffer, area, [Line::default(), span(state, FAINT).into()], None);
        };
        let (width, count) =
            (usize::from(area.width), self.maps.value.as_ref().map_or(0, Vec::len));
        let which =
            if count > 1 { format!("  {} of {count}", self.which + 1) } else { String::new() };
        let title = span(
            format!(" {}", text::cut(&map.title, width.saturating_sub(which.len() + 1))),
            BOLD,
        );
        let (first, rows) = self.rows();
        let mut lines = vec![Line::from(vec![title, span(which, FAINT)])];
        lines.extend(self.cursor.shown(rows).map(|row| self.hex_row(map, first + row * ROW)));

        let kinds = [
            ("member", ByteKind::Field(0)),
            ("header", ByteKind::Header),
            ("item", ByteKind::Item(0)),
            ("slack", ByteKind::Slack),
            ("padding", ByteKind::Padding),
        ];
        let mut key = vec![span("──", FAINT)];
        key.extend(
            kinds
                .into_iter()
                .flat_map(|(name, kind)| [span(" ", PLAIN), span(name, style(Some(kind)))]),
        );
        key.push(span(format!(" {}", "─".repeat(width)), FAINT));
        lines.push(key.into());
        lines.push(self.under_cursor(map));
        lines.extend(map.notes.iter().map(|note| span(format!(" {note}"), PLAIN).into()));
        let cells = map.occupancy(width.saturating_sub(2).max(1) as u64);
        lines.extend(cells.map(|cells| {
            span(format!(" {}", cells.into_iter().map(text::fullness).collect::<String>()), BAR)
                .into()
        }));
        text::draw(buffer, text::take_top(&mut area, lines.len() as u16), lines, None);

        let address = self.address();
        let current =
            map.parts.iter().position(|part| part.range.end > address).unwrap_or(map.parts.len());
        let room = usize::from(area.height);
        let skipped = current.saturating_sub(room / 3).min(map.parts.len().saturating_sub(room));
        let names = map.parts.iter().map(|part| part.name.len()).max().unwrap_or(0).min(width / 2);
        let part = |part: &bytes::Part| {
            let mark = if part.range.contains(&address) { " ▸" } else { "  " };
            let offset = span(
                format!("{mark}{:>+6}  ", part.range.start.wrapping_sub(map.origin) as i64),
                FAINT,
            );
            vec![
                offset,
                left(&part.name, names, style(Some(part.kind)).not_underlined()),
                span(format!("  {}", part.value), PLAIN),
            ]
            .into()
        };
        text::draw(buffer, area, map.parts.iter().skip(skipped).map(part), None);
    }

    fn under_cursor(&self, map: &ByteMap) -> Line<'static> {
        let address = self.address();
        let what = match map.kind_at(address) {
            Some(ByteKind::Field(_) | ByteKind::Header) => {
                let parts = map.parts.iter().filter(|part| part.range.contains(&address));
                parts.map(|part| part.name.as_str()).collect::<Vec<_>>().join(", ")
            }
            Some(ByteKind::Item(number)) => format!("item {}", text::grouped(number)),
            Some(ByteKind::Padding) => "padding".into(),
            Some(ByteKind::Slack) => "no item here: slack, or the container's own marks".into(),
            Some(ByteKind::Other) | None => String::new(),
        };
        let offset = address.wrapping_sub(map.origin) as i64;
        vec![span(format!(" {address:#x}, offset {offset}  "), FAINT), span(what, BOLD)].into()
    }

    fn hex_row(&self, map: &ByteMap, start: u64) -> Line<'static> {
        let (mut digits, mut letters) =
            (vec![span(format!("{start:>13x} "), FAINT)], vec![Span::raw(" ")]);
        for address in (0..ROW).map(|column| start.wrapping_add(column)) {
            let kind = map.kind_at(address);
            let byte = map.session.target().bytes_at(address).map(|run| run[0]);
            let (pair, letter, mut style) = match (kind, byte) {
                (None, _) => ("  ".into(), ' ', PLAIN),
                (_, None) => ("??".into(), '?', BAD),
                (_, Some(byte)) => (
                    format!("{byte:02x}"),
                    if matches!(byte, b' '..=b'~') { byte.into() } else { '.' },
                    style(kind),
                ),
            };
            let gap = if address % ROW < ROW - 1 && kind == map.kind_at(address.wrapping_add(1)) {
                style
            } else {
                PLAIN
            };
            if address == self.address() {
                style = style.patch(SELECTED);
            }
            digits.extend([Span::styled(pair, style), Span::styled(" ", gap)]);
            letters.push(Span::styled(letter.to_string(), style.not_underlined()));
        }
        [digits, letters].concat().into()
    }
}
