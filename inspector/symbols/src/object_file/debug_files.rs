//! Checks that the files which `FileFinder` offers as a module's debug info are of its build.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use object::Object;
use rookscope_memory::{
    Candidate, FileFinder, Module, Os, Search, Wanted, first_match, hex, path_from_bytes,
};

use super::ObjectFile;
use crate::Symbols;

fn with_dwarf(candidate: Candidate, id: Option<&[u8]>) -> Option<ObjectFile> {
    ObjectFile::mapped(&candidate.path, candidate.file, id)
        .filter(|file| file.has_section(".debug_info"))
}

/// The debug files that were given as `--symbols` or lie directly in such a folder, by build ID.
fn by_content(finder: FileFinder) -> HashMap<Vec<u8>, PathBuf> {
    let files = finder
        .files_in_given_folders()
        .chain(finder.given_files())
        .filter_map(|it| with_dwarf(it, None));
    files.filter_map(|file| Some((file.build_id?, file.path))).collect()
}

/// The debug files of one module.
pub(crate) struct DebugFiles<'a> {
    pub(crate) symbols: &'a Symbols,
    pub(crate) module: &'a Module,
}

impl DebugFiles<'_> {
    /// The separate debug file of a module whose own file, if there is one, has no debug info.
    pub(super) fn separate_file(&self, own: Option<&ObjectFile>) -> Option<ObjectFile> {
        let (finder, module) = (self.symbols.finder(), self.module);
        let id = module.build_id.as_deref().or(own.and_then(|own| own.build_id.as_deref()));
        let link = own.and_then(|own| own.object()?.gnu_debuglink().ok()?);
        let link_name = link.map(|(name, _)| path_from_bytes(name));
        let check = |file: ObjectFile| match (id, &file.build_id, link) {
            (Some(id), Some(found), _) if id == found => Ok(file),
            (Some(id), Some(found), _) => {
                Err(format!("its build ID is {}, not {}", hex(found), hex(id)))
            }
            (_, _, Some((_, crc))) if crc == crc32fast::hash(file.bytes()) => Ok(file),
            (_, _, Some(_)) => Err("its checksum is not the one that the program records".into()),
            _ => {
                Err("there is no build ID or checksum to show that it is of the same build".into())
            }
        };
        // A single file is probably meant for the program, so a mismatch there is worth a warning.
        let given = finder.given_files().filter(|_| module.is_main);
        let is_apple = self.symbols.target.arch().os == Os::Apple;
        let bundles = is_apple.then(|| finder.dsym_files(module)).into_iter().flatten();
        let candidates =
            bundles.chain(finder.debug_files(module, id, link_name.as_deref())).chain(given);
        let search = first_match(candidates, |candidate| with_dwarf(candidate, id).map(check));
        let with_any_name = || {
            ObjectFile::open(
                self.symbols.given_files.get_or_init(|| by_content(finder)).get(id?)?,
                id,
            )
        };
        let downloaded = || {
            let wanted =
                Wanted::DebugInfo { name: &module.name(), build_id: id.filter(|_| !is_apple)? };
            finder.or_download(Search::Missing, wanted, |it| with_dwarf(it, id).map(check)).found()
        };
        let elsewhere = || with_any_name().or_else(downloaded);
        match search {
            Search::Found(file) => Some(file),
            Search::Missing => elsewhere(),
            Search::Different(path, difference) => elsewhere().or_else(|| {
                let (path, module) = (path.display(), module.name());
                self.symbols.warn(format!(
                    "{path} is not used as the debug info of {module}: {difference}"
                ));
                None
            }),
        }
    }

    /// The file into which dwz moved what `file` has in common with others. The error names it if it is missing.
    pub(crate) fn supplement(&self, file: &ObjectFile) -> Result<Option<ObjectFile>, PathBuf> {
        let gnu = file.object().and_then(|object| object.gnu_debugaltlink().ok()?);
        let Some((name, id)) = gnu.or_else(|| standard_supplement(file, false)) else {
            return Ok(None);
        };
        let name = path_from_bytes(name);
        let matches = |found: &ObjectFile| {
            found.build_id.as_deref() == Some(id)
                || standard_supplement(found, true).is_some_and(|own| own.1 == id)
        };
        let check = |candidate| ObjectFile::from_candidate(candidate).filter(matches).map(Ok);
        let finder = self.symbols.finder();
        let local = first_match(finder.supplements(self.module, &file.path, &name, id), check);
        let wanted = Wanted::DebugInfo { name: &name.to_string_lossy(), build_id: id };
        finder.or_download(local, wanted, check).found().map(Some).ok_or(name.clone())
    }

    /// The `.dwp` files that may hold the split units of `file`.
    pub(crate) fn packages(&self, file: &ObjectFile) -> impl Iterator<Item = ObjectFile> + use<> {
        self.symbols
            .finder()
            .packages(self.module, &file.path)
            .filter_map(ObjectFile::from_candidate)
    }

    /// What `read` makes of the first file that it accepts as the `.dwo` which the compiler wrote
    /// as `name` in `folder`.
    pub(crate) fn split_file<T>(
        &self,
        folder: &Path,
        name: &Path,
        read: impl FnMut(ObjectFile) -> Option<T>,
    ) -> Option<T> {
        let finder = self.symbols.finder();
        finder
            .split_files(self.module, folder, name)
            .filter_map(ObjectFile::from_candidate)
            .find_map(read)
    }
}

/// The file name and checksum in DWARF 5's `.debug_sup`, if that says whether the file is a supplement.
fn standard_supplement(file: &ObjectFile, is_supplement: bool) -> Option<(&[u8], &[u8])> {
    use gimli::Reader;
    let mut input = gimli::EndianSlice::new(file.section(".debug_sup"), file.endian);
    input.read_u16().ok()?;
    (input.read_u8().ok()? == u8::from(is_supplement)).then_some(())?;
    let name = input.read_null_terminated_slice().ok()?;
    let length = usize::try_from(input.read_uleb128().ok()?).ok()?;
    Some((name.slice(), input.split(length).ok()?.slice()))
}
