//! Copy-on-write. A value in an image is never lent by `&mut`: it is first overwritten, in the
//! private copy of its page, with a clone whose allocations are absolute.

use super::reflect::is_replaceable;
use crate::destructor::{Destructor, dropper};
use crate::storage::Guard;
use crate::{Array, Buffer, Deque, Map, Reflect, StableHash, Unique};
use std::any::TypeId;
use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::ops::{Deref, Range};
use std::{fmt, ptr};

/// The places in an image that now hold ordinary values, which the image must drop. None overlap.
pub(super) struct EditedPlaces {
    image: Range<usize>,
    by_address: BTreeMap<usize, EditedPlace>,
}

struct EditedPlace {
    addresses: Range<usize>,
    destructor: Destructor,
}

impl EditedPlace {
    /// # Safety
    /// A `T` that nothing else owns lies at `address`, and stays there until the result is dropped.
    unsafe fn owning<T>(address: usize) -> EditedPlace {
        let mut destructor = Destructor::NONE;
        dropper::<T>().inspect(|&function| destructor.set(function));
        EditedPlace { addresses: address..address + size_of::<T>(), destructor }
    }
}

impl Drop for EditedPlace {
    fn drop(&mut self) {
        if let Some(drop) = self.destructor.get() {
            // SAFETY: the place holds the type that the destructor is for, and is forgotten here.
            unsafe { drop(ptr::with_exposed_provenance_mut(self.addresses.start), 1) }
        }
    }
}

impl EditedPlaces {
    pub(super) fn within(image: Range<usize>) -> EditedPlaces {
        EditedPlaces { image, by_address: BTreeMap::new() }
    }

    /// The places of an image whose whole root is an ordinary value.
    ///
    /// # Safety
    /// A `T` that nothing else owns lies at `root`, and stays there until the result is dropped.
    pub(super) unsafe fn owning<T>(root: usize) -> EditedPlaces {
        // SAFETY: the caller's promise.
        let place = unsafe { EditedPlace::owning::<T>(root) };
        EditedPlaces { image: 0..0, by_address: BTreeMap::from([(root, place)]) }
    }

    /// Whether the value at these addresses is an ordinary one, which holds no relative allocation.
    fn is_ordinary(&self, place: &Range<usize>) -> bool {
        let before = self.by_address.range(..=place.start).next_back();
        place.is_empty()
            || !self.image.contains(&place.start)
            || before.is_some_and(|(_, edited)| edited.addresses.end >= place.end)
    }
}

/// A handle to one value in an [`Image`](super::Image). It reads as a `&T`, leads to the values
/// inside, and gives a `&mut T` once that value is copied out. Go as deep as you can before you call
/// [`make_mut`](Self::make_mut), since all that the value holds is cloned to the heap.
///
/// ```
/// use rookscope_core::{Array, Image, Map, String, image};
///
/// let paths: Map<String, Array<u32>> = Map::from([("north".into(), [1].into()), ("south".into(), [2].into())]);
/// let mut image = Image::<Map<String, Array<u32>>>::from_bytes(&image::to_bytes(&paths)?)?;
/// image.edit().value("north").unwrap().make_mut().push(5);
///
/// assert_eq!(image.root()["north"], [1, 5]);
/// assert!(image.root()["south"].allocation().is_relative());
/// # Ok::<(), image::Error>(())
/// ```
pub struct Edit<'a, T> {
    address: usize,
    edited: &'a mut EditedPlaces,
    value: PhantomData<&'a mut T>,
}

impl<'a, T: Reflect> Edit<'a, T> {
    /// # Safety
    /// A `T` lies at `address`, in the image of `edited` or in a block that an edited place owns. It
    /// is borrowed exclusively for `'a`, and any other `T` may take its place.
    pub(super) unsafe fn new(address: usize, edited: &'a mut EditedPlaces) -> Self {
        Edit { address, edited, value: PhantomData }
    }

