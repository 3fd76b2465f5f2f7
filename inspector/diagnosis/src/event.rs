//! Finds what stopped the program.
//!
//! The signal that a dump records is often not the first one. A crash handler prints a stack and
//! calls `abort`, or raises the signal again. The kernel saved the registers of the first fault on
//! the stack before it called the handler, and the instruction there shows what went wrong.

use rookscope_memory::{Crash, CrashRecord, Machine, Os, Registers, Target};

use crate::code::{Access, Flow, Instruction, Operand};
use crate::functions::canonical;
use crate::{FrameId, Subject};

const SIGILL: u32 = 4;
const SIGTRAP: u32 = 5;
const SIGABRT: u32 = 6;
const SIGBUS: u32 = 7;
const SIGFPE: u32 = 8;
const SIGSEGV: u32 = 11;
/// The `si_code` of a general protection fault, which has no address.
const SI_KERNEL: u64 = 0x80;
/// How many frames lie between the system call that raises a signal and `abort`.
const MAX_RAISING_FRAMES: usize = 8;

/// What the processor or the system reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    BadAccess,
    /// The address is mapped, but its page could not be had.
    Bus,
    Arithmetic,
    /// An instruction that is invalid, or that exists to stop the program.
    Illegal,
    /// The program ended itself.
    Abort,
    /// Windows tells these three apart by the exception's code.
    StackOverflow,
    HeapCorruption,
    Thrown,
    /// A Windows program ended itself, and gave this reason.
    FastFail(u64),
    /// Any other signal or exception, such as one that another process sent.
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Event {
    pub(crate) kind: Kind,
    /// The frame that it interrupted.
    pub(crate) at: FrameId,
    /// The address whose access faulted.
    pub(crate) address: Option<u64>,
    /// A handler ran for it, so the dump does not record it directly.
    pub(crate) was_handled: bool,
}

impl Event {
    /// `None` if no thread has crashed.
    pub(crate) fn first(subject: &dyn Subject) -> Option<Event> {
        let target = &**subject.inspector().target();
        let crash = target.crash();
        let recorded = crash.map(|crash| {
            let thread = target.threads().iter().position(|it| it.id == crash.thread).unwrap_or(0);
            let at = FrameId { thread, frame: 0 };
            let kind = kind_of(crash, target.arch().os);
            // QEMU and Breakpad do not record the address.
            let computed = || certain_fault(target, &target.threads().get(thread)?.registers)?.1;
            let address = crash.address.or_else(|| computed().filter(|_| kind == Kind::BadAccess));
            let event = Event { kind, at, address, was_handled: false };
            under_handler(subject, thread)
                .or_else(|| raised_again(subject, crash, at))
                .unwrap_or(event)
        });
        // A handler may be waiting while another thread or process takes the dump.
        let in_any_thread =
            || (0..target.threads().len()).find_map(|thread| under_handler(subject, thread));
        match recorded {
            Some(event) if event.kind != Kind::Other => Some(event),
            other => in_any_thread().or(other),
        }
    }
}

fn kind_of(crash: &Crash, os: Os) -> Kind {
    match (&crash.record, crash.code) {
        (CrashRecord::Exception(parameters), code) => match code {
            0xc000_0005 | 0x8000_0001 => Kind::BadAccess,
            0xc000_0006 | 0x8000_0002 => Kind::Bus,
            0xc000_008e | 0xc000_0094 | 0xc000_0095 => Kind::Arithmetic,
            0xc000_001d | 0xc000_0096 | 0x8000_0003 => Kind::Illegal,
            0xc000_00fd => Kind::StackOverflow,
            0xc000_0374 => Kind::HeapCorruption,
            0xe06d_7363 => Kind::Thrown,
            0xc000_0409 => Kind::FastFail(parameters.first().copied().unwrap_or(u64::MAX)),
            // The C runtime's `abort` and its check of a function's arguments.
            0x4000_0015 | 0xc000_000d | 0xc000_0417 => Kind::Abort,
            _ => Kind::Other,
        },
        (_, SIGABRT) if os == Os::Linux => Kind::Abort,
        _ if is_sent(crash) => Kind::Other,
        (_, number) if os == Os::Linux => kind_of_signal(number),
        _ => match crash.name.split(|c: char| c != '_' && !c.is_ascii_uppercase()).next() {
            Some("EXC_BAD_ACCESS") => Kind::BadAccess,
            Some("EXC_ARITHMETIC") => Kind::Arithmetic,
            Some("EXC_BAD_INSTRUCTION" | "EXC_BREAKPOINT") => Kind::Illegal,
            _ if crash.to_string().contains("SIGABRT") => Kind::Abort,
            _ => Kind::Other,
        },
    }
}

fn is_sent(crash: &Crash) -> bool {
    matches!(
        crash.record,
        CrashRecord::Signal { code: ..0, .. } | CrashRecord::Signal { sender: Some(_), .. }
    )
}

fn kind_of_signal(number: u32) -> Kind {
    match number {
        SIGSEGV => Kind::BadAccess,
        SIGBUS => Kind::Bus,
        SIGFPE => Kind::Arithmetic,
        SIGILL | SIGTRAP => Kind::Illegal,
        _ => Kind::Other,
    }
}

