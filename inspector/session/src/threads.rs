//! Threads, their frames and the crash, as every front end lists them.

use crate::waits::ThreadWait;
use crate::{Error, Result, Session};
use rookscope_memory::Crash;
use rookscope_symbols::{Frame, FrameKind};
use serde::{Serialize, Serializer};
use std::ops::Range;

/// Which frames of a stack to list.
#[derive(Clone, Copy, Debug)]
pub enum Frames {
    All,
    /// Only the frame with this number.
    One(usize),
    /// Of a deeper stack, only this many of the innermost and of the outermost frames.
    Ends {
        inner: usize,
        outer: usize,
    },
}

/// A thread and its frames. It serializes as an entry of `threads --json`.
#[derive(Serialize)]
pub struct ThreadStack {
    /// Counted from 1.
    pub number: usize,
    pub id: u64,
    pub name: Option<String>,
    pub crashed: bool,
    /// Innermost first.
    pub frames: Vec<StackFrame>,
    /// Why the stack could not be unwound to the thread's first function.
    pub cut_short: Option<String>,
    /// What the thread waits for. Only [`Session::stack_with_wait`] looks for that.
    pub wait: Option<ThreadWait>,
    /// The numbers of the frames that [`Frames::Ends`] left out.
    #[serde(skip)]
    pub left_out: Range<usize>,
    /// How many frames the whole stack has.
    #[serde(skip)]
    pub depth: usize,
}

/// A frame. It serializes as in `threads --json`.
#[derive(Clone)]
pub struct StackFrame {
    pub number: usize,
    pub frame: Frame,
    /// The name of the program or library that holds the code, and the offset into it.
    module: Option<(String, u64)>,
    /// `None` if they were not asked for.
    pub locals: Option<Vec<Local>>,
}

/// A parameter or local variable, with its value on one line.
#[derive(Clone, Serialize)]
pub struct Local {
    pub name: String,
    #[serde(rename = "type")]
    pub type_name: String,
    pub parameter: bool,
    pub value: String,
}

/// The signal or exception that ended the program, as `threads --json` has it.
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

impl Session {
    /// The positions of the threads to list for a user's choice of thread and frame. That is all of
    /// them, unless one is chosen.
    pub fn chosen_threads(
        &self,
        thread: Option<u64>,
        frame: Option<usize>,
    ) -> Result<Range<usize>> {
        let first = self.scope(thread, frame)?.thread;
        // A frame's number has a meaning only within one thread.
        let is_one = thread.is_some() || frame.is_some();
        Ok(if is_one { first..first + 1 } else { 0..self.facts().threads.len() })
    }

    /// The stack of the thread at this position in the target's list.
    pub fn stack(&self, thread: usize, frames: Frames, with_locals: bool) -> Result<ThreadStack> {
        let stack = self.unwound(thread).ok_or(Error::NoThreads(self.facts().kind))?;
        let count = stack.len();
        let (listed, left_out) = match frames {
            Frames::One(frame) if frame >= count => {
                return self.checked(Err(Error::NoSuchFrame { frame, thread: thread + 1, count }));
            }
            Frames::One(frame) => (frame..frame + 1, 0..0),
            Frames::Ends { inner, outer } if count > inner + outer => {
                (0..count, inner..count - outer)
            }
            Frames::All | Frames::Ends { .. } => (0..count, 0..0),
        };
        let frames = listed.filter(|number| !left_out.contains(number)).filter_map(|number| {
            let locals = with_locals.then(|| self.locals(&self.symbols().locals(stack, number)));
            Some(StackFrame { locals, ..self.frame(thread, number)? })
        });
        self.checked(Ok(ThreadStack {
            number: thread + 1,
            id: stack.thread().id,
            name: stack.thread().name.clone(),
            crashed: self.crash_in(thread).is_some(),
            frames: frames.collect(),
            cut_short: stack.cut_short().map(Into::into),
            wait: None,
            left_out,
            depth: count,
        }))
    }

    /// One frame, without its locals.
    pub fn frame(&self, thread: usize, number: usize) -> Option<StackFrame> {
        Some(self.listed(number, self.symbols().frame(self.unwound(thread)?, number)?))
    }

    pub(crate) fn listed(&self, number: usize, frame: Frame) -> StackFrame {
        let module = frame.module.map(|module| &self.symbols().modules()[module]);
        let module = module.map(|module| (module.name(), frame.pc.wrapping_sub(module.base)));
        StackFrame { number, frame, module, locals: None }
    }

