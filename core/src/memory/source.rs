use super::allocator::Allocate;
use super::arena::Arena;
use super::segment::Segment;

/// Where a pool gets its memory.
pub(super) trait Source: Send {
    fn memory(&mut self) -> &mut dyn Allocate;

    /// The bytes that it holds, if that is known.
    fn reserved_bytes(&self) -> Option<usize>;
}

impl Source for Arena {
    fn memory(&mut self) -> &mut dyn Allocate {
        self
    }

    fn reserved_bytes(&self) -> Option<usize> {
        Some(self.size())
    }
}

impl Source for Segment {
    fn memory(&mut self) -> &mut dyn Allocate {
        self
    }

    fn reserved_bytes(&self) -> Option<usize> {
        Some(self.size)
    }
}

/// The user's allocator.
pub(super) struct Custom<A>(pub(super) A);

impl<A: Allocate> Source for Custom<A> {
    fn memory(&mut self) -> &mut dyn Allocate {
        &mut self.0
    }

    fn reserved_bytes(&self) -> Option<usize> {
        None
    }
}
