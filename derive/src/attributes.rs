//! Parses `#[repr(...)]` and `#[reflect(...)]`.

use syn::meta::ParseNestedMeta;
use syn::{Attribute, DeriveInput, Expr, Ident, LitStr, Result, Token};

/// What is written on a struct or an enum.
#[derive(Default)]
pub(crate) struct TypeAttributes {
    pub(crate) repr_c: bool,
    pub(crate) repr_transparent: bool,
    pub(crate) repr_integer: Option<Ident>,
    pub(crate) check: Option<Expr>,
    /// The positions of the generic parameters that `exact(...)` names.
    pub(crate) exact: Vec<usize>,
}

/// What is written on a field. A variant can have only aliases.
#[derive(Default)]
pub(crate) struct MemberAttributes {
    pub(crate) aliases: Vec<LitStr>,
    pub(crate) skip: bool,
    pub(crate) default: bool,
    /// What `default = ...` gives in place of `Default::default`.
    pub(crate) default_function: Option<Expr>,
}

fn for_each_word(
    attributes: &[Attribute],
    name: &str,
    mut parse: impl FnMut(ParseNestedMeta) -> Result<()>,
) -> Result<()> {
    let mut named = attributes.iter().filter(|attribute| attribute.path().is_ident(name));
    named.try_for_each(|attribute| attribute.parse_nested_meta(&mut parse))
}

impl TypeAttributes {
    pub(crate) fn parse(input: &DeriveInput) -> Result<TypeAttributes> {
        let mut found = TypeAttributes::default();
        for_each_word(&input.attrs, "repr", |meta| {
            let word = meta.path.require_ident()?;
            match word.to_string().as_str() {
                "C" => found.repr_c = true,
                "transparent" => found.repr_transparent = true,
                "u8" | "u16" | "u32" | "u64" | "i8" | "i16" | "i32" | "i64" => {
                    found.repr_integer = Some(word.clone())
                }
                "align" => drop(meta.input.parse::<proc_macro2::Group>()?),
                other => {
                    return Err(meta.error(format!("`Reflect` does not support `repr({other})`")));
                }
            }
            Ok(())
        })?;
        for_each_word(&input.attrs, "reflect", |meta| {
            if meta.path.is_ident("check") {
                match found.check.replace(meta.value()?.parse()?) {
                    Some(_) => {
                        Err(meta.error("a type has one `check`: call both from one function"))
                    }
                    None => Ok(()),
                }
            } else if meta.path.is_ident("exact") {
                meta.parse_nested_meta(|name| {
                    let position = input.generics.params.iter().position(|parameter| {
                        matches!(parameter, syn::GenericParam::Type(ty) if name.path.is_ident(&ty.ident))
                    });
                    found.exact.push(position.ok_or_else(|| name.error("expected a type parameter"))?);
                    Ok(())
                })
            } else {
                Err(meta.error("expected `check = FUNCTION` or `exact(PARAMETER)`"))
            }
        })?;
        Ok(found)
    }
}

impl MemberAttributes {
    pub(crate) fn of_field(attributes: &[Attribute]) -> Result<MemberAttributes> {
        let mut found = MemberAttributes::default();
        for_each_word(attributes, "reflect", |meta| {
            if meta.path.is_ident("alias") {
                found.aliases.push(meta.value()?.parse()?);
            } else if meta.path.is_ident("skip") {
                found.skip = true;
            } else if meta.path.is_ident("default") {
                found.default = true;
                if meta.input.peek(Token![=]) {
                    found.default_function = Some(meta.value()?.parse()?);
                }
            } else {
                return Err(meta.error(
                    "expected `alias = \"NAME\"`, `default`, `default = FUNCTION` or `skip`",
                ));
            }
            if found.skip && !found.aliases.is_empty() {
                return Err(meta.error("a skipped field is never read, so it cannot have an alias"));
            }
            Ok(())
        })?;
        Ok(found)
    }

    pub(crate) fn of_variant(attributes: &[Attribute]) -> Result<MemberAttributes> {
        let mut found = MemberAttributes::default();
        for_each_word(attributes, "reflect", |meta| {
            if !meta.path.is_ident("alias") {
                return Err(meta.error("expected `alias = \"NAME\"`"));
            }
            found.aliases.push(meta.value()?.parse()?);
            Ok(())
        })?;
        Ok(found)
    }
}

/// Refuses an alias that is also the name or an alias of another member, since one stored value
/// would then belong to two.
pub(crate) fn check_aliases<'a>(
    members: impl Iterator<Item = (&'a str, &'a [LitStr])> + Clone,
) -> Result<()> {
    let mut taken: Vec<String> = members.clone().map(|(name, _)| name.into()).collect();
    for alias in members.flat_map(|(_, aliases)| aliases) {
        if taken.contains(&alias.value()) {
            let message = format!("`{}` is already a name or an alias here", alias.value());
            return Err(syn::Error::new_spanned(alias, message));
        }
        taken.push(alias.value());
    }
    Ok(())
}
