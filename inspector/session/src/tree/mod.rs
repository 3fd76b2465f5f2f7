//! A target as one tree: the user's expressions, the globals, and each thread's frames with their
//! locals, down to the members and items of each value.
//!
//! Start with [`Node::root`], [`Node::globals`] or [`Node::frame`]. A [`Node`] reads its children only
//! when they are asked for, so a container of millions of items costs no more than the part that is
//! shown. The terminal inspector pages through the tree and searches it (`search`), and the report
//! takes a bounded copy (`excerpt`).

mod excerpt;
mod search;
mod tasks;

pub use excerpt::{Excerpt, ExcerptLimits};
pub use search::Matches;

use crate::{Progress, Scope, Session};
use rookscope_symbols::Variable;
use rookscope_values::{Role, Row, Shape, Value};
use std::fmt::Display;
use std::sync::Arc;

/// The position of the user's expressions among the root's children.
pub const EXPRESSIONS: u64 = 0;
/// The position of the globals among the root's children.
pub const GLOBALS: u64 = 1;
/// The position of the first thread among the root's children. The other threads follow.
pub const THREADS: u64 = 2;

/// Expressions that the user typed, each with the scope that it is evaluated in.
pub type Expressions = Arc<[(String, Scope)]>;

/// What a node stands for, and so what its children are.
#[derive(Clone)]
pub enum NodeKind {
    /// Something that could not be read. The node's summary says why.
    Failure,
    Root(Expressions),
    Expressions(Expressions),
    Globals,
    /// The thread of the node's scope.
    Thread,
    /// The frame with this number, in the thread of the node's scope.
    Frame(usize),
    /// The work that is on no thread. It follows the threads, in a program that can have any.
    Tasks,
    /// The task at this position.
    Task(usize),
    /// The position of a task, and the number of one of its frames.
    TaskFrame(usize, usize),
    Value(Value),
}

/// One line of the tree.
#[derive(Clone)]
pub struct Node {
    pub session: Arc<Session>,
    pub kind: NodeKind,
    pub scope: Scope,
    pub name: String,
    /// A value's one-line form, a frame's place in the source, or a thread's name and ID.
    pub summary: String,
    pub type_name: String,
    /// Where the value is. For a reference, that is where the object is that it refers to.
    pub address: Option<u64>,
    /// The path that led here. It is usually a valid expression; [`Node::checked_expression`] makes sure.
    pub expression: String,
    pub can_open: bool,
    pub has_failed: bool,
}

impl Node {
    pub fn root(session: &Arc<Session>, scope: Scope, expressions: Expressions) -> Node {
        Node::new(session, scope, "", NodeKind::Root(expressions))
    }

    /// The program's own globals, with the thread-locals of the scope's thread.
    pub fn globals(session: &Arc<Session>, scope: Scope) -> Node {
        Node::new(session, scope, "Globals", NodeKind::Globals)
    }

    /// A frame, whose children are its parameters and locals.
    pub fn frame(session: &Arc<Session>, thread: usize, number: usize) -> Option<Node> {
        let frame = session.frame(thread, number)?;
        let name = format!("#{number} {}", frame.function());
        let scope = Scope { thread, frame: Some(number) };
        let node = Node::new(session, scope, &name, NodeKind::Frame(number));
        Some(Node { summary: frame.short_place(), ..node })
    }

    pub fn value(&self) -> Option<&Value> {
        if let NodeKind::Value(value) = &self.kind { Some(value) } else { None }
    }

    /// The same value, with its raw members as children in place of what its layout shows.
    pub fn raw(mut self) -> Node {
        if let NodeKind::Value(value) = &mut self.kind {
            value.format.raw = true;
        }
        self
    }

    /// How many children it has. For a damaged container this may differ from what
    /// [`Node::children`] gives, since it trusts the container's stated size.
    pub fn count(&self, progress: &Progress) -> u64 {
        let (session, inspector) = (&self.session, self.session.inspector());
        match &self.kind {
            NodeKind::Globals => session.globals().len() as u64,
            NodeKind::Thread => session.unwound(self.scope.thread).map_or(0, |it| it.len() as u64),
            NodeKind::Value(value) => {
                let mut rows = inspector.rows(value);
                rows.skip_items();
                let named = rows.by_ref().count() as u64;
                let one_by_one = || {
                    inspector.rows(value).take_while(|_| !progress.is_cancelled()).count() as u64
                };
                rows.skipped().map_or_else(one_by_one, |items| items.saturating_add(named))
            }
            _ => self.children(0).count() as u64,
        }
    }

