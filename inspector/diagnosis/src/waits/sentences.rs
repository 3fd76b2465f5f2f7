//! Waits and deadlocks in words, and the rule that makes a deadlock the cause.

use super::{Deadlock, DeadlockShape, Holder, Wait, WaitKind, Waits};
use crate::{Cause, Confidence, Finding, FrameId, Subject};
use rookscope_heap::Name;
use rookscope_values::{Message, message};

/// A list names no more than this, and counts the rest.
const MAX_LISTED: usize = 8;

fn list(parts: impl IntoIterator<Item = Message>) -> Message {
    let mut parts: Vec<_> = parts.into_iter().collect();
    if parts.len() > MAX_LISTED {
        let more = parts.len() - MAX_LISTED + 1;
        parts.splice(MAX_LISTED - 1.., [Message::own(format_args!("{more} more"))]);
    }
    let (mut all, count) = (Message::default(), parts.len());
    for (position, part) in parts.into_iter().enumerate() {
        all.push(match position {
            0 => "",
            _ if position + 1 == count => " and ",
            _ => ", ",
        });
        all.push(part);
    }
    all
}

fn number(thread: usize) -> Message {
    Message::own(thread + 1)
}

/// A name with its place. The keys in it are data.
pub fn name_message(Name { path, place }: &Name) -> Message {
    let mut text = Message::with_data(path, path.without_keys());
    place.iter().for_each(|place| text.push(Message::own(format_args!(" (in {place})"))));
    text
}

impl Holder {
    /// `thread 3`, or `thread 3 (lock in transfer, frame 4)`.
    fn describe(&self) -> Message {
        let guard = self.guard.as_ref().map_or(String::new(), |guard| {
            let doubt = if guard.is_certain { "" } else { ", by its type" };
            format!(" ({} in {}, frame {}{doubt})", guard.variable, guard.function, guard.frame)
        });
        match self.thread {
            Some(thread) => Message::own(format_args!("thread {}{guard}", thread + 1)),
            None => message!("a thread that is not there (ID {})", Message::data(self.id)),
        }
    }
}

impl Wait {
    /// The object, by its name or else by its address.
    fn object(&self) -> Message {
        match (&self.name, self.address) {
            (Some(name), _) => name_message(name),
            (None, Some(address)) => message!("at {}", Message::address(address)),
            (None, None) => "whose address is not known".into(),
        }
    }

    /// What follows the thread in a sentence: `waits for the mutex g_queue.lock, held by thread 3`.
    pub fn describe(&self) -> Message {
        let (object, holders) = (self.object(), list(self.holders.iter().map(Holder::describe)));
        let mut text =
            Message::from(if self.has_timeout { "waits, with a timeout, " } else { "waits " });
        text.push(match self.kind {
            WaitKind::Mutex => message!("for the mutex {}", object),
            WaitKind::ReadLock => message!("to read under the lock {}", object),
            WaitKind::WriteLock => message!("to write under the lock {}", object),
            WaitKind::ConditionVariable => message!("on the condition variable {}", object),
            WaitKind::Join if self.holders.is_empty() => "for a thread to end".into(),
            WaitKind::Join => message!("for {} to end", &holders),
            WaitKind::Scope => "for the threads of its scope to end".into(),
            WaitKind::Semaphore => message!("on the semaphore {}", object),
            WaitKind::Barrier => message!("at the barrier {}", object),
            WaitKind::Once => message!("for the one-time initialisation {}", object),
            WaitKind::Channel => "on a channel".into(),
            WaitKind::Future => "for the result of a future".into(),
            WaitKind::Park => "to be unparked".into(),
            WaitKind::Futex => message!("on the futex {}", object),
        });
        match self.holders.first() {
            _ if !self.kind.is_lock() => {}
            Some(holder) if holder.is_recorded => text.push(message!(", held by {}", holders)),
            Some(_) => text
                .push(message!(", which records no owner; there is a guard of it in {}", holders)),
            None => text.push(", whose holder is not known"),
        }
        text
    }
}

impl Waits {
    /// `Thread 2 waits for the mutex g_queue.lock, held by thread 3.`
    pub fn sentence(&self, thread: usize) -> Option<Message> {
        Some(message!(
            "Thread {} {}.",
            number(thread),
            self.threads.get(thread)?.as_ref()?.describe()
        ))
    }

