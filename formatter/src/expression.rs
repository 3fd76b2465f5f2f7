//! Expressions and type names, as `expressions.py` and `names.py` take them.

use crate::json::{Json, list};
use rookscope_schema::pattern::ANONYMOUS_NAMESPACE;
use rookscope_schema::{
    CastStyle, Expr, ExprKind, Integer, Overload, Piece, Shown, Span, Template, TypeName, UnaryOp,
};

#[derive(Default)]
pub(crate) struct Encoder {
    /// The file that places are in, unless they name another.
    pub(crate) file: String,
}

/// `file:line:column`, without the folder: a script must not depend on where it was generated.
pub(crate) fn location(span: &Span) -> String {
    let location = span.location();
    location.rsplit(['/', '\\']).next().unwrap_or_default().to_owned()
}

impl Encoder {
    pub(crate) fn place(&self, span: &Span) -> Json {
        let location = location(span);
        let within = location.strip_prefix(&self.file).filter(|rest| rest.starts_with(':'));
        within.unwrap_or(&location).into()
    }

    pub(crate) fn expression(&self, expression: &Expr) -> Json {
        let sub = |operand: &Expr| self.expression(operand);
        let with = |head: Vec<Json>, rest: &[Expr]| -> Json {
            head.into_iter().chain(rest.iter().map(sub)).collect()
        };
        let at = || self.place(&expression.span);
        match &expression.kind {
            ExprKind::Integer(integer) => integer_literal(integer),
            ExprKind::Float { value, single } => list!["float", &format!("{value:e}"), *single],
            ExprKind::Char { value, wide } => list!["char", *value, *wide],
            ExprKind::String(text) => list!["string", text],
            ExprKind::WideString { prefix, text } => list!["string", text, &prefix.to_string()],
            ExprKind::Bool(value) => list!["bool", *value],
            ExprKind::Null => list!["null"],
            ExprKind::This => list!["this"],
            ExprKind::Name { scope: None, name } => list!["name", name, at()],
            ExprKind::Name { scope: Some(scope), name } => {
                list!["name", name, self.type_name(scope), at()]
            }
            ExprKind::Capture(name) => list!["capture", name, at()],
            ExprKind::Member { object, arrow, scope, name } => {
                let object = if *arrow { list!["dereference", sub(object)] } else { sub(object) };
                match scope {
                    Some(scope) => list!["member", object, name, self.type_name(scope), at()],
                    None => list!["member", object, name, at()],
                }
            }
            // Only commands have positions.
            ExprKind::Index { object, index } | ExprKind::Position { object, index } => {
                list!["index", sub(object), sub(index)]
            }
            ExprKind::Call { name, arguments } => with(vec!["call".into(), name.into()], arguments),
            ExprKind::Method { object, name, arguments } => {
                list!["method", sub(object), name, with(vec![], arguments), at()]
            }
            ExprKind::Either(alternatives) => with(vec!["either".into()], alternatives),
            ExprKind::Unary { op: UnaryOp::Dereference, operand } => {
                list!["dereference", sub(operand)]
            }
            ExprKind::Unary { op: UnaryOp::AddressOf, operand } => list!["address", sub(operand)],
            ExprKind::Unary { op, operand } => list!["unary", op.symbol(), sub(operand)],
            ExprKind::Binary { op, left, right } => {
                list!["binary", op.symbol(), sub(left), sub(right)]
            }
            ExprKind::Conditional { condition, then, otherwise } => {
                list!["conditional", sub(condition), sub(then), sub(otherwise)]
            }
            ExprKind::Overloaded { arguments, overloads } => {
                let overloads = overloads.iter().map(|Overload { parameters, optional, body }| {
                    let types =
                        parameters.iter().map(|it| it.as_ref().map(|it| self.type_name(it)));
                    list![types.collect::<Json>(), *optional, sub(body)]
                });
                list!["overloaded", with(vec![], arguments), overloads.collect::<Json>(), at()]
            }
            ExprKind::Cast { style: CastStyle::Argument, to, operand } => {
                list!["argument", self.type_name(to), sub(operand), at()]
            }
            ExprKind::Cast { style, to, operand } => {
                let adjusts = *style != CastStyle::Reinterpret;
                list!["cast", self.type_name(to), sub(operand), adjusts, at()]
            }
            ExprKind::SizeOfType(name) => list!["sizeof_type", self.type_name(name), at()],
            ExprKind::SizeOfValue(operand) => list!["sizeof", sub(operand)],
            ExprKind::AlignOf(name) => list!["alignof", self.type_name(name), at()],
            ExprKind::Ambiguous { name, as_type, as_value } => {
                list!["ambiguous", self.type_name(name), sub(as_type), sub(as_value)]
            }
            ExprKind::Local(name) => list!["local", name],
            ExprKind::Parameter(index) => list!["parameter", *index],
        }
    }

    pub(crate) fn type_name(&self, name: &TypeName) -> Json {
        let sub = |inner: &TypeName| self.type_name(inner);
        let all = |names: &Vec<TypeName>| names.iter().map(sub).collect::<Json>();
        match name {
            TypeName::Named { scope, name, .. } if name == ANONYMOUS_NAMESPACE => {
                scope.as_deref().map(sub).into()
            }
            TypeName::Named { name, arguments: Some(inner), .. }
                if name == "enum2$" && inner.len() == 1 =>
            {
                sub(&inner[0])
            }
            TypeName::Named { scope, name, arguments } => {
                list!["name", scope.as_deref().map(sub), name, arguments.as_ref().map(all)]
            }
            TypeName::Capture(name) => list!["capture", name],
            TypeName::Wildcard => list!["any"],
            TypeName::Integer(value) => list!["int", *value],
            TypeName::Bool(value) => list!["bool", u32::from(*value)],
            TypeName::Const(inner) => list!["const", sub(inner)],
            TypeName::Pointer(inner) => list!["ptr", sub(inner)],
            TypeName::Reference(inner) => list!["ref", sub(inner)],
            TypeName::Array { element, length } => {
                list!["array", sub(element), length.as_deref().map(sub)]
            }
            TypeName::Function { result, parameters } => list!["fn", sub(result), all(parameters)],
            TypeName::Decltype(operand) => list!["decltype", self.expression(operand)],
            TypeName::Opaque(text) => list!["opaque", text],
        }
    }

    pub(crate) fn shown(&self, Shown { value, format }: &Shown) -> Json {
        let mut entries = vec![("value", self.expression(value))];
        entries.extend(format.length.as_ref().map(|length| ("length", self.expression(length))));
        entries.extend(format.style.map(|style| ("style", style.word().into())));
        entries.extend(format.view.as_ref().map(|view| ("view", view.into())));
        let flags = [
            ("bare", format.bare),
            ("no_address", format.no_address),
            ("static", format.static_type),
            ("raw", format.raw),
        ];
        entries.extend(flags.into_iter().filter(|flag| flag.1).map(|flag| (flag.0, true.into())));
        Json::Object(entries)
    }

    pub(crate) fn template(&self, template: &Template) -> Json {
        let piece = |piece: &Piece| match piece {
            Piece::Text(text) => text.into(),
            Piece::Value(shown) => self.shown(shown),
        };
        template.iter().map(piece).collect()
    }
}

fn integer_literal(integer: &Integer) -> Json {
    let suffix = [
        "x".repeat(usize::from(integer.radix != 10)),
        "u".repeat(integer.unsigned.into()),
        "l".repeat(integer.longs.min(2).into()),
    ];
    match suffix.concat().as_str() {
        "" => list!["int", integer.value],
        suffix => list!["int", integer.value, suffix],
    }
}
