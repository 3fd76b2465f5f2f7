//! Reading an allocator's structures in words of the target's size.

use rookscope_memory::Target;

/// A target, read in pointer-sized words.
#[derive(Clone, Copy)]
pub(crate) struct Words<'a> {
    pub(crate) target: &'a dyn Target,
    /// The size of a word in bytes.
    pub(crate) word: u64,
}

impl<'a> Words<'a> {
    pub(crate) fn new(target: &'a dyn Target) -> Self {
        Self { target, word: target.arch().pointer_size.into() }
    }

    /// Reads word number `index` from `address`, or gives `None` if it is not in the target.
    #[inline]
    pub(crate) fn at(self, address: u64, index: u64) -> Option<u64> {
        let address = address.checked_add(index.checked_mul(self.word)?)?;
        match self.target.bytes_at(address)?.get(..self.word as usize) {
            Some(bytes) => Some(self.target.arch().uint(bytes)),
            None => self.target.read_pointer(address).ok(),
        }
    }
}
