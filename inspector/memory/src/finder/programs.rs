//! Where programs, libraries and mapped data files are looked for.

use std::fs;
use std::path::{Component, Path, PathBuf};

use super::{Candidate, FileFinder, Origin, Search, folder_of, inside_bundle};
use crate::{MappedFile, Module, OpenError, Target};

/// How many files of the dump's folder are tried as the program, if it is not found by its name.
const MAX_NEIGHBORS: usize = 256;

const NOT_USED: &str = "is not the build that was loaded, and is not used";

impl FileFinder<'_> {
    /// The file that `--exe` names, if it was passed.
    pub(crate) fn given_program(&self) -> Result<Option<Candidate>, OpenError> {
        let Some(path) = self.options.exe.as_deref().map(inside_bundle) else { return Ok(None) };
        let file = MappedFile::open(&path).map_err(|error| OpenError::io(&path, error))?;
        Ok(Some(Candidate { path, origin: Origin::Given, file }))
    }

    /// The files that might be the one that the dump calls `recorded`, likeliest first.
    pub(crate) fn by_recorded_path(
        &self,
        recorded: &Path,
    ) -> impl Iterator<Item = Candidate> + use<> {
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
                let other_spelling = inside
                    .strip_prefix("usr")
                    .map_or_else(|_| Path::new("usr").join(&inside), Path::to_owned);
                paths.extend(
                    [&inside, &other_spelling, Path::new(name)]
                        .map(|path| (sysroot.join(path), Origin::UserFolder)),
                );
            }
            let as_recorded = if cfg!(windows) { recorded } else { portable };
            paths.push((folder_of(self.dump).join(as_recorded), Origin::Recorded));
            paths.extend(
                self.process.is_none().then(|| (folder_of(self.dump).join(name), Origin::Beside)),
            );
            paths.extend(
                self.options.exe.iter().map(|exe| (exe.with_file_name(name), Origin::Beside)),
            );
            paths.extend(
                self.options.symbols.iter().map(|folder| (folder.join(name), Origin::UserFolder)),
            );
        }
        paths.into_iter().filter_map(|(path, origin)| Candidate::open(path, origin))
    }

    /// A live process's file as the kernel offers it under `/proc`. These paths work even if the
    /// process is in another container or the file was deleted.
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
        paths.into_iter().filter_map(|(path, origin)| Candidate::open(path, origin))
    }

    /// The other files of the dump's folder.
    pub(crate) fn neighbors(&self) -> impl Iterator<Item = Candidate> + use<> {
        let entries = fs::read_dir(folder_of(self.dump))
            .ok()
            .filter(|_| self.process.is_none())
            .into_iter()
            .flatten()
            .flatten();
        entries
            .take(MAX_NEIGHBORS)
            .filter_map(|entry| Candidate::open(entry.path(), Origin::Neighbor))
    }

    /// Whether `candidate` was written after the dump, and so may differ from what was mapped.
    pub(crate) fn is_newer(&self, candidate: &Candidate) -> bool {
        matches!((candidate.file.modified(), self.written), (Some(file), Some(dump)) if file > dump)
    }

    /// The file that a search for a module found. If it found none, this adds a warning, or fails
    /// if the program itself is of another build.
    pub(crate) fn report<T>(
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
                    && (self.options.exe.is_some()
                        || self.options.symbols.is_empty() && self.options.servers.is_empty()) =>
            {
                return Err(OpenError::WrongBuild { path, difference });
            }
            // A dump from another machine has dozens of such libraries. One warning explains the
            // problem, and the caller lists the other libraries.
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
