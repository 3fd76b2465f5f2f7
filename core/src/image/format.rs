//! The frame of an image: header, root, blocks, type table, and the table's offset.

use super::compare::same_root_type;
use super::error::{Error, ErrorKind};
use super::types::TypeTable;

/// The first bytes of every image.
pub const MAGIC: [u8; 6] = *b"ROOK\x89\n";
pub(super) const VERSION: u16 = 1;
pub(super) const HEADER_SIZE: usize = 16;
const TRAILER_SIZE: usize = 8;

/// A mapping is aligned to a page, and no page is smaller.
pub(super) const MAX_ALIGN: usize = 4096;

/// Gives static bytes that alignment.
#[derive(Debug)]
#[repr(C, align(4096))]
pub struct PageAligned<Bytes: ?Sized>(pub Bytes);

/// How many blocks may lie on one path from the root. Writing and validating recurse that deep.
pub(super) const MAX_DEPTH: usize = 500;

pub(super) fn root_offset(align: usize) -> usize {
    HEADER_SIZE.max(align)
}

/// Checks the header that `bytes` start with against the length of the whole image.
pub(super) fn check_header(bytes: &[u8], len: u64) -> Result<(), Error> {
    if !bytes.starts_with(&MAGIC) {
        return Err(Error::new(ErrorKind::NotAnImage, "not a rookscope image"));
    }
    let Some(&[_, _, _, _, _, _, v0, v1, ref size @ ..]) = bytes.first_chunk::<HEADER_SIZE>()
    else {
        return Err(Error::corrupt("it ends within its header"));
    };
    let (version, size) = (u16::from_ne_bytes([v0, v1]), u64::from_ne_bytes(*size));
    if version == VERSION.swap_bytes() {
        return Err(Error::new(
            ErrorKind::Version,
            "the image was written with the other byte order",
        ));
    }
    if version != VERSION {
        let message =
            format!("the image has format version {version}, and this reads only {VERSION}");
        return Err(Error::new(ErrorKind::Version, message));
    }
    if size != len {
        return Err(Error::corrupt(format_args!("its header says {size} bytes, but it has {len}")));
    }
    Ok(())
}

/// What can be read of an image without knowing its type.
#[derive(Debug)]
pub struct Outline {
    /// The root's offset.
    pub root: usize,
    /// Where the blocks end and the type table starts.
    pub blocks_end: usize,
    /// The root's type, and all that it refers to.
    pub types: TypeTable,
}

/// The offset of the type table, and its bytes.
fn find_type_table(bytes: &[u8]) -> Result<(usize, &[u8]), Error> {
    check_header(bytes, bytes.len() as u64)?;
    let table = bytes.split_last_chunk::<TRAILER_SIZE>().and_then(|(body, trailer)| {
        let start = usize::try_from(u64::from_ne_bytes(*trailer)).ok()?;
        Some((start, body.get(start..)?))
    });
    table.ok_or_else(|| Error::corrupt("its type table lies outside it"))
}

fn decode(table: &[u8]) -> Result<TypeTable, Error> {
    TypeTable::decode(table)
        .map_err(|problem| Error::corrupt(format_args!("in its type table, {problem}")))
}

impl Outline {
    /// Reads the frame and the type table, and checks that the root fits.
    pub fn read(bytes: &[u8]) -> Result<Outline, Error> {
        let (blocks_end, table) = find_type_table(bytes)?;
        Outline::new(blocks_end, decode(table)?)
    }

    /// Like `read`, for an image that must hold these types.
    pub(super) fn read_as(bytes: &[u8], types: TypeTable) -> Result<Outline, Error> {
        let (blocks_end, table) = find_type_table(bytes)?;
        types.check_alignment()?;
        let mut expected = Vec::with_capacity(table.len().min(1 << 16));
        types.encode(&mut expected);
        if table != expected {
            same_root_type(&types, &decode(table)?)?;
        }
        Outline::new(blocks_end, types)
    }

    fn new(blocks_end: usize, types: TypeTable) -> Result<Outline, Error> {
        let root = root_offset(types[types.root].align as usize);
        if (root as u64).saturating_add(types[types.root].size) > blocks_end as u64 {
            return Err(Error::corrupt("its root does not fit"));
        }
        Ok(Outline { root, blocks_end, types })
    }
}

impl TypeTable {
    pub(super) fn check_alignment(&self) -> Result<(), Error> {
        match self.align() {
            ..=MAX_ALIGN => Ok(()),
            align => Err(Error::new(
                ErrorKind::Limit,
                format!("a type is aligned to {align} bytes; the limit is {MAX_ALIGN}"),
            )),
        }
    }
}
