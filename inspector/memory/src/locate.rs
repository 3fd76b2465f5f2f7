//! Finds the files that a dump names, on a machine that may not be the one it came from.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use crate::{MappedFile, Module, OpenError, Options, Target};

/// How many files of the dump's folder are tried as the program when its name is not known, or finds nothing.
const MAX_NEIGHBOURS: usize = 256;

const NOT_USED: &str = "is not the build that was loaded, and is not used";

/// How a file came to be considered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// `--exe`.
    Given,
    /// `--sysroot` and `--symbols`, which the user vouches for, or a link that the kernel does.
    UserFolder,
    /// The path that the dump records.
    Recorded,
    /// The same name, in the dump's folder.
    Beside,
    /// Any name, in the dump's folder. Only an ID can show that this is the file.
    Neighbour,
}

pub(crate) struct Candidate {
    pub(crate) path: PathBuf,
    pub(crate) origin: Origin,
    pub(crate) file: MappedFile,
}

/// What the search for a module's file came to.
pub(crate) enum Search<T> {
    Found(T),
    /// The likeliest file, and how it differs.
    Different(PathBuf, String),
    Missing,
}

pub(crate) struct Locator<'a> {
    pub(crate) options: &'a Options,
    pub(crate) dump: &'a Path,
    /// When the dump was written.
    pub(crate) written: Option<SystemTime>,
    /// For a live process, its folder under `/proc`.
    pub(crate) process: Option<&'a Path>,
}

