//! Which parts of the threads' stacks are in use, and which hold only what was left behind.

use crate::allocators::Words;
use crate::ranges::Ranges;
use rookscope_memory::{Machine, Module, Region, Target, Thread};
use std::ops::Range;

/// How far below the stack pointer a function may keep data.
const RED_ZONE: u64 = 128;
/// A stack whose start is not known is taken to be at most this deep.
const USUAL_STACK_SIZE: u64 = 8 << 20;
/// The entry of the auxiliary vector that points into the first thread's stack.
const AT_RANDOM: u64 = 25;
const PAGE: u64 = 4096;
/// No version of glibc's thread descriptor has more than this many bytes on either side of its links.
const DESCRIPTOR_REACH: u64 = 2048;
const MAX_THREADS: usize = 1 << 16;
/// The lists of threads have an initial value or are in a small library, so they come early in its data.
const MAX_SEARCHED_WORDS: usize = 1 << 16;

pub(crate) struct Stacks {
    /// For each thread, the part of its stack that is in use.
    pub(crate) in_use: Vec<Range<u64>>,
    /// What lies below a stack pointer, and the stacks of threads that have exited.
    pub(crate) dead: Ranges,
}

impl Stacks {
    pub(crate) fn find(target: &dyn Target) -> Self {
        let words = Words::new(target);
        let described = glibc_threads(words);
        let mut dead: Vec<_> = described.iter().flat_map(|it| it.left_behind(words)).collect();
        let mut in_use = Vec::new();
        for thread in target.threads() {
            let sp = thread.registers.sp;
            let region = target.region_at(sp).map_or(0..0, |region| region.range.clone());
            let known = described.iter().map(|it| &it.stack).find(|stack| stack.contains(&sp));
            // Neighbouring stacks can share one mapping.
            let stack = known.map_or(region.clone(), |known| {
                known.start.max(region.start)..known.end.min(region.end)
            });
            let lowest = sp.saturating_sub(RED_ZONE).min(stack.end).max(stack.start);
            in_use.push(lowest..stack.end);
            if known.is_some() {
                dead.push(stack.start..lowest);
            } else if is_own_stack(target, thread, &stack) {
                dead.push(stack.start.max(lowest.saturating_sub(USUAL_STACK_SIZE))..lowest);
            }
        }
        Self { in_use, dead: Ranges::new(dead) }
    }
}

/// The words in a thread's registers that may still be in use.
///
/// No vector register survives a call on x86-64 Linux. So while the thread is in a system call of
/// the C library, those hold only what was left there, often by malloc itself.
pub(crate) fn register_words(target: &dyn Target, thread: &Thread) -> Vec<u64> {
    const SYSCALL: u64 = 0x050f;
    const FIRST_VECTOR_REGISTER: u16 = 17;
    let pc = thread.registers.pc;
    let is_c_library = |module: &Module| {
        let name = module.name();
        ["libc.", "libc-", "libpthread", "ld-musl"].iter().any(|start| name.starts_with(start))
    };
    let is_in_call = target.arch().machine == Machine::X86_64
        && target.read_uint(pc.wrapping_sub(2), 2) == Ok(SYSCALL)
        && target.modules().iter().any(|module| module.contains(pc) && is_c_library(module));
    let live = thread.registers.iter().filter(|it| !is_in_call || it.0 < FIRST_VECTOR_REGISTER);
    live.flat_map(|(_, value)| [value as u64, (value >> 64) as u64]).collect()
}

/// Whether a mapping is the stack that the system gave this thread. Below the stack of a fiber or a
/// signal handler may lie other fibers' stacks, or any other live data.
fn is_own_stack(target: &dyn Target, thread: &Thread, mapping: &Range<u64>) -> bool {
    let Some(first_stack) = target.auxv(AT_RANDOM) else { return true };
    mapping.contains(&first_stack)
        || thread.thread_pointer.is_some_and(|at| (thread.registers.sp..mapping.end).contains(&at))
}

/// A thread that glibc made. Its descriptor lies at the top of its stack, and is on one of three
/// lists: of stacks in use, of stacks that the program supplied, and of stacks kept for new threads.
struct GlibcThread {
    /// The address of the descriptor's links, which the thread's ID follows.
    links: u64,
    id: i32,
    stack: Range<u64>,
    /// Whether it is on the list of stacks that are kept for new threads.
    is_cached: bool,
}

