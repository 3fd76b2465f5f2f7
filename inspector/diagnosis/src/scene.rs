//! [`Scene`]: what every rule is shown.

use std::cell::OnceCell;
use std::ops::Range;

use rookscope_memory::{Registers, Target};
use rookscope_symbols::{Frame, FrameKind, Stack, Symbols};
use rookscope_values::{Inspector, Message};

use crate::code::Site;
use crate::event::{Event, Kind};
use crate::functions::canonical;
use crate::last_words::{self, Exception};
use crate::naming::Namer;
use crate::{Cause, Confidence, Finding, FrameId, Subject};

/// How many frames from the event outwards are searched for the runtime's functions.
const MAX_FRAMES: usize = 100;
/// How many of them have their code read, to see what they called.
const MAX_CALLS: usize = 20;

/// The event that stopped the program, and the stack on which it happened.
pub(crate) struct Scene<'a> {
    pub(crate) subject: &'a dyn Subject,
    pub(crate) inspector: &'a Inspector,
    pub(crate) symbols: &'a Symbols,
    pub(crate) target: &'a dyn Target,
    pub(crate) stack: &'a Stack,
    pub(crate) event: Event,
    /// From the event's frame outwards.
    pub(crate) frames: Vec<SceneFrame>,
    exception: OnceCell<Option<Exception>>,
}

pub(crate) struct SceneFrame {
    pub(crate) number: usize,
    pub(crate) frame: Frame,
    /// The function's [`canonical`] name, or nothing.
    pub(crate) name: String,
    pub(crate) is_own: bool,
}

impl<'a> Scene<'a> {
    pub(crate) fn new(subject: &'a dyn Subject, event: Event) -> Option<Scene<'a>> {
        let (inspector, stack) = (subject.inspector(), subject.stack(event.at.thread)?);
        let (symbols, target) = (inspector.symbols(), &**inspector.target());
        let frames = (event.at.frame..).take(MAX_FRAMES).map_while(|number| {
            let frame = symbols.frame(stack, number)?;
            let name = frame.function.as_deref().map(canonical).unwrap_or_default();
            Some(SceneFrame { number, name, is_own: symbols.is_own_code(&frame), frame })
        });
        let frames = frames.collect();
        Some(Scene {
            subject,
            inspector,
            symbols,
            target,
            stack,
            event,
            frames,
            exception: OnceCell::new(),
        })
    }

    /// A finding that is placed at the event.
    pub(crate) fn finding(
        &self,
        cause: Cause,
        confidence: Confidence,
        summary: impl Into<Message>,
    ) -> Finding {
        Finding { at: Some(self.event.at), ..Finding::new(cause, confidence, summary) }
    }

    /// The frame with this number, in the event's thread.
    pub(crate) fn at(&self, frame: usize) -> Option<FrameId> {
        Some(FrameId { frame, ..self.event.at })
    }

    /// The registers at the event.
    pub(crate) fn registers(&self) -> Option<&'a Registers> {
        self.symbols.registers(self.stack, self.event.at.frame)
    }

    /// Whether the program chose to stop. The functions on the stack then say why.
    pub(crate) fn gave_up(&self) -> bool {
        // musl's and Windows's `abort` may end in a fault that they cause on purpose.
        matches!(self.event.kind, Kind::Abort | Kind::Illegal | Kind::FastFail(_) | Kind::Thrown)
            || self.runtime_frames().any(|frame| frame.name == "abort")
    }

    /// The frames before the first of the program's own code.
    pub(crate) fn runtime_frames(&self) -> impl Iterator<Item = &SceneFrame> {
        self.frames.iter().take_while(|frame| !frame.is_own)
    }

    /// The innermost frame of one of these functions, by their [`canonical`] names.
    pub(crate) fn frame_in(&self, functions: &[&str]) -> Option<&SceneFrame> {
        self.frames.iter().find(|frame| functions.contains(&frame.name.as_str()))
    }

    /// The innermost frame of the program's own code, from `first` outwards.
    pub(crate) fn own_frame(&self, first: usize) -> Option<&SceneFrame> {
        self.frames.iter().find(|frame| frame.number >= first && frame.is_own)
    }

    /// The frame that called the one with this number, or the function into which that is inlined.
    pub(crate) fn caller(&self, frame: usize) -> Option<&SceneFrame> {
        let mut outwards = self
            .frames
            .iter()
            .skip_while(|it| it.number < frame || it.frame.kind == FrameKind::Inlined);
        outwards.nth(1)
    }

    /// The instruction at which a frame stands.
    pub(crate) fn site(&self, frame: usize) -> Option<Site<'a>> {
        Site::of(self.symbols, self.stack, frame)
    }

    /// The calls that the innermost frames are making, outermost first, each with the function that
    /// it went to. That function's own frame cannot tell: it may have no name, or have been left by a jump.
    pub(crate) fn calls(&self) -> Vec<(&SceneFrame, Site<'a>, String)> {
        let hosts = self.frames.iter().filter(|it| it.frame.kind == FrameKind::Call);
        let calls = hosts.take(MAX_CALLS).filter_map(|frame| {
            let site = self.site(frame.number)?;
            let callee = self.symbols.symbol_at(site.callee()?)?.name;
            Some((frame, site, callee))
        });
        let mut calls: Vec<_> = calls.collect();
        calls.reverse();
        calls
    }

    /// Those of [`Self::calls`] that went to one of these functions.
    pub(crate) fn calls_of(&self, functions: &[&str]) -> Vec<Site<'a>> {
        let wanted =
            self.calls().into_iter().filter(|it| functions.contains(&canonical(&it.2).as_str()));
        wanted.map(|(_, site, _)| site).collect()
    }

    /// The innermost of the frames that share their code and registers with this one.
    pub(crate) fn innermost_with(&self, frame: usize) -> usize {
        let registers = |frame| self.symbols.registers(self.stack, frame);
        (self.event.at.frame..frame)
            .find(|&inner| registers(inner) == registers(frame))
            .unwrap_or(frame)
    }

    /// Names values by the variables of the frames from `first_frame` outwards.
    pub(crate) fn namer(&self, first_frame: usize) -> Namer<'a> {
        Namer { inspector: self.inspector, stack: self.stack, first_frame }
    }

    /// The part of the stack that a frame uses.
    pub(crate) fn extent(&self, frame: usize) -> Option<Range<u64>> {
        let start = self.symbols.registers(self.stack, frame)?.sp;
        Some(start..self.symbols.registers(self.stack, self.caller(frame)?.number)?.sp)
    }

    /// The pointer-sized words in `range`, as far as they can be read.
    pub(crate) fn words(&self, range: Range<u64>) -> impl Iterator<Item = u64> + use<'a> {
        let target = self.target;
        range
            .step_by(self.word() as usize)
            .map_while(move |address| target.read_pointer(address).ok())
    }

    /// The size of a pointer.
    pub(crate) fn word(&self) -> u64 {
        self.target.arch().pointer_size.into()
    }

    /// The C++ exception that the event's thread was throwing or handling.
    pub(crate) fn exception(&self) -> Option<&Exception> {
        self.exception.get_or_init(|| last_words::exception(self)).as_ref()
    }
}

impl SceneFrame {
    /// The function's name, for a sentence.
    pub(crate) fn function(&self) -> Message {
        Message::own(self.frame.short_name().unwrap_or_else(|| "a function without a name".into()))
    }
}
