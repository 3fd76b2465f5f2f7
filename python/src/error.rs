//! Turns the session's errors into the package's exceptions.

use crate::terms::in_python_terms;
use pyo3::exceptions::PyValueError;
use pyo3::import_exception;
use pyo3::prelude::*;
use rookscope_values::{Failure, FailureKind};

import_exception!(rookscope, Error);
import_exception!(rookscope, OpenError);
import_exception!(rookscope, LayoutError);
import_exception!(rookscope, ExpressionError);
import_exception!(rookscope, ReadError);
import_exception!(rookscope, CorruptError);
import_exception!(rookscope, UnreadableError);

pub(crate) fn exception(error: rookscope_session::Error) -> PyErr {
    use rookscope_session::Error::*;
    let text = in_python_terms(&error);
    match error {
        Open(_) | NoDebugInfo(_) => OpenError::new_err(text),
        LayoutFile(_) | Layouts(_) => LayoutError::new_err(text),
        Expression(_) | NoAddress { failure: None, .. } => ExpressionError::new_err(text),
        NoAddress { failure: Some(failure), .. } => read_error(&failure, None),
        NoThreads(_)
        | NoSuchThread { .. }
        | NoSuchFrame { .. }
        | NotAProcess(_)
        | Search(_)
        | UnknownLibrary(_)
        | WouldOverwrite(_) => PyValueError::new_err(text),
        Output(source) => source.into(),
        Write { source, .. } => std::io::Error::new(source.kind(), text).into(),
        Exited | Shrank(_) | Cancelled => Error::new_err(text),
    }
}

/// `address` is that of the value. For unreadable memory, the address of the failed read is used.
pub(crate) fn read_error(failure: &Failure, address: Option<u64>) -> PyErr {
    let (text, cause) = (failure.to_string(), failure.cause().to_string());
    match failure.kind() {
        FailureKind::Corrupt => CorruptError::new_err((text, address, cause)),
        FailureKind::Unreadable(fault) => {
            UnreadableError::new_err((text, fault.address, fault.cause.to_string()))
        }
        _ => ReadError::new_err((text, address, cause)),
    }
}
