//! A checked schema, in the form that every reader starts from. Not part of the public API.
//!
//! [`lower`] turns a [`Schema`](crate::Schema) into a [`Plan`]. It does all that needs no types, so
//! that the inspector, the scripts and the Natvis generator need not each do it:
//!
//! - `inline` and `calls` write out `let`s and functions where they are used, and give each variable
//!   a unique name ([`ExprKind::Local`](crate::ExprKind::Local)).
//! - `body` sorts a layout's statements by kind into a [`Body`]. The conditions and prefixes of the
//!   enclosing blocks become each statement's [`Guard`].
//! - `walk` turns loops and `yield`s into the [`Step`]s of a [`Walk`]; `allocator` handles the
//!   statements that only allocators have.
#![allow(missing_docs)]

mod allocator;
mod body;
mod calls;
mod implied;
mod inline;
mod lower;
mod walk;

pub use implied::{IMPLIED_METHODS, INDEX_METHOD};
pub use lower::{lower, lower_command, lower_some};

use crate::{Expr, Key, Pattern, Shown, Source, Span, Template, TypeName, Views};

/// The functions that [`ExprKind::Call`](crate::ExprKind::Call) can name in a plan, with their
/// numbers of arguments.
pub const BUILT_IN_FUNCTIONS: [(&str, usize); 12] = [
    ("base", 2),
    ("dynamic", 2),
    ("strlen", 1),
    ("wcslen", 1),
    ("strnlen", 2),
    ("wcsnlen", 2),
    ("strcmp", 2),
    ("wcscmp", 2),
    ("strncmp", 3),
    ("wcsncmp", 3),
    ("__log2", 1),
    ("__findNonNull", 2),
];

/// More such functions. Any function of the same name in a layout file overrides these, because
/// released files may define their own.
pub const OVERRIDABLE_FUNCTIONS: [(&str, usize); 20] = [
    ("nameof", 1),
    ("holds", 2),
    ("rustc_version", 0),
    ("unsized", 2),
    ("dynamic_class", 2),
    ("dynamic_typeid", 2),
    ("dynamic_argument", 3),
    ("dynamic_instance", 3),
    ("each", 3),
    ("bits", 1),
    ("stricmp", 2),
    ("wcsicmp", 2),
    ("strnicmp", 3),
    ("wcsnicmp", 3),
    ("strchr", 2),
    ("wcschr", 2),
    ("memchr", 3),
    ("wmemchr", 3),
    ("strstr", 2),
    ("wcsstr", 2),
];

/// Those of the functions above that give an object whose type is known only at run time. Each
/// takes the object's address, and then the word that tells its type.
pub const DYNAMIC_FUNCTIONS: [&str; 6] = [
    "dynamic",
    "unsized",
    "dynamic_class",
    "dynamic_typeid",
    "dynamic_argument",
    "dynamic_instance",
];

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// In source order, which breaks the last tie between patterns.
    pub layouts: Vec<LayoutPlan>,
    pub allocators: Vec<AllocatorPlan>,
}

impl Plan {
    /// Adds layouts that are tried only after those already here, however specific they are.
    pub fn extend(&mut self, other: Plan) {
        let fallbacks = other.layouts.into_iter().map(|it| LayoutPlan { is_fallback: true, ..it });
        self.layouts.extend(fallbacks);
        self.allocators.extend(other.allocators);
    }

    /// Every pattern with the index of its layout, in the order in which readers try them.
    pub fn ranked(&self) -> Vec<(&Pattern, usize)> {
        let mut all = Vec::new();
        for (index, layout) in self.layouts.iter().enumerate() {
            all.extend(layout.patterns.iter().map(|pattern| (pattern, index)));
        }
        all.sort_by_cached_key(|&(pattern, layout)| {
            let rank = (crate::pattern::specificity(&pattern.name), pattern.priority);
            (self.layouts[layout].is_fallback, std::cmp::Reverse(rank))
        });
        all
    }
}

#[derive(Clone, Debug)]
pub struct LayoutPlan {
    pub comments: Vec<String>,
    pub patterns: Vec<Pattern>,
    pub views: Views,
    /// It is a built-in layout, which is tried after all of the user's.
    pub is_fallback: bool,
    /// For `value.name()`: take the first layout of the value's type, or of a base, whose method of
    /// that name and arity binds. The rest of that layout need not bind.
    pub methods: Vec<Method>,
    pub body: Body,
}

