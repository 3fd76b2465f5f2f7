//! The file and program headers of ELF, in one form for both widths, from a file or from memory.

use std::ops::Range;

use object::Endianness;
use object::elf::{self, FileHeader32, FileHeader64, FileType, ProgramType};
use object::read::elf::{FileHeader, ProgramHeader};

use super::{PAGE, notes};
use crate::{Arch, ByteOrder, Machine, Os, Permissions, Target};

pub(crate) const MAGIC: &[u8] = &elf::ELFMAG;

/// One program header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Segment {
    pub(crate) kind: ProgramType,
    pub(crate) permissions: Permissions,
    pub(crate) offset: u64,
    pub(crate) address: u64,
    pub(crate) file_size: u64,
    pub(crate) memory_size: u64,
    pub(crate) align: u64,
}

impl Segment {
    /// The addresses of the part that the file holds.
    pub(crate) fn stored(&self, bias: u64) -> Range<u64> {
        let start = self.address.wrapping_add(bias);
        start..start.saturating_add(self.file_size.min(self.memory_size))
    }

    pub(crate) fn range(&self, bias: u64) -> Range<u64> {
        let start = self.address.wrapping_add(bias);
        start..start.saturating_add(self.memory_size)
    }

    /// As much of the segment as `file` holds.
    pub(crate) fn bytes<'a>(&self, file: &'a [u8]) -> &'a [u8] {
        let clamp = |offset: u64| offset.min(file.len() as u64) as usize;
        &file[clamp(self.offset)..clamp(self.offset.saturating_add(self.file_size))]
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Header {
    pub(crate) arch: Arch,
    pub(crate) kind: FileType,
    pub(crate) entry: u64,
    pub(crate) segments: Vec<Segment>,
    /// Whether the bytes end in the middle of the program headers.
    pub(crate) is_truncated: bool,
}

impl Header {
    pub(crate) fn parse(bytes: &[u8]) -> Option<Header> {
        parse::<FileHeader64<Endianness>>(bytes)
            .or_else(|| parse::<FileHeader32<Endianness>>(bytes))
    }

    /// The header of the program or library that is loaded at `base`.
    pub(crate) fn in_memory(memory: &dyn Target, base: u64) -> Option<Header> {
        let mut magic = [0; 4];
        memory.read(base, &mut magic).ok().filter(|()| magic == MAGIC)?;
        Header::parse(&read_available(memory, base, PAGE)).filter(Header::is_loadable)
    }

    pub(crate) fn is_loadable(&self) -> bool {
        (self.kind == elf::ET_EXEC || self.kind == elf::ET_DYN)
            && !self.is_truncated
            && self.loads().next().is_some()
    }

    pub(crate) fn of_kind(&self, kind: ProgramType) -> impl Iterator<Item = &Segment> {
        self.segments.iter().filter(move |segment| segment.kind == kind)
    }

    pub(crate) fn loads(&self) -> impl Iterator<Item = &Segment> {
        self.of_kind(elf::PT_LOAD)
    }

    /// The address that the linker gave the file's first byte.
    pub(crate) fn link_base(&self) -> u64 {
        self.loads().next().map_or(0, |first| first.address.wrapping_sub(first.offset))
    }

    /// How far the loaded file extends from its first byte.
    pub(crate) fn span(&self) -> u64 {
        self.loads()
            .map(|load| load.range(0).end)
            .max()
            .unwrap_or(0)
            .saturating_sub(self.link_base())
    }

    pub(crate) fn build_id_in_memory(&self, memory: &dyn Target, bias: u64) -> Option<Vec<u8>> {
        self.of_kind(elf::PT_NOTE).find_map(|segment| {
            let bytes =
                read_available(memory, segment.range(bias).start, segment.file_size.min(PAGE));
            notes::iterate(self.arch, &bytes, segment.align)
                .find(|note| note.owner == b"GNU" && note.kind == notes::GNU_BUILD_ID)
                .map(|note| note.data.to_vec())
        })
    }
}

/// Up to `len` bytes: as many as can be read.
pub(crate) fn read_available(memory: &dyn Target, address: u64, len: u64) -> Vec<u8> {
    let mut bytes = vec![0; len as usize];
    if let Err(fault) = memory.read(address, &mut bytes) {
        bytes.truncate(fault.address.saturating_sub(address) as usize);
    }
    bytes
}

fn parse<Elf: FileHeader<Endian = Endianness>>(bytes: &[u8]) -> Option<Header> {
    let header = Elf::parse(bytes).ok()?;
    let endian = header.endian().ok()?;
    let pointer_size = if header.is_type_64() { 8 } else { 4 };
    let machine = match (header.e_machine(endian), pointer_size) {
        (elf::EM_X86_64, 8) => Machine::X86_64,
        (elf::EM_386, 4) => Machine::X86,
        (elf::EM_AARCH64, 8) => Machine::Aarch64,
        _ => Machine::Other,
    };
    let byte_order = if header.is_little_endian() { ByteOrder::Little } else { ByteOrder::Big };

    let table_offset: u64 = header.e_phoff(endian).into();
    let table = bytes.get(usize::try_from(table_offset).ok()?..).unwrap_or_default();
    let entry_size = size_of::<Elf::ProgramHeader>();
    let (present, _) =
        object::slice_from_bytes::<Elf::ProgramHeader>(table, table.len() / entry_size).ok()?;
    let count = match header.phnum(endian, bytes) {
        Ok(count) => count as usize,
        // The kernel stores a count above 65,534 at the end of the core, which a truncated core
        // lacks. The notes directly follow the table, so their offset gives the count.
        Err(_) => {
            (present.first()?.p_offset(endian).into().checked_sub(table_offset)?
                / entry_size as u64) as usize
        }
    };
    let segments = present.iter().take(count).map(|segment| {
        let flags = segment.p_flags(endian).0;
        Segment {
            kind: segment.p_type(endian),
            permissions: Permissions {
                read: flags & elf::PF_R.0 != 0,
                write: flags & elf::PF_W.0 != 0,
                execute: flags & elf::PF_X.0 != 0,
            },
            offset: segment.p_offset(endian).into(),
            address: segment.p_vaddr(endian).into(),
            file_size: segment.p_filesz(endian).into(),
            memory_size: segment.p_memsz(endian).into(),
            align: segment.p_align(endian).into(),
        }
    });
    Some(Header {
        arch: Arch { machine, pointer_size, byte_order, os: Os::Linux },
        kind: header.e_type(endian),
        entry: header.e_entry(endian).into(),
        segments: segments.filter(|segment| segment.kind != elf::PT_NULL).collect(),
        is_truncated: present.len() < count,
    })
}
