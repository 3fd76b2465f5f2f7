//! Stands in for attaching on systems other than Linux.

use std::path::Path;
use std::sync::Arc;

use crate::{OpenError, Options, Snapshot, Target};

fn unsupported(pid: u32) -> OpenError {
    OpenError::Process(format!(
        "attaching works only on Linux. Write a dump of process {pid}, and pass that"
    ))
}

pub(crate) fn open(pid: u32, _options: &Options) -> Result<Arc<dyn Target>, OpenError> {
    Err(unsupported(pid))
}

pub(crate) use open as open_running;

/// Fails: only Linux processes can be attached to.
pub fn snapshot(pid: u32, _output: &Path, _keep_stopped: bool) -> Result<Snapshot, OpenError> {
    Err(unsupported(pid))
}
