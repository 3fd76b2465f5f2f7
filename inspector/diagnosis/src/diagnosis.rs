//! [`diagnose`]: runs the rules, and gives their finding a place and a signature.

use rookscope_symbols::{Frame, FrameKind, Source, Stack, Symbols};

use crate::event::Event;
use crate::functions::plain;
use crate::scene::Scene;
use crate::{Cause, Finding, FrameId, Subject, rules};

/// How many functions a signature has. With more, the same fault would get one for each way to it.
const SIGNATURE_FRAMES: usize = 3;
/// How many frames are searched for the program's own code.
const MAX_FRAMES: usize = 200;
/// The libraries in which a crash is detected, rather than caused, by how their names start.
const RUNTIMES: [&str; 17] = [
    "libc.so",
    "libc-2",
    "libpthread",
    "ld-musl",
    "libstdc++",
    "libc++",
    "libgcc_s",
    "libunwind",
    "libmimalloc",
    "libjemalloc",
    "libtcmalloc",
    "libsystem_",
    "ntdll.",
    "kernelbase.",
    "ucrtbase",
    "vcruntime",
    "msvcr",
];

/// Why a program died or hangs, and where.
#[derive(Clone, Debug)]
pub struct Diagnosis {
    pub finding: Finding,
    pub place: Option<Place>,
    /// The same for the same fault across runs, addresses and rebuilds. It holds none of the
    /// program's data.
    pub signature: String,
}

/// The frame that a user should look at first.
#[derive(Clone, Debug)]
pub struct Place {
    pub id: FrameId,
    pub function: Option<String>,
    pub source: Option<Source>,
    /// The name of the program or library, and the offset of the code in it.
    pub module: Option<(String, u64)>,
}

/// Says why the program died or hangs. There is always an answer, if only [`Cause::Unknown`].
pub fn diagnose(subject: &dyn Subject) -> Diagnosis {
    let finding = match Event::first(subject).map(|event| Scene::new(subject, event)) {
        Some(Some(scene)) => rules::apply(&scene),
        Some(None) => rules::without_threads(subject),
        None => rules::without_crash(subject),
    };
    let symbols = subject.inspector().symbols();
    let frames = finding
        .at
        .and_then(|at| Some(telling_frames(symbols, subject.stack(at.thread)?, at.frame)));
    let frames = frames.unwrap_or_default();
    let place = finding.at.zip(frames.first()).map(|(at, (frame, found))| Place {
        id: FrameId { frame: *frame, ..at },
        function: found.short_name(),
        source: found.source.clone(),
        module: module_offset(symbols, found),
    });
    let mut parts = vec![finding.cause.name().to_owned()];
    parts.extend_from_slice(&finding.signature);
    if finding.signature.is_empty() && finding.cause != Cause::None {
        parts.extend(
            frames.iter().take(SIGNATURE_FRAMES).map(|(_, frame)| signature_name(symbols, frame)),
        );
    }
    Diagnosis { finding, place, signature: parts.join(" | ") }
}

/// The frames of the program's own code from `first` outwards. Without debug info, those that are
/// not the language's or the system's; failing that, all.
fn telling_frames(symbols: &Symbols, stack: &Stack, first: usize) -> Vec<(usize, Frame)> {
    let mut frames = Vec::new();
    for number in (first..).take(MAX_FRAMES) {
        let Some(frame) = symbols.frame(stack, number) else { break };
        let is_main = frame.function.as_deref() == Some("main");
        frames.extend((frame.kind != FrameKind::Signal).then_some((number, frame)));
        if is_main {
            break;
        }
    }
    let is_runtime = |frame: &Frame| {
        let module = frame.module.map(|module| symbols.modules()[module].name().to_lowercase());
        let function = frame.function.as_deref().unwrap_or_default().trim_start_matches('<');
        module.is_none_or(|name| RUNTIMES.iter().any(|runtime| name.starts_with(runtime)))
            || ["std::", "core::", "alloc::", "__"]
                .iter()
                .any(|prefix| function.starts_with(prefix))
    };
    if frames.iter().any(|(_, frame)| symbols.is_own_code(frame)) {
        frames.retain(|(_, frame)| symbols.is_own_code(frame));
    } else if frames.iter().any(|(_, frame)| !is_runtime(frame)) {
        frames.retain(|(_, frame)| !is_runtime(frame));
    }
    frames
}

/// A frame's part of a signature. Code without a name is known only by its offset in one build.
pub(crate) fn signature_name(symbols: &Symbols, frame: &Frame) -> String {
    match (&frame.function, module_offset(symbols, frame)) {
        (Some(function), _) => without_numbers(&plain(function)),
        (None, Some((module, offset))) => format!("{module}+{offset:#x}"),
        (None, None) => "??".into(),
    }
}

fn module_offset(symbols: &Symbols, frame: &Frame) -> Option<(String, u64)> {
    let module = &symbols.modules()[frame.module?];
    Some((module.name(), frame.pc.wrapping_sub(module.base)))
}

/// Drops the numbers in `{impl#3}`, `{closure#0}` and `$_2`, which change when other code is added.
fn without_numbers(name: &str) -> String {
    let mut kept = String::new();
    for c in name.chars() {
        if !(c.is_ascii_digit()
            && (kept.ends_with('#') || kept.ends_with("$_") || kept.ends_with('$')))
        {
            kept.push(c);
        }
    }
    kept.replace("#}", "}")
}

#[cfg(test)]
mod tests {
    #[test]
    fn closures_lose_their_numbers_and_other_names_keep_theirs() {
        assert_eq!(
            super::without_numbers("game::{impl#12}::vec3::{closure#0}"),
            "game::{impl}::vec3::{closure}"
        );
    }
}
