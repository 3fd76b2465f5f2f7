//! As much of a value as fits some limits, and a record of what did not.

use crate::base::{Failure, Message, Piece, Value};
use crate::message;
use crate::render::{Line, MAX_DEPTH, Role, Row, Rows, has_rows};
use crate::value::{Reader, Shape};

/// How much of a value to show.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The most items of each container.
    pub items: u64,
    /// The most levels below the value.
    pub depth: usize,
    /// The most values in the whole tree. They are spent level by level, so that one large member
    /// hides no other.
    pub values: usize,
    /// The most characters of a string that is the value itself. A string inside it gets a tenth.
    pub text: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Limits::with_items(100)
    }
}

impl Limits {
    /// Limits in proportion to this many items of each container.
    pub fn with_items(items: u64) -> Self {
        let scale = items.clamp(100, 100_000);
        Limits { items, depth: 12, values: scale as usize * 20, text: scale * 100 }
    }
}

/// What a [`Tree`] leaves out, by the limit that was reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Omitted {
    /// Items, characters or values were left out.
    pub amount: bool,
    /// Levels were left out.
    pub depth: bool,
}

/// The part of a value that is shown. Its `Display` is the multi-line form.
pub struct Tree {
    /// The first node is the value itself.
    pub(super) nodes: Vec<Node>,
    omitted: Omitted,
    has_failure: bool,
}

pub(super) struct Node {
    pub(super) name: String,
    pub(super) role: Role,
    /// The one-line form. Empty where it would only repeat the children.
    pub(super) headline: String,
    pub(super) is_failure: bool,
    pub(super) children: Vec<usize>,
    /// If children were left out: the position of the gap, and their number if it is known.
    pub(super) gap: Option<(usize, Option<u64>)>,
    /// The value, until it is read.
    value: Option<Value>,
    identity: Option<(u64, u32)>,
    has_items: bool,
    parent: Option<usize>,
    depth: usize,
}

impl Node {
    pub(super) fn is_leaf(&self) -> bool {
        self.children.is_empty() && self.gap.is_none()
    }
}

impl Tree {
    /// Reads as much of a value as `limits` allow. A pointer is followed only if it is the value
    /// itself.
    pub(crate) fn new(reader: &Reader, name: &str, value: &Value, limits: &Limits) -> Tree {
        let mut tree = Tree { nodes: Vec::new(), omitted: Omitted::default(), has_failure: false };
        tree.add(Row { name: name.to_owned(), role: Role::Named, value: Ok(value.clone()) }, None);
        // Children are appended, so this goes level by level.
        let mut index = 0;
        while index < tree.nodes.len() {
            if let Some(value) = tree.nodes[index].value.take() {
                tree.read(reader, index, &value, limits);
            }
            index += 1;
        }
        tree
    }

    /// Whether anything in it is corrupt, unreadable or otherwise not there.
    pub fn has_failure(&self) -> bool {
        self.has_failure
    }

    /// Which limits cut it short.
    pub fn omitted(&self) -> Omitted {
        self.omitted
    }

    fn add(&mut self, row: Row, parent: Option<usize>) {
        let index = self.nodes.len();
        self.nodes.push(Node {
            name: row.name,
            role: row.role,
            headline: String::new(),
            is_failure: false,
            children: Vec::new(),
            gap: None,
            value: row.value.as_ref().ok().cloned(),
            identity: None,
            has_items: false,
            parent,
            depth: parent.map_or(0, |parent| self.nodes[parent].depth + 1),
        });
        if let Some(parent) = parent {
            self.nodes[parent].children.push(index);
        }
        if let Err(failure) = &row.value {
            self.fail(index, failure);
        }
    }

    fn is_beside_items(&self, index: usize) -> bool {
        let node = &self.nodes[index];
        node.role == Role::Named && node.parent.is_some_and(|parent| self.nodes[parent].has_items)
    }

