//! Long work: without the GIL, and stopped by Ctrl-C.

use crate::error::Error;
use pyo3::prelude::*;
use rookscope_heap::Progress;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

/// Deeply nested values need more than a thread has by default.
const STACK: usize = 16 << 20;
const SIGNAL_INTERVAL: Duration = Duration::from_millis(30);

/// Tells the work that nobody waits for it any more.
#[derive(Default)]
pub(crate) struct Interrupt {
    pub(crate) progress: Progress,
    is_raised: AtomicBool,
}

impl Interrupt {
    pub(crate) fn check(&self) -> PyResult<()> {
        if self.is_raised.load(Relaxed) { Err(Error::new_err("interrupted")) } else { Ok(()) }
    }
}

/// Runs `work` on a thread of its own. After Ctrl-C this returns at once, and the work winds down.
pub(crate) fn run<T: Send + 'static>(
    py: Python<'_>,
    work: impl FnOnce(&Interrupt) -> PyResult<T> + Send + 'static,
) -> PyResult<T> {
    let interrupt = Arc::new(Interrupt::default());
    let (shared, (sender, receiver)) = (interrupt.clone(), mpsc::channel());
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
            // A daemon thread may still be here while the interpreter exits.
            if let Some(Err(signal)) = Python::try_attach(|py| py.check_signals()) {
                interrupt.is_raised.store(true, Relaxed);
                interrupt.progress.cancel();
                return Err(signal);
            }
        }
    })
}
