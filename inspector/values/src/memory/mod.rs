//! Reads integers, floats and text from the target, in its byte order.
//!
//! [`Memory`] adds scratch memory to the target's own. Variables in registers and string literals
//! are given made-up addresses there, so that every object has an address and one evaluator serves
//! them all. [`TargetSize`] is what bounds every iteration.

mod read;
mod size;
mod text;

pub(crate) use read::Scratch;
pub(crate) use size::TargetSize;

use std::sync::{Arc, RwLock};

use foldhash::HashMap;
use rookscope_memory::{Arch, Target};
use rookscope_symbols::{Symbols, TypeId};

/// The target's memory, and scratch memory.
pub(crate) struct Memory {
    pub(crate) target: Arc<dyn Target>,
    pub(crate) arch: Arch,
    /// The bits of a pointer that are its address.
    pub(crate) address_mask: u64,
    pub(crate) size: TargetSize,
    /// They know where vtables keep the offsets of virtual bases.
    symbols: Arc<Symbols>,
    scratch: boxcar::Vec<Scratch>,
    /// Where in scratch memory the names of types are, for `nameof`.
    type_names: RwLock<HashMap<TypeId, u64>>,
}

impl Memory {
    pub(crate) fn new(symbols: Arc<Symbols>) -> Self {
        let target = symbols.target().clone();
        let (arch, size) = (target.arch(), TargetSize::of(&*target));
        Memory {
            address_mask: target.facts().data_mask(),
            target,
            arch,
            size,
            symbols,
            scratch: boxcar::Vec::new(),
            type_names: RwLock::default(),
        }
    }
}
