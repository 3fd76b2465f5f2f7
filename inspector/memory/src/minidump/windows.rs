//! A dump of a Windows program, completed from its PE files.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use minidump::{MinidumpMemoryInfo, MinidumpMemoryInfoList, MinidumpModule};

use super::{Contents, wow64};
use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::Dump;
use crate::elf::header::read_available;
use crate::elf::linux_dump::disjoint;
use crate::finder::{Candidate, FileFinder, Search, Wanted, first_match};
use crate::pe::{self, Header};
use crate::{Cause, Facts, MappedFile, Module, OpenError, Permissions, Region, Target};

const WITH_DATA_SEGMENTS: u64 = 0x1;
pub(super) const WITH_FULL_MEMORY: u64 = 0x2;
const WITH_PRIVATE_READ_WRITE_MEMORY: u64 = 0x200;
const COMMITTED: u32 = 0x1000;

/// What a dump from Windows says, in either of its formats.
pub(super) struct WindowsDump {
    /// Its modules are as the dump lists them.
    pub(super) facts: Facts,
    pub(super) space: AddressSpaceBuilder,
    /// When each module was linked. Empty if only the modules' headers say.
    pub(super) timestamps: Vec<u32>,
    /// The committed memory, dumped or not, if the dump lists it.
    pub(super) mappings: Option<Vec<Region>>,
    /// The `MINIDUMP_TYPE` that it was written with.
    pub(super) flags: u64,
}

pub(super) fn read(contents: Contents, file: &MappedFile) -> WindowsDump {
    let Contents { dump, mut facts, space, modules } = contents;
    let described = modules.iter().enumerate();
    facts.modules = described.map(|(index, listed)| describe(listed, file, index == 0)).collect();
    let region = |info: &MinidumpMemoryInfo| {
        let range =
            info.raw.base_address..info.raw.base_address.saturating_add(info.raw.region_size);
        let permissions = Permissions {
            read: info.is_readable(),
            write: info.is_writable(),
            execute: info.is_executable(),
        };
        Region::anonymous(range, permissions, false)
    };
    let mappings = dump.get_stream::<MinidumpMemoryInfoList>().ok().map(|list| {
        list.iter().filter(|info| info.state.bits() == COMMITTED).map(region).collect()
    });
    let timestamps = modules.iter().map(|listed| listed.raw.time_date_stamp).collect();
    WindowsDump { facts, space, timestamps, mappings, flags: dump.header.flags }
}

impl WindowsDump {
    pub(super) fn complete(
        self,
        file: &Arc<MappedFile>,
        finder: &FileFinder,
    ) -> Result<Dump, OpenError> {
        let WindowsDump { mut facts, mut space, timestamps, mappings, flags } = self;
        let dumped = Dump { facts: facts.clone(), space: space.build(Cause::Unmapped) };
        wow64::narrow(&mut facts, &dumped);
        let mut regions = Vec::new();
        for (index, mut module) in std::mem::take(&mut facts.modules).into_iter().enumerate() {
            let header = Header::parse(&read_available(&dumped, module.base, 4096));
            module.code_view =
                module.code_view.or_else(|| header.as_ref()?.code_view(&dumped, module.base));

            let timestamp = timestamps.get(index).or(header.as_ref().map(|it| &it.timestamp));
            let search = find_file(&module, timestamp.copied().unwrap_or(0), finder, || {
                // A program loads a hundred libraries, and unwinding needs only those that are running.
                flags & WITH_FULL_MEMORY == 0
                    && (module.is_main || is_on_a_stack(&module, &facts, &dumped))
            })?;
            let is_needed = flags & WITH_FULL_MEMORY == 0
                || module.code_view.is_none()
                || finder.options.exe.is_some();
            let found = match search {
                Search::Found(found) => Some(found),
                // Users rarely have the files of Windows's own libraries, and a full dump needs no
                // files, so neither is worth a warning.
                _ if !(module.is_main && is_needed) => None,
                failed => finder.report(&module, failed, &mut facts.warnings)?,
            };
            let header = header.as_ref().or(found.as_ref().map(|found| &found.header));
            regions.extend(
                header.into_iter().flat_map(|header| header.regions(module.base, &module.path)),
            );
            let range = module.base..module.base.saturating_add(module.size);
            let whole = Region::anonymous(range.clone(), Permissions::READ, false);
            let own =
                mappings.iter().flatten().filter(|it| range.contains(&it.range.start)).cloned();
            let path: Arc<Path> = module.path.as_path().into();
            regions.extend(own.chain([whole]).map(|it| Region { file: Some(path.clone()), ..it }));
            if let Some(found) = found {
                found.header.load(&found.file, module.base, false, &mut space);
                module.code_view =
                    module.code_view.or_else(|| found.header.code_view_in_file(&found.file));
                module.file = Some(found.path);
            }
            space.add(range, Backing::Missing(Cause::NotDumped));
            facts.modules.push(module);
        }

        for mapping in mappings.iter().flatten() {
            if mapping.permissions.read {
                space.add(mapping.range.clone(), Backing::Missing(Cause::NotDumped));
            }
            regions.push(mapping.clone());
        }
        regions.append(&mut facts.regions);
        facts.regions = disjoint(regions);

        let has_heap = flags & (WITH_FULL_MEMORY | WITH_PRIVATE_READ_WRITE_MEMORY) != 0;
        let missing = match (has_heap, flags & (WITH_FULL_MEMORY | WITH_DATA_SEGMENTS) != 0) {
            (true, true) => None,
            (true, false) => Some("the globals"),
            (false, true) => Some("the heap"),
            (false, false) => Some("the globals or the heap"),
        };
        facts.warnings.extend(missing.map(|missing| {
        format!("this is a small minidump, without {missing}. One written with MiniDumpWithFullMemory has everything.")
    }));
        let space = space.build(if has_heap || mappings.is_some() {
            Cause::Unmapped
        } else {
            Cause::NotDumped
        });
        let mut dump = Dump { facts, space };
        dump.facts.command_line = command_line(&dump);
        dump.mark_dumped_regions(file);
        Ok(dump)
    }
}

