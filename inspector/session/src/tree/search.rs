//! Finds things in the tree: a node's children by text, index or key, and the names that complete
//! an expression.

use super::{Node, name_in_expressions};
use crate::{Progress, Scope, Session};
use rookscope_values::{Role, Row, Value};
use std::collections::BTreeSet;
use std::sync::Arc;

/// A filter stops after this many matches.
const MAX_MATCHES: usize = 10_000;
/// Without a chosen frame, the locals of this many frames are offered as completions.
const COMPLETED_FRAMES: usize = 20;

/// The children that a filter found.
#[derive(Clone)]
pub struct Matches {
    pub nodes: Arc<[Node]>,
    /// Whether the filter stopped before the last match.
    pub has_more: bool,
}

impl Node {
    /// The children whose name or value contains `words`, in upper or lower case.
    pub fn matches(&self, words: &str, progress: &Progress) -> Matches {
        let words = words.to_lowercase();
        let is_match = |node: &Node| {
            [&node.name, &node.summary].iter().any(|text| text.to_lowercase().contains(&words))
        };
        let mut found = self.children(0).take_while(|_| !progress.is_cancelled()).filter(is_match);
        let nodes = found.by_ref().take(MAX_MATCHES).collect::<Arc<[Node]>>();
        Matches { has_more: nodes.len() == MAX_MATCHES && found.next().is_some(), nodes }
    }

    /// The position of the child with this index or key, or of item number `#n`.
    pub fn find(&self, wanted: &str, progress: &Progress) -> Option<u64> {
        let number = |text: &str| text.replace([',', '_'], "").parse::<u64>().ok();
        let Some(value) = self.value() else {
            let by_number =
                number(wanted.trim_start_matches('#')).filter(|&n| n < self.count(progress));
            let by_name = || self.children(0).position(|child| child.name == wanted);
            return by_number.or_else(|| Some(by_name()? as u64));
        };
        let inspector = self.session.inspector();
        let rows = || inspector.rows(value).take_while(|_| !progress.is_cancelled());
        let first_item = rows().zip(0..).find(|(row, _)| row.is_item());
        let index = match (&first_item, wanted.strip_prefix('#')) {
            (_, Some(digits)) => number(digits),
            (Some((Row { role: Role::Position(_), .. }, _)), None) => number(wanted),
            _ => None,
        };
        let Some(index) = index else {
            let names = [wanted.to_owned(), format!("[{wanted}]"), format!("[\"{wanted}\"]")];
            return Some(rows().position(|row| names.contains(&row.name))? as u64);
        };
        let position = index.checked_add(first_item?.1)?;
        inspector.rows(value).nth(position as usize).filter(Row::is_item).map(|_| position)
    }

    /// An expression that was tried and gives exactly this value: its path if that works, or else a
    /// cast of its address.
    pub fn checked_expression(&self) -> Option<String> {
        let inspector = self.session.inspector();
        let identity = |value: &Value| (inspector.resolve(value).address(), inspector.line(value));
        let own = identity(self.value()?);
        let cast = self.address.map(|address| format!("*({}*){address:#x}", self.type_name));
        let gives_it = |text: &String| {
            self.session.evaluate(text, self.scope).is_ok_and(|it| identity(&it.value) == own)
        };
        [self.expression.clone()].into_iter().chain(cast).find(gives_it)
    }
}

impl Session {
    /// The names of the globals and locals that an expression in this scope can start with.
    pub fn variable_names(&self, scope: Scope) -> BTreeSet<String> {
        let mut names: BTreeSet<_> =
            self.globals().iter().map(|global| name_in_expressions(&global.name)).collect();
        if let Some(stack) = self.unwound(scope.thread) {
            let own = self.own_frame(scope.thread).map_or(0, |frame| frame.number);
            let frames = scope.frame.map_or(own..own + COMPLETED_FRAMES, |it| it..it + 1);
            let locals = frames.flat_map(|frame| self.symbols().locals(stack, frame));
            names.extend(locals.map(|local| local.variable.name));
        }
        names
    }

    /// The names that can follow `value.` in an expression: its layout's fields and its raw members.
    pub fn member_names(&self, value: &Value) -> BTreeSet<String> {
        let inspector = self.inspector();
        let mut rows = inspector.rows(value);
        rows.skip_items();
        let fields = rows.filter(|row| row.role == Role::Named).map(|row| row.name);
        let members = inspector.members_of(inspector.resolve(value).ty).iter();
        fields.chain(members.map(|member| member.name.clone())).collect()
    }
}
