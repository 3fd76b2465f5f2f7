//! Styles, and fitting text from the target into columns.
//!
//! The colours are the terminal's own and no background is set, so any theme works. Nothing is
//! shown by colour alone: there is always a sign or an attribute as well.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Modifier, Style};
use ratatui::text::{Line, Span};
use rookscope_session::escape_for_terminal;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

pub(crate) const PLAIN: Style = Style::new();
pub(crate) const BOLD: Style = PLAIN.add_modifier(Modifier::BOLD);
pub(crate) const FAINT: Style = PLAIN.add_modifier(Modifier::DIM);
pub(crate) const NAME: Style = PLAIN.fg(Color::Cyan);
pub(crate) const BAR: Style = PLAIN.fg(Color::Green);
pub(crate) const BAD: Style = BOLD.fg(Color::Red);
pub(crate) const CHANGED: Style = BOLD.fg(Color::Magenta);
pub(crate) const SELECTED: Style =
    PLAIN.fg(Color::Reset).add_modifier(Modifier::REVERSED).remove_modifier(Modifier::DIM);

/// At most `width` cells of `text`, with control characters escaped.
pub(crate) fn cut(text: &str, width: usize) -> String {
    let (mut shown, mut used) = (String::new(), 0);
    // Combining marks have no width, so the number of characters needs a limit of its own.
    let most = 4 * width + 1;
    let start: String = text.chars().take(most).collect();
    for c in escape_for_terminal(&start).chars().take(most) {
        if used + c.width().unwrap_or(0) > width {
            while used >= width
                && let Some(last) = shown.pop()
            {
                used -= last.width().unwrap_or(0);
            }
            return if width == 0 { shown } else { shown + "…" };
        }
        used += c.width().unwrap_or(0);
        shown.push(c);
    }
    shown
}

/// `text` cut or padded to exactly `width` cells, at the left.
pub(crate) fn left(text: &str, width: usize, style: Style) -> Span<'static> {
    let shown = cut(text, width);
    Span::styled(format!("{shown}{}", " ".repeat(width.saturating_sub(shown.width()))), style)
}

/// As [`left`], but at the right.
pub(crate) fn right(text: &str, width: usize, style: Style) -> Span<'static> {
    let shown = cut(text, width);
    Span::styled(format!("{}{shown}", " ".repeat(width.saturating_sub(shown.width()))), style)
}

/// `text` at its own width, with control characters escaped.
pub(crate) fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(cut(text.as_ref(), 1000), style)
}

/// Draws lines from the top of `area`, with one of them selected.
pub(crate) fn draw(
    buffer: &mut Buffer,
    area: Rect,
    lines: impl IntoIterator<Item = Line<'static>>,
    selected: Option<u64>,
) {
    for (line, row) in lines.into_iter().zip(area.rows()) {
        buffer.set_line(row.x, row.y, &line, row.width);
        // Mark a line that is cut off, or a number at its end would look like a smaller one.
        if line.to_string().trim_end_matches([' ', '─']).width() > row.width.into() {
            row.positions().last().into_iter().for_each(|last| _ = buffer[last].set_symbol("…"));
        }
        if selected == Some((row.y - area.y).into()) {
            // Bars are not highlighted, because in reverse video a full bar looks empty.
            let is_bar = |symbol: &str| symbol.starts_with(|c| matches!(c, '▁'..='▏'));
            for cell in row.positions() {
                if !is_bar(buffer[cell].symbol()) {
                    buffer[cell].set_style(SELECTED);
                }
            }
        }
    }
}

/// Cuts `rows` off the top of `area`.
pub(crate) fn take_top(area: &mut Rect, rows: u16) -> Rect {
    let top = Rect { height: rows.min(area.height), ..*area };
    *area = Rect { y: top.bottom(), height: area.height - top.height, ..*area };
    top
}

/// Breaks text at spaces.
pub(crate) fn wrap(text: &str, width: usize) -> Vec<String> {
    let mut lines = Vec::<String>::new();
    for word in text.split(' ') {
        match lines.last_mut().filter(|line| line.width() + 1 + word.width() <= width) {
            Some(line) => *line += &format!(" {word}"),
            None => lines.push(word.into()),
        }
    }
    lines
}

/// A warning, wrapped to `width` cells, with an exclamation mark before its first line.
pub(crate) fn wrap_with_mark(text: &str, width: usize) -> impl Iterator<Item = Line<'static>> {
    let marks = [" ! "].into_iter().chain(std::iter::repeat("   "));
    let lines = wrap(text.lines().next().unwrap_or_default(), width).into_iter().zip(marks);
    lines.map(|(line, mark)| vec![span(mark, BAD), span(line, PLAIN)].into())
}

/// A number with commas between its thousands: `1,234,567`.
pub(crate) fn grouped(number: impl Into<i128>) -> String {
    let number = number.into();
    let digits = number.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if number < 0 { "-" } else { "" }, groups.join(","))
}

/// A bar of up to `width` cells, in eighths of a cell.
pub(crate) fn bar(part: i64, whole: i64, width: usize) -> String {
    let eighths =
        (part.unsigned_abs() as f64 / whole.max(1) as f64 * 8.0 * width as f64).ceil() as usize;
    let eighths = eighths.min(8 * width);
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

const LEVELS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// The last `width` readings, scaled from the lowest to the highest.
pub(crate) fn sparkline(readings: &[i64], width: usize) -> String {
    let readings = &readings[readings.len().saturating_sub(width)..];
    let (low, high) =
        readings.iter().fold((i64::MAX, i64::MIN), |(low, high), &n| (low.min(n), high.max(n)));
    let level = |&n: &i64| {
        LEVELS[((n as f64 - low as f64) * 7.0 / (high as f64 - low as f64).max(1.0)) as usize]
    };
    readings.iter().map(level).collect()
}

/// A character whose height shows `share`, which is between 0 and 1.
pub(crate) fn fullness(share: f64) -> char {
    if share <= 0.0 { '·' } else { LEVELS[((share * 8.0).ceil() as usize).clamp(1, 8) - 1] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_escaped_and_keeps_to_its_column() {
        assert_eq!(cut("a\x1b[2J\n", 20), r"a\x1b[2J\n");
        assert_eq!(cut("abcd", 4), "abcd");
        assert_eq!(cut("abcde", 4), "abc…");
        assert_eq!(left("烏烏烏", 4, PLAIN).content, "烏… ");
        assert_eq!(cut("a", 0), "");
    }

    #[test]
    fn figures() {
        assert_eq!(grouped(-1234567), "-1,234,567");
        assert_eq!(bar(3, 8, 4), "█▌");
        assert_eq!(sparkline(&[9, 10, 12, 17], 3), "▁▃█");
    }
}
