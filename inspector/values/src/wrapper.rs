//! Decides what a wrapper stands for.
//!
//! A wrapper is a value whose content is one other value: a smart pointer, an `optional`, a `Cell`,
//! a class whose base has a layout. A raw pointer is not one, since its content is an address.

use crate::failure::Result;
use crate::{Failure, Inspector, Laid, Message, Shape, Value, message};

/// How many wrappers a search for a child or a text looks through. A cycle reaches this limit.
pub(crate) const MAX_WRAPPERS: usize = 32;
/// How many [`Inspector::content`] looks through.
const MAX_CONTENT_WRAPPERS: usize = 64;

impl Laid<'_> {
    /// The value that the layout expands, unless the layout has text or items of its own.
    pub fn wrapped(&self) -> Option<Value> {
        let has_text = !matches!(self.frame.first(&self.body.texts), Ok(None));
        if has_text || self.has_items() { None } else { self.expansion() }
    }
}

impl Shape<'_> {
    /// If this is a wrapper, the value that it stands for. That may be a wrapper too.
    pub fn wrapped(&self) -> Option<Value> {
        match self {
            Shape::Inherits { base, .. } => Some(base.clone()),
            Shape::Laid(laid) => laid.wrapped(),
            Shape::Variant { fields, is_option: true, .. } => {
                fields.clone().next().map(|(_, value)| value)
            }
            _ => None,
        }
    }
}

impl Inspector {
    /// The shape of what a value stands for, through every wrapper.
    ///
    /// A layout that gives text becomes [`Shape::Text`], and [`Shape::Failed`] becomes the error.
    pub fn content(&self, value: &Value) -> Result<Shape<'_>> {
        let mut shape = self.shape(value);
        for _ in 0..=MAX_CONTENT_WRAPPERS {
            match &shape {
                Shape::Failed(failure) => return Err(failure.clone()),
                Shape::Laid(laid) if let Some(text) = laid.text()? => return Ok(Shape::Text(text)),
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
