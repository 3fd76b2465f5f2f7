//! What the rows of the tree of values are, and reading them.

use std::sync::Arc;

use rookscope_symbols::{Frame, FrameKind, Variable};
use rookscope_values::{Role, Row, Shape, Value};

use crate::session::{Scope, Session};
use crate::task::Control;

/// The first rows of the tree. The threads follow.
pub(crate) const EXPRESSIONS: u64 = 0;
pub(crate) const GLOBALS: u64 = 1;
pub(crate) const THREADS: u64 = 2;

/// A filter stops after this many matches.
const MAX_MATCHES: usize = 10_000;

/// What a filter found.
#[derive(Clone)]
pub(crate) struct Matches {
    pub(crate) rows: Arc<[Item]>,
    pub(crate) has_more: bool,
}

pub(crate) type Expressions = Arc<[(String, Scope)]>;

/// Something that may have rows below it.
#[derive(Clone)]
pub(crate) enum Source {
    Nothing,
    Root(Expressions),
    Expressions(Expressions),
    Globals,
    Thread(usize),
    Frame(usize),
    Value(Value),
}

/// A row.
#[derive(Clone)]
pub(crate) struct Item {
    pub(crate) session: Arc<Session>,
    pub(crate) source: Source,
    pub(crate) scope: Scope,
    pub(crate) name: String,
    pub(crate) summary: String,
    pub(crate) type_name: String,
    /// Probably an expression for it: see [`Item::checked_expression`].
    pub(crate) expression: String,
    pub(crate) can_open: bool,
    pub(crate) has_failed: bool,
}

/// A frame's function, and its file without the folder.
pub(crate) fn describe(session: &Session, frame: &Frame) -> (String, String) {
    if frame.kind == FrameKind::Signal {
        return ("<signal handler called>".into(), String::new());
    }
    let module = frame.module.map(|module| session.symbols().modules()[module].name());
    let line = frame.source.as_ref().map(|at| {
        format!("{}:{}", at.file.rsplit(['/', '\\']).next().unwrap_or_default(), at.line)
    });
    let guessed = if frame.is_guessed { " (guessed)" } else { "" };
    (
        frame.short_name().unwrap_or_else(|| "??".into()),
        line.or(module).unwrap_or_default() + guessed,
    )
}

impl Item {
    pub(crate) fn root(session: &Arc<Session>, scope: Scope, expressions: Expressions) -> Item {
        let (name, summary, type_name, expression) = Default::default();
        let source = Source::Root(expressions);
        Item {
            session: session.clone(),
            source,
            scope,
            name,
            summary,
            type_name,
            expression,
            can_open: true,
            has_failed: false,
        }
    }

    pub(crate) fn value(&self) -> Option<&Value> {
        if let Source::Value(value) = &self.source { Some(value) } else { None }
    }

    fn group(&self, name: impl Into<String>, summary: impl Into<String>, source: Source) -> Item {
        let blank = Item::root(&self.session, self.scope, Arc::new([]));
        Item {
            name: name.into(),
            summary: summary.into(),
            can_open: !matches!(source, Source::Nothing),
            source,
            ..blank
        }
    }

    fn failure(&self, name: &str, why: impl std::fmt::Display) -> Item {
        Item { has_failed: true, ..self.group(name, format!("<{why}>"), Source::Nothing) }
    }

    fn of_value(&self, name: &str, expression: String, value: Value) -> Item {
        let inspector = &self.session.inspector;
        let resolved = inspector.resolve(&value);
        let type_name =
            if value.is_group() { "" } else { inspector.symbols().type_name(resolved.ty) };
        let type_name = resolved
            .length()
            .map_or_else(|| type_name.into(), |length| format!("{type_name}[{length}]"));
        let (can_open, has_failed) = match inspector.shape(&value) {
            Shape::Failed(_) => (false, true),
            Shape::Pointer { target, .. } => (target.is_some(), false),
            Shape::Laid(laid)
                if laid.size().is_ok_and(|size| size > Some(0)) && laid.has_items() =>
            {
                (true, false)
            }
            _ => (inspector.rows(&value).next().is_some(), false),
        };
        let summary = inspector.line(&value);
        Item {
            type_name,
            expression,
            can_open,
            has_failed,
            ..self.group(name, summary, Source::Value(value))
        }
    }

