//! CodeView's symbol records: their kinds, and those that name data and functions.

use std::borrow::Cow;

use super::cursor::{Cursor, Raw};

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
pub(super) struct Place {
    pub(super) offset: u32,
    pub(super) section: u16,
}

impl Place {
    pub(super) fn read(body: &mut Cursor) -> Option<Place> {
        Some(Place { offset: body.u32()?, section: body.u16()? })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Meaning {
    Static(Place),
    ThreadLocal(Place),
    Constant(i128),
    Typedef,
}

/// A name with a type that needs no frame.
pub(super) struct Datum<'a> {
    pub(super) name: Cow<'a, str>,
    pub(super) ty: u32,
    pub(super) meaning: Meaning,
}

pub(super) fn datum(Raw { kind, mut body, .. }: Raw) -> Option<Datum> {
    let ty = body.u32()?;
    let meaning = match kind {
        LOCAL_DATA | GLOBAL_DATA => Meaning::Static(Place::read(&mut body)?),
        LOCAL_THREAD_DATA | GLOBAL_THREAD_DATA => Meaning::ThreadLocal(Place::read(&mut body)?),
        CONSTANT => Meaning::Constant(body.number()?),
        TYPEDEF => Meaning::Typedef,
        _ => return None,
    };
    Some(Datum { name: body.text()?, ty, meaning })
}

pub(super) struct Function<'a> {
    pub(super) name: Cow<'a, str>,
    pub(super) place: Place,
    pub(super) size: u32,
    /// Where the prologue ends and the epilogue starts. LLVM leaves both 0.
    pub(super) body: (u32, u32),
    pub(super) ty: u32,
}

pub(super) fn function(Raw { kind, mut body, .. }: Raw) -> Option<Function> {
    is_function(kind).then_some(())?;
    let size = body.skip(12)?.u32()?;
    let (range, ty, place) = ((body.u32()?, body.u32()?), body.u32()?, Place::read(&mut body)?);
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
