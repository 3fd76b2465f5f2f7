//! Windows programs and libraries: their identity, and their sections as the loader lays them out.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::read::pe::{ImageNtHeaders, ImageOptionalHeader};
use object::{LittleEndian as LE, pe};

use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::Dump;
use crate::elf::PAGE;
use crate::elf::linux_dump::disjoint;
use crate::relocations::Relocations;
use crate::{
    Arch, Cause, CodeViewId, Facts, Kind, Machine, MappedFile, Module, Msf, OpenError, Os,
    Permissions, Region, Target, open_unpacked,
};

pub(crate) const MAGIC: &[u8] = b"MZ";
pub(crate) const PDB_MAGIC: &[u8] = b"Microsoft C/C++ MSF 7.00";
const DEBUG_ENTRY_SIZE: u64 = 28;
const MAX_DEBUG_ENTRIES: u64 = 32;

pub(crate) fn arch(machine: Machine) -> Arch {
    Arch {
        machine,
        pointer_size: if machine == Machine::X86 { 4 } else { 8 },
        os: Os::Windows,
        ..Arch::X86_64
    }
}

/// The headers, which are the same in the file and in memory. Addresses are relative to the base.
pub(crate) struct Header {
    pub(crate) arch: Arch,
    pub(crate) timestamp: u32,
    pub(crate) size: u64,
    preferred_base: u64,
    header_size: u64,
    sections: Vec<Section>,
    directories: Vec<Range<u64>>,
}

struct Section {
    range: Range<u64>,
    offset: u64,
    file_size: u64,
    permissions: Permissions,
}

impl Header {
    pub(crate) fn parse(bytes: &[u8]) -> Option<Header> {
        parse::<pe::ImageNtHeaders64>(bytes).or_else(|| parse::<pe::ImageNtHeaders32>(bytes))
    }

    /// Whether a file of this size has all of the sections.
    pub(crate) fn fits(&self, file_size: u64) -> bool {
        self.sections
            .iter()
            .all(|it| it.file_size == 0 || it.offset.saturating_add(it.file_size) <= file_size)
    }

    fn directory(&self, index: usize, base: u64) -> Range<u64> {
        rebased(&self.directories.get(index).cloned().unwrap_or_default(), base)
    }

    /// The identity of the PDB, from the image at `base` in `memory`.
    pub(crate) fn code_view(&self, memory: &dyn Target, base: u64) -> Option<CodeViewId> {
        let entries = self
            .directory(pe::IMAGE_DIRECTORY_ENTRY_DEBUG, base)
            .step_by(DEBUG_ENTRY_SIZE as usize);
        entries.take(MAX_DEBUG_ENTRIES as usize).find_map(|entry| {
            let record = base.checked_add(memory.read_uint(entry.checked_add(20)?, 4).ok()?)?;
            let mut head = [0; 24];
            memory.read(record, &mut head).ok()?;
            let path = memory.read_c_string(record.checked_add(24)?, 4096).ok()?;
            code_view(&[&head[..], &path].concat())
        })
    }

    /// The identity of the PDB, from the file.
    pub(crate) fn code_view_in_file(&self, file: &Arc<MappedFile>) -> Option<CodeViewId> {
        self.code_view(&self.unrelocated(file), 0)
    }

    fn unrelocated(&self, file: &Arc<MappedFile>) -> Dump {
        let mut space = AddressSpaceBuilder::default();
        for section in &self.sections {
            space.add(section.stored(0), Backing::File(file.clone(), section.offset));
        }
        Dump { facts: Facts::new(Kind::Program, self.arch), space: space.build(Cause::Unmapped) }
    }

    /// The sections as regions of a module at `base`.
    pub(crate) fn regions(&self, base: u64, path: &Path) -> impl Iterator<Item = Region> {
        let file = Some(Arc::from(path));
        self.sections.iter().map(move |section| Region {
            range: rebased(&(section.range.start..section.range.end.next_multiple_of(PAGE)), base),
            permissions: section.permissions,
            file: file.clone(),
            file_offset: section.offset,
            dumped: false,
        })
    }

    /// Adds the constant sections of `file`, loaded at `base`, and if `with_data` the initial values of the others.
    pub(crate) fn load(
        &self,
        file: &Arc<MappedFile>,
        base: u64,
        with_data: bool,
        space: &mut AddressSpaceBuilder,
    ) {
        let by_loader = if with_data { Cause::NotLoaded } else { Cause::NotDumped };
        space.add(self.directory(pe::IMAGE_DIRECTORY_ENTRY_IAT, base), Backing::Missing(by_loader));
        space.add(rebased(&(0..self.header_size), base), Backing::File(file.clone(), 0));
        let mut patches = self.relocations(file, base);
        for section in
            self.sections.iter().filter(|section| with_data || !section.permissions.write)
        {
            space.add(
                section.stored(base),
                patches.apply(file, section.offset, &section.stored(base)),
            );
            space.add(section.stored(base), Backing::Missing(Cause::Truncated));
            space.add(rebased(&section.range, base), Backing::Zeros);
        }
    }

