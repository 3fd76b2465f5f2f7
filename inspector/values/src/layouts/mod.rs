//! Applies the catalog's layouts and allocators to the target's types.
//!
//! When a type is first met, [`Layouts`] binds each layout that matches it until one succeeds, and
//! remembers that [`ChosenLayout`] (`choose`). `lint` binds every match instead, and reports those
//! that fail or are never chosen. An [`Outline`] tells what a chosen layout can give without
//! reading a value. An [`Allocator`] is bound in the same way, and lists the blocks that it
//! manages.

mod allocator;
mod choose;
mod fibers;
mod lint;
mod outline;

pub use allocator::{Allocator, AllocatorBlock, AllocatorBlocks, AllocatorId, BlockDamage};
pub(crate) use choose::ChosenLayout;
pub use choose::UsedLayout;
pub use fibers::FiberLayout;
pub use lint::{BindOutcome, Finding, FindingKind, Lint};
pub use outline::Outline;

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use rookscope_schema::plan::Plan;
use rookscope_symbols::{Symbols, TypeId};

use crate::base::Warnings;
use crate::catalog::Catalog;
use crate::memory::Memory;
use crate::types::Types;

/// Chooses each type's layout, once.
pub(crate) struct Layouts {
    pub(crate) symbols: Arc<Symbols>,
    pub(crate) types: Arc<Types>,
    pub(crate) memory: Arc<Memory>,
    pub(crate) warnings: Arc<Warnings>,
    pub(crate) catalog: Catalog,
    choices: boxcar::Vec<ChosenLayout>,
    /// Positions in `choices`, for views other than the default. Those for the default view are in
    /// each type's `TypeInfo`, where they are read without a lock.
    view_choices: Mutex<HashMap<(TypeId, u16), Option<usize>>>,
}

impl Layouts {
    pub(crate) fn new(symbols: Arc<Symbols>, user: Plan, is_on: Vec<bool>) -> Self {
        let types = Arc::new(Types::new(symbols.clone()));
        Layouts {
            catalog: Catalog::new(types.clone(), user, is_on),
            memory: Arc::new(Memory::new(symbols.clone())),
            symbols,
            types,
            warnings: Arc::default(),
            choices: boxcar::Vec::new(),
            view_choices: Mutex::default(),
        }
    }
}
