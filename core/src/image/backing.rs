//! The memory of open images. A table finds it by address, because a `Shared` that is cloned out of an
//! image must keep that memory alive, and knows only the address of its value.

use super::error::Error;
use crate::memory::lock;
use crate::{Allocation, Allocator, Tag};
use std::alloc::Layout;
use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;

pub(super) enum Backing {
    Copied(Allocation),
    Mapped(memmap2::MmapMut),
}

/// A backing in `OPEN`.
struct Open {
    _backing: Backing,
    end: usize,
    /// How many `Image`s and cloned `Shared`s keep it alive.
    references: usize,
}

/// The images that this library has open, by their start.
static OPEN: Mutex<BTreeMap<usize, Open>> = Mutex::new(BTreeMap::new());

/// The end of each static image that this library has opened, by its start. They may overlap.
static STATIC: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

/// An image's own reference to its backing.
pub(super) struct BackingReference {
    pub(super) start: *mut u8,
    pub(super) len: usize,
    /// That of the library that opened the image, since another has another `OPEN`.
    release: fn(usize),
}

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

    /// Adds the backing to the open images. Relative allocations pick up the provenance exposed here.
    pub(super) fn register(mut self) -> BackingReference {
        let (start, len) = match &mut self {
            Backing::Copied(block) => (block.as_ptr(), block.size()),
            Backing::Mapped(mapping) => {
                let bytes: *mut [u8] = &raw mut **mapping;
                (bytes.cast(), bytes.len())
            }
        };
        // The end lies past the start even without bytes, so that `release` finds it.
        let open = Open { _backing: self, end: start.addr() + len.max(1), references: 1 };
        lock(&OPEN).insert(start.expose_provenance(), open);
        BackingReference { start, len, release }
    }
}

impl BackingReference {
    /// A reference to bytes that need no keeping alive, and must not be written to.
    pub(super) fn to_static(bytes: &'static [u8]) -> BackingReference {
        let (start, len) = (bytes.as_ptr().cast_mut(), bytes.len());
        // The entry is never removed, so it must not count under the user's tag.
        Tag::UNTAGGED.scope(|| {
            let mut images = lock(&STATIC);
            let end = images.entry(start.expose_provenance()).or_default();
            *end = (start.addr() + len).max(*end);
        });
        BackingReference { start, len, release: drop }
    }

    /// # Safety
    /// The bytes are initialised, and nothing writes to them while the result is in use.
    pub(super) unsafe fn bytes(&self) -> &[u8] {
        // SAFETY: the caller's promise, and this reference keeps them alive.
        unsafe { std::slice::from_raw_parts(self.start, self.len) }
    }
}

impl Drop for BackingReference {
    fn drop(&mut self) {
        (self.release)(self.start.addr());
    }
}

/// The start and the entry of the open image that contains `address`.
fn containing(images: &mut BTreeMap<usize, Open>, address: usize) -> Option<(usize, &mut Open)> {
    let (&start, open) = images.range_mut(..=address).next_back()?;
    (address < open.end).then_some((start, open))
}

/// Adds a reference to the image that contains `address`.
///
/// # Panics
/// If another library opened it, since this one could not keep it alive.
pub(crate) fn retain(address: usize) {
    if let Some((_, open)) = containing(&mut lock(&OPEN), address) {
        open.references = open.references.checked_add(1).expect("too many references to an image");
        return;
    }
    let is_static = lock(&STATIC).range(..=address).rev().any(|(_, &end)| address < end);
    assert!(is_static, "a `Shared` in an image can be cloned only by the library that opened it");
}

/// Removes a reference to the image that contains `address`, and frees the image after the last. One
/// that another library opened keeps the reference, and so is never freed.
pub(crate) fn release(address: usize) {
    let mut images = lock(&OPEN);
    let Some((start, open)) = containing(&mut images, address) else { return };
    open.references -= 1;
    if open.references == 0 {
        let closed = images.remove(&start);
        if images.is_empty() {
            // An emptied tree keeps a node, which a tag would count as a leak.
            *images = BTreeMap::new();
        }
        drop((images, closed));
    }
}
