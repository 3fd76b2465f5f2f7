//! Reads stored values as bytes, by the offsets of a plan. The image is not trusted: every read is
//! bounds-checked, and each byte belongs to one block at most, which keeps the work linear.

use super::plan::{Part, Parts, Plan, Step, tag_bits};
use crate::image::error::ErrorKind;
use crate::image::format::{MAX_DEPTH, Outline};
use crate::image::invalid::{Checked, Invalid};
use crate::image::types::{Kind, TypeTable};
use crate::image::writer::block_header;
use crate::memory::allocation::{FLAGS, RELATIVE};
use crate::memory::header::{AllocationHeader, HEADER_SIZE, MIN_ALIGN};
use crate::{Allocator, Array, Reflect, Shared};
use std::any::Any;
use std::collections::HashMap;
use std::mem::offset_of;

/// How many bytes may be built that no bytes of their own in the image account for, on top of eight
/// times the image's size. It stops a small file from asking for any amount of memory or time.
const EXTRA_BYTES: u64 = 64 << 20;

/// A stored value: its offset in the image, and its step in the plan.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    pub(crate) at: u64,
    step: usize,
}

/// The payload of a stored block.
#[derive(Clone, Copy)]
pub(crate) struct Block {
    pub(crate) at: u64,
    pub(crate) size: u64,
    pub(crate) align: u64,
}

/// Converts the values of one image.
pub struct Reader<'a> {
    /// The image up to its type table.
    bytes: &'a [u8],
    stored_types: &'a TypeTable,
    steps: &'a [Step],
    /// One bit for each eight bytes, set once they belong to the root or to a block.
    claimed: Vec<u64>,
    depth: usize,
    /// The `Shared`s made so far, each after those that it holds.
    shared: Vec<Box<dyn Any>>,
    /// For each finished shared block, by its offset, its positions in `shared`: one for each type
    /// that the program reads it as.
    shared_by_offset: HashMap<u64, Vec<usize>>,
    /// Whether a shared block is being read as a further type, so that its blocks are claimed already.
    rereading: bool,
    /// What is left of the allowance that `EXTRA_BYTES` describes.
    extra_bytes: u64,
}

type Read<T> = Result<T, Invalid>;

impl Drop for Reader<'_> {
    fn drop(&mut self) {
        // Newest first, so that a long chain of `Shared`s is not dropped by recursion.
        while self.shared.pop().is_some() {}
    }
}

impl<'a> Reader<'a> {
    /// A reader, and the image's root.
    pub(super) fn new(image: &'a [u8], outline: &'a Outline, plan: &'a Plan) -> (Self, Source) {
        let bytes = &image[..outline.blocks_end];
        let mut reader = Reader {
            bytes,
            stored_types: &outline.types,
            steps: &plan.0,
            claimed: vec![0; bytes.len().div_ceil(MIN_ALIGN * 64)],
            depth: 0,
            shared: Vec::new(),
            shared_by_offset: HashMap::new(),
            rereading: false,
            extra_bytes: EXTRA_BYTES + 8 * bytes.len() as u64,
        };
        let root = Source { at: outline.root as u64, step: 0 };
        reader.claim(0, root.at + reader.stored_size(root));
        (reader, root)
    }

