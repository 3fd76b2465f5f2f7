//! Global variables, constants and enumerators.

use rookscope_memory::Thread;

use super::cursor::records;
use super::index::definitions;
use super::info::{Context, Handle};
use super::spelling::{ends_with_path, source_name};
use super::symbol::{DataKind, DataSymbol};
use super::type_stream::{Field, TagKind};
use crate::format::{GlobalEntry, Storage};
use crate::{Language, Location, TypeId, Variable, names};

impl Context<'_> {
    pub(super) fn globals(&self, stems: Option<&[&str]>) -> Vec<GlobalEntry> {
        let (info, last) = (self.info, stems.and_then(|stems| stems.last()));
        let offsets: Vec<u32> = match last {
            Some(last) => info.data_index().get(last).collect(),
            None => records(&info.pdb.symbols, 0).map(|record| record.offset).collect(),
        };
        let entry = |handle: Handle, scope: &str| self.entry(handle, scope, stems);
        let mut found: Vec<_> =
            offsets.into_iter().filter_map(|offset| entry(Handle::Global(offset), "")).collect();
        // Enumerators and the statics of functions take a pass over much of the PDB, so they are
        // searched only if nothing else matches.
        if last.is_none() || found.is_empty() {
            let enums: Vec<u32> = match last {
                Some(last) => info.enumerator_index().get(last).collect(),
                None => definitions(&info.pdb).map(|(index, _)| index).collect(),
            };
            enums.into_iter().for_each(|index| self.add_enumerators(index, stems, &mut found));
        }
        if stems.is_none_or(|stems| stems.len() > 1 && found.is_empty()) {
            found.extend(
                info.function_statics().iter().filter_map(|(scope, handle)| entry(*handle, scope)),
            );
        }
        // A constant is repeated for each form that its value was written in. Those of two classes
        // with one name are different constants.
        let value = |entry: &GlobalEntry| {
            self.global(entry.token.into(), None).map(|it| (it.ty, it.location))
        };
        found.dedup_by(|next, entry| {
            entry.storage == Storage::Constant
                && next.name == entry.name
                && value(next) == value(entry)
        });
        found
    }

    fn entry(&self, handle: Handle, scope: &str, stems: Option<&[&str]>) -> Option<GlobalEntry> {
        let data_symbol = self.info.data_symbol(handle)?;
        let storage = match data_symbol.kind {
            DataKind::Static(place) | DataKind::ThreadLocal(place) if place.section == 0 => {
                Storage::Declared
            }
            DataKind::Static(_) => Storage::Static,
            DataKind::ThreadLocal(_) => Storage::ThreadLocal,
            DataKind::Constant(_) if !data_symbol.name.starts_with("enum2$") => Storage::Constant,
            _ => return None,
        };
        let (path, is_rust) = (
            format!("{scope}{}", data_symbol.name),
            self.language_of(&data_symbol) == Language::Rust,
        );
        // Vtables are described as statics, but are no variables of the source.
        let name = Some(source_name(&path, is_rust).into_owned())
            .filter(|_| !path.ends_with("::vtable$") && !path.ends_with('\''))?;
        let is_whole = stems.map_or(Some(true), |stems| ends_with_path(&name, stems))?;
        (is_whole || is_rust).then(|| GlobalEntry {
            name,
            token: handle.into(),
            storage,
            by_suffix: !is_whole,
        })
    }

    /// A PDB does not say which enums are scoped, so an enumerator goes by both of its names.
    fn add_enumerators(&self, index: u32, stems: Option<&[&str]>, found: &mut Vec<GlobalEntry>) {
        let types = self.info.pdb.types();
        let Some(tag) = types.tag(index).filter(|tag| matches!(tag.kind, TagKind::Enum { .. }))
        else {
            return;
        };
        let own = tag.source_name();
        let outer = &own[..own.len() - names::segments(&own).pop().map_or(0, str::len)];
        for (position, field) in (0..).zip(types.fields(tag.fields)) {
            let Field::Enumerator { name, .. } = field else { continue };
            if stems.is_some_and(|stems| stems.last() != Some(&&*name)) {
                continue;
            }
            let paths = [format!("{own}::{name}"), format!("{outer}{name}")];
            let name = paths
                .into_iter()
                .find(|path| stems.is_none_or(|stems| ends_with_path(path, stems) == Some(true)));
            let token = Handle::Field(index, position).into();
            found.extend(name.map(|name| GlobalEntry {
                name,
                token,
                storage: Storage::Constant,
                by_suffix: false,
            }));
        }
    }

    fn language_of(&self, data_symbol: &DataSymbol) -> Language {
        match data_symbol.kind {
            DataKind::Static(place) | DataKind::ThreadLocal(place) => {
                self.info.pdb.rva(place).map_or(Language::Cpp, |rva| self.info.pdb.language_at(rva))
            }
            _ => Language::Cpp,
        }
    }

    pub(super) fn global(&self, handle: Handle, thread: Option<&Thread>) -> Option<Variable> {
        let Handle::Field(index, position) = handle else {
            return self.variable(self.info.data_symbol(handle)?, thread);
        };
        let types = self.info.pdb.types();
        let Field::Enumerator { name, value } =
            types.fields(types.tag(index)?.fields).nth(position as usize)?
        else {
            return None;
        };
        self.variable(DataSymbol { name, ty: index, kind: DataKind::Constant(value) }, thread)
    }

    pub(super) fn variable(
        &self,
        data_symbol: DataSymbol,
        thread: Option<&Thread>,
    ) -> Option<Variable> {
        let ty = self.type_id(data_symbol.ty, self.language_of(&data_symbol));
        let location = match data_symbol.kind {
            DataKind::Static(place) => self
                .info
                .pdb
                .rva(place)
                .and_then(|rva| self.info.address(rva))
                .map_or(Location::OptimizedOut, Location::Address),
            DataKind::ThreadLocal(place) => {
                let storage = match (thread, self.symbols.binary(self.info.module)) {
                    (Some(thread), Some(binary)) => binary.thread_storage(self.symbols, thread),
                    _ => Err("the target has no threads"),
                };
                storage.map_or_else(
                    |why| Location::Unavailable(why.into()),
                    |start| Location::Address(start.wrapping_add(place.offset.into())),
                )
            }
            DataKind::Constant(value) => self.constant_location(ty, value),
            DataKind::Typedef => return None,
        };
        Some(Variable { name: data_symbol.name.into(), ty, location })
    }

    fn constant_location(&self, ty: TypeId, value: i128) -> Location {
        match self.symbols.ty(self.symbols.strip(ty)).size {
            Some(size @ ..=16) => Location::Bytes {
                bytes: self.symbols.abi.encode(value as u128, size as usize),
                missing: Vec::new(),
            },
            _ => Location::OptimizedOut,
        }
    }
}
