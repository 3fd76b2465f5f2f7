//! An ELF or Mach-O file and its sections, which are decompressed on first use.

use std::ops::{Deref, Range};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use memmap2::MmapMut;
use object::{CompressionFormat, Object, ObjectSection};
use rookscope_memory::{Candidate, MappedFile, slice_with_uuid};

/// No section may claim to be larger when decompressed.
const MAX_SECTION: u64 = 16 << 30;

/// Debug info seldom grows by more than this when it is decompressed.
const USUAL_RATIO: usize = 8;

pub(crate) type Bytes = Box<dyn Deref<Target = [u8]> + Send + Sync>;

/// One architecture of a universal file.
struct Slice(MappedFile, Range<usize>);

impl Deref for Slice {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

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

pub(crate) struct ObjectFile {
    pub(crate) path: PathBuf,
    pub(crate) build_id: Option<Vec<u8>>,
    pub(crate) endian: gimli::RunTimeEndian,
    pub(crate) modified: Option<SystemTime>,
    bytes: Bytes,
    sections: Vec<Section>,
}

impl ObjectFile {
    /// `id` chooses among the architectures of a universal file.
    pub(crate) fn open(path: &Path, id: Option<&[u8]>) -> Option<ObjectFile> {
        ObjectFile::mapped(path, MappedFile::open(path).ok()?, id)
    }

    pub(crate) fn from_candidate(candidate: Candidate) -> Option<ObjectFile> {
        ObjectFile::mapped(&candidate.path, candidate.file, None)
    }

    pub(super) fn mapped(path: &Path, mapped: MappedFile, id: Option<&[u8]>) -> Option<ObjectFile> {
        let modified = mapped.modified();
        let bytes: Bytes = match slice_with_uuid(&mapped, id) {
            Some(range) => Box::new(Slice(mapped, range)),
            None => Box::new(mapped),
        };
        Some(ObjectFile { modified, ..ObjectFile::new(path, bytes)? })
    }

