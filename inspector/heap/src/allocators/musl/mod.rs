//! The malloc of musl 1.2.1 and later, which is called mallocng.
//!
//! Blocks lie in *groups* of up to 32 slots. Each group has a record elsewhere, with two masks of
//! its free slots, and a small group lies in a slot of a larger one. There are no caches.
//!
//! The records fill a list of *areas*, each of which starts with one secret. The variable that has
//! both that secret and the list is malloc's state. No release has changed these structures.

mod groups;

use super::common::Memory;
use super::{Coverage, Malloc, MallocHeap};
use crate::ranges::Ranges;
use groups::{CLASSES, Group};
use rookscope_symbols::Symbols;
use rustc_hash::FxHashSet;

const NAME: &str = "musl malloc";
const AREA_SIZE: u64 = 4096;
/// An area has the secret, the next area and its number of records before the records.
const AREA_HEADER: u64 = 24;
const RECORD_SIZE: u64 = 40;
const RECORDS_IN_AREA: u64 = (AREA_SIZE - AREA_HEADER) / RECORD_SIZE;

pub(super) struct Musl;

/// `struct malloc_context`. Its members are given from the pointer to the first area, since the
/// page size comes before that on some machines.
struct State {
    secret: u64,
    first_area: u64,
}

impl State {
    /// Before `first_area`: how many records of the last area were never used.
    const UNUSED_RECORDS: u64 = 24;
    const LAST_AREA: u64 = 8;
    /// For each class, how many slots its groups have.
    const SLOT_COUNTS: u64 = 408;

    fn find(memory: &Memory, module: usize) -> Option<Self> {
        let mut pointers =
            memory.variables(module).filter(|&(_, word)| word.is_multiple_of(AREA_SIZE));
        pointers.find_map(|(first_area, area)| {
            // The secret is random, which sets it apart from pointers and counts.
            let secret = memory.word(area, 0).filter(|secret| secret >> 48 != 0)?;
            memory.u32(area, 16).filter(|count| (1..AREA_SIZE / 16).contains(count))?;
            let last = memory.word(first_area, Self::LAST_AREA)?;
            memory.word(last, 0).filter(|&its| its == secret && last.is_multiple_of(AREA_SIZE))?;
            let is_secret =
                |before| memory.word(first_area.wrapping_sub(before), 0) == Some(secret);
            (8..=128).step_by(8).any(is_secret).then_some(Self { secret, first_area })
        })
    }

    fn areas(&self, memory: &Memory, heap: &mut MallocHeap) -> Vec<u64> {
        let (mut areas, mut seen, mut link) = (Vec::new(), FxHashSet::default(), self.first_area);
        while let Some(area) = memory.word(link, 0).filter(|&area| area != 0) {
            let is_area =
                area.is_multiple_of(AREA_SIZE) && memory.word(area, 0) == Some(self.secret);
            if !is_area || !seen.insert(area) || memory.mapped(area, AREA_SIZE).is_none() {
                break;
            }
            areas.push(area);
            link = area + 8;
        }
        if areas.last().copied() != memory.word(self.first_area, Self::LAST_AREA) {
            heap.add_broken(link, "the list of musl malloc's records breaks off here");
        }
        areas
    }
}

impl Malloc for Musl {
    fn scan(&self, symbols: &Symbols, _claimed: &Ranges) -> Option<MallocHeap> {
        let memory = &Memory::new(&**symbols.target())?;
        let (module, state) =
            memory.modules().find_map(|module| Some((module, State::find(memory, module)?)))?;
        let heap =
            read(memory, &state).unwrap_or_else(|| MallocHeap::of_unknown_version(NAME, None));
        Some(MallocHeap { module: Some(module), ..heap })
    }
}

/// Gives `None` if most records make no sense.
fn read(memory: &Memory, state: &State) -> Option<MallocHeap> {
    let mut heap = MallocHeap::named(NAME);
    let areas = state.areas(memory, &mut heap);
    let unused = memory.word(state.first_area.wrapping_sub(State::UNUSED_RECORDS), 0)?;
    let (mut groups, mut damaged) = (Vec::new(), 0);
    for &area in &areas {
        memory.u32(area, 16).filter(|&count| count == RECORDS_IN_AREA || area != areas[0])?;
        heap.managed.push(area..area + AREA_SIZE);
        let is_last = memory.word(state.first_area, State::LAST_AREA) == Some(area);
        let count = RECORDS_IN_AREA.saturating_sub(if is_last { unused } else { 0 });
        for record in (0..count).map(|index| area + AREA_HEADER + index * RECORD_SIZE) {
            if Group::is_freed(memory, record) {
                continue;
            }
            match Group::read(memory, record) {
                Some(group) => groups.push(group),
                None => {
                    heap.add_broken(record, "this record of a group of musl malloc is overwritten");
                    damaged += 1;
                }
            }
        }
    }
    if damaged > groups.len() {
        return None;
    }
    let mut slot_counts = [0; CLASSES.len()];
    for (class, slots) in groups.iter().filter_map(Group::counted_slots) {
        slot_counts[class] += slots;
    }
    for (class, found) in (0..).zip(slot_counts) {
        let counter = memory.word(state.first_area, State::SLOT_COUNTS + 8 * class);
        heap.check_counter(
            &format!("slots of {} bytes", 16 * CLASSES[class as usize]),
            found,
            counter,
        );
    }
    groups.sort_unstable_by_key(|group| group.memory.start);
    heap.blocks.reserve(groups.iter().map(Group::used_slots).sum());
    for group in &groups {
        if memory.lacks(group.memory.clone()) {
            heap.coverage
                .lower_to(Coverage::Missing(format!("some blocks of {NAME} are not in the dump")));
        } else {
            let is_group = |at| groups.binary_search_by_key(&at, |it| it.memory.start).is_ok();
            group.add_blocks(memory, is_group, &mut heap);
        }
        heap.managed.push(group.memory.clone());
    }
    Some(heap)
}