    fn of_variable(&self, variable: &Variable) -> Item {
        let name = variable.name.replace("(anonymous namespace)::", "");
        self.of_value(&name, name.clone(), self.session.inspector.variable(variable))
    }

    fn of_row(&self, row: Row, through_pointer: bool) -> Item {
        let is_simple = self
            .expression
            .chars()
            .next()
            .is_some_and(|first| first.is_alphabetic() || first == '_')
            && !self.expression.contains(" as ");
        let parent =
            if is_simple { self.expression.clone() } else { format!("({})", self.expression) };
        let expression = match row.role {
            Role::Pointee => format!("*{parent}"),
            Role::Named => {
                format!("{parent}{}{}", if through_pointer { "->" } else { "." }, row.name)
            }
            _ if through_pointer => format!("(*{parent}){}", row.name),
            _ => format!("{parent}{}", row.name),
        };
        match row.value {
            Ok(value) => self.of_value(&row.name, expression, value),
            Err(failure) => self.failure(&row.name, failure),
        }
    }

    /// The same value, with its members in place of its layout.
    pub(crate) fn raw(mut self) -> Item {
        if let Source::Value(value) = &mut self.source {
            value.format.raw = true;
        }
        self
    }

    /// How many rows are below it, as far as can be told without reading them.
    pub(crate) fn count(&self, control: &Control) -> u64 {
        let session = &self.session;
        (match &self.source {
            Source::Globals => session.globals().len(),
            Source::Thread(thread) => session.stack(*thread).map_or(0, |stack| stack.len()),
            Source::Value(value) => {
                let mut rows = session.inspector.rows(value);
                rows.skip_items();
                let named = rows.by_ref().count() as u64;
                let walk = || {
                    session.inspector.rows(value).take_while(|_| !control.is_cancelled()).count()
                        as u64
                };
                return rows.skipped().map_or_else(walk, |items| items.saturating_add(named));
            }
            _ => self.children(0).count(),
        }) as u64
    }

