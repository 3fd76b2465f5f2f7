//! Why a target could not be opened.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a target could not be opened. Each message says what to do.
#[derive(Debug)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum OpenError {
    /// The file could not be read.
    Io { path: PathBuf, source: io::Error },
    /// The file is of no kind that can be inspected, or too damaged.
    Format { path: PathBuf, problem: String },
    /// The executable is not the one that ran.
    WrongBuild { path: PathBuf, difference: String },
    /// The process could not be attached to.
    Process(String),
}

impl OpenError {
    pub(crate) fn io(path: &Path, source: io::Error) -> OpenError {
        OpenError::Io { path: path.to_owned(), source }
    }

    pub(crate) fn format(path: &Path, problem: impl Into<String>) -> OpenError {
        OpenError::Format { path: path.to_owned(), problem: problem.into() }
    }
}

impl fmt::Display for OpenError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            OpenError::Io { path, source } => {
                let name = path.display().to_string();
                match source.kind() {
                    io::ErrorKind::NotFound if name.parse::<u32>().is_ok() => {
                        write!(f, "{name}: no such file. For a running process, write pid:{name}")
                    }
                    io::ErrorKind::NotFound => write!(f, "{name}: no such file. Check the path"),
                    io::ErrorKind::PermissionDenied => {
                        write!(
                            f,
                            "{name}: permission denied. Run as the file's owner, or make it readable"
                        )
                    }
                    _ => write!(f, "{name}: {source}"),
                }
            }
            OpenError::Format { path, problem } => write!(f, "{}: {problem}", path.display()),
            OpenError::WrongBuild { path, difference } => write!(
                f,
                "{} is not the build that ran: {difference}. Pass the matching executable with --exe",
                path.display()
            ),
            OpenError::Process(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for OpenError {}
