//! One rule for each cause. A rule returns `None` unless it recognises its own.

mod access;
mod assertion;
mod bad_call;
mod exception;
mod freed;
mod heap_corruption;
mod instruction;
mod out_of_memory;
mod panic;
mod signal;
mod stack;

use rookscope_memory::Kind;
use rookscope_values::{Message, message};

use crate::scene::Scene;
use crate::{Cause, Confidence, Finding, Subject, waits};

/// The first that applies gives the answer, so a cause comes before those that it leads to.
const RULES: [fn(&Scene) -> Option<Finding>; 16] = [
    stack::overflow,
    stack::smashed,
    bad_call::pure_virtual_call,
    out_of_memory::out_of_memory,
    heap_corruption::heap_corruption,
    assertion::assertion,
    panic::panic,
    exception::uncaught_exception,
    assertion::own_assertion,
    bad_call::bad_call,
    access::bus_error,
    access::bad_access,
    instruction::division,
    instruction::illegal_instruction,
    signal::deadlock,
    signal::abort_or_signal,
];

pub(crate) fn apply(scene: &Scene) -> Finding {
    let mut finding = RULES
        .iter()
        .find_map(|rule| rule(scene))
        .unwrap_or_else(|| Finding { at: Some(scene.event.at), ..without_threads(scene.subject) });
    if matches!(finding.cause, Cause::WildPointer | Cause::BadCall) {
        finding = freed::with_freed_arguments(scene, finding);
    }
    if scene.event.was_handled {
        finding.evidence.push(
            "A signal handler ran afterwards. This is the fault that it was called for.".into(),
        );
    }
    finding
}

/// The answer for a crash that no rule can say anything about.
pub(crate) fn without_threads(subject: &dyn Subject) -> Finding {
    let crash =
        subject.inspector().target().crash().map_or("a fault".into(), |crash| crash.name.clone());
    let summary = message!(
        "Unknown: the program died of {}, and the dump does not show why.",
        Message::own(crash)
    );
    Finding::new(Cause::Unknown, Confidence::Likely, summary)
}

pub(crate) fn without_crash(subject: &dyn Subject) -> Finding {
    let target = subject.inspector().target();
    if !matches!(target.kind(), Kind::Core | Kind::Minidump | Kind::Process) {
        let summary = message!(
            "No crash: this {} is not a dump of a running program.",
            Message::own(target.kind())
        );
        return Finding::new(Cause::None, Confidence::Certain, summary);
    }
    if target.threads().is_empty() {
        return Finding::new(
            Cause::Unknown,
            Confidence::Likely,
            "Unknown: the dump records no threads.",
        );
    }
    // A program can hang without a cycle of locks, so this is never certain.
    let summary = "No crash is recorded, and no deadlock was found.";
    waits::deadlock(subject).unwrap_or_else(|| Finding {
        evidence: waiting_threads(subject),
        ..Finding::new(Cause::None, Confidence::Likely, summary)
    })
}

/// A sentence for each of the first threads that wait, to show a hang that is no deadlock.
fn waiting_threads(subject: &dyn Subject) -> Vec<Message> {
    const MAX_THREADS: usize = 8;
    let threads = 0..subject.inspector().target().threads().len();
    let stacks: Vec<_> = threads.clone().map_while(|thread| subject.stack(thread)).collect();
    let waits = waits::Waits::find(subject.inspector(), &stacks);
    let mut sentences: Vec<_> = threads.filter_map(|thread| waits.sentence(thread)).collect();
    if let Some(more @ 1..) = sentences.len().checked_sub(MAX_THREADS) {
        sentences.truncate(MAX_THREADS);
        sentences.push(message!("`threads` shows the {} more that wait.", Message::own(more)));
    }
    sentences
}

/// A text of the program as the end of a summary: its first line, and not too much of that.
fn quoted(text: &str) -> Message {
    const MAX_CHARACTERS: usize = 300;
    let line: String = text
        .lines()
        .find(|line| !line.is_empty())
        .unwrap_or_default()
        .chars()
        .take(MAX_CHARACTERS)
        .collect();
    let is_cut = line.len() < text.trim_start_matches('\n').len();
    Message::data(if is_cut { line + " …" } else { line })
}

/// Joins names as a sentence lists them.
fn listed(names: &[Message]) -> Message {
    let mut list = Message::default();
    for (position, name) in names.iter().enumerate() {
        list.push(match position {
            0 => "",
            _ if position + 1 == names.len() => " and ",
            _ => ", ",
        });
        list.push(name);
    }
    list
}
