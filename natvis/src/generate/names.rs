//! Type names and patterns as a PDB spells them or, for MIEngine, as GDB does.

use super::entry::{Dialect, EntryWriter};
use super::{Translated, unsupported};
use rookscope_schema::{Pattern, Span, TypeName};

/// A pattern as a `Name` attribute.
#[derive(Clone, PartialEq)]
pub(super) struct EntryName {
    pub(super) name: String,
    /// The name of each `*`'s capture, up to the first `*` that takes any number of arguments.
    captures: Vec<Option<String>>,
    /// For each `*`, its position if it is one of the type's own arguments, and not nested in one.
    positions: Vec<Option<usize>>,
}

impl EntryName {
    pub(super) fn new(pattern: &Pattern) -> Translated<Self> {
        if fundamental(pattern.name.as_plain().unwrap_or_default()).is_some()
            || !matches!(pattern.name, TypeName::Named { .. })
        {
            return unsupported(&pattern.span, "Natvis matches only classes, unions and enums");
        }
        let mut captures = Vec::new();
        let mut seen = Vec::new();
        let mut counting = true;
        let name = write(&pattern.name, &pattern.span, &mut |part, position| {
            if position == Position::Elsewhere {
                return unsupported(&pattern.span, "in Natvis a `*` is a whole template argument");
            }
            let capture = match part {
                TypeName::Capture(name) if seen.contains(name) => {
                    return unsupported(
                        &pattern.span,
                        "Natvis cannot require two arguments to be equal",
                    );
                }
                TypeName::Capture(name) => Some(name.clone()),
                _ => None,
            };
            seen.extend(capture.clone());
            counting &= capture.is_some() || position != Position::LastArgument;
            if counting {
                captures.push(capture);
            }
            Ok("*".to_owned())
        })?;
        Ok(Self { name, captures, positions: wildcard_positions(&pattern.name) })
    }

    pub(super) fn for_miengine(pattern: &Pattern) -> Translated<Self> {
        let mut pattern = pattern.clone();
        pattern.name = in_gdb_spelling(&pattern.name);
        Self::new(&pattern)
    }

    /// The index of a capture among the arguments that the `*`s match.
    fn index_of(&self, capture: &str) -> Option<usize> {
        let numbered =
            || capture.strip_prefix('T')?.parse::<u16>().ok()?.checked_sub(1).map(usize::from);
        self.captures.iter().position(|name| name.as_deref() == Some(capture)).or_else(numbered)
    }

    /// MIEngine numbers the type's own arguments, whether or not a `*` matched them.
    fn index_in_miengine(&self, index: usize) -> Option<usize> {
        match self.positions[..].split_at(self.captures.len()) {
            (fixed, _) if index < fixed.len() => fixed[index],
            (fixed, [last]) => Some((*last)? + index - fixed.len()),
            _ => None,
        }
    }

    pub(super) fn numbers_captures_like(&self, other: &Self) -> bool {
        let named = |head: &Self| {
            let numbered = head.captures.iter().cloned().enumerate();
            numbered.filter(|(_, name)| name.is_some()).collect::<Vec<_>>()
        };
        named(self) == named(other)
    }

