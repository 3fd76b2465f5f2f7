//! The names that the linker knew: a PDB's public symbols, or without a PDB the module's exports.

use std::ops::Range;

use rookscope_memory::Machine;

use super::cursor::records;
use super::file::Pdb;
use super::image::{EXPORTS, PeImage};
use super::symbol::{self, SectionOffset};

/// The demangler recurses as deeply as a name nests.
const MAX_MANGLED: usize = 1024;
/// How far from its symbol code can still be given that name, without a table of functions.
const MAX_UNLISTED: u32 = 4096;
/// The same for an export. It is enough for the stub of a system call.
const MAX_EXPORTED: usize = 48;
/// Exports are numbered with 16 bits.
const MAX_EXPORTS: u32 = 1 << 16;

/// In order of address.
pub(super) struct Publics(Vec<(u32, Box<str>)>, Coverage);

/// Which functions have a symbol.
#[derive(Clone, Copy)]
enum Coverage {
    AllButStatic,
    Exported,
}

impl Publics {
    fn new(coverage: Coverage, all: impl Iterator<Item = (u32, Box<str>)>) -> Publics {
        let mut all: Vec<_> = all.collect();
        all.sort_unstable();
        Publics(all, coverage)
    }

    pub(super) fn in_pdb(pdb: &Pdb) -> Publics {
        let publics = records(&pdb.symbols, 0).filter(|record| record.kind == symbol::PUBLIC);
        Publics::new(
            Coverage::AllButStatic,
            publics.filter_map(|mut it| {
                Some((
                    pdb.to_image(pdb.rva(SectionOffset::read(it.body.skip(4)?)?)?)?,
                    it.body.text()?.into(),
                ))
            }),
        )
    }

    pub(super) fn exported(image: PeImage) -> Publics {
        let field = |offset| {
            image.field(image.directory(EXPORTS).filter(|table| table.1 != 0)?.0, offset, 4)
        };
        let [count, addresses, names, numbers] =
            [24, 28, 32, 36].map(|offset| field(offset).unwrap_or(0));
        Publics::new(
            Coverage::Exported,
            (0..count.min(MAX_EXPORTS)).map_while(|index| {
                let rva = image.field(addresses, 4 * image.field(numbers, 2 * index, 2)?, 4)?;
                Some((rva, image.text(image.field(names, 4 * index, 4)?)?.into()))
            }),
        )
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
        let listed = image.function_at(rva).flatten().map(|function| function.range);
        let range =
            listed.or_else(|| Some(self.unlisted_start(rva, image)?..rva.saturating_add(1)))?;
        Some((demangle(self.starting_at(range.start).first()?), range))
    }

    /// The start of a function that the table does not list, as on x86 it lists none. The nearest
    /// symbol counts if nothing that may end a function lies between.
    fn unlisted_start(&self, rva: u32, image: PeImage) -> Option<u32> {
        let start = self.0[..self.0.partition_point(|public| public.0 <= rva)].last()?.0;
        let mut code = vec![0; Some(rva - start).filter(|&size| size <= MAX_UNLISTED)? as usize];
        image.target.read(image.address(start), &mut code).ok()?;
        let may_end = match self.1 {
            Coverage::AllButStatic => {
                code.windows(2).any(|it| matches!(it, [0xcc, 0xcc] | [0x90, 0x90]))
            }
            // `ret`, `jmp` or padding.
            Coverage::Exported => {
                code.len() > MAX_EXPORTED
                    || code.iter().any(|it| matches!(it, 0xc2 | 0xc3 | 0xcc | 0xe9))
                    || image.target.arch().machine == Machine::Aarch64 && code.len() > 4
            }
        };
        let is_code =
            image.target.region_at(image.address(start)).is_some_and(|it| it.permissions.execute);
        (code.is_empty() || is_code && !may_end).then_some(start)
    }
}

/// The source's name for a symbol of any compiler. A function's has no parameters.
pub fn demangle(name: &str) -> String {
    let flags =
        msvc_demangler::DemangleFlags::NAME_ONLY | msvc_demangler::DemangleFlags::NO_CLASS_TYPE;
    let is_microsoft = name.starts_with('?') && name.len() <= MAX_MANGLED;
    is_microsoft
        .then(|| msvc_demangler::demangle(name, flags).ok())
        .flatten()
        .unwrap_or_else(|| crate::names::demangle(undecorated(name)))
}

/// On x86, `_Sleep@4` is `Sleep`, which takes four bytes of arguments.
fn undecorated(name: &str) -> &str {
    let parts = name.strip_prefix(['_', '@']).and_then(|rest| rest.split_once('@'));
    parts.filter(|(_, size)| size.parse::<u32>().is_ok()).map_or(name, |(name, _)| name)
}
