//! One debugging information entry, and moving from it to others.

use std::borrow::Cow;

use gimli::{Abbreviation, AttributeValue, DwAt, DwTag, UnitOffset};

use super::Reader;
use super::units::{Unit, Units};
use crate::format::Token;

/// How many references may lead from an entry to the one that declares it.
const MAX_HOPS: usize = 8;

/// Where an entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct DieRef {
    pub(super) unit: u32,
    pub(super) offset: u32,
}

impl From<DieRef> for Token {
    fn from(at: DieRef) -> Token {
        Token(u64::from(at.unit) << 32 | u64::from(at.offset))
    }
}

impl From<Token> for DieRef {
    fn from(token: Token) -> DieRef {
        DieRef { unit: (token.0 >> 32) as u32, offset: token.0 as u32 }
    }
}

/// Steps through a unit's entries without building them.
pub(super) struct Cursor<'a> {
    unit: &'a Unit,
    pub(super) raw: gimli::EntriesRaw<'a, Reader>,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(unit: &'a Unit, offset: usize) -> Option<Self> {
        Some(Cursor { unit, raw: unit.raw.entries_raw(Some(UnitOffset(offset))).ok()? })
    }

    pub(super) fn offset(&self) -> usize {
        self.raw.next_offset().0
    }

    /// Passes over an entry, whose abbreviation has been read, and all that is in it.
    pub(super) fn skip(&mut self, abbreviation: &Abbreviation) -> Option<()> {
        let specs = abbreviation.attributes();
        if !abbreviation.has_children() {
            return self.raw.skip_attributes(specs).ok();
        }
        if let [before @ .., last] = specs
            && last.name() == gimli::DW_AT_sibling
        {
            self.raw.skip_attributes(before).ok()?;
            if let AttributeValue::UnitRef(sibling) =
                self.raw.read_attribute(*last).ok()?.raw_value()
                && sibling.0 > self.offset()
                && let Some(cursor) = Cursor::new(self.unit, sibling.0)
            {
                *self = cursor;
                return Some(());
            }
        } else {
            self.raw.skip_attributes(specs).ok()?;
        }
        self.skip_children()
    }

    /// Passes over the children of the entry that has just been read.
    pub(super) fn skip_children(&mut self) -> Option<()> {
        let depth = self.raw.next_depth();
        while self.raw.next_depth() >= depth {
            if let Some(abbreviation) = self.raw.read_abbreviation().ok()? {
                self.raw.skip_attributes(abbreviation.attributes()).ok()?;
            }
        }
        Some(())
    }
}

#[derive(Clone)]
pub(super) struct Die<'a> {
    pub(super) units: &'a Units,
    pub(super) unit: &'a Unit,
    pub(super) entry: gimli::DebuggingInformationEntry<Reader>,
    /// Where its children start.
    pub(super) end: usize,
}

impl<'a> Die<'a> {
    pub(super) fn read(units: &'a Units, unit: &'a Unit, offset: usize) -> Option<Self> {
        let mut cursor = Cursor::new(unit, offset)?;
        let mut entry = gimli::DebuggingInformationEntry::null();
        cursor.raw.read_entry(&mut entry).ok()?.then(|| Die {
            units,
            unit,
            entry,
            end: cursor.offset(),
        })
    }

    pub(super) fn at(&self) -> DieRef {
        DieRef { unit: self.unit.index, offset: self.entry.offset.0 as u32 }
    }

    pub(super) fn tag(&self) -> DwTag {
        self.entry.tag
    }

    pub(super) fn value(&self, name: DwAt) -> Option<AttributeValue<Reader>> {
        self.entry.attr_value(name)
    }

    pub(super) fn has(&self, name: DwAt) -> bool {
        self.entry.has_attr(name)
    }

    pub(super) fn flag(&self, name: DwAt) -> bool {
        self.value(name) == Some(AttributeValue::Flag(true))
    }

    pub(super) fn number(&self, name: DwAt) -> Option<u64> {
        self.entry.attr_value_raw(name)?.udata_value()
    }

