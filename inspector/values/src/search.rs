//! Finds types and globals by names in any spelling.

use foldhash::HashSet;
use rookscope_schema::TypeName;
use rookscope_schema::pattern::{self, Names};
use rookscope_symbols::{Kind, Location, TemplateArgument, TypeId};

use crate::Inspector;

/// How many types around another are searched for one that it names.
const MAX_NEIGHBOURS: usize = 256;

/// Tells the pattern matcher what the program's names mean.
pub(crate) struct Aliases<'i> {
    pub(crate) inspector: &'i Inspector,
    /// Whether to look up typedefs and enumerators, which may read the debug info of every library.
    pub(crate) follow: bool,
}

impl Names for Aliases<'_> {
    fn is_inline(&self, namespace: &str) -> bool {
        self.inspector.symbols.is_inline_namespace(namespace)
    }

    fn is_alias(&self, written: &TypeName, actual: &TypeName) -> bool {
        let Aliases { inspector, follow } = *self;
        if !follow || !matches!(written, TypeName::Named { .. } | TypeName::Integer(_)) {
            return false;
        }
        if matches!(written, TypeName::Integer(_)) || matches!(actual, TypeName::Integer(_)) {
            let number = inspector.number_named(written);
            return number.is_some() && number == inspector.number_named(actual);
        }
        let named = inspector.symbols.primitive(&written.to_string());
        let named = named.or_else(|| inspector.type_in(written, &[0]));
        named.is_some_and(|ty| inspector.is_called(inspector.class(ty).bare, actual))
    }
}

/// The path of a name, without template arguments or unnamed namespaces.
fn stems<'n>(name: &'n TypeName, path: &mut Vec<&'n str>) -> Option<()> {
    let TypeName::Named { scope, name, .. } = name else { return None };
    if let Some(scope) = scope {
        stems(scope, path)?;
    }
    if !name.is_empty() && name != pattern::ANONYMOUS_NAMESPACE {
        path.push(name);
    }
    Some(())
}

impl Inspector {
    /// Whether a module is the C library or one of its companions.
    pub(crate) fn is_c_runtime(&self, module: usize) -> bool {
        const NAMES: [&str; 14] = [
            "ld",
            "libc",
            "libdl",
            "libgcc_s",
            "libm",
            "libmvec",
            "libpthread",
            "libresolv",
            "librt",
            "kernel32",
            "kernelbase",
            "msvcrt",
            "ntdll",
            "ucrtbase",
        ];
        let Some(file) = self.symbols.modules().get(module).filter(|_| module != 0) else {
            return false;
        };
        file.name()
            .to_lowercase()
            .split(['.', '-'])
            .next()
            .is_some_and(|stem| NAMES.contains(&stem))
    }

    pub(crate) fn is_called(&self, ty: TypeId, name: &TypeName) -> bool {
        let own = TypeName::from_debug_name(self.symbols.type_name(ty));
        // A pattern ignores references, and a name does not.
        matches!(own, TypeName::Reference(_)) == matches!(name, TypeName::Reference(_))
            && pattern::matches(name, &own, &Aliases { inspector: self, follow: false }).is_some()
    }

    /// A number, or the value of an enumerator or constant.
    fn number_named(&self, name: &TypeName) -> Option<i128> {
        if let TypeName::Integer(number) = name {
            return Some(*number);
        }
        let global = self.symbols.globals_among(&name.to_string(), 0..1).pop()?;
        let variable = self.symbols.variable(&global, None);
        let Location::Bytes { .. } = variable.location else { return None };
        match self.raw_shape(&self.variable(&variable)) {
            crate::Shape::Enum { number, .. } | crate::Shape::Integer(number) => {
                Some(number.bits as i128)
            }
            _ => None,
        }
    }

    /// The type with this full name in the first of `modules` that has one. Default template
    /// arguments may be left out.
    pub(crate) fn type_in(&self, name: &TypeName, modules: &[usize]) -> Option<TypeId> {
        let mut path = Vec::new();
        stems(name, &mut path)?;
        let mut with_defaults = name.clone();
        if let TypeName::Named { arguments: Some(arguments), .. } = &mut with_defaults {
            arguments.push(TypeName::Wildcard);
        }
        modules.iter().find_map(|&module| {
            let kin: Vec<_> = self.symbols.types_named_in(module, &path).collect();
            let parsed: Vec<_> = kin.iter().map(|it| TypeName::from_debug_name(&it.name)).collect();
            let all = |wanted, follow| {
                let (aliases, parsed) = (Aliases { inspector: self, follow }, &parsed);
                (0..parsed.len())
                    .filter(move |&at| pattern::matches(wanted, &parsed[at], &aliases).is_some())
            };
            let only_completion = || {
                let mut found = all(&with_defaults, true);
                found.next().filter(|&first| found.all(|other| parsed[other] == parsed[first]))
            };
            let found = (parsed.iter().position(|it| it == name))
                .or_else(|| all(name, false).next())
                .or_else(|| all(name, true).next())
                .or_else(only_completion)?;
            Some(self.symbols.resolve(&kin[found]))
        })
    }

    /// A type with this name among those that `origin` is made of. This also finds what no index
    /// has: lambdas, a function's own types, and types that are only declared.
    pub(crate) fn type_near(&self, origin: TypeId, name: &TypeName) -> Option<TypeId> {
        let (mut queue, mut seen) = (vec![origin], HashSet::default());
        let stem = pattern::stem(name).filter(|stem| !stem.contains(['$', ' '])).unwrap_or("");
        for at in 0..MAX_NEIGHBOURS {
            let ty = *queue.get(at)?;
            if self.symbols.type_name(ty).contains(stem) && self.is_called(ty, name) {
                return Some(ty);
            }
            let mut parts = Vec::new();
            match &self.symbols.ty(ty).kind {
                Kind::Pointer(inner)
                | Kind::Reference(inner)
                | Kind::Typedef(inner)
                | Kind::Qualified { target: inner, .. }
                | Kind::Array { element: inner, .. } => parts.push(*inner),
                Kind::Record(record) => {
                    parts.extend(record.template_arguments.iter().filter_map(|it| match it {
                        TemplateArgument::Type(ty) => Some(*ty),
                        _ => None,
                    }));
                    parts.extend(record.bases.iter().map(|base| base.ty));
                    parts.extend(record.members.iter().map(|member| member.ty));
                }
                _ => {}
            }
            queue.extend(parts.into_iter().filter(|&part| seen.insert(part)));
        }
        None
    }
}
