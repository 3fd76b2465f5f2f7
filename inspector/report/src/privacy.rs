//! Keeps the program's data out of a report that was asked for without values.
//!
//! Values and keys are the obvious places. But in a damaged program, any number may be data: a string
//! that overran its buffer becomes the next block's size, a container's pointer, or a return address.

use rookscope_session::Session;
use rookscope_session::heap::Path;
use rookscope_values::Message;

/// An address below this is a null pointer plus the offset of a member, which is not data.
const NEAR_NULL: u64 = 0x1000;

/// Passes text on as it is, or without the program's data.
pub(crate) struct Privacy<'a> {
    session: &'a Session,
    shows_values: bool,
}

impl<'a> Privacy<'a> {
    pub(crate) fn new(session: &'a Session, shows_values: bool) -> Self {
        Privacy { session, shows_values }
    }

    pub(crate) fn shows_values(&self) -> bool {
        self.shows_values
    }

    /// Something that is data as a whole.
    pub(crate) fn data<T>(&self, data: T) -> Option<T> {
        self.shows_values.then_some(data)
    }

    /// A path loses its keys: `users["ada"].cart` becomes `users[…].cart`.
    pub(crate) fn path(&self, path: &Path) -> String {
        if self.shows_values { path.to_string() } else { self.sentence(&path.without_keys()) }
    }

    /// A tag stays if it is a name from the program's source.
    pub(crate) fn tag(&self, tag: &str, is_data: bool) -> String {
        if is_data && !self.shows_values { "(a tag that is left out)".into() } else { tag.into() }
    }

    pub(crate) fn message(&self, message: &Message) -> String {
        if self.shows_values { message.to_string() } else { self.sentence(message.without_data()) }
    }

    /// Our own words, which may quote an address that was read from the target. An address stays only
    /// if the program could read there, since otherwise it is probably other data in a pointer's place.
    pub(crate) fn sentence(&self, text: &str) -> String {
        let is_readable = |address| {
            self.session.target().region_at(address).is_some_and(|it| it.permissions.read)
        };
        match self.shows_values {
            true => text.to_owned(),
            false => without_addresses(text, |address| address < NEAR_NULL || is_readable(address)),
        }
    }
}

/// Replaces the digits of each hexadecimal number with `…`, unless it may stay.
fn without_addresses(text: &str, may_stay: impl Fn(u64) -> bool) -> String {
    let mut pieces = text.split("0x");
    let mut kept = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        let digits = &piece[..piece.len() - rest.len()];
        let stays = digits.is_empty() || u64::from_str_radix(digits, 16).is_ok_and(&may_stay);
        kept.extend(["0x", if stays { digits } else { "…" }, rest]);
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::without_addresses;

    #[test]
    fn only_the_addresses_that_may_stay_do() {
        let text = "0x10 holds 0x5750544552433353, 0x and 0x123456789abcdef01.";
        assert_eq!(without_addresses(text, |address| address == 16), "0x10 holds 0x…, 0x and 0x….");
    }
}
