//! How a command ends, which decides its exit status.

use crate::output;
use std::fmt::Display;
use std::io;

pub(crate) type Result<T = Status> = std::result::Result<T, Error>;

/// The end of a command that could run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    /// Exit status 0.
    Fine,
    /// Exit status 1: a leak, corruption, an unreadable part, a stale file, a lint error, or an
    /// answer that is too incomplete to pass a check.
    Found,
}

impl Status {
    pub(crate) fn found_if(found: bool) -> Status {
        if found { Status::Found } else { Status::Fine }
    }
}

/// Why a command could not run: exit status 2.
#[derive(Debug)]
pub(crate) enum Error {
    /// What went wrong and what to do.
    Message(String),
    /// Mistakes in a layout or an expression. The text has its own `error:` labels and quotes the source.
    Diagnostics(String),
    /// Nobody reads the output any more. This is not reported.
    PipeClosed,
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Error {
        Error::Message(message.to_string())
    }

    pub(crate) fn report(&self) {
        match self {
            Error::Message(message) => output::error(message),
            Error::Diagnostics(text) => output::labelled(text),
            Error::PipeClosed => {}
        }
    }
}

/// Only for writes to standard output. An error about a file must name that file.
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Error::PipeClosed,
            _ => Error::new(format_args!("cannot write the output: {error}")),
        }
    }
}

impl From<rookscope_session::Error> for Error {
    fn from(error: rookscope_session::Error) -> Error {
        use rookscope_session::Error::{Expression, Layouts, Output};
        match error {
            Layouts(mistakes) | Expression(mistakes) => Error::Diagnostics(mistakes.to_string()),
            Output(error) => error.into(),
            other => Error::new(other),
        }
    }
}
