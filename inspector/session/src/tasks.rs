//! Work that is on no thread: parked fibers, suspended coroutines and futures.

use crate::groups::Groups;
use crate::threads::StackFrame;
use crate::{Progress, Result, Session, WarningKind};
use rookscope_diagnosis::waits::name_message;
use rookscope_heap::{Task, TaskKind, Tasks};
use rookscope_values::{Message, message};
use serde::Serialize;

/// A task and its frames. It serializes as an entry of `tasks` in `threads --tasks --json`.
#[derive(Serialize)]
pub struct TaskStack {
    /// Counted from 1.
    pub number: usize,
    pub kind: TaskKind,
    /// The number or name that its scheduler gave it.
    pub id: Option<String>,
    pub address: String,
    /// An expression that leads to it, and where that starts unless it is at a global.
    pub name: Option<String>,
    pub place: Option<String>,
    /// `None` if that cannot be told.
    pub started: Option<bool>,
    /// The type that its innermost future awaits.
    pub awaits: Option<String>,
    /// The number of a task that awaits this one among others, or through a handle.
    pub awaited_by: Option<usize>,
    /// Innermost first.
    pub frames: Vec<StackFrame>,
    pub cut_short: Option<String>,
    /// What follows `Task 3: `, such as `fiber g_jobs[2].context`.
    #[serde(skip)]
    pub summary: Message,
}

/// Which frames of a task list their locals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Locals {
    None,
    /// All but those in standard libraries, system headers and downloaded crates.
    Own,
    All,
}

/// A target's tasks.
#[derive(Clone, Copy)]
pub struct TaskList<'s> {
    session: &'s Session,
    tasks: &'s Tasks,
}

impl Session {
    /// Whether the program has the types or symbols of any sort of task. This walks no heap.
    pub fn may_have_tasks(&self) -> bool {
        Tasks::are_possible(self.inspector())
    }

    /// The tasks. In a program that can have any, the first call walks the heap. If some may be
    /// missing, a warning says why.
    pub fn tasks(&self, progress: &Progress) -> Result<TaskList<'_>> {
        let tasks = match self.tasks.get() {
            Some(known) => known,
            None => {
                let found = Tasks::find(self.inspector(), progress)?;
                self.check_unchanged()?;
                let gaps =
                    found.gaps.iter().map(|gap| format!("some tasks may be missing, since {gap}"));
                self.warn(WarningKind::Heap, gaps);
                self.tasks.get_or_init(|| found)
            }
        };
        Ok(TaskList { session: self, tasks })
    }
}

impl<'s> TaskList<'s> {
    pub fn len(&self) -> usize {
        self.tasks.all.len()
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.all.is_empty()
    }

    /// Whether there is no reason to think that any are missing.
    pub fn is_complete(&self) -> bool {
        self.tasks.gaps.is_empty()
    }

    pub(crate) fn get(&self, position: usize) -> Option<&'s Task> {
        self.tasks.all.get(position)
    }

    /// The task at this position, which must be below [`Self::len`].
    pub fn stack(&self, position: usize, locals: Locals) -> Result<TaskStack> {
        let (session, task) = (self.session, &self.tasks.all[position]);
        let frames = task.frames.iter().enumerate().map(|(number, frame)| {
            let mut listed = session.listed(number, frame.frame.clone());
            let is_own = !frame.frame.source.as_ref().is_some_and(|it| it.is_third_party());
            let with_locals = locals == Locals::All || locals == Locals::Own && is_own;
            listed.locals = with_locals.then(|| session.locals(&frame.locals));
            listed
        });
        session.checked(Ok(TaskStack {
            number: position + 1,
            kind: task.kind,
            id: task.id.clone(),
            address: format!("{:#x}", task.address),
            name: task.name.as_ref().map(|name| name.path.to_string()),
            place: task.name.as_ref().and_then(|name| name.place.clone()),
            started: task.is_started,
            awaits: task.awaits.clone(),
            awaited_by: task.awaited_by.map(|position| position + 1),
            frames: frames.collect(),
            cut_short: task.cut_short.clone(),
            summary: summary(task),
        }))
    }

    /// With `fold`, the tasks that are at the same place in every frame form a group.
    pub fn groups(&self, fold: bool) -> Groups {
        Groups::new(0..self.len(), fold, |position| {
            let task = &self.tasks.all[position];
            let places = task.frames.iter().map(|it| {
                (
                    it.frame.pc,
                    &it.frame.function,
                    it.frame.source.as_ref().map(|source| source.line),
                )
            });
            (task.kind as u8, task.is_started, &task.awaits, places.collect::<Vec<_>>())
        })
    }
}

impl TaskStack {
    /// What sort of work it is, in words.
    pub fn kind_name(&self) -> &'static str {
        kind_name(self.kind)
    }
}

fn kind_name(kind: TaskKind) -> &'static str {
    match kind {
        TaskKind::Fiber => "fiber",
        TaskKind::Coroutine => "coroutine",
        TaskKind::Future => "future",
        TaskKind::TokioTask => "tokio task",
    }
}

pub(crate) fn summary(task: &Task) -> Message {
    let mut text = Message::from(kind_name(task.kind));
    task.id.iter().for_each(|id| text.push(message!(" {id}")));
    text.push(match &task.name {
        Some(name) if task.id.is_none() => message!(" {}", name_message(name)),
        _ => message!(" at {}", Message::address(task.address)),
    });
    text.push(if task.is_started == Some(false) { ", not started" } else { "" });
    if let Some(outer) = task.awaited_by {
        text.push(Message::own(format_args!(", awaited by task {}", outer + 1)));
    }
    text
}
