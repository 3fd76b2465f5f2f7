//! Writes an array reading as statements, evidence and doubts.

use rookscope_symbols::Kind;

use super::assess::Assessed;
use super::place::element_type;
use super::{Amount, Element, Order, SmallForm, Test};
use crate::hints::Role;
use crate::reading::{CHECKED_ITEMS, Description, Items, Reading, counted, grouped};
use crate::sample::Sample;
use crate::slots::SlotKind;
use crate::types::TypeQuestions;

impl Reading for Assessed {
    fn summary(&self, sample: &Sample) -> String {
        let array = self.array;
        let shape = match () {
            () if self.is_text => "a string",
            () if array.order.is_ring() => "a ring",
            () => "an array",
        };
        let buffer = &sample.slots[array.buffer];
        let place = if buffer.pointee().is_some() { "at" } else { "in" };
        let mut text = format!("{shape} {place} {}", buffer.quoted());
        if let Some(small) = array.small {
            text += &format!(" or in {}", sample.slots[small.storage].quoted());
        }
        let [count, front, back] = array.order.parts();
        let size = if matches!(count, Some(Amount::UpTo(_))) { "end" } else { "size" };
        let stride = if let Element::SizedBy(slot) = array.element {
            Some(Amount::Value(slot))
        } else {
            None
        };
        let roles = [
            ("front", front),
            ("back", back),
            (size, count),
            ("capacity", array.capacity),
            ("stride", stride),
        ];
        let roles = roles.into_iter().filter_map(|(role, amount)| {
            Some(format!("{role} {}", sample.slots[amount?.slot()?].quoted()))
        });
        format!("{text}, with {}", roles.collect::<Vec<_>>().join(", "))
    }

    fn describe(&self, sample: &Sample) -> Description {
        let mut description = Description {
            evidence: self.evidence(sample),
            doubts: self.doubts(sample),
            ..Description::default()
        };
        let mut slots = self.array.slots();
        slots.extend(self.array.small.map(|small| small.storage));
        description.is_specific =
            slots.iter().any(|&slot| sample.slots[slot].offset_in_enum > Some(0));
        let mut writer = Writer { sample, reading: self, data: sample.free_name("data") };
        // A plain member needs no second name.
        let pointer = writer.pointer();
        if self.array.small.is_none() && pointer.chars().all(|it| it.is_alphanumeric() || it == '_')
        {
            writer.data = pointer;
        }
        writer.write(&mut description);
        description
    }

    fn items(&self, sample: &Sample, instance: usize) -> Option<Items> {
        let place = self.array.place(sample, &sample.instances[instance]).ok()?;
        let positions = 0..place.count.min(CHECKED_ITEMS as u64);
        let addresses = positions.map(|item| place.address(place.index(item))).collect();
        Some(Items { count: place.count, addresses })
    }
}

impl Assessed {
    fn evidence(&self, sample: &Sample) -> Vec<String> {
        let needs =
            if self.array.capacity.is_some() { "the capacity needs" } else { "the items need" };
        let facts = [
            (
                self.in_block,
                format!("the elements have a heap block of just the size that {needs}"),
            ),
            (self.inline, "the elements lie in the object itself".into()),
            (
                self.exact,
                "the items hold data, and the spare room holds nothing that is in use".into(),
            ),
            (self.terminated, "the text is printable, and a zero follows it".into()),
            (self.wrapped, "the items wrap around the end of the buffer".into()),
        ];
        let facts = facts.into_iter().filter(|(count, _)| *count > 0);
        let mut sentences: Vec<_> = facts
            .map(|(count, fact)| format!("In {}, {fact}.", counted(count, "instance")))
            .collect();
        for &slot in &self.redundant {
            let name = sample.slots[slot].quoted();
            sentences.push(format!("{name} always marks the other end of the items."));
        }
        sentences
    }

