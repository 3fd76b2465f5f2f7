//! Runs a bound layout's expressions and walks for one object.
//!
//! An [`Evaluator`] computes nodes on demand, and remembers those that no walk can change. A
//! [`WalkRunner`] uses it to run a walk from one item to the next, and stops at cycles (`visited`)
//! and at counts that the target has no room for (`bounds`). [`FastReader`] is a fast path that
//! needs neither, for sound objects with the commonest layouts.

mod bounds;
mod evaluator;
mod fast;
mod functions;
mod visited;
mod walk;

pub(crate) use evaluator::{Evaluator, non_negative};
pub use fast::{FastContent, FastRead, FastReader, OwningPointer};
pub(crate) use visited::Visited;
pub(crate) use walk::WalkRunner;
