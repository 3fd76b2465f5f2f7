//! [`Finding`]: what a rule returns when it recognises its cause.

use rookscope_values::Message;
use serde::Serialize;

/// Why a program died or hangs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&'static str")]
pub enum Cause {
    NullDereference,
    WildPointer,
    WriteToReadOnly,
    UseAfterFree,
    BadCall,
    StackOverflow,
    DivisionByZero,
    IllegalInstruction,
    BusError,
    Assertion,
    Panic,
    UncaughtException,
    OutOfMemory,
    HeapCorruption,
    PureVirtualCall,
    StackSmashed,
    Deadlock,
    /// A plain call of `abort`.
    Abort,
    /// A signal that no other cause covers.
    Signal,
    /// Nothing is seen to be wrong.
    None,
    Unknown,
}

impl Cause {
    /// The name in JSON and in signatures.
    pub fn name(self) -> &'static str {
        match self {
            Cause::NullDereference => "null_dereference",
            Cause::WildPointer => "wild_pointer",
            Cause::WriteToReadOnly => "write_to_read_only",
            Cause::UseAfterFree => "use_after_free",
            Cause::BadCall => "bad_call",
            Cause::StackOverflow => "stack_overflow",
            Cause::DivisionByZero => "division_by_zero",
            Cause::IllegalInstruction => "illegal_instruction",
            Cause::BusError => "bus_error",
            Cause::Assertion => "assertion",
            Cause::Panic => "panic",
            Cause::UncaughtException => "uncaught_exception",
            Cause::OutOfMemory => "out_of_memory",
            Cause::HeapCorruption => "heap_corruption",
            Cause::PureVirtualCall => "pure_virtual_call",
            Cause::StackSmashed => "stack_smashed",
            Cause::Deadlock => "deadlock",
            Cause::Abort => "abort",
            Cause::Signal => "signal",
            Cause::None => "none",
            Cause::Unknown => "unknown",
        }
    }
}

impl From<Cause> for &'static str {
    fn from(cause: Cause) -> Self {
        cause.name()
    }
}

/// How far a cause can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Confidence {
    /// The target records it.
    Certain,
    /// It fits what the target records, and so might another cause.
    Likely,
}

/// One frame of one thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameId {
    /// A position in the target's list of threads.
    pub thread: usize,
    /// Counted from the innermost, which is 0.
    pub frame: usize,
}

/// A cause, and what shows it.
#[derive(Clone, Debug)]
pub struct Finding {
    pub cause: Cause,
    pub confidence: Confidence,
    /// One sentence that starts with the cause: `Null pointer: player is null.`
    pub summary: Message,
    /// The program's own last words, such as the text of an exception.
    pub message: Option<String>,
    /// The source expression whose value was at fault.
    pub expression: Option<Message>,
    /// Where it happened. The first frame of the program's own code from here outwards is shown.
    pub at: Option<FrameId>,
    /// Whole sentences, which are shown one to a line.
    pub evidence: Vec<Message>,
    /// What follows the cause in the signature. If it is empty, the functions from `at` outwards do.
    /// It must be the same in every run, so it holds no address and no thread number.
    pub signature: Vec<String>,
}

impl Finding {
    /// A finding with no place and no evidence yet.
    pub fn new(cause: Cause, confidence: Confidence, summary: impl Into<Message>) -> Finding {
        Finding {
            cause,
            confidence,
            summary: summary.into(),
            message: None,
            expression: None,
            at: None,
            evidence: Vec::new(),
            signature: Vec::new(),
        }
    }
}
