//! The memory of open images. It is held by address, because a `Shared` that is cloned out of an
//! image has nothing else by which to find it and keep it alive.

use super::error::Error;
use crate::memory::lock;
use crate::{Allocation, Allocator};
use std::alloc::Layout;
use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

pub(super) enum Backing {
    Copied(Allocation),
    Mapped(memmap2::MmapMut),
}

/// Each backing by its start, with the number of its holders.
static OPEN: Mutex<BTreeMap<usize, (Backing, usize)>> = Mutex::new(BTreeMap::new());

/// An image's own hold on its backing.
pub(super) struct Hold(usize);

impl Backing {
    pub(super) fn filled(
        len: usize,
        align: usize,
        fill: impl FnOnce(&mut [u8]) -> io::Result<()>,
    ) -> Result<Backing, Error> {
        let layout = Layout::from_size_align(len, align).ok();
        let block = layout.and_then(|layout| Allocation::try_new_in(layout, &Allocator::HEAP).ok());
        let block = block.ok_or(io::Error::from(io::ErrorKind::OutOfMemory))?;
        // SAFETY: the block has `len` bytes, which are initialised before they are lent.
        fill(unsafe {
            block.as_ptr().write_bytes(0, len);
            std::slice::from_raw_parts_mut(block.as_ptr(), len)
        })?;
        Ok(Backing::Copied(block))
    }

    pub(super) fn copy_of(mut bytes: &[u8], align: usize) -> Result<Backing, Error> {
        Backing::filled(bytes.len(), align, |copy| io::Read::read_exact(&mut bytes, copy))
    }

    /// The bytes' start and length. Relative allocations pick up the provenance exposed here.
    pub(super) fn expose(&mut self) -> (*mut u8, usize) {
        let (start, len) = match self {
            Backing::Copied(block) => (block.as_ptr(), block.size()),
            Backing::Mapped(mapping) => {
                let bytes: *mut [u8] = &raw mut **mapping;
                (bytes.cast(), bytes.len())
            }
        };
        start.expose_provenance();
        (start, len)
    }

    pub(super) fn register(mut self) -> Hold {
        let start = self.expose().0.addr();
        lock(&OPEN).insert(start, (self, 1));
        Hold(start)
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        release(self.0);
    }
}

/// Adds a holder to the open image that contains `address`.
pub(crate) fn retain(address: usize) {
    let mut open = lock(&OPEN);
    let (_, (_, holders)) = open.range_mut(..=address).next_back().expect("the image is open");
    *holders = holders.checked_add(1).expect("too many holders of an image");
}

/// Removes a holder from the open image that contains `address`, and frees it after the last.
pub(crate) fn release(address: usize) {
    let mut open = lock(&OPEN);
    let (&start, (_, holders)) = open.range_mut(..=address).next_back().expect("the image is open");
    *holders -= 1;
    if *holders == 0 {
        let backing = open.remove(&start);
        if open.is_empty() {
            // An emptied tree keeps a node, which a tag would count as a leak.
            *open = BTreeMap::new();
        }
        drop((open, backing));
    }
}