    pub(crate) fn new(path: &Path, bytes: Bytes) -> Option<ObjectFile> {
        let object = object::File::parse(&**bytes).ok()?;
        let mut sections = Vec::<Section>::new();
        for section in object.sections() {
            let Ok(name) = section.name() else { continue };
            // Mach-O's names start with two underscores, and have at most 16 characters.
            let name = match name.strip_prefix("__") {
                Some("debug_str_offs") => ".debug_str_offsets".into(),
                Some(name) => format!(".{name}"),
                None => name.replace(".zdebug_", ".debug_"),
            };
            if !WANTED.contains(&name.trim_end_matches(".dwo")) {
                continue;
            }
            let Ok(range) = section.compressed_file_range() else { continue };
            let end = range.offset.saturating_add(range.compressed_size);
            // A `.dSYM` lists the program's sections, but gives them no place in the file.
            if range.compressed_size == 0 || range.offset == 0 || end > bytes.len() as u64 {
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
        let uuid = object.mach_uuid().ok().flatten().map(Vec::from);
        let build_id = object.build_id().ok().flatten().map(<[u8]>::to_vec).or(uuid);
        let endian = if object.is_little_endian() {
            gimli::RunTimeEndian::Little
        } else {
            gimli::RunTimeEndian::Big
        };
        Some(ObjectFile { path: path.into(), build_id, endian, modified: None, bytes, sections })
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
        section
            .decoded
            .get_or_init(|| self.decode(section, MAX_SECTION))
            .as_ref()
            .map_or(&[], |bytes| bytes)
    }

    /// Its size when decompressed.
    pub(crate) fn section_size(&self, name: &str) -> u64 {
        self.find(name).map_or(0, Section::size)
    }

    pub(crate) fn is_compressed(&self, name: &str) -> bool {
        self.find(name).is_some_and(|section| {
            section.parts.iter().any(|part| part.format != CompressionFormat::None)
        })
    }

    /// Gives a section the contents that it was decompressed to before.
    pub(crate) fn supply(&self, name: &str, contents: Bytes) {
        if let Some(section) = self.find(name) {
            section.decoded.get_or_init(|| Some(contents));
        }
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

    fn decode(&self, section: &Section, limit: u64) -> Option<Bytes> {
        let size = Some(section.size()).filter(|&size| size <= limit)?;
        // An anonymous mapping is used because its untouched pages cost nothing if a damaged header
        // claims a huge size.
        let mut all = MmapMut::map_anon(size.try_into().ok()?).ok()?;
        let packed: usize = section.parts.iter().map(|part| part.range.len()).sum();
        while_preparing(&mut all, packed.saturating_mul(USUAL_RATIO), |mut rest| {
            section.parts.iter().try_for_each(|part| {
                let (input, output) =
                    (&self.bytes[part.range.clone()], rest.split_off_mut(..part.size as usize)?);
                match part.format {
                    CompressionFormat::None => output.copy_from_slice(input.get(..output.len())?),
                    CompressionFormat::Zlib => inflate(input, output)?,
                    _ => unzstd(input, output)?,
                }
                Some(())
            })
        })?;
        Some(Box::new(all))
    }
}

/// Runs `fill`, while another core has the kernel supply the pages of the first `most` bytes. That
/// would otherwise be a third of the time that it takes to decompress.
#[cfg(target_os = "linux")]
fn while_preparing<T>(memory: &mut MmapMut, most: usize, fill: impl FnOnce(&mut [u8]) -> T) -> T {
    const STEP: usize = 4 << 20;
    let _ = memory.advise(memmap2::Advice::HugePage);
    let (start, length) = (memory.as_ptr().addr(), memory.len().min(most));
    let prepare = move || {
        (STEP..length).step_by(STEP).all(|offset| {
            let address = std::ptr::without_provenance_mut(start + offset);
            // SAFETY: the range is in `memory`, which outlives this thread, and no byte of it is changed.
            unsafe {
                libc::madvise(address, STEP.min(length - offset), libc::MADV_POPULATE_WRITE) == 0
            }
        })
    };
    std::thread::scope(|scope| {
        if length > STEP {
            let _ = std::thread::Builder::new().spawn_scoped(scope, prepare);
        }
        fill(memory)
    })
}

#[cfg(not(target_os = "linux"))]
fn while_preparing<T>(memory: &mut MmapMut, _: usize, fill: impl FnOnce(&mut [u8]) -> T) -> T {
    fill(memory)
}

impl Section {
    fn size(&self) -> u64 {
        self.parts.iter().map(|part| part.size).fold(0, u64::saturating_add)
    }
}

#[cfg(not(windows))]
fn inflate(input: &[u8], output: &mut [u8]) -> Option<()> {
    (libdeflater::Decompressor::new().zlib_decompress(input, output).ok()? == output.len())
        .then_some(())
}

#[cfg(windows)]
fn inflate(input: &[u8], output: &mut [u8]) -> Option<()> {
    let written = miniz_oxide::inflate::decompress_slice_iter_to_slice(
        output,
        [input].into_iter(),
        true,
        false,
    );
    (written.ok()? == output.len()).then_some(())
}

#[cfg(not(windows))]
fn unzstd(input: &[u8], output: &mut [u8]) -> Option<()> {
    (zstd::bulk::decompress_to_buffer(input, output).ok()? == output.len()).then_some(())
}

#[cfg(windows)]
fn unzstd(input: &[u8], output: &mut [u8]) -> Option<()> {
    (ruzstd::decoding::FrameDecoder::new().decode_all(input, output).ok()? == output.len())
        .then_some(())
}

const WANTED: [&str; 21] = [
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
    ".unwind_info",
];

#[cfg(all(test, not(windows)))]
mod tests {
    use super::*;

    #[test]
    fn a_section_is_decompressed_up_to_the_limit_and_no_further() {
        let packed = zstd::bulk::compress(&[7; 1000], 1).unwrap();
        let part =
            || Part { range: 0..packed.len(), format: CompressionFormat::Zstandard, size: 1000 };
        let section = Section {
            name: ".debug_types".into(),
            address: 0,
            parts: vec![part(), part()],
            decoded: OnceLock::new(),
        };
        let file = ObjectFile {
            path: PathBuf::new(),
            build_id: None,
            endian: gimli::RunTimeEndian::Little,
            modified: None,
            bytes: Box::new(packed),
            sections: Vec::new(),
        };
        assert_eq!(**file.decode(&section, 2000).unwrap(), [7; 2000]);
        assert!(file.decode(&section, 1999).is_none());
    }
}
