//! Why a question could not be answered.

use rookscope_heap::Cancelled;
use rookscope_memory::{Kind, OpenError};
use rookscope_schema::Diagnostics;
use rookscope_values::Failure;
use std::path::PathBuf;
use std::{fmt, io};

pub type Result<T> = std::result::Result<T, Error>;

/// Why a question could not be answered.
///
/// `Display` says what went wrong and what to do. It names options and commands as the command line
/// spells them, and the Python module translates those names.
#[derive(Debug)]
pub enum Error {
    /// The target could not be opened.
    Open(OpenError),
    /// A layout file or folder could not be read.
    LayoutFile(String),
    /// The layouts have mistakes.
    Layouts(Diagnostics),
    /// No built-in library has this name.
    UnknownLibrary(String),
    /// An expression is malformed, or names something that the target does not have.
    Expression(Diagnostics),
    /// An address was wanted, but the expression gives a value that is not in memory.
    NoAddress {
        expression: String,
        failure: Option<Failure>,
    },
    /// What was to be found makes no sense for this target.
    Search(String),
    NoThreads(Kind),
    NoSuchThread {
        number: u64,
        count: usize,
    },
    NoSuchFrame {
        frame: usize,
        thread: usize,
        count: usize,
    },
    /// A live process was wanted, and this names something else.
    NotAProcess(String),
    /// This program has no debug info to check layouts against.
    NoDebugInfo(PathBuf),
    /// The live process ended while it was being read.
    Exited,
    /// This file shrank while it was being read.
    Shrank(PathBuf),
    Cancelled,
    /// The writer that the caller supplied failed.
    Output(io::Error),
    /// This file could not be written.
    Write {
        path: PathBuf,
        source: io::Error,
    },
    /// The file to be written is this one, from which the session was made.
    WouldOverwrite(PathBuf),
}

impl Error {
    /// The message without source lines, for a front end that has only one line to show it in.
    pub fn one_line(&self) -> String {
        let (Error::Layouts(mistakes) | Error::Expression(mistakes)) = self else {
            return self.to_string();
        };
        let first = mistakes.iter().take(1);
        let parts = first.flat_map(|first| [Some(first.message.as_str()), first.help.as_deref()]);
        parts.flatten().collect::<Vec<_>>().join("; ")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Open(error) => error.fmt(f),
            Error::LayoutFile(message) | Error::Search(message) => f.write_str(message),
            Error::UnknownLibrary(name) => {
                let known = crate::generate::library_names().collect::<Vec<_>>().join(", ");
                write!(f, "there is no built-in library '{name}'. There are: {known}")
            }
            Error::Layouts(mistakes) | Error::Expression(mistakes) => mistakes.fmt(f),
            Error::NoAddress { expression, failure: Some(failure) } => {
                write!(f, "'{expression}' is <{failure}>")
            }
            Error::NoAddress { expression, failure: None } => {
                write!(
                    f,
                    "'{expression}' is not in memory. Give an address, or a value that has one"
                )
            }
            Error::NoThreads(kind) => {
                write!(f, "this {kind} has no threads. Name a core, a minidump or pid:N")
            }
            Error::NoSuchThread { count: 0, .. } => {
                f.write_str("this target has no threads. Leave out --thread")
            }
            Error::NoSuchThread { number, count } => write!(
                f,
                "there is no thread {number}. Give a number from 1 to {count}, or a thread's ID: \
                 `rookscope threads` lists them"
            ),
            Error::NoSuchFrame { frame, thread, count } => {
                write!(f, "there is no frame {frame}: thread {thread} has {count}, numbered from 0")
            }
            Error::NotAProcess(given) => {
                write!(f, "`{given}` is not a live process. Name one as pid:1234")
            }
            Error::NoDebugInfo(path) => write!(
                f,
                "{} has no debug info to check against. Build it with -g, or give --symbols",
                path.display()
            ),
            Error::Exited => f.write_str(
                "the process has exited while it was being read, so the results may be wrong",
            ),
            Error::Shrank(path) => write!(
                f,
                "{} shrank while it was being read, so the results may be wrong. Run again",
                path.display()
            ),
            Error::Cancelled => Cancelled.fmt(f),
            Error::Output(error) => error.fmt(f),
            Error::Write { path, source } => write!(f, "cannot write {}: {source}", path.display()),
            Error::WouldOverwrite(path) => write!(
                f,
                "this would overwrite {}, which is an input. Choose another name",
                path.display()
            ),
        }
    }
}

impl std::error::Error for Error {}

impl From<OpenError> for Error {
    fn from(error: OpenError) -> Error {
        Error::Open(error)
    }
}

impl From<Cancelled> for Error {
    fn from(_: Cancelled) -> Error {
        Error::Cancelled
    }
}
