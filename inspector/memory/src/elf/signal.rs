//! Linux's signals, by name.

use crate::{Arch, Crash, CrashRecord};

const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP \
                     TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
const SIGILL: u32 = 4;
const SIGBUS: u32 = 7;
const SIGFPE: u32 = 8;
const SIGSEGV: u32 = 11;
const SIGSTOP: u32 = 19;
const SI_KERNEL: i32 = 0x80;
/// `SI_USER`, `SI_QUEUE` and `SI_TKILL`.
const SENT_BY_A_PROCESS: [i32; 3] = [0, -1, -6];

/// The crash that a core's status and `siginfo` describe. A process that a debugger stopped has not
/// crashed.
pub(super) fn from_notes(
    arch: Arch,
    number: u32,
    info: Option<&[u8]>,
    thread: u64,
) -> Option<Crash> {
    if number == 0 || number == SIGSTOP {
        return None;
    }
    let info =
        info.filter(|info| arch.uint_at(info, 0, 4) == Some(number.into())).unwrap_or_default();
    let code = arch.uint_at(info, 8, 4).unwrap_or(0) as i32;
    let fields = 12usize.next_multiple_of(arch.word());
    let mut crash = describe(number, code, arch.uint_at(info, fields, arch.word()), thread);
    let sender = arch.uint_at(info, fields, 4).filter(|_| SENT_BY_A_PROCESS.contains(&code));
    crash.record = match info {
        [] => CrashRecord::None,
        _ => CrashRecord::Signal { code, sender: sender.map(|pid| pid as u32) },
    };
    Some(crash)
}

/// `code` and `address` are `si_code` and `si_addr`.
pub(crate) fn describe(number: u32, code: i32, address: Option<u64>, thread: u64) -> Crash {
    let name = NAMES.split(' ').nth((number as usize).wrapping_sub(1));
    let detail = match (number, code) {
        (SIGSEGV, 1) => Some("address not mapped"),
        (SIGSEGV, 2) => Some("access not permitted"),
        (SIGSEGV | SIGBUS, SI_KERNEL) => Some("general protection fault"),
        (SIGBUS, 1) => Some("misaligned address"),
        (SIGBUS, 2) => Some("no such page, as past the end of a mapped file"),
        (SIGFPE, 1) => Some("integer division by zero"),
        _ => None,
    };
    // A signal that a process sent has the sender's ID where a fault has its address.
    let is_fault =
        matches!(number, SIGILL | SIGBUS | SIGFPE | SIGSEGV) && (1..SI_KERNEL).contains(&code);
    Crash {
        code: number,
        name: name.map_or_else(|| format!("signal {number}"), |name| format!("SIG{name}")),
        detail: detail.map(str::to_owned),
        address: address.filter(|_| is_fault),
        thread,
        record: CrashRecord::Signal { code, sender: None },
    }
}
