//! How a command ends, and so its exit status.

use crate::output;
use std::fmt::Display;
use std::io;

pub(crate) type Result<T = Status> = std::result::Result<T, Error>;

/// The end of a command that could run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Status {
    /// Exit status 0.
    Fine,
    /// Exit status 1: a leak, corruption, an unreadable part, a stale file, a lint error.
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
    /// Diagnostics, which carry their own `error:` and show their lines.
    Rendered(String),
    /// Nobody reads the output any more. Not reported.
    PipeClosed,
}

impl Error {
    pub(crate) fn new(message: impl Display) -> Error {
        Error::Message(message.to_string())
    }

    pub(crate) fn report(&self) {
        match self {
            Error::Message(message) => output::error(message),
            Error::Rendered(text) => output::rendered(text),
            Error::PipeClosed => {}
        }
    }
}

/// For writes to standard output. An error about a file should name it: see [`crate::files`].
impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::BrokenPipe => Error::PipeClosed,
            _ => Error::new(format_args!("cannot write the output: {error}")),
        }
    }
}

impl From<rookscope_memory::OpenError> for Error {
    fn from(error: rookscope_memory::OpenError) -> Error {
        Error::new(error)
    }
}

impl From<rookscope_schema::Diagnostics> for Error {
    fn from(diagnostics: rookscope_schema::Diagnostics) -> Error {
        Error::Rendered(diagnostics.to_string())
    }
}

impl From<rookscope_front::Error> for Error {
    fn from(error: rookscope_front::Error) -> Error {
        Error::Message(error.0)
    }
}
