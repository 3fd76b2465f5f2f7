//! ELF cores and programs, and the Linux process state that they describe.

pub(crate) mod core;
pub(crate) mod header;
mod identity;
mod loaded;
pub(crate) mod notes;
pub(crate) mod program;
pub(crate) mod recorded;
pub(crate) mod registers;
pub(crate) mod signal;

// Keys of the auxiliary vector.
const AT_PHDR: u64 = 3;
const AT_PAGESZ: u64 = 6;
const AT_ENTRY: u64 = 9;
const AT_EXECFN: u64 = 31;
const AT_SYSINFO_EHDR: u64 = 33;

/// The smallest page of any supported machine.
pub(crate) const PAGE: u64 = 4096;
