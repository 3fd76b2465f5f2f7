//! The layouts that are always there, by [`Library`].
//!
//! A library is parsed when a type of one of its namespaces first needs it, so those that a
//! program does not use cost nothing. Of its layouts, only those for that type's name are lowered.

use std::sync::{Once, OnceLock};

use foldhash::HashMap;
use rookscope_schema::plan::{self, AllocatorPlan, Plan};
use rookscope_schema::{File, Layout, Schema, TypeName, parse, pattern};

use crate::catalog::LayoutSet;
use crate::catalog::libraries::{CORE, LIBRARIES};

/// The built-in layouts for the types of one library.
pub struct Library {
    /// What `gen --library` calls it.
    pub name: &'static str,
    pub group: Group,
    /// The outermost namespace of each of its patterns. For a type outside any namespace it is the
    /// type's name, where a final `*` stands for the rest. `$` stands for Rust's unnamed types.
    pub(super) scopes: &'static [&'static str],
    pub(super) sources: &'static [Source],
    /// Other files whose functions it may call.
    pub(super) functions: &'static [Source],
    /// The libraries that a script must also carry, because these layouts build on theirs.
    pub(super) needs: &'static [&'static str],
}

/// Which option of `gen` adds a library.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    /// `--core`
    Core,
    /// `--std`, or `--library` with its name.
    Standard,
    /// Only `--library` with its name.
    Ecosystem,
}

/// A layout file that is part of the binary.
pub(super) struct Source {
    pub(super) name: &'static str,
    pub(super) text: &'static str,
}

impl Source {
    fn parsed(&self) -> File {
        parse(self.name, self.text).unwrap_or_else(|it| panic!("a built-in layout is wrong: {it}"))
    }

    fn functions(&self) -> File {
        let mut file = self.parsed();
        file.layouts.clear();
        file.allocators.clear();
        file
    }

    /// Whether a pattern in it may end in this name.
    fn mentions(&self, stem: &str) -> bool {
        memchr::memmem::find_iter(self.text.as_bytes(), stem).any(|at| {
            self.text[..at].ends_with([':', ' '])
                && self.text[at + stem.len()..].starts_with(['<', '>', ' ', '\n'])
        })
    }
}

impl Library {
    /// Its layouts, checked and lowered.
    pub fn plan(&self) -> Plan {
        plan::lower(&self.schema()).unwrap_or_else(|it| panic!("a built-in layout is wrong: {it}"))
    }

    fn schema(&self) -> Schema {
        let is_own = |other: &&Source| self.sources.iter().any(|own| own.name == other.name);
        let borrowed = self.functions.iter().filter(|it| !is_own(it)).map(Source::functions);
        Schema::new(self.sources.iter().map(Source::parsed).chain(borrowed).collect())
    }

    /// Whether it may have a pattern for a type of this name. This parses nothing.
    fn may_match(&self, name: &TypeName) -> bool {
        let (Some(stem), Some(outermost)) = (pattern::stem(name), pattern::outermost(name)) else {
            return false;
        };
        if outermost.contains('$') {
            return self.scopes.contains(&"$");
        }
        let covers = |scope: &&str| match scope.strip_suffix('*') {
            Some(start) => outermost.starts_with(start),
            None => outermost == *scope,
        };
        // Several libraries share `std`, and most of its types have no layout.
        self.scopes.iter().any(covers) && self.sources.iter().any(|it| it.mentions(stem))
    }
}

/// Every built-in library.
pub fn libraries() -> &'static [Library] {
    LIBRARIES
}

/// The libraries that are `wanted` and those that they need, each once.
pub fn with_needs(wanted: impl Fn(&Library) -> bool) -> Vec<&'static Library> {
    fn leads_to(from: &Library, name: &str) -> bool {
        let mut needed = LIBRARIES.iter().filter(|it| from.needs.contains(&it.name));
        from.name == name || needed.any(|it| leads_to(it, name))
    }
    let is_needed = |name| LIBRARIES.iter().any(|from| wanted(from) && leads_to(from, name));
    LIBRARIES.iter().filter(|it| is_needed(it.name)).collect()
}

