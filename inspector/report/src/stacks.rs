//! Gathers the threads with their locals, and the globals.

use crate::privacy::Privacy;
use rookscope_session::threads::{Frames, ThreadStack};
use rookscope_session::tree::{Excerpt, ExcerptLimits, Node};
use rookscope_session::{Progress, Result, Scope, Session};
use serde::Serialize;
use std::sync::Arc;

const SHOWN_FRAMES: Frames = Frames::Ends { inner: 150, outer: 50 };
/// How many of a stack's innermost frames show their locals.
const FRAMES_WITH_LOCALS: usize = 32;
const MAX_GLOBALS: usize = 500;
/// How far one variable opens.
const PER_VARIABLE: ExcerptLimits = ExcerptLimits { depth: 5, items: 20, nodes: 1000 };
/// The members and items that the locals of one thread share, as do the globals.
const SHARED_NODES: usize = 10_000;

#[derive(Serialize)]
pub(crate) struct Thread {
    title: String,
    has_crashed: bool,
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
        let stack = session.stack(position, SHOWN_FRAMES, false)?;
        let has_locals = privacy.shows_values() && (position == first || stack.crashed);
        let mut thread = thread(session, stack, privacy);
        if has_locals {
            add_locals(session, position, &mut thread.frames, progress)?;
        }
        Ok(thread)
    };
    order.into_iter().map(gather).collect()
}

fn thread(session: &Session, mut stack: ThreadStack, privacy: &Privacy) -> Thread {
    // A program may name a thread after the user or the request that it serves.
    stack.name = privacy.data(stack.name).flatten();
    let own =
        session.own_frame(stack.number - 1).filter(|own| session.symbols().is_own_code(&own.frame));
    let frames = stack.frames.iter().map(|frame| Frame {
        number: frame.number,
        address: privacy.sentence(&format!("{:#x}", frame.frame.pc)),
        text: frame.describe(),
        is_own: own.as_ref().is_some_and(|own| own.number == frame.number),
        locals: Vec::new(),
    });
    let left_out = &stack.left_out;
    let notes = [
        (!left_out.is_empty()).then(|| {
            format!("{} frames from #{} on are left out.", left_out.len(), left_out.start)
        }),
        stack
            .cut_short
            .as_ref()
            .map(|why| format!("The stack is cut short: {}", privacy.sentence(why))),
    ];
    Thread {
        title: stack.title(),
        has_crashed: stack.crashed,
        frames: frames.collect(),
        notes: notes.into_iter().flatten().collect(),
    }
}

fn add_locals(
    session: &Arc<Session>,
    thread: usize,
    frames: &mut [Frame],
    progress: &Progress,
) -> Result<()> {
    let (mut owners, mut locals) = (Vec::new(), Vec::new());
    for (at, frame) in frames.iter().enumerate() {
        if frame.number < FRAMES_WITH_LOCALS || frame.is_own {
            locals.extend(
                Node::frame(session, thread, frame.number).iter().flat_map(|it| it.children(0)),
            );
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
