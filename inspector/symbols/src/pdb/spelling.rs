//! Turns the names in a PDB into those of the source, so that one layout fits DWARF and PDB alike.
//!
//! rustc writes its types in C++'s syntax there: `ref$<slice2$<u8> >` is `&[u8]`.

use std::borrow::Cow;

use crate::names::{self, ANONYMOUS_NAMESPACE, STANDARD_INLINE_NAMESPACES};
use crate::types::MAX_DEPTH;

/// The name that the source, and so DWARF, would have.
pub(super) fn source_name(raw: &str, is_rust: bool) -> Cow<'_, str> {
    if is_rust && raw.contains(['$', '<']) {
        return rust(raw, 0).into();
    }
    let mut name = Cow::Borrowed(raw);
    let differences = [
        ("`anonymous namespace'", ANONYMOUS_NAMESPACE),
        ("`anonymous-namespace'", ANONYMOUS_NAMESPACE),
        ("__int64", "long long"),
    ];
    for (theirs, ours) in differences {
        if name.contains(theirs) {
            name = name.replace(theirs, ours).into();
        }
    }
    // Microsoft's compiler also writes an anonymous namespace as `?A0x` and eight digits.
    while let Some((before, after)) = name.split_once("?A0x") {
        let after = after.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        name = [before, ANONYMOUS_NAMESPACE, after].concat().into();
    }
    name
}

/// Splits `stem<a,b>` into its stem and its arguments.
pub(super) fn template(segment: &str) -> Option<(&str, Vec<&str>)> {
    let (stem, inside) = segment.trim().strip_suffix('>')?.split_once('<')?;
    (!stem.is_empty()).then(|| (stem, arguments(inside)))
}

fn arguments(list: &str) -> Vec<&str> {
    let mut parts: Vec<_> =
        names::split_outside_brackets(list, ",").into_iter().map(str::trim).collect();
    parts.pop_if(|last| last.is_empty());
    parts
}

fn rust(raw: &str, depth: usize) -> String {
    if depth > MAX_DEPTH / 4 {
        return raw.into();
    }
    let inner = |name: &&str| rust(name, depth + 1);
    let list = |names: &[&str]| names.iter().map(inner).collect::<Vec<_>>().join(", ");
    let segment =
        |segment: &str| match template(segment).as_ref().map(|(stem, all)| (*stem, all.as_slice()))
        {
            Some(("enum2$", [name])) => inner(name),
            Some(("tuple$", [only])) => format!("({},)", inner(only)),
            Some(("tuple$", all)) => format!("({})", list(all)),
            Some(("ref$", [target])) => format!("&{}", inner(target)),
            Some(("ref_mut$", [target])) => format!("&mut {}", inner(target)),
            Some(("ptr_const$", [target])) => format!("*const {}", inner(target)),
            Some(("ptr_mut$", [target])) => format!("*mut {}", inner(target)),
            Some(("slice2$", [element])) => format!("[{}]", inner(element)),
            Some(("array$", [element, count])) => format!("[{}; {count}]", inner(element)),
            Some(("assoc$", [name, ty])) => format!("{name}={}", inner(ty)),
            Some(("dyn$", [only])) => format!("dyn {}", inner(only)),
            Some(("dyn$", all)) => {
                format!("(dyn {})", all.iter().map(inner).collect::<Vec<_>>().join(" + "))
            }
            Some((stem, all)) => format!("{}<{}>", numbered(stem), list(all)),
            None => match segment {
                "str$" => "str".into(),
                "never$" => "!".into(),
                _ => numbered(segment),
            },
        };
    names::segments(raw).into_iter().map(segment).collect::<Vec<_>>().join("::")
}

/// `impl$0` is `{impl#0}`, and likewise closures.
fn numbered(stem: &str) -> String {
    match stem.split_once('$') {
        Some((word, number)) if number.parse::<u32>().is_ok() => format!("{{{word}#{number}}}"),
        _ => stem.into(),
    }
}

/// Whether `name`'s path ends with `stems`, and if so whether that is all of it.
/// Anonymous namespaces and the standard libraries' inline ones may be left out of `stems`.
pub(super) fn ends_with_path(name: &str, stems: &[&str]) -> Option<bool> {
    let is_optional =
        |stem: &str| stem == ANONYMOUS_NAMESPACE || STANDARD_INLINE_NAMESPACES.contains(&stem);
    let (mut wanted, mut is_whole) = (stems.iter().rev().peekable(), true);
    for stem in names::stems(name).into_iter().rev() {
        if wanted.next_if(|wanted| **wanted == stem).is_none() && !is_optional(stem) {
            wanted.peek().is_none().then_some(())?;
            is_whole = false;
        }
    }
    wanted.peek().is_none().then_some(is_whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rust_names_are_spelled_as_in_the_source() {
        for (raw, name) in [
            ("ref$<slice2$<tuple$<u8,ref_mut$<str$> > > >", "&[(u8, &mut str)]"),
            (
                "enum2$<core::option::Option<array$<u8,4> > >::Some",
                "core::option::Option<[u8; 4]>::Some",
            ),
            (
                "a::B<dyn$<c::D<assoc$<Item,tuple$<> > >,c::Send> >",
                "a::B<(dyn c::D<Item=()> + c::Send)>",
            ),
            ("a::impl$3::f::closure_env$0<never$>", "a::{impl#3}::f::{closure_env#0}<!>"),
        ] {
            assert_eq!(source_name(raw, true), name);
        }
    }

    #[test]
    fn a_path_may_leave_out_anonymous_namespaces() {
        let name = source_name("a::`anonymous namespace'::B<unsigned __int64>", false);
        assert_eq!(name, "a::(anonymous namespace)::B<unsigned long long>");
        assert_eq!(source_name("?A0xc3a0617d::f", false), "(anonymous namespace)::f");
        assert_eq!(ends_with_path(&name, &["a", "B"]), Some(true));
        assert_eq!(ends_with_path(&name, &["B"]), Some(false));
        assert_eq!(ends_with_path(&name, &["c", "B"]), None);
    }
}
