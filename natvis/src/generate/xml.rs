//! A tree of XML elements, and its text with everything from a layout escaped.

use rookscope_schema::{Expr, Views};
use std::fmt::{Display, Write};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Element {
    tag: &'static str,
    attributes: Vec<(&'static str, String)>,
    text: String,
    pub(super) children: Vec<Element>,
}

impl Element {
    pub(super) fn new(tag: &'static str) -> Self {
        Self::leaf(tag, "")
    }

    pub(super) fn leaf(tag: &'static str, text: impl Display) -> Self {
        Self { tag, attributes: Vec::new(), text: text.to_string(), children: Vec::new() }
    }

    pub(super) fn with(mut self, attribute: &'static str, value: impl Display) -> Self {
        self.attributes.retain(|(name, _)| *name != attribute);
        self.attributes.push((attribute, value.to_string()));
        self
    }

    pub(super) fn with_some(self, attribute: &'static str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(attribute, value),
            None => self,
        }
    }

    /// Adds a `Condition` that all the terms hold, if there are any.
    pub(super) fn when(self, terms: impl IntoIterator<Item = Expr>) -> Self {
        self.with_some("Condition", super::conditions::all(terms))
    }

    pub(super) fn in_views(self, views: &Views) -> Self {
        let list = |names: &[String]| (!names.is_empty()).then(|| names.join(";"));
        self.with_some("IncludeView", list(&views.only))
            .with_some("ExcludeView", list(&views.except))
    }

    pub(super) fn optional(self) -> Self {
        self.with("Optional", true)
    }

    pub(super) fn holding(mut self, children: impl IntoIterator<Item = Element>) -> Self {
        self.children.extend(children);
        self
    }

    pub(super) fn write(&self, out: &mut String, depth: usize) {
        let indent = "  ".repeat(depth);
        let _ = write!(out, "{indent}<{}", self.tag);
        for (name, value) in &self.attributes {
            let _ = write!(out, " {name}=\"{}\"", escape(value).replace('"', "&quot;"));
        }
        if !self.children.is_empty() {
            out.push_str(">\n");
            self.children.iter().for_each(|child| child.write(out, depth + 1));
            let _ = writeln!(out, "{indent}</{}>", self.tag);
        } else if self.text.is_empty() {
            out.push_str("/>\n");
        } else {
            let _ = writeln!(out, ">{}</{}>", escape(&self.text), self.tag);
        }
    }
}

pub(super) fn write_comment(out: &mut String, text: &str, depth: usize) {
    let mut text = printable(text.trim());
    while text.contains("--") {
        text = text.replace("--", "- -");
    }
    if !text.is_empty() {
        let _ = writeln!(out, "{}<!-- {text} -->", "  ".repeat(depth));
    }
}

fn escape(text: &str) -> String {
    // `->` stays as it is, for whoever reads the file; only `]]>` must not.
    let text = printable(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    text.replace("-&gt;", "->")
}

/// XML cannot hold most control characters, even as references.
fn printable(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{fffe}' | '\u{ffff}') {
            out.extend(c.escape_default().filter(|c| !matches!(c, '{' | '}')));
        } else {
            out.push(c);
        }
    }
    out
}
