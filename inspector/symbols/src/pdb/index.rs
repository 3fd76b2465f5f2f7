//! Finds a PDB's types and globals by name.

use foldhash::HashMap;

use super::cursor::records;
use super::file::Pdb;
use super::info::Handle;
use super::spelling::source_name;
use super::symbol::{self, DataKind, DataSymbol};
use super::type_stream::{Field, Tag, TagKind};
use crate::Language;
use crate::names::last_stem;
use crate::types::fingerprint;

/// Maps the hash of a name to type indices or record offsets. Hashes can collide, so a caller
/// checks the name itself.
#[derive(Default)]
pub(super) struct NameTable(Vec<(u64, u32)>);

impl NameTable {
    fn add(&mut self, name: &str, number: u32) {
        self.0.push((fingerprint(name), number));
    }

    fn sorted(mut self) -> NameTable {
        self.0.sort_unstable();
        self
    }

    pub(super) fn get(&self, name: &str) -> impl Iterator<Item = u32> + use<'_> {
        let key = fingerprint(name);
        let from = &self.0[self.0.partition_point(|entry| entry.0 < key)..];
        from.iter().take_while(move |entry| entry.0 == key).map(|entry| entry.1)
    }
}

pub(super) struct TypeIndex {
    /// Definitions by the last stem of the source's name.
    pub(super) by_stem: NameTable,
    /// By the name as the PDB has it, and by the unique name.
    by_name: NameTable,
}

impl TypeIndex {
    pub(super) fn new(pdb: &Pdb) -> TypeIndex {
        let (mut by_stem, mut by_name) = (NameTable::default(), NameTable::default());
        for (index, tag) in definitions(pdb) {
            by_stem.add(last_stem(&tag.source_name()), index);
            by_name.add(&source_name(&tag.name, false), index);
            tag.unique_name.iter().for_each(|name| by_name.add(&source_name(name, false), index));
        }
        TypeIndex { by_stem: by_stem.sorted(), by_name: by_name.sorted() }
    }

    /// The definition with this name or unique name. Incremental linking leaves old ones before the current one.
    pub(super) fn definition(&self, pdb: &Pdb, name: &str) -> Option<u32> {
        let is_named =
            |tag: Tag| tag.name == name || tag.unique_name.is_some_and(|unique| unique == name);
        self.by_name
            .get(&source_name(name, false))
            .filter(|&index| pdb.types().tag(index).is_some_and(is_named))
            .last()
    }

    /// The current definition of each type that has this name, as the PDB spells it.
    pub(super) fn definitions_named(&self, pdb: &Pdb, name: &str) -> Vec<u32> {
        let mut current = HashMap::default();
        // Clang spells an anonymous namespace in one way as a scope, and in another in an argument.
        let name = source_name(name, false);
        for index in self.by_name.get(&name) {
            let tag = pdb.types().tag(index).filter(|tag| source_name(&tag.name, false) == name);
            current.extend(tag.map(|tag| (tag.unique_name, index)));
        }
        let mut indices: Vec<_> = current.into_values().collect();
        indices.sort_unstable();
        indices
    }
}

impl Tag<'_> {
    pub(super) fn source_name(&self) -> String {
        source_name(&self.name, self.language() == Language::Rust).into_owned()
    }
}

pub(super) fn definitions(pdb: &Pdb) -> impl Iterator<Item = (u32, Tag<'_>)> {
    let types = pdb.types();
    types
        .indices()
        .filter_map(|index| Some((index, types.tag(index).filter(|tag| !tag.is_forward)?)))
}

/// The offsets of global variables, constants and typedefs, by the last stem of their names.
pub(super) fn data(pdb: &Pdb) -> NameTable {
    let mut table = NameTable::default();
    for record in records(&pdb.symbols, 0) {
        let Some(data_symbol) = symbol::data_symbol(record) else { continue };
        // The tags of Rust's enums are wanted by their whole names, and thousands share each stem.
        let key = if data_symbol.name.starts_with("enum2$") {
            &data_symbol.name
        } else {
            last_stem(&data_symbol.name)
        };
        table.add(key, record.offset);
    }
    table.sorted()
}

/// Enums, by the names of their enumerators.
pub(super) fn enumerators(pdb: &Pdb) -> NameTable {
    let mut table = NameTable::default();
    // Damaged enums could all share one long list.
    let mut lists = HashMap::default();
    for (index, tag) in definitions(pdb).filter(|(_, tag)| matches!(tag.kind, TagKind::Enum { .. }))
    {
        let uses: &mut usize = lists.entry(tag.fields).or_default();
        *uses += 1;
        for field in pdb.types().fields(tag.fields).take(if *uses > 64 { 16 } else { usize::MAX }) {
            if let Field::Enumerator { name, .. } = field {
                table.add(&name, index);
            }
        }
    }
    table.sorted()
}

/// The statics of every function, each with the function's name and `::`.
pub(super) fn function_statics(pdb: &Pdb) -> Vec<(String, Handle)> {
    let mut found = Vec::new();
    for unit in 0..pdb.units.len().min(1 << 16) {
        let (mut function, mut depth) = (None, 0usize);
        for record in pdb.unit_symbols(unit, 4) {
            if symbol::opens_scope(record.kind) {
                function = if depth == 0 { symbol::function(record) } else { function };
                depth += 1;
            } else if symbol::closes_scope(record.kind) {
                depth = depth.saturating_sub(1);
            } else if let Some(function) = function.as_ref().filter(|_| depth > 0)
                && let Some(DataSymbol {
                    name,
                    kind: DataKind::Static(_) | DataKind::ThreadLocal(_),
                    ..
                }) = symbol::data_symbol(record)
                && !name.is_empty()
            {
                found.push((
                    format!("{}::", function.name),
                    Handle::InUnit(unit as u16, record.offset),
                ));
            }
        }
    }
    found
}
