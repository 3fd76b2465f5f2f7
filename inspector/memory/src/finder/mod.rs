//! Finds the files that a target refers to, on a machine that may not be the one it came from.
//!
//! A [`FileFinder`] knows where each kind of file may be: programs and libraries (`programs`), ELF
//! debug files (`debug_files`), `.dSYM` bundles (`apple`), and
//! PDBs and the files of symbol stores (`windows`). It gives
//! [`Candidate`]s, the likeliest first. Only the reader of a format can tell whether a candidate is
//! of the right build, so it passes that check to [`first_match`]. If none passes, it gives the same
//! check to [`FileFinder::or_download`], which asks the user's symbol `servers`.

mod apple;
mod debug_files;
mod programs;
mod servers;
mod windows;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub(crate) use apple::inside_bundle;
pub use debug_files::cache_home;
pub use servers::{Download, Servers, Wanted};

use crate::{MappedFile, Options, Target, cabinet};

/// Why a file is a candidate. This decides how far it is trusted when there is no ID to check.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Origin {
    /// It was passed as `--exe`.
    Given,
    /// It is under `--sysroot` or `--symbols`, or behind a link that the kernel keeps under `/proc`.
    UserFolder,
    /// It has the path that the dump records.
    Recorded,
    /// It has the right name, in another folder where such files are kept.
    Beside,
    /// It has any name, in the dump's folder. Only an ID can show that this is the file.
    Neighbor,
}

/// A regular file that may be the one that is wanted.
pub struct Candidate {
    /// Where it was found.
    pub path: PathBuf,
    /// Its contents.
    pub file: MappedFile,
    pub(crate) origin: Origin,
}

impl Candidate {
    fn open(path: PathBuf, origin: Origin) -> Option<Candidate> {
        // The files of `/proc` and `/sys` look regular and empty. Opening one can have effects.
        fs::metadata(&path).ok().filter(|metadata| metadata.len() > 0)?;
        Some(Candidate { file: MappedFile::open(&path).ok()?, path, origin })
    }

    /// Marks a file whose name is not the wanted one, so that it is no news if it differs.
    fn unnamed(self) -> Candidate {
        Candidate { origin: Origin::Neighbor, ..self }
    }

    /// The file itself or, if it is a cabinet, its member `name`. A damaged cabinet stays as it
    /// is, so that the caller's check refuses it and says so.
    fn unpacked(self, name: &str) -> Option<Candidate> {
        if !self.file.starts_with(cabinet::MAGIC) {
            return Some(self);
        }
        let name = name.to_lowercase();
        match cabinet::unpack(&self.file, &self.path, |member| (member == name).then_some(0)) {
            Ok(file) => Some(Candidate { file: file?, ..self }),
            Err(_) => Some(self),
        }
    }
}

/// The result of a search for one file.
pub enum Search<T> {
    /// A candidate passed the check.
    Found(T),
    /// None passed. This is the likeliest, and how it differs from what is wanted.
    Different(PathBuf, String),
    /// There was no candidate.
    Missing,
}

impl<T> Search<T> {
    /// What was found, for a caller that has nothing to say about a failure.
    pub fn found(self) -> Option<T> {
        if let Search::Found(found) = self { Some(found) } else { None }
    }
}

/// The places in which a target's files are looked for.
#[derive(Clone, Copy)]
pub struct FileFinder<'a> {
    pub(crate) options: &'a Options,
    /// The file that was opened as the target.
    pub(crate) dump: &'a Path,
    /// When the dump was written.
    pub(crate) written: Option<SystemTime>,
    /// For a live process, its folder under `/proc`.
    pub(crate) process: Option<&'a Path>,
}

impl<'a> FileFinder<'a> {
    /// A finder for the debug files of a target that was opened with `options`.
    pub fn new(target: &'a dyn Target, options: &'a Options) -> FileFinder<'a> {
        let dump = target.facts().path.as_deref().unwrap_or(Path::new(""));
        FileFinder { options, dump, written: None, process: None }
    }
}

/// The first candidate that `check` accepts. For one that it refuses, `check` says how it differs,
/// or gives `None` if that file is not worth a mention.
pub fn first_match<T>(
    candidates: impl Iterator<Item = Candidate>,
    mut check: impl FnMut(Candidate) -> Option<Result<T, String>>,
) -> Search<T> {
    let mut result = Search::Missing;
    for candidate in candidates {
        let (path, origin) = (candidate.path.clone(), candidate.origin);
        match check(candidate) {
            Some(Ok(found)) => return Search::Found(found),
            Some(Err(difference))
                if matches!(result, Search::Missing) && origin != Origin::Neighbor =>
            {
                result = Search::Different(path, difference);
            }
            _ => {}
        }
    }
    result
}

/// Opens those of `paths` that are regular files, one at a time.
fn existing(paths: Vec<PathBuf>) -> impl Iterator<Item = Candidate> {
    paths.into_iter().filter_map(|path| Candidate::open(path, Origin::Beside))
}

/// The folder that holds `path`, which is the current one for a bare name.
fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Names the first few of `paths`, and counts the rest.
pub(crate) fn list_paths(paths: &[&Path]) -> String {
    let named: Vec<_> = paths.iter().take(3).map(|path| path.display().to_string()).collect();
    let rest =
        if paths.len() > 3 { format!(" and {} more", paths.len() - 3) } else { String::new() };
    named.join(", ") + &rest
}

/// A path that a target or its debug info stores as bytes.
pub fn path_from_bytes(bytes: &[u8]) -> PathBuf {
    #[cfg(unix)]
    return <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(bytes).into();
    #[cfg(not(unix))]
    String::from_utf8_lossy(bytes).into_owned().into()
}
