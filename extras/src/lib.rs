//! The specialised containers of a game engine. They are built on the public API of
//! [`rookscope_core`] alone, as yours would be, so they are counted under its tags. All but
//! [`Queue`] and [`Table`] can be stored in an image.
#![deny(missing_docs)]

// Each container is one file or folder, with its `.layout` beside it. Images and layouts name a type by
// its module path, so the types must stay where they are.
mod bounded;
mod keyed;
mod space;
mod summary;

pub use bounded::{FixedArray, Queue, Sentinel};
pub use keyed::{BTree, BucketMap, HashCollision, PerfectMap, QueryId, RowId, Table, btree};
pub use space::{Bounds, Located, Octree, Point, Strip, Track};
pub use summary::{Best, Bloom};

/// The layouts of this crate's containers. They need [`rookscope_core::LAYOUTS`] beside them.
pub const LAYOUTS: &str = concat!(
    include_str!("bounded/fixed_array.layout"),
    include_str!("bounded/queue.layout"),
    include_str!("keyed/btree/btree.layout"),
    include_str!("keyed/bucket_map.layout"),
    include_str!("keyed/perfect_map.layout"),
    include_str!("keyed/table.layout"),
    include_str!("space/octree.layout"),
    include_str!("space/strip.layout"),
    include_str!("space/track.layout"),
    include_str!("summary/best.layout"),
    include_str!("summary/bloom.layout"),
);

/// Scales a hash to `0..len` without a division.
#[inline]
fn reduce(hash: u64, len: u64) -> u64 {
    ((u128::from(hash) * u128::from(len)) >> 64) as u64
}
