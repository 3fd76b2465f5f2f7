//! Why a value cannot be shown.

use std::fmt;
use std::sync::Arc;

use rookscope_memory::{Cause, Fault};

use crate::base::Message;
use crate::message;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// Why a value cannot be shown. It takes one word, so that a `Result` with it stays in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(Arc<Details>);

#[derive(Debug, PartialEq, Eq)]
struct Details {
    kind: FailureKind,
    cause: Message,
    harmless: Option<Harmless>,
}

/// The reasons why a healthy value may not be shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Harmless {
    Cycle,
    UnknownLength,
}

/// What sort of failure it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The memory contradicts its layout.
    Corrupt,
    /// A read failed. The fault tells a wild address from memory that the dump lacks.
    Unreadable(Fault),
    /// An expression has no value, the debug info lacks something, or a limit was reached. This is
    /// no proof of damage.
    Error,
    /// The compiler did not keep the variable.
    OptimizedOut,
}

impl Failure {
    #[cold]
    fn new(kind: FailureKind, cause: Message) -> Self {
        Self(Arc::new(Details { kind, cause, harmless: None }))
    }

    /// A failure of the kind [`FailureKind::Corrupt`]. Build its text with [`message!`].
    pub fn corrupt(message: impl Into<Message>) -> Self {
        Self::new(FailureKind::Corrupt, message.into())
    }

    /// A failure of the kind [`FailureKind::Error`].
    pub fn error(message: impl Into<Message>) -> Self {
        Self::new(FailureKind::Error, message.into())
    }

    pub(crate) fn optimized_out() -> Self {
        Self::new(FailureKind::OptimizedOut, "optimized out".into())
    }

    /// Stands for an object that is met again inside itself.
    pub(crate) fn cycle() -> Self {
        let cause = "this object is shown inside itself".into();
        Self(Arc::new(Details { kind: FailureKind::Error, cause, harmless: Some(Harmless::Cycle) }))
    }

    /// Stands for the elements of an array that is declared without a length.
    pub(crate) fn unknown_length() -> Self {
        let cause = "its length is not known; add 'as [n]'".into();
        let harmless = Some(Harmless::UnknownLength);
        Self(Arc::new(Details { kind: FailureKind::Error, cause, harmless }))
    }

    /// Whether a healthy value may well have this in one of its parts, so that it is no finding.
    pub fn is_harmless(&self) -> bool {
        self.0.harmless.is_some()
    }

    /// Whether it only says that objects refer to each other, which healthy ones may do.
    pub fn is_cycle(&self) -> bool {
        self.0.harmless == Some(Harmless::Cycle)
    }

    pub fn kind(&self) -> FailureKind {
        self.0.kind
    }

    /// Why it failed, without `corrupt:` or `error:`. `Message::from` gives the text with them.
    pub fn cause(&self) -> Message {
        match self.kind() {
            // Scans meet many faults and show few, so their text is made on demand.
            FailureKind::Unreadable(fault) => fault.into(),
            _ => self.0.cause.clone(),
        }
    }

    /// Whether the program itself had no memory there, so that the dump is not to blame.
    pub(crate) fn is_unmapped(&self) -> bool {
        matches!(self.kind(), FailureKind::Unreadable(Fault { cause: Cause::Unmapped, .. }))
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::new(FailureKind::Unreadable(fault), Message::default())
    }
}

impl From<&Failure> for Message {
    fn from(failure: &Failure) -> Self {
        let prefix = match failure.kind() {
            _ if failure.is_cycle() => "cycle: ",
            _ if failure.is_harmless() => "",
            FailureKind::Corrupt => "corrupt: ",
            FailureKind::Error => "error: ",
            FailureKind::Unreadable(_) | FailureKind::OptimizedOut => "",
        };
        message!("{}{}", prefix, failure.cause())
    }
}

impl From<Failure> for Message {
    fn from(failure: Failure) -> Self {
        Message::from(&failure)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Message::from(self).as_str())
    }
}

impl std::error::Error for Failure {}
