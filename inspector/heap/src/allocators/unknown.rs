//! Notices that a program gets its memory from a malloc that cannot be read.

use super::Words;
use rookscope_memory::{Kind, Module, Os};
use rookscope_symbols::Symbols;

/// How much of a module's data is searched for the address of the malloc that it forwards to.
const MAX_SEARCHED_WORDS: usize = 1 << 20;

/// Says why the program's malloc is unknown, if it is.
///
/// `known` has, for each malloc that a scan found, its module and whether it has blocks in use.
pub(super) fn malloc(symbols: &Symbols, known: &[(Option<usize>, bool)]) -> Option<String> {
    let target = symbols.target();
    let cause = match target.kind() {
        Kind::Image | Kind::Raw => return None,
        Kind::Program => "a program file has no heap".into(),
        _ if target.arch().os == Os::Apple => "Apple's malloc is not walked".into(),
        _ if target.arch().os == Os::Windows && known.is_empty() => {
            "the Windows heap is not walked, because it is not in the dump or its structures match \
             no known version"
                .into()
        }
        _ if target.arch().os == Os::Windows => {
            format!(
                "{} has a malloc of its own, which is not read on Windows",
                on_windows(symbols)?
            )
        }
        _ => match replacement(symbols, known) {
            Some(module) => {
                format!("{module} has a malloc of its own, and that allocator is unknown")
            }
            None if !known.is_empty() => return None,
            None => "no malloc that can be read is in the dump, so the allocator is unknown".into(),
        },
    };
    Some(format!(
        "{cause}: of its blocks, only those that the layouts reach or describe are counted"
    ))
}

/// The name of a module with one of the mallocs that Windows programs use in place of the system's.
fn on_windows(symbols: &Symbols) -> Option<String> {
    const PREFIXES: [&str; 6] = ["mi_", "je_", "tc_", "rp", "dl", "scalable_"];
    let has_malloc = |index: usize| {
        // The linker's name for a C function starts with an underscore in a 32-bit program.
        let mut names =
            PREFIXES.iter().flat_map(|it| [format!("{it}malloc"), format!("_{it}malloc")]);
        names.any(|name| symbols.symbol_address(index, &name).is_some())
    };
    let is_own = |module: &Module| {
        module.is_main || !module.path.to_string_lossy().to_lowercase().contains(r":\windows\")
    };
    let mut modules = symbols.modules().iter().enumerate();
    modules.find(|&(index, module)| is_own(module) && has_malloc(index)).map(|it| it.1.name())
}

/// The name of a module that defines `malloc`, is not among `known`, and does not forward to one that is.
fn replacement(symbols: &Symbols, known: &[(Option<usize>, bool)]) -> Option<String> {
    let malloc_in = |module: usize| symbols.exported_address(module, "malloc");
    let known_functions: Vec<_> =
        known.iter().filter(|it| it.1).filter_map(|it| malloc_in(it.0?)).collect();
    let others = symbols.modules().iter().enumerate().filter(|(index, module)| {
        // The dynamic loader has a small malloc for its own start, and the C library's may be unused.
        let name = module.name();
        known.iter().all(|it| it.0 != Some(*index))
            && !["ld-", "ld64.", "libc.", "libc-"].iter().any(|it| name.starts_with(it))
    });
    let words = Words::new(&**symbols.target());
    let mut definers = others.filter(|(index, _)| malloc_in(*index).is_some());
    // A wrapper, such as a profiler's, keeps the address of the malloc that it calls. A sanitizer
    // keeps it too, but does not call it.
    let (_, module) = definers.find(|(index, module)| {
        let regions = words.target.regions().iter();
        let data = regions.filter(|it| !it.permissions.execute && module.contains(it.range.start));
        let addresses = data.flat_map(|region| region.range.clone().step_by(words.word as usize));
        let mut values = addresses.take(MAX_SEARCHED_WORDS).filter_map(|at| words.at(at, 0));
        symbols.exported_address(*index, "__sanitizer_get_allocated_size").is_some()
            || !values.any(|value| known_functions.contains(&value))
    })?;
    Some(module.name())
}
