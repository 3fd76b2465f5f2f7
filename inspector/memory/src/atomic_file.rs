//! Writes a file so that readers see either all of it or what was there before.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

/// A file that is being written, and gets its name only from [`commit`](AtomicFile::commit).
///
/// Dropping it leaves nothing behind. If the path is a symbolic link, the file that the link leads
/// to is replaced. Writes are not buffered.
#[derive(Debug)]
pub struct AtomicFile {
    file: File,
    staging: Staging,
    destination: PathBuf,
}

/// Where the bytes are until they are committed.
#[derive(Debug)]
enum Staging {
    /// In a temporary file beside the destination.
    Named(TempPath),
    /// In a file without a name, which disappears even if this process is killed.
    #[cfg(target_os = "linux")]
    Unnamed,
    /// Nowhere: the destination is a device or a pipe, which a rename would replace with a file.
    Direct,
}

impl AtomicFile {
    /// How the names of unfinished files start. A process that is killed leaves its own behind.
    const TEMPORARY_PREFIX: &str = ".rookscope";

    /// Starts a file in a folder that exists. It keeps the permissions of the file that it
    /// replaces, or else gets those of any new file. A device or a pipe is written directly.
    pub fn create(path: &Path) -> io::Result<AtomicFile> {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            let file = File::options().write(true).open(path)?;
            return Ok(AtomicFile { file, staging: Staging::Direct, destination: path.into() });
        }
        let destination = follow_links(path)?;
        let (file, temporary) =
            temporary_beside(&destination, |name| File::create_new(name))?.into_parts();
        if let Some(old) = old {
            file.set_permissions(old.permissions())?;
        }
        Ok(AtomicFile { file, staging: Staging::Named(temporary), destination })
    }

    /// Starts a regular file that may hold secrets. Only its owner can read it, and no
    /// part of it stays on the disk if this process is killed.
    #[cfg(target_os = "linux")]
    pub fn create_private(path: &Path) -> io::Result<AtomicFile> {
        if fs::metadata(path).is_ok_and(|old| !old.is_file()) {
            return Err(io::Error::other("it is not a regular file"));
        }
        let destination = follow_links(path)?;
        // Only the kind of error is kept, because the library's message names a temporary file.
        let file = tempfile::tempfile_in(folder_of(&destination)).map_err(|error| error.kind())?;
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        Ok(AtomicFile { file, staging: Staging::Unnamed, destination })
    }

    /// Starts a regular file that only its owner can read.
    #[cfg(not(target_os = "linux"))]
    pub fn create_private(path: &Path) -> io::Result<AtomicFile> {
        let destination = follow_links(path)?;
        let file = tempfile::NamedTempFile::with_prefix_in(
            Self::TEMPORARY_PREFIX,
            folder_of(&destination),
        )?;
        let (file, temporary) = file.into_parts();
        Ok(AtomicFile { file, staging: Staging::Named(temporary), destination })
    }

    /// The open file, for seeking.
    pub fn as_file_mut(&mut self) -> &mut File {
        &mut self.file
    }

    /// Waits until the bytes are on the disk, so that a full disk is reported now and a power cut
    /// cannot leave a committed file empty. Only a file that can be made again may skip this.
    pub fn sync(&self) -> io::Result<()> {
        if matches!(self.staging, Staging::Direct) { Ok(()) } else { self.file.sync_data() }
    }

    /// Gives the file its name, in place of any file that has it.
    pub fn commit(self) -> io::Result<()> {
        self.rename(|temporary, destination| temporary.persist(destination))
    }

    /// As [`commit`](Self::commit), but fails with `AlreadyExists` if a file has the name.
    pub fn commit_new(self) -> io::Result<()> {
        self.rename(|temporary, destination| temporary.persist_noclobber(destination))
    }

    fn rename(
        self,
        rename: impl FnOnce(TempPath, &Path) -> Result<(), tempfile::PathPersistError>,
    ) -> io::Result<()> {
        let temporary = match self.staging {
            Staging::Named(temporary) => temporary,
            #[cfg(target_os = "linux")]
            Staging::Unnamed => give_temporary_name(self.file, &self.destination)?,
            Staging::Direct => return Ok(()),
        };
        rename(temporary, &self.destination).map_err(|failure| failure.error)
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

fn follow_links(path: &Path) -> io::Result<PathBuf> {
    path.canonicalize().or_else(|_| std::path::absolute(path))
}

fn folder_of(destination: &Path) -> &Path {
    destination.parent().unwrap_or(destination)
}

/// Calls `create` with an unused name in the destination's folder, since a rename cannot cross file systems.
fn temporary_beside<T>(
    destination: &Path,
    create: impl FnMut(&Path) -> io::Result<T>,
) -> io::Result<tempfile::NamedTempFile<T>> {
    tempfile::Builder::new()
        .prefix(AtomicFile::TEMPORARY_PREFIX)
        .make_in(folder_of(destination), create)
}

#[cfg(target_os = "linux")]
fn give_temporary_name(mut file: File, destination: &Path) -> io::Result<TempPath> {
    use std::ffi::CString;
    use std::io::Seek;
    use std::os::{fd::AsRawFd, unix::ffi::OsStrExt};

    let link = |name: &Path| {
        let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
        let to = CString::new(name.as_os_str().as_bytes())?;
        let (here, follow) = (libc::AT_FDCWD, libc::AT_SYMLINK_FOLLOW);
        // SAFETY: both paths are valid C strings.
        let result = unsafe { libc::linkat(here, from.as_ptr(), here, to.as_ptr(), follow) };
        if result == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    };
    if let Ok(linked) = temporary_beside(destination, link) {
        return Ok(linked.into_temp_path());
    }
    // Not every file system can link a file that has no name.
    let mut copy = tempfile::NamedTempFile::new_in(folder_of(destination))?;
    file.rewind()?;
    io::copy(&mut file, copy.as_file_mut())?;
    copy.as_file().sync_data()?;
    Ok(copy.into_temp_path())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn started(path: &Path, text: &str) -> AtomicFile {
        let mut file = AtomicFile::create(path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        file
    }

    #[test]
    fn the_old_file_stands_until_the_commit_and_nothing_else_is_left() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        started(&path, "old").commit_new().unwrap();
        drop(started(&path, "dropped"));
        let refused = started(&path, "refused").commit_new().unwrap_err();
        assert_eq!(refused.kind(), io::ErrorKind::AlreadyExists);
        let new = started(&path, "new");
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        new.commit().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(target_os = "linux")]
    #[test]
    fn links_and_permissions_are_kept_and_a_private_file_is_hidden() {
        use std::os::unix::fs::{PermissionsExt, symlink};
        let folder = tempfile::tempdir().unwrap();
        let (path, link) = (folder.path().join("out"), folder.path().join("link"));
        let mode = || fs::metadata(&path).unwrap().permissions().mode() & 0o777;
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o751)).unwrap();
        symlink("out", &link).unwrap();
        started(&link, "new").commit().unwrap();
        assert_eq!((fs::read_to_string(&path).unwrap().as_str(), mode()), ("new", 0o751));

        let mut private = AtomicFile::create_private(&link).unwrap();
        private.write_all(b"secret").unwrap();
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        private.commit().unwrap();
        assert_eq!((fs::read_to_string(&path).unwrap().as_str(), mode()), ("secret", 0o600));
        assert!(link.is_symlink());
    }
}
