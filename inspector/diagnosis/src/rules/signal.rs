//! What is left when no fault explains the end: a deadlock, a plain `abort`, or a signal.

use rookscope_memory::CrashRecord;
use rookscope_symbols::FrameKind;
use rookscope_values::{Message, message};

use super::{quoted, waiting_threads};
use crate::event::Kind;
use crate::last_words::abort_message;
use crate::scene::Scene;
use crate::{Cause, Confidence, Finding, waits};

/// Windows's reason for the end of a program that called `abort`.
const FATAL_APP_EXIT: u64 = 7;

/// A person or a watchdog ends a program that hangs, to get its dump.
pub(super) fn deadlock(scene: &Scene) -> Option<Finding> {
    matches!(
        scene.event.kind,
        Kind::Abort | Kind::Other | Kind::Illegal | Kind::FastFail(FATAL_APP_EXIT)
    )
    .then_some(())?;
    let mut finding = waits::deadlock(scene.subject)?;
    let name = Message::own(&scene.target.crash()?.name);
    finding.evidence.push(message!("The program then ended with {}.", name));
    Some(finding)
}

pub(super) fn abort_or_signal(scene: &Scene) -> Option<Finding> {
    match scene.event.kind {
        Kind::Abort | Kind::FastFail(_) => abort(scene).or_else(|| signal(scene)),
        Kind::Other | Kind::Illegal | Kind::Arithmetic => signal(scene),
        _ => None,
    }
}

fn sender(scene: &Scene) -> Option<u32> {
    match scene.target.crash()?.record {
        CrashRecord::Signal { sender, .. } => sender,
        _ => None,
    }
}

fn abort(scene: &Scene) -> Option<Finding> {
    let frame = scene.frame_in(&["abort"]);
    let crash = scene.target.crash();
    let is_windows = crash.is_some_and(|it| matches!(it.record, CrashRecord::Exception(_)));
    // Without names, a signal that the program sent to itself is taken to come from `abort`.
    let is_own = sender(scene).is_none_or(|sender| Some(sender) == scene.target.facts().pid);
    let has_names = scene.frames.iter().take(4).any(|it| !it.name.is_empty());
    (frame.is_some() || is_windows || is_own && !has_names).then_some(())?;

    let message = abort_message(scene);
    let summary = match (&message, crash) {
        (Some(text), _) => message!("Abort: {}", quoted(text)),
        (None, Some(crash)) if frame.is_none() && is_windows => {
            message!("Abort: the program ended itself with {}.", Message::own(&crash.name))
        }
        _ if scene.frame_in(&["std::terminate"]).is_some() => {
            "Abort: std::terminate was called with no exception, as it is when a thread that can still be joined is destroyed.".into()
        }
        _ => "Abort: the program called abort().".into(),
    };
    // If the caller cannot be seen, it may be a runtime that aborts to report some other cause.
    let caller = frame.and_then(|frame| scene.caller(frame.number));
    let handler = scene.frames.iter().find(|it| it.frame.kind == FrameKind::Signal);
    let is_certain = caller.is_some_and(|it| it.is_own || it.name.starts_with("std::"))
        && scene.frames.iter().any(|it| it.is_own)
        && handler.is_none();
    let confidence = if is_certain { Confidence::Certain } else { Confidence::Likely };
    let mut finding = Finding { message, ..scene.finding(Cause::Abort, confidence, summary) };
    finding.at = frame.map_or(finding.at, |frame| scene.at(frame.number + 1));
    finding.evidence.extend(handler.and_then(|it| scene.own_frame(it.number)).map(|interrupted| {
        message!("It was called while handling a signal that interrupted {}, which may be the real cause.", interrupted.function())
    }));
    if let Some(exception) = scene.exception()
        && let Some(name) = exception.types.first()
    {
        let text =
            exception.text.as_deref().map_or(".".into(), |text| message!(": {}", quoted(text)));
        finding.evidence.push(message!(
            "It was handling an exception of type {}{}",
            Message::own(name),
            text
        ));
    }
    Some(finding)
}

fn signal(scene: &Scene) -> Option<Finding> {
    let crash = scene.target.crash()?;
    let name = Message::own(&crash.name);
    let summary = match (sender(scene), &crash.record) {
        (_, CrashRecord::Exception(_)) => {
            message!("Exception: the program was stopped by {}.", name)
        }
        (Some(sender), _) if Some(sender) == scene.target.facts().pid => {
            message!("Signal: the program sent itself {}.", name)
        }
        (Some(sender @ 1..), _) => {
            message!("Signal: process {} sent {}.", Message::own(sender), name)
        }
        _ => message!("Signal: the program was stopped by {}.", name),
    };
    // A handler that raises a fault's signal again leaves no trace of the fault.
    let may_hide_fault = ["SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL"].contains(&crash.name.as_str())
        && sender(scene).is_none_or(|sender| Some(sender) == scene.target.facts().pid);
    let confidence = if may_hide_fault { Confidence::Likely } else { Confidence::Certain };
    let evidence = waiting_threads(scene.subject);
    Some(Finding { evidence, ..scene.finding(Cause::Signal, confidence, summary) })
}
