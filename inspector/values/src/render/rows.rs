//! A value's children under the names that people see, with `expand`s and bases flattened.

use crate::base::{Elements, Failure, Value};
use crate::render::{MAX_DEPTH, join, line, too_deep};
use crate::value::{Child, Children, Item, Items, Key, LayoutView, Members, Reader, Shape};

/// A container with fewer items is iterated together with its fields, which keeps them in source
/// order. A larger one gets an iterator of its own, which can jump.
const FEW_ITEMS: u64 = 1000;

/// One child.
#[derive(Clone)]
pub struct Row {
    /// `count_`, `[3]`, `["key"]`; `*` for what a pointer points at; `[error]` for a walk's
    /// failure; `[cycle]` for an object that expands to itself.
    pub name: String,
    /// What it is to its parent.
    pub role: Role,
    /// The child, or why there are no more items.
    pub value: Result<Value, Failure>,
}

/// What a child is to its parent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A member, field or group.
    Named,
    /// An element or item at this position, with no key.
    Position(u64),
    /// An item at this position, with a key or label.
    Keyed(u64),
    /// What a pointer points at, if that has no children of its own.
    Pointee,
    /// The failure that ends a walk.
    End,
}

/// The children of a value, read as they are asked for. `nth` takes constant time wherever the
/// layout has random access.
pub struct Rows<'i> {
    reader: &'i Reader,
    /// What is left to give, the next on top.
    pending: Vec<Pending<'i>>,
    /// The objects that were expanded to get here.
    expanded: Vec<(u64, u32)>,
    skips_items: bool,
    skipped: Option<u64>,
}

/// Something that gives rows.
enum Pending<'i> {
    One(Row),
    /// Another value's children, and how many `expand`s deep they are.
    Expand(Value, usize),
    Members(Members<'i>),
    Elements(Elements, u64),
    Children {
        view: LayoutView<'i>,
        children: Children<'i>,
        next: u64,
        depth: usize,
    },
    Items {
        view: LayoutView<'i>,
        items: Items<'i>,
        next: u64,
    },
}

/// Whether a value has children of its own, which a pointer does not.
pub(crate) fn has_rows(reader: &Reader, value: &Value) -> bool {
    !matches!(reader.shape(value), Shape::Pointer { .. })
        && Rows::new(reader, value).next().is_some()
}

impl Row {
    fn item(reader: &Reader, item: Item) -> Row {
        let (name, role) = match &item.key {
            None => (format!("[{}]", item.index), Role::Position(item.index)),
            Some(Key::Value(key)) => (format!("[{}]", line(reader, key)), Role::Keyed(item.index)),
            Some(Key::Label(pieces)) => (join(reader, pieces, None), Role::Keyed(item.index)),
        };
        Row { name, role, value: Ok(item.value) }
    }

    fn named(name: &str, value: Value) -> Row {
        Row { name: name.to_owned(), role: Role::Named, value: Ok(value) }
    }

    fn end(failure: Failure) -> Row {
        let name = if failure.is_cycle() { "[cycle]" } else { "[error]" };
        Row { name: name.into(), role: Role::End, value: Err(failure) }
    }

    /// Whether it is an element or an item.
    pub fn is_item(&self) -> bool {
        matches!(self.role, Role::Position(_) | Role::Keyed(_))
    }
}

impl<'i> Rows<'i> {
    pub(crate) fn new(reader: &'i Reader, value: &Value) -> Self {
        let (pending, expanded) = Default::default();
        let mut rows = Rows { reader, pending, expanded, skips_items: false, skipped: Some(0) };
        match reader.shape(value) {
            Shape::Pointer { target: Some(target), .. } if !has_rows(reader, &target) => {
                rows.push(Row { name: "*".into(), role: Role::Pointee, value: Ok(target) });
            }
            Shape::Failed(_) => {}
            shape => rows.open(shape, 0),
        }
        rows
    }

    /// Leaves out the remaining items and elements, without walking them. Named children go on.
    pub fn skip_items(&mut self) {
        self.skips_items = true;
    }

    /// How many items `skip_items` has left out so far; `None` if only a long walk could tell.
    pub fn skipped(&self) -> Option<u64> {
        self.skipped
    }

    fn push(&mut self, row: Row) {
        self.pending.push(Pending::One(row));
    }

    fn open(&mut self, shape: Shape<'i>, depth: usize) {
        if depth > MAX_DEPTH {
            return self.push(Row::end(too_deep()));
        }
        match shape {
            Shape::Failed(failure) => self.push(Row::end(failure)),
            Shape::Pointer { target: Some(target), .. } => {
                self.pending.push(Pending::Expand(target, depth + 1));
            }
            Shape::Array(elements) => self.pending.push(Pending::Elements(elements, 0)),
            Shape::Record(members) | Shape::Variant { fields: members, .. } => {
                self.pending.push(Pending::Members(members));
            }
            Shape::Inherits { members, base } => {
                self.pending.extend([Pending::Expand(base, depth + 1), Pending::Members(members)]);
            }
            Shape::Layout(view) if view.keeps_members() => {
                self.pending.push(Pending::Members(view.members()));
            }
            Shape::Layout(view) if self.expanded.contains(&view.identity()) => {
                self.push(Row::end(Failure::cycle()));
            }
            Shape::Layout(view) => {
                self.expanded.push(view.identity());
                let children = view.children();
                self.pending.push(Pending::Children { view, children, next: 0, depth });
            }
            _ => {}
        }
    }

