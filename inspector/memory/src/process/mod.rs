//! A live Linux process: copied and let go, or stopped for as long as it is open.
//!
//! `tracer` stops the threads and reads their registers. `Process` reads memory from `/proc/PID/mem`
//! on demand, and keeps it in a `cache` for each mapping; `pages` tells which pages were never
//! touched.
//!
//! `copy` takes the parts that `plan` chooses into a `buffer`, if `room` says that they fit. `snapshot`
//! writes a core, whose headers and notes `core_format` encodes.

mod buffer;
mod cache;
mod copy;
mod core_format;
mod pages;
mod plan;
mod room;
mod snapshot;
mod tracer;

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use self::cache::MappingCache;
use self::pages::PageMap;
pub use self::snapshot::snapshot;
use self::tracer::{StoppedThread, Tracer};
use crate::elf::header::Header;
use crate::elf::{PAGE, linux_dump, notes, registers};
use crate::finder::FileFinder;
use crate::maps::{self, Mapping};
use crate::{Cause, Facts, Fault, Kind, OpenError, Options, Target, Thread};

pub(crate) fn open(pid: u32, options: &Options) -> Result<Arc<dyn Target>, OpenError> {
    // A wrong `--exe` must not stop a process for nothing.
    FileFinder { options, dump: Path::new(""), written: None, process: None }.given_program()?;
    if !options.copy_process {
        let stopped_at = Instant::now();
        let mut process = Process::attach(pid, false)?;
        process.facts.stopped_since = Some(stopped_at);
        process.facts = with_modules(&process, &process, options)?;
        return Ok(Arc::new(process));
    }
    let (process, mut dump) = match options.copy_to_file {
        true => snapshot::copy_to_file(pid)?,
        false => copy::copy(pid, |_| true)?,
    };
    dump.facts = with_modules(&process, &dump, options)?;
    Ok(Arc::new(dump))
}

/// Opens a process without stopping it. It has no threads, and only what never changes can be relied on.
pub(crate) fn open_running(pid: u32, options: &Options) -> Result<Arc<dyn Target>, OpenError> {
    let thread = tracer::live_thread(pid).map_err(OpenError::Process)?;
    let mut process = Process::read(pid, thread, Vec::new(), false)?;
    process.facts = with_modules(&process, &process, options)?;
    Ok(Arc::new(process))
}

/// The facts of `memory`, which is the process or a copy of it, with its modules and their files.
fn with_modules(
    process: &Process,
    memory: &dyn Target,
    options: &Options,
) -> Result<Facts, OpenError> {
    let files: Vec<_> =
        process.mappings.iter().filter_map(|mapping| mapping.file.clone()).collect();
    let finder = FileFinder {
        options,
        dump: &process.folder.join("exe"),
        written: None,
        process: Some(&process.folder),
    };
    let mut facts = memory.facts().clone();
    facts.modules = linux_dump::live_modules(&files, memory, &finder, &mut facts.warnings)?;
    Ok(facts)
}

/// The path by which we can open a file that a process knows as `path`, given the process's folder
/// under `/proc`. The process may be in a container.
fn host_path(folder: &Path, path: &Path) -> PathBuf {
    folder.join("root").join(path.strip_prefix("/").unwrap_or(path))
}

struct Process {
    facts: Facts,
    /// Its folder under `/proc`: that of a thread that is alive, since the main one may have exited.
    folder: PathBuf,
    memory: File,
    pages: PageMap,
    /// One for each of `facts.regions`.
    mappings: Vec<Mapping>,
    /// One for each of `facts.regions`.
    caches: Vec<MappingCache>,
    threads: Vec<StoppedThread>,
    has_exited: AtomicBool,
    /// `None` while the process runs, when its memory may change between any two reads.
    tracer: Option<Tracer>,
}

impl Process {
    /// Stops the process. With `to_copy` it also finds out which mappings are worth copying, which
    /// takes time in a large process.
    fn attach(pid: u32, to_copy: bool) -> Result<Process, OpenError> {
        let (tracer, threads) = Tracer::stop(pid)?;
        let mut process = Process::read(pid, threads[0].id, threads, to_copy)?;
        process.tracer = Some(tracer);
        Ok(process)
    }

