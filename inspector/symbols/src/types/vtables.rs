//! What vtables tell: an object's dynamic type, and where its virtual bases lie.

use std::ops::Range;
use std::sync::{Arc, OnceLock, RwLock};

use foldhash::HashMap;

use super::identity::Description;
use super::namesakes::prefer;
use super::{Language, TypeId, VirtualBase};
use crate::format::{TraitVtable, VtableClass};
use crate::{Symbols, names};

/// A heap scan asks about arbitrary words, so failed look-ups are cached only up to this many
/// entries.
const MAX_CACHED: usize = 1 << 16;
/// The name of the type of an object whose vtable does not tell it.
const AMBIGUOUS: &str = "<ambiguous type>";
const LOCK_FREE_SLOTS: usize = 512;
/// How many of a vtable's functions are examined to tell whose it is.
const MAX_SLOTS: usize = 256;

#[derive(Clone, Copy)]
struct Vtable {
    ty: TypeId,
    /// From the part that points at this vtable to the whole object.
    offset_to_top: i64,
}

pub(crate) struct VtableCache {
    /// For each pointer, the classes that may have that vtable.
    all: RwLock<HashMap<u64, Arc<[Vtable]>>>,
    /// By vtable and by the type of the pointer: see [`Symbols::rust_vtable_type_in`].
    rust: RwLock<HashMap<(u64, Option<TypeId>), TypeId>>,
    /// A cache in front of `all` that is read without a lock. Each slot keeps the first vtable
    /// whose pointer has those low bits.
    lock_free: Box<[OnceLock<(u64, Vtable)>; LOCK_FREE_SLOTS]>,
}

impl Default for VtableCache {
    fn default() -> Self {
        Self {
            all: RwLock::default(),
            rust: RwLock::default(),
            lock_free: Box::new([const { OnceLock::new() }; LOCK_FREE_SLOTS]),
        }
    }
}

impl Symbols {
    /// The most derived type of the C++ object at `address`, and where that whole object starts.
    /// None if `static_type` has no vtable, or the object's vtable pointer is not that of a
    /// described class. None too, with a warning, if several classes share the vtable.
    pub fn dynamic_type(&self, static_type: TypeId, address: u64) -> Option<(TypeId, u64)> {
        let static_type = self.strip(static_type);
        let record = self.ty(static_type).as_record()?;
        // A class that is only declared may have a vtable too. Its first word shows whether it has.
        if !record.has_vtable && !record.is_declaration {
            return None;
        }
        let pointer = self.unsigned(self.read_word(address)?);
        let vtable = match self.vtable(pointer) {
            Some(vtable) if !record.is_declaration => vtable,
            _ => self.vtable_derived_from(static_type, pointer)?,
        };
        Some((vtable.ty, address.checked_add_signed(vtable.offset_to_top)?))
    }

    /// The one class with this vtable that derives from `base`.
    #[cold]
    fn vtable_derived_from(&self, base: TypeId, pointer: u64) -> Option<Vtable> {
        let same = names::matcher(self.type_name(base));
        let is_base = |it| {
            names::stems(self.type_name(it)) == names::stems(self.type_name(base))
                && same(self.type_name(it))
        };
        let derives = |vtable: &Vtable| {
            self.find_in_hierarchy(vtable.ty, |it| is_base(it).then_some(())).is_some()
        };
        let is_declared = self.description_of(base).is_none();
        let mut classes = self.vtable_classes(pointer).to_vec();
        classes.retain(|it| derives(it) || !is_declared && self.ambiguity(it.ty).is_some());
        let reason = match classes.iter().find_map(|it| self.ambiguity(it.ty)) {
            Some(reason) => reason.to_owned(),
            None if classes.len() < 2 => return classes.pop(),
            None => self.merged_message(pointer, classes.iter().map(|it| it.ty).collect()),
        };
        self.warn(format!(
            "some objects are shown as '{}', their static type: {reason}",
            self.type_name(base)
        ));
        None
    }

