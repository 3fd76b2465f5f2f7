//! The tables of a PE module, read from the target: a full dump needs no file for them.

use std::ops::Range;

use rookscope_memory::{Machine, Target};

pub(super) const EXPORTS: u32 = 0;
const FUNCTIONS: u32 = 3;
const THREAD_STORAGE: u32 = 9;

/// Addresses are relative to `base`.
#[derive(Clone, Copy)]
pub(super) struct PeImage<'a> {
    pub(super) target: &'a dyn Target,
    pub(super) base: u64,
}

/// An entry of the table of functions.
pub(super) struct Function {
    pub(super) range: Range<u32>,
    /// Where its unwind record is. On ARM64 it may be the record itself.
    pub(super) unwind_info: u32,
}

impl PeImage<'_> {
    pub(super) fn address(self, rva: u32) -> u64 {
        self.base.wrapping_add(rva.into())
    }

    pub(super) fn rva(self, address: u64) -> Option<u32> {
        address.checked_sub(self.base)?.try_into().ok()
    }

    fn is_arm(self) -> bool {
        self.target.arch().machine == Machine::Aarch64
    }

    /// The field of `size` bytes, at most four, that lies `offset` bytes after `rva`.
    pub(super) fn field(self, rva: u32, offset: u32, size: usize) -> Option<u32> {
        self.target
            .read_uint(self.address(rva.checked_add(offset)?), size)
            .ok()
            .map(|value| value as u32)
    }

    pub(super) fn text(self, rva: u32) -> Option<String> {
        Some(
            String::from_utf8_lossy(&self.target.read_c_string(self.address(rva), 4096).ok()?)
                .into_owned(),
        )
    }

    /// Where one of the standard tables starts, and its size.
    pub(super) fn directory(self, number: u32) -> Option<(u32, u32)> {
        const WIDE: u32 = 0x20b;
        let headers = self.field(0, 0x3c, 4)?;
        let entry = if self.field(headers, 24, 2)? == WIDE { 136 } else { 120 } + 8 * number;
        Some((self.field(headers, entry, 4)?, self.field(headers, entry + 4, 4)?))
    }

    pub(super) fn function(self, entry: u32) -> Option<Function> {
        if self.is_arm() {
            let (start, unwind_info) = (self.field(entry, 0, 4)?, self.field(entry, 4, 4)?);
            let instructions = match unwind_info & 3 {
                0 => self.field(unwind_info, 0, 4)? & 0x3ffff,
                _ => unwind_info >> 2 & 0x7ff,
            };
            return Some(Function {
                range: start..start.checked_add(4 * instructions)?,
                unwind_info,
            });
        }
        Some(Function {
            range: self.field(entry, 0, 4)?..self.field(entry, 4, 4)?,
            unwind_info: self.field(entry, 8, 4)?,
        })
    }

    /// None if the table cannot be read. A function that calls nothing and keeps to its registers has no entry.
    pub(super) fn function_at(self, rva: u32) -> Option<Option<Function>> {
        let (table, size) = self.directory(FUNCTIONS)?;
        let entry_size = if self.is_arm() { 8 } else { 12 };
        let mut candidates = 0..size / entry_size;
        while !candidates.is_empty() {
            let middle = candidates.start.midpoint(candidates.end);
            match self.function(table.checked_add(entry_size * middle)?)? {
                function if rva < function.range.start => candidates.end = middle,
                function if rva >= function.range.end => candidates.start = middle + 1,
                function => return Some(Some(function)),
            }
        }
        Some(None)
    }

    /// The module's thread-local data, for the thread whose environment block is at `block`.
    pub(super) fn thread_storage(self, block: u64) -> Option<u64> {
        let word = u64::from(self.target.arch().pointer_size);
        let slot = |table: u64, index: u64| {
            self.target.read_pointer(table.checked_add(index * word)?).ok()
        };
        let (directory, _) = self.directory(THREAD_STORAGE).filter(|directory| directory.1 != 0)?;
        let index = self.target.read_uint(slot(self.address(directory), 2)?, 4).ok()?;
        slot(slot(block, 11)?, index).filter(|&storage| storage != 0)
    }
}
