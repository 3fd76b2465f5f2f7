//! Gathers the threads and tasks with their locals, and the globals.

use crate::privacy::Privacy;
use rookscope_session::tasks::Locals;
use rookscope_session::threads::{Frames, StackFrame, ThreadStack};
use rookscope_session::tree::{Excerpt, ExcerptLimits, Node};
use rookscope_session::{Progress, Result, Scope, Session};
use serde::Serialize;
use std::sync::Arc;

const SHOWN_FRAMES: Frames = Frames::Ends { inner: 150, outer: 50 };
/// How many of a stack's innermost frames show their locals.
const FRAMES_WITH_LOCALS: usize = 32;
/// How many groups of tasks are shown, with how many frames, and how many of them with locals.
const MAX_TASKS: usize = 200;
const MAX_TASK_FRAMES: usize = 200;
const TASKS_WITH_LOCALS: usize = 20;
const MAX_GLOBALS: usize = 500;
/// How far one variable opens.
const PER_VARIABLE: ExcerptLimits = ExcerptLimits { depth: 5, items: 20, nodes: 1000 };
/// The members and items that the locals of one thread share, as do the globals.
const SHARED_NODES: usize = 10_000;

#[derive(Serialize)]
pub(crate) struct Thread {
    title: String,
    has_crashed: bool,
    /// What it waits for.
    wait: Option<String>,
    is_deadlocked: bool,
    frames: Vec<Frame>,
    /// These say what is missing from `frames`.
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Frame {
    number: usize,
    address: String,
    text: String,
    /// Whether it is the innermost frame in the program's own code.
    is_own: bool,
    locals: Vec<Excerpt>,
}

/// Every thread, with the one at position `first` first. That one and the crashed one have locals.
pub(crate) fn threads(
    session: &Arc<Session>,
    first: usize,
    privacy: &Privacy,
    progress: &Progress,
) -> Result<Vec<Thread>> {
    let mut order: Vec<_> = (0..session.facts().threads.len()).collect();
    order.sort_by_key(|&position| position != first);
    let gather = |position| {
        progress.check()?;
        let stack = session.stack_with_wait(position, SHOWN_FRAMES, false)?;
        let has_locals = privacy.shows_values() && (position == first || stack.crashed);
        let mut thread = thread(session, stack, privacy);
        if has_locals {
            add_locals(
                |frame| Node::frame(session, position, frame),
                &mut thread.frames,
                progress,
            )?;
        }
        Ok(thread)
    };
    let mut all = order.into_iter().map(gather).collect::<Result<Vec<_>>>()?;
    all.extend(tasks(session, privacy, progress)?);
    Ok(all)
}

/// The work that is on no thread. Tasks with equal stacks are listed once.
fn tasks(session: &Arc<Session>, privacy: &Privacy, progress: &Progress) -> Result<Vec<Thread>> {
    if !session.may_have_tasks() {
        return Ok(Vec::new());
    }
    let (tasks, root) = (session.tasks(progress)?, Node::globals(session, Scope::default()));
    let (groups, mut all) = (tasks.groups(true).all, Vec::new());
    for group in groups.iter().take(MAX_TASKS) {
        let task = tasks.stack(group[0], Locals::None)?;
        let own = task.frames.iter().find(|it| session.symbols().is_own_code(&it.frame));
        let shown = &task.frames[..task.frames.len().min(MAX_TASK_FRAMES)];
        let mut frames = frames(shown, own.map(|own| own.number), privacy);
        if privacy.shows_values() && all.len() < TASKS_WITH_LOCALS {
            add_locals(|frame| root.task_frame(group[0], frame), &mut frames, progress)?;
        }
        let alike = match group.len() - 1 {
            0 => String::new(),
            others => format!(", and {others} more like it"),
        };
        let left_out = task.frames.len() - shown.len();
        let notes = [
            (left_out > 0).then(|| format!("{left_out} frames are left out.")),
            task.cut_short.as_ref().map(|why| cut_short(why, privacy)),
            (all.len() + 1 == MAX_TASKS && groups.len() > MAX_TASKS).then(|| {
                "More tasks are left out: `rookscope threads --tasks` lists them all.".into()
            }),
        ];
        all.push(Thread {
            title: format!("Task {}: {}{alike}", task.number, privacy.message(&task.summary)),
            has_crashed: false,
            wait: task.awaits.map(|awaited| format!("awaits {awaited}")),
            is_deadlocked: false,
            frames,
            notes: notes.into_iter().flatten().collect(),
        });
    }
    Ok(all)
}

fn frames(all: &[StackFrame], own: Option<usize>, privacy: &Privacy) -> Vec<Frame> {
    let frame = |frame: &StackFrame| Frame {
        number: frame.number,
        address: match frame.has_address() {
            true => privacy.sentence(&format!("{:#x}", frame.frame.pc)),
            false => String::new(),
        },
        text: frame.describe(),
        is_own: own == Some(frame.number),
        locals: Vec::new(),
    };
    all.iter().map(frame).collect()
}

fn cut_short(why: &str, privacy: &Privacy) -> String {
    format!("The stack is cut short: {}", privacy.sentence(why))
}

fn thread(session: &Session, mut stack: ThreadStack, privacy: &Privacy) -> Thread {
    // A program may name a thread after the user or the request that it serves.
    stack.name = privacy.data(stack.name).flatten();
    let own =
        session.own_frame(stack.number - 1).filter(|own| session.symbols().is_own_code(&own.frame));
    let left_out = &stack.left_out;
    let notes = [
        (!left_out.is_empty()).then(|| {
            format!("{} frames from #{} on are left out.", left_out.len(), left_out.start)
        }),
        stack.cut_short.as_ref().map(|why| cut_short(why, privacy)),
    ];
    Thread {
        title: stack.title(),
        has_crashed: stack.crashed,
        wait: stack.wait.as_ref().map(|wait| privacy.message(&wait.text)),
        is_deadlocked: stack.wait.as_ref().is_some_and(|wait| wait.deadlocked),
        frames: frames(&stack.frames, own.map(|own| own.number), privacy),
        notes: notes.into_iter().flatten().collect(),
    }
}

fn add_locals(
    node: impl Fn(usize) -> Option<Node>,
    frames: &mut [Frame],
    progress: &Progress,
) -> Result<()> {
    let (mut owners, mut locals) = (Vec::new(), Vec::new());
    for (at, frame) in frames.iter().enumerate() {
        if frame.number < FRAMES_WITH_LOCALS || frame.is_own {
            locals.extend(node(frame.number).iter().flat_map(|it| it.children(0)));
            owners.resize(locals.len(), at);
        }
    }
    for (at, local) in owners.into_iter().zip(excerpts(&locals, progress)?) {
        frames[at].locals.push(local);
    }
    Ok(())
}

/// The program's own globals, and how many more there are.
pub(crate) fn globals(
    session: &Arc<Session>,
    scope: Scope,
    privacy: &Privacy,
    progress: &Progress,
) -> Result<(Vec<Excerpt>, usize)> {
    if !privacy.shows_values() {
        return Ok((Vec::new(), 0));
    }
    let shown: Vec<_> = Node::globals(session, scope).children(0).take(MAX_GLOBALS).collect();
    Ok((excerpts(&shown, progress)?, session.globals().len() - shown.len()))
}

/// Opens each variable as far as its share of [`SHARED_NODES`] allows. What one does not use goes to
/// those after it.
fn excerpts(variables: &[Node], progress: &Progress) -> Result<Vec<Excerpt>> {
    let mut waiting = variables.iter().filter(|variable| variable.can_open).count();
    let mut room = SHARED_NODES;
    let excerpt = |variable: &Node| {
        progress.check()?;
        let nodes = PER_VARIABLE.nodes.min(room / waiting.max(1));
        let excerpt = variable.excerpt(ExcerptLimits { nodes, ..PER_VARIABLE });
        room -= excerpt.descendants();
        waiting -= usize::from(variable.can_open);
        Ok(excerpt)
    };
    variables.iter().map(excerpt).collect()
}
