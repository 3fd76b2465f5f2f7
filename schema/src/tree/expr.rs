use super::{TypeName, is_default};
use crate::Span;
use serde::{Deserialize, Serialize};

/// An expression and where it was written. Parentheses leave no node.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Expr {
    /// The form of the expression, with its operands.
    pub kind: ExprKind,
    /// Where it was written.
    #[serde(skip)]
    pub span: Span,
}

/// The forms of an expression.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
#[allow(missing_docs)]
pub enum ExprKind {
    Integer(Integer),
    /// `single` is the `f` suffix.
    Float {
        value: f64,
        single: bool,
    },
    /// `'a'` is a `char`; `wide` is any of the prefixes `L`, `u` and `U`.
    Char {
        value: u32,
        wide: bool,
    },
    String(String),
    Bool(bool),
    Null,
    This,
    /// `name` or `scope::name`
    Name {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        scope: Option<Box<TypeName>>,
        name: String,
    },
    /// `$N` as a value, without the `$`.
    Capture(String),
    /// `object.name`, `object->name` or `object.scope::name`
    Member {
        object: Box<Expr>,
        #[serde(default, skip_serializing_if = "is_default")]
        arrow: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        scope: Option<Box<TypeName>>,
        name: String,
    },
    Index {
        object: Box<Expr>,
        index: Box<Expr>,
    },
    /// `object[#index]`, in commands only.
    Position {
        object: Box<Expr>,
        index: Box<Expr>,
    },
    /// `name(arguments)`. In a plan, only the built-in functions are left.
    Call {
        name: String,
        arguments: Vec<Expr>,
    },
    /// `object.name(arguments)`: a member function of the object's layout. `p->f()` is `(*p).f()`.
    Method {
        object: Box<Expr>,
        name: String,
        arguments: Vec<Expr>,
    },
    /// The first alternative that binds.
    Either(Vec<Expr>),
    Unary {
        op: UnaryOp,
        operand: Box<Expr>,
    },
    Binary {
        op: BinaryOp,
        left: Box<Expr>,
        right: Box<Expr>,
    },
    Conditional {
        condition: Box<Expr>,
        then: Box<Expr>,
        otherwise: Box<Expr>,
    },
    Cast {
        #[serde(default, skip_serializing_if = "is_default")]
        style: CastStyle,
        to: Box<TypeName>,
        operand: Box<Expr>,
    },
    SizeOfType(Box<TypeName>),
    SizeOfValue(Box<Expr>),
    AlignOf(Box<TypeName>),
    /// Both readings of `(name)-1` or `sizeof(name)`. `as_type` prints as the source text.
    Ambiguous {
        name: Box<TypeName>,
        as_type: Box<Expr>,
        as_value: Box<Expr>,
    },
    /// In plans only: a `var` or loop variable. The name is unique in its walk.
    #[doc(hidden)]
    Local(String),
    /// In plans only: a member function's parameter, by position.
    #[doc(hidden)]
    Parameter(usize),
    /// A string literal with the prefix `L`, `u` or `U`.
    WideString {
        prefix: char,
        text: String,
    },
    /// In plans only: a call that the types of its arguments decide. The last definition is first.
    #[doc(hidden)]
    Overloaded {
        arguments: Vec<Expr>,
        overloads: Vec<Overload>,
    },
}

/// In plans only: the definitions of a function that have one list of parameter types.
#[doc(hidden)]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
#[allow(missing_docs)]
pub struct Overload {
    pub parameters: Vec<Option<TypeName>>,
    /// Whether the next best overload is used where this body does not bind.
    pub optional: bool,
    /// With the call's arguments written out in it.
    pub body: Expr,
}

/// An integer literal. Its type follows from all four fields, by C++'s rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Integer {
    /// Its value.
    pub value: u64,
    /// 2, 8, 10 or 16.
    pub radix: u8,
    /// The `u` suffix.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unsigned: bool,
    /// The number of `l`s in its suffix.
    #[serde(default, skip_serializing_if = "is_default")]
    pub longs: u8,
}

/// How a cast was written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub enum CastStyle {
    /// `(T)e`, `static_cast` or `const_cast`: between related classes it adjusts the address.
    #[default]
    Plain,
    /// `reinterpret_cast`: the address stays.
    Reinterpret,
    /// A plain cast that is the type reading of an [`ExprKind::Ambiguous`].
    Tentative,
    /// In plans only: the conversion of an argument to the type of its parameter.
    #[doc(hidden)]
    Argument,
}

/// The prefix operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
#[allow(missing_docs)]
pub enum UnaryOp {
    Negate,
    Plus,
    Not,
    Complement,
    Dereference,
    AddressOf,
}

#[doc(hidden)]
impl UnaryOp {
    pub(crate) const ALL: [Self; 6] =
        [Self::Negate, Self::Plus, Self::Not, Self::Complement, Self::Dereference, Self::AddressOf];

    /// As written in C++.
    pub fn symbol(self) -> &'static str {
        ["-", "+", "!", "~", "*", "&"][self as usize]
    }
}

