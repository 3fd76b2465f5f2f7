use super::Expr;
use serde::{Deserialize, Serialize};

/// A type's name, a template argument or a pattern, in one form for every compiler.
///
/// Fundamental types have one spelling (`unsigned long`). Rust's unnamed types take the names that
/// they have in a PDB: `ref$<str$>`, `slice2$<u8>`, `array$<u8, 3>`, `tuple$<u8, i64>`, `dyn$<T>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
#[allow(missing_docs)]
pub enum TypeName {
    /// `scope::name<arguments>`
    Named {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        scope: Option<Box<TypeName>>,
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        arguments: Option<Vec<TypeName>>,
    },
    /// `$T`, without the `$`.
    Capture(String),
    /// `*`
    Wildcard,
    /// An integer, character or enumerator's number as a template argument.
    Integer(i128),
    /// `true` or `false` as a template argument; it matches 1 or 0.
    Bool(bool),
    Const(Box<TypeName>),
    Pointer(Box<TypeName>),
    Reference(Box<TypeName>),
    Array {
        element: Box<TypeName>,
        length: Option<Box<TypeName>>,
    },
    Function {
        result: Box<TypeName>,
        parameters: Vec<TypeName>,
    },
    Decltype(Box<Expr>),
    /// What has no structure here, such as a lambda's type. It equals only the same text.
    Opaque(String),
}

/// Lists the direct parts of a type name, once for shared and once for mutable access.
macro_rules! parts {
    ($name:expr, $iter:ident, $deref:ident $(, $mutable:tt)?) => {
        match $name {
            TypeName::Named { scope, arguments, .. } => {
                scope.$deref().into_iter().chain(arguments.$iter().flatten()).collect()
            }
            TypeName::Const(inner) | TypeName::Pointer(inner) | TypeName::Reference(inner) => {
                vec![&$($mutable)? **inner]
            }
            TypeName::Array { element, length } => {
                [&$($mutable)? **element].into_iter().chain(length.$deref()).collect()
            }
            TypeName::Function { result, parameters } => {
                [&$($mutable)? **result].into_iter().chain(parameters).collect()
            }
            _ => Vec::new(),
        }
    };
}

#[doc(hidden)]
impl TypeName {
    /// A name with no scope and no arguments.
    pub fn plain(name: impl Into<String>) -> Self {
        Self::Named { scope: None, name: name.into(), arguments: None }
    }

    /// The name, if it has no scope and no arguments.
    pub fn as_plain(&self) -> Option<&str> {
        match self {
            Self::Named { scope: None, name, arguments: None } => Some(name),
            _ => None,
        }
    }

    /// The type names directly inside this one, left to right.
    pub fn parts(&self) -> Vec<&TypeName> {
        parts!(self, iter, as_deref)
    }

    /// The same, to change them.
    pub fn parts_mut(&mut self) -> Vec<&mut TypeName> {
        parts!(self, iter_mut, as_deref_mut, mut)
    }
}
