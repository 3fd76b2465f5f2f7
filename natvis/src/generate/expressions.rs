//! Translates expressions to the syntax that the debugger takes.
//!
//! The result is still an expression tree. Syntax that the layout language lacks is held in name
//! nodes, which print verbatim, so that language's printer can place the parentheses.

use super::entry::{Dialect, EntryWriter};
use super::names::EntryName;
use super::xml::Element;
use super::{Translated, unsupported};
use crate::build::{bare_name, expr, member, name, rewrite, unary};
use rookscope_schema::plan::{IMPLIED_METHODS, Method};
use rookscope_schema::{Expr, ExprKind, Format, Piece, Shown, Span, TypeName, UnaryOp};
use std::fmt::Write;

/// How deep member functions with parameters may call each other.
const MAX_INLINING: usize = 8;

impl EntryWriter<'_> {
    pub(super) fn translate(&mut self, e: &Expr) -> Translated<Expr> {
        let mut translated = e.clone();
        self.translate_in_place(&mut translated)?;
        Ok(translated)
    }

    pub(super) fn translate_optional(&mut self, e: Option<&Expr>) -> Translated<Option<Expr>> {
        e.map(|e| self.translate(e)).transpose()
    }

    pub(super) fn translate_shown(&mut self, shown: &Shown) -> Translated<Shown> {
        let length = self.translate_optional(shown.format.length.as_deref())?.map(Box::new);
        let format = Format { length, ..shown.format.clone() };
        Ok(Shown { value: self.translate(&shown.value)?, format })
    }

    pub(super) fn translate_template(&mut self, template: &[Piece]) -> Translated<Vec<Piece>> {
        let piece = |piece: &Piece| match piece {
            Piece::Value(shown) => self.translate_shown(shown).map(Piece::Value),
            Piece::Text(_) => Ok(piece.clone()),
        };
        template.iter().map(piece).collect()
    }

    fn translate_in_place(&mut self, e: &mut Expr) -> Translated<()> {
        let span = e.span.clone();
        match &mut e.kind {
            ExprKind::Either(alternatives) => {
                let alternatives = alternatives.clone();
                *e = self.either(e, &alternatives)?;
            }
            // MIEngine would hand the call to GDB, which would look for it in the program.
            ExprKind::Method { object, name: method, arguments }
                if arguments.is_empty() && self.dialect == Dialect::VisualStudio =>
            {
                *e = member(self.translate(object)?, false, format!("{method}()"));
                prefer_arrow(e);
            }
            ExprKind::Method { object, name, arguments } => {
                *e = self.inline_method(object, name, arguments, &span)?;
            }
            ExprKind::Call { name, .. }
                if matches!(&name[..], "base" | "holds" | "rustc_version")
                    || rookscope_schema::plan::DYNAMIC_FUNCTIONS.contains(&&name[..])
                    || self.dialect == Dialect::MiEngine =>
            {
                return unsupported(&span, format!("Natvis has nothing like `{name}()`"));
            }
            ExprKind::Call { name: function, arguments }
                if let ("nameof", [Expr { kind: ExprKind::Capture(capture), .. }]) =
                    (function.as_str(), &arguments[..]) =>
            {
                // Visual Studio replaces `$T1` inside a literal too.
                *e = name(format!("\"{}\"", self.macro_for(capture, &span)?));
            }
            ExprKind::Overloaded { .. } => {
                return unsupported(&span, "choosing among overloads needs the arguments' types");
            }
            ExprKind::WideString { prefix, text } => *e = name(wide_literal(*prefix, text)),
            ExprKind::Capture(capture) => *e = name(self.macro_for(capture, &span)?),
            ExprKind::Null => *e = name("nullptr"),
            ExprKind::String(text) => *e = name(string_literal(text)),
            ExprKind::Char { value, wide } => *e = name(char_literal(*value, *wide)),
            ExprKind::Integer(integer) if integer.radix == 2 => integer.radix = 16,
            ExprKind::AlignOf(of) => {
                let prefix = if self.dialect == Dialect::VisualStudio { "__" } else { "" };
                *e = name(format!("{prefix}alignof({})", self.type_name(of, &span)?))
            }
            _ => {
                let (operands, type_name) = e.parts_mut();
                if let Some(type_name) = type_name {
                    *type_name = self.type_name(type_name, &span)?;
                }
                operands.into_iter().try_for_each(|operand| self.translate_in_place(operand))?;
                normalize(e);
            }
        }
        Ok(())
    }

    /// False if it needs a member function that no layout has.
    fn may_bind(&self, e: &Expr) -> bool {
        let mut methods = self.plan.layouts.iter().flat_map(|layout| &layout.methods);
        match &e.kind {
            ExprKind::Either(alternatives) => alternatives.iter().any(|e| self.may_bind(e)),
            ExprKind::Method { name, arguments, .. }
                if !IMPLIED_METHODS.contains(&(name, arguments.len()))
                    && methods.all(|method| method.name != *name) =>
            {
                false
            }
            _ => e.parts().0.into_iter().all(|e| self.may_bind(e)),
        }
    }

    fn either(&mut self, whole: &Expr, alternatives: &[Expr]) -> Translated<Expr> {
        let possible: Vec<_> = alternatives.iter().filter(|e| self.may_bind(e)).cloned().collect();
        let alternatives = if possible.is_empty() { &alternatives[..1] } else { &possible[..] };
        if let [only] = alternatives {
            return self.translate(only);
        }
        let key = whole.to_string();
        if !self.prefer_intrinsics || whole.any(&|kind| matches!(kind, ExprKind::Local(_))) {
            let taken = self.choices.take(key, alternatives.len(), false);
            return self.translate(&alternatives[taken]);
        }
        if let Some((_, call)) = self.eithers.iter().find(|(known, _)| *known == key) {
            return Ok(call.clone());
        }
        let function = format!("rookscope_either{}", self.intrinsics_named);
        self.intrinsics_named += 1;
        self.define(&function, alternatives)?;
        let call = name(format!("{function}()"));
        self.eithers.push((key, call.clone()));
        Ok(call)
    }

    /// Declares `function()` as the first of `bodies` that parses.
    pub(super) fn define(&mut self, function: &str, bodies: &[Expr]) -> Translated<()> {
        let versions = self.each_combination(|writer| {
            let taken = writer.choices.take(String::new(), bodies.len(), false);
            writer.translate(&bodies[taken])
        })?;
        // Of two intrinsics with one name, the last wins.
        for (_, body) in versions.iter().rev() {
            let intrinsic = Element::new("Intrinsic").with("Name", function).optional();
            self.intrinsics.push(intrinsic.with("Expression", body));
        }
        Ok(())
    }

    /// An intrinsic must declare its parameters' types, which a layout does not give. So a member
    /// function with parameters is pasted in, where there is no doubt which one is meant.
    fn inline_method(
        &mut self,
        object: &Expr,
        method: &str,
        arguments: &[Expr],
        span: &Span,
    ) -> Translated<Expr> {
        let is_meant = |found: &&Method| found.name == method && found.arity == arguments.len();
        let is_this = *object == unary(UnaryOp::Dereference, expr(ExprKind::This));
        let is_own_type = |pattern| EntryName::new(pattern).is_ok_and(|name| name == *self.name);
        let layouts = self.plan.layouts.iter();
        let siblings = layouts.clone().filter(|l| is_this && l.patterns.iter().any(is_own_type));
        let own = siblings.flat_map(|layout| &layout.methods).find(is_meant);
        let methods = layouts.flat_map(|layout| &layout.methods);
        let bodies: Vec<_> = methods.filter(is_meant).map(|found| &found.body).collect();
        // The object's own layout may imply a function of this name.
        let is_implied = IMPLIED_METHODS.contains(&(method, arguments.len()));
        let is_only_definition = |body| !is_implied && bodies.iter().all(|other| *other == body);
        let body = match bodies[..] {
            _ if let Some(own) = own => &own.body,
            [body, ..] if is_only_definition(body) && !uses_captures(body) => body,
            [] => return unsupported(span, format!("no layout defines this `{method}`")),
            _ => {
                return unsupported(
                    span,
                    format!("Natvis needs the types of `{method}`'s parameters"),
                );
            }
        };
        if self.inlining == MAX_INLINING {
            return unsupported(span, format!("the calls of `{method}` are nested too deeply"));
        }
        let inlined = rewrite(body, &mut |e| match &e.kind {
            ExprKind::Parameter(index) => arguments.get(*index).cloned(),
            _ if own.is_some() => None,
            ExprKind::This => Some(unary(UnaryOp::AddressOf, object.clone())),
            _ => bare_name(e).map(|name| member(object.clone(), false, name)),
        });
        self.inlining += 1;
        let translated = self.translate(&inlined);
        self.inlining -= 1;
        translated
    }
}

