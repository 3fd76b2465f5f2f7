//! The third stage: what each root and block retains, which is all that is reached only through it.
//!
//! [`dominators`] computes the dominator tree of the graph. [`owners`] lays that tree out so that
//! what a node retains is one range, and divides a root's share among its members and items. The
//! tree is built when a query first needs it, since a list of leaks does not.

pub(crate) mod dominators;
pub(crate) mod owners;
#[cfg(test)]
mod tests;
