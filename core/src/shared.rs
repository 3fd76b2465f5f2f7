use crate::image::backing;
use crate::image::reflect::{
    Argument, Checked, Invalid, Reader, Source, TypeIndex, TypeTableBuilder, Validator, Writer,
};
use crate::storage::Elements;
use crate::{AllocError, Allocation, Allocator, Reflect};
use std::alloc::Layout;
use std::mem::{self, ManuallyDrop};
use std::ops::Deref;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, fence};
use std::{any, fmt};

/// One of several owners of a value in an [`Allocation`], like `Arc` without `Weak`, in 8 bytes.
///
/// A clone of a `Shared` in an image points to the same value, and keeps the image's memory alive.
/// Only the program or dynamic library that opened the image can make one; in another, `clone` panics.
#[repr(C)]
pub struct Shared<T> {
    allocation: Allocation,
    elements: Elements<T>,
}

/// The contents of a `Shared`'s block. The count comes last, so that a debugger finds the value without knowing its alignment.
#[repr(C, align(8))]
struct Counted<T> {
    value: T,
    owners: AtomicU32,
}

/// The count of a value that its image owns. It never changes, so that reading dirties no page.
const IN_IMAGE: u32 = 0;

// SAFETY: as for `Arc`: any owner may read the value, and any may drop it.
unsafe impl<T: Send + Sync> Send for Shared<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Send + Sync> Sync for Shared<T> {}

impl<T> Shared<T> {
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
        let allocation = Allocation::try_new_in(Layout::new::<Counted<T>>(), allocator)?;
        // SAFETY: the block was made for a `Counted<T>`.
        unsafe {
            allocation.absolute().cast::<Counted<T>>().write(Counted { value, owners: 1.into() })
        };
        Ok(Shared { allocation, elements: Elements::NEW })
    }

    #[inline]
    fn counted(&self) -> *mut Counted<T> {
        self.allocation.as_ptr().cast()
    }

    #[inline]
    fn owners(&self) -> &AtomicU32 {
        // SAFETY: the block lives while any owner does.
        unsafe { &(*self.counted()).owners }
    }

    /// The first load is relaxed, which is the only kind allowed on a static image's read-only pages.
    fn is_only_owner(&self) -> bool {
        self.owners().load(Relaxed) == 1 && self.owners().load(Acquire) == 1
    }

    /// How many owners the value has; zero if it is in an image, which owns it.
    pub fn strong_count(this: &Self) -> usize {
        this.owners().load(Relaxed) as usize
    }

    /// Whether both point to the same value.
    pub fn ptr_eq(this: &Self, other: &Self) -> bool {
        this.counted() == other.counted()
    }

    /// The value's address.
    pub fn as_ptr(this: &Self) -> *const T {
        this.counted().cast()
    }

    /// The value's block, which tells its allocator, its tag and whether it is in an image.
    pub fn allocation(this: &Self) -> &Allocation {
        &this.allocation
    }

    /// The value for writing, if this is its only owner.
    pub fn get_mut(this: &mut Self) -> Option<&mut T> {
        // SAFETY: there is no other owner, and only an owner can make one.
        this.is_only_owner().then(|| unsafe { &mut (*this.counted()).value })
    }

    /// The value for writing. If it has other owners, this one first gets a clone on the heap.
    pub fn make_mut(this: &mut Self) -> &mut T
    where
        T: Clone,
    {
        if Self::get_mut(this).is_none() {
            *this = Self::new(T::clone(this));
        }
        // SAFETY: this is now the only owner.
        unsafe { &mut (*this.counted()).value }
    }

    /// The value, if this is its only owner.
    pub fn try_unwrap(this: Self) -> Result<T, Self> {
        if !this.is_only_owner() {
            return Err(this);
        }
        Ok(Self::into_inner(this).expect("the only owner is the last"))
    }

    /// The value if this is its only owner, or else a clone.
    pub fn unwrap_or_clone(this: Self) -> T
    where
        T: Clone,
    {
        Self::try_unwrap(this).unwrap_or_else(|this| T::clone(&this))
    }

    /// Gives up this owner's share, and returns the value if it was the last.
    pub fn into_inner(this: Self) -> Option<T> {
        let block = ManuallyDrop::new(this).release()?;
        // SAFETY: the last owner is gone, and the value is still in its block.
        Some(unsafe { block.absolute().cast::<T>().read() })
    }

    /// Gives up this owner's share and leaves it empty. The last owner gets the block.
    fn release(&mut self) -> Option<Allocation> {
        let owners: *const AtomicU32 = self.owners();
        let block = ManuallyDrop::new(mem::take(&mut self.allocation));
        // SAFETY: the count lives at least until this share is given up.
        unsafe {
            if (*owners).load(Relaxed) == IN_IMAGE {
                backing::release(block.absolute().addr());
                return None;
            }
            if (*owners).fetch_sub(1, Release) != 1 {
                return None;
            }
        }
        fence(Acquire);
        Some(ManuallyDrop::into_inner(block))
    }
}

impl<T> Clone for Shared<T> {
    #[inline]
    fn clone(&self) -> Self {
        let mut bits = self.allocation.bits;
        if self.owners().load(Relaxed) == IN_IMAGE {
            backing::retain(self.counted().addr());
            bits = self.counted().addr() as u64;
        } else if self.owners().fetch_add(1, Relaxed) >= i32::MAX as u32 {
            // Leaked owners must not wrap the count around.
            std::process::abort();
        }
        Shared { allocation: Allocation { bits }, elements: Elements::NEW }
    }
}

impl<T> Drop for Shared<T> {
    fn drop(&mut self) {
        if let Some(block) = self.release() {
            // SAFETY: the last owner is gone, and the value is still in its block.
            unsafe { block.absolute().cast::<T>().drop_in_place() }
        }
    }
}

impl<T> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: the block lives while any owner does.
        unsafe { &(*self.counted()).value }
    }
}

delegate_to_target!([T] Shared<T>, T);
pointer_traits!(Shared);

// SAFETY: validation finds a new block and checks it, or one that it has checked as this very type.
unsafe impl<T: Reflect> Reflect for Shared<T> {
    fn describe(types: &mut TypeTableBuilder) -> TypeIndex {
        let arguments = vec![Argument::Type(T::describe(types))];
        types.structure::<Self>("rookscope_core::shared::Shared", arguments, |types| {
            vec![field!(types, Self, allocation), field!(types, Self, elements)]
        })
    }

    fn store(&self, writer: &mut Writer, at: usize) -> Checked {
        let layout = Layout::new::<Counted<T>>();
        writer.shared_block(at, self.counted().addr(), layout, |writer, at| {
            T::store(self, writer, at)
        })
    }

    unsafe fn validate(this: *const Self, validator: &mut Validator) -> Checked {
        // SAFETY: the caller's promise covers the allocation, and `block` vouches for its contents.
        unsafe {
            validator.shared(this.cast(), any::TypeId::of::<T>(), |validator| {
                validator.block::<Counted<T>>(this.cast(), 1, |validator, counted| {
                    if (*counted).owners.load(Relaxed) != IN_IMAGE {
                        return Err(validator.invalid(counted, "a shared value has a count"));
                    }
                    T::validate(counted.cast(), validator)
                })
            })
        }
    }

    fn reflect_read(reader: &mut Reader<'_>, source: Source) -> Result<Self, Invalid> {
        reader.shared(source)
    }

    key_as_target!();
}
