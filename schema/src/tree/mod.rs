//! The syntax tree: a [`Schema`] holds [`File`]s, which hold [`Layout`]s, [`Allocator`]s and
//! [`Function`]s. Those are made of [`Statement`]s, [`Expr`]essions and [`TypeName`]s.
//!
//! The tree keeps what a person wrote, comments included, so that it can be printed again. Its
//! serde form is the JSON of `rookscope schema`, so a field may be added but never renamed.

mod expr;
mod statement;
mod type_name;

#[doc(hidden)]
pub use expr::Overload;
pub use expr::{BinaryOp, CastStyle, Expr, ExprKind, Format, Integer, Shown, Style, UnaryOp};
pub use statement::{Key, Piece, Source, Statement, StatementKind, Template, Views};
pub use type_name::TypeName;

use crate::Span;
use serde::{Deserialize, Serialize};

/// The `format` number of a schema's JSON.
pub const FORMAT: u32 = 1;

/// Layout files that were given together, and so share their functions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Schema {
    /// Always [`FORMAT`].
    pub format: u32,
    /// In the order given.
    pub files: Vec<File>,
}

impl Schema {
    /// Joins parsed files.
    pub fn new(files: Vec<File>) -> Self {
        Self { format: FORMAT, files }
    }
}

/// One layout file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct File {
    /// The comment lines at the top, if a blank line separates them from the first item.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<String>,
    /// The functions outside any layout.
    pub functions: Vec<Function>,
    /// The layouts.
    pub layouts: Vec<Layout>,
    /// The allocators.
    pub allocators: Vec<Allocator>,
}

/// `fn name(parameters) = body;`
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Function {
    /// The comment lines before it. A member function's are on its statement.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<String>,
    /// Whether an earlier function of this name takes over where this one does not bind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
    /// Its name.
    pub name: String,
    /// Its parameters' names.
    pub parameters: Vec<String>,
    /// The type of each parameter that has one. It is empty if none has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub parameter_types: Vec<Option<TypeName>>,
    /// The expression that a call stands for.
    pub body: Expr,
    /// Where its name is.
    #[serde(skip)]
    pub span: Span,
}

/// `layout patterns { body }`
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Layout {
    /// The comment lines before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<String>,
    /// The views in which it applies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub views: Views,
    /// The types that it describes; at least one.
    pub patterns: Vec<Pattern>,
    /// Its statements.
    pub body: Vec<Statement>,
}

/// One alternative of a layout's head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Pattern {
    /// The name to match, with captures and wildcards.
    pub name: TypeName,
    /// Whether derived classes are left out.
    #[serde(default, skip_serializing_if = "is_default")]
    pub exact: bool,
    /// Breaks a tie between patterns that are equally specific.
    #[serde(default, skip_serializing_if = "is_default")]
    pub priority: Priority,
    /// Where it is.
    #[serde(skip)]
    pub span: Span,
}

/// Natvis's five priorities, lowest first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Priority {
    Low,
    MediumLow,
    #[default]
    Medium,
    MediumHigh,
    High,
}

impl Priority {
    pub(crate) const WORDS: [(&str, Self); 5] = [
        ("low", Self::Low),
        ("medium_low", Self::MediumLow),
        ("medium", Self::Medium),
        ("medium_high", Self::MediumHigh),
        ("high", Self::High),
    ];
}

/// `allocator name: header for instance { body }`
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Allocator {
    /// The comment lines before it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<String>,
    /// Its name.
    pub name: String,
    /// The type that precedes each payload, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub header: Option<TypeName>,
    /// The types to each of whose instances it applies. With none, it applies once.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub instances: Vec<Pattern>,
    /// Its statements.
    pub body: Vec<Statement>,
    /// Where its name is.
    #[serde(skip)]
    pub span: Span,
}

pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
