//! The index of the names that a module defines: a tree of scopes, with a hash table over it.
//!
//! `scan` reads every unit, `builder` merges what the units repeat and serialises the result, and
//! `cached` keeps that on disk. This file looks names up in it.
//!
//! The index is one block of bytes: three counts, the entries, a hash table of them by stem, the
//! places of the entries that several units repeat, and the text of the names. It needs no parsing,
//! so the cache stores it as it is.

mod builder;
mod cached;
mod scan;

pub(super) use cached::CachedIndex;
pub(super) use scan::build;

use super::die::DieRef;
use super::scopes::MAX_NESTING;
use crate::names;
use crate::object_file::Bytes;

const NONE: u32 = u32::MAX;
const HEADER_WORDS: usize = 3;
const ENTRY_WORDS: usize = 9;

/// What an entry is. The low byte of its flags.
pub(super) mod kind {
    pub(crate) const NAMESPACE: u32 = 0;
    /// A function, or a record that is only declared.
    pub(crate) const SCOPE: u32 = 1;
    pub(crate) const RECORD: u32 = 2;
    /// An enum, typedef or base type.
    pub(crate) const OTHER_TYPE: u32 = 3;
    pub(crate) const STATIC: u32 = 4;
    pub(crate) const THREAD_LOCAL: u32 = 5;
    pub(crate) const CONSTANT: u32 = 6;
    pub(crate) const DECLARED: u32 = 7;
}

/// A scope that a path may leave out: an inline or anonymous namespace, an unscoped enum.
const TRANSPARENT: u32 = 1 << 8;
/// A template whose name lacks its arguments.
const LACKS_ARGUMENTS: u32 = 1 << 9;
const RUST: u32 = 1 << 10;

pub(super) struct Index {
    bytes: Bytes,
    count: usize,
    buckets: usize,
    copies: usize,
}

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    index: &'a Index,
    position: u32,
    pub(super) die: DieRef,
    parent: u32,
    next: u32,
    name: &'a [u8],
    flags: u32,
    /// The position and length of its run in the list of copies.
    copies: (u32, u32),
}

/// FNV-1a, which unlike the hash tables' hash is the same in every build.
fn stem_hash(stem: &[u8]) -> usize {
    stem.iter()
        .fold(0x811c_9dc5_u32, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
        as usize
}

fn word(bytes: &[u8], position: usize) -> Option<u32> {
    Some(u32::from_le_bytes(*bytes.get(position.checked_mul(4)?..)?.first_chunk()?))
}

impl Index {
    pub(super) fn new(bytes: Bytes) -> Index {
        let header = |position| word(&bytes, position).unwrap_or(0) as usize;
        Index { count: header(0), buckets: header(1).max(1), copies: header(2), bytes }
    }

    /// In words. Each copy is two: its unit and its offset.
    fn copies_start(&self) -> usize {
        HEADER_WORDS + ENTRY_WORDS * self.count + self.buckets
    }

    fn entry(&self, position: u32) -> Option<Entry<'_>> {
        let first =
            HEADER_WORDS + ENTRY_WORDS * Some(position as usize).filter(|&at| at < self.count)?;
        let field = |offset| word(&self.bytes, first + offset);
        let text = self.bytes.get(4 * (self.copies_start() + 2 * self.copies)..)?;
        Some(Entry {
            index: self,
            position,
            die: DieRef { unit: field(0)?, offset: field(1)? },
            parent: field(2)?,
            next: field(3)?,
            name: text.get(field(4)? as usize..)?.get(..field(5)? as usize)?,
            flags: field(6)?,
            copies: (field(7)?, field(8)?),
        })
    }

    pub(super) fn entries(&self) -> impl Iterator<Item = Entry<'_>> {
        (0..self.count as u32).map_while(|position| self.entry(position))
    }

    /// The entries whose own name has this stem.
    pub(super) fn with_stem<'a>(&'a self, stem: &'a str) -> impl Iterator<Item = Entry<'a>> {
        let bucket =
            HEADER_WORDS + ENTRY_WORDS * self.count + stem_hash(stem.as_bytes()) % self.buckets;
        let first = word(&self.bytes, bucket).and_then(|position| self.entry(position));
        let chain = std::iter::successors(first, |entry| {
            self.entry(entry.next).filter(|next| next.position < entry.position)
        });
        chain.filter(move |entry| entry.has_stem(stem))
    }
}