fn uses_captures(e: &Expr) -> bool {
    fn in_type(name: &TypeName) -> bool {
        matches!(name, TypeName::Capture(_)) || name.parts().into_iter().any(in_type)
    }
    let (operands, type_name) = e.parts();
    matches!(e.kind, ExprKind::Capture(_))
        || type_name.is_some_and(in_type)
        || operands.into_iter().any(uses_captures)
}

/// Fixes the syntax of one node, once its operands are translated.
fn normalize(e: &mut Expr) {
    match &mut e.kind {
        ExprKind::Member { name, .. } if name.starts_with(|c: char| c.is_ascii_digit()) => {
            name.insert_str(0, "__");
        }
        // `$T1` is pasted in as text, and may be negative.
        ExprKind::Unary { op: UnaryOp::Negate, operand } => {
            if let Some(capture) = bare_name(operand).filter(|name| name.starts_with('$')) {
                **operand = name(format!("({capture})"));
            }
        }
        ExprKind::Unary { op: UnaryOp::AddressOf, operand }
            if **operand == unary(UnaryOp::Dereference, expr(ExprKind::This)) =>
        {
            e.kind = ExprKind::This
        }
        _ => {}
    }
    prefer_arrow(e);
    // No variable will hide the member: variables are named after the expressions are translated.
    if let ExprKind::Member { object, arrow: true, scope: None, name: member } = &e.kind
        && object.kind == ExprKind::This
    {
        *e = name(member);
    }
}

