//! The layouts that are always there. Each set is parsed when a type first needs it.

use std::sync::OnceLock;

use rookscope_schema::{File, Schema, parse, plan};

use crate::catalog::LayoutSet;

type Texts = &'static [(&'static str, &'static str)];

const CORE: Texts = &[
    ("rookscope_core.layout", rookscope_core::LAYOUTS),
    ("rookscope_extras.layout", rookscope_extras::LAYOUTS),
];
const CXX: Texts = &[
    ("cxx.layout", include_str!("../../layouts/cxx.layout")),
    ("libstdcxx.layout", include_str!("../../layouts/libstdcxx.layout")),
    ("libcxx.layout", include_str!("../../layouts/libcxx.layout")),
];
const RUST: Texts = &[("rust.layout", include_str!("../../layouts/rust.layout"))];
const SETS: [Texts; 3] = [CORE, CXX, RUST];

/// The standard libraries of C++ and Rust.
pub fn standard() -> Vec<File> {
    [CXX, RUST].into_iter().flat_map(parsed).collect()
}

/// The containers and allocators of `rookscope-core` and `rookscope-extras`.
pub fn core() -> Vec<File> {
    parsed(CORE)
}

/// The functions of [`core`], which the user's layouts and commands may call.
pub(crate) fn core_functions() -> impl Iterator<Item = File> {
    core().into_iter().map(|mut file| {
        file.layouts.clear();
        file.allocators.clear();
        file
    })
}

/// The lowered form of [`core`].
pub(crate) fn core_set() -> &'static LayoutSet {
    lowered(0)
}

/// The sets that may have a pattern with this stem.
pub(crate) fn sets_for(stem: &str) -> impl Iterator<Item = &'static LayoutSet> {
    (0..SETS.len()).filter(move |&set| mentions(SETS[set], stem)).map(lowered)
}

fn mentions(texts: Texts, stem: &str) -> bool {
    // Rust's unnamed types are spelled in other ways. Every other built-in pattern has a scope.
    if stem.contains('$') {
        return texts == RUST;
    }
    let name = format!("::{stem}");
    texts.iter().any(|(_, text)| {
        let mut ends = memchr::memmem::find_iter(text.as_bytes(), &name).map(|at| at + name.len());
        ends.any(|end| text[end..].starts_with(['<', ' ', '\n']))
    })
}

fn lowered(set: usize) -> &'static LayoutSet {
    static LOWERED: [OnceLock<LayoutSet>; SETS.len()] = [const { OnceLock::new() }; SETS.len()];
    LOWERED[set].get_or_init(|| {
        let plan = plan::lower(&Schema::new(parsed(SETS[set])));
        LayoutSet::new(plan.expect("the built-in layouts are sound"), true)
    })
}

fn parsed(texts: Texts) -> Vec<File> {
    texts
        .iter()
        .map(|(name, text)| parse(name, text).expect("the built-in layouts parse"))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_pattern_makes_its_set_load() {
        for (set, texts) in SETS.into_iter().enumerate() {
            for (pattern, _) in lowered(set).plan.ranked() {
                let stem = rookscope_schema::pattern::stem(&pattern.name);
                assert!(stem.is_some_and(|stem| mentions(texts, stem)), "{}", pattern.name);
            }
        }
    }
}
