//! Finds types and globals by names in any spelling.

use rookscope_schema::TypeName;
use rookscope_schema::pattern::{self, Names};
use rookscope_symbols::{Kind, Location, TemplateArgument, TypeId};

use crate::base::wrap;
use crate::types::{Repr, Types};

/// Tells the pattern matcher what the program's names mean.
pub(crate) struct Aliases<'i> {
    pub(crate) types: &'i Types,
    /// Whether to look up typedefs and enumerators, which may read the debug info of every library.
    pub(crate) follow: bool,
}

impl Names for Aliases<'_> {
    fn is_inline(&self, namespace: &TypeName) -> bool {
        let mut path = Vec::new();
        stems(namespace, &mut path).is_some() && self.types.symbols.is_inline_namespace(&path)
    }

    fn is_alias(&self, written: &TypeName, actual: &TypeName) -> bool {
        let Aliases { types, follow } = *self;
        if !follow || !matches!(written, TypeName::Named { .. } | TypeName::Integer(_)) {
            return false;
        }
        if matches!(written, TypeName::Integer(_)) || matches!(actual, TypeName::Integer(_)) {
            let number = types.number_named(written);
            return number.is_some() && number == types.number_named(actual);
        }
        let named = types.symbols.primitive(&written.to_string());
        let named = named.or_else(|| types.type_in(written, &[0], None));
        named.is_some_and(|ty| types.is_called(types.info(ty).stripped, actual))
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

/// The name with no anonymous namespace anywhere in it.
fn without_anonymous(name: &TypeName) -> TypeName {
    let mut copy = name.clone();
    copy.parts_mut().into_iter().for_each(|part| *part = without_anonymous(part));
    if let TypeName::Named { scope, .. } = &mut copy
        && let Some(TypeName::Named { scope: outer, name, .. }) = scope.as_deref_mut()
        && name == pattern::ANONYMOUS_NAMESPACE
    {
        *scope = outer.take();
    }
    copy
}

impl Types {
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
            && pattern::matches(name, &own, &Aliases { types: self, follow: false }).is_some()
    }

    /// A number, or the value of an enumerator or constant.
    fn number_named(&self, name: &TypeName) -> Option<i128> {
        if let TypeName::Integer(number) = name {
            return Some(*number);
        }
        let global = self.symbols.globals_among(&name.to_string(), 0..1).pop()?;
        let variable = self.symbols.variable(&global, None);
        let Location::Bytes { bytes, missing } = &variable.location else { return None };
        let info = self.info(variable.ty);
        let is_integer = matches!(info.repr, Repr::Integer { .. } | Repr::Enum { .. });
        let width = Some(info.width()).filter(|&it| is_integer && it <= 8 && missing.is_empty())?;
        let word = self.symbols.target().arch().uint(bytes.get(..width.into())?);
        Some(match info.is_signed() {
            true => (wrap(word, width * 8, true) as i64).into(),
            false => word.into(),
        })
    }

    /// The type with this full name in `modules`, as the layout of `origin` means it. Default
    /// template arguments may be left out. If several types fit, the result is an ambiguous type.
    pub(crate) fn type_in(
        &self,
        name: &TypeName,
        modules: &[usize],
        origin: Option<TypeId>,
    ) -> Option<TypeId> {
        let mut path = Vec::new();
        stems(name, &mut path)?;
        let candidates =
            modules.iter().flat_map(|&module| self.symbols.types_named_in(module, &path));
        let candidates: Vec<_> =
            candidates.map(|it| (TypeName::from_debug_name(&it.name), it)).collect();
        let choose = |fits: &dyn Fn(&TypeName) -> bool| {
            let fitting = candidates.iter().filter(|(parsed, _)| fits(parsed));
            self.symbols.choose_type(&fitting.map(|it| it.1.clone()).collect::<Vec<_>>(), origin)
        };
        let matches = |wanted: &TypeName, actual: &TypeName, follow| {
            pattern::matches(wanted, actual, &Aliases { types: self, follow }).is_some()
        };
        // In the origin's unit, a type in an anonymous namespace comes before a global one.
        let from_origin = || {
            let plain = origin.map(|_| without_anonymous(name))?;
            choose(&|it| matches(name, it, false) && without_anonymous(it) == plain)
                .filter(|&ty| self.symbols.ambiguity(ty).is_none())
        };
        let with_defaults = || {
            let mut open = name.clone();
            let TypeName::Named { arguments: Some(arguments), .. } = &mut open else { return None };
            arguments.push(TypeName::Wildcard);
            let mut found = candidates.iter().map(|it| &it.0).filter(|it| matches(&open, it, true));
            let only = found.next().filter(|&first| found.all(|other| other == first))?;
            choose(&|it| it == only)
        };
        from_origin()
            .or_else(|| choose(&|it| it == name))
            .or_else(|| choose(&|it| matches(name, it, false)))
            .or_else(|| choose(&|it| matches(name, it, true)))
            .or_else(with_defaults)
    }

    /// The template arguments of a record, each with its spelling in the record's name. None
    /// unless the debug info lists them all.
    pub(crate) fn spelled_arguments(
        &self,
        ty: TypeId,
    ) -> Option<Vec<(TypeName, &TemplateArgument)>> {
        let described = self.symbols.ty(self.symbols.strip(ty));
        let listed = &described.as_record()?.template_arguments;
        let TypeName::Named { arguments: Some(written), .. } =
            TypeName::from_debug_name(&described.name)
        else {
            return None;
        };
        (listed.len() == written.len()).then(|| written.into_iter().zip(listed).collect())
    }

    /// The type that the name of `origin` spells as `name`, at any depth of its template arguments.
    /// This follows the debug info's links, so it holds however many types have that name.
    pub(crate) fn type_spelled_in(&self, origin: TypeId, name: &TypeName) -> Option<TypeId> {
        const MAX_SPELLED: usize = 256;
        let mut queue = vec![(TypeName::from_debug_name(self.symbols.type_name(origin)), origin)];
        let mut found = Vec::new();
        for next in 0..MAX_SPELLED {
            let Some((spelling, ty)) = queue.get(next).cloned() else { break };
            if spelling == *name {
                found.push(ty);
            }
            let bare = self.symbols.strip(ty);
            match (spelling, &self.symbols.ty(bare).kind) {
                (TypeName::Const(inner), _) => queue.push((*inner, bare)),
                (TypeName::Pointer(inner), &Kind::Pointer(target))
                | (TypeName::Reference(inner), &Kind::Reference(target))
                | (TypeName::Array { element: inner, .. }, &Kind::Array { element: target, .. }) => {
                    queue.push((*inner, target));
                }
                (TypeName::Named { scope, .. }, _) => {
                    for (written, argument) in self.spelled_arguments(bare).into_iter().flatten() {
                        if let &TemplateArgument::Type(argument) = argument {
                            queue.push((written, argument));
                        }
                    }
                    queue.extend(scope.map(|it| *it).zip(self.symbols.enclosing_type(bare)));
                }
                _ => {}
            }
        }
        self.symbols.one_of(&found)
    }

    /// A type with this name among those that `origin` is made of, the nearest first. This also
    /// finds what no index has: lambdas, a function's own types, and types that are only declared.
    pub(crate) fn type_near(&self, origin: TypeId, name: &TypeName) -> Option<TypeId> {
        let stem = pattern::stem(name).filter(|stem| !stem.contains(['$', ' '])).unwrap_or("");
        let name_of = |ty| self.symbols.type_name(ty);
        let mut found = self.symbols.types_around(origin);
        found.retain(|&ty| name_of(ty).contains(stem) && self.is_called(ty, name));
        let exact = found.iter().find(|&&ty| TypeName::from_debug_name(name_of(ty)) == *name);
        exact.or(found.first()).copied()
    }
}
