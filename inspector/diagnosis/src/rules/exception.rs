//! A C++ exception that nothing caught.

use rookscope_values::{Message, message};

use super::quoted;
use crate::event::Kind;
use crate::scene::{Scene, SceneFrame};
use crate::{Cause, Confidence, Finding};

/// The functions that `throw` calls.
const THROWING: [&str; 2] = ["cxa_throw", "CxxThrowException"];
const RETHROWING: [&str; 3] =
    ["cxa_rethrow", "std::rethrow_exception", "cxa_rethrow_primary_exception"];
/// The functions through which the runtime ends a program for an exception.
const TERMINATING: [&str; 8] = [
    "std::terminate",
    "terminate",
    "std_terminate",
    "cxxabiv1::__terminate",
    "cxa_call_terminate",
    "clang_call_terminate",
    "gxx_personality_v0",
    "gnu_cxx::__verbose_terminate_handler",
];

/// If an exception ended the program: the frame that threw it, if that is still there, and how sure that is.
pub(super) fn ended_by_exception<'s>(
    scene: &'s Scene,
) -> Option<(Option<&'s SceneFrame>, Confidence)> {
    scene.gave_up().then_some(())?;
    let thrower = scene.frame_in(&THROWING);
    let runtime = thrower.or(scene.frame_in(&RETHROWING));
    if scene.event.kind == Kind::Thrown || runtime.is_some() {
        return Some((thrower, Confidence::Certain));
    }
    // A program may also call `abort` inside a `catch`. Without names, that looks the same.
    let has_names = scene.frame_in(&["abort"]).is_some()
        && scene.target.arch().os != rookscope_memory::Os::Windows;
    let confidence = match scene.frame_in(&TERMINATING) {
        Some(_) => Confidence::Certain,
        None if !has_names && scene.event.kind != Kind::Illegal => Confidence::Likely,
        None => return None,
    };
    scene.exception().map(|_| (None, confidence))
}

pub(super) fn uncaught_exception(scene: &Scene) -> Option<Finding> {
    let (thrower, confidence) = ended_by_exception(scene)?;
    let exception = scene.exception();
    let (name, text) = exception.map_or((None, None), |it| (it.types.first(), it.text.clone()));
    let value = exception.and_then(|it| it.value.as_ref());
    let summary = match (name.map(Message::own), text.as_ref().or(value)) {
        (Some(name), Some(text)) => {
            message!("Uncaught exception of type {}: {}", name, quoted(text))
        }
        (Some(name), None) => message!("Uncaught exception of type {}.", name),
        (None, _) => "Uncaught exception. The dump does not hold its type.".into(),
    };
    let mut finding = scene.finding(Cause::UncaughtException, confidence, summary);
    finding.evidence.extend(
        value
            .filter(|_| text.is_some())
            .map(|value| message!("The exception is {}", quoted(value))),
    );
    let origin = thrower.or(scene.frame_in(&RETHROWING)).or(scene.frame_in(&TERMINATING));
    if let Some(origin) = origin {
        finding.at = scene.at(origin.number + 1);
    }
    if thrower.is_none() && scene.event.kind != Kind::Thrown {
        finding.evidence.push("The frame that threw it has been unwound, so this is where it was thrown again or could go no further.".into());
        // The type goes into the signature, or all exceptions that pass this place would share one.
        finding.signature.extend(name.cloned());
        let own = scene.own_frame(origin.map_or(0, |it| it.number));
        finding
            .signature
            .extend(own.map(|own| crate::diagnosis::signature_name(scene.symbols, &own.frame)));
    }
    Some(Finding { message: text, ..finding })
}
