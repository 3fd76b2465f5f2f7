//! [`Window`]: faster reads for a caller whose next address is usually close to its last.

use std::cell::Cell;

use crate::Target;

/// A target, and the two runs of its memory that were read last, such as an array and its pointees.
#[derive(Clone)]
pub struct Window<'a> {
    target: &'a dyn Target,
    latest: Cell<(u64, &'a [u8])>,
    before: Cell<(u64, &'a [u8])>,
}

impl<'a> Window<'a> {
    /// A window that has read nothing yet.
    #[inline]
    pub fn new(target: &'a dyn Target) -> Self {
        Window { target, latest: Cell::default(), before: Cell::default() }
    }

    /// As [`Target::bytes_at`], except that a file which shrinks between two reads may give zeros.
    #[inline(always)]
    pub fn bytes_at(&self, address: u64) -> Option<&'a [u8]> {
        let (start, bytes) = self.latest.get();
        match usize::try_from(address.wrapping_sub(start)) {
            Ok(offset) if offset < bytes.len() => Some(&bytes[offset..]),
            _ => self.move_to(address),
        }
    }

    #[inline(never)]
    fn move_to(&self, address: u64) -> Option<&'a [u8]> {
        let (start, bytes) = self.before.replace(self.latest.get());
        match usize::try_from(address.wrapping_sub(start)) {
            Ok(offset) if offset < bytes.len() => {
                self.latest.set((start, bytes));
                Some(&bytes[offset..])
            }
            _ => self.target.bytes_at(address).inspect(|&run| self.latest.set((address, run))),
        }
    }

    /// Whether `len` bytes from `address` lie in one run.
    #[inline(always)]
    pub fn has(&self, address: u64, len: u64) -> bool {
        self.bytes_at(address).is_some_and(|run| run.len() as u64 >= len)
    }

    /// As [`Target::read_pointer`], given the target's `arch`.
    #[inline(always)]
    pub fn pointer_at(&self, address: u64, arch: crate::Arch) -> Option<u64> {
        match self.bytes_at(address)?.get(..arch.word()) {
            Some(bytes) => Some(arch.uint(bytes)),
            None => self.target.read_pointer(address).ok(),
        }
    }
}
