//! Checks that the bytes of an image are valid values, so that they can be read in place.
//!
//! Blocks lie in the order in which a traversal from the root meets them, so each must start after the
//! one before. That one rule refuses overlaps and cycles, and makes validation linear. Only a
//! `Shared` may point back, to a block that is finished.

use super::format::MAX_DEPTH;
use super::invalid::{Checked, Invalid};
use super::writer::block_header;
use crate::memory::allocation::{FLAGS, RELATIVE};
use crate::memory::header::{HEADER_SIZE, MIN_ALIGN};
use crate::{Allocation, AllocationHeader, Reflect};
use std::any::TypeId;
use std::ops::Range;

/// Checks the values of one image.
#[derive(Debug)]
pub struct Validator {
    image: *const u8,
    /// The offsets that no block has claimed yet.
    unclaimed: Range<usize>,
    depth: usize,
    /// Shared blocks in order of offset, each with its type once it is finished.
    shared: Vec<(u64, Option<TypeId>)>,
}

impl Validator {
    /// # Safety
    /// The image has initialised bytes up to the end of `blocks`, and is aligned for all its types.
    pub(super) unsafe fn new(image: *const u8, blocks: Range<usize>) -> Validator {
        Validator { image, unclaimed: blocks, depth: 0, shared: Vec::new() }
    }

    /// A problem with the value at `place`.
    #[inline]
    pub fn invalid<T>(&self, place: *const T, message: &'static str) -> Invalid {
        self.invalid_at(place.addr(), message)
    }

    #[cold]
    fn invalid_at(&self, address: usize, message: &'static str) -> Invalid {
        Invalid::corrupt(address.wrapping_sub(self.image.addr()) as u64, message)
    }

    /// The offset that a relative allocation points to.
    ///
    /// # Safety
    /// Here and below, `owner` is aligned and lies in the image.
    #[inline]
    unsafe fn target(&self, owner: *const Allocation) -> Result<u64, Invalid> {
        // SAFETY: the caller's promise.
        let bits = unsafe { (*owner).bits };
        if bits & FLAGS != RELATIVE {
            return Err(self.invalid(owner, "an allocation is absolute, empty or misaligned"));
        }
        Ok(((owner.addr() - self.image.addr()) as u64).wrapping_add(bits & !FLAGS))
    }

    /// The offset of a payload that, with its header, starts in the unclaimed part.
    ///
    /// # Safety
    /// As for `target`.
    #[inline]
    unsafe fn unclaimed_target(&self, owner: *const Allocation) -> Result<usize, Invalid> {
        // SAFETY: the caller's promise.
        match unsafe { self.target(owner) }? {
            at if at > self.unclaimed.end as u64 => {
                Err(self.invalid(owner, "a block lies outside the image"))
            }
            at if at < (self.unclaimed.start + HEADER_SIZE) as u64 => {
                Err(self.invalid(owner, "a block overlaps an earlier one, or forms a cycle"))
            }
            at => Ok(at as usize),
        }
    }

    /// The size in the header of the block, or zero if there is none. It is not checked yet.
    ///
    /// # Safety
    /// As for `target`.
    pub(crate) unsafe fn stated_size(&self, owner: *const Allocation) -> Result<usize, Invalid> {
        // SAFETY: the caller's promise, and an aligned header fits before an unclaimed target.
        unsafe {
            if (*owner).is_empty() {
                return Ok(0);
            }
            let payload = self.image.add(self.unclaimed_target(owner)?);
            Ok((*AllocationHeader::before(payload.cast_mut())).size())
        }
    }

    /// # Safety
    /// As for `target`.
    #[inline]
    pub(crate) unsafe fn no_block(&self, owner: *const Allocation) -> Checked {
        // SAFETY: the caller's promise.
        let empty = unsafe { (*owner).is_empty() };
        if empty { Ok(()) } else { Err(self.invalid(owner, "an empty container has a block")) }
    }

