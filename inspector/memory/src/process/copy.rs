//! Copies a process into our own memory, and keeps it stopped for as short a time as possible.
//!
//! While the process still runs, the copy is planned, its memory is taken and touched, and the files
//! that the process cannot change are copied. Then it is stopped, planned again, copied and let go.

use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Instant;

use super::buffer::{Buffer, Part, Source};
use super::plan::{MappingPlan, Planner, is_constant, is_large};
use super::{Process, room, tracer};
use crate::address_space::{AddressSpaceBuilder, Backing};
use crate::dump::Dump;
use crate::maps::{self, Mapping};
use crate::{Cause, OpenError};

/// The process may grow by this much, and by an eighth, before it is stopped, at no further cost.
const SPARE: u64 = 16 << 20;

/// Copies the mappings that are wanted. The process that it returns is running again.
pub(super) fn copy(
    pid: u32,
    is_wanted: fn(&Mapping) -> bool,
) -> Result<(Process, Dump), OpenError> {
    let mut planner = Planner::new(is_wanted);
    let failed = |error| OpenError::Process(format!("cannot copy process {pid}: {error}"));

    let thread = tracer::live_thread(pid).map_err(OpenError::Process)?;
    let folder = PathBuf::from(format!("/proc/{thread}"));
    let refused =
        |error: io::Error| OpenError::Process(tracer::explain_refusal(pid, thread, &error));
    let memory = File::open(folder.join("mem")).map_err(refused)?;
    let earlier = maps::parse(&fs::read(folder.join("smaps")).map_err(refused)?);
    let plans = planner.plan(&folder, &earlier);
    let (constant, changing): (Vec<_>, Vec<_>) =
        parts(&earlier, &plans).partition(|part| is_constant(part.0));
    let needed = size(&constant) + size(&changing);
    let too_large = |room| too_large(pid, needed, room, "It was not stopped");
    require_room(needed).map_err(too_large)?;
    let take = |size| Buffer::new(size).map_err(|_| too_large(None));
    let (mut buffer, for_constant) =
        (take(size(&changing) / 8 * 9 + SPARE)?, take(size(&constant))?);
    let mut extents =
        for_constant.fill(&Source { thread, memory: &memory }, &constant).map_err(failed)?;
    buffer.touch(size(&changing));

    let stopped_at = Instant::now();
    let mut process = Process::attach(pid, true)?;
    let plans = planner.plan(&process.folder, &process.mappings);
    let is_copied = |mapping: &Mapping| {
        let same = earlier.binary_search_by_key(&mapping.range.start, |it| it.range.start);
        is_constant(mapping) && same.is_ok_and(|index| is_same(&earlier[index], mapping))
    };
    let changing: Vec<_> = parts(&process.mappings, &plans).filter(|it| !is_copied(it.0)).collect();
    let needed = size(&changing);
    if needed > buffer.capacity() {
        drop(buffer);
        let grew = |room| self::too_large(pid, needed, room, "It grew just now, and was let go");
        require_room(needed).map_err(grew)?;
        buffer = Buffer::new(needed).map_err(|_| grew(None))?;
    }
    let source = Source { thread: process.threads[0].id, memory: &process.memory };
    let copied = buffer.fill(&source, &changing).map_err(failed)?;
    process.tracer = None;
    process.facts.paused = Some(stopped_at.elapsed());

    extents.retain(|(range, _)| {
        process.readable_mapping(range.start).is_some_and(|at| is_copied(&process.mappings[at]))
    });
    let dump = assemble(&process, extents.into_iter().chain(copied), plans);
    Ok((process, dump))
}

fn parts<'a>(mappings: &'a [Mapping], plans: &[MappingPlan]) -> impl Iterator<Item = Part<'a>> {
    let both = mappings.iter().zip(plans);
    both.flat_map(|(mapping, plan)| plan.parts.iter().map(move |part| (mapping, part.clone())))
}

fn size(parts: &[Part]) -> u64 {
    parts.iter().map(|(_, range)| range.end - range.start).sum()
}

/// Whether a mapping that is constant now was the same when it was copied.
fn is_same(earlier: &Mapping, now: &Mapping) -> bool {
    let file = |mapping: &Mapping| mapping.file.as_ref().map(|it| (it.path.clone(), it.offset));
    is_constant(earlier)
        && (&earlier.range, earlier.inode, earlier.is_excluded_from_cores)
            == (&now.range, now.inode, now.is_excluded_from_cores)
        && file(earlier) == file(now)
}

/// Fails, with the room that there is, unless a quarter of the available memory would be left for
/// the analysis and for the process itself.
fn require_room(needed: u64) -> Result<(), Option<u64>> {
    match room::available(Path::new("/")).map(|available| available / 4 * 3) {
        Some(room) if needed > room => Err(Some(room)),
        _ => Ok(()),
    }
}

fn too_large(pid: u32, needed: u64, room: Option<u64>, state: &str) -> OpenError {
    let room = room.map_or("the system refuses that much".into(), |room| {
        format!("there is room for {} MiB", room >> 20)
    });
    OpenError::Process(format!(
        "a copy of process {pid} would take {} MiB of memory, and {room}. {state}. \
         With --keep-stopped it needs no such copy, but is stopped for much longer",
        needed.div_ceil(1 << 20)
    ))
}

fn assemble(
    process: &Process,
    copied: impl Iterator<Item = (Range<u64>, Backing)>,
    plans: Vec<MappingPlan>,
) -> Dump {
    let (mut facts, mut space) = (process.facts.clone(), AddressSpaceBuilder::default());
    for (range, bytes) in copied {
        space.add(range, bytes);
    }
    for ((mapping, plan), region) in process.mappings.iter().zip(plans).zip(&mut facts.regions) {
        region.dumped &= match plan.rest {
            Backing::File(..) | Backing::Missing(Cause::NotDumped) => false,
            Backing::Zeros => !(is_large(mapping) && plan.parts.is_empty()),
            _ => true,
        };
        let may_change = mapping.is_shared && mapping.permissions.write;
        if let (Backing::File(..), Some(file), true) = (&plan.rest, &mapping.file, may_change) {
            facts.warnings.push(format!(
                "{} is too large to be copied, and the process may write to it, so its contents \
                 may be newer than all else. With --keep-stopped they are not.",
                file.path.display()
            ));
        }
        space.add(mapping.range.clone(), plan.rest);
    }
    Dump { facts, space: space.build(Cause::Unmapped) }
}
