//! The names that the linker knew: a PDB's public symbols, or without a PDB the module's exports.

use std::ops::Range;

use super::cursor::records;
use super::file::Pdb;
use super::image::{EXPORTS, PeImage};
use super::symbol::{self, SectionOffset};

/// The demangler recurses as deeply as a name nests.
const MAX_MANGLED: usize = 1024;
/// Exports are numbered with 16 bits.
const MAX_EXPORTS: u32 = 1 << 16;

/// In order of address.
pub(super) struct Publics(Vec<(u32, Box<str>)>);

impl Publics {
    fn new(all: impl Iterator<Item = (u32, Box<str>)>) -> Publics {
        let mut all: Vec<_> = all.collect();
        all.sort_unstable();
        Publics(all)
    }

    pub(super) fn in_pdb(pdb: &Pdb) -> Publics {
        let publics = records(&pdb.symbols, 0).filter(|record| record.kind == symbol::PUBLIC);
        Publics::new(publics.filter_map(|mut it| {
            Some((pdb.rva(SectionOffset::read(it.body.skip(4)?)?)?, it.body.text()?.into()))
        }))
    }

    pub(super) fn exported(image: PeImage) -> Publics {
        let field = |offset| {
            image.field(image.directory(EXPORTS).filter(|table| table.1 != 0)?.0, offset, 4)
        };
        let [count, addresses, names, numbers] =
            [24, 28, 32, 36].map(|offset| field(offset).unwrap_or(0));
        Publics::new((0..count.min(MAX_EXPORTS)).map_while(|index| {
            let rva = image.field(addresses, 4 * image.field(numbers, 2 * index, 2)?, 4)?;
            Some((rva, image.text(image.field(names, 4 * index, 4)?)?.into()))
        }))
    }

    pub(super) fn named(&self, name: &str) -> Option<u32> {
        self.0.iter().find(|public| *public.1 == *name).map(|public| public.0)
    }

    pub(super) fn starting_at(&self, rva: u32) -> Vec<&str> {
        let from = &self.0[self.0.partition_point(|public| public.0 < rva)..];
        from.iter().take_while(|public| public.0 == rva).map(|public| &*public.1).collect()
    }

    /// These symbols have no sizes, and most functions have none of them, so the nearest one before
    /// `rva` may be another function's. The table of functions tells.
    pub(super) fn around(&self, rva: u32, image: PeImage) -> Option<(String, Range<u32>)> {
        let range = image
            .function_at(rva)
            .flatten()
            .map_or(rva..rva.saturating_add(1), |function| function.range);
        Some((demangle(self.starting_at(range.start).first()?), range))
    }
}

/// For a function, without its parameters.
pub(super) fn demangle(name: &str) -> String {
    let flags =
        msvc_demangler::DemangleFlags::NAME_ONLY | msvc_demangler::DemangleFlags::NO_CLASS_TYPE;
    let is_microsoft = name.starts_with('?') && name.len() <= MAX_MANGLED;
    is_microsoft
        .then(|| msvc_demangler::demangle(name, flags).ok())
        .flatten()
        .unwrap_or_else(|| crate::names::demangle(name))
}
