//! Opens an ELF program, library or debug file without a core. Its memory is its static data, at
//! the addresses that the linker chose.

use std::path::Path;
use std::sync::Arc;

use object::read::elf::{ElfFile, FileHeader, SectionHeader};
use object::{
    Endianness, Object, ObjectSymbol, ObjectSymbolTable, RelocationFlags, RelocationTarget, elf,
};

use super::header::Header;
use super::linux_dump::disjoint;
use super::same_build;
use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::Dump;
use crate::relocations::Relocations;
use crate::{Cause, Facts, Kind, Machine, MappedFile, Module, OpenError, Permissions, Region};

pub(crate) fn open(file: Arc<MappedFile>, header: &Header, path: &Path) -> Result<Dump, OpenError> {
    let mut facts = Facts::new(Kind::Program, header.arch);
    facts.modules.push(module(&file, header, path));
    let space = if header.arch.pointer_size == 8 {
        sections::<elf::FileHeader64<Endianness>>(&file, &mut facts)
    } else {
        sections::<elf::FileHeader32<Endianness>>(&file, &mut facts)
    };
    let damaged = |error| {
        OpenError::format(
            path,
            format!("the ELF file is damaged or truncated ({error}). Copy it again"),
        )
    };
    let space = space.map_err(damaged)?.build(Cause::Unmapped);
    facts.regions = disjoint(facts.regions);
    Ok(Dump { facts, space })
}

/// The file as a module that lies where the linker put it.
pub(crate) fn module(file: &[u8], header: &Header, path: &Path) -> Module {
    Module {
        path: path.to_owned(),
        file: Some(path.to_owned()),
        base: header.link_base(),
        size: header.span(),
        build_id: same_build::build_id(file),
        is_main: true,
        ..Module::default()
    }
}

/// Maps the file's sections. Mapping its segments would make a null pointer readable in a file that
/// is linked at 0.
fn sections<Elf: FileHeader<Endian = Endianness>>(
    file: &Arc<MappedFile>,
    facts: &mut Facts,
) -> object::Result<AddressSpaceBuilder> {
    let parsed = ElfFile::<Elf>::parse(&file[..])?;
    let (endian, mut space) = (parsed.endian(), AddressSpaceBuilder::default());
    let mut patches = Relocations::new(facts.arch);
    let has_bytes = !same_build::is_debug_file(file);
    for (address, relocation) in
        parsed.dynamic_relocations().into_iter().flatten().filter(|_| has_bytes)
    {
        let RelocationFlags::Elf { r_type } = relocation.flags() else { continue };
        let symbol = match relocation.target() {
            RelocationTarget::Symbol(index) => {
                parsed.dynamic_symbol_table().and_then(|it| it.symbol_by_index(index).ok())
            }
            _ => None,
        };
        let (relative, absolute, copy) = match facts.arch.machine {
            Machine::X86_64 => (elf::R_X86_64_RELATIVE, elf::R_X86_64_64, elf::R_X86_64_COPY),
            Machine::Aarch64 => {
                (elf::R_AARCH64_RELATIVE, elf::R_AARCH64_ABS64, elf::R_AARCH64_COPY)
            }
            Machine::X86 => (elf::R_386_RELATIVE, elf::R_386_32, elf::R_386_COPY),
            Machine::Other => break,
        };
        match symbol {
            None if r_type == relative && relocation.has_implicit_addend() => {}
            None if r_type == relative => patches.set(address, relocation.addend() as u64),
            Some(symbol)
                if r_type == absolute
                    && !symbol.is_undefined()
                    && !relocation.has_implicit_addend() =>
            {
                patches.set(address, symbol.address().wrapping_add(relocation.addend() as u64));
            }
            // The value depends on other modules, so it exists only once the program is loaded.
            _ => {
                let size = symbol
                    .filter(|_| r_type == copy)
                    .map_or(facts.arch.word() as u64, |symbol| symbol.size());
                space
                    .add(address..address.saturating_add(size), Backing::Missing(Cause::NotLoaded));
            }
        }
    }
    for section in parsed.elf_section_table().iter() {
        let (kind, flags) = (section.sh_type(endian), section.sh_flags(endian).0);
        let has = |flag: elf::SectionFlags| flags & flag.0 != 0;
        if !has(elf::SHF_ALLOC)
            || has(elf::SHF_TLS)
            || (kind != elf::SHT_PROGBITS && kind != elf::SHT_NOBITS)
        {
            continue;
        }
        let start: u64 = section.sh_addr(endian).into();
        let range = start..start.saturating_add(section.sh_size(endian).into());
        let name = parsed.elf_section_table().section_name(endian, section).unwrap_or_default();
        let source = match section.file_range(endian) {
            _ if name == b".interp" => continue,
            Some((offset, _)) => patches.apply(file, offset, &range),
            None if has_bytes || name.ends_with(b"bss") => Backing::Zeros,
            None => Backing::Missing(Cause::NotLoaded),
        };
        let permissions = Permissions {
            read: true,
            write: has(elf::SHF_WRITE),
            execute: has(elf::SHF_EXECINSTR),
        };
        let region =
            Region::anonymous(range.clone(), permissions, !matches!(source, Backing::Missing(_)));
        facts.regions.push(Region { file: Some(facts.modules[0].path.as_path().into()), ..region });
        space.add(range.clone(), source);
        space.add(range, Backing::Missing(Cause::Truncated));
    }
    Ok(space)
}