/// A handler raised its signal again and returned, so the thread is back at the faulting instruction.
fn raised_again(subject: &dyn Subject, crash: &Crash, at: FrameId) -> Option<Event> {
    let target = &**subject.inspector().target();
    let registers = &target.threads().get(at.thread).filter(|_| is_sent(crash))?.registers;
    let (kind, address) = certain_fault(target, registers)?;
    (kind == kind_of_signal(crash.code)).then_some(Event { kind, at, address, was_handled: true })
}

/// The earliest fault for which a handler is still running in this thread.
fn under_handler(subject: &dyn Subject, thread: usize) -> Option<Event> {
    let (symbols, stack) = (subject.inspector().symbols(), subject.stack(thread)?);
    let target = &**symbols.target();
    symbols.signal_frames(stack).into_iter().rev().find_map(|signal_frame| {
        let frame = signal_frame + 1;
        let registers = symbols.registers(stack, frame)?;
        let aborted = || {
            let frames =
                (frame..frame + MAX_RAISING_FRAMES).map_while(|it| symbols.frame(stack, it));
            let mut names =
                frames.take_while(|it| !symbols.is_own_code(it)).filter_map(|it| it.function);
            names.any(|name| canonical(&name) == "abort").then_some((Kind::Abort, None))
        };
        let (kind, address) =
            saved_fault(target, symbols.registers(stack, signal_frame)?.sp, registers)
                .or_else(|| certain_fault(target, registers))
                .or_else(aborted)?;
        Some(Event { kind, at: FrameId { thread, frame }, address, was_handled: true })
    })
}

/// The fault in the `siginfo` that the kernel put on the stack at a signal frame.
///
/// Unless the handler asked for it, x86-64 leaves there whatever the stack held. So it counts only
/// if the interrupted instruction agrees with it.
fn saved_fault(
    target: &dyn Target,
    frame: u64,
    interrupted: &Registers,
) -> Option<(Kind, Option<u64>)> {
    const UCONTEXT_SIZE: u64 = 304;
    let info = match target.arch().machine {
        Machine::X86_64 => frame.checked_add(UCONTEXT_SIZE)?,
        Machine::Aarch64 => frame,
        Machine::X86 | Machine::Other => return None,
    };
    let field = |offset, size| target.read_uint(info.checked_add(offset)?, size).ok();
    let (kind, code, address) = (kind_of_signal(field(0, 4)? as u32), field(8, 4)?, field(16, 8)?);
    let is_accessed = || {
        let touches =
            |(start, access): (u64, Access)| address.wrapping_sub(start) < access.size.max(64);
        accesses(target, interrupted).into_iter().any(touches)
    };
    let agrees = (1..SI_KERNEL).contains(&code) && (address == interrupted.pc || is_accessed());
    (agrees && kind != Kind::Other).then_some((kind, Some(address)))
}

/// What the instruction at `registers.pc` reads and writes, each after its address.
pub(crate) fn accesses(target: &dyn Target, registers: &Registers) -> Vec<(u64, Access)> {
    let all = Instruction::at(target, registers.pc).into_iter().flat_map(|it| it.accesses);
    all.filter_map(|access| {
        Some((target.arch().untagged(access.address.evaluate(target.arch(), registers)?), access))
    })
    .collect()
}

/// Whether the target shows that the program could not make this access.
pub(crate) fn is_forbidden(target: &dyn Target, address: u64, is_write: bool) -> bool {
    match target.region_at(target.arch().untagged(address)) {
        Some(region) => !region.permissions.read || is_write && !region.permissions.write,
        None => {
            target.run_at(address).is_err_and(|it| it.cause == rookscope_memory::Cause::Unmapped)
        }
    }
}

/// The fault that the next instruction cannot avoid.
fn certain_fault(target: &dyn Target, registers: &Registers) -> Option<(Kind, Option<u64>)> {
    // Only a core is sure to say which memory may be executed.
    let region = target
        .region_at(registers.pc)
        .filter(|it| it.dumped && target.kind() == rookscope_memory::Kind::Core);
    if is_forbidden(target, registers.pc, false) || region.is_some_and(|it| !it.permissions.execute)
    {
        return Some((Kind::BadAccess, Some(registers.pc)));
    }
    let instruction = Instruction::at(target, registers.pc)?;
    let forbidden =
        |(address, access): &(u64, Access)| is_forbidden(target, *address, access.is_write);
    if let Some((address, _)) = accesses(target, registers).into_iter().find(forbidden) {
        return Some((Kind::BadAccess, Some(address)));
    }
    let value = |operand| match operand {
        Operand::Value(sum, width) => Some(width.extend(sum.evaluate(target.arch(), registers)?)),
        Operand::Memory(sum, width) => {
            target.read_uint(sum.evaluate(target.arch(), registers)?, width.bytes as usize).ok()
        }
    };
    if instruction.divisor.and_then(value) == Some(0) {
        return Some((Kind::Arithmetic, None));
    }
    (instruction.flow == Flow::Trap).then_some((Kind::Illegal, None))
}
