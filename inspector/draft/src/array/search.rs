//! Lists the array readings that a type's members allow.

use super::contents::Contents;
use super::place::Buffer;
use super::{Amount, Array, Element, Order, SmallForm, Test, assess};
use crate::reading::Candidate;
use crate::sample::{Sample, require};
use crate::slots::{Slot, SlotKind};
use crate::types::TypeQuestions;

/// The search ends once this many readings fit, which takes many members of equal value.
const MAX_CANDIDATES: usize = 5000;

pub(crate) fn candidates<'a>(sample: &'a Sample) -> Vec<Candidate<'a>> {
    let (mut found, mut contents) = (Vec::new(), Contents::default());
    let mut consider = |array: Array| {
        let slots = array.slots();
        let is_separate = |(at, &slot): (usize, &usize)| {
            !slots[..at]
                .iter()
                .any(|&it| it == slot || sample.slots[it].overlaps(&sample.slots[slot]))
        };
        if found.len() < MAX_CANDIDATES && slots.iter().enumerate().all(is_separate) {
            found.extend(assess::candidate(sample, array, &mut contents));
        }
    };
    let is_buffer = |slot: &Slot| matches!(slot.kind, SlotKind::Pointer(_) | SlotKind::Storage(_));
    let buffers = sample.slots_where(is_buffer).into_iter();
    let buffers: Vec<_> = buffers
        .flat_map(|slot| elements(sample, slot).into_iter().map(move |it| (slot, it)))
        .collect();
    // There are far more ring readings than others, so they are tried last.
    for wants_rings in [false, true] {
        for &(buffer, element) in &buffers {
            let search = Search { sample, buffer, element };
            if wants_rings {
                search.rings(&mut consider);
            } else {
                search.arrays(&mut consider);
                search.with_small_form(&mut consider);
            }
        }
    }
    found
}

/// The types that a buffer's elements may have.
fn elements(sample: &Sample, buffer: usize) -> Vec<Element> {
    let (symbols, template) = (sample.symbols, &sample.named().template);
    let slot = &sample.slots[buffer];
    let (SlotKind::Pointer(declared) | SlotKind::Storage(declared)) = slot.kind else {
        return Vec::new();
    };
    let is_in_enum = slot.offset_in_enum.is_some() && slot.pointee().is_none();
    // Inline storage may also be an array of wrappers, such as `MaybeUninit<T>`.
    let may_hold = |&(_, ty): &(usize, _)| {
        symbols.is_byte(declared)
            || slot.pointee().is_none()
                && !template.promises(symbols, declared)
                && symbols.size_of(declared) == symbols.size_of(ty)
    };
    let arguments = template.item_types(symbols).filter(may_hold);
    let mut all: Vec<_> = arguments.map(|(at, _)| Element::Argument(at)).collect();
    // Every `Vec` keeps a pointer to bytes, so for a `Vec<u8>` too the type comes from the argument.
    let is_argument = template.item_types(symbols).any(|(_, ty)| symbols.is_same(ty, declared));
    if !is_in_enum && (all.is_empty() || !is_argument) {
        all.push(Element::Declared);
    }
    if symbols.is_byte(declared)
        && slot.pointee().is_some()
        && template.item_types(symbols).count() == 0
    {
        all.extend(sample.slots_where(Slot::is_integer).into_iter().map(Element::SizedBy));
    }
    all
}

/// The readings of one buffer with one type of element.
struct Search<'a> {
    sample: &'a Sample<'a>,
    buffer: usize,
    element: Element,
}

