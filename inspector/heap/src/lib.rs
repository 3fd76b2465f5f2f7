//! Blocks, ownership, leaks and differences. Internal to rookscope.
//!
//! - A [`census`] lists the blocks: those of malloc, then those of the layouts' allocators.
//! - A [`walk`] from the [`roots`] links them: by type first, and then by guess, so that a block in
//!   use is never called leaked.
//! - [`dominators`] say what each root and block retains.
//!
//! Everything for a block lies in flat arrays, and nothing recurses along a chain of blocks. Names
//! cost more than links, so the answers that need them walk again.

mod blocks;
mod census;
mod dominators;
mod groups;
mod heap;
mod leaks;
mod links;
mod malloc;
mod owners;
mod progress;
mod ranges;
mod report;
mod roots;
mod searched;
mod survey;
mod walk;
mod why;

pub use heap::{BlockInfo, Heap};
pub use leaks::LeakGroup;
pub use owners::Owner;
pub use progress::{Cancelled, Progress};
pub use report::{By, Problem, Report, Row, Usage, human_bytes};
pub use survey::Survey;
pub use why::{Link, Why};
