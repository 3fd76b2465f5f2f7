//! The container of a PDB: numbered streams, each scattered over the file's pages.

use std::ops::{Deref, Range};
use std::sync::Arc;

use crate::{Arch, MappedFile};

const MAGIC: &[u8] = b"Microsoft C/C++ MSF 7.00\r\n\x1aDS\0\0\0";

/// A stream's bytes: borrowed from the file if its pages are in order, as they mostly are.
pub enum Stream {
    /// This part of the file.
    Mapped(Arc<MappedFile>, Range<usize>),
    /// A copy of its pages.
    Gathered(Vec<u8>),
}

impl Default for Stream {
    fn default() -> Stream {
        Stream::Gathered(Vec::new())
    }
}

impl Deref for Stream {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Stream::Mapped(file, range) => &file[range.clone()],
            Stream::Gathered(bytes) => bytes,
        }
    }
}

fn number(bytes: &[u8], offset: usize) -> Option<usize> {
    Arch::X86_64.uint_at(bytes, offset, 4).map(|number| number as usize)
}

/// The streams of a PDB. What is in them is for `rookscope_symbols` to read.
pub struct Msf {
    file: Arc<MappedFile>,
    page_size: usize,
    directory: Stream,
    /// Each stream's size, and where the directory lists its pages.
    streams: Vec<(usize, usize)>,
}

impl Msf {
    /// The error says what is wrong with the file.
    pub fn new(file: MappedFile) -> Result<Msf, &'static str> {
        let header = file.strip_prefix(MAGIC).ok_or("it is not a PDB")?;
        let field = |offset| number(header, offset).ok_or("it is truncated");
        let (page_size, page_count, directory_size) = (field(0)?, field(8)?, field(12)?);
        if page_size.saturating_mul(page_count) > file.len() {
            return Err("it is truncated");
        }
        let mut msf = Msf {
            file: Arc::new(file),
            page_size,
            directory: Stream::default(),
            streams: Vec::new(),
        };
        msf.read_directory(directory_size).ok_or("it is damaged")?;
        Ok(msf)
    }

    fn read_directory(&mut self, size: usize) -> Option<()> {
        (self.page_size >= 512).then_some(())?;
        let pages =
            self.gather(self.file.get(MAGIC.len() + 20..)?, 4 * size.div_ceil(self.page_size))?;
        self.directory = self.gather(&pages, size)?;
        let count = number(&self.directory, 0)?;
        let (mut pages_at, mut total) = (4 + 4 * count, 0);
        for index in 1..=count {
            let size = number(&self.directory, 4 * index)?;
            let size = if size == u32::MAX as usize { 0 } else { size };
            self.streams.push((size, pages_at));
            pages_at += 4 * size.div_ceil(self.page_size);
            total += size;
        }
        // Streams share no pages, so reading them all costs no more than the file's size.
        (total <= self.file.len()).then_some(())
    }

    /// Empty if there is no such stream.
    pub fn stream(&self, number: u16) -> Stream {
        let read =
            |&(size, pages_at): &(usize, usize)| self.gather(self.directory.get(pages_at..)?, size);
        self.streams.get(usize::from(number)).and_then(read).unwrap_or_default()
    }

    fn gather(&self, pages: &[u8], size: usize) -> Option<Stream> {
        let pages = pages
            .as_chunks()
            .0
            .get(..size.div_ceil(self.page_size))
            .filter(|_| size <= self.file.len())?;
        let starts = || {
            pages
                .iter()
                .map(|page| (u32::from_le_bytes(*page) as usize).saturating_mul(self.page_size))
        };
        let first = starts().next().unwrap_or(0);
        self.file.get(first..)?;
        if starts().enumerate().all(|(index, start)| start == first + index * self.page_size) {
            return (first + size <= self.file.len())
                .then(|| Stream::Mapped(self.file.clone(), first..first + size));
        }
        let mut bytes = Vec::with_capacity(size);
        for start in starts() {
            bytes.extend_from_slice(
                self.file.get(start..)?.get(..self.page_size.min(size - bytes.len()))?,
            );
        }
        Some(Stream::Gathered(bytes))
    }
}
