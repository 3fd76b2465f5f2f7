//! Applies an array reading to one instance: where its items are, and how that agrees with the heap.

use rookscope_symbols::{Kind, TypeId};

use super::{Amount, Array, Element, Order, Test};
use crate::sample::{Instance, Instantiation, Miss, Sample, require};
use crate::slots::SlotKind;
use crate::types::TypeQuestions;

/// A malloc rounds a request up by less than this, or by up to a quarter.
const ROUNDING: u64 = 32;

/// How the memory that a reading needs compares with the memory that is there.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Fit {
    /// It needs none.
    Empty,
    /// It lies in the object.
    Inline { fills_it: bool },
    /// It is a block of that size. In a very small block, or for one element, that says little.
    Block { is_telling: bool },
    /// It starts a block that is much larger.
    Roomy,
    /// It lies within a block, or in memory that no known allocator lists.
    Elsewhere,
}

/// The items of one instance.
#[derive(Clone, Copy)]
pub(super) struct Placement {
    pub(super) data: u64,
    pub(super) element: TypeId,
    pub(super) stride: u64,
    pub(super) capacity: Option<u64>,
    /// The index of the first item.
    pub(super) first: u64,
    pub(super) count: u64,
    pub(super) fit: Fit,
    pub(super) is_small_form: bool,
}

impl Placement {
    /// The index in the buffer of the item at this position.
    pub(super) fn index(&self, item: u64) -> u64 {
        self.first.wrapping_add(item) % self.capacity.filter(|&it| it > 0).unwrap_or(u64::MAX)
    }

    pub(super) fn address(&self, index: u64) -> u64 {
        self.data.wrapping_add(index.wrapping_mul(self.stride))
    }

    pub(super) fn is_item(&self, index: u64) -> bool {
        let position = match self.capacity {
            Some(capacity) if index < self.first => (index + capacity).saturating_sub(self.first),
            _ => index - self.first,
        };
        position < self.count
    }
}

/// The elements' type in one instantiation.
pub(super) fn element_type(
    sample: &Sample,
    instantiation: &Instantiation,
    buffer: usize,
    element: Element,
) -> Result<TypeId, Miss> {
    let byte = sample.symbols.integer(1, false);
    match (element, instantiation.slot(buffer)?.kind) {
        (Element::Argument(at), _) => {
            instantiation.template.arguments.get(at).and_then(|it| it.ty).ok_or(Miss::Inapplicable)
        }
        (Element::Declared, SlotKind::Pointer(ty) | SlotKind::Storage(ty)) => {
            Ok(if *sample.symbols.kind_of(ty) == Kind::Void { byte } else { ty })
        }
        _ => Ok(byte),
    }
}

/// One instance, with the place and the size of its elements.
pub(super) struct Buffer<'a> {
    sample: &'a Sample<'a>,
    instance: &'a Instance,
    data: u64,
    element: TypeId,
    stride: u64,
}

impl<'a> Buffer<'a> {
    pub(super) fn new(
        sample: &'a Sample<'a>,
        instance: &'a Instance,
        buffer: usize,
        element: Element,
    ) -> Result<Self, Miss> {
        let ty = element_type(sample, sample.type_of(instance), buffer, element)?;
        let stride = match element {
            Element::SizedBy(slot) => instance.value(slot)?.max(1),
            _ => sample.symbols.size_of(ty).ok_or(Miss::Inapplicable)?,
        };
        Buffer { sample, instance, data: 0, element: ty, stride }.at(buffer)
    }

    /// The same elements, behind this pointer or in this array.
    fn at(&self, slot: usize) -> Result<Self, Miss> {
        let described = self.sample.type_of(self.instance).slot(slot)?;
        let data = match described.kind {
            SlotKind::Storage(_) => self.instance.address.wrapping_add(described.offset()),
            _ => self.instance.value(slot)?,
        };
        Ok(Buffer { data, ..*self })
    }

