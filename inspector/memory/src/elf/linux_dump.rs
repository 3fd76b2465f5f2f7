//! Completes what a dump of a Linux process records with the files that it had mapped.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::elf::PT_GNU_RELRO;

use super::header::Header;
use super::modules::{self, LoadedModule, VDSO};
use super::same_build::{self, MatchedFile};
use super::{AT_PAGESZ, PAGE};
use crate::address_space::{AddressSpaceBuilder, Backing, RangeSet};
use crate::dump::Dump;
use crate::finder::{FileFinder, Origin, Search, Wanted, first_match, list_paths, path_from_bytes};
use crate::{Cause, Facts, Kind, Module, OpenError, Permissions, Region, Target};

/// A range of addresses that a file was mapped at.
#[derive(Clone)]
pub(crate) struct FileMapping {
    pub(crate) range: Range<u64>,
    pub(crate) offset: u64,
    pub(crate) path: Arc<Path>,
    /// Whether the file had been removed, so that one of that name now is another.
    pub(crate) deleted: bool,
}

impl FileMapping {
    /// `None` for shared anonymous memory, which the kernel lists as a file.
    pub(crate) fn new(range: Range<u64>, offset: u64, name: &[u8]) -> Option<FileMapping> {
        let kept = name.strip_suffix(b" (deleted)");
        let name = kept.unwrap_or(name);
        let is_file = !matches!(name, b"" | b"/dev/zero" | b"/anon_hugepage");
        offset
            .checked_add(range.end.checked_sub(range.start)?)
            .filter(|_| is_file && !range.is_empty())?;
        Some(FileMapping {
            range,
            offset,
            path: path_from_bytes(name).into(),
            deleted: kept.is_some(),
        })
    }
}

/// What a dump of a Linux process holds by itself, before its mapped files have been found.
pub(crate) struct LinuxDump {
    /// These have no modules yet, and their regions name no files.
    pub(crate) facts: Facts,
    pub(crate) space: AddressSpaceBuilder,
    pub(crate) files: Vec<FileMapping>,
    /// The modules, if the dump has a list of them. Otherwise they are worked out from `files`.
    pub(crate) listed: Vec<Module>,
}

impl LinuxDump {
    pub(crate) fn complete(mut self, finder: &FileFinder) -> Result<Dump, OpenError> {
        self.files.sort_by_key(|mapping| mapping.range.start);
        self.facts.regions = disjoint(std::mem::take(&mut self.facts.regions));
        let dumped = self.view();
        let mut modules = if !self.listed.is_empty() {
            self.listed.drain(..).map(LoadedModule::listed).collect()
        } else if self.files.is_empty() {
            vec![modules::program_from_auxv(&dumped)]
        } else {
            modules::from_mappings(&self.files, &dumped, finder)
        };
        put_program_first(&mut modules, finder)?;

        let (lacks_files, mut index) = (self.files.is_empty(), 0);
        while index < modules.len() {
            let header = self.add_module_file(&mut modules[index], &dumped, finder)?;
            if let Some(header) = header.filter(|_| lacks_files && modules.len() == 1) {
                let bias = modules[0].module.bias;
                modules.extend(modules::from_link_map(&header, bias, &self.view()));
            }
            index += 1;
        }
        let lost = modules
            .iter()
            .map(|loaded| &loaded.module)
            .filter(|it| it.file.is_none() && !it.is_main);
        let lost: Vec<&Path> =
            lost.map(|module| &*module.path).filter(|path| *path != Path::new(VDSO)).collect();
        if !lost.is_empty() {
            let lost = list_paths(&lost);
            let warning = format!(
                "libraries that are missing or of another build: {lost}. Pass --sysroot to read them."
            );
            self.facts.warnings.push(warning);
        }
        self.facts.modules =
            modules.into_iter().chain(modules::vdso(&dumped)).map(|loaded| loaded.module).collect();

        self.files.sort_by_key(|mapping| mapping.range.start);
        self.add_data_files(&dumped, finder);
        self.name_regions();
        for region in &self.facts.regions {
            let cause = if region.permissions.read { Cause::NotDumped } else { Cause::Unmapped };
            self.space.add(region.range.clone(), Backing::Missing(cause));
        }
        // A minidump without a list of mappings does not tell unmapped memory from memory that it
        // leaves out.
        let is_partial = self.facts.kind == Kind::Minidump && lacks_files;
        Ok(Dump {
            space: self.space.build(if is_partial { Cause::NotDumped } else { Cause::Unmapped }),
            facts: self.facts,
        })
    }

    fn view(&self) -> Dump {
        Dump { facts: self.facts.clone(), space: self.space.build(Cause::Unmapped) }
    }

