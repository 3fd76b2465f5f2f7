//! The second stage: the edges between blocks, and the type of the object in each.
//!
//! The [`roots`] are the program's variables, and the writable memory outside every heap. A
//! [`traversal`] starts from them, and follows layouts and typed pointers first and then any word
//! that looks like a pointer. The [`builder`] records what it meets as a `HeapGraph`.

pub(crate) mod builder;
pub(crate) mod roots;
mod stacks;
#[cfg(test)]
mod tests;
pub(crate) mod traversal;
