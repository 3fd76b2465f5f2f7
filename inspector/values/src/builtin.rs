//! The layouts that are always there.

use rookscope_schema::{File, parse};

const STANDARD: [(&str, &str); 4] = [
    ("cxx.layout", include_str!("../layouts/cxx.layout")),
    ("libstdcxx.layout", include_str!("../layouts/libstdcxx.layout")),
    ("libcxx.layout", include_str!("../layouts/libcxx.layout")),
    ("rust.layout", include_str!("../layouts/rust.layout")),
];

/// The standard libraries of C++ and Rust.
pub fn standard() -> Vec<File> {
    STANDARD.into_iter().map(parsed).collect()
}

/// The containers and allocators of `rookscope-core` and `rookscope-extras`.
pub fn core() -> Vec<File> {
    let files = [
        ("rookscope_core.layout", rookscope_core::LAYOUTS),
        ("rookscope_extras.layout", rookscope_extras::LAYOUTS),
    ];
    files.into_iter().map(parsed).collect()
}

fn parsed((name, text): (&str, &str)) -> File {
    parse(name, text).unwrap_or_else(|mistakes| panic!("a built-in layout is wrong:\n{mistakes}"))
}