    /// Claims the next block, which must have this size, and passes its payload to `check`.
    ///
    /// # Safety
    /// As for `target`.
    #[inline]
    pub(crate) unsafe fn sized_block(
        &mut self,
        owner: *const Allocation,
        size: u64,
        align: usize,
        check: impl FnOnce(&mut Self, *const u8) -> Checked,
    ) -> Checked {
        // SAFETY: the caller's promise.
        let at = unsafe { self.unclaimed_target(owner) }?;
        let payload = self.image.wrapping_add(at);
        if !payload.addr().is_multiple_of(align.max(MIN_ALIGN)) {
            return Err(self.invalid(owner, "a block is misaligned"));
        }
        if size > (self.unclaimed.end - at) as u64 {
            return Err(self.invalid(owner, "a block runs past the end of the image"));
        }
        // SAFETY: a header fits before an unclaimed target.
        if unsafe { *payload.sub(HEADER_SIZE).cast::<[u8; HEADER_SIZE]>() }
            != block_header(size, align)
        {
            return Err(self.invalid(owner, "a block's header does not match its container"));
        }
        if self.depth == MAX_DEPTH {
            return Err(self.invalid(owner, "containers are nested too deeply"));
        }
        self.unclaimed.start = at + size as usize;
        self.depth += 1;
        let checked = check(self, payload);
        self.depth -= 1;
        checked
    }

    /// `sized_block` for `count` values of `T`.
    ///
    /// # Safety
    /// As for `target`.
    #[inline]
    pub(crate) unsafe fn block<T>(
        &mut self,
        owner: *const Allocation,
        count: usize,
        check: impl FnOnce(&mut Self, *const T) -> Checked,
    ) -> Checked {
        let size = (count as u64).saturating_mul(size_of::<T>() as u64);
        // SAFETY: the caller's promise.
        unsafe {
            self.sized_block(owner, size, align_of::<T>(), |this, payload| {
                check(this, payload.cast())
            })
        }
    }

    /// Checks what `Writer::slice` wrote.
    ///
    /// # Safety
    /// As for `target`.
    #[inline]
    pub(crate) unsafe fn slice<T: Reflect>(
        &mut self,
        owner: *const Allocation,
        count: usize,
    ) -> Checked {
        // SAFETY: the caller's promise; `block` vouches for the elements, if they have any bytes.
        unsafe {
            if count == 0 || size_of::<T>() == 0 {
                self.no_block(owner)?;
                return self.elements::<T>(std::ptr::dangling(), count, 0);
            }
            self.block::<T>(owner, count, |this, first| this.elements(first, count, 0))
        }
    }

    /// Checks `count` adjacent values, the first of which has the index `first_index`.
    ///
    /// # Safety
    /// They are aligned, and lie in the image.
    #[inline]
    pub(crate) unsafe fn elements<T: Reflect>(
        &mut self,
        first: *const T,
        count: usize,
        first_index: usize,
    ) -> Checked {
        let distinct = if T::PLAIN {
            0
        } else if size_of::<T>() == 0 {
            count.min(1)
        } else {
            count
        };
        for index in 0..distinct {
            // SAFETY: the caller's promise.
            unsafe { T::validate(first.add(index), self) }
                .map_err(|invalid| invalid.in_element(first_index + index))?;
        }
        Ok(())
    }

    /// Accepts a finished shared block of type `ty`, or calls `first_visit` to claim a new one.
    ///
    /// # Safety
    /// As for `target`.
    pub(crate) unsafe fn shared(
        &mut self,
        owner: *const Allocation,
        ty: TypeId,
        first_visit: impl FnOnce(&mut Self) -> Checked,
    ) -> Checked {
        // SAFETY: the caller's promise.
        let at = unsafe { self.target(owner) }?;
        match self.shared.binary_search_by_key(&at, |&(at, _)| at).map(|index| self.shared[index].1)
        {
            Ok(Some(found)) if found == ty => Ok(()),
            Ok(Some(_)) => Err(self.invalid(owner, "a block is shared as two types")),
            Ok(None) => Err(self.invalid(owner, "shared blocks form a cycle")),
            Err(_) => {
                let index = self.shared.len();
                self.shared.push((at, None));
                first_visit(self)?;
                self.shared[index].1 = Some(ty);
                Ok(())
            }
        }
    }
}