impl Search<'_> {
    fn array(&self, capacity: Option<Amount>, order: Order) -> Array {
        Array { buffer: self.buffer, element: self.element, capacity, order, small: None }
    }

    fn integers(&self) -> Vec<usize> {
        self.sample.slots_where(Slot::is_integer)
    }

    /// Each integer, and each pointer that may point into the buffer.
    fn amounts(&self) -> Vec<Amount> {
        let (SlotKind::Pointer(declared) | SlotKind::Storage(declared)) =
            self.sample.slots[self.buffer].kind
        else {
            return Vec::new();
        };
        let symbols = self.sample.symbols;
        let is_alike =
            |ty| symbols.is_same(ty, declared) || symbols.is_byte(ty) || symbols.is_byte(declared);
        let pointers = self.sample.slots_where(|slot| slot.pointee().is_some_and(is_alike));
        let integers = self.integers().into_iter().map(Amount::Value);
        integers.chain(pointers.into_iter().map(Amount::UpTo)).collect()
    }

    /// Those of `amounts` that the buffer has room for in nearly every instance.
    fn capacities(&self, mut amounts: Vec<Amount>) -> Vec<Amount> {
        let (sample, slot) = (self.sample, &self.sample.slots[self.buffer]);
        if slot.pointee().is_none() {
            let is_last =
                self.array(None, Order::Leading { count: Amount::Room(0) }).is_flexible(sample);
            return if is_last { amounts } else { vec![Amount::Room(self.buffer)] };
        }
        let arguments = sample.named().template.arguments.iter().enumerate();
        amounts.extend(
            arguments.filter(|(_, it)| it.value > Some(1)).map(|(at, _)| Amount::Argument(at)),
        );
        amounts.retain(|&capacity| {
            let tried = sample.try_on_all(|instance| {
                let buffer = Buffer::new(sample, instance, self.buffer, self.element)?;
                buffer.fit(buffer.capacity(Some(capacity))?.unwrap_or(0), false)
            });
            tried.is_some()
        });
        amounts
    }

    fn arrays(&self, consider: &mut dyn FnMut(Array)) {
        let amounts = self.amounts();
        let capacities = self.capacities(amounts.clone());
        let may_lack_capacity = capacities != [Amount::Room(self.buffer)];
        for capacity in capacities.into_iter().map(Some).chain(may_lack_capacity.then_some(None)) {
            amounts
                .iter()
                .for_each(|&count| consider(self.array(capacity, Order::Leading { count })));
        }
    }

    fn rings(&self, consider: &mut dyn FnMut(Array)) {
        let (amounts, integers) = (self.amounts(), self.integers());
        let flags = self.sample.slots_where(|slot| slot.kind == SlotKind::Flag);
        let mut orders = Vec::new();
        for &end in &amounts {
            for count in integers.iter().map(|&slot| Amount::Value(slot)) {
                orders.push(Order::FromFront { front: end, count });
                orders.push(Order::UpToBack { back: end, count });
            }
            for &back in &amounts {
                if std::mem::discriminant(&end) == std::mem::discriminant(&back) {
                    let flags = flags.iter().copied().map(Some).chain([None]);
                    orders.extend(flags.map(|full| Order::Between { front: end, back, full }));
                }
                if let (Amount::Value(front), Amount::Value(back)) = (end, back) {
                    orders.push(Order::Counters { front, back });
                }
            }
        }
        let masks = integers.iter().map(|&slot| Amount::PlusOne(slot));
        for capacity in self.capacities(amounts.iter().copied().chain(masks).collect()) {
            orders.iter().for_each(|&order| consider(self.array(Some(capacity), order)));
        }
    }

    /// The readings in which the pointer shares its bytes with the items of a small value.
    fn with_small_form(&self, consider: &mut dyn FnMut(Array)) {
        let (sample, pointer) = (self.sample, &self.sample.slots[self.buffer]);
        if pointer.pointee().is_none() || pointer.alternative.is_none() {
            return;
        }
        let is_storage =
            |slot: &Slot| matches!(slot.kind, SlotKind::Storage(_)) && slot.overlaps(pointer);
        for storage in sample.slots_where(is_storage) {
            for test in self.tests(storage) {
                // The bit that marks the small form does not belong to a count or a capacity.
                let number = |slot| match test {
                    Test::Odd(flagged) if flagged == slot => Amount::Half(slot),
                    Test::TopBit(flagged) if flagged == slot => Amount::LowBits(slot),
                    _ => Amount::Value(slot),
                };
                let beside = |form: usize| {
                    let form = &sample.slots[form];
                    sample.slots_where(|it| {
                        it.is_integer()
                            && (it.alternative.is_none() || it.alternative == form.alternative)
                    })
                };
                let (on_heap, inline) = (beside(self.buffer), beside(storage));
                // A capacity that is a bit field may have lost its lowest bit to the flag.
                let is_bit_field =
                    |&&slot: &&usize| sample.slots[slot].bits.clone().count() % 8 != 0;
                let doubled = on_heap.iter().filter(is_bit_field).map(|&slot| Amount::Twice(slot));
                let capacities: Vec<_> =
                    on_heap.iter().map(|&slot| number(slot)).chain(doubled).collect();
                let is_in_union = |&&slot: &&usize| sample.slots[slot].alternative.is_some();
                let unused =
                    inline.iter().filter(is_in_union).map(|&slot| Amount::RoomLess(storage, slot));
                for small_count in inline.iter().map(|&slot| number(slot)).chain(unused) {
                    let small = Some(SmallForm { storage, count: small_count, is_on_heap: test });
                    for capacity in capacities.iter().copied().map(Some).chain([None]) {
                        for count in on_heap.iter().map(|&slot| number(slot)) {
                            consider(Array {
                                small,
                                ..self.array(capacity, Order::Leading { count })
                            });
                        }
                    }
                }
            }
        }
    }

    /// The tests that are false wherever the pointer leads nowhere, and true wherever it starts a block.
    fn tests(&self, storage: usize) -> Vec<Test> {
        let sample = self.sample;
        let flags = sample.slots_where(|slot| slot.kind == SlotKind::Flag).into_iter();
        let mut tests: Vec<_> =
            flags.flat_map(|slot| [Test::Set(slot), Test::Clear(slot)]).collect();
        for slot in self.integers() {
            tests.extend([Test::Odd(slot), Test::TopBit(slot)]);
            if sample.slots[slot].alternative.is_none() {
                tests.extend([Test::AboveRoom(slot), Test::AtLeastRoom(slot)]);
            }
        }
        let holds_pointers =
            |ty| sample.symbols.size_of(ty) >= Some(sample.slots[self.buffer].size());
        tests.retain(|&test| {
            let tried = sample.try_on_all(|instance| {
                let buffer = Buffer::new(sample, instance, self.buffer, self.element)?;
                if buffer.test(test, storage)? {
                    return buffer.fit(1, false).map(drop);
                }
                // An inline item may itself hold a pointer to a block.
                let instantiation = sample.type_of(instance);
                let element =
                    super::place::element_type(sample, instantiation, self.buffer, self.element)?;
                require(holds_pointers(element) || !buffer.starts_block(), "it has a block")
            });
            tried.is_some()
        });
        tests
    }
}
