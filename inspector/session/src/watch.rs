//! Notices when layout files change.
//!
//! It reads the files again by name. Unlike the system's change notifications, that also works for
//! editors that save by renaming, through symbolic links, and on network and container mounts.

use crate::layouts;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const INTERVAL: Duration = Duration::from_millis(100);

/// Each file's time and content. The time alone may be too coarse to tell two saves apart.
type Contents = Vec<(PathBuf, Option<(SystemTime, Vec<u8>)>)>;

/// Watches layout files, and folders of them.
pub struct LayoutWatcher {
    paths: Vec<PathBuf>,
    seen: Contents,
}

impl LayoutWatcher {
    /// Call this before the files are loaded, so that no change is missed.
    pub fn new(paths: &[PathBuf]) -> Self {
        LayoutWatcher { paths: paths.to_vec(), seen: read_all(paths) }
    }

    /// Whether the files have changed since the last call.
    pub fn has_changed(&mut self) -> bool {
        let before = std::mem::replace(&mut self.seen, read_all(&self.paths));
        before != self.seen
    }

    /// Returns once the files have changed and then stopped changing, so that none is half saved.
    pub fn wait(&mut self) {
        for awaited in [true, false] {
            std::thread::sleep(INTERVAL);
            while self.has_changed() != awaited {
                std::thread::sleep(INTERVAL);
            }
        }
    }
}

fn read_all(paths: &[PathBuf]) -> Contents {
    let read = |path: &PathBuf| {
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some((metadata.modified().ok()?, layouts::read(path).ok()?))
    };
    let files = layouts::expand(paths).unwrap_or_default();
    files.into_iter().map(|path| (path.clone(), read(&path))).collect()
}
