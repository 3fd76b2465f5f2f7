//! The second screen: the tree of expressions, globals, and each frame's locals.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::Line;
use rookscope_session::Scope;
use rookscope_session::heap::human_bytes;
use rookscope_session::tree::{EXPRESSIONS, Expressions, GLOBALS, Node, NodeKind};

use crate::keys::{Command, Cursor};
use crate::model::Model;
use crate::text::{self, BAD, BOLD, CHANGED, FAINT, NAME, PLAIN, left, right, span};
use crate::tree::Branch;

/// Above the rows are the columns' names; below them, a rule and two lines about the selection.
const HEAD: u16 = 1;
const FOOT: u16 = 3;
/// How many lines beyond the screen are read.
const AHEAD: u64 = 60;

pub(crate) struct ValuesScreen {
    tree: Branch,
    expressions: Expressions,
    /// The row that was followed, whose contents fill the screen.
    base: Vec<u64>,
    /// The path of the selected row, from the root of the tree.
    selected: Vec<u64>,
    cursor: Cursor,
    /// The selection is kept near the top while the rows below it are still being read.
    is_pinned: bool,
    /// The bases and selections to go back to.
    history: Vec<(Vec<u64>, Vec<u64>, Cursor)>,
}

impl ValuesScreen {
    pub(crate) fn new() -> Self {
        let mut tree = Branch::default();
        tree.open(&[GLOBALS]);
        let (base, cursor, history) = Default::default();
        ValuesScreen {
            tree,
            expressions: Arc::new([]),
            base,
            selected: vec![GLOBALS, 0],
            cursor,
            is_pinned: false,
            history,
        }
    }

    fn lines(&self) -> u64 {
        self.tree.branch(&self.base).map_or(0, Branch::lines)
    }

    fn path_of(&self, line: u64) -> Vec<u64> {
        [self.base.clone(), self.tree.branch(&self.base).map_or(vec![0], |view| view.path_of(line))]
            .concat()
    }

    /// The path of the row that is shown as selected, which is the nearest to the one wanted.
    fn current(&self) -> Vec<u64> {
        self.path_of(self.cursor.at)
    }

    pub(crate) fn selection(&self) -> Option<&Node> {
        Some(self.tree.row(&self.current())?.node)
    }

    /// What a jump or a filter applies to: the selection if it is open, or else what holds it.
    pub(crate) fn container(&self) -> Option<(Vec<u64>, Node)> {
        let mut path = self.current();
        let holds_items = |node: &Node| {
            node.can_open && !node.name.starts_with('[') && node.summary.starts_with("size=")
        };
        if self.tree.branch(&path).is_none()
            && !self.selection().is_some_and(holds_items)
            && path.len() > 1
        {
            path.pop();
        }
        let node = self.tree.row(&path)?.node.clone();
        let is_raw = self.tree.branch(&path).is_some_and(|branch| branch.is_raw);
        Some((path, if is_raw { node.raw() } else { node }))
    }

    /// Selects a row, with the whole tree in view, and opens it.
    pub(crate) fn reveal(&mut self, path: Vec<u64>) {
        (self.base, self.history) = Default::default();
        (1..path.len()).for_each(|depth| self.filter(&path[..depth], None));
        self.tree.open(&path);
        self.select(path);
    }

    /// Selects a row and puts it near the top.
    pub(crate) fn select(&mut self, path: Vec<u64>) {
        self.tree.open(&path[..path.len() - 1]);
        (self.selected, self.is_pinned) = (path, true);
    }

    pub(crate) fn add_expression(&mut self, text: String, scope: Scope) {
        let entry = (text, scope);
        let position = self
            .expressions
            .iter()
            .position(|known| *known == entry)
            .unwrap_or(self.expressions.len());
        if position == self.expressions.len() {
            self.expressions = self.expressions.iter().cloned().chain([entry]).collect();
        }
        self.reveal(vec![EXPRESSIONS, position as u64]);
    }

    pub(crate) fn filter(&mut self, path: &[u64], words: Option<String>) {
        let branch = self.tree.open(path);
        if branch.filter != words {
            *branch = Branch::new(branch.is_raw, words);
            self.select([path, &[0]].concat());
        }
    }

    /// Undoes a filter or a `follow`. False if there is none.
    pub(crate) fn go_back(&mut self) -> bool {
        let path = self.current();
        let is_filtered = |depth: &usize| {
            self.tree.branch(&path[..*depth]).is_some_and(|branch| branch.filter.is_some())
        };
        if let Some(depth) = (self.base.len()..=path.len()).rev().find(is_filtered) {
            self.filter(&path[..depth], None);
            return true;
        }
        self.is_pinned = false;
        self.history.pop().map(|before| (self.base, self.selected, self.cursor) = before).is_some()
    }

