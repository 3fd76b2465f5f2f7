//! Finds types by name.

use foldhash::HashSet;

use super::arena::Body;
use super::identity::Description;
use super::{DeclarationSite, Record, TypeId};
use crate::format::{Named, Token};
use crate::{Symbols, lock, names};

/// A named type that has not been read yet. [`Symbols::resolve`] gives its id.
#[derive(Clone, Debug)]
pub struct TypeCandidate {
    /// The qualified name, as the compiler spells it.
    pub name: String,
    /// A position in [`Symbols::modules`].
    pub module: usize,
    token: Token,
}

impl TypeCandidate {
    pub(super) fn description(&self) -> Description {
        Description { module: self.module, token: self.token }
    }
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

    /// The id of a candidate. If other units have other types of that name, this is only one of
    /// them: [`Self::choose_type`] takes them all into account.
    pub fn resolve(&self, candidate: &TypeCandidate) -> TypeId {
        self.id_of(candidate.description())
    }

    /// The primitive, record, enum or typedef with this qualified name, in any compiler's
    /// spelling. Every template argument must be written out. The result may be
    /// [ambiguous](Self::ambiguity).
    pub fn find_type(&self, name: &str) -> Option<TypeId> {
        let (stems, same) = (names::stems(name), names::matcher(name));
        let defined_in = |module| {
            let found = self.types_named_in(module, &stems).filter(|it| same(&it.name));
            self.choose_type(&found.collect::<Vec<_>>(), None)
        };
        self.primitive(name).or_else(|| (0..self.modules.len()).find_map(defined_in))
    }

    /// A module's definitions with this name, which must be whole: here `std::string` is not
    /// `std::__cxx11::string`.
    pub(super) fn definitions_in(&self, module: usize, name: &str) -> Vec<TypeCandidate> {
        let (stems, same) = (names::stems(name), names::matcher(name));
        let mut found: Vec<_> = self.types_named_in(module, &stems).collect();
        // The same text is quicker to find, and keeps differences that parsing drops, such as `volatile`.
        super::namesakes::prefer(&mut found, |it| it.name == name);
        found.retain(|it| same(&it.name) && names::stems(&it.name) == stems);
        found
    }

    /// The definition of a record that is only declared: from the module that declares it, or else
    /// from all the others, which must then agree.
    pub(super) fn definition(&self, declaration: TypeId) -> Option<TypeId> {
        let slot = self.types.slot(declaration);
        let &DeclarationSite { module: home, unit } = slot.declared_in.get()?;
        let records_in = |module| {
            let Some(info) = self.debug_info(module) else { return Vec::new() };
            let mut found = self.definitions_in(module, &slot.name);
            found.retain(|it| !info.is_typedef(it.token));
            let Some(unit) = unit else { return self.sample(&found, None) };
            let copies = found.iter().flat_map(|candidate| self.copies(candidate));
            copies.filter(|copy| info.unit_of(copy.token).is_none_or(|it| it == unit)).collect()
        };
        let mut found = records_in(home);
        if found.is_empty() && !names::is_private(&slot.name) {
            found.extend(self.modules_from(home).skip(1).flat_map(records_in));
        }
        self.only_type(&slot.name, &self.group_by_type(found))
    }

    /// Whether the namespace with this whole path, such as `["absl", "lts_2023"]`, is inline in the
    /// program or in a library whose debug info has been read.
    pub fn is_inline_namespace(&self, path: &[&str]) -> bool {
        let is_read = |&module: &usize| module == 0 || self.modules[module].debug_info_is_loaded();
        let mut modules =
            (0..self.modules.len()).filter(is_read).filter_map(|it| self.debug_info(it));
        modules.any(|info| info.is_inline_namespace(self, path))
    }

    /// The type or typedef `name` declared in a record or inherited by it.
    pub fn nested_type(&self, record: TypeId, name: &str) -> Option<TypeId> {
        self.find_in_hierarchy(record, |owner| {
            // What is nested in a record is described with it, so no other module is read.
            let (path, modules) =
                (format!("{}::{name}", self.type_name(owner)), self.modules_of_type(owner));
            let found = modules.into_iter().flat_map(|module| self.definitions_in(module, &path));
            let found: Vec<_> = found.collect();
            let copies: Vec<_> = found.iter().flat_map(|it| self.copies(it)).collect();
            // A type unit names the class around its type but does not refer to it. So where
            // several files may each have such a class, only the template arguments can tell.
            let is_in_type_unit = |&it: &Description| self.same_unit(it, it).is_none();
            if copies.len() > 1
                && (names::is_private(self.type_name(owner))
                    || self.type_name(owner).contains(")::"))
                && copies.iter().all(is_in_type_unit)
            {
                return self.choose_type(&found, Some(owner));
            }
            Some(self.id_of(self.member_of(owner, copies)?))
        })
    }

    /// The unqualified name of the virtual function that a class itself declares for a slot of its
    /// vtable. The first slot is 0.
    pub fn virtual_function(&self, class: TypeId, slot: u64) -> Option<String> {
        let Description { module, token } = self.description_of(self.strip(class))?;
        self.debug_info(module)?.virtual_function(self, token, slot)
    }

    /// A type's name as Visual Studio sees it, if a PDB describes it: `enum2$<core::option::Option<u8> >`
    /// for what [`Self::type_name`] calls `core::option::Option<u8>`. Otherwise the same as that.
    pub fn recorded_name(&self, id: TypeId) -> String {
        let recorded = match self.types.slot(id).body {
            Body::Deferred { module, token } => {
                self.debug_info(module).and_then(|info| info.recorded_name(token))
            }
            Body::Known { .. } => None,
        };
        recorded.unwrap_or_else(|| self.type_name(id).to_owned())
    }

    /// The minor version of the rustc that described a record: 95 for 1.95.
    pub fn rustc_version(&self, id: TypeId) -> Option<u32> {
        let Description { module, token } = self.description_of(id)?;
        let producer = self.debug_info(module)?.producer(token)?;
        producer.split_once("rustc version 1.")?.1.split('.').next()?.parse().ok()
    }

    /// The module from whose debug info a record or enum is read.
    pub fn module_of_type(&self, id: TypeId) -> Option<usize> {
        Some(self.description_of(id)?.module)
    }

    /// [`Self::module_of_type`], and then the other modules in which the type has been met so far.
    pub fn modules_of_type(&self, id: TypeId) -> Vec<usize> {
        let others = lock(&self.types.slot(id).also_in).clone();
        self.module_of_type(id).into_iter().chain(others).collect()
    }

    /// Asks a record and then each of its bases, nearest first, until one answers.
    pub(crate) fn find_in_hierarchy<T>(
        &self,
        record: TypeId,
        mut ask: impl FnMut(TypeId) -> Option<T>,
    ) -> Option<T> {
        let mut classes = vec![self.strip(record)];
        let mut next = 0;
        while let Some(&id) = classes.get(next) {
            next += 1;
            if let Some(answer) = ask(id) {
                return Some(answer);
            }
            for base in self.ty(id).as_record().map_or(&[][..], |record: &Record| &record.bases) {
                let base = self.strip(base.ty);
                if !classes.contains(&base) {
                    classes.push(base);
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
