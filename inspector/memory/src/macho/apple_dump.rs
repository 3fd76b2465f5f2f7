//! Completes a core or minidump from Apple's systems with the files of its modules.

use std::path::PathBuf;
use std::sync::Arc;

use super::header::{Header, slices};
use super::{program, uuid_text};
use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::Dump;
use crate::elf::header::read_available;
use crate::elf::linux_dump::disjoint;
use crate::finder::{Candidate, FileFinder, Search, first_match};
use crate::{Cause, Facts, MappedFile, Module, OpenError, Permissions, Region, Target};

/// The most load commands that are read from a module in memory.
const MAX_HEADER: u64 = 1 << 16;

pub(super) fn header_at(memory: &dyn Target, address: u64) -> Option<Header> {
    memory.bytes_at(address).filter(|bytes| bytes.starts_with(super::MAGICS[0]))?;
    Header::parse(&read_available(memory, address, MAX_HEADER))
}

/// `facts.modules` has what the dump lists of each module: its path, base and UUID, and maybe its size.
pub(crate) fn complete(
    mut facts: Facts,
    mut space: AddressSpaceBuilder,
    finder: &FileFinder,
) -> Result<Dump, OpenError> {
    let dumped = Dump { facts: facts.clone(), space: space.build(Cause::Unmapped) };
    let mut regions = Vec::new();
    for module in &mut facts.modules {
        let found = match find_file(module, finder)? {
            Search::Found(found) => Some(found),
            // The system's libraries are in its shared cache, so few users have them as files.
            _ if !module.is_main => None,
            failed => finder.report(module, failed, &mut facts.warnings)?,
        };
        let in_memory = header_at(&dumped, module.base);
        if let Some(header) = found.as_ref().map(|found| &found.header).or(in_memory.as_ref()) {
            module.bias = module.base.wrapping_sub(header.link_base());
            module.size = module.size.max(header.span());
            regions.extend(program::regions(header, module.bias, &module.path));
        }
        if let Some(found) = found {
            program::load(&found.file, &found.header, module.bias, false, &mut space);
            if module.path.as_os_str().is_empty() {
                module.path = found.path.clone();
            }
            module.file = Some(found.path);
        }
        let range = module.base..module.base.saturating_add(module.size);
        space.add(range.clone(), Backing::Missing(Cause::NotDumped));
        let whole = Region::anonymous(range, Permissions::READ, false);
        regions.push(Region { file: Some(module.path.as_path().into()), ..whole });
    }
    regions.append(&mut facts.regions);
    facts.regions = disjoint(regions);
    // Neither kind of dump lists the mappings that it leaves out.
    Ok(Dump { facts, space: space.build(Cause::NotDumped) })
}

struct Found {
    path: PathBuf,
    header: Header,
    file: Arc<MappedFile>,
}

/// The module's own file or, failing that, its debug file, which also says where its segments are.
fn find_file(module: &Module, finder: &FileFinder) -> Result<Search<Found>, OpenError> {
    let Some(wanted) = &module.build_id else { return Ok(Search::Missing) };
    let check = |candidate: Candidate| {
        let mut all = slices(&candidate.file);
        Some(match all.iter().position(|header| header.uuid.as_ref() == Some(wanted)) {
            Some(index) => Ok(Found {
                path: candidate.path,
                header: all.swap_remove(index),
                file: Arc::new(candidate.file),
            }),
            None => Err(match all.first().and_then(|header| header.uuid.as_ref()) {
                Some(found) => format!(
                    "its UUID is {}, and the dump has {}",
                    uuid_text(found),
                    uuid_text(wanted)
                ),
                None => "it is not a Mach-O file with a UUID".to_owned(),
            }),
        })
    };
    if module.is_main && finder.options.exe.is_some() {
        return Ok(first_match(finder.given_program()?.into_iter(), check));
    }
    let neighbors = module.is_main.then(|| finder.neighbors()).into_iter().flatten();
    let programs = finder.by_recorded_path(&module.path).chain(neighbors);
    Ok(first_match(programs.chain(finder.dsym_files(module)), check))
}
