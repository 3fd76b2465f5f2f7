//! Containers whose capacity is fixed: `Queue`, a ring that threads share, and `FixedArray`, a short
//! list in eight bytes. Each keeps its slots in one `Buffer`.

mod fixed_array;
mod queue;

pub use fixed_array::{FixedArray, Sentinel};
pub use queue::Queue;

/// What the queue synchronises with. Its model-checked test supplies loom's instead.
mod sync {
    pub(super) use std::sync::atomic::AtomicUsize;

    #[repr(transparent)]
    pub(super) struct UnsafeCell<T>(std::cell::UnsafeCell<T>);

    impl<T> UnsafeCell<T> {
        pub(super) fn new(value: T) -> Self {
            UnsafeCell(value.into())
        }

        #[inline]
        pub(super) fn with_mut<R>(&self, access: impl FnOnce(*mut T) -> R) -> R {
            access(self.0.get())
        }
    }
}
