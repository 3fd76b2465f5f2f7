//! Translates a Natvis file to a layout file with the meaning that it has in Visual Studio.
//!
//! `xml` first repairs what shipped files get wrong. The `Importer` then turns each `Type` element
//! into a layout (`entry`), with a file for each kind of child: `arrays`, `linked`, `custom` and
//! `intrinsic`. `text` parses the expressions and display strings inside them. `finish` does what
//! needs all the entries, and leaves out those that do not pass the layout language's checks.

mod arrays;
mod custom;
mod debugger_functions;
mod entry;
mod finish;
mod intrinsic;
mod linked;
mod statements;
mod stl;
mod text;
mod type_macros;
mod xml;

use crate::build::node_count;
use rookscope_schema::plan::{BUILT_IN_FUNCTIONS, OVERRIDABLE_FUNCTIONS};
use rookscope_schema::{Diagnostic, Diagnostics, Expr, File, MAX_FILE_SIZE, SourceFile, Span};
use roxmltree::{Document, Node};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use xml::{children, comment_lines, commented, tag};

/// The most nodes that an expression may have once others are pasted into it.
const MAX_NODES: usize = 2000;

/// A file of layouts, and what was left out of it.
#[derive(Debug)]
pub struct Imported {
    /// The layouts. Their spans point into the text that they came from.
    pub file: File,
    /// In the order of the text.
    pub warnings: Vec<Diagnostic>,
}

/// Why an element cannot be imported.
struct ImportError {
    span: Span,
    reason: String,
}

type ImportResult<T> = Result<T, ImportError>;

fn fail<T>(span: &Span, reason: impl Into<String>) -> ImportResult<T> {
    Err(ImportError { span: span.clone(), reason: reason.into() })
}

fn check_size(e: &Expr) -> ImportResult<()> {
    if node_count(e) > MAX_NODES { fail(&e.span, "this expression is too large") } else { Ok(()) }
}

struct Importer<'a> {
    text: &'a str,
    source: Arc<SourceFile>,
    /// The `LocalizedString`s, by `Id`.
    strings: BTreeMap<String, String>,
    /// The names of the intrinsics outside any entry.
    global_functions: BTreeSet<String>,
    /// The names of all intrinsics, wherever they are.
    declared_functions: BTreeSet<String>,
    warnings: Vec<Diagnostic>,
}

/// Reads the text of the Natvis file `name`. It is an error only if the file as a whole is no
/// Natvis; a bad entry costs that entry, and a bad optional element costs that element.
pub fn import(name: &str, text: &str) -> Result<Imported, Diagnostics> {
    if text.len() > MAX_FILE_SIZE {
        let message = format!("{name} is larger than {} MiB", MAX_FILE_SIZE >> 20);
        return Err(Diagnostic::error(Span::default(), message).into());
    }
    let source = SourceFile::new(name, text);
    let mut warnings = Vec::new();
    let xml = xml::repair(text, &source, &mut warnings)?;
    let at_start = |message: String| Diagnostic::error(Span::new(&source, 0..0), message);
    let document = Document::parse(&xml).map_err(|error| at_start(error.to_string()))?;
    let root = document.root_element();
    if tag(root) != "AutoVisualizer" {
        let message =
            format!("this is no Natvis file: its root is `{}`, not `AutoVisualizer`", tag(root));
        return Err(at_start(message).into());
    }

    let strings = children(root, "LocalizedStrings").into_iter().flat_map(|list| list.children());
    let intrinsics = children(root, "Intrinsic").into_iter();
    let mut importer = Importer {
        text,
        source,
        strings: strings.filter_map(|s| Some((s.attribute("Id")?.into(), xml::text(s)))).collect(),
        global_functions: intrinsics
            .filter_map(|f| f.attribute("Name"))
            .map(String::from)
            .collect(),
        declared_functions: (root.descendants().filter(|node| tag(*node) == "Intrinsic"))
            .filter_map(|f| f.attribute("Name"))
            .map(String::from)
            .collect(),
        warnings,
    };
    let mut file = importer.file(root);
    importer.finish(&mut file);
    importer.warnings.sort_by_key(|warning| warning.span.range().start);
    Ok(Imported { file, warnings: importer.warnings })
}

