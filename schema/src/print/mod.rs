//! Prints a syntax tree as layout source, through `Display`.
//!
//! The text parses to the same tree again. `rookscope import` relies on that, and the fuzz targets
//! check it.

mod expr;
mod file;
mod type_name;

use std::fmt::{self, Display, Write};

/// Items separated by `", "`.
struct Commas<'a, T>(&'a [T]);

impl<T: Display> Display for Commas<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0
            .iter()
            .enumerate()
            .try_for_each(|(at, item)| write!(f, "{}{item}", if at == 0 { "" } else { ", " }))
    }
}

/// Text as it stands between double quotes.
struct Escaped<'a>(&'a str);

impl Display for Escaped<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.chars().try_for_each(|character| match character {
            '"' | '\\' | '\n' | '\t' | '\r' => write!(f, "{}", character.escape_default()),
            _ if character.is_control() => write!(f, "{}", character.escape_unicode()),
            _ => f.write_char(character),
        })
    }
}

/// A name, in quotes unless it is an identifier.
struct Label<'a>(&'a str);

impl Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if crate::parse::is_identifier(self.0) {
            f.write_str(self.0)
        } else {
            write!(f, "\"{}\"", Escaped(self.0))
        }
    }
}
