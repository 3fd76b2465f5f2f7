//! A [`Tree`] as lines of text.

use std::fmt;

use super::tree::Node;
use crate::render::{Role, Tree};

/// What a piece of a line is, so that a front end can colour it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Highlight {
    /// A value, or punctuation.
    Plain,
    /// A child's name.
    Name,
    /// What stands for a value that could not be had.
    Failure,
    /// What stands for children that were left out.
    Gap,
}

type Line = Vec<(Highlight, String)>;

impl Tree {
    /// The width of the `Display` form.
    pub const COLUMNS: usize = 100;

    /// The multi-line form, each line in pieces. Children that have none of their own share their
    /// parent's line if it fits `columns`. Control characters are escaped only in quoted text.
    pub fn lines(&self, columns: usize) -> Vec<Vec<(Highlight, String)>> {
        let mut lines = Vec::new();
        self.write(&self.nodes[0], 0, columns, &mut lines);
        lines
    }

    fn write(&self, node: &Node, depth: usize, columns: usize, lines: &mut Vec<Line>) {
        let indent = |depth: usize| plain(&"  ".repeat(depth));
        let mut line = vec![indent(depth)];
        line.extend(entry(node, true));
        if node.is_leaf() {
            return lines.push(line);
        }
        line.push(plain(if node.headline.is_empty() { "{" } else { " {" }));
        if let Some(rest) = self.inline(node)
            && (node.children.is_empty() || width(&line) + width(&rest) <= columns)
        {
            line.extend(rest);
            return lines.push(line);
        }
        lines.push(line);
        for part in self.parts(node) {
            match part {
                Ok(child) => self.write(child, depth + 1, columns, lines),
                Err(gap) => lines.push(vec![indent(depth + 1), gap]),
            }
        }
        lines.push(vec![indent(depth), plain("}")]);
    }

    /// The children and the closing brace on one line, unless one has children or has failed.
    fn inline(&self, node: &Node) -> Option<Line> {
        let mut line = Line::new();
        for part in self.parts(node) {
            if !line.is_empty() {
                line.push(plain(", "));
            }
            match part {
                Ok(child) if !child.is_leaf() || child.is_failure => {
                    return None;
                }
                Ok(child) => line.extend(entry(child, !matches!(child.role, Role::Position(_)))),
                Err(gap) => line.push(gap),
            }
        }
        line.push(plain("}"));
        Some(line)
    }

    /// The children, with the text for those that were left out in its place.
    fn parts(&self, node: &Node) -> Vec<Result<&Node, (Highlight, String)>> {
        let mut parts: Vec<_> = node.children.iter().map(|&at| Ok(&self.nodes[at])).collect();
        if let Some((position, count)) = node.gap {
            let text = match count {
                Some(count) => format!("... {count} more"),
                None if parts.is_empty() => "...".to_owned(),
                None => "... more".to_owned(),
            };
            parts.insert(position, Err((Highlight::Gap, text)));
        }
        parts
    }
}

fn entry(node: &Node, with_name: bool) -> Line {
    let mut line = Line::new();
    if with_name && !node.name.is_empty() && node.role != Role::End {
        line.extend([(Highlight::Name, node.name.clone()), plain(" = ")]);
    }
    line.push((
        if node.is_failure { Highlight::Failure } else { Highlight::Plain },
        node.headline.clone(),
    ));
    line
}

fn plain(text: &str) -> (Highlight, String) {
    (Highlight::Plain, text.to_owned())
}

fn width(line: &Line) -> usize {
    line.iter().map(|(_, text)| text.chars().count()).sum()
}

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        for (number, line) in self.lines(Tree::COLUMNS).iter().enumerate() {
            f.write_str(if number == 0 { "" } else { "\n" })?;
            line.iter().try_for_each(|(_, text)| f.write_str(text))?;
        }
        Ok(())
    }
}
