//! Writes the files that users ask for. Each appears whole or not at all, and is not touched if its
//! content is unchanged.

use crate::{Error, Result};
use rookscope_memory::AtomicFile;
use std::path::{Path, PathBuf};
use std::{fs, io, io::Write};

/// Whether the file holds exactly `content`.
pub fn holds(path: &Path, content: &[u8]) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() == content.len() as u64)
        && fs::read(path).is_ok_and(|old| old == content)
}

/// Whether two paths lead to one existing file.
pub fn is_same_file(a: &Path, b: &Path) -> bool {
    matches!((a.canonicalize(), b.canonicalize()), (Ok(a), Ok(b)) if a == b)
}

/// Makes each file hold its text, and creates its folder. Returns the files that had to change.
///
/// All are written before any is renamed, so that a full disk leaves no mix of old and new.
pub fn write(files: &[(PathBuf, String)]) -> Result<Vec<&Path>> {
    let failed = |path: &Path, source| Error::Write { path: path.into(), source };
    let mut staged = Vec::new();
    for (path, text) in files.iter().filter(|(path, text)| !holds(path, text.as_bytes())) {
        staged.push((&**path, stage(path, text).map_err(|error| failed(path, error))?));
    }
    let commit =
        |(path, file)| AtomicFile::commit(file).map(|()| path).map_err(|it| failed(path, it));
    staged.into_iter().map(commit).collect()
}

fn stage(path: &Path, text: &str) -> io::Result<AtomicFile> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    let mut file = AtomicFile::create(path)?;
    file.write_all(text.as_bytes())?;
    file.sync()?;
    Ok(file)
}
