//! Says what a sleeping thread sleeps on, from the functions that it is in and the words around its futex.

use super::futex::{self, Futex};
use super::{WaitKind, windows};
use rookscope_memory::{Kind, Machine, Os, Target};
use rookscope_symbols::{Stack, Symbols};
use rookscope_values::Inspector;
use std::collections::HashMap;
use std::ops::Range;

/// How many frames of a library may lie between the system call and the program's own code.
const MAX_LIBRARY_FRAMES: usize = 32;
/// The bits of a robust or priority-inheriting mutex's word that hold its owner's ID.
const OWNER_BITS: u32 = 0x3fff_ffff;
/// A thread's descriptor lies within this many bytes of its thread pointer.
const DESCRIPTOR_REACH: u64 = 4096;

/// Parts of the names of the functions that wait. The innermost function that is listed decides, but
/// [`WaitKind::Park`] gives way to what is built on it.
const FUNCTIONS: &[(&str, WaitKind)] = &[
    ("pthread_mutex_", WaitKind::Mutex),
    ("pthread_rwlock_rdlock", WaitKind::ReadLock),
    ("pthread_rwlock_timedrdlock", WaitKind::ReadLock),
    ("pthread_rwlock_clockrdlock", WaitKind::ReadLock),
    ("pthread_rwlock_", WaitKind::WriteLock),
    ("pthread_cond_", WaitKind::ConditionVariable),
    ("pthread_barrier_", WaitKind::Barrier),
    ("pthread_once", WaitKind::Once),
    ("pthread_join", WaitKind::Join),
    ("join_np", WaitKind::Join),
    ("pthread_clockjoin", WaitKind::Join),
    ("sem_wait", WaitKind::Semaphore),
    ("sem_timedwait", WaitKind::Semaphore),
    ("sem_clockwait", WaitKind::Semaphore),
    ("__cxa_guard_acquire", WaitKind::Once),
    ("std::call_once", WaitKind::Once),
    ("::thread::join", WaitKind::Join),
    ("__atomic_futex_unsigned", WaitKind::Future),
    ("counting_semaphore", WaitKind::Semaphore),
    ("std::latch::", WaitKind::Barrier),
    ("std::barrier<", WaitKind::Barrier),
    ("Mutex::lock_contended", WaitKind::Mutex),
    ("RwLock::read_contended", WaitKind::ReadLock),
    ("RwLock::write_contended", WaitKind::WriteLock),
    ("Condvar::wait", WaitKind::ConditionVariable),
    ("::Once::call", WaitKind::Once),
    ("::Once::wait", WaitKind::Once),
    ("::Thread::join", WaitKind::Join),
    ("Parker::park", WaitKind::Park),
    ("std::thread::functions::park", WaitKind::Park),
    ("parking_lot_core::parking_lot::park", WaitKind::Park),
    ("std::sync::mpmc::", WaitKind::Channel),
    ("crossbeam_channel::", WaitKind::Channel),
    ("std::thread::scoped::scope", WaitKind::Scope),
    ("RawMutex::lock_slow", WaitKind::Mutex),
    ("RawRwLock::lock_shared_slow", WaitKind::ReadLock),
    ("RawRwLock::lock_upgradable_slow", WaitKind::ReadLock),
    ("RawRwLock::lock_exclusive_slow", WaitKind::WriteLock),
    ("RawRwLock::wait_for_readers", WaitKind::WriteLock),
];

/// What a thread sleeps on.
#[derive(Clone, Debug)]
pub(super) struct Blocked {
    pub(super) kind: WaitKind,
    /// An address inside the object.
    pub(super) address: Option<u64>,
    pub(super) has_timeout: bool,
    /// Whether only threads of this process can end the wait.
    pub(super) is_private: bool,
    pub(super) frame: usize,
    /// The ID of the thread that the lock records as its owner, or that is being joined.
    pub(super) owner: Option<u64>,
    /// Whether it is inside a condition variable's `wait`, and so has let go of that mutex.
    pub(super) is_in_condition: bool,
}

