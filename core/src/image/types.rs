//! The type table of an image.

#![allow(missing_docs)]

use std::ops::Index;

/// A position in a [`TypeTable`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeIndex(pub u32);

/// The types of an image, named as Rust's debug info names them.
#[derive(Debug, PartialEq)]
pub struct TypeTable {
    pub root: TypeIndex,
    pub types: Vec<Type>,
}

#[derive(Debug, PartialEq)]
pub struct Type {
    /// The path, without arguments.
    pub name: String,
    /// Each type among them comes earlier in the table.
    pub arguments: Vec<Argument>,
    pub size: u64,
    pub align: u32,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Argument {
    Type(TypeIndex),
    Value(i64),
}

#[derive(Debug, PartialEq)]
pub enum Kind {
    Unsigned,
    Signed,
    Float,
    Bool,
    Char,
    /// Its arguments are its element type and its length.
    Array,
    Struct(Vec<Field>),
    /// The tag lies at offset zero.
    Enum {
        tag: TypeIndex,
        variants: Vec<Variant>,
    },
}

#[derive(Debug, PartialEq)]
pub struct Field {
    pub name: String,
    pub offset: u64,
    pub ty: TypeIndex,
}

#[derive(Debug, PartialEq)]
pub struct Variant {
    pub name: String,
    pub discriminant: i64,
    /// Offsets are from the start of the enum.
    pub fields: Vec<Field>,
}

impl Index<TypeIndex> for TypeTable {
    type Output = Type;

    fn index(&self, index: TypeIndex) -> &Type {
        &self.types[index.0 as usize]
    }
}

pub(super) const MAX_NAME_LEN: usize = 4096;

impl TypeTable {
    /// The alignment that the image's memory needs.
    pub(super) fn align(&self) -> usize {
        self.types.iter().map(|ty| ty.align as usize).fold(16, usize::max)
    }

    /// How many pairs of types a comparison of this table with an image's may meet. A real image stays
    /// far below it, and a damaged one could otherwise make the work quadratic.
    pub(super) fn pair_limit(&self) -> usize {
        16 * self.types.len() + 1024
    }

    /// The name with its arguments, cut off past 4,096 bytes.
    pub fn name(&self, index: TypeIndex) -> String {
        let mut name = String::new();
        self.write_name(Argument::Type(index), &mut name, 0);
        name
    }

    fn write_name(&self, argument: Argument, out: &mut String, depth: usize) {
        let ty = match argument {
            Argument::Value(value) => return out.push_str(&value.to_string()),
            Argument::Type(_) if depth > 64 || out.len() > MAX_NAME_LEN => return out.push('…'),
            Argument::Type(index) => &self[index],
        };
        let [open, separator, close] =
            if ty.kind == Kind::Array { ["[", "; ", "]"] } else { ["<", ", ", ">"] };
        out.push_str(&ty.name);
        for (position, &argument) in ty.arguments.iter().enumerate() {
            out.push_str(if position == 0 { open } else { separator });
            self.write_name(argument, out, depth + 1);
            if out.len() > MAX_NAME_LEN {
                break;
            }
        }
        out.push_str(if ty.arguments.is_empty() { "" } else { close });
    }
}
