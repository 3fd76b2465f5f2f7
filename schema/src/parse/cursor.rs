//! The parser's position in the text, and the methods that read spaces, comments, words and
//! punctuation there.

use super::MAX_NESTING;
use crate::diagnostic::SourceFile;
use crate::{Diagnostic, Span};
use std::sync::Arc;

pub(super) type Parsed<T> = Result<T, Box<Diagnostic>>;

const TOO_DEEP: &str = "this nests too deeply";

pub(super) struct Parser<'a> {
    source: &'a Arc<SourceFile>,
    pub(super) text: &'a str,
    /// Just after the last token; spaces are skipped by whatever reads the next.
    pub(super) at: usize,
    /// The latest position that blanks and comments were skipped from, and where they end.
    skipped: std::cell::Cell<(usize, usize)>,
    depth: usize,
    /// Set when the parser backtracked because something was nested too deeply.
    too_deep: Option<Box<Diagnostic>>,
    /// The work that may still be spent on backtracking and on copying ambiguous casts.
    fuel: usize,
    pub(super) mistakes: Vec<Diagnostic>,
    pub(super) in_command: bool,
    pub(super) in_debug_name: bool,
}

fn continues_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn leading_word(text: &str) -> &str {
    if !text.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return "";
    }
    &text[..text.find(|c| !continues_word(c)).unwrap_or(text.len())]
}

pub(crate) fn is_identifier(text: &str) -> bool {
    !text.is_empty() && leading_word(text) == text
}

/// The length of the comment that `text` starts with, if it is closed.
fn comment_length(text: &str) -> Option<usize> {
    if text.starts_with("//") {
        return Some(text.find('\n').unwrap_or(text.len()));
    }
    Some(text.strip_prefix("/*")?.find("*/")? + 4)
}

impl<'a> Parser<'a> {
    pub(super) fn new(source: &'a Arc<SourceFile>) -> Self {
        let text = source.text();
        let fuel = 50_000 + 4 * text.len();
        Self {
            source,
            text,
            at: 0,
            skipped: std::cell::Cell::new((usize::MAX, 0)),
            depth: 0,
            too_deep: None,
            fuel,
            mistakes: Vec::new(),
            in_command: false,
            in_debug_name: false,
        }
    }

