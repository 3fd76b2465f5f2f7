//! Containers that keep only a summary of a larger set.

mod best;
mod bloom;

pub use best::Best;
pub use bloom::Bloom;
