//! Collects what the user should know, so that each warning is given once.

use foldhash::HashSet;

use crate::{Message, Text, message};

/// How many warnings about single values wait to be taken. A damaged heap could cause millions.
const MAX_ABOUT_VALUES: usize = 10;

/// The warnings that have not been taken yet, and a record of all that there were.
#[derive(Default)]
pub(crate) struct Warnings {
    pub(crate) about_types: Vec<String>,
    pub(crate) about_values: Vec<Message>,
    seen: HashSet<String>,
}

impl Warnings {
    pub(crate) fn add_about_type(&mut self, warning: String) {
        if self.seen.insert(warning.clone()) {
            self.about_types.push(warning);
        }
    }

    pub(crate) fn add_about_value(&mut self, warning: Message) {
        let count = self.about_values.len();
        if count <= MAX_ABOUT_VALUES && self.seen.insert(warning.to_string()) {
            let more = || "there are more such values, which are not listed".into();
            self.about_values.push(if count < MAX_ABOUT_VALUES { warning } else { more() });
        }
    }
}

/// Says that `text` is not valid. `path` leads to the value that shows it, if that is known.
pub(crate) fn invalid_text(text: &Text, path: Option<Message>) -> Message {
    let subject = match path {
        Some(path) => message!("`{}` holds text that", path),
        None => message!("the text at {}", Message::address(text.address)),
    };
    let bits = Message::own(text.unit_size * 8);
    message!("{} is not valid UTF-{}; U+FFFD stands for what is not", subject, bits)
}
