//! How a value was reached, as an expression that `print` accepts.

use super::Visitor;
use crate::graph::roots::cast;
use rookscope_values::{Inspector, Item, Key, Shape, Value};
use std::rc::Rc;

/// A longer path starts again from an address, so that a long list gives no endless name.
const MAX_STEPS: usize = 48;

pub(crate) enum Step<'i> {
    Root(&'i str),
    /// Starts again, from a value's type and address.
    At(Value),
    /// Starts again, from a word without a type.
    Word(u64),
    Register {
        thread: usize,
        value: u64,
    },
    Member(&'i str),
    Index(u64),
    /// An item's position, its key and the key before it, which in a multimap may be the same.
    Keyed(u64, Box<[Option<Value>; 2]>),
    Dereference,
}

/// Empty for an visitor that wants no names.
#[derive(Clone, Default)]
pub(crate) struct Path<'i>(Option<Rc<(Path<'i>, Step<'i>, usize)>>);

pub(crate) fn is_qualified_name(name: &str) -> bool {
    !name.starts_with(|c: char| c.is_ascii_digit())
        && !name.is_empty()
        && name.chars().all(|c| c.is_alphanumeric() || "_:".contains(c))
}

impl<'i> Path<'i> {
    #[inline]
    pub(crate) fn then<V: Visitor<'i>>(&self, step: impl FnOnce() -> Step<'i>) -> Self {
        if V::NAMED { self.with(step()) } else { Self(None) }
    }

    pub(crate) fn with(&self, step: Step<'i>) -> Self {
        let restarts =
            matches!(step, Step::Root(_) | Step::At(_) | Step::Word(_) | Step::Register { .. });
        let before = if restarts { Self(None) } else { self.clone() };
        let length = before.0.as_ref().map_or(0, |node| node.2) + 1;
        Self(Some(Rc::new((before, step, length))))
    }

    /// This path to `value`, or a new one if it is too long.
    #[inline]
    pub(crate) fn bounded(self, value: &Value) -> Self {
        match &self.0 {
            Some(node) if node.2 > MAX_STEPS && value.address().is_some() => {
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

    /// The path to the pointer whose target this is.
    pub(crate) fn pointer(&self) -> Self {
        match self.0.as_deref() {
            Some((pointer, Step::Dereference, _)) => pointer.clone(),
            _ => self.clone(),
        }
    }

    /// The step that this path starts with.
    pub(crate) fn start(&self) -> Option<&Step<'i>> {
        std::iter::successors(self.0.as_deref(), |node| node.0.0.as_deref())
            .last()
            .map(|node| &node.1)
    }

    pub(crate) fn spell(&self, inspector: &Inspector) -> String {
        let Some((before, step, _)) = self.0.as_deref() else { return String::new() };
        let operand = |path: &Self| match path.spell(inspector) {
            text if text.starts_with('*') => format!("({text})"),
            text => text,
        };
        match step {
            Step::Root(name) => (*name).to_owned(),
            Step::At(value) => cast(inspector, value).unwrap_or_default(),
            Step::Word(address) => format!("*(void**){address:#x}"),
            Step::Register { value, .. } => format!("(void*){value:#x}"),
            Step::Member(name) => match before.0.as_deref() {
                Some((pointer, Step::Dereference, _)) => format!("{}->{name}", operand(pointer)),
                _ => format!("{}.{name}", operand(before)),
            },
            Step::Index(index) => format!("{}[{index}]", operand(before)),
            Step::Keyed(index, keys) => {
                let [key, previous] =
                    [0, 1].map(|at| keys[at].as_ref().and_then(|key| literal(inspector, key)));
                let key = key.filter(|key| Some(key) != previous.as_ref());
                format!("{}[{}]", operand(before), key.unwrap_or_else(|| format!("#{index}")))
            }
            Step::Dereference => format!("*{}", before.spell(inspector)),
        }
    }
}

/// A key as an expression, if it is an integer or short, plain text.
fn literal(inspector: &Inspector, key: &Value) -> Option<String> {
    let text = match inspector.shape(key) {
        Shape::Integer(number) if number.size <= 8 => return Some(number.to_string()),
        Shape::Text(text) => text,
        Shape::Laid(laid) => laid.text().ok()??,
        _ => return None,
    };
    let text = inspector.read_text(&text, 64).ok().filter(|_| text.units <= 64)?;
    text.chars()
        .all(|c| c == ' ' || c.is_ascii_graphic() && !"\"'\\;".contains(c))
        .then(|| format!("\"{text}\""))
}
