use crate::image::reflect::{
    Argument, Checked, Invalid, Reader, Source, TypeIndex, TypeTableBuilder, Validator, Writer,
};
use crate::storage::Elements;
use crate::{Allocation, Allocator, Array, Reflect};
use std::ops::{Deref, DerefMut};
use std::{mem, ptr, slice};

/// A slice of fixed length in one [`Allocation`], like `Box<[T]>` in 8 bytes: the length comes from
/// the header. It is the safe way to build a container of your own, with elements of any alignment.
/// `T` must not be zero-sized.
///
/// ```
/// use rookscope_core::Buffer;
/// use std::sync::atomic::{AtomicU32, Ordering};
///
/// let counters = Buffer::from_fn(8, |_| AtomicU32::new(0));
/// counters[3].fetch_add(1, Ordering::Relaxed);
/// ```
#[repr(C)]
pub struct Buffer<T> {
    allocation: Allocation,
    elements: Elements<T>,
}

impl<T> Buffer<T> {
    const STRIDE: usize = {
        assert!(size_of::<T>() != 0, "a `Buffer` cannot count zero-sized elements: use an `Array`");
        size_of::<T>()
    };

    /// An empty buffer. It does not allocate.
    pub const fn new() -> Self {
        Buffer { allocation: Allocation::empty(), elements: Elements::NEW }
    }

    /// A buffer on the heap whose element `index` is `make(index)`.
    pub fn from_fn(len: usize, make: impl FnMut(usize) -> T) -> Self {
        Self::from_fn_in(len, make, &Allocator::HEAP)
    }

    /// Like [`from_fn`](Self::from_fn), in `allocator`.
    pub fn from_fn_in(len: usize, make: impl FnMut(usize) -> T, allocator: &Allocator) -> Self {
        Self::from_iter_in((0..len).map(make), allocator)
    }

    /// Collects `values` into a buffer in `allocator`.
    pub fn from_iter_in(values: impl IntoIterator<Item = T>, allocator: &Allocator) -> Self {
        Array::from_iter_in(values, allocator).into()
    }

    /// The buffer's block, which tells its allocator, its tag and whether it is in an image.
    pub fn allocation(&self) -> &Allocation {
        &self.allocation
    }

    #[inline]
    fn raw_slice(&self) -> *mut [T] {
        ptr::slice_from_raw_parts_mut(
            self.allocation.elements(),
            self.allocation.size() / Self::STRIDE,
        )
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: the whole block holds elements.
        unsafe { &*self.raw_slice() }
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the whole block holds elements.
        unsafe { &mut *self.raw_slice() }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: the buffer owns its elements.
        unsafe { self.raw_slice().drop_in_place() }
    }
}

delegate_to_target!([T] Buffer<T>, [T]);
delegate_mut_to_target!([T] Buffer<T>, [T]);
iterate_by_reference!([T] Buffer<T>, slice::Iter<'a, T>, slice::IterMut<'a, T>);

impl<T: PartialEq> PartialEq for Buffer<T> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: Clone> Clone for Buffer<T> {
    fn clone(&self) -> Self {
        Array::from(&**self).into()
    }
}

/// Keeps the array's allocator and tag, and panics if the allocator has no room to shrink it.
impl<T> From<Array<T>> for Buffer<T> {
    fn from(mut array: Array<T>) -> Self {
        array.shrink_to_fit();
        assert!(
            array.allocation().size() == array.len() * Self::STRIDE,
            "out of memory to shrink an array"
        );
        array.raw.storage.count = 0;
        Buffer { allocation: mem::take(&mut array.raw.storage.allocation), elements: Elements::NEW }
    }
}

impl<T> FromIterator<T> for Buffer<T> {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        Array::from_iter(values).into()
    }
}

// SAFETY: validation finds a block of a whole number of elements, and checks each.
unsafe impl<T: Reflect> Reflect for Buffer<T> {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = vec![Argument::Type(T::describe(types))];
        types.structure::<Self>("rookscope_core::buffer::Buffer", arguments, |types| {
            vec![field!(types, Self, allocation), field!(types, Self, elements)]
        })
    }

    fn store(&self, writer: &mut Writer, at: usize) -> Checked {
        writer.slice(at, self)
    }

    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
        // SAFETY: the caller's promise.
        unsafe {
            let count = validator.stated_size(this.cast())? / Self::STRIDE;
            validator.slice::<T>(this.cast(), count)
        }
    }

    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid> {
        let count = reader.block_size(source.at)?.checked_div(reader.stride(source)).unwrap_or(0);
        reader.slice(source, source.at, count as usize).map(Buffer::from)
    }

    key_as_slice!();
}