    fn fail(&mut self, index: usize, failure: &Failure) {
        let node = &mut self.nodes[index];
        // If it is the value itself that cannot be shown, the question has no answer.
        node.is_failure = index == 0 || !failure.is_harmless();
        node.headline = format!("<{failure}>");
        self.has_failure |= node.is_failure;
    }

    /// A node, then its parent, and so on.
    fn ancestry(&self, index: usize) -> impl Iterator<Item = &Node> {
        let parent = |node: &&Node| node.parent.map(|at| &self.nodes[at]);
        std::iter::successors(Some(&self.nodes[index]), parent)
    }

    /// The expression that leads to a node.
    fn path(&self, index: usize) -> Message {
        self.ancestry(index).fold(Message::default(), |rest, node| {
            let name = Message::own(&node.name);
            match node.role {
                Role::Named if node.parent.is_some() => message!(".{}{}", name, rest),
                Role::Named | Role::Position(_) => message!("{}{}", name, rest),
                Role::Keyed(_) if node.name.starts_with('[') => message!("{}{}", &node.name, rest),
                Role::Keyed(position) => message!("[#{}]{}", Message::own(position), rest),
                Role::Pointee | Role::End => rest,
            }
        })
    }

    fn read(&mut self, reader: &Reader, index: usize, value: &Value, limits: &Limits) {
        let is_top = index == 0;
        let shape = reader.shape(value);
        let identity = reader.identity(value, &shape);
        if identity.is_some() && self.ancestry(index).any(|node| node.identity == identity) {
            return self.fail(index, &Failure::cycle());
        }
        self.nodes[index].identity = identity;
        let opens = match &shape {
            Shape::Failed(failure) => return self.fail(index, failure),
            Shape::Array(_) | Shape::Record(_) | Shape::Inherits { .. } => true,
            Shape::Variant { fields, .. } => {
                fields.clone().any(|(_, field)| has_rows(reader, &field))
            }
            Shape::Pointer { .. } => is_top,
            Shape::Layout(view) => {
                self.nodes[index].has_items = view.has_items();
                // Inside another value, a string or a summary stands for its raw parts.
                let is_summed_up = view.keeps_members() && matches!(view.summary(), Ok(Some(_)));
                is_top || !(is_summed_up || matches!(view.text(), Ok(Some(_))))
            }
            _ => false,
        };
        let has_summary =
            matches!(&shape, Shape::Layout(it) if matches!(it.summary(), Ok(Some(_))));
        if opens && has_summary && self.is_beside_items(index) {
            // A container's bookkeeping would drown its contents.
            self.nodes[index].gap = has_rows(reader, value).then_some((0, None));
        } else if opens {
            self.add_children(reader, index, value, limits);
        }
        let is_leaf = self.nodes[index].is_leaf();
        let mut children = self.nodes[index].children.iter();
        let ends_in_failure = children
            .any(|&child| self.nodes[child].role == Role::End && self.nodes[child].is_failure);
        // A string inside another value gets less room.
        let units = if is_top { limits.text } else { limits.text / 10 };
        let (mut is_damaged, mut invalid) = (false, None);
        let mut headline = |value: &Value| match object_without_summary(reader, value) {
            Some(object) if !is_leaf => dynamic_name(reader, &object).to_owned(),
            _ => {
                let line = Line::with_limit(
                    reader,
                    &[Piece::Value(value.clone())],
                    units,
                    !ends_in_failure,
                );
                is_damaged |= line.failure.is_some_and(|failure| !failure.is_harmless());
                invalid = invalid.or(line.invalid_text);
                self.omitted.amount |= line.has_cut_text;
                line.text
            }
        };
        let text = match shape {
            Shape::Variant { name, .. } if !is_leaf => name.to_owned(),
            Shape::Pointer { address, target } => {
                let symbol = reader.symbols.symbol_at(address).filter(|_| address != 0);
                let symbol = symbol.map(|symbol| match address - symbol.address {
                    0 => format!("<{}>", symbol.name),
                    offset => format!("<{}+{offset}>", symbol.name),
                });
                // As in a debugger, a pointer shows its target's summary. A stale pointer is no
                // damage, so one whose summary fails shows only its address.
                let is_summed_up = |target: &Value| match reader.shape(target) {
                    Shape::Layout(view) => {
                        matches!(view.summary(), Ok(Some(pieces)) if Line::new(reader, &pieces).failure.is_none())
                    }
                    _ => false,
                };
                let target = target
                    .filter(|it| if is_top { has_rows(reader, it) } else { is_summed_up(it) });
                let parts = [Some(headline(value)), symbol, target.map(|it| headline(&it))];
                parts
                    .into_iter()
                    .flatten()
                    .filter(|it| !it.is_empty())
                    .collect::<Vec<_>>()
                    .join(" ")
            }
            _ => headline(value),
        };
        if let Some(text) = invalid {
            reader.warnings.add_invalid_text(&text, Some(self.path(index)));
        }
        let node = &mut self.nodes[index];
        node.headline = text;
        // A count of what was left out would come from a size that cannot be trusted.
        node.gap = node.gap.map(|(at, count)| (at, count.filter(|_| !is_damaged)));
        self.has_failure |= is_damaged;
    }

