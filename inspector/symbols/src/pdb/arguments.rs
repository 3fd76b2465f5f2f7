//! Template arguments. A PDB has none, so they are read from the name.

use super::info::Context;
use super::spelling::{source_name, template};
use crate::types::MAX_DEPTH;
use crate::{Kind, Language, TemplateArgument, TypeId, names};

impl Context<'_> {
    pub(super) fn template_arguments(
        &self,
        raw_name: &str,
        language: Language,
    ) -> Vec<TemplateArgument> {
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
            let ty = || self.type_spelled(text, language, 0).map(TemplateArgument::Type);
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
        language: Language,
        depth: usize,
    ) -> Option<TypeId> {
        let (text, types) = (text.trim(), &self.symbols.types);
        if let Some(index) = self.info.type_index().definition(&self.info.pdb, text) {
            return Some(self.type_id(index, language));
        }
        let inner = |text| {
            if depth < MAX_DEPTH { self.type_spelled(text, language, depth + 1) } else { None }
        };
        let name = source_name(text, language == Language::Rust);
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
        let declared = || {
            is_name.then(|| types.declaration(name.to_string(), language, false, self.info.module))
        };
        // A C++ class may well be called `u8` or `f32`, but then it was found above.
        self.primitive(&name, language).or_else(declared)
    }
}
