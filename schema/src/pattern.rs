//! Matching type names against patterns. Not part of the public API.

use crate::TypeName;

/// The one spelling of an unnamed namespace.
pub const ANONYMOUS_NAMESPACE: &str = "(anonymous namespace)";

/// The inline namespaces of the standard libraries. A PDB does not mark them as inline, nor does strict DWARF 4.
pub const STANDARD_INLINE_NAMESPACES: [&str; 6] =
    ["__1", "__2", "__ndk1", "__Cr", "_V2", "__cxx11"];

/// What only a program's debug info can say about names.
pub trait Names {
    /// Whether the namespace with this whole path, from a name in the debug info, is inline.
    fn is_inline(&self, _namespace: &TypeName) -> bool {
        false
    }

    /// Whether `written`, which holds no wildcard, is a typedef of `actual` or an enumerator with
    /// its value.
    fn is_alias(&self, _written: &TypeName, _actual: &TypeName) -> bool {
        false
    }
}

/// Matches by spelling alone.
pub struct BySpelling;
impl Names for BySpelling {}

/// What one capture or `*` matched.
#[derive(Clone, Debug, PartialEq)]
pub struct Capture {
    /// `T` for `$T`.
    pub name: Option<String>,
    /// The argument, with its `const`.
    pub value: TypeName,
    /// The template argument indices that lead to it from the whole type, if nothing else does.
    pub route: Option<Vec<usize>>,
}

/// The capture that `$name` means: the one so named or, for `$T3`, the third.
pub fn find<'a>(captures: &'a [Capture], name: &str) -> Option<&'a Capture> {
    let named = captures.iter().find(|capture| capture.name.as_deref() == Some(name));
    named.or_else(|| captures.get(position(name)?))
}

/// 0 for `T1`, 1 for `T2`…
pub fn position(name: &str) -> Option<usize> {
    name.strip_prefix('T')?.parse::<usize>().ok()?.checked_sub(1)
}

/// The captures, left to right, if `actual` matches `pattern`.
pub fn matches(pattern: &TypeName, actual: &TypeName, names: &dyn Names) -> Option<Vec<Capture>> {
    let mut matcher = Matcher { names, captures: Vec::new() };
    matcher
        .whole(unreferenced(pattern), unreferenced(actual), Some(&[]))
        .then_some(matcher.captures)
}

/// The last name without scope or arguments, by which patterns are indexed. `None` matches any.
pub fn stem(name: &TypeName) -> Option<&str> {
    match unreferenced(name) {
        TypeName::Named { name, .. } => Some(name),
        _ => None,
    }
}

/// The first name of a path, such as `std`, by which the built-in libraries are indexed.
pub fn outermost(name: &TypeName) -> Option<&str> {
    match unreferenced(name) {
        TypeName::Named { scope: Some(scope), .. } => outermost(scope),
        other => stem(other),
    }
}

/// Greater for the pattern to try first: how much it spells out, then how many single arguments it takes.
pub fn specificity(pattern: &TypeName) -> (usize, usize) {
    let takes_rest = matches!(pattern, TypeName::Named { arguments: Some(arguments), .. }
        if arguments.last() == Some(&TypeName::Wildcard));
    let own = match pattern {
        TypeName::Wildcard | TypeName::Capture(_) => (0, 2),
        TypeName::Const(_) => (0, 0),
        _ => (1, 0),
    };
    let parts = pattern.parts().into_iter().map(specificity);
    let (spelled, open) = parts.fold(own, |sum, part| (sum.0 + part.0, sum.1 + part.1));
    (spelled, open - usize::from(takes_rest))
}

/// Whether a name holds a capture or a wildcard.
pub fn is_open(name: &TypeName) -> bool {
    matches!(name, TypeName::Wildcard | TypeName::Capture(_))
        || name.parts().into_iter().any(is_open)
}

/// Without `const`, or the `enum2$<…>` in which a PDB wraps a Rust enum.
fn plain(name: &TypeName) -> &TypeName {
    match name {
        TypeName::Const(inner) => plain(inner),
        TypeName::Named { name, arguments: Some(inner), .. }
            if name == "enum2$" && inner.len() == 1 =>
        {
            plain(&inner[0])
        }
        _ => name,
    }
}

fn unreferenced(name: &TypeName) -> &TypeName {
    match plain(name) {
        TypeName::Reference(inner) => plain(inner),
        other => other,
    }
}

fn pointee(name: &TypeName) -> Option<&TypeName> {
    match name {
        TypeName::Pointer(inner) => Some(inner),
        TypeName::Named { name, arguments: Some(inner), .. }
            if name == "ptr_const$" || name == "ptr_mut$" =>
        {
            inner.first()
        }
        _ => None,
    }
}

fn number(name: &TypeName) -> Option<i128> {
    match name {
        TypeName::Integer(value) => Some(*value),
        TypeName::Bool(value) => Some((*value).into()),
        _ => None,
    }
}

/// Microsoft's compiler spells a large unsigned argument as a negative one, so a Natvis file has
/// `span<*,-1>` for what other compilers call `span<int, 18446744073709551615>`.
fn is_same_number(written: i128, actual: i128) -> bool {
    let wraps_to =
        |bits: u32| (-(1 << (bits - 1))..0).contains(&written) && written + (1 << bits) == actual;
    written == actual || wraps_to(32) || wraps_to(64)
}

