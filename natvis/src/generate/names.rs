//! Type names and patterns as a PDB spells them.

use super::entry::Entry;
use super::{Outcome, cannot};
use rookscope_schema::{Pattern, Span, TypeName};

/// A pattern as a `Name` attribute.
#[derive(Clone, PartialEq)]
pub(super) struct Head {
    pub(super) name: String,
    /// The name of each `*`'s capture, up to the first `*` that takes any number of arguments.
    pub(super) captures: Vec<Option<String>>,
}

impl Head {
    pub(super) fn new(pattern: &Pattern) -> Outcome<Self> {
        if fundamental(pattern.name.as_plain().unwrap_or_default()).is_some()
            || !matches!(pattern.name, TypeName::Named { .. })
        {
            return cannot(&pattern.span, "Natvis matches only classes, unions and enums");
        }
        let mut captures = Vec::new();
        let mut seen = Vec::new();
        let mut counting = true;
        let name = write(&pattern.name, &pattern.span, &mut |part, place| {
            if place == Place::Elsewhere {
                return cannot(&pattern.span, "in Natvis a `*` is a whole template argument");
            }
            let capture = match part {
                TypeName::Capture(name) if seen.contains(name) => {
                    return cannot(
                        &pattern.span,
                        "Natvis cannot require two arguments to be equal",
                    );
                }
                TypeName::Capture(name) => Some(name.clone()),
                _ => None,
            };
            seen.extend(capture.clone());
            counting &= capture.is_some() || place != Place::LastArgument;
            if counting {
                captures.push(capture);
            }
            Ok("*".to_owned())
        })?;
        Ok(Self { name, captures })
    }

    /// `$T1` for the first capture, and so on.
    pub(super) fn macro_for(&self, capture: &str, span: &Span) -> Outcome<String> {
        let numbered = capture.strip_prefix('T').is_some_and(|n| n.parse::<u32>().is_ok());
        match self.captures.iter().position(|name| name.as_deref() == Some(capture)) {
            Some(index) => Ok(format!("$T{}", index + 1)),
            None if numbered => Ok(format!("${capture}")),
            None => {
                cannot(span, format!("`${capture}` has no fixed number in Natvis after a last `*`"))
            }
        }
    }

    pub(super) fn numbers_captures_like(&self, other: &Self) -> bool {
        let named = |head: &Self| {
            let numbered = head.captures.iter().cloned().enumerate();
            numbered.filter(|(_, name)| name.is_some()).collect::<Vec<_>>()
        };
        named(self) == named(other)
    }

    /// The name without its template arguments. Only heads with the same stem compete.
    pub(super) fn stem(&self) -> &str {
        self.name.split('<').next().unwrap_or_default()
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Argument,
    LastArgument,
    Elsewhere,
}

impl Entry<'_> {
    /// A type in an expression, as a name that prints as it is.
    pub(super) fn type_name(&mut self, name: &TypeName, span: &Span) -> Outcome<TypeName> {
        let text = write(&with_fundamentals(name), span, &mut |part, place| {
            let TypeName::Capture(capture) = part else {
                return cannot(span, "`*` names no type in an expression");
            };
            let text = self.head.macro_for(capture, span)?;
            // The argument is pasted in as text, and needs a space if and only if it ends in `>`.
            let spaced =
                place == Place::LastArgument && self.choices.take(text.clone(), 2, true) == 1;
            Ok(if spaced { text + " " } else { text })
        })?;
        Ok(TypeName::plain(text))
    }
}

type Holes<'a> = dyn FnMut(&TypeName, Place) -> Outcome<String> + 'a;

fn write(name: &TypeName, span: &Span, hole: &mut Holes) -> Outcome<String> {
    write_at(name, Place::Elsewhere, span, hole)
}

fn write_at(name: &TypeName, place: Place, span: &Span, hole: &mut Holes) -> Outcome<String> {
    Ok(match name {
        TypeName::Capture(_) | TypeName::Wildcard => hole(name, place)?,
        TypeName::Named { scope, name, arguments } => {
            let mut text = match scope {
                Some(scope) => write(scope, span, hole)?,
                None => String::new(),
            };
            text += if text.is_empty() { "" } else { "::" };
            text += match name.as_str() {
                "long long" if place != Place::Elsewhere => "__int64",
                "unsigned long long" if place != Place::Elsewhere => "unsigned __int64",
                name => name,
            };
            if let Some(arguments) = arguments {
                let mut written = Vec::new();
                for (index, argument) in arguments.iter().enumerate() {
                    let last = index + 1 == arguments.len();
                    let place = if last { Place::LastArgument } else { Place::Argument };
                    written.push(write_at(argument, place, span, hole)?);
                }
                let list = written.join(",");
                text += &format!("<{list}{}>", if list.ends_with('>') { " " } else { "" });
            }
            text
        }
        TypeName::Integer(value) => value.to_string(),
        TypeName::Bool(value) => u8::from(*value).to_string(),
        TypeName::Const(inner) => write(inner, span, hole)? + " const",
        TypeName::Pointer(inner) | TypeName::Reference(inner) => {
            let mark = if matches!(name, TypeName::Pointer(_)) { "*" } else { "&" };
            let text = write(inner, span, hole)?;
            match (&**inner, text.rfind(['[', '('])) {
                (TypeName::Array { .. } | TypeName::Function { .. }, Some(at)) => {
                    format!("{}({mark}){}", &text[..at], &text[at..])
                }
                _ => text + mark,
            }
        }
        TypeName::Array { element, .. } if matches!(**element, TypeName::Array { .. }) => {
            return cannot(span, "Natvis cannot name an array of arrays");
        }
        TypeName::Array { element, length } => {
            let element = write(element, span, hole)?;
            let length =
                length.as_ref().map(|length| write_at(length, Place::Argument, span, hole));
            let length = length.transpose()?;
            format!("{element}[{}]", length.unwrap_or_default())
        }
        TypeName::Function { result, parameters } => {
            let result = write(result, span, hole)?;
            let parameters: Outcome<Vec<_>> =
                parameters.iter().map(|parameter| write(parameter, span, hole)).collect();
            format!("{result}({})", parameters?.join(","))
        }
        TypeName::Decltype(_) => return cannot(span, "Natvis has no `decltype`"),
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

/// Whether a spelled type name may be one that the visualized class declares.
pub(super) fn may_be_nested(name: &TypeName) -> bool {
    let text = name.as_plain().unwrap_or_default().replace(" const", "");
    let text = text.trim_end_matches(['*', '&']);
    let is_built_in = fundamental(text).is_some()
        || ["void", "bool", "char", "wchar_t", "long", "unsigned long"].contains(&text);
    !is_built_in && !text.starts_with('$') && !text.contains("::")
}
