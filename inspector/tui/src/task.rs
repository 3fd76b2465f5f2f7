//! Work on another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use rookscope_heap::Progress;

/// Work that is done within this is shown with the key that asked for it, without a flicker.
const MOMENT: Duration = Duration::from_millis(8);
/// Deeply nested values need more than a thread has by default.
const STACK: usize = 64 << 20;

static RUNNING: AtomicUsize = AtomicUsize::new(0);

/// Whether any task is at work.
pub(crate) fn any_running() -> bool {
    RUNNING.load(Relaxed) > 0
}

/// Shared between a task and its owner.
#[derive(Default)]
pub(crate) struct Control {
    pub(crate) progress: Progress,
    cancelled: AtomicBool,
}

impl Control {
    pub(crate) fn activity(&self) -> String {
        let stage =
            Some(self.progress.stage()).filter(|stage| !stage.is_empty()).unwrap_or("reading");
        format!("{stage} {:.0}%", 100.0 * self.progress.fraction())
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }
}

/// Dropping it cancels the work.
pub(crate) struct Task<T> {
    pub(crate) control: Arc<Control>,
    receiver: Receiver<T>,
    result: Option<T>,
}

impl<T: Send + 'static> Task<T> {
    /// Starts the work and gives it a moment.
    pub(crate) fn start(work: impl FnOnce(&Control) -> T + Send + 'static) -> Self {
        let mut task = Self::spawn(work);
        task.result = task.receiver.recv_timeout(MOMENT).ok();
        task
    }

    /// Starts work that is known to be long.
    pub(crate) fn spawn(work: impl FnOnce(&Control) -> T + Send + 'static) -> Self {
        let (control, (sender, receiver)) = (Arc::new(Control::default()), channel());
        let shared = control.clone();
        RUNNING.fetch_add(1, Relaxed);
        let run = move || {
            // Nobody listens if the task was dropped.
            let _ = sender.send(work(&shared));
            RUNNING.fetch_sub(1, Relaxed);
        };
        std::thread::Builder::new().stack_size(STACK).spawn(run).expect("cannot start a thread");
        Task { control, receiver, result: None }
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
        self.control.cancelled.store(true, Relaxed);
        self.control.progress.cancel();
    }
}

/// Something worked out from inputs that change. The old result stays until there is a new one.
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
        W: FnOnce(&Control) -> T + Send + 'static,
    {
        if self.key.as_ref() != Some(&key) {
            (self.key, self.task) = (Some(key), Some(Task::start(work())));
        }
        finished(&mut self.task).map(|value| self.value = Some(value)).is_some()
    }

    pub(crate) fn activity(&self) -> Option<String> {
        Some(self.task.as_ref()?.control.activity())
    }

    pub(crate) fn is_pending(&self) -> bool {
        self.task.is_some()
    }
}
