//! The bytes, mappings and threads of a core, process, minidump or file, behind one trait: [`Target`].
//!
//! Internal to rookscope. This is the only crate that knows a dump format, and it keeps three promises:
//!
//! - A target is untrusted. No count in it sizes a buffer unchecked, and no path in it is opened
//!   unless it names a regular file.
//! - Memory that is missing is a [`Fault`]. It is never zeros, and never the bytes of another build.
//! - A target is never written to.
//!
//! # How a target is opened
//!
//! [`open`] maps the file, unpacks it if it is compressed, and recognises its format by its first
//! bytes. The format's reader fills in the [`Facts`] (mappings, modules, threads, the crash) and an
//! address space, which says for each range of addresses where its bytes are or why they are
//! missing. A [`FileFinder`] finds the programs and mapped files that hold what the dump left out.
//!
//! | Module | Reads |
//! |---|---|
//! | `elf` | Linux cores, programs and debug files |
//! | `minidump` | Minidumps from every system, and Windows's older full dumps |
//! | `pe`, `msf` | Windows programs; the container of a PDB |
//! | `macho` | Apple's cores, programs and debug files |
//! | `image` | rookscope images |
//! | `process` | Live Linux processes, and writes snapshots of them |
//! | [`synthetic`] | Nothing: it builds targets in memory for unit tests |
//!
//! The other modules serve all formats: `address_space`, `finder`, `mapped` (file mappings that
//! survive truncation), `relocations`, `compressed` and `cabinet`, `untagged`,
//! and `atomic_file` for what the inspector writes.
//!
//! # Adding a dump format
//!
//! Add a folder beside `minidump` with an `open` function that returns a `Dump`, and add the
//! format's magic number to `recognise` in `open.rs`. Nothing outside this crate changes, unless
//! the dump's programs have a new executable or debug format: see `rookscope_symbols`.
#![deny(missing_docs)]

mod address_space;
mod arch;
mod atomic_file;
mod c_string;
mod cabinet;
mod compressed;
mod dump;
mod elf;
mod error;
mod facts;
mod finder;
mod image;
mod macho;
mod mapped;
mod maps;
mod minidump;
mod msf;
mod open;
mod pe;
#[cfg(target_os = "linux")]
mod process;
#[cfg(not(target_os = "linux"))]
#[path = "process/unsupported.rs"]
mod process;
mod relocations;
pub mod synthetic;
mod target;
mod thread;
mod untagged;
mod window;

pub use arch::{Arch, ByteOrder, Machine, Os};
pub use atomic_file::AtomicFile;
pub use cabinet::open_unpacked;
pub use dump::from_bytes;
pub use error::OpenError;
pub use facts::{CodeViewId, Facts, Kind, Module, Permissions, Region, Snapshot, hex};
pub use finder::{
    Candidate, Download, FileFinder, Search, Servers, Wanted, cache_home, first_match,
    path_from_bytes,
};
pub use macho::slice_with_uuid;
pub use mapped::{MappedFile, measure_files, shrunk_file};
pub use msf::{Msf, Stream};
pub use open::{Options, open, open_running, process_id};
pub use process::snapshot;
pub use target::{Cause, Fault, Target};
pub use thread::{Crash, CrashRecord, Registers, Thread};
pub use window::Window;
