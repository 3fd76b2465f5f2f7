//! [`Subject`]: what this crate needs from its caller.

use rookscope_heap::Heap;
use rookscope_symbols::Stack;
use rookscope_values::Inspector;

/// A target, and the costly results about it that the caller keeps.
pub trait Subject {
    /// The target's memory, symbols and values.
    fn inspector(&self) -> &Inspector;

    /// The unwound stack of the thread at this position in the target's list.
    fn stack(&self, thread: usize) -> Option<&Stack>;

    /// The analysis of the heap, which may take seconds. `None` if it was cancelled.
    fn heap(&self) -> Option<&Heap>;
}
