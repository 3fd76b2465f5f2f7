use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why an image could not be written or opened. Its text names the file, the place and the cause.
#[derive(Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    file: Option<PathBuf>,
}

/// The kinds of [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file could not be read or written.
    Io(io::ErrorKind),
    /// The file does not start as an image does.
    NotAnImage,
    /// The image has another format version or byte order.
    Version,
    /// The image holds another type.
    WrongType,
    /// The image is truncated or damaged.
    Corrupt,
    /// The value is nested too deeply, or aligned too strictly, for an image.
    Limit,
    /// A value that was to be written, or that [`read`](super::read) built, fails its
    /// `#[reflect(check)]`.
    FailedCheck,
    /// The bytes given to [`Image::from_static`](super::Image::from_static) are not aligned.
    Misaligned,
}

impl Error {
    pub(super) fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error { kind, message: message.into(), file: None }
    }

    pub(super) fn corrupt(problem: impl fmt::Display) -> Error {
        Error::new(ErrorKind::Corrupt, format!("corrupt image: {problem}"))
    }

    pub(super) fn in_file(self, path: &Path) -> Error {
        Error { file: Some(path.into()), ..self }
    }

    /// What kind of error it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Error {
        Error::new(ErrorKind::Io(error.kind()), error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(file) = &self.file {
            write!(f, "{}: ", file.display())?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}