impl Locator<'_> {
    fn folder(&self) -> &Path {
        self.dump.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
    }

    /// The file that `--exe` names, if it was passed.
    pub(crate) fn given(&self) -> Result<Option<Candidate>, OpenError> {
        let Some(path) = self.options.exe.clone() else { return Ok(None) };
        let file = MappedFile::open(&path).map_err(|error| OpenError::io(&path, error))?;
        Ok(Some(Candidate { path, origin: Origin::Given, file }))
    }

    /// The files that might be the one that the dump calls `recorded`, likeliest first.
    pub(crate) fn candidates(&self, recorded: &Path) -> impl Iterator<Item = Candidate> + use<> {
        let mut paths = Vec::new();
        let text = recorded.to_string_lossy();
        // Wine shows the root folder as `Z:`.
        let windows_path = text.split_once(":\\").map(|(drive, rest)| {
            Path::new(if drive == "Z" { "/" } else { "" }).join(rest.replace('\\', "/"))
        });
        let portable = windows_path.as_deref().unwrap_or(recorded);
        if let Some(name) = portable.file_name() {
            if let Some(sysroot) = &self.options.sysroot {
                let inside: PathBuf = portable
                    .components()
                    .filter(|part| matches!(part, Component::Normal(_)))
                    .collect();
                // The loader may know a file as `/lib/…` that the kernel knows as `/usr/lib/…`.
                let twin = inside
                    .strip_prefix("usr")
                    .map_or_else(|_| Path::new("usr").join(&inside), Path::to_owned);
                paths.extend(
                    [&inside, &twin, Path::new(name)]
                        .map(|path| (sysroot.join(path), Origin::UserFolder)),
                );
            }
            let as_recorded = if cfg!(windows) { recorded } else { portable };
            paths.push((self.folder().join(as_recorded), Origin::Recorded));
            paths
                .extend(self.process.is_none().then(|| (self.folder().join(name), Origin::Beside)));
            paths.extend(
                self.options.exe.iter().map(|exe| (exe.with_file_name(name), Origin::Beside)),
            );
            paths.extend(
                self.options.symbols.iter().map(|folder| (folder.join(name), Origin::UserFolder)),
            );
        }
        paths.into_iter().filter_map(|(path, origin)| open(path, origin))
    }

    /// The file at `relative` under each of the `--symbols` folders.
    pub(crate) fn in_symbol_folders(&self, relative: &Path) -> impl Iterator<Item = Candidate> {
        self.options
            .symbols
            .iter()
            .filter_map(move |folder| open(folder.join(relative), Origin::UserFolder))
    }

    /// The ways to a live process's file that work from another container, or after it was deleted.
    pub(crate) fn through_process(
        &self,
        module: &Module,
        memory: &dyn Target,
    ) -> impl Iterator<Item = Candidate> + use<> {
        let mut paths = Vec::new();
        if let (Some(folder), Some(region)) = (self.process, memory.region_at(module.base)) {
            let inside =
                folder.join("root").join(module.path.strip_prefix("/").unwrap_or(&module.path));
            let mapping =
                folder.join(format!("map_files/{:x}-{:x}", region.range.start, region.range.end));
            paths.push((inside, Origin::Recorded));
            paths.extend(module.is_main.then(|| (folder.join("exe"), Origin::UserFolder)));
            paths.push((mapping, Origin::UserFolder));
        }
        paths.into_iter().filter_map(|(path, origin)| open(path, origin))
    }

    /// The other files of the dump's folder.
    pub(crate) fn neighbours(&self) -> impl Iterator<Item = Candidate> + use<> {
        let entries = fs::read_dir(self.folder())
            .ok()
            .filter(|_| self.process.is_none())
            .into_iter()
            .flatten()
            .flatten();
        entries.take(MAX_NEIGHBOURS).filter_map(|entry| open(entry.path(), Origin::Neighbour))
    }

    /// Whether `candidate` was written after the dump, and so may hold anything.
    pub(crate) fn is_newer(&self, candidate: &Candidate) -> bool {
        matches!((candidate.file.modified(), self.written), (Some(file), Some(dump)) if file > dump)
    }

    /// Turns a search that failed into a warning, or into an error if the program is another build.
    pub(crate) fn settle<T>(
        &self,
        module: &Module,
        search: Search<T>,
        warnings: &mut Vec<String>,
    ) -> Result<Option<T>, OpenError> {
        match search {
            Search::Found(found) => return Ok(Some(found)),
            // With `--symbols`, the right debug file may yet be found by its ID.
            Search::Different(path, difference)
                if module.is_main
                    && (self.options.exe.is_some() || self.options.symbols.is_empty()) =>
            {
                return Err(OpenError::WrongBuild { path, difference });
            }
            // A dump from another machine has dozens. One shows what is wrong, and the caller lists the rest.
            Search::Different(..) if warnings.iter().any(|earlier| earlier.contains(NOT_USED)) => {}
            Search::Different(path, difference) => warnings.push(format!(
                "{} {NOT_USED}: {difference}. Pass {}.",
                path.display(),
                if module.is_main {
                    "the right one with --exe"
                } else {
                    "a folder with the right one as --sysroot"
                }
            )),
            Search::Missing if module.is_main && module.path.as_os_str().is_empty() => {
                warnings.push(
                    "the dump does not say which program ran. Pass it with --exe.".to_owned(),
                );
            }
            Search::Missing if module.is_main => {
                warnings.push(format!(
                    "the program {} was not found. Pass it with --exe.",
                    module.path.display()
                ));
            }
            Search::Missing => {}
        }
        Ok(None)
    }
}

/// The first of `candidates` that `check` accepts. It says how each other one differs.
pub(crate) fn search<T>(
    candidates: impl Iterator<Item = Candidate>,
    mut check: impl FnMut(Candidate) -> Result<T, String>,
) -> Search<T> {
    let mut result = Search::Missing;
    for candidate in candidates {
        let (path, origin) = (candidate.path.clone(), candidate.origin);
        match check(candidate) {
            Ok(found) => return Search::Found(found),
            Err(difference) if matches!(result, Search::Missing) && origin != Origin::Neighbour => {
                result = Search::Different(path, difference);
            }
            Err(_) => {}
        }
    }
    result
}

/// Names the first few of `paths`, and counts the rest.
pub(crate) fn list(paths: &[&Path]) -> String {
    let named: Vec<_> = paths.iter().take(3).map(|path| path.display().to_string()).collect();
    let rest =
        if paths.len() > 3 { format!(" and {} more", paths.len() - 3) } else { String::new() };
    named.join(", ") + &rest
}

pub(crate) fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    String::from_utf8_lossy(bytes).into_owned().into()
}

fn open(path: PathBuf, origin: Origin) -> Option<Candidate> {
    // The kernel's own files are regular by type and empty by size. Opening one can have effects.
    fs::metadata(&path).ok().filter(|metadata| metadata.len() > 0)?;
    Some(Candidate { file: MappedFile::open(&path).ok()?, path, origin })
}
