//! The list of built-in libraries. To add one, write `layouts/NAME.layout` and add a line here.

use super::builtin::{Group, Library, Source};

macro_rules! source {
    ($name:literal) => {
        Source {
            name: concat!($name, ".layout"),
            text: include_str!(concat!("../../layouts/", $name, ".layout")),
        }
    };
}

/// `library!(NAME, GROUP, FUNCTIONS, SCOPES)`, optionally with `files […]` and then `needs […]`.
/// [`Library`] says what each means. Without `files`, the one file is named after the library.
macro_rules! library {
    ($name:literal, $group:ident, $functions:expr, $scopes:expr $(, needs $needs:tt)?) => {
        library!($name, $group, $functions, $scopes, files [$name] $(, needs $needs)?)
    };
    ($name:literal, $group:ident, $functions:expr, $scopes:expr, files [$($file:literal),+]
        $(, needs [$($needs:literal),+])?) => {
        Library {
            name: $name,
            group: Group::$group,
            scopes: &$scopes,
            sources: &[$(source!($file)),+],
            functions: $functions,
            needs: &[$($($needs),+)?],
        }
    };
}

const CXX: &[Source] = &[source!("cxx")];
const RUST: &[Source] = &[source!("rust")];

pub(super) const CORE: Library = Library {
    name: "core",
    group: Group::Core,
    scopes: &["rookscope_core", "rookscope_extras", "core"],
    sources: &[
        Source { name: "rookscope_core.layout", text: rookscope_core::LAYOUTS },
        Source { name: "rookscope_extras.layout", text: rookscope_extras::LAYOUTS },
    ],
    functions: &[],
    needs: &[],
};

/// Between patterns of equal rank, the earlier library wins.
pub(super) const LIBRARIES: &[Library] = &[
    CORE,
    // C++
    library!("std-cxx", Standard, CXX, ["std"], files ["cxx", "libstdcxx", "libcxx"]),
    // Rust
    library!("std-rust", Standard, RUST, ["std", "core", "alloc", "hashbrown", "$"], files["rust"]),
];