/// The containers and allocators of `rookscope-core` and `rookscope-extras`.
pub fn core() -> Vec<File> {
    CORE.sources.iter().map(Source::parsed).collect()
}

/// The functions of [`core`], which the user's layouts and commands may call.
pub(crate) fn core_functions() -> impl Iterator<Item = File> {
    CORE.sources.iter().map(Source::functions)
}

/// Starts to parse the standard libraries' layouts on another thread, since nearly every program needs
/// one of them. That is a quarter of the time of a short command.
pub fn parse_ahead() {
    static STARTED: Once = Once::new();
    let standard = (0..LIBRARIES.len()).filter(|&at| LIBRARIES[at].group == Group::Standard);
    STARTED.call_once(|| {
        _ = std::thread::Builder::new().spawn(|| standard.for_each(|at| _ = parsed(at)))
    });
}

/// The allocators of [`core`].
pub(crate) fn core_allocators() -> &'static [AllocatorPlan] {
    static LOWERED: OnceLock<Plan> = OnceLock::new();
    &LOWERED.get_or_init(|| parsed(0).lower(|_| false)).allocators
}

/// The sets that may have a pattern for this name. `is_on` has a flag for each library.
pub(crate) fn sets_for(name: &TypeName, is_on: &[bool]) -> Vec<&'static LayoutSet> {
    let positions = (0..LIBRARIES.len()).filter(|&at| is_on[at] && LIBRARIES[at].may_match(name));
    positions.filter_map(|at| parsed(at).set_for(pattern::stem(name)?)).collect()
}

/// A library that is parsed, and its layouts by the stems of their patterns.
struct ParsedLibrary {
    schema: Schema,
    by_stem: HashMap<String, OnceLock<LayoutSet>>,
}

fn stems(layout: &Layout) -> impl Iterator<Item = &str> {
    layout.patterns.iter().filter_map(|it| pattern::stem(&it.name))
}

impl ParsedLibrary {
    fn lower(&self, is_wanted: impl Fn(&Layout) -> bool) -> Plan {
        plan::lower_some(&self.schema, is_wanted)
            .unwrap_or_else(|it| panic!("a built-in layout is wrong: {it}"))
    }

    fn set_for(&self, stem: &str) -> Option<&LayoutSet> {
        let lower = || LayoutSet::new(self.lower(|it| stems(it).any(|it| it == stem)), true);
        Some(self.by_stem.get(stem)?.get_or_init(lower))
    }
}

fn parsed(position: usize) -> &'static ParsedLibrary {
    static PARSED: [OnceLock<ParsedLibrary>; LIBRARIES.len()] =
        [const { OnceLock::new() }; LIBRARIES.len()];
    PARSED[position].get_or_init(|| {
        let schema = LIBRARIES[position].schema();
        let stems = schema.files.iter().flat_map(|file| &file.layouts).flat_map(stems);
        let by_stem = stems.map(|stem| (stem.into(), OnceLock::new())).collect();
        ParsedLibrary { schema, by_stem }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_makes_its_library_load() {
        for library in LIBRARIES {
            for (pattern, _) in library.plan().ranked() {
                assert!(library.may_match(&pattern.name), "{}: {}", library.name, pattern.name);
            }
        }
    }

    #[test]
    fn a_type_loads_only_the_library_of_its_namespace() {
        let loaded = |name: &str| {
            let name = TypeName::from_debug_name(name);
            LIBRARIES.iter().filter(|it| it.may_match(&name)).map(|it| it.name).collect::<Vec<_>>()
        };
        assert_eq!(loaded("alloc::vec::Vec<u8, alloc::alloc::Global>"), ["std-rust"]);
        assert_eq!(loaded("&str"), ["std-rust"]);
        assert!(loaded("game::vector<std::vector<int> >").is_empty());
        assert!(loaded("std::integral_constant<int, 1>").is_empty());
    }

    #[test]
    fn a_library_needs_only_those_that_exist() {
        for name in LIBRARIES.iter().flat_map(|library| library.needs) {
            assert!(LIBRARIES.iter().any(|it| it.name == *name), "{name}");
        }
    }
}
