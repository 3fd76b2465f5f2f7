//! Read-only file mappings that are safe to make of any path, and that survive the file's shrinking.
//!
//! Every file that the inspector reads is a [`MappedFile`]. On Unix, reading past the end of a file
//! that has shrunk raises `SIGBUS`. `guard` catches that signal and sets a flag, which callers
//! check through [`shrunk_file`] before they hand over a result.

#[cfg(unix)]
mod guard;

use std::fs::{self, File};
use std::io;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use memmap2::Mmap;

/// A regular file, mapped whole.
///
/// If the file shrinks, touching the lost part gives zeros in place of `SIGBUS`, and from then on
/// [`has_shrunk`](MappedFile::has_shrunk) and [`shrunk_file`] say so.
#[derive(Debug)]
pub struct MappedFile {
    // This is declared before `map` so that it is dropped first: the watch must end before the
    // addresses can be reused.
    #[cfg(unix)]
    watch: guard::Watch,
    map: Mmap,
    modified: Option<SystemTime>,
    /// The file, which is kept open only if it has large holes that a search can skip.
    #[cfg(target_os = "linux")]
    sparse: Option<File>,
}

impl MappedFile {
    /// Maps the file at `path`. A FIFO, device or folder is refused without being opened.
    pub fn open(path: &Path) -> io::Result<MappedFile> {
        require_regular(&fs::metadata(path)?)?;
        let mut options = File::options();
        options.read(true);
        // These flags keep the open from blocking if the path was replaced by a FIFO after the
        // check.
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::custom_flags(
            &mut options,
            libc::O_NONBLOCK | libc::O_NOCTTY,
        );
        MappedFile::new(&options.open(path)?, path)
    }

    /// Maps an open file. `path` names it in messages.
    pub fn new(file: &File, path: &Path) -> io::Result<MappedFile> {
        let metadata = file.metadata()?;
        require_regular(&metadata)?;
        // SAFETY: the mapping is only read, as plain bytes that are checked like any other input.
        // Lost pages are replaced by `guard`; Windows does not let a mapped file shrink.
        let map = unsafe { Mmap::map(file)? };
        #[cfg(not(unix))]
        let _ = path;
        Ok(MappedFile {
            modified: metadata.modified().ok(),
            #[cfg(target_os = "linux")]
            sparse: {
                let stored = std::os::unix::fs::MetadataExt::blocks(&metadata).saturating_mul(512);
                (metadata.len().saturating_sub(stored) > 1 << 26)
                    .then(|| file.try_clone().ok())
                    .flatten()
            },
            #[cfg(unix)]
            watch: guard::Watch::new(&map, path, metadata),
            map,
        })
    }

    /// Whether a read has met the end of a file that shrank, so that some bytes seen may be false zeros.
    #[inline]
    pub fn has_shrunk(&self) -> bool {
        #[cfg(unix)]
        return self.watch.has_shrunk();
        #[cfg(not(unix))]
        false
    }

    /// The end of the hole that `offset` is in, or else `offset`.
    pub(crate) fn past_hole(&self, offset: u64) -> u64 {
        #[cfg(target_os = "linux")]
        if let (Some(file), Ok(from)) = (&self.sparse, offset.try_into()) {
            let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
            // SAFETY: the descriptor is open, and nothing depends on its position.
            let data = unsafe { libc::lseek(descriptor, from, libc::SEEK_DATA) };
            let is_last = || io::Error::last_os_error().raw_os_error() == Some(libc::ENXIO);
            return match u64::try_from(data) {
                Ok(data) => data.max(offset),
                Err(_) if is_last() => offset.max(self.len() as u64),
                Err(_) => offset,
            };
        }
        offset
    }

    /// When the file was last written before it was mapped.
    pub fn modified(&self) -> Option<SystemTime> {
        self.modified
    }
}

impl Deref for MappedFile {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.map
    }
}

impl AsRef<[u8]> for MappedFile {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

/// A [`MappedFile`], still open, that shrank under its reader.
///
/// Bytes that were borrowed from it may have turned into zeros. Check this before results are handed
/// over, and fail if there is one. It costs one atomic load while all is well.
pub fn shrunk_file() -> Option<PathBuf> {
    #[cfg(unix)]
    return guard::first_shrunk();
    #[cfg(not(unix))]
    None
}

/// Makes [`shrunk_file`] know of every file that has shrunk, at the cost of a system call for each.
///
/// From a file's new end to the end of that page, a read gives zeros and no signal.
pub fn measure_files() {
    #[cfg(unix)]
    guard::measure();
}

fn require_regular(metadata: &fs::Metadata) -> io::Result<()> {
    let problem = match metadata {
        _ if metadata.is_file() => return Ok(()),
        _ if metadata.is_dir() => "it is a folder. Name a file",
        _ => "it is a pipe or a device. Save its content to a file, and name that",
    };
    Err(io::Error::new(io::ErrorKind::InvalidInput, problem))
}
