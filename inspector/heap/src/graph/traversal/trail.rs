//! How a traversal came to a value.
//!
//! A traversal passes millions of values and names few. So a [`Trail`] only borrows names and holds
//! keys as values, and becomes a [`Path`] when a name is wanted.

use super::Visitor;
use crate::path::{Path, PathStep};
use rookscope_values::{Inspector, Item, Key, Shape, Value};
use std::cell::OnceCell;
use std::rc::Rc;

/// A longer trail starts again from an address, so that a long list gives no endless name.
const MAX_STEPS: usize = 48;
/// A longer key is named by its position.
const MAX_KEY_LENGTH: u64 = 64;
/// How many wrappers around a key are looked through.
const MAX_WRAPPERS: usize = 8;

pub(crate) enum Step<'i> {
    /// Starts at a root or an owner.
    Root(Path),
    /// Starts again, from a value's type and address.
    At(Value),
    /// Starts again, from the address of a word without a type.
    Word(u64),
    Member(&'i str),
    Index(u64),
    /// An item's position, its key and the key before it, which in a multimap may be the same.
    Keyed(u64, Box<[Option<Value>; 2]>),
    Dereference,
    /// Goes from a wrapper to the value that it expands. Members and items need no step for that.
    Expand,
}

/// The steps to a value. It stays empty for a visitor that wants no names.
#[derive(Clone, Default)]
pub(crate) struct Trail<'i>(Option<Rc<LastStep<'i>>>);

struct LastStep<'i> {
    before: Trail<'i>,
    step: Step<'i>,
    length: usize,
    /// Kept once it is made, so that the paths of siblings share it.
    path: OnceCell<Path>,
}

fn is_qualified_name(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit())
        && !name.is_empty()
        && name.chars().all(|c| c.is_alphanumeric() || "_:".contains(c))
}

impl<'i> Trail<'i> {
    /// A trail that starts at a root or an owner.
    pub(crate) fn from(path: Path) -> Self {
        Self::default().with(Step::Root(path))
    }

    /// This trail and one more step, if the visitor wants names.
    #[inline]
    pub(crate) fn then<V: Visitor<'i>>(&self, step: impl FnOnce() -> Step<'i>) -> Self {
        if V::NAMED { self.with(step()) } else { Self(None) }
    }

    pub(crate) fn with(&self, step: Step<'i>) -> Self {
        let restarts = matches!(step, Step::Root(_) | Step::At(_) | Step::Word(_));
        let before = if restarts { Self(None) } else { self.clone() };
        let length = match (&before.0, &step) {
            (Some(last), Step::Expand) if !matches!(last.step, Step::Expand) => last.length,
            (Some(last), _) => last.length + 1,
            (None, Step::Root(path)) => path.steps(),
            (None, _) => 1,
        };
        Self(Some(Rc::new(LastStep { before, step, length, path: OnceCell::new() })))
    }

    /// This trail to `value`, or a new one if it is too long.
    #[inline]
    pub(crate) fn bounded(self, value: &Value) -> Self {
        match &self.0 {
            Some(last) if last.length > MAX_STEPS && value.address().is_some() => {
                self.with(Step::At(value.clone()))
            }
            _ => self,
        }
    }

    /// The step to an item. `previous` keeps the key from one item to the next.
    pub(crate) fn item(item: &Item<'i>, previous: &mut Option<Value>) -> Step<'i> {
        let key = match &item.key {
            None => return Step::Index(item.index),
            Some(Key::Value(key)) => Some(key.clone()),
            Some(Key::Label(_)) => None,
        };
        Step::Keyed(item.index, Box::new([key.clone(), std::mem::replace(previous, key)]))
    }

    /// The step to a field. One whose name is no identifier can only be named by its address.
    pub(crate) fn field(name: &'i str, value: &Value) -> Step<'i> {
        if is_qualified_name(name) || value.address().is_none() {
            Step::Member(name)
        } else {
            Step::At(value.clone())
        }
    }

    /// The trail to the pointer whose target this is.
    pub(crate) fn pointer(&self) -> Self {
        match self.0.as_deref() {
            Some(LastStep { before, step: Step::Dereference, .. }) => before.clone(),
            _ => self.clone(),
        }
    }

    /// The step that this trail starts with.
    pub(crate) fn start(&self) -> Option<&Step<'i>> {
        let steps = std::iter::successors(self.0.as_deref(), |last| last.before.0.as_deref());
        steps.last().map(|first| &first.step)
    }

    /// A path for the object itself, where [`Self::path`] may name the wrapper that stands for it.
    pub(crate) fn object_path(&self, inspector: &Inspector) -> Path {
        match self.0.as_deref() {
            Some(LastStep { before, step: Step::Expand | Step::Dereference, .. }) => {
                before.object_path(inspector).then(PathStep::Dereference)
            }
            _ => self.path(inspector),
        }
    }

    /// Whether the trail is no more than a value's type and address.
    pub(crate) fn is_only_an_address(&self) -> bool {
        matches!(self.0.as_deref(), Some(LastStep { step: Step::At(_), .. }))
    }

    /// The name of the first member on the trail.
    pub(crate) fn first_member(&self) -> Option<&'i str> {
        let steps = std::iter::successors(self.0.as_deref(), |last| last.before.0.as_deref());
        steps
            .filter_map(|it| if let Step::Member(name) = it.step { Some(name) } else { None })
            .last()
    }

    /// The path of the value. That of an empty trail is empty.
    pub(crate) fn path(&self, inspector: &Inspector) -> Path {
        let empty = || Path::variable("");
        let Some(LastStep { before, step, path, .. }) = self.0.as_deref() else { return empty() };
        let then = |step| before.path(inspector).then(step);
        let make = || match step {
            Step::Root(path) => Path::clone(path),
            Step::At(value) => Path::object(inspector, value).unwrap_or_else(empty),
            Step::Word(address) => Path::word(*address),
            Step::Member(name) => then(PathStep::Member((*name).into())),
            Step::Index(index) => then(PathStep::Index(*index)),
            Step::Keyed(position, keys) => {
                let [key, previous] =
                    [0, 1].map(|at| keys[at].as_ref().and_then(|key| literal(inspector, key)));
                let key = key.filter(|key| Some(key) != previous.as_ref());
                then(key.map_or(PathStep::Position(*position), |key| PathStep::Key(key.into())))
            }
            Step::Dereference => then(PathStep::Dereference),
            Step::Expand => before.path(inspector),
        };
        path.get_or_init(make).clone()
    }
}

/// A key as an expression, if it is an integer or short, plain text, or a wrapper of such text.
pub(crate) fn literal(inspector: &Inspector, key: &Value) -> Option<String> {
    let shape = inspector.shape(key);
    if let Shape::Integer(number) = &shape {
        return (number.size <= 8).then(|| number.to_string());
    }
    let unwrapped = std::iter::successors(Some(shape), |it| Some(inspector.shape(&it.wrapped()?)));
    let text = match unwrapped.take(MAX_WRAPPERS).last()? {
        Shape::Text(text) => text,
        Shape::Layout(view) => view.text().ok()??,
        _ => return None,
    };
    (text.units <= MAX_KEY_LENGTH).then_some(())?;
    let text = inspector.read_text(&text, MAX_KEY_LENGTH as _).ok()?;
    text.chars()
        .all(|c| c == ' ' || c.is_ascii_graphic() && !"\"'\\;".contains(c))
        .then(|| format!("\"{text}\""))
}