impl Importer<'_> {
    fn file(&mut self, root: Node) -> File {
        let mut file = File::default();
        let outside = root.document().root().children().filter(Node::is_comment);
        file.comments = outside.flat_map(|comment| comment_lines(comment, self.text)).collect();
        for (node, comments) in commented(root, self.text) {
            match tag(node) {
                // The generator wrote these for VS Code; the entries after them say the same in full.
                "Type" if node.attribute("IncludeView") == Some(crate::generate::MIENGINE_VIEW) => {
                }
                "Type" => match self.entry(node, comments) {
                    Ok(layouts) => file.layouts.extend(layouts),
                    Err(failure) => {
                        let name = node.attribute("Name").unwrap_or_default();
                        self.leave_out(&format!("the entry for `{name}`"), failure);
                    }
                },
                "Intrinsic" => match self.intrinsic(node) {
                    Ok(function) => {
                        file.functions
                            .extend(function.map(|f| rookscope_schema::Function { comments, ..f }));
                    }
                    Err(failure) => self.leave_out("this intrinsic", failure),
                },
                "LocalizedStrings" => {}
                // A file may hold hundreds of these, so only the first gets a warning.
                "HResult" if node.prev_siblings().skip(1).any(|other| tag(other) == "HResult") => {}
                _ => self.ignore(node),
            }
        }
        file
    }

    fn warn(&mut self, span: &Span, message: impl Into<String>) {
        self.warnings.push(Diagnostic::warning(span.clone(), message.into()));
    }

    fn leave_out(&mut self, what: &str, failure: ImportError) {
        self.warn(&failure.span, format!("{what} is left out: {}", failure.reason));
    }

    /// Warns that an element has no effect, and why.
    fn ignore(&mut self, node: Node) {
        let reason = match tag(node) {
            "UIVisualizer" | "CustomVisualizer" => "it needs a Visual Studio extension",
            "HResult" => "it and any that follow describe error codes, not types",
            "Version" => "a layout applies to any module in which it binds",
            _ => "Natvis has no such element in this place",
        };
        let start = node.range().start;
        let span = Span::new(&self.source, start..start + 1 + tag(node).len());
        self.warn(&span, format!("`{}` is ignored: {reason}", tag(node)));
    }

    fn is_global_function(&self, name: &str) -> bool {
        self.global_functions.contains(name)
            || BUILT_IN_FUNCTIONS.iter().any(|(known, _)| *known == name)
            || !self.declared_functions.contains(name)
                && OVERRIDABLE_FUNCTIONS.iter().any(|(known, _)| *known == name)
    }

    fn span(&self, node: Node) -> Span {
        Span::new(&self.source, node.range())
    }

    /// Where an element's text is, without the space around it.
    fn text_span(&self, node: Node) -> Span {
        let Some((first, last)) = node.first_child().zip(node.last_child()) else {
            return self.span(node);
        };
        let range = first.range().start..last.range().end;
        let text = &self.text[range.clone()];
        let start = range.end - text.trim_start().len();
        Span::new(&self.source, start..start + text.trim().len())
    }

    fn attribute<'a>(&self, node: Node<'a, '_>, name: &str) -> Option<(&'a str, Span)> {
        let attribute = node.attribute_node(name)?;
        Some((attribute.value(), Span::new(&self.source, attribute.range_value())))
    }

    fn required<'a>(&self, node: Node<'a, '_>, name: &str) -> ImportResult<(&'a str, Span)> {
        let missing = || fail(&self.span(node), format!("`{}` needs a `{name}`", tag(node)));
        self.attribute(node, name).map_or_else(missing, Ok)
    }

    /// The `Name` of a variable, a function or a parameter.
    fn identifier<'a>(&self, node: Node<'a, '_>) -> ImportResult<&'a str> {
        let (name, span) = self.required(node, "Name")?;
        let name = name.trim();
        let is_name =
            name.starts_with(|c: char| !c.is_numeric()) && name.chars().all(text::is_word);
        if is_name { Ok(name) } else { fail(&span, format!("`{name}` cannot be a name")) }
    }

    fn child<'a, 'i>(&self, node: Node<'a, 'i>, name: &str) -> ImportResult<Node<'a, 'i>> {
        let missing = || fail(&self.span(node), format!("`{}` needs a `{name}`", tag(node)));
        children(node, name).first().copied().map_or_else(missing, Ok)
    }
}
