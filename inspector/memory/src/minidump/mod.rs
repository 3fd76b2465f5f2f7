//! Minidumps: Windows's own, and those that Breakpad and Crashpad write on other systems.
//!
//! This file reads what all minidumps have: the machine, the dumped memory and the list of modules.
//! `threads` reads the threads and the exception. `windows`, `linux` or `apple` then finds the modules'
//! files, and takes from them the memory that the dump leaves out. `user_dump` reads the format that
//! Windows had before minidumps.

mod apple;
mod context;
mod linux;
mod threads;
pub(crate) mod user_dump;
mod windows;
mod wow64;

use std::sync::Arc;

use minidump::format::MINIDUMP_STREAM_TYPE as Stream;
use minidump::system_info::{self, Cpu};
use minidump::{
    MinidumpMiscInfo, MinidumpModule, MinidumpModuleList, MinidumpSystemInfo, MinidumpThreadList,
};

use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::{Dump, truncation_warning};
use crate::finder::FileFinder;
use crate::{
    Arch, Cause, Facts, Kind, Machine, MappedFile, OpenError, Os, Permissions, Region, Target, pe,
};

pub(crate) const MAGIC: &[u8] = b"MDMP";

type Minidump<'a> = minidump::Minidump<'a, &'a [u8]>;

/// The parts of a minidump that are read in the same way for every system.
struct Contents<'a> {
    dump: &'a Minidump<'a>,
    facts: Facts,
    space: AddressSpaceBuilder,
    /// The loaded modules, with the program first.
    modules: Vec<MinidumpModule>,
}

pub(crate) fn open(file: Arc<MappedFile>, finder: &FileFinder) -> Result<Dump, OpenError> {
    let damaged = |part: &str| {
        let problem = format!(
            "the minidump is truncated or damaged: its {part} cannot be read. Copy the whole file again"
        );
        OpenError::format(finder.dump, problem)
    };
    let dump = Minidump::read(&file[..]).map_err(|_| damaged("directory"))?;
    let system: MinidumpSystemInfo =
        dump.get_stream().map_err(|_| damaged("system information"))?;
    let modules: MinidumpModuleList = dump.get_stream().map_err(|_| damaged("list of modules"))?;
    let mut facts = Facts::new(
        Kind::Minidump,
        arch(&system).map_err(|problem| OpenError::format(finder.dump, problem))?,
    );
    facts.pid =
        dump.get_stream::<MinidumpMiscInfo>().ok().and_then(|info| info.raw.process_id().copied());
    threads::read(&dump, &file, &system, &mut facts);

    let (len, mut space) = (file.len() as u64, AddressSpaceBuilder::default());
    let streams = dump
        .all_streams()
        .map(|stream| u64::from(stream.location.rva) + u64::from(stream.location.data_size));
    let mut whole = streams.max().unwrap_or(0);
    for MemoryRange { address, size, offset } in memory_ranges(&dump, facts.arch) {
        let (range, end) = (address..address.saturating_add(size), offset.saturating_add(size));
        space.add(range.clone(), Backing::File(file.clone(), offset));
        space.add(range.clone(), Backing::Missing(Cause::Truncated));
        facts.regions.push(Region::anonymous(range, Permissions::READ_WRITE, end <= len));
        whole = whole.max(end);
    }
    if whole > len {
        facts.warnings.push(truncation_warning(Kind::Minidump, len, whole));
    }
    let contents =
        Contents { dump: &dump, facts, space, modules: modules.iter().cloned().collect() };
    let mut dump = match contents.facts.arch.os {
        Os::Linux => linux::complete(contents, finder),
        Os::Apple => apple::complete(contents, finder),
        Os::Windows => return windows::read(contents, &file).complete(&file, finder),
    }?;
    dump.mark_dumped_regions(&file);
    Ok(dump)
}

/// Warns if the program's globals cannot be read, as is usual in Breakpad's and Crashpad's dumps.
fn warn_if_only_stacks(dump: &mut Dump) {
    let program = dump.modules().first().map(|program| &*program.path);
    let is_lost = |region: &Region| {
        region.permissions.write
            && region.file.as_deref() == program
            && !dump.is_readable(region.range.start, 1)
    };
    if program.is_some() && dump.regions().iter().any(is_lost) {
        let warning = "this minidump holds the stacks but not the globals or the heap, which are unreadable. \
                       A core would have them, and so would a minidump with full memory.";
        dump.facts.warnings.push(warning.to_owned());
    }
}

fn arch(system: &MinidumpSystemInfo) -> Result<Arch, String> {
    let machine = match system.cpu {
        Cpu::X86_64 => Machine::X86_64,
        Cpu::X86 => Machine::X86,
        Cpu::Arm64 => Machine::Aarch64,
        other => {
            return Err(format!(
                "the minidump is from a {other} processor. Only x86 and AArch64 can be read"
            ));
        }
    };
    match system.os {
        system_info::Os::Windows => Ok(pe::arch(machine)),
        system_info::Os::Linux | system_info::Os::Android => {
            Ok(Arch { os: Os::Linux, ..pe::arch(machine) })
        }
        system_info::Os::MacOs | system_info::Os::Ios => {
            Ok(Arch { os: Os::Apple, ..pe::arch(machine) })
        }
        other => Err(format!(
            "the minidump is from {other:?}. Only those from Windows, Linux and Apple's systems can be read"
        )),
    }
}

struct MemoryRange {
    address: u64,
    size: u64,
    /// Where its bytes start in the file.
    offset: u64,
}

/// The dumped memory. The `minidump` crate refuses a whole list if the file ends early, so they are read here.
fn memory_ranges(dump: &Minidump, arch: Arch) -> Vec<MemoryRange> {
    let mut memory_ranges = Vec::new();
    let field = |bytes: &[u8], offset, size| arch.uint_at(bytes, offset, size).unwrap_or(0);
    if let Ok(list) = dump.get_raw_stream(Stream::Memory64ListStream as u32) {
        let mut offset = field(list, 8, 8);
        for entry in list.chunks_exact(16).skip(1).take(field(list, 0, 8) as usize) {
            let size = field(entry, 8, 8);
            memory_ranges.push(MemoryRange { address: field(entry, 0, 8), size, offset });
            offset = offset.saturating_add(size);
        }
    }
    if let Ok(list) = dump.get_raw_stream(Stream::MemoryListStream as u32) {
        // Some writers pad the count to eight bytes.
        let entries = list[list.len() % 16..].chunks_exact(16).take(field(list, 0, 4) as usize);
        memory_ranges.extend(entries.map(|it| MemoryRange {
            address: field(it, 0, 8),
            size: field(it, 8, 4),
            offset: field(it, 12, 4),
        }));
    }
    let stacks = dump
        .get_stream::<MinidumpThreadList>()
        .into_iter()
        .flat_map(|list| list.threads)
        .map(|it| it.raw.stack);
    memory_ranges.extend(stacks.map(|stack| MemoryRange {
        address: stack.start_of_memory_range,
        size: stack.memory.data_size.into(),
        offset: stack.memory.rva.into(),
    }));
    // An offset of 0 stands for no data, or data that is in another list.
    memory_ranges.retain(|range| range.offset != 0 && range.size != 0);
    memory_ranges
}
