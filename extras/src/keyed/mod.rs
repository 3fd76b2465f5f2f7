//! Containers that find a value by its key.

mod btree;
mod bucket_map;
mod perfect_map;
mod table;

pub use btree::BTree;
pub use bucket_map::BucketMap;
pub use perfect_map::{HashCollision, PerfectMap};
pub use table::{QueryId, RowId, Table};

/// A tuple has no fixed layout.
#[derive(Clone, rookscope_core::Reflect)]
#[repr(C)]
struct Pair<K, V> {
    key: K,
    value: V,
}
