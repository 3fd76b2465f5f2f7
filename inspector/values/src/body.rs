//! A layout's statements, bound to one type.

use rookscope_symbols::TypeId;

use crate::Format;
use crate::code::{Code, Id};
use crate::machine::Instruction;

/// A position in the inspector's `bodies`.
pub(crate) type BodyId = u32;

pub(crate) struct Body {
    pub(crate) code: Code,
    pub(crate) is_built_in: bool,
    pub(crate) checks: Vec<When<(Id, String)>>,
    pub(crate) summaries: Vec<When<Template>>,
    pub(crate) texts: Vec<When<Show>>,
    pub(crate) sizes: Vec<When<Id>>,
    pub(crate) capacities: Vec<When<Id>>,
    pub(crate) strides: Vec<When<Id>>,
    pub(crate) pointers: Vec<When<Show>>,
    pub(crate) owns: Vec<When<Id>>,
    pub(crate) ignores: Vec<When<Vec<String>>>,
    pub(crate) parts: Vec<When<Part>>,
}

impl Body {
    pub(crate) fn walks(&self) -> impl Iterator<Item = &Walk> {
        self.parts.iter().filter_map(|part| part.item.as_walk())
    }

    /// Whether it holds a text, an expansion or a field only sometimes, like a tagged union.
    pub(crate) fn has_alternatives(&self) -> bool {
        self.texts.iter().any(|text| text.condition.is_some())
            || self.parts.iter().any(|it| it.condition.is_some() && it.item.as_walk().is_none())
    }
}

/// A statement and its condition.
pub(crate) struct When<T> {
    pub(crate) condition: Option<Id>,
    pub(crate) item: T,
}

/// A statement that gives children.
pub(crate) enum Part {
    Field(String, Show),
    Group(String, BodyId),
    Expand(Show),
    Walk(Walk),
}

impl Part {
    pub(crate) fn as_walk(&self) -> Option<&Walk> {
        match self {
            Part::Walk(walk) => Some(walk),
            _ => None,
        }
    }
}

/// An expression that gives a [`Value`](crate::Value).
#[derive(Clone, Copy)]
pub(crate) struct Show {
    pub(crate) ty: TypeId,
    pub(crate) node: Id,
    pub(crate) form: Form,
    pub(crate) format: Format,
}

/// What a [`Show`]'s node is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// The value itself.
    Computed,
    /// Its address.
    Stored,
    /// The address of so many elements.
    Run(Id),
    /// The address of a Rust trait object with this vtable.
    Dynamic(Id),
}

pub(crate) type Template = Vec<TemplatePiece>;

pub(crate) enum TemplatePiece {
    Text(String),
    Value(Show),
}

#[derive(Default)]
pub(crate) struct Walk {
    pub(crate) limits: Vec<When<Id>>,
    pub(crate) program: Vec<Instruction>,
    pub(crate) outputs: Vec<Output>,
    pub(crate) locals: usize,
    /// How many `list` and `tree` loops it has.
    pub(crate) traversals: usize,
    /// The bounds of its one range, if it has random access. The variable is local 0.
    pub(crate) range: Option<(Id, Id)>,
    /// With random access, the bytes from each item to the next, if that is constant.
    pub(crate) slope: Option<u64>,
}

/// A `yield` or a `block`.
pub(crate) struct Output {
    pub(crate) key: Option<Naming>,
    /// For a block, its address.
    pub(crate) value: Show,
    /// A block's size. Its tag is the key.
    pub(crate) block_size: Option<Id>,
}

pub(crate) enum Naming {
    Value(Show),
    Label(Template),
}
