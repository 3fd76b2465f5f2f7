//! A layout's statements, bound to one type.

use rookscope_symbols::TypeId;

use crate::base::{Format, LayoutId};
use crate::bound::{BoundKey, Code, NodeId, Walk};
use crate::types::{TypeSource, Types};

/// A layout or a group for one concrete type. Each list holds one kind of statement, in source
/// order.
pub(crate) struct BoundLayout {
    pub(crate) code: Code,
    pub(crate) is_built_in: bool,
    pub(crate) checks: Vec<Conditional<(NodeId, String)>>,
    pub(crate) summaries: Vec<Conditional<Template>>,
    pub(crate) texts: Vec<Conditional<BoundExpr>>,
    pub(crate) sizes: Vec<Conditional<NodeId>>,
    pub(crate) capacities: Vec<Conditional<NodeId>>,
    pub(crate) strides: Vec<Conditional<NodeId>>,
    /// For `stride bits(…)`.
    pub(crate) bit_strides: Vec<Conditional<NodeId>>,
    pub(crate) pointers: Vec<Conditional<BoundExpr>>,
    pub(crate) owns: Vec<Conditional<NodeId>>,
    /// For each `owns each(…)`: where the first pointer is, how many there are, and the bytes from
    /// one to the next.
    pub(crate) owns_each: Vec<Conditional<[NodeId; 3]>>,
    pub(crate) ignores: Vec<Conditional<Vec<String>>>,
    pub(crate) children: Vec<Conditional<BoundChild>>,
}

impl BoundLayout {
    pub(crate) fn walks(&self) -> impl Iterator<Item = &Walk> {
        self.children.iter().filter_map(|part| part.item.as_walk())
    }

    /// The bytes of an item with its key, or of a code unit.
    pub(crate) fn default_stride(&self, types: &Types) -> Option<u64> {
        let size = |expr: &BoundExpr| types.info(expr.ty).size;
        let of_item = || {
            let output = self.walks().find_map(|walk| walk.outputs.first())?;
            match &output.key {
                Some(BoundKey::Value(key)) => size(&output.value)?.checked_add(size(key)?),
                _ => size(&output.value),
            }
        };
        of_item().or_else(|| self.texts.first()?.item.format.unit_size().map(u64::from))
    }

    /// The nodes that are evaluated for nearly every object, the most often needed first.
    pub(crate) fn common_nodes(&self) -> Vec<NodeId> {
        fn add<T>(
            all: &mut Vec<NodeId>,
            statements: &[Conditional<T>],
            of: impl Fn(&T) -> Vec<NodeId>,
        ) {
            for Conditional { condition, item } in statements {
                all.extend(condition.iter().copied().chain(of(item)));
            }
        }
        let shown = |expr: &BoundExpr| match expr.form {
            Form::Run(other) | Form::Dynamic(other, _) => vec![expr.node, other],
            Form::TypeName(word, _) => vec![word],
            Form::Computed | Form::Stored => vec![expr.node],
        };
        let mut all = Vec::new();
        add(&mut all, &self.checks, |check| vec![check.0]);
        for statements in [&self.sizes, &self.capacities, &self.owns, &self.strides] {
            add(&mut all, statements, |&node| vec![node]);
        }
        add(&mut all, &self.texts, shown);
        add(&mut all, &self.children, |part| match part {
            BoundChild::Expand(expr) => shown(expr),
            BoundChild::Walk(Walk { range: Some((start, end)), first_packed, .. }) => {
                [*start, *end].into_iter().chain(*first_packed).collect()
            }
            _ => Vec::new(),
        });
        all
    }

    /// Whether a user wrote it as a list of cases, as for a tagged union. A lone `expand` with a
    /// condition is rather an optional value, which is truly empty when that does not hold.
    pub(crate) fn has_cases(&self) -> bool {
        let expands = self.children.iter().filter(|it| matches!(it.item, BoundChild::Expand(_)));
        let cases = self.summaries.len() + self.texts.len() + expands.count();
        !self.is_built_in && cases > 1
    }

    /// Whether it holds a text, an expansion or a field only sometimes, like a tagged union.
    pub(crate) fn has_alternatives(&self) -> bool {
        self.texts.iter().any(|text| text.condition.is_some())
            || self.children.iter().any(|it| it.condition.is_some() && it.item.as_walk().is_none())
    }
}

/// A statement and its condition.
pub(crate) struct Conditional<T> {
    pub(crate) condition: Option<NodeId>,
    pub(crate) item: T,
}

/// A statement that gives children.
pub(crate) enum BoundChild {
    Field(String, BoundExpr),
    Group(String, LayoutId),
    Expand(BoundExpr),
    Walk(Walk),
}

impl BoundChild {
    #[inline]
    pub(crate) fn as_walk(&self) -> Option<&Walk> {
        match self {
            BoundChild::Walk(walk) => Some(walk),
            _ => None,
        }
    }
}

/// An expression that gives a [`Value`](crate::Value).
#[derive(Clone, Copy)]
pub(crate) struct BoundExpr {
    pub(crate) ty: TypeId,
    pub(crate) node: NodeId,
    pub(crate) form: Form,
    pub(crate) format: Format,
}

/// What the word that a [`BoundExpr`]'s node computes stands for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Form {
    /// The value itself.
    Computed,
    /// The value's address.
    Stored,
    /// The address of an array. This node gives its length.
    Run(NodeId),
    /// The address of an object whose type follows from the word that this node gives.
    Dynamic(NodeId, TypeSource),
    /// The same, but what is shown is the name of that type.
    TypeName(NodeId, TypeSource),
}

/// A summary or a label.
pub(crate) type Template = Vec<TemplatePiece>;

pub(crate) enum TemplatePiece {
    Text(String),
    Value(BoundExpr),
}
