//! The vtables of Rust's trait objects, which rustc describes as statics called `<Type as Trait>::{vtable}`.

use foldhash::HashMap;
use rookscope_memory::Thread;

use super::Context;
use super::die::{Die, DieRef};
use super::index::{Entry, kind};
use super::location::Evaluator;
use crate::format::TraitVtable;
use crate::names;

/// Their vtables hold a function that returns the type's ID, so no two are identical.
const TRAITS_WITH_TYPE_ID: [&str; 2] = ["core::any::Any", "core::error::Error"];

/// The entries of a module's vtables.
#[derive(Default)]
pub(super) struct Table {
    by_address: HashMap<u64, Vec<DieRef>>,
    /// Those that have no address, by their own size. When LLVM merges identical vtables, only one
    /// keeps its address.
    without_address: HashMap<u64, Vec<DieRef>>,
}

pub(super) fn is_trait_vtable(entry: &Entry<'_>) -> bool {
    matches!(entry.kind(), kind::STATIC | kind::DECLARED)
        && entry.own_name().ends_with(b"::{vtable}")
}

fn vtable_size(vtable: &Die<'_>) -> Option<u64> {
    vtable.follow(gimli::DW_AT_type)?.number(gimli::DW_AT_byte_size)
}

impl Context<'_> {
    /// The vtables at `address`, and those that may have been merged into them.
    pub(super) fn trait_vtables(&self, address: u64) -> Vec<TraitVtable> {
        let table = self.info.trait_vtables.get_or_init(|| self.trait_vtable_table());
        let dies = |all: Option<&Vec<DieRef>>| -> Vec<_> {
            all.into_iter().flatten().filter_map(|&at| self.info.units.die(at)).collect()
        };
        let here = dies(table.by_address.get(&address));
        let mut found: Vec<_> =
            here.iter().filter_map(|die| self.trait_vtable(die, false)).collect();
        let has_type_id = |it: &TraitVtable| TRAITS_WITH_TYPE_ID.contains(&it.trait_name.as_str());
        let Some(own) = found.first().filter(|own| !has_type_id(own)) else { return found };
        let size_and_align = |ty| Some(self.symbols.ty(ty)).map(|ty| (ty.size, ty.align));
        let (wanted, size) = (size_and_align(own.ty), here.first().and_then(vtable_size));
        let others = dies(size.and_then(|size| table.without_address.get(&size)));
        let others = others.iter().filter_map(|die| self.trait_vtable(die, true));
        found.extend(others.filter(|it| !has_type_id(it) && size_and_align(it.ty) == wanted));
        found
    }

    fn trait_vtable(&self, die: &Die<'_>, is_lookalike: bool) -> Option<TraitVtable> {
        let concrete = die.follow(gimli::DW_AT_type)?.reference(gimli::DW_AT_containing_type)?;
        let name = die.name()?;
        let inside = name.strip_prefix('<')?.strip_suffix(">::{vtable}")?;
        let trait_name = names::split_outside_brackets(inside, " as ").pop()?.to_owned();
        Some(TraitVtable { ty: self.type_id(concrete), trait_name, is_lookalike })
    }

    fn trait_vtable_table(&self) -> Table {
        let mut table = Table::default();
        let entries = self.index().entries().filter(is_trait_vtable);
        for die in entries.filter_map(|entry| self.info.units.die(entry.die)) {
            let list = match self.static_address(&die) {
                Some(address) => table.by_address.entry(address),
                None => table.without_address.entry(vtable_size(&die).unwrap_or(0)),
            };
            list.or_default().push(die.at());
        }
        table
    }

    fn static_address(&self, die: &Die<'_>) -> Option<u64> {
        let evaluator = Evaluator { context: self, unit: die.unit, environment: &None::<&Thread> };
        evaluator.number(evaluator.choose(die.value(gimli::DW_AT_location)?).ok()?).ok()
    }
}
