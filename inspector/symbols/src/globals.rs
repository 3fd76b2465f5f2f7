//! Finds globals by name, and lists them.

use foldhash::HashSet;
use rookscope_memory::{Kind, Thread};

use crate::format::{GlobalEntry, Storage, Token};
use crate::types::Description;
use crate::{Location, Source, Symbols, TypeId, Variable, names};

/// A variable, constant or enumerator that has not been read yet: see [`Symbols::variable`].
#[derive(Clone, Debug)]
pub struct Global {
    /// The qualified name. A function's static is `function::name`.
    pub name: String,
    /// A position in [`Symbols::modules`]; 0 is the program.
    pub module: usize,
    pub(crate) token: Token,
    storage: Storage,
}

impl Global {
    fn new(module: usize, entry: GlobalEntry) -> Global {
        Global { name: entry.name, module, token: entry.token, storage: entry.storage }
    }

    pub(crate) fn is_defined(&self) -> bool {
        self.storage != Storage::Declared
    }

    /// Whether each thread has its own.
    pub fn is_thread_local(&self) -> bool {
        self.storage == Storage::ThreadLocal
    }
}

/// Whether a global has a name that compilers give to data of their own.
fn is_generated_name(name: &str) -> bool {
    const FUNCTION_NAMES: [&str; 5] =
        ["__PRETTY_FUNCTION__", "__FUNCTION__", "__func__", "__FUNCSIG__", "__FUNCDNAME__"];
    // Guard variables, the temporaries behind references, vtables and type information, then the
    // data of the runtime, of coverage and of sanitizers.
    const PREFIXES: [&str; 18] = [
        "_ZGV",
        "_ZGR",
        "_ZTV",
        "_ZTI",
        "_ZTS",
        "_ZTT",
        "_ZTC",
        "__vtable",
        "_vtable$",
        "__tls_guard",
        "__dso_handle",
        "__ioinit",
        "__gcov",
        "__profc_",
        "__asan_",
        "__odr_asan",
        "__security_cookie",
        "__JustMyCode",
    ];
    let stem = names::last_stem(name);
    // No identifier has these characters. Microsoft's `__A1B2C3D4_main@cpp` is a Just My Code
    // flag, `$TSS0` a guard, and `x$initializer$` the pointer to a constructor call.
    let is_no_identifier =
        stem.contains(['@', '?', '`', '.', ' ']) || stem.starts_with('$') || stem.ends_with('$');
    // The flag of a header without an extension, such as `__A1B2C3D4_vector`, is an identifier.
    let parts = stem.strip_prefix("__").and_then(|rest| rest.split_once('_'));
    let is_flag =
        parts.is_some_and(|(hash, _)| hash.len() == 8 && u32::from_str_radix(hash, 16).is_ok());
    is_no_identifier
        || is_flag
        || FUNCTION_NAMES.contains(&stem)
        || PREFIXES.iter().any(|prefix| stem.starts_with(prefix))
}

impl Symbols {
    /// The globals that a qualified name may mean, from the first module that defines one. More
    /// than one means that the name is ambiguous: statics of several files, or Rust statics whose
    /// paths end alike.
    pub fn globals_named(&self, name: &str) -> Vec<Global> {
        self.globals_among(name, 0..self.modules.len())
    }

    /// As [`Self::globals_named`], reading only these modules.
    pub fn globals_among(&self, name: &str, modules: impl Iterator<Item = usize>) -> Vec<Global> {
        let (stems, same) = (names::stems(name), names::matcher(name));
        let mut declared = None;
        for module in modules {
            let Some(info) = self.debug_info(module) else { continue };
            let mut found = info.globals(self, Some(&stems));
            found.retain(|entry| entry.by_suffix || same(&entry.name));
            let rank =
                |entry: &GlobalEntry| (entry.by_suffix, entry.storage.max(Storage::ThreadLocal));
            let Some(best) = found.iter().map(rank).min() else { continue };
            let mut found = found
                .into_iter()
                .filter(|entry| rank(entry) == best)
                .map(|entry| Global::new(module, entry));
            if best.1 != Storage::Declared {
                return found.collect();
            }
            // If no module exports the variable, it was optimised out here. A library's variable of
            // the same name is then a different one.
            let Some(global) = found.next() else { continue };
            if self.variable(&global, None).location == Location::OptimizedOut {
                return vec![declared.unwrap_or(global)];
            }
            declared.get_or_insert(global);
        }
        declared.into_iter().collect()
    }

    /// A module's variables that have storage: globals, statics and thread-locals.
    pub fn globals(&self, module: usize) -> Vec<Global> {
        let all = self.debug_info(module).map(|info| info.globals(self, None)).unwrap_or_default();
        let stored = all.into_iter().filter(|entry| entry.storage <= Storage::ThreadLocal);
        stored.map(|entry| Global::new(module, entry)).collect()
    }

