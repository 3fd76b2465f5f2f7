//! Reads the bodies of records and enums.

use std::ops::RangeInclusive;

use gimli::{AttributeValue, Operation, Reader as _};

use super::Context;
use super::die::{Die, constant_bits, is_record, is_template_parameter};
use crate::format::{Alignment, Definition};
use crate::{
    Base, BaseOffset, Enum, Enumerator, Kind, Member, Record, TemplateArgument, TypeId, Variant,
    Variants, VirtualBase, names,
};

/// How many parts of a variant are searched for one that can have no value.
const MAX_VISITS: u32 = 500;

/// An integer type's width and sign.
#[derive(Clone, Copy)]
struct Width {
    bytes: u64,
    signed: bool,
}

impl Width {
    fn cut(self, bits: u128) -> i128 {
        let unused = 128 - 8 * self.bytes.clamp(1, 16);
        if self.signed {
            ((bits << unused) as i128) >> unused
        } else {
            ((bits << unused) >> unused) as i128
        }
    }
}

impl Context<'_> {
    pub(super) fn define(&self, die: &Die<'_>) -> Option<Definition> {
        let size = die.number(gimli::DW_AT_byte_size);
        let kind = match die.tag() {
            gimli::DW_TAG_enumeration_type => Kind::Enum(self.enumeration(die, size)),
            tag if is_record(tag) => Kind::Record(self.record(die)?),
            _ => return None,
        };
        // For a member with `alignas`, clang states the member's alignment but not the class's.
        let of_members = || {
            let members = die.children(|tag| tag == gimli::DW_TAG_member);
            let stored = members.filter(|member| !member.has(gimli::DW_AT_declaration));
            stored.filter_map(|member| member.number(gimli::DW_AT_alignment)).max().unwrap_or(1)
        };
        let stated = die.number(gimli::DW_AT_alignment).map(Alignment::Stated);
        let align = stated.unwrap_or_else(|| Alignment::AtLeast(of_members()));
        Some(Definition { kind, size, align })
    }

    fn width(&self, ty: TypeId) -> Option<Width> {
        let mut ty = self.symbols.by_value(ty)?;
        if let Kind::Enum(enumeration) = &ty.kind {
            ty = self.symbols.by_value(enumeration.underlying)?;
        }
        let signed = match ty.kind {
            Kind::Integer { signed, .. } => signed,
            Kind::Bool | Kind::Pointer(_) => false,
            _ => return None,
        };
        Some(Width { bytes: ty.size?, signed })
    }

    fn enumeration(&self, die: &Die<'_>, size: Option<u64>) -> Enum {
        let entries: Vec<_> = die.children(|tag| tag == gimli::DW_TAG_enumerator).collect();
        let underlying = match self.type_of(die) {
            TypeId::VOID => {
                let is_negative = |entry: &Die<'_>| {
                    matches!(
                        entry.value(gimli::DW_AT_const_value),
                        Some(AttributeValue::Sdata(..0))
                    )
                };
                self.symbols.integer(size.unwrap_or(4), entries.iter().any(is_negative))
            }
            stated => stated,
        };
        let width = self.width(underlying);
        let enumerator = |entry: &Die<'_>| {
            let value = width?.cut(constant_bits(entry.value(gimli::DW_AT_const_value)?)?);
            Some(Enumerator { name: entry.name()?.into(), value })
        };
        Enum { underlying, enumerators: entries.iter().filter_map(enumerator).collect() }
    }

    /// Reads a record. It gives `None` if any part is damaged, since a record with members missing
    /// would look complete.
    fn record(&self, die: &Die<'_>) -> Option<Record> {
        let mut record =
            Record { is_union: die.tag() == gimli::DW_TAG_union_type, ..Record::default() };
        let mut parts = die.children(|tag| {
            matches!(
                tag,
                gimli::DW_TAG_member | gimli::DW_TAG_inheritance | gimli::DW_TAG_variant_part
            )
        });
        for part in &mut parts {
            match part.tag() {
                gimli::DW_TAG_inheritance => {
                    record.bases.push(Base { ty: self.type_of(&part), offset: base_offset(&part)? })
                }
                gimli::DW_TAG_variant_part => record.variants = Some(self.variants(&part)?),
                _ if part.has(gimli::DW_AT_declaration) || part.has(gimli::DW_AT_external) => {}
                _ => record.members.push(self.member(&part)?),
            }
        }
        record.has_vtable = die.has(gimli::DW_AT_containing_type)
            && !die.name().is_some_and(|name| name.ends_with("{vtable_type}"))
            || record.members.iter().any(|member| member.is_vtable_pointer)
            || record.bases.iter().any(|base| matches!(base.offset, BaseOffset::Virtual(_)));
        record.template_arguments = self.template_arguments(die);
        (!parts.is_damaged).then_some(record)
    }

    fn member(&self, die: &Die<'_>) -> Option<Member> {
        let (name, ty) = (die.name(), self.type_of(die));
        let bit_size = die.number(gimli::DW_AT_bit_size);
        let mut bit_offset = match die.number(gimli::DW_AT_data_bit_offset) {
            Some(bits) => bits,
            None => fixed_offset(die)?.checked_mul(8)?,
        };
        // The older form counts from the most significant bit of a storage unit, and may be negative.
        if let Some(from_top) =
            die.entry.attr_value_raw(gimli::DW_AT_bit_offset).and_then(constant_bits)
        {
            let storage =
                die.number(gimli::DW_AT_byte_size).or_else(|| self.symbols.by_value(ty)?.size)?;
            let from_bottom =
                storage.wrapping_mul(8).wrapping_sub(from_top as u64).wrapping_sub(bit_size?);
            bit_offset = bit_offset.wrapping_add(if self.symbols.abi.is_big_endian {
                from_top as u64
            } else {
                from_bottom
            });
        }
        Some(Member {
            is_vtable_pointer: die.flag(gimli::DW_AT_artificial)
                && name.as_ref().is_some_and(|name| name.starts_with("_vptr")),
            name: name.filter(|name| !name.is_empty()).map(Into::into),
            ty,
            bit_offset,
            bit_size: bit_size.map(u32::try_from).transpose().ok()?,
        })
    }

    pub(super) fn template_arguments(&self, die: &Die<'_>) -> Vec<TemplateArgument> {
        let mut arguments = Vec::new();
        for parameter in die.children(is_template_parameter) {
            if parameter.tag() == gimli::DW_TAG_GNU_template_parameter_pack {
                arguments.extend(
                    parameter
                        .children(is_template_parameter)
                        .map(|packed| self.template_argument(&packed)),
                );
            } else {
                arguments.push(self.template_argument(&parameter));
            }
        }
        arguments
    }

    fn template_argument(&self, parameter: &Die<'_>) -> TemplateArgument {
        let ty = self.type_of(parameter);
        if parameter.tag() == gimli::DW_TAG_template_type_parameter {
            return TemplateArgument::Type(ty);
        }
        let bits = parameter.value(gimli::DW_AT_const_value).and_then(constant_bits);
        match bits.and_then(|bits| Some(self.width(ty)?.cut(bits))) {
            Some(value) => TemplateArgument::Value { ty, value },
            None => {
                let text = parameter.string(gimli::DW_AT_GNU_template_name).unwrap_or_default();
                TemplateArgument::Other(String::from_utf8_lossy(text).into())
            }
        }
    }

    fn variants(&self, part: &Die<'_>) -> Option<Variants> {
        let discriminant = match part.has(gimli::DW_AT_discr) {
            true => Some(self.member(&part.follow(gimli::DW_AT_discr)?)?),
            false => None,
        };
        let width = discriminant.as_ref().and_then(|tag| self.width(tag.ty));
        let mut variants = Vec::new();
        let mut entries = part.children(|tag| tag == gimli::DW_TAG_variant);
        for entry in &mut entries {
            let fields = self.member(&entry.children(|tag| tag == gimli::DW_TAG_member).next()?)?;
            let values = match width {
                Some(width) => discriminant_values(&entry, width)?,
                None => Vec::new(),
            };
            // The states of a future are numbered, and only their types are called `Suspend0` and so on.
            let name = match fields.name? {
                number if number.parse::<u32>().is_ok() => {
                    names::last_stem(self.symbols.type_name(fields.ty)).to_owned()
                }
                name => name,
            };
            variants.push(Variant { name, ty: fields.ty, offset: fields.bit_offset / 8, values });
        }
        // `Result<Infallible, E>` lists both variants, and nothing to tell them apart.
        if variants.iter().filter(|variant| variant.values.is_empty()).count() > 1 {
            variants.retain(|variant| {
                !variant.values.is_empty() || !self.is_uninhabited(variant.ty, &mut { MAX_VISITS })
            });
        }
        (!entries.is_damaged).then_some(Variants { discriminant, variants })
    }

    /// Whether a Rust type can have no value.
    fn is_uninhabited(&self, ty: TypeId, visits: &mut u32) -> bool {
        let Some(ty) = self.symbols.by_value(ty).filter(|_| *visits > 0) else { return false };
        *visits -= 1;
        match &ty.kind {
            _ if ty.name == "!" => true,
            Kind::Record(Record { variants: Some(all), .. }) => {
                all.variants.iter().all(|variant| self.is_uninhabited(variant.ty, visits))
            }
            Kind::Record(record) if !record.is_union => {
                record.members.iter().any(|member| self.is_uninhabited(member.ty, visits))
            }
            &Kind::Array { element, count: Some(1..) } => self.is_uninhabited(element, visits),
            _ => false,
        }
    }
}