    fn add_children(&mut self, reader: &Reader, at: usize, value: &Value, limits: &Limits) {
        let mut rows = Rows::new(reader, value);
        let is_too_deep = self.nodes[at].depth >= limits.depth.min(MAX_DEPTH);
        if is_too_deep || self.nodes.len() >= limits.values {
            if rows.next().is_some() {
                self.nodes[at].gap = Some((0, None));
                self.omitted.depth |= is_too_deep;
                self.omitted.amount |= !is_too_deep;
            }
            return;
        }
        // Share the values that are left with the nodes that have not been read yet.
        let waiting = (self.nodes.len() - at).min(10);
        let share = ((limits.values - self.nodes.len()) / waiting).max(10) as u64;
        let (mut items, mut gap) = (0, None);
        while let Some(row) = rows.next() {
            if !row.is_item() || items < limits.items.min(share) {
                items += u64::from(row.is_item());
                self.add(row, Some(at));
            } else {
                gap = Some(self.nodes[at].children.len());
                rows.skip_items();
            }
            if self.nodes.len() > limits.values.saturating_mul(2) {
                self.nodes[at].gap = Some((self.nodes[at].children.len(), None));
                self.omitted.amount = true;
                return;
            }
        }
        // Add the item that was read before the rest were skipped.
        self.nodes[at].gap = gap.map(|gap| (gap, rows.skipped().map(|n| n.saturating_add(1))));
        self.omitted.amount |= gap.is_some();
    }
}

/// The value whose children this one shows, if the one-line form would only repeat them.
fn object_without_summary(reader: &Reader, value: &Value) -> Option<Value> {
    let mut value = value.clone();
    for _ in 0..MAX_DEPTH {
        value = match reader.shape(&value) {
            Shape::Record(_) | Shape::Array(_) => return Some(value),
            Shape::Variant { fields, .. } if fields.len() > 0 && !fields.is_tuple() => {
                return Some(value);
            }
            Shape::Inherits { base, .. } => base,
            Shape::Layout(view)
                if matches!((view.summary(), view.text()), (Ok(None), Ok(None)))
                    && matches!(view.size(), Ok(None))
                    && !view.has_items() =>
            {
                match view.expansions().next() {
                    Some(inner) => inner,
                    None => return Some(value),
                }
            }
            _ => break,
        };
    }
    None
}

/// The name of an object's class if it has a vtable, since the static type does not tell it.
/// For a Rust enum, the name of its variant. Otherwise empty.
fn dynamic_name<'i>(reader: &'i Reader, value: &Value) -> &'i str {
    if let Shape::Variant { name, .. } = reader.shape(value) {
        return name;
    }
    let ty = reader.symbols.ty(reader.symbols.strip(reader.resolve(value).ty));
    let is_object = value.length().is_none() && !value.is_group();
    if is_object && ty.as_record().is_some_and(|it| it.has_vtable) { &ty.name } else { "" }
}