    /// The program's [`globals`](Self::globals) that its own authors declared: not those of the
    /// compiler, such as `__func__`, or of standard libraries and downloaded crates.
    pub fn own_globals(&self) -> Vec<Global> {
        // A raw file's program gives it types, but its globals are not in it.
        let mut globals =
            if self.target.kind() == Kind::Raw { Vec::new() } else { self.globals(0) };
        let is_own = |global: &Global| {
            !is_generated_name(&global.name)
                && !self.debug_info(0).is_some_and(|info| info.is_generated(global.token))
                && !self.declared_at(global).is_some_and(|source| source.is_third_party())
        };
        globals.retain(is_own);
        globals
    }

    /// The names of a module's variables, constants and enumerators, for suggestions.
    pub fn global_names(&self, module: usize) -> Vec<String> {
        let all = self.debug_info(module).map(|info| info.globals(self, None)).unwrap_or_default();
        let mut seen = HashSet::default();
        all.into_iter().map(|entry| entry.name).filter(|name| seen.insert(name.clone())).collect()
    }

    /// A global's type and place. A thread-local is that of `thread`, or else of the first thread.
    pub fn variable(&self, global: &Global, thread: Option<&Thread>) -> Variable {
        let thread = thread.or(self.target.threads().first());
        let found =
            self.debug_info(global.module).and_then(|info| info.global(self, global.token, thread));
        let (ty, location) = match found {
            Some(Variable { ty, location: Location::Address(address), .. }) => {
                (ty, Location::Address(self.interposed(global.module, address).unwrap_or(address)))
            }
            Some(Variable { ty, location, .. }) => (ty, location),
            None => (TypeId::UNKNOWN, Location::Unavailable("its debug info is damaged".into())),
        };
        let ty = self.type_at_definition(global, ty, &location).unwrap_or(ty);
        Variable { name: global.name.clone(), ty, location }
    }

    /// If an `extern` declaration has an ambiguous type, the type in the library that defines the variable.
    fn type_at_definition(
        &self,
        global: &Global,
        ty: TypeId,
        location: &Location,
    ) -> Option<TypeId> {
        let &Location::Address(address) = location else { return None };
        let home = self
            .module_at(address)
            .filter(|&home| !global.is_defined() && home != global.module)?;
        self.ambiguity(ty)?;
        let defined = self.globals_among(&global.name, std::iter::once(home));
        let mut variables =
            defined.iter().filter(|it| it.is_defined()).map(|it| self.variable(it, None));
        Some(variables.find(|it| it.location == *location)?.ty)
    }

    /// Where a global is declared.
    pub fn declared_at(&self, global: &Global) -> Option<Source> {
        self.debug_info(global.module)?.declared_at(global.token)
    }

    /// The static member, or the enumerator of a nested enum, that a record has or inherits.
    pub fn static_member(&self, record: TypeId, name: &str) -> Option<Variable> {
        self.find_in_hierarchy(record, |owner| {
            let path = format!("{}::{name}", self.type_name(owner));
            self.modules_of_type(owner).into_iter().find_map(|module| {
                let info = self.debug_info(module)?;
                let same = names::matcher(&path);
                let mut found = info.globals(self, Some(&names::stems(&path)));
                found.retain(|entry| !entry.by_suffix && same(&entry.name));
                found.sort_by_key(|entry| entry.storage);
                // A namesake of the owner may define its member while the owner only declares its own.
                let of_owner = |entries: &[GlobalEntry]| {
                    let first = |entry: &GlobalEntry| Description { module, token: entry.token };
                    let copies =
                        entries.iter().flat_map(|entry| self.copies_of(first(entry), name));
                    let Description { token, .. } = self.member_of(owner, copies.collect())?;
                    Some(Global { name: path.clone(), module, token, storage: entries[0].storage })
                };
                let global = found.chunk_by(|a, b| a.storage == b.storage).find_map(of_owner)?;
                Some(self.variable(&global, None))
            })
        })
    }

    /// The address of the program's copy of a library's variable, if the dynamic linker made the
    /// library use that copy.
    fn interposed(&self, module: usize, address: u64) -> Option<u64> {
        let program = self.binary(0).filter(|_| module != 0)?;
        self.binary(module)?
            .exported_names(address)
            .iter()
            .find_map(|name| program.exported_address(name))
    }

    /// The address of a thread's copy of the variable at `offset` in a module's thread-local storage.
    pub(crate) fn thread_local(
        &self,
        module: usize,
        offset: u64,
        thread: Option<&Thread>,
    ) -> Result<u64, &'static str> {
        let thread = thread.ok_or("it is thread-local, and the target has no threads")?;
        let binary = self.binary(module).ok_or("its module was not found")?;
        Ok(binary.thread_storage(self, thread)?.wrapping_add(offset))
    }

    /// Where a variable is that `module` declares and the linker knows as `name`.
    pub(crate) fn linked_address(&self, module: usize, name: &str) -> Option<u64> {
        let exported =
            || (0..self.modules.len()).find_map(|other| self.binary(other)?.exported_address(name));
        self.symbol_address(module, name).or_else(exported)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn just_my_code_flags_are_not_the_programs_own() {
        assert!(is_generated_name("__02E23235_vcruntime_new@h"));
        assert!(is_generated_name("__80A05712_cstdlib"));
        assert!(!is_generated_name("__renderer_state"));
    }
}