fn discriminant_values(variant: &Die<'_>, width: Width) -> Option<Vec<RangeInclusive<u128>>> {
    let unsigned = |bits| Width { signed: false, ..width }.cut(bits) as u128;
    if let Some(value) = variant.entry.attr_value_raw(gimli::DW_AT_discr_value) {
        // LLVM writes a negative value in the shortest form that holds it.
        let extended = value.sdata_value().filter(|_| width.signed).map(|value| value as u128);
        let bits = unsigned(extended.or_else(|| constant_bits(value))?);
        return Some(vec![bits..=bits]);
    }
    let Some(AttributeValue::Block(mut list)) = variant.value(gimli::DW_AT_discr_list) else {
        return Some(Vec::new());
    };
    let mut ranges = Vec::new();
    while !list.is_empty() {
        let is_range = list.read_u8().ok()? == gimli::DW_DSC_range.0;
        let mut read = || match width.signed {
            true => list.read_sleb128().map(|value| unsigned(value as u128)),
            false => list.read_uleb128().map(u128::from),
        };
        let low = read().ok()?;
        let high = if is_range { read().ok()? } else { low };
        // A signed range across zero is two ranges of bits.
        ranges.extend(if low <= high {
            vec![low..=high]
        } else {
            vec![low..=unsigned(u128::MAX), 0..=high]
        });
    }
    Some(ranges)
}

