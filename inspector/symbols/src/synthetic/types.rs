//! Defines the types of a synthetic program, and lays records out as a C compiler would.

use super::Program;
use crate::format::{Alignment, Definition, Token};
use crate::types::DeclarationSite;
use crate::{
    Base, BaseOffset, Enum, Enumerator, Kind, Member, Record, TemplateArgument, TypeId, Variants,
};

impl Program {
    /// A built-in type such as `int`, `size_t` or `u8`: see [`Symbols::primitive`](crate::Symbols::primitive).
    pub fn primitive(&self, name: &str) -> TypeId {
        self.types.primitive(name).unwrap_or_else(|| panic!("`{name}` is not a primitive"))
    }

    /// A pointer to `target`.
    pub fn pointer(&self, target: TypeId) -> TypeId {
        self.types.pointer_to(target)
    }

    /// An array of `count` elements.
    pub fn array(&self, element: TypeId, count: u64) -> TypeId {
        self.types.array_of(element, count)
    }

    /// Any other type that is made from others: a reference, a qualified type, a function or a
    /// pointer to a member.
    pub fn derived(&self, kind: Kind) -> TypeId {
        self.types.types.derived(kind, None)
    }

    /// A forward declaration of a record, for pointers to one that is defined later or never.
    pub fn declare(&self, name: &str) -> TypeId {
        let site = DeclarationSite { module: self.module(), unit: None };
        self.types.types.declaration(name.into(), self.language, false, site)
    }

    /// A typedef. Give a nested one its qualified name.
    pub fn typedef(&mut self, name: &str, target: TypeId) -> TypeId {
        let id = self.types.types.named(name.into(), self.language, Kind::Typedef(target), None);
        self.contents().types.push(id);
        id
    }

    /// An enum without data.
    pub fn enumeration(
        &mut self,
        name: &str,
        underlying: TypeId,
        values: &[(&str, i128)],
    ) -> TypeId {
        let enumerators =
            values.iter().map(|&(name, value)| Enumerator { name: name.into(), value }).collect();
        let (size, align) = (self.size_of(underlying), self.align_of(underlying));
        self.define(name, Kind::Enum(Enum { underlying, enumerators }), size, align)
    }

    /// A struct with these members and nothing else.
    pub fn structure(&mut self, name: &str, members: &[(&str, TypeId)]) -> TypeId {
        members
            .iter()
            .fold(self.record(name), |record, &(name, ty)| record.member(name, ty))
            .finish()
    }

    /// Starts a struct, class or union. Each one gets an id of its own, even if names repeat.
    pub fn record(&mut self, name: &str) -> RecordBuilder<'_> {
        RecordBuilder {
            program: self,
            name: name.into(),
            record: Record::default(),
            bits: 0,
            align: 1,
        }
    }

    fn define(&mut self, name: &str, kind: Kind, size: u64, align: u64) -> TypeId {
        let (token, module) = (Token(self.contents().types.len() as u64), self.module());
        let identity = self.definitions.len() as u64;
        let id = self.types.types.deferred(name.into(), self.language, identity, module, token);
        self.definitions
            .insert(id, Definition { kind, size: Some(size), align: Alignment::Stated(align) });
        self.contents().types.push(id);
        id
    }

    /// A type's size in bytes.
    pub fn size_of(&self, ty: TypeId) -> u64 {
        self.size_and_align(ty).0
    }

    pub(super) fn align_of(&self, ty: TypeId) -> u64 {
        self.size_and_align(ty).1
    }

    /// `Symbols` cannot be asked about anything that holds a record: it would remember that no module defines it.
    fn size_and_align(&self, ty: TypeId) -> (u64, u64) {
        let (size, align) = match (self.definitions.get(&ty), self.types.types.known_kind(ty)) {
            (Some(definition), _) => (definition.size, definition.align.least()),
            (_, Some(&(Kind::Typedef(target) | Kind::Qualified { target, .. }))) => {
                return self.size_and_align(target);
            }
            (_, Some(&Kind::Array { element, count })) => {
                let (size, align) = self.size_and_align(element);
                (Some(size * count.unwrap_or(0)), align)
            }
            _ => (self.types.ty(ty).size, self.types.ty(ty).align),
        };
        (size.unwrap_or_else(|| panic!("`{}` has no size", self.types.type_name(ty))), align)
    }

    /// The offset and type of a member of a record or of its bases. `path` may be as in `inner.count`.
    pub fn member(&self, record: TypeId, path: &str) -> (u64, TypeId) {
        path.split('.').fold((0, record), |(offset, record), name| {
            let (inner, ty) = self.find_member(record, name).unwrap_or_else(|| {
                panic!("`{}` has no member `{name}`", self.types.type_name(record))
            });
            (offset + inner, ty)
        })
    }

    fn find_member(&self, record: TypeId, name: &str) -> Option<(u64, TypeId)> {
        if let Some(&(Kind::Typedef(target) | Kind::Qualified { target, .. })) =
            self.types.types.known_kind(record)
        {
            return self.find_member(target, name);
        }
        let Kind::Record(record) = &self.definitions.get(&record)?.kind else { return None };
        let own = record.members.iter().find(|member| member.name.as_deref() == Some(name));
        own.map(|member| (member.bit_offset / 8, member.ty)).or_else(|| {
            record.bases.iter().find_map(|base| {
                let BaseOffset::Fixed(start) = base.offset else { return None };
                self.find_member(base.ty, name).map(|(offset, ty)| (start + offset, ty))
            })
        })
    }
}