    /// The rows below it, from position `start`.
    pub(crate) fn children(&self, start: u64) -> Box<dyn Iterator<Item = Item> + '_> {
        let (session, start) = (&self.session, start as usize);
        let (symbols, threads) = (session.symbols(), session.inspector.target().threads());
        let within = move |scope| Item { scope, ..self.clone() };
        match &self.source {
            Source::Nothing => Box::new(std::iter::empty()),
            Source::Root(expressions) => {
                let hint = if expressions.is_empty() { "press : to add one" } else { "" };
                let groups = [
                    self.group("Expressions", hint, Source::Expressions(expressions.clone())),
                    self.group("Globals", "", Source::Globals),
                ];
                let threads = threads.iter().enumerate().map(move |(position, thread)| {
                    let crash = session
                        .inspector
                        .target()
                        .crash()
                        .filter(|crash| crash.thread == thread.id);
                    let parts = [
                        thread.name.as_ref().map(|name| format!("\"{name}\"")),
                        Some(format!("ID {}", thread.id)),
                        crash.map(|crash| crash.name.clone()),
                    ];
                    let summary = parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
                    within(Scope { thread: position, frame: None }).group(
                        format!("Thread {}", position + 1),
                        summary,
                        Source::Thread(position),
                    )
                });
                Box::new(groups.into_iter().chain(threads).skip(start))
            }
            Source::Expressions(all) => {
                Box::new(all.iter().skip(start).map(move |(text, scope)| {
                    match session.evaluate(text, *scope) {
                        Ok(value) => within(*scope).of_value(text, text.clone(), value),
                        Err(mistake) => self.failure(text, format_args!("error: {mistake}")),
                    }
                }))
            }
            Source::Globals => {
                let thread = threads.get(self.scope.thread);
                Box::new(
                    session
                        .globals()
                        .iter()
                        .skip(start)
                        .map(move |global| self.of_variable(&symbols.variable(global, thread))),
                )
            }
            &Source::Thread(thread) => {
                let stack = session.stack(thread);
                let frames = (start..).map_while(move |number| {
                    let (function, place) = describe(session, &symbols.frame(stack?, number)?);
                    let frame = within(Scope { thread, frame: Some(number) });
                    Some(frame.group(format!("#{number} {function}"), place, Source::Frame(number)))
                });
                let end =
                    stack.filter(|stack| start <= stack.len()).and_then(|stack| stack.cut_short());
                Box::new(frames.chain(end.map(|why| self.failure("[cut short]", why))))
            }
            &Source::Frame(frame) => {
                let locals =
                    session.stack(self.scope.thread).map(|stack| symbols.locals(stack, frame));
                Box::new(
                    locals
                        .into_iter()
                        .flatten()
                        .skip(start)
                        .map(|local| self.of_variable(&local.variable)),
                )
            }
            Source::Value(value) => {
                let is_pointer = matches!(session.inspector.shape(value), Shape::Pointer { .. });
                Box::new(
                    session
                        .inspector
                        .rows(value)
                        .skip(start)
                        .map(move |row| self.of_row(row, is_pointer)),
                )
            }
        }
    }

    /// The rows below it whose name or value holds `words`, in any case.
    pub(crate) fn matches(&self, words: &str, control: &Control) -> Matches {
        let words = words.to_lowercase();
        let holds = |item: &Item| {
            [&item.name, &item.summary].iter().any(|text| text.to_lowercase().contains(&words))
        };
        let mut found = self.children(0).take_while(|_| !control.is_cancelled()).filter(holds);
        let rows = found.by_ref().take(MAX_MATCHES).collect::<Arc<[Item]>>();
        Matches { has_more: rows.len() == MAX_MATCHES && found.next().is_some(), rows }
    }

    /// The position of the row with an index or a key, or of item number `#n`.
    pub(crate) fn find(&self, wanted: &str, control: &Control) -> Option<u64> {
        let names = [wanted.to_owned(), format!("[{wanted}]"), format!("[\"{wanted}\"]")];
        let number = |text: &str| text.replace([',', '_'], "").parse::<u64>().ok();
        let Some(value) = self.value() else {
            let is_it = |item: Item| item.name == wanted;
            let by_number =
                number(wanted.trim_start_matches('#')).filter(|&n| n < self.count(control));
            return by_number
                .or_else(|| self.children(0).position(is_it).map(|position| position as u64));
        };
        let rows = || self.session.inspector.rows(value).take_while(|_| !control.is_cancelled());
        let first = rows().zip(0..).find(|(row, _)| row.is_item());
        let index = match (&first, wanted.strip_prefix('#')) {
            (_, Some(counted)) => number(counted),
            (Some((Row { role: Role::Position(_), .. }, _)), None) => number(wanted),
            _ => None,
        };
        match index {
            Some(index) => {
                let position = index.checked_add(first?.1)?;
                self.session
                    .inspector
                    .rows(value)
                    .nth(position as usize)
                    .filter(Row::is_item)
                    .map(|_| position)
            }
            None => {
                rows().position(|row| names.contains(&row.name)).map(|position| position as u64)
            }
        }
    }

    /// An expression that gives this very value: by its path if that works, or else by a cast.
    pub(crate) fn checked_expression(&self) -> Option<String> {
        let inspector = &self.session.inspector;
        let identity = |value: &Value| (inspector.resolve(value).address(), inspector.line(value));
        let own = identity(self.value()?);
        let cast = own.0.map(|address| format!("*({}*){address:#x}", self.type_name));
        let gives_it = |text: &String| {
            self.session.evaluate(text, self.scope).is_ok_and(|value| identity(&value) == own)
        };
        [self.expression.clone()].into_iter().chain(cast).find(gives_it)
    }
}
