//! The append-only store of types. A type gets its id and name at once, and the rest on first use.

use std::hash::{BuildHasher, Hash};
use std::sync::{Mutex, OnceLock};

use foldhash::HashMap;
use foldhash::quality::FixedState;

use super::model::{Kind, Language, Type, TypeId};
use crate::format::Token;
use crate::lock;

/// Names that are put together from others are cut to this length. Otherwise damaged debug info
/// could double a name at each level.
const MAX_NAME: usize = 1 << 16;

pub(crate) enum Body {
    /// A type that is fully known. Its size is given only where it does not follow from the kind.
    Known { kind: Kind, size: Option<u64> },
    /// A record or enum that a module's debug info will define.
    Deferred { module: usize, token: Token },
}

pub(super) struct TypeSlot {
    pub(super) name: String,
    /// The position in `name` at which a variable's name would be written: after `int (*` in `int
    /// (*)[3]`.
    declarator_at: usize,
    pub(super) language: Language,
    pub(super) body: Body,
    pub(super) ty: OnceLock<Type>,
    pub(super) stripped: OnceLock<TypeId>,
    /// For a declaration, where it was first met. The search for its definition starts there.
    pub(super) declared_in: OnceLock<DeclarationSite>,
    /// For a record or enum, the modules other than its own in which it has been met.
    pub(super) also_in: Mutex<Vec<usize>>,
    /// For a name that several types have, the sentence that says so.
    pub(super) ambiguity: OnceLock<String>,
}

/// Where a record is declared without being defined.
#[derive(Clone, Copy, Hash)]
pub(crate) struct DeclarationSite {
    pub(crate) module: usize,
    /// Given if only this unit can have the definition: see [`DebugInfo::unit_of`](crate::format::DebugInfo::unit_of).
    pub(crate) unit: Option<u64>,
}

pub(crate) struct Arena {
    slots: boxcar::Vec<TypeSlot>,
    ids: Mutex<HashMap<(String, u64), TypeId>>,
}

