//! A PDB as a module's debug info.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use foldhash::{HashMap, HashSet};
use rookscope_memory::Thread;

use super::arguments::NameOwner;
use super::cursor::records;
use super::file::Pdb;
use super::index::{self, NameTable, TypeIndex, definitions};
use super::spelling::{ends_with_path, source_name, template};
use super::symbol::{self, DataKind, DataSymbol};
use super::type_stream::{Field, Tag, TagKind};
use crate::format::{DebugInfo, Definition, GlobalEntry, Named, Outline, Token, TraitVtable};
use crate::names::{STANDARD_INLINE_NAMESPACES, last_stem};
use crate::stack::MachineFrame;
use crate::{Language, Local, Source, Symbols, TypeId, Variable};

pub(super) struct PdbInfo {
    pub(super) pdb: Pdb,
    pub(super) module: usize,
    base: u64,
    /// By type index, and by whether Rust's names are wanted.
    pub(super) type_ids: Mutex<HashMap<(u32, bool), TypeId>>,
    type_index: OnceLock<TypeIndex>,
    data_index: OnceLock<NameTable>,
    enumerator_index: OnceLock<NameTable>,
    function_statics: OnceLock<Vec<(String, Handle)>>,
    /// The addresses of global variables, in order, with the offsets of their records.
    data_addresses: OnceLock<Vec<(u32, u32)>>,
}

#[derive(Clone, Copy)]
pub(super) struct Context<'a> {
    pub(super) info: &'a PdbInfo,
    pub(super) symbols: &'a Symbols,
}

/// What a [`Token`] stands for.
#[derive(Clone, Copy)]
pub(super) enum Handle {
    Type(u32),
    /// A type's nested type or enumerator, by its position among the fields.
    Field(u32, u32),
    /// A record among the global symbols.
    Global(u32),
    /// A record among a unit's symbols.
    InUnit(u16, u32),
}

impl From<Handle> for Token {
    fn from(handle: Handle) -> Token {
        let (sort, high, low) = match handle {
            Handle::Type(index) => (0, 0, index),
            Handle::Field(index, position) => (1, position, index),
            Handle::Global(offset) => (2, 0, offset),
            Handle::InUnit(unit, offset) => (3, unit.into(), offset),
        };
        Token(sort << 62 | u64::from(high & 0x3fff_ffff) << 32 | u64::from(low))
    }
}

impl From<Token> for Handle {
    fn from(Token(bits): Token) -> Handle {
        let (high, low) = ((bits >> 32) as u32 & 0x3fff_ffff, bits as u32);
        match bits >> 62 {
            0 => Handle::Type(low),
            1 => Handle::Field(low, high),
            2 => Handle::Global(low),
            _ => Handle::InUnit(high as u16, low),
        }
    }
}

impl PdbInfo {
    pub(super) fn new(pdb: Pdb, module: usize, base: u64) -> PdbInfo {
        let (type_ids, type_index, data_index, enumerator_index, function_statics, data_addresses) =
            Default::default();
        PdbInfo {
            pdb,
            module,
            base,
            type_ids,
            type_index,
            data_index,
            enumerator_index,
            function_statics,
            data_addresses,
        }
    }

    pub(super) fn context<'a>(&'a self, symbols: &'a Symbols) -> Context<'a> {
        Context { info: self, symbols }
    }

    /// None for code or data that a tool removed after linking.
    pub(super) fn address(&self, rva: u32) -> Option<u64> {
        Some(self.base.wrapping_add(self.pdb.to_image(rva)?.into()))
    }

    pub(super) fn rva(&self, address: u64) -> Option<u32> {
        self.pdb.to_linked(address.checked_sub(self.base)?.try_into().ok()?)
    }

    pub(super) fn type_index(&self) -> &TypeIndex {
        self.type_index.get_or_init(|| TypeIndex::new(&self.pdb))
    }

    pub(super) fn data_index(&self) -> &NameTable {
        self.data_index.get_or_init(|| index::data(&self.pdb))
    }

    pub(super) fn enumerator_index(&self) -> &NameTable {
        self.enumerator_index.get_or_init(|| index::enumerators(&self.pdb))
    }

    pub(super) fn function_statics(&self) -> &[(String, Handle)] {
        self.function_statics.get_or_init(|| index::function_statics(&self.pdb))
    }

