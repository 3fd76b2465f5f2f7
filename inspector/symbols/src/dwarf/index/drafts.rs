//! The index while it is built: each name once, however many units repeat it.

use std::collections::hash_map;

use foldhash::HashMap;

use super::{ENTRY_WORDS, HEADER_WORDS, NONE, stem_hash};
use crate::dwarf::die::DieRef;
use crate::names;

#[derive(Default)]
pub(super) struct Drafts<'a> {
    pub(super) all: Vec<Draft<'a>>,
    positions: HashMap<u64, u32>,
    /// What has been entered, by where its name is stored: most entries repeat an earlier unit's,
    /// and need not have their names read.
    pub(super) repeats: HashMap<u64, Node>,
    pub(super) damaged: usize,
}

impl<'a> Drafts<'a> {
    #[inline]
    pub(super) fn add(&mut self, draft: Draft<'a>) -> u32 {
        match self.positions.entry(draft.identity) {
            hash_map::Entry::Occupied(known) => {
                let entry = &mut self.all[*known.get() as usize];
                // The first in the file stands for all, whichever thread met it.
                entry.die = entry.die.min(draft.die);
                entry.flags |= draft.flags;
                *known.get()
            }
            hash_map::Entry::Vacant(free) => {
                self.all.push(draft);
                *free.insert(self.all.len() as u32 - 1)
            }
        }
    }

    pub(super) fn merge(&mut self, other: Drafts<'a>) {
        let mut moved = Vec::with_capacity(other.all.len());
        for draft in other.all {
            let parent = moved.get(draft.parent as usize).copied().unwrap_or(NONE);
            moved.push(self.add(Draft { parent, ..draft }));
        }
        self.damaged += other.damaged;
    }
}

/// A scope that has an entry.
#[derive(Clone, Copy)]
pub(super) struct Node {
    pub(super) position: u32,
    /// The hash of its qualified name.
    pub(super) path: u64,
}

pub(super) const ROOT: Node = Node { position: NONE, path: 0 };

#[derive(Clone, Copy)]
pub(super) struct Draft<'a> {
    /// Equal for what needs only one entry.
    pub(super) identity: u64,
    pub(super) die: DieRef,
    pub(super) parent: u32,
    pub(super) name: &'a [u8],
    pub(super) flags: u32,
}

pub(super) fn serialize(drafts: &[Draft<'_>]) -> Vec<u8> {
    let mut buckets = vec![NONE; drafts.len() / 2 + 1];
    let text_size: usize = drafts.iter().map(|draft| draft.name.len()).sum();
    // Offsets are 32 bits wide. Only damaged debug info has this much in names.
    if text_size > u32::MAX as usize {
        return Vec::new();
    }
    let mut bytes = Vec::with_capacity(
        4 * (HEADER_WORDS + ENTRY_WORDS * drafts.len() + buckets.len()) + text_size,
    );
    let mut put = |words: &[u32]| words.iter().for_each(|word| bytes.extend(word.to_le_bytes()));
    put(&[drafts.len() as u32, buckets.len() as u32]);
    let mut text_offset = 0;
    for (position, Draft { die, parent, name, flags, .. }) in drafts.iter().enumerate() {
        let bucket = stem_hash(&name[..names::stem_length(name)]) % buckets.len();
        let next = std::mem::replace(&mut buckets[bucket], position as u32);
        put(&[die.unit, die.offset, *parent, next, text_offset, name.len() as u32, *flags]);
        text_offset += name.len() as u32;
    }
    put(&buckets);
    drafts.iter().for_each(|draft| bytes.extend_from_slice(draft.name));
    bytes
}
