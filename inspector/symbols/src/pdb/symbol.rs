//! CodeView's symbol records: their kinds, and those that name data and functions.

use std::borrow::Cow;

use super::cursor::{Cursor, RawRecord};

pub(super) const END: u16 = 0x0006;
pub(super) const FRAME: u16 = 0x1012;
const THUNK: u16 = 0x1102;
pub(super) const BLOCK: u16 = 0x1103;
const CONSTANT: u16 = 0x1107;
const TYPEDEF: u16 = 0x1108;
const LOCAL_DATA: u16 = 0x110c;
const GLOBAL_DATA: u16 = 0x110d;
pub(super) const PUBLIC: u16 = 0x110e;
const LOCAL_FUNCTION: u16 = 0x110f;
const GLOBAL_FUNCTION: u16 = 0x1110;
const LOCAL_THREAD_DATA: u16 = 0x1112;
const GLOBAL_THREAD_DATA: u16 = 0x1113;
pub(super) const SEPARATED_CODE: u16 = 0x1132;
pub(super) const COMPILE: u16 = 0x113c;
const LOCAL_FUNCTION_ID: u16 = 0x1146;
const GLOBAL_FUNCTION_ID: u16 = 0x1147;
pub(super) const INLINE_SITE: u16 = 0x114d;
const INLINE_SITE_END: u16 = 0x114e;
const FUNCTION_ID_END: u16 = 0x114f;
pub(super) const COUNTED_INLINE_SITE: u16 = 0x115d;

/// An address as the linker has it. Sections count from 1.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct SectionOffset {
    pub(super) offset: u32,
    pub(super) section: u16,
}

impl SectionOffset {
    pub(super) fn read(body: &mut Cursor) -> Option<SectionOffset> {
        Some(SectionOffset { offset: body.u32()?, section: body.u16()? })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum DataKind {
    Static(SectionOffset),
    ThreadLocal(SectionOffset),
    Constant(i128),
    Typedef,
}

/// A symbol record that names a global, a thread-local, a constant or a typedef.
pub(super) struct DataSymbol<'a> {
    pub(super) name: Cow<'a, str>,
    pub(super) ty: u32,
    pub(super) kind: DataKind,
}

pub(super) fn data_symbol(RawRecord { kind, mut body, .. }: RawRecord) -> Option<DataSymbol> {
    let ty = body.u32()?;
    let kind = match kind {
        LOCAL_DATA | GLOBAL_DATA => DataKind::Static(SectionOffset::read(&mut body)?),
        LOCAL_THREAD_DATA | GLOBAL_THREAD_DATA => {
            DataKind::ThreadLocal(SectionOffset::read(&mut body)?)
        }
        CONSTANT => DataKind::Constant(body.number()?),
        TYPEDEF => DataKind::Typedef,
        _ => return None,
    };
    Some(DataSymbol { name: body.text()?, ty, kind })
}

pub(super) struct Function<'a> {
    pub(super) name: Cow<'a, str>,
    pub(super) place: SectionOffset,
    pub(super) size: u32,
    /// Where the prologue ends and the epilogue starts. LLVM leaves both 0.
    pub(super) body: (u32, u32),
    pub(super) ty: u32,
}

pub(super) fn function(RawRecord { kind, mut body, .. }: RawRecord) -> Option<Function> {
    is_function(kind).then_some(())?;
    let size = body.skip(12)?.u32()?;
    let (range, ty, place) =
        ((body.u32()?, body.u32()?), body.u32()?, SectionOffset::read(&mut body)?);
    Some(Function { name: body.skip(1)?.text()?, place, size, body: range, ty })
}

fn is_function(kind: u16) -> bool {
    matches!(kind, LOCAL_FUNCTION | GLOBAL_FUNCTION | LOCAL_FUNCTION_ID | GLOBAL_FUNCTION_ID)
}

pub(super) fn opens_scope(kind: u16) -> bool {
    is_function(kind)
        || matches!(kind, THUNK | BLOCK | SEPARATED_CODE | INLINE_SITE | COUNTED_INLINE_SITE)
}

pub(super) fn closes_scope(kind: u16) -> bool {
    matches!(kind, END | INLINE_SITE_END | FUNCTION_ID_END)
}
