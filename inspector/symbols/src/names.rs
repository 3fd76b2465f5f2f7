//! Qualified names as text: splitting them into scopes, comparing them, and demangling symbols.
//!
//! A *segment* is one part of a name between `::`, such as `Map<int, a::B>`. Its *stem* is `Map`:
//! the segment without its template arguments. Indexes are keyed by stems, which every compiler
//! spells alike. To compare template arguments, names are parsed by `rookscope_schema`.

use std::cell::OnceCell;

use rookscope_schema::TypeName;
pub(crate) use rookscope_schema::pattern::{ANONYMOUS_NAMESPACE, STANDARD_INLINE_NAMESPACES};

/// The parts between the `::` that stand outside all brackets.
pub(crate) fn segments(name: &str) -> Vec<&str> {
    let name = name.trim().trim_start_matches("::");
    // Rust's references, pointers and trait objects have a path inside them, not around them.
    if name.starts_with(['&', '*']) || name.starts_with("dyn ") {
        return vec![name];
    }
    split_outside_brackets(name, "::")
}

/// Splits a name at each `separator` that stands outside all brackets.
pub(crate) fn split_outside_brackets<'a>(name: &'a str, separator: &str) -> Vec<&'a str> {
    let bytes = name.as_bytes();
    let (mut parts, mut start, mut depth, mut at) = (Vec::new(), 0, 0usize, 0);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\'' if bytes.get(at + 2) == Some(&b'\'') => at += 2,
            b'-' if bytes.get(at + 1) == Some(&b'>') => at += 1,
            b'<' | b'(' | b'[' | b'{' => depth += 1,
            b'>' | b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            _ if depth == 0 && bytes[at..].starts_with(separator.as_bytes()) => {
                parts.push(&name[start..at]);
                start = at + separator.len();
                at = start - 1;
            }
            _ => {}
        }
        at += 1;
    }
    parts.push(&name[start..]);
    parts
}

/// The length of a segment without its template arguments, parameters and ABI tags.
pub(crate) fn stem_length(segment: &[u8]) -> usize {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let word = segment.iter().take_while(|byte| is_word(byte)).count();
    match segment.get(word) {
        Some(b'<' | b'(' | b'[') if word > 0 => word,
        Some(b' ') if segment.get(word + 1) == Some(&b'<') => word,
        _ => segment
            .iter()
            .position(|&byte| byte == b'<')
            .filter(|&at| at > 0)
            .unwrap_or(segment.len()),
    }
}

pub(crate) fn stem(segment: &str) -> &str {
    &segment[..stem_length(segment.as_bytes())]
}

pub(crate) fn stems(name: &str) -> Vec<&str> {
    segments(name).into_iter().map(stem).collect()
}

/// The stem of the last segment: `Entry` for `eng::Map<int>::Entry`.
pub(crate) fn last_stem(name: &str) -> &str {
    stem(segments(name).pop().unwrap_or_default())
}

/// Whether a type's name shows that no other unit can have that type: it is in an anonymous
/// namespace, or has no name of its own, or has such a type as a template argument.
pub(crate) fn is_private(name: &str) -> bool {
    ["(anonymous", "{anonymous}", "<lambda", "<unnamed"].iter().any(|mark| name.contains(mark))
}

/// Whether one of the paths in `name` is `path`, or starts with it.
pub(crate) fn has_path(name: &str, path: &str) -> bool {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    name.match_indices(path).any(|(at, _)| {
        let after = &name[at + path.len()..];
        !name[..at].ends_with(is_in_path)
            && (after.starts_with("::") || !after.starts_with(is_in_path))
    })
}

/// Whether an Itanium symbol is that of a method of the class whose vtable is `_ZTV` and `class`.
pub(crate) fn is_method_of(symbol: &str, class: &str) -> bool {
    // A method's symbol starts with its class's name, abbreviated in the same way.
    let class =
        class.strip_prefix('N').and_then(|nested| nested.strip_suffix('E')).unwrap_or(class);
    let rest = symbol.strip_prefix("_ZN");
    rest.is_some_and(|rest| rest.trim_start_matches(['V', 'K', 'R', 'O']).starts_with(class))
}