    pub(super) fn amount(&self, amount: Amount) -> Result<u64, Miss> {
        let (instance, instantiation) = (self.instance, self.sample.type_of(self.instance));
        Ok(match amount {
            Amount::Value(slot) => instance.value(slot)?,
            Amount::Half(slot) => instance.value(slot)? >> 1,
            Amount::Twice(slot) => instance.value(slot)?.saturating_mul(2),
            Amount::LowBits(slot) => instance.value(slot)? & !self.top_bit(slot)?,
            Amount::PlusOne(slot) => {
                let capacity = instance.value(slot)?.wrapping_add(1);
                require(
                    capacity.is_power_of_two(),
                    "the mask is not one less than a power of two",
                )?;
                capacity
            }
            Amount::UpTo(slot) => {
                let bytes = instance.value(slot)?.checked_sub(self.data);
                let bytes = bytes.ok_or(Miss::Refuted("an end comes before the start"))?;
                require(bytes.is_multiple_of(self.stride), "an end is not between two elements")?;
                bytes / self.stride
            }
            Amount::Room(storage) => instantiation.slot(storage)?.size() / self.stride,
            Amount::RoomLess(storage, slot) => {
                self.amount(Amount::Room(storage))?.wrapping_sub(instance.value(slot)?)
            }
            Amount::Argument(at) => {
                let argument = instantiation.template.arguments.get(at);
                argument.and_then(|it| it.value).ok_or(Miss::Inapplicable)?
            }
        })
    }

    fn top_bit(&self, slot: usize) -> Result<u64, Miss> {
        let bits = &self.sample.type_of(self.instance).slot(slot)?.bits;
        Ok(1 << (bits.end - bits.start - 1))
    }

    pub(super) fn test(&self, test: Test, storage: usize) -> Result<bool, Miss> {
        let (value, room) =
            (self.instance.value(test.slot())?, self.amount(Amount::Room(storage))?);
        Ok(match test {
            Test::Set(_) => value != 0,
            Test::Clear(_) => value == 0,
            Test::Odd(_) => value & 1 != 0,
            Test::TopBit(slot) => value & self.top_bit(slot)? != 0,
            Test::AboveRoom(_) => value > room,
            Test::AtLeastRoom(_) => value >= room,
        })
    }

    /// Whether it is the start of a block in use.
    pub(super) fn starts_block(&self) -> bool {
        self.sample.context.blocks.block_at(self.data).is_some_and(|it| it.start == self.data)
    }

    fn is_inline(&self) -> bool {
        self.sample.extent(self.instance).contains(&self.data)
    }

    /// How `elements` fit here. `is_last` says that they may run on past the object's end.
    pub(super) fn fit(&self, elements: u64, is_last: bool) -> Result<Fit, Miss> {
        let (blocks, data) = (self.sample.context.blocks, self.data);
        let needed = elements.saturating_mul(self.stride);
        if needed == 0 {
            return Ok(Fit::Empty);
        }
        require(data != 0, "the pointer to the elements is null")?;
        let alignment = self.sample.symbols.align_of(self.element).min(4);
        require(data.is_multiple_of(alignment), "the elements are misaligned")?;
        if self.is_inline() && !is_last {
            let room = self.sample.extent(self.instance).end - data;
            require(needed <= room, "the elements do not fit in the object")?;
            return Ok(Fit::Inline { fills_it: room - needed < self.stride.max(8) });
        }
        let Some(block) = blocks.block_at(data) else {
            require(!blocks.is_freed(data), "the elements are in freed memory")?;
            let last = data.saturating_add(needed - 1);
            let is_mapped =
                [data, last].iter().all(|&at| self.sample.target.region_at(at).is_some());
            require(is_mapped, "the elements are not in the program's memory")?;
            return Ok(Fit::Elsewhere);
        };
        let room = block.end - data;
        require(needed <= room, "the elements do not fit in their block")?;
        // An allocator may put a header before what it hands out.
        let start = if is_last { self.instance.address } else { data };
        Ok(
            if start.saturating_sub(block.start) <= ROUNDING
                && room - needed < ROUNDING.max(needed / 4)
            {
                Fit::Block { is_telling: elements > 1 && room > ROUNDING && 2 * needed > room }
            } else if data == block.start {
                Fit::Roomy
            } else {
                Fit::Elsewhere
            },
        )
    }

