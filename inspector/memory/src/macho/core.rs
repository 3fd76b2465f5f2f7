//! Mach-O cores. LLDB's list their modules in a note; in others, modules are found by their headers.

use std::sync::Arc;

use object::macho::{LC_NOTE, LC_THREAD, MH_BUNDLE, MH_DYLIB, MH_DYLINKER, MH_EXECUTE};

use super::apple_dump::{self, header_at};
use super::header::{Header, commands};
use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::c_string::until_zero;
use crate::dump::{Dump, truncation_warning};
use crate::{
    Arch, Cause, Facts, FileFinder, Kind, Machine, MappedFile, Module, OpenError, Region,
    Registers, Target, Thread, path_from_bytes,
};

/// The most modules that are taken from a core. A large program has about a thousand.
const MAX_MODULES: usize = 8192;
const MAX_PATH: usize = 1024;

pub(super) fn open(
    file: Arc<MappedFile>,
    header: &Header,
    finder: &FileFinder,
) -> Result<Dump, OpenError> {
    let (arch, len) = (header.arch, file.len() as u64);
    let (mut facts, mut space) = (Facts::new(Kind::Core, arch), AddressSpaceBuilder::default());
    for segment in &header.segments {
        let (start, stored) = (segment.range.start, segment.stored.end - segment.stored.start);
        let held = start..start.saturating_add(stored).min(segment.range.end);
        space.add(held.clone(), Backing::File(file.clone(), segment.stored.start));
        space.add(held, Backing::Missing(Cause::Truncated));
        facts.regions.push(Region::anonymous(segment.range.clone(), segment.permissions, false));
    }
    let whole = header.segments.iter().map(|segment| segment.stored.end).max().unwrap_or(0);
    facts.warnings.extend((whole > len).then(|| truncation_warning(Kind::Core, len, whole)));

    let note = |owner: &[u8]| {
        let notes = commands(&file).filter(|command| command.cmd() == LC_NOTE);
        notes.map(|command| command.raw_data()).find_map(|note| {
            (until_zero(note.get(8..24)?) == owner).then_some(())?;
            let (offset, size) = (arch.uint_at(note, 24, 8)?, arch.uint_at(note, 32, 8)?);
            file.get(offset as usize..)?.get(..size as usize)
        })
    };
    facts.address_bits = note(b"addrable bits").and_then(|note| arch.uint_at(note, 4, 4));
    let metadata: serde_json::Value = note(b"process metadata")
        .and_then(|note| serde_json::from_slice(until_zero(note)).ok())
        .unwrap_or_default();
    for (index, command) in commands(&file).filter(|it| it.cmd() == LC_THREAD).enumerate() {
        facts.threads.push(Thread {
            id: metadata["threads"][index]["thread_id"].as_u64().unwrap_or(index as u64 + 1),
            registers: registers(arch, &command.raw_data()[8..]),
            ..Thread::default()
        });
    }
    facts.warnings.push(
        "a Mach-O core does not record whether the program crashed, or in which thread.".to_owned(),
    );

    let memory = Dump { facts: facts.clone(), space: space.build(Cause::Unmapped) };
    facts.modules = note(b"all image infos")
        .and_then(|note| listed_modules(&memory, &file, note))
        .unwrap_or_else(|| mapped_modules(&memory));
    let is_program =
        |module: &Module| header_at(&memory, module.base).is_some_and(|it| it.kind == MH_EXECUTE);
    let program = facts.modules.iter().position(is_program).unwrap_or(0);
    if let Some(up_to_program) = facts.modules.get_mut(..=program) {
        up_to_program.rotate_right(1);
        up_to_program[0].is_main = true;
    }
    let mut dump = apple_dump::complete(facts, space, finder)?;
    dump.mark_dumped_regions(&file);
    Ok(dump)
}

/// Reads a thread's states, each of which starts with its flavour and its length in 32-bit words.
fn registers(arch: Arch, mut states: &[u8]) -> Registers {
    const X86_64: [u16; 17] = [0, 3, 2, 1, 5, 4, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16];
    let mut registers = Registers::default();
    while let (Some(flavour), Some(words)) =
        (arch.uint_at(states, 0, 4), arch.uint_at(states, 4, 4))
        && let Some((state, rest)) = states[8..].split_at_checked(4 * words as usize)
    {
        let (numbers, width): (Vec<u16>, _) = match (arch.machine, flavour) {
            // These wrap the state of one width in a header of the same form.
            (Machine::X86_64, 7) | (Machine::Aarch64, 1) => {
                states = &states[8..];
                continue;
            }
            (Machine::X86_64, 4) => (X86_64.to_vec(), 8),
            (Machine::Aarch64, 6) => ((0..=32).collect(), 8),
            (Machine::Aarch64, 17) => ((64..96).collect(), 16),
            _ => (Vec::new(), 8),
        };
        for (number, bytes) in numbers.into_iter().zip(state.chunks_exact(width)) {
            let value = bytes.iter().rev().fold(0, |value, &byte| value << 8 | u128::from(byte));
            registers.set(number, value);
        }
        states = rest;
    }
    registers.find_pc_and_sp(arch.machine);
    registers
}

/// The modules in LLDB's note. An entry has a path, a UUID, and the addresses of the segments.
fn listed_modules(memory: &dyn Target, file: &[u8], note: &[u8]) -> Option<Vec<Module>> {
    let field = |bytes: &[u8], offset, size| memory.arch().uint_at(bytes, offset, size);
    let at = |offset: u64| file.get(usize::try_from(offset).ok()?..);
    let size = field(note, 16, 4).filter(|&size| size >= 48)? as usize;
    let count = MAX_MODULES.min(field(note, 4, 4)? as usize);
    let module = |entry: &[u8]| {
        let first_segment = || {
            let segments = at(field(entry, 32, 8)?)?.chunks_exact(32);
            let mut segments = segments.take(field(entry, 40, 4)?.min(64) as usize);
            field(segments.find(|it| until_zero(&it[..16]) != b"__PAGEZERO")?, 16, 8)
        };
        let base = field(entry, 24, 8).filter(|&base| base != u64::MAX).or_else(first_segment)?;
        let path =
            at(field(entry, 0, 8)?).map(|rest| until_zero(&rest[..rest.len().min(MAX_PATH)]));
        Some(Module {
            path: path.map(path_from_bytes).unwrap_or_default(),
            base,
            bias: base,
            build_id: Some(entry[8..24].to_vec()),
            ..Module::default()
        })
    };
    Some(at(field(note, 8, 8)?)?.chunks_exact(size).take(count).filter_map(module).collect())
}

/// The modules whose headers start a mapping.
fn mapped_modules(memory: &dyn Target) -> Vec<Module> {
    let module = |region: &Region| {
        let base = Some(region.range.start).filter(|_| region.permissions.execute)?;
        let header = header_at(memory, base)?;
        [MH_EXECUTE, MH_DYLIB, MH_BUNDLE, MH_DYLINKER].contains(&header.kind).then(|| Module {
            path: header.install_name.unwrap_or_default(),
            base,
            build_id: header.uuid,
            ..Module::default()
        })
    };
    memory.regions().iter().filter_map(module).take(MAX_MODULES).collect()
}
