use super::String;
use std::borrow::Cow;
use std::ops::{Add, AddAssign};
use std::{fmt, string};

delegate_to_target!([] String, str);
delegate_mut_to_target!([] String, str);

impl AsRef<[u8]> for String {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}

impl AsRef<std::path::Path> for String {
    fn as_ref(&self) -> &std::path::Path {
        self.as_str().as_ref()
    }
}

impl fmt::Display for String {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Write for String {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

impl std::str::FromStr for String {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(text.into())
    }
}

impl From<char> for String {
    fn from(character: char) -> Self {
        Self::from_iter([character])
    }
}

impl From<String> for string::String {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

macro_rules! from_text {
    ($($Text:ty),*) => {$(
        impl From<$Text> for String {
            fn from(text: $Text) -> Self {
                String { bytes: text.as_bytes().into() }
            }
        }
    )*};
}

from_text!(&str, &String, &string::String, string::String, Cow<'_, str>);

macro_rules! equal_as_text {
    ($($Text:ty),*) => {$(
        impl PartialEq<$Text> for String {
            #[inline]
            fn eq(&self, other: &$Text) -> bool {
                self[..] == other[..]
            }
        }

        impl PartialEq<String> for $Text {
            #[inline]
            fn eq(&self, other: &String) -> bool {
                self[..] == other[..]
            }
        }
    )*};
}

equal_as_text!(str, &str, string::String, Cow<'_, str>);

macro_rules! collect_pieces {
    ($($Piece:ty => |$text:ident, $piece:ident| $push:expr),*) => {$(
        #[allow(clippy::extra_unused_lifetimes)]
        impl<'a> Extend<$Piece> for String {
            fn extend<I: IntoIterator<Item = $Piece>>(&mut self, pieces: I) {
                let $text = self;
                pieces.into_iter().for_each(|$piece| $push);
            }
        }

        #[allow(clippy::extra_unused_lifetimes)]
        impl<'a> FromIterator<$Piece> for String {
            fn from_iter<I: IntoIterator<Item = $Piece>>(pieces: I) -> Self {
                let mut text = String::new();
                text.extend(pieces);
                text
            }
        }
    )*};
}

collect_pieces!(
    char => |text, piece| text.push(piece),
    &'a char => |text, piece| text.push(*piece),
    &'a str => |text, piece| text.push_str(piece),
    String => |text, piece| text.push_str(&piece),
    string::String => |text, piece| text.push_str(&piece)
);

impl Add<&str> for String {
    type Output = String;

    fn add(mut self, text: &str) -> String {
        self.push_str(text);
        self
    }
}

impl AddAssign<&str> for String {
    fn add_assign(&mut self, text: &str) {
        self.push_str(text);
    }
}