/// `(*p).m` is `p->m`.
pub(super) fn prefer_arrow(e: &mut Expr) {
    if let ExprKind::Member { object, arrow: arrow @ false, .. } = &mut e.kind
        && let ExprKind::Unary { op: UnaryOp::Dereference, operand } = &mut object.kind
    {
        **object = std::mem::replace(operand, expr(ExprKind::Null));
        *arrow = true;
    }
}

/// Braces would end a `{value}`, so they are escaped like anything else that is not plain.
pub(super) fn string_literal(text: &str) -> String {
    let mut literal = String::from('"');
    for byte in text.bytes() {
        if (b' '..=b'~').contains(&byte) && !b"\"\\{}".contains(&byte) {
            literal.push(char::from(byte));
        } else {
            let _ = write!(literal, "\\{byte:03o}");
        }
    }
    literal + "\""
}

fn wide_literal(prefix: char, text: &str) -> String {
    let escaped = text.chars().map(|c| match u32::from(c) {
        ..0x80 => string_literal(&c.to_string()).replace('"', ""),
        code @ ..0x1_0000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    });
    format!("{prefix}\"{}\"", escaped.collect::<String>())
}

fn char_literal(value: u32, wide: bool) -> String {
    let prefix = match (wide, value) {
        (false, _) => "",
        (true, 0..=0xffff) => "L",
        (true, _) => "U",
    };
    match char::from_u32(value) {
        Some(c @ ' '..='~') if !"'\"\\{},".contains(c) => format!("{prefix}'{c}'"),
        _ => format!("{prefix}'\\x{value:x}'"),
    }
}
