//! Writes a core of a process: from a copy in memory, or straight from the stopped process.

use std::fs::{self, File};
use std::io::{self, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use object::elf::{PT_LOAD, PT_NOTE};

use super::plan::is_large;
use super::{Process, copy, core_format, host_path};
use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::compressed::write_sparse;
use crate::dump::Dump;
use crate::elf::PAGE;
use crate::elf::header::Segment;
use crate::maps::Mapping;
use crate::{AtomicFile, Cause, MappedFile, OpenError, Permissions, Snapshot, Target};

const BLOCK: u64 = 1 << 20;
/// Room in the table for the further segments that unreadable pages make.
const SPARE_SEGMENTS: usize = 64;

/// Writes a core of the process `pid` to `output`, whole or not at all. With `keep_stopped`, the
/// process is not copied into memory first, and stands still until the core is written.
pub fn snapshot(pid: u32, output: &Path, keep_stopped: bool) -> Result<Snapshot, OpenError> {
    let failed = |error| {
        OpenError::Process(format!(
            "cannot write {}: {error}. Nothing was written",
            output.display()
        ))
    };
    let existing = fs::metadata(output).ok();
    let mut file = AtomicFile::create_private(output).map_err(failed)?;

    let is_wanted = |mapping: &Mapping| !mapping.is_excluded_from_cores && !can_be_omitted(mapping);
    let started = Instant::now();
    let (process, copy) = match keep_stopped {
        true => (Process::attach(pid, true)?, None),
        false => copy::copy(pid, is_wanted).map(|(process, copy)| (process, Some(copy)))?,
    };
    let is_output = |path: &Path| {
        let identity = |metadata: &fs::Metadata| (metadata.dev(), metadata.ino());
        existing.is_some()
            && fs::metadata(host_path(&process.folder, path)).ok().as_ref().map(identity)
                == existing.as_ref().map(identity)
    };
    if process
        .mappings
        .iter()
        .filter_map(|mapping| mapping.file.as_ref())
        .any(|file| is_output(&file.path))
    {
        return Err(failed(io::Error::other("the process has that file mapped")));
    }
    write(&process, copy.as_ref(), file.as_file_mut(), is_wanted).map_err(failed)?;
    let facts = copy.map_or_else(|| process.facts.clone(), |copy| copy.facts);
    drop(process);
    let paused = facts.paused.unwrap_or_else(|| started.elapsed());
    file.sync().and_then(|()| file.commit()).map_err(failed)?;
    Ok(Snapshot { paused, warnings: facts.warnings })
}

/// Copies a process to a temporary file that has no name. The process that it returns is running again.
pub(super) fn copy_to_file(pid: u32) -> Result<(Process, Dump), OpenError> {
    let failed = |error| {
        let folder = std::env::temp_dir();
        OpenError::Process(format!(
            "cannot copy the process to {}: {error}. TMPDIR names another folder",
            folder.display()
        ))
    };
    let mut file = tempfile::tempfile().map_err(failed)?;
    let stopped_at = Instant::now();
    let mut process = Process::attach(pid, true)?;
    let segments = write(&process, None, &mut file, |mapping| {
        !(mapping.is_excluded_from_cores && is_large(mapping))
    })
    .map_err(failed)?;
    process.tracer = None;
    process.facts.paused = Some(stopped_at.elapsed());
    let file =
        Arc::new(MappedFile::new(&file, Path::new("the copy of the process")).map_err(failed)?);
    let (mut facts, mut space) = (process.facts.clone(), AddressSpaceBuilder::default());
    for segment in segments.iter().filter(|segment| segment.kind == PT_LOAD) {
        space.add(segment.stored(0), Backing::File(file.clone(), segment.offset));
    }
    for (mapping, region) in
        process.mappings.iter().zip(&mut facts.regions).filter(|it| it.0.is_readable())
    {
        let source = match &mapping.file {
            Some(mapped) if can_be_omitted(mapping) => {
                MappedFile::open(&host_path(&process.folder, &mapped.path))
                    .ok()
                    .map(|it| Backing::File(Arc::new(it), mapped.offset))
            }
            _ => can_be_omitted(mapping).then_some(Backing::Zeros),
        };
        let from_elsewhere = source.is_some_and(|source| space.add(mapping.range.clone(), source));
        let missing = space.add(mapping.range.clone(), Backing::Missing(Cause::NotDumped));
        region.dumped = !from_elsewhere && !missing;
    }
    Ok((process, Dump { facts, space: space.build(Cause::Unmapped) }))
}

/// Whether a snapshot can leave a mapping out. Small ones are always copied, because LLDB does not
/// look for pages in mapped files.
fn can_be_omitted(mapping: &Mapping) -> bool {
    let is_constant =
        mapping.file.as_ref().is_some_and(|file| !file.deleted) && !mapping.permissions.write;
    is_large(mapping) && (is_constant || (mapping.is_anonymous && mapping.used_kb == 0))
}

/// The bytes come from `copy` if there is one, and otherwise from the process, which must be stopped.
fn write(
    process: &Process,
    copy: Option<&Dump>,
    file: &mut File,
    is_wanted: impl Fn(&Mapping) -> bool,
) -> io::Result<Vec<Segment>> {
    let arch = process.facts.arch;
    let notes = core_format::notes(process);
    let room = 1 + process.mappings.len() + SPARE_SEGMENTS;
    let notes_offset = core_format::table_offset(arch) + core_format::table_size(arch, room);
    file.write_all_at(&notes, notes_offset)?;
    let notes_segment = Segment {
        kind: PT_NOTE,
        permissions: Permissions::default(),
        offset: notes_offset,
        address: 0,
        file_size: notes.len() as u64,
        memory_size: 0,
        align: 4,
    };
    let end = (notes_offset + notes.len() as u64).next_multiple_of(PAGE);
    let mut writer = Writer {
        process,
        copy,
        file,
        end,
        segments: vec![notes_segment],
        block: vec![0; BLOCK as usize],
    };
    for mapping in &process.mappings {
        if mapping.is_readable() && !can_be_omitted(mapping) && is_wanted(mapping) {
            writer.copy_mapping(mapping)?;
        } else {
            writer.record(mapping, mapping.range.clone(), false);
        }
    }
    let Writer { end, segments, .. } = writer;
    file.set_len(end)?;
    let table_offset = if segments.len() <= room { core_format::table_offset(arch) } else { end };
    file.write_all_at(&core_format::table(arch, &segments), table_offset)?;
    file.write_all_at(&core_format::file_header(arch, table_offset, segments.len()), 0)?;
    Ok(segments)
}

struct Writer<'a> {
    process: &'a Process,
    copy: Option<&'a Dump>,
    file: &'a mut File,
    end: u64,
    segments: Vec<Segment>,
    block: Vec<u8>,
}

