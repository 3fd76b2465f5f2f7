//! Rust's structs whose last field is unsized, such as `Mutex<dyn Trait>` or `Packet<[u8]>`.
//!
//! The debug info describes such a struct as if that field were empty, and older compilers give a slice
//! the type of its element. What a wide pointer adds is enough to make an ordinary type for one object.

use super::{Kind, Language, MAX_DEPTH, Record, TemplateArgument, TypeId};
use crate::Symbols;

/// What the unsized field of one object is.
#[derive(Clone, Copy, Debug)]
pub enum Tail {
    /// A trait object of this concrete type, with the alignment from its vtable. A PDB does not
    /// give alignments.
    Object { concrete: TypeId, align: u64 },
    /// A slice of this length.
    Elements(u64),
}

/// A type that has a size, and what was replaced to make it.
struct Completed {
    ty: TypeId,
    size: u64,
    align: u64,
    /// Each unsized type with what took its place, the innermost first.
    replaced: Vec<(TypeId, TypeId)>,
}

impl Symbols {
    /// `ty` with `tail` in place of its unsized last field, which may lie in a nested struct.
    /// None if the debug info does not show where that field is.
    pub fn with_tail(&self, ty: TypeId, tail: Tail) -> Option<TypeId> {
        Some(self.completed(ty, tail, 0)?.ty)
    }

    fn completed(&self, id: TypeId, tail: Tail, depth: usize) -> Option<Completed> {
        let (id, leaf) = (self.strip(id), |ty, replaced| {
            let described = self.ty(ty);
            Some(Completed { ty, size: described.size?, align: described.align, replaced })
        });
        let outer = self.ty(id);
        if let Tail::Object { concrete, align } = tail
            && outer.name.trim_start_matches('(').starts_with("dyn ")
        {
            return leaf(concrete, vec![(id, concrete)]).map(|it| Completed { align, ..it });
        }
        let mut record = outer.as_record().filter(|_| depth < MAX_DEPTH)?.clone();
        let last = record.members.last_mut()?;
        let inner = match tail {
            Tail::Elements(count)
                if let Kind::Array { element, count: None } = self.ty(last.ty).kind =>
            {
                leaf(self.array_of(element, count), Vec::new())?
            }
            Tail::Elements(count) if self.is_element(id, last.ty, last.bit_offset / 8)? => {
                leaf(self.array_of(last.ty, count), Vec::new())?
            }
            _ => self.completed(last.ty, tail, depth + 1)?,
        };
        let Completed { ty, size, align, mut replaced } = inner;
        let offset = (last.bit_offset / 8).checked_next_multiple_of(align)?;
        (last.ty, last.bit_offset) = (ty, offset.checked_mul(8)?);
        let align = align.max(outer.align);
        let size = offset.checked_add(size)?.checked_next_multiple_of(align)?;
        replace_arguments(&mut record, &replaced);
        let name = match (tail, replaced.first()) {
            (Tail::Object { concrete, .. }, Some(&(object, _))) => {
                outer.name.replace(self.type_name(object), self.type_name(concrete))
            }
            _ => outer.name.clone(),
        };
        let ty = self.types.named(name, Language::Rust, Kind::Record(record), Some(size));
        replaced.push((id, ty));
        Some(Completed { ty, size, align, replaced })
    }

    /// Whether the last member of `outer`, which has the type `member`, is the slice itself and not
    /// a struct that ends in it. None if it could be either.
    fn is_element(&self, outer: TypeId, member: TypeId, offset: u64) -> Option<bool> {
        let (outer, member) = (self.ty(outer), self.ty(self.strip(member)));
        let has_members = member.as_record().is_some_and(|it| !it.members.is_empty());
        // A struct's size covers every member but the slice.
        let sticks_out = offset.saturating_add(member.size?) > outer.size?;
        if !has_members || sticks_out || outer.name.contains(&format!("[{}]", member.name)) {
            return Some(true);
        }
        // A small element may lie in the padding at the end. A larger member cannot.
        let names_slice = member.name.contains("]>") || member.name.contains("<str>");
        (names_slice || member.size? == 0 || member.size? >= outer.align).then_some(false)
    }
}

fn replace_arguments(record: &mut Record, replaced: &[(TypeId, TypeId)]) {
    for argument in &mut record.template_arguments {
        if let TemplateArgument::Type(ty) = argument
            && let Some(&(_, sized)) = replaced.iter().find(|it| it.0 == *ty)
        {
            *ty = sized;
        }
    }
}
