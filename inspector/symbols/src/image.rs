//! The type table of a rookscope image as debug info, with one global: `root`.

use rookscope_core::__private::{self as image, Argument, Field, Outline, TypeIndex};
use rookscope_memory::Thread;

use crate::format::{Alignment, Binary, DebugInfo, Definition, GlobalEntry, Named, Storage, Token};
use crate::{
    Character, Enum, Enumerator, FloatFormat, Kind, Language, Location, Member, Record, Symbols,
    TemplateArgument, TypeId, Variable, Variant, Variants, names,
};

const ROOT: &str = "root";
/// A constant by which a layout finds the image's blocks: they lie between the root and this.
const BLOCKS_END: &str = "rookscope_core::image::BLOCKS_END";

pub(crate) struct Image;

struct ImageTypes {
    outline: Outline,
    /// By position in the type table.
    ids: Vec<TypeId>,
}

impl Binary for Image {
    fn load_debug_info(&self, symbols: &Symbols) -> Option<Box<dyn DebugInfo>> {
        match Outline::read(symbols.target.bytes_at(0)?) {
            Ok(outline) => Some(Box::new(ImageTypes::new(symbols, outline))),
            Err(error) => {
                symbols.warn(error.to_string());
                None
            }
        }
    }
}

/// A type's token is its position; a variant's record also has the variant's, counted from one.
fn token(position: usize, variant: Option<usize>) -> Token {
    Token(position as u64 | variant.map_or(0, |variant| variant as u64 + 1) << 32)
}

impl ImageTypes {
    fn new(symbols: &Symbols, outline: Outline) -> ImageTypes {
        let mut ids: Vec<TypeId> = Vec::new();
        for (position, ty) in outline.types.types.iter().enumerate() {
            let name = outline.types.name(TypeIndex(position as u32));
            let scalar =
                |kind| symbols.types.named(name.clone(), Language::Rust, kind, Some(ty.size));
            ids.push(match (&ty.kind, &ty.arguments[..]) {
                (image::Kind::Unsigned, _) => {
                    scalar(Kind::Integer { signed: false, character: None })
                }
                (image::Kind::Signed, _) => scalar(Kind::Integer { signed: true, character: None }),
                (image::Kind::Char, _) => {
                    scalar(Kind::Integer { signed: false, character: Some(Character::Rust) })
                }
                (image::Kind::Float, _) => scalar(Kind::Float(FloatFormat::Ieee)),
                (image::Kind::Bool, _) => scalar(Kind::Bool),
                (image::Kind::Array, &[Argument::Type(element), Argument::Value(count)]) => {
                    symbols.array_of(ids[element.0 as usize], count as u64)
                }
                _ => symbols.types.deferred(
                    name,
                    Language::Rust,
                    position as u64,
                    0,
                    token(position, None),
                ),
            });
        }
        ImageTypes { outline, ids }
    }

    fn id(&self, index: TypeIndex) -> TypeId {
        self.ids[index.0 as usize]
    }

    fn member(&self, name: Option<&str>, ty: TypeIndex, offset: u64) -> Member {
        Member {
            name: name.map(String::from),
            ty: self.id(ty),
            bit_offset: offset.saturating_mul(8),
            bit_size: None,
            is_vtable_pointer: false,
        }
    }

    fn record(&self, ty: &image::Type, fields: &[Field]) -> Record {
        let argument = |argument: &Argument| match *argument {
            Argument::Type(index) => Some(TemplateArgument::Type(self.id(index))),
            // As in rustc's debug info, a const generic is only in the name.
            Argument::Value(_) => None,
        };
        Record {
            members: fields
                .iter()
                .map(|field| self.member(Some(&field.name), field.ty, field.offset))
                .collect(),
            template_arguments: ty.arguments.iter().filter_map(argument).collect(),
            ..Record::default()
        }
    }

