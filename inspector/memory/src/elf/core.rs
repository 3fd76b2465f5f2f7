//! ELF cores, as the kernel, `gcore`, qemu and `snapshot` write them.

use std::sync::Arc;

use object::elf::PT_NOTE;

use super::header::Header;
use super::linux_dump::LinuxDump;
use super::notes;
use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::{Dump, truncation_warning};
use crate::finder::FileFinder;
use crate::{Cause, Facts, Kind, MappedFile, OpenError, Region};

/// More note segments than any writer makes. Without a limit, a small file could name the same notes without end.
const MAX_NOTE_SEGMENTS: usize = 16;

pub(crate) fn open(
    file: Arc<MappedFile>,
    header: &Header,
    finder: &FileFinder,
) -> Result<Dump, OpenError> {
    if header.is_truncated {
        let problem = "the core is truncated before any of its memory. Raise `ulimit -c`, or copy the whole file";
        return Err(OpenError::format(finder.dump, problem));
    }
    let mut facts = Facts::new(Kind::Core, header.arch);
    let note_segments = header.of_kind(PT_NOTE).take(MAX_NOTE_SEGMENTS);
    let files = notes::read(
        note_segments.flat_map(|notes| notes::iterate(header.arch, notes.bytes(&file), 4)),
        &mut facts,
    );

    let (len, mut space) = (file.len() as u64, AddressSpaceBuilder::default());
    for load in header.loads() {
        space.add(load.stored(0), Backing::File(file.clone(), load.offset));
        // The process may have changed these pages, so the mapped file cannot replace what
        // truncation lost.
        space.add(load.stored(0), Backing::Missing(Cause::Truncated));
        let dumped =
            load.file_size >= load.memory_size && load.offset.saturating_add(load.file_size) <= len;
        facts.regions.push(Region::anonymous(load.range(0), load.permissions, dumped));
    }
    let stored = header.segments.iter().filter(|segment| segment.file_size > 0);
    let whole =
        stored.map(|segment| segment.offset.saturating_add(segment.file_size)).max().unwrap_or(0);
    if whole > len {
        let lost_threads =
            if facts.threads.is_empty() { " The threads were in the missing part." } else { "" };
        facts.warnings.push(truncation_warning(Kind::Core, len, whole) + lost_threads);
    }
    LinuxDump { facts, space, files, listed: Vec::new() }.complete(finder)
}