impl GlibcThread {
    fn read(words: Words, links: u64) -> Option<Self> {
        let id = words.target.read_uint(links.checked_add(2 * words.word)?, 4).ok()? as i32;
        // The descriptor holds the stack's address and then its size, at an offset that varies.
        let stack = (0..DESCRIPTOR_REACH / words.word).find_map(|index| {
            let (start, size) = (words.at(links, index)?, words.at(links, index + 1)?);
            let end = start.checked_add(size).filter(|&end| start < links && links < end)?;
            let is_stack =
                start > 0 && links - start >= PAGE && end - links < (links - start).min(1 << 20);
            (is_stack && size < start).then_some(start..end)
        })?;
        Some(Self { links, id, stack, is_cached: false })
    }

    /// If the thread has exited, the memory that it left behind.
    fn left_behind(&self, words: Words) -> Vec<Range<u64>> {
        let threads = words.target.threads();
        let is_running = |thread: &Thread| {
            self.stack.contains(&thread.registers.sp)
                || thread.thread_pointer.is_some_and(|at| self.stack.contains(&at))
        };
        // The kernel clears the ID when the thread exits, and older versions set it to -1 on a join.
        if self.id > 0 || threads.iter().any(is_running) {
            return Vec::new();
        }
        // On x86 the descriptor starts with its own address, and the thread-locals lie below it. Its
        // first words stay alive, since they hold glibc's table of this thread's storage.
        let before = (0..DESCRIPTOR_REACH).step_by(words.word as usize).map(|it| self.links - it);
        let start = before.skip(2).find(|&at| words.at(at, 0) == Some(at));
        let mut dead = Vec::from_iter(Some(self.stack.start..start.unwrap_or(self.links)));
        // Until the thread is joined, the rest of the descriptor holds its result.
        if start.is_some() && (self.is_cached || self.id < 0) {
            dead.push(self.links..self.stack.end);
        }
        dead
    }
}

/// The threads on glibc's lists, whose heads are in the loader, in libpthread or in a static program.
fn glibc_threads(words: Words) -> Vec<GlibcThread> {
    let target = words.target;
    let has_lists =
        |it: &&Module| ["ld-", "libpthread"].iter().any(|name| it.name().starts_with(name));
    let has_loader = target.modules().iter().any(|module| has_lists(&module));
    let may_have_lists = |region: &&Region| {
        let mut modules = target.modules().iter().filter(|it| it.contains(region.range.start));
        match has_loader {
            true => modules.any(|module| has_lists(&module)),
            // In a core that names no libraries, the loader's data is one of the small mappings.
            false => modules.next().is_some() || region.range.end - region.range.start <= 16 * PAGE,
        }
    };
    let data = target.regions().iter().filter(|it| it.permissions.write).filter(may_have_lists);
    let mut threads = Vec::new();
    for region in data {
        for head in region.range.clone().step_by(words.word as usize).take(MAX_SEARCHED_WORDS) {
            let list = thread_list(words, head, MAX_THREADS - threads.len());
            threads.extend(list.into_iter().flatten());
        }
    }
    threads
}

/// The threads on the doubly linked list whose head is at this address, if it is such a list.
fn thread_list(words: Words, head: u64, limit: usize) -> Option<Vec<GlibcThread>> {
    let (mut threads, mut at) = (Vec::new(), head);
    for _ in 0..limit {
        let next = words.at(at, 0).filter(|&next| next != at && words.at(next, 1) == Some(at))?;
        if next == head {
            // The head of the list of kept stacks is followed by the sum of their sizes.
            let sizes = threads.iter().map(|it: &GlibcThread| it.stack.end - it.stack.start);
            let is_cached = words.at(head, 2) == Some(sizes.fold(0, u64::saturating_add));
            threads.iter_mut().for_each(|thread| thread.is_cached = is_cached);
            return Some(threads);
        }
        // The first thread's descriptor is on a list too, and names no stack. Any other list soon ends here.
        let is_first_thread = || {
            let id = words.target.read_uint(next.saturating_add(2 * words.word), 4).ok();
            words.target.threads().iter().any(|thread| Some(thread.id) == id)
        };
        match GlibcThread::read(words, next) {
            Some(thread) => threads.push(thread),
            None if is_first_thread() => {}
            None => return None,
        }
        at = next;
    }
    None
}
