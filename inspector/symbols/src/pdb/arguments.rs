//! Template arguments. A PDB has none, so they are read from the name.

use super::info::Context;
use super::outline::only;
use super::spelling::{source_name, template};
use super::type_stream::Tag;
use crate::types::{DeclarationSite, MAX_DEPTH};
use crate::{Kind, Language, TemplateArgument, TypeId, names};

/// The type in whose name another is spelled.
#[derive(Clone, Copy)]
pub(super) struct NameOwner<'a> {
    language: Language,
    /// Its mangled name. Unlike the plain one, this says which unit or function an argument is private to.
    unique_name: &'a str,
}

impl NameOwner<'_> {
    pub(super) const RUST: NameOwner<'static> =
        NameOwner { language: Language::Rust, unique_name: "" };

    /// Whether the type called `stem` is declared in a function. Its scope then starts with a number, as in `Item@?1??f@@`.
    fn has_local(&self, stem: &str) -> bool {
        let marker = format!("{stem}@?");
        let mut rests = self.unique_name.split(&marker).skip(1);
        rests.any(|rest| !rest.starts_with('$') && !rest.starts_with("A0x"))
    }
}

impl Context<'_> {
    /// The class, union or enum that `owner_name` means by `text`. The error is for one that it means
    /// but that cannot be told from its namesakes.
    fn definition_spelled(&self, text: &str, owner_name: NameOwner) -> Result<Option<u32>, ()> {
        let (pdb, index) = (&self.info.pdb, self.info.type_index());
        let is_in_unique_name = |&candidate: &u32| {
            let unique_name = pdb.types().tag(candidate).and_then(|tag| tag.unique_name);
            unique_name.is_some_and(|it| {
                it.strip_prefix(".?A").is_some_and(|it| owner_name.unique_name.contains(it))
            })
        };
        let stem = names::last_stem(text);
        if owner_name.has_local(stem) {
            // Clang writes a function's own type without the function.
            let is_spelled =
                |&it: &u32| pdb.types().tag(it).is_some_and(|tag| tag.name.ends_with(text));
            return only(index.by_stem.get(stem).filter(is_spelled).filter(is_in_unique_name))
                .map(Some)
                .ok_or(());
        }
        let mut found = index.definitions_named(pdb, text);
        found.retain(|&it| {
            self.info.private_unit(it).is_none_or(|unit| {
                owner_name.unique_name.to_lowercase().contains(&format!("{unit:x}@"))
            })
        });
        match found[..] {
            [] => Ok(None),
            [single] => Ok(Some(single)),
            _ => only(found.into_iter().filter(is_in_unique_name)).map(Some).ok_or(()),
        }
    }

    /// The arguments in `raw_name`, which is the name of `owner` or, for a Rust enum, part of it.
    pub(super) fn template_arguments(&self, raw_name: &str, owner: &Tag) -> Vec<TemplateArgument> {
        let language = owner.language();
        let owner_name =
            NameOwner { language, unique_name: owner.unique_name.as_deref().unwrap_or_default() };
        let own = names::segments(raw_name)
            .pop()
            .and_then(template)
            .filter(|(stem, _)| !stem.ends_with('$'));
        let argument = |text: &str| {
            let value = match text {
                "true" | "false" => {
                    self.primitive("bool", language).zip(Some((text == "true").into()))
                }
                _ => text.parse::<i128>().ok().map(|value| {
                    let size = if i32::try_from(value).is_ok() { 4 } else { 8 };
                    (self.symbols.integer(size, value <= i64::MAX.into()), value)
                }),
            };
            let ty = || self.type_spelled(text, owner_name, 0).map(TemplateArgument::Type);
            let known = value.map(|(ty, value)| TemplateArgument::Value { ty, value }).or_else(ty);
            known.unwrap_or_else(|| {
                TemplateArgument::Other(source_name(text, language == Language::Rust).into())
            })
        };
        own.into_iter().flat_map(|(_, all)| all).map(argument).collect()
    }

    /// The type that the PDB spells as `text`. One that it does not describe is a declaration.
    pub(super) fn type_spelled(
        &self,
        text: &str,
        owner_name: NameOwner,
        depth: usize,
    ) -> Option<TypeId> {
        let (text, types, language) = (text.trim(), &self.symbols.types, owner_name.language);
        let name = source_name(text, language == Language::Rust);
        match self.definition_spelled(text, owner_name) {
            Ok(Some(index)) => return Some(self.type_id(index, language)),
            Ok(None) => {}
            Err(()) => {
                let message = format!(
                    "the type '{name}' is ambiguous: the PDB does not say which type of that name this template argument is"
                );
                return Some(types.ambiguous(name.into(), language, message));
            }
        }
        let inner = |text| {
            if depth < MAX_DEPTH { self.type_spelled(text, owner_name, depth + 1) } else { None }
        };
        let named = |kind| types.named(name.to_string(), language, kind, None);
        if let Some((stem, arguments)) = template(text).filter(|_| language == Language::Rust) {
            match (stem, arguments.as_slice()) {
                ("ref$" | "ref_mut$", [target]) => {
                    return Some(named(Kind::Reference(inner(target)?)));
                }
                ("ptr_const$" | "ptr_mut$", [target]) => {
                    return Some(named(Kind::Pointer(inner(target)?)));
                }
                ("array$", [element, count]) => {
                    return Some(self.symbols.array_of(inner(element)?, count.parse().ok()?));
                }
                // To rustc's debug info, a box of something sized is only a pointer.
                ("alloc::boxed::Box", [target, "alloc::alloc::Global"]) => {
                    return Some(named(Kind::Pointer(inner(target)?)));
                }
                ("tuple$", []) => {
                    return Some(types.named(
                        "()".into(),
                        language,
                        Kind::Record(Default::default()),
                        Some(0),
                    ));
                }
                _ => {}
            }
        }
        let qualified = |text, word| {
            let (is_const, is_volatile) = (word == "const", word == "volatile");
            Some(
                types
                    .derived(Kind::Qualified { target: inner(text)?, is_const, is_volatile }, None),
            )
        };
        for word in ["const", "volatile"] {
            if let Some(rest) =
                text.strip_suffix(word).filter(|rest| rest.ends_with([' ', '*', '>']))
            {
                return qualified(rest, word);
            }
        }
        if let Some(target) = text.strip_suffix('*') {
            return Some(self.symbols.pointer_to(inner(target)?));
        }
        if let Some(target) = text.strip_suffix('&') {
            let mark = if target.ends_with('&') { "&&" } else { "&" };
            return Some(types.derived_with(
                mark,
                Kind::Reference(inner(target.trim_end_matches('&'))?),
                None,
            ));
        }
        if text.ends_with(']') {
            let (element, counts) = text.split_at(
                text.trim_end_matches(|c: char| c.is_ascii_digit() || "[]".contains(c)).len(),
            );
            let (digits, counts) = counts.split_once('[')?;
            let mut counts = counts.strip_suffix(']')?.rsplit("][").take(MAX_DEPTH);
            let element = inner(&text[..element.len() + digits.len()])?;
            return counts.try_fold(element, |element, count| {
                Some(self.symbols.array_of(element, count.parse().ok()?))
            });
        }
        if text.ends_with(')') && text.contains("*)(") {
            return Some(named(Kind::Pointer(TypeId::VOID)));
        }
        if let Some((word @ ("const" | "volatile"), rest)) = text.split_once(' ') {
            return qualified(rest, word);
        }
        if let Some(("struct" | "class" | "union" | "enum", rest)) = text.split_once(' ') {
            return inner(rest);
        }
        let is_name = name.starts_with(|c: char| c.is_alphabetic() || "_([&*".contains(c))
            && !text.ends_with(')')
            && !text.starts_with('&');
        // A private type that is not defined must not take the definition of another unit.
        let site = DeclarationSite {
            module: self.info.module,
            unit: names::is_private(&name).then_some(u64::MAX),
        };
        let declared =
            || is_name.then(|| types.declaration(name.to_string(), language, false, site));
        // A C++ class may well be called `u8` or `f32`, but then it was found above.
        self.primitive(&name, language).or_else(declared)
    }
}
