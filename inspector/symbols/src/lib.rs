//! Types, variables and frames from debug info, in one type model. Internal to rookscope.
//!
//! This is the only crate that knows a debug format, and it keeps three promises:
//!
//! - Everything is lazy: a module's debug info is read when a question first reaches it.
//! - Debug info is untrusted. Damage makes an answer absent; it never causes a panic or a hang.
//! - What cannot be known is said to be so, never guessed.
//!
//! # How a question is answered
//!
//! [`Symbols`] holds a target and its *modules*: the program and its libraries. It answers questions
//! about types (`types`), globals (`globals`) and call stacks (`stack`) without knowing any format.
//! For each module it asks two traits, both in `format`: a `Binary` for symbols and unwind tables,
//! and a `DebugInfo` for types, variables and lines. A *unit* is the part of a module's debug info
//! that comes from one source file.
//!
//! | Module | Implements |
//! |---|---|
//! | `object_file` | `Binary` for ELF and Mach-O |
//! | `dwarf` | `DebugInfo` for DWARF |
//! | `pdb` | Both, for Windows programs and their PDBs |
//! | `image` | Both, for the type table of a rookscope image |
//! | [`synthetic`] | Both, for programs that unit tests build in memory |
//!
//! # Adding a debug format
//!
//! Add a folder beside `dwarf` that implements `DebugInfo`, and return it from the `load_debug_info`
//! of the `Binary` that carries it. A new executable format goes beside `object_file`, implements `Binary`,
//! and is chosen in `Symbols::binary`. Most methods of both traits have defaults, and `image.rs` is
//! the smallest example. The places to look for its files go in `rookscope_memory::FileFinder`.

mod abi;
mod cache;
mod coroutines;
mod dwarf;
mod format;
mod globals;
mod image;
mod names;
mod object_file;
mod pdb;
mod ranges;
mod stack;
mod symbols;
pub mod synthetic;
mod types;
mod variable;

pub use coroutines::{Coroutine, Suspension};
pub use format::Symbol;
pub use globals::Global;
pub use pdb::demangle;
pub use stack::{Frame, FrameKind, Local, Stack};
pub use symbols::Symbols;
pub use types::{
    Base, BaseOffset, Character, Enum, Enumerator, FloatFormat, Kind, Language, Member, Record,
    Tail, TemplateArgument, Type, TypeCandidate, TypeId, Variant, Variants, VirtualBase,
};
pub use variable::{Checksum, Location, Source, Variable};

/// Locks a cache. Poisoning is ignored, because a cache stays consistent even if a thread panics
/// while it holds the lock.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
