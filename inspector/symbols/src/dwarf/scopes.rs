//! Which entry holds which, and the qualified names that follow from it.

use std::sync::atomic::Ordering::Relaxed;

use super::die::{Cursor, Die, DieRef, is_record, is_template_parameter};
use super::units::{Unit, Units};
use super::{Context, has_no_arguments};
use crate::types::bounded;
use crate::{Kind, Language, TemplateArgument, names};

/// How many scopes may lie around a name.
pub(super) const MAX_NESTING: usize = 64;

/// After this many searches in one unit, listing all of its scopes is cheaper.
const MAX_SEARCHES: u32 = 3;

#[derive(Clone, Copy)]
struct Scope {
    start: u32,
    end: u32,
    parent: Option<u32>,
}

/// The extents of a unit's namespaces, records, enums and functions, in order of offset.
#[derive(Default)]
pub(super) struct Scopes {
    all: Vec<Scope>,
    innermost_open: Option<u32>,
}

impl Scopes {
    pub(super) fn open(&mut self, start: usize) {
        let parent = self.innermost_open.replace(self.all.len() as u32);
        self.all.push(Scope { start: start as u32, end: u32::MAX, parent });
    }

    pub(super) fn close(&mut self, end: usize) {
        if let Some(scope) = self.innermost_open.map(|index| &mut self.all[index as usize]) {
            scope.end = end as u32;
            self.innermost_open = scope.parent;
        }
    }

    /// The offset of the innermost scope around an entry.
    pub(super) fn around(&self, offset: u32) -> Option<u32> {
        let mut scope =
            self.all[self.all.partition_point(|scope| scope.start < offset).checked_sub(1)?];
        while scope.end <= offset {
            scope = self.all[scope.parent? as usize];
        }
        Some(scope.start)
    }

    /// The scopes of a unit. With `wanted`, only enough of them to tell which lie around that offset.
    fn of(unit: &Unit, wanted: Option<usize>) -> Scopes {
        let mut scopes = Scopes::default();
        // What precedes any damage still holds.
        let _ = scopes.scan(unit, wanted);
        scopes
    }

    fn scan(&mut self, unit: &Unit, wanted: Option<usize>) -> Option<()> {
        let mut cursor = Cursor::new(unit, unit.raw.header.root_offset().0)?;
        let mut is_scope = Vec::new();
        while !cursor.raw.is_empty() && wanted.is_none_or(|wanted| cursor.offset() < wanted) {
            let start = cursor.offset();
            let Some(abbreviation) = cursor.raw.read_abbreviation().ok()? else {
                if is_scope.pop()? {
                    self.close(cursor.offset());
                }
                continue;
            };
            if let Some(wanted) = wanted
                && abbreviation
                    .attributes()
                    .last()
                    .is_some_and(|it| it.name() == gimli::DW_AT_sibling)
            {
                let mut sibling = Cursor::new(unit, cursor.offset())?;
                sibling.skip(abbreviation)?;
                if sibling.offset() <= wanted {
                    cursor = sibling;
                    continue;
                }
            }
            let opens_scope = match abbreviation.tag() {
                _ if !abbreviation.has_children() => None,
                gimli::DW_TAG_namespace
                | gimli::DW_TAG_enumeration_type
                | gimli::DW_TAG_subprogram => Some(true),
                gimli::DW_TAG_lexical_block => Some(false),
                tag => (is_record(tag) || is_scope.is_empty()).then_some(is_record(tag)),
            };
            match opens_scope.filter(|_| is_scope.len() < 16 * MAX_NESTING) {
                Some(opens_scope) => {
                    cursor.raw.skip_attributes(abbreviation.attributes()).ok()?;
                    is_scope.push(opens_scope);
                    if opens_scope {
                        self.open(start);
                    }
                }
                None => cursor.skip(abbreviation)?,
            }
        }
        Some(())
    }
}