/// A test of whether a name with the same stems also has the template arguments of `wanted`, in
/// any compiler's spelling.
pub(crate) fn matcher(wanted: &str) -> impl Fn(&str) -> bool + use<> {
    fn templates(name: &str) -> Vec<TypeName> {
        let is_template = |segment: &&str| {
            segment[stem(segment).len()..].starts_with(['<', ' ', '[']) && segment.contains('<')
        };
        segments(name).into_iter().filter(is_template).map(comparable).collect()
    }
    let (exact, parsed) = (wanted.to_owned(), OnceCell::new());
    move |name| name == exact || templates(name) == *parsed.get_or_init(|| templates(&exact))
}

/// One segment of a name, parsed so that equal types compare equal.
fn comparable(segment: &str) -> TypeName {
    // Clang writes `true` where Microsoft's compiler and the demangler write a number.
    fn with_numbers(name: &mut TypeName) {
        if let TypeName::Bool(value) = *name {
            *name = TypeName::Integer(value.into());
        }
        name.parts_mut().into_iter().for_each(with_numbers);
    }
    let mut name = match TypeName::from_debug_name(segment) {
        // A demangler gives a function's parameters, and the debug info does not.
        TypeName::Function { result, .. } => *result,
        other => other,
    };
    with_numbers(&mut name);
    name
}

/// A symbol's name as its source spells it; for a function, without parameters.
pub(crate) fn demangle(symbol: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(symbol)
        && (symbol.starts_with("_R") || symbol.contains("17h"))
    {
        return format!("{rust:#}");
    }
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    let mut text = Bounded(String::new());
    let parsed = symbol
        .starts_with("_Z")
        .then(|| cpp_demangle::Symbol::new(symbol.as_bytes()).ok())
        .flatten();
    match parsed.map(|parsed| parsed.structured_demangle(&mut text, &options)) {
        Some(Ok(())) => text.0,
        _ => symbol.into(),
    }
}

/// A string that refuses to grow past a limit. A short symbol can demangle to a name of any length.
struct Bounded(String);

impl std::fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        self.0.push_str(text);
        if self.0.len() > 1 << 16 { Err(std::fmt::Error) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stems_ignore_what_is_in_brackets() {
        assert_eq!(stems("::eng::Map<a::B, int (*)(c::D)>::Entry"), ["eng", "Map", "Entry"]);
        assert_eq!(stems("f(x::Y)::Local<'>'>::z[abi:v1]"), ["f", "Local", "z"]);
        assert_eq!(stems("(anonymous namespace)::A"), [ANONYMOUS_NAMESPACE, "A"]);
        assert_eq!(stems("a::B<fn(u8) -> c::D>::{impl#0}"), ["a", "B", "{impl#0}"]);
        assert_eq!(stems("&[a::B]"), ["&[a::B]"]);
    }

    #[test]
    fn spellings_of_one_type_are_equal() {
        for (a, b) in [
            ("A<long unsigned int, 8>", "A<unsigned long, 8UL>"),
            ("A<const char *, B<int> >", "A<char const*, B<int>>"),
            ("A<const B<const int> *const>", "A<B<int const> const* const>"),
            ("A<(short)-1, 'a', true>", "A<-1, (char)97, (bool)1>"),
            ("A<const {anonymous}::B>", "A<(anonymous namespace)::B const>"),
            ("f<long int>(int)::A", "f<long>::A"),
            ("A<f(long int)::B>", "A<f(long)::B>"),
            ("A<B[abi:cxx11], long double>", "A<B,long double>"),
        ] {
            assert!(matcher(a)(b), "{a} != {b}");
        }
        for (a, b) in [
            ("A<const char *>", "A<char *const>"),
            ("A<char>", "A<signed char>"),
            ("A<long>", "A<long long>"),
            ("A<int>::B", "A::B<int>"),
        ] {
            assert!(!matcher(a)(b), "{a} == {b}");
        }
    }
}