/// A record under construction. Parts are placed in the order in which they are added.
pub struct RecordBuilder<'a> {
    program: &'a mut Program,
    name: String,
    record: Record,
    /// Where the parts so far end.
    bits: u64,
    align: u64,
}

impl RecordBuilder<'_> {
    /// Makes it a union. Call this before adding members.
    pub fn union(mut self) -> Self {
        self.record.is_union = true;
        self
    }

    /// Adds a vtable pointer called `_vptr`: see [`Program::vtable`].
    pub fn vtable_pointer(mut self) -> Self {
        self.record.has_vtable = true;
        let (position, ty) = (self.record.members.len(), self.program.pointer(TypeId::VOID));
        self = self.member("_vptr", ty);
        self.record.members[position].is_vtable_pointer = true;
        self
    }

    /// Adds a base class.
    pub fn base(mut self, ty: TypeId) -> Self {
        let offset = self.next_offset(ty);
        self.occupy(8 * (offset + self.program.size_of(ty)), ty);
        self.record.bases.push(Base { ty, offset: BaseOffset::Fixed(offset) });
        self
    }

    /// Adds a member at the next offset that suits it. An empty name makes it anonymous.
    pub fn member(self, name: &str, ty: TypeId) -> Self {
        let offset = self.next_offset(ty);
        self.member_at(offset, name, ty)
    }

    /// Adds a member at a given offset in bytes.
    pub fn member_at(self, offset: u64, name: &str, ty: TypeId) -> Self {
        self.push(name, ty, 8 * offset, None)
    }

    /// Adds a bit field directly after the previous part.
    pub fn bit_field(self, name: &str, ty: TypeId, bits: u32) -> Self {
        let start = if self.record.is_union { 0 } else { self.bits };
        self.push(name, ty, start, Some(bits))
    }

    /// Adds a template's type argument. The record's name must have it too.
    pub fn type_argument(mut self, ty: TypeId) -> Self {
        self.record.template_arguments.push(TemplateArgument::Type(ty));
        self
    }

    /// Adds a template's value argument. The record's name must have it too.
    pub fn value_argument(mut self, ty: TypeId, value: i128) -> Self {
        self.record.template_arguments.push(TemplateArgument::Value { ty, value });
        self
    }

    /// Makes it a Rust enum with data.
    pub fn variants(mut self, variants: Variants) -> Self {
        let tag = variants.discriminant.iter().map(|tag| (tag.bit_offset / 8, tag.ty));
        for (offset, ty) in tag.chain(variants.variants.iter().map(|it| (it.offset, it.ty))) {
            self.occupy(8 * (offset + self.program.size_of(ty)), ty);
        }
        self.record.variants = Some(variants);
        self
    }

    /// Defines the record in the current module.
    pub fn finish(self) -> TypeId {
        let size = self.bits.div_ceil(8).next_multiple_of(self.align);
        self.program.define(&self.name, Kind::Record(self.record), size, self.align)
    }

    fn next_offset(&self, ty: TypeId) -> u64 {
        let end = if self.record.is_union { 0 } else { self.bits.div_ceil(8) };
        end.next_multiple_of(self.program.align_of(ty))
    }

    fn occupy(&mut self, end_bit: u64, ty: TypeId) {
        self.bits = self.bits.max(end_bit);
        self.align = self.align.max(self.program.align_of(ty));
    }

    fn push(mut self, name: &str, ty: TypeId, bit_offset: u64, bit_size: Option<u32>) -> Self {
        self.occupy(bit_offset + bit_size.map_or(8 * self.program.size_of(ty), u64::from), ty);
        let name = (!name.is_empty()).then(|| name.into());
        self.record.members.push(Member {
            name,
            ty,
            bit_offset,
            bit_size,
            is_vtable_pointer: false,
        });
        self
    }
}
