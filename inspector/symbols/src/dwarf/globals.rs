//! Globals, constants and enumerators.

use gimli::{AttributeValue, Operation};
use rookscope_memory::Thread;

use super::Context;
use super::die::Die;
use super::index::{Entry, PathMatch, kind};
use super::trait_vtables::is_trait_vtable;
use crate::format::{GlobalEntry, Storage};
use crate::{Location, Variable, names};

/// The static that `thread_local!` hides in the constant which the program names.
/// Older versions use the second name.
const RUST_THREAD_LOCAL: [&str; 2] = ["__RUST_STD_INTERNAL_VAL", "VAL"];

impl Context<'_> {
    pub(super) fn globals(&self, stems: Option<&[&str]>) -> Vec<GlobalEntry> {
        let global = |entry: Entry<'_>, scopes: Option<&[&str]>| {
            let storage = match entry.kind() {
                _ if is_trait_vtable(&entry) => return None,
                kind::STATIC => Storage::Static,
                kind::THREAD_LOCAL
                    if self.is_discarded_thread_local(&self.info.units.die(entry.die)?) =>
                {
                    Storage::Declared
                }
                kind::THREAD_LOCAL => Storage::ThreadLocal,
                kind::CONSTANT => Storage::Constant,
                kind::DECLARED => Storage::Declared,
                _ => return None,
            };
            let by_suffix = scopes
                .map_or(Some(PathMatch::Whole), |scopes| entry.match_path(scopes))?
                == PathMatch::Suffix;
            if by_suffix && !entry.is_rust() {
                return None;
            }
            let mut name = self.name_of(&entry)?;
            if RUST_THREAD_LOCAL.iter().any(|it| entry.own_name() == it.as_bytes()) {
                name.truncate(name.rfind("::{constant#").unwrap_or(name.len()));
            }
            Some(GlobalEntry { name, token: entry.die.into(), storage, by_suffix })
        };
        let mut found: Vec<_> = match stems.map(<[_]>::split_last) {
            Some(Some((last, scopes))) => self
                .index()
                .with_stem(last)
                .filter_map(|entry| global(entry, Some(scopes)))
                .collect(),
            Some(None) => Vec::new(),
            None => self.index().entries().filter_map(|entry| global(entry, None)).collect(),
        };
        if let Some(stems) = stems.filter(|stems| !stems.is_empty()) {
            let hidden = RUST_THREAD_LOCAL.iter().flat_map(|stem| self.index().with_stem(stem));
            let hidden = hidden.filter(|entry| entry.is_rust());
            for mut key in hidden.filter_map(|entry| global(entry, None)) {
                let path = names::stems(&key.name);
                if path.ends_with(stems) && found.iter().all(|it| it.token != key.token) {
                    key.by_suffix = path.len() > stems.len();
                    found.push(key);
                }
            }
        }
        found.sort_by_key(|global| global.token);
        found
    }

    pub(super) fn global(&self, die: &Die<'_>, thread: Option<&Thread>) -> Option<Variable> {
        if die.tag() == gimli::DW_TAG_enumerator {
            let ty = self.type_id(self.info.units.parent(die.at())?.at());
            let size = self.symbols.ty(ty).size?.min(16);
            return Some(Variable {
                name: String::new(),
                ty,
                location: self.constant(die, size as usize)?,
            });
        }
        let (ty, mut location) = self.locate(die, &thread);
        if location == Location::OptimizedOut && !die.has(gimli::DW_AT_location) {
            location = self.linked(die, thread).unwrap_or(location);
        }
        Some(Variable { name: String::new(), ty, location })
    }

    /// A linker gives offset 0 to a thread-local that it discards, and also to the first that it keeps.
    pub(super) fn is_discarded_thread_local(&self, die: &Die<'_>) -> bool {
        let check = || {
            let mut operations = die
                .value(gimli::DW_AT_location)?
                .exprloc_value()?
                .operations(die.unit.raw.encoding());
            let offset = match (operations.next().ok()??, operations.next().ok()??) {
                (Operation::UnsignedConstant { value }, Operation::TLS) => value,
                (
                    Operation::ConstantIndex { index } | Operation::AddressIndex { index },
                    Operation::TLS,
                ) => die.unit.address(AttributeValue::DebugAddrIndex(index))?,
                _ => return None,
            };
            if offset != 0 {
                return Some(die.unit.is_discarded(offset));
            }
            let (linkage_name, name) =
                (die.linkage_name(), die.first_with(gimli::DW_AT_name)?.name()?);
            let is_own =
                |symbol: &String| match (symbol.split('.').next().unwrap_or(symbol), &linkage_name)
                {
                    (symbol, Some(linkage_name)) => linkage_name.split('.').next() == Some(symbol),
                    (symbol, None) => {
                        names::stems(&names::demangle(symbol)).last() == Some(&names::stem(&name))
                    }
                };
            let all = self.symbols.binary(self.info.module)?.thread_locals(self.symbols);
            let mut first = all.iter().filter(|(_, offset)| *offset == 0).peekable();
            Some(first.peek().is_some() && !first.any(|(symbol, _)| is_own(symbol)))
        };
        check().unwrap_or(false)
    }

    /// Finds by its symbol a variable that is defined where there is no debug info, or a
    /// thread-local on AArch64, for which compilers give no location.
    fn linked(&self, die: &Die<'_>, thread: Option<&Thread>) -> Option<Location> {
        let symbol = die.linkage_name().map(String::from).or_else(|| {
            // Clang gives a static member's declaration no symbol. That of a plain name is easily made.
            let name = self.qualified_name(die);
            let segments: String =
                name.split("::").map(|segment| format!("{}{segment}", segment.len())).collect();
            Some(if name.contains("::") { format!("_ZN{segments}E") } else { name })
        })?;
        let (symbols, module) = (self.symbols, self.info.module);
        let in_thread = |(module, offset)| match symbols.thread_local(module, offset, thread) {
            Ok(address) => Location::Address(address),
            Err(why) => Location::Unavailable(why.into()),
        };
        let mut namesakes = symbols
            .binary(module)?
            .thread_locals(symbols)
            .iter()
            .filter(|(name, _)| *name == symbol);
        if let (Some(&(_, offset)), None) = (namesakes.next(), namesakes.next()) {
            return Some(in_thread((module, offset)));
        }
        die.first_with(gimli::DW_AT_external)?;
        let exported =
            |other| Some((other, symbols.binary(other)?.exported_thread_local(&symbol)?));
        let address = symbols.linked_address(module, &symbol).map(Location::Address);
        address.or_else(|| symbols.modules_from(0).find_map(exported).map(in_thread))
    }
}
