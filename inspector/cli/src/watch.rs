//! Waits for layout files to change.
//!
//! It looks at them by name, ten times a second. Unlike change notifications, that also works for
//! editors that save by rename, through symbolic links, and on network and container mounts.

use crate::layouts;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

const INTERVAL: Duration = Duration::from_millis(100);

/// Each file with its time and its content: a clock may be too coarse to tell two saves apart.
type State = Vec<(PathBuf, Option<(SystemTime, Vec<u8>)>)>;

pub(crate) struct Watcher<'a> {
    paths: &'a [PathBuf],
    seen: State,
}

impl<'a> Watcher<'a> {
    /// Make it before the files are read, so that no change is missed.
    pub(crate) fn new(paths: &'a [PathBuf]) -> Self {
        Watcher { paths, seen: look(paths) }
    }

    /// Returns once the files have changed and come to rest, and so are not half saved.
    pub(crate) fn wait(&mut self) {
        let mut changed = false;
        loop {
            std::thread::sleep(INTERVAL);
            let now = look(self.paths);
            if now != self.seen {
                (self.seen, changed) = (now, true);
            } else if changed {
                return;
            }
        }
    }
}

fn look(paths: &[PathBuf]) -> State {
    let state = |path: &PathBuf| {
        let metadata = path.metadata().ok().filter(std::fs::Metadata::is_file)?;
        Some((metadata.modified().ok()?, layouts::read(path).ok()?))
    };
    let files = layouts::expand(paths).unwrap_or_default();
    files.into_iter().map(|path| (path.clone(), state(&path))).collect()
}