    fn merged_message(&self, vtable: u64, types: Vec<TypeId>) -> String {
        let mut names: Vec<_> =
            types.iter().map(|&ty| format!("'{}'", self.type_name(ty))).collect();
        names.sort();
        let more = if names.len() > 4 { " or another" } else { "" };
        names.truncate(4);
        format!(
            "the type with the vtable at {vtable:#x} is ambiguous, because identical vtables were merged: it may be {}{more}",
            names.join(" or ")
        )
    }

    /// The class whose objects hold this vtable pointer, and what to add to the pointer's own
    /// address to reach the start of the object. None if there is not exactly one.
    pub fn cpp_vtable_type(&self, vtable_pointer: u64) -> Option<(TypeId, i64)> {
        self.vtable(self.unsigned(vtable_pointer)).map(|vtable| (vtable.ty, vtable.offset_to_top))
    }

    /// The concrete type behind a Rust trait object with this vtable. It is
    /// [ambiguous](Self::ambiguity) if several types may share the vtable. `holder` is the type
    /// that holds the vtable, such as `Box<dyn Event>`; its name tells which traits can be meant.
    pub fn rust_vtable_type_in(&self, vtable: u64, holder: Option<TypeId>) -> Option<TypeId> {
        if let Some(&known) = self.vtables.rust.read().ok()?.get(&(vtable, holder)) {
            return Some(known);
        }
        let mut found = self.debug_info(self.module_at(vtable)?)?.trait_vtables(self, vtable);
        let is_held = |it: &TraitVtable| {
            let path = it.trait_name.split('<').next().unwrap_or_default();
            holder.is_some_and(|holder| names::has_path(self.type_name(holder), path))
        };
        let (mut lookalikes, mut certain): (Vec<_>, Vec<_>) =
            found.drain(..).partition(|it| it.is_lookalike);
        prefer(&mut certain, is_held);
        lookalikes
            .retain(|it| is_held(it) || certain.iter().any(|own| own.trait_name == it.trait_name));
        let mut types = match certain.first() {
            Some(first) => vec![first.ty],
            None => vec![self.type_from_vtable_symbols(vtable, holder?)?],
        };
        for TraitVtable { ty, .. } in certain.into_iter().chain(lookalikes) {
            let is_known = |&known: &TypeId| {
                self.type_name(known) == self.type_name(ty) && self.are_alike(known, ty)
            };
            if !types.iter().any(is_known) {
                types.push(ty);
            }
        }
        let ty = match types[..] {
            [only] => only,
            _ => self.types.ambiguous(
                AMBIGUOUS.into(),
                Language::Rust,
                self.merged_message(vtable, types),
            ),
        };
        self.vtables.rust.write().ok()?.insert((vtable, holder), ty);
        Some(ty)
    }

    /// The address of a virtual base, in the object at `address` of the class that names it.
    pub fn virtual_base(&self, base: VirtualBase, address: u64) -> Option<u64> {
        match base {
            VirtualBase::BeforeVtable(distance) => {
                let slot = self.unsigned(self.read_word(address)?).checked_sub(distance)?;
                address.checked_add_signed(self.read_signed_word(slot)?)
            }
            VirtualBase::InTable { pointer_offset, slot } => {
                let pointer = address.checked_add(pointer_offset)?;
                let entry = self.read_word(pointer)?.checked_add(slot.checked_mul(4)?)?;
                pointer.checked_add_signed((self.target.read_uint(entry, 4).ok()? as i32).into())
            }
            VirtualBase::Unknown => None,
        }
    }

    /// The class with this vtable, if there is exactly one.
    #[inline]
    fn vtable(&self, pointer: u64) -> Option<Vtable> {
        let lock_free = &self.vtables.lock_free[(pointer / 8) as usize % LOCK_FREE_SLOTS];
        match lock_free.get() {
            Some(&(known, vtable)) if known == pointer => Some(vtable),
            _ => self.only_vtable(pointer).inspect(|&vtable| _ = lock_free.set((pointer, vtable))),
        }
    }

    fn only_vtable(&self, pointer: u64) -> Option<Vtable> {
        self.module_at(pointer)?;
        match *self.vtable_classes(pointer) {
            [only] if self.ambiguity(only.ty).is_none() => Some(only),
            _ => None,
        }
    }

