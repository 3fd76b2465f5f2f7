//! Keeps what is slow to derive from a debug file, under `XDG_CACHE_HOME`.
//!
//! An entry is named blocks of bytes, then a table of their lengths and checksums, then the table's
//! length. It is written under another name and renamed, so other processes see all of it or none.
//! Whatever goes wrong here, the only effect is that the work is done again.

use std::fs::{self, File};
use std::io::Write;
use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use rookscope_memory::{AtomicFile, MappedFile, cache_home};

/// The entries used least recently are removed to keep the folder within this.
const MAX_BYTES: u64 = 2 << 30;
const SUFFIX: &str = ".index";
/// A file that is still unfinished after this long was left by a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);

/// One file's place in the cache.
#[derive(Clone)]
pub(crate) struct Entry {
    path: PathBuf,
    /// One line that says what the entry is made from. An entry with another is stale.
    stamp: String,
    max_bytes: u64,
}

pub(crate) struct CachedBlock(Arc<MappedFile>, Range<usize>);

impl Deref for CachedBlock {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

impl Entry {
    /// The entry is named after `source`, so a rebuilt program replaces what was kept of the old one.
    pub(crate) fn new(source: &Path, stamp: String) -> Option<Entry> {
        let source = source.canonicalize().ok()?;
        let name: String = source
            .file_name()?
            .to_string_lossy()
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(40)
            .collect();
        let name = format!(
            "{name}-{:08x}{SUFFIX}",
            crc32fast::hash(source.as_os_str().as_encoded_bytes())
        );
        Some(Entry {
            path: cache_home()?.join("rookscope").join(name),
            stamp,
            max_bytes: MAX_BYTES,
        })
    }

    /// The blocks by name, unless the entry is absent, stale or damaged.
    pub(crate) fn read(&self) -> Option<Vec<(String, CachedBlock)>> {
        let file = Arc::new(MappedFile::open(&self.path).ok()?);
        let (rest, length) = file.split_last_chunk()?;
        let (body, table) =
            rest.split_at_checked(rest.len().checked_sub(u32::from_le_bytes(*length) as usize)?)?;
        let mut lines = str::from_utf8(table).ok()?.lines();
        (lines.next()? == self.stamp).then_some(())?;
        let (mut blocks, mut start) = (Vec::new(), 0usize);
        for line in lines {
            let (name, rest) = line.split_once(' ')?;
            let range = start..start.checked_add(rest.split_once(' ')?.0.parse().ok()?)?;
            (line == describe(name, body.get(range.clone())?)).then_some(())?;
            start = range.end;
            blocks.push((name.into(), CachedBlock(file.clone(), range)));
        }
        let _ = File::options()
            .append(true)
            .open(&self.path)
            .and_then(|file| file.set_modified(SystemTime::now()));
        (start == body.len()).then_some(blocks)
    }

    pub(crate) fn writer(&self) -> Option<Writer<'_>> {
        fs::create_dir_all(self.path.parent()?).ok()?;
        Some(Writer {
            entry: self,
            file: AtomicFile::create_private(&self.path).ok()?,
            table: self.stamp.clone(),
            size: 0,
        })
    }

    fn evict_others(&self) -> Option<()> {
        let mut files = Vec::new();
        for file in fs::read_dir(self.path.parent()?).ok()?.flatten() {
            let Ok((size, Ok(used))) = file.metadata().map(|data| (data.len(), data.modified()))
            else {
                continue;
            };
            let name = file.file_name().to_string_lossy().into_owned();
            if name.ends_with(SUFFIX) {
                files.push((file.path() == self.path, used, size, file.path()));
            } else if name.starts_with('.') && used.elapsed().is_ok_and(|age| age > ABANDONED) {
                let _ = fs::remove_file(file.path());
            }
        }
        files.sort();
        let mut total = 0u64;
        for (_, _, size, path) in files.into_iter().rev() {
            total = total.saturating_add(size);
            if total > self.max_bytes {
                // A process that has it mapped keeps its bytes.
                let _ = fs::remove_file(path);
            }
        }
        Some(())
    }
}

fn describe(name: &str, block: &[u8]) -> String {
    let mut checksum = crc32fast::Hasher::new_with_initial(crc32fast::hash(name.as_bytes()));
    checksum.update(block);
    format!("{name} {} {:08x}", block.len(), checksum.finalize())
}

/// An entry being written. Dropping it leaves nothing.
pub(crate) struct Writer<'a> {
    entry: &'a Entry,
    file: AtomicFile,
    table: String,
    size: u64,
}

impl Writer<'_> {
    pub(crate) fn add(mut self, name: &str, block: &[u8]) -> Option<Self> {
        self.size += block.len() as u64;
        (self.size <= self.entry.max_bytes).then_some(())?;
        self.file.write_all(block).ok()?;
        self.table = format!("{}\n{}", self.table, describe(name, block));
        Some(self)
    }

    pub(crate) fn finish(mut self) -> Option<()> {
        let length = u32::try_from(self.table.len()).ok()?;
        self.file.write_all(&[self.table.as_bytes(), &length.to_le_bytes()].concat()).ok()?;
        // The checksums catch what a power cut leaves, so there is no need to wait for the disk.
        self.file.commit().ok()?;
        self.entry.evict_others()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(folder: &Path, name: &str, stamp: &str) -> Entry {
        Entry { path: folder.join(format!("{name}{SUFFIX}")), stamp: stamp.into(), max_bytes: 2500 }
    }

    fn write(entry: &Entry, size: usize) -> Option<()> {
        entry.writer()?.add("first", b"abc")?.add("second", &vec![7; size])?.finish()
    }

    #[test]
    fn any_damage_and_any_other_stamp_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let kept = entry(folder.path(), "a", "one");
        write(&kept, 5).unwrap();
        let blocks: Vec<_> =
            kept.read().unwrap().into_iter().map(|(name, block)| (name, block.to_vec())).collect();
        assert_eq!(blocks, [("first".into(), b"abc".to_vec()), ("second".into(), vec![7; 5])]);
        assert!(entry(folder.path(), "a", "two").read().is_none());

        let whole = fs::read(&kept.path).unwrap();
        for position in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[position] ^= 1;
            for damaged in [&flipped[..], &whole[..position]] {
                fs::write(&kept.path, damaged).unwrap();
                assert!(kept.read().is_none(), "byte {position}");
            }
        }
    }

    #[test]
    fn the_least_recently_used_entries_make_room() {
        let folder = tempfile::tempdir().unwrap();
        let [a, b, c] = ["a", "b", "c"].map(|name| entry(folder.path(), name, "stamp"));
        for (entry, age) in [(&a, 20), (&b, 10)] {
            write(entry, 1000).unwrap();
            let file = File::options().append(true).open(&entry.path).unwrap();
            file.set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        a.read().unwrap();
        write(&c, 1000).unwrap();
        assert_eq!([&a, &b, &c].map(|entry| entry.path.exists()), [true, false, true]);

        assert!(write(&b, 2500).is_none());
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
    }
}