    /// The text from the next token on.
    #[inline]
    pub(super) fn rest(&self) -> &'a str {
        let (from, to) = self.skipped.get();
        if from == self.at { &self.text[to..] } else { self.skip_blanks() }
    }

    fn skip_blanks(&self) -> &'a str {
        let mut rest = self.text[self.at..].trim_start();
        while let Some(length) = comment_length(rest) {
            rest = rest[length..].trim_start();
        }
        self.skipped.set((self.at, self.text.len() - rest.len()));
        rest
    }

    pub(super) fn next_start(&self) -> usize {
        self.text.len() - self.rest().len()
    }

    pub(super) fn advance(&mut self, length: usize) {
        self.at = self.next_start() + length;
    }

    pub(super) fn sees(&self, token: &str) -> bool {
        self.rest().starts_with(token)
    }

    pub(super) fn eat(&mut self, token: &str) -> bool {
        let seen = self.sees(token);
        if seen {
            self.advance(token.len());
        }
        seen
    }

    pub(super) fn expect(&mut self, token: &str) -> Parsed<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("'{token}'"))) }
    }

    /// The next word, or "" if something else comes.
    pub(super) fn word(&self) -> &'a str {
        leading_word(self.rest())
    }

    /// The text from the token after the next word on.
    pub(super) fn after_word(&mut self) -> &'a str {
        let start = self.at;
        self.advance(self.word().len());
        let rest = self.rest();
        self.at = start;
        rest
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && self.eat(word)
    }

    pub(super) fn identifier(&mut self, what: &str) -> Parsed<String> {
        let word = self.word();
        if !word.is_empty() && self.eat(word) {
            Ok(word.to_owned())
        } else {
            Err(self.expected(what))
        }
    }

    /// Parses a comma-separated list of `rule`, up to and including `close`.
    pub(super) fn list<T>(
        &mut self,
        close: &str,
        mut rule: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(rule(self)?);
            if !self.sees(close) && !self.eat(",") {
                return Err(self.expected(&format!("',' or '{close}'")));
            }
        }
        Ok(items)
    }

    /// Runs `rule`, and restores the position if it fails.
    pub(super) fn attempt<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Option<T> {
        let start = self.at;
        let mistake = match rule(self) {
            Ok(parsed) => return Some(parsed),
            Err(mistake) => mistake,
        };
        self.at = start;
        if mistake.message == TOO_DEEP {
            self.too_deep = Some(mistake);
        }
        None
    }

    /// The mistake to report for the text from `start`. If one reading failed only for its depth,
    /// that is reported, since the mistake of the reading that was tried next would mislead.
    pub(super) fn cause(&mut self, mistake: Diagnostic, start: usize) -> Diagnostic {
        let too_deep = self.too_deep.take().filter(|it| it.span.range().start >= start);
        too_deep.map_or(mistake, |too_deep| *too_deep)
    }

    pub(super) fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.spend(1)?;
        self.check_depth(self.depth + 1)?;
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    pub(super) fn check_depth(&self, depth: usize) -> Parsed<()> {
        if depth > MAX_NESTING {
            return Err(self.mistake_here(TOO_DEEP));
        }
        Ok(())
    }

    pub(super) fn spend(&mut self, amount: usize) -> Parsed<()> {
        self.fuel = self.fuel.saturating_sub(amount);
        if self.fuel == 0 {
            return Err(self.mistake_here("this has too many readings; add parentheses"));
        }
        Ok(())
    }

    /// Whether it is worth looking for more mistakes.
    pub(super) fn can_go_on(&self) -> bool {
        self.mistakes.len() < if self.fuel > 0 { 200 } else { 1 } && !self.rest().is_empty()
    }

    pub(super) fn span_from(&self, start: usize) -> Span {
        Span::new(self.source, start..self.at)
    }

    fn next_token(&self) -> &'a str {
        let rest = self.rest();
        match rest.find(|c| !continues_word(c)).unwrap_or(rest.len()) {
            0 => &rest[..rest.chars().next().map_or(0, char::len_utf8)],
            length => &rest[..length],
        }
    }

    pub(super) fn next_span(&self) -> Span {
        let start = self.next_start();
        Span::new(self.source, start..start + self.next_token().len())
    }

    pub(super) fn mistake_here(&self, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(Diagnostic::error(self.next_span(), message))
    }

    pub(super) fn mistake_from(&self, start: usize, message: impl Into<String>) -> Box<Diagnostic> {
        Box::new(Diagnostic::error(self.span_from(start), message))
    }

    pub(super) fn expected(&self, what: &str) -> Box<Diagnostic> {
        let found = match self.next_token() {
            "" => "the end".to_owned(),
            "/" if self.sees("/*") => "a comment that is never closed".to_owned(),
            token => format!("'{}'", &token[..token.floor_char_boundary(60)]),
        };
        let message = format!("expected {what}, found {found}");
        // Punctuation that is missing at the end of a line is shown there, not on the next.
        let is_punctuation = what.strip_prefix('\'').is_some_and(|it| leading_word(it).is_empty());
        if self.at > 0 && (self.rest().is_empty() || self.line_ends() && is_punctuation) {
            return self.mistake_from(self.at, message);
        }
        self.mistake_here(message)
    }

    pub(super) fn line_ends(&self) -> bool {
        self.text[self.at..self.next_start()].contains('\n')
    }

    /// Takes the comments before the next token, split into paragraphs at blank lines. The last one
    /// is empty if a blank line comes before the token.
    pub(super) fn comment_paragraphs(&mut self) -> Vec<Vec<String>> {
        let mut paragraphs = Vec::new();
        let mut lines = Vec::new();
        loop {
            let text = &self.text[self.at..];
            let spaces = text.len() - text.trim_start().len();
            if text[..spaces].matches('\n').count() > 1 && !lines.is_empty() {
                paragraphs.push(std::mem::take(&mut lines));
            }
            if !self.take_comment(spaces, &mut lines) {
                paragraphs.push(lines);
                return paragraphs;
            }
        }
    }

    /// Takes a comment on the rest of this line.
    pub(super) fn trailing_comment(&mut self, lines: &mut Vec<String>) {
        let text = &self.text[self.at..];
        self.take_comment(text.len() - text.trim_start_matches([' ', '\t']).len(), lines);
    }

    fn take_comment(&mut self, spaces: usize, lines: &mut Vec<String>) -> bool {
        let text = &self.text[self.at + spaces..];
        let Some(length) = comment_length(text) else { return false };
        if text.starts_with("//") {
            let line = &text[2..length];
            lines.push(line.strip_prefix(' ').unwrap_or(line).trim_end().to_owned());
        } else {
            lines.extend(text[2..length - 2].trim().lines().map(|line| line.trim().to_owned()));
        }
        self.at += spaces + length;
        true
    }
}