    /// A handle to the same value, for a shorter time.
    pub fn reborrow(&mut self) -> Edit<'_, T> {
        Edit { address: self.address, edited: self.edited, value: PhantomData }
    }

    /// A handle to the field that `select` picks, which may lie in a nested struct or array.
    ///
    /// # Panics
    /// If it lies in a container, in an enum, or in a type with `#[reflect(check)]`.
    #[track_caller]
    pub fn field<F: Reflect>(self, select: impl FnOnce(&T) -> &F) -> Edit<'a, F> {
        let address = ptr::from_ref(select(&self)).addr();
        assert!(
            is_replaceable::<T>(self.address, address, TypeId::of::<F>()),
            "`field` must pick a field of a struct or array, outside any container, enum or checked type"
        );
        // SAFETY: it is a field of this value that nothing else depends on.
        unsafe { Edit::new(address, self.edited) }
    }

    /// The value, for writing. The first call clones it, and all that it holds, to the heap.
    pub fn make_mut(mut self) -> &'a mut T
    where
        T: Clone,
    {
        if !self.edited.is_ordinary(&self.addresses()) {
            let copy = T::clone(&self);
            self.reborrow().set(copy);
        }
        // SAFETY: nothing in the value is relative, and it is borrowed exclusively.
        unsafe { &mut *self.pointer() }
    }

    /// Replaces the value, without copying the old one.
    pub fn set(self, value: T) {
        let (addresses, pointer) = (self.addresses(), self.pointer());
        if self.edited.is_ordinary(&addresses) {
            // SAFETY: nothing in the old value is relative, and it is borrowed exclusively.
            return unsafe { *pointer = value };
        }
        // The old value is not dropped, as its blocks are the image's; only its edited parts are.
        let parts: Vec<_> =
            self.edited.by_address.extract_if(addresses.clone(), |_, _| true).collect();
        let _overwrite_even_after_a_panic = Guard(Some(value), |value| {
            if let Some(value) = value.take() {
                // SAFETY: the place is borrowed exclusively, and nothing in it is owned any more.
                let place = unsafe {
                    pointer.write(value);
                    EditedPlace::owning::<T>(addresses.start)
                };
                self.edited.by_address.insert(addresses.start, place);
            }
        });
        drop(parts);
    }

    fn pointer(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.address)
    }

    fn addresses(&self) -> Range<usize> {
        self.address..self.address + size_of::<T>()
    }

    /// A handle to the element that `select` finds. If the container is an ordinary one, `select_mut`
    /// finds it instead, since a container must know when an element may be replaced.
    ///
    /// # Safety
    /// This container owns it alone, and any other value may take its place.
    unsafe fn element<E: Reflect>(
        self,
        select: impl FnOnce(&T) -> Option<&E>,
        select_mut: impl FnOnce(&mut T) -> Option<&mut E>,
    ) -> Option<Edit<'a, E>> {
        let address = if self.edited.is_ordinary(&self.addresses()) {
            // SAFETY: nothing in the container is relative, and it is borrowed exclusively.
            ptr::from_mut(select_mut(unsafe { &mut *self.pointer() })?).addr()
        } else {
            ptr::from_ref(select(&self)?).addr()
        };
        // SAFETY: the caller's promise.
        Some(unsafe { Edit::new(address, self.edited) })
    }
}

macro_rules! edit_by_index {
    ($($Name:ident),*) => {$(
        impl<'a, T: Reflect> Edit<'a, $Name<T>> {
            /// A handle to element `index`.
            pub fn at(self, index: usize) -> Option<Edit<'a, T>> {
                // SAFETY: a sequence owns its elements alone, and has no invariant about them.
                unsafe { self.element(|sequence| sequence.get(index), |sequence| sequence.get_mut(index)) }
            }
        }
    )*};
}

edit_by_index!(Array, Buffer, Deque);

impl<'a, K: Reflect + StableHash + Eq, V: Reflect> Edit<'a, Map<K, V>> {
    /// A handle to the value for `key`.
    pub fn value<Q>(self, key: &Q) -> Option<Edit<'a, V>>
    where
        K: Borrow<Q>,
        Q: StableHash + Eq + ?Sized,
    {
        // SAFETY: a map owns its values alone, and has no invariant about them.
        unsafe { self.element(|map| map.get(key), |map| map.get_mut(key)) }
    }
}

impl<'a, T: Reflect> Edit<'a, Unique<T>> {
    /// A handle to the owned value.
    pub fn inner(self) -> Edit<'a, T> {
        // SAFETY: the value has this one owner, which has no invariant about it.
        unsafe { Edit::new(Unique::allocation(&self).as_ptr().addr(), self.edited) }
    }
}

impl<T: Reflect> Deref for Edit<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the value is valid, and borrowed for as long as the handle lives.
        unsafe { &*self.pointer() }
    }
}

impl<T: Reflect + fmt::Debug> fmt::Debug for Edit<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}
