//! An `Intrinsic` as a function.

use super::text::without_modules;
use super::xml::{children, flag, tag};
use super::{Importer, Outcome};
use crate::build::{bare_name, cast, rewrite};
use rookscope_schema::{Expr, ExprKind, Function, TypeName};
use roxmltree::Node;

/// The words of the types to which a conversion can change a value, or the size of a pointer's step.
const CONVERTING: &str = "bool char short int long signed unsigned float double void const size_t \
    ptrdiff_t intptr_t uintptr_t __int64 int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t \
    uint64_t";

/// A function takes its arguments as they are, so the conversions that matter become casts.
fn convert(value: &Expr, declared: Option<&str>) -> Option<Expr> {
    let declared = without_modules(declared?);
    let mut words = declared.split([' ', '*']).filter(|word| !word.is_empty());
    if !words.all(|word| CONVERTING.split_whitespace().any(|known| known == word)) {
        return None;
    }
    let to = TypeName::from_debug_name(declared.trim());
    let is_cast_already = matches!(&value.kind, ExprKind::Cast { to: own, .. } if **own == to);
    (to.as_plain() != Some("void") && !declared.trim().is_empty())
        .then(|| if is_cast_already { value.clone() } else { cast(to, value.clone()) })
}

fn parameter_types<'a>(intrinsic: Node<'a, '_>) -> Vec<Option<&'a str>> {
    children(intrinsic, "Parameter").iter().map(|parameter| parameter.attribute("Type")).collect()
}

impl Importer<'_> {
    pub(super) fn intrinsic(&mut self, node: Node) -> Outcome<Option<Function>> {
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
        let mut parameters = Vec::new();
        for parameter in children(node, "Parameter") {
            parameters.push(match parameter.has_attribute("Name") {
                true => self.identifier(parameter)?.to_owned(),
                false => format!("unused{}", parameters.len()),
            });
        }

        let types = parameter_types(node);
        let is_overload = |other: &Node| {
            tag(*other) == "Intrinsic" && other.attribute("Name") == Some(name) && {
                let others = parameter_types(*other);
                others.len() == types.len() && others != types
            }
        };
        let mut optional = flag(node, "Optional") == Some(true);
        if node.prev_siblings().chain(node.next_siblings()).any(|other| is_overload(&other)) {
            let same_body = |other: Node| other.attribute("Expression") == Some(text);
            let mut earlier = node.prev_siblings().filter(is_overload);
            if earlier.clone().any(same_body) {
                return Ok(None);
            }
            if !optional && earlier.next().is_some() {
                let message = "is overloaded by type; the last definition that binds is used";
                self.warn(&span, format!("`{name}` {message}"));
                optional = true;
            }
        } else {
            body = rewrite(&body, &mut |e| {
                let index = parameters.iter().position(|p| Some(p.as_str()) == bare_name(e))?;
                convert(e, types[index])
            });
        }
        let body = convert(&body, node.attribute("ReturnType")).unwrap_or(body);
        Ok(Some(Function {
            comments: Vec::new(),
            optional,
            name: name.into(),
            parameters,
            body,
            span,
        }))
    }
}