    /// The name without its template arguments. Only names with the same stem can match one type.
    pub(super) fn stem(&self) -> &str {
        self.name.split('<').next().unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Position {
    Argument,
    LastArgument,
    Elsewhere,
}

fn wildcard_positions(pattern: &TypeName) -> Vec<Option<usize>> {
    fn is_wildcard(name: &TypeName) -> bool {
        matches!(name, TypeName::Capture(_) | TypeName::Wildcard)
    }
    fn nested(name: &TypeName) -> Vec<Option<usize>> {
        let own = is_wildcard(name).then_some(None);
        own.into_iter().chain(name.parts().into_iter().flat_map(nested)).collect()
    }
    let TypeName::Named { scope, arguments, .. } = pattern else { return Vec::new() };
    let mut positions = scope.as_deref().map(nested).unwrap_or_default();
    for (position, argument) in arguments.iter().flatten().enumerate() {
        positions.extend(if is_wildcard(argument) {
            vec![Some(position)]
        } else {
            nested(argument)
        });
    }
    positions
}

/// Fixes the text of the parts that [`write`] would give a PDB's spelling.
fn in_gdb_spelling(name: &TypeName) -> TypeName {
    match name {
        TypeName::Bool(value) => TypeName::Opaque(value.to_string()),
        _ if let Some(text @ ("long long" | "unsigned long long")) = name.as_plain() => {
            TypeName::Opaque(text.to_owned())
        }
        _ => {
            let mut name = name.clone();
            name.parts_mut().into_iter().for_each(|part| *part = in_gdb_spelling(part));
            name
        }
    }
}

impl EntryWriter<'_> {
    /// `$T1` for the first capture, and so on.
    pub(super) fn macro_for(&self, capture: &str, span: &Span) -> Translated<String> {
        let index = self.name.index_of(capture).and_then(|index| match self.dialect {
            Dialect::VisualStudio => Some(index),
            Dialect::MiEngine => self.name.index_in_miengine(index),
        });
        match index {
            Some(index) => Ok(format!("$T{}", index + 1)),
            None => unsupported(
                span,
                format!("`${capture}` has no fixed number in Natvis after a last `*`"),
            ),
        }
    }

    /// Translates a type in an expression. The result is a plain name, which prints verbatim.
    pub(super) fn type_name(&mut self, name: &TypeName, span: &Span) -> Translated<TypeName> {
        let is_for_gdb = self.dialect == Dialect::MiEngine;
        let name = with_fundamentals(name);
        let name = if is_for_gdb { in_gdb_spelling(&name) } else { name };
        let text = write(&name, span, &mut |part, position| {
            let TypeName::Capture(capture) = part else {
                return unsupported(span, "`*` names no type in an expression");
            };
            let text = self.macro_for(capture, span)?;
            // The argument is pasted in as text, and needs a space if and only if it ends in `>`.
            // GDB takes the space either way.
            let spaced = position == Position::LastArgument
                && (is_for_gdb || self.choices.take(text.clone(), 2, true) == 1);
            Ok(if spaced { text + " " } else { text })
        })?;
        Ok(TypeName::plain(text))
    }
}

type WriteWildcard<'a> = dyn FnMut(&TypeName, Position) -> Translated<String> + 'a;

fn write(name: &TypeName, span: &Span, wildcard: &mut WriteWildcard) -> Translated<String> {
    write_at(name, Position::Elsewhere, span, wildcard)
}

fn write_at(
    name: &TypeName,
    position: Position,
    span: &Span,
    wildcard: &mut WriteWildcard,
) -> Translated<String> {
    Ok(match name {
        TypeName::Capture(_) | TypeName::Wildcard => wildcard(name, position)?,
        TypeName::Named { scope, name, arguments } => {
            let mut text = match scope {
                Some(scope) => write(scope, span, wildcard)?,
                None => String::new(),
            };
            text += if text.is_empty() { "" } else { "::" };
            text += match name.as_str() {
                "long long" if position != Position::Elsewhere => "__int64",
                "unsigned long long" if position != Position::Elsewhere => "unsigned __int64",
                name => name,
            };
            if let Some(arguments) = arguments {
                let mut written = Vec::new();
                for (index, argument) in arguments.iter().enumerate() {
                    let last = index + 1 == arguments.len();
                    let position = if last { Position::LastArgument } else { Position::Argument };
                    written.push(write_at(argument, position, span, wildcard)?);
                }
                let list = written.join(",");
                text += &format!("<{list}{}>", if list.ends_with('>') { " " } else { "" });
            }
            text
        }
        TypeName::Integer(value) => value.to_string(),
        TypeName::Bool(value) => u8::from(*value).to_string(),
        TypeName::Const(inner) => write(inner, span, wildcard)? + " const",
        TypeName::Pointer(inner) | TypeName::Reference(inner) => {
            let mark = if matches!(name, TypeName::Pointer(_)) { "*" } else { "&" };
            let text = write(inner, span, wildcard)?;
            match (&**inner, text.rfind(['[', '('])) {
                (TypeName::Array { .. } | TypeName::Function { .. }, Some(at)) => {
                    format!("{}({mark}){}", &text[..at], &text[at..])
                }
                _ => text + mark,
            }
        }
        TypeName::Array { element, .. } if matches!(**element, TypeName::Array { .. }) => {
            return unsupported(span, "Natvis cannot name an array of arrays");
        }
        TypeName::Array { element, length } => {
            let element = write(element, span, wildcard)?;
            let length =
                length.as_ref().map(|length| write_at(length, Position::Argument, span, wildcard));
            let length = length.transpose()?;
            format!("{element}[{}]", length.unwrap_or_default())
        }
        TypeName::Function { result, parameters } => {
            let result = write(result, span, wildcard)?;
            let parameters: Translated<Vec<_>> =
                parameters.iter().map(|parameter| write(parameter, span, wildcard)).collect();
            format!("{result}({})", parameters?.join(","))
        }
        TypeName::Decltype(_) => return unsupported(span, "Natvis has no `decltype`"),
        TypeName::Opaque(text) => text.clone(),
    })
}

/// A layout may name `u32` or `uint32_t` where the debug info has no such typedef. Template
/// arguments are left alone: they are part of a name.
fn with_fundamentals(name: &TypeName) -> TypeName {
    let mut name = name.clone();
    if let Some(spelling) = name.as_plain().and_then(fundamental) {
        return TypeName::plain(spelling);
    }
    if !matches!(name, TypeName::Named { .. }) {
        name.parts_mut().into_iter().for_each(|part| *part = with_fundamentals(part));
    }
    name
}

fn fundamental(name: &str) -> Option<&'static str> {
    Some(match name {
        "i8" | "int8_t" | "signed char" => "signed char",
        "u8" | "uint8_t" | "unsigned char" => "unsigned char",
        "i16" | "int16_t" | "short" => "short",
        "u16" | "uint16_t" | "unsigned short" => "unsigned short",
        "i32" | "int32_t" | "int" => "int",
        "u32" | "uint32_t" | "unsigned int" => "unsigned int",
        "i64" | "int64_t" | "intmax_t" | "long long" => "long long",
        "u64" | "uint64_t" | "uintmax_t" | "unsigned long long" => "unsigned long long",
        "isize" | "intptr_t" | "ptrdiff_t" => "ptrdiff_t",
        "usize" | "uintptr_t" | "size_t" => "size_t",
        "f32" | "float" => "float",
        "f64" | "double" => "double",
        _ => return None,
    })
}

/// Whether a translated type name may be one that the visualized class declares.
pub(super) fn may_be_nested(name: &TypeName) -> bool {
    let text = name.as_plain().unwrap_or_default().replace(" const", "");
    let text = text.trim_end_matches(['*', '&']);
    let is_built_in = fundamental(text).is_some()
        || ["void", "bool", "char", "wchar_t", "long", "unsigned long"].contains(&text);
    !is_built_in && !text.starts_with('$') && !text.contains("::")
}
