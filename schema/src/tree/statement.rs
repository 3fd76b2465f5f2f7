use super::{BinaryOp, Expr, Function, Shown, is_default};
use crate::Span;
use serde::{Deserialize, Serialize};

/// A statement with its prefixes and its trailing `if`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Statement {
    /// The comment lines before it, and the one that ends its line.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub comments: Vec<String>,
    /// Whether it is dropped if it does not bind.
    #[serde(default, skip_serializing_if = "is_default")]
    pub optional: bool,
    /// The views in which it applies.
    #[serde(default, skip_serializing_if = "is_default")]
    pub views: Views,
    /// The statement itself.
    pub kind: StatementKind,
    /// The trailing `if`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub condition: Option<Expr>,
    /// Where its keyword is.
    #[serde(skip)]
    pub span: Span,
}

/// The `only(…)` and `except(…)` prefixes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub struct Views {
    /// If not empty, the only views in which something applies.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only: Vec<String>,
    /// The views in which it does not apply.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub except: Vec<String>,
}

#[doc(hidden)]
impl Views {
    /// Whether something applies in `view`; `None` is the default view.
    pub fn admit(&self, view: Option<&str>) -> bool {
        let listed = |names: &[String]| names.iter().any(|name| Some(name.as_str()) == view);
        (self.only.is_empty() || listed(&self.only)) && !listed(&self.except)
    }
}

/// The statements of the language, named after their keywords.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
#[allow(missing_docs)]
pub enum StatementKind {
    Let {
        name: String,
        value: Expr,
    },
    Fn(Function),
    Summary(Template),
    /// `text pointer, length;` keeps its length in the format, like `text pointer as [length];`.
    Text(Shown),
    Size(Expr),
    Capacity(Expr),
    Limit(Expr),
    Stride(Expr),
    Check {
        holds: Expr,
        message: String,
    },
    Owns(Expr),
    /// The path of a raw member.
    Ignore(Vec<String>),
    Pointer(Expr),
    Field {
        name: String,
        value: Shown,
    },
    Group {
        name: String,
        body: Vec<Statement>,
    },
    Expand(Shown),
    Yield {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        key: Option<Key>,
        value: Shown,
    },
    For {
        variable: String,
        source: Source,
        body: Vec<Statement>,
    },
    Var {
        name: String,
        value: Expr,
    },
    /// `name = value;`, or with `op`, `name += value;`
    Assign {
        name: String,
        op: Option<BinaryOp>,
        value: Expr,
    },
    While {
        condition: Expr,
        body: Vec<Statement>,
    },
    If {
        condition: Expr,
        then: Vec<Statement>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        otherwise: Vec<Statement>,
    },
    Break,
    /// `{ statements }`
    Scope(Vec<Statement>),
    Tag(Shown),
    /// `in malloc at offset..until`
    InMalloc {
        offset: Option<Expr>,
        until: Option<Expr>,
    },
    /// `block address, size, tag;`
    Block {
        address: Expr,
        size: Expr,
        tag: Option<Shown>,
    },
    /// `stack pointer, count;`
    Stack {
        pointer: Expr,
        count: Expr,
    },
}

/// What a `for` runs over. `next`, `left` and `right` see the loop variable.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
#[allow(missing_docs)]
pub enum Source {
    Range { start: Expr, end: Expr },
    List { head: Expr, next: Expr, end: Option<Expr> },
    Tree { root: Expr, left: Expr, right: Expr, nil: Option<Expr> },
}

/// What names an item.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub enum Key {
    /// `yield key => …`, named `[key]`.
    Value(Shown),
    /// `yield "label" => …`, named exactly so.
    Label(Template),
}

/// Text with values in it. No two text pieces are neighbours, and none is empty.
pub type Template = Vec<Piece>;

/// A part of a [`Template`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[cfg_attr(not(feature = "internal"), non_exhaustive)]
pub enum Piece {
    /// Literal text.
    Text(String),
    /// `{value}`
    Value(Shown),
}
