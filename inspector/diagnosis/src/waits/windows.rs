//! Says what a Windows thread sleeps on.
//!
//! The arguments of the system's functions are gone by the time that they sleep. But those functions
//! keep the address of a critical section in a register or on the stack, and its contents identify it.

use super::WaitKind;
use super::blocked::{Blocked, Threads, kind_by_functions, library_functions};
use rookscope_symbols::Stack;

const FUNCTIONS: &[(&str, WaitKind)] = &[
    ("RtlEnterCriticalSection", WaitKind::Mutex),
    ("RtlpEnterCriticalSection", WaitKind::Mutex),
    ("RtlpWaitForCriticalSection", WaitKind::Mutex),
    ("RtlpWaitOnCriticalSection", WaitKind::Mutex),
];
/// How much of the stack is searched for the critical section.
const MAX_SEARCHED_BYTES: u64 = 4096;

pub(super) fn blocked(threads: &Threads, stack: &Stack) -> Option<Blocked> {
    let (symbols, target) = (threads.inspector.symbols(), threads.inspector.target());
    let functions = library_functions(symbols, stack, 0);
    functions.first().filter(|innermost| innermost.contains("Wait"))?;
    let kind = kind_by_functions(&functions, FUNCTIONS)?;
    let word = u64::from(target.arch().pointer_size);
    // A critical section is its debug record, a lock count, a recursion count and its owner's ID.
    let owner = |section: u64| {
        let recursion = target.read_uint(section.checked_add(word + 4)?, 4).ok()?;
        let owner = target.read_pointer(section.checked_add(word + 8)?).ok()?;
        let record = target.read_pointer(section).ok()?;
        let has_no_record = record == 0 || record == u64::MAX >> (64 - 8 * word);
        let points_back = || {
            target
                .read_pointer(record.wrapping_add(word))
                .ok()
                .is_none_or(|it| it == section || it == 0)
        };
        let is_held = (1..1 << 16).contains(&recursion) && owner != stack.thread().id;
        (is_held && threads.with_id(owner).is_some() && (has_no_record || points_back()))
            .then_some(owner)
    };
    let is_waiting = |function: &String| FUNCTIONS.iter().any(|(name, _)| function.contains(name));
    let outermost = functions.iter().rposition(is_waiting)?;
    // Further in, the registers are those of the waiting function, and not those that its caller left.
    let innermost = functions.iter().position(is_waiting)?;
    let in_registers = (innermost..=outermost).filter_map(|frame| symbols.registers(stack, frame));
    let in_registers = in_registers.flat_map(|it| it.iter().map(|(_, value)| value as u64));
    let start = stack.thread().registers.sp;
    let end = symbols.frame_base(stack, outermost).unwrap_or(start).saturating_add(word);
    let slots = (start..end.min(start.saturating_add(MAX_SEARCHED_BYTES))).step_by(word as usize);
    let words = in_registers.chain(slots.filter_map(|at| target.read_pointer(at).ok()));
    let mut found: Vec<_> = words.filter_map(|at| Some((at, owner(at)?))).collect();
    found.sort_unstable();
    found.dedup();
    // Of several that other threads hold, it cannot be told which one this thread wants.
    let only = if let [only] = found[..] { Some(only) } else { None };
    let (address, owner) = only.unzip();
    let (has_timeout, is_private, is_in_condition) = (false, true, false);
    Some(Blocked { kind, address, has_timeout, is_private, frame: 0, owner, is_in_condition })
}
