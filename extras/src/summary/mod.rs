//! Containers that keep only a summary of a larger set: `Best` its greatest few values, and `Bloom`
//! a few bits for each. The caller owns the set, and reports each change to the summary.

mod best;
mod bloom;

pub use best::Best;
pub use bloom::Bloom;
