//! The target's types, in the form in which the rest of the crate needs them.
//!
//! [`Types`] wraps the symbols crate's type model. It gives each type a [`TypeInfo`], which says
//! how the type's values are stored (`info`), flattens a record's bases into one list of
//! [`Member`]s (`members`), and finds types by name in any compiler's spelling (`search`) or from a
//! vtable or a function pointer (`dynamic`).

mod dynamic;
mod futures;
mod info;
mod members;
mod search;

pub(crate) use dynamic::TypeSource;
pub(crate) use info::{Repr, TypeInfo, TypeTable};
pub use members::Member;
pub(crate) use members::{Route, Subobject};
pub(crate) use search::Aliases;

use std::sync::Arc;

use rookscope_symbols::Symbols;

/// The target's types. What it works out about each is computed once.
pub(crate) struct Types {
    pub(crate) symbols: Arc<Symbols>,
    table: TypeTable,
    dynamic: dynamic::DynamicTypes,
}

impl Types {
    pub(crate) fn new(symbols: Arc<Symbols>) -> Self {
        Types { symbols, table: TypeTable::default(), dynamic: Default::default() }
    }
}
