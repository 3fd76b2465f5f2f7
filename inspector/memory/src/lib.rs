//! The bytes, mappings and threads of a core, process, minidump or file, behind one trait: [`Target`].
//!
//! Internal to rookscope. This is the only crate that knows a dump format, and it keeps three promises:
//!
//! - A target is untrusted. No count in it sizes a buffer unchecked, and no path in it is opened
//!   unless it names a regular file.
//! - Memory that is missing is a [`Fault`]. It is never zeros, and never the bytes of another build.
//! - A target is never written to.
#![deny(missing_docs)]

mod arch;
mod atomic_file;
mod compressed;
mod dump;
mod elf;
mod error;
mod facts;
mod finder;
mod image;
mod mapped;
mod maps;
mod minidump;
mod open;
mod patches;
mod pe;
#[cfg(target_os = "linux")]
mod process;
#[cfg(not(target_os = "linux"))]
#[path = "process/elsewhere.rs"]
mod process;
mod space;
pub mod synthetic;
mod target;
mod thread;
mod window;

pub use arch::{Arch, ByteOrder, Machine, Os};
pub use atomic_file::AtomicFile;
pub use dump::from_bytes;
pub use error::OpenError;
pub use facts::{CodeViewId, Facts, Kind, Module, Permissions, Region, hex};
pub use finder::{Candidate, FileFinder, Search, cache_home, first_match, path_from_bytes};
pub use mapped::{MappedFile, measure_files, shrunk_file};
pub use open::{Options, open, process_id};
pub use process::snapshot;
pub use target::{Cause, Fault, Target};
pub use thread::{Crash, Registers, Thread};
pub use window::Window;
