//! DWARF 2 to 5, as GCC, clang and rustc write it. `DwarfInfo` is one module's.
//!
//! `units` gathers the module's units from all its files. A unit is a tree of entries, which `die`
//! reads one at a time, and `scopes` names. Only the `index` of names is built in advance.
//!
//! | Question | Answered by |
//! |---|---|
//! | What is this type? | `types` gives its id, `records` its members, `outline` what to compare it by |
//! | Which C struct does this declaration mean? | `opaque` |
//! | Where is this variable? | `globals` or `frames`, which evaluate its expression in `location` |
//! | What code is at this address? | `functions` and `lines` |
//! | Whose Rust vtable is this? | `trait_vtables` |

mod coroutines;
mod die;
mod frames;
mod functions;
mod globals;
mod index;
mod lines;
mod location;
mod opaque;
mod outline;
mod records;
mod scopes;
mod trait_vtables;
mod types;
mod units;

use std::cell::Cell;
use std::sync::{Arc, Mutex, OnceLock};

use die::DieRef;
use foldhash::HashMap;
use index::{CachedIndex, Entry, Index, PathMatch, kind};
use rookscope_memory::Thread;
use units::{Unit, Units};

use crate::format::{
    Argument, DebugInfo, Definition, GlobalEntry, Named, Outline, TailCall, Token, TraitVtable,
};
use crate::object_file::{DebugFiles, ObjectFile};
use crate::ranges::RangeMap;
use crate::stack::MachineFrame;
use crate::{Language, Local, Source, Symbols, TemplateArgument, TypeId, Variable, names};

/// Borrows from the files that [`Units`] keeps.
type Reader = gimli::EndianSlice<'static, gimli::RunTimeEndian>;
type Dwarf = gimli::Dwarf<Reader>;

/// One module's DWARF.
#[derive(Default)]
struct DwarfInfo {
    module: usize,
    bias: u64,
    index: OnceLock<Index>,
    cached: Option<CachedIndex>,
    type_ids: Mutex<HashMap<DieRef, TypeId>>,
    /// For each name of a struct that a C unit declares, whether the module defines several.
    has_namesakes: Mutex<HashMap<String, bool>>,
    /// For each unit that states no language, that of a unit which imports it.
    imported_languages: OnceLock<HashMap<u32, Language>>,
    trait_vtables: OnceLock<trait_vtables::Table>,
    /// The units by address, from `.debug_aranges`. `all_units` has the same from the units
    /// themselves.
    listed_units: OnceLock<RangeMap<u32>>,
    all_units: OnceLock<RangeMap<u32>>,
    call_sites: Mutex<HashMap<DieRef, Arc<[frames::CallSite]>>>,
    units: Units,
}

/// A module's DWARF, with the arena into which its types go.
struct Context<'a> {
    symbols: &'a Symbols,
    info: &'a DwarfInfo,
}

pub(crate) fn load(
    files: DebugFiles<'_>,
    module: usize,
    file: Arc<ObjectFile>,
) -> Option<Box<dyn DebugInfo>> {
    let (symbols, name) = (files.symbols, files.module.name());
    let supplement = match files.supplement(&file) {
        Ok(supplement) => supplement.map(Arc::new),
        Err(path) => {
            let path = path.display();
            symbols.warn(format!(
                "the debug info of {name} needs {path}, which is missing or of another build. Pass --symbols with its folder"
            ));
            return None;
        }
    };
    let cached = CachedIndex::new([file.clone()].into_iter().chain(supplement.clone()).collect());
    let index =
        cached.as_ref().and_then(CachedIndex::restore).map_or_else(OnceLock::new, OnceLock::from);
    let units = Units::load(&files, file.clone(), supplement);
    // Split files come and go without any change to the program.
    let cached = cached.filter(|_| !units.is_split && !units.is_damaged);
    if units.is_damaged || units.count() == 0 {
        symbols.warn(format!(
            "the debug info in {} is damaged, so some of it is not used",
            file.path.display()
        ));
    }
    Some(Box::new(DwarfInfo {
        module,
        bias: files.module.bias,
        index,
        cached,
        units,
        ..DwarfInfo::default()
    }))
}