    /// Reads the facts of a process through `thread`, which is one that has not exited.
    fn read(
        pid: u32,
        thread: u32,
        threads: Vec<StoppedThread>,
        to_copy: bool,
    ) -> Result<Process, OpenError> {
        let folder = PathBuf::from(format!("/proc/{thread}"));
        let failed =
            |error: io::Error| OpenError::Process(format!("cannot read process {pid}: {error}"));
        let mut start = Vec::new();
        File::open(folder.join("exe"))
            .and_then(|exe| exe.take(PAGE).read_to_end(&mut start))
            .map_err(failed)?;
        let arch = Header::parse(&start)
            .ok_or_else(|| failed(io::Error::other("its program is not ELF")))?
            .arch;
        let mappings = maps::parse(
            &fs::read(folder.join(if to_copy { "smaps" } else { "maps" })).map_err(failed)?,
        );

        let mut facts = Facts::new(Kind::Process, arch);
        facts.pid = Some(pid);
        facts.regions = mappings.iter().map(Mapping::region).collect();
        let auxv = fs::read(folder.join("auxv")).map_err(failed)?;
        facts.auxv = arch.word_pairs(&auxv).take_while(|entry| entry.0 != 0).collect();
        facts.command_line =
            fs::read(folder.join("cmdline")).ok().map(|line| notes::command_line(&line));
        for stopped in &threads {
            let name = fs::read(format!("/proc/{pid}/task/{}/comm", stopped.id)).ok();
            let name = name.map(|name| String::from_utf8_lossy(name.trim_ascii_end()).into_owned());
            let mut thread = Thread { id: stopped.id.into(), name, ..Thread::default() };
            for (kind, bytes) in &stopped.register_sets {
                match *kind {
                    notes::PRSTATUS => registers::read_general(arch, bytes, &mut thread),
                    _ => registers::read_extra(arch, *kind, bytes, &mut thread),
                }
            }
            if stopped.register_sets.is_empty() {
                let id = stopped.id;
                facts.warnings.push(format!(
                    "thread {id} is blocked in the kernel, so its stack cannot be shown."
                ));
            }
            facts.threads.push(thread);
        }
        let caches =
            mappings.iter().map(|mapping| MappingCache::new(mapping.range.clone())).collect();
        let memory = File::open(folder.join("mem")).map_err(failed)?;
        let has_exited = AtomicBool::new(false);
        Ok(Process {
            facts,
            pages: PageMap::open(&folder),
            folder,
            memory,
            mappings,
            caches,
            threads,
            has_exited,
            tracer: None,
        })
    }

    /// Reads from the process itself, within one mapping. Returns how many bytes came before a hole, at least one.
    fn fetch(&self, address: u64, buffer: &mut [u8]) -> Result<usize, Cause> {
        loop {
            match self.memory.read_at(buffer, address) {
                Ok(0) => {
                    self.has_exited.store(true, Relaxed);
                    return Err(Cause::ProcessGone);
                }
                Ok(count) => return Ok(count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(_) => return Err(Cause::Unmapped),
            }
        }
    }

    fn readable_mapping(&self, address: u64) -> Option<usize> {
        let index = self.mappings.partition_point(|mapping| mapping.range.end <= address);
        self.mappings
            .get(index)
            .filter(|it| it.range.start <= address && it.is_readable())
            .map(|_| index)
    }
}

impl Target for Process {
    fn facts(&self) -> &Facts {
        &self.facts
    }

    fn run_at(&self, address: u64) -> Result<&[u8], Fault> {
        let index =
            self.readable_mapping(address).ok_or(Fault { address, cause: Cause::Unmapped })?;
        self.caches[index]
            .run_at(address, |at, buffer| self.fetch(at, buffer))
            .map_err(|cause| Fault { address, cause })
    }

    fn past_zeros(&self, range: Range<u64>) -> u64 {
        let mapping = self.readable_mapping(range.start).map(|index| &self.mappings[index]);
        match mapping.filter(|mapping| mapping.is_anonymous && !range.is_empty()) {
            Some(it) => self.pages.first_touched(range.start..range.end.min(it.range.end)),
            None => range.start,
        }
    }

    fn has_exited(&self) -> bool {
        self.has_exited.load(Relaxed)
    }

    fn is_readable(&self, mut address: u64, len: u64) -> bool {
        let Some(end) = address.checked_add(len) else { return false };
        while address < end {
            let Some(index) = self.readable_mapping(address) else { return false };
            address = self.mappings[index].range.end.min(end);
            // A mapping can reach past the end of its file.
            if self.mappings[index].file.is_some() && self.run_at(address - 1).is_err() {
                return false;
            }
        }
        true
    }
}
