//! Why a value cannot be shown.

use std::fmt;
use std::sync::Arc;

use rookscope_memory::{Cause, Fault};

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// Why a value cannot be shown. It is one word, so that results stay in registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure(Arc<(FailureKind, String)>);

/// What sort of failure it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The memory contradicts its layout.
    Corrupt,
    Unreadable(Fault),
    /// An expression has no value, or a limit was reached.
    Error,
    OptimizedOut,
}

impl Failure {
    #[cold]
    fn new(kind: FailureKind, message: String) -> Self {
        Self(Arc::new((kind, message)))
    }

    pub fn corrupt(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Corrupt, message.into())
    }

    pub fn error(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Error, message.into())
    }

    pub(crate) fn optimized_out() -> Self {
        Self::new(FailureKind::OptimizedOut, "optimized out".into())
    }

    pub fn kind(&self) -> FailureKind {
        self.0.0
    }

    /// Without `corrupt:` or `error:`.
    pub fn message(&self) -> String {
        match self.kind() {
            FailureKind::Unreadable(fault) => fault.to_string(),
            _ => self.0.1.clone(),
        }
    }

    /// Whether the program itself had no memory there, so that the dump is not to blame.
    pub(crate) fn is_unmapped(&self) -> bool {
        matches!(self.kind(), FailureKind::Unreadable(Fault { cause: Cause::Unmapped, .. }))
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        Self::new(FailureKind::Unreadable(fault), String::new())
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match self.kind() {
            FailureKind::Corrupt => "corrupt: ",
            FailureKind::Error => "error: ",
            FailureKind::Unreadable(_) | FailureKind::OptimizedOut => "",
        };
        write!(f, "{prefix}{}", self.message())
    }
}

impl std::error::Error for Failure {}
