//! Reads the little-endian fields of CodeView records. A read past the end gives `None`.

use std::borrow::Cow;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a>(pub(super) &'a [u8]);

impl<'a> Cursor<'a> {
    pub(super) fn at(bytes: &'a [u8], offset: usize) -> Cursor<'a> {
        Cursor(bytes.get(offset..).unwrap_or_default())
    }

    pub(super) fn take(&mut self, len: usize) -> Option<&'a [u8]> {
        self.0.split_off(..len)
    }

    pub(super) fn skip(&mut self, len: usize) -> Option<&mut Self> {
        self.take(len)?;
        Some(self)
    }

    pub(super) fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.take(N)?.try_into().ok()
    }

    pub(super) fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_le_bytes)
    }

    pub(super) fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub(super) fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub(super) fn i32(&mut self) -> Option<i32> {
        self.array().map(i32::from_le_bytes)
    }

    /// Reads a numeric leaf: two bytes if the number is small, or else a type code and then the
    /// number.
    pub(super) fn number(&mut self) -> Option<i128> {
        Some(match self.u16()? {
            small @ ..0x8000 => small.into(),
            0x8000 => i8::from_le_bytes(self.array()?).into(),
            0x8001 => i16::from_le_bytes(self.array()?).into(),
            0x8002 => self.u16()?.into(),
            0x8003 => self.i32()?.into(),
            // A float is given as its bits.
            0x8004 | 0x8005 => self.u32()?.into(),
            0x8009 => i64::from_le_bytes(self.array()?).into(),
            0x8006 | 0x800a => u64::from_le_bytes(self.array()?).into(),
            0x8017 | 0x8018 => i128::from_le_bytes(self.array()?),
            _ => return None,
        })
    }

    pub(super) fn size(&mut self) -> Option<u64> {
        self.number()?.try_into().ok()
    }

    /// Reads a string that ends with a zero byte.
    pub(super) fn text(&mut self) -> Option<Cow<'a, str>> {
        let text = std::ffi::CStr::from_bytes_until_nul(self.0).ok()?.to_bytes();
        self.take(text.len() + 1)?;
        Some(str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::Borrowed))
    }
}

/// A type or symbol record.
#[derive(Clone, Copy)]
pub(super) struct RawRecord<'a> {
    /// The record's offset in its stream.
    pub(super) offset: u32,
    pub(super) kind: u16,
    pub(super) body: Cursor<'a>,
}

/// The records of `stream` from `offset` on, up to the first that is damaged.
pub(super) fn records(stream: &[u8], offset: u32) -> impl Iterator<Item = RawRecord<'_>> + Clone {
    let mut rest = Cursor::at(stream, offset as usize);
    std::iter::from_fn(move || {
        let offset = (stream.len() - rest.0.len()) as u32;
        let len = rest.u16()?;
        let mut body = Cursor(rest.take(len.into())?);
        Some(RawRecord { offset, kind: body.u16()?, body })
    })
    .fuse()
}

impl RawRecord<'_> {
    /// The offset of the next record, if none of the body has been read.
    pub(super) fn end(&self) -> u32 {
        self.offset.saturating_add(4 + self.body.0.len() as u32)
    }
}
