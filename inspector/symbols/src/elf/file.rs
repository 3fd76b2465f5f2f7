//! An ELF file and its sections, which are decompressed on first use.

use std::borrow::Cow;

use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use object::{CompressionFormat, Object, ObjectSection};
use rookscope_memory::MappedFile;

/// No section may claim to be larger when decompressed.
const MAX_SECTION: u64 = 16 << 30;

pub(crate) type Bytes = Box<dyn Deref<Target = [u8]> + Send + Sync>;

struct Part {
    range: Range<usize>,
    format: CompressionFormat,
    size: u64,
}

struct Section {
    name: String,
    address: u64,
    /// GCC gives each type unit of a `.dwo` a section of its own, all with one name.
    parts: Vec<Part>,
    decoded: OnceLock<Option<Bytes>>,
}

pub(crate) struct ElfFile {
    pub(crate) path: PathBuf,
    pub(crate) build_id: Option<Vec<u8>>,
    pub(crate) endian: gimli::RunTimeEndian,
    bytes: Bytes,
    sections: Vec<Section>,
}

impl ElfFile {
    pub(crate) fn open(path: &Path) -> Option<ElfFile> {
        ElfFile::new(path, Box::new(MappedFile::open(path).ok()?))
    }

    pub(crate) fn new(path: &Path, bytes: Bytes) -> Option<ElfFile> {
        let object = object::File::parse(&**bytes).ok()?;
        let mut sections = Vec::<Section>::new();
        for section in object.sections() {
            let Ok(name) = section.name() else { continue };
            let name = name.replace(".zdebug_", ".debug_");
            if !WANTED.contains(&name.trim_end_matches(".dwo")) {
                continue;
            }
            let Ok(range) = section.compressed_file_range() else { continue };
            let end = range.offset.saturating_add(range.compressed_size);
            if range.compressed_size == 0 || end > bytes.len() as u64 {
                continue;
            }
            let (format, size) = (range.format, range.uncompressed_size);
            let part = Part { range: range.offset as usize..end as usize, format, size };
            match sections.iter_mut().find(|known| known.name == name) {
                Some(known)
                    if known
                        .parts
                        .last()
                        .is_some_and(|last| last.range.end <= part.range.start) =>
                {
                    known.parts.push(part);
                }
                Some(_) => {}
                None => sections.push(Section {
                    name,
                    address: section.address(),
                    parts: vec![part],
                    decoded: OnceLock::new(),
                }),
            }
        }
        let build_id = object.build_id().ok().flatten().map(<[u8]>::to_vec);
        let endian = if object.is_little_endian() {
            gimli::RunTimeEndian::Little
        } else {
            gimli::RunTimeEndian::Big
        };
        Some(ElfFile { path: path.into(), build_id, endian, bytes, sections })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn object(&self) -> Option<object::File<'_>> {
        object::File::parse(self.bytes()).ok()
    }

    fn find(&self, name: &str) -> Option<&Section> {
        self.sections.iter().find(|section| section.name == name)
    }

    pub(crate) fn has_section(&self, name: &str) -> bool {
        self.find(name).is_some()
    }

    pub(crate) fn section_address(&self, name: &str) -> Option<u64> {
        self.find(name).map(|section| section.address)
    }

    /// A section's contents, which do not move while `self` lives. Empty if it is absent or damaged.
    pub(crate) fn section(&self, name: &str) -> &[u8] {
        let Some(section) = self.find(name) else { return &[] };
        if let [Part { range, format: CompressionFormat::None, .. }] = section.parts.as_slice() {
            return &self.bytes[range.clone()];
        }
        let decode = || {
            let mut parts = section.parts.iter().map(|part| self.decode(part));
            let mut all = parts.next()??.into_owned();
            for part in parts {
                all.extend_from_slice(&part?);
            }
            Some(Box::new(all) as Bytes)
        };
        section.decoded.get_or_init(decode).as_ref().map_or(&[], |bytes| bytes)
    }

    /// Decompresses these sections side by side.
    pub(crate) fn prefetch(&self, names: &[&str]) {
        let is_large = |part: &Part| part.format != CompressionFormat::None && part.size > 1 << 18;
        std::thread::scope(|scope| {
            for name in names {
                if self
                    .find(name)
                    .is_some_and(|s| s.decoded.get().is_none() && s.parts.iter().any(is_large))
                {
                    // Without a thread, the section is decompressed when it is read.
                    let _ = std::thread::Builder::new().spawn_scoped(scope, || self.section(name));
                }
            }
        });
    }

    fn decode(&self, part: &Part) -> Option<Cow<'_, [u8]>> {
        let input = &self.bytes[part.range.clone()];
        if part.format == CompressionFormat::None {
            return Some(input.into());
        }
        if part.size > MAX_SECTION {
            return None;
        }
        let mut output = Vec::new();
        output.try_reserve_exact(usize::try_from(part.size).ok()?).ok()?;
        if part.format == CompressionFormat::Zlib {
            // Deflate cannot shrink anything by more than this.
            if part.size / 1032 > input.len() as u64 {
                return None;
            }
            let mut inflater = flate2::Decompress::new(true);
            let status =
                inflater.decompress_vec(input, &mut output, flate2::FlushDecompress::Finish);
            (status.ok()? == flate2::Status::StreamEnd).then_some(())?;
        } else {
            unzstd(input, part.size, &mut output)?;
        }
        (output.len() as u64 == part.size).then_some(output.into())
    }
}

#[cfg(not(windows))]
fn unzstd(input: &[u8], _size: u64, output: &mut Vec<u8>) -> Option<()> {
    zstd::bulk::Decompressor::new().ok()?.decompress_to_buffer(input, output).ok().map(drop)
}

#[cfg(windows)]
fn unzstd(mut input: &[u8], size: u64, output: &mut Vec<u8>) -> Option<()> {
    use std::io::Read;
    // Linkers compress a section as several frames.
    while !input.is_empty() && (output.len() as u64) < size {
        let frame = ruzstd::decoding::StreamingDecoder::new(&mut input).ok()?;
        frame.take(size - output.len() as u64).read_to_end(output).ok()?;
    }
    Some(())
}

const WANTED: [&str; 20] = [
    ".debug_abbrev",
    ".debug_addr",
    ".debug_aranges",
    ".debug_cu_index",
    ".debug_frame",
    ".debug_info",
    ".debug_line",
    ".debug_line_str",
    ".debug_loc",
    ".debug_loclists",
    ".debug_ranges",
    ".debug_rnglists",
    ".debug_str",
    ".debug_str_offsets",
    ".debug_sup",
    ".debug_tu_index",
    ".debug_types",
    ".eh_frame",
    ".eh_frame_hdr",
    ".text",
];
