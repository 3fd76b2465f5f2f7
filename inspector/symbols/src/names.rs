//! Qualified names as text: splitting them, and comparing the spellings of different tools.

pub(crate) const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";

/// The inline namespaces of the standard libraries, which older debug info does not mark.
pub(crate) fn is_versioning_namespace(name: &str) -> bool {
    matches!(name, "__cxx11" | "__1" | "__2" | "__ndk1" | "__Cr" | "_V2")
}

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

/// Whether `name` holds the whole of `path`, and not just part of a longer path.
pub(crate) fn has_path(name: &str, path: &str) -> bool {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    name.match_indices(path).any(|(at, _)| {
        !name[..at].ends_with(is_in_path) && !name[at + path.len()..].starts_with(is_in_path)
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

/// A test of whether a name with the same stems also has the template arguments of `wanted`.
pub(crate) fn matcher(wanted: &str) -> impl Fn(&str) -> bool + use<> {
    fn templates(name: &str) -> Vec<String> {
        let is_template = |segment: &&str| segment[stem(segment).len()..].contains('<');
        segments(name).into_iter().filter(is_template).map(canonical).collect()
    }
    let (exact, wanted) = (wanted.to_owned(), templates(wanted));
    move |name| name == exact || templates(name) == wanted
}

fn tokens(name: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_' || c == '$';
    let (mut tokens, mut rest) = (Vec::new(), name.trim_start());
    while let Some(first) = rest.chars().next() {
        let length = if is_word(first) {
            rest.find(|c| !is_word(c)).unwrap_or(rest.len())
        } else if let Some(tag) = rest.strip_prefix("[abi:") {
            rest = tag.split_once(']').map_or("", |(_, after)| after).trim_start();
            continue;
        } else if first == '\'' && rest.as_bytes().get(2) == Some(&b'\'') {
            3
        } else if rest.starts_with("::") {
            2
        } else {
            first.len_utf8()
        };
        tokens.push(&rest[..length]);
        rest = rest[length..].trim_start();
    }
    tokens
}

fn is_integer_word(token: &str) -> bool {
    matches!(token, "signed" | "unsigned" | "short" | "long" | "int" | "char" | "__int128")
}

fn integer_name(words: &[&str]) -> String {
    let has = |word| words.contains(&word);
    let base = match words.iter().filter(|&&word| word == "long").count() {
        0 => ["char", "short", "__int128"].into_iter().find(|&word| has(word)).unwrap_or("int"),
        1 => "long",
        _ => "long long",
    };
    match () {
        () if has("unsigned") => format!("unsigned {base}"),
        () if has("signed") && base == "char" => "signed char".into(),
        () => base.into(),
    }
}

/// One spelling for what GCC, clang and a demangler write differently: integer types, the place
/// of `const`, casts and suffixes on literals, and spaces.
pub(crate) fn canonical(name: &str) -> String {
    fn push(text: &mut String, token: &str) {
        let is_word = |c: char| c.is_alphanumeric() || c == '_';
        if text.ends_with(is_word) && token.starts_with(is_word) {
            text.push(' ');
        }
        text.push_str(token);
    }
    let tokens = tokens(name);
    let mut text = String::with_capacity(name.len());
    // Qualifiers wait for the end of the type that they qualify: one pair per open bracket.
    let mut outer = Vec::new();
    let mut waiting = [false; 2];
    let flush = |text: &mut String, waiting: &mut [bool; 2]| {
        let words = std::mem::take(waiting).into_iter().zip(["const", "volatile"]);
        words.filter(|(is_set, _)| *is_set).for_each(|(_, word)| push(text, word));
    };
    let mut rest = tokens.as_slice();
    while let [token, after @ ..] = rest {
        let mut next = after;
        match *token {
            "const" => waiting[0] = true,
            "volatile" => waiting[1] = true,
            "struct" | "class" | "union" | "enum"
                if after.first().is_some_and(|next| *next != ")") => {}
            "{" if after.starts_with(&["anonymous", "}"]) => {
                text.push_str(ANONYMOUS_NAMESPACE);
                next = &after[2..];
            }
            "(" if after.starts_with(&["anonymous", "namespace", ")"]) => {
                text.push_str(ANONYMOUS_NAMESPACE);
                next = &after[3..];
            }
            "(" if text.ends_with(['<', ',']) && cast_length(after).is_some() => {
                next = &after[cast_length(after).unwrap_or(0)..];
            }
            "<" => {
                outer.push(std::mem::take(&mut waiting));
                text.push('<');
            }
            ">" | "," | "*" | "&" | "(" | ")" | "[" => {
                flush(&mut text, &mut waiting);
                text.push_str(token);
                if *token == ">" {
                    waiting = outer.pop().unwrap_or_default();
                }
            }
            "long" if after.first() == Some(&"double") => push(&mut text, token),
            word if is_integer_word(word) => {
                let count = rest.iter().take_while(|word| is_integer_word(word)).count();
                push(&mut text, &integer_name(&rest[..count]));
                next = &rest[count..];
            }
            "true" => push(&mut text, "1"),
            "false" => push(&mut text, "0"),
            _ => match token.as_bytes() {
                [b'\'', byte, b'\''] => push(&mut text, &byte.to_string()),
                [b'0'..=b'9', ..] => push(&mut text, token.trim_end_matches(['u', 'U', 'l', 'L'])),
                _ => push(&mut text, token),
            },
        }
        rest = next;
    }
    flush(&mut text, &mut waiting);
    text
}

/// How many tokens after a `(` belong to a cast before a literal, as in `(short)-1`.
fn cast_length(tokens: &[&str]) -> Option<usize> {
    let close = tokens.iter().take(32).position(|token| *token == ")")?;
    let is_literal =
        tokens.get(close + 1)?.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '\'');
    is_literal.then_some(close + 1)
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

/// Stops a demangler: a short symbol can stand for a name of any length.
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
            ("A<B[abi:cxx11], long double>", "A<B,long double>"),
        ] {
            assert!(matcher(a)(b), "{} != {}", canonical(a), canonical(b));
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
