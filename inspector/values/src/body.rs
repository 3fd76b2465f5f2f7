//! A layout's statements, bound to one type.

use rookscope_symbols::TypeId;

use crate::code::{Code, Id};
use crate::machine::Instruction;
use crate::{Format, Inspector};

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

    /// The bytes of an item with its key, or of a code unit.
    pub(crate) fn default_stride(&self, inspector: &Inspector) -> Option<u64> {
        let size = |show: &Show| inspector.class(show.ty).size;
        let of_item = || {
            let output = self.walks().find_map(|walk| walk.outputs.first())?;
            match &output.key {
                Some(Naming::Value(key)) => size(&output.value)?.checked_add(size(key)?),
                _ => size(&output.value),
            }
        };
        of_item().or_else(|| self.texts.first()?.item.format.unit_size().map(u64::from))
    }

    /// What is evaluated for nearly every object, the most certain first.
    pub(crate) fn usual_nodes(&self) -> Vec<Id> {
        fn add<T>(all: &mut Vec<Id>, statements: &[When<T>], of: impl Fn(&T) -> Vec<Id>) {
            for When { condition, item } in statements {
                all.extend(condition.iter().copied().chain(of(item)));
            }
        }
        let shown = |show: &Show| match show.form {
            Form::Run(other) | Form::Dynamic(other) => vec![show.node, other],
            Form::Computed | Form::Stored => vec![show.node],
        };
        let mut all = Vec::new();
        add(&mut all, &self.checks, |check| vec![check.0]);
        for statements in [&self.sizes, &self.capacities, &self.owns, &self.strides] {
            add(&mut all, statements, |&node| vec![node]);
        }
        add(&mut all, &self.texts, shown);
        add(&mut all, &self.parts, |part| match part {
            Part::Expand(show) => shown(show),
            Part::Walk(Walk { range: Some((start, end)), packed_from, .. }) => {
                [*start, *end].into_iter().chain(*packed_from).collect()
            }
            _ => Vec::new(),
        });
        all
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
    #[inline]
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
    /// If each item starts where the one before it ends, the address of the first.
    pub(crate) packed_from: Option<Id>,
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
