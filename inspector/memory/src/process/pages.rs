//! Which pages of a process were ever touched. Reading the others would grow its page tables.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

const MAX_ENTRIES_AT_ONCE: u64 = 1 << 16;

pub(super) struct PageMap {
    table: Option<File>,
    page: u64,
}

impl PageMap {
    pub(super) fn open(process: &Path) -> PageMap {
        // SAFETY: `sysconf` has no preconditions.
        let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
        PageMap { table: File::open(process.join("pagemap")).ok(), page }
    }

    /// The first address of `range` that may be in memory or in swap, or else its end.
    pub(super) fn first_touched(&self, range: Range<u64>) -> u64 {
        let Some(table) = &self.table else { return range.start };
        let (mut number, end) = (range.start / self.page, range.end.div_ceil(self.page));
        let (mut entries, mut count) = (Vec::new(), 1);
        while number < end {
            entries.resize(count.min(end - number) as usize, [0; 8]);
            if table.read_exact_at(entries.as_flattened_mut(), number * 8).is_err() {
                break;
            }
            let touched = entries.iter().position(|entry| u64::from_ne_bytes(*entry) >> 62 != 0);
            number += touched.unwrap_or(entries.len()) as u64;
            if touched.is_some() {
                break;
            }
            count = MAX_ENTRIES_AT_ONCE.min(count * 4);
        }
        number.saturating_mul(self.page).clamp(range.start, range.end)
    }
}
