//! A `Type` entry as a layout.

use super::statements::{as_one, first_of, only_if, statement, unwrap_only_walk};
use super::text::without_modules;
use super::xml::{self, children, comment_lines, commented, flag, tag};
use super::{ImportResult, Importer, fail, type_macros};
use crate::specifiers::view_name;
use rookscope_schema::{
    Expr, Format, Layout, Pattern, Piece, Priority, Shown, Statement, StatementKind, TypeName,
    Views,
};
use roxmltree::Node;

pub(super) fn views(node: Node) -> Views {
    let list = |attribute| {
        node.attribute(attribute).unwrap_or_default().split(';').filter_map(view_name).collect()
    };
    Views { only: list("IncludeView"), except: list("ExcludeView") }
}

fn summary_of(value: Shown) -> StatementKind {
    StatementKind::Summary(vec![Piece::Value(value)])
}

impl Importer<'_> {
    /// One layout or, for an entry that names its most derived type, two.
    pub(super) fn entry(&mut self, node: Node, comments: Vec<String>) -> ImportResult<Vec<Layout>> {
        let mut patterns = vec![self.pattern(node, node)?];
        for alternative in children(node, "AlternativeType") {
            match self.pattern(alternative, node) {
                Ok(pattern) => patterns.push(pattern),
                Err(failure) => self.leave_out("this name", failure),
            }
        }
        let mut layout = Layout { comments, views: views(node), patterns, body: Vec::new() };
        layout.body = self.body(node, &mut layout.comments)?;
        let add_ins = ["UIVisualizer", "CustomVisualizer"];
        if layout.body.is_empty() && node.children().any(|child| add_ins.contains(&tag(child))) {
            return Ok(Vec::new());
        }
        self.add_pointer_defaults(node, &mut layout.body);
        unwrap_only_walk(&mut layout.body);

        let mut cases = Vec::new();
        for derived in children(node, "MostDerivedType") {
            let mut value = self.shown_in(derived)?;
            value.format.no_address = true;
            value.format.static_type = flag(derived, "IgnoreVTable") == Some(true);
            let kinds = [summary_of(value.clone()), StatementKind::Expand(value)];
            let body = kinds.map(|kind| statement(kind, &self.span(derived)));
            cases.push((self.condition(derived)?, body.into()));
        }
        if cases.is_empty() {
            return Ok(vec![layout]);
        }
        // The derived class must not inherit the redirection to itself.
        let mut exact = layout.clone();
        exact.patterns.iter_mut().for_each(|pattern| pattern.exact = true);
        let is_function = |s: &Statement| matches!(s.kind, StatementKind::Fn(_));
        let (functions, rest) = exact.body.into_iter().partition(is_function);
        cases.push((None, rest));
        exact.body = [functions, first_of(cases, &self.span(node))].concat();
        layout.comments.clear();
        Ok(vec![exact, layout])
    }

    fn pattern(&self, node: Node, entry: Node) -> ImportResult<Pattern> {
        let (text, span) = self.required(node, "Name")?;
        let name = TypeName::parse_pattern(&without_modules(text)).or_else(|errors| {
            fail(
                &span,
                errors.iter().next().map(|error| error.message.as_str()).unwrap_or_default(),
            )
        })?;
        let priority = match node.attribute("Priority").or(entry.attribute("Priority")) {
            Some("Low") => Priority::Low,
            Some("MediumLow") => Priority::MediumLow,
            Some("Medium") | None => Priority::Medium,
            Some("MediumHigh") => Priority::MediumHigh,
            Some("High") => Priority::High,
            Some(other) => return fail(&span, format!("`{other}` is no priority")),
        };
        Ok(Pattern { name, exact: flag(node, "Inheritable") == Some(false), priority, span })
    }

    /// The statements for the children of a `Type`, a `Synthetic` or an `Expand`. Comments for
    /// which there is no statement go to `orphans`.
    fn body(&mut self, parent: Node, orphans: &mut Vec<String>) -> ImportResult<Vec<Statement>> {
        let mut body = Vec::new();
        if parent.first_element_child().is_none() {
            let comments = parent.children().filter(Node::is_comment);
            orphans.extend(comments.flat_map(|comment| comment_lines(comment, self.text)));
        }
        for (node, mut comments) in commented(parent, self.text) {
            let mut found = match self.element(node, &mut comments) {
                Ok(found) => found,
                Err(failure) if flag(node, "Optional") == Some(true) => {
                    self.leave_out("this optional element", failure);
                    Vec::new()
                }
                Err(failure) => return Err(failure),
            };
            match found.first_mut() {
                Some(first) => _ = first.comments.splice(..0, comments),
                None => orphans.extend(comments),
            }
            body.extend(found);
        }
        Ok(body)
    }

    fn element(&mut self, node: Node, comments: &mut Vec<String>) -> ImportResult<Vec<Statement>> {
        let span = self.span(node);
        let one = |kind| vec![statement(kind, &span)];
        if !matches!(tag(node), "Expand" | "Synthetic" | "CustomListItems") {
            let inner = node.descendants().filter(Node::is_comment);
            comments.extend(inner.flat_map(|comment| comment_lines(comment, self.text)));
        }
        let found = match tag(node) {
            "Expand" => return self.body(node, comments),
            "Intrinsic" => {
                let Some(mut function) = self.intrinsic(node)? else { return Ok(Vec::new()) };
                let optional = std::mem::take(&mut function.optional);
                return Ok(vec![Statement {
                    optional,
                    ..statement(StatementKind::Fn(function), &span)
                }]);
            }
            "DisplayString" => {
                let text = xml::text(node);
                if node.has_attribute("LegacyAddin") {
                    self.warn(&span, "a `LegacyAddin` is a DLL that only Visual Studio can run");
                    if text.trim().is_empty() {
                        return Ok(Vec::new());
                    }
                }
                one(StatementKind::Summary(self.template(&text, &self.text_span(node))?))
            }
            "StringView" => one(StatementKind::Text(self.shown_in(node)?)),
            "SmartPointer" => one(StatementKind::Pointer(self.expression_in(node)?)),
            "Item" => {
                one(StatementKind::Field { name: self.label(node)?, value: self.shown_in(node)? })
            }
            "ExpandedItem" => one(StatementKind::Expand(self.shown_in(node)?)),
            "Synthetic" => one(StatementKind::Group {
                name: self.label(node)?,
                body: self.body(node, comments)?,
            }),
            "ArrayItems" => self.array_items(node)?,
            "IndexListItems" => self.index_list_items(node)?,
            "LinkedListItems" | "TreeItems" => self.linked_items(node)?,
            "CustomListItems" => self.custom_list_items(node)?,
            "AlternativeType" | "MostDerivedType" => return Ok(Vec::new()),
            _ => {
                self.ignore(node);
                return Ok(Vec::new());
            }
        };
        let found = only_if(as_one(found, &span), self.condition(node)?);
        let optional = flag(node, "Optional") == Some(true);
        Ok(vec![Statement { optional, views: views(node), ..found }])
    }

    /// A smart pointer looks like its pointer, unless its entry says otherwise.
    fn add_pointer_defaults(&self, node: Node, body: &mut Vec<Statement>) {
        let Some(element) = children(node, "SmartPointer").pop() else { return };
        let Some((pointer, value)) = body.iter().find_map(|s| match &s.kind {
            StatementKind::Pointer(value) => Some((s.clone(), value.clone())),
            _ => None,
        }) else {
            return;
        };
        let like_pointer = |kind| Statement { kind, comments: Vec::new(), ..pointer.clone() };
        let shown = Shown { value: value.clone(), format: Format::default() };
        let always_summarised = body.iter().any(|s| {
            matches!(s.kind, StatementKind::Summary(_))
                && s.condition.is_none()
                && !s.optional
                && s.views == Views::default()
        });
        if !always_summarised {
            body.push(like_pointer(summary_of(shown.clone())));
        }
        if children(node, "Expand").is_empty() && flag(element, "DefaultExpansion") != Some(false) {
            let target =
                Shown { format: Format { no_address: true, ..Format::default() }, ..shown };
            body.push(only_if(like_pointer(StatementKind::Expand(target)), Some(value)));
        }
    }

    fn label(&mut self, node: Node) -> ImportResult<String> {
        let (name, span) = self.required(node, "Name")?;
        if type_macros::has_macro(name) {
            self.warn_of_macro(&span);
        }
        Ok(self.localized(name))
    }

    pub(super) fn condition(&mut self, node: Node) -> ImportResult<Option<Expr>> {
        let text = self.attribute(node, "Condition").filter(|(text, _)| !text.trim().is_empty());
        text.map(|(text, span)| self.expression(text, &span)).transpose()
    }

    pub(super) fn shown_in(&mut self, node: Node) -> ImportResult<Shown> {
        self.shown(&xml::text(node), &self.text_span(node))
    }

    pub(super) fn expression_in(&mut self, node: Node) -> ImportResult<Expr> {
        Ok(self.shown_in(node)?.value)
    }
}
