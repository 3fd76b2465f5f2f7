//! The engine's errors as the package's exceptions.

use pyo3::import_exception;
use pyo3::prelude::*;
use rookscope_values::{Failure, FailureKind};
use std::fmt::Display;

import_exception!(rookscope, Error);
import_exception!(rookscope, OpenError);
import_exception!(rookscope, LayoutError);
import_exception!(rookscope, ExpressionError);
import_exception!(rookscope, ReadError);
import_exception!(rookscope, CorruptError);
import_exception!(rookscope, UnreadableError);

pub(crate) fn in_layout(error: impl Display) -> PyErr {
    LayoutError::new_err(error.to_string())
}

/// `address` is that of the value; a failed read knows a better one.
pub(crate) fn failed(failure: &Failure, address: Option<u64>) -> PyErr {
    let (text, cause) = (failure.to_string(), failure.message());
    match failure.kind() {
        FailureKind::Corrupt => CorruptError::new_err((text, address, cause)),
        FailureKind::Unreadable(fault) => {
            UnreadableError::new_err((text, fault.address, fault.cause.to_string()))
        }
        FailureKind::Error | FailureKind::OptimizedOut => {
            ReadError::new_err((text, address, cause))
        }
    }
}

/// Hands over a result, unless a file shrank while it was read.
pub(crate) fn confirmed<T>(result: PyResult<T>) -> PyResult<T> {
    rookscope_front::confirm().map_err(|error| Error::new_err(error.0))?;
    result
}
