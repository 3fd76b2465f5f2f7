use crate::image::reflect::{
    Argument, Checked, Invalid, Reader, Source, TypeIndex, TypeTableBuilder, Validator, Writer,
};
use crate::storage::Elements;
use crate::{AllocError, Allocation, Allocator, Reflect};
use std::alloc::Layout;
use std::fmt;
use std::mem::{self, ManuallyDrop};
use std::ops::{Deref, DerefMut};

/// The one owner of a value in an [`Allocation`], like `Box`, in 8 bytes.
#[repr(C)]
pub struct Unique<T> {
    allocation: Allocation,
    elements: Elements<T>,
}

impl<T> Unique<T> {
    /// Moves `value` to the heap.
    pub fn new(value: T) -> Self {
        Self::new_in(value, &Allocator::HEAP)
    }

    /// Moves `value` into `allocator`. Panics if that has no room.
    pub fn new_in(value: T, allocator: &Allocator) -> Self {
        Self::try_new_in(value, allocator).unwrap_or_else(|error| error.panic())
    }

    /// Like [`new_in`](Self::new_in), but returns the error.
    pub fn try_new_in(value: T, allocator: &Allocator) -> Result<Self, AllocError> {
        let allocation = Allocation::try_new_in(Layout::new::<T>(), allocator)?;
        // SAFETY: the block was made for a `T`.
        unsafe { allocation.absolute().cast::<T>().write(value) };
        Ok(Unique { allocation, elements: Elements::NEW })
    }

    /// Moves the value out, and frees its block.
    pub fn into_inner(this: Self) -> T {
        let allocation = mem::take(&mut ManuallyDrop::new(this).allocation);
        // SAFETY: the block holds a `T`, whose owner is gone.
        unsafe { allocation.absolute().cast::<T>().read() }
    }

    /// The value's block, which tells its allocator, its tag and whether it is in an image.
    pub fn allocation(this: &Self) -> &Allocation {
        &this.allocation
    }
}

impl<T> Deref for Unique<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the block holds a `T`.
        unsafe { &*self.allocation.as_ptr().cast() }
    }
}

impl<T> DerefMut for Unique<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the block holds a `T`.
        unsafe { &mut *self.allocation.absolute().cast() }
    }
}

impl<T> Drop for Unique<T> {
    fn drop(&mut self) {
        // SAFETY: this owns the value.
        unsafe { self.allocation.absolute().cast::<T>().drop_in_place() }
    }
}

delegate_to_target!([T] Unique<T>, T);
delegate_mut_to_target!([T] Unique<T>, T);
pointer_traits!(Unique);

impl<T: Clone> Clone for Unique<T> {
    fn clone(&self) -> Self {
        Self::new(T::clone(self))
    }
}

// SAFETY: validation finds a block of one `T`, and checks that.
unsafe impl<T: Reflect> Reflect for Unique<T> {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = vec![Argument::Type(T::describe(types))];
        types.structure::<Self>("rookscope_core::unique::Unique", arguments, |types| {
            vec![field!(types, Self, allocation), field!(types, Self, elements)]
        })
    }

    fn store(&self, writer: &mut Writer, at: usize) -> Checked {
        writer.block(at, size_of::<T>(), align_of::<T>(), |writer, at| T::store(self, writer, at))
    }

    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
        // SAFETY: the caller's promise covers the allocation, and `block` vouches for the value.
        unsafe {
            validator.block::<T>(this.cast(), 1, |validator, value| T::validate(value, validator))
        }
    }

    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid> {
        Ok(Self::try_new_in(reader.pointee(source)?, &Allocator::HEAP)?)
    }

    key_as_target!();
}
