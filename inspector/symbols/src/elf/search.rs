//! Finds the files that hold a module's debug info, and makes sure that they are of its build.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use object::Object;
use rookscope_memory::{Module, hex};

use super::ElfFile;
use crate::Symbols;

const SYSTEM_FOLDER: &str = "/usr/lib/debug";

pub(crate) fn path_from(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    String::from_utf8_lossy(bytes).into_owned().into()
}

/// `path` as it would lie under `root`.
fn under(root: &Path, path: &Path) -> PathBuf {
    root.join(path.strip_prefix("/").unwrap_or(path))
}

fn with_suffix(name: impl AsRef<OsStr>, suffix: &str) -> PathBuf {
    let mut name = name.as_ref().to_owned();
    name.push(suffix);
    name.into()
}

fn folder_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn open_debug_file(path: &Path) -> Option<ElfFile> {
    ElfFile::open(path).filter(|file| file.has_section(".debug_info"))
}

/// The debug files among these files and directly in these folders, by build ID.
fn by_content(given: &[PathBuf]) -> HashMap<Vec<u8>, PathBuf> {
    let inside =
        given.iter().flat_map(std::fs::read_dir).flatten().flatten().map(|entry| entry.path());
    inside
        .chain(given.iter().cloned())
        .filter_map(|path| Some((open_debug_file(&path)?.build_id?, path)))
        .collect()
}

/// The places in which to look for one module's debug files.
pub(crate) struct Search<'a> {
    pub(crate) symbols: &'a Symbols,
    pub(crate) module: &'a Module,
}

