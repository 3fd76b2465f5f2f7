//! Gives each type entry its id. Records and enums are read later, in `records`.

use std::cell::RefCell;

use gimli::AttributeValue;
use rookscope_memory::Machine;

use super::Context;
use super::die::{Die, DieRef, is_record};
use crate::format::DebugInfo;
use crate::types::{DeclarationSite, Description, MAX_DEPTH};
use crate::{Character, FloatFormat, Kind, Language, Record, TypeId, lock, names};

/// More than any array has, and few enough to name.
const MAX_DIMENSIONS: usize = 64;

thread_local! {
    /// The types whose ids this thread is working out, each for the name of the one before.
    static IN_PROGRESS: RefCell<Vec<(usize, DieRef)>> = const { RefCell::new(Vec::new()) };
}

impl Context<'_> {
    /// The type that an attribute refers to. To have none means `void`.
    pub(super) fn type_at(&self, die: &Die<'_>, attribute: gimli::DwAt) -> TypeId {
        match die.reference(attribute) {
            Some(at) => self.type_id(at),
            None if die.has(attribute) => TypeId::UNKNOWN,
            None => TypeId::VOID,
        }
    }

    pub(super) fn type_of(&self, die: &Die<'_>) -> TypeId {
        self.type_at(die, gimli::DW_AT_type)
    }

    pub(super) fn type_id(&self, at: DieRef) -> TypeId {
        if let Some(&known) = lock(&self.info.type_ids).get(&at) {
            return known;
        }
        let key = (self.info.module, at);
        if IN_PROGRESS.with_borrow(|open| open.len() >= MAX_DEPTH || open.contains(&key)) {
            return TypeId::UNKNOWN;
        }
        IN_PROGRESS.with_borrow_mut(|open| open.push(key));
        let id =
            self.info.units.die(at).and_then(|die| self.enter(&die)).unwrap_or(TypeId::UNKNOWN);
        IN_PROGRESS.with_borrow_mut(Vec::pop);
        *lock(&self.info.type_ids).entry(at).or_insert(id)
    }

    fn enter(&self, die: &Die<'_>) -> Option<TypeId> {
        let types = &self.symbols.types;
        let (language, size) = (self.info.language(die.unit), die.number(gimli::DW_AT_byte_size));
        if let Some(definition) = die.reference(gimli::DW_AT_signature) {
            return Some(self.type_id(definition));
        }
        let qualified = |is_const, is_volatile| {
            types
                .derived(Kind::Qualified { target: self.type_of(die), is_const, is_volatile }, None)
        };
        Some(match die.tag() {
            gimli::DW_TAG_base_type => self.base_type(die, language, size?)?,
            gimli::DW_TAG_pointer_type => match (die.name(), self.type_of(die)) {
                (Some(name), target) if language == Language::Rust => {
                    let kind = if name.starts_with('&') {
                        Kind::Reference(target)
                    } else {
                        Kind::Pointer(target)
                    };
                    types.named(name.into(), language, kind, None)
                }
                (_, target) => self.symbols.pointer_to(target),
            },
            gimli::DW_TAG_reference_type => types.derived(Kind::Reference(self.type_of(die)), None),
            gimli::DW_TAG_rvalue_reference_type => {
                types.derived_with("&&", Kind::Reference(self.type_of(die)), None)
            }
            gimli::DW_TAG_const_type => qualified(true, false),
            gimli::DW_TAG_volatile_type => qualified(false, true),
            gimli::DW_TAG_restrict_type
            | gimli::DW_TAG_atomic_type
            | gimli::DW_TAG_immutable_type => qualified(false, false),
            gimli::DW_TAG_typedef | gimli::DW_TAG_template_alias => types.named(
                self.qualified_name(die),
                language,
                Kind::Typedef(self.type_of(die)),
                None,
            ),
            gimli::DW_TAG_array_type => self.array(die)?,
            gimli::DW_TAG_subroutine_type => self.function(die),
            gimli::DW_TAG_ptr_to_member_type => {
                let class = self.type_at(die, gimli::DW_AT_containing_type);
                types.derived(Kind::MemberPointer { class, target: self.type_of(die) }, size)
            }
            gimli::DW_TAG_unspecified_type => match die.name() {
                Some(name) if name.contains("nullptr") => {
                    types.named(name.into(), language, Kind::Pointer(TypeId::VOID), None)
                }
                _ => TypeId::VOID,
            },
            tag if is_record(tag) && die.flag(gimli::DW_AT_declaration) => {
                let name = self.qualified_name(die);
                let unit = match language {
                    _ if names::is_private(&name) => self.info.unit_of(die.at().into()),
                    Language::C => self.defining_unit(die),
                    _ => None,
                };
                let site = DeclarationSite { module: self.info.module, unit };
                types.declaration(name, language, tag == gimli::DW_TAG_union_type, site)
            }
            tag if is_record(tag) || tag == gimli::DW_TAG_enumeration_type => {
                self.deferred(die, language)
            }
            _ => return None,
        })
    }

    fn deferred(&self, die: &Die<'_>, language: Language) -> TypeId {
        let name = self.qualified_name(die);
        let mut at = die.at();
        // An enum may be declared with its size, and have its enumerators elsewhere.
        if die.flag(gimli::DW_AT_declaration) {
            let mut namesakes = self.types_named(&names::stems(&name));
            namesakes.retain(|it| it.name == name && !self.info.is_typedef(it.token));
            // The same enum has the same size and line everywhere, and so one entry in the index.
            if let [only] = &namesakes[..]
                && !names::is_private(&name)
            {
                at = only.token.into();
            }
        }
        let described = Description { module: self.info.module, token: at.into() };
        self.symbols.intern_definition(name, language, described)
    }

    fn base_type(&self, die: &Die<'_>, language: Language, size: u64) -> Option<TypeId> {
        let AttributeValue::Encoding(encoding) = die.value(gimli::DW_AT_encoding)? else {
            return None;
        };
        let name = die.name().unwrap_or_default();
        let language = if language == Language::Rust { language } else { Language::C };
        let character = match &*name {
            "char" if language == Language::Rust => Some(Character::Rust),
            "char" => Some(Character::Char),
            "char8_t" => Some(Character::Char8),
            "char16_t" => Some(Character::Char16),
            "char32_t" => Some(Character::Char32),
            "wchar_t" => Some(Character::Wide),
            _ => None,
        };
        let kind = match encoding {
            // Rust's `()` and `!`.
            _ if size == 0 => Kind::Record(Record::default()),
            gimli::DW_ATE_complex_float => {
                let half = self.float(&name, size / 2);
                let part = self.symbols.types.named(
                    format!("half of {name}"),
                    language,
                    half,
                    Some(size / 2),
                );
                Kind::Array { element: part, count: Some(2) }
            }
            _ if size > 16 => Kind::Unknown,
            gimli::DW_ATE_boolean => Kind::Bool,
            gimli::DW_ATE_float => self.float(&name, size),
            gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => {
                Kind::Integer { signed: true, character }
            }
            gimli::DW_ATE_unsigned
            | gimli::DW_ATE_unsigned_char
            | gimli::DW_ATE_UTF
            | gimli::DW_ATE_address => Kind::Integer { signed: false, character },
            _ => Kind::Unknown,
        };
        Some(self.symbols.types.named(name.into(), language, kind, Some(size)))
    }

    fn float(&self, name: &str, size: u64) -> Kind {
        let is_x86 = matches!(self.symbols.target.arch().machine, Machine::X86 | Machine::X86_64);
        Kind::Float(match size {
            2 if name.contains("bf16") => FloatFormat::Brain,
            10..=16 if is_x86 && !name.contains("128") => FloatFormat::X87,
            2..=16 => FloatFormat::Ieee,
            _ => return Kind::Unknown,
        })
    }

    fn array(&self, die: &Die<'_>) -> Option<TypeId> {
        let mut counts: Vec<_> = die
            .children(|tag| tag == gimli::DW_TAG_subrange_type)
            .map(|it| element_count(&it))
            .collect();
        if counts.is_empty() {
            counts.push(None);
        }
        let wrap =
            |element, count| self.symbols.types.derived(Kind::Array { element, count }, None);
        (counts.len() <= MAX_DIMENSIONS)
            .then(|| counts.into_iter().rev().fold(self.type_of(die), wrap))
    }

    fn function(&self, die: &Die<'_>) -> TypeId {
        let (mut parameters, mut variadic, mut mark) = (Vec::new(), false, String::new());
        for child in die.children(|tag| {
            matches!(tag, gimli::DW_TAG_formal_parameter | gimli::DW_TAG_unspecified_parameters)
        }) {
            if child.tag() == gimli::DW_TAG_unspecified_parameters {
                variadic = true;
            } else if !child.flag(gimli::DW_AT_artificial) {
                parameters.push(self.type_of(&child));
            } else if self.symbols.type_name(self.type_of(&child)).starts_with("const ") {
                mark = " const".into();
            }
        }
        self.symbols.types.derived_with(
            &mark,
            Kind::Function { result: self.type_of(die), parameters, variadic },
            None,
        )
    }
}

/// The length of one dimension of an array.
pub(super) fn element_count(range: &Die<'_>) -> Option<u64> {
    let from_bound = || match range.entry.attr_value_raw(gimli::DW_AT_upper_bound)? {
        AttributeValue::Sdata(-1) | AttributeValue::Data4(u32::MAX) => Some(0),
        bound => Some(bound.udata_value()?.wrapping_add(1)),
    };
    range.number(gimli::DW_AT_count).or_else(from_bound)
}