impl Units {
    /// Only clang leaves arguments out of names, and it puts the parameters before other children.
    pub(super) fn starts_with_template_parameter(&self, at: DieRef) -> bool {
        let first_child = || {
            let mut cursor = Cursor::new(self.get(at.unit)?, at.offset as usize)?;
            let own = cursor.raw.read_abbreviation().ok()?.filter(|own| own.has_children())?;
            cursor.raw.skip_attributes(own.attributes()).ok()?;
            Some(cursor.raw.read_abbreviation().ok()??.tag())
        };
        first_child().is_some_and(is_template_parameter)
    }

    /// The namespace, record, enum or function around an entry.
    pub(super) fn parent(&self, at: DieRef) -> Option<Die<'_>> {
        let unit = self.get(at.unit)?;
        // Comparing a type's copies asks once or twice in each of many units.
        let is_rare =
            unit.scopes.get().is_none() && unit.searches.fetch_add(1, Relaxed) < MAX_SEARCHES;
        let around = match is_rare {
            true => Scopes::of(unit, Some(at.offset as usize)).around(at.offset),
            false => unit.scopes.get_or_init(|| Scopes::of(unit, None)).around(at.offset),
        };
        Die::read(self, unit, around? as usize)
    }
}

pub(super) fn anonymous_name(tag: gimli::DwTag) -> &'static str {
    match tag {
        gimli::DW_TAG_namespace => names::ANONYMOUS_NAMESPACE,
        gimli::DW_TAG_union_type => "(anonymous union)",
        gimli::DW_TAG_enumeration_type => "(anonymous enum)",
        tag if is_record(tag) => "(anonymous struct)",
        _ => "(anonymous)",
    }
}

impl Context<'_> {
    pub(super) fn qualified_name(&self, die: &Die<'_>) -> String {
        let mut segments = vec![self.own_name(die)];
        let mut inner = die.declaration().at();
        for _ in 0..MAX_NESTING {
            let Some(scope) = self.info.units.parent(inner) else { break };
            if scope.tag() != gimli::DW_TAG_enumeration_type || scope.flag(gimli::DW_AT_enum_class)
            {
                segments.push(self.own_name(&scope));
            }
            inner = scope.declaration().at();
        }
        segments.reverse();
        segments.join("::")
    }

    /// The last segment of the name, with the arguments that `-gsimple-template-names` leaves out.
    fn own_name(&self, die: &Die<'_>) -> String {
        let Some(named) = die.first_with(gimli::DW_AT_name) else {
            return anonymous_name(die.tag()).into();
        };
        let name = named.name().unwrap_or_default().into_owned();
        if !has_no_arguments(name.as_bytes()) || self.info.language(named.unit) == Language::Rust {
            return name;
        }

        let Some(template) =
            die.with_origins().find(|die| self.info.units.starts_with_template_parameter(die.at()))
        else {
            return name;
        };
        let mut list = String::new();
        for argument in self.template_arguments(&template) {
            let separator = if list.is_empty() { "" } else { ", " };
            list = bounded(list + separator + &self.spell(&argument));
        }
        format!("{name}<{list}{}>", if list.ends_with('>') { " " } else { "" })
    }

    /// Writes a template argument as clang would, since only clang leaves arguments out of names.
    fn spell(&self, argument: &TemplateArgument) -> String {
        let types = &self.symbols.types;
        let (ty, value) = match argument {
            TemplateArgument::Type(ty) => return types.name(*ty).into(),
            TemplateArgument::Other(text) => return text.clone(),
            &TemplateArgument::Value { ty, value } => (self.symbols.strip(ty), value),
        };
        let letter = u8::try_from(value)
            .ok()
            .filter(|byte| matches!(byte, b' '..=b'~') && !matches!(byte, b'\'' | b'\\'));
        match (types.known_kind(ty), types.name(ty), letter) {
            (Some(Kind::Bool), ..) => (value != 0).to_string(),
            (_, "char", Some(letter)) => format!("'{}'", char::from(letter)),
            (_, "int", _) => value.to_string(),
            (_, "unsigned int", _) => format!("{value}U"),
            (_, "long", _) => format!("{value}L"),
            (_, "unsigned long", _) => format!("{value}UL"),
            (_, "long long", _) => format!("{value}LL"),
            (_, "unsigned long long", _) => format!("{value}ULL"),
            (_, name, _) => format!("({name}){value}"),
        }
    }
}
