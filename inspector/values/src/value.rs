//! A value that has not been read yet.

use rookscope_schema::Style;
use rookscope_symbols::TypeId;

use crate::Failure;
use crate::body::BodyId;
use crate::failure::Result;
use crate::memory::is_scratch;

/// A type, a place and how to show it.
#[derive(Clone, Debug)]
pub struct Value {
    /// With a [`length`](Value::length), the type of one element.
    pub ty: TypeId,
    pub format: Format,
    pub(crate) place: Place,
}

#[derive(Clone, Debug)]
pub(crate) enum Place {
    Memory(u64),
    /// A computed scalar: an integer extended to 64 bits, or the bits of an `f64`.
    Word(u64),
    /// `pointer as [count]`
    Run {
        address: u64,
        count: u64,
    },
    /// An object seen through one particular body: a group, or an inherited layout.
    Body {
        address: u64,
        body: BodyId,
        is_group: bool,
    },
    Failed(Failure),
}

/// What followed `as`, but for the length.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Format {
    pub style: Option<Style>,
    pub bare: bool,
    pub no_address: bool,
    pub static_type: bool,
    pub raw: bool,
    /// 0 is the default view.
    pub(crate) view: u16,
    /// The object is a member, element or base, so its vtable has nothing to add.
    pub(crate) exact: bool,
    /// The object lies in a union, so its bytes may be those of another member.
    pub(crate) in_union: bool,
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

    /// The style that passes down to children.
    pub(crate) fn number_style(self) -> Option<Style> {
        self.style.filter(|_| self.unit_size().is_none())
    }

    /// The format of a member or element.
    pub(crate) fn of_part(self) -> Format {
        let style = self.number_style();
        let (bare, in_union) = (self.bare && style.is_some(), self.in_union);
        Format { style, bare, exact: true, in_union, ..Format::default() }
    }
}

impl Value {
    /// The object of this type at `address`.
    #[inline]
    pub fn at(ty: TypeId, address: u64) -> Value {
        Value { ty, format: Format::default(), place: Place::Memory(address) }
    }

    /// As [`Self::at`], for an object whose vtable has nothing to add.
    #[inline]
    pub fn exactly(ty: TypeId, address: u64) -> Value {
        Value { format: Format { exact: true, ..Format::default() }, ..Value::at(ty, address) }
    }

    #[inline]
    pub(crate) fn new(ty: TypeId, format: Format, place: Result<Place>) -> Value {
        Value { ty, format, place: place.unwrap_or_else(Place::Failed) }
    }

    pub(crate) fn failed(failure: Failure) -> Value {
        Value::new(TypeId::UNKNOWN, Format::default(), Err(failure))
    }

    /// Where it is in the target. None for what is computed, a bit field, or in a register.
    #[inline]
    pub fn address(&self) -> Option<u64> {
        match self.place {
            Place::Memory(address) | Place::Run { address, .. } | Place::Body { address, .. } => {
                Some(address).filter(|&address| !is_scratch(address))
            }
            Place::Word(_) | Place::Failed(_) => None,
        }
    }

    /// Whether it is a layout's `group`, which has the type and address of its owner.
    #[inline]
    pub fn is_group(&self) -> bool {
        matches!(self.place, Place::Body { is_group: true, .. })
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
