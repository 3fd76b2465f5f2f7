//! A type's name as a template: its arguments, and the pattern that matches every instantiation.

use rookscope_schema::TypeName;
use rookscope_schema::pattern::{
    self, ANONYMOUS_NAMESPACE, BySpelling, STANDARD_INLINE_NAMESPACES,
};
use rookscope_symbols::{Symbols, TemplateArgument, TypeId};

use crate::types::TypeQuestions;

/// How many of the types that a container is made of are searched for its pair of key and value.
const MAX_SEARCHED: usize = 256;

/// The name by which a layout can match a type. `typedef struct { … } Name;` has only the typedef's.
pub(crate) fn name_of(symbols: &Symbols, ty: TypeId) -> &str {
    let own = symbols.type_name(symbols.strip(ty));
    if own.is_empty() || own.ends_with([')', '}']) { symbols.type_name(ty) } else { own }
}

/// What all instantiations of one template have in common. A name without arguments is its own.
pub(crate) fn family(name: &str) -> TypeName {
    let mut name = TypeName::from_debug_name(name);
    for_each_list(&mut name, &mut Vec::clear);
    name
}

/// Visits the argument lists of the enclosing classes, and then the type's own.
fn for_each_list(name: &mut TypeName, visit: &mut dyn FnMut(&mut Vec<TypeName>)) {
    if let TypeName::Named { scope, arguments, .. } = name {
        scope.iter_mut().for_each(|scope| for_each_list(scope, visit));
        arguments.iter_mut().for_each(visit);
    }
}

/// One template argument.
pub(crate) struct Argument {
    spelled: TypeName,
    /// None for a value, and for a type that the debug info lacks.
    pub(crate) ty: Option<TypeId>,
    pub(crate) value: Option<u64>,
}

/// One instantiation.
pub(crate) struct Template {
    name: TypeName,
    pub(crate) arguments: Vec<Argument>,
    /// The record of a key and a value that a map keeps, made of its first two arguments.
    pub(crate) pair: Option<TypeId>,
}

fn is_spelled(symbols: &Symbols, ty: TypeId, spelled: &TypeName) -> bool {
    let name = TypeName::from_debug_name(symbols.type_name(symbols.strip(ty)));
    pattern::matches(spelled, &name, &BySpelling).is_some()
}

/// The types that a record has as template arguments.
pub(crate) fn type_arguments(symbols: &Symbols, ty: TypeId) -> impl Iterator<Item = TypeId> {
    let all = symbols.record_of(ty).into_iter().flat_map(|record| &record.template_arguments);
    all.filter_map(|it| if let TemplateArgument::Type(ty) = it { Some(*ty) } else { None })
}

impl Template {
    pub(crate) fn new(symbols: &Symbols, ty: TypeId, name: &str) -> Template {
        let mut name = TypeName::from_debug_name(name);
        let mut spelled = Vec::new();
        for_each_list(&mut name, &mut |list| spelled.extend(list.iter().cloned()));
        let argument = |spelled: TypeName| match spelled {
            TypeName::Integer(value) => {
                Argument { spelled, ty: None, value: value.try_into().ok() }
            }
            TypeName::Bool(_) => Argument { spelled, ty: None, value: None },
            _ => {
                // Compilers leave some arguments out of the debug info, so they go by name.
                let listed =
                    type_arguments(symbols, ty).find(|&it| is_spelled(symbols, it, &spelled));
                let ty = listed.or_else(|| symbols.find_type(&spelled.to_string()));
                Argument { spelled, ty: ty.map(|ty| symbols.strip(ty)), value: None }
            }
        };
        let arguments = spelled.into_iter().map(argument).collect();
        let mut template = Template { name, arguments, pair: None };
        template.pair = template.find_pair(symbols, ty);
        template
    }