/// Whether a name has no template arguments. With `-gsimple-template-names`, it may be a template's
/// all the same.
fn has_no_arguments(name: &[u8]) -> bool {
    !name.ends_with(b">")
}

impl DwarfInfo {
    fn context<'a>(&'a self, symbols: &'a Symbols) -> Context<'a> {
        Context { symbols, info: self }
    }

    fn language(&self, unit: &Unit) -> Language {
        let imported = || {
            self.imported_languages.get_or_init(|| self.trace_imports()).get(&unit.index).copied()
        };
        unit.language.or_else(imported).unwrap_or(Language::Cpp)
    }

    fn trace_imports(&self) -> HashMap<u32, Language> {
        let mut languages = HashMap::default();
        for unit in self.units.with_code() {
            let Some(language) = unit.language else { continue };
            let mut importers = vec![unit.index];
            while let Some(importer) = importers.pop() {
                // dwz puts the imports first.
                let children =
                    self.units.root(importer).into_iter().flat_map(|root| root.children(|_| true));
                let imports =
                    children.take_while(|child| child.tag() == gimli::DW_TAG_imported_unit);
                for imported in imports.filter_map(|import| import.reference(gimli::DW_AT_import)) {
                    languages.entry(imported.unit).or_insert_with(|| {
                        importers.push(imported.unit);
                        language
                    });
                }
            }
        }
        languages
    }
}

impl<'a> Context<'a> {
    fn index(&self) -> &'a Index {
        self.info.index.get_or_init(|| {
            let DwarfInfo { cached, units, .. } = self.info;
            let (bytes, damaged) = match cached {
                Some(cached) => cached.build(units),
                None => {
                    let (bytes, damaged) = index::build(units, || ());
                    (Box::new(bytes) as _, damaged)
                }
            };
            if damaged > 0 {
                let path = self.info.units.files[0].path.display();
                self.symbols.warn(format!(
                    "the debug info in {path} is damaged, so some of it is not used"
                ));
            }
            Index::new(bytes)
        })
    }

    fn name_of(&self, entry: &Entry<'_>) -> Option<String> {
        entry
            .qualified_name()
            .or_else(|| Some(self.qualified_name(&self.info.units.die(entry.die)?)))
    }

    /// The entries with their qualified names, in the order in which the file has them.
    fn named<'e>(&self, entries: impl Iterator<Item = Entry<'e>>) -> Vec<Named> {
        let named = entries.filter_map(|entry| {
            Some(Named { name: self.name_of(&entry)?, token: entry.die.into() })
        });
        let mut named: Vec<_> = named.collect();
        named.sort_by_key(|named| named.token);
        named
    }

    fn types_named(&self, stems: &[&str]) -> Vec<Named> {
        let Some((last, scopes)) = stems.split_last() else { return Vec::new() };
        let types = self
            .index()
            .with_stem(last)
            .filter(|entry| matches!(entry.kind(), kind::RECORD | kind::OTHER_TYPE));
        self.named(types.filter(|entry| entry.match_path(scopes) == Some(PathMatch::Whole)))
    }
}

impl DebugInfo for DwarfInfo {
    fn build_index(&self, symbols: &Symbols) {
        self.context(symbols).index();
    }

    fn types_named(&self, symbols: &Symbols, stems: &[&str]) -> Vec<Named> {
        self.context(symbols).types_named(stems)
    }

    fn records(&self, symbols: &Symbols) -> Vec<Named> {
        let context = self.context(symbols);
        context.named(context.index().entries().filter(|entry| entry.kind() == kind::RECORD))
    }

    fn type_id(&self, symbols: &Symbols, token: Token) -> TypeId {
        self.context(symbols).type_id(token.into())
    }

    fn define(&self, symbols: &Symbols, token: Token) -> Option<Definition> {
        self.context(symbols).define(&self.units.die(token.into())?)
    }

    fn globals(&self, symbols: &Symbols, stems: Option<&[&str]>) -> Vec<GlobalEntry> {
        self.context(symbols).globals(stems)
    }

