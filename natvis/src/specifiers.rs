//! Visual Studio's format specifiers.

use rookscope_schema::{Format, Style};

/// Each style's specifier, and whether a `b` may follow it.
pub(crate) const STYLES: [(&str, Style, bool); 13] = [
    ("d", Style::Dec, false),
    ("o", Style::Oct, false),
    ("x", Style::Hex, true),
    ("X", Style::UpperHex, true),
    ("b", Style::Bin, true),
    ("c", Style::Char, false),
    ("en", Style::Enum, false),
    ("e", Style::Scientific, false),
    ("g", Style::General, false),
    ("s", Style::Ansi, true),
    ("s8", Style::Utf8, true),
    ("su", Style::Utf16, true),
    ("s32", Style::Utf32, true),
];

/// A format as the specifiers that follow the comma in Natvis. It is empty for the default format.
pub(crate) fn write(format: &Format) -> String {
    let mut text = format.length.as_ref().map(|length| format!("[{length}]")).unwrap_or_default();
    if let Some(view) = &format.view {
        text += &format!("view({view})");
    }
    for (wanted, word) in [(format.raw, "!"), (format.no_address, "na"), (format.static_type, "nd")]
    {
        text += if wanted { word } else { "" };
    }
    text += &format.hints.concat();
    // `b` alone is binary; `sb` takes the quotes off whatever string is shown.
    let style = format.style.or(format.bare.then_some(Style::Ansi));
    if let Some((word, _, can_be_bare)) = STYLES.iter().find(|(_, known, _)| Some(*known) == style)
    {
        text += word;
        text += if format.bare && *can_be_bare { "b" } else { "" };
    }
    text
}

pub(crate) fn is_encoding(style: Style) -> bool {
    matches!(style, Style::Ansi | Style::Utf8 | Style::Utf16 | Style::Utf32)
}

/// Other spellings of styles, some from Visual Studio's older engine.
const SYNONYMS: [(&str, Style, bool); 5] = [
    ("h", Style::Hex, true),
    ("H", Style::UpperHex, true),
    ("i", Style::Dec, false),
    ("u", Style::Dec, false),
    ("bstr", Style::Utf16, false),
];

/// Specifiers that only Visual Studio heeds.
const HINTS: [&str; 8] = ["nvo", "env", "nr", "hv", "hr", "wc", "wm", "f"];

/// Parses the text after a comma as specifiers. Gives the format, and the unparsed expression for
/// its length. `None` if the text is something else, such as the rest of a template's arguments.
pub(crate) fn read(mut text: &str) -> Option<(Format, Option<&str>)> {
    let mut format = Format::default();
    let mut length = None;
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || c == ',');
        let Some(first) = text.chars().next() else { return Some((format, length)) };
        let end = if first == '[' {
            let close = text.rfind(']')?;
            length = Some(&text[1..close]);
            close + 1
        } else if first.is_ascii_digit() {
            let (prefix, radix) = if text.starts_with("0x") { (2, 16) } else { (0, 10) };
            let end = prefix + text[prefix..].chars().take_while(|c| c.is_digit(radix)).count();
            length = Some(&text[..end]);
            end
        } else if let Some(rest) = text.strip_prefix("view") {
            let name = rest.trim_start().strip_prefix('(')?.split_once(')')?.0;
            format.view = view_name(name);
            text.find(')')? + 1
        } else {
            read_word(text, &mut format)?
        };
        text = &text[end..];
    }
}

/// Applies the longest specifier that starts `text`, and gives its length.
fn read_word(text: &str, format: &mut Format) -> Option<usize> {
    let styles = STYLES.iter().chain(&SYNONYMS);
    let words = styles.clone().map(|(word, ..)| *word).chain(HINTS).chain(["na", "nd", "!"]);
    let word = words.filter(|word| text.starts_with(word)).max_by_key(|word| word.len())?;
    match (word, styles.clone().find(|(known, ..)| *known == word)) {
        ("na", _) => format.no_address = true,
        ("nd", _) => format.static_type = true,
        ("!", _) => format.raw = true,
        (_, None) => format.hints.push(word.to_owned()),
        (_, Some((_, style, can_be_bare))) => {
            format.style = Some(*style);
            format.bare = *can_be_bare && text[word.len()..].starts_with('b');
            return Some(word.len() + usize::from(format.bare));
        }
    }
    Some(word.len())
}

/// In a layout, a view's name is an identifier.
pub(crate) fn view_name(text: &str) -> Option<String> {
    let name = text.trim().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let prefix = if name.chars().next()?.is_ascii_digit() { "_" } else { "" };
    Some(format!("{prefix}{name}"))
}