    pub(crate) fn apply(&mut self, command: Command) {
        self.is_pinned = false;
        let path = self.current();
        let (is_open, can_open) =
            (self.tree.branch(&path).is_some(), self.selection().is_some_and(|node| node.can_open));
        match command {
            Command::Move(motion) => {
                self.cursor.apply(motion, self.lines());
                self.selected = self.current();
            }
            Command::Click { row, .. } => {
                match self.cursor.click(row.checked_sub(HEAD), self.lines()) {
                    true => self.apply(Command::Enter),
                    false => self.selected = self.current(),
                }
            }
            Command::Enter | Command::Left
                if is_open
                    && (can_open || self.tree.branch(&path).is_some_and(|open| open.is_raw)) =>
            {
                self.tree.close(&path);
                self.selected = path;
            }
            Command::Left if path.len() > self.base.len() + 1 => {
                self.selected = path[..path.len() - 1].into()
            }
            Command::Left => _ = self.go_back(),
            Command::Right if is_open => self.selected = [&path[..], &[0]].concat(),
            Command::Enter | Command::Right if can_open => {
                self.tree.open(&path);
                self.is_pinned = self.cursor.at + 3 >= self.cursor.top + self.cursor.height;
                self.selected = path;
            }
            Command::Follow if can_open => {
                self.tree.open(&path);
                let base = std::mem::replace(&mut self.base, path.clone());
                self.history.push((base, path.clone(), self.cursor));
                self.select([&path[..], &[0]].concat());
            }
            Command::Raw if self.selection().is_some_and(|node| node.value().is_some()) => {
                let branch = self.tree.open(&path);
                *branch = Branch::new(!branch.is_raw, None);
                self.selected = path;
            }
            _ => {}
        }
    }

    pub(crate) fn update(&mut self, model: &Model, area: Rect) {
        let root = Node::root(&model.session, model.scope, self.expressions.clone());
        let (version, analysis) =
            ((model.session.id(), self.expressions.len()), model.current_analysis());
        self.tree.load(&root, &self.selected, version, analysis);
        // Reading rows can change how many there are, and so which are shown.
        for _ in 0..2 {
            let Some(view) = self.tree.branch(&self.base) else { return };
            self.cursor.at = view.line_of(&self.selected[self.base.len()..]);
            if self.is_pinned {
                self.cursor.top = self.cursor.at.saturating_sub(2);
            }
            self.cursor.fit(view.lines(), area.height.saturating_sub(HEAD + FOOT));
            let paths: Vec<_> =
                self.cursor.shown(view.lines()).map(|line| self.path_of(line)).collect();
            paths.iter().for_each(|path| self.tree.load(&root, path, version, analysis));
        }
        // A list has to be walked to each page, so the next is started before it is needed.
        let shown = self.cursor.shown(self.lines());
        let has_all = shown.clone().all(|line| self.tree.row(&self.path_of(line)).is_some());
        for line in [shown.end + AHEAD, shown.start.saturating_sub(AHEAD)] {
            if has_all && line < self.lines() {
                self.tree.load(&root, &self.path_of(line), version, analysis);
            }
        }
    }

    pub(crate) fn draw(&self, buffer: &mut Buffer, mut area: Rect) {
        let paths: Vec<_> =
            self.cursor.shown(self.lines()).map(|line| self.path_of(line)).collect();
        let width = usize::from(area.width);
        let longest = paths
            .iter()
            .filter_map(|path| {
                Some(
                    2 * (path.len() - self.base.len())
                        + 1
                        + self
                            .tree
                            .row(path)
                            .filter(|row| row.node.value().is_some())?
                            .node
                            .name
                            .len(),
                )
            })
            .max();
        // The width grows in steps of 8, so that the columns seldom move while scrolling.
        let name = longest.unwrap_or(0).next_multiple_of(8).clamp(24, (width * 2 / 5).max(24));
        let address = if width >= 110 { 16 } else { 0 };
        let ty = if width >= 70 { (width / 5).min(50) } else { 0 };
        let columns = [name, width.saturating_sub(name + ty + address + 13), ty, address];

        let title =
            self.tree.row(&self.base).map_or("NAME".into(), |base| format!("{} ▸", base.node.name));
        let cells = [
            format!(" {title}"),
            "VALUE".into(),
            "TYPE".into(),
            "ADDRESS".into(),
            "RETAINED".into(),
        ];
        let styles = [if self.base.is_empty() { FAINT } else { BOLD }, FAINT, FAINT];
        text::draw(
            buffer,
            text::take_top(&mut area, HEAD),
            [in_columns(cells, columns, styles)],
            None,
        );
        let rows = text::take_top(&mut area, self.cursor.height as u16);
        text::draw(
            buffer,
            rows,
            paths.iter().map(|path| self.row(path, columns)),
            Some(self.cursor.at - self.cursor.top),
        );
        text::draw(buffer, area, self.details(width), None);
    }

