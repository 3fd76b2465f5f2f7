//! Threads and the crash, in the form that their JSON has.

use crate::{Error, Result};
use rookscope_memory::{Crash, Thread};
use rookscope_symbols::{Frame, FrameKind, Stack, Symbols};
use rookscope_values::Inspector;
use serde::Serialize;
use std::ops::Range;

#[derive(Serialize)]
pub struct ThreadJson {
    number: usize,
    id: u64,
    name: Option<String>,
    crashed: bool,
    frames: Vec<FrameJson>,
    cut_short: Option<String>,
}

#[derive(Serialize)]
struct FrameJson {
    number: usize,
    address: String,
    kind: &'static str,
    function: Option<String>,
    file: Option<String>,
    line: Option<u64>,
    module: Option<String>,
    guessed: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    locals: Option<Vec<LocalJson>>,
}

#[derive(Serialize)]
pub struct LocalJson {
    pub name: String,
    r#type: String,
    parameter: bool,
    pub value: String,
}

#[derive(Serialize)]
pub struct CrashJson {
    name: String,
    detail: Option<String>,
    address: Option<String>,
}

impl From<&Crash> for CrashJson {
    fn from(crash: &Crash) -> Self {
        CrashJson {
            name: crash.name.clone(),
            detail: crash.detail.clone(),
            address: crash.address.map(|address| format!("{address:#x}")),
        }
    }
}

impl ThreadJson {
    pub fn new(
        symbols: &Symbols,
        number: usize,
        stack: &Stack,
        frames: Range<usize>,
        with_locals: Option<&Inspector>,
    ) -> ThreadJson {
        let frame = |number| {
            let Frame { pc, kind, function, source, module, is_guessed } =
                symbols.frame(stack, number)?;
            let (file, line) = source.map(|source| (source.file, source.line)).unzip();
            Some(FrameJson {
                number,
                address: format!("{pc:#x}"),
                kind: match kind {
                    FrameKind::Call => "call",
                    FrameKind::Inlined => "inlined",
                    FrameKind::TailCall => "tail call",
                    FrameKind::Signal => "signal",
                },
                function,
                file,
                line,
                module: module.map(|module| symbols.modules()[module].name()),
                guessed: is_guessed,
                locals: with_locals.map(|inspector| locals(inspector, stack, number)),
            })
        };
        let thread = stack.thread();
        ThreadJson {
            number,
            id: thread.id,
            name: thread.name.clone(),
            crashed: has_crashed(symbols, thread),
            frames: frames.filter_map(frame).collect(),
            cut_short: stack.cut_short().map(Into::into),
        }
    }
}

pub fn locals(inspector: &Inspector, stack: &Stack, frame: usize) -> Vec<LocalJson> {
    let symbols = inspector.symbols();
    let locals = symbols.locals(stack, frame).into_iter().map(|local| LocalJson {
        r#type: symbols.type_name(local.variable.ty).into(),
        parameter: local.is_parameter,
        value: inspector.line(&inspector.variable(&local.variable)),
        name: local.variable.name,
    });
    locals.collect()
}

pub fn has_crashed(symbols: &Symbols, thread: &Thread) -> bool {
    symbols.target().crash().is_some_and(|crash| crash.thread == thread.id)
}

/// The position of the thread with this number or ID.
pub fn find_thread(threads: &[Thread], number: u64) -> Result<usize> {
    if (1..=threads.len() as u64).contains(&number) {
        return Ok(number as usize - 1);
    }
    threads.iter().position(|thread| thread.id == number).ok_or_else(|| match threads.len() {
        0 => Error::new("this target has no threads. Leave out --thread"),
        count => Error::new(format_args!(
            "there is no thread {number}. Give a number from 1 to {count}, or a thread's ID: \
             `rookscope threads` lists them"
        )),
    })
}