    fn parts(&self, source: Source) -> &'a Parts {
        &self.steps[source.step].parts
    }

    #[inline]
    pub(crate) fn stored_size(&self, source: Source) -> u64 {
        self.steps[source.step].stored_size
    }

    #[inline]
    pub(crate) fn slice_at(&self, at: u64, len: u64) -> Read<&'a [u8]> {
        let range = usize::try_from(at).ok().zip(usize::try_from(len).ok());
        let bytes = range.and_then(|(at, len)| self.bytes.get(at..)?.get(..len));
        bytes.ok_or_else(|| Invalid::corrupt(at, "a value lies outside the image"))
    }

    #[inline]
    pub(crate) fn bytes_at<const N: usize>(&self, at: u64) -> Read<[u8; N]> {
        Ok(self.slice_at(at, N as u64)?.try_into().expect("the slice has this length"))
    }

    #[inline]
    fn unsigned_at(&self, at: u64, size: u64) -> Read<u128> {
        Ok(match size {
            1 => u8::from_ne_bytes(self.bytes_at(at)?).into(),
            2 => u16::from_ne_bytes(self.bytes_at(at)?).into(),
            4 => u32::from_ne_bytes(self.bytes_at(at)?).into(),
            8 => u64::from_ne_bytes(self.bytes_at(at)?).into(),
            _ => u128::from_ne_bytes(self.bytes_at(at)?),
        })
    }

    /// The bits of a scalar, sign-extended if it is a signed integer.
    #[inline]
    pub(crate) fn integer(&self, source: Source) -> Read<u128> {
        let size = self.stored_size(source);
        let (bits, unused) = (self.unsigned_at(source.at, size)?, 128 - 8 * size);
        Ok(match self.parts(source) {
            Parts::None { signed: true } => ((bits << unused) as i128 >> unused) as u128,
            _ => bits,
        })
    }

    fn stored_field(&self, source: Source, position: usize) -> Option<Source> {
        let Parts::Fields(fields) = self.parts(source) else { return None };
        fields[position].map(|part| part.of(source.at))
    }

    /// Reads the field at `position` among the program's stored fields. `label` names it in errors.
    #[inline]
    pub fn field<T: Reflect>(&mut self, source: Source, position: usize, label: &str) -> Read<T> {
        self.field_or(source, position, label, || unreachable!("the plan found the field"))
    }

    /// Like [`field`](Self::field), for one that the image may lack.
    #[inline]
    pub fn field_or<T: Reflect>(
        &mut self,
        source: Source,
        position: usize,
        label: &str,
        default: fn() -> T,
    ) -> Read<T> {
        match self.stored_field(source, position) {
            Some(field) => T::reflect_read(self, field).map_err(|invalid| invalid.in_field(label)),
            None => Ok(default()),
        }
    }

    /// The position of a stored enum's variant in the program's enum, and the source of its fields.
    pub fn variant(&self, source: Source) -> Read<(usize, Source)> {
        let Parts::Variants { tag_size, variants } = self.parts(source) else {
            unreachable!("the plan matches an enum only with an enum")
        };
        let tag = self.unsigned_at(source.at, *tag_size)? as u64;
        if let Ok(index) = variants.binary_search_by_key(&tag, |variant| variant.tag) {
            return Ok((variants[index].position, Source { step: variants[index].step, ..source }));
        }
        if let Kind::Enum { variants, .. } =
            &self.stored_types[self.steps[source.step].stored_type].kind
            && let Some(removed) = variants.iter().find(|old| tag_bits(old, *tag_size) == tag)
        {
            let message = format!("the image holds variant `{}`, which is gone", removed.name);
            return Err(Invalid::new(ErrorKind::WrongType, message));
        }
        Err(Invalid::corrupt(source.at, "an enum has no such variant"))
    }

    /// The first element of the array or container `source`, given that it lies at `at`.
    pub(crate) fn elements_at(&self, source: Source, at: u64) -> Source {
        let Parts::Elements(step) = *self.parts(source) else {
            unreachable!("the plan matches a container only with its own kind")
        };
        Source { at, step }
    }

    /// The stored size of an element of the array or container `source`.
    pub(crate) fn stride(&self, source: Source) -> u64 {
        match self.parts(source) {
            Parts::Entries { stride, .. } => *stride,
            _ => self.stored_size(self.elements_at(source, 0)),
        }
    }

    /// Element `index` of a run that starts with `first`.
    #[inline]
    pub(crate) fn nth(&self, first: Source, index: usize) -> Source {
        Source { at: first.at + index as u64 * self.stored_size(first), ..first }
    }

    /// The key and the value in the slot at `at` of the map or set `source`.
    pub(crate) fn entry_at(&self, source: Source, at: u64) -> (Source, Source) {
        let Parts::Entries { key, value, .. } = self.parts(source) else {
            unreachable!("the plan matches a container only with its own kind")
        };
        (key.of(at), value.of(at))
    }

    /// The bytes of `count` values from `first` on, if copying them gives as many valid `T`s.
    pub(crate) fn unchanged_bytes<T: Reflect>(
        &self,
        first: Source,
        count: usize,
    ) -> Option<&'a [u8]> {
        let len = count.checked_mul(size_of::<T>())? as u64;
        (T::PLAIN && self.steps[first.step].unchanged).then(|| self.slice_at(first.at, len).ok())?
    }

    /// Marks a range of the image as claimed, and returns whether all of it was free.
    fn claim(&mut self, start: u64, end: u64) -> bool {
        let (mut bit, end) = (start as usize / MIN_ALIGN, (end as usize).div_ceil(MIN_ALIGN));
        let mut was_free = true;
        while bit < end {
            let count = (64 - bit % 64).min(end - bit);
            let (word, mask) =
                (&mut self.claimed[bit / 64], u64::MAX >> (64 - count) << (bit % 64));
            was_free &= *word & mask == 0;
            *word |= mask;
            bit += count;
        }
        was_free
    }

    fn spend_extra_bytes(&mut self, bytes: u64) -> Checked {
        self.extra_bytes = self.extra_bytes.checked_sub(bytes).ok_or_else(|| {
            Invalid::new(ErrorKind::Limit, "the value would be far larger than its image")
        })?;
        Ok(())
    }

    /// Accounts for `count` elements of the container `source`, if they take no room in the image.
    pub(crate) fn count_empty_elements<T>(&mut self, source: Source, count: usize) -> Checked {
        let bytes = (count as u64).saturating_mul(size_of::<T>().max(1) as u64);
        self.spend_extra_bytes(if self.stride(source) == 0 { bytes } else { 0 })
    }

    /// The block of the allocation at `owner`, which lies in the image but is not claimed yet.
    fn find_block(&self, owner: u64) -> Read<Block> {
        let bits = u64::from_ne_bytes(self.bytes_at(owner)?);
        let at = owner.wrapping_add(bits & !FLAGS);
        if bits & FLAGS != RELATIVE || !at.is_multiple_of(MIN_ALIGN as u64) {
            return Err(Invalid::corrupt(owner, "an allocation is absolute, empty or misaligned"));
        }
        let header: [u8; HEADER_SIZE] = (self.bytes_at(at.wrapping_sub(HEADER_SIZE as u64)))
            .map_err(|_| Invalid::corrupt(owner, "a block lies outside the image"))?;
        let size = u64::from_ne_bytes(*header.last_chunk().expect("the size ends a header"));
        let align = 1 << header[offset_of!(AllocationHeader, align_log2)].min(12);
        if header != block_header(size, align) {
            return Err(Invalid::corrupt(owner, "a block's header does not match its container"));
        }
        self.slice_at(at, size)
            .map_err(|_| Invalid::corrupt(owner, "a block runs past the end of the image"))?;
        Ok(Block { at, size, align: align as u64 })
    }

    /// Claims the block of the allocation at `owner`, if `fits` accepts it, and passes it to `read`.
    pub(crate) fn block<T>(
        &mut self,
        owner: u64,
        fits: impl FnOnce(Block) -> bool,
        read: impl FnOnce(&mut Self, Block) -> Read<T>,
    ) -> Read<T> {
        let block = self.find_block(owner)?;
        if !fits(block) {
            return Err(Invalid::corrupt(owner, "a block's header does not match its container"));
        }
        self.enter_block(owner, block)?;
        let value = read(self, block);
        self.depth -= 1;
        value
    }

    fn enter_block(&mut self, owner: u64, block: Block) -> Checked {
        if self.rereading {
            self.spend_extra_bytes(block.size + HEADER_SIZE as u64)?;
        } else if !self.claim(block.at - HEADER_SIZE as u64, block.at + block.size) {
            return Err(Invalid::corrupt(owner, "a block overlaps another, or forms a cycle"));
        }
        if self.depth == MAX_DEPTH {
            return Err(Invalid::corrupt(owner, "containers are nested too deeply"));
        }
        self.depth += 1;
        Ok(())
    }

    pub(crate) fn has_block(&self, owner: u64) -> Read<bool> {
        Ok(self.bytes_at(owner)? != [0; 8])
    }

    pub(crate) fn no_block(&self, owner: u64) -> Checked {
        match self.has_block(owner)? {
            true => Err(Invalid::corrupt(owner, "an empty container has a block")),
            false => Ok(()),
        }
    }

    /// The size of the block of the allocation at `owner`, or zero if there is none.
    pub(crate) fn block_size(&self, owner: u64) -> Read<u64> {
        if self.has_block(owner)? { Ok(self.find_block(owner)?.size) } else { Ok(0) }
    }

    /// Reads what `Writer::slice` wrote for the container `source`.
    pub(crate) fn slice<T: Reflect>(
        &mut self,
        source: Source,
        owner: u64,
        count: usize,
    ) -> Read<Array<T>> {
        let size = count as u64 * self.stride(source);
        if size == 0 {
            self.no_block(owner)?;
            return self.run_of_elements(source, owner, count);
        }
        self.block(
            owner,
            |block| block.size == size,
            |reader, block| reader.run_of_elements(source, block.at, count),
        )
    }

    fn run_of_elements<T: Reflect>(
        &mut self,
        source: Source,
        at: u64,
        count: usize,
    ) -> Read<Array<T>> {
        let (first, mut array) = (self.elements_at(source, at), Array::<T>::new());
        if let Some(bytes) = self.unchanged_bytes::<T>(first, count) {
            array.try_reserve_in(count, &Allocator::HEAP)?;
            // SAFETY: there is room for `count` values, and these bytes are that many.
            unsafe {
                array.set_len(count);
                array
                    .as_mut_ptr()
                    .cast::<u8>()
                    .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            }
            return Ok(array);
        }
        self.count_empty_elements::<T>(source, count)?;
        array.try_reserve_in(count, &Allocator::HEAP)?;
        for index in 0..count {
            let element = T::reflect_read(self, self.nth(first, index));
            array.push(element.map_err(|invalid| invalid.in_element(index))?);
        }
        Ok(array)
    }

    /// Reads the value that the `Unique` or `Shared` at `source` points to.
    pub(crate) fn pointee<T: Reflect>(&mut self, source: Source) -> Read<T> {
        let size = self.stride(source);
        self.block(
            source.at,
            |block| block.size >= size,
            |reader, block| T::reflect_read(reader, reader.elements_at(source, block.at)),
        )
    }

    /// Reads a `Shared`. Those that shared a value in the image share the new one.
    pub(crate) fn shared<T: Reflect>(&mut self, source: Source) -> Read<Shared<T>> {
        let at = self.find_block(source.at)?.at;
        let earlier = self.shared_by_offset.get(&at).map_or(&[][..], Vec::as_slice);
        if let Some(shared) = earlier.iter().find_map(|&index| self.shared[index].downcast_ref()) {
            return Ok(Shared::clone(shared));
        }
        let was_rereading = self.rereading;
        self.rereading |= !earlier.is_empty();
        let shared = Shared::try_new_in(self.pointee::<T>(source)?, &Allocator::HEAP)?;
        self.rereading = was_rereading;
        self.shared_by_offset.entry(at).or_default().push(self.shared.len());
        self.shared.push(Box::new(shared.clone()));
        Ok(shared)
    }
}

impl Part {
    fn of(self, whole: u64) -> Source {
        Source { at: whole + self.offset, step: self.step }
    }
}
