//! A Mach-O program, library or debug file, laid out as the loader would lay it out.

use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use object::macho::MH_DSYM;

use super::fixups;
use super::header::Header;
use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::Dump;
use crate::elf::linux_dump::disjoint;
use crate::relocations::Relocations;
use crate::{Cause, Facts, Kind, MappedFile, Module, Region};

/// Opens the file as a target. Its memory is its static data before it starts.
pub(super) fn open(file: &Arc<MappedFile>, header: &Header, path: &Path) -> Dump {
    let (mut facts, mut space) =
        (Facts::new(Kind::Program, header.arch), AddressSpaceBuilder::default());
    load(file, header, 0, true, &mut space);
    let dumped = header.kind != MH_DSYM;
    facts.regions =
        disjoint(regions(header, 0, path).map(|region| Region { dumped, ..region }).collect());
    facts.modules.push(Module {
        path: path.to_owned(),
        file: Some(path.to_owned()),
        base: header.link_base(),
        size: header.span(),
        build_id: header.uuid.clone(),
        is_main: true,
        ..Module::default()
    });
    Dump { facts, space: space.build(Cause::Unmapped) }
}

fn moved(range: &Range<u64>, bias: u64) -> Range<u64> {
    let start = range.start.wrapping_add(bias);
    start..start.saturating_add(range.end - range.start)
}

/// The segments of a module that the loader moved by `bias`.
pub(super) fn regions(header: &Header, bias: u64, path: &Path) -> impl Iterator<Item = Region> {
    let file = Some(Arc::from(path));
    header.loaded().map(move |segment| Region {
        range: moved(&segment.range, bias),
        permissions: segment.permissions,
        file: file.clone(),
        file_offset: segment.stored.start.saturating_add(header.slice.start as u64),
        dumped: false,
    })
}

/// Adds the file's constant sections, moved by `bias`, and if `with_data` the initial values of
/// the others. Whole segments would make a null pointer readable in a library that is linked at 0.
pub(super) fn load(
    file: &Arc<MappedFile>,
    header: &Header,
    bias: u64,
    with_data: bool,
    space: &mut AddressSpaceBuilder,
) {
    let missing = || Backing::Missing(if with_data { Cause::NotLoaded } else { Cause::NotDumped });
    let mut patches = Relocations::new(header.arch);
    for (address, target) in fixups::pointers(header, &file[header.slice.clone()]) {
        let address = address.wrapping_add(bias);
        match target {
            Some(target) => patches.set(address, target.wrapping_add(bias)),
            None => drop(space.add(address..address.saturating_add(8), missing())),
        }
    }
    let segments = header.loaded().filter(|segment| with_data || !segment.permissions.write);
    for section in segments.flat_map(|segment| &segment.sections) {
        let range = moved(&section.range, bias);
        let source = match section.offset {
            _ if section.is_zero_filled => Backing::Zeros,
            0 => missing(),
            offset => patches.apply(file, header.slice.start as u64 + offset, &range),
        };
        space.add(range.clone(), source);
        space.add(range, Backing::Missing(Cause::Truncated));
    }
}