    /// A capacity that shares its bytes with inline storage means nothing while that is in use.
    pub(super) fn capacity(&self, capacity: Option<Amount>) -> Result<Option<u64>, Miss> {
        let is_in_union = |slot: usize| self.sample.slots[slot].alternative.is_some();
        match capacity {
            Some(it) if self.is_inline() && it.slot().is_some_and(is_in_union) => Ok(None),
            other => other.map(|it| self.amount(it)).transpose(),
        }
    }

    /// The index of the first item, and the number of items.
    fn span(&self, order: Order, capacity: u64) -> Result<(u64, u64), Miss> {
        let index = |amount| {
            let index = self.amount(amount)?;
            require(index < capacity.max(1), "an end of the ring is outside the buffer")
                .map(|()| index)
        };
        Ok(match order {
            Order::Leading { count } => (0, self.amount(count)?),
            Order::FromFront { front, count } => (index(front)?, self.amount(count)?),
            Order::UpToBack { back, count } => {
                let count = self.amount(count)?;
                let first = index(back)?.wrapping_add(capacity).wrapping_sub(count);
                (first % capacity.max(1), count)
            }
            Order::Between { front, back, full } => {
                let (front, back) = (index(front)?, self.amount(back)?);
                require(back <= capacity, "an end of the ring is outside the buffer")?;
                let is_full = full.map(|flag| self.instance.value(flag)).transpose()? > Some(0);
                require(!is_full || front == back, "the ring is full, but its ends differ")?;
                let wraps = is_full || back < front;
                (front, if wraps { capacity - front + back } else { back - front })
            }
            Order::Counters { front, back } => {
                let (start, end) = (self.instance.value(front)?, self.instance.value(back)?);
                let all_bits = self.top_bit(back)? - 1 + self.top_bit(back)?;
                (start % capacity.max(1), end.wrapping_sub(start) & all_bits)
            }
        })
    }
}

impl Array {
    /// Whether the buffer is a last member such as `T items[]`.
    pub(super) fn is_flexible(&self, sample: &Sample) -> bool {
        let slot = &sample.slots[self.buffer];
        matches!(slot.kind, SlotKind::Storage(element)
            if slot.size() <= sample.symbols.size_of(element).unwrap_or(0)
                && self.buffer + 1 == sample.slots.len())
            && !matches!(self.capacity, Some(Amount::Room(_)))
    }

    pub(super) fn place(&self, sample: &Sample, instance: &Instance) -> Result<Placement, Miss> {
        let mut buffer = Buffer::new(sample, instance, self.buffer, self.element)?;
        let (mut capacity, mut order, mut is_small_form) = (self.capacity, self.order, false);
        if let Some(small) = self.small
            && !buffer.test(small.is_on_heap, small.storage)?
        {
            buffer = buffer.at(small.storage)?;
            capacity = Some(Amount::Room(small.storage));
            (order, is_small_form) = (Order::Leading { count: small.count }, true);
        }
        let capacity = buffer.capacity(capacity)?;
        let (first, count) = buffer.span(order, capacity.unwrap_or(0))?;
        require(count <= capacity.unwrap_or(count), "there are more items than there is room for")?;
        let fit = buffer.fit(capacity.unwrap_or(count), self.is_flexible(sample))?;
        let Buffer { data, element, stride, .. } = buffer;
        let used = if order.is_ring() { capacity.unwrap_or(0) } else { count };
        require(
            sample.target.is_readable(data, used.saturating_mul(stride)),
            "the items cannot be read",
        )?;
        Ok(Placement { data, element, stride, capacity, first, count, fit, is_small_form })
    }
}
