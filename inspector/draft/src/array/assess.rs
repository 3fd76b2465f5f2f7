//! Tries an array reading on every instance, and weighs what speaks for it.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;

use super::contents::{self, Contents};
use super::place::{Buffer, Fit, Placement};
use super::{Amount, Array, Element, Order, Test};
use crate::hints::Role;
use crate::reading::{Candidate, Evidence, Preference, STRONG};
use crate::sample::{Fits, Sample};
use crate::slots::SlotKind;
use crate::template::family;

/// The contents of this many instances are examined.
const MAX_EXAMINED: usize = 32;

/// An array reading, with what its instances showed. Each number counts instances.
pub(super) struct Assessed {
    pub(super) array: Array,
    /// The buffer is a heap block of just the size that the reading needs.
    pub(super) in_block: usize,
    /// The same, but only where the block is large enough that this is unlikely to be chance.
    pub(super) in_telling_block: usize,
    pub(super) in_roomy_block: usize,
    pub(super) elsewhere: usize,
    pub(super) inline: usize,
    pub(super) in_small_form: usize,
    pub(super) in_heap_form: usize,
    /// The items are just the elements that are in use.
    pub(super) exact: usize,
    pub(super) with_dead_item: usize,
    pub(super) scattered: usize,
    pub(super) with_several_items: usize,
    pub(super) with_spare_room: usize,
    pub(super) wrapped: usize,
    /// The items are text, and a zero follows them.
    pub(super) terminated: usize,
    pub(super) is_text: bool,
    pub(super) has_promised_items: bool,
    /// Whether there is evidence that the count counts the items. Being small enough is no evidence.
    pub(super) is_count_borne_out: bool,
    /// The slots that the reading does not need, and that always say where its items start or end.
    pub(super) redundant: Vec<usize>,
}

pub(super) fn candidate<'a>(
    sample: &Sample,
    array: Array,
    contents: &mut Contents,
) -> Option<Candidate<'a>> {
    let (fits, misfits) = sample.try_on_all(|instance| array.place(sample, instance))?;
    let filled: Vec<&Placement> = fits.iter().map(|(_, it)| it).filter(|it| it.count > 0).collect();
    if filled.is_empty() || !is_distinct(sample, array, &fits) {
        return None;
    }
    let count = |test: &dyn Fn(&Placement) -> bool| fits.iter().filter(|(_, it)| test(it)).count();
    let examined = &filled[..filled.len().min(MAX_EXAMINED)];
    let agreements: Vec<_> = examined.iter().map(|it| contents.agreement(sample, it)).collect();
    let (is_text, terminated) = text(sample, array, &fits, examined);
    let element = super::place::element_type(sample, sample.named(), array.buffer, array.element);
    let mut it = Assessed {
        array,
        in_block: count(&|it| matches!(it.fit, Fit::Block { .. })),
        in_telling_block: count(&|it| it.fit == Fit::Block { is_telling: true }),
        in_roomy_block: count(&|it| it.fit == Fit::Roomy),
        elsewhere: count(&|it| it.fit == Fit::Elsewhere),
        inline: count(&|it| matches!(it.fit, Fit::Inline { .. })),
        in_small_form: count(&|it| it.is_small_form && it.count > 0),
        in_heap_form: count(&|it| !it.is_small_form),
        exact: agreements.iter().filter(|it| it.is_exact).count(),
        with_dead_item: agreements.iter().filter(|it| it.has_dead_item).count(),
        scattered: agreements.iter().filter(|it| it.is_scattered).count(),
        with_several_items: count(&|it| it.count > 1),
        with_spare_room: count(&|it| it.capacity > Some(it.count)),
        wrapped: count(&|it| it.capacity.is_some_and(|room| it.first + it.count > room)),
        terminated,
        is_text,
        has_promised_items: sample.named().template.promises(sample.symbols, element.ok()?),
        is_count_borne_out: false,
        redundant: redundant(sample, array, &fits),
    };
    let [count_amount, ..] = array.order.parts();
    it.is_count_borne_out = it.exact > 0
        || it.terminated > 0
        || !it.redundant.is_empty()
        || matches!(count_amount, Some(Amount::UpTo(_)))
        || it.with_spare_room > 0 && count(&|it| it.count > 1 && it.capacity == Some(it.count)) > 0;

    let mut explained = [array.slots(), it.redundant.clone()].concat();
    if let Some(small) = array.small {
        explained
            .extend([small.storage, small.is_on_heap.slot()].into_iter().chain(small.count.slot()));
    } else if it.inline > 0 || it.has_promised_items {
        let holds_items = |ty| element.is_ok_and(|element| sample.symbols.is_same(ty, element));
        explained.extend(
            sample.slots_where(|it| matches!(it.kind, SlotKind::Storage(ty) if holds_items(ty))),
        );
    }
    let (suited, unsuited) = names(sample, array);
    let has_roles_by_chance = it.may_have_roles_by_chance(sample, unsuited > 0);
    let unexplained = sample.unexplained(&explained).len();
    let fills_object = sample.slots[array.buffer].pointee().is_some()
        && array.small.is_none()
        && count(&|it| it.count > 0 && it.fit == Fit::Inline { fills_it: true }) > 0;
    let evidence = Evidence {
        proof: it.proof(fills_object),
        has_promised_items: it.has_promised_items,
        unexplained: Reverse(unexplained + usize::from(has_roles_by_chance)),
        excused: Reverse(misfits.excused),
        has_sound_items: it.with_dead_item == 0,
        exact: if unexplained == 0 { it.exact } else { 0 },
        ..Evidence::default()
    };
    let oddities = Reverse(agreements.iter().map(|it| it.oddities).sum());
    let preference =
        Preference { names: suited - unsuited, oddities, complexity: Reverse(complexity(array)) };
    let has_support = evidence.proof >= STRONG
        || unexplained == 0 && (it.exact > 0 || it.has_promised_items)
        || suited > 0 && unexplained <= 1;
    let is_credible = has_support && !(has_roles_by_chance && unexplained > 0);
    let spans: Vec<_> =
        filled.iter().map(|it| (it.address(it.first), it.stride, it.count)).collect();
    let ends: Vec<_> = filled.iter().map(|it| it.index(it.count - 1)).collect();
    let fingerprint = FixedState::default().hash_one((spans, ends));
    let fitted = fits.iter().map(|&(instance, _)| instance).collect();
    let reading = Box::new(it);
    Some(Candidate {
        evidence,
        preference,
        is_credible,
        fingerprint,
        explained,
        fitted,
        misfits,
        reading,
    })
}