/// The threads, by the IDs that the program's own memory uses for them.
pub(super) struct Threads<'a> {
    pub(super) inspector: &'a Inspector,
    by_id: HashMap<u64, usize>,
    is_glibc: bool,
    /// Where in a thread's descriptor glibc keeps its ID, on the machines where that never moved.
    id_offset: Option<u64>,
}

impl<'a> Threads<'a> {
    pub(super) fn new(inspector: &'a Inspector) -> Self {
        let (symbols, target) = (inspector.symbols(), &**inspector.target());
        let mut names = target.modules().iter().map(|module| module.name());
        let is_glibc = names.any(|name| name == "libc.so.6" || name.starts_with("libc-2."))
            || target.modules().len() <= 2
                && symbols.symbol_address(0, "__libc_setup_tls").is_some();
        // Seen from outside its container, a thread has another ID than the one that it knows.
        let id_offset = match target.arch().machine {
            Machine::X86_64 if is_glibc => Some(0x2d0),
            Machine::X86 if is_glibc => Some(0x68),
            _ => None,
        };
        let ids = target.threads().iter().map(|thread| {
            let at =
                thread.thread_pointer.zip(id_offset).map(|(at, offset)| at.wrapping_add(offset));
            at.and_then(|at| target.read_uint(at, 4).ok()).filter(|&id| id > 0).unwrap_or(thread.id)
        });
        let mut by_id: HashMap<_, _> = target.threads().iter().map(|it| it.id).zip(0..).collect();
        by_id.extend(ids.zip(0..));
        Threads { inspector, by_id, is_glibc, id_offset }
    }

    pub(super) fn with_id(&self, id: u64) -> Option<usize> {
        self.by_id.get(&id).copied()
    }

    /// Whether the target is sure to list every thread. A minidump's writer may choose among them.
    pub(super) fn are_all_listed(&self) -> bool {
        let target = self.inspector.target();
        matches!(target.kind(), Kind::Core | Kind::Process) || target.arch().os == Os::Windows
    }

    fn target(&self) -> &dyn Target {
        &**self.inspector.target()
    }

    fn word(&self, address: u64, offset: u64) -> Option<u32> {
        Some(self.target().read_uint(address.checked_add(offset)?, 4).ok()? as u32)
    }

    /// The owner that a locked `pthread_mutex_t` records.
    fn mutex_owner(&self, futex: &Futex) -> Option<u64> {
        let lock = self.word(futex.address, 0).filter(|&lock| lock != 0 && self.is_glibc)?;
        let owner =
            self.word(futex.address, 8).filter(|&owner| owner > 0 && owner <= OWNER_BITS)?;
        (lock <= 2 || lock & OWNER_BITS == owner).then_some(owner.into())
    }

    /// The thread in whose descriptor the futex lies. The kernel clears that word when the thread ends.
    fn joined(&self, futex: &Futex, is_named: bool) -> Option<u64> {
        let threads = self.target().threads();
        let is_near = |position: &usize| {
            let pointer = threads[*position].thread_pointer;
            pointer.is_none_or(|it| it.abs_diff(futex.address) < DESCRIPTOR_REACH)
        };
        let by_value = self.with_id(futex.expected.into()).filter(|_| !futex.is_private);
        let by_place = || {
            let mut all = (0..threads.len()).filter(|&it| threads[it].thread_pointer.is_some());
            all.find(|position| is_named && is_near(position))
        };
        Some(threads[by_value.filter(is_near).or_else(by_place)?].id)
    }

    /// The start of the `pthread_rwlock_t` that holds the futex, and the writer that holds that.
    fn rwlock(&self, futex: &Futex, kind: WaitKind) -> Option<(u64, Option<u64>)> {
        // Threads sleep on one of three words of the lock. The kind of wait and the expected value say which.
        let offset = match (kind, futex.expected) {
            (WaitKind::WriteLock, 3) => 12,
            (WaitKind::WriteLock, _) | (_, 3) => 8,
            _ => 0,
        };
        let lock = futex.address.checked_sub(offset).filter(|_| self.is_glibc)?;
        let is_written = self.word(lock, 0)? & 1 != 0;
        let writer =
            self.word(lock, if self.target().arch().pointer_size == 8 { 24 } else { 28 })?;
        Some((lock, (is_written && writer != 0).then_some(writer.into())))
    }

