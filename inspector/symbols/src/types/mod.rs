//! Types: the model, its store, and look-up by name.

mod arena;
mod complete;
mod identity;
mod lookup;
mod model;
mod namesakes;
mod primitives;
mod vtables;

pub(crate) use arena::{Arena, DeclarationSite, bounded, fingerprint};
pub(crate) use identity::{Description, OutlineCache};
pub use lookup::TypeCandidate;
pub use model::*;
pub(crate) use vtables::VtableCache;

/// How deep one type may lie in another, by value or in its name.
pub(crate) const MAX_DEPTH: usize = 256;
