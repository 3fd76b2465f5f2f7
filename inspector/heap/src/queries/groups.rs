//! Blocks grouped by tag, owner, type, size or site.

use crate::allocators::blocks::Node;
use crate::graph::contents::{Content, Form};
use crate::{By, Heap, Progress, Report, Row, Usage, human_bytes};
use rookscope_symbols::TypeId;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A group before it has a name.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Key {
    Tag(u16),
    Owner(Option<Node>),
    /// A type, how the blocks hold it, and whether it is inferred.
    Type(Option<(TypeId, Form, bool)>),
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
            By::Type => Key::Type(self.content(block).map(|it| (it.ty, it.form, it.is_inferred))),
            By::Size => Key::Size(found.size().max(16).next_power_of_two().ilog2()),
            By::Site => Key::Site(self.site_of(block)),
        }
    }

    pub(crate) fn name(&self, key: Key) -> String {
        match key {
            Key::Tag(tag) => self.inventory.tags.get(tag).name,
            Key::Owner(None) => "(shared or leaked)".into(),
            Key::Owner(Some(root)) => self.root_name(root).0.to_string(),
            Key::Type(None) => "(unknown)".into(),
            Key::Type(Some((ty, form, _))) => self.content_name(Content::of(ty, form)),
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
                let (path, place) = self.root_name(root);
                Row { path: Some(path), place, ..row }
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
            if matches!(key, Key::Type(Some((_, _, true)))) {
                (row.is_inferred, row.inferred_bytes) = (true, row.inferred_bytes + usage.bytes);
            }
        }
        Report::new(named.values().map(Row::usage).sum(), named.into_values().collect())
    }

    /// Sums all blocks by group. By owner, the rows are the roots and their parts, `depth` levels deep.
    pub fn report(&self, by: By, depth: usize) -> Report {
        match by {
            By::Owner => {
                self.owner_table(depth, usize::MAX, &Progress::default()).unwrap_or_default()
            }
            _ => self.grouped(self.all_blocks(), by),
        }
    }

    /// The blocks of the row `name` of a report by `outer`, grouped another way.
    pub fn within(&self, outer: By, name: &str, by: By) -> Report {
        let mut chosen = FxHashMap::default();
        let is_chosen = |block: &Node| {
            *chosen.entry(self.key(*block, outer)).or_insert_with_key(|key| self.name(*key) == name)
        };
        self.grouped(self.all_blocks().filter(is_chosen), by)
    }

    /// The lines of a flame graph of groups, and of the types in each. A site keeps its innermost `depth` frames.
    pub fn folded_by(&self, by: By, depth: usize) -> Vec<(Vec<String>, i64)> {
        let mut groups = FxHashMap::<[Key; 2], Usage>::default();
        for block in self.all_blocks() {
            *groups.entry([by, By::Type].map(|by| self.key(block, by))).or_default() +=
                self.usage(block);
        }
        let frames = |keys: [Key; 2]| {
            keys.iter()
                .take(if by == By::Type { 1 } else { 2 })
                .flat_map(|key| match *key {
                    Key::Site(site) => {
                        self.site_frames(site).into_iter().take(depth).rev().collect()
                    }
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
}