    /// The innermost frame in code that the program's authors wrote, or else the innermost of all.
    pub fn own_frame(&self, thread: usize) -> Option<StackFrame> {
        self.frame(thread, self.symbols().own_frame(self.unwound(thread)?)?.0)
    }

    /// The crash, if it happened in the thread at this position.
    pub fn crash_in(&self, thread: usize) -> Option<&Crash> {
        let id = self.facts().threads.get(thread)?.id;
        self.target().crash().filter(|crash| crash.thread == id)
    }

    pub(crate) fn locals(&self, locals: &[rookscope_symbols::Local]) -> Vec<Local> {
        let (inspector, symbols) = (self.inspector(), self.symbols());
        let locals = locals.iter().map(|local| Local {
            type_name: symbols.type_name(local.variable.ty).into(),
            parameter: local.is_parameter,
            value: inspector.named_line(&local.variable.name, &inspector.variable(&local.variable)),
            name: local.variable.name.clone(),
        });
        locals.collect()
    }
}

impl ThreadStack {
    /// `Thread 2 "audio" (ID 4711)`
    pub fn title(&self) -> String {
        let name = self.name.as_ref().map(|name| format!(" \"{name}\"")).unwrap_or_default();
        format!("Thread {}{name} (ID {})", self.number, self.id)
    }
}

impl StackFrame {
    /// The function's name, shortened for people.
    pub fn function(&self) -> String {
        match self.frame.kind {
            FrameKind::Signal => "<signal handler called>".into(),
            _ => self.frame.short_name().unwrap_or_else(|| "??".into()),
        }
    }

    /// The function and its place in full: `tick (inlined) at /src/main.cpp:12`.
    pub fn describe(&self) -> String {
        let kind = match self.frame.kind {
            FrameKind::Signal => return self.function(),
            FrameKind::Call => "",
            FrameKind::Inlined => " (inlined)",
            FrameKind::TailCall => " (tail call)",
        };
        let place = match (&self.frame.source, &self.module) {
            (Some(source), _) => format!(" at {source}"),
            (None, Some((module, offset))) => format!(" in {module}+{offset:#x}"),
            (None, None) => String::new(),
        };
        format!("{}{kind}{}{place}", self.function(), self.guessed_mark())
    }

    /// The place for a narrow screen: `main.cpp:12`, or without a line the library's name.
    pub fn short_place(&self) -> String {
        if self.frame.kind == FrameKind::Signal {
            return String::new();
        }
        let line = self.frame.source.as_ref().map(|source| {
            format!(
                "{}:{}",
                source.file.rsplit(['/', '\\']).next().unwrap_or_default(),
                source.line
            )
        });
        let module = self.module.as_ref().map(|(name, _)| name.clone());
        line.or(module).unwrap_or_default() + self.guessed_mark()
    }

    /// Whether it is at an instruction. A suspended future is only at a line.
    pub fn has_address(&self) -> bool {
        self.frame.pc != 0 || self.frame.function.is_none()
    }

    fn guessed_mark(&self) -> &'static str {
        if self.frame.is_guessed { " (guessed)" } else { "" }
    }
}

impl Serialize for StackFrame {
    fn serialize<S: Serializer>(&self, serializer: S) -> std::result::Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Json<'a> {
            number: usize,
            address: Option<String>,
            kind: &'static str,
            function: Option<&'a str>,
            file: Option<&'a str>,
            line: Option<u64>,
            module: Option<&'a str>,
            guessed: bool,
            #[serde(skip_serializing_if = "Option::is_none")]
            locals: Option<&'a [Local]>,
        }
        let frame = &self.frame;
        let json = Json {
            number: self.number,
            address: self.has_address().then(|| format!("{:#x}", frame.pc)),
            kind: match frame.kind {
                FrameKind::Call => "call",
                FrameKind::Inlined => "inlined",
                FrameKind::TailCall => "tail call",
                FrameKind::Signal => "signal",
            },
            function: frame.function.as_deref(),
            file: frame.source.as_ref().map(|source| source.file.as_str()),
            line: frame.source.as_ref().map(|source| source.line),
            module: self.module.as_ref().map(|(name, _)| name.as_str()),
            guessed: frame.is_guessed,
            locals: self.locals.as_deref(),
        };
        json.serialize(serializer)
    }
}