    /// The positions and types of the arguments that could be those of items.
    pub(crate) fn item_types<'a>(
        &'a self,
        symbols: &'a Symbols,
    ) -> impl Iterator<Item = (usize, TypeId)> + 'a {
        let typed = self.arguments.iter().enumerate().filter_map(|(at, it)| Some((at, it.ty?)));
        typed.filter(|&(_, ty)| symbols.size_of(ty).is_some() && !symbols.is_stateless(ty))
    }

    fn find_pair(&self, symbols: &Symbols, container: TypeId) -> Option<TypeId> {
        let (key, value) = (self.arguments.first()?.ty?, self.arguments.get(1)?.ty?);
        let is_pair = |ty: TypeId| {
            symbols.record_of(ty).is_some_and(|record| match &record.members[..] {
                [first, second] => {
                    symbols.is_same(first.ty, key) && symbols.is_same(second.ty, value)
                }
                _ => false,
            })
        };
        let around = symbols.types_around(container).into_iter().take(MAX_SEARCHED);
        let mut around = around.map(|ty| symbols.strip(ty));
        around.find(|&ty| !symbols.is_stateless(value) && ty != container && is_pair(ty))
    }

    /// Whether items of this type are what the template's arguments promise.
    pub(crate) fn promises(&self, symbols: &Symbols, item: TypeId) -> bool {
        let is_argument = |ty| {
            self.arguments.iter().any(|it| match &it.spelled {
                // Rust's `SmallVec<[T; N]>`.
                TypeName::Named { name, arguments: Some(inner), .. } if name == "array$" => {
                    inner.first().is_some_and(|element| is_spelled(symbols, ty, element))
                        || is_spelled(symbols, ty, &it.spelled)
                }
                spelled => is_spelled(symbols, ty, spelled),
            })
        };
        is_argument(item) || self.pair_members(symbols, item).is_some()
    }

    /// If `item` is a key with its value, the names of those members.
    pub(crate) fn pair_members<'s>(
        &self,
        symbols: &'s Symbols,
        item: TypeId,
    ) -> Option<(&'s str, &'s str)> {
        let is = |at: usize, ty| {
            self.arguments.get(at).and_then(|it| it.ty).is_some_and(|it| symbols.is_same(it, ty))
        };
        match &symbols.record_of(item)?.members[..] {
            [key, value] if is(0, key.ty) && is(1, value.ty) => {
                key.name.as_deref().zip(value.name.as_deref())
            }
            _ => None,
        }
    }

    /// What the pattern calls an argument, with its `$`.
    pub(crate) fn capture(&self, at: usize) -> String {
        let is_first_value = self.arguments.iter().position(|it| it.value.is_some()) == Some(at);
        match at {
            _ if is_first_value => "$N".into(),
            0 if self.pair.is_some() => "$K".into(),
            1 if self.pair.is_some() => "$V".into(),
            0 => "$T".into(),
            _ => format!("$A{}", at + 1),
        }
    }

    /// A type's name with captures in place of this instantiation's arguments.
    pub(crate) fn spell(&self, symbols: &Symbols, ty: TypeId) -> String {
        let mut name = TypeName::from_debug_name(name_of(symbols, ty));
        self.generalise(&mut name, None);
        drop_hidden_namespaces(symbols, &mut name);
        name.to_string()
    }

    /// In `map<int, int>` both arguments are `int`, so the one at the same position is preferred.
    fn generalise(&self, name: &mut TypeName, position: Option<usize>) {
        let is_it = |&at: &usize| {
            self.arguments.get(at).is_some_and(|it| {
                // `true`, `false` and `void` often occur in a name without coming from an argument.
                !matches!(it.spelled, TypeName::Bool(_))
                    && it.spelled.as_plain() != Some("void")
                    && pattern::matches(&it.spelled, name, &BySpelling).is_some()
            })
        };
        let found = position.into_iter().chain(0..self.arguments.len()).find(is_it);
        match (found, name) {
            (_, TypeName::Const(inner)) => self.generalise(inner, position),
            (Some(at), name) => *name = TypeName::Capture(self.capture(at)[1..].into()),
            (None, TypeName::Named { scope, arguments, .. }) => {
                scope.iter_mut().for_each(|scope| self.generalise(scope, None));
                for (at, argument) in arguments.iter_mut().flatten().enumerate() {
                    self.generalise(argument, Some(at));
                }
            }
            (None, name) => name.parts_mut().into_iter().for_each(|it| self.generalise(it, None)),
        }
    }

    /// The pattern for every instantiation. It captures only the arguments that `body` uses.
    pub(crate) fn general_pattern(&self, symbols: &Symbols, body: &str) -> String {
        let (mut name, mut at) = (self.name.clone(), 0);
        for_each_list(&mut name, &mut |list| {
            for argument in list.iter_mut() {
                let capture = self.capture(at);
                let is_used = pieces(body).any(|piece| piece == capture);
                *argument = if is_used {
                    TypeName::Capture(capture[1..].into())
                } else {
                    TypeName::Wildcard
                };
                at += 1;
            }
            while list.ends_with(&[TypeName::Wildcard, TypeName::Wildcard]) {
                list.pop();
            }
        });
        drop_hidden_namespaces(symbols, &mut name);
        name.to_string()
    }

    /// The pattern for this instantiation alone, and `body` with its captures written out.
    pub(crate) fn specific(&self, symbols: &Symbols, body: &str) -> (String, String) {
        let written = |name: &TypeName| {
            let mut name = name.clone();
            drop_hidden_namespaces(symbols, &mut name);
            name.to_string()
        };
        let replaced = pieces(body).map(|piece| {
            let at = (0..self.arguments.len()).find(|&at| self.capture(at) == piece);
            at.map_or_else(|| piece.to_owned(), |at| written(&self.arguments[at].spelled))
        });
        (written(&self.name), replaced.collect())
    }
}

/// Splits text into names, and the single characters between them.
fn pieces(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?.len_utf8();
        let name = text.find(|it: char| !it.is_alphanumeric() && it != '$' && it != '_');
        let (piece, rest) = text.split_at(name.unwrap_or(text.len()).max(first));
        text = rest;
        Some(piece)
    })
}

/// Leaves out anonymous and inline namespaces, whose names often hold a library's version.
fn drop_hidden_namespaces(symbols: &Symbols, name: &mut TypeName) {
    while let TypeName::Named { scope, .. } = name
        && let Some(namespace) = scope.as_deref()
        && let TypeName::Named { scope: outer, name: own, arguments: None } = namespace
    {
        let path = namespace.to_string();
        let is_hidden = own == ANONYMOUS_NAMESPACE
            || path.starts_with("std::") && STANDARD_INLINE_NAMESPACES.contains(&own.as_str())
            || symbols.is_inline_namespace(&path.split("::").collect::<Vec<_>>());
        if !is_hidden {
            break;
        }
        *scope = outer.clone();
    }
    name.parts_mut().into_iter().for_each(|part| drop_hidden_namespaces(symbols, part));
}
