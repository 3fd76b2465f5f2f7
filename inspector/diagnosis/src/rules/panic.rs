//! A Rust panic that ended the program.

use rookscope_values::message;

use super::quoted;
use crate::last_words::{panic_text, unwinding_panic_text};
use crate::scene::{Scene, SceneFrame};
use crate::{Cause, Confidence, Finding};

/// The functions that start a second panic, to abort the program while a first one unwinds.
const ABORTING: [&str; 2] =
    ["core::panicking::panic_cannot_unwind", "core::panicking::panic_in_cleanup"];

/// Whether a frame is the one that runs the panic hook. Its caller holds the message.
fn runs_hook(frame: &SceneFrame) -> bool {
    frame.name.starts_with("std::panicking::") && frame.name.ends_with("panic_with_hook")
}

pub(super) fn panic(scene: &Scene) -> Option<Finding> {
    // A debugger may have stopped the program at the panic, so the signal does not matter.
    let is_panic =
        |frame: &&SceneFrame| runs_hook(frame) || frame.name.starts_with("core::panicking::panic");
    let frame = scene.frames.iter().find(is_panic)?;
    let text = scene
        .frames
        .iter()
        .filter(|it| runs_hook(it))
        .find_map(|it| panic_text(scene, scene.caller(it.number)?.number));
    let was_unwinding = scene.frame_in(&ABORTING).is_some();
    let first = was_unwinding.then(|| unwinding_panic_text(scene)).flatten();

    let mut evidence = Vec::new();
    if let Some(second) = text.as_ref().filter(|_| first.is_some()) {
        evidence.push(message!(
            "It could not unwind past this function, so Rust aborted: {}",
            quoted(second)
        ));
    }
    if was_unwinding {
        evidence.push("The frames in which the first panic began have been unwound.".into());
    }
    let message = first.or(text);
    let summary = match &message {
        Some(text) => message!("Panic: {}", quoted(text)),
        None => "Panic. Its text was not found in the dump.".into(),
    };
    let finding = scene.finding(Cause::Panic, Confidence::Certain, summary);
    Some(Finding { at: scene.at(frame.number), message, evidence, ..finding })
}
