//! The last stage: the answers to the heap commands, each a method of [`Heap`](crate::Heap).
//!
//! [`groups`] sums blocks by tag, type, size or site, and [`owner_table`] by owner. [`leaks`] does so for
//! the blocks that no root reaches, and [`cycles`] says which of those keep each other alive. [`audit`]
//! lists slack and corruption, [`why`] and [`referrers`] trace one address, [`find`] searches for
//! objects, and [`growth`] compares two heaps. A query that takes `most` names only that many rows.

pub(crate) mod audit;
pub(crate) mod cycles;
pub(crate) mod find;
pub(crate) mod groups;
mod growth;
pub(crate) mod leaks;
mod overview;
mod owner_table;
mod referrers;
pub(crate) mod report;
pub(crate) mod sites;
#[cfg(test)]
mod tests;
pub(crate) mod why;
