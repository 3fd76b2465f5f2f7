//! The threads and the exception of a minidump.

use minidump::{
    MinidumpBreakpadInfo, MinidumpContext, MinidumpException, MinidumpRawContext,
    MinidumpSystemInfo, MinidumpThreadList, MinidumpThreadNames,
};

use super::Minidump;
use crate::elf::signal;
use crate::{Crash, Facts, Machine, Os, Registers, Thread};

const X86_64: &str = "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip";
const X86: &str = "eax ecx edx ebx esp ebp esi edi eip";
const FXSAVE_XMM: usize = 160;
/// What Breakpad and Crashpad record for a dump that the program asked for.
const DUMP_REQUESTED: [u32; 3] = [0, 0xffff_ffff, 0x0517_a7ed];
const EXCEPTION_ACCESS_VIOLATION: u32 = 0xc000_0005;
const EXCEPTION_IN_PAGE_ERROR: u32 = 0xc000_0006;

pub(super) fn read(dump: &Minidump, system: &MinidumpSystemInfo, facts: &mut Facts) {
    let exception = dump.get_stream::<MinidumpException>().ok();
    let names = dump.get_stream::<MinidumpThreadNames>().unwrap_or_default();
    let requester =
        dump.get_stream::<MinidumpBreakpadInfo>().ok().and_then(|info| info.requesting_thread_id);
    for thread in dump.get_stream::<MinidumpThreadList>().into_iter().flat_map(|list| list.threads)
    {
        let id = thread.raw.thread_id;
        // The list has the crashed thread inside its handler. The exception has it where it crashed.
        let struck = exception.as_ref().filter(|exception| exception.thread_id == id);
        let context =
            struck.and_then(|it| it.context(system, None)).or_else(|| thread.context(system, None));
        facts.threads.push(Thread {
            id: id.into(),
            name: names.get_name(id).map(String::from).filter(|name| !name.is_empty()),
            registers: context
                .map(|context| registers(&context, facts.arch.machine))
                .unwrap_or_default(),
            thread_pointer: Some(thread.raw.teb).filter(|&address| address != 0),
        });
    }
    let first = exception.as_ref().map(|exception| exception.thread_id).or(requester);
    facts.threads.sort_by_key(|thread| Some(thread.id) != first.map(u64::from));
    facts.crash = exception.and_then(|exception| crash(&exception, system, facts.arch.os));
    if facts.threads.first().is_none_or(|thread| thread.registers.is_empty()) {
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
    })
}

fn registers(context: &MinidumpContext, machine: Machine) -> Registers {
    let mut registers = Registers::default();
    let mut set_named = |names: &str| {
        for (number, name) in (0..).zip(names.split(' ')) {
            context
                .get_register(name)
                .into_iter()
                .for_each(|value| registers.set(number, value.into()));
        }
    };
    match &context.raw {
        MinidumpRawContext::Amd64(raw) => {
            const HAS_FLOATS: u32 = 8;
            set_named(X86_64);
            let vectors = raw.float_save[FXSAVE_XMM..]
                .as_chunks()
                .0
                .iter()
                .filter(|_| raw.context_flags & HAS_FLOATS != 0);
            (17..33)
                .zip(vectors)
                .for_each(|(number, bytes)| registers.set(number, u128::from_le_bytes(*bytes)));
        }
        MinidumpRawContext::X86(_) => set_named(X86),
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