    /// The definition of the class, union or enum at `index`, which may be a forward reference.
    pub(super) fn defined(&self, index: u32) -> Option<(u32, Tag<'_>)> {
        let (pdb, tag) = (&self.pdb, self.pdb.types().tag(index)?);
        if !tag.is_forward {
            return Some((index, tag));
        }
        let index =
            self.type_index().definition(pdb, tag.unique_name.as_ref().unwrap_or(&tag.name))?;
        Some((index, pdb.types().tag(index)?))
    }

    /// The type that a token describes or, if it is a typedef, stands for.
    fn type_behind(&self, handle: Handle) -> Option<u32> {
        match handle {
            Handle::Type(index) => Some(index),
            Handle::Field(index, position) => {
                let types = self.pdb.types();
                match types.fields(types.tag(index)?.fields).nth(position as usize)? {
                    Field::Nested { ty, .. } => Some(ty),
                    _ => None,
                }
            }
            handle => Some(self.data_symbol(handle)?.ty),
        }
    }

    pub(super) fn data_symbol(&self, handle: Handle) -> Option<DataSymbol<'_>> {
        symbol::data_symbol(match handle {
            Handle::Global(offset) => records(&self.pdb.symbols, offset).next()?,
            Handle::InUnit(unit, offset) => self.pdb.unit_symbols(unit.into(), offset).next()?,
            _ => return None,
        })
    }

    /// The constants of a Rust enum with exactly this name, as the PDB spells it.
    pub(super) fn data_named(&self, name: &str) -> impl Iterator<Item = DataSymbol<'_>> {
        self.data_index()
            .get(name)
            .filter_map(|offset| self.data_symbol(Handle::Global(offset)))
            .filter(move |it| it.name == name)
    }

    /// The global variables that start at the nearest address at or before `rva`.
    fn data_before(&self, rva: u32) -> impl Iterator<Item = (u32, DataSymbol<'_>)> {
        let all = self.data_addresses.get_or_init(|| {
            let place = |record| match symbol::data_symbol(record)?.kind {
                DataKind::Static(place) => Some((self.pdb.rva(place)?, record.offset)),
                _ => None,
            };
            let mut all: Vec<_> = records(&self.pdb.symbols, 0).filter_map(place).collect();
            all.sort_unstable();
            all
        });
        let before = &all[..all.partition_point(|entry| entry.0 <= rva)];
        let nearest = before.chunk_by(|a, b| a.0 == b.0).next_back().unwrap_or_default();
        nearest
            .iter()
            .filter_map(|&(start, offset)| Some((start, self.data_symbol(Handle::Global(offset))?)))
    }

    pub(super) fn variable_around(
        &self,
        symbols: &Symbols,
        rva: u32,
    ) -> Option<(String, Range<u32>)> {
        self.data_before(rva).find_map(|(start, data_symbol)| {
            let language = self.pdb.language_at(start);
            let size = symbols
                .ty(symbols.strip(self.context(symbols).type_id(data_symbol.ty, language)))
                .size?;
            let range = start..start.checked_add(size.try_into().ok()?)?;
            range
                .contains(&rva)
                .then(|| (source_name(&data_symbol.name, language == Language::Rust).into(), range))
        })
    }

    /// The classes, unions and enums with these stems, each with its index.
    fn tags_named(&self, stems: &[&str]) -> Vec<(u32, String)> {
        let mut seen = HashSet::default();
        let indices: Vec<u32> =
            stems.last().into_iter().flat_map(|last| self.type_index().by_stem.get(last)).collect();
        let named = |index| {
            let tag = self.pdb.types().tag(index)?;
            let name =
                Some(tag.source_name()).filter(|name| ends_with_path(name, stems) == Some(true))?;
            seen.insert((tag.name, tag.unique_name)).then_some((index, name))
        };
        // From the end: an incremental link leaves stale definitions before the current one.
        let mut found: Vec<_> = indices.into_iter().rev().filter_map(named).collect();
        found.reverse();
        found
    }

    fn typedefs_named(&self, stems: &[&str]) -> Vec<Named> {
        let Some((last, outer)) = stems.split_last() else { return Vec::new() };
        let mut found = Vec::new();
        for (index, owner) in self.tags_named(outer) {
            let fields = self
                .pdb
                .types()
                .tag(index)
                .into_iter()
                .flat_map(|tag| self.pdb.types().fields(tag.fields));
            for (position, field) in (0..).zip(fields) {
                if matches!(&field, Field::Nested { name, .. } if name == last) {
                    found.push(Named {
                        name: format!("{owner}::{last}"),
                        token: Handle::Field(index, position).into(),
                    });
                }
            }
        }
        for handle in self.data_index().get(last).map(Handle::Global) {
            let name = self
                .data_symbol(handle)
                .filter(|it| it.kind == DataKind::Typedef)
                .map(|it| source_name(&it.name, false).into_owned());
            let name = name.filter(|name| ends_with_path(name, stems) == Some(true));
            found.extend(name.map(|name| Named { name, token: handle.into() }));
        }
        found
    }
}

