//! Readings whose items lie side by side: arrays, rings and strings, on the heap or inside the object.
//!
//! `search` lists the [`Array`]s that a type's members allow, `place` applies one to an instance, `assess`
//! weighs what that showed, with the help of `contents`, and `describe` writes the layout.

mod assess;
mod contents;
mod describe;
mod place;
mod search;

pub(crate) use search::candidates;

/// One reading. Each `usize` is the position of a slot, unless it is said to be that of a template argument.
#[derive(Clone, Copy)]
struct Array {
    /// A pointer to the elements, or an array that holds them.
    buffer: usize,
    element: Element,
    capacity: Option<Amount>,
    order: Order,
    small: Option<SmallForm>,
}

/// Where the elements' type comes from.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Element {
    /// The buffer's own type. Behind a `void*`, they are bytes.
    Declared,
    /// The template argument at this position.
    Argument(usize),
    /// They have no type, and this slot holds their size.
    SizedBy(usize),
}

/// A number of elements, or the index of one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Amount {
    Value(usize),
    /// The lowest bit is a flag.
    Half(usize),
    Twice(usize),
    /// The highest bit is a flag.
    LowBits(usize),
    /// The slot is a mask for indices.
    PlusOne(usize),
    /// The distance from the buffer's start to this pointer.
    UpTo(usize),
    /// As many as this array has room for.
    Room(usize),
    /// The room in an array, less a slot that says how much of it is unused.
    RoomLess(usize, usize),
    /// The template argument at this position.
    Argument(usize),
}

/// Which elements are items. Every variant but the first describes a ring.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Order {
    Leading {
        count: Amount,
    },
    FromFront {
        front: Amount,
        count: Amount,
    },
    UpToBack {
        back: Amount,
        count: Amount,
    },
    /// If the ends meet, the ring is empty unless the flag `full` is set.
    Between {
        front: Amount,
        back: Amount,
        full: Option<usize>,
    },
    /// The ends only ever count up, and are reduced to indices when they are used.
    Counters {
        front: usize,
        back: usize,
    },
}

/// The form that a small value takes, in an array that shares its bytes with the pointer.
#[derive(Clone, Copy)]
struct SmallForm {
    storage: usize,
    count: Amount,
    is_on_heap: Test,
}

/// A condition on one slot.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Test {
    Set(usize),
    Clear(usize),
    Odd(usize),
    TopBit(usize),
    /// It is more than the small form has room for.
    AboveRoom(usize),
    AtLeastRoom(usize),
}

impl Amount {
    fn slot(self) -> Option<usize> {
        use Amount::*;
        match self {
            Value(slot) | Half(slot) | Twice(slot) | LowBits(slot) | PlusOne(slot) | UpTo(slot) => {
                Some(slot)
            }
            RoomLess(_, slot) => Some(slot),
            Room(_) | Argument(_) => None,
        }
    }
}

impl Test {
    fn slot(self) -> usize {
        use Test::*;
        let (Set(slot) | Clear(slot) | Odd(slot) | TopBit(slot) | AboveRoom(slot)
        | AtLeastRoom(slot)) = self;
        slot
    }
}

impl Order {
    fn is_ring(self) -> bool {
        !matches!(self, Order::Leading { .. })
    }

    /// The amounts that give the count, the front and the back.
    fn parts(self) -> [Option<Amount>; 3] {
        match self {
            Order::Leading { count } => [Some(count), None, None],
            Order::FromFront { front, count } => [Some(count), Some(front), None],
            Order::UpToBack { back, count } => [Some(count), None, Some(back)],
            Order::Between { front, back, .. } => [None, Some(front), Some(back)],
            Order::Counters { front, back } => {
                [None, Some(Amount::Value(front)), Some(Amount::Value(back))]
            }
        }
    }
}

impl Array {
    /// The slots that the reading takes its numbers from. A valid reading has none twice.
    fn slots(&self) -> Vec<usize> {
        let amounts = self.order.parts().into_iter().chain([self.capacity]).flatten();
        let mut slots: Vec<_> = amounts.filter_map(Amount::slot).chain([self.buffer]).collect();
        if let Element::SizedBy(slot) = self.element {
            slots.push(slot);
        }
        if let Order::Between { full, .. } = self.order {
            slots.extend(full);
        }
        slots
    }
}
