//! `String`: an `Array<u8>` that always holds UTF-8. `traits` has its conversions and comparisons.

mod traits;

use crate::image::reflect::{
    Checked, Invalid, Reader, Source, TypeIndex, TypeTableBuilder, Validator, Writer,
};
use crate::storage::{Storage, resolve_range};
use crate::{Allocator, Array, Reflect};
use std::ops::{Deref, DerefMut, Range, RangeBounds};
use std::str::{self, Utf8Error};
use std::string;

/// Growable UTF-8 text with the API of `std`'s `String`, in 24 bytes. Lengths are in bytes, and a
/// method that takes an index panics unless it is at a character boundary.
///
/// ```
/// use std::fmt::Write;
///
/// let mut name = rookscope_core::String::from("orc");
/// write!(name, " {}", 7)?;
/// assert_eq!(name, "orc 7");
/// # Ok::<(), std::fmt::Error>(())
/// ```
#[derive(Clone, Default, PartialEq)]
#[repr(C)]
pub struct String {
    bytes: Array<u8>,
}

impl String {
    /// An empty string. It does not allocate.
    pub const fn new() -> Self {
        String { bytes: Array::new() }
    }

    capacity_methods!(bytes.raw);
    size_methods!(bytes.raw, u8);

    /// Collects characters or pieces of text into a string in `allocator`, where it also grows.
    pub fn from_iter_in<Piece>(
        pieces: impl IntoIterator<Item = Piece>,
        allocator: &Allocator,
    ) -> Self
    where
        Self: Extend<Piece>,
    {
        let mut text = Self::new_in(allocator);
        text.extend(pieces);
        text
    }

    /// Takes over `bytes`, if they are UTF-8.
    pub fn from_utf8(bytes: Array<u8>) -> Result<Self, Utf8Error> {
        str::from_utf8(&bytes)?;
        Ok(String { bytes })
    }

    /// The text of `bytes`, with U+FFFD for what is not UTF-8.
    pub fn from_utf8_lossy(bytes: &[u8]) -> Self {
        string::String::from_utf8_lossy(bytes).into()
    }

    /// The text's bytes.
    pub fn into_bytes(self) -> Array<u8> {
        self.bytes
    }

    /// The text.
    #[inline]
    pub fn as_str(&self) -> &str {
        // SAFETY: the bytes are always UTF-8.
        unsafe { str::from_utf8_unchecked(&self.bytes) }
    }

    /// The text, for changing in place.
    #[inline]
    pub fn as_mut_str(&mut self) -> &mut str {
        // SAFETY: the bytes are always UTF-8.
        unsafe { str::from_utf8_unchecked_mut(&mut self.bytes) }
    }

    /// Appends a character.
    #[inline]
    pub fn push(&mut self, character: char) {
        if character.is_ascii() {
            self.bytes.push(character as u8);
        } else {
            self.push_str(character.encode_utf8(&mut [0; 4]));
        }
    }

    /// Appends text.
    pub fn push_str(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    /// Removes the last character.
    pub fn pop(&mut self) -> Option<char> {
        let (index, character) = self.char_indices().next_back()?;
        self.bytes.truncate(index);
        Some(character)
    }

    /// Inserts a character at `index`.
    #[track_caller]
    pub fn insert(&mut self, index: usize, character: char) {
        self.insert_str(index, character.encode_utf8(&mut [0; 4]));
    }

    /// Inserts text at `index`.
    #[track_caller]
    pub fn insert_str(&mut self, index: usize, text: &str) {
        self.replace_range(index..index, text);
    }

    /// Removes the character at `index`.
    #[track_caller]
    pub fn remove(&mut self, index: usize) -> char {
        let character = self[index..].chars().next().expect("no character at the end of a string");
        self.bytes.drain(index..index + character.len_utf8());
        character
    }

    /// Replaces a range with `text`.
    #[track_caller]
    pub fn replace_range(&mut self, range: impl RangeBounds<usize>, text: &str) {
        let range = self.whole_characters(range);
        self.reserve(text.len().saturating_sub(range.len()));
        self.bytes.drain(range.clone());
        // SAFETY: the gap is filled at once.
        unsafe {
            self.bytes
                .raw
                .open_gap(range.start, text.len())
                .copy_from_nonoverlapping(text.as_ptr(), text.len())
        }
    }

    /// Removes a range at once, and yields its characters.
    #[track_caller]
    pub fn drain<R: RangeBounds<usize>>(
        &mut self,
        range: R,
    ) -> impl DoubleEndedIterator<Item = char> + use<R> {
        let range = self.whole_characters(range);
        let removed: Array<char> = self[range.clone()].chars().collect();
        self.bytes.drain(range);
        removed.into_iter()
    }

    /// Shortens the text to `len` bytes.
    #[track_caller]
    pub fn truncate(&mut self, len: usize) {
        self.bytes.truncate(self.whole_characters(..len.min(self.len())).end);
    }

    /// Moves the text from `at` on to a new string on the heap.
    #[track_caller]
    #[must_use = "use `truncate` to drop the tail"]
    pub fn split_off(&mut self, at: usize) -> Self {
        String { bytes: self.bytes.split_off(self.whole_characters(at..).start) }
    }

    /// Keeps the characters for which `keep` holds.
    pub fn retain(&mut self, mut keep: impl FnMut(char) -> bool) {
        // All answers come first, so that a panic in `keep` cannot leave half a character.
        let answers: Array<bool> = self.chars().map(&mut keep).collect();
        let (mut answers, mut kept) = (answers.into_iter(), false);
        self.bytes.retain(|&byte| {
            let continues_character = byte & 0xC0 == 0x80;
            if !continues_character {
                kept = answers.next() == Some(true);
            }
            kept
        });
    }

    #[track_caller]
    fn whole_characters(&self, range: impl RangeBounds<usize>) -> Range<usize> {
        let range = resolve_range(range, self.len());
        assert!(self.get(range.clone()).is_some(), "range {range:?} splits a character");
        range
    }
}

impl Deref for String {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl DerefMut for String {
    #[inline]
    fn deref_mut(&mut self) -> &mut str {
        self.as_mut_str()
    }
}

const NOT_UTF8: &str = "a string is not UTF-8";

// SAFETY: validation checks the array, and that its bytes are UTF-8.
unsafe impl Reflect for String {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        types.structure::<Self>("rookscope_core::string::String", vec![], |types| {
            vec![field!(types, Self, bytes)]
        })
    }

    fn store(&self, writer: &mut Writer, at: usize) -> Checked {
        self.bytes.store(writer, at)
    }

    #[inline]
    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
        // SAFETY: the caller's promise; the array is read only once it is known to be valid.
        let bytes = unsafe {
            Array::<u8>::validate(this.cast(), validator)?;
            (*this).bytes.as_slice()
        };
        if bytes.is_ascii() || str::from_utf8(bytes).is_ok() {
            return Ok(());
        }
        Err(validator.invalid(bytes.as_ptr(), NOT_UTF8))
    }

    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid> {
        let (len, owner) = Storage::read(reader, source.at, 1)?;
        if len == 0 {
            return reader.no_block(owner).map(|()| String::new());
        }
        reader.block(
            owner,
            |block| block.size == len as u64,
            |reader, block| {
                let text = str::from_utf8(reader.slice_at(block.at, block.size)?);
                let text = text.map_err(|_| Invalid::corrupt(block.at, NOT_UTF8))?;
                let mut string = String::new();
                string.try_reserve_in(len, &Allocator::HEAP)?;
                string.push_str(text);
                Ok(string)
            },
        )
    }

    key_by_own_traits!();
}
