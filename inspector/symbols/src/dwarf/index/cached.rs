//! Keeps the index in the cache, with the sections that had to be decompressed for it.

use std::sync::Arc;

use rookscope_memory::hex;

use super::{Index, build};
use crate::cache;
use crate::dwarf::units::{TYPE_SECTIONS, Units};
use crate::object_file::ObjectFile;

/// Raise this number whenever the index's layout or contents change, so that old cache entries are
/// rebuilt.
const FORMAT: u32 = 3;
/// With less `.debug_info` than this, the index is built in a few milliseconds.
const MIN_BYTES: u64 = 2 << 20;

/// The cache's entry for a debug file and its supplement.
pub(in crate::dwarf) struct CachedIndex {
    entry: cache::Entry,
    files: Vec<Arc<ObjectFile>>,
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
        Some(CachedIndex { entry: cache::Entry::new(&files.first()?.path, stamp)?, files })
    }

    /// The sections worth keeping, with the names of their blocks.
    fn sections(&self) -> impl Iterator<Item = (String, &ObjectFile, &'static str)> {
        self.files.iter().enumerate().flat_map(|(position, file)| {
            let compressed = TYPE_SECTIONS.into_iter().filter(|name| file.is_compressed(name));
            compressed.map(move |name| (format!("{position}{name}"), &**file, name))
        })
    }

    /// The index that was kept. Gives the files their sections too.
    pub(in crate::dwarf) fn restore(&self) -> Option<Index> {
        let mut blocks = self.entry.read()?;
        let (_, index) = blocks.pop().filter(|(name, _)| name == "index")?;
        for (name, block) in blocks {
            let (_, file, section) = self.sections().find(|known| known.0 == name)?;
            file.supply(section, Box::new(block));
        }
        Some(Index::new(Box::new(index)))
    }

    /// As [`build`], and keeps the result unless it is incomplete.
    pub(in crate::dwarf) fn build(&self, units: &Units) -> (Vec<u8>, usize) {
        let start = || {
            self.sections().try_fold(self.entry.writer()?, |writer, (name, file, section)| {
                writer.add(&name, file.section(section))
            })
        };
        std::thread::scope(|scope| {
            let started = std::thread::Builder::new().spawn_scoped(scope, start);
            let (index, damaged) = build(units);
            if let Ok(Ok(Some(writer))) = started.map(|thread| thread.join())
                && damaged == 0
                && rookscope_memory::shrunk_file().is_none()
            {
                writer.add("index", &index).and_then(cache::Writer::finish);
            }
            (index, damaged)
        })
    }
}