/// False if a simpler reading gives the same items, as for a ring that always starts at index 0.
fn is_distinct(sample: &Sample, array: Array, fits: &Fits<Placement>) -> bool {
    let any = |test: &dyn Fn(usize, &Placement) -> bool| fits.iter().any(|(at, it)| test(*at, it));
    let is_sized = !matches!(array.element, Element::SizedBy(_)) || any(&|_, it| it.stride > 1);
    is_sized
        && match array.order {
            Order::Leading { .. } => true,
            Order::Counters { back, .. } => {
                any(&|at, it| sample.instances[at].value(back).ok() > it.capacity)
            }
            _ => any(&|_, it| it.first > 0),
        }
}

/// Whether the items are a string, and in how many instances a terminator bears that out.
fn text(
    sample: &Sample,
    array: Array,
    fits: &Fits<Placement>,
    examined: &[&Placement],
) -> (bool, usize) {
    if array.order.is_ring()
        || matches!(array.element, Element::SizedBy(_))
        || !fits.iter().all(|(_, it)| contents::may_be_text(sample, it.element))
    {
        return (false, 0);
    }
    let signs: Vec<_> = examined.iter().map(|it| contents::text_signs(sample, it)).collect();
    let printable = signs.iter().filter(|it| it.is_printable).count();
    let template = &sample.named().template;
    let name = family(crate::template::name_of(sample.symbols, sample.named().declared));
    let is_named_so =
        rookscope_schema::pattern::stem(&name).is_some_and(|it| Role::Text.is_suggested_by(it));
    // A `vector<char>` has the same members as a string, so for a template the name decides.
    let is_text = match template.item_types(sample.symbols).next() {
        Some(_) => is_named_so,
        None => is_named_so || printable == signs.len(),
    };
    let is_terminated = signs.iter().all(|it| it.is_terminated || !it.is_printable);
    let shows_it = |(signs, place): &(&contents::TextSigns, &&Placement)| {
        signs.is_printable && place.count > 2
    };
    let lengths: Vec<_> =
        signs.iter().zip(examined).filter(shows_it).map(|(_, it)| it.count).collect();
    // An unrelated member may equal the length of one short text by chance.
    let is_telling = lengths.iter().any(|&length| length >= 8 || length != lengths[0]);
    (is_text, if is_text && is_terminated && is_telling { lengths.len() } else { 0 })
}

