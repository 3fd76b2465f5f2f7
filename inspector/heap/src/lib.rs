//! Says where a program's memory is and who holds it. Internal to rookscope.
//!
//! [`Heap::analyse`] takes a target through stages, a folder each:
//!
//! 1. [`allocators`] lists the blocks in use and the freed ranges, and says how complete that is.
//! 2. [`graph`] links the blocks from the roots: by type first and then by guess, so that a block
//!    in use is never called leaked.
//! 3. [`inference`] gives a type to the blocks that no typed path reaches.
//! 4. [`ownership`] works out what each root and block retains, and what it is called.
//! 5. [`queries`] answers the commands: owners, leaks, slack, corruption, `why`, `find` and `diff`.
//!
//! A heap may have tens of millions of blocks. So everything about a block lies in flat arrays, and
//! nothing recurses along a chain of blocks.

mod allocators;
mod block_list;
mod graph;
mod heap;
mod inference;
mod ownership;
mod path;
mod prefetch;
mod problem;
mod progress;
mod queries;
mod ranges;
mod searched;
mod tasks;
#[cfg(test)]
mod testing;
mod word_set;

pub use allocators::{AllocatorSummary, Coverage};
pub use block_list::BlockList;
pub use heap::{BlockInfo, Heap};
pub use ownership::names::Link;
pub use ownership::owners::{Level, Owner};
pub use path::Path;
pub use problem::{Problem, ProblemKind};
pub use progress::{Cancelled, Progress};
pub use queries::audit::Audit;
pub use queries::cycles::Cycles;
pub use queries::find::Instance;
pub use queries::leaks::{KnownLeaks, LeakGroup, Leaks};
pub use queries::report::{By, LeftOut, Report, Row, Usage, human_bytes};
pub use queries::why::{Part, Why};
pub use tasks::{Met, Name, Search, Task, TaskFrame, TaskKind, Tasks};