fn operations(die: &Die<'_>) -> Option<Vec<Operation<super::Reader>>> {
    let expression = die.value(gimli::DW_AT_data_member_location)?.exprloc_value()?;
    expression.operations(die.unit.raw.encoding()).collect::<Result<_, _>>().ok()
}

pub(super) fn fixed_offset(die: &Die<'_>) -> Option<u64> {
    if !die.has(gimli::DW_AT_data_member_location) {
        return Some(0);
    }
    die.number(gimli::DW_AT_data_member_location).or_else(|| match operations(die)?.as_slice() {
        &[Operation::PlusConstant { value }] => Some(value),
        _ => None,
    })
}

fn base_offset(die: &Die<'_>) -> Option<BaseOffset> {
    if die.number(gimli::DW_AT_virtuality).unwrap_or(0) == 0 {
        return fixed_offset(die).map(BaseOffset::Fixed);
    }
    use Operation::{Deref, Minus, Pick, Plus, UnsignedConstant};
    Some(BaseOffset::Virtual(match operations(die).as_deref() {
        Some(
            &[
                Pick { index: 0 },
                Deref { .. },
                UnsignedConstant { value },
                Minus,
                Deref { .. },
                Plus,
            ],
        ) => VirtualBase::BeforeVtable(value),
        _ => VirtualBase::Unknown,
    }))
}
