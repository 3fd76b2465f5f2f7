//! Turns the `SIGBUS` of a file that shrank while mapped into a flag.
//!
//! The handler may take no lock, so watched ranges live in a list of slots that are reused but never freed.

use std::ffi::{c_int, c_void};
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::{iter, mem, ptr};

#[derive(Debug, Default)]
struct Slot {
    start: AtomicUsize,
    end: AtomicUsize,
    has_shrunk: AtomicBool,
    file: Mutex<Option<Watched>>,
    next: Option<&'static Slot>,
}

#[derive(Debug)]
struct Watched {
    path: PathBuf,
    when_mapped: Metadata,
}

static NEWEST: AtomicPtr<Slot> = AtomicPtr::new(ptr::null_mut());
static FREE: Mutex<Vec<&'static Slot>> = Mutex::new(Vec::new());
static ANY_SHRUNK: AtomicBool = AtomicBool::new(false);
static PAGE_SIZE: AtomicUsize = AtomicUsize::new(0);
static PREVIOUS_HANDLER: OnceLock<libc::sigaction> = OnceLock::new();

/// Keeps one mapping watched.
#[derive(Debug)]
pub(super) struct Watch(&'static Slot);

impl Watch {
    pub(super) fn new(bytes: &[u8], path: &Path, when_mapped: Metadata) -> Watch {
        PREVIOUS_HANDLER.get_or_init(install);
        let mut free = lock(&FREE);
        let slot = free.pop().unwrap_or_else(|| {
            let slot: &'static Slot =
                Box::leak(Box::new(Slot { next: slots().next(), ..Slot::default() }));
            NEWEST.store(ptr::from_ref(slot).cast_mut(), SeqCst);
            slot
        });
        *lock(&slot.file) = Some(Watched { path: path.to_owned(), when_mapped });
        slot.start.store(bytes.as_ptr().addr(), SeqCst);
        slot.end.store(bytes.as_ptr().addr() + bytes.len(), SeqCst);
        Watch(slot)
    }

    #[inline]
    pub(super) fn has_shrunk(&self) -> bool {
        // The handler runs in the middle of an earlier load, which must not be moved past this one.
        std::sync::atomic::compiler_fence(SeqCst);
        self.0.has_shrunk.load(Relaxed)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        *lock(&self.0.file) = None;
        self.0.end.store(0, SeqCst);
        self.0.has_shrunk.store(false, SeqCst);
        lock(&FREE).push(self.0);
    }
}

pub(super) fn first_shrunk() -> Option<PathBuf> {
    if !ANY_SHRUNK.load(SeqCst) {
        return None;
    }
    let mut has_shrunk = slots().filter(|slot| slot.has_shrunk.load(SeqCst));
    has_shrunk.find_map(|slot| Some(lock(&slot.file).as_ref()?.path.clone()))
}

pub(super) fn measure() {
    for slot in slots() {
        if let Some(Watched { path, when_mapped: old }) = &*lock(&slot.file)
            && let Ok(new) = fs::metadata(path)
            && (new.dev(), new.ino()) == (old.dev(), old.ino())
            && new.len() < old.len()
        {
            slot.mark_shrunk();
        }
    }
}

impl Slot {
    fn mark_shrunk(&self) {
        self.has_shrunk.store(true, SeqCst);
        ANY_SHRUNK.store(true, SeqCst);
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn slots() -> impl Iterator<Item = &'static Slot> {
    // SAFETY: the pointer is null or to a leaked slot, which is only changed through atomics and its mutex.
    iter::successors(unsafe { NEWEST.load(Acquire).as_ref() }, |slot| slot.next)
}

fn install() -> libc::sigaction {
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        PAGE_SIZE.store(libc::sysconf(libc::_SC_PAGESIZE) as usize, SeqCst);
        let (mut action, mut previous): (libc::sigaction, libc::sigaction) =
            (mem::zeroed(), mem::zeroed());
        action.sa_sigaction = on_bus_error as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        libc::sigaction(libc::SIGBUS, &action, &mut previous);
        previous
    }
}

extern "C" fn on_bus_error(signal: c_int, info: *mut libc::siginfo_t, _context: *mut c_void) {
    // SAFETY: the kernel passes a valid `siginfo_t`.
    let address = unsafe { (*info).si_addr() }.addr();
    for slot in slots() {
        let end = slot.end.load(SeqCst);
        if (slot.start.load(SeqCst)..end).contains(&address) && slot.end.load(SeqCst) == end {
            slot.mark_shrunk();
            let page = address & !(PAGE_SIZE.load(Relaxed) - 1);
            let flags = libc::MAP_FIXED | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            // SAFETY: this replaces only the lost tail of a mapping that the faulting thread is borrowing.
            if unsafe { libc::mmap(page as *mut c_void, end - page, libc::PROT_READ, flags, -1, 0) }
                != libc::MAP_FAILED
            {
                return;
            }
        }
    }
    // The fault is not in a watched mapping, so the previous handler gets the signal.
    // SAFETY: these calls are async-signal-safe, and the action is one that the kernel gave us.
    unsafe {
        match PREVIOUS_HANDLER.get() {
            Some(previous) => _ = libc::sigaction(signal, previous, ptr::null_mut()),
            None => _ = libc::signal(signal, libc::SIG_DFL),
        }
        libc::raise(signal);
    }
}
