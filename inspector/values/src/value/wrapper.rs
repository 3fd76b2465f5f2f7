//! Decides what a wrapper stands for.
//!
//! A wrapper is a value whose content is one other value: a smart pointer, an `optional`, a `Cell`,
//! a class whose base has a layout. A raw pointer is not one, since its content is an address.

use crate::base::{Failure, Message, Result, Value};
use crate::message;
use crate::value::{LayoutView, Reader, Shape};

/// How many wrappers a search for a child or a text looks through. A cycle reaches this limit.
pub(crate) const MAX_WRAPPERS: usize = 32;
/// How many [`Reader::content`] looks through.
const MAX_CONTENT_WRAPPERS: usize = 64;

impl LayoutView<'_> {
    /// The value that the layout expands, unless the layout has text or items of its own.
    pub fn wrapped(&self) -> Option<Value> {
        let has_text = !matches!(self.evaluator.first(&self.layout.texts), Ok(None));
        if has_text || self.has_items() { None } else { self.expansion() }
    }
}

impl Shape<'_> {
    /// If this is a wrapper, the value that it stands for. That may be a wrapper too.
    pub fn wrapped(&self) -> Option<Value> {
        match self {
            Shape::Inherits { base, .. } => Some(base.clone()),
            Shape::Layout(view) => view.wrapped(),
            Shape::Variant { fields, is_option: true, .. } => {
                fields.clone().next().map(|(_, value)| value)
            }
            _ => None,
        }
    }
}

impl Reader {
    /// Whether a value is a container or wraps one. One that cannot be read may be.
    pub(crate) fn may_be_container(&self, value: &Value) -> bool {
        let mut shape = self.shape(value);
        for _ in 0..MAX_WRAPPERS {
            // Only the first `expand` is followed, so that this cannot recurse without end.
            let inner = match &shape {
                Shape::Failed(_) | Shape::Array(_) => return true,
                Shape::Layout(view) if view.has_items() || view.size.is_some() => return true,
                Shape::Layout(view) => view.expansions().next(),
                Shape::Pointer { target, .. } => target.clone(),
                other => other.wrapped(),
            };
            let Some(inner) = inner else { break };
            shape = self.shape(&inner);
        }
        false
    }

    /// The shape of what a value stands for, through every wrapper.
    ///
    /// A layout that gives text becomes [`Shape::Text`], and [`Shape::Failed`] becomes the error.
    pub(crate) fn content(&self, value: &Value) -> Result<Shape<'_>> {
        let mut shape = self.shape(value);
        for _ in 0..=MAX_CONTENT_WRAPPERS {
            match &shape {
                Shape::Failed(failure) => return Err(failure.clone()),
                Shape::Layout(view) if let Some(text) = view.text()? => {
                    return Ok(Shape::Text(text));
                }
                _ => {}
            }
            let Some(inner) = shape.wrapped() else { return Ok(shape) };
            shape = self.shape(&inner);
        }
        Err(Failure::error(message!(
            "it expands more than {} times",
            Message::own(MAX_CONTENT_WRAPPERS)
        )))
    }
}
