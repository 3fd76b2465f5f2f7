//! Runs work on another thread, so that the screen stays responsive.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rookscope_session::Progress;

/// How long a key waits for its work. A result that comes within this is drawn without a flicker.
const BRIEF_WAIT: Duration = Duration::from_millis(8);
/// Deeply nested values need a larger stack than a thread has by default.
const STACK: usize = 64 << 20;

static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Whether any task is running.
pub(crate) fn any_running() -> bool {
    RUNNING.load(Relaxed) > 0
}

/// Work that is running on its own thread. Dropping the task cancels the work.
pub(crate) struct Task<T> {
    progress: Arc<Progress>,
    receiver: Receiver<T>,
    result: Option<T>,
}

impl<T: Send + 'static> Task<T> {
    /// Starts the work, and waits briefly in case it is quick.
    pub(crate) fn start(work: impl FnOnce(&Progress) -> T + Send + 'static) -> Self {
        let mut task = Self::spawn(work);
        task.result = task.receiver.recv_timeout(BRIEF_WAIT).ok();
        task
    }

    /// Starts the work without waiting for it.
    pub(crate) fn spawn(work: impl FnOnce(&Progress) -> T + Send + 'static) -> Self {
        let (progress, (sender, receiver)) = (Arc::new(Progress::default()), channel());
        let shared = progress.clone();
        RUNNING.fetch_add(1, Relaxed);
        let run = move || {
            // Nobody listens if the task was dropped.
            let _ = sender.send(work(&shared));
            RUNNING.fetch_sub(1, Relaxed);
        };
        std::thread::Builder::new().stack_size(STACK).spawn(run).expect("cannot start a thread");
        Task { progress, receiver, result: None }
    }

    /// The stage that the work is in, and how far that has come.
    pub(crate) fn activity(&self) -> String {
        let stage = Some(self.progress.stage()).filter(|stage| !stage.is_empty());
        format!("{} {:.0}%", stage.unwrap_or("reading"), 100.0 * self.progress.fraction())
    }
}

/// The result of the task in `slot` if it has just ended, which empties the slot.
pub(crate) fn finished<T>(slot: &mut Option<Task<T>>) -> Option<T> {
    let task = slot.as_mut()?;
    let result = task.result.take().or_else(|| task.receiver.try_recv().ok())?;
    *slot = None;
    Some(result)
}

impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.progress.cancel();
    }
}

/// A value that is computed in the background, and again whenever its key changes. The old value
/// stays until there is a new one.
pub(crate) struct Derived<K, T> {
    key: Option<K>,
    task: Option<Task<T>>,
    pub(crate) value: Option<T>,
}

impl<K, T> Default for Derived<K, T> {
    fn default() -> Self {
        Derived { key: None, task: None, value: None }
    }
}

impl<K: PartialEq, T: Send + 'static> Derived<K, T> {
    /// Starts `work` unless it has been started for `key`. Returns whether a new result has come.
    pub(crate) fn update<W>(&mut self, key: K, work: impl FnOnce() -> W) -> bool
    where
        W: FnOnce(&Progress) -> T + Send + 'static,
    {
        if self.key.as_ref() != Some(&key) {
            (self.key, self.task) = (Some(key), Some(Task::start(work())));
        }
        finished(&mut self.task).map(|value| self.value = Some(value)).is_some()
    }

    pub(crate) fn activity(&self) -> Option<String> {
        Some(self.task.as_ref()?.activity())
    }

    pub(crate) fn is_pending(&self) -> bool {
        self.task.is_some()
    }
}
