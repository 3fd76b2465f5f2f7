//! Finds the member or element at an offset in an object, by its type alone.

use rookscope_symbols::{Kind, TypeId};
use rookscope_values::Inspector;

use super::Expression;

/// Types nest no deeper than this, unless the debug info is damaged.
const MAX_NESTING: usize = 64;
/// The namespaces of the libraries whose members mean nothing to a user.
const LIBRARIES: [&str; 6] = ["std::", "core::", "alloc::", "boost::", "absl::", "__gnu_cxx::"];
/// Their types that only put values side by side.
const AGGREGATES: [&str; 6] =
    ["::pair<", "::tuple<", "::array<", "::optional<", "::variant<", "::Range<"];

/// Something that an expression denotes.
#[derive(Clone, Debug)]
pub(super) struct Object {
    pub(super) name: Expression,
    pub(super) ty: TypeId,
    pub(super) address: Option<u64>,
}

/// A distance in bytes, to which an unknown multiple of `stride` may have been added.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Offset {
    pub(super) bytes: i64,
    pub(super) stride: Option<u64>,
}

/// What a class is to its users, if not a plain record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    SmartPointer,
    Container,
}

/// The innermost member or element at an offset.
pub(super) struct Part {
    pub(super) object: Object,
    /// The outermost smart pointer or container on the way to it.
    pub(super) within: Option<(Object, Role)>,
    /// The offset is that of a vtable pointer, and `object` is the class that has it.
    pub(super) is_vtable_pointer: bool,
}

pub(super) fn size_of(inspector: &Inspector, ty: TypeId) -> Option<u64> {
    let symbols = inspector.symbols();
    symbols.ty(symbols.strip(ty)).size
}

pub(super) fn role_of(inspector: &Inspector, ty: TypeId) -> Option<Role> {
    let symbols = inspector.symbols();
    let described = symbols.ty(symbols.strip(ty));
    described.as_record()?;
    let outline = inspector.outline(ty).filter(|outline| !outline.is_inherited)?;
    let stem =
        &described.name[..described.name.find('<').map_or(described.name.len(), |at| at + 1)];
    let is_library = LIBRARIES.iter().any(|library| stem.starts_with(library));
    let is_small = described.size? <= 2 * u64::from(inspector.target().arch().pointer_size);
    if AGGREGATES.iter().any(|aggregate| is_library && stem.ends_with(aggregate)) {
        None
    } else if !outline.item_types.is_empty() || outline.has_capacity {
        Some(Role::Container)
    } else {
        (is_library && is_small).then_some(Role::SmartPointer)
    }
}

impl Object {
    fn inner(&self, name: Expression, ty: TypeId, offset: Option<i64>) -> Object {
        let address =
            self.address.zip(offset).map(|(address, offset)| address.wrapping_add_signed(offset));
        Object { name, ty, address }
    }

    /// The element, of an array that starts here, in which `offset` lies, and the offset within it.
    fn element(
        &self,
        (element, size): (TypeId, u64),
        offset: Offset,
        name: impl FnOnce(Option<i64>) -> Option<Expression>,
    ) -> Option<(Object, Offset)> {
        let size = i64::try_from(size).ok().filter(|&size| size > 0)?;
        let is_unknown = offset.stride.is_some_and(|stride| stride % size as u64 == 0);
        let index = (!is_unknown).then_some(offset.bytes.div_euclid(size));
        let rest = Offset {
            bytes: offset.bytes.rem_euclid(size),
            stride: offset.stride.filter(|_| !is_unknown),
        };
        Some((self.inner(name(index)?, element, index.map(|index| index.wrapping_mul(size))), rest))
    }

    /// `None` if no part of this object, or of an array of such objects, starts at `offset`.
    pub(super) fn part_at(&self, inspector: &Inspector, mut offset: Offset) -> Option<Part> {
        let symbols = inspector.symbols();
        let (mut object, mut within) = (self.clone(), None);
        let size = size_of(inspector, self.ty)?;
        if offset.bytes as u64 >= size || offset.stride.is_some_and(|stride| stride >= size) {
            let name = |index| self.name.neighbour(index);
            (object, offset) = self.element((self.ty, size), offset, name)?;
        }
        for _ in 0..MAX_NESTING {
            if within.is_none() {
                within = role_of(inspector, object.ty).map(|role| (object.clone(), role));
            }
            let described = symbols.ty(symbols.strip(object.ty));
            (object, offset) = match &described.kind {
                Kind::Array { element, .. } => {
                    let element = (*element, size_of(inspector, *element)?);
                    object.element(element, offset, |index| Some(object.name.index(index)))?
                }
                Kind::Record(record) => match object.member_at(inspector, offset) {
                    Some(found) => found,
                    None => {
                        let is_vtable_pointer = record.has_vtable && offset.bytes == 0;
                        return is_vtable_pointer.then_some(Part {
                            object,
                            within,
                            is_vtable_pointer,
                        });
                    }
                },
                _ => {
                    let is_whole = offset.bytes == 0 && offset.stride.is_none();
                    return is_whole.then_some(Part { object, within, is_vtable_pointer: false });
                }
            };
        }
        None
    }

    fn member_at(&self, inspector: &Inspector, offset: Offset) -> Option<(Object, Offset)> {
        let symbols = inspector.symbols();
        let is_empty = |ty| {
            let record = symbols.ty(symbols.strip(ty)).as_record();
            record.is_some_and(|it| !it.has_vtable && it.variants.is_none() && !it.is_declaration)
                && inspector.members_of(ty).is_empty()
        };
        let members = inspector.members_of(self.ty).iter().filter_map(|member| {
            let inside = (offset.bytes as u64).checked_sub(member.offset()?)?;
            (inside < size_of(inspector, member.ty)? && !is_empty(member.ty))
                .then_some((member, inside))
        });
        // Of the members of a union, a pointer is the one that can have been followed.
        let (member, inside) = members.min_by_key(|(member, _)| {
            !matches!(
                symbols.ty(symbols.strip(member.ty)).kind,
                Kind::Pointer(_) | Kind::Reference(_)
            )
        })?;
        let name = self.name.member(&member.name);
        let name = if member.name.starts_with("_M") || member.name.starts_with("__") {
            name.inexact()
        } else {
            name
        };
        let object = self.inner(name, member.ty, Some(offset.bytes - inside as i64));
        Some((object, Offset { bytes: inside as i64, ..offset }))
    }
}
