//! Converts between layouts and Natvis, Visual Studio's format for visualizers. Internal to
//! rookscope; it does no I/O.
//!
//! - [`generate`] takes a checked plan and gives the XML of a Natvis file.
//! - [`import`] takes that XML and gives a layout file's syntax tree, which is then used like any
//!   other. [`load`] takes the bytes of either format, in any encoding, and calls the right parser.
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
