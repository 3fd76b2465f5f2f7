//! Layouts to Natvis, and Natvis to layouts. Internal to rookscope; it does no I/O.
//!
//! Visual Studio drops an entry in silence if one of its expressions does not parse, so whatever
//! cannot be translated, in either direction, is named in a warning.

mod build;
mod generate;
mod import;
mod load;
mod parts;
mod pdb_spelling;
mod specifiers;

pub use generate::{Generated, generate};
pub use import::{Imported, import};
pub use load::{decode, load};
pub use pdb_spelling::misspelled_types;
