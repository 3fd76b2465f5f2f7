//! Keeps the index in the cache, with the sections that had to be decompressed for it.

use std::ops::Deref;
use std::sync::{Arc, Mutex, mpsc};
use std::thread::{Builder, JoinHandle};

use rookscope_memory::hex;

use super::{Index, build};
use crate::dwarf::units::{TYPE_SECTIONS, Units};
use crate::object_file::{Bytes, ObjectFile};
use crate::{cache, lock};

/// Raise this number whenever the index's layout or contents change, so that old cache entries are
/// rebuilt.
const FORMAT: u32 = 3;
/// With less `.debug_info` than this, the index is built in a few milliseconds.
const MIN_BYTES: u64 = 2 << 20;

/// The cache's entry for a debug file and its supplement.
pub(in crate::dwarf) struct CachedIndex {
    entry: cache::Entry,
    files: Vec<Arc<ObjectFile>>,
    /// The thread that writes the entry.
    writing: Mutex<Option<JoinHandle<Option<()>>>>,
}

#[derive(Clone)]
struct SharedBytes(Arc<Vec<u8>>);

impl Deref for SharedBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

/// The sections worth keeping, with the names of their blocks.
fn sections(
    files: &[Arc<ObjectFile>],
) -> impl Iterator<Item = (String, &ObjectFile, &'static str)> {
    files.iter().enumerate().flat_map(|(position, file)| {
        let compressed = TYPE_SECTIONS.into_iter().filter(|name| file.is_compressed(name));
        compressed.map(move |name| (format!("{position}{name}"), &**file, name))
    })
}

impl CachedIndex {
    pub(in crate::dwarf) fn new(files: Vec<Arc<ObjectFile>>) -> Option<CachedIndex> {
        (files.iter().map(|file| file.section_size(".debug_info")).fold(0, u64::saturating_add)
            >= MIN_BYTES)
            .then_some(())?;
        let mut stamp = format!("rookscope {} index {FORMAT}", env!("CARGO_PKG_VERSION"));
        for file in &files {
            // Tools such as dwz rewrite a file and keep its build ID.
            let written = file.modified?.duration_since(std::time::UNIX_EPOCH).ok()?.as_nanos();
            let id = hex(file.build_id.as_deref().unwrap_or_default());
            stamp += &format!(" {id}/{}/{written}", file.bytes().len());
        }
        let entry = cache::Entry::new(&files.first()?.path, stamp)?;
        Some(CachedIndex { entry, files, writing: Mutex::default() })
    }

    /// The index that was kept. Gives the files their sections too.
    pub(in crate::dwarf) fn restore(&self) -> Option<Index> {
        let mut blocks = self.entry.read()?;
        let (_, index) = blocks.pop().filter(|(name, _)| name == "index")?;
        for (name, block) in blocks {
            let (_, file, section) = sections(&self.files).find(|known| known.0 == name)?;
            file.supply(section, Box::new(block));
        }
        Some(Index::new(Box::new(index)))
    }

    /// As [`build`]. Unless the result is incomplete, it is then kept, while the caller goes on.
    pub(in crate::dwarf) fn build(&self, units: &Units) -> (Bytes, usize) {
        let (finished, index) = mpsc::channel::<SharedBytes>();
        let (entry, files) = (self.entry.clone(), self.files.clone());
        let write = move || {
            let writer = sections(&files)
                .try_fold(entry.writer()?, |writer, (name, file, section)| {
                    writer.add(&name, file.section(section))
                })?;
            let writer = writer.add("index", &index.recv().ok()?)?;
            rookscope_memory::shrunk_file().is_none().then(|| writer.finish())?
        };
        let (index, damaged) =
            build(units, || *lock(&self.writing) = Builder::new().spawn(write).ok());
        let index = SharedBytes(Arc::new(index));
        if damaged == 0 {
            let _ = finished.send(index.clone());
        }
        (Box::new(index), damaged)
    }
}

impl Drop for CachedIndex {
    fn drop(&mut self) {
        let _ = lock(&self.writing).take().map(JoinHandle::join);
    }
}
