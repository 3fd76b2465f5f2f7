//! The bodies of classes, unions and enums, and of the unions in which rustc describes its enums.

use super::info::Context;
use super::symbol::DataKind;
use super::type_stream::{self, Field, Tag, TagKind};
use crate::format::{Alignment, Definition};
use crate::{
    Base, BaseOffset, Enum, Enumerator, Kind, Language, Member, Record, TypeId, Variant, Variants,
    VirtualBase, names,
};

impl Context<'_> {
    pub(super) fn define(&self, index: u32) -> Option<Definition> {
        let tag = self.info.pdb.types().tag(index)?;
        let kind = match tag.kind {
            TagKind::Enum { underlying } => {
                return Some(Definition {
                    kind: Kind::Enum(self.enumeration(&tag, underlying)?),
                    size: None,
                    align: Alignment::NATURAL,
                });
            }
            TagKind::Union if tag.name.starts_with("enum2$<") => {
                Kind::Record(self.rust_enum(&tag)?)
            }
            _ => Kind::Record(self.record(&tag)?),
        };
        Some(Definition { kind, size: Some(tag.size), align: Alignment::NATURAL })
    }

    fn enumeration(&self, tag: &Tag, underlying: u32) -> Option<Enum> {
        let underlying = self.type_id(underlying, tag.language());
        let integer = self.symbols.by_value(underlying)?;
        let unused = 128 - 8 * integer.size.filter(|size| (1..=16).contains(size))?;
        // Compilers write a value in whichever form is shortest, whatever its sign.
        let fit = |value: i128| match integer.kind {
            Kind::Integer { signed: true, .. } => value << unused >> unused,
            _ => ((value as u128) << unused >> unused) as i128,
        };
        let enumerators =
            self.info.pdb.types().fields(tag.fields).filter_map(|field| match field {
                Field::Enumerator { name, value } => {
                    Some(Enumerator { name: name.into(), value: fit(value) })
                }
                _ => None,
            });
        Some(Enum { underlying, enumerators: enumerators.collect() })
    }

    fn record(&self, tag: &Tag) -> Option<Record> {
        let language = tag.language();
        let template_arguments = self.template_arguments(&tag.name, tag);
        let mut record = Record {
            is_union: tag.kind == TagKind::Union,
            template_arguments,
            ..Record::default()
        };
        for field in self.info.pdb.types().fields(tag.fields) {
            match field {
                Field::Member { name, ty, offset } => {
                    record.members.push(self.member(&name, ty, offset, language)?)
                }
                Field::Base { ty, offset } => {
                    record.bases.push(Base {
                        ty: self.type_id(ty, language),
                        offset: BaseOffset::Fixed(offset),
                    });
                }
                Field::VirtualBase { ty, is_direct: true, pointer_offset, slot } => {
                    let offset = BaseOffset::Virtual(VirtualBase::InTable { pointer_offset, slot });
                    record.bases.push(Base { ty: self.type_id(ty, language), offset });
                }
                Field::VtablePointer => {
                    let ty = self.symbols.pointer_to(self.symbols.pointer_to(TypeId::VOID));
                    let name = Some("__vfptr".to_owned());
                    record.members.push(Member {
                        name,
                        ty,
                        bit_offset: 0,
                        bit_size: None,
                        is_vtable_pointer: true,
                    });
                    record.has_vtable = true;
                }
                // A record with members missing would look complete, so none is given.
                Field::Damaged => return None,
                _ => {}
            }
        }
        Some(record)
    }

    fn member(&self, name: &str, ty: u32, offset: u64, language: Language) -> Option<Member> {
        let (mut bit_offset, mut bit_size) = (offset.checked_mul(8)?, None);
        if let Some(mut bits) = self
            .info
            .pdb
            .types()
            .get(ty)
            .filter(|it| it.kind == type_stream::BIT_FIELD)
            .map(|it| it.body)
        {
            bit_size = Some(bits.skip(4)?.u8()?.into());
            bit_offset = bit_offset.checked_add(bits.u8()?.into())?;
        }
        let name = Some(name.to_owned()).filter(|name| !name.is_empty());
        Some(Member {
            name,
            ty: self.type_id(ty, language),
            bit_offset,
            bit_size,
            is_vtable_pointer: false,
        })
    }

    /// The union has a `tag`, and a wrapper for each variant. A wrapper holds the variant as `value`, and
    /// has the tag's value as a constant. The variant that lends the niche has a range instead.
    fn rust_enum(&self, tag: &Tag) -> Option<Record> {
        let types = self.info.pdb.types();
        let (mut discriminant, mut wrappers) = (None, Vec::new());
        for field in types.fields(tag.fields) {
            match field {
                Field::Member { name, ty, offset } if name == "tag" => {
                    discriminant = self.member("", ty, offset, Language::Rust)
                }
                Field::Member { name, offset, .. } if name == "tag128_lo" => {
                    const U128: u32 = 0x79;
                    discriminant = self.member("", U128, offset, Language::Rust);
                }
                Field::Member { name, ty, .. } if name.starts_with("variant") => {
                    wrappers.push(self.info.defined(ty)?.1)
                }
                Field::Damaged => return None,
                _ => {}
            }
        }
        let tag_size = discriminant
            .as_ref()
            .and_then(|tag| self.symbols.by_value(tag.ty)?.size)
            .unwrap_or(16)
            .clamp(1, 16);
        let mut variants = Vec::new();
        for wrapper in wrappers {
            let (ty, offset) = types.fields(wrapper.fields).find_map(|field| match field {
                Field::Member { name, ty, offset } if name == "value" => {
                    Some((self.type_id(ty, Language::Rust), offset))
                }
                _ => None,
            })?;
            let constant = |name: &str| {
                self.constant(&format!("{}::{name}", wrapper.name)).map(|it| u128::from(it as u64))
            };
            let wide =
                || Some(constant("DISCR128_EXACT_HI")? << 64 | constant("DISCR128_EXACT_LO")?);
            let exact = constant("DISCR_EXACT")
                .or_else(wide)
                .map(|value| value & u128::MAX >> (128 - 8 * tag_size));
            // Without its constants, a variant would be taken for the one that has all other values.
            if exact.is_none() && discriminant.is_some() {
                constant("DISCR_BEGIN").or_else(|| constant("DISCR128_BEGIN_LO"))?;
            }
            let values = exact
                .filter(|_| discriminant.is_some())
                .map(|value| value..=value)
                .into_iter()
                .collect();
            let name = names::segments(self.symbols.type_name(ty)).pop()?.to_owned();
            variants.push(Variant { name, ty, offset, values });
        }
        let inner = tag.name.strip_prefix("enum2$<")?.strip_suffix('>')?;
        let template_arguments = self.template_arguments(inner, tag);
        Some(Record {
            template_arguments,
            variants: Some(Variants { discriminant, variants }),
            ..Record::default()
        })
    }

    fn constant(&self, name: &str) -> Option<i128> {
        self.info.data_named(name).find_map(|data_symbol| match data_symbol.kind {
            DataKind::Constant(value) => Some(value),
            _ => None,
        })
    }
}
