//! CodeView's type records, by index.

use std::borrow::Cow;

use rookscope_memory::Stream;

use super::cursor::{Cursor, RawRecord, records};
use crate::Language;

/// Indices below this are built-in types.
pub(super) const FIRST_INDEX: u32 = 0x1000;

pub(super) const MODIFIER: u16 = 0x1001;
pub(super) const POINTER: u16 = 0x1002;
pub(super) const FUNCTION: u16 = 0x1008;
pub(super) const METHOD: u16 = 0x1009;
const FIELD_LIST: u16 = 0x1203;
pub(super) const BIT_FIELD: u16 = 0x1205;
pub(super) const ARRAY: u16 = 0x1503;
pub(super) const ALIAS: u16 = 0x150a;

pub(super) struct TypeStream {
    stream: Stream,
    offsets: Vec<u32>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TagKind {
    Class,
    Union,
    Enum { underlying: u32 },
}

/// The head of a class, union or enum.
pub(super) struct Tag<'a> {
    pub(super) kind: TagKind,
    pub(super) is_forward: bool,
    pub(super) fields: u32,
    pub(super) size: u64,
    pub(super) name: Cow<'a, str>,
    /// The mangled name, or for Rust a hash.
    pub(super) unique_name: Option<Cow<'a, str>>,
}

pub(super) enum Field<'a> {
    Member {
        name: Cow<'a, str>,
        ty: u32,
        offset: u64,
    },
    Base {
        ty: u32,
        offset: u64,
    },
    VirtualBase {
        ty: u32,
        is_direct: bool,
        pointer_offset: u64,
        slot: u64,
    },
    VtablePointer,
    Enumerator {
        name: Cow<'a, str>,
        value: i128,
    },
    Nested {
        name: Cow<'a, str>,
        ty: u32,
    },
    /// A virtual function that is not overloaded and overrides none.
    NewVirtual {
        name: Cow<'a, str>,
        vtable_offset: u32,
    },
    /// Another method, or a static member or friend.
    Other,
    /// The list cannot be read from here on.
    Damaged,
}

impl Tag<'_> {
    pub(super) fn language(&self) -> Language {
        let is_rust = match &self.unique_name {
            Some(name) => name.bytes().all(|byte| byte.is_ascii_hexdigit()),
            None => matches!(self.kind, TagKind::Enum { .. }) && self.name.contains("::"),
        };
        if is_rust { Language::Rust } else { Language::Cpp }
    }
}

impl TypeStream {
    pub(super) fn new(stream: Stream) -> TypeStream {
        let header_size = Cursor::at(&stream, 4).u32().unwrap_or(u32::MAX);
        TypeStream {
            offsets: records(&stream, header_size).map(|record| record.offset).collect(),
            stream,
        }
    }

    pub(super) fn indices(&self) -> std::ops::Range<u32> {
        FIRST_INDEX..FIRST_INDEX + self.offsets.len() as u32
    }

    pub(super) fn get(&self, index: u32) -> Option<RawRecord<'_>> {
        records(&self.stream, *self.offsets.get(index.checked_sub(FIRST_INDEX)? as usize)?).next()
    }

    pub(super) fn tag(&self, index: u32) -> Option<Tag<'_>> {
        const FORWARD: u16 = 0x80;
        const HAS_UNIQUE_NAME: u16 = 0x200;
        let RawRecord { kind, mut body, .. } = self.get(index)?;
        let (flags, sort, fields, size) = match kind {
            0x1504 | 0x1505 | 0x1519 => {
                (body.skip(2)?.u16()?, TagKind::Class, body.u32()?, body.skip(8)?.size()?)
            }
            0x1506 => (body.skip(2)?.u16()?, TagKind::Union, body.u32()?, body.size()?),
            0x1507 => {
                (body.skip(2)?.u16()?, TagKind::Enum { underlying: body.u32()? }, body.u32()?, 0)
            }
            // Newer compilers have wider flags, and put the count of members before the size.
            0x1608 | 0x1609 | 0x160b => (
                body.u16()?,
                TagKind::Class,
                body.skip(2)?.u32()?,
                body.skip(8)?.size().and(body.size())?,
            ),
            0x160a => {
                (body.u16()?, TagKind::Union, body.skip(2)?.u32()?, body.size().and(body.size())?)
            }
            _ => return None,
        };
        let name = body.text()?;
        let unique_name = body.text().filter(|_| flags & HAS_UNIQUE_NAME != 0);
        Some(Tag { kind: sort, is_forward: flags & FORWARD != 0, fields, size, name, unique_name })
    }

    /// The entries of a field list, and of the lists that continue it.
    pub(super) fn fields(&self, mut index: u32) -> impl Iterator<Item = Field<'_>> {
        const CONTINUATION: u16 = 0x1404;
        let list = |index| self.get(index).filter(|it| it.kind == FIELD_LIST).map(|it| it.body);
        let mut rest = if index == 0 { Some(Cursor(&[])) } else { list(index) };
        std::iter::from_fn(move || {
            while let Some(body) = &mut rest {
                while body.0.first().is_some_and(|&byte| byte >= 0xf0) {
                    body.u8();
                }
                match body.u16()? {
                    CONTINUATION => {
                        // A record only refers to earlier ones, so this ends.
                        let next = body.skip(2).and_then(Cursor::u32).filter(|&next| next < index);
                        (index, rest) = (next.unwrap_or(0), next.and_then(list));
                    }
                    kind => match field(kind, body) {
                        Some(field) => return Some(field),
                        None => rest = None,
                    },
                }
            }
            rest = Some(Cursor(&[]));
            Some(Field::Damaged)
        })
    }
}

fn field<'a>(kind: u16, body: &mut Cursor<'a>) -> Option<Field<'a>> {
    let attributes = body.u16()?;
    Some(match kind {
        0x150d => Field::Member { ty: body.u32()?, offset: body.size()?, name: body.text()? },
        0x1400 | 0x151a => Field::Base { ty: body.u32()?, offset: body.size()? },
        0x1401 | 0x1402 => Field::VirtualBase {
            is_direct: kind == 0x1401,
            ty: body.u32()?,
            pointer_offset: body.skip(4)?.size()?,
            slot: body.size()?,
        },
        0x1409 => body.skip(4).map(|_| Field::VtablePointer)?,
        0x1502 => Field::Enumerator { value: body.number()?, name: body.text()? },
        0x1510 | 0x1512 => Field::Nested { ty: body.u32()?, name: body.text()? },
        0x150c | 0x150e | 0x150f => body.skip(4)?.text().map(|_| Field::Other)?,
        0x140a => body.skip(4).map(|_| Field::Other)?,
        0x1511 if matches!(attributes >> 2 & 7, 4 | 6) => {
            Field::NewVirtual { vtable_offset: body.skip(4)?.u32()?, name: body.text()? }
        }
        0x1511 => body.skip(4)?.text().map(|_| Field::Other)?,
        _ => return None,
    })
}
