use super::sync::{AtomicUsize, UnsafeCell};
use rookscope_core::Buffer;
use std::fmt;
use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// A bounded ring for many producers and consumers, in one allocation. No call takes a lock or
/// waits: while another thread is in the middle of its call on the next slot, `pop` finds the queue
/// empty, and `push` finds it full.
#[repr(C)]
pub struct Queue<T> {
    /// How many pops and pushes have begun, wrapping.
    head: CachePadded,
    tail: CachePadded,
    slots: Buffer<Slot<T>>,
}

/// Keeps producers and consumers from sharing a cache line.
#[repr(C, align(64))]
struct CachePadded(AtomicUsize);

#[repr(C)]
struct Slot<T> {
    /// While the slot is empty, the position of the push that will fill it. While it is full, that
    /// position plus one.
    turn: AtomicUsize,
    value: UnsafeCell<MaybeUninit<T>>,
}

// SAFETY: a slot's turn gives each value to one thread at a time.
unsafe impl<T: Send> Sync for Queue<T> {}

impl<T> Queue<T> {
    /// An empty queue for `capacity` values, rounded up to a power of two, and two at least.
    pub fn new(capacity: usize) -> Self {
        let capacity = capacity.max(2).checked_next_power_of_two().expect("capacity overflow");
        let slot = |turn| Slot {
            turn: AtomicUsize::new(turn),
            value: UnsafeCell::new(MaybeUninit::uninit()),
        };
        let start = || CachePadded(AtomicUsize::new(0));
        Queue { head: start(), tail: start(), slots: Buffer::from_fn(capacity, slot) }
    }

    /// Takes the next position of `counter`, if its slot's turn is that position plus `lead`.
    #[inline]
    fn claim(&self, counter: &CachePadded, lead: usize) -> Option<(&Slot<T>, usize)> {
        let slots = &*self.slots;
        let mut position = counter.0.load(Relaxed);
        loop {
            let slot = &slots[position & (slots.len() - 1)];
            position =
                match slot.turn.load(Acquire).wrapping_sub(position.wrapping_add(lead)) as isize {
                    ..0 => return None,
                    // A later turn means that the position is stale, and then the exchange fails too.
                    _ => match counter.0.compare_exchange(
                        position,
                        position.wrapping_add(1),
                        Relaxed,
                        Relaxed,
                    ) {
                        Ok(_) => return Some((slot, position)),
                        Err(current) => current,
                    },
                };
        }
    }

    /// Adds a value at the back, or gives it back if the queue is full.
    #[inline]
    pub fn push(&self, value: T) -> Result<(), T> {
        let Some((slot, position)) = self.claim(&self.tail, 0) else { return Err(value) };
        // SAFETY: the claim makes the slot this thread's, and empty, until its turn is passed on.
        slot.value.with_mut(|place| unsafe { place.write(MaybeUninit::new(value)) });
        slot.turn.store(position.wrapping_add(1), Release);
        Ok(())
    }

    /// Removes the value at the front.
    #[inline]
    pub fn pop(&self) -> Option<T> {
        let (slot, position) = self.claim(&self.head, 1)?;
        // SAFETY: the claim makes the slot this thread's, and full, until its turn is passed on.
        let value = slot.value.with_mut(|place| unsafe { place.read().assume_init() });
        slot.turn.store(position.wrapping_add(self.capacity()), Release);
        Some(value)
    }

    /// The number of values; only an estimate while other threads are at work.
    pub fn len(&self) -> usize {
        let head = self.head.0.load(Relaxed);
        (self.tail.0.load(Relaxed).wrapping_sub(head) as isize).clamp(0, self.capacity() as isize)
            as usize
    }

    /// Whether [`len`](Self::len) is zero.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many values fit.
    pub fn capacity(&self) -> usize {
        self.slots.len()
    }

    /// Drops the values that are there. It ends even if producers keep adding more.
    pub fn clear(&self) {
        std::iter::from_fn(|| self.pop()).take(self.capacity()).for_each(drop);
    }
}

impl<T> Drop for Queue<T> {
    fn drop(&mut self) {
        self.clear();
    }
}

impl<T> fmt::Debug for Queue<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("len", &self.len())
            .field("capacity", &self.capacity())
            .finish()
    }
}
