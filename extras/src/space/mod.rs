//! Containers that find things by where or when they are: `Octree` in three dimensions, `Strip` along
//! one axis, and `Track` in time. Each keeps what a search reads apart from the objects themselves.

mod octree;
mod strip;
mod track;

pub use octree::{Bounds, Located, Octree, Point};
pub use strip::Strip;
pub use track::Track;