    /// Its children, from position `start`.
    pub fn children(&self, start: u64) -> Box<dyn Iterator<Item = Node> + '_> {
        let (session, start, thread) = (&self.session, start as usize, self.scope.thread);
        match &self.kind {
            NodeKind::Failure => Box::new(std::iter::empty()),
            NodeKind::Root(expressions) => {
                let groups = [
                    self.child("Expressions", NodeKind::Expressions(expressions.clone())),
                    Node::globals(session, self.scope),
                ];
                let threads =
                    (0..session.facts().threads.len()).map(|it| Node::thread(session, it));
                let tasks = session.may_have_tasks().then(|| self.child("Tasks", NodeKind::Tasks));
                Box::new(groups.into_iter().chain(threads).chain(tasks).skip(start))
            }
            NodeKind::Tasks | NodeKind::Task(_) | NodeKind::TaskFrame(..) => {
                self.task_children(start)
            }
            NodeKind::Expressions(all) => {
                Box::new(all.iter().skip(start).map(|(text, scope)| self.evaluated(text, *scope)))
            }
            NodeKind::Globals => {
                Box::new(session.globals().iter().skip(start).map(move |global| {
                    let thread = session.facts().threads.get(thread);
                    self.variable(&session.symbols().variable(global, thread))
                }))
            }
            NodeKind::Thread => {
                let frames =
                    (start..).map_while(move |number| Node::frame(session, thread, number));
                let stack = session.unwound(thread).filter(|stack| start <= stack.len());
                let cut_short = stack.and_then(|stack| stack.cut_short());
                Box::new(frames.chain(cut_short.map(|why| self.failure("[cut short]", why))))
            }
            &NodeKind::Frame(frame) => {
                let locals = session.unwound(thread).map(|it| session.symbols().locals(it, frame));
                Box::new(
                    locals.into_iter().flatten().skip(start).map(|it| self.variable(&it.variable)),
                )
            }
            NodeKind::Value(value) => {
                let is_pointer = self.is_pointer();
                let rows = session.inspector().rows(value).skip(start);
                Box::new(rows.map(move |row| self.part(row, is_pointer)))
            }
        }
    }

    fn new(session: &Arc<Session>, scope: Scope, name: &str, kind: NodeKind) -> Node {
        Node {
            session: session.clone(),
            scope,
            name: name.to_owned(),
            summary: String::new(),
            type_name: String::new(),
            address: None,
            expression: String::new(),
            can_open: !matches!(kind, NodeKind::Failure),
            has_failed: matches!(kind, NodeKind::Failure),
            kind,
        }
    }

    fn thread(session: &Arc<Session>, position: usize) -> Node {
        let thread = &session.facts().threads[position];
        let parts = [
            thread.name.as_ref().map(|name| format!("\"{name}\"")),
            Some(format!("ID {}", thread.id)),
            session.crash_in(position).map(|crash| crash.name.clone()),
            session.wait(position).map(|wait| wait.describe().to_string()),
        ];
        let summary = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
        let (name, scope) =
            (format!("Thread {}", position + 1), Scope { thread: position, frame: None });
        Node { summary, ..Node::new(session, scope, &name, NodeKind::Thread) }
    }

    fn is_pointer(&self) -> bool {
        let shape = self.value().map(|value| self.session.inspector().shape(value));
        matches!(shape, Some(Shape::Pointer { .. }))
    }

    fn child(&self, name: &str, kind: NodeKind) -> Node {
        Node::new(&self.session, self.scope, name, kind)
    }

    fn failure(&self, name: &str, why: impl Display) -> Node {
        Node { summary: format!("<{why}>"), ..self.child(name, NodeKind::Failure) }
    }

    fn evaluated(&self, text: &str, scope: Scope) -> Node {
        match self.session.evaluate(text, scope) {
            Ok(found) => Node { scope, ..self.of_value(text, text.to_owned(), found.value) },
            Err(error) => self.failure(text, format_args!("error: {}", error.one_line())),
        }
    }

    fn variable(&self, variable: &Variable) -> Node {
        let name = name_in_expressions(&variable.name);
        self.of_value(&name, name.clone(), self.session.inspector().variable(variable))
    }

    /// A member, field or item of this node's value.
    fn part(&self, row: Row, through_pointer: bool) -> Node {
        let needs_no_brackets =
            self.expression.starts_with(|c: char| c.is_alphabetic() || c == '_')
                && !self.expression.contains(" as ");
        let parent = match needs_no_brackets {
            true => self.expression.clone(),
            false => format!("({})", self.expression),
        };
        let expression = match (row.role, through_pointer) {
            (Role::Pointee, _) => format!("*{parent}"),
            (Role::Named, true) => format!("{parent}->{}", row.name),
            (Role::Named, false) => format!("{parent}.{}", row.name),
            (_, true) => format!("(*{parent}){}", row.name),
            (_, false) => format!("{parent}{}", row.name),
        };
        match row.value {
            Ok(value) => self.of_value(&row.name, expression, value),
            // Objects that refer to each other are healthy, although they cannot be shown in full.
            Err(failure) => {
                Node { has_failed: !failure.is_harmless(), ..self.failure(&row.name, &failure) }
            }
        }
    }

    fn of_value(&self, name: &str, expression: String, value: Value) -> Node {
        let inspector = self.session.inspector();
        let resolved = inspector.resolve(&value);
        let (can_open, has_failed) = match inspector.shape(&value) {
            Shape::Failed(_) => (false, true),
            Shape::Pointer { target, .. } => (target.is_some(), false),
            // Finding the first item of a sparse hash table may take long, and the size already tells.
            Shape::Layout(view)
                if view.has_items() && view.size().is_ok_and(|size| size > Some(0)) =>
            {
                (true, false)
            }
            _ => (inspector.rows(&value).next().is_some(), false),
        };
        Node {
            summary: inspector.named_line(&expression, &value),
            type_name: if value.is_group() {
                String::new()
            } else {
                self.session.type_name(&resolved)
            },
            address: resolved.address(),
            expression,
            can_open,
            has_failed,
            ..self.child(name, NodeKind::Value(value))
        }
    }
}

/// A variable's name as an expression spells it.
fn name_in_expressions(name: &str) -> String {
    name.replace("(anonymous namespace)::", "")
}
