//! A source expression, built one step at a time.

use rookscope_heap::Path;
use rookscope_values::{Message, message};

const MAX_PLAIN_INDEX: i64 = 1 << 16;

/// An expression such as `squad.rig->skin`, in the syntax that `print` takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Expression {
    text: Message,
    /// It stands for what `text` points at.
    is_dereferenced: bool,
    /// No index in it is unknown, and no member is one that a library keeps to itself.
    pub(super) is_exact: bool,
}

impl Expression {
    /// A variable, or any other text that is free of the program's data.
    pub(super) fn new(name: &str) -> Expression {
        Expression { text: Message::own(name), is_dereferenced: false, is_exact: true }
    }

    pub(crate) fn text(&self) -> Message {
        if self.is_dereferenced { message!("*{}", &self.text) } else { self.text.clone() }
    }

    pub(super) fn inexact(self) -> Expression {
        Expression { is_exact: false, ..self }
    }

    fn followed_by(&self, suffix: Message) -> Expression {
        let text = match self.text.as_str().starts_with('*') {
            true => message!("({}){}", &self.text, suffix),
            false => message!("{}{}", &self.text, suffix),
        };
        Expression { text, is_dereferenced: false, is_exact: self.is_exact }
    }

    fn whole(&self) -> Expression {
        Expression { text: self.text(), is_dereferenced: false, is_exact: self.is_exact }
    }

    pub(super) fn dereference(&self) -> Expression {
        Expression { is_dereferenced: true, ..self.whole() }
    }

    pub(super) fn member(&self, name: &str) -> Expression {
        let operator = if self.is_dereferenced { "->" } else { "." };
        self.followed_by(Message::own(format_args!("{operator}{name}")))
    }

    /// An element of this array or container. `None` is an index that is not known.
    pub(super) fn index(&self, index: Option<i64>) -> Expression {
        match index {
            // An index that is far out of range may be any of the program's bytes.
            Some(index) if !(0..MAX_PLAIN_INDEX).contains(&index) => {
                self.whole().followed_by(message!("[{index}]"))
            }
            Some(index) => self.whole().followed_by(Message::own(format_args!("[{index}]"))),
            None => self.whole().followed_by("[…]".into()).inexact(),
        }
    }

    /// An item of this map. The key is the program's data.
    pub(super) fn key(&self, key: &str) -> Expression {
        self.whole().followed_by(message!("[{key}]"))
    }

    /// The object that lies `index` objects after this one: `p[3]` for `*p`.
    pub(super) fn neighbour(&self, index: Option<i64>) -> Option<Expression> {
        self.is_dereferenced
            .then(|| Expression { is_dereferenced: false, ..self.clone() }.index(index))
    }
}

/// A path from the heap's analysis, with its keys marked as the program's data.
pub(crate) fn path_text(path: &Path) -> Message {
    let (whole, bare) = (path.to_string(), path.without_keys());
    if whole == bare { Message::own(whole) } else { Message::data(whole) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operators_bind_as_in_cpp_and_keys_are_data() {
        let pointer = Expression::new("p");
        let text = |expression: Expression| expression.text().to_string();
        assert_eq!(text(pointer.dereference().member("x")), "p->x");
        assert_eq!(text(pointer.dereference().dereference().member("x")), "(*p)->x");
        assert_eq!(text(pointer.dereference().index(Some(1))), "(*p)[1]");
        assert_eq!(text(pointer.dereference().neighbour(Some(3)).unwrap().member("x")), "p[3].x");
        assert_eq!(pointer.key("\"ada\"").member("cart").text().without_data(), "p[…].cart");
    }
}
