//! Reads a value far enough to say what it is, and gives its children.
//!
//! The [`Reader`] turns a [`Value`](crate::Value) into a [`Shape`]. A scalar's shape holds its
//! data. A record's holds its [`Members`]. If the type has a layout, the shape is a [`LayoutView`],
//! whose [`Children`] are the layout's fields and items. Members and children are values again, and
//! none is read until its own shape is asked for.

mod children;
mod layout_view;
mod member_pointer;
mod members;
mod shape;
mod wrapper;

pub use children::{Child, Children, Item, Items, Key};
pub(crate) use children::{MAX_ITEMS, NextChild};
pub use layout_view::LayoutView;
pub(crate) use layout_view::ObjectWithLayout;
pub use members::Members;
pub use shape::{Integer, Shape};
pub(crate) use wrapper::MAX_WRAPPERS;

use std::sync::Arc;

use rookscope_symbols::Symbols;

use crate::base::Warnings;
use crate::layouts::Layouts;
use crate::memory::Memory;
use crate::types::Types;

/// Reads values. It shares the types, memory and warnings of its `layouts`.
pub(crate) struct Reader {
    pub(crate) symbols: Arc<Symbols>,
    pub(crate) types: Arc<Types>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) warnings: Arc<Warnings>,
    pub(crate) layouts: Layouts,
}

impl Reader {
    pub(crate) fn new(layouts: Layouts) -> Self {
        Reader {
            symbols: layouts.symbols.clone(),
            types: layouts.types.clone(),
            memory: layouts.memory.clone(),
            warnings: layouts.warnings.clone(),
            layouts,
        }
    }
}
