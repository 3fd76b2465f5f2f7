//! Turns the text of a layout file, an expression or a type name into a syntax tree.
//!
//! The parser is recursive descent. It has no tokenizer, because `>>`, `*` and the text inside a
//! summary mean different things in different places. `cursor` holds the `Parser` and its position;
//! each other file adds the rules for one part of the grammar. After a mistake the parser skips to
//! the next statement, so that one run reports all the mistakes of a file.

mod cursor;
mod expr;
mod item;
mod literal;
mod operand;
mod statement;
mod type_name;

use crate::diagnostic::SourceFile;
use crate::{Diagnostic, Diagnostics, Expr, File, Shown, Span, TypeName};
pub(crate) use cursor::is_identifier;
use cursor::{Parsed, Parser};
pub(crate) use type_name::is_fundamental;

/// The longest layout file, in bytes.
pub const MAX_FILE_SIZE: usize = 16 << 20;
/// How deep expressions, type names and blocks may nest.
pub const MAX_NESTING: usize = 128;

/// Parses one layout file. `name` is what messages call it.
pub fn parse(name: &str, text: &str) -> Result<File, Diagnostics> {
    let (file, mistakes) = parse_leniently(name, text);
    Diagnostics::result(mistakes).map(|()| file)
}

/// What could be parsed, so that it can be checked too, and the mistakes in the rest.
pub fn parse_leniently(name: &str, text: &str) -> (File, Vec<Diagnostic>) {
    if text.len() > MAX_FILE_SIZE {
        let message = format!("{name} is larger than {} MiB", MAX_FILE_SIZE >> 20);
        return (File::default(), vec![Diagnostic::error(Span::default(), message)]);
    }
    let source = SourceFile::new(name, text.strip_prefix('\u{feff}').unwrap_or(text));
    let mut parser = Parser::new(&source);
    (parser.file(), parser.mistakes)
}

/// Parses one expression of a layout.
pub fn parse_expression(text: &str) -> Result<Expr, Diagnostics> {
    whole("expression", text, |parser| parser.expression())
}

/// Parses what a command such as `print` takes: an expression, which may use `x[#n]`, and a format.
pub fn parse_command(text: &str) -> Result<Shown, Diagnostics> {
    whole("expression", text, |parser| {
        parser.in_command = true;
        parser.shown()
    })
}

#[doc(hidden)]
impl TypeName {
    pub fn parse_pattern(text: &str) -> Result<Self, Diagnostics> {
        whole("pattern", text, |parser| parser.any_type())
    }

    /// Reads a name as any compiler spells it. What has no structure becomes `Opaque`.
    pub fn from_debug_name(text: &str) -> Self {
        let parsed = whole("type", text, |parser| {
            parser.in_debug_name = true;
            parser.any_type()
        });
        parsed.unwrap_or_else(|_| Self::Opaque(text.to_owned()))
    }
}

fn whole<T>(
    name: &str,
    text: &str,
    rule: impl FnOnce(&mut Parser) -> Parsed<T>,
) -> Result<T, Diagnostics> {
    let source = SourceFile::new(name, text);
    let mut parser = Parser::new(&source);
    let parsed = rule(&mut parser).map_err(|mistake| parser.cause(*mistake, 0))?;
    if !parser.rest().is_empty() {
        return Err((*parser.expected(&format!("the end of the {name}"))).into());
    }
    Diagnostics::result(parser.mistakes).map(|()| parsed)
}
