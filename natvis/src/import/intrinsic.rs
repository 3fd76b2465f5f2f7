//! An `Intrinsic` as a function.

use super::text::{in_standard_spelling, without_modules};
use super::xml::{children, flag};
use super::{ImportResult, Importer};
use crate::build::{cast, expr};
use rookscope_schema::{Expr, ExprKind, Function, TypeName, parse_expression};
use roxmltree::Node;

/// The words of the types that need no debug info.
const FUNDAMENTAL: &str = "bool char short int long signed unsigned float double void const size_t \
    ptrdiff_t intptr_t uintptr_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t";

/// Whether a type is fundamental, or a pointer to one that is.
pub(super) fn is_fundamental(name: &TypeName) -> bool {
    let text = name.to_string();
    let mut words = text.split([' ', '*']).filter(|word| !word.is_empty());
    words.all(|word| FUNDAMENTAL.split_whitespace().any(|known| known == word))
}

/// A function's result has the type of its expression, so the declared type becomes a cast.
fn returned(value: Expr, to: TypeName) -> Expr {
    let is_cast_already = matches!(&value.kind, ExprKind::Cast { to: own, .. } if **own == to);
    if is_cast_already || to.as_plain() == Some("void") {
        return value;
    }
    if is_fundamental(&to) {
        return cast(to, value);
    }
    // The debug info may lack the type, and the expression nearly always has it already.
    Expr {
        span: value.span.clone(),
        ..expr(ExprKind::Either(vec![cast(to, value.clone()), value]))
    }
}

impl Importer<'_> {
    pub(super) fn intrinsic(&mut self, node: Node) -> ImportResult<Option<Function>> {
        let span = self.span(node);
        let name = self.identifier(node)?;
        let Some((text, text_span)) = self.attribute(node, "Expression") else {
            self.warn(
                &span,
                format!("`{name}` is left out: a Visual Studio extension implements it"),
            );
            return Ok(None);
        };
        let mut body = self.expression(text, &text_span)?;
        if let Some(to) = self.type_in(node, "ReturnType") {
            body = returned(body, to);
        }
        let (mut parameters, mut parameter_types) = (Vec::new(), Vec::new());
        for parameter in children(node, "Parameter") {
            parameters.push(match parameter.has_attribute("Name") {
                true => self.identifier(parameter)?.to_owned(),
                false => format!("unused{}", parameters.len()),
            });
            parameter_types.push(self.type_in(parameter, "Type"));
        }
        if parameter_types.iter().all(Option::is_none) {
            parameter_types.clear();
        }
        Ok(Some(Function {
            comments: Vec::new(),
            optional: flag(node, "Optional") == Some(true),
            name: name.into(),
            parameters,
            parameter_types,
            body,
            span,
        }))
    }

    /// The type that an attribute names, with a warning if that does not parse.
    fn type_in(&mut self, node: Node, attribute: &str) -> Option<TypeName> {
        let (text, span) = self.attribute(node, attribute).filter(|it| !it.0.trim().is_empty())?;
        let name = in_standard_spelling(&without_modules(text));
        if let Ok(Expr { kind: ExprKind::AlignOf(ty), .. }) =
            parse_expression(&format!("alignof({name})"))
        {
            return Some(*ty);
        }
        self.warn(
            &span,
            format!("`{text}` does not parse as a type, so nothing is converted to it"),
        );
        None
    }
}