    /// The owner of a `FILE`'s lock, which glibc records as the address of that thread's descriptor.
    fn stream_owner(&self, futex: &Futex) -> Option<u64> {
        let owner = self.target().read_pointer(futex.address.checked_add(8)?).ok()?;
        // A descriptor starts with its own address.
        self.target().read_pointer(owner).ok().filter(|&start| start == owner)?;
        Some(self.word(owner, self.id_offset?)?.into()).filter(|&id| self.with_id(id).is_some())
    }

    /// The lock or condition variable that a thread is queued for in parking_lot. The futex is the
    /// thread's own, and lies beside that address.
    fn parking_lot_key(&self, futex: &Futex) -> Option<u64> {
        let ty = self.inspector.symbols().find_type("parking_lot_core::parking_lot::ThreadData")?;
        let members = self.inspector.members_of(ty);
        let offset = |name| members.iter().find(|member| member.name == name)?.offset();
        let start = futex.address.checked_sub(offset("parker")?)?;
        self.target().read_pointer(start.checked_add(offset("key")?)?).ok()
    }

    /// The object of the innermost method that has debug info. For a crate that was built without
    /// any, that is a method which was compiled into its user.
    fn innermost_self(&self, stack: &Stack, mut frames: Range<usize>) -> Option<u64> {
        let inspector = self.inspector;
        let variable = frames.find_map(|frame| inspector.symbols().local(stack, frame, "self"))?;
        let name = inspector.symbols().type_name(variable.ty);
        let is_lock = name.starts_with("&parking_lot::") || name.starts_with("&lock_api::");
        inspector.resolve(&inspector.variable(&variable)).address().filter(|_| is_lock)
    }
}

/// The functions from `frame` out to the program's own code.
pub(super) fn library_functions(symbols: &Symbols, stack: &Stack, frame: usize) -> Vec<String> {
    let frames = (frame..frame + MAX_LIBRARY_FRAMES).map_while(|it| symbols.frame(stack, it));
    let is_library = |frame: &rookscope_symbols::Frame| {
        // A crate that is vendored lies among the program's own files.
        let name = frame.function.as_deref().unwrap_or_default();
        !symbols.is_own_code(frame)
            || ["parking_lot", "crossbeam"].iter().any(|it| name.starts_with(it))
    };
    frames.take_while(is_library).map(|frame| frame.function.unwrap_or_default()).collect()
}

/// What the functions say that a thread waits for. Template arguments, which may name anything, are
/// passed over.
pub(super) fn kind_by_functions(
    functions: &[String],
    table: &[(&str, WaitKind)],
) -> Option<WaitKind> {
    let kind = |function: &String| {
        let end = function.char_indices().skip(1).find(|it| it.1 == '<').map(|it| it.0 + 1);
        let name = function[..end.unwrap_or(function.len())].replace('>', "");
        table.iter().find(|(part, _)| name.contains(part)).map(|entry| entry.1)
    };
    let mut kinds = functions.iter().filter_map(kind).peekable();
    let first = kinds.peek().copied();
    kinds.find(|&kind| kind != WaitKind::Park).or(first)
}

/// What a thread sleeps on, if it does.
pub(super) fn of(threads: &Threads, stack: &Stack) -> Option<Blocked> {
    let symbols = threads.inspector.symbols();
    if threads.target().arch().os == Os::Windows {
        return windows::blocked(threads, stack);
    }
    // A handler that only writes the dump interrupts a wait, and does not end it.
    let interrupted = symbols.signal_frames(stack).into_iter().map(|frame| frame + 1);
    std::iter::once(0).chain(interrupted).find_map(|frame| {
        let futex = Futex::at(threads.target(), symbols.registers(stack, frame)?)?;
        classify(threads, &futex, stack, frame)
    })
}

