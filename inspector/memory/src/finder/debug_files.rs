//! Where the separate debug files of an ELF module are looked for. `docs/debug-info.md` lists the places.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::{Candidate, FileFinder, existing, folder_of};
use crate::{Module, hex};

const SYSTEM_FOLDER: &str = "/usr/lib/debug";

/// The user's folder for all programs' caches.
pub fn cache_home() -> Option<PathBuf> {
    let variable =
        |name| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    variable("XDG_CACHE_HOME")
        .or_else(|| Some(variable("HOME")?.join(".cache")))
        .or_else(|| variable("LOCALAPPDATA"))
}

/// Where debuginfod's clients keep what they have downloaded.
pub(super) fn debuginfod_caches() -> impl Iterator<Item = PathBuf> {
    let variable =
        |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let current = cache_home().map(|cache| cache.join("debuginfod_client"));
    let old = variable("HOME").map(|home| home.join(".debuginfod_client_cache"));
    [variable("DEBUGINFOD_CACHE_PATH"), current, old].into_iter().flatten()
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

fn file_name(path: &Path) -> &Path {
    Path::new(path.file_name().unwrap_or_default())
}

/// The paths that a module is known by: its file here, the target of that link, and the recorded path.
fn module_paths(module: &Module) -> Vec<PathBuf> {
    let real = module.file.as_ref().and_then(|path| path.canonicalize().ok());
    let mut paths: Vec<_> = module.file.clone().into_iter().chain(real).collect();
    paths.push(module.path.clone());
    paths.dedup();
    paths
}

impl FileFinder<'_> {
    /// The files that may hold a module's DWARF, by its build ID, by the name in its
    /// `.gnu_debuglink`, and by its own name.
    pub fn debug_files(
        &self,
        module: &Module,
        build_id: Option<&[u8]>,
        link: Option<&Path>,
    ) -> impl Iterator<Item = Candidate> + use<> {
        let name = file_name(&module.path);
        let mut paths = build_id.map(|id| self.by_build_id(id)).unwrap_or_default();
        for name in link.into_iter().chain([&*with_suffix(name, ".debug"), name]) {
            paths.extend(self.by_name(module, name));
        }
        existing(paths)
    }

    /// The files that were given as `--symbols`.
    pub fn given_files(&self) -> impl Iterator<Item = Candidate> + use<> {
        existing(self.options.symbols.clone())
    }

    /// The files directly in the folders that were given as `--symbols`, whatever their names.
    pub fn files_in_given_folders(&self) -> impl Iterator<Item = Candidate> + use<> {
        let entries = self.options.symbols.iter().flat_map(std::fs::read_dir).flatten().flatten();
        existing(entries.map(|entry| entry.path()).collect())
    }

    /// The files that may be the supplement, as dwz makes one, which `debug_file` names by `name` and `id`.
    pub fn supplements(
        &self,
        module: &Module,
        debug_file: &Path,
        name: &Path,
        id: &[u8],
    ) -> impl Iterator<Item = Candidate> + use<> {
        let real = debug_file.canonicalize().unwrap_or_else(|_| debug_file.to_owned());
        let mut paths = vec![folder_of(&real).join(name), folder_of(debug_file).join(name)];
        paths.extend(self.by_build_id(id));
        let inside = name.strip_prefix(SYSTEM_FOLDER).unwrap_or(name);
        paths.extend(self.debug_roots().iter().map(|root| under(root, inside)));
        paths.extend(self.by_name(module, file_name(name)));
        existing(paths)
    }

    /// The `.dwp` files that may hold the split units of `debug_file`.
    pub fn packages(
        &self,
        module: &Module,
        debug_file: &Path,
    ) -> impl Iterator<Item = Candidate> + use<> {
        let mut paths = Vec::new();
        for owner in module_paths(module).iter().map(PathBuf::as_path).chain([debug_file]) {
            paths.push(with_suffix(owner, ".dwp"));
            paths.extend(self.by_name(module, &with_suffix(file_name(owner), ".dwp")));
        }
        existing(paths)
    }

    /// The files that may be the `.dwo` which the compiler wrote as `name` in `folder`.
    pub fn split_files(
        &self,
        module: &Module,
        folder: &Path,
        name: &Path,
    ) -> impl Iterator<Item = Candidate> {
        let mut paths = vec![folder.join(name)];
        paths.extend(self.options.sysroot.iter().map(|root| under(root, &folder.join(name))));
        // A program has thousands of these, so the other places are listed only if it has moved.
        let moved = [name, file_name(name)].into_iter();
        existing(paths).chain(moved.flat_map(move |name| existing(self.by_name(module, name))))
    }

    /// The roots of trees that are laid out as `/usr/lib/debug` is.
    fn debug_roots(&self) -> Vec<PathBuf> {
        let (options, system) = (self.options, Path::new(SYSTEM_FOLDER));
        let given =
            options.symbols.iter().flat_map(|folder| [folder.clone(), under(folder, system)]);
        let in_sysroot = options.sysroot.iter().map(|root| under(root, system));
        given.chain(in_sysroot).chain([system.into()]).collect()
    }

    fn by_build_id(&self, id: &[u8]) -> Vec<PathBuf> {
        let Some((first, rest)) = id.split_first() else { return Vec::new() };
        let name = format!(".build-id/{first:02x}/{}.debug", hex(rest));
        let mut paths: Vec<_> = self.debug_roots().iter().map(|root| root.join(&name)).collect();
        let stores = self.options.symbols.iter().cloned().chain(debuginfod_caches());
        paths.extend(stores.map(|store| store.join(hex(id)).join("debuginfo")));
        paths
    }

    /// `name` in the given folders, among the given files, and in the module's own folders.
    fn by_name(&self, module: &Module, name: &Path) -> Vec<PathBuf> {
        let given = &self.options.symbols;
        let mut paths: Vec<_> = given.iter().map(|folder| folder.join(name)).collect();
        paths.extend(given.iter().filter(|file| file.file_name() == name.file_name()).cloned());
        for module in module_paths(module) {
            let folder = folder_of(&module);
            paths.extend([folder.join(name), folder.join(".debug").join(name)]);
            paths.extend(self.debug_roots().iter().map(|root| under(root, folder).join(name)));
        }
        paths
    }
}
