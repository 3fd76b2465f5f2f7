//! The second stage: the edges between blocks, and the type of the object in each.
//!
//! The [`roots`] are the program's variables, and the writable memory outside every heap. A
//! [`traversal`] starts from them, and follows layouts and typed pointers first and then any word
//! that looks like a pointer. The [`builder`] records what it meets as a `HeapGraph`: the [`edges`],
//! each block's [`contents`], and the results of [`checks`] on containers. The graph holds no names.

pub(crate) mod builder;
pub(crate) mod checks;
pub(crate) mod contents;
pub(crate) mod edges;
pub(crate) mod roots;
pub(crate) mod stacks;
#[cfg(test)]
mod tests;
pub(crate) mod traversal;
pub(crate) mod untyped_roots;
