//! Operators and casts.
//!
//! `(a) - 1` is a cast if `a` is a type and a subtraction if it is not, and the parser cannot know
//! which. So a sequence of operands and operators is first read as a flat list, and a tree is then
//! built from that list for each possible reading.

use super::cursor::{Parsed, Parser};
use super::is_fundamental;
use crate::{BinaryOp, CastStyle, Expr, ExprKind, Format, Shown, Span, Style, TypeName, UnaryOp};
use std::iter::Peekable;

#[derive(Clone)]
enum Link {
    Prefix(UnaryOp, Span),
    Cast(TypeName, CastStyle, Span),
    SizeOf(Span),
    /// `(name)` before one of `+ - * &`. It holds the name both as a type and as a value.
    MaybeCast(TypeName, Expr),
    Operand(Expr),
    Infix(BinaryOp),
}

/// An expression's number of nodes and its depth.
fn measure(expr: &Expr) -> (usize, usize) {
    expr.parts()
        .0
        .into_iter()
        .map(measure)
        .fold((1, 1), |sum, part| (sum.0 + part.0, sum.1.max(part.1 + 1)))
}

/// What a type name would mean as a value, if it can be one.
pub(super) fn as_value(name: &TypeName, span: Span) -> Option<Expr> {
    let kind = match name {
        TypeName::Capture(name) => ExprKind::Capture(name.clone()),
        TypeName::Named { scope, name, arguments: None } if !is_fundamental(name) => {
            ExprKind::Name { scope: scope.clone(), name: name.clone() }
        }
        _ => return None,
    };
    Some(Expr { kind, span })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.nested(|parser| {
            let condition = Box::new(parser.chain()?);
            if !parser.eat("?") {
                return Ok(*condition);
            }
            let then = Box::new(parser.expression()?);
            parser.expect(":")?;
            let otherwise = Box::new(parser.expression()?);
            let span = condition.span.to(&otherwise.span);
            Ok(Expr { kind: ExprKind::Conditional { condition, then, otherwise }, span })
        })
    }

    fn chain(&mut self) -> Parsed<Expr> {
        let mut links = Vec::new();
        loop {
            while let Some(prefix) = self.prefix()? {
                links.push(prefix);
                self.check_depth(links.len() / 4)?;
            }
            links.push(Link::Operand(self.operand()?));
            self.check_depth(links.len() / 4)?;
            let Some(op) = self.infix() else { break };
            links.push(Link::Infix(op));
        }
        let tree = self.readings(links)?;
        self.check_depth(measure(&tree).1)?;
        Ok(tree)
    }

    fn infix(&mut self) -> Option<BinaryOp> {
        let rest = self.rest();
        let (op, symbol, _) = BinaryOp::TABLE.into_iter().find(|(_, s, _)| rest.starts_with(s))?;
        let side_effect = rest[symbol.len()..].starts_with('=') || rest.starts_with("++");
        (!side_effect && !rest.starts_with("/*") && self.eat(symbol)).then_some(op)
    }

    fn prefix(&mut self) -> Parsed<Option<Link>> {
        let (before, start) = (self.at, self.next_start());
        if self.sees("++") || self.sees("--") {
            return Err(self.mistake_here("expressions have no side effects; write 'x += 1;'"));
        }
        if let Some(op) = UnaryOp::ALL.into_iter().find(|op| self.eat(op.symbol())) {
            return Ok(Some(Link::Prefix(op, self.span_from(start))));
        }
        if self.word() == "sizeof" && !self.after_word().starts_with('(') {
            self.eat("sizeof");
            return Ok(Some(Link::SizeOf(self.span_from(start))));
        }
        let Some(name) = self.sees("(").then(|| self.attempt(Self::parenthesised_type)).flatten()
        else {
            return Ok(None);
        };
        let span = self.span_from(start);
        let link = match as_value(&name, span.clone()) {
            Some(value) if self.sees_prefix_or_infix() => Some(Link::MaybeCast(name, value)),
            // `(a[1])` reads as an array type, to which nothing can be cast.
            None if matches!(name, TypeName::Array { .. }) => None,
            Some(_) if !self.sees_operand() => None,
            _ => Some(Link::Cast(name, CastStyle::Plain, span)),
        };
        if link.is_none() {
            self.at = before;
        }
        Ok(link)
    }

    pub(super) fn parenthesised_type(&mut self) -> Parsed<TypeName> {
        self.expect("(")?;
        if matches!(self.word(), "this" | "true" | "false" | "nullptr" | "NULL") {
            return Err(self.expected("a type"));
        }
        let name = self.cast_type()?;
        self.expect(")")?;
        Ok(name)
    }

    fn sees_prefix_or_infix(&self) -> bool {
        self.rest().starts_with(['+', '-', '*', '&']) && !self.sees("&&") && !self.sees("->")
    }

    fn sees_operand(&mut self) -> bool {
        match self.word() {
            "if" => false,
            "as" => self.after_word().starts_with(['.', '-']),
            "" => {
                let starts = |c: char| c.is_ascii_digit() || "($~'\"!".contains(c);
                self.rest().starts_with(starts) && !self.sees("!=") || self.sees("::")
            }
            _ => true,
        }
    }

    fn readings(&mut self, mut links: Vec<Link>) -> Parsed<Expr> {
        let doubt = links.iter().enumerate().find_map(|(at, link)| match link {
            Link::MaybeCast(name, value) => Some((at, name.clone(), value.clone())),
            _ => None,
        });
        let Some((at, name, value)) = doubt else {
            return Ok(binary(&mut links.into_iter().peekable(), 0));
        };
        let size = |link: &Link| if let Link::Operand(e) = link { measure(e).0 } else { 1 };
        self.spend(links.iter().map(size).sum())?;
        let mut valued = links.clone();
        links[at] = Link::Cast(name.clone(), CastStyle::Tentative, value.span.clone());
        valued[at] = Link::Operand(value);
        if let Link::Prefix(op, _) = valued[at + 1] {
            valued[at + 1] = Link::Infix(match op {
                UnaryOp::Negate => BinaryOp::Subtract,
                UnaryOp::Plus => BinaryOp::Add,
                UnaryOp::Dereference => BinaryOp::Multiply,
                _ => BinaryOp::BitAnd,
            });
        }
        let as_type = Box::new(self.readings(links)?);
        let as_value = Box::new(self.readings(valued)?);
        let span = as_type.span.clone();
        Ok(Expr { kind: ExprKind::Ambiguous { name: Box::new(name), as_type, as_value }, span })
    }

    pub(super) fn shown(&mut self) -> Parsed<Shown> {
        let value = self.expression()?;
        Ok(Shown { value, format: self.format()? })
    }

    pub(super) fn format(&mut self) -> Parsed<Format> {
        let mut format = Format::default();
        if !self.eat_word("as") {
            return Ok(format);
        }
        loop {
            let word = self.word();
            if self.eat("[") {
                format.length = Some(Box::new(self.expression()?));
                self.expect("]")?;
            } else if word.is_empty() || word == "if" {
                let empty = format == Format::default();
                return if empty {
                    Err(self.expected("a format, such as 'hex'"))
                } else {
                    Ok(format)
                };
            } else {
                self.format_word(word, &mut format)?;
            }
        }
    }

    fn format_word(&mut self, word: &str, format: &mut Format) -> Parsed<()> {
        let unknown = self.mistake_here(format!("unknown format '{word}'"));
        self.eat(word);
        match word {
            "bare" => format.bare = true,
            "no_address" => format.no_address = true,
            "static" => format.static_type = true,
            "raw" => format.raw = true,
            "view" | "hint" => {
                self.expect("(")?;
                let name = self.label("a name")?;
                self.expect(")")?;
                if word == "view" { format.view = Some(name) } else { format.hints.push(name) }
            }
            _ => {
                let others = ["bare", "no_address", "static", "raw", "view", "hint"];
                let known = Style::WORDS.map(|(word, _)| word).into_iter().chain(others);
                let style = Style::WORDS.into_iter().find(|(known, _)| *known == word);
                format.style = Some(style.ok_or_else(|| unknown.suggesting(word, known))?.1);
            }
        }
        Ok(())
    }
}

type Links = Peekable<std::vec::IntoIter<Link>>;

fn binary(links: &mut Links, above: u8) -> Expr {
    let mut left = unary(links);
    while let Some(Link::Infix(op)) =
        links.next_if(|link| matches!(link, Link::Infix(op) if op.precedence() > above))
    {
        let right = Box::new(binary(links, op.precedence()));
        let span = left.span.to(&right.span);
        left = Expr { kind: ExprKind::Binary { op, left: Box::new(left), right }, span };
    }
    left
}

fn unary(links: &mut Links) -> Expr {
    let link = match links.next() {
        Some(Link::Operand(operand)) => return operand,
        link => link,
    };
    let operand = Box::new(unary(links));
    let end = operand.span.clone();
    let (kind, start) = match link {
        Some(Link::Prefix(op, span)) => (ExprKind::Unary { op, operand }, span),
        Some(Link::Cast(to, style, span)) => {
            (ExprKind::Cast { style, to: Box::new(to), operand }, span)
        }
        Some(Link::SizeOf(span)) => (ExprKind::SizeOfValue(operand), span),
        _ => unreachable!("a chain is prefixes, an operand, then an infix and the same again"),
    };
    Expr { kind, span: start.to(&end) }
}
