//! The index while it is built: each name once, however many units repeat it.

use std::collections::hash_map;

use foldhash::HashMap;

use super::{ENTRY_WORDS, HEADER_WORDS, NONE, stem_hash};
use crate::dwarf::die::DieRef;
use crate::names;

#[derive(Default)]
pub(super) struct IndexBuilder<'a> {
    pub(super) all: Vec<NewEntry<'a>>,
    positions: HashMap<u64, u32>,
    /// The entries so far, keyed by the place of their name in `.debug_str`. Most entries repeat an
    /// earlier unit's, and this finds them without reading their names.
    pub(super) repeats: HashMap<u64, ScopeEntry>,
    /// Each description of a type or nested constant, with the position of its entry.
    pub(super) copies: Vec<(u32, DieRef)>,
    pub(super) damaged: usize,
}

impl<'a> IndexBuilder<'a> {
    #[inline]
    pub(super) fn add(&mut self, new: NewEntry<'a>) -> u32 {
        match self.positions.entry(new.identity) {
            hash_map::Entry::Occupied(known) => {
                let entry = &mut self.all[*known.get() as usize];
                // The entry points to the first description in the file, so that the result does
                // not depend on the order of the threads.
                entry.die = entry.die.min(new.die);
                entry.flags |= new.flags;
                *known.get()
            }
            hash_map::Entry::Vacant(free) => {
                self.all.push(new);
                *free.insert(self.all.len() as u32 - 1)
            }
        }
    }

    pub(super) fn merge(&mut self, other: IndexBuilder<'a>) {
        let mut moved = Vec::with_capacity(other.all.len());
        for entry in other.all {
            let parent = moved.get(entry.parent as usize).copied().unwrap_or(NONE);
            moved.push(self.add(NewEntry { parent, ..entry }));
        }
        self.copies
            .extend(other.copies.into_iter().map(|(entry, die)| (moved[entry as usize], die)));
        self.damaged += other.damaged;
    }
}

/// A scope that has an entry.
#[derive(Clone, Copy)]
pub(super) struct ScopeEntry {
    pub(super) position: u32,
    /// The hash of its qualified name.
    pub(super) path: u64,
}

pub(super) const ROOT: ScopeEntry = ScopeEntry { position: NONE, path: 0 };

#[derive(Clone, Copy)]
pub(super) struct NewEntry<'a> {
    /// A hash of the name's path, kind and distinction. Descriptions with the same hash share one
    /// entry.
    pub(super) identity: u64,
    pub(super) die: DieRef,
    pub(super) parent: u32,
    pub(super) name: &'a [u8],
    pub(super) flags: u32,
}

/// Sorts the copies by entry. Returns them, and each entry's first position and count. An entry with
/// one copy needs no list.
fn group_copies(entries: usize, copies: &[(u32, DieRef)]) -> (Vec<DieRef>, Vec<[u32; 2]>) {
    let mut counts = vec![0u32; entries];
    copies.iter().for_each(|&(entry, _)| counts[entry as usize] += 1);
    let mut total = 0;
    let mut start = |&count: &u32| {
        let first = total;
        total += if count > 1 { count } else { 0 };
        [first, 0]
    };
    let mut runs: Vec<_> = counts.iter().map(&mut start).collect();
    let mut grouped = vec![DieRef { unit: 0, offset: 0 }; total as usize];
    for &(entry, die) in copies.iter().filter(|(entry, _)| counts[*entry as usize] > 1) {
        let [first, count] = &mut runs[entry as usize];
        grouped[(*first + *count) as usize] = die;
        *count += 1;
    }
    // The order must not depend on which thread scanned a unit.
    runs.iter().for_each(|&[first, count]| grouped[first as usize..][..count as usize].sort());
    (grouped, runs)
}

pub(super) fn serialize(IndexBuilder { all: entries, copies, .. }: &IndexBuilder<'_>) -> Vec<u8> {
    let (copies, runs) = group_copies(entries.len(), copies);
    let mut buckets = vec![NONE; entries.len() / 2 + 1];
    let text_size: usize = entries.iter().map(|entry| entry.name.len()).sum();
    // Offsets are 32 bits wide. Only damaged debug info has this much in names.
    if text_size > u32::MAX as usize {
        return Vec::new();
    }
    let mut bytes = Vec::with_capacity(
        4 * (HEADER_WORDS + ENTRY_WORDS * entries.len() + buckets.len() + 2 * copies.len())
            + text_size,
    );
    let mut put = |words: &[u32]| words.iter().for_each(|word| bytes.extend(word.to_le_bytes()));
    put(&[entries.len() as u32, buckets.len() as u32, copies.len() as u32]);
    let mut text_offset = 0;
    for (position, NewEntry { die, parent, name, flags, .. }) in entries.iter().enumerate() {
        let bucket = stem_hash(&name[..names::stem_length(name)]) % buckets.len();
        let next = std::mem::replace(&mut buckets[bucket], position as u32);
        put(&[die.unit, die.offset, *parent, next, text_offset, name.len() as u32, *flags]);
        put(&runs[position]);
        text_offset += name.len() as u32;
    }
    put(&buckets);
    copies.iter().for_each(|die| put(&[die.unit, die.offset]));
    entries.iter().for_each(|entry| bytes.extend_from_slice(entry.name));
    bytes
}