/// The infix operators.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
#[allow(missing_docs)]
pub enum BinaryOp {
    Or,
    And,
    Equal,
    NotEqual,
    LessEqual,
    GreaterEqual,
    ShiftLeft,
    ShiftRight,
    Less,
    Greater,
    BitOr,
    BitXor,
    BitAnd,
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

#[doc(hidden)]
impl BinaryOp {
    /// In the order of the variants, which puts `<<` before `<`, as the parser needs.
    pub(crate) const TABLE: [(Self, &str, u8); 18] = [
        (Self::Or, "||", 1),
        (Self::And, "&&", 2),
        (Self::Equal, "==", 6),
        (Self::NotEqual, "!=", 6),
        (Self::LessEqual, "<=", 7),
        (Self::GreaterEqual, ">=", 7),
        (Self::ShiftLeft, "<<", 8),
        (Self::ShiftRight, ">>", 8),
        (Self::Less, "<", 7),
        (Self::Greater, ">", 7),
        (Self::BitOr, "|", 3),
        (Self::BitXor, "^", 4),
        (Self::BitAnd, "&", 5),
        (Self::Add, "+", 9),
        (Self::Subtract, "-", 9),
        (Self::Multiply, "*", 10),
        (Self::Divide, "/", 10),
        (Self::Remainder, "%", 10),
    ];

    /// As written in C++.
    pub fn symbol(self) -> &'static str {
        Self::TABLE[self as usize].1
    }

    /// From 1 for `||` to 10 for `*`.
    pub(crate) fn precedence(self) -> u8 {
        Self::TABLE[self as usize].2
    }
}

/// An expression and how to show it: `value as format`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Shown {
    /// What is shown.
    pub value: Expr,
    /// What followed `as`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub format: Format,
}

/// What follows `as`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Format {
    /// `[length]`
    #[serde(skip_serializing_if = "is_default")]
    pub length: Option<Box<Expr>>,
    /// `hex`, `utf8` and the like.
    #[serde(skip_serializing_if = "is_default")]
    pub style: Option<Style>,
    /// `view(name)`
    #[serde(skip_serializing_if = "is_default")]
    pub view: Option<String>,
    /// `bare`: no quotes and no radix prefix.
    #[serde(skip_serializing_if = "is_default")]
    pub bare: bool,
    /// `no_address`: a pointer is shown as what it points at.
    #[serde(skip_serializing_if = "is_default")]
    pub no_address: bool,
    /// `static`: not as its dynamic type.
    #[serde(skip_serializing_if = "is_default")]
    pub static_type: bool,
    /// `raw`: without a layout.
    #[serde(skip_serializing_if = "is_default")]
    pub raw: bool,
    /// `hint(word)`: specifiers that only Visual Studio heeds.
    #[serde(skip_serializing_if = "is_default")]
    pub hints: Vec<String>,
}

/// How to write a number, or decode a string.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
#[allow(missing_docs)]
pub enum Style {
    Dec,
    Oct,
    Hex,
    UpperHex,
    Bin,
    Char,
    Enum,
    Scientific,
    General,
    Ansi,
    Utf8,
    Utf16,
    Utf32,
}

#[doc(hidden)]
impl Style {
    pub(crate) const WORDS: [(&str, Self); 13] = [
        ("dec", Self::Dec),
        ("oct", Self::Oct),
        ("hex", Self::Hex),
        ("upper_hex", Self::UpperHex),
        ("bin", Self::Bin),
        ("char", Self::Char),
        ("enum", Self::Enum),
        ("scientific", Self::Scientific),
        ("general", Self::General),
        ("ansi", Self::Ansi),
        ("utf8", Self::Utf8),
        ("utf16", Self::Utf16),
        ("utf32", Self::Utf32),
    ];

    /// As written after `as`.
    pub fn word(self) -> &'static str {
        Self::WORDS[self as usize].0
    }
}

/// Lists an expression's direct operands and type names, for shared and for mutable access.
macro_rules! parts {
    ($kind:expr, $deref:ident, $iter:ident $(, $mutable:tt)?) => {{
        use ExprKind::*;
        match $kind {
            Name { scope, .. } => (vec![], scope.$deref()),
            Member { object, scope, .. } => (vec![&$($mutable)? **object], scope.$deref()),
            Index { object: left, index: right }
            | Position { object: left, index: right }
            | Binary { left, right, .. } => (vec![&$($mutable)? **left, &$($mutable)? **right], None),
            Call { arguments, .. } | Either(arguments) => (arguments.$iter().collect(), None),
            Method { object, arguments, .. } => {
                ([&$($mutable)? **object].into_iter().chain(arguments).collect(), None)
            }
            Overloaded { arguments, overloads } => {
                let bodies = overloads.$iter().map(|overload| &$($mutable)? overload.body);
                (arguments.$iter().chain(bodies).collect(), None)
            }
            Unary { operand, .. } | SizeOfValue(operand) => (vec![&$($mutable)? **operand], None),
            Conditional { condition, then, otherwise } => {
                (vec![&$($mutable)? **condition, &$($mutable)? **then, &$($mutable)? **otherwise], None)
            }
            Cast { to, operand, .. } => (vec![&$($mutable)? **operand], Some(&$($mutable)? **to)),
            SizeOfType(name) | AlignOf(name) => (vec![], Some(&$($mutable)? **name)),
            Ambiguous { name, as_type, as_value } => {
                (vec![&$($mutable)? **as_type, &$($mutable)? **as_value], Some(&$($mutable)? **name))
            }
            _ => (vec![], None),
        }
    }};
}

#[doc(hidden)]
impl Expr {
    /// The direct operands, and the type name that this node holds.
    pub fn parts(&self) -> (Vec<&Expr>, Option<&TypeName>) {
        parts!(&self.kind, as_deref, iter)
    }

    /// As [`Self::parts`], but mutable.
    pub fn parts_mut(&mut self) -> (Vec<&mut Expr>, Option<&mut TypeName>) {
        parts!(&mut self.kind, as_deref_mut, iter_mut, mut)
    }

    /// Whether `test` holds for this node or any below it, type names aside.
    pub fn any(&self, test: &impl Fn(&ExprKind) -> bool) -> bool {
        test(&self.kind) || self.parts().0.iter().any(|operand| operand.any(test))
    }
}
