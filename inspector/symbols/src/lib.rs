//! Types, variables and frames from debug info, in one type model. Internal to rookscope.
//!
//! This is the only crate that knows a debug format; each one sits behind the traits of `format`.
//!
//! - Everything is lazy: a module's debug info is read when a question first reaches it.
//! - Debug info is untrusted. Damage makes an answer absent; it never causes a panic or a hang.
//! - What cannot be known is said to be so, never guessed.

mod abi;
mod cache;
mod dwarf;
mod elf;
mod format;
mod globals;
mod image;
mod names;
mod pdb;
mod ranges;
mod stack;
mod symbols;
pub mod synthetic;
mod types;
mod variable;

pub use format::Symbol;
pub use globals::Global;
pub use stack::{Frame, FrameKind, Local, Stack};
pub use symbols::Symbols;
pub use types::{
    Base, BaseOffset, Character, Enum, Enumerator, FloatFormat, Kind, Language, Member, Record,
    TemplateArgument, Type, TypeCandidate, TypeId, Variant, Variants, VirtualBase,
};
pub use variable::{Location, Source, Variable};

/// Locks a cache. One that another thread left by a panic is still consistent.
fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
