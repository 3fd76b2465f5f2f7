//! Completes a type on first use: its members, size and alignment.

use std::cell::RefCell;

use super::arena::{Body, TypeSlot};
use super::{BaseOffset, Kind, MAX_DEPTH, Record, Type, TypeId};
use crate::Symbols;
use crate::format::{Alignment, Definition};

thread_local! {
    /// The types that this thread is completing, each of which holds the next by value.
    static IN_PROGRESS: RefCell<Vec<TypeId>> = const { RefCell::new(Vec::new()) };
}

fn can_start(id: TypeId) -> bool {
    IN_PROGRESS.with_borrow(|open| open.len() < MAX_DEPTH && !open.contains(&id))
}

fn while_in_progress<T>(id: TypeId, work: impl FnOnce() -> T) -> T {
    IN_PROGRESS.with_borrow_mut(|open| open.push(id));
    let result = work();
    IN_PROGRESS.with_borrow_mut(Vec::pop);
    result
}

impl Symbols {
    /// The type with this id.
    #[inline]
    pub fn ty(&self, id: TypeId) -> &Type {
        self.types.slot(id).ty.get().unwrap_or_else(|| self.complete(id))
    }

    /// The type's name, at less cost than [`Self::ty`].
    pub fn type_name(&self, id: TypeId) -> &str {
        self.types.name(id)
    }

    /// Removes typedefs and qualifiers, and replaces a declaration by its definition from any
    /// unit or module. The result is still a declaration if there is no definition.
    pub fn strip(&self, id: TypeId) -> TypeId {
        let stripped = &self.types.slot(id).stripped;
        if let Some(&known) = stripped.get() {
            return known;
        }
        // A typedef's target gets its id before the typedef does, so the chain has no cycle.
        let mut bare = id;
        while let Some(&(Kind::Typedef(target) | Kind::Qualified { target, .. })) =
            self.types.known_kind(bare)
        {
            bare = target;
        }
        let found = match self.types.known_kind(bare) {
            Some(Kind::Record(Record { is_declaration: true, .. })) if bare == id => {
                // Rebuilding the definition's name can lead back here.
                if !can_start(id) {
                    return id;
                }
                while_in_progress(id, || self.definition(id)).unwrap_or(id)
            }
            _ if bare == id => id,
            _ => self.strip(bare),
        };
        *stripped.get_or_init(|| found)
    }

    /// The stripped type of a part held by value; None if it would hold the type being completed.
    pub(crate) fn by_value(&self, id: TypeId) -> Option<&Type> {
        let id = self.strip(id);
        self.types.slot(id).ty.get().or_else(|| can_start(id).then(|| self.complete(id)))
    }

    /// As [`Self::by_value`]. If the type would contain itself, `id` is changed to the unknown
    /// type.
    fn by_value_or_unknown(&self, id: &mut TypeId) -> &Type {
        self.by_value(*id).unwrap_or_else(|| {
            *id = TypeId::UNKNOWN;
            self.ty(TypeId::UNKNOWN)
        })
    }

    #[cold]
    fn complete(&self, id: TypeId) -> &Type {
        let slot = self.types.slot(id);
        let ty = while_in_progress(id, || self.build(slot));
        slot.ty.get_or_init(|| ty)
    }

    fn build(&self, slot: &TypeSlot) -> Type {
        let Definition { mut kind, size, align } = match &slot.body {
            Body::Known { kind, size } => {
                Definition { kind: kind.clone(), size: *size, align: Alignment::NATURAL }
            }
            Body::Deferred { module, token } => {
                self.debug_info(*module).and_then(|info| info.define(self, *token)).unwrap_or(
                    Definition { kind: Kind::Unknown, size: None, align: Alignment::NATURAL },
                )
            }
        };
        let (size, natural) = self.measure(&mut kind, size);
        let align = match align {
            Alignment::Stated(align) if align.is_power_of_two() => align,
            Alignment::AtLeast(align) if align.is_power_of_two() => align.max(natural),
            _ => natural,
        };
        Type { name: slot.name.clone(), size, align, language: slot.language, kind }
    }

    /// The size and natural alignment.
    fn measure(&self, kind: &mut Kind, size: Option<u64>) -> (Option<u64>, u64) {
        let word = self.abi.pointer_size;
        match kind {
            Kind::Void | Kind::Function { .. } | Kind::Unknown => (size, 1),
            Kind::Bool | Kind::Integer { .. } | Kind::Float(_) => {
                (size, self.abi.scalar_align(size.unwrap_or(1)))
            }
            Kind::Pointer(_) | Kind::Reference(_) => (size.or(Some(word)), word),
            Kind::MemberPointer { target, .. } => {
                let is_method =
                    matches!(self.types.known_kind(*target), Some(Kind::Function { .. }));
                (size.or(Some(if is_method { 2 * word } else { word })), word)
            }
            Kind::Typedef(target) | Kind::Qualified { target, .. } => {
                let target = self.by_value_or_unknown(target);
                (target.size, target.align)
            }
            Kind::Enum(enumeration) => {
                let underlying = self.by_value_or_unknown(&mut enumeration.underlying);
                (size.or(underlying.size), underlying.align)
            }
            Kind::Array { element, count } => {
                let element = self.by_value_or_unknown(element);
                (
                    element.size.zip(*count).and_then(|(size, count)| size.checked_mul(count)),
                    element.align,
                )
            }
            Kind::Record(record) => (size, self.record_align(record, size.unwrap_or(0))),
        }
    }

    fn record_align(&self, record: &mut Record, size: u64) -> u64 {
        let mut align = 1;
        // A part at an offset that its own alignment forbids shows that the record is packed.
        let mut packing = size;
        let mut place = |part: &Type, offset: u64| {
            align = align.max(part.align);
            if !offset.is_multiple_of(part.align) {
                packing |= offset;
            }
        };
        for base in &mut record.bases {
            let part = self.by_value_or_unknown(&mut base.ty);
            record.has_vtable |= part.as_record().is_some_and(|base| base.has_vtable);
            place(part, if let BaseOffset::Fixed(offset) = base.offset { offset } else { 0 });
        }
        for member in &mut record.members {
            let offset = if member.bit_size.is_some() { 0 } else { member.bit_offset / 8 };
            place(self.by_value_or_unknown(&mut member.ty), offset);
        }
        for variant in record.variants.iter_mut().flat_map(|all| &mut all.variants) {
            place(self.by_value_or_unknown(&mut variant.ty), variant.offset);
        }
        if packing == 0 { align } else { align.min(1 << packing.trailing_zeros()) }
    }
}