/// How a path matches an entry: as its whole qualified name, or only as the end of it.
#[derive(PartialEq)]
pub(super) enum PathMatch {
    Whole,
    Suffix,
}

impl<'a> Entry<'a> {
    pub(super) fn kind(&self) -> u32 {
        self.flags & 0xff
    }

    pub(super) fn is_rust(&self) -> bool {
        self.flags & RUST != 0
    }

    pub(super) fn is_transparent(&self) -> bool {
        self.flags & TRANSPARENT != 0
    }

    pub(super) fn own_name(&self) -> &'a [u8] {
        self.name
    }

    /// The place of this type or constant in every unit that has one of its name, size and line.
    pub(super) fn copies(&self) -> impl Iterator<Item = DieRef> + use<'a> {
        let (index, (first, count)) = (self.index, self.copies);
        let listed = (0..count as usize).map_while(move |position| {
            let at = index.copies_start() + 2 * (first as usize + position);
            Some(DieRef { unit: word(&index.bytes, at)?, offset: word(&index.bytes, at + 1)? })
        });
        listed.chain((count == 0).then_some(self.die))
    }

    /// Whether the scopes around it, other than anonymous namespaces, have exactly these names.
    pub(super) fn is_directly_in(&self, path: &[&str]) -> bool {
        let named =
            self.scopes().filter(|scope| scope.name != names::ANONYMOUS_NAMESPACE.as_bytes());
        named.map(|scope| scope.name).eq(path.iter().rev().map(|name| name.as_bytes()))
    }

    fn has_stem(&self, stem: &str) -> bool {
        self.name.starts_with(stem.as_bytes()) && names::stem_length(self.name) == stem.len()
    }

    /// The scopes around it, innermost first.
    fn scopes(&self) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        std::iter::successors(Some(*self), |entry| entry.index.entry(entry.parent))
            .skip(1)
            .take(MAX_NESTING)
    }

    /// Whether the scopes around it have these stems, outermost first.
    pub(super) fn match_path(&self, stems: &[&str]) -> Option<PathMatch> {
        // In `a::a::X` with the inner `a` inline, the path `a::X` means the outer one. So every way
        // to match is followed: bit `n` is set if one of them leaves `n` stems for the outer scopes.
        let mut remaining = 1u128.checked_shl(stems.len().try_into().ok()?)?;
        let mut is_suffix = false;
        for scope in self.scopes() {
            is_suffix |= remaining & 1 != 0;
            let matches =
                |&count: &usize| remaining >> count & 1 != 0 && scope.has_stem(stems[count - 1]);
            let matched =
                (1..=stems.len()).filter(matches).fold(0, |all, count| all | 1 << (count - 1));
            remaining = matched | if scope.is_transparent() { remaining } else { 0 };
            if remaining == 0 {
                break;
            }
        }
        if remaining & 1 != 0 {
            Some(PathMatch::Whole)
        } else {
            is_suffix.then_some(PathMatch::Suffix)
        }
    }

    /// The entry's qualified name, or `None` if the index lacks some of its template arguments.
    pub(super) fn qualified_name(&self) -> Option<String> {
        let is_unscoped_enum =
            |scope: &Entry<'_>| scope.is_transparent() && scope.kind() == kind::OTHER_TYPE;
        let mut path: Vec<_> = [*self]
            .into_iter()
            .chain(self.scopes().filter(|scope| !is_unscoped_enum(scope)))
            .collect();
        path.reverse();
        let segments: Option<Vec<_>> = path
            .iter()
            .map(|entry| (entry.flags & LACKS_ARGUMENTS == 0).then_some(entry.name))
            .collect();
        Some(String::from_utf8_lossy(&segments?.join(&b"::"[..])).into_owned())
    }
}
