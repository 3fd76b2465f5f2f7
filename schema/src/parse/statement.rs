//! Statements and blocks, and recovery from a mistake in one of them.

use super::cursor::{Parsed, Parser};
use crate::{
    BinaryOp, Expr, ExprKind, Format, Integer, Key, Shown, Source, Statement,
    StatementKind as Kind, Views,
};

const KEYWORDS: &[&str] = &[
    "let", "fn", "summary", "text", "size", "capacity", "limit", "stride", "check", "owns",
    "ignore", "pointer", "field", "group", "expand", "yield", "for", "var", "while", "if", "break",
    "tag", "block", "stack", "optional", "only", "except",
];

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Parsed<Vec<Statement>> {
        let unclosed = self.mistake_here("this '{' is never closed");
        self.expect("{")?;
        self.nested(|parser| {
            let mut statements = Vec::new();
            loop {
                let comments = parser.comment_paragraphs().concat();
                if parser.eat("}") {
                    return Ok(statements);
                }
                let ended = parser.rest().is_empty() || parser.sees_layout_or_allocator();
                if ended || !parser.can_go_on() {
                    parser.mistakes.extend(ended.then_some(*unclosed));
                    return Ok(statements);
                }
                let start = parser.next_start();
                match parser.statement(comments) {
                    Ok(statement) => statements.push(statement),
                    Err(mistake) => {
                        let cause = parser.cause(*mistake, start);
                        parser.mistakes.push(cause);
                        parser.skip_statement(start);
                    }
                }
            }
        })
    }

    /// Skips from `start` past the `;` or the block that ends a statement or item.
    pub(super) fn skip_statement(&mut self, start: usize) {
        let failed_at = std::mem::replace(&mut self.at, start);
        let mut depth = 0usize;
        while let Some(character) = self.rest().chars().next() {
            let keyword = KEYWORDS.contains(&self.word()) && depth == 0;
            let restarts = (keyword || self.sees_layout_or_allocator()) && self.line_ends();
            if self.at > start
                && (restarts && self.at >= failed_at || character == '}' && depth == 0)
            {
                return;
            }
            if character == '"' && self.attempt(Self::string).is_some() {
                continue;
            } else if character == '"' {
                // A faulty string ends at the last quote of its line, or else with the line.
                let line = self.rest().split('\n').next().unwrap_or_default();
                self.advance(line.rfind('"').filter(|&at| at > 0).map_or(line.len(), |at| at + 1));
                continue;
            } else if self.sees("/*") {
                self.at = self.text.len();
                return;
            }
            self.advance(self.word().len().max(character.len_utf8()));
            match character {
                '{' => depth += 1,
                '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            if depth == 0 && matches!(character, ';' | '}') && self.word() != "else" {
                return;
            }
        }
    }

    /// `optional`, `only(…)` and `except(…)`, in any order.
    pub(super) fn prefixes(&mut self) -> Parsed<(bool, Views)> {
        let (mut optional, mut views) = (false, Views::default());
        while self.sees_assignment().is_none() {
            let names = match self.word() {
                "only" => &mut views.only,
                "except" => &mut views.except,
                "optional" => {
                    optional = self.eat("optional");
                    continue;
                }
                _ => break,
            };
            self.advance(self.word().len());
            self.expect("(")?;
            names.extend(self.list(")", |parser| parser.label("a view's name"))?);
        }
        Ok((optional, views))
    }

    /// An identifier, or any text in quotes.
    pub(super) fn label(&mut self, what: &str) -> Parsed<String> {
        if self.sees("\"") { self.string() } else { self.identifier(what) }
    }

    fn statement(&mut self, mut comments: Vec<String>) -> Parsed<Statement> {
        let (optional, views) = self.prefixes()?;
        let span = self.next_span();
        let mut condition = None;
        let kind = match self.compound()? {
            Some(kind) => kind,
            None => {
                let kind = self.simple()?;
                if self.word() == "if"
                    && matches!(kind, Kind::Let { .. } | Kind::Var { .. } | Kind::Fn(_))
                {
                    return Err(self.mistake_here("expected ';': a declaration takes no 'if'"));
                }
                condition = self.eat_word("if").then(|| self.expression()).transpose()?;
                self.expect(";")?;
                self.trailing_comment(&mut comments);
                kind
            }
        };
        Ok(Statement { comments, optional, views, kind, condition, span })
    }

    fn compound(&mut self) -> Parsed<Option<Kind>> {
        Ok(Some(if self.sees("{") {
            Kind::Scope(self.block()?)
        } else if self.sees_assignment().is_some() {
            return Ok(None);
        } else if self.eat_word("group") {
            Kind::Group { name: self.label("the group's name")?, body: self.block()? }
        } else if self.eat_word("while") {
            Kind::While { condition: self.expression()?, body: self.block()? }
        } else if self.eat_word("for") {
            let variable = self.identifier("the loop variable's name")?;
            if !self.eat_word("in") {
                return Err(self.expected("'in'"));
            }
            Kind::For { variable, source: self.source()?, body: self.block()? }
        } else if self.eat_word("if") {
            let (condition, then) = (self.expression()?, self.block()?);
            let otherwise = match self.eat_word("else") {
                false => Vec::new(),
                true if self.word() == "if" => {
                    vec![self.nested(|parser| parser.statement(Vec::new()))?]
                }
                true => self.block()?,
            };
            Kind::If { condition, then, otherwise }
        } else {
            return Ok(None);
        }))
    }

    fn source(&mut self) -> Parsed<Source> {
        let (word, start) = (self.word(), self.next_start());
        if !matches!(word, "list" | "tree") || !self.after_word().starts_with('(') {
            let start = self.expression()?;
            self.expect("..")?;
            return Ok(Source::Range { start, end: self.expression()? });
        }
        self.eat(word);
        self.expect("(")?;
        let mut arguments = self.list(")", Self::expression)?.into_iter();
        let mut next = || arguments.next();
        match (word, next(), next(), next(), next(), next()) {
            ("list", Some(head), Some(next), end, None, _) => Ok(Source::List { head, next, end }),
            ("tree", Some(root), Some(left), Some(right), nil, None) => {
                Ok(Source::Tree { root, left, right, nil })
            }
            ("list", ..) => {
                Err(self.mistake_from(start, "write list(head, next) or list(head, next, end)"))
            }
            _ => Err(self.mistake_from(
                start,
                "write tree(root, left, right) or tree(root, left, right, nil)",
            )),
        }
    }

    /// If an assignment operator follows the next word, gives its arithmetic (`+` of `+=`) and text.
    fn sees_assignment(&mut self) -> Option<(Option<BinaryOp>, &'static str)> {
        use BinaryOp::*;
        const COMPOUND: [(BinaryOp, &str); 12] = [
            (Add, "+="),
            (Subtract, "-="),
            (Multiply, "*="),
            (Divide, "/="),
            (Remainder, "%="),
            (BitAnd, "&="),
            (BitOr, "|="),
            (BitXor, "^="),
            (ShiftLeft, "<<="),
            (ShiftRight, ">>="),
            (Add, "++"),
            (Subtract, "--"),
        ];
        let rest = if self.word().is_empty() { "" } else { self.after_word() };
        if rest.starts_with('=') && !rest.starts_with("==") {
            return Some((None, "="));
        }
        COMPOUND
            .into_iter()
            .find(|(_, text)| rest.starts_with(text))
            .map(|(op, text)| (Some(op), text))
    }

    fn assignment(&mut self, op: Option<BinaryOp>, symbol: &str) -> Parsed<Kind> {
        let name = self.identifier("a variable")?;
        let one = ExprKind::Integer(Integer { value: 1, radix: 10, unsigned: false, longs: 0 });
        let one = Expr { kind: one, span: self.next_span() };
        self.eat(symbol);
        Ok(Kind::Assign {
            name,
            op,
            value: if symbol.ends_with('=') { self.expression()? } else { one },
        })
    }

    fn simple(&mut self) -> Parsed<Kind> {
        if let Some((op, symbol)) = self.sees_assignment() {
            return self.assignment(op, symbol);
        }
        let word = self.word();
        let unknown = self.mistake_here(format!("unknown statement '{word}'"));
        self.identifier("a statement")?;
        Ok(match word {
            "let" | "var" => {
                let name = self.identifier("a name")?;
                self.expect("=")?;
                let value = self.expression()?;
                if word == "let" { Kind::Let { name, value } } else { Kind::Var { name, value } }
            }
            "fn" => Kind::Fn(self.function()?),
            "summary" => Kind::Summary(self.template()?),
            "text" => Kind::Text(self.text_statement()?),
            "size" => Kind::Size(self.expression()?),
            "capacity" => Kind::Capacity(self.expression()?),
            "limit" => Kind::Limit(self.expression()?),
            "stride" => Kind::Stride(self.expression()?),
            "owns" => Kind::Owns(self.expression()?),
            "pointer" => Kind::Pointer(self.expression()?),
            "expand" => Kind::Expand(self.shown()?),
            "tag" => Kind::Tag(self.shown()?),
            "break" => Kind::Break,
            "yield" => self.yield_statement()?,
            "check" => {
                let holds = self.expression()?;
                if !self.eat(",") {
                    return Err(self.expected("',' and the message to show when the check fails"));
                }
                Kind::Check { holds, message: self.string()? }
            }
            "ignore" => {
                let mut path = vec![self.identifier("a member's name")?];
                while self.eat(".") {
                    path.push(self.identifier("a member's name")?);
                }
                Kind::Ignore(path)
            }
            "field" => {
                let name = self.label("the field's name")?;
                self.expect("=")?;
                Kind::Field { name, value: self.shown()? }
            }
            "in" if self.eat_word("malloc") => {
                let offset = self.eat_word("at").then(|| self.expression()).transpose()?;
                let ranged = offset.is_some() && self.eat("..");
                Kind::InMalloc { offset, until: ranged.then(|| self.expression()).transpose()? }
            }
            "in" => return Err(self.expected("'malloc'")),
            "stack" => {
                let pointer = self.expression()?;
                if !self.eat(",") {
                    return Err(self.expected("',' and the number of return addresses"));
                }
                Kind::Stack { pointer, count: self.expression()? }
            }
            "block" => {
                let address = self.expression()?;
                self.expect(",")?;
                let size = self.expression()?;
                Kind::Block { address, size, tag: self.eat(",").then(|| self.shown()).transpose()? }
            }
            _ => return Err(Box::new(unknown.suggesting(word, KEYWORDS))),
        })
    }

    fn text_statement(&mut self) -> Parsed<Shown> {
        let value = self.expression()?;
        let length = self.eat(",").then(|| self.expression()).transpose()?;
        let format = self.format()?;
        Ok(Shown {
            value,
            format: Format { length: length.map(Box::new).or(format.length), ..format },
        })
    }

    fn yield_statement(&mut self) -> Parsed<Kind> {
        if self.sees("\"") {
            let label = self.template()?;
            self.expect("=>")?;
            return Ok(Kind::Yield { key: Some(Key::Label(label)), value: self.shown()? });
        }
        let first = self.shown()?;
        Ok(match self.eat("=>") {
            true => Kind::Yield { key: Some(Key::Value(first)), value: self.shown()? },
            false => Kind::Yield { key: None, value: first },
        })
    }
}
