//! Keeps text from a target from controlling the terminal that shows it.

use std::borrow::Cow;

/// Replaces each character that could move the cursor or reorder the line with an escape sequence
/// in the style of C, such as `\n` or `\x1b`.
pub fn escape_for_terminal(text: &str) -> Cow<'_, str> {
    // The two ranges hold Unicode's line separators and its controls for right-to-left text.
    let needs_escape =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    if !text.contains(needs_escape) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if !needs_escape(c) => escaped.push(c),
            '\n' | '\r' | '\t' => escaped.extend(c.escape_default()),
            '\0'..='\x7f' => escaped += &format!("\\x{:02x}", c as u32),
            _ => escaped.extend(c.escape_unicode()),
        }
    }
    escaped.into()
}

#[cfg(test)]
mod tests {
    use super::escape_for_terminal;

    #[test]
    fn text_cannot_control_the_terminal() {
        assert_eq!(escape_for_terminal("a\x1b[2J\n\u{9b}\u{202e}é"), r"a\x1b[2J\n\u{9b}\u{202e}é");
    }
}
