//! The parts of one mapping of a stopped process that have been read so far.
//!
//! Each part is written once and never moves, so readers can borrow it without a lock.

use std::ops::Range;
use std::sync::OnceLock;

use crate::Cause;
use crate::elf::PAGE;

const PAGES_PER_CHUNK: u64 = 32;
const CHUNK: u64 = PAGES_PER_CHUNK * PAGE;
/// Two levels keep the table small for a mapping of terabytes.
const GROUP: u64 = 1024 * CHUNK;

type Table<T> = Box<[OnceLock<T>]>;

pub(super) struct MappingCache {
    range: Range<u64>,
    groups: OnceLock<Table<Table<Chunk>>>,
}

struct Chunk {
    bytes: Box<[u8]>,
    /// A bit for each page that could not be read.
    holes: u32,
    cause: Cause,
}

impl MappingCache {
    pub(super) fn new(range: Range<u64>) -> MappingCache {
        MappingCache { range, groups: OnceLock::new() }
    }

    /// `fetch` reads from the process, and returns how many bytes it got.
    pub(super) fn run_at(
        &self,
        address: u64,
        fetch: impl Fn(u64, &mut [u8]) -> Result<usize, Cause>,
    ) -> Result<&[u8], Cause> {
        let (offset, len) = (address - self.range.start, self.range.end - self.range.start);
        let groups = self.groups.get_or_init(|| table(len.div_ceil(GROUP)));
        let group =
            groups[(offset / GROUP) as usize].get_or_init(|| table(len.min(GROUP).div_ceil(CHUNK)));
        let chunk = group[(offset % GROUP / CHUNK) as usize].get_or_init(|| {
            let start = address - offset % CHUNK;
            Chunk::read(start, CHUNK.min(self.range.end - start) as usize, fetch)
        });
        let page = offset % CHUNK / PAGE;
        match u64::from((chunk.holes >> page).trailing_zeros()) {
            0 => Err(chunk.cause),
            readable => Ok(&chunk.bytes[(offset % CHUNK) as usize
                ..chunk.bytes.len().min(((page + readable) * PAGE) as usize)]),
        }
    }
}

impl Chunk {
    fn read(
        address: u64,
        len: usize,
        fetch: impl Fn(u64, &mut [u8]) -> Result<usize, Cause>,
    ) -> Chunk {
        let mut chunk = Chunk { bytes: vec![0; len].into(), holes: 0, cause: Cause::Unmapped };
        let mut done = 0;
        while done < len {
            match fetch(address + done as u64, &mut chunk.bytes[done..]) {
                Ok(count) => done += count,
                Err(cause) => {
                    let page = done / PAGE as usize;
                    (chunk.holes, chunk.cause) = (chunk.holes | 1 << page, cause);
                    done = (page + 1) * PAGE as usize;
                }
            }
        }
        chunk
    }
}

fn table<T>(len: u64) -> Table<T> {
    (0..len).map(|_| OnceLock::new()).collect()
}
