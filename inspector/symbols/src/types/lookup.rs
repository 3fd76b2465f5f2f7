//! Finds types by name.

use foldhash::HashSet;

use super::{Language, Record, TypeId};
use crate::format::{Named, Token};
use crate::{Symbols, names};

/// A named type that has not been read yet. [`Symbols::resolve`] gives its id.
#[derive(Clone, Debug)]
pub struct TypeCandidate {
    /// The qualified name, as the compiler spells it.
    pub name: String,
    /// A position in [`Symbols::modules`].
    pub module: usize,
    token: Token,
}

impl Symbols {
    /// The records, enums and typedefs whose path, without template arguments, is `stems`.
    ///
    /// Inline and anonymous namespaces may be left out. Only definitions are given, the program's
    /// first; a library is not read until the iterator reaches it. A name comes again if another
    /// module defines it too, or another unit defines it differently.
    pub fn types_named<'a>(
        &'a self,
        stems: &'a [&'a str],
    ) -> impl Iterator<Item = TypeCandidate> + 'a {
        (0..self.modules.len()).flat_map(move |module| self.types_named_in(module, stems))
    }

    /// As [`Self::types_named`], in one module.
    pub fn types_named_in(
        &self,
        module: usize,
        stems: &[&str],
    ) -> impl Iterator<Item = TypeCandidate> + use<> {
        candidates(module, self.debug_info(module).map(|info| info.types_named(self, stems)))
    }

    /// Every record that a module defines.
    pub fn records(&self, module: usize) -> Vec<TypeCandidate> {
        let mut seen = HashSet::default();
        let all = candidates(module, self.debug_info(module).map(|info| info.records(self)));
        all.filter(|record| seen.insert(record.name.clone())).collect()
    }

    /// The id of a type that was found by name.
    pub fn resolve(&self, candidate: &TypeCandidate) -> TypeId {
        let info = self.debug_info(candidate.module);
        info.map_or(TypeId::UNKNOWN, |info| info.type_id(self, candidate.token))
    }

    /// The primitive, record, enum or typedef with this qualified name, in any compiler's
    /// spelling. Every template argument must be written out.
    pub fn find_type(&self, name: &str) -> Option<TypeId> {
        let (stems, same) = (names::stems(name), names::matcher(name));
        let defined = || self.types_named(&stems).find(|kin| same(&kin.name));
        self.primitive(name).or_else(|| Some(self.resolve(&defined()?)))
    }

    /// The definition of a record that is only declared.
    pub(super) fn definition(&self, declaration: TypeId) -> Option<TypeId> {
        let slot = self.types.slot(declaration);
        let (stems, same) = (names::stems(&slot.name), names::matcher(&slot.name));
        // Here an inline namespace counts: `std::string` and `std::__cxx11::string` differ.
        let is_it = |kin: &TypeCandidate| {
            same(&kin.name) && names::segments(&kin.name).len() == stems.len()
        };
        let found =
            self.modules_from(slot.home.get().copied().unwrap_or(0)).find_map(|module| {
                let ids =
                    self.types_named_in(module, &stems).filter(is_it).map(|kin| self.resolve(&kin));
                let records: Vec<_> =
                    ids.filter(|&id| self.types.known_kind(id).is_none()).collect();
                (!records.is_empty()).then_some(records)
            })?;
        // In C and in anonymous namespaces, several files may each have a type of this name.
        let is_unique =
            slot.language != Language::C && !slot.name.contains(names::ANONYMOUS_NAMESPACE);
        (is_unique || found.iter().all(|&other| other == found[0])).then_some(found[0])
    }

    /// Whether a namespace of this name, such as `__cxx11`, is inline in the program or in a
    /// library whose debug info has been read.
    pub fn is_inline_namespace(&self, name: &str) -> bool {
        names::is_versioning_namespace(name)
            || (0..self.modules.len())
                .filter(|&module| module == 0 || self.modules[module].debug_info_is_loaded())
                .any(|module| {
                    self.debug_info(module).is_some_and(|info| info.is_inline_namespace(self, name))
                })
    }

    /// The type or typedef `name` declared in a record or inherited by it.
    pub fn nested_type(&self, record: TypeId, name: &str) -> Option<TypeId> {
        self.find_in_lineage(record, |owner| {
            let home = self.module_of_type(owner)?;
            let path = format!("{}::{name}", self.type_name(owner));
            // What is nested in a record is described with it, so no other module is read.
            let same = names::matcher(&path);
            let found =
                self.types_named_in(home, &names::stems(&path)).find(|found| same(&found.name))?;
            Some(self.resolve(&found))
        })
    }

    /// A type's name as Visual Studio sees it, if a PDB describes it: `enum2$<core::option::Option<u8> >`
    /// for what [`Self::type_name`] calls `core::option::Option<u8>`. Otherwise the same as that.
    pub fn recorded_name(&self, id: TypeId) -> String {
        let recorded = match self.types.slot(id).body {
            super::arena::Body::Deferred { module, token } => {
                self.debug_info(module).and_then(|info| info.recorded_name(token))
            }
            super::arena::Body::Known { .. } => None,
        };
        recorded.unwrap_or_else(|| self.type_name(id).to_owned())
    }

    /// The module whose debug info defines a record or enum.
    pub fn module_of_type(&self, id: TypeId) -> Option<usize> {
        match self.types.slot(id).body {
            super::arena::Body::Deferred { module, .. } => Some(module),
            super::arena::Body::Known { .. } => None,
        }
    }

    /// Asks a record and then each of its bases, nearest first, until one answers.
    pub(crate) fn find_in_lineage<T>(
        &self,
        record: TypeId,
        mut ask: impl FnMut(TypeId) -> Option<T>,
    ) -> Option<T> {
        let mut lineage = vec![self.strip(record)];
        let mut next = 0;
        while let Some(&id) = lineage.get(next) {
            next += 1;
            if let Some(answer) = ask(id) {
                return Some(answer);
            }
            for base in self.ty(id).as_record().map_or(&[][..], |record: &Record| &record.bases) {
                let base = self.strip(base.ty);
                if !lineage.contains(&base) {
                    lineage.push(base);
                }
            }
        }
        None
    }
}

fn candidates(module: usize, found: Option<Vec<Named>>) -> impl Iterator<Item = TypeCandidate> {
    found.into_iter().flatten().map(move |Named { name, token }| TypeCandidate {
        name,
        module,
        token,
    })
}