    /// Finds the file of a module, and reads from it what the dump omits. Returns the module's header.
    fn add_module_file(
        &mut self,
        loaded: &mut LoadedModule,
        dumped: &Dump,
        finder: &FileFinder,
    ) -> Result<Option<Header>, OpenError> {
        let search = find_file(loaded, dumped, finder)?;
        let cause = if matches!(search, Search::Different(..)) {
            Cause::FileChanged
        } else {
            Cause::FileMissing
        };
        let found = finder.report(&loaded.module, search, &mut self.facts.warnings)?;
        let header = loaded.header.clone().or_else(|| Some(found.as_ref()?.header.clone()));
        if let Some(header) = &header {
            loaded.place(header, dumped);
        }
        let module = &mut loaded.module;
        let mut pages = None;
        if let Some(found) = found {
            if found.is_unverified && module.is_main {
                let path = found.path.display();
                let warning =
                    format!("{path} is newer than the dump, which has no build ID to check it by.");
                self.facts.warnings.push(warning);
            }
            if module.path.as_os_str().is_empty() {
                module.path = found.path.clone();
            }
            (module.file, pages) = (Some(found.path), found.pages);
            module.build_id = module.build_id.take().or(found.build_id);
        }
        let Some(header) = header else { return Ok(None) };

        let path: Arc<Path> = module.path.as_path().into();
        let relocated = header.of_kind(PT_GNU_RELRO).next().map(|relro| relro.range(module.bias));
        for load in header.loads() {
            let stored = load.stored(module.bias);
            let source = match &pages {
                _ if load.permissions.write && !keeps_written_pages(dumped, relocated.as_ref()) => {
                    Backing::Missing(Cause::NotDumped)
                }
                Some(file) => Backing::File(file.clone(), load.offset),
                None => Backing::Missing(cause),
            };
            self.space.add(stored.clone(), source);
            // The kernel omits a mapping that was never touched, and what the loader made of `.bss` is zeros.
            let bss = stored.end.checked_next_multiple_of(PAGE).unwrap_or(u64::MAX)
                ..load.range(module.bias).end;
            let is_one_region = dumped
                .region_at(bss.start)
                .is_some_and(|it| it.range.start == bss.start && bss.end <= it.range.end);
            if is_one_region && keeps_written_pages(dumped, relocated.as_ref()) {
                self.space.add(bss, Backing::Zeros);
            }
            let lead = stored.start % PAGE;
            let range = stored.start - lead
                ..stored.end.checked_next_multiple_of(PAGE).unwrap_or(stored.end);
            // `gcore` has no segment at all for code.
            self.facts.regions.push(Region::anonymous(range.clone(), load.permissions, false));
            let offset = load.offset.saturating_sub(lead);
            if load.file_size > 0 && offset.checked_add(range.end - range.start).is_some() {
                self.files.push(FileMapping {
                    range,
                    offset,
                    path: path.clone(),
                    deleted: loaded.deleted,
                });
            }
        }
        Ok(Some(header))
    }

    /// Reads omitted pages from the mapped files that are not modules.
    fn add_data_files(&mut self, dumped: &Dump, finder: &FileFinder) {
        let mut modules = RangeSet::default();
        for module in &self.facts.modules {
            modules.insert(module.base..module.base.saturating_add(module.size));
        }
        // A file that was refused as a module must not be accepted as a data file, for which the
        // check is weaker.
        let failed = self.facts.modules.iter().filter(|module| module.file.is_none());
        let failed: BTreeSet<&Path> = failed.map(|module| &*module.path).collect();
        let mut by_file: BTreeMap<_, Vec<&FileMapping>> = BTreeMap::new();
        for mapping in self.files.iter().filter(|mapping| !modules.contains(mapping.range.start)) {
            if failed.contains(&*mapping.path) {
                self.space.add(mapping.range.clone(), Backing::Missing(Cause::FileMissing));
                continue;
            }
            let Range { start, end } = mapping.range;
            let was_writable =
                dumped.region_at(start).is_some_and(|region| region.permissions.write);
            if !dumped.is_readable(start, end - start)
                && (!was_writable || keeps_written_pages(dumped, None))
            {
                by_file.entry((&*mapping.path, mapping.deleted)).or_default().push(mapping);
            }
        }
        let page = self.facts.auxv(AT_PAGESZ).unwrap_or(PAGE);
        let mut missing = Vec::new();
        for ((path, deleted), mappings) in by_file {
            let mapped = mappings
                .iter()
                .map(|it| it.offset + (it.range.end - it.range.start))
                .max()
                .unwrap_or(0);
            let search = first_match(finder.by_recorded_path(path), |candidate| {
                Some(match candidate.origin {
                    Origin::UserFolder => Ok(candidate.file),
                    _ if deleted => Err("the file that was mapped had been deleted".to_owned()),
                    _ if (candidate.file.len() as u64).saturating_add(page) <= mapped => Err(
                        format!("it has {} bytes, and {mapped} were mapped", candidate.file.len()),
                    ),
                    _ if finder.is_newer(&candidate) => {
                        Err("it was written after the dump".to_owned())
                    }
                    _ => Ok(candidate.file),
                })
            });
            let (file, cause) = match search {
                Search::Found(file) => (Some(Arc::new(file)), Cause::NotDumped),
                Search::Different(path, difference) => {
                    self.facts.warnings.push(format!(
                        "the mapped file {} is not used: {difference}. Pass a folder with the right one as --sysroot.",
                        path.display()
                    ));
                    (None, Cause::FileChanged)
                }
                Search::Missing => {
                    missing.push(path);
                    (None, Cause::FileMissing)
                }
            };
            for mapping in mappings {
                if let Some(file) = &file {
                    self.space
                        .add(mapping.range.clone(), Backing::File(file.clone(), mapping.offset));
                }
                self.space.add(mapping.range.clone(), Backing::Missing(cause));
            }
        }
        if !missing.is_empty() {
            let warning = format!(
                "mapped files not found: {}. Pass --sysroot to read them.",
                list_paths(&missing)
            );
            self.facts.warnings.push(warning);
        }
    }