    /// Takes one step, which may give no row. `None` at the end.
    fn step(&mut self) -> Option<Option<Row>> {
        let reader = self.reader;
        Some(match self.pending.pop()? {
            Pending::One(row) => Some(row),
            Pending::Expand(value, depth) => {
                self.open(reader.shape(&value), depth);
                None
            }
            Pending::Members(mut members) => members.next().map(|(member, value)| {
                self.pending.push(Pending::Members(members));
                // A tuple's fields are `__0`, `__1`… in debug info.
                let position = member.name.strip_prefix("__").filter(|n| n.parse::<u32>().is_ok());
                Row::named(position.unwrap_or(&member.name), value)
            }),
            Pending::Elements(elements, next) if self.skips_items || next >= elements.len() => {
                self.count_skipped(Some(elements.len() - next));
                None
            }
            Pending::Elements(elements, next) => {
                let item = Item { index: next, key: None, value: elements.get(next) };
                self.pending.push(Pending::Elements(elements, next + 1));
                Some(Row::item(reader, item))
            }
            Pending::Items { view, next, .. } if self.skips_items => {
                self.count_skipped(items_after(&view, next));
                None
            }
            Pending::Items { view, mut items, next } => match items.next() {
                Some(Ok(item)) => {
                    self.pending.push(Pending::Items { view, items, next: next + 1 });
                    Some(Row::item(reader, item))
                }
                end => end.and_then(Result::err).map(Row::end),
            },
            Pending::Children { view, children, next, depth } => {
                self.step_children(view, children, next, depth)
            }
        })
    }

    /// `next` is the position of the next item, or `u64::MAX` once the items are dealt with.
    fn step_children(
        &mut self,
        view: LayoutView<'i>,
        mut children: Children<'i>,
        mut next: u64,
        depth: usize,
    ) -> Option<Row> {
        if self.skips_items && next != u64::MAX && view.has_items() {
            self.count_skipped(items_after(&view, next));
            children.skip_items();
            next = u64::MAX;
        }
        let Some(child) = children.next() else {
            self.expanded.pop();
            return None;
        };
        let (row, source) = match child {
            Child::Field { name, value } => (Some(Row::named(name, value)), None),
            Child::Failed(failure) => (Some(Row::end(failure)), None),
            Child::Expand(value) => (None, Some(Pending::Expand(value, depth + 1))),
            Child::Item(_) if next == 0 && view.count(FEW_ITEMS).is_ok_and(|n| n >= FEW_ITEMS) => {
                children.skip_items();
                next = u64::MAX;
                (None, Some(Pending::Items { items: view.items(), view: view.clone(), next: 0 }))
            }
            Child::Item(item) => {
                next = item.index + 1;
                (Some(Row::item(self.reader, item)), None)
            }
        };
        self.pending.push(Pending::Children { view, children, next, depth });
        self.pending.extend(source);
        row
    }

    fn count_skipped(&mut self, count: Option<u64>) {
        self.skipped = self.skipped.zip(count).map(|(before, more)| before.saturating_add(more));
    }

    /// Passes over up to `wanted` items of the current run, without naming them. Returns how many.
    fn jump(&mut self, wanted: u64) -> u64 {
        match self.pending.last_mut().filter(|_| !self.skips_items) {
            Some(Pending::Elements(elements, next)) => {
                let count = wanted.min(elements.len() - *next);
                *next += count;
                count
            }
            Some(Pending::Items { view, items, next }) => {
                let goal = next.saturating_add(wanted);
                let count = view.count(goal).map_or(0, |end| end.min(goal).saturating_sub(*next));
                *next += count;
                items.skip_to(*next);
                count
            }
            _ => 0,
        }
    }
}

impl Iterator for Rows<'_> {
    type Item = Row;

    fn next(&mut self) -> Option<Row> {
        // Objects that each expand several others, with nothing in them, could take for ever.
        for _ in 0..100_000 {
            if let Some(row) = self.step()? {
                return Some(row);
            }
        }
        self.pending.clear();
        Some(Row::end(Failure::error("too many values expand into nothing")))
    }

    fn nth(&mut self, position: usize) -> Option<Row> {
        let mut left = position as u64;
        loop {
            if left > 0 {
                left -= self.jump(left);
            }
            let row = self.next()?;
            if left == 0 {
                return Some(row);
            }
            left -= 1;
        }
    }
}

fn items_after(view: &LayoutView, position: u64) -> Option<u64> {
    let most = position.saturating_add(10 * FEW_ITEMS);
    let count = view.size().ok()?.or_else(|| view.count(most).ok().filter(|&n| n < most))?;
    Some(count.saturating_sub(position))
}
