//! Blocks grouped by tag, owner, type, size or site.

use crate::allocators::blocks::Node;
use crate::{By, Heap, Owner, Report, Row, Usage, human_bytes};
use rookscope_symbols::TypeId;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A group before it has a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Tag(u16),
    Owner(Option<Node>),
    Type(Option<TypeId>),
    /// Sizes up to two to this power.
    Size(u32),
    Site(super::sites::Site),
}

impl Heap {
    pub(crate) fn key(&self, block: Node, by: By) -> Key {
        let found = self.inventory.blocks[block as usize];
        match by {
            By::Tag => Key::Tag(found.tag()),
            By::Owner => Key::Owner(self.owner_of(block)),
            By::Type => Key::Type(self.type_of(block)),
            By::Size => Key::Size(found.size().max(16).next_power_of_two().ilog2()),
            By::Site => Key::Site(self.site_of(block)),
        }
    }

    pub(crate) fn name(&self, key: Key) -> String {
        match key {
            Key::Tag(tag) => self.inventory.tags.get(tag).name,
            Key::Owner(root) => root
                .and_then(|root| self.root(root))
                .map_or("(shared or leaked)".into(), |root| root.path.to_string()),
            Key::Type(ty) => ty.map_or("(unknown)".into(), |ty| self.type_name(ty)),
            Key::Site(site) => self.site_name(site),
            Key::Size(4) => "up to 16 B".into(),
            Key::Size(power) => {
                format!("{} to {}", human_bytes(1 << (power - 1)), human_bytes(1 << power))
                    .replace(".0", "")
            }
        }
    }

    /// The row of a group.
    fn row(&self, key: Key, usage: Usage) -> Row {
        let row = Row::new(self.name(key), usage);
        match key {
            Key::Tag(tag) => Row { is_data: self.inventory.tags.get(tag).is_data, ..row },
            Key::Site(site) => Row { is_data: self.is_site_data(site), ..row },
            Key::Owner(Some(root)) => {
                Row { path: self.root(root).map(|it| it.path.clone()), ..row }
            }
            _ => row,
        }
    }

    pub(crate) fn all_blocks(&self) -> std::ops::Range<Node> {
        0..self.inventory.blocks.len() as Node
    }

    pub(crate) fn grouped(&self, blocks: impl Iterator<Item = Node>, by: By) -> Report {
        let mut groups = FxHashMap::<Key, Usage>::default();
        blocks
            .for_each(|block| *groups.entry(self.key(block, by)).or_default() += self.usage(block));
        // Two descriptions of one type share a name, and so may the tags of two allocators.
        let mut named = FxHashMap::<String, Row>::default();
        for (key, usage) in groups {
            let row = self.row(key, Usage::default());
            let is_data = row.is_data;
            let row = named.entry(row.name.clone()).or_insert(row);
            Usage { blocks: row.blocks, bytes: row.bytes } = [row.usage(), usage].into_iter().sum();
            row.is_data &= is_data;
        }
        Report::new(named.values().map(Row::usage).sum(), named.into_values().collect())
    }

    /// Sums all blocks by group. By owner, the rows are the roots and their parts, `depth` levels deep.
    pub fn report(&self, by: By, depth: usize) -> Report {
        if by != By::Owner {
            return self.grouped(self.all_blocks(), by);
        }
        let mut rows = Vec::new();
        self.visit_owners(depth, &mut |owners: &[Owner], _| {
            rows.extend(owners.last().map(|it| Row {
                place: it.place.clone(),
                ..Row::of(it.path.clone(), it.retained)
            }));
        });
        Report::new(self.all_blocks().map(|block| self.usage(block)).sum(), rows)
    }

    /// The blocks of the row `name` of a report by `outer`, grouped another way.
    pub fn within(&self, outer: By, name: &str, by: By) -> Report {
        let mut chosen = FxHashMap::default();
        let is_chosen = |block: &Node| {
            *chosen.entry(self.key(*block, outer)).or_insert_with_key(|key| self.name(*key) == name)
        };
        self.grouped(self.all_blocks().filter(is_chosen), by)
    }

    /// The lines of a flame graph: each owner below its root, with the bytes that are its alone.
    pub fn folded(&self, depth: usize) -> Vec<(Vec<String>, i64)> {
        let mut lines = Vec::new();
        self.visit_owners(depth, &mut |owners: &[Owner], below: Usage| {
            let starts = std::iter::once("").chain(owners.iter().map(|owner| owner.name.as_str()));
            let frames = owners
                .iter()
                .zip(starts)
                .map(|(it, above)| it.name.strip_prefix(above).unwrap_or(&it.name).to_owned());
            lines.extend(
                owners.last().map(|owner| (frames.collect(), owner.retained.bytes - below.bytes)),
            );
        });
        let (shared, leaked) = self.unowned();
        lines.extend([
            (vec!["(shared)".into()], shared.bytes),
            (vec![if self.has_gaps() { "(not reached)" } else { "(leaked)" }.into()], leaked.bytes),
        ]);
        lines.retain(|line| line.1 > 0);
        lines.sort();
        lines
    }

    /// The lines of a flame graph of groups, and of the types in each.
    pub fn folded_by(&self, by: By) -> Vec<(Vec<String>, i64)> {
        let mut groups = FxHashMap::<[Key; 2], Usage>::default();
        for block in self.all_blocks() {
            *groups.entry([by, By::Type].map(|by| self.key(block, by))).or_default() +=
                self.usage(block);
        }
        let frames = |keys: [Key; 2]| {
            keys.iter()
                .take(if by == By::Type { 1 } else { 2 })
                .flat_map(|key| match *key {
                    Key::Site(site) => self.site_frames(site).into_iter().rev().collect(),
                    key => vec![self.name(key)],
                })
                .collect()
        };
        let mut lines = BTreeMap::<Vec<String>, Usage>::new();
        groups
            .into_iter()
            .for_each(|(keys, usage)| *lines.entry(frames(keys)).or_default() += usage);
        lines.into_iter().map(|(frames, usage)| (frames, usage.bytes)).collect()
    }

    /// What several roots share, and what none reaches.
    pub fn unowned(&self) -> (Usage, Usage) {
        let leaked: Usage = self.unreached().map(|block| self.usage(block)).sum();
        let all: Usage = self.all_blocks().map(|block| self.usage(block)).sum();
        let owned: Usage = self.owners().iter().map(|owner| owner.retained).sum();
        (
            Usage {
                blocks: all.blocks - owned.blocks - leaked.blocks,
                bytes: all.bytes - owned.bytes - leaked.bytes,
            },
            leaked,
        )
    }

    /// For every owner, calls `each` with the owners from its root down to it, and the sum of its parts.
    fn visit_owners(&self, depth: usize, each: &mut dyn FnMut(&[Owner], Usage)) {
        let mut line = Vec::new();
        let mut waiting: Vec<_> = self.owners().into_iter().map(|owner| (0, owner)).collect();
        while let Some((level, owner)) = waiting.pop() {
            let below = if level < depth { self.below(&owner) } else { Vec::new() };
            line.truncate(level);
            line.push(owner);
            each(&line, below.iter().map(|owner| owner.retained).sum());
            waiting.extend(below.into_iter().map(|owner| (level + 1, owner)));
        }
    }
}