    /// The deadlock in one sentence.
    pub fn summary(&self, deadlock: &Deadlock) -> Message {
        let waits = deadlock.threads.iter().flat_map(|&thread| &self.threads[thread]);
        let mut locks: Vec<_> = waits.filter(|wait| wait.kind.is_lock()).collect();
        locks.dedup_by_key(|wait| wait.address);
        let object = |wait: &&Wait| match &wait.name {
            Some(name) => Message::with_data(&name.path, name.path.without_keys()),
            None => message!("the lock {}", wait.object()),
        };
        let locks = list(locks.iter().map(object));
        let numbers = list(deadlock.threads.iter().copied().map(number));
        let (subject, is_alone) = match deadlock.threads.len() {
            1 => (message!("thread {} waits", numbers), true),
            _ => (message!("threads {} wait", numbers), false),
        };
        let start =
            if deadlock.confidence == Confidence::Certain { "Deadlock" } else { "Likely deadlock" };
        let rest = match deadlock.shape {
            DeadlockShape::Cycle if is_alone => message!("for {}, which it holds itself", locks),
            DeadlockShape::Cycle if locks.as_str().is_empty() => "for each other to end".into(),
            DeadlockShape::Cycle => message!("for each other, over {}", locks),
            DeadlockShape::OwnerGone => {
                message!("for {}, whose owner has exited or was left behind by a fork", locks)
            }
            DeadlockShape::AllWaiting => {
                message!("for {}, and no thread is left that can run", locks)
            }
        };
        message!("{}: {} {}.", start, subject, rest)
    }
}

/// The rule for [`Cause::Deadlock`].
pub fn deadlock(subject: &dyn Subject) -> Option<Finding> {
    let (inspector, symbols) = (subject.inspector(), subject.inspector().symbols());
    let stacks: Vec<_> =
        (0..inspector.target().threads().len()).map_while(|it| subject.stack(it)).collect();
    let waits = Waits::find(inspector, &stacks);
    let worst = waits.deadlocks.iter().min_by_key(|it| it.confidence != Confidence::Certain)?;
    let mut finding = Finding::new(Cause::Deadlock, worst.confidence, waits.summary(worst));
    let wait = |thread: usize| waits.threads[thread].as_ref();
    let first = worst.threads.iter().find(|&&it| wait(it).is_some_and(|wait| wait.kind.is_lock()));
    let thread = *first.or(worst.threads.first())?;
    finding.at = Some(FrameId { thread, frame: wait(thread)?.frame });
    let own_frame = |thread: usize| {
        let frames = (wait(thread)?.frame..).map_while(|it| symbols.frame(stacks[thread], it));
        frames.take(200).find(|frame| symbols.is_own_code(frame))
    };
    let behind = (0..stacks.len()).filter(|it| !worst.threads.contains(it));
    let behind: Vec<_> =
        behind.filter(|&it| wait(it).is_some_and(|wait| wait.is_deadlocked)).collect();
    for &thread in worst.threads.iter().chain(&behind).take(2 * MAX_LISTED) {
        let place = own_frame(thread).and_then(|frame| {
            let source = frame.source.as_ref()?;
            let file = source.file.rsplit(['/', '\\']).next()?;
            Some(format!(", in {} at {file}:{},", frame.short_name()?, source.line))
        });
        let place = Message::own(place.unwrap_or_default());
        finding.evidence.push(message!(
            "Thread {}{} {}.",
            number(thread),
            place,
            wait(thread)?.describe()
        ));
    }
    if let unlisted @ 1.. = (worst.threads.len() + behind.len()).saturating_sub(2 * MAX_LISTED) {
        finding.evidence.push(Message::own(format_args!("{unlisted} more threads are stuck.")));
    }
    let others = waits.deadlocks.iter().filter(|other| !std::ptr::eq(*other, worst));
    finding.evidence.extend(others.take(MAX_LISTED).map(|other| waits.summary(other)));
    finding.signature = worst.threads.iter().filter_map(|&it| own_frame(it)?.function).collect();
    finding.signature.sort();
    finding.signature.dedup();
    Some(finding)
}
