//! Runs long work without the GIL, so that other threads go on and Ctrl-C stops it.

use crate::error::{Error, exception};
use pyo3::prelude::*;
use rookscope_session::Progress;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// Deeply nested values need a larger stack than a thread has by default.
const STACK: usize = 16 << 20;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(30);

/// Runs `work` on a thread of its own. Ctrl-C cancels its `Progress`, and returns without waiting.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Progress) -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    let progress = Arc::new(Progress::default());
    let (shared, (sender, receiver)) = (progress.clone(), mpsc::channel());
    std::thread::Builder::new().stack_size(STACK).spawn(move || _ = sender.send(work(&shared)))?;
    py.detach(move || {
        loop {
            match receiver.recv_timeout(SIGNAL_INTERVAL) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(Error::new_err("internal error: rookscope panicked"));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
            // Attaching can fail, because a daemon thread may still be here while the interpreter exits.
            if let Some(Err(signal)) = Python::try_attach(|py| py.check_signals()) {
                progress.cancel();
                return Err(signal);
            }
        }
    })
}

/// As [`run`], for work that fails with one of the session's errors.
pub(crate) fn ask<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Progress) -> rookscope_session::Result<T> + Send + 'static,
) -> PyResult<T> {
    run(py, move |progress| work(progress).map_err(exception))
}

/// Fails if nobody waits for the work any more.
pub(crate) fn check(progress: &Progress) -> PyResult<()> {
    progress.check().map_err(|cancelled| exception(cancelled.into()))
}
