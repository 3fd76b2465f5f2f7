//! Containers that find things by where or when they are.

mod octree;
mod strip;
mod track;

pub use octree::{Bounds, Located, Octree, Point};
pub use strip::Strip;
pub use track::Track;
