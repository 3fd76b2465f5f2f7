//! Text for the user that keeps the target's data apart from our own words.
//!
//! A report that is written with `--no-values` must hold no byte of the program's data. Messages
//! about damage quote such bytes: a size that is really part of a password, or a wild pointer that
//! is really text. So a [`Message`] has two forms, and anything not marked as ours counts as data.

use std::fmt;

use rookscope_memory::{Cause, Fault};

/// What replaces each piece of data in [`Message::without_data`].
const HIDDEN: &str = "…";

/// Text for the user. `Display` gives all of it, and [`Message::without_data`] only our own words.
///
/// Build one with [`message!`](crate::message). A string literal converts to our own words, and a
/// `String` to data.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Message {
    whole: String,
    without_data: String,
}

/// Builds a [`Message`], with the syntax of `format!`.
///
/// A variable that is named inside the braces is data from the target. Each `{}` takes an argument
/// that converts to a [`Message`], and which keeps its own division into words and data.
///
/// ```
/// use rookscope_values::{Message, message};
///
/// let (block, size) = (0x1000, 0x5750_u64);
/// let message = message!("the block at {} has the size {size:#x}", Message::address(block));
/// assert_eq!(message.to_string(), "the block at 0x1000 has the size 0x5750");
/// assert_eq!(message.without_data(), "the block at 0x1000 has the size …");
/// ```
#[macro_export]
macro_rules! message {
    ($template:literal $(, $part:expr)* $(,)?) => {
        $crate::message!(@bind $template [] $($part,)*)
    };
    // Gives each argument a variable, so that it is evaluated once. Hygiene keeps them distinct.
    (@bind $template:literal [$($bound:ident)*] $next:expr, $($rest:expr,)*) => {{
        let part = $crate::Message::from($next);
        $crate::message!(@bind $template [$($bound)* part] $($rest,)*)
    }};
    (@bind $template:literal [$($bound:ident)*]) => {
        $crate::Message::from_template(format!($template $(, $bound)*), $template, &[$(&$bound),*])
    };
}

impl Message {
    /// Text that holds no data: our own words, or a name from the debug info or from a layout.
    pub fn own(text: impl fmt::Display) -> Self {
        let whole = text.to_string();
        Message { without_data: whole.clone(), whole }
    }

    /// A number, a key or text that was read from the target.
    pub fn data(text: impl fmt::Display) -> Self {
        Message { whole: text.to_string(), without_data: HIDDEN.into() }
    }

    /// Text that is partly data, and the same text without that.
    pub fn with_data(whole: impl fmt::Display, without_data: String) -> Self {
        Message { whole: whole.to_string(), without_data }
    }

    /// The address of something that is known to exist, in hexadecimal. It is not data. A pointer
    /// that has not been checked may be any bytes, so it is.
    pub fn address(address: u64) -> Self {
        Message::own(format_args!("{address:#x}"))
    }

    /// The whole text.
    pub fn as_str(&self) -> &str {
        &self.whole
    }

    /// The text with `…` in place of each piece of data.
    pub fn without_data(&self) -> &str {
        &self.without_data
    }

    /// Adds to the end.
    pub fn push(&mut self, more: impl Into<Message>) {
        let more = more.into();
        self.whole += &more.whole;
        self.without_data += &more.without_data;
    }

    /// The body of [`message!`](crate::message). `whole` is `template` as `format!` fills it in.
    #[doc(hidden)]
    pub fn from_template(whole: String, template: &'static str, parts: &[&Message]) -> Self {
        let (mut rest, mut parts, mut without_data) = (template, parts.iter(), String::new());
        while let Some(at) = rest.find(['{', '}']) {
            without_data += &rest[..at];
            rest = &rest[at..];
            let length = if rest.starts_with("{{") || rest.starts_with("}}") {
                without_data += &rest[..1];
                2
            } else {
                let is_positional = rest.starts_with("{}") || rest.starts_with("{:");
                let part = if is_positional { parts.next() } else { None };
                without_data += part.map_or(HIDDEN, |part| part.without_data());
                rest.find('}').map_or(rest.len(), |end| end + 1)
            };
            rest = &rest[length..];
        }
        Message { whole, without_data: without_data + rest }
    }
}

impl From<&'static str> for Message {
    fn from(words: &'static str) -> Self {
        Message::own(words)
    }
}

impl From<String> for Message {
    fn from(text: String) -> Self {
        Message::data(text)
    }
}

impl From<&String> for Message {
    fn from(text: &String) -> Self {
        Message::data(text)
    }
}

impl From<&Message> for Message {
    fn from(message: &Message) -> Self {
        message.clone()
    }
}

impl From<Fault> for Message {
    /// The address counts as data, since a pointer that was overwritten holds the bytes that did
    /// it.
    fn from(fault: Fault) -> Self {
        let without_data = match fault.cause {
            Cause::Unmapped => format!("unreadable at {HIDDEN}"),
            cause => format!("unreadable at {HIDDEN} ({cause})"),
        };
        Message { whole: fault.to_string(), without_data }
    }
}

impl fmt::Display for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.whole)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::Failure;

    fn forms(message: &Message) -> (&str, &str) {
        (message.as_str(), message.without_data())
    }

    #[test]
    fn only_what_is_marked_as_ours_survives() {
        let (secret, number) = ("hunter2", 0x5750);
        let inner = message!("key {secret:?}");
        let message = message!(
            "{{{}}} {number:#x} {} {} {}{secret}",
            "list",
            inner,
            secret.to_owned(),
            Message::own(3)
        );
        assert_eq!(
            forms(&message),
            ("{list} 0x5750 key \"hunter2\" hunter2 3hunter2", "{list} … key … … 3…")
        );
    }

    #[test]
    fn a_failure_hides_a_wild_address_and_text_of_unknown_origin() {
        let wild = Failure::from(Fault { address: 0x5750_5445, cause: Cause::Unmapped });
        assert_eq!(forms(&wild.into()), ("unreadable at 0x57505445", "unreadable at …"));
        let unknown = Failure::corrupt(format!("size {}", 7));
        assert_eq!(forms(&unknown.into()), ("corrupt: size 7", "corrupt: …"));
    }
}
