//! What a type is, whichever debug format described it.

use std::ops::RangeInclusive;

/// Identifies a type within one [`Symbols`](crate::Symbols). Descriptions of the same type from
/// many units share an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(pub(super) u32);

impl TypeId {
    /// `void`.
    pub const VOID: TypeId = TypeId(0);
    /// Stands in for a type whose description is damaged.
    pub const UNKNOWN: TypeId = TypeId(1);

    /// A small number, for tables indexed by type.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// The language that declared a type. C++'s primitives count as C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Language {
    C,
    Cpp,
    Rust,
}

/// A type. It never contains itself by value, however damaged the debug info.
#[derive(Clone, Debug)]
pub struct Type {
    /// The qualified name, as the compiler spells it.
    pub name: String,
    /// In bytes. None for `void`, functions, unbounded arrays and records defined nowhere.
    pub size: Option<u64>,
    /// A power of two: what the debug info states, or else what the members need.
    pub align: u64,
    pub language: Language,
    pub kind: Kind,
}

impl Type {
    /// The record that this is, if it is one.
    pub fn as_record(&self) -> Option<&Record> {
        match &self.kind {
            Kind::Record(record) => Some(record),
            _ => None,
        }
    }
}

/// What sort of type it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Void,
    Bool,
    /// `signed char`, `unsigned char` and `u8` are plain integers.
    Integer {
        signed: bool,
        character: Option<Character>,
    },
    Float(FloatFormat),
    /// Also Rust's raw pointers and `Box`, when they are one word. Wide ones are records.
    Pointer(TypeId),
    /// Also Rust's `&T` and `&mut T`, when they are one word.
    Reference(TypeId),
    Array {
        element: TypeId,
        count: Option<u64>,
    },
    Enum(Enum),
    /// Also Rust's tuples, `()`, and enums that carry data.
    Record(Record),
    Typedef(TypeId),
    /// A `const` or `volatile` type. If neither flag is set, the qualifier is `restrict` or
    /// `_Atomic`.
    Qualified {
        target: TypeId,
        is_const: bool,
        is_volatile: bool,
    },
    Function {
        result: TypeId,
        parameters: Vec<TypeId>,
        variadic: bool,
    },
    MemberPointer {
        class: TypeId,
        target: TypeId,
    },
    /// Damaged, or of a sort that is not modelled.
    Unknown,
}

/// Which character type an integer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Character {
    /// Plain `char`.
    Char,
    Char8,
    Char16,
    Char32,
    /// `wchar_t`.
    Wide,
    /// Rust's `char`.
    Rust,
}

/// How a float's bits are laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormat {
    /// The IEEE binary format of the type's size.
    Ieee,
    /// x86's 80-bit `long double`, padded to the type's size.
    X87,
    /// `bfloat16`.
    Brain,
}

/// An enum without data.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Enum {
    pub underlying: TypeId,
    pub enumerators: Vec<Enumerator>,
}

/// A named value of an enum.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Enumerator {
    pub name: String,
    /// Negative only if the underlying type is signed.
    pub value: i128,
}

/// A struct, class or union.
///
/// Its nested types and static members are spread over many units, so they are looked up by name:
/// [`nested_type`](crate::Symbols::nested_type), [`static_member`](crate::Symbols::static_member).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Record {
    pub is_union: bool,
    /// Only the name is known here. [`strip`](crate::Symbols::strip) finds the definition.
    pub is_declaration: bool,
    /// It, or one of its bases, has a vtable pointer.
    pub has_vtable: bool,
    pub bases: Vec<Base>,
    pub members: Vec<Member>,
    /// Packs are flattened. Compilers leave some out (rustc: all const generics), so positions
    /// hold only if the name has as many arguments.
    pub template_arguments: Vec<TemplateArgument>,
    /// The variants, if this is a Rust enum with data.
    pub variants: Option<Variants>,
}

/// A direct base class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Base {
    pub ty: TypeId,
    pub offset: BaseOffset,
}

/// Where a base class lies in the class that names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BaseOffset {
    /// The base is this many bytes from the start of the class.
    Fixed(u64),
    /// Depends on the object: ask [`virtual_base`](crate::Symbols::virtual_base).
    Virtual(VirtualBase),
}

/// How to find a virtual base in an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VirtualBase {
    /// Its offset is stored this many bytes before where the object's vtable pointer points.
    BeforeVtable(u64),
    /// Microsoft's ABI: a pointer in the object leads to a table of 32-bit offsets from that pointer.
    InTable { pointer_offset: u64, slot: u64 },
    /// The debug info does not say.
    Unknown,
}

/// A data member.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Member {
    /// None for an anonymous struct or union.
    pub name: Option<String>,
    pub ty: TypeId,
    /// From the start of the record; on a little-endian target, lowest bit first.
    pub bit_offset: u64,
    /// The width, if this is a bit field.
    pub bit_size: Option<u32>,
    pub is_vtable_pointer: bool,
}

/// An argument of a template or generic type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TemplateArgument {
    Type(TypeId),
    Value {
        ty: TypeId,
        value: i128,
    },
    /// A template, an address or an object. The text is empty if the debug info has none.
    Other(String),
}

/// The alternatives of a Rust enum.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variants {
    /// The tag, or the niche that serves as one. None if at most one variant can exist.
    pub discriminant: Option<Member>,
    /// The variants. One that can have no value, and therefore has no discriminant, is left out.
    pub variants: Vec<Variant>,
}

/// One alternative of a Rust enum.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Variant {
    pub name: String,
    /// A record of the variant's fields.
    pub ty: TypeId,
    /// The offset of that record in the enum, in bytes.
    pub offset: u64,
    /// The discriminant's bits, zero-extended. Empty for the variant that takes all other values.
    pub values: Vec<RangeInclusive<u128>>,
}

impl Variants {
    /// The position of the variant for a discriminant's bits, zero-extended (0 if there is none).
    pub fn select(&self, bits: u128) -> Option<usize> {
        let listed = |variant: &Variant| variant.values.iter().any(|range| range.contains(&bits));
        let mut defaults =
            (0..self.variants.len()).filter(|&at| self.variants[at].values.is_empty());
        let only_default = || defaults.next().filter(|_| defaults.next().is_none());
        self.variants.iter().position(listed).or_else(only_default)
    }
}