/// The other slots that in every instance give the index of the first item, or of the one after the last.
fn redundant(sample: &Sample, array: Array, fits: &Fits<Placement>) -> Vec<usize> {
    let used = array.slots();
    let is_redundant = |&slot: &usize| {
        let amount = match sample.slots[slot].kind {
            SlotKind::Pointer(_) => Amount::UpTo(slot),
            SlotKind::Integer { .. } if array.order.is_ring() => Amount::Value(slot),
            _ => return false,
        };
        let always_is = |index: &dyn Fn(&Placement) -> u64| {
            let agrees = |(at, place): &(usize, Placement)| {
                let buffer =
                    Buffer::new(sample, &sample.instances[*at], array.buffer, array.element);
                buffer.and_then(|it| it.amount(amount)).is_ok_and(|it| it == index(place))
            };
            fits.iter().all(agrees) && fits.iter().any(|(_, it)| it.count > 0 && index(it) > 0)
        };
        match array.order {
            Order::Leading { .. } => always_is(&|it| it.count),
            Order::FromFront { .. } => always_is(&|it| it.index(it.count)),
            Order::UpToBack { .. } => always_is(&|it| it.first),
            _ => false,
        }
    };
    let mut slots = sample.slots_where(|_| true);
    slots.retain(|slot| !used.contains(slot) && is_redundant(slot));
    slots
}

/// How many of the reading's slots have a name that suits their role, and how many one that suits another.
fn names(sample: &Sample, array: Array) -> (i32, i32) {
    let [count, front, back] = array.order.parts();
    let count_role = if matches!(count, Some(Amount::UpTo(_))) { Role::Back } else { Role::Count };
    let roles = [
        (count, count_role),
        (front, Role::Front),
        (back, Role::Back),
        (array.capacity, Role::Capacity),
    ];
    let (mut suited, mut unsuited) = (0, 0);
    for (amount, role) in roles {
        let Some(slot) = amount.and_then(Amount::slot).map(|slot| &sample.slots[slot]) else {
            continue;
        };
        let others = [Role::Count, Role::Capacity, Role::Front, Role::Back];
        // The capacity of a ring is often called its size, or its end.
        let is_usual =
            role == Role::Capacity && array.order.is_ring() && !slot.suggests(Role::Front);
        if slot.suggests(role) {
            suited += 1;
        } else if !is_usual && others.into_iter().any(|it| slot.suggests(it)) {
            unsuited += 1;
        }
    }
    (suited, unsuited)
}

fn complexity(array: Array) -> u8 {
    let order = match array.order {
        Order::Leading { .. } => 0,
        Order::FromFront { .. } => 1,
        Order::Between { .. } => 2,
        Order::UpToBack { .. } | Order::Counters { .. } => 3,
    };
    let test = array.small.map_or(0, |small| match small.is_on_heap {
        Test::Set(_) | Test::Clear(_) => 1,
        Test::Odd(_) | Test::TopBit(_) => 2,
        Test::AboveRoom(_) => 3,
        Test::AtLeastRoom(_) => 4,
    });
    order + test + u8::from(!matches!(array.capacity, Some(Amount::Value(_) | Amount::UpTo(_))))
}

impl Assessed {
    pub(super) fn is_size_proven(&self) -> bool {
        self.in_telling_block > 3 * self.in_roomy_block
    }

    fn proof(&self, fills_object: bool) -> u8 {
        let size = match self.is_size_proven() || fills_object && self.in_roomy_block == 0 {
            true => STRONG,
            false => u8::from(self.in_block > 0 && self.in_roomy_block == 0),
        };
        // Two pointers into one buffer are rarely chance, whereas two small integers are.
        let ring_end = self.array.capacity.filter(|_| self.array.order.is_ring());
        let mut amounts = self.array.order.parts().into_iter().flatten().chain(ring_end);
        let has_inner_pointer = amounts.any(|it| matches!(it, Amount::UpTo(_)));
        let is_cross_checked = self.terminated > 0 || !self.redundant.is_empty();
        size + if is_cross_checked { STRONG } else { u8::from(has_inner_pointer) }
    }

    /// Any small integer can pass for a count or for the front of a ring. Without evidence for that
    /// role, the reading must not win just because it gives one more member a role.
    fn may_have_roles_by_chance(&self, sample: &Sample, has_unsuited_name: bool) -> bool {
        let [count, front, back] = self.array.order.parts();
        let suggests = |amount: Option<Amount>, role| {
            amount.and_then(Amount::slot).is_some_and(|slot| sample.slots[slot].suggests(role))
        };
        let is_pointer = |amount| matches!(amount, Some(Amount::UpTo(_)));
        match self.array.order {
            Order::Leading { .. } => {
                !self.is_count_borne_out
                    && !self.has_promised_items
                    && has_unsuited_name
                    && !suggests(count, Role::Count)
            }
            _ => {
                self.exact == 0
                    && self.redundant.is_empty()
                    && !(is_pointer(front) || is_pointer(back))
                    && !(suggests(front, Role::Front) || suggests(back, Role::Back))
            }
        }
    }
}
