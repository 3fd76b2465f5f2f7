//! Builds the type table of one of the program's own types.

use super::convert::Rules;
use super::types::{Argument, Field, Kind, Type, TypeIndex, TypeTable};
use crate::Reflect;
use std::any::TypeId;
use std::collections::BTreeMap;

/// Collects the types that a root refers to, each once.
#[derive(Debug)]
pub struct TypeTableBuilder {
    types: Vec<Type>,
    known: BTreeMap<TypeId, TypeIndex>,
    rules: BTreeMap<u32, &'static Rules>,
}

/// A root type as the program declares it.
pub(crate) struct Description {
    pub(super) types: TypeTable,
    /// What `#[reflect(...)]` says, by type index. An image does not store it.
    rules: BTreeMap<u32, &'static Rules>,
}

impl Description {
    pub(super) fn of<T: Reflect>() -> Description {
        let (types, known, rules) = Default::default();
        let mut builder = TypeTableBuilder { types, known, rules };
        let root = T::describe(&mut builder);
        Description { types: TypeTable { root, types: builder.types }, rules: builder.rules }
    }

    pub(super) fn rules(&self, index: TypeIndex) -> &'static Rules {
        self.rules.get(&index.0).unwrap_or(&&Rules::NONE)
    }

    pub(super) fn skips_a_field(&self) -> bool {
        self.rules.values().any(|rules| rules.skips_a_field)
    }
}

impl TypeTableBuilder {
    /// Adds `T`, unless it is there. `kind` runs once it has its index, so it may refer to itself.
    pub fn add<T: 'static>(
        &mut self,
        name: &str,
        arguments: Vec<Argument>,
        kind: impl FnOnce(&mut Self) -> Kind,
    ) -> TypeIndex {
        let next = TypeIndex(self.types.len() as u32);
        let index = *self.known.entry(TypeId::of::<T>()).or_insert(next);
        if index == next {
            let (size, align) = (size_of::<T>() as u64, align_of::<T>() as u32);
            self.types.push(Type { name: name.into(), arguments, size, align, kind: Kind::Bool });
            self.types[index.0 as usize].kind = kind(self);
        }
        index
    }

    /// [`add`](Self::add) for a struct.
    pub fn structure<T: 'static>(
        &mut self,
        name: &str,
        arguments: Vec<Argument>,
        fields: impl FnOnce(&mut Self) -> Vec<Field>,
    ) -> TypeIndex {
        self.add::<T>(name, arguments, |types| Kind::Struct(fields(types)))
    }

    /// [`add`](Self::add) for a number, `bool` or `char`. Its stored alignment is its size, which is
    /// the same on every target; where the real one matters, offsets tell targets apart.
    pub(super) fn scalar<T: 'static>(&mut self, name: &str, kind: Kind) -> TypeIndex {
        let index = self.add::<T>(name, vec![], |_| kind);
        self.types[index.0 as usize].align = size_of::<T>() as u32;
        index
    }

    /// Records what a type's attributes say.
    pub fn set_rules(&mut self, index: TypeIndex, rules: &'static Rules) {
        self.rules.insert(index.0, rules);
    }

    /// A field of type `T`.
    pub fn field<T: Reflect>(&mut self, name: &str, offset: usize) -> Field {
        Field { name: name.into(), offset: offset as u64, ty: T::describe(self) }
    }
}

/// Lays out the fields of an enum's variant, for which there is no `offset_of!`, as C does.
#[derive(Debug)]
pub struct FieldCursor(usize);

impl FieldCursor {
    /// Starts after the tag, at an offset that has all of the alignments.
    #[inline]
    pub fn after<Tag>(alignments: &[usize]) -> FieldCursor {
        FieldCursor(
            size_of::<Tag>().next_multiple_of(alignments.iter().copied().fold(1, usize::max)),
        )
    }

    /// The offset of the next field.
    #[inline]
    pub fn place<T>(&mut self) -> usize {
        let offset = self.0.next_multiple_of(align_of::<T>());
        self.0 = offset + size_of::<T>();
        offset
    }
}
