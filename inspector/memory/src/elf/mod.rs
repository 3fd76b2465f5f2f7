//! ELF cores and programs, and the Linux process state that they describe.
//!
//! `core` reads a core's segments, and `notes` its threads (`registers`), signal (`signal`) and
//! mapped files. The result is a `LinuxDump`, which `linux_dump` completes: `modules` works out
//! which programs and libraries were loaded, `same_build` checks the files that are found for them,
//! and those files supply the pages that the core omits. Minidumps of Linux programs and live
//! processes go through the same steps.
//!
//! `program` opens a program or debug file without a core. `header` parses ELF headers for all of these.

pub(crate) mod core;
pub(crate) mod header;
pub(crate) mod linux_dump;
mod modules;
pub(crate) mod notes;
pub(crate) mod program;
pub(crate) mod registers;
mod same_build;
pub(crate) mod signal;

// Keys of the auxiliary vector.
const AT_PHDR: u64 = 3;
const AT_PAGESZ: u64 = 6;
const AT_ENTRY: u64 = 9;
const AT_EXECFN: u64 = 31;
const AT_SYSINFO_EHDR: u64 = 33;

/// The smallest page of any supported machine.
pub(crate) const PAGE: u64 = 4096;
