//! A file's functions, layouts and allocators.

use super::cursor::{Parsed, Parser};
use crate::{Allocator, File, Function, Layout, Pattern, Priority, Views};

impl Parser<'_> {
    pub(super) fn file(&mut self) -> File {
        let mut paragraphs = self.comment_paragraphs();
        let mut comments = paragraphs.pop().unwrap_or_default();
        let mut file = File { comments: paragraphs.join(&String::new()), ..File::default() };
        while self.can_go_on() {
            let start = self.next_start();
            if let Err(mistake) = self.item(comments, &mut file) {
                let cause = self.cause(*mistake, start);
                self.mistakes.push(cause);
                self.skip_statement(start);
            }
            comments = self.comment_paragraphs().concat();
        }
        file
    }

    pub(super) fn sees_layout_or_allocator(&mut self) -> bool {
        matches!(self.word(), "layout" | "allocator")
            && self.after_word().starts_with(char::is_alphabetic)
    }

    fn item(&mut self, mut comments: Vec<String>, file: &mut File) -> Parsed<()> {
        let start = self.next_start();
        let (optional, views) = self.prefixes()?;
        let word = self.word();
        if optional && word != "fn" || views != Views::default() && word != "layout" {
            return Err(self.mistake_from(
                start,
                "here 'optional' goes before 'fn', and 'only' or 'except' before 'layout'",
            ));
        }
        if self.eat_word("fn") {
            let function = self.function()?;
            self.expect(";")?;
            self.trailing_comment(&mut comments);
            file.functions.push(Function { comments, optional, ..function });
        } else if self.eat_word("layout") {
            let patterns = self.patterns()?;
            file.layouts.push(Layout { comments, views, patterns, body: self.block()? });
        } else if self.eat_word("allocator") {
            let span = self.next_span();
            let name = self.identifier("the allocator's name")?;
            let header = self.eat(":").then(|| self.cast_type()).transpose()?;
            let instances = if self.eat_word("for") { self.patterns()? } else { Vec::new() };
            file.allocators.push(Allocator {
                comments,
                name,
                header,
                instances,
                body: self.block()?,
                span,
            });
        } else {
            let mistake = self.expected("'layout', 'allocator' or 'fn'");
            return Err(Box::new(mistake.suggesting(word, ["layout", "allocator", "fn"])));
        }
        Ok(())
    }

    /// What follows `fn`, up to its `;`.
    pub(super) fn function(&mut self) -> Parsed<Function> {
        let span = self.next_span();
        let name = self.identifier("the function's name")?;
        self.expect("(")?;
        let declared = self.list(")", |parser| {
            let name = parser.identifier("a parameter's name")?;
            Ok((name, parser.eat(":").then(|| parser.cast_type()).transpose()?))
        })?;
        let (parameters, mut parameter_types): (Vec<_>, Vec<_>) = declared.into_iter().unzip();
        if parameter_types.iter().all(Option::is_none) {
            parameter_types.clear();
        }
        self.expect("=")?;
        Ok(Function {
            comments: Vec::new(),
            optional: false,
            name,
            parameters,
            parameter_types,
            body: self.expression()?,
            span,
        })
    }

    fn patterns(&mut self) -> Parsed<Vec<Pattern>> {
        let mut patterns = vec![self.pattern()?];
        while self.eat("|") {
            patterns.push(self.pattern()?);
        }
        Ok(patterns)
    }

    fn pattern(&mut self) -> Parsed<Pattern> {
        let start = self.next_start();
        let name = self.any_type()?;
        let mut pattern = Pattern {
            name,
            exact: false,
            priority: Priority::default(),
            span: self.span_from(start),
        };
        loop {
            if self.eat_word("exact") {
                pattern.exact = true;
            } else if self.eat_word("priority") {
                self.expect("(")?;
                let found = Priority::WORDS.into_iter().find(|(word, _)| self.eat_word(word));
                pattern.priority = found
                    .ok_or_else(|| self.expected("low, medium_low, medium, medium_high or high"))?
                    .1;
                self.expect(")")?;
            } else {
                return Ok(pattern);
            }
        }
    }
}
