//! What threads wait for, and the deadlocks among them.

use crate::groups::group_by;
use crate::threads::{Frames, ThreadStack};
use crate::{Result, Session};
use rookscope_diagnosis::Confidence;
use rookscope_diagnosis::waits::{DeadlockShape, Holder, WaitKind, Waits};
use rookscope_values::Message;
use serde::{Serialize, Serializer};

/// What a thread waits for. It serializes as `wait` in `threads --json`.
#[derive(Clone, Serialize)]
pub struct ThreadWait {
    pub kind: WaitKind,
    /// `waits for the mutex g_queue.lock, held by thread 3`
    #[serde(serialize_with = "as_text")]
    pub text: Message,
    pub name: Option<String>,
    /// Where the variable in `name` lives, unless it is a global.
    pub place: Option<String>,
    pub address: Option<String>,
    pub timeout: bool,
    pub deadlocked: bool,
    pub holders: Vec<WaitHolder>,
}

/// A thread that holds what another waits for, or that another waits to end.
#[derive(Clone, Serialize)]
pub struct WaitHolder {
    /// Counted from 1. `None` if no thread has the ID.
    pub thread: Option<usize>,
    pub id: u64,
    /// Whether the lock names this thread. Otherwise only a guard does.
    pub recorded: bool,
    /// The name of its guard, and the number of the frame that has that.
    pub guard: Option<String>,
    pub frame: Option<usize>,
}

/// Threads that can never go on. It serializes as an entry of `deadlocks` in `threads --json`.
#[derive(Clone, Serialize)]
pub struct Deadlock {
    pub kind: DeadlockShape,
    /// Counted from 1. In a cycle, each waits for the next.
    pub threads: Vec<usize>,
    pub confidence: Confidence,
    #[serde(serialize_with = "as_text")]
    pub text: Message,
}

fn as_text<S: Serializer>(text: &Message, serializer: S) -> std::result::Result<S::Ok, S::Error> {
    serializer.serialize_str(text.as_str())
}

impl ThreadWait {
    /// [`Self::text`], and whether the wait can end.
    pub fn describe(&self) -> Message {
        let mut text = self.text.clone();
        text.push(if self.deadlocked { " (deadlocked)" } else { "" });
        text
    }
}

impl Session {
    fn waits(&self) -> &Waits {
        self.waits.get_or_init(|| {
            let stacks: Vec<_> = (0..).map_while(|thread| self.unwound(thread)).collect();
            Waits::find(self.inspector(), &stacks)
        })
    }

    /// What the thread at this position waits for. The first call unwinds every thread.
    pub fn wait(&self, thread: usize) -> Option<ThreadWait> {
        let wait = self.waits().threads.get(thread)?.as_ref()?;
        let holder = |holder: &Holder| WaitHolder {
            thread: holder.thread.map(|position| position + 1),
            id: holder.thread.map_or(holder.id, |position| self.facts().threads[position].id),
            recorded: holder.is_recorded,
            guard: holder.guard.as_ref().map(|guard| guard.variable.clone()),
            frame: holder.guard.as_ref().map(|guard| guard.frame),
        };
        Some(ThreadWait {
            kind: wait.kind,
            text: wait.describe(),
            name: wait.name.as_ref().map(|name| name.path.to_string()),
            place: wait.name.as_ref().and_then(|name| name.place.clone()),
            address: wait.address.map(|address| format!("{address:#x}")),
            timeout: wait.has_timeout,
            deadlocked: wait.is_deadlocked,
            holders: wait.holders.iter().map(holder).collect(),
        })
    }

    /// The different waits of these threads, each with the positions of those that have it.
    pub fn waits_among(&self, threads: &[usize]) -> Vec<(ThreadWait, Vec<usize>)> {
        let text = |position: usize| self.wait(threads[position]).map(|wait| wait.describe());
        let groups = group_by(0..threads.len(), text).into_iter().filter_map(|group| {
            Some((self.wait(threads[group[0]])?, group.iter().map(|&it| threads[it]).collect()))
        });
        groups.collect()
    }

    /// As [`Session::stack`], with what the thread waits for.
    pub fn stack_with_wait(
        &self,
        thread: usize,
        frames: Frames,
        with_locals: bool,
    ) -> Result<ThreadStack> {
        let stack = self.stack(thread, frames, with_locals)?;
        self.checked(Ok(ThreadStack { wait: self.wait(thread), ..stack }))
    }

    pub fn deadlocks(&self) -> Result<Vec<Deadlock>> {
        let waits = self.waits();
        let all = waits.deadlocks.iter().map(|deadlock| Deadlock {
            kind: deadlock.shape,
            threads: deadlock.threads.iter().map(|position| position + 1).collect(),
            confidence: deadlock.confidence,
            text: waits.summary(deadlock),
        });
        self.checked(Ok(all.collect()))
    }
}