fn classify(threads: &Threads, futex: &Futex, stack: &Stack, frame: usize) -> Option<Blocked> {
    let functions = &library_functions(threads.inspector.symbols(), stack, frame);
    let has = |part: &str| functions.iter().any(|function| function.contains(part));
    let named = kind_by_functions(functions, FUNCTIONS);
    let mut blocked = Blocked {
        kind: named.unwrap_or(WaitKind::Futex),
        address: Some(futex.address),
        has_timeout: futex.has_timeout,
        is_private: futex.is_private,
        frame,
        owner: None,
        is_in_condition: has("Condvar::wait") || has("Condvar>::wait") || has("pthread_cond_"),
    };
    if has("parking_lot_core::") {
        // A writer that waits for the readers to leave is queued under the next address.
        let past = u64::from(has("wait_for_readers"));
        let key = threads.parking_lot_key(futex).map(|key| key.wrapping_sub(past));
        let key = key.or_else(|| threads.innermost_self(stack, frame..frame + functions.len()));
        return Some(Blocked {
            address: key.filter(|_| blocked.kind != WaitKind::Park),
            ..blocked
        });
    }
    // libc++ makes its read-write lock of a mutex and two condition variables.
    if blocked.is_in_condition && has("__shared_mutex_base::lock") {
        let kind = if has("lock_shared") { WaitKind::ReadLock } else { WaitKind::WriteLock };
        return Some(Blocked { kind, is_in_condition: false, ..blocked });
    }
    // The functions that do the waiting are mostly private to glibc, and nameless without its debug info.
    let is_pthread = has("pthread_");
    let is_contended = futex.expected == 2;
    let takes_lock = is_contended && futex.operation == futex::WAIT
        || futex::LOCK_PI.contains(&futex.operation)
        || futex.expected & !OWNER_BITS != 0 && !futex.is_private;
    let live_owner = || threads.mutex_owner(futex).filter(|&id| threads.with_id(id).is_some());
    match named {
        Some(WaitKind::Mutex) if is_pthread => blocked.owner = threads.mutex_owner(futex),
        Some(kind @ (WaitKind::ReadLock | WaitKind::WriteLock)) if is_pthread => {
            if let Some((lock, writer)) = threads.rwlock(futex, kind) {
                (blocked.address, blocked.owner) = (Some(lock), writer);
            }
        }
        // It was woken, and now needs the mutex back.
        Some(WaitKind::ConditionVariable) if is_pthread && takes_lock => {
            if let Some(owner) = live_owner() {
                (blocked.kind, blocked.owner) = (WaitKind::Mutex, Some(owner));
            }
        }
        // Under musl, each waiter sleeps on a word of its own stack.
        Some(WaitKind::ConditionVariable) if is_pthread && !threads.is_glibc => {
            blocked.address = None
        }
        Some(WaitKind::Join) => {
            (blocked.address, blocked.owner) = (None, threads.joined(futex, true))
        }
        Some(WaitKind::Park | WaitKind::Channel | WaitKind::Scope) => blocked.address = None,
        Some(_) => {}
        None if let Some(id) = threads.joined(futex, false) => {
            (blocked.kind, blocked.address, blocked.owner) = (WaitKind::Join, None, Some(id));
        }
        None if (takes_lock || is_contended)
            && functions.first().is_none_or(|it| it != "syscall")
            && let Some(owner) = live_owner().or_else(|| threads.stream_owner(futex)) =>
        {
            (blocked.kind, blocked.owner) = (WaitKind::Mutex, Some(owner));
        }
        None if futex.is_private || functions.first().is_some_and(|it| it == "syscall") => {}
        None => return None,
    }
    Some(blocked)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kind(functions: &[&str]) -> Option<WaitKind> {
        kind_by_functions(&functions.iter().map(|&it| it.into()).collect::<Vec<_>>(), FUNCTIONS)
    }

    #[test]
    fn parking_gives_way_to_what_is_built_on_it() {
        let park = "std::sys::sync::thread_parking::futex::Parker::park";
        assert_eq!(kind(&["syscall", park]), Some(WaitKind::Park));
        assert_eq!(
            kind(&[park, "std::sync::mpmc::list::Channel<u8>::recv"]),
            Some(WaitKind::Channel)
        );
    }

    #[test]
    fn a_template_argument_says_nothing() {
        assert_eq!(kind(&["std::__atomic_wait_address<pthread_mutex_t>"]), None);
        assert_eq!(
            kind(&["<std::sys::sync::mutex::futex::Mutex>::lock_contended"]),
            Some(WaitKind::Mutex)
        );
    }
}
