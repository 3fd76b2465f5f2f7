use super::Commas;
use crate::TypeName;
use std::fmt::{self, Display};

impl Display for TypeName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        declare(self, "", f)
    }
}

/// Writes a type around `declarator`, the part that applies after it, as C's syntax demands.
fn declare(name: &TypeName, declarator: &str, f: &mut fmt::Formatter) -> fmt::Result {
    let grouped = || {
        if declarator.starts_with(['*', '&']) {
            format!("({declarator})")
        } else {
            declarator.to_owned()
        }
    };
    match name {
        TypeName::Named { scope, name, arguments } => {
            scope.iter().try_for_each(|scope| write!(f, "{scope}::"))?;
            f.write_str(name)?;
            arguments.iter().try_for_each(|arguments| write!(f, "<{}>", Commas(arguments)))?;
        }
        TypeName::Capture(name) => write!(f, "${name}")?,
        TypeName::Wildcard => f.write_str("*")?,
        TypeName::Integer(value) => write!(f, "{value}")?,
        TypeName::Bool(value) => write!(f, "{value}")?,
        TypeName::Decltype(value) => write!(f, "decltype({value})")?,
        TypeName::Opaque(text) => f.write_str(text)?,
        TypeName::Const(inner)
            if matches!(**inner, TypeName::Pointer(_) | TypeName::Reference(_)) =>
        {
            return declare(inner, &format!(" const{declarator}"), f);
        }
        TypeName::Const(inner) => {
            return f.write_str("const ").and_then(|()| declare(inner, declarator, f));
        }
        TypeName::Pointer(inner) => return declare(inner, &format!("*{declarator}"), f),
        TypeName::Reference(inner) => return declare(inner, &format!("&{declarator}"), f),
        TypeName::Array { element, length } => {
            let length = length.as_ref().map(ToString::to_string).unwrap_or_default();
            return declare(element, &format!("{}[{length}]", grouped()), f);
        }
        TypeName::Function { result, parameters } => {
            return declare(result, &format!("{}({})", grouped(), Commas(parameters)), f);
        }
    }
    f.write_str(declarator)
}