pub(crate) fn fingerprint(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// Cuts a name that was put together from others.
pub(crate) fn bounded(mut name: String) -> String {
    if name.len() > MAX_NAME {
        name.truncate(name.floor_char_boundary(MAX_NAME));
        name.push('…');
    }
    name
}

impl Arena {
    pub(crate) fn new() -> Self {
        let arena = Arena { slots: boxcar::Vec::new(), ids: Mutex::default() };
        arena.named("void".into(), Language::C, Kind::Void, None);
        arena.named("<damaged type>".into(), Language::C, Kind::Unknown, None);
        arena
    }

    pub(super) fn slot(&self, id: TypeId) -> &TypeSlot {
        &self.slots[id.index()]
    }

    pub(crate) fn name(&self, id: TypeId) -> &str {
        &self.slot(id).name
    }

    /// The kind, unless the type is a record or enum with a definition.
    pub(crate) fn known_kind(&self, id: TypeId) -> Option<&Kind> {
        match &self.slot(id).body {
            Body::Known { kind, .. } => Some(kind),
            Body::Deferred { .. } => None,
        }
    }

    fn intern(
        &self,
        name: String,
        declarator_at: usize,
        language: Language,
        body: Body,
        identity: u64,
    ) -> TypeId {
        let key = (name, fingerprint((identity, language == Language::Rust)));
        *lock(&self.ids).entry(key).or_insert_with_key(|(name, _)| {
            let (ty, stripped, declared_in, also_in, ambiguity) = Default::default();
            let slot = TypeSlot {
                name: name.clone(),
                declarator_at,
                language,
                body,
                ty,
                stripped,
                declared_in,
                also_in,
                ambiguity,
            };
            TypeId(self.slots.push(slot) as u32)
        })
    }

    /// A type that has a name of its own.
    pub(crate) fn named(
        &self,
        name: String,
        language: Language,
        kind: Kind,
        size: Option<u64>,
    ) -> TypeId {
        let (declarator_at, identity) = (name.len(), fingerprint((&kind, size)));
        self.intern(name, declarator_at, language, Body::Known { kind, size }, identity)
    }

    /// A record of which only the name is known at `site`.
    pub(crate) fn declaration(
        &self,
        name: String,
        language: Language,
        is_union: bool,
        site: DeclarationSite,
    ) -> TypeId {
        let id = self.undefined(name, language, is_union, fingerprint((is_union, site)));
        self.slot(id).declared_in.get_or_init(|| site);
        id
    }

    /// Stands in for a type that cannot be told from others. `message` says so.
    pub(crate) fn ambiguous(&self, name: String, language: Language, message: String) -> TypeId {
        let id = self.undefined(name, language, false, fingerprint(&message));
        self.slot(id).ambiguity.get_or_init(|| message);
        id
    }

    fn undefined(&self, name: String, language: Language, is_union: bool, identity: u64) -> TypeId {
        let record = super::Record { is_union, is_declaration: true, ..Default::default() };
        let (declarator_at, body) =
            (name.len(), Body::Known { kind: Kind::Record(record), size: None });
        self.intern(name, declarator_at, language, body, identity)
    }

    /// Records that `module` describes a record or enum.
    pub(super) fn note_module(&self, id: TypeId, module: usize) {
        let slot = self.slot(id);
        if matches!(slot.body, Body::Deferred { module: own, .. } if own != module) {
            let mut others = lock(&slot.also_in);
            if !others.contains(&module) {
                others.push(module);
            }
        }
    }

    /// A record or enum. Those with the same name and `identity` are one type.
    pub(crate) fn deferred(
        &self,
        name: String,
        language: Language,
        identity: u64,
        module: usize,
        token: Token,
    ) -> TypeId {
        let declarator_at = name.len();
        self.intern(name, declarator_at, language, Body::Deferred { module, token }, identity)
    }

    /// A pointer, array, function or the like, named after its parts as clang would name it.
    pub(crate) fn derived(&self, kind: Kind, size: Option<u64>) -> TypeId {
        self.derived_with("", kind, size)
    }

    /// As [`Self::derived`]. `mark` is `&&` for such a reference, or what follows a function's parameters.
    pub(crate) fn derived_with(&self, mark: &str, kind: Kind, size: Option<u64>) -> TypeId {
        let target = match kind {
            Kind::Pointer(target)
            | Kind::Reference(target)
            | Kind::Array { element: target, .. }
            | Kind::Qualified { target, .. }
            | Kind::Function { result: target, .. }
            | Kind::MemberPointer { target, .. } => target,
            _ => return TypeId::UNKNOWN,
        };
        let slot = self.slot(target);
        let (before, after) = match slot.language {
            Language::Rust => (self.rust_name(&kind, &slot.name), String::new()),
            _ => self.c_name(&kind, mark, target),
        };
        let before = bounded(before);
        let (declarator_at, identity) = (before.len(), fingerprint((&kind, size)));
        let body = Body::Known { kind, size };
        self.intern(before + &bounded(after), declarator_at, slot.language, body, identity)
    }

    fn list(&self, types: &[TypeId]) -> String {
        let names = types.iter().map(|&id| self.name(id));
        names.fold(String::new(), |all, name| {
            if all.is_empty() { name.into() } else { bounded(all + ", " + name) }
        })
    }

    fn rust_name(&self, kind: &Kind, target: &str) -> String {
        match kind {
            Kind::Pointer(_) => format!("*const {target}"),
            Kind::Reference(_) => format!("&{target}"),
            Kind::Array { count: Some(count), .. } => format!("[{target}; {count}]"),
            Kind::Array { .. } => format!("[{target}]"),
            Kind::Function { parameters, .. } => {
                format!("fn({}) -> {target}", self.list(parameters))
            }
            _ => target.into(),
        }
    }

    fn c_name(&self, kind: &Kind, mark: &str, target: TypeId) -> (String, String) {
        let slot = self.slot(target);
        let (before, after) = slot.name.split_at(slot.declarator_at);
        let gap = if before.ends_with(['*', '&', ' ']) { "" } else { " " };
        let pointer = |star: &str| match after.starts_with(['[', '(']) {
            true => (format!("{before}{gap}({star}"), format!("){after}")),
            false => (format!("{before}{gap}{star}"), after.to_owned()),
        };
        match kind {
            Kind::Pointer(_) => pointer("*"),
            Kind::Reference(_) => pointer(if mark.is_empty() { "&" } else { mark }),
            Kind::MemberPointer { class, .. } => pointer(&format!("{}::*", self.name(*class))),
            Kind::Array { count, .. } => {
                let count = count.map(|count| count.to_string()).unwrap_or_default();
                (before.into(), format!("[{count}]{after}"))
            }
            Kind::Function { parameters, variadic, .. } => {
                let dots = match (variadic, parameters.is_empty()) {
                    (false, _) => "",
                    (true, true) => "...",
                    (true, false) => ", ...",
                };
                (
                    format!("{before}{gap}"),
                    format!("({}{dots}){mark}{after}", self.list(parameters)),
                )
            }
            &Kind::Qualified { is_const, is_volatile, .. } => {
                let word = match (is_const, is_volatile) {
                    (true, true) => "const volatile",
                    (true, false) => "const",
                    (false, true) => "volatile",
                    (false, false) => "",
                };
                // GCC qualifies both an array and its elements.
                let before = if word.is_empty() || (after.starts_with('[') && before.contains(word))
                {
                    before.into()
                } else if gap.is_empty() {
                    format!("{before}{word}")
                } else {
                    format!("{word} {before}")
                };
                (before, after.into())
            }
            _ => (before.into(), after.into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn derived_types_are_named_as_declarators() {
        let arena = Arena::new();
        let int = arena.named(
            "int".into(),
            Language::C,
            Kind::Integer { signed: true, character: None },
            Some(4),
        );
        let pointer = |to| arena.derived(Kind::Pointer(to), None);
        let array = |element, n| arena.derived(Kind::Array { element, count: Some(n) }, None);
        let constant = |target| {
            arena.derived(Kind::Qualified { target, is_const: true, is_volatile: false }, None)
        };
        let function = Kind::Function {
            result: TypeId::VOID,
            parameters: vec![int, pointer(int)],
            variadic: false,
        };
        let function = arena.derived(function, None);
        for (id, name) in [
            (pointer(constant(int)), "const int *"),
            (constant(pointer(pointer(int))), "int **const"),
            (array(array(int, 3), 2), "int[2][3]"),
            (pointer(array(int, 3)), "int (*)[3]"),
            (array(pointer(function), 4), "void (*[4])(int, int *)"),
        ] {
            assert_eq!(arena.name(id), name);
        }
        assert_eq!(pointer(int), pointer(int));
    }
}
