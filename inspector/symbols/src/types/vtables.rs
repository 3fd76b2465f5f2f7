//! What vtables tell: an object's dynamic type, and where its virtual bases lie.

use std::sync::{OnceLock, RwLock};

use foldhash::HashMap;

use super::{TypeId, VirtualBase};
use crate::format::Named;
use crate::{Symbols, names};

/// Misses come from scanning arbitrary words, so only this many entries are kept for them.
const MAX_CACHED: usize = 1 << 16;
const EARLY: usize = 512;

#[derive(Clone, Copy)]
struct Vtable {
    ty: TypeId,
    /// From the part that points at this vtable to the whole object.
    offset_to_top: i64,
}

pub(crate) struct VtableCache {
    all: RwLock<HashMap<u64, Option<Vtable>>>,
    /// By the pointer's low bits, the first that was found. These are read without a lock.
    early: Box<[OnceLock<(u64, Vtable)>; EARLY]>,
}

impl Default for VtableCache {
    fn default() -> Self {
        Self { all: RwLock::default(), early: Box::new([const { OnceLock::new() }; EARLY]) }
    }
}

impl Symbols {
    /// The most derived type of the C++ object at `address`, and where that whole object starts.
    /// None if `static_type` has no vtable, or the object's vtable pointer is not that of a
    /// described class.
    pub fn dynamic_type(&self, static_type: TypeId, address: u64) -> Option<(TypeId, u64)> {
        let record = self.ty(self.strip(static_type)).as_record()?;
        // Of a class that is only declared we cannot tell, but its first word can.
        if !record.has_vtable && !record.is_declaration {
            return None;
        }
        let vtable = self.vtable(self.read_word(address)?)?;
        if record.is_declaration {
            let name = self.type_name(self.strip(static_type));
            self.find_in_lineage(vtable.ty, |base| (self.type_name(base) == name).then_some(()))?;
        }
        Some((vtable.ty, address.checked_add_signed(vtable.offset_to_top)?))
    }

    /// The class whose objects hold this vtable pointer, and what to add to the pointer's own
    /// address to reach the start of the object.
    pub fn cpp_vtable_type(&self, vtable_pointer: u64) -> Option<(TypeId, i64)> {
        self.vtable(vtable_pointer).map(|vtable| (vtable.ty, vtable.offset_to_top))
    }

    /// The concrete type behind a Rust trait object with this vtable.
    pub fn rust_vtable_type(&self, vtable: u64) -> Option<TypeId> {
        self.debug_info(self.module_at(vtable)?)?.trait_object_type(self, vtable)
    }

    /// The address of a virtual base, in the object at `address` of the class that names it.
    pub fn virtual_base(&self, base: VirtualBase, address: u64) -> Option<u64> {
        match base {
            VirtualBase::BeforeVtable(distance) => {
                let slot = self.read_word(address)?.checked_sub(distance)?;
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

    #[inline]
    fn vtable(&self, pointer: u64) -> Option<Vtable> {
        let early = &self.vtables.early[(pointer / 8) as usize % EARLY];
        match early.get() {
            Some(&(known, vtable)) if known == pointer => Some(vtable),
            _ => self.any_vtable(pointer).inspect(|&vtable| _ = early.set((pointer, vtable))),
        }
    }

    fn any_vtable(&self, pointer: u64) -> Option<Vtable> {
        if let Some(&known) = self.vtables.all.read().ok()?.get(&pointer) {
            return known;
        }
        let module = self.module_at(pointer)?;
        let found = self.identify_vtable(module, pointer);
        let mut cache = self.vtables.all.write().ok()?;
        if found.is_some() || cache.len() < MAX_CACHED {
            cache.insert(pointer, found);
        }
        found
    }

    fn identify_vtable(&self, module: usize, pointer: u64) -> Option<Vtable> {
        let class = self.binary(module)?.vtable_class(self, pointer)?;
        let (stems, same) = (names::stems(&class.name), names::matcher(&class.name));
        let mut found = self.modules_from(module).find_map(|module| {
            let info = self.debug_info(module)?;
            let (mut found, others): (Vec<_>, Vec<_>) =
                info.types_named(self, &stems).into_iter().partition(|kin| same(&kin.name));
            if found.is_empty() {
                // Enum values and lambdas among the arguments have no common spelling.
                found.extend(
                    others.into_iter().find(|kin| info.is_mangled_as(kin.token, &class.mangled)),
                );
            }
            if found.len() > 1 {
                // Private classes of several files share the name: the vtable's functions tell which.
                let slots = (pointer..class.end).step_by(self.abi.pointer_size as usize).take(256);
                let functions: Vec<_> = slots.map_while(|slot| self.read_word(slot)).collect();
                let owns =
                    |kin: &Named| functions.iter().any(|&code| info.has_method_at(kin.token, code));
                if found.iter().any(owns) {
                    found.retain(owns);
                }
            }
            let ids: Vec<_> =
                found.iter().map(|kin| self.strip(info.type_id(self, kin.token))).collect();
            (!ids.is_empty()).then_some(ids)
        })?;
        found.dedup();
        let &[ty] = found.as_slice() else { return None };
        Some(Vtable { ty, offset_to_top: class.offset_to_top })
    }
}
