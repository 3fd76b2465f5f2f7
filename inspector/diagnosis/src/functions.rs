//! The names of functions, in forms that do not vary between builds.

/// A name without template arguments, and without the suffixes that compilers give to copies.
pub(crate) fn plain(name: &str) -> String {
    let name = name.split(" [clone ").next().unwrap_or(name);
    // libc++ tags its functions with its version.
    let name = &match name.split_once("[abi:") {
        Some((before, tag)) => before.to_owned() + tag.split_once(']').map_or("", |it| it.1),
        None => name.to_owned(),
    };
    let (mut plain, mut depth) = (String::new(), 0usize);
    for (at, c) in name.char_indices() {
        let before = &name[..at];
        let is_operator = || {
            before.trim_end_matches(['<', '>', '=']).ends_with("operator") || before.ends_with('-')
        };
        match c {
            // Rust writes a trait's method as `<Type as Trait>::method`.
            '<' if at == 0 => {}
            '<' if !is_operator() => depth += 1,
            '>' if !is_operator() => depth = depth.saturating_sub(1),
            '.' if depth == 0 => break,
            _ if depth == 0 => plain.push(c),
            _ => {}
        }
    }
    plain.trim_end_matches("::").to_owned()
}

/// The unqualified name: `operator->` for `std::unique_ptr<Rig>::operator->`.
pub(crate) fn last_segment(name: &str) -> String {
    plain(name).rsplit("::").next().unwrap_or_default().to_owned()
}

/// One spelling for all the aliases of a C library's function: `abort` for `__GI_abort`.
pub(crate) fn canonical(name: &str) -> String {
    let name = plain(name);
    let name = name.trim_start_matches("__GI_").trim_start_matches("__libc_");
    name.trim_start_matches('_').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_varies_between_builds_is_dropped() {
        assert_eq!(plain("Pool<Foo<int>, 4>::take<true>"), "Pool::take");
        assert_eq!(plain("animate.isra.0"), "animate");
        assert_eq!(plain("animate [clone .cold]"), "animate");
        assert_eq!(plain("<Box<T> as Deref>::deref"), "Box as Deref::deref");
        assert_eq!(last_segment("std::unique_ptr<Rig>::operator->"), "operator->");
        assert_eq!(last_segment("Log::operator<< <int>"), "operator<< ");
        assert_eq!(last_segment("std::__1::vector<int>::operator[][abi:ne19]"), "operator[]");
        assert_eq!(canonical("__GI___libc_free"), "free");
    }
}
