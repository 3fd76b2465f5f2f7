//! The older form of full dump, which WinDbg's `.dump /f` writes.

use std::sync::Arc;

use minidump::CrashReason;

use super::windows::{self, WindowsDump};
use super::{context, threads};
use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::{Dump, truncation_warning};
use crate::{
    Cause, Crash, CrashRecord, Facts, FileFinder, Kind, Machine, MappedFile, Module, OpenError,
    Permissions, Region, Thread, pe,
};

pub(crate) const MAGIC: &[u8] = b"USERDU64";
const AMD64: u64 = 0x8664;

pub(crate) fn open(file: Arc<MappedFile>, finder: &FileFinder) -> Result<Dump, OpenError> {
    let problem = "the dump is truncated or damaged, or is not from x64. Copy the whole file again";
    read(&file).ok_or_else(|| OpenError::format(finder.dump, problem))?.complete(&file, finder)
}

fn read(file: &Arc<MappedFile>) -> Option<WindowsDump> {
    let arch = pe::arch(Machine::X86_64);
    let field = |bytes: &[u8], offset, size| arch.uint_at(bytes, offset, size);
    let part = |offset| file.get(usize::try_from(field(file, offset, 8)?).ok()?..);
    let table = |offset, count_at, size: usize| {
        Some(part(offset)?.get(..size * field(file, count_at, 4)? as usize)?.chunks_exact(size))
    };
    (field(file, 0x10, 4)? == AMD64).then_some(())?;
    let (mut facts, mut space) = (Facts::new(Kind::Minidump, arch), AddressSpaceBuilder::default());

    for (state, context) in table(0x48, 0x14, 80)?.zip(table(0x20, 0x14, context::X86_64_SIZE)?) {
        facts.threads.push(Thread {
            id: field(state, 0, 4)?,
            name: None,
            registers: context::x86_64(context).unwrap_or_default(),
            thread_pointer: field(state, 16, 8),
        });
    }
    // The debugger's last event: its kind, the process, the thread, and then an exception record.
    let event = part(0x40)?;
    let (code, thread) = (field(event, 16, 4)? as u32, field(event, 8, 4)?);
    facts.pid = Some(field(event, 4, 4)? as u32);
    facts.threads.sort_by_key(|it| it.id != thread);
    let parameters =
        (0..field(event, 40, 4)?.min(15) as usize).map_while(|it| field(event, 48 + 8 * it, 8));
    facts.crash = (field(event, 0, 4)? == 1).then(|| Crash {
        code,
        name: CrashReason::from_windows_code(code).to_string(),
        detail: None,
        address: field(event, 56, 8).filter(|_| threads::BAD_ACCESSES.contains(&code)),
        thread,
        record: CrashRecord::Exception(parameters.collect()),
    });

    let mut list = part(0x28)?;
    for index in 0..field(file, 0x18, 4)? {
        let (base, size) = (field(list, 0, 8)?, field(list, 8, 4)?);
        let (name, rest) = list.get(16..)?.split_at_checked(field(list, 12, 4)? as usize)?;
        let path = String::from_utf8_lossy(name).trim_end_matches('\0').into();
        let module = Module { path, base, size, bias: base, ..Module::default() };
        facts.modules.push(Module { is_main: index == 0, ..module });
        list = rest;
    }

    let (mut offset, mut mappings) = (field(file, 0x30, 8)?, Vec::new());
    for entry in table(0x38, 0x1c, 48)? {
        let (start, size, protection) =
            (field(entry, 0, 8)?, field(entry, 24, 8)?, field(entry, 36, 4)?);
        let range = start..start.saturating_add(size);
        space.add(range.clone(), Backing::File(file.clone(), offset));
        space.add(range.clone(), Backing::Missing(Cause::Truncated));
        let permissions = Permissions {
            read: protection & 0xee != 0,
            write: protection & 0xcc != 0,
            execute: protection & 0xf0 != 0,
        };
        mappings.push(Region::anonymous(range, permissions, false));
        offset = offset.saturating_add(size);
    }
    let len = file.len() as u64;
    facts.warnings.extend((offset > len).then(|| truncation_warning(Kind::Minidump, len, offset)));
    let (timestamps, flags) = (Vec::new(), windows::WITH_FULL_MEMORY);
    Some(WindowsDump { facts, space, timestamps, mappings: Some(mappings), flags })
}
