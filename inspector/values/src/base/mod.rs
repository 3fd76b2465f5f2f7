//! What every layer of the crate passes around. Nothing here reads the target.
//!
//! A [`Value`] says where an object is and how to show it. Reading one gives data or a [`Failure`],
//! whose [`Message`] keeps the target's bytes apart from our own words. What the user should know
//! but is no failure goes to [`Warnings`].

mod failure;
mod message;
mod scratch;
mod value;
mod warnings;
mod word;

pub(crate) use failure::Result;
pub use failure::{Failure, FailureKind};
pub use message::Message;
pub(crate) use scratch::{SCRATCH_TAG, is_scratch};
pub use value::{Elements, Format, Piece, Text, Value};
pub(crate) use value::{LayoutId, Place, Room};
pub(crate) use warnings::{Warnings, invalid_text, lock};
pub(crate) use word::{BitField, Width, integer_operation, is_comparison, wrap};