impl Search<'_> {
    /// The roots of trees laid out as `/usr/lib/debug` is.
    fn debug_roots(&self) -> Vec<PathBuf> {
        let (options, system) = (&self.symbols.options, Path::new(SYSTEM_FOLDER));
        let given =
            options.symbols.iter().flat_map(|folder| [folder.clone(), under(folder, system)]);
        given
            .chain(options.sysroot.iter().map(|root| under(root, system)))
            .chain([system.into()])
            .collect()
    }

    fn by_build_id(&self, id: &[u8]) -> Vec<PathBuf> {
        let Some((first, rest)) = id.split_first() else { return Vec::new() };
        let name = format!(".build-id/{first:02x}/{}.debug", hex(rest));
        let mut paths: Vec<_> = self.debug_roots().iter().map(|root| root.join(&name)).collect();
        let stores = self.symbols.options.symbols.iter().cloned().chain(debuginfod_caches());
        paths.extend(stores.map(|store| store.join(hex(id)).join("debuginfo")));
        paths
    }

    /// The module's own folders, those given by the user, and the files given by the user.
    fn by_name(&self, name: &Path) -> Vec<PathBuf> {
        let given = &self.symbols.options.symbols;
        let mut paths: Vec<_> = given.iter().map(|folder| folder.join(name)).collect();
        paths.extend(given.iter().filter(|file| file.file_name() == name.file_name()).cloned());
        for module in self.module_paths() {
            let folder = folder_of(&module);
            paths.extend([folder.join(name), folder.join(".debug").join(name)]);
            paths.extend(self.debug_roots().iter().map(|root| under(root, folder).join(name)));
        }
        paths
    }

    fn module_paths(&self) -> Vec<PathBuf> {
        let file = self.module.file.iter();
        let mut paths: Vec<_> =
            file.clone().cloned().chain(file.filter_map(|path| path.canonicalize().ok())).collect();
        paths.push(self.module.path.clone());
        paths.dedup();
        paths
    }

    /// The separate debug file of a module whose own file, if there is one, has no debug info.
    pub(super) fn debug_file(&self, own: Option<&ElfFile>) -> Option<ElfFile> {
        let id = self.module.build_id.as_deref().or(own.and_then(|own| own.build_id.as_deref()));
        let link = own
            .and_then(|own| own.object()?.gnu_debuglink().ok()?)
            .map(|(name, crc)| (path_from(name), crc));
        let name = Path::new(self.module.path.file_name().unwrap_or_default());

        let mut paths = id.map(|id| self.by_build_id(id)).unwrap_or_default();
        paths.extend(link.iter().flat_map(|(name, _)| self.by_name(name)));
        paths.extend(self.by_name(&with_suffix(name, ".debug")));
        paths.extend(self.by_name(name));
        // The files that the user gave, whatever their names.
        let given = &self.symbols.options.symbols;
        paths.extend(
            id.and_then(|id| self.symbols.given_files.get_or_init(|| by_content(given)).get(id))
                .cloned(),
        );
        // A single file is probably meant for the program, so it is worth a warning.
        paths.extend(given.iter().filter(|_| self.module.is_main).cloned());

        let mut stale = None;
        for path in paths {
            let Some(file) = open_debug_file(&path) else { continue };
            let complaint = match (id, &file.build_id, &link) {
                (Some(id), Some(found), _) if id == found => return Some(file),
                (Some(id), Some(found), _) => {
                    format!("its build ID is {}, not {}", hex(found), hex(id))
                }
                (_, _, Some((_, crc))) if *crc == crc32fast::hash(file.bytes()) => {
                    return Some(file);
                }
                (_, _, Some(_)) => "its checksum is not the one that the program records".into(),
                _ => "there is no build ID or checksum to show that it is of the same build".into(),
            };
            let (path, module) = (path.display(), self.module.name());
            stale.get_or_insert(format!(
                "{path} is not used as the debug info of {module}: {complaint}"
            ));
        }
        stale.into_iter().for_each(|warning| self.symbols.warn(warning));
        None
    }

    /// The file into which dwz moved what `file` has in common with others. Err says which is missing.
    pub(crate) fn supplement(&self, file: &ElfFile) -> Result<Option<ElfFile>, PathBuf> {
        let gnu = file.object().and_then(|object| object.gnu_debugaltlink().ok()?);
        let Some((name, id)) = gnu.or_else(|| standard_supplement(file, false)) else {
            return Ok(None);
        };
        let name = path_from(name);
        let real = file.path.canonicalize().unwrap_or_else(|_| file.path.clone());
        let mut paths = vec![folder_of(&real).join(&name), folder_of(&file.path).join(&name)];
        paths.extend(self.by_build_id(id));
        let inside = name.strip_prefix(SYSTEM_FOLDER).unwrap_or(&name);
        paths.extend(self.debug_roots().iter().map(|root| under(root, inside)));
        paths.extend(self.by_name(Path::new(name.file_name().unwrap_or_default())));
        let matches = |found: &ElfFile| {
            found.build_id.as_deref() == Some(id)
                || standard_supplement(found, true).is_some_and(|own| own.1 == id)
        };
        paths.iter().filter_map(|path| ElfFile::open(path)).find(matches).map(Some).ok_or(name)
    }

    /// The `.dwp` files that may hold the split units of `file`.
    pub(crate) fn packages(&self, file: &ElfFile) -> impl Iterator<Item = ElfFile> + use<> {
        let mut paths = Vec::new();
        for owner in self.module_paths().iter().chain([&file.path]) {
            paths.push(with_suffix(owner, ".dwp"));
            paths.extend(self.by_name(&with_suffix(owner.file_name().unwrap_or_default(), ".dwp")));
        }
        paths.into_iter().filter_map(|path| ElfFile::open(&path))
    }

    /// The files that may be the `.dwo` which the compiler wrote as `name` in `folder`.
    pub(crate) fn split_files(&self, folder: &Path, name: &Path) -> impl Iterator<Item = ElfFile> {
        let written = folder.join(name);
        let rooted = self.symbols.options.sysroot.iter().map(move |root| under(root, &written));
        let names = [name.to_owned(), name.file_name().unwrap_or_default().into()];
        let moved = names.into_iter().flat_map(|name| self.by_name(&name));
        std::iter::once(folder.join(name))
            .chain(rooted)
            .chain(moved)
            .filter_map(|path| ElfFile::open(&path))
    }
}

/// The file name and checksum in DWARF 5's `.debug_sup`, if that says whether the file is a supplement.
fn standard_supplement(file: &ElfFile, is_supplement: bool) -> Option<(&[u8], &[u8])> {
    use gimli::Reader;
    let mut input = gimli::EndianSlice::new(file.section(".debug_sup"), file.endian);
    input.read_u16().ok()?;
    (input.read_u8().ok()? == u8::from(is_supplement)).then_some(())?;
    let name = input.read_null_terminated_slice().ok()?;
    let length = usize::try_from(input.read_uleb128().ok()?).ok()?;
    Some((name.slice(), input.split(length).ok()?.slice()))
}

/// Where debuginfod's clients keep what they have downloaded.
fn debuginfod_caches() -> Vec<PathBuf> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let cache = crate::cache::home();
    let old = variable("HOME").map(|home| home.join(".debuginfod_client_cache"));
    [variable("DEBUGINFOD_CACHE_PATH"), cache.map(|cache| cache.join("debuginfod_client")), old]
        .into_iter()
        .flatten()
        .collect()
}
