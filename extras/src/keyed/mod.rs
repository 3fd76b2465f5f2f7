//! Containers that find a value by its key: `BTree` keeps order, `BucketMap` keeps a look-up in one
//! cache line, `PerfectMap` is built once, and `Table` builds indexes as its queries need them.

pub mod btree;
mod bucket_map;
mod perfect_map;
mod table;

pub use btree::BTree;
pub use bucket_map::BucketMap;
pub use perfect_map::{HashCollision, PerfectMap};
pub use table::{QueryId, RowId, Table};

/// A key with its value. It is a struct because a tuple has no fixed layout, and cannot be in an image.
#[derive(Clone, rookscope_core::Reflect)]
#[repr(C)]
struct Pair<K, V> {
    key: K,
    value: V,
}
