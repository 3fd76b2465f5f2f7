//! Memory of our own, which all cores fill from a process.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex, PoisonError};
use std::{ptr, thread};

use memmap2::{Advice, MmapMut};

use crate::Cause;
use crate::address_space::Backing;
use crate::elf::PAGE;
use crate::maps::Mapping;

/// How much a core copies at once. It is small enough for all cores to finish together.
const PIECE: usize = 4 << 20;

/// Addresses to copy, and the mapping that they are in.
pub(super) type Part<'a> = (&'a Mapping, Range<u64>);

/// A process to copy from.
pub(super) struct Source<'a> {
    /// Any of its threads that is alive.
    pub(super) thread: u32,
    /// Its `mem` under `/proc`.
    pub(super) memory: &'a File,
}

pub(super) struct Buffer(MmapMut);

impl Buffer {
    /// Room for `size` bytes. The system gives pages only as they are touched.
    pub(super) fn new(size: u64) -> io::Result<Buffer> {
        let size = usize::try_from(size).map_err(|_| io::ErrorKind::OutOfMemory)?;
        let memory = MmapMut::map_anon(size.max(1))?;
        // Large pages only make it faster, so a system without them is no failure.
        _ = memory.advise(Advice::HugePage);
        Ok(Buffer(memory))
    }

    pub(super) fn capacity(&self) -> u64 {
        self.0.len() as u64
    }

    /// Touches the first `size` bytes. That takes longer than copying into them afterwards.
    pub(super) fn touch(&mut self, size: u64) {
        on_all_cores(self.0[..size as usize].chunks_mut(PIECE), |piece| {
            piece.iter_mut().step_by(PAGE as usize).for_each(|byte| *byte = 0)
        });
    }

    /// Copies `parts`, for which it must have room. Gives their bytes, after the ranges among them
    /// that could not be read.
    pub(super) fn fill(
        mut self,
        source: &Source,
        parts: &[Part],
    ) -> io::Result<Vec<(Range<u64>, Backing)>> {
        let (mut free, mut pieces) = (&mut self.0[..], Vec::new());
        for (mapping, range) in parts {
            let (bytes, rest) = free.split_at_mut((range.end - range.start) as usize);
            let addresses = range.clone().step_by(PIECE);
            pieces.extend(addresses.zip(bytes.chunks_mut(PIECE)).map(|it| (*mapping, it)));
            free = rest;
        }
        let results = on_all_cores(pieces.into_iter(), |(mapping, (address, bytes))| {
            source.copy(mapping, address, bytes)
        });
        let holes = results.into_iter().collect::<io::Result<Vec<_>>>()?.into_iter().flatten();
        let mut extents: Vec<_> =
            holes.map(|hole| (hole, Backing::Missing(Cause::Unmapped))).collect();
        let (memory, mut offset) = (Arc::new(self.0), 0);
        for (_, range) in parts {
            extents.push((range.clone(), Backing::Memory(memory.clone(), offset)));
            offset += range.end - range.start;
        }
        Ok(extents)
    }
}

impl Source<'_> {
    /// Fills `bytes` from `start`, and gives the ranges that cannot be read.
    fn copy(&self, mapping: &Mapping, start: u64, bytes: &mut [u8]) -> io::Result<Vec<Range<u64>>> {
        let (mut at, end, mut holes) = (start, start + bytes.len() as u64, Vec::new());
        while at < end {
            let rest = &mut bytes[(at - start) as usize..];
            // The faster call would wait for a stopped thread of the process to supply a page.
            let read = match mapping.is_user_faulted {
                true => self.memory.read_at(rest, at),
                false => self.read(at, rest),
            };
            match read.map_err(|error| (error.raw_os_error(), error)) {
                Ok(0) | Err((Some(libc::ESRCH), _)) => {
                    return Err(io::Error::other("the process exited while it was being read"));
                }
                Ok(count) => at += count as u64,
                Err((Some(libc::EINTR), _)) => {}
                Err((Some(libc::EFAULT | libc::EIO), _)) => {
                    // Past the end of a file, all the rest is unreadable too.
                    let next = if mapping.file.is_some() { end } else { at / PAGE * PAGE + PAGE };
                    holes.push(at..next);
                    at = next;
                }
                Err((_, error)) => return Err(error),
            }
        }
        Ok(holes)
    }

    /// Copies each byte once, where a read of `mem` copies it twice.
    fn read(&self, address: u64, bytes: &mut [u8]) -> io::Result<usize> {
        let iov_len = bytes.len();
        let local = libc::iovec { iov_base: bytes.as_mut_ptr().cast(), iov_len };
        let remote =
            libc::iovec { iov_base: ptr::without_provenance_mut(address as usize), iov_len };
        // SAFETY: the call writes only to `local`, which is `bytes`. `remote` is in the other process.
        let count = unsafe { libc::process_vm_readv(self.thread as _, &local, 1, &remote, 1, 0) };
        usize::try_from(count).map_err(|_| io::Error::last_os_error())
    }
}

/// The results come in any order.
fn on_all_cores<T, R: Send>(
    items: impl Iterator<Item = T> + Send,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let (items, results) = (Mutex::new(items), Mutex::new(Vec::new()));
    let next = || items.lock().unwrap_or_else(PoisonError::into_inner).next();
    let run = || {
        let done: Vec<_> = std::iter::from_fn(next).map(&work).collect();
        results.lock().unwrap_or_else(PoisonError::into_inner).extend(done);
    };
    thread::scope(|scope| {
        // If a thread cannot be started, the others do its share.
        for _ in 1..thread::available_parallelism().map_or(1, usize::from) {
            _ = thread::Builder::new().spawn_scoped(scope, run);
        }
        run();
    });
    results.into_inner().unwrap_or_else(PoisonError::into_inner)
}
