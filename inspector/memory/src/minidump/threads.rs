//! The threads and the exception of a minidump.

use minidump::{
    MinidumpBreakpadInfo, MinidumpContext, MinidumpException, MinidumpRawContext,
    MinidumpSystemInfo, MinidumpThreadList, MinidumpThreadNames,
};

use super::{Minidump, context};
use crate::elf::signal;
use crate::{Crash, CrashRecord, Facts, Machine, Os, Registers, Thread};

/// What Breakpad and Crashpad record for a dump that the program asked for.
const DUMP_REQUESTED: [u32; 3] = [0, 0xffff_ffff, 0x0517_a7ed];
/// What they record for such a dump on Apple's systems.
const SIMULATED: u32 = u32::from_be_bytes(*b"CPsx");
/// `EXCEPTION_ACCESS_VIOLATION` and `EXCEPTION_IN_PAGE_ERROR`, which record an address.
pub(super) const BAD_ACCESSES: [u32; 2] = [0xc000_0005, 0xc000_0006];
const EXC_BAD_ACCESS: u32 = 1;

pub(super) fn read(dump: &Minidump, file: &[u8], system: &MinidumpSystemInfo, facts: &mut Facts) {
    let exception = dump.get_stream::<MinidumpException>().ok();
    let names = dump.get_stream::<MinidumpThreadNames>().unwrap_or_default();
    let requester =
        dump.get_stream::<MinidumpBreakpadInfo>().ok().and_then(|info| info.requesting_thread_id);
    for thread in dump.get_stream::<MinidumpThreadList>().into_iter().flat_map(|list| list.threads)
    {
        let id = thread.raw.thread_id;
        // The thread list has the crashed thread's registers inside its exception handler. The
        // exception record has them at the crash.
        let own_exception = exception.as_ref().filter(|exception| exception.thread_id == id);
        let locations = own_exception.map(|it| it.raw.thread_context).into_iter();
        let mut contexts = locations
            .chain([thread.raw.thread_context])
            .filter_map(|it| file.get(it.rva as usize..)?.get(..it.data_size as usize));
        let registers = match facts.arch.machine {
            Machine::X86_64 => contexts.find_map(context::x86_64),
            Machine::X86 => contexts.find_map(context::x86),
            _ => own_exception
                .and_then(|it| it.context(system, None))
                .or_else(|| thread.context(system, None))
                .map(|context| arm(&context)),
        };
        facts.threads.push(Thread {
            id: id.into(),
            name: names.get_name(id).map(String::from).filter(|name| !name.is_empty()),
            registers: registers.unwrap_or_default(),
            thread_pointer: Some(thread.raw.teb).filter(|&address| address != 0),
        });
    }
    let first = exception.as_ref().map(|exception| exception.thread_id).or(requester);
    facts.threads.sort_by_key(|thread| Some(thread.id) != first.map(u64::from));
    facts.crash = exception.and_then(|exception| crash(&exception, system, facts.arch.os));
    if facts.arch.os == Os::Windows
        && facts.threads.first().is_none_or(|thread| thread.registers.is_empty())
    {
        let warning = "the minidump has no registers for its first thread, so there is no stack for it. \
                       Write dumps from an exception filter, and pass the exception to MiniDumpWriteDump.";
        facts.warnings.push(warning.to_owned());
    }
}

fn crash(exception: &MinidumpException, system: &MinidumpSystemInfo, os: Os) -> Option<Crash> {
    let (record, thread) = (&exception.raw.exception_record, exception.thread_id.into());
    let code = Some(record.exception_code)
        .filter(|code| !DUMP_REQUESTED.contains(code) && *code != SIMULATED)?;
    let is_access = match os {
        Os::Linux => {
            // Older versions of Breakpad record the address, but leave the signal's code at 0.
            const UNKNOWN_FAULT: i32 = 0x7f;
            let address = Some(record.exception_address);
            return Some(match record.exception_flags as i32 {
                0 => Crash {
                    record: CrashRecord::None,
                    ..signal::describe(code, UNKNOWN_FAULT, address, thread)
                },
                reason => signal::describe(code, reason, address, thread),
            });
        }
        Os::Apple => code == EXC_BAD_ACCESS,
        Os::Windows => BAD_ACCESSES.contains(&code) && record.number_parameters >= 2,
    };
    let parameters =
        record.exception_information.into_iter().take(record.number_parameters as usize).collect();
    Some(Crash {
        code,
        name: exception.get_crash_reason(system.os, system.cpu).to_string(),
        detail: None,
        address: is_access.then(|| exception.get_crash_address(system.os, system.cpu)),
        thread,
        record: if os == Os::Windows {
            CrashRecord::Exception(parameters)
        } else {
            CrashRecord::None
        },
    })
}

fn arm(context: &MinidumpContext) -> Registers {
    let mut registers = Registers::default();
    match &context.raw {
        MinidumpRawContext::Arm64(raw) => {
            set_arm(&mut registers, &raw.iregs, raw.sp, raw.pc, &raw.float_regs)
        }
        MinidumpRawContext::OldArm64(raw) => {
            set_arm(&mut registers, &raw.iregs, raw.sp, raw.pc, &raw.float_regs)
        }
        _ => {}
    }
    registers.find_pc_and_sp(Machine::Aarch64);
    registers
}

fn set_arm(registers: &mut Registers, general: &[u64], sp: u64, pc: u64, vectors: &[u128]) {
    (0..)
        .zip(general.iter().chain(&[sp, pc]))
        .for_each(|(number, value)| registers.set(number, (*value).into()));
    (64..).zip(vectors).for_each(|(number, value)| registers.set(number, *value));
}
