//! Gives each type record its id. Records and enums are read later, in `records`.

use super::cursor::RawRecord;
use super::info::{Context, Handle};
use super::type_stream::{self, FIRST_INDEX, Tag, TagKind};
use crate::types::{DeclarationSite, Description, MAX_DEPTH};
use crate::{Character, FloatFormat, Kind, Language, TypeId, lock};

impl Context<'_> {
    /// The id of the type at `index`. A PDB has only C's names for the built-in types, so
    /// `language` says which language's names to give them.
    pub(super) fn type_id(&self, index: u32, language: Language) -> TypeId {
        self.type_within(index, language, 0)
    }

    fn type_within(&self, index: u32, language: Language, depth: usize) -> TypeId {
        let key = (index, language == Language::Rust);
        if let Some(&known) = lock(&self.info.type_ids).get(&key) {
            return known;
        }
        let id = match index {
            ..FIRST_INDEX => self.built_in(index, language),
            _ if depth >= MAX_DEPTH => None,
            _ => self.enter(index, language, depth + 1),
        };
        *lock(&self.info.type_ids).entry(key).or_insert(id.unwrap_or(TypeId::UNKNOWN))
    }

    fn enter(&self, index: u32, language: Language, depth: usize) -> Option<TypeId> {
        let (types, pdb) = (&self.symbols.types, &self.info.pdb);
        let RawRecord { kind, mut body, .. } = pdb.types().get(index)?;
        // A record only refers to earlier ones, so there is no cycle.
        let part = |part: u32| {
            if part < index { self.type_within(part, language, depth) } else { TypeId::UNKNOWN }
        };
        let qualified = |target, is_const, is_volatile| match is_const || is_volatile {
            true => types.derived(Kind::Qualified { target, is_const, is_volatile }, None),
            false => target,
        };
        Some(match kind {
            type_stream::MODIFIER => {
                let (target, flags) = (part(body.u32()?), body.u16()?);
                qualified(target, flags & 1 != 0, flags & 2 != 0)
            }
            type_stream::POINTER => {
                let (target, flags) = (part(body.u32()?), body.u32()?);
                let size = Some(u64::from(flags >> 13 & 0x3f)).filter(|&size| size != 0);
                let odd_size = size.filter(|&size| size == 4 && self.symbols.abi.pointer_size == 8);
                let pointer = match flags >> 5 & 7 {
                    1 => types.derived(Kind::Reference(target), None),
                    4 => types.derived_with("&&", Kind::Reference(target), None),
                    2 | 3 => types
                        .derived(Kind::MemberPointer { class: part(body.u32()?), target }, size),
                    _ => types.derived(Kind::Pointer(target), odd_size),
                };
                qualified(pointer, flags & 0x400 != 0, flags & 0x200 != 0)
            }
            type_stream::ARRAY => {
                let (element_index, size) = (body.u32()?, body.skip(4)?.size()?);
                let element = part(element_index);
                // Only the size in bytes is recorded.
                let count = self.size_of(element_index, 0).and_then(|each| size.checked_div(each));
                let count = if language == Language::Rust {
                    count.or(Some(0))
                } else {
                    count.filter(|&count| count > 0)
                };
                types.derived(Kind::Array { element, count }, None)
            }
            type_stream::FUNCTION | type_stream::METHOD => {
                let result = part(body.u32()?);
                let mut list = pdb
                    .types()
                    .get(body.skip(if kind == type_stream::METHOD { 12 } else { 4 })?.u32()?)?
                    .body;
                let mut indices: Vec<u32> = (0..list.u32()?).map_while(|_| list.u32()).collect();
                let variadic = indices.pop_if(|last| *last == 0).is_some();
                types.derived(
                    Kind::Function {
                        result,
                        parameters: indices.into_iter().map(part).collect(),
                        variadic,
                    },
                    None,
                )
            }
            type_stream::BIT_FIELD => part(body.u32()?),
            type_stream::ALIAS => self.typedef(part(body.u32()?), &body.text()?),
            _ => self.tagged(index, &pdb.types().tag(index)?),
        })
    }

    pub(super) fn typedef(&self, target: TypeId, name: &str) -> TypeId {
        self.symbols.types.named(name.into(), Language::Cpp, Kind::Typedef(target), None)
    }

    fn tagged(&self, index: u32, tag: &Tag) -> TypeId {
        let (name, language, module) = (tag.source_name(), tag.language(), self.info.module);
        let is_enum = matches!(tag.kind, TagKind::Enum { .. });
        match self.info.defined(index).map(|it| it.0).or(is_enum.then_some(index)) {
            Some(index) => {
                let described = Description { module, token: Handle::Type(index).into() };
                self.symbols.intern_definition(name, language, described)
            }
            None => {
                let site = DeclarationSite { module, unit: self.info.private_unit(index) };
                self.symbols.types.declaration(name, language, tag.kind == TagKind::Union, site)
            }
        }
    }

    /// A type's size, read from its records. The type model cannot be asked, because the type may
    /// point to the array that needs this size.
    fn size_of(&self, index: u32, depth: usize) -> Option<u64> {
        let Some(RawRecord { kind, mut body, .. }) = self.info.pdb.types().get(index) else {
            return self.symbols.ty(self.built_in(index, Language::C)?).size;
        };
        let inner = |inner| if depth < MAX_DEPTH { self.size_of(inner, depth + 1) } else { None };
        match kind {
            type_stream::MODIFIER | type_stream::ALIAS => inner(body.u32()?),
            type_stream::POINTER => Some(u64::from(body.skip(4)?.u32()? >> 13 & 0x3f))
                .filter(|&size| size != 0)
                .or(Some(self.symbols.abi.pointer_size)),
            type_stream::ARRAY => body.skip(8)?.size(),
            _ => match self.info.pdb.types().tag(index)?.kind {
                TagKind::Enum { underlying } => inner(underlying),
                _ => self.info.defined(index).map(|(_, tag)| tag.size),
            },
        }
    }

    fn built_in(&self, index: u32, language: Language) -> Option<TypeId> {
        let (c, rust) = match index & 0xff {
            0x00 | 0x03 => ("void", "void"),
            0x08 | 0x12 => ("long", "i32"),
            0x22 => ("unsigned long", "u32"),
            0x10 | 0x68 => ("signed char", "i8"),
            0x20 | 0x69 => ("unsigned char", "u8"),
            0x11 | 0x72 => ("short", "i16"),
            0x21 | 0x73 => ("unsigned short", "u16"),
            0x74 => ("int", "i32"),
            0x75 => ("unsigned int", "u32"),
            0x13 | 0x76 => ("long long", "i64"),
            0x23 | 0x77 => ("unsigned long long", "u64"),
            0x14 | 0x78 => ("__int128", "i128"),
            0x24 | 0x79 => ("unsigned __int128", "u128"),
            0x30 => ("bool", "bool"),
            0x40 => ("float", "f32"),
            0x41 => ("double", "f64"),
            0x46 => ("_Float16", "f16"),
            0x70 => ("char", "i8"),
            0x71 => ("wchar_t", "u16"),
            0x7a => ("char16_t", "u16"),
            0x7b => ("char32_t", "char"),
            0x7c => ("char8_t", "u8"),
            _ => return None,
        };
        let plain = self.primitive(if language == Language::Rust { rust } else { c }, language)?;
        // The high bits make a pointer of it.
        match index >> 8 {
            0 => Some(plain),
            1..=6 => Some(self.symbols.pointer_to(plain)),
            _ => None,
        }
    }

    pub(super) fn primitive(&self, name: &str, language: Language) -> Option<TypeId> {
        let (kind, size) = match (name, language) {
            ("char", Language::Rust) => {
                (Kind::Integer { signed: false, character: Some(Character::Rust) }, 4)
            }
            ("bool", Language::Rust) => (Kind::Bool, 1),
            ("f16" | "_Float16", _) => (Kind::Float(FloatFormat::Ieee), 2),
            _ => return self.symbols.primitive(name),
        };
        Some(self.symbols.types.named(name.into(), language, kind, Some(size)))
    }
}
