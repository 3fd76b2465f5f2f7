//! The header and load commands of a 64-bit Mach-O file, which are the same on disk and in memory.

use std::ops::Range;
use std::path::PathBuf;

use object::read::macho::{
    FatArch, LoadCommandData, LoadCommandVariant, MachHeader, MachOFatFile, Segment as _,
};
use object::{LittleEndian as LE, macho};

use crate::{Arch, Machine, Os, Permissions, path_from_bytes};

/// More architectures than any universal file has.
const MAX_SLICES: usize = 32;

pub(super) struct Header {
    pub(super) arch: Arch,
    pub(super) kind: macho::FileType,
    pub(super) uuid: Option<Vec<u8>>,
    /// The path under which a library expects to be installed.
    pub(super) install_name: Option<PathBuf>,
    pub(super) segments: Vec<Segment>,
    /// Its part of the file, which is all of it unless the file is universal. Offsets count from here.
    pub(super) slice: Range<usize>,
}

pub(super) struct Segment {
    pub(super) name: Vec<u8>,
    pub(super) range: Range<u64>,
    pub(super) stored: Range<u64>,
    pub(super) permissions: Permissions,
    pub(super) sections: Vec<Section>,
}

pub(super) struct Section {
    pub(super) range: Range<u64>,
    /// 0 if the file does not hold its bytes.
    pub(super) offset: u64,
    pub(super) is_zero_filled: bool,
}

/// The load commands, up to the first that is damaged.
pub(super) fn commands(bytes: &[u8]) -> impl Iterator<Item = LoadCommandData<'_, LE>> {
    let header = macho::MachHeader64::<LE>::parse(bytes, 0).ok();
    let mut commands = header.and_then(|header| header.load_commands(LE, bytes, 0).ok());
    std::iter::from_fn(move || commands.as_mut()?.next().ok()?)
}

impl Header {
    pub(super) fn parse(bytes: &[u8]) -> Option<Header> {
        let raw = macho::MachHeader64::<LE>::parse(bytes, 0).ok()?;
        raw.load_commands(raw.endian().ok()?, bytes, 0).ok()?;
        let machine = match raw.cputype(LE) {
            macho::CPU_TYPE_X86_64 => Machine::X86_64,
            macho::CPU_TYPE_ARM64 => Machine::Aarch64,
            _ => Machine::Other,
        };
        let mut header = Header {
            arch: Arch { machine, os: Os::Apple, ..Arch::X86_64 },
            kind: raw.filetype(LE),
            uuid: None,
            install_name: None,
            segments: Vec::new(),
            slice: 0..bytes.len(),
        };
        for command in commands(bytes) {
            let name = |name| command.string(LE, name).ok().map(path_from_bytes);
            match command.variant() {
                Ok(LoadCommandVariant::Segment64(raw, sections)) => {
                    header.segments.push(Segment::new(raw, sections));
                }
                Ok(LoadCommandVariant::Uuid(raw)) => header.uuid = Some(raw.uuid.to_vec()),
                Ok(LoadCommandVariant::IdDylib(raw)) => header.install_name = name(raw.dylib.name),
                Ok(LoadCommandVariant::IdDylinker(raw)) => header.install_name = name(raw.name),
                _ => {}
            }
        }
        Some(header)
    }

    /// The segments that hold code and data.
    pub(super) fn loaded(&self) -> impl Iterator<Item = &Segment> {
        self.segments
            .iter()
            .filter(|it| !matches!(&it.name[..], b"__PAGEZERO" | b"__LINKEDIT" | b"__DWARF"))
    }

    /// The address that the linker chose for the header.
    pub(super) fn link_base(&self) -> u64 {
        self.loaded().next().map_or(0, |segment| segment.range.start)
    }

    /// How far the segments extend from the header without a gap. In a library from the system's
    /// shared cache, other libraries lie between the code and the data.
    pub(super) fn span(&self) -> u64 {
        let end = self.loaded().fold(self.link_base(), |end, segment| {
            if segment.range.start <= end { end.max(segment.range.end) } else { end }
        });
        end - self.link_base()
    }
}

impl Segment {
    fn new(raw: &macho::SegmentCommand64<LE>, sections: &[u8]) -> Segment {
        let span = |start: u64, size: u64| start..start.saturating_add(size);
        let section = |raw: &macho::Section64<LE>| Section {
            range: span(raw.addr.get(LE), raw.size.get(LE)),
            offset: raw.offset.get(LE).into(),
            is_zero_filled: matches!(raw.flags.get(LE).0 & 0xff, 0x1 | 0xc | 0x12),
        };
        let (name, protection) = (raw.name(), raw.initprot(LE).0);
        Segment {
            name: name.to_vec(),
            range: span(raw.vmaddr(LE), raw.vmsize(LE)),
            stored: span(raw.fileoff(LE), raw.filesize(LE)),
            permissions: Permissions {
                read: protection & 1 != 0,
                // The loader protects these once it has filled in their pointers.
                write: protection & 2 != 0 && !matches!(name, b"__DATA_CONST" | b"__AUTH_CONST"),
                execute: protection & 4 != 0,
            },
            sections: raw.sections(LE, sections).unwrap_or_default().iter().map(section).collect(),
        }
    }
}

/// The headers of a file's 64-bit architectures.
pub(super) fn slices(file: &[u8]) -> Vec<Header> {
    fn ranges<Fat: FatArch>(file: &[u8]) -> Option<Vec<(u64, u64)>> {
        let parsed = MachOFatFile::<Fat>::parse(file).ok()?;
        Some(parsed.arches().iter().take(MAX_SLICES).map(Fat::file_range).collect())
    }
    let ranges = ranges::<macho::FatArch32>(file).or_else(|| ranges::<macho::FatArch64>(file));
    let header = |(start, size): (u64, u64)| {
        let slice = start.try_into().ok()?..start.checked_add(size)?.try_into().ok()?;
        Some(Header { slice: slice.clone(), ..Header::parse(file.get(slice)?)? })
    };
    ranges.unwrap_or_else(|| vec![(0, file.len() as u64)]).into_iter().filter_map(header).collect()
}

/// The part of a Mach-O file that has this UUID, or else its first part. `None` for other formats.
pub fn slice_with_uuid(file: &[u8], uuid: Option<&[u8]>) -> Option<Range<usize>> {
    Some(slices(file).into_iter().min_by_key(|header| header.uuid.as_deref() != uuid)?.slice)
}
