//! The fourth stage: what each root and block retains, which is all that is reached only through it.
//!
//! [`best_paths`] ranks the ways to each block, and drops the edges that only borrow. [`dominators`]
//! computes the dominator tree of what is left, and [`tree`] lays it out so that what a node retains
//! is one range. All this is done when a query first needs it, since a list of leaks does not.
//!
//! The tree is of blocks, but users think in members and items. [`division`] shares out what an owner
//! retains among its [`parts`], and [`retained`] measures any one value. [`names`] finds the
//! expressions for the few blocks and values that are shown, and [`owners`] puts those together,
//! starting from the [`highest`].

pub(crate) mod best_paths;
mod division;
mod dominators;
mod highest;
pub(crate) mod names;
pub(crate) mod owners;
mod parts;
pub(crate) mod retained;
#[cfg(test)]
mod tests;
pub(crate) mod tree;
