//! Containers that are small, accounted for, the same on every platform, readable in place from a
//! file, and visible in every debugger.
//!
//! ```
//! use rookscope_core::{Array, Image, Map, Reflect, Set, String, Tag, image};
//!
//! #[derive(Reflect, Default)]
//! #[repr(C)]
//! struct Level {
//!     tiles: Array<i32>,
//!     spawns: Map<String, Set<u32>>,
//! }
//!
//! let _scope = Tag::new("Level").enter();
//! let mut level = Level::default();
//! level.tiles.extend([1, 2, 3]);
//! level.spawns.entry("orc".into()).or_default().insert(7);
//!
//! let image = Image::<Level>::from_bytes(&image::to_bytes(&level)?)?;
//! assert!(image.root().spawns["orc"].contains(&7));
//! # Ok::<(), image::Error>(())
//! ```
//!
//! Each container is a thin typed wrapper over storage that is compiled once. Its capacity,
//! [`Allocator`] and [`Tag`] live in the header of its [`Allocation`], not in its type.

// The crate has three layers. `memory` makes blocks and counts them. `storage` and `table` keep elements
// of any type in blocks, as bytes. The containers add the element type on top. `image` writes
// containers to files, and each container's `Reflect` implementation says how.
//
// Three rules hold everywhere:
// - A value in an image is reached only by `&`. Whatever is owned or held by `&mut` therefore holds
//   addresses in its allocations, never offsets.
// - A method that lets a value into a container first calls `store_destructor!`.
// - Images and debug info store the names, module paths and offsets of the types and fields that a
//   `.layout` reads, so those must not change.
#![deny(missing_docs)]
#![debugger_visualizer(natvis_file = "../visualizers/rookscope_core.natvis")]
#![debugger_visualizer(gdb_script_file = "../visualizers/rookscope_core_gdb.py")]

// The derive macros name the crate so.
extern crate self as rookscope_core;

#[macro_use]
mod macros;

pub mod array;
mod buffer;
pub mod deque;
mod destructor;
mod hash;
pub mod image;
pub mod map;
mod memory;
mod optional;
#[cfg(feature = "serde")]
mod serde;
pub mod set;
mod shared;
mod storage;
mod string;
mod table;
mod unique;

pub use array::Array;
pub use buffer::Buffer;
pub use deque::Deque;
pub use hash::{Bytewise, StableHash, StableHasher, stable_hash};
pub use image::Image;
pub use image::reflect::Reflect;
pub use map::Map;
pub use memory::allocation::{AllocError, Allocation};
pub use memory::allocator::{Allocate, Allocator, LiveBlock};
pub use memory::header::{AllocationHeader, AllocatorKind};
pub use memory::heap::TaggedHeap;
pub use memory::scope::TagScope;
pub use memory::tag::{Tag, TagUsage};
pub use optional::Optional;
pub use rookscope_derive::{Reflect, StableHash};
pub use set::Set;
pub use shared::Shared;
pub use string::String;
pub use unique::Unique;

/// The layouts of this crate's containers and allocators, as the text of one `.layout` file.
pub const LAYOUTS: &str = concat!(
    include_str!("memory/memory.layout"),
    include_str!("array/array.layout"),
    include_str!("buffer.layout"),
    include_str!("string/string.layout"),
    include_str!("table/table.layout"),
    include_str!("map/map.layout"),
    include_str!("set/set.layout"),
    include_str!("deque/deque.layout"),
    include_str!("unique.layout"),
    include_str!("shared.layout"),
    include_str!("optional.layout"),
    include_str!("image/image.layout"),
);

/// [`LAYOUTS`], parsed.
///
/// ```
/// assert!(rookscope_core::schema().check().is_ok());
/// ```
#[cfg(feature = "schema")]
pub fn schema() -> rookscope_schema::Schema {
    let file = rookscope_schema::parse("core.layout", LAYOUTS);
    rookscope_schema::Schema::new(vec![file.expect("the crate's own layouts parse")])
}

/// What the derive macros and the inspector use. Exempt from compatibility.
#[doc(hidden)]
pub mod __private {
    pub use crate::image::convert::{HashesItsFields, LacksTrait, MemberRule, Rules, TraitsOf};
    pub use crate::image::format::{MAGIC, Outline, PageAligned};
    pub use crate::image::reflect::{
        Argument, FieldCursor, Invalid, Reader, Source, TypeIndex, TypeTableBuilder, Validator,
        Writer, is_replaceable,
    };
    pub use crate::image::types::{Field, Kind, Type, TypeTable, Variant};
}
