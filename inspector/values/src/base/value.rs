//! A value that has not been read yet, and the small types that describe parts of one.

use rookscope_schema::Style;
use rookscope_symbols::TypeId;

use crate::base::{Failure, Result, is_scratch};

/// A type, a place and how to show it. Making one reads nothing: ask for its
/// [`Shape`](crate::Shape).
#[derive(Clone, Debug)]
pub struct Value {
    /// Its type or, if it has a [`length`](Value::length), the type of one element.
    pub ty: TypeId,
    pub format: Format,
    pub(crate) place: Place,
}

/// Where a value's bytes are.
#[derive(Clone, Debug)]
pub(crate) enum Place {
    /// At an address in the target or in scratch memory.
    Memory(u64),
    /// A computed scalar: an integer extended to 64 bits, or the bits of an `f64`.
    Word(u64),
    /// The elements that `pointer as [count]` denotes.
    Run { address: u64, count: u64 },
    /// An object that is seen through one particular layout: a group, or that of a base.
    Layout { address: u64, layout: LayoutId, is_group: bool },
    /// Nowhere, since finding the place failed.
    Failed(Failure),
}

/// How to show a value: the formats that followed `as`, other than the length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Format {
    pub style: Option<Style>,
    pub bare: bool,
    pub no_address: bool,
    pub static_type: bool,
    pub raw: bool,
    /// The view's number in the catalog, or 0 for the default view.
    pub(crate) view: u16,
    /// The static type is known to be the dynamic one, as for a member, an element or a base.
    pub(crate) exact: bool,
    /// The object lies in a union, so its bytes may be those of another member.
    pub(crate) in_union: bool,
    pub(crate) room: Room,
}

/// Whether the memory after an object may belong to it, as with a last member `char text[1]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Room {
    /// A pointer leads to the object, so it may have been allocated with room to spare.
    #[default]
    Open,
    /// It is the last member of an open object, or of another such member.
    Tail,
    /// It ends where its type does, as a variable, an element or an earlier member does.
    Closed,
}

impl Room {
    /// The room of one of this object's members.
    #[inline]
    pub(crate) fn of_member(self, is_last: bool) -> Room {
        if is_last && self != Room::Closed { Room::Tail } else { Room::Closed }
    }
}

impl Format {
    /// The width of a code unit, if the style is an encoding.
    pub(crate) fn unit_size(self) -> Option<u8> {
        match self.style? {
            Style::Ansi | Style::Utf8 => Some(1),
            Style::Utf16 => Some(2),
            Style::Utf32 => Some(4),
            _ => None,
        }
    }

    /// The style, if it is one for numbers. Only those pass down to children.
    pub(crate) fn number_style(self) -> Option<Style> {
        self.style.filter(|_| self.unit_size().is_none())
    }

    /// The format of a member or element.
    pub(crate) fn of_part(self) -> Format {
        let style = self.number_style();
        let (bare, in_union) = (self.bare && style.is_some(), self.in_union);
        Format { style, bare, exact: true, in_union, room: self.room, ..Format::default() }
    }
}

impl Value {
    /// The object of this type at `address`.
    #[inline]
    pub fn at(ty: TypeId, address: u64) -> Value {
        Value { ty, format: Format::default(), place: Place::Memory(address) }
    }

    /// As [`Self::at`], for an object whose dynamic type is known to be `ty`.
    #[inline]
    pub fn exactly(ty: TypeId, address: u64) -> Value {
        Value { format: Format { exact: true, ..Format::default() }, ..Value::at(ty, address) }
    }

    /// The same object, known to end where its type does. Its last member does not run on.
    #[inline]
    pub fn closed(self) -> Value {
        Value { format: Format { room: Room::Closed, ..self.format }, ..self }
    }

    #[inline]
    pub(crate) fn new(ty: TypeId, format: Format, place: Result<Place>) -> Value {
        Value { ty, format, place: place.unwrap_or_else(Place::Failed) }
    }

    pub(crate) fn failed(failure: Failure) -> Value {
        Value::new(TypeId::UNKNOWN, Format::default(), Err(failure))
    }

    /// Where it is in the target. None for what is computed, a bit field, or in a register. For a
    /// reference this is where the reference itself is stored: [resolve](crate::Inspector::resolve)
    /// it first to get the object's address.
    #[inline]
    pub fn address(&self) -> Option<u64> {
        match self.place {
            Place::Memory(address) | Place::Run { address, .. } | Place::Layout { address, .. } => {
                Some(address).filter(|&address| !is_scratch(address))
            }
            Place::Word(_) | Place::Failed(_) => None,
        }
    }

    /// Whether it is a layout's `group`, which has the type and address of its owner.
    #[inline]
    pub fn is_group(&self) -> bool {
        matches!(self.place, Place::Layout { is_group: true, .. })
    }

    /// The `n` of `as [n]`.
    #[inline]
    pub fn length(&self) -> Option<u64> {
        match self.place {
            Place::Run { count, .. } => Some(count),
            _ => None,
        }
    }
}

/// Names a bound layout in the catalog.
pub(crate) type LayoutId = u32;

/// The elements of a C array.
#[derive(Clone, Copy, Debug)]
pub struct Elements {
    pub element: TypeId,
    pub(crate) address: u64,
    pub(crate) count: u64,
    pub(crate) stride: u64,
    pub(crate) format: Format,
}

impl Elements {
    #[inline]
    pub fn address(&self) -> u64 {
        self.address
    }

    #[inline]
    pub fn len(&self) -> u64 {
        self.count
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    #[inline]
    pub fn get(&self, index: u64) -> Value {
        let address = self.address.wrapping_add(index.wrapping_mul(self.stride));
        Value { ty: self.element, format: self.format, place: Place::Memory(address) }
    }
}

/// A string whose bytes are known to be readable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Text {
    pub address: u64,
    /// Its length in code units.
    pub units: u64,
    /// 1, 2 or 4, for UTF-8, UTF-16 or UTF-32.
    pub unit_size: u8,
}

/// A part of a summary or a label.
#[derive(Clone, Debug)]
pub enum Piece<'i> {
    Text(&'i str),
    Value(Value),
}

impl Format {
    /// Whether the value is shown in the usual way: not raw, not in a view, and not through its
    /// pointer.
    #[inline]
    pub(crate) fn is_plain(self) -> bool {
        !self.raw && !self.no_address && self.view == 0
    }
}

impl Value {
    /// Its address, if it is one object in the target that is shown by its type's usual layout.
    #[inline]
    pub fn plain_address(&self) -> Option<u64> {
        self.address().filter(|_| matches!(self.place, Place::Memory(_)) && self.format.is_plain())
    }
}
