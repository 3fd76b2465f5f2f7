//! Collects what the user should know, so that each warning is given once.

use std::sync::{Mutex, MutexGuard, PoisonError};

use foldhash::HashSet;
use rookscope_schema::Diagnostic;

use crate::base::{Message, Text};
use crate::message;

/// How many warnings about single values wait to be taken. A damaged heap could cause millions.
const MAX_ABOUT_VALUES: usize = 10;

/// The warnings of one inspector. Threads may share it.
#[derive(Default)]
pub(crate) struct Warnings(Mutex<Lists>);

#[derive(Default)]
struct Lists {
    about_types: Vec<String>,
    about_values: Vec<Message>,
    /// Every warning that there has been, taken or not.
    seen: HashSet<String>,
}

impl Warnings {
    pub(crate) fn add_about_type(&self, warning: String) {
        let mut lists = lock(&self.0);
        if lists.seen.insert(warning.clone()) {
            lists.about_types.push(warning);
        }
    }

    /// Passes on what the binder warns of, once for each place however many types it affects.
    pub(crate) fn add_about_layout(&self, type_name: &str, warning: &Diagnostic) {
        let (mut lists, place) = (lock(&self.0), warning.span.location());
        if lists.seen.insert(place.to_string()) {
            lists.about_types.push(format!("in '{type_name}', {place}: {}", warning.message));
        }
    }

    /// Says that `text` is not valid. `path` leads to the value that shows it, if that is known.
    pub(crate) fn add_invalid_text(&self, text: &Text, path: Option<Message>) {
        self.add_about_value(invalid_text(text, path));
    }

    pub(crate) fn add_about_value(&self, warning: Message) {
        let mut lists = lock(&self.0);
        let count = lists.about_values.len();
        if count <= MAX_ABOUT_VALUES && lists.seen.insert(warning.to_string()) {
            let more = || "there are more such values, which are not listed".into();
            lists.about_values.push(if count < MAX_ABOUT_VALUES { warning } else { more() });
        }
    }

    pub(crate) fn take_about_types(&self) -> Vec<String> {
        std::mem::take(&mut lock(&self.0).about_types)
    }

    pub(crate) fn take_about_values(&self) -> Vec<Message> {
        std::mem::take(&mut lock(&self.0).about_values)
    }
}

/// The text of [`Warnings::add_invalid_text`].
pub(crate) fn invalid_text(text: &Text, path: Option<Message>) -> Message {
    let subject = match path {
        Some(path) => message!("`{}` holds text that", path),
        None => message!("the text at {}", Message::address(text.address)),
    };
    let bits = Message::own(text.unit_size * 8);
    message!("{} is not valid UTF-{}; U+FFFD stands for what is not", subject, bits)
}

/// Locks a list or a cache. One that another thread left by a panic is still consistent.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
