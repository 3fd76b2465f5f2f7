//! Files that the tool writes. Each appears whole or not at all, and is not touched if unchanged.

use crate::outcome::{Error, Result};
use std::path::{Path, PathBuf};
use std::{fs, io, io::Write};
use tempfile::NamedTempFile;

/// Whether the file holds exactly `content`.
pub(crate) fn holds(path: &Path, content: &[u8]) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() == content.len() as u64)
        && fs::read(path).is_ok_and(|old| old == content)
}

/// Whether two paths lead to one existing file.
pub(crate) fn is_same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Makes each file hold its text, creating its folder. Returns those that had to change.
///
/// All are written before any is renamed, so that a full disk leaves no mix of old and new.
pub(crate) fn write(files: &[(PathBuf, String)]) -> Result<Vec<&Path>> {
    let failed = |path: &Path, error: io::Error| {
        Error::new(format_args!("cannot write {}: {error}", path.display()))
    };
    let (mut changed, mut staged) = (Vec::new(), Vec::new());
    for (path, text) in files.iter().filter(|(path, text)| !holds(path, text.as_bytes())) {
        staged.push(stage(path, text.as_bytes()).map_err(|error| failed(path, error))?);
        changed.push(&**path);
    }
    for (file, path) in staged.into_iter().flatten() {
        file.persist(&path).map_err(|failure| failed(&path, failure.error))?;
    }
    Ok(changed)
}

/// A new file with `content`, and the name that it is to get.
fn stage(path: &Path, content: &[u8]) -> io::Result<Option<(NamedTempFile, PathBuf)>> {
    let old = fs::metadata(path).ok();
    // A rename would put a file in the place of a device or a pipe.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, content).map(|()| None);
    }
    // A symbolic link stays one.
    let path = path.canonicalize().unwrap_or_else(|_| PathBuf::from(".").join(path));
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    // Opened here, so that it gets the permissions of any new file.
    let mut file = tempfile::Builder::new()
        .prefix(".rookscope")
        .make_in(folder, |name| fs::File::create_new(name))?;
    if let Some(old) = old {
        file.as_file().set_permissions(old.permissions())?;
    }
    file.as_file_mut().write_all(content)?;
    file.as_file().sync_data()?;
    Ok(Some((file, path)))
}