/// The outer scope and the own name of a scope that could be a namespace.
fn as_namespace(scope: &TypeName) -> Option<(Option<&TypeName>, &str)> {
    match scope {
        TypeName::Named { scope, name, arguments: None } => Some((scope.as_deref(), name)),
        _ => None,
    }
}

/// Whether a scope is one of the [`STANDARD_INLINE_NAMESPACES`], somewhere inside `std`.
fn is_standard_inline(scope: &TypeName) -> bool {
    let mut path = std::iter::successors(as_namespace(scope), |(outer, _)| as_namespace((*outer)?));
    path.next().is_some_and(|(_, name)| STANDARD_INLINE_NAMESPACES.contains(&name))
        && path.last() == Some((None, "std"))
}

struct Matcher<'a> {
    names: &'a dyn Names,
    captures: Vec<Capture>,
}

impl Matcher<'_> {
    fn whole(&mut self, pattern: &TypeName, actual: &TypeName, route: Option<&[usize]>) -> bool {
        let name = match plain(pattern) {
            TypeName::Wildcard => None,
            TypeName::Capture(name) => Some(name.clone()),
            pattern => {
                // A typedef of the whole type is the caller's to follow.
                let is_argument = route != Some(&[]);
                return self.spelled(pattern, plain(actual), route)
                    || is_argument
                        && !is_open(pattern)
                        && self.names.is_alias(pattern, plain(actual));
            }
        };
        if let Some(earlier) =
            self.captures.iter().find(|other| name.is_some() && other.name == name)
            && matches(&earlier.value, actual, self.names).is_none()
        {
            return false;
        }
        self.captures.push(Capture {
            name,
            value: actual.clone(),
            route: route.map(<[_]>::to_vec),
        });
        true
    }

    fn spelled(&mut self, pattern: &TypeName, actual: &TypeName, route: Option<&[usize]>) -> bool {
        use TypeName::{Array, Function, Named, Opaque, Reference};
        if let (Some(pattern), Some(actual)) = (pointee(pattern), pointee(actual)) {
            return self.whole(pattern, actual, None);
        }
        match (pattern, actual) {
            (
                Named { scope, name, arguments },
                Named { scope: in_scope, name: named, arguments: given },
            ) => {
                name == named
                    && self.scope(scope.as_deref(), in_scope.as_deref())
                    && match (arguments, given) {
                        // The debug info may give a slice as an argument the type of its element.
                        (Some(wanted), Some(given)) => {
                            self.arguments(wanted, given, route.filter(|_| name != "slice2$"))
                        }
                        (None, None) => true,
                        _ => false,
                    }
            }
            (Reference(pattern), Reference(actual)) => self.whole(pattern, actual, None),
            (Array { element, length }, Array { element: of, length: count }) => {
                self.whole(element, of, None)
                    && match (length, count) {
                        (Some(length), Some(count)) => self.whole(length, count, None),
                        _ => length.is_none() && count.is_none(),
                    }
            }
            (Function { result, parameters }, Function { result: returns, parameters: takes }) => {
                self.whole(result, returns, None) && self.arguments(parameters, takes, None)
            }
            (Opaque(pattern), Opaque(actual)) => pattern == actual,
            _ => number(pattern).zip(number(actual)).is_some_and(|(a, b)| is_same_number(a, b)),
        }
    }

    /// A pattern may leave out a namespace that is inline or anonymous. One that it writes out must
    /// be there, unless it only tells builds of a standard library apart.
    fn scope(&mut self, mut pattern: Option<&TypeName>, mut actual: Option<&TypeName>) -> bool {
        // `__cxx11` marks a different string and list, so a pattern can insist on it.
        while let Some(namespace) = pattern.filter(|it| is_standard_inline(it))
            && let Some((outer, name)) = as_namespace(namespace)
            && name != "__cxx11"
        {
            pattern = outer;
        }
        let captured = self.captures.len();
        while let Some(scope) = actual {
            if pattern.is_some_and(|pattern| self.whole(pattern, scope, None)) {
                return true;
            }
            self.captures.truncate(captured);
            let Some((outer, name)) = as_namespace(scope) else { return false };
            if name != ANONYMOUS_NAMESPACE
                && !is_standard_inline(scope)
                && !self.names.is_inline(scope)
            {
                return false;
            }
            actual = outer;
        }
        pattern.is_none()
    }

    fn arguments(
        &mut self,
        wanted: &[TypeName],
        given: &[TypeName],
        route: Option<&[usize]>,
    ) -> bool {
        let takes_rest = wanted.last() == Some(&TypeName::Wildcard);
        let enough = given.len() >= wanted.len() || wanted.len() == 1;
        if !(given.len() == wanted.len() || takes_rest && enough) {
            return false;
        }
        given.iter().enumerate().all(|(index, actual)| {
            let route = route.map(|route| [route, &[index]].concat());
            self.whole(&wanted[index.min(wanted.len() - 1)], actual, route.as_deref())
        })
    }
}
