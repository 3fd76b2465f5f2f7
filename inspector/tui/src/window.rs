//! Draws the whole window: the tabs, the current screen or the help, any error, and the bottom line.

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Clear, Widget};
use unicode_width::UnicodeWidthStr;

use crate::app::App;
use crate::keys::HELP;
use crate::screens::Screen;
use crate::text::{self, BAD, BOLD, FAINT, NAME, PLAIN, SELECTED, left, span};

const TITLES: [&str; 4] = ["1 Overview", "2 Values", "3 Memory", "4 Heap"];
const MAX_ERROR_LINES: usize = 7;

/// A row of tabs, with the current one in the style `chosen`.
pub(crate) fn tabs<const N: usize>(tabs: [(String, bool); N], chosen: Style) -> Line<'static> {
    tabs.into_iter()
        .map(|(name, is_chosen)| span(format!(" {name} "), if is_chosen { chosen } else { PLAIN }))
        .collect()
}

/// Which of a row of tabs is at a column.
pub(crate) fn tab_at<const N: usize>(names: [&str; N], column: u16) -> Option<usize> {
    let mut ends =
        names.iter().scan(0, |end, name| Some(*end + name.len() + 2).inspect(|next| *end = *next));
    ends.position(|end| usize::from(column) < end)
}

pub(crate) fn screen_at(column: u16) -> Option<Screen> {
    tab_at(TITLES, column).map(|tab| Screen::ALL[tab])
}

fn error_lines(app: &App, width: u16) -> Vec<Line<'static>> {
    let Some(error) = &app.model.error else { return Vec::new() };
    let lines =
        error.lines().flat_map(|line| text::wrap(line, usize::from(width))).take(MAX_ERROR_LINES);
    let heading =
        span(format!("── Showing what was read before {}", "─".repeat(width.into())), BAD);
    [heading].into_iter().chain(lines.map(|line| span(line, PLAIN))).map(Line::from).collect()
}

/// The area that is left for the current screen.
pub(crate) fn body(app: &App, size: Rect) -> Rect {
    let taken = 2 + error_lines(app, size.width).len() as u16;
    Rect { y: size.y + 1, height: size.height.saturating_sub(taken), ..size }.intersection(size)
}

pub(crate) fn draw(app: &App, frame: &mut Frame<'_>) {
    let (size, buffer) = (frame.area(), frame.buffer_mut());
    let (area, width) = (body(app, size), usize::from(size.width));
    let mut top = tabs(
        [0, 1, 2, 3].map(|tab| (TITLES[tab].into(), Screen::ALL[tab] == app.screen)),
        BOLD.patch(SELECTED),
    );
    top.push_span(text::right(
        &format!("{} ", state(app)),
        width.saturating_sub(top.width()),
        FAINT,
    ));
    text::draw(buffer, size, [top], None);
    match app.screen {
        _ if app.shows_help => draw_help(buffer, area),
        _ if let Some(draft) = &app.draft => draft.draw(buffer, area),
        Screen::Overview => app.overview.draw(buffer, area),
        Screen::Values => app.values.draw(buffer, area),
        Screen::Memory => app.memory.draw(buffer, area),
        Screen::Heap => app.heap.draw(&app.model, buffer, area),
    }
    let below = Rect { y: area.bottom(), ..size }.intersection(size);
    text::draw(buffer, below, error_lines(app, size.width), None);

    let last = |rows: u16| {
        Rect { y: size.bottom().saturating_sub(rows), height: 1, ..size }.intersection(size)
    };
    let Some(prompt) = &app.prompt else {
        return text::draw(buffer, last(1), [bottom_line(app, width)], None);
    };
    let choices = (!prompt.choices.is_empty())
        .then(|| left(&format!(" {}", prompt.choices.join("  ")), width, NAME));
    if let Some(remark) =
        app.message.as_ref().map(|mistake| left(&format!(" {mistake}"), width, BAD)).or(choices)
    {
        Clear.render(last(2), buffer);
        text::draw(buffer, last(2), [remark.into()], None);
    }
    let label = span(format!(" {}: ", prompt.label()), BOLD);
    // What is typed scrolls, so that the caret stays in view.
    let mut typed = prompt.before.chars();
    while label.width() + typed.as_str().width() >= width && typed.next().is_some() {}
    let caret = (label.width() + typed.as_str().width()) as u16;
    text::draw(
        buffer,
        last(1),
        [vec![label, span(typed.as_str(), PLAIN), span(&prompt.after, PLAIN)].into()],
        None,
    );
    frame.set_cursor_position((caret, last(1).y));
}

/// The status in the top right corner: running work, the number of warnings, and the interval.
fn state(app: &App) -> String {
    let model = &app.model;
    let warnings = match model.warnings.len() {
        0 => None,
        1 => Some("1 warning".into()),
        count => Some(format!("{count} warnings")),
    };
    let live = match model.interval {
        Some(interval) => Some(format!("every {} s", interval.as_secs_f64())),
        None => model.is_live().then(|| "R reads again".into()),
    };
    let activity =
        model.activity().or_else(|| crate::task::any_running().then(|| "reading…".into()));
    [activity, warnings, live].into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn bottom_line(app: &App, width: usize) -> Line<'static> {
    if let Some(message) =
        app.message.as_deref().or(app.is_working().then_some("Working… Esc cancels"))
    {
        return left(&format!(" {message}"), width, BOLD).into();
    }
    let hints = match &app.draft {
        _ if app.shows_help => &[("Any key", "closes the help")][..],
        Some(draft) => draft.hints(),
        None => app.screen.hints(),
    };
    let always = [("?", "help"), ("q", "quit")].into_iter().filter(|_| !app.shows_help);
    let mut line = Line::default();
    for (key, action) in always.chain(hints.iter().copied()) {
        if line.width() + key.len() + action.len() + 2 <= width {
            line.extend([span(format!(" {key}"), BOLD), span(format!(" {action} "), FAINT)]);
        }
    }
    line
}

fn draw_help(buffer: &mut Buffer, area: Rect) {
    for (entries, column) in HELP.into_iter().zip(0..) {
        let line = |&(keys, action): &(&str, &str)| match keys {
            "" => span(format!(" {action}"), BOLD).into(),
            _ => Line::from(vec![
                left(&format!("  {keys}"), if column == 0 { 12 } else { 10 }, NAME),
                span(action, PLAIN),
            ]),
        };
        let half = Rect { x: area.x + 40 * column, y: area.y + 1, ..area }.intersection(area);
        text::draw(buffer, half, entries.iter().map(line), None);
    }
}
