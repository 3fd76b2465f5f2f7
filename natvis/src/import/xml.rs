//! Reads the XML of files as they are shipped. Each repair keeps every byte in its place, so that
//! positions in the document are positions in the file.

use rookscope_schema::{Diagnostic, SourceFile, Span};
use roxmltree::{Document, Node};
use std::ops::Range;
use std::sync::Arc;

/// How deep elements may nest. The XML parser recurses, so the depth must be bounded.
const MAX_DEPTH: usize = 100;
/// How many entries that are not well-formed may be cut out. Each costs another parse.
const MAX_REPAIRS: usize = 50;

/// The text as well-formed XML, less the entries that are not.
pub(super) fn repair(
    text: &str,
    source: &Arc<SourceFile>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<String, Diagnostic> {
    let mut xml = text.to_owned();
    let comments = mend_comments(&mut xml);
    let outside_comments = |at: &usize| {
        let next = comments.partition_point(|comment| comment.end <= *at);
        !comments.get(next).is_some_and(|comment| comment.contains(at))
    };
    // The declaration may follow a comment, and may name an encoding that the file no longer has.
    if let Some(start) = text.match_indices("<?xml ").map(|(at, _)| at).find(outside_comments)
        && let Some(length) = text[start..].find("?>")
    {
        blank(&mut xml, start..start + length + 2);
    }
    let mut depth = 0_usize;
    for at in text.match_indices(['<', '/']).map(|(at, _)| at).filter(outside_comments) {
        match text.as_bytes()[at..] {
            [b'<', b'/', ..] | [b'/', b'>', ..] => depth = depth.saturating_sub(1),
            [b'<', next, ..] if next != b'!' && next != b'?' => depth += 1,
            _ => {}
        }
        if depth > MAX_DEPTH {
            let message = format!("elements are nested more than {MAX_DEPTH} deep");
            return Err(Diagnostic::error(Span::new(source, at..at + 1), message));
        }
    }

    let find_all = |tag| text.match_indices(tag).map(|(at, _)| at).filter(outside_comments);
    let starts: Vec<_> = find_all("<Type").collect();
    let end_of_entries = find_all("</AutoVisualizer").last();
    for repairs in 0.. {
        let Err(error) = Document::parse(&xml) else { break };
        let at = offset(&xml, &error);
        let span = Span::new(source, at..at);
        let problem = error.to_string().replace(&format!(" at {}", error.pos()), "");
        let next = starts.partition_point(|start| *start <= at);
        let entry = next.checked_sub(1).zip(starts.get(next).copied().or(end_of_entries));
        let entry = entry.map(|(index, end)| starts[index]..end);
        match entry.filter(|entry| !xml.get(entry.clone()).unwrap_or_default().trim().is_empty()) {
            Some(entry) if repairs < MAX_REPAIRS && at <= entry.end => {
                let message = format!("this entry is left out: it is not valid XML: {problem}");
                warnings.push(Diagnostic::warning(span, message));
                blank(&mut xml, entry);
            }
            _ => return Err(Diagnostic::error(span, format!("this is not valid XML: {problem}"))),
        }
    }
    Ok(xml)
}

fn blank(xml: &mut String, range: Range<usize>) {
    let spaces = xml[range.clone()].bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' });
    let spaces: String = spaces.collect();
    xml.replace_range(range, &spaces);
}

/// Empties the comments, in which XML forbids `--`. Their text is taken from the file.
fn mend_comments(xml: &mut String) -> Vec<Range<usize>> {
    let mut comments = Vec::new();
    let mut at = 0;
    while let Some(start) = xml[at..].find("<!--").map(|found| at + found + 4)
        && let Some(end) = xml[start..].find("-->").map(|found| start + found)
    {
        blank(xml, start..end);
        comments.push(start..end);
        at = end;
    }
    comments
}

fn offset(xml: &str, error: &roxmltree::Error) -> usize {
    use roxmltree::Error::{UnclosedRootNode, UnexpectedEndOfStream};
    if matches!(error, UnclosedRootNode | UnexpectedEndOfStream) {
        return xml.len();
    }
    let position = error.pos();
    let lines = xml.split_inclusive('\n').take(position.row as usize - 1);
    let line: usize = lines.map(str::len).sum();
    let column = xml[line..].chars().take(position.col as usize - 1);
    line + column.map(char::len_utf8).sum::<usize>()
}

/// The name without its namespace, which files get wrong or leave out.
pub(super) fn tag<'a>(node: Node<'a, '_>) -> &'a str {
    node.tag_name().name()
}

pub(super) fn children<'a, 'i>(node: Node<'a, 'i>, wanted: &str) -> Vec<Node<'a, 'i>> {
    node.children().filter(|child| tag(*child) == wanted).collect()
}

pub(super) fn flag(node: Node, attribute: &str) -> Option<bool> {
    node.attribute(attribute).map(|value| matches!(value.trim(), "true" | "True" | "1"))
}

/// The text in an element, which comments may interrupt.
pub(super) fn text(node: Node) -> String {
    node.children().filter(Node::is_text).filter_map(|child| child.text()).collect()
}

/// The lines of a comment, without the indentation that they share.
pub(super) fn comment_lines(comment: Node, file: &str) -> Vec<String> {
    let range = comment.range();
    let text = file[range.start + 4..range.end - 3].replace('\t', "    ");
    let mut lines = text.lines().map(|line| line.replace(char::is_control, " "));
    let first = lines.next().unwrap_or_default();
    let rest: Vec<_> = lines.collect();
    let indents = rest.iter().filter_map(|line| line.find(|c| c != ' '));
    let indent = indents.min().unwrap_or(0);
    let rest = rest.iter().map(|line| line.get(indent..).unwrap_or_default().trim_end());
    let joined = [first.trim()].into_iter().chain(rest).collect::<Vec<_>>().join("\n");
    joined.trim().lines().map(String::from).collect()
}

/// Each child element, with the comments before it and on the line that it ends. The last also
/// gets those after it.
pub(super) fn commented<'a, 'i>(
    parent: Node<'a, 'i>,
    file: &str,
) -> Vec<(Node<'a, 'i>, Vec<String>)> {
    let mut found: Vec<(Node, Vec<String>)> = Vec::new();
    let mut pending = Vec::new();
    for child in parent.children() {
        if child.is_element() {
            found.push((child, std::mem::take(&mut pending)));
        } else if child.is_comment() {
            let lines = comment_lines(child, file);
            match found.last_mut() {
                Some((last, comments))
                    if !file[last.range().end..child.range().start].contains('\n') =>
                {
                    comments.extend(lines);
                }
                _ => pending.extend(lines),
            }
        }
    }
    if let Some((_, comments)) = found.last_mut() {
        comments.extend(pending);
    }
    found
}
