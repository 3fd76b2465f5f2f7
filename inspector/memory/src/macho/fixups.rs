//! The pointers that Apple's loader fills in, in both of the forms that linkers list them in.

use std::collections::HashMap;

use object::read::macho::{Fixup, LoadCommandVariant, MachOFile64};
use object::{LittleEndian as LE, Object, ObjectSymbol, macho};

use super::header::{Header, commands};

/// Where a pointer is and what it points to, both as the linker laid the file out. There is no
/// target if it lies in another module.
pub(super) type Pointer = (u64, Option<u64>);

/// The pointers of the Mach-O file `bytes`, up to any damage.
pub(super) fn pointers(header: &Header, bytes: &[u8]) -> Vec<Pointer> {
    let mut all = Vec::new();
    for command in commands(bytes) {
        let (chained, listed) = (command.dyld_chained_fixups(), command.variant());
        if let Ok(Some(chained)) = chained {
            read_chains(header, bytes, chained, &mut all);
        } else if let Ok(LoadCommandVariant::DyldInfo(listed)) = listed {
            read_lists(header, bytes, listed, &mut all);
        } else {
            continue;
        }
        break;
    }
    all
}

/// A few damaged bytes can describe pointers without end, but a file has room for only so many.
fn has_room(all: &[Pointer], bytes: &[u8]) -> bool {
    all.len() < bytes.len() / 8
}

fn read_chains(
    header: &Header,
    bytes: &[u8],
    command: &macho::LinkeditDataCommand<LE>,
    all: &mut Vec<Pointer>,
) -> Option<()> {
    let chains = command.chained_fixups(LE, bytes).ok()?;
    // Inline functions and their vtables are imported by name, also from the file itself.
    let file = MachOFile64::<LE>::parse(bytes).ok()?;
    let defined = file.symbols().filter(|symbol| symbol.is_definition() && symbol.is_global());
    let own: HashMap<_, _> =
        defined.filter_map(|symbol| Some((symbol.name_bytes().ok()?, symbol.address()))).collect();
    let mut listed = chains.imports(LE).ok()?;
    let imports: Vec<Option<u64>> = std::iter::from_fn(|| listed.next().ok()?)
        .map(|import| Some(own.get(import.name)?.wrapping_add_signed(import.addend)))
        .collect();
    let mut starts = chains.segments(LE).ok()?;
    while let Some(start) = starts.next().ok()? {
        let segment = header.segments.get(start.index() as usize)?;
        let data = bytes.get(segment.stored.start as usize..segment.stored.end as usize)?;
        let mut chain = start.fixups(LE, header.link_base(), data);
        while let Some((offset, fixup)) = chain.next().ok().filter(|_| has_room(all, bytes))? {
            let target = match fixup {
                Fixup::Rebase(it) => Some(header.link_base().wrapping_add(it.target_offset)),
                Fixup::Bind(it) => (*imports.get(it.ordinal as usize)?)
                    .map(|symbol| symbol.wrapping_add_signed(it.addend.into())),
                _ => None,
            };
            all.push((segment.range.start.wrapping_add(offset), target));
        }
    }
    Some(())
}

fn read_lists(
    header: &Header,
    bytes: &[u8],
    command: &macho::DyldInfoCommand<LE>,
    all: &mut Vec<Pointer>,
) -> Option<()> {
    let mut rebases = command.rebases(LE, bytes, 8).ok()?;
    while let Some(rebase) = rebases.next().ok().filter(|_| has_room(all, bytes))? {
        let segment = header.segments.get(usize::from(rebase.segment_index))?;
        let stored = segment.stored.start.checked_add(rebase.segment_offset)?;
        let target = header.arch.uint_at(bytes, stored.try_into().ok()?, 8);
        all.push((segment.range.start.wrapping_add(rebase.segment_offset), target));
    }
    let mut binds = command.binds(LE, bytes, 8).ok()?;
    while let Some(bind) = binds.next().ok().filter(|_| has_room(all, bytes))? {
        let segment = header.segments.get(usize::from(bind.segment_index))?;
        all.push((segment.range.start.wrapping_add(bind.segment_offset), None));
    }
    Some(())
}
