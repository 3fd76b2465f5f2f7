//! Works out which programs and libraries a process had loaded, and where.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use object::elf::PT_DYNAMIC;

use super::header::{Header, read_available};
use super::linux_dump::FileMapping;
use super::{AT_ENTRY, AT_EXECFN, AT_PHDR, AT_SYSINFO_EHDR, PAGE};
use crate::finder::{FileFinder, path_from_bytes};
use crate::{Module, Target};

pub(super) const VDSO: &str = "[vdso]";
const MAX_PATH: usize = 4096;
const MAX_LIBRARIES: usize = 1 << 16;
const DT_DEBUG: u64 = 21;

/// A module, with what the dump knows of it before its file is found.
#[derive(Default)]
pub(super) struct LoadedModule {
    pub(super) module: Module,
    pub(super) deleted: bool,
    /// The header, if the dump has it.
    pub(super) header: Option<Header>,
    /// The address of its dynamic section, for a module that is known only from the loader's list.
    pub(super) dynamic: Option<u64>,
    placed_by: Placement,
}

#[derive(Default)]
enum Placement {
    #[default]
    Base,
    Bias,
    /// The program's entry point, in the auxiliary vector.
    Entry,
}

impl LoadedModule {
    pub(super) fn listed(module: Module) -> LoadedModule {
        LoadedModule { module, ..LoadedModule::default() }
    }

    /// The module whose first byte is at `base`.
    fn at(base: u64, path: &Path, memory: &dyn Target) -> LoadedModule {
        let mut loaded = LoadedModule::listed(Module {
            path: path.to_owned(),
            base,
            bias: base,
            ..Module::default()
        });
        if let Some(header) = Header::in_memory(memory, base) {
            loaded.place(&header, memory);
            loaded.module.build_id = header.build_id_in_memory(memory, loaded.module.bias);
            loaded.header = Some(header);
        }
        loaded
    }

    /// The bias that this module has, if `header` is its header.
    pub(super) fn bias_for(&self, header: &Header, memory: &dyn Target) -> u64 {
        match self.placed_by {
            Placement::Base => self.module.base.wrapping_sub(header.link_base()),
            Placement::Bias => self.module.bias,
            Placement::Entry if header.kind == object::elf::ET_EXEC => 0,
            Placement::Entry => memory.auxv(AT_ENTRY).unwrap_or(0).wrapping_sub(header.entry),
        }
    }

    pub(super) fn place(&mut self, header: &Header, memory: &dyn Target) {
        self.module.bias = self.bias_for(header, memory);
        self.module.base = self.module.bias.wrapping_add(header.link_base());
        self.module.size = header.span();
    }
}

/// The modules among the mapped files, which are in order of address.
pub(super) fn from_mappings(
    files: &[FileMapping],
    memory: &dyn Target,
    finder: &FileFinder,
) -> Vec<LoadedModule> {
    let mut modules: Vec<LoadedModule> = Vec::new();
    let mut data_files = HashSet::new();
    for (index, first) in files.iter().enumerate().filter(|(_, mapping)| mapping.offset == 0) {
        let base = first.range.start;
        // The later segments of a small file are also mapped from offset 0, and start no new
        // module.
        if data_files.contains(&first.path)
            || modules.last().is_some_and(|last| last.module.contains(base))
        {
            continue;
        }
        let mut loaded = LoadedModule::at(base, &first.path, memory);
        loaded.deleted = first.deleted;
        let header = loaded.header.clone().or_else(|| {
            let mut candidates =
                finder.by_recorded_path(&first.path).filter(|_| !memory.is_readable(base, 4));
            candidates
                .find_map(|candidate| Header::parse(&candidate.file).filter(Header::is_loadable))
        });
        let end = || {
            files[index..]
                .iter()
                .take_while(|next| next.path == first.path)
                .last()
                .unwrap_or(first)
                .range
                .end
        };
        let holds_program_headers =
            memory.auxv(AT_PHDR).is_some_and(|address| first.range.contains(&address));
        match header {
            _ if holds_program_headers && loaded.header.is_none() => {
                loaded.module.size = end().saturating_sub(base)
            }
            Some(header) if holds_program_headers || is_mapped_by_loader(&header, index, files) => {
                loaded.place(&header, memory)
            }
            Some(_) => continue,
            None => {
                data_files.insert(&first.path);
                continue;
            }
        }
        loaded.module.is_main = holds_program_headers;
        modules.push(loaded);
    }
    // After `ld.so ./program`, the kernel takes the loader for the program.
    let loader =
        modules.iter().position(|it| it.module.is_main && it.module.name().starts_with("ld-linux"));
    if loader.is_some() || modules.iter().all(|it| !it.module.is_main) {
        let program = modules.iter().position(|it| !it.module.name().contains(".so")).or(loader);
        modules
            .iter_mut()
            .enumerate()
            .for_each(|(index, it)| it.module.is_main = Some(index) == program);
    }
    modules
}

