//! The blocks that nothing reaches, grouped so that their cause can be guessed.

use crate::allocators::blocks::Node;
use crate::graph::traversal::for_each_word;
use crate::queries::groups::Key;
use crate::{By, Heap, Report, Row, Usage};
use rustc_hash::{FxHashMap, FxHashSet};

const SAMPLE_BYTES: u64 = 48;

/// Leaked blocks of one tag and type, and of like size.
#[derive(Clone, Debug)]
pub struct LeakGroup {
    pub tag: String,
    /// By vtable.
    pub type_name: Option<String>,
    /// The smallest and the largest.
    pub sizes: (u64, u64),
    pub usage: Usage,
    /// Of the first block.
    pub address: u64,
    /// How that block starts.
    pub sample: String,
}

impl Heap {
    pub(crate) fn leaked(&self) -> impl Iterator<Item = Node> {
        self.all_blocks().filter(|&block| self.is_leaked(block))
    }

    /// By owner, each row is the block at the head of a leaked structure, with all that hangs on it.
    pub fn leaks(&self, by: By) -> Report {
        if by != By::Owner {
            return self.grouped(self.leaked(), by);
        }
        let mut held = FxHashSet::default();
        self.leaked().for_each(|block| self.leaked_from(block, |to| held.extend([to])));
        let mut seen = FxHashSet::default();
        let mut rows = Vec::new();
        // What is left after the heads are cycles.
        for head in self.leaked().filter(|block| !held.contains(block)).chain(self.leaked()) {
            let mut usage = Usage::default();
            let mut waiting = Vec::from_iter(seen.insert(head).then_some(head));
            while let Some(block) = waiting.pop() {
                usage += self.usage(block);
                self.leaked_from(block, |to| waiting.extend(seen.insert(to).then_some(to)));
            }
            if usage.blocks > 0 {
                let ty = self.type_of(head).map_or("void".into(), |ty| self.type_name(ty));
                rows.push(Row::new(
                    format!("({ty}*){:#x}", self.inventory.blocks[head as usize].payload()),
                    usage,
                ));
            }
        }
        Report::new(rows.iter().map(Row::usage).sum(), rows)
    }

    /// Calls `each` with the other leaked blocks that a leaked block points at.
    pub(crate) fn leaked_from(&self, block: Node, mut each: impl FnMut(Node)) {
        let (blocks, found) = (&self.inventory.blocks, self.inventory.blocks[block as usize]);
        for_each_word(&**self.inspector.target(), blocks, found.payload()..found.end(), |_, to| {
            if to != block && self.is_leaked(to) {
                each(to);
            }
        });
    }

    /// Largest first.
    pub fn leak_groups(&self) -> Vec<LeakGroup> {
        let mut groups = FxHashMap::<[Key; 3], LeakGroup>::default();
        for index in self.leaked() {
            let block = self.inventory.blocks[index as usize];
            let group = groups
                .entry([By::Tag, By::Type, By::Size].map(|by| self.key(index, by)))
                .or_insert_with(|| LeakGroup {
                    tag: self.inventory.tags.name(block.tag()),
                    type_name: self.type_of(index).map(|ty| self.type_name(ty)),
                    sizes: (u64::MAX, 0),
                    usage: Usage::default(),
                    address: block.payload(),
                    sample: self.sample(block.payload(), block.size()),
                });
            group.sizes = (group.sizes.0.min(block.size()), group.sizes.1.max(block.size()));
            group.usage += self.usage(index);
        }
        let mut groups: Vec<_> = groups.into_values().collect();
        groups.sort_by_key(|group| (-group.usage.bytes, group.address));
        groups
    }

    /// Text in quotes, or else the first words.
    fn sample(&self, address: u64, size: u64) -> String {
        let target = self.inspector.target();
        let mut bytes = vec![0; size.min(SAMPLE_BYTES) as usize];
        if let Err(fault) = target.read(address, &mut bytes) {
            return format!("<{fault}>");
        }
        let text = bytes
            .iter()
            .take_while(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace())
            .count();
        if text >= 7 || text >= 3 && bytes[text..].iter().all(|&byte| byte == 0) && text != 6 {
            return format!("{:?}", String::from_utf8_lossy(&bytes[..text]));
        }
        if bytes.iter().all(|&byte| byte == 0) {
            return "zeros".into();
        }
        let words = bytes.chunks(target.arch().pointer_size.into()).take(3);
        words.map(|word| format!("{:#x}", target.arch().uint(word))).collect::<Vec<_>>().join(" ")
    }
}
