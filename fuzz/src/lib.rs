//! What the targets that damage real files share.
//!
//! Random bytes are never a core or a program, so their input is a list of changes to a [`Sample`].

mod alone;
pub mod exercise;
mod reach;
mod sample;
mod victim;

pub use reach::reached;
pub use sample::{Sample, pick, samples};
pub use victim::Victim;
