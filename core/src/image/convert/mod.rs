//! Builds an owned value from an image that holds another version of its type.
//!
//! It takes two steps. `plan` matches the program's types with the image's by name, once, and refuses
//! what cannot be converted whatever the values are. Then `Reflect::reflect_read` builds each value,
//! asking the `reader` where the plan says that its parts lie. `keys` lets derived code find a key's
//! hash, so that maps can be rebuilt.

mod keys;
mod plan;
mod reader;

pub use keys::{HashesItsFields, LacksTrait, TraitsOf};
pub use plan::{MemberRule, Rules};
pub(crate) use reader::Block;
pub use reader::{Reader, Source};

use super::describe::Description;
use super::error::{Error, ErrorKind};
use super::format::Outline;
use crate::Reflect;
use plan::Plan;

/// Converts the root of the image in `bytes`.
pub(super) fn read_root<T: Reflect>(bytes: &[u8]) -> Result<T, Error> {
    let outline = Outline::read(bytes)?;
    let plan = Plan::new(&Description::of::<T>(), &outline.types).map_err(|problem| {
        Error::new(
            ErrorKind::WrongType,
            format!("the image's types cannot be converted: {problem}"),
        )
    })?;
    let (mut reader, root) = Reader::new(bytes, &outline, &plan);
    Ok(T::reflect_read(&mut reader, root)?)
}
