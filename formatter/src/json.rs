//! JSON that reads well and is safe inside Python's `r'''…'''`: ASCII, with no apostrophe.

use std::fmt::Write;

#[derive(Clone)]
pub(crate) enum Json {
    Atom(String),
    List(Vec<Json>),
    /// A list with each element on a line of its own.
    Lines(Vec<Json>),
    Object(Vec<(&'static str, Json)>),
}

macro_rules! list {
    ($($element:expr),*) => { Json::List(vec![$(Json::from($element)),*]) };
}
pub(crate) use list;

macro_rules! atoms {
    ($($type:ty),*) => {$(
        impl From<$type> for Json {
            fn from(value: $type) -> Self {
                Self::Atom(value.to_string())
            }
        }
    )*};
}
atoms!(bool, u32, u64, usize, i128);

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        let mut quoted = String::from('"');
        for unit in text.encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte @ b' '..=b'~') if !b"\"'\\".contains(&byte) => quoted.push(byte.into()),
                _ => write!(quoted, "\\u{unit:04x}").expect("a string takes any text"),
            }
        }
        Self::Atom(quoted + "\"")
    }
}

impl From<&String> for Json {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl<T: Into<Json>> From<Option<T>> for Json {
    fn from(value: Option<T>) -> Self {
        value.map_or_else(|| Self::Atom("null".into()), Into::into)
    }
}

impl<T: Into<Json>> FromIterator<T> for Json {
    fn from_iter<I: IntoIterator<Item = T>>(elements: I) -> Self {
        Self::List(elements.into_iter().map(Into::into).collect())
    }
}

impl Json {
    pub(crate) fn line(&self) -> String {
        self.block(0)
    }

    /// The text of a value whose first line is indented `depth` times.
    pub(crate) fn block(&self, depth: usize) -> String {
        let join = |parts: Vec<String>| parts.join(", ");
        match self {
            Self::Atom(text) => text.clone(),
            Self::Lines(lines) if !lines.is_empty() => {
                let indent = "    ".repeat(depth);
                let line = |each: &Json| format!("\n{indent}    {}", each.block(depth + 1));
                format!("[{}\n{indent}]", lines.iter().map(line).collect::<Vec<_>>().join(","))
            }
            Self::List(elements) | Self::Lines(elements) => {
                format!("[{}]", join(elements.iter().map(|each| each.block(depth)).collect()))
            }
            Self::Object(entries) => {
                let entry =
                    |(key, value): &(&str, Json)| format!("\"{key}\": {}", value.block(depth));
                format!("{{{}}}", join(entries.iter().map(entry).collect()))
            }
        }
    }
}

/// Text for a Python comment. It cannot end the line, or declare the file's encoding.
pub(crate) fn comment(text: &str) -> String {
    let safe = |each: char| if matches!(each, ' '..='~') { each } else { '?' };
    let text: String = text.chars().map(safe).collect();
    text.replace("coding:", "coding :").replace("coding=", "coding =")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_leave_its_string_or_comment() {
        let text = "'''\\\"\n\0é😀";
        let expected = r#""\u0027\u0027\u0027\u005c\u0022\u000a\u0000\u00e9\ud83d\ude00""#;
        assert_eq!(Json::from(text).line(), expected);
        assert_eq!(comment("a\rb\ncoding:utf-7"), "a?b?coding :utf-7");
    }
}
