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
    library!("std-cxx", Standard, CXX, ["std", "__gnu_*"],
        files ["cxx", "libstdcxx", "libcxx", "msvc", "cxx_utilities", "cxx_iterators", "msvc_utilities"]),
    library!("abseil", Ecosystem, CXX, ["absl"]),
    library!("boost", Ecosystem, CXX, ["boost"]),
    library!("eastl", Ecosystem, CXX, ["eastl"]),
    library!("entt", Ecosystem, CXX, ["entt"], needs["std-cxx"]),
    library!("qt", Ecosystem, CXX, ["Q*"], needs["std-cxx"]),
    // Rust
    library!(
        "std-rust", Standard, RUST, ["std", "core", "alloc", "from", "hashbrown", "crossbeam_channel", "$"],
        files ["rust", "rust-values", "rust-channels"]
    ),
    library!("arrayvec", Ecosystem, RUST, ["arrayvec"], needs["std-rust"]),
    library!("bumpalo", Ecosystem, RUST, ["bumpalo"], needs["std-rust"]),
    library!("bytes", Ecosystem, RUST, ["bytes"], needs["std-rust"]),
    library!(
        "crossbeam",
        Ecosystem,
        RUST,
        ["crossbeam_channel", "crossbeam_utils"],
        needs["std-rust"]
    ),
    library!("dashmap", Ecosystem, RUST, ["dashmap"], needs["std-rust"]),
    library!("hashbrown", Ecosystem, RUST, ["hashbrown"], needs["std-rust"]),
    library!("indexmap", Ecosystem, RUST, ["indexmap"], needs["std-rust"]),
    library!("parking_lot", Ecosystem, RUST, ["lock_api"], needs["std-rust"]),
    library!("serde_json", Ecosystem, RUST, ["serde_json"], needs["std-rust"]),
    library!("slab", Ecosystem, RUST, ["slab"], needs["std-rust"]),
    library!("slotmap", Ecosystem, RUST, ["slotmap"], needs["std-rust"]),
    library!("smallvec", Ecosystem, RUST, ["smallvec"], needs["std-rust"]),
    library!("tokio", Ecosystem, RUST, ["tokio"], needs["std-rust"]),
];
