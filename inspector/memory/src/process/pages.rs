//! Which pages of a process were ever touched. Reading the others would grow its page tables.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

const MAX_ENTRIES_AT_ONCE: u64 = 1 << 16;

/// Between two runs of pages, up to this many bytes cost less to copy than to keep track of.
const MAX_GAP: u64 = 64 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pages {
    /// Those in memory or in swap.
    Touched,
    /// Those of them that are not a file's.
    Private,
}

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

    /// Ranges in order that cover all such pages of `range`, which starts and ends on a page.
    pub(super) fn runs(&self, range: Range<u64>, wanted: Pages) -> Vec<Range<u64>> {
        let (mut runs, mut entries) = (Vec::<Range<u64>>::new(), Vec::new());
        let mut add = |pages: Range<u64>| match runs.last_mut() {
            Some(last) if pages.start - last.end <= MAX_GAP => last.end = pages.end,
            _ => runs.push(pages),
        };
        let mut at = range.start;
        while at < range.end {
            let count = MAX_ENTRIES_AT_ONCE.min((range.end - at).div_ceil(self.page));
            entries.resize(count as usize, [0; 8]);
            let bytes = entries.as_flattened_mut();
            let read = self.table.as_ref().map(|it| it.read_exact_at(bytes, at / self.page * 8));
            if !matches!(read, Some(Ok(()))) {
                add(at..range.end);
                break;
            }
            for (index, entry) in entries.iter().enumerate() {
                let entry = u64::from_ne_bytes(*entry);
                // A reservation has millions of equal, empty entries, which one comparison skips.
                if index == 0 && entry >> 62 == 0 && entries[1..] == entries[..entries.len() - 1] {
                    break;
                }
                if entry >> 62 != 0 && (wanted == Pages::Touched || entry >> 61 & 1 == 0) {
                    let start = at + index as u64 * self.page;
                    add(start..start + self.page);
                }
            }
            at += count * self.page;
        }
        runs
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