/// Whether the loader mapped this file, segment by segment. A program may also map one as plain data.
fn is_mapped_by_loader(header: &Header, first: usize, files: &[FileMapping]) -> bool {
    let Some(last) = header.loads().filter(|load| load.file_size > 0).last() else { return false };
    let address = last.range(files[first].range.start.wrapping_sub(header.link_base())).start;
    let index = files.partition_point(|mapping| mapping.range.end <= address);
    (index != first || header.loads().count() == 1)
        && files.get(index).is_some_and(|mapping| {
            mapping.path == files[first].path && mapping.range.contains(&address)
        })
}

/// The program, in a dump that does not list its mapped files.
pub(super) fn program_from_auxv(memory: &dyn Target) -> LoadedModule {
    let by_auxv =
        memory.auxv(AT_EXECFN).and_then(|address| memory.read_c_string(address, MAX_PATH).ok());
    let by_command = || memory.command_line()?.split(' ').next().map(PathBuf::from);
    let path = by_auxv.map(|name| path_from_bytes(&name)).or_else(by_command).unwrap_or_default();
    let base = match memory.auxv(AT_PHDR) {
        Some(address) => {
            memory.region_at(address).map_or(address & !(PAGE - 1), |region| region.range.start)
        }
        // The core is truncated before its notes. The kernel maps the program below its libraries,
        // so take the first ELF header.
        None => {
            let mut starts = memory.regions().iter().map(|region| region.range.start);
            starts.find(|&start| Header::in_memory(memory, start).is_some()).unwrap_or(0)
        }
    };
    let mut loaded = LoadedModule::at(base, &path, memory);
    if loaded.header.is_none() {
        loaded.placed_by = Placement::Entry;
    }
    loaded.module.is_main = true;
    loaded
}

/// The libraries in the dynamic loader's list, which the program's dynamic section leads to.
pub(super) fn from_link_map(program: &Header, bias: u64, memory: &dyn Target) -> Vec<LoadedModule> {
    let (arch, word) = (memory.arch(), memory.arch().word() as u64);
    let Some(dynamic) = program.of_kind(PT_DYNAMIC).next() else { return Vec::new() };
    let entries = read_available(memory, dynamic.range(bias).start, dynamic.file_size.min(PAGE));
    let field =
        |record: u64, index: u64| memory.read_pointer(record.wrapping_add(index * word)).ok();
    let mut next = arch
        .word_pairs(&entries)
        .find(|entry| entry.0 == DT_DEBUG)
        .and_then(|entry| field(entry.1, 1));
    let (mut modules, mut seen) = (Vec::new(), HashSet::new());
    while let Some(link) =
        next.filter(|&link| link != 0 && seen.len() < MAX_LIBRARIES && seen.insert(link))
    {
        next = field(link, 3);
        let name = field(link, 1)
            .and_then(|name| memory.read_c_string(name, MAX_PATH).ok())
            .unwrap_or_default();
        // This skips the program, whose name in the list is empty, and the vDSO, whose name has no
        // folder.
        let Some(bias) = field(link, 0).filter(|_| name.contains(&b'/')) else { continue };
        let mut loaded = LoadedModule::at(bias, &path_from_bytes(&name), memory);
        (loaded.placed_by, loaded.dynamic) = (Placement::Bias, field(link, 2));
        modules.push(loaded);
    }
    modules
}

pub(super) fn vdso(memory: &dyn Target) -> Option<LoadedModule> {
    Some(LoadedModule::at(memory.auxv(AT_SYSINFO_EHDR)?, Path::new(VDSO), memory))
        .filter(|vdso| vdso.header.is_some())
}
