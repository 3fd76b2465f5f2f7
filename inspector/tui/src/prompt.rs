//! The line at the bottom into which the user types, and completing an expression in it.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use rookscope_session::tree::Node;
use rookscope_session::{Scope, Session};

use crate::task::{Task, finished};

/// What the prompt asks for. A `Vec<u64>` is the path to a row of the tree of values.
pub(crate) enum Question {
    Expression(Scope),
    Jump(Vec<u64>, Node),
    Filter(Vec<u64>),
    Export(Node),
    Find,
    /// Where to save the text of a drafted layout.
    SaveDraft(String),
    Interval,
}

pub(crate) enum Outcome {
    Typing,
    Answered,
    Dismissed,
}

pub(crate) struct Prompt {
    pub(crate) question: Question,
    /// The text before and after the caret.
    pub(crate) before: String,
    pub(crate) after: String,
    /// What Tab found, when that was more than one name.
    pub(crate) choices: Vec<String>,
    completing: Option<Task<Vec<String>>>,
}

impl Prompt {
    pub(crate) fn new(question: Question, before: String) -> Prompt {
        Prompt { question, before, after: String::new(), choices: Vec::new(), completing: None }
    }

    pub(crate) fn label(&self) -> String {
        match &self.question {
            Question::Expression(Scope { frame: Some(frame), .. }) => {
                format!("Evaluate in frame {frame}")
            }
            Question::Expression(_) => "Evaluate".into(),
            Question::Jump(_, node) => {
                format!("Index, key or #number in {}", crate::text::cut(&node.name, 24))
            }
            Question::Filter(_) => "Show only rows with".into(),
            Question::Export(_) => "Export to".into(),
            Question::Find => "Find Type, Type where condition, or \"text\"".into(),
            Question::SaveDraft(_) => "Save the layout to".into(),
            Question::Interval => "Seconds between readings, 0 to stop".into(),
        }
    }

    pub(crate) fn press(&mut self, key: KeyEvent, session: &Arc<Session>) -> Outcome {
        (self.completing, self.choices) = (None, Vec::new());
        match (key.code, key.modifiers.contains(KeyModifiers::CONTROL)) {
            (KeyCode::Enter, _) => return Outcome::Answered,
            (KeyCode::Esc, _) | (KeyCode::Char('c'), true) => return Outcome::Dismissed,
            (KeyCode::Backspace, _) | (KeyCode::Char('h'), true) => _ = self.before.pop(),
            (KeyCode::Delete, _) => self.after = self.after.chars().skip(1).collect(),
            (KeyCode::Left, _) => {
                self.before.pop().into_iter().for_each(|c| self.after.insert(0, c))
            }
            (KeyCode::Right, _) if !self.after.is_empty() => self.before.push(self.after.remove(0)),
            (KeyCode::Home, _) | (KeyCode::Char('a'), true) => {
                self.after = std::mem::take(&mut self.before) + &self.after
            }
            (KeyCode::End, _) | (KeyCode::Char('e'), true) => {
                self.before += &std::mem::take(&mut self.after)
            }
            (KeyCode::Char('u'), true) => self.before.clear(),
            (KeyCode::Char(c), false) => self.before.push(c),
            (KeyCode::Tab, _) => {
                if let Question::Expression(scope) = self.question {
                    let (session, typed) = (session.clone(), self.before.clone());
                    self.completing =
                        Some(Task::start(move |_| completions(&session, scope, &typed)));
                }
            }
            _ => {}
        }
        Outcome::Typing
    }

    /// Completes what has been typed, once the names for Tab have been found.
    pub(crate) fn update(&mut self) {
        let Some(names) = finished(&mut self.completing) else { return };
        let (Some(first), Some(last)) = (names.first(), names.last()) else { return };
        let common = first.chars().zip(last.chars()).take_while(|(a, b)| a == b).map(|(a, _)| a);
        self.before = split(&self.before).0.chars().chain(common).collect();
        self.choices = if names.len() > 1 { names } else { Vec::new() };
    }
}

/// What has been typed before the last name, and that name so far.
fn split(typed: &str) -> (&str, &str) {
    typed.split_at(
        typed.trim_end_matches(|c: char| c.is_alphanumeric() || matches!(c, '_' | ':')).len(),
    )
}

/// The operand that ends `text`: `a.b[1]` of `2 * a.b[1]`.
fn last_operand(text: &str) -> &str {
    let mut depth = 0;
    for (at, c) in text.char_indices().rev() {
        let is_arrow = text[at..].starts_with("->") || (c == '>' && text[..at].ends_with('-'));
        match c {
            ')' | ']' => depth += 1,
            '(' | '[' if depth > 0 => depth -= 1,
            _ if depth > 0 || is_arrow || c.is_alphanumeric() || matches!(c, '_' | ':' | '.') => {}
            _ => return &text[at + c.len_utf8()..],
        }
    }
    text
}

/// The names that may follow what has been typed, in order.
fn completions(session: &Session, scope: Scope, typed: &str) -> Vec<String> {
    let (head, start) = split(typed);
    let before_dot = head.strip_suffix('.').map(|owner| last_operand(owner).to_owned());
    let before_arrow = head.strip_suffix("->").map(|owner| format!("*({})", last_operand(owner)));
    let names = match before_dot.or(before_arrow) {
        Some(owner) => {
            let found = session.evaluate(&owner, scope);
            found.map(|owner| session.member_names(&owner.value)).unwrap_or_default()
        }
        None => session.variable_names(scope),
    };
    names.into_iter().filter(|name| name.starts_with(start)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_what_is_being_completed() {
        assert_eq!(split("1 + a.b->ns::c_"), ("1 + a.b->", "ns::c_"));
        assert_eq!(last_operand("2 * a->b[i + 1].c"), "a->b[i + 1].c");
        assert_eq!(last_operand("sizeof((*p).q"), "(*p).q");
    }
}
