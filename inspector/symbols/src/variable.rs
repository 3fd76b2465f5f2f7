//! A variable: its type, and where its value is.

use std::fmt;
use std::ops::Range;

use crate::TypeId;

/// The largest value that is gathered from registers and pieces.
pub(crate) const MAX_GATHERED: u64 = 1 << 20;

/// A global, local, parameter, constant or enumerator.
#[derive(Clone, Debug)]
pub struct Variable {
    /// Its name. A global's is qualified.
    pub name: String,
    pub ty: TypeId,
    pub location: Location,
}

/// Where a variable's value is.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    /// In memory.
    Address(u64),
    /// A constant, or gathered from registers and pieces.
    Bytes {
        /// The value's bytes, as many as its type has, in the target's byte order.
        bytes: Vec<u8>,
        /// The parts of `bytes` that were optimised out, and mean nothing.
        missing: Vec<Range<usize>>,
    },
    OptimizedOut,
    /// The program had the value, but it cannot be found. The text tells the user why.
    Unavailable(String),
}

/// A place in the source code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// As the compiler saw it, joined to the folder in which the compiler ran.
    pub file: String,
    pub line: u64,
}

/// The hash of a source file as it was compiled.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Checksum {
    Md5([u8; 16]),
    Sha1([u8; 20]),
    Sha256([u8; 32]),
}

impl Source {
    /// Whether the file belongs to a standard library, a system header or a downloaded crate,
    /// rather than to the program's authors.
    pub fn is_third_party(&self) -> bool {
        let file = self.file.replace('\\', "/");
        ["/rustc/", "/rust/deps/", "/usr/include/", "/usr/lib/"]
            .iter()
            .any(|start| file.starts_with(start))
            || ["/include/c++/", "/lib/rustlib/", "/.cargo/registry/"]
                .iter()
                .any(|part| file.contains(part))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}