impl DebugInfo for Arc<PdbInfo> {
    fn types_named(&self, _symbols: &Symbols, stems: &[&str]) -> Vec<Named> {
        let tags = self.tags_named(stems).into_iter();
        let mut found: Vec<_> =
            tags.map(|(index, name)| Named { name, token: Handle::Type(index).into() }).collect();
        // Every class is also listed as a typedef of its own name.
        let classes: HashSet<_> = found.iter().map(|named| named.name.clone()).collect();
        found.extend(
            self.typedefs_named(stems).into_iter().filter(|it| !classes.contains(&it.name)),
        );
        found
    }

    fn records(&self, _symbols: &Symbols) -> Vec<Named> {
        let is_wrapper = |name: &str| {
            name.starts_with("enum2$")
                && last_stem(name).strip_prefix("Variant").is_some_and(|n| n.parse::<u32>().is_ok())
        };
        let records = definitions(&self.pdb)
            .filter(|(_, tag)| !matches!(tag.kind, TagKind::Enum { .. }) && !is_wrapper(&tag.name));
        records
            .map(|(index, tag)| Named {
                name: tag.source_name(),
                token: Handle::Type(index).into(),
            })
            .collect()
    }

    fn type_id(&self, symbols: &Symbols, token: Token) -> TypeId {
        let (context, types) = (self.context(symbols), self.pdb.types());
        let alias = || match token.into() {
            Handle::Field(index, position) => {
                let owner = types.tag(index)?;
                let Field::Nested { name, ty } =
                    types.fields(owner.fields).nth(position as usize)?
                else {
                    return None;
                };
                Some((format!("{}::{name}", owner.source_name()), ty))
            }
            handle => self
                .data_symbol(handle)
                .map(|data_symbol| (source_name(&data_symbol.name, false).into(), data_symbol.ty)),
        };
        if let Handle::Type(index) = token.into() {
            return context.type_id(index, Language::Cpp);
        }
        alias().map_or(TypeId::UNKNOWN, |(name, ty)| match context.type_id(ty, Language::Cpp) {
            target if symbols.type_name(target) == name => target,
            target => context.typedef(target, &name),
        })
    }

    /// A PDB does not say, so only the names that standard libraries use count.
    fn is_inline_namespace(&self, _: &Symbols, path: &[&str]) -> bool {
        path.last().is_some_and(|name| STANDARD_INLINE_NAMESPACES.contains(name))
    }

    fn outline(&self, token: Token) -> Option<Outline> {
        self.outline_of(self.type_behind(token.into())?)
    }

    fn is_typedef(&self, token: Token) -> bool {
        !matches!(token.into(), Handle::Type(_))
    }

    fn enclosing_record(&self, token: Token) -> Option<Token> {
        let outer = match token.into() {
            Handle::Type(index) => self.class_around(index)?,
            // An enumerator is a member of the class around its enum.
            Handle::Field(index, _) if self.type_behind(token.into()).is_none() => {
                self.class_around(index)?
            }
            Handle::Field(index, _) => index,
            _ => return None,
        };
        Some(Handle::Type(outer).into())
    }

    fn unit_of(&self, token: Token) -> Option<u64> {
        let (Handle::Type(index) | Handle::Field(index, _)) = token.into() else { return None };
        self.private_unit(index)
    }