    fn global(&self, symbols: &Symbols, token: Token, thread: Option<&Thread>) -> Option<Variable> {
        self.context(symbols).global(&self.units.die(token.into())?, thread)
    }

    fn declared_at(&self, token: Token) -> Option<Source> {
        self.units.die(token.into())?.source(gimli::DW_AT_decl_file, gimli::DW_AT_decl_line)
    }

    fn is_generated(&self, token: Token) -> bool {
        self.units
            .die(token.into())
            .is_some_and(|die| die.first_with(gimli::DW_AT_artificial).is_some())
    }

    fn is_inline_namespace(&self, symbols: &Symbols, path: &[&str]) -> bool {
        let Some((last, outer)) = path.split_last() else { return false };
        let mut namesakes = self.context(symbols).index().with_stem(last);
        namesakes.any(|entry| {
            entry.kind() == kind::NAMESPACE && entry.is_transparent() && entry.is_directly_in(outer)
        })
    }

    fn outline(&self, token: Token) -> Option<Outline> {
        outline::outline(self.units.die(token.into())?)
    }

    fn is_typedef(&self, token: Token) -> bool {
        self.units.die(token.into()).is_some_and(|die| die.tag() == gimli::DW_TAG_typedef)
    }

    fn is_c(&self, token: Token) -> bool {
        self.units
            .get(DieRef::from(token).unit)
            .is_some_and(|unit| self.language(unit) == Language::C)
    }

    fn copies(&self, symbols: &Symbols, token: Token, stem: &str) -> Vec<Token> {
        let mut namesakes = self.context(symbols).index().with_stem(stem);
        let entry =
            namesakes.find(|entry| entry.die == token.into() && entry.kind() != kind::SCOPE);
        entry.map_or_else(|| vec![token], |entry| entry.copies().map(Token::from).collect())
    }

    fn enclosing_record(&self, token: Token) -> Option<Token> {
        let inner = self.units.die(token.into())?;
        let mut outer = self.units.parent(inner.declaration().at())?;
        if inner.tag() == gimli::DW_TAG_enumerator && !outer.flag(gimli::DW_AT_enum_class) {
            outer = self.units.parent(outer.declaration().at())?;
        }
        (die::is_record(outer.tag()) || outer.tag() == gimli::DW_TAG_enumeration_type)
            .then(|| outer.at().into())
    }

    fn producer(&self, token: Token) -> Option<String> {
        let text = self.units.root(DieRef::from(token).unit)?.string(gimli::DW_AT_producer)?;
        Some(String::from_utf8_lossy(text).into())
    }

    fn unit_of(&self, token: Token) -> Option<u64> {
        let unit = DieRef::from(token).unit;
        self.units.is_source_file(unit).then_some(unit.into())
    }

