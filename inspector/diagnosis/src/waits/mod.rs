//! What each waiting thread waits for, who holds that, and whether the wait can ever end.
//!
//! | Step | File | Result |
//! |---|---|---|
//! | 1 | `futex`, `blocked`, `windows` | The sort and address of what a thread sleeps on, and the owner that it records |
//! | 2 | `names` | The variable that holds that address |
//! | 3 | `guards` | For each lock, the frames that have a guard of it |
//! | 4 | `cycles` | The threads that wait only for each other |
//!
//! None of it needs the C library's debug info, or the heap's blocks.

mod blocked;
mod cycles;
mod futex;
mod guards;
mod names;
mod sentences;
mod windows;

pub use sentences::{deadlock, name_message};

use crate::Confidence;
use blocked::Blocked;
use rookscope_heap::Name;
use rookscope_symbols::{Stack, TypeId};
use rookscope_values::Inspector;

/// What sort of thing a thread waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum WaitKind {
    Mutex,
    /// A read-write lock, in order to read.
    ReadLock,
    WriteLock,
    ConditionVariable,
    /// The end of one thread.
    Join,
    /// The end of the threads of a Rust `thread::scope`.
    Scope,
    Semaphore,
    Barrier,
    /// Code that runs once, such as the initialiser of a static.
    Once,
    Channel,
    /// The result of a `std::future`.
    Future,
    /// Rust's `thread::park`, and what is built on it.
    Park,
    /// Any other word on which the kernel lets a thread sleep.
    Futex,
}

impl WaitKind {
    fn is_lock(self) -> bool {
        matches!(self, WaitKind::Mutex | WaitKind::ReadLock | WaitKind::WriteLock)
    }
}

/// One thread's wait.
#[derive(Clone, Debug)]
pub struct Wait {
    pub kind: WaitKind,
    /// The object that it waits on or, if that is not known, the word inside it.
    pub address: Option<u64>,
    pub name: Option<Name>,
    /// Whether the wait ends by itself after some time.
    pub has_timeout: bool,
    /// The frame that sleeps. It is not the innermost if a signal handler runs.
    pub frame: usize,
    /// The threads that hold the lock or may hold it. For a join, the thread that has to end.
    pub holders: Vec<Holder>,
    /// Whether it is part of a deadlock, or waits for a thread that is.
    pub is_deadlocked: bool,
}

/// A thread that another waits for.
#[derive(Clone, Debug)]
pub struct Holder {
    /// Its position in the target's list. `None` if no thread has the ID that the lock records.
    pub thread: Option<usize>,
    pub id: u64,
    /// Whether the lock itself names this thread. Otherwise only `guard` does.
    pub is_recorded: bool,
    pub guard: Option<Guard>,
}

/// A local variable that keeps a lock locked while it lives.
#[derive(Clone, Debug)]
pub struct Guard {
    pub variable: String,
    pub function: String,
    pub frame: usize,
    /// Whether it is seen to point to the lock. If it was optimised out, only its type fits.
    pub is_certain: bool,
}

/// Threads that can never go on.
#[derive(Clone, Debug)]
pub struct Deadlock {
    pub shape: DeadlockShape,
    /// Their positions. In a cycle, each waits for the next.
    pub threads: Vec<usize>,
    pub confidence: Confidence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum DeadlockShape {
    Cycle,
    /// The thread that locked a mutex is gone.
    OwnerGone,
    /// These threads wait for locks, and every other thread waits without a timeout too.
    AllWaiting,
}

/// The waits of all threads.
#[derive(Clone, Debug, Default)]
pub struct Waits {
    /// One for each thread.
    pub threads: Vec<Option<Wait>>,
    pub deadlocks: Vec<Deadlock>,
}

/// A thread's wait while it is being worked out.
struct Waiting {
    blocked: Blocked,
    /// The address and type of the object that holds `blocked.address`.
    object: Option<(u64, TypeId)>,
    name: Option<Name>,
}

impl Waits {
    /// `stacks` has one entry for each thread of the target.
    pub fn find(inspector: &Inspector, stacks: &[&Stack]) -> Waits {
        let threads = blocked::Threads::new(inspector);
        let waiting = |stack: &&Stack| {
            Some(Waiting { blocked: blocked::of(&threads, stack)?, object: None, name: None })
        };
        let mut all: Vec<_> = stacks.iter().map(waiting).collect();
        names::find(inspector, stacks, &mut all);
        let guards = guards::Guards::find(inspector, stacks, &all);
        let wait = |waiting: &Option<Waiting>| {
            let waiting @ Waiting { blocked, object, name } = waiting.as_ref()?;
            let mut holders = guards.holders(waiting);
            if let Some(id) = blocked.owner {
                let thread = threads.with_id(id);
                let guard =
                    holders.into_iter().find(|it| it.thread == thread).and_then(|it| it.guard);
                holders = vec![Holder { thread, id, is_recorded: true, guard }];
            }
            Some(Wait {
                kind: blocked.kind,
                address: object.map(|object| object.0).or(blocked.address),
                name: name.clone(),
                has_timeout: blocked.has_timeout,
                frame: blocked.frame,
                holders,
                is_deadlocked: false,
            })
        };
        let mut waits: Vec<_> = all.iter().map(wait).collect();
        let facts = all.iter().enumerate().map(|(thread, waiting)| {
            let waiting = waiting.as_ref();
            cycles::Doubts {
                is_shared: waiting.is_some_and(|it| !it.blocked.is_private),
                may_hold_unseen: waiting.map(|it| guards.users(thread, it)).unwrap_or_default(),
            }
        });
        let facts: Vec<_> = facts.collect();
        let deadlocks = cycles::find(&mut waits, &facts, threads.are_all_listed());
        for (thread, wait) in waits.iter_mut().enumerate() {
            // A waiter's own guard of the mutex is stale, or else the thread would be deadlocked.
            let is_stale = |wait: &&mut Wait| wait.kind == WaitKind::Mutex && !wait.is_deadlocked;
            if let Some(wait) = wait.as_mut().filter(is_stale) {
                wait.holders.retain(|holder| holder.is_recorded || holder.thread != Some(thread));
            }
        }
        Waits { threads: waits, deadlocks }
    }
}
