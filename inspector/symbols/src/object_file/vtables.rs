//! Which classes a vtable is for, under the Itanium ABI.

use super::ObjectModule;
use super::symtab::{Entry, SymbolTable};
use crate::format::{Binary, VtableClass};
use crate::{Symbols, names};

/// How many of a vtable's functions are searched for one of the class's own.
const MAX_SLOTS: usize = 256;

/// The classes whose vtable symbols lie around `pointer`. None if it is no vtable pointer.
pub(super) fn classes(
    module: &ObjectModule,
    symbols: &Symbols,
    table: &SymbolTable,
    pointer: u64,
) -> Option<Vec<VtableClass>> {
    // Before the functions lie the offset to the top and the type info. There may be no functions.
    let word = symbols.abi.pointer_size;
    let header = pointer.checked_sub(2 * word).filter(|header| header.is_multiple_of(word))?;
    let start = table.at(module.in_file(header))?.address;
    let offset_to_top =
        symbols.read_signed_word(header).filter(|offset| (-(1 << 32)..=0).contains(offset))?;
    let has_type_info = symbols.read_word(header + word) != Some(0);
    let class = |entry: &Entry| {
        let symbol = table.name(entry);
        // Link-time optimisation appends to the names of private symbols.
        let mangled = symbol.strip_prefix("_ZTV")?.split('.').next()?;
        let name = names::demangle(&format!("_ZTS{mangled}"));
        let name = name.strip_prefix("typeinfo name for ")?.to_owned();
        let end = module.in_target(start).saturating_add(entry.size);
        // Clang keeps one symbol when it merges private vtables. Only classes without type info
        // that override nothing have identical ones.
        let has_own_function = || {
            let slots = (module.in_target(start)..end).step_by(word as usize).take(MAX_SLOTS);
            let functions = slots.filter_map(|slot| symbols.read_word(slot));
            let mut functions =
                functions.flat_map(|code| module.symbols_starting_at(symbols, code));
            functions.any(|function| {
                names::stems(&names::demangle(&function)).starts_with(&names::stems(&name))
            })
        };
        let may_hide_others = !has_type_info && !entry.is_global && !has_own_function();
        Some(VtableClass {
            name,
            mangled: mangled.into(),
            offset_to_top,
            end,
            token: None,
            may_hide_others,
        })
    };
    let mut classes: Vec<_> = table.starting_at(start).filter_map(class).collect();
    classes.dedup_by(|a, b| a.mangled == b.mangled && !names::is_private(&a.name));
    // A tool that keeps two symbols has kept them all.
    if classes.len() > 1 {
        classes.iter_mut().for_each(|class| class.may_hide_others = false);
    }
    Some(classes)
}