    /// Gives each region its file, and makes regions of the mappings that the dump has no segment for.
    fn name_regions(&mut self) {
        let unlisted = self
            .files
            .iter()
            .map(|it| Region::anonymous(it.range.clone(), Permissions::READ, false));
        self.facts.regions = disjoint(self.facts.regions.drain(..).chain(unlisted).collect());
        for region in &mut self.facts.regions {
            let start = region.range.start;
            let before =
                &self.files[..self.files.partition_point(|mapping| mapping.range.start <= start)];
            if let Some(mapping) =
                before.iter().rev().take(4).find(|mapping| mapping.range.contains(&start))
            {
                region.file = Some(mapping.path.clone());
                region.file_offset = mapping.offset + (start - mapping.range.start);
            }
        }
    }
}

/// The modules of a live process. All of its memory can be read, so their files are needed only for
/// symbols.
#[cfg(target_os = "linux")]
pub(crate) fn live_modules(
    files: &[FileMapping],
    memory: &dyn Target,
    finder: &FileFinder,
    warnings: &mut Vec<String>,
) -> Result<Vec<Module>, OpenError> {
    let mut modules = modules::from_mappings(files, memory, finder);
    put_program_first(&mut modules, finder)?;
    for loaded in &mut modules {
        let found = finder.report(&loaded.module, find_file(loaded, memory, finder)?, warnings)?;
        loaded.module.file = found.map(|found| found.path);
    }
    Ok(modules.into_iter().chain(modules::vdso(memory)).map(|loaded| loaded.module).collect())
}

/// Makes the module that `--exe` is, or else the one that seems to be the program, the first.
fn put_program_first(modules: &mut [LoadedModule], finder: &FileFinder) -> Result<(), OpenError> {
    let given = finder.given_program()?.and_then(|given| same_build::build_id(&given.file));
    if let Some(index) =
        modules.iter().position(|it| given.is_some() && it.module.build_id == given)
    {
        modules.iter_mut().enumerate().for_each(|(other, it)| it.module.is_main = other == index);
    }
    modules.sort_by_key(|loaded| !loaded.module.is_main);
    Ok(())
}

fn find_file(
    loaded: &LoadedModule,
    dumped: &dyn Target,
    finder: &FileFinder,
) -> Result<Search<MatchedFile>, OpenError> {
    let check = |candidate| Some(same_build::check(candidate, loaded, dumped, finder));
    let by_name = finder
        .by_recorded_path(&loaded.module.path)
        .chain(finder.through_process(&loaded.module, dumped));
    let local = match loaded.module.is_main {
        true if finder.options.exe.is_some() => {
            return Ok(first_match(finder.given_program()?.into_iter(), check));
        }
        true => first_match(by_name.chain(finder.neighbors()), check),
        false => first_match(by_name, check),
    };
    let (name, build_id) = (loaded.module.name(), loaded.module.build_id.as_deref());
    let wanted = Wanted::Executable { name: &name, build_id: build_id.unwrap_or_default() };
    Ok(finder.or_download(local, wanted, check))
}

/// Whether the dump holds every private page of a file that the process wrote to. Only then can a
/// writable page that is missing be read from the file. A core that holds the stack, or the data
/// that the loader relocated, holds all such pages.
fn keeps_written_pages(dumped: &Dump, relocated: Option<&Range<u64>>) -> bool {
    let stack = dumped.threads().first().map(|thread| thread.registers.sp);
    let is_dumped =
        |address| dumped.run_at(address).err().is_none_or(|fault| fault.cause == Cause::Truncated);
    dumped.kind() == Kind::Core
        && stack.into_iter().chain(relocated.map(|range| range.start)).any(is_dumped)
}

/// Sorts regions by address. Where two overlap, the one that is listed first wins.
pub(crate) fn disjoint(regions: Vec<Region>) -> Vec<Region> {
    let mut covered = RangeSet::default();
    let parts = |region: Region| {
        covered
            .insert(region.range.clone())
            .into_iter()
            .map(move |range| Region { range, ..region.clone() })
    };
    let mut regions: Vec<Region> = regions.into_iter().flat_map(parts).collect();
    regions.sort_by_key(|region| region.range.start);
    regions
}