    /// Vtables and other constants hold addresses, which change when the image does not get the base it asks for.
    fn relocations(&self, file: &Arc<MappedFile>, base: u64) -> Relocations {
        const ABSOLUTE_32: u64 = 3;
        const ABSOLUTE_64: u64 = 10;
        let (mut patches, shift) =
            (Relocations::new(self.arch), base.wrapping_sub(self.preferred_base));
        let image = self.unrelocated(file);
        let table = self.directory(pe::IMAGE_DIRECTORY_ENTRY_BASERELOC, 0);
        let bytes = image.bytes_at(table.start).filter(|_| shift != 0).unwrap_or_default();
        let mut blocks = &bytes[..bytes.len().min((table.end - table.start) as usize)];
        while let (Some(page), Some(size @ 8..)) =
            (self.arch.uint_at(blocks, 0, 4), self.arch.uint_at(blocks, 4, 4))
        {
            let Some((block, rest)) = blocks.split_at_checked(size as usize) else { break };
            for entry in block[8..].chunks_exact(2).map(|entry| self.arch.uint(entry)) {
                let at = page + (entry & 0xfff);
                if let (ABSOLUTE_32 | ABSOLUTE_64, Ok(pointer)) =
                    (entry >> 12, image.read_pointer(at))
                {
                    patches.set(base.wrapping_add(at), pointer.wrapping_add(shift));
                }
            }
            blocks = rest;
        }
        patches
    }
}

impl Section {
    fn stored(&self, base: u64) -> Range<u64> {
        rebased(&(self.range.start..self.range.end.min(self.range.start + self.file_size)), base)
    }
}

fn rebased(range: &Range<u64>, base: u64) -> Range<u64> {
    range.start.saturating_add(base)..range.end.saturating_add(base)
}

/// Reads an `RSDS` record.
pub(crate) fn code_view(record: &[u8]) -> Option<CodeViewId> {
    let (guid, rest) = record.strip_prefix(b"RSDS")?.split_first_chunk()?;
    let (age, path) = rest.split_first_chunk()?;
    let pdb_path = String::from_utf8_lossy(crate::c_string::until_zero(path)).into_owned();
    Some(CodeViewId { guid: *guid, age: u32::from_le_bytes(*age), pdb_path })
}

fn machine(code: pe::Machine) -> Machine {
    match code {
        pe::IMAGE_FILE_MACHINE_AMD64 => Machine::X86_64,
        pe::IMAGE_FILE_MACHINE_I386 => Machine::X86,
        pe::IMAGE_FILE_MACHINE_ARM64 => Machine::Aarch64,
        _ => Machine::Other,
    }
}

fn parse<Nt: ImageNtHeaders>(bytes: &[u8]) -> Option<Header> {
    // `object`'s `PeFile` needs the whole file, and `bytes` may be only the first page.
    let mut offset = pe::ImageDosHeader::parse(bytes).ok()?.nt_headers_offset().into();
    let (headers, directories) = Nt::parse(bytes, &mut offset).ok()?;
    let machine = machine(headers.file_header().machine.get(LE));
    let span = |start: u32, size: u32| u64::from(start)..u64::from(start) + u64::from(size);
    let sections = headers.sections(bytes, offset).ok()?;
    let sections = sections.iter().map(|section| {
        let flags = section.characteristics.get(LE).0;
        Section {
            range: span(section.virtual_address.get(LE), section.virtual_size.get(LE)),
            offset: section.pointer_to_raw_data.get(LE).into(),
            file_size: section.size_of_raw_data.get(LE).into(),
            permissions: Permissions {
                read: true,
                write: flags & pe::IMAGE_SCN_MEM_WRITE.0 != 0,
                execute: flags & pe::IMAGE_SCN_MEM_EXECUTE.0 != 0,
            },
        }
    });
    let optional = headers.optional_header();
    Some(Header {
        arch: Arch { pointer_size: if headers.is_type_64() { 8 } else { 4 }, ..arch(machine) },
        timestamp: headers.file_header().time_date_stamp.get(LE),
        size: optional.size_of_image().into(),
        preferred_base: optional.image_base(),
        header_size: optional.size_of_headers().into(),
        sections: sections.collect(),
        directories: directories
            .iter()
            .map(|it| span(it.virtual_address.get(LE), it.size.get(LE)))
            .collect(),
    })
}

/// Opens a program or library as a target. Its memory is its static data before it starts.
pub(crate) fn open(file: Arc<MappedFile>, path: &Path) -> Result<Dump, OpenError> {
    let header = Header::parse(&file)
        .ok_or_else(|| OpenError::format(path, "its PE header is damaged. Copy it again"))?;
    let (mut facts, mut space) =
        (Facts::new(Kind::Program, header.arch), AddressSpaceBuilder::default());
    let base = header.preferred_base;
    header.load(&file, base, true, &mut space);
    facts.regions = disjoint(
        header.regions(base, path).map(|region| Region { dumped: true, ..region }).collect(),
    );
    facts.modules.push(Module {
        code_view: header.code_view_in_file(&file),
        ..standalone_module(path, base, header.size)
    });
    Ok(Dump { facts, space: space.build(Cause::Unmapped) })
}

/// Opens a PDB as a target with types and no memory. The PDB reader reports what is wrong with it.
pub(crate) fn open_pdb(path: &Path) -> Dump {
    const DEBUG_STREAM: u16 = 3;
    let recorded = || {
        let header = Msf::new(open_unpacked(path).ok()?).ok()?.stream(DEBUG_STREAM);
        Some(machine(pe::Machine(Arch::X86_64.uint_at(&header, 58, 2)? as u16)))
    };
    let mut facts = Facts::new(Kind::Program, arch(recorded().unwrap_or(Machine::X86_64)));
    facts.modules.push(standalone_module(path, 0, u32::MAX.into()));
    Dump { facts, space: AddressSpaceBuilder::default().build(Cause::NotLoaded) }
}

fn standalone_module(path: &Path, base: u64, size: u64) -> Module {
    Module {
        path: path.to_owned(),
        file: Some(path.to_owned()),
        base,
        size,
        bias: base,
        is_main: true,
        ..Module::default()
    }
}