    pub(super) fn string(&self, name: DwAt) -> Option<&'a [u8]> {
        self.unit.string(self.value(name)?)
    }

    pub(super) fn name(&self) -> Option<Cow<'a, str>> {
        self.string(gimli::DW_AT_name).map(String::from_utf8_lossy)
    }

    pub(super) fn linkage_name(&self) -> Option<Cow<'a, str>> {
        let own = |die: Die<'a>| {
            die.string(gimli::DW_AT_linkage_name)
                .or_else(|| die.string(gimli::DW_AT_MIPS_linkage_name))
        };
        self.with_origins().find_map(own).map(String::from_utf8_lossy)
    }

    pub(super) fn reference(&self, name: DwAt) -> Option<DieRef> {
        self.units.resolve(self.unit, self.value(name)?)
    }

    pub(super) fn follow(&self, name: DwAt) -> Option<Die<'a>> {
        self.units.die(self.reference(name)?)
    }

    /// This entry, then those that it completes: its abstract origin, declaration or type unit.
    pub(super) fn with_origins(&self) -> impl Iterator<Item = Die<'a>> + use<'a> {
        let links =
            [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification, gimli::DW_AT_signature];
        // The number of steps is limited, because a type unit's definition and its declaration may
        // refer to each other.
        let next = move |die: &Die<'a>| links.iter().find_map(|&link| die.follow(link));
        std::iter::successors(Some(self.clone()), next).take(MAX_HOPS)
    }

    /// The first entry of [`Self::with_origins`] that has the attribute.
    pub(super) fn first_with(&self, name: DwAt) -> Option<Die<'a>> {
        self.with_origins().find(|die| die.has(name))
    }

    /// The entry that declares this one inside its namespace or class. A definition may lie outside
    /// that scope.
    pub(super) fn declaration(&self) -> Die<'a> {
        let mut last = self.clone();
        for die in self.with_origins().skip(1) {
            let was_reached_by_specification = last.has(gimli::DW_AT_specification);
            last = die;
            if was_reached_by_specification && last.has(gimli::DW_AT_name) {
                break;
            }
        }
        last
    }

    /// The children whose tags are `wanted`. Damage ends them early.
    pub(super) fn children<F: Fn(DwTag) -> bool>(&self, wanted: F) -> Children<'a, F> {
        let cursor = if self.entry.has_children { Cursor::new(self.unit, self.end) } else { None };
        Children {
            units: self.units,
            is_damaged: self.entry.has_children && cursor.is_none(),
            cursor,
            wanted,
        }
    }
}

pub(super) struct Children<'a, F> {
    units: &'a Units,
    cursor: Option<Cursor<'a>>,
    wanted: F,
    pub(super) is_damaged: bool,
}

impl<'a, F: Fn(DwTag) -> bool> Iterator for Children<'a, F> {
    type Item = Die<'a>;

    fn next(&mut self) -> Option<Die<'a>> {
        let mut cursor = self.cursor.take()?;
        self.is_damaged = true;
        loop {
            let offset = cursor.offset();
            let Some(abbreviation) = cursor.raw.read_abbreviation().ok()? else {
                self.is_damaged = false;
                return None;
            };
            cursor.skip(abbreviation)?;
            if (self.wanted)(abbreviation.tag()) {
                let die = Die::read(self.units, cursor.unit, offset)?;
                (self.cursor, self.is_damaged) = (Some(cursor), false);
                return Some(die);
            }
        }
    }
}

impl Unit {
    pub(super) fn string(&self, value: AttributeValue<Reader>) -> Option<&[u8]> {
        match self.pooled(value) {
            // Names of templates are long, and gimli looks for their ends a byte at a time.
            Some(rest) => Some(&rest[..memchr::memchr(0, rest)?]),
            None => Some(self.part.types.attr_string(&self.raw, value).ok()?.slice()),
        }
    }

    /// All of `.debug_str` from where a string starts, if it is stored there.
    #[inline]
    pub(super) fn pooled(&self, value: AttributeValue<Reader>) -> Option<&[u8]> {
        let dwarf = &self.part.types;
        let offset = match value {
            AttributeValue::DebugStrRef(offset) => offset,
            AttributeValue::DebugStrOffsetsIndex(index) => {
                dwarf.string_offset(&self.raw, index).ok()?
            }
            _ => return None,
        };
        gimli::Section::reader(&dwarf.debug_str).slice().get(offset.0..)
    }

    pub(super) fn address(&self, value: AttributeValue<Reader>) -> Option<u64> {
        self.part.types.attr_address(&self.raw, value).ok()?
    }

    /// Whether an address is that of code or data which the linker discarded. Linkers write 0 or -1
    /// for those.
    pub(super) fn is_discarded(&self, address: u64) -> bool {
        address == 0 || self.raw.header.is_tombstone_address(address)
    }
}

pub(super) fn is_record(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type
    )
}

pub(super) fn is_template_parameter(tag: DwTag) -> bool {
    matches!(
        tag,
        gimli::DW_TAG_template_type_parameter
            | gimli::DW_TAG_template_value_parameter
            | gimli::DW_TAG_GNU_template_template_param
            | gimli::DW_TAG_GNU_template_parameter_pack
    )
}

/// The bits of a constant, to be cut to the size of its type. Only a signed form is sign-extended.
pub(super) fn constant_bits(value: AttributeValue<Reader>) -> Option<u128> {
    use gimli::{Endianity, Reader as _};
    match value {
        AttributeValue::Sdata(value) => Some(value as u128),
        AttributeValue::Data16(value) => Some(value),
        AttributeValue::Block(block) if block.len() <= 16 => {
            let push = |bits: u128, byte: &u8| bits << 8 | u128::from(*byte);
            let bytes = block.slice().iter();
            Some(if block.endian().is_big_endian() {
                bytes.fold(0, push)
            } else {
                bytes.rev().fold(0, push)
            })
        }
        other => other.udata_value().map(u128::from),
    }
}
