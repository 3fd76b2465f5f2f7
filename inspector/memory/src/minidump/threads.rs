//! The threads and the exception of a minidump.

use minidump::{
    MinidumpBreakpadInfo, MinidumpContext, MinidumpException, MinidumpRawContext,
    MinidumpSystemInfo, MinidumpThreadList, MinidumpThreadNames,
};

use super::Minidump;
use crate::elf::signal;
use crate::{Crash, CrashRecord, Facts, Machine, Os, Registers, Thread};

/// What Breakpad and Crashpad record for a dump that the program asked for.
const DUMP_REQUESTED: [u32; 3] = [0, 0xffff_ffff, 0x0517_a7ed];
const EXCEPTION_ACCESS_VIOLATION: u32 = 0xc000_0005;
const EXCEPTION_IN_PAGE_ERROR: u32 = 0xc000_0006;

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
        let registers = if facts.arch.machine == Machine::X86_64 {
            let contexts = own_exception
                .map(|it| it.raw.thread_context)
                .into_iter()
                .chain([thread.raw.thread_context]);
            contexts
                .filter_map(|it| file.get(it.rva as usize..)?.get(..it.data_size as usize))
                .find_map(x86_64)
        } else {
            let context = own_exception
                .and_then(|it| it.context(system, None))
                .or_else(|| thread.context(system, None));
            context.map(|context| other_machine(&context, facts.arch.machine))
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
    let code = Some(record.exception_code).filter(|code| !DUMP_REQUESTED.contains(code))?;
    if os == Os::Linux {
        return Some(signal::describe(
            code,
            record.exception_flags as i32,
            Some(record.exception_address),
            thread,
        ));
    }
    let is_access = matches!(code, EXCEPTION_ACCESS_VIOLATION | EXCEPTION_IN_PAGE_ERROR)
        && record.number_parameters >= 2;
    Some(Crash {
        code,
        name: exception.get_crash_reason(system.os, system.cpu).to_string(),
        detail: None,
        address: is_access.then(|| exception.get_crash_address(system.os, system.cpu)),
        thread,
        record: CrashRecord::Exception(
            record
                .exception_information
                .into_iter()
                .take(record.number_parameters as usize)
                .collect(),
        ),
    })
}

/// Reads an x64 `CONTEXT`. The `minidump` crate refuses the shorter one that LLDB writes.
fn x86_64(context: &[u8]) -> Option<Registers> {
    const HAS_VECTORS: u8 = 8;
    let mut registers = Registers::default();
    let numbers = [0, 2, 1, 3, 7, 6, 4, 5].into_iter().chain(8..=16);
    for (number, bytes) in numbers.zip(context.get(120..256)?.as_chunks().0) {
        registers.set(number, u64::from_le_bytes(*bytes).into());
    }
    let vectors =
        context.get(416..).filter(|_| context.len() >= 768 && context[48] & HAS_VECTORS != 0);
    for (number, bytes) in (17..33).zip(vectors.unwrap_or_default().as_chunks().0) {
        registers.set(number, u128::from_le_bytes(*bytes));
    }
    registers.find_pc_and_sp(Machine::X86_64);
    Some(registers).filter(|registers| registers.sp != 0 || registers.pc != 0)
}

fn other_machine(context: &MinidumpContext, machine: Machine) -> Registers {
    let mut registers = Registers::default();
    match &context.raw {
        MinidumpRawContext::X86(raw) => {
            let values =
                [raw.eax, raw.ecx, raw.edx, raw.ebx, raw.esp, raw.ebp, raw.esi, raw.edi, raw.eip];
            (0..).zip(values).for_each(|(number, value)| registers.set(number, value.into()));
        }
        MinidumpRawContext::Arm64(raw) => {
            set_arm(&mut registers, &raw.iregs, raw.sp, raw.pc, &raw.float_regs)
        }
        MinidumpRawContext::OldArm64(raw) => {
            set_arm(&mut registers, &raw.iregs, raw.sp, raw.pc, &raw.float_regs)
        }
        _ => {}
    }
    registers.find_pc_and_sp(machine);
    registers
}

fn set_arm(registers: &mut Registers, general: &[u64], sp: u64, pc: u64, vectors: &[u128]) {
    (0..)
        .zip(general.iter().chain(&[sp, pc]))
        .for_each(|(number, value)| registers.set(number, (*value).into()));
    (64..).zip(vectors).for_each(|(number, value)| registers.set(number, *value));
}