impl Writer<'_> {
    fn copy_mapping(&mut self, mapping: &Mapping) -> io::Result<()> {
        let mut at = mapping.range.start;
        while at < mapping.range.end {
            let wanted = BLOCK.min(mapping.range.end - at);
            let memory = self.copy.map_or(self.process as &dyn Target, |copy| copy);
            let zeros = (memory.past_zeros(at..mapping.range.end) - at) / PAGE * PAGE;
            let (len, is_stored) = if zeros > 0 {
                (zeros, true)
            } else {
                let block = &mut self.block[..wanted as usize];
                let bytes = match self.copy {
                    Some(copy) => copy.run_at(at).map_err(|fault| fault.cause),
                    None => self.process.fetch(at, block).map(|count| &block[..count]),
                };
                match bytes.map(|bytes| &bytes[..bytes.len().min(wanted as usize)]) {
                    Ok(bytes) => {
                        self.file.seek(SeekFrom::Start(self.end))?;
                        write_sparse(self.file, bytes)?;
                        (bytes.len() as u64, true)
                    }
                    Err(Cause::FileShrank) => {
                        return Err(io::Error::other(
                            "a mapped file shrank while it was being read",
                        ));
                    }
                    Err(Cause::ProcessGone) => {
                        return Err(io::Error::other("the process exited while it was being read"));
                    }
                    // Past the end of a file, all the rest is unreadable too.
                    Err(_) if mapping.file.is_some() => (mapping.range.end - at, false),
                    Err(_) => (PAGE - at % PAGE, false),
                }
            };
            self.record(mapping, at..at + len, is_stored);
            at += len;
        }
        Ok(())
    }

    fn record(&mut self, mapping: &Mapping, range: Range<u64>, is_stored: bool) {
        let memory_size = range.end - range.start;
        let file_size = if is_stored { memory_size } else { 0 };
        match self.segments.last_mut() {
            Some(last)
                if range.start != mapping.range.start && (last.file_size > 0) == is_stored =>
            {
                last.memory_size += memory_size;
                last.file_size += file_size;
            }
            _ => self.segments.push(Segment {
                kind: PT_LOAD,
                permissions: mapping.permissions,
                offset: self.end,
                address: range.start,
                file_size,
                memory_size,
                align: PAGE,
            }),
        }
        self.end += file_size;
    }
}