    fn row(&self, path: &[u64], columns: [usize; 4]) -> Line<'static> {
        let indent = " ".repeat((2 * (path.len() - self.base.len()) - 1).min(columns[0] / 2));
        let Some(shown) = self.tree.row(path) else {
            return span(format!("{indent}  reading…"), FAINT).into();
        };
        let (node, branch) = (shown.node, self.tree.branch(path));
        let sign = match branch {
            Some(branch) if !branch.is_counted() => '…',
            Some(branch) if node.can_open || branch.count() > 0 => '▾',
            _ if node.can_open => '▸',
            _ => ' ',
        };
        let remark = match branch {
            _ if matches!(&node.kind, NodeKind::Expressions(all) if all.is_empty()) => {
                "press : to add one".into()
            }
            Some(branch @ Branch { filter: Some(words), .. }) => {
                let more = if branch.has_more_matches() { "+" } else { "" };
                format!("({}{more} with \"{words}\") ", branch.count())
            }
            Some(Branch { is_raw: true, .. }) => "(raw) ".into(),
            Some(branch)
                if node.summary.is_empty()
                    || (matches!(node.kind, NodeKind::Frame(_) | NodeKind::TaskFrame(..))
                        && branch.count() == 0) =>
            {
                if branch.is_counted() && branch.count() == 0 {
                    "(nothing) ".into()
                } else {
                    String::new()
                }
            }
            _ if shown.has_changed => "* ".into(),
            _ => String::new(),
        };
        if node.value().is_none() {
            // A thread, a frame or a failure has no type or size, and needs the room.
            let width: usize = columns.iter().sum();
            let name = format!("{indent}{sign} {}", node.name);
            let name = left(
                &name,
                name.chars().count().clamp(columns[0], columns[0].max(width * 3 / 4)),
                if path.len() == 1 { BOLD } else { NAME },
            );
            return vec![
                name,
                span(
                    format!(" {remark}{}", node.summary),
                    if node.has_failed { BAD } else { FAINT },
                ),
            ]
            .into();
        }
        let address = node.address.map(|address| format!("{address:#x}"));
        let retained = Some(shown.heap.retained).filter(|&bytes| bytes > 0).map(human_bytes);
        let freed = if shown.heap.is_dangling { "(freed) " } else { "" };
        let cells = [
            format!("{indent}{sign} {}", node.name),
            format!("{remark}{freed}{}", node.summary),
            node.type_name.clone(),
            address.unwrap_or_default(),
            retained.unwrap_or_default(),
        ];
        let value = match () {
            () if node.has_failed || shown.heap.is_dangling => BAD,
            () if shown.has_changed => CHANGED,
            () => PLAIN,
        };
        in_columns(cells, columns, [NAME, value, FAINT])
    }

    fn details(&self, width: usize) -> Vec<Line<'static>> {
        let position =
            format!(" {} of {} ", text::grouped(self.cursor.at + 1), text::grouped(self.lines()));
        let mut lines =
            vec![span(format!("{position:─>0$}──", width.saturating_sub(2)), FAINT).into()];
        if let Some(node) = self.selection() {
            let name = if node.expression.is_empty() { &node.name } else { &node.expression };
            let name = text::cut(name, width / 2);
            let summary = text::cut(&node.summary, width.saturating_sub(name.chars().count() + 4));
            lines.push(
                vec![
                    span(format!(" {name}  "), BOLD),
                    span(summary, if node.has_failed { BAD } else { PLAIN }),
                ]
                .into(),
            );
            let address = node.address.map(|at| format!(" at {at:#x}")).unwrap_or_default();
            lines.push(
                span(
                    format!(
                        " {}{address}",
                        text::cut(&node.type_name, width.saturating_sub(address.len() + 2))
                    ),
                    FAINT,
                )
                .into(),
            );
        }
        lines
    }
}

fn in_columns(
    cells: [String; 5],
    widths: [usize; 4],
    styles: [ratatui::style::Style; 3],
) -> Line<'static> {
    let mut spans = Vec::new();
    for (column, width) in widths.into_iter().enumerate().filter(|(_, width)| *width > 0) {
        spans.extend([
            left(&cells[column], width - usize::from(column == 3), styles[column.min(2)]),
            span(" ", PLAIN),
        ]);
    }
    spans.push(right(&cells[4], 9, styles[2]));
    spans.into()
}
