//! Literals, names, calls and what follows them.

use super::cursor::{Parsed, Parser};
use super::expr::as_value;
use super::is_fundamental;
use super::type_name::is_qualifier;
use crate::pattern::ANONYMOUS_NAMESPACE;
use crate::{CastStyle, Expr, ExprKind, TypeName, UnaryOp};

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> Parsed<Expr> {
        let start = self.next_start();
        let mut operand = self.primary()?;
        for depth in 0.. {
            self.check_depth(depth)?;
            let arrow = self.sees("->");
            if self.eat("[") {
                let by_position = self.in_command && self.eat("#");
                let (object, index) = (Box::new(operand), Box::new(self.expression()?));
                self.expect("]")?;
                let kind = if by_position {
                    ExprKind::Position { object, index }
                } else {
                    ExprKind::Index { object, index }
                };
                operand = Expr { kind, span: self.span_from(start) };
            } else if !self.sees("..") && (self.eat("->") || self.eat(".")) {
                operand = self.member(operand, arrow)?;
            } else {
                break;
            }
        }
        Ok(operand)
    }

    /// Its span is the member's name, which is what messages about it point at.
    fn member(&mut self, object: Expr, arrow: bool) -> Parsed<Expr> {
        let start = self.next_start();
        let mut object = Box::new(object);
        let rest = self.rest();
        let digits = &rest[..rest.bytes().take_while(u8::is_ascii_digit).count()];
        let (scope, name) = match !digits.is_empty() && self.eat(digits) {
            true => (None, format!("__{digits}")),
            false => self.qualified_name("a member's name")?,
        };
        let span = self.span_from(start);
        if !self.eat("(") {
            return Ok(Expr { kind: ExprKind::Member { object, arrow, scope, name }, span });
        }
        if arrow {
            let span = object.span.clone();
            object = Box::new(Expr {
                kind: ExprKind::Unary { op: UnaryOp::Dereference, operand: object },
                span,
            });
        }
        let arguments = self.list(")", Self::expression)?;
        Ok(Expr { kind: ExprKind::Method { object, name, arguments }, span })
    }

    fn parenthesised(&mut self) -> Parsed<Expr> {
        self.expect("(")?;
        let inner = self.expression()?;
        self.expect(")")?;
        Ok(inner)
    }

    fn primary(&mut self) -> Parsed<Expr> {
        let start = self.next_start();
        let kind = if self.sees_number() {
            self.number()?
        } else if let Some(prefix) = self.sees_quote('\'') {
            self.character(prefix)?
        } else if self.sees_quote('"').is_some() {
            match (self.word(), self.string()?) {
                ("L", text) => ExprKind::WideString { prefix: 'L', text },
                ("u", text) => ExprKind::WideString { prefix: 'u', text },
                ("U", text) => ExprKind::WideString { prefix: 'U', text },
                (_, text) => ExprKind::String(text),
            }
        } else if !self.sees(ANONYMOUS_NAMESPACE) && self.sees("(") {
            return self.parenthesised();
        } else if let Some(kind) = self.keyword_form()? {
            kind
        } else {
            return self.name_or_call();
        };
        Ok(Expr { kind, span: self.span_from(start) })
    }

    fn keyword_form(&mut self) -> Parsed<Option<ExprKind>> {
        let word = self.word();
        let (to, style) = match word {
            "this" if self.eat(word) => return Ok(Some(ExprKind::This)),
            "true" | "false" if self.eat(word) => return Ok(Some(ExprKind::Bool(word == "true"))),
            "nullptr" | "NULL" if self.eat(word) => return Ok(Some(ExprKind::Null)),
            "sizeof" if self.eat(word) => return self.size_of().map(Some),
            "alignof" | "__alignof" | "__alignof__" if self.eat(word) => {
                return Ok(Some(ExprKind::AlignOf(Box::new(self.parenthesised_type()?))));
            }
            "static_cast" | "const_cast" | "reinterpret_cast" if self.eat(word) => {
                self.expect("<")?;
                let to = self.cast_type()?;
                self.expect(">")?;
                (
                    to,
                    if word == "reinterpret_cast" {
                        CastStyle::Reinterpret
                    } else {
                        CastStyle::Plain
                    },
                )
            }
            _ if is_fundamental(word) => (self.cast_type()?, CastStyle::Plain),
            // If `const` could be a name, `(a * const)` would be both a product and a cast.
            _ if is_qualifier(word) => return Err(self.expected("an expression")),
            _ => return Ok(None),
        };
        self.cast_argument(to, style).map(Some)
    }

    fn cast_argument(&mut self, to: TypeName, style: CastStyle) -> Parsed<ExprKind> {
        Ok(ExprKind::Cast { style, to: Box::new(to), operand: Box::new(self.parenthesised()?) })
    }

    fn size_of(&mut self) -> Parsed<ExprKind> {
        let (before, start) = (self.at, self.next_start());
        let Some(name) = self.attempt(Self::parenthesised_type) else {
            return Ok(ExprKind::SizeOfValue(Box::new(self.parenthesised()?)));
        };
        let (end, span) = (self.at, self.span_from(start));
        let mut named = &name;
        while let TypeName::Array { element, .. } = named {
            named = element;
        }
        let named = Box::new(named.clone());
        self.at = before;
        let value = as_value(&named, span.clone()).and_then(|_| self.attempt(Self::parenthesised));
        self.at = end;
        let as_type = ExprKind::SizeOfType(Box::new(name));
        let Some(value) = value else { return Ok(as_type) };
        let boxed = |kind| Box::new(Expr { kind, span: span.clone() });
        Ok(ExprKind::Ambiguous {
            name: named,
            as_type: boxed(as_type),
            as_value: boxed(ExprKind::SizeOfValue(Box::new(value))),
        })
    }

    fn name_or_call(&mut self) -> Parsed<Expr> {
        let (before, start) = (self.at, self.next_start());
        if self.sees("$") {
            let name = self.capture()?;
            if self.sees("(") {
                let kind = self.cast_argument(TypeName::Capture(name), CastStyle::Plain)?;
                return Ok(Expr { kind, span: self.span_from(start) });
            } else if !self.sees("::") {
                return Ok(Expr { kind: ExprKind::Capture(name), span: self.span_from(start) });
            }
            self.at = before;
        }
        let is_global = self.eat("::");
        let after = self.at;
        if is_global && !matches!(self.attempt(Self::keyword_form), Some(None)) {
            self.at = after;
            return Err(self.expected("a name"));
        }
        let (mut scope, name) = self.qualified_name("an expression")?;
        if is_global && scope.is_none() && !self.sees("(") {
            // An empty scope stands for a leading `::`, so that a member cannot hide the global.
            scope = Some(Box::new(TypeName::plain("")));
        }
        let span = self.span_from(start);
        if !self.eat("(") {
            return Ok(Expr { kind: ExprKind::Name { scope, name }, span });
        }
        if scope.is_some() {
            return Err(self.mistake_from(start, "expressions cannot call into the program"));
        }
        let arguments = self.list(")", Self::expression)?;
        let kind = match name.as_str() {
            "either" if !arguments.is_empty() => ExprKind::Either(arguments),
            _ => ExprKind::Call { name, arguments },
        };
        Ok(Expr { kind, span })
    }

    /// `a::b<c>::name`. A `<` opens template arguments only if `::` follows them.
    fn qualified_name(&mut self, what: &str) -> Parsed<(Option<Box<TypeName>>, String)> {
        let mut scope = None;
        if self.sees("$") || self.word() == "decltype" {
            let head =
                if self.sees("$") { TypeName::Capture(self.capture()?) } else { self.decltype()? };
            scope = Some(Box::new(head));
            self.expect("::")?;
        }
        let mut depth = 0;
        loop {
            depth += 4;
            self.check_depth(depth)?;
            let name = self.segment_name().map_err(|_| self.expected(what))?;
            let arguments = self.sees("<").then(|| {
                self.attempt(|parser| {
                    let arguments = parser.template_arguments()?;
                    if parser.sees("::") { Ok(arguments) } else { Err(parser.expected("'::'")) }
                })
            });
            if !self.eat("::") {
                return Ok((scope, name));
            }
            scope = Some(Box::new(TypeName::Named { scope, name, arguments: arguments.flatten() }));
        }
    }
}