fn describe(listed: &MinidumpModule, file: &[u8], is_main: bool) -> Module {
    let (base, record) = (listed.raw.base_of_image, listed.raw.cv_record);
    let record =
        file.get(record.rva as usize..).and_then(|rest| rest.get(..record.data_size as usize));
    Module {
        path: listed.name.as_str().into(),
        base,
        size: listed.raw.size_of_image.into(),
        bias: base,
        code_view: record.and_then(pe::code_view),
        is_main,
        ..Module::default()
    }
}

struct Found {
    path: PathBuf,
    header: Header,
    file: Arc<MappedFile>,
}

fn find_file(
    module: &Module,
    timestamp: u32,
    finder: &FileFinder,
    is_worth_downloading: impl FnOnce() -> bool,
) -> Result<Search<Found>, OpenError> {
    let check = |candidate: Candidate| {
        let header = Header::parse(&candidate.file).ok_or("it is not a Windows program")?;
        if !header.fits(candidate.file.len() as u64) {
            return Err("it is truncated".to_owned());
        }
        let file = Arc::new(candidate.file);
        let (wanted, found) =
            (store_key(timestamp, module.size), store_key(header.timestamp, header.size));
        match (&module.code_view, header.code_view_in_file(&file)) {
            (Some(wanted), Some(found)) if (wanted.guid, wanted.age) != (found.guid, found.age) => {
                Err(format!("its PDB's ID is {found}, and the dump has {wanted}"))
            }
            _ if found != wanted => {
                Err(format!("its timestamp and size are {found}, and the dump has {wanted}"))
            }
            _ => Ok(Found { path: candidate.path, header, file }),
        }
    };
    let check = |candidate| Some(check(candidate));
    if module.is_main && finder.options.exe.is_some() {
        return Ok(first_match(finder.given_program()?.into_iter(), check));
    }
    let (name, key) = (&module.name(), &store_key(timestamp, module.size));
    let candidates =
        finder.by_recorded_path(&module.path).chain(finder.in_symbol_stores(name, key));
    let (local, wanted) = (first_match(candidates, check), Wanted::InStore { name, key });
    Ok(match finder.or_downloaded_before(local, wanted, check) {
        found @ Search::Found(_) => found,
        failed if finder.options.servers.is_empty() || !is_worth_downloading() => failed,
        failed => finder.or_download(failed, wanted, check),
    })
}

/// Whether a thread runs a module's code, or has an address in the module on its stack.
fn is_on_a_stack(module: &Module, facts: &Facts, memory: &dyn Target) -> bool {
    const MAX_SEARCHED: usize = 1 << 20;
    facts.threads.iter().any(|thread| {
        let stack = memory.bytes_at(thread.registers.sp).unwrap_or_default();
        let words = stack[..stack.len().min(MAX_SEARCHED)].chunks_exact(facts.arch.word());
        words
            .map(|word| facts.arch.uint(word))
            .chain([thread.registers.pc])
            .any(|word| module.contains(word))
    })
}

/// The name of a program's folder in a symbol store.
fn store_key(timestamp: u32, size: u64) -> String {
    format!("{timestamp:08X}{size:x}")
}

/// Reads the command line: the TEB leads to the PEB, that to the process parameters, and those hold
/// a counted UTF-16 string.
fn command_line(memory: &dyn Target) -> Option<String> {
    let (process, parameters, text) =
        if memory.arch().pointer_size == 8 { (0x60, 0x20, 0x70) } else { (0x30, 0x10, 0x40) };
    let follow = |base: u64, offset: u64| memory.read_pointer(base.checked_add(offset)?).ok();
    let string = follow(follow(memory.threads().first()?.thread_pointer?, process)?, parameters)?
        .checked_add(text)?;
    let mut bytes = vec![0; memory.read_uint(string, 2).ok()? as usize];
    memory.read(follow(string, memory.arch().pointer_size.into())?, &mut bytes).ok()?;
    let units: Vec<u16> =
        bytes.as_chunks().0.iter().map(|unit| u16::from_le_bytes(*unit)).collect();
    Some(String::from_utf16_lossy(&units).trim_end().to_owned())
}
