use super::error::{Error, ErrorKind};
use super::format::{self, MAGIC, MAX_DEPTH, VERSION};
use super::invalid::{Checked, Invalid};
use super::reflect::Description;
use crate::memory::allocation::RELATIVE;
use crate::memory::header::{AllocationHeader, HEADER_SIZE, MIN_ALIGN};
use crate::{Map, Reflect};
use std::alloc::Layout;
use std::{mem, slice};

/// Builds an image. Space is zeroed when it is added, so padding stays zero.
#[derive(Debug)]
pub struct Writer {
    out: Vec<u8>,
    /// The offset of each shared block, by its address in memory.
    shared: Map<usize, usize>,
    depth: usize,
}

/// The header of a block in an image.
#[inline]
pub(super) fn block_header(size: u64, align: usize) -> [u8; HEADER_SIZE] {
    // SAFETY: a header is integers without padding.
    unsafe { mem::transmute(AllocationHeader::in_image(size, align)) }
}

#[cold]
fn too_deep() -> Invalid {
    let message = format!("containers are nested more than {MAX_DEPTH} deep, which is the limit");
    Invalid::new(ErrorKind::Limit, message)
}

impl Writer {
    pub(super) fn image_of<T: Reflect>(root: &T) -> Result<Vec<u8>, Error> {
        let types = Description::of::<T>().types;
        types.check_alignment()?;
        let at = format::root_offset(align_of::<T>());
        let mut writer = Writer { out: vec![0; at + size_of::<T>()], shared: Map::new(), depth: 0 };
        root.store(&mut writer, at)?;
        let table = writer.out.len() as u64;
        types.encode(&mut writer.out);
        writer.out.extend(table.to_ne_bytes());
        let size = writer.out.len() as u64;
        writer.bytes(0, &[&MAGIC[..], &VERSION.to_ne_bytes(), &size.to_ne_bytes()].concat());
        Ok(writer.out)
    }

    #[inline]
    pub(crate) fn bytes(&mut self, at: usize, bytes: &[u8]) {
        self.out[at..at + bytes.len()].copy_from_slice(bytes);
    }

    pub(crate) fn elements<T: Reflect>(&mut self, at: usize, values: &[T]) -> Checked {
        if T::PLAIN {
            // SAFETY: a plain type has no padding.
            self.bytes(at, unsafe {
                slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values))
            });
            return Ok(());
        }
        // Zero-sized values are all alike, so one of them stands for the rest in a check.
        let distinct = if size_of::<T>() == 0 { 1 } else { values.len() };
        for (index, value) in values.iter().enumerate().take(distinct) {
            let stored = value.store(self, at + index * size_of::<T>());
            stored.map_err(|invalid| invalid.in_element(index))?;
        }
        Ok(())
    }

    /// Gives the allocation at `owner` a block that holds `values`, unless they have no bytes.
    pub(crate) fn slice<T: Reflect>(&mut self, owner: usize, values: &[T]) -> Checked {
        if size_of_val(values) == 0 {
            return self.elements(owner, values);
        }
        self.block(owner, size_of_val(values), align_of::<T>(), |writer, at| {
            writer.elements(at, values)
        })
    }

    /// Appends a block for the allocation at `owner`, and calls `fill` with its offset.
    pub(crate) fn block(
        &mut self,
        owner: usize,
        size: usize,
        align: usize,
        fill: impl FnOnce(&mut Self, usize) -> Checked,
    ) -> Checked {
        if self.depth == MAX_DEPTH {
            return Err(too_deep());
        }
        let at = self.append_block(size, align);
        self.link(owner, at);
        self.depth += 1;
        let filled = fill(self, at);
        self.depth -= 1;
        filled
    }

    /// Like `block`, but only once for each `address`.
    pub(crate) fn shared_block(
        &mut self,
        owner: usize,
        address: usize,
        layout: Layout,
        fill: impl FnOnce(&mut Self, usize) -> Checked,
    ) -> Checked {
        if let Some(&at) = self.shared.get(&address) {
            self.link(owner, at);
            return Ok(());
        }
        self.block(owner, layout.size(), layout.align(), |writer, at| {
            writer.shared.insert(address, at);
            fill(writer, at)
        })
    }

    fn append_block(&mut self, size: usize, align: usize) -> usize {
        let at = (self.out.len() + HEADER_SIZE).next_multiple_of(align.max(MIN_ALIGN));
        self.out.resize(at + size, 0);
        self.bytes(at - HEADER_SIZE, &block_header(size as u64, align));
        at
    }

    fn link(&mut self, owner: usize, payload: usize) {
        self.bytes(owner, &((payload as u64).wrapping_sub(owner as u64) | RELATIVE).to_ne_bytes());
    }
}
