use super::backing::Backing;
use super::error::Error;
use super::format::{HEADER_SIZE, check_header};
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering};

fn not_a_file() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, "not a regular file")
}

/// Opens a file, and returns its length too.
fn open(path: &Path) -> io::Result<(File, usize)> {
    // Opening a pipe would wait for its writer.
    if !fs::metadata(path)?.is_file() {
        return Err(not_a_file());
    }
    let file = File::open(path)?;
    let len = usize::try_from(file.metadata()?.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
    Ok((file, len))
}

pub(super) fn read(path: &Path, align: usize) -> Result<Backing, Error> {
    let (mut file, len) = open(path)?;
    // A large file that is no image is refused before it is read.
    let mut header = Vec::with_capacity(HEADER_SIZE);
    (&file).take(HEADER_SIZE as u64).read_to_end(&mut header)?;
    check_header(&header, len as u64)?;
    file.rewind()?;
    Backing::filled(len, align, |bytes| file.read_exact(bytes))
}

/// # Safety
/// The file does not change while it is mapped.
pub(super) unsafe fn map(path: &Path) -> Result<Backing, Error> {
    let (file, len) = open(path)?;
    // SAFETY: the caller's promise. The mapping is private, so edits never reach the file.
    Ok(Backing::Mapped(unsafe {
        memmap2::MmapOptions::new().len(len).no_reserve_swap().map_copy(&file)
    }?))
}

/// Writes a new file beside `path` and renames it, so that no failure leaves half a file.
pub(super) fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    static SERIAL: AtomicU32 = AtomicU32::new(0);

    // A symbolic link keeps pointing to the file.
    let path = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let old = fs::metadata(&path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Err(not_a_file());
    }
    let (mut file, temporary) = loop {
        let serial = SERIAL.fetch_add(1, Ordering::Relaxed);
        let temporary = path.with_file_name(format!(".image-{}-{serial}.tmp", std::process::id()));
        match File::create_new(&temporary) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
            created => break (created?, temporary),
        }
    };
    let written = old
        .map_or(Ok(()), |old| file.set_permissions(old.permissions()))
        .and_then(|()| file.write_all(bytes))
        .and_then(|()| file.sync_all());
    drop(file);
    written.and_then(|()| fs::rename(&temporary, &path)).inspect_err(|_| {
        let _ = fs::remove_file(&temporary);
    })
}