    fn doubts(&self, sample: &Sample) -> Vec<String> {
        let (array, template) = (self.array, &sample.named().template);
        let buffer = &sample.slots[array.buffer];
        let is_generic = template.item_types(sample.symbols).next().is_some();
        let [count, ..] = array.order.parts();
        let count_slot = count.and_then(Amount::slot).map(|slot| &sample.slots[slot]);
        let is_named_so = count_slot.is_some_and(|it| it.suggests(Role::Count));
        let is_named_otherwise = count_slot.is_some_and(|it| {
            [Role::Capacity, Role::Front, Role::Back].into_iter().any(|role| it.suggests(role))
        });
        let is_buffer_proven = self.is_size_proven()
            || self.terminated > 0
            || self.inline > 0
                && (buffer.pointee().is_some() || self.has_promised_items || self.exact > 0);
        let is_count_proven = match array.capacity {
            Some(_) => self.is_count_borne_out || self.has_promised_items && !is_named_otherwise,
            None => {
                self.is_count_borne_out
                    || self.has_promised_items
                    || is_named_so
                    || self.in_telling_block > 2
            }
        };
        let is_stored = array.capacity.and_then(Amount::slot).is_some();
        let doubts = [
            (self.with_several_items == 0, "No instance has more than one item."),
            (
                !is_buffer_proven,
                "No heap block's size shows how many elements there are, or how large they are.",
            ),
            (
                !is_count_proven,
                "Nothing in memory shows that the size counts the items; it is only never too large.",
            ),
            (
                is_stored && self.with_spare_room == 0,
                "Every instance is full, so the size and the capacity may be the other way round.",
            ),
            (
                is_generic && !self.has_promised_items,
                "The elements are not of a type that the template's arguments name.",
            ),
            (
                self.scattered > self.exact,
                "Many items are blank and much of the spare room is not, as in a hash table.",
            ),
            (self.with_dead_item > 0, "Some items hold pointers to freed memory, or to none."),
            (
                array.order.is_ring() && self.wrapped == 0,
                "No instance wraps around the end of its buffer, so this may not be a ring.",
            ),
            (
                array.order.is_ring() && self.exact == 0 && self.redundant.is_empty(),
                "The contents do not show where the ring starts.",
            ),
            (
                array.small.is_some() && self.in_small_form == 0,
                "No instance has items in the object itself, so that form is a guess.",
            ),
            (
                array.small.is_some() && self.in_heap_form == 0,
                "No instance has its items on the heap, so that form is a guess.",
            ),
            (
                array.small.is_none() && buffer.pointee().is_some() && buffer.alternative.is_some(),
                "The pointer is in a union, and no instance shows when another member is in use.",
            ),
            (
                array.small.is_none()
                    && buffer.pointee().is_none()
                    && self.shares_bytes_with_pointer(sample),
                "The elements share their bytes with a pointer, and no instance shows when that is in use.",
            ),
        ];
        doubts.into_iter().filter(|(applies, _)| *applies).map(|(_, doubt)| doubt.into()).collect()
    }

    fn shares_bytes_with_pointer(&self, sample: &Sample) -> bool {
        let buffer = &sample.slots[self.array.buffer];
        sample.slots.iter().any(|slot| slot.pointee().is_some() && slot.overlaps(buffer))
    }
}

struct Writer<'a> {
    sample: &'a Sample<'a>,
    reading: &'a Assessed,
    /// The name of the `let` that points at the elements.
    data: String,
}