#[derive(Clone, Debug)]
pub struct Method {
    pub name: String,
    pub arity: usize,
    /// `this` is the object; arguments are [`ExprKind::Parameter`](crate::ExprKind::Parameter).
    pub body: Expr,
}

/// The statements of a layout or a group, each kind in source order.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub checks: Vec<Guarded<Check>>,
    pub summaries: Vec<Guarded<Template>>,
    pub texts: Vec<Guarded<Shown>>,
    pub sizes: Vec<Guarded<Expr>>,
    pub capacities: Vec<Guarded<Expr>>,
    pub strides: Vec<Guarded<Expr>>,
    pub pointers: Vec<Guarded<Expr>>,
    pub owns: Vec<Guarded<Expr>>,
    pub ignores: Vec<Guarded<Vec<String>>>,
    pub children: Vec<Guarded<Child>>,
}

#[derive(Clone, Debug)]
pub struct Guarded<T> {
    pub guard: Guard,
    pub item: T,
}

/// When a statement applies.
#[derive(Clone, Debug, Default)]
pub struct Guard {
    /// The statement applies if this is true. It never uses a variable of a walk.
    pub condition: Option<Expr>,
    pub optional: bool,
    pub views: Views,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Check {
    pub holds: Expr,
    pub message: String,
}

#[derive(Clone, Debug)]
pub enum Child {
    Field { name: String, value: Shown },
    Group { name: String, body: Body },
    Expand(Shown),
    Walk(Walk),
}

/// A program that yields items. A body's items are those of all its walks that apply, in order.
#[derive(Clone, Debug, Default)]
pub struct Walk {
    /// The walk stops after as many items as the first of these that applies gives.
    pub limits: Vec<Guarded<Expr>>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub enum Step {
    /// Declares a variable of the value's type, arrays decayed; a class is held by reference.
    Var {
        name: String,
        value: Expr,
    },
    /// Converts the value to the variable's type. `x += e` arrives as `x = x + e`.
    Assign {
        name: String,
        value: Expr,
    },
    If {
        condition: Expr,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    While {
        condition: Expr,
        body: Vec<Step>,
    },
    /// The variable of a list or tree has the type of its head or root; it is never assigned to.
    For {
        variable: String,
        source: Source,
        body: Vec<Step>,
    },
    Break,
    Yield {
        key: Option<Key>,
        value: Shown,
    },
    /// In allocators only.
    Block {
        address: Expr,
        size: Expr,
        tag: Option<Shown>,
    },
}

/// A walk with random access: one range whose body is one `yield`.
#[derive(Clone, Copy, Debug)]
pub struct Indexed<'a> {
    pub variable: &'a str,
    pub start: &'a Expr,
    pub end: &'a Expr,
    pub key: Option<&'a Key>,
    pub value: &'a Shown,
}

impl Walk {
    pub fn as_indexed(&self) -> Option<Indexed<'_>> {
        let [Step::For { variable, source: Source::Range { start, end }, body }] = &self.steps[..]
        else {
            return None;
        };
        let [Step::Yield { key, value }] = &body[..] else { return None };
        Some(Indexed { variable, start, end, key: key.as_ref(), value })
    }
}

#[derive(Clone, Debug)]
pub struct AllocatorPlan {
    pub name: String,
    /// The header's type, which is that of `this` in `sizes`, `tags`, `checks` and `in_malloc`.
    pub header: Option<TypeName>,
    /// The types of `this` in `walks`. With no pattern there is no `this`.
    pub instances: Vec<Pattern>,
    pub sizes: Vec<Guarded<Expr>>,
    pub tags: Vec<Guarded<Shown>>,
    /// The pointer to a header's return addresses, and their count. `this` is the header.
    pub stacks: Vec<Guarded<[Expr; 2]>>,
    pub checks: Vec<Guarded<Check>>,
    pub in_malloc: Vec<InMalloc>,
    pub walks: Vec<Guarded<Walk>>,
    pub span: Span,
}

/// Its expressions may use the locals [`MALLOC_LOCALS`]; only `condition` has a `this`.
#[derive(Clone, Debug)]
pub struct InMalloc {
    pub offset: Option<Expr>,
    pub until: Option<Expr>,
    pub condition: Option<Expr>,
}

/// A malloc block's address (`char*`) and size (`size_t`).
pub const MALLOC_LOCALS: [&str; 2] = ["block", "block_size"];
