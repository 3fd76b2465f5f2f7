//! What is known about each type, in a table that is read without locks.

use std::sync::OnceLock;

use rookscope_symbols::{Character, FloatFormat, Kind, TypeId};

use crate::types::{Member, Types};

/// How a type's values are stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repr {
    Bool,
    Integer {
        signed: bool,
        character: Option<Character>,
    },
    Float(FloatFormat),
    Enum {
        signed: bool,
    },
    Pointer(TypeId),
    Reference(TypeId),
    Array {
        element: TypeId,
        count: Option<u64>,
    },
    Record {
        has_vtable: bool,
    },
    /// A Rust enum with data.
    Variants,
    /// A record that no debug info defines.
    Declared,
    Function,
    Void,
    Unknown,
}

/// What reading a value needs to know about its type.
pub(crate) struct TypeInfo {
    /// The type without typedefs and qualifiers.
    pub(crate) stripped: TypeId,
    pub(crate) repr: Repr,
    pub(crate) size: Option<u64>,
    /// Expressions treat a pointer to a member as a `void*`, but it is shown as the member.
    pub(crate) is_member_pointer: bool,
    pub(crate) members: OnceLock<Vec<Member>>,
    /// For the default view, which layout the `layouts` folder chose.
    pub(crate) choice: OnceLock<Option<usize>>,
}

impl TypeInfo {
    /// The size of a scalar, in bytes.
    #[inline]
    pub(crate) fn width(&self) -> u8 {
        self.size.unwrap_or(0).min(16) as u8
    }

    pub(crate) fn is_signed(&self) -> bool {
        matches!(self.repr, Repr::Integer { signed: true, .. } | Repr::Enum { signed: true })
    }

    pub(crate) fn is_record(&self) -> bool {
        matches!(self.repr, Repr::Record { .. } | Repr::Variants | Repr::Declared)
    }

    /// Whether it is an array such as `T[]`, `T[0]` or `T[1]`, which as a last member may be longer.
    pub(crate) fn is_short_array(&self) -> bool {
        matches!(self.repr, Repr::Array { count: None | Some(0 | 1), .. })
    }

    /// The width of a code unit, if arrays of this type are strings.
    pub(crate) fn unit_size(&self) -> Option<u8> {
        match self.repr {
            Repr::Integer { character: Some(Character::Rust), .. } => None,
            Repr::Integer { character: Some(_), .. } => {
                Some(self.width()).filter(|width| matches!(width, 1 | 2 | 4))
            }
            _ => None,
        }
    }
}

type Bucket = Box<[OnceLock<Box<TypeInfo>>]>;

/// The [`TypeInfo`] of each type. Bucket `n` holds 2ⁿ types, so the table grows without moving any.
#[derive(Default)]
pub(crate) struct TypeTable([OnceLock<Bucket>; 32]);

impl Types {
    #[inline]
    pub(crate) fn info(&self, ty: TypeId) -> &TypeInfo {
        let number = ty.index() + 1;
        let bucket = number.ilog2() as usize;
        let empty = || (0..1usize << bucket).map(|_| OnceLock::new()).collect();
        let slots = self.table.0[bucket].get_or_init(empty);
        slots[number - (1 << bucket)].get_or_init(|| Box::new(self.describe(ty)))
    }

    fn describe(&self, ty: TypeId) -> TypeInfo {
        let stripped = self.symbols.strip(ty);
        let described = self.symbols.ty(stripped);
        let is_scalar = matches!(described.size, Some(1..=16));
        let repr = match described.kind {
            Kind::Void => Repr::Void,
            Kind::Bool if is_scalar => Repr::Bool,
            Kind::Integer { signed, character } if is_scalar => Repr::Integer { signed, character },
            Kind::Float(format) if is_scalar => Repr::Float(format),
            Kind::Enum(ref enumeration) if is_scalar => {
                let underlying = &self.symbols.ty(self.symbols.strip(enumeration.underlying)).kind;
                Repr::Enum { signed: matches!(underlying, Kind::Integer { signed: true, .. }) }
            }
            Kind::Pointer(target) => Repr::Pointer(target),
            Kind::MemberPointer { .. } => Repr::Pointer(TypeId::VOID),
            Kind::Reference(target) => Repr::Reference(target),
            Kind::Array { element, count } => Repr::Array { element, count },
            Kind::Record(ref record) if record.is_declaration => Repr::Declared,
            Kind::Record(ref record) if record.variants.is_some() => Repr::Variants,
            Kind::Record(ref record) => Repr::Record { has_vtable: record.has_vtable },
            Kind::Function { .. } => Repr::Function,
            _ => Repr::Unknown,
        };
        let (members, choice) = (OnceLock::new(), OnceLock::new());
        let is_member_pointer = matches!(described.kind, Kind::MemberPointer { .. });
        TypeInfo { stripped, repr, size: described.size, is_member_pointer, members, choice }
    }

    /// Says that a type has no definition, and how to get one.
    pub(crate) fn only_declared(&self, ty: TypeId) -> String {
        if let Some(ambiguity) = self.symbols.ambiguity(ty) {
            return ambiguity.to_owned();
        }
        format!(
            "the debug info only declares '{}'; compile with -fstandalone-debug (Clang) or \
             -femit-class-debug-always (GCC), or give the symbols of the library that defines it",
            self.symbols.type_name(self.info(ty).stripped)
        )
    }
}
