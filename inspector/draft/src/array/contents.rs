//! What a buffer's bytes say about which of its elements are in use.

use foldhash::HashMap;
use rookscope_symbols::{Kind, TypeId};

use super::place::{Fit, Placement};
use crate::sample::Sample;
use crate::slots::{Slot, flatten};
use crate::types::TypeQuestions;

/// How many elements of a buffer are examined, how many bytes of an element, and how many of its pointers.
const MAX_ELEMENTS: u64 = 4096;
const MAX_BYTES: u64 = 64;
const MAX_POINTERS: usize = 8;
/// Rust gives an empty container a pointer as small as its alignment.
const DANGLING: u64 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    /// It holds only zeros, or the bytes with which a debug heap fills new and freed memory.
    Blank,
    /// It holds a pointer to memory that is freed or not mapped.
    Dead,
    Live,
}

/// How a reading's items agree with the elements' states.
#[derive(Clone, Copy, Default)]
pub(super) struct Agreement {
    pub(super) has_dead_item: bool,
    /// Whether there are items and other elements, and just the items are live.
    pub(super) is_exact: bool,
    /// Whether about as many of the items are blank as of the other elements.
    pub(super) is_scattered: bool,
    /// How many items are not live, and how many other elements are.
    pub(super) oddities: usize,
}

/// Whether a reading's items are text.
#[derive(Clone, Copy, Default)]
pub(super) struct TextSigns {
    pub(super) is_printable: bool,
    /// The first zero comes directly after the last item.
    pub(super) is_terminated: bool,
}

/// Many readings share a buffer, so the states of its elements are remembered.
#[derive(Default)]
pub(super) struct Contents {
    states: HashMap<(u64, u64, TypeId), Vec<State>>,
    pointers: HashMap<TypeId, Vec<Slot>>,
}

impl Contents {
    pub(super) fn agreement(&mut self, sample: &Sample, place: &Placement) -> Agreement {
        let elements = place.capacity.unwrap_or(place.count);
        let pointers = self.pointers.entry(place.element).or_insert_with(|| {
            let slots = flatten(sample.context.inspector, place.element, &[]).slots.into_iter();
            let is_typed = |ty| *sample.symbols.kind_of(ty) != Kind::Void;
            let pointers =
                slots.filter(|it| it.pointee().is_some_and(is_typed) && it.alternative.is_none());
            pointers.take(MAX_POINTERS).collect()
        });
        let states = self.states.entry((place.data, place.stride, place.element)).or_default();
        let examined = elements.min(MAX_ELEMENTS);
        for index in states.len() as u64..examined {
            states.push(state(sample, place.address(index), place.stride, pointers));
        }
        let mut agreement = Agreement::default();
        let (mut items, mut blank_items, mut live_others) = (0, 0, 0);
        for (index, &state) in (0..examined).zip(states.iter()) {
            let is_item = place.is_item(index);
            agreement.has_dead_item |= is_item && state == State::Dead;
            agreement.oddities += usize::from(is_item != (state == State::Live));
            items += u64::from(is_item);
            blank_items += u64::from(is_item && state == State::Blank);
            live_others += u64::from(!is_item && state == State::Live);
        }
        agreement.is_scattered =
            blank_items > (items / 5).max(1) && live_others > ((examined - items) / 5).max(1);
        // In the smallest blocks, any short string and two small numbers may agree by chance.
        let is_telling = place.fit != Fit::Block { is_telling: false };
        agreement.is_exact = is_telling
            && agreement.oddities == 0
            && examined == elements
            && (1..elements).contains(&place.count);
        agreement
    }
}

fn state(sample: &Sample, address: u64, size: u64, pointers: &[Slot]) -> State {
    let bytes = &mut [0; MAX_BYTES as usize][..size.min(MAX_BYTES) as usize];
    let is_filled = |bytes: &[u8], filler| bytes.iter().all(|&byte| byte == filler);
    if sample.target.read(address, bytes).is_err()
        || is_filled(bytes, 0)
        || size >= 4 && [0xCD, 0xDD].into_iter().any(|filler| is_filled(bytes, filler))
    {
        return State::Blank;
    }
    // A valid pointer may point just past the end of its object, so the byte before it counts too.
    let is_dead = |pointer: u64| {
        pointer > DANGLING
            && [pointer, pointer - 1].iter().all(|&at| {
                sample.target.region_at(at).is_none() || sample.context.blocks.is_freed(at)
            })
    };
    let mut values = pointers.iter().filter_map(|slot| slot.read(sample.target, address));
    if values.any(is_dead) { State::Dead } else { State::Live }
}

pub(super) fn text_signs(sample: &Sample, place: &Placement) -> TextSigns {
    let unit = |index| sample.target.read_uint(place.address(index), place.stride as usize).ok();
    let units: Option<Vec<u64>> = (0..place.count.min(MAX_ELEMENTS)).map(unit).collect();
    let Some(units) = units else { return TextSigns::default() };
    let is_encoded = place.stride > 1 || {
        let bytes: Vec<u8> = units.iter().map(|&unit| unit as u8).collect();
        str::from_utf8(&bytes).err().is_none_or(|it| it.error_len().is_none())
    };
    TextSigns {
        is_printable: is_encoded && units.iter().all(|unit| matches!(unit, 9..=13 | 27 | 32..)),
        is_terminated: !units.contains(&0) && unit(place.count) == Some(0),
    }
}

/// Whether a string could be made of this type.
pub(super) fn may_be_text(sample: &Sample, element: TypeId) -> bool {
    let symbols = sample.symbols;
    // Rust's `MaybeUninit<u8>`.
    let is_wrapped_byte = symbols.size_of(element) == Some(1)
        && symbols.record_of(element).is_some_and(|record| record.is_union);
    symbols.is_character(element) || symbols.is_byte(element) || is_wrapped_byte
}