impl Writer<'_> {
    fn slot(&self, slot: usize) -> String {
        self.sample.slots[slot].expression(None)
    }

    /// The buffer as a pointer to its elements.
    fn pointer(&self) -> String {
        let (sample, array) = (self.sample, self.reading.array);
        let (slot, template) = (&sample.slots[array.buffer], &sample.named().template);
        let declared = element_type(sample, sample.named(), array.buffer, array.element).ok();
        let is_void = slot.pointee().is_some_and(|ty| *sample.symbols.kind_of(ty) == Kind::Void);
        let cast = match (array.element, declared) {
            (Element::Argument(at), _) => template.capture(at),
            (Element::Declared, Some(ty)) if slot.offset_in_enum.is_some() => {
                template.spell(sample.symbols, ty)
            }
            (Element::Declared, _) if !is_void && slot.pointee().is_some() => {
                return self.slot(array.buffer);
            }
            (Element::Declared, _) if !is_void => {
                return format!("&{}[0]", self.slot(array.buffer));
            }
            _ => "unsigned char".into(),
        };
        let address_of = if slot.pointee().is_some() { "" } else { "&" };
        format!("({cast}*){address_of}{}", self.slot(array.buffer))
    }

    /// `pointer` is the buffer's start.
    fn amount(&self, amount: Amount, pointer: &str) -> String {
        let sample = self.sample;
        let stride = match self.reading.array.element {
            Element::SizedBy(slot) => self.slot(slot),
            _ => format!("sizeof(*{pointer})"),
        };
        match amount {
            Amount::Value(slot) => self.slot(slot),
            Amount::Half(slot) => format!("{} >> 1", self.slot(slot)),
            Amount::Twice(slot) => format!("2 * {}", self.slot(slot)),
            Amount::LowBits(slot) => format!("{} & {:#x}", self.slot(slot), self.top_bit(slot) - 1),
            Amount::PlusOne(slot) => format!("{} + 1", self.slot(slot)),
            Amount::UpTo(slot) => {
                let (end, start) = (&sample.slots[slot], &sample.slots[self.reading.array.buffer]);
                let is_typed = end.kind == start.kind && self.pointer() == start.expression(None);
                match self.reading.array.element {
                    Element::SizedBy(_) => {
                        format!("((char*){} - (char*){pointer}) / {stride}", self.slot(slot))
                    }
                    _ if is_typed => format!("{} - {pointer}", self.slot(slot)),
                    _ => format!("(decltype({pointer})){} - {pointer}", self.slot(slot)),
                }
            }
            Amount::Room(storage) => match &sample.slots[storage] {
                slot if slot.offset_in_enum.is_some() => format!("{} / {stride}", slot.size()),
                slot => format!("sizeof({}) / {stride}", slot.expression(None)),
            },
            Amount::RoomLess(storage, slot) => {
                format!("{} - {}", self.amount(Amount::Room(storage), pointer), self.slot(slot))
            }
            Amount::Argument(at) => sample.named().template.capture(at),
        }
    }

    fn top_bit(&self, slot: usize) -> u64 {
        let bits = &self.sample.slots[slot].bits;
        1 << (bits.end - bits.start - 1)
    }

    fn write(&self, description: &mut Description) {
        let (sample, reading, data) = (self.sample, self.reading, &self.data);
        let (array, lines) = (reading.array, &mut description.statements);
        let [count, first] = ["count", "first"].map(|name| sample.free_name(name));
        let is_pointer = sample.slots[array.buffer].pointee().is_some();
        let mut capacity = array.capacity.map(|it| self.amount(it, data));
        let mut on_heap = None;
        let size = if let Some(small) = array.small {
            let (size, room) = self.write_both_forms(small, lines);
            (capacity, on_heap) = (room, Some(sample.free_name("is_on_heap")));
            size
        } else {
            if *data != self.pointer() {
                lines.push(format!("let {data} = {};", self.pointer()));
            }
            let has_storage = sample.slots.iter().any(|it| matches!(it.kind, SlotKind::Storage(_)));
            if is_pointer && capacity.is_some() && (reading.inline > 0 || has_storage) {
                let name = sample.free_name("is_on_heap");
                lines.push(format!(
                    "let {name} = (size_t)((char*){data} - (char*)this) >= sizeof(*this);"
                ));
                on_heap = Some(name);
            }
            self.write_order(&first, &grouped(capacity.as_deref().unwrap_or("0")), lines)
        };
        let count = if grouped(&size) == size {
            size
        } else {
            lines.push(format!("let {count} = {size};"));
            count
        };
        lines.push(format!("size {count};"));
        if let Some(capacity) = &capacity {
            let is_in_union = array
                .capacity
                .and_then(Amount::slot)
                .is_some_and(|it| sample.slots[it].alternative.is_some());
            lines.push(match on_heap.as_ref().filter(|_| is_in_union && array.small.is_none()) {
                Some(on_heap) => format!("capacity {capacity} if {on_heap};"),
                None => format!("capacity {capacity};"),
            });
            if let Element::SizedBy(slot) = array.element {
                lines.push(format!("stride {};", self.slot(slot)));
            }
            // A view of part of a buffer has no capacity, and owns nothing.
            if is_pointer && reading.in_block > 0 && reading.elsewhere == 0 {
                let has_block = format!("{data} && {} > 0", grouped(capacity));
                let condition = match on_heap {
                    Some(on_heap) if array.small.is_some() => on_heap,
                    Some(on_heap) => format!("{on_heap} && {has_block}"),
                    None => has_block,
                };
                lines.push(format!("owns {data} if {condition};"));
            }
        }
        description.ignore(sample, &[array.slots(), reading.redundant.clone()].concat());
        let wrap = capacity.filter(|_| array.order.is_ring()).map(|it| (first, grouped(&it)));
        description.statements.push(self.items(&count, wrap));
    }

    /// Defines `first` if the reading is a ring, and returns the size.
    fn write_order(&self, first: &str, capacity: &str, lines: &mut Vec<String>) -> String {
        let amount = |amount| self.amount(amount, &self.data);
        let (start, size) = match self.reading.array.order {
            Order::Leading { count } => return amount(count),
            Order::FromFront { front, count } => (amount(front), amount(count)),
            Order::UpToBack { back, count } => {
                (format!("{} + {capacity} - {}", amount(back), amount(count)), amount(count))
            }
            Order::Between { front, back, full } => {
                let back = grouped(&amount(back));
                let or_full =
                    full.map(|flag| format!(" || {}", self.slot(flag))).unwrap_or_default();
                (
                    amount(front),
                    format!("({back} < {first}{or_full} ? {capacity} : 0) + {back} - {first}"),
                )
            }
            Order::Counters { front, back } => {
                let (front, back) = (self.slot(front), self.slot(back));
                (front, format!("(decltype({back}))({back} - {first})"))
            }
        };
        lines.push(format!("let {first} = {start};"));
        size
    }

    /// Defines `data`, and returns the size and the capacity.
    fn write_both_forms(
        &self,
        small: SmallForm,
        lines: &mut Vec<String>,
    ) -> (String, Option<String>) {
        let (sample, array) = (self.sample, self.reading.array);
        let [heap, on_heap] = ["heap", "is_on_heap"].map(|name| sample.free_name(name));
        let amount = |amount| self.amount(amount, &heap);
        let (tested, room) =
            (self.slot(small.is_on_heap.slot()), amount(Amount::Room(small.storage)));
        let test = match small.is_on_heap {
            Test::Set(_) => format!("{tested} != 0"),
            Test::Clear(_) => format!("{tested} == 0"),
            Test::Odd(_) => format!("({tested} & 1) != 0"),
            Test::TopBit(slot) => format!("({tested} & {:#x}) != 0", self.top_bit(slot)),
            Test::AboveRoom(_) => format!("{tested} > {room}"),
            Test::AtLeastRoom(_) => format!("{tested} >= {room}"),
        };
        let storage = self.slot(small.storage);
        lines.extend([
            format!("let {heap} = {};", self.pointer()),
            format!("let {on_heap} = {test};"),
            format!("let {} = {on_heap} ? {heap} : (decltype({heap}))&{storage};", self.data),
        ]);
        let either = |large: String, small: String| {
            if large == small { large } else { format!("{on_heap} ? {large} : {small}") }
        };
        let [count, ..] = array.order.parts();
        let size = either(count.map(amount).unwrap_or_default(), amount(small.count));
        (size, array.capacity.map(|capacity| either(amount(capacity), room)))
    }

    /// `wrap` is the index of a ring's first item, and its capacity.
    fn items(&self, count: &str, wrap: Option<(String, String)>) -> String {
        let (sample, array, data) = (self.sample, self.reading.array, &self.data);
        let element = element_type(sample, sample.named(), array.buffer, array.element).ok();
        if self.reading.is_text {
            let is_character = element.is_some_and(|ty| sample.symbols.is_character(ty));
            return format!("text {}{data}, {count};", if is_character { "" } else { "(char*)" });
        }
        let i = sample.free_name("i");
        let index =
            wrap.map_or(i.clone(), |(first, capacity)| format!("({first} + {i}) % {capacity}"));
        let pair = element.and_then(|ty| sample.named().template.pair_members(sample.symbols, ty));
        let item = match (array.element, pair) {
            (Element::SizedBy(slot), _) => {
                format!("{data} + {index} * {0} as [{0}]", self.slot(slot))
            }
            (_, Some((key, value))) => format!("{data}[{index}].{key} => {data}[{index}].{value}"),
            _ => format!("{data}[{index}]"),
        };
        format!("for {i} in 0..{count} {{ yield {item}; }}")
    }
}
