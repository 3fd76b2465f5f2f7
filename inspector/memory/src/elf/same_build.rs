//! Decides whether an ELF file on this machine is the one that a process had loaded.

use std::path::PathBuf;
use std::sync::Arc;

use object::elf::PT_DYNAMIC;
use object::{Object, ObjectSection};

use super::header::{Header, read_available};
use super::modules::LoadedModule;
use super::{AT_ENTRY, PAGE};
use crate::finder::{Candidate, FileFinder, Origin};
use crate::{Kind, MappedFile, Target, hex};

/// A file that was accepted as a module's.
pub(super) struct MatchedFile {
    pub(super) path: PathBuf,
    pub(super) header: Header,
    pub(super) build_id: Option<Vec<u8>>,
    /// `None` for a debug file, which has the addresses of the code and data, but not their bytes.
    pub(super) pages: Option<Arc<MappedFile>>,
    /// It may have changed since it was loaded, and was accepted only because the user named it or
    /// its folder.
    pub(super) is_unverified: bool,
}

pub(super) fn build_id(file: &[u8]) -> Option<Vec<u8>> {
    Some(object::File::parse(file).ok()?.build_id().ok()??.to_vec())
}

pub(super) fn is_debug_file(file: &[u8]) -> bool {
    let Ok(file) = object::File::parse(file) else { return false };
    file.section_by_name(".text").is_some_and(|text| text.size() > 0 && text.file_range().is_none())
}

/// Accepts `candidate` as the file of `loaded`, or says how it differs.
pub(super) fn check(
    candidate: Candidate,
    loaded: &LoadedModule,
    memory: &dyn Target,
    finder: &FileFinder,
) -> Result<MatchedFile, String> {
    let header = Header::parse(&candidate.file)
        .filter(Header::is_loadable)
        .ok_or("it is not an ELF program")?;
    if header.arch != memory.arch() {
        return Err(format!("it is for {}, and the dump is of {}", header.arch, memory.arch()));
    }
    let (found, has_pages) = (build_id(&candidate.file), !is_debug_file(&candidate.file));
    let mut is_unverified = false;
    // For a file without a build ID, the writers of minidumps make one up.
    let wanted = loaded
        .module
        .build_id
        .as_ref()
        .filter(|id| found.is_some() || memory.kind() != Kind::Minidump || id.len() > 16);
    match (wanted, &found) {
        (Some(wanted), Some(found)) if wanted == found => {}
        (Some(wanted), Some(found)) => {
            return Err(format!(
                "its build ID is {}, and the dump has {}",
                hex(found),
                hex(wanted)
            ));
        }
        (Some(wanted), None) => {
            return Err(format!("it has no build ID, and the dump has {}", hex(wanted)));
        }
        (None, _) => {
            if candidate.origin == Origin::Neighbor
                || !agrees_with_dump(&header, has_pages.then_some(&candidate.file), loaded, memory)
            {
                return Err("its layout differs from what is in the dump".to_owned());
            }
            is_unverified = loaded.deleted || finder.is_newer(&candidate);
            if is_unverified && !matches!(candidate.origin, Origin::Given | Origin::UserFolder) {
                return Err("it was written after the program started, and the dump has no build ID to check".to_owned());
            }
        }
    }
    let pages = has_pages.then(|| Arc::new(candidate.file));
    Ok(MatchedFile { path: candidate.path, header, build_id: found, pages, is_unverified })
}

/// Without a build ID: whether the file agrees with all that the dump does have.
fn agrees_with_dump(
    header: &Header,
    file: Option<&MappedFile>,
    loaded: &LoadedModule,
    memory: &dyn Target,
) -> bool {
    let bias = loaded.bias_for(header, memory);
    let ranges = |header: &Header| header.loads().map(|load| load.range(0)).collect::<Vec<_>>();
    let dynamic = header.of_kind(PT_DYNAMIC).next();
    let entry = memory.auxv(AT_ENTRY).filter(|_| loaded.module.is_main && loaded.header.is_none());
    let addresses_agree =
        loaded.header.as_ref().is_none_or(|dumped| ranges(dumped) == ranges(header))
            && bias.is_multiple_of(PAGE)
            && entry.is_none_or(|entry| entry == header.entry.wrapping_add(bias))
            && loaded.dynamic.is_none_or(|address| {
                dynamic.map(|dynamic| dynamic.range(bias).start) == Some(address)
            });
    let Some(file) = file else { return addresses_agree };

    // The loader relocates some entries of the dynamic section, and fills in `DT_DEBUG`.
    let dynamic_agrees = dynamic.is_none_or(|dynamic| {
        let dumped = read_available(memory, dynamic.range(bias).start, dynamic.file_size.min(PAGE));
        let mut entries =
            header.arch.word_pairs(dynamic.bytes(file)).zip(header.arch.word_pairs(&dumped));
        entries.all(|(ours, theirs)| {
            ours.0 == theirs.0
                && (ours.1 == 0 || ours.1 == theirs.1 || ours.1.wrapping_add(bias) == theirs.1)
        })
    });
    // Only constant data is compared. A debugger may have left breakpoints in the code, and `strip`
    // rewrites the file header.
    let mut constants =
        header.loads().filter(|load| !load.permissions.write && !load.permissions.execute);
    let constants_agree = constants.all(|load| {
        let dumped = memory.bytes_at(load.range(bias).start).unwrap_or_default();
        load.bytes(file)
            .iter()
            .zip(dumped)
            .skip(if load.offset == 0 { 64 } else { 0 })
            .all(|(a, b)| a == b)
    });
    addresses_agree && dynamic_agrees && constants_agree
}
