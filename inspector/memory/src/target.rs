//! [`Target`], the trait through which every kind of target is read, and the errors of a read.

use std::fmt;
use std::ops::Range;

use crate::{Arch, Crash, Facts, Kind, Module, Region, Thread};

/// Why memory could not be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The program had nothing at this address.
    Unmapped,
    /// The program had, or may have had, memory here, but the dump leaves it out.
    NotDumped,
    /// The dump should hold this memory, but ends before it.
    Truncated,
    /// The dump leaves this memory to a mapped file, which was not found.
    FileMissing,
    /// The dump leaves this memory to a mapped file, which is no longer the same.
    FileChanged,
    /// The target is only a program or debug file, and this memory gets its contents when the
    /// program is loaded.
    NotLoaded,
    /// A file shrank while it was being read.
    FileShrank,
    /// The process exited while it was being read.
    ProcessGone,
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Cause::Unmapped => "not mapped",
            Cause::NotDumped => "not in the dump",
            Cause::Truncated => "the dump is truncated",
            Cause::FileMissing => "the mapped file is missing",
            Cause::FileChanged => "the mapped file has changed",
            Cause::NotLoaded => "this file alone does not have it",
            Cause::FileShrank => "a file shrank while it was being read",
            Cause::ProcessGone => "the process has exited",
        })
    }
}

/// A failed read. It displays as `unreadable at 0x…`, followed by the cause unless the address is
/// not mapped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    /// The first address that could not be read.
    pub address: u64,
    /// Why it could not be read.
    pub cause: Cause,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "unreadable at {:#x}", self.address)?;
        if self.cause == Cause::Unmapped { Ok(()) } else { write!(f, " ({})", self.cause) }
    }
}

impl std::error::Error for Fault {}

/// The state of a program at one moment.
pub trait Target: Send + Sync {
    /// Everything that the target records apart from its memory. The accessors below are shorthands
    /// for its fields.
    fn facts(&self) -> &Facts;

    /// The longest run of bytes from `address` that can be borrowed. Never empty.
    ///
    /// The next run may follow without a gap, so a short run does not mean that memory ends there:
    /// fall back to [`read`](Target::read) for a value that straddles the end.
    fn run_at(&self, address: u64) -> Result<&[u8], Fault>;

    /// As [`run_at`](Target::run_at), for a caller that does not need to know why a read failed.
    #[inline]
    fn bytes_at(&self, address: u64) -> Option<&[u8]> {
        self.run_at(address).ok()
    }

    /// Fills `buffer` from `address`. After a fault, the bytes before the fault's address are valid.
    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<(), Fault> {
        let mut done = 0;
        while done < buffer.len() {
            let at = address
                .checked_add(done as u64)
                .ok_or(Fault { address, cause: Cause::Unmapped })?;
            let run = self.run_at(at)?;
            let count = run.len().min(buffer.len() - done);
            buffer[done..done + count].copy_from_slice(&run[..count]);
            done += count;
        }
        Ok(())
    }

    /// Whether all `len` bytes from `address` can be read. The cost does not grow with `len`.
    fn is_readable(&self, address: u64, len: u64) -> bool {
        let Some(end) = address.checked_add(len) else { return false };
        let mut at = address;
        while at < end {
            let Some(run) = self.bytes_at(at) else { return false };
            at = at.saturating_add(run.len() as u64);
        }
        true
    }

    /// The first address in `range` that is not known to hold zeros. A search can start there,
    /// which matters because a process may have reserved terabytes that it never touched.
    fn past_zeros(&self, range: Range<u64>) -> u64 {
        range.start
    }

    /// Reads an unsigned integer of `size` bytes, at most eight, in the target's byte order.
    fn read_uint(&self, address: u64, size: usize) -> Result<u64, Fault> {
        let buffer = &mut [0; 8][..size.min(8)];
        self.read(address, buffer)?;
        Ok(self.arch().uint(buffer))
    }

    /// Reads a pointer of the target's width.
    fn read_pointer(&self, address: u64) -> Result<u64, Fault> {
        self.read_uint(address, self.arch().word())
    }

    /// Reads up to a zero byte, which is left out, or up to `limit` bytes.
    fn read_c_string(&self, address: u64, limit: usize) -> Result<Vec<u8>, Fault> {
        let mut text = Vec::new();
        while text.len() < limit {
            let run = self.run_at(address.saturating_add(text.len() as u64))?;
            let run = &run[..run.len().min(limit - text.len())];
            let end = run.iter().position(|&byte| byte == 0);
            text.extend_from_slice(&run[..end.unwrap_or(run.len())]);
            if end.is_some() {
                break;
            }
        }
        Ok(text)
    }

    /// Whether a live process exited while it was being read. Results computed from its memory are
    /// then incomplete.
    fn has_exited(&self) -> bool {
        false
    }

    /// What sort of target this is.
    fn kind(&self) -> Kind {
        self.facts().kind
    }

    /// The machine, pointer width, byte order and operating system.
    fn arch(&self) -> Arch {
        self.facts().arch
    }

    /// The mappings, in order of address, without overlaps.
    fn regions(&self) -> &[Region] {
        &self.facts().regions
    }

    /// The mapping that holds `address`.
    fn region_at(&self, address: u64) -> Option<&Region> {
        let regions = self.regions();
        regions
            .get(regions.partition_point(|region| region.range.end <= address))
            .filter(|r| r.range.start <= address)
    }

    /// The program, first, and its libraries.
    fn modules(&self) -> &[Module] {
        &self.facts().modules
    }

    /// The threads: the one that crashed, or else the main one, first.
    fn threads(&self) -> &[Thread] {
        &self.facts().threads
    }

    /// What ended the program, if anything did.
    fn crash(&self) -> Option<&Crash> {
        self.facts().crash.as_ref()
    }

    /// The command line, as far as the target records it.
    fn command_line(&self) -> Option<&str> {
        self.facts().command_line.as_deref()
    }

    /// The entry of the ELF auxiliary vector for an `AT_` constant.
    fn auxv(&self, key: u64) -> Option<u64> {
        self.facts().auxv(key)
    }

    /// What the user should know about this target, a sentence or two each.
    fn warnings(&self) -> &[String] {
        &self.facts().warnings
    }
}
