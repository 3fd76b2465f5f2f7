//! A problem with one value, which collects the path from the root as it is returned.

use super::error::{Error, ErrorKind};
use crate::AllocError;
use std::borrow::Cow;
use std::{fmt, io};

/// What is wrong with a value. It is one word, so that the results of validation fit a register.
#[derive(Debug)]
pub struct Invalid(Box<Problem>);

/// The result of writing or validating a value.
pub(crate) type Checked = Result<(), Invalid>;

#[derive(Debug)]
struct Problem {
    kind: ErrorKind,
    /// Where in the image the damage is.
    offset: Option<u64>,
    message: Cow<'static, str>,
    /// The path from the root, last step first.
    steps: Vec<String>,
}

impl Invalid {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<Cow<'static, str>>) -> Invalid {
        Invalid(Box::new(Problem {
            kind,
            offset: None,
            message: message.into(),
            steps: Vec::new(),
        }))
    }

    /// Damage at this offset of the image.
    #[cold]
    pub(crate) fn corrupt(offset: u64, message: &'static str) -> Invalid {
        let mut invalid = Invalid::new(ErrorKind::Corrupt, message);
        invalid.0.offset = Some(offset);
        invalid
    }

    /// A value that its `#[reflect(check)]` refuses.
    #[cold]
    pub fn failed_check(message: &'static str) -> Invalid {
        Invalid::new(ErrorKind::FailedCheck, message)
    }

    #[cold]
    fn step(mut self, step: fmt::Arguments<'_>) -> Invalid {
        self.0.steps.push(step.to_string());
        self
    }

    /// Notes that the problem lies in this field of the value at hand.
    #[cold]
    pub fn in_field(self, name: &str) -> Invalid {
        self.step(format_args!(".{name}"))
    }

    #[cold]
    pub(crate) fn in_element(self, index: usize) -> Invalid {
        self.step(format_args!("[{index}]"))
    }

    #[cold]
    pub(crate) fn in_entry(self, position: usize) -> Invalid {
        self.step(format_args!("[#{position}]"))
    }
}

impl From<AllocError> for Invalid {
    fn from(error: AllocError) -> Invalid {
        Invalid::new(ErrorKind::Io(io::ErrorKind::OutOfMemory), error.to_string())
    }
}

impl From<Invalid> for Error {
    fn from(Invalid(problem): Invalid) -> Error {
        const SHOWN_STEPS: usize = 32;
        let Problem { kind, offset, message, steps } = *problem;
        let path: String = steps.iter().rev().take(SHOWN_STEPS).map(String::as_str).collect();
        let more = if steps.len() > SHOWN_STEPS { "…" } else { "" };
        match offset {
            Some(offset) => {
                Error::corrupt(format_args!("at `root{path}{more}` (offset {offset}): {message}"))
            }
            None => Error::new(kind, format!("at `root{path}{more}`: {message}")),
        }
    }
}