    fn vtable_classes(&self, pointer: u64) -> Arc<[Vtable]> {
        let Some(module) = self.module_at(pointer) else { return Arc::default() };
        if let Some(known) = self.vtables.all.read().ok().and_then(|all| all.get(&pointer).cloned())
        {
            return known;
        }
        let classes =
            self.binary(module).map(|it| it.vtable_classes(self, pointer)).unwrap_or_default();
        let identify = |class: &VtableClass| {
            let ty = match self.vtable_owner(module, pointer, class) {
                Some(ty) if !class.may_hide_others => ty,
                None if classes.len() == 1 => return None,
                // A class that cannot be described still makes the others uncertain.
                _ => {
                    let message = format!(
                        "the type with the vtable at {pointer:#x} is ambiguous: it may be '{}', or a class whose identical vtable was merged with that one's",
                        class.name
                    );
                    self.types.ambiguous(AMBIGUOUS.into(), Language::Cpp, message)
                }
            };
            Some(Vtable { ty, offset_to_top: class.offset_to_top })
        };
        let found: Arc<[_]> = classes.iter().filter_map(identify).collect();
        if let Ok(mut cache) = self.vtables.all.write()
            && (!found.is_empty() || cache.len() < MAX_CACHED)
        {
            cache.insert(pointer, found.clone());
        }
        found
    }

    /// Finds in the debug info the class that a vtable's symbol names. The result may be ambiguous.
    fn vtable_owner(&self, home: usize, pointer: u64, class: &VtableClass) -> Option<TypeId> {
        if let Some(token) = class.token {
            return Some(self.id_of(Description { module: home, token }));
        }
        let (stems, same) = (names::stems(&class.name), names::matcher(&class.name));
        let owners = |is_wanted: &dyn Fn(&str) -> bool| {
            self.method_owners(home, pointer..class.end, is_wanted)
        };
        let own_methods = || owners(&|symbol| names::is_method_of(symbol, &class.mangled));
        let defined_in = |module| {
            let info = self.debug_info(module)?;
            let all = self
                .types_named_in(module, &stems)
                .filter(|it| !info.is_typedef(it.description().token));
            let (named, others): (Vec<_>, Vec<_>) = all.partition(|it| same(&it.name));
            let mut found = self.sample(&named, None);
            if found.is_empty() {
                // Lambdas and a function's own types have no common spelling as template arguments.
                found = if module == home { own_methods() } else { Vec::new() };
                let is_mangled_so = |it: &Description| info.is_mangled_as(it.token, &class.mangled);
                if found.is_empty() {
                    found.extend(others.iter().map(|it| it.description()).find(is_mangled_so));
                }
            }
            let mut groups = self.group_by_type(found);
            if groups.len() > 1
                || groups.first().is_some_and(|it| it.len() > 1 && names::is_private(&class.name))
            {
                // Classes of several units or functions share the name: the vtable's functions tell which.
                let mut owners = owners(&|_| true);
                owners.retain(|&owner| {
                    names::stems(self.type_name(self.id_of(owner))) == stems
                        && same(self.type_name(self.id_of(owner)))
                });
                if let Some(&owner) = owners.first() {
                    groups = vec![vec![owner]];
                }
            }
            self.only_type(&class.name, &groups)
        };
        Some(self.strip(self.modules_from(home).find_map(defined_in)?))
    }

    /// The classes of the functions in a vtable whose symbols are wanted. A function that was merged
    /// with another is left out, since its debug info may be the other's.
    fn method_owners(
        &self,
        module: usize,
        slots: Range<u64>,
        is_wanted: &dyn Fn(&str) -> bool,
    ) -> Vec<Description> {
        let Some((binary, info)) = self.binary(module).zip(self.debug_info(module)) else {
            return Vec::new();
        };
        let slots = slots.step_by(self.abi.pointer_size as usize).take(MAX_SLOTS);
        let is_telling = |&code: &u64| matches!(&binary.symbols_starting_at(self, code)[..], [only] if is_wanted(only));
        let functions = slots.map_while(|slot| self.read_word(slot)).filter(is_telling);
        let owners = functions.filter_map(|code| info.method_owner(code));
        owners.map(|token| Description { module, token }).collect()
    }
}