    fn enumeration(
        &self,
        symbols: &Symbols,
        position: usize,
        tag: TypeIndex,
        variants: &[image::Variant],
    ) -> Kind {
        let (ty, tag_type) = (&self.outline.types.types[position], &self.outline.types[tag]);
        let bits = |variant: &image::Variant| {
            variant.discriminant as u64 & u64::MAX >> (64 - 8 * tag_type.size)
        };
        if ty.size == tag_type.size && variants.iter().all(|variant| variant.fields.is_empty()) {
            let enumerator = |variant: &image::Variant| Enumerator {
                name: variant.name.clone(),
                value: match tag_type.kind {
                    image::Kind::Signed => variant.discriminant.into(),
                    _ => bits(variant).into(),
                },
            };
            return Kind::Enum(Enum {
                underlying: self.id(tag),
                enumerators: variants.iter().map(enumerator).collect(),
            });
        }
        let variants = variants.iter().enumerate().map(|(index, variant)| {
            let name = format!("{}::{}", symbols.type_name(self.ids[position]), variant.name);
            let token = token(position, Some(index));
            Variant {
                name: variant.name.clone(),
                ty: symbols.types.deferred(name, Language::Rust, token.0, 0, token),
                offset: 0,
                values: vec![bits(variant).into()..=bits(variant).into()],
            }
        });
        let variants = Variants {
            discriminant: Some(self.member(None, tag, 0)),
            variants: variants.collect(),
        };
        Kind::Record(Record { variants: Some(variants), ..self.record(ty, &[]) })
    }

    fn named(&self, symbols: &Symbols, wanted: impl Fn(&image::Type) -> bool) -> Vec<Named> {
        let found = self.outline.types.types.iter().enumerate().filter(|(_, ty)| wanted(ty));
        let named = |position: usize| Named {
            name: symbols.type_name(self.ids[position]).into(),
            token: token(position, None),
        };
        found.map(|(position, _)| named(position)).collect()
    }
}

impl DebugInfo for ImageTypes {
    fn types_named(&self, symbols: &Symbols, stems: &[&str]) -> Vec<Named> {
        self.named(symbols, |ty| names::stems(&ty.name) == stems)
    }

    fn records(&self, symbols: &Symbols) -> Vec<Named> {
        self.named(symbols, |ty| matches!(ty.kind, image::Kind::Struct(_)))
    }

    fn type_id(&self, _: &Symbols, token: Token) -> TypeId {
        self.id(TypeIndex(token.0 as u32))
    }

    fn is_typedef(&self, _: Token) -> bool {
        false
    }

    fn define(&self, symbols: &Symbols, token: Token) -> Option<Definition> {
        let (position, variant) =
            (token.0 as u32 as usize, ((token.0 >> 32) as usize).checked_sub(1));
        let ty = self.outline.types.types.get(position)?;
        let kind = match (&ty.kind, variant) {
            (image::Kind::Struct(fields), _) => Kind::Record(self.record(ty, fields)),
            (image::Kind::Enum { variants, .. }, Some(variant)) => {
                Kind::Record(self.record(ty, &variants.get(variant)?.fields))
            }
            (image::Kind::Enum { tag, variants }, None) => {
                self.enumeration(symbols, position, *tag, variants)
            }
            _ => return None,
        };
        Some(Definition { kind, size: Some(ty.size), align: Alignment::Stated(ty.align.into()) })
    }

    fn globals(&self, _: &Symbols, stems: Option<&[&str]>) -> Vec<GlobalEntry> {
        let all = [(ROOT, Storage::Static), (BLOCKS_END, Storage::Constant)].into_iter().zip(0..);
        all.filter(|&((name, storage), _)| {
            stems.map_or(storage == Storage::Static, |stems| names::stems(name) == stems)
        })
        .map(|((name, storage), token)| GlobalEntry {
            name: name.into(),
            token: Token(token),
            storage,
            by_suffix: false,
        })
        .collect()
    }

    fn global(&self, symbols: &Symbols, token: Token, _: Option<&Thread>) -> Option<Variable> {
        let Outline { root, blocks_end, types } = &self.outline;
        let (ty, location) = match token {
            Token(0) => (self.id(types.root), Location::Address(*root as u64)),
            _ => {
                let bytes = (*blocks_end as u64).to_le_bytes().into();
                (symbols.integer(8, false), Location::Bytes { bytes, missing: Vec::new() })
            }
        };
        Some(Variable { name: String::new(), ty, location })
    }
}