    fn virtual_function(&self, _: &Symbols, record: Token, slot: u64) -> Option<String> {
        let has_slot = |method: &die::Die<'_>| {
            let expression =
                method.value(gimli::DW_AT_vtable_elem_location).and_then(|it| it.exprloc_value());
            let first =
                expression.and_then(|it| it.operations(method.unit.raw.encoding()).next().ok()?);
            // Clang gives every destructor slot 0, and no pointer to a member can name one.
            first == Some(gimli::Operation::UnsignedConstant { value: slot })
                && method.name().is_some_and(|name| !name.starts_with('~'))
        };
        let mut methods =
            self.units.die(record.into())?.children(|tag| tag == gimli::DW_TAG_subprogram);
        Some(methods.find(has_slot)?.name()?.into())
    }

    fn is_mangled_as(&self, token: Token, mangled: &str) -> bool {
        let Some(die) = self.units.die(token.into()) else { return false };
        let methods = die.children(|tag| tag == gimli::DW_TAG_subprogram);
        methods
            .filter_map(|it| it.linkage_name())
            .any(|symbol| names::is_method_of(&symbol, mangled))
    }

    fn trait_vtables(&self, symbols: &Symbols, address: u64) -> Vec<TraitVtable> {
        self.context(symbols).trait_vtables(address)
    }

    fn method_owner(&self, address: u64) -> Option<Token> {
        let function = self.function_at(address.wrapping_sub(self.bias))?;
        let class = self.units.parent(function.declaration().at())?;
        let class = class.follow(gimli::DW_AT_signature).unwrap_or(class);
        (die::is_record(class.tag()) && !class.flag(gimli::DW_AT_declaration))
            .then(|| class.at().into())
    }

    fn function_arguments(&self, symbols: &Symbols, function: Token) -> Vec<TemplateArgument> {
        let entries = self.units.die(function.into()).into_iter().flat_map(|it| it.with_origins());
        let mut lists = entries.map(|entry| self.context(symbols).template_arguments(&entry));
        lists.find(|list| !list.is_empty()).unwrap_or_default()
    }

    fn shares_unit(&self, token: Token, address: u64) -> bool {
        // With link-time optimisation, an entry completes one in the unit of its source file.
        let unit = |die: Option<die::Die<'_>>| Some(die?.with_origins().last()?.unit.index);
        let own = unit(self.function_at(address.wrapping_sub(self.bias)));
        own.is_some() && own == unit(self.units.die(token.into()))
    }

    fn functions_at(&self, address: u64) -> Vec<Token> {
        let functions = DwarfInfo::functions_at(self, address.wrapping_sub(self.bias));
        functions.iter().map(|function| function.at().into()).collect()
    }

    fn function_name(&self, symbols: &Symbols, function: Token) -> Option<String> {
        let function = self.units.die(function.into())?;
        function.first_with(gimli::DW_AT_name)?;
        let name = self.context(symbols).qualified_name(&function);
        Some(name.replace("(anonymous struct)::operator()", "(lambda)::operator()"))
    }

    fn function_start(&self, address: u64) -> Option<u64> {
        Some(
            self.function_at(address.wrapping_sub(self.bias))?
                .ranges()
                .next()?
                .start
                .wrapping_add(self.bias),
        )
    }

    fn inlined_at(&self, function: Token) -> Option<Source> {
        self.units
            .die(function.into())?
            .source(gimli::DW_AT_call_file, gimli::DW_AT_call_line)
            .filter(|source| source.line != 0)
    }

    fn line_at(&self, address: u64) -> Option<Source> {
        let address = address.wrapping_sub(self.bias);
        self.units.line_at(self.unit_at(address)?, address)
    }

    fn source_checksum(&self, address: u64, file: &str) -> Option<crate::Checksum> {
        self.units.checksum(self.unit_at(address.wrapping_sub(self.bias))?, file)
    }

    fn locals(
        &self,
        symbols: &Symbols,
        frame: MachineFrame<'_>,
        function: Token,
        name: Option<&str>,
    ) -> Vec<Local> {
        let function = self.units.die(function.into());
        function
            .map(|function| self.context(symbols).locals(frame, &function, name))
            .unwrap_or_default()
    }

    fn coroutine_at(&self, symbols: &Symbols, address: u64) -> Option<crate::Coroutine> {
        self.context(symbols).coroutine_at(address)
    }

    fn coroutine_locals(&self, symbols: &Symbols, suspension: crate::Suspension) -> Vec<Local> {
        self.context(symbols).coroutine_locals(suspension).unwrap_or_default()
    }

    fn variant_source(&self, record: Token, variant: &str) -> Option<Source> {
        coroutines::variant_source(&self.units.die(record.into())?, variant)
    }

    fn call_target(&self, symbols: &Symbols, frame: MachineFrame<'_>) -> Option<u64> {
        self.context(symbols).call_target(frame)
    }

    fn tail_calls(&self, symbols: &Symbols, start: u64) -> Option<Vec<TailCall>> {
        self.context(symbols).tail_calls(start)
    }

    fn argument(
        &self,
        symbols: &Symbols,
        frame: MachineFrame<'_>,
        argument: Argument,
        lookups_left: &Cell<u32>,
    ) -> Option<u64> {
        self.context(symbols).argument(frame, argument, lookups_left)
    }
}