    fn virtual_function(&self, symbols: &Symbols, record: Token, slot: u64) -> Option<String> {
        let (Handle::Type(index), types) = (record.into(), self.pdb.types()) else { return None };
        let wanted = slot.checked_mul(symbols.abi.pointer_size)?;
        types.fields(types.tag(index)?.fields).find_map(|field| match field {
            Field::NewVirtual { name, vtable_offset } if u64::from(vtable_offset) == wanted => {
                Some(name.into())
            }
            _ => None,
        })
    }

    fn is_generated(&self, token: Token) -> bool {
        let unit = |data_symbol: DataSymbol| match data_symbol.kind {
            DataKind::Static(place) | DataKind::ThreadLocal(place) => {
                self.pdb.unit_at(self.pdb.rva(place)?)
            }
            _ => None,
        };
        self.data_symbol(token.into()).is_some_and(|data_symbol| {
            data_symbol.name.starts_with("std::")
                || unit(data_symbol)
                    .and_then(|it| self.pdb.units.get(it))
                    .is_some_and(|it| it.is_runtime)
        })
    }

    fn define(&self, symbols: &Symbols, token: Token) -> Option<Definition> {
        let Handle::Type(index) = token.into() else { return None };
        self.context(symbols).define(index)
    }

    fn globals(&self, symbols: &Symbols, stems: Option<&[&str]>) -> Vec<GlobalEntry> {
        self.context(symbols).globals(stems)
    }

    fn global(&self, symbols: &Symbols, token: Token, thread: Option<&Thread>) -> Option<Variable> {
        self.context(symbols).global(token.into(), thread)
    }

    fn shares_unit(&self, token: Token, address: u64) -> bool {
        let unit_of = |kind| match kind {
            DataKind::Static(place) => self.pdb.unit_at(self.pdb.rva(place)?),
            _ => None,
        };
        let unit = self.data_symbol(token.into()).and_then(|data_symbol| unit_of(data_symbol.kind));
        unit.is_some() && unit == self.rva(address).and_then(|rva| self.pdb.unit_at(rva))
    }

    /// rustc describes a vtable as the static `impl$<Type, Trait>::vtable$`.
    fn trait_vtables(&self, symbols: &Symbols, address: u64) -> Vec<TraitVtable> {
        let Some(rva) = self.rva(address) else { return Vec::new() };
        let vtable = |(_, data_symbol): (u32, DataSymbol)| {
            let (_, arguments) = template(data_symbol.name.strip_suffix("::vtable$")?)?;
            let [ty, trait_name] = arguments[..] else { return None };
            let ty = self.context(symbols).type_spelled(ty, NameOwner::RUST, 0)?;
            Some(TraitVtable {
                ty,
                trait_name: source_name(trait_name, true).into(),
                is_lookalike: false,
            })
        };
        self.data_before(rva).filter(|(start, _)| *start == rva).filter_map(vtable).collect()
    }

    fn functions_at(&self, address: u64) -> Vec<Token> {
        let scopes = self.rva(address).and_then(|rva| self.scopes_at(rva)).unwrap_or_default();
        scopes.into_iter().map(|scope| scope.handle().into()).collect()
    }

    fn function_name(&self, _symbols: &Symbols, function: Token) -> Option<String> {
        self.scope_name(self.scope(function.into())?)
    }

    fn function_start(&self, address: u64) -> Option<u64> {
        self.address(self.function_around(self.rva(address)?)?.1.start)
    }

    fn inlined_at(&self, function: Token) -> Option<Source> {
        self.call_site(self.scope(function.into())?)
    }

    fn line_at(&self, address: u64) -> Option<Source> {
        let rva = self.rva(address)?;
        self.line_in(*self.scopes_at(rva)?.first()?, rva)
    }

    fn source_checksum(&self, address: u64, file: &str) -> Option<crate::Checksum> {
        self.checksum(self.scopes_at(self.rva(address)?)?.first()?.unit, file)
    }

    fn locals(
        &self,
        symbols: &Symbols,
        frame: MachineFrame<'_>,
        function: Token,
        name: Option<&str>,
    ) -> Vec<Local> {
        self.scope(function.into())
            .and_then(|scope| self.context(symbols).locals(scope, frame, name))
            .unwrap_or_default()
    }

    fn recorded_name(&self, token: Token) -> Option<String> {
        let Handle::Type(index) = token.into() else { return None };
        Some(self.pdb.types().tag(index)?.name.into())
    }
}
