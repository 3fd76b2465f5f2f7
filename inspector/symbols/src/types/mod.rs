//! Types: what they are, where they are kept, and how they are found.
//!
//! `model` defines [`Type`], which is the same for every debug format. When a format meets a type,
//! it gets a [`TypeId`] and a name from the `arena`; `identity` decides whether it is one that has
//! been met before. `complete` reads its members and size when they are first needed.
//!
//! `lookup` finds types by name, and `namesakes` chooses among those that share one. `vtables` finds
//! the type of an object from its vtable, and `functions` from a function pointer. `primitives` makes
//! the built-in types, and `tails` those of Rust's unsized structs.

mod arena;
mod complete;
mod functions;
mod identity;
mod lookup;
mod model;
mod namesakes;
mod primitives;
mod tails;
mod vtables;

pub(crate) use arena::{Arena, DeclarationSite, bounded, fingerprint};
pub(crate) use identity::{Description, OutlineCache};
pub use lookup::TypeCandidate;
pub use model::*;
pub(crate) use namesakes::MAX_SAMPLED;
pub use tails::Tail;
pub(crate) use vtables::VtableCache;

/// How deep one type may lie in another, by value or in its name.
pub(crate) const MAX_DEPTH: usize = 256;
