//! The last stage: the answers to the heap commands, each a method of [`Heap`](crate::Heap).
//!
//! [`groups`] sums blocks by tag, owner, type or size, and [`leaks`] does so for the blocks that no
//! root reaches. Both give a [`report`]. The graph holds no names, so [`why`] and [`audit`], which
//! must name values, traverse the heap again.

pub(crate) mod audit;
pub(crate) mod groups;
pub(crate) mod leaks;
mod overview;
pub(crate) mod report;
pub(crate) mod sites;
#[cfg(test)]
mod tests;
pub(crate) mod why;
